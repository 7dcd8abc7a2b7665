// How much of a request the next one repeats.
import type { Part, Request } from "../model/prompts/request.js";

export interface Prefix {
  /** The parts that a later request repeats, from the first. */
  readonly stable: readonly Part[];
  /** The part that ends them. */
  readonly end: Part | undefined;
  /** Later requests repeat this one's messages too, so the prefix grows. */
  readonly grows: boolean;
}

export function prefixOf({ parts, continuation }: Request): Prefix {
  const grows = continuation === "conversation";
  const lastHistory = parts.findLastIndex(({ kind }) => kind === "history");
  const differs = (part: Part, index: number): boolean => {
    const { kind, change, rate, section } = part;
    if (kind !== "value" && kind !== "order") return false;
    // The messages that open a conversation are stored with it.
    if (grows) return section === "messages" ? lastHistory >= 0 && index > lastHistory : !!change && rate === "turn";
    return change ? rate === "turn" || rate === "conversation" : section !== "tools";
  };
  const index = parts.findIndex(differs);
  return { stable: index < 0 ? parts : parts.slice(0, index), end: parts[index], grows };
}
