import type { Section } from "../capabilities/types.js";
import { fingerprint } from "./hashes.js";
import type { StoredText, TextStore } from "./text-store.js";
import type { Part } from "./wire/prompt.js";

/** A distinct block. Equal content is one object, so blocks compare with `===`. */
export interface Block extends StoredText {
  readonly id: number;
  readonly section: Section;
  /** `setting` for a request parameter that is part of the cache's key, such as the model. */
  readonly role: string;
  readonly type: string | undefined;
  /** In characters. */
  readonly size: number;
  /** The fingerprint of `Part.echo`. */
  readonly echo: number | undefined;
  /** For tools and system text: the same for blocks that differ only in numbers, ids and the order of words. */
  readonly outline: number;
}

export const SETTING = "setting";

export class Blocks {
  private readonly known = new Map<number, Block>();
  private readonly names = new Map<string, string>();

  constructor(private readonly texts: TextStore) {}

  intern({ section, role, type, text, size, echo, isText }: Omit<Part, "path" | "marker">): Block {
    const key = fingerprint(text, `${section} ${role}\n`);
    let block = this.known.get(key);
    if (!block) {
      const { offset, bytes } = this.texts.add(text);
      block = {
        id: this.known.size,
        section,
        role: this.name(role),
        type: isText || type === undefined ? undefined : this.name(type),
        size,
        offset,
        bytes,
        echo: echo ? fingerprint(echo) : undefined,
        outline: section === "messages" ? 0 : outlineOf(text),
      };
      this.known.set(key, block);
    }
    return block;
  }

  /** One copy of a short string that recurs in most requests. */
  name(text: string): string {
    const known = this.names.get(text);
    if (known === undefined) this.names.set(text, text);
    return known ?? text;
  }

  textOf(block: Block): string {
    return this.texts.get(block);
  }
}

/** A sum of the hashes of the words, leaving out those with a digit. Hyphens join, so that a UUID is one word. */
export function outlineOf(text: string): number {
  let sum = 0;
  let word = 0;
  let hasDigit = false;
  for (let at = 0; at <= text.length; at++) {
    const code = at < text.length ? text.charCodeAt(at) : 0;
    if (code >= 0x30 && code <= 0x39) hasDigit = true;
    else if (code === 0x2d || code > 0x7f || ((code | 0x20) >= 0x61 && (code | 0x20) <= 0x7a))
      word = Math.imul(word ^ code, 0x01000193);
    else {
      if (!hasDigit) sum = (sum + (word ^ (word >>> 15))) | 0;
      word = 0;
      hasDigit = false;
    }
  }
  return sum;
}
