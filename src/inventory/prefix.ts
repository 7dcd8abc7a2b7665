// How much of a request the next one repeats.
import { tokensOf } from "../model/gates/prefixes.js";
import type { Part, Request } from "../model/prompts/request.js";

export interface Prefix {
  /** The parts that a later request repeats, from the first. */
  readonly stable: readonly Part[];
  /** The part that ends them. */
  readonly end: Part | undefined;
}

/** In tokens. Less is a separator or a label, and no prompt. */
const SOME_TEXT = 15;

/** `grows`: the next request is the next turn of the same conversation. */
export function prefixOf({ parts, continuation }: Request, grows = continuation === "conversation"): Prefix {
  const lastHistory = parts.findLastIndex(({ kind }) => kind === "history");
  const differs = ({ kind, change, rate, section, isInput }: Part, index: number): boolean => {
    if (kind === "history") return !grows;
    if (kind !== "value" && kind !== "order") return false;
    // The messages that open a conversation are stored with it.
    if (grows) return section === "messages" ? lastHistory >= 0 && index > lastHistory : !!change && rate === "turn";
    if (change) return rate === "turn" || rate === "conversation";
    // A setting or a file in the tools or the system prompt is not taken to change.
    return section === "messages" || (isInput && section === "system");
  };
  const index = parts.findIndex(differs);
  return { stable: index < 0 ? parts : parts.slice(0, index), end: parts[index] };
}

/** The value that stands for a whole prompt, or for a whole system prompt, which the run did not see into. */
export function hiddenPart({ parts }: Request): Part | undefined {
  const system = parts.filter(({ section }) => section === "system");
  const opening = system.length > 0 ? system : parts.filter(({ section }) => section === "messages");
  return tokensOf(opening) < SOME_TEXT
    ? opening.find(({ kind, change }) => kind === "history" || (kind === "value" && !change))
    : undefined;
}
