// Keeps answers between runs. The file only grows, a line at a time, so parallel or interrupted runs lose nothing.
import { createHash } from "node:crypto";
import { readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute, join } from "node:path";
import { describeFailure, pathWithin } from "../files/disk.js";
import { realLocation } from "../files/overwrite.js";
import { appendToFile } from "../files/write.js";
import { asAnswer, type Answer } from "./answer.js";
import type { RequestBody } from "./prompt.js";

const FORMAT = "cachelint-guard-verdict";
const VERSION = 1;

/** The messages hold the instructions, the question and the code. */
export function keyOf({ model, messages }: RequestBody): string {
  return createHash("sha256")
    .update(JSON.stringify([model, messages]))
    .digest("hex");
}

export class Verdicts {
  readonly warnings: string[] = [];
  private readonly answers = new Map<string, Answer>();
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

  get(key: string): Answer | undefined {
    return this.answers.get(key);
  }

  keep(key: string, answer: Answer): void {
    if (!this.path) return;
    const line = JSON.stringify({ format: FORMAT, version: VERSION, key, answer });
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
      const { version, key, answer: written } = parsed(line);
      const answer = version === VERSION ? asAnswer(written) : undefined;
      if (answer && typeof key === "string" && !this.answers.has(key)) this.answers.set(key, answer);
    }
  }

  private giveUp(cause: string): void {
    this.warnings.push(`verdicts are not kept in ${this.path ?? "the cache folder"}: ${cause}`);
    this.path = undefined;
  }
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
