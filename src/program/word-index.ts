import { Buffer } from "node:buffer";
import type { Project } from "../files/source.js";
import { memo } from "./memo.js";

/** Building the filters costs about as much as this many plain searches, so a scan that asks little never pays. */
const PLAIN_SEARCHES = 8;
const CHARACTERS_PER_BIT = 2;

const IS_WORD_BYTE = Uint8Array.from({ length: 256 }, (_, byte) => Number(/[\w$]/.test(String.fromCharCode(byte))));
const NON_ASCII_LETTER = /\p{ID_Continue}/u;

function isWordCharacter(text: string, at: number): boolean {
  const code = text.charCodeAt(at);
  return code < 128 ? IS_WORD_BYTE[code] === 1 : NON_ASCII_LETTER.test(text.charAt(at));
}

/** The next offset at which `word` stands as a whole word, or -1. */
export function findWord(text: string, word: string, from = 0): number {
  if (word === "") return -1;
  for (let at = text.indexOf(word, from); at >= 0; at = text.indexOf(word, at + 1)) {
    if (!isWordCharacter(text, at - 1) && !isWordCharacter(text, at + word.length)) return at;
  }
  return -1;
}

export function* occurrences(text: string, word: string): Generator<number> {
  for (let at = findWord(text, word); at >= 0; at = findWord(text, word, at + 1)) yield at;
}

/** Whether a pattern that holds a word matches a text. Only this many characters on either side of the word are searched. */
export function matchesAround(text: string, word: string, pattern: RegExp, reach: number): boolean {
  for (let at = word === "" ? -1 : text.indexOf(word); at >= 0; at = text.indexOf(word, at + reach)) {
    if (pattern.test(text.slice(Math.max(0, at - reach), at + word.length + 2 * reach))) return true;
  }
  return false;
}

const step = (hash: number, byte: number): number => (Math.imul(hash, 31) + byte) | 0;
const mix = (hash: number): number => Math.imul(hash ^ (hash >>> 15), 0x9e3779b1);
/** A word sets three bits of one slot, so that a test reads memory once. */
const bitsOf = (mixed: number): number => (1 << (mixed >>> 27)) | (1 << (mixed >>> 22)) | (1 << (mixed >>> 17));

function fill(slots: Int32Array, start: number, mask: number, bytes: Buffer, length: number): void {
  let hash = 0;
  for (let at = 0; at <= length; at++) {
    const byte = bytes[at] as number;
    if (IS_WORD_BYTE[byte] === 1) hash = step(hash, byte);
    else if (hash !== 0) {
      const mixed = mix(hash);
      const slot = start + (mixed & mask);
      slots[slot] = (slots[slot] as number) | bitsOf(mixed);
      hash = 0;
    }
  }
}

/** One Bloom filter of ASCII words per text, end to end in one array. */
class Filters {
  private readonly starts: Int32Array;
  private readonly masks: Int32Array;
  private readonly slots: Int32Array;

  constructor(texts: readonly string[]) {
    this.starts = new Int32Array(texts.length);
    this.masks = new Int32Array(texts.length);
    let total = 0;
    let longest = 0;
    texts.forEach(({ length }, index) => {
      const size = 2 ** Math.ceil(Math.log2(Math.max(4, length / CHARACTERS_PER_BIT / 32)));
      this.starts[index] = total;
      this.masks[index] = size - 1;
      total += size;
      longest = Math.max(longest, length);
    });
    this.slots = new Int32Array(total);
    const bytes = Buffer.allocUnsafeSlow(longest * 3 + 1);
    texts.forEach((text, index) => {
      const length = bytes.write(text);
      bytes[length] = 0;
      fill(this.slots, this.starts[index] as number, this.masks[index] as number, bytes, length);
    });
  }

  /** The indexes of the texts that may hold the word; undefined if the filters cannot tell. */
  candidates(word: string): number[] | undefined {
    const hash = Buffer.from(/[\w$]+/.exec(word)?.[0] ?? "").reduce(step, 0);
    if (hash === 0) return undefined;
    const mixed = mix(hash);
    const bits = bitsOf(mixed);
    const { starts, masks, slots } = this;
    const found: number[] = [];
    for (let index = 0; index < starts.length; index++) {
      const slot = slots[(starts[index] as number) + (mixed & (masks[index] as number))] as number;
      if ((slot & bits) === bits) found.push(index);
    }
    return found;
  }
}

/** The lines in which two texts differ, from both. */
function difference(old: string, fresh: string): string {
  const shorter = Math.min(old.length, fresh.length);
  let head = 0;
  while (head < shorter && old.charCodeAt(head) === fresh.charCodeAt(head)) head++;
  let tail = 0;
  while (tail < shorter - head && old.charCodeAt(old.length - 1 - tail) === fresh.charCodeAt(fresh.length - 1 - tail))
    tail++;
  const start = head === 0 ? 0 : old.lastIndexOf("\n", head - 1) + 1;
  const middleOf = (text: string): string => {
    const end = text.indexOf("\n", text.length - tail);
    return text.slice(start, end < 0 ? undefined : end);
  };
  return `${middleOf(old)}\n${middleOf(fresh)}`;
}

/** Which sources hold a word, without parsing any. */
export class WordIndex {
  private readonly answers = new Map<string, readonly string[]>();
  private readonly sources: readonly string[];
  private texts: string[] | undefined;
  private filters: Filters | undefined;
  /** The indexes of texts that may be newer than their filters. */
  private readonly edited = new Set<number>();

  constructor(private readonly project: Project) {
    this.sources = project.sources;
  }

  filesMentioning(word: string): readonly string[] {
    return memo(this.answers, word, () => {
      const { sources } = this;
      const texts = (this.texts ??= sources.map((path) => this.textOf(path)));
      if (this.answers.size >= PLAIN_SEARCHES) this.filters ??= new Filters(texts);
      let candidates = this.filters?.candidates(word) ?? [...sources.keys()];
      if (this.edited.size > 0) candidates = [...new Set([...candidates, ...this.edited])].sort((a, b) => a - b);
      return candidates.filter((index) => findWord(texts[index] ?? "", word) >= 0).map((index) => sources[index] ?? "");
    });
  }

  /** Takes in edits to the sources, and gives their paths. Undefined if files have come or gone, which takes a new index. */
  follow(): string[] | undefined {
    if (this.project.sources !== this.sources) return undefined;
    const paths: string[] = [];
    this.texts?.forEach((old, index, texts) => {
      const fresh = this.textOf(this.sources[index] ?? "");
      if (fresh === old) return;
      texts[index] = fresh;
      this.edited.add(index);
      paths.push(this.sources[index] ?? "");
      const lines = difference(old, fresh);
      for (const word of this.answers.keys()) if (lines.includes(word)) this.answers.delete(word);
    });
    return paths;
  }

  private textOf(path: string): string {
    return this.project.read(path)?.text ?? "";
  }
}
