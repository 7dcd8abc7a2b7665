// Keeps answers between runs. The file only grows, a line at a time, so parallel or interrupted runs lose nothing.
import { createHash } from "node:crypto";
import { readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute, join } from "node:path";
import { describeFailure, pathWithin } from "../files/disk.js";
import { realLocation } from "../files/overwrite.js";
import { appendToFile } from "../files/write.js";
import { asAnswer, type Answer } from "./answer.js";
import type { Lookup } from "./lookups.js";
import type { RequestBody } from "./prompt.js";

const FORMAT = "cachelint-guard-verdict";
const VERSION = 1;

/** The look-ups behind an answer, and a hash of all that they showed. */
export interface Trail {
  readonly lookups: readonly Lookup[];
  readonly seen: string;
}

export function hashOf(value: unknown): string {
  return createHash("sha256").update(JSON.stringify(value)).digest("hex");
}

/** The messages of a first request hold the instructions, the provider facts, the question and the code. */
export function keyOf({ model, messages }: RequestBody): string {
  return hashOf([model, messages]);
}

export class Verdicts {
  readonly warnings: string[] = [];
  private readonly answers = new Map<string, { readonly answer: Answer; readonly trail: Trail | undefined }[]>();
  /** Undefined once the file has proved unusable. */
  private path: string | undefined;
  private endsInMidLine = false;

  constructor(given: string | undefined, root: string) {
    try {
      this.path = given ?? join(cacheFolder(), "cachelint", "guard-verdicts.jsonl");
      // Some CI set-ups put the cache folder in the checkout, where a pull request could plant verdicts.
      if (!given && pathWithin(root, realLocation(this.path)) !== undefined) this.giveUp("it lies in the scanned tree");
      else if (statSync(this.path, { throwIfNoEntry: false })) this.read(readFileSync(this.path, "utf8"));
    } catch (error) {
      this.giveUp(describeFailure(error));
    }
  }

  /** The first answer under this key that needed no look-up, or whose look-ups still show the same. */
  get(key: string, holds?: (trail: Trail) => boolean): Answer | undefined {
    return this.answers.get(key)?.find(({ trail }) => !trail || holds?.(trail))?.answer;
  }

  keep(key: string, answer: Answer, trail?: Trail): void {
    if (!this.path) return;
    const line = JSON.stringify({ format: FORMAT, version: VERSION, key, answer, trail });
    try {
      // Answers quote the user's code.
      appendToFile(this.path, `${this.endsInMidLine ? "\n" : ""}${line}\n`, 0o600);
      this.endsInMidLine = false;
    } catch (error) {
      this.giveUp((error as Error).message);
    }
  }

  /** Lines that are torn or of another version are passed over. */
  private read(text: string): void {
    const start = text.trimStart();
    const opening = `{"format":"${FORMAT}"`;
    if (!start.startsWith(opening) && !opening.startsWith(start)) return this.giveUp("it is not a file of verdicts");
    this.endsInMidLine = text !== "" && !text.endsWith("\n");
    for (const line of start.split("\n")) {
      const { version, key, answer: written, trail } = parsed(line);
      const answer = version === VERSION ? asAnswer(written) : undefined;
      if (!answer || typeof key !== "string" || (trail !== undefined && !isTrail(trail))) continue;
      this.answers.set(key, [...(this.answers.get(key) ?? []), { answer, trail }]);
    }
  }

  private giveUp(cause: string): void {
    this.warnings.push(`verdicts are not kept in ${this.path ?? "the cache folder"}: ${cause}`);
    this.path = undefined;
  }
}

function isTrail(value: unknown): value is Trail {
  const { lookups, seen } = Object(value) as Record<string, unknown>;
  const isLookup = (it: Partial<Lookup> | null): boolean =>
    typeof it?.tool === "string" && typeof it.input === "string";
  return typeof seen === "string" && Array.isArray(lookups) && lookups.every(isLookup);
}

function parsed(line: string): Record<string, unknown> {
  try {
    return Object(JSON.parse(line));
  } catch {
    return {};
  }
}

function cacheFolder(): string {
  const { XDG_CACHE_HOME, LOCALAPPDATA } = process.env;
  const named = [XDG_CACHE_HOME, process.platform === "win32" ? LOCALAPPDATA : undefined];
  return named.find((folder) => folder && isAbsolute(folder)) ?? join(homedir(), ".cache");
}
