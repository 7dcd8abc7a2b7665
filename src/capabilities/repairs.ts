// The code that turns caching on in each library, from capabilities/repairs/.
import { readdirSync, readFileSync } from "node:fs";
import { packageFile } from "../files/package.js";

/**
 * What a repair is for. The first four put a marker behind that part of the prompt. `provider` repeats a marker for a
 * second provider, `breakpoint` gives OpenAI's explicit mode one, `usage` asks a stream for its counts and `key` sends a
 * cache key.
 */
export type Goal = "tools" | "system" | "message" | "history" | "provider" | "breakpoint" | "usage" | "key";

export interface Snippet {
  /** `PROMPT` stands for the fixed text, and `CONVERSATION_ID` for the conversation's id. */
  readonly code: string;
  readonly import?: string;
  /** The names of the package whose version decides whether the code works. */
  readonly packages?: readonly string[];
  /** The first version of that package that takes the code, where that is known. */
  readonly from?: string;
}

export interface Repair {
  readonly for: readonly Goal[];
  /** Ids of surfaces or platforms. Without it, the repair is for any. */
  readonly on?: readonly string[];
  /** The ends of the dotted names of calls. Without it, the repair is for any. */
  readonly calls?: readonly string[];
  /** A sentence, with `{}` where the code goes. */
  readonly help: string;
  readonly python?: Snippet;
  readonly typescript?: Snippet;
}

export interface RepairDocument {
  readonly version: 1;
  /** Their names in capabilities/libraries/. */
  readonly libraries: readonly string[];
  readonly source: string;
  /** The day on which the code was checked, and the versions that it was checked against. */
  readonly verified: { readonly on: string } & Partial<Record<"pypi" | "npm", Readonly<Record<string, string>>>>;
  /** The best first. */
  readonly repairs: readonly Repair[];
}

let shipped: readonly RepairDocument[] | undefined;

/** A library's own document comes before those that it shares. */
export function shippedRepairs(): readonly RepairDocument[] {
  return (shipped ??= readdirSync(packageFile("capabilities", "repairs"))
    .filter((name) => name.endsWith(".json"))
    .sort()
    .map((name) => JSON.parse(readFileSync(packageFile("capabilities", "repairs", name), "utf8")) as RepairDocument)
    .sort((a, b) => a.libraries.length - b.libraries.length));
}
