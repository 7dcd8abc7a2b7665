// What the other parts of a prompt say about the loss from one change.
import { type Break, tokensWith } from "./breaks.js";
import type { Part } from "./request.js";

/** The words around a value in a line such as "The current time is ...", and those of a prompt's opening lines. */
const [HEADING_TOKENS, OPENING_TOKENS] = [15, 150];

/** What a section of instructions is taken to hold where its text is not in sight. */
const SECTION_TOKENS = 400;

export function isCallersInput({ isInput, section }: Part): boolean {
  return isInput && section !== "tools";
}

/** A value in the system prompt that may be one conversation's own. */
export function isFilledIn({ change, lifetime }: Part): boolean {
  return !change && (lifetime === "call" || lifetime === "object");
}

function isPerCall({ change, lifetime }: Part): boolean {
  return !change && lifetime === "call";
}

/**
 * Whether other parts that may differ would leave too little to cache even without the change. Settings are filled into
 * most system prompts, so one that comes after a value read on each turn is taken for one of those.
 */
export function isMasked(found: Break, mayDiffer: (it: Part) => boolean): boolean {
  const { request, part, change, minimum } = found;
  const { parts } = request;
  const index = parts.indexOf(part);
  const isSetting = (it: Part, at: number): boolean => at > index && part.rate === "turn" && it.section === "system";
  const isOtherArm = (it: Part, at: number): boolean => at < index && it.isOptional && change.tokensInArm > 0;
  const end = parts.findIndex((it, at) => mayDiffer(it) && !isSetting(it, at) && !isOtherArm(it, at));
  return end >= 0 && (end < index || tokensWith(change, parts.slice(index, end)) < minimum);
}

/**
 * A chat without tools may never get long enough to be cached. One other value in its system prompt is the configured
 * text, but a template with several is mostly filled with the call's own question or search results.
 */
export function isFilledChat({ request: { kind, parts }, history, marker, isLarge }: Break): boolean {
  const isPlain = kind !== "slot" && history && !marker && !isLarge && parts.every((it) => it.section !== "tools");
  return isPlain === true && new Set(parts.filter(isFilledIn).map(({ at }) => at)).size > 1;
}

/** The change stands in the first lines of a system prompt that is mostly instructions from elsewhere, of unknown size. */
export function opensUnseenText({ request, part, change, marker, minimum }: Break): boolean {
  const system = request.parts.filter(({ section, kind }) => section === "system" && kind !== "marker");
  const index = system.indexOf(part);
  const size = (some: readonly Part[]): number => some.reduce((sum, { tokens }) => sum + tokens, 0);
  const before = system.slice(0, Math.max(index, 0));
  const isFirst = before.every((it) => it.isOptional || (!it.change && !isPerCall(it)));
  const opening = size(before.filter((it) => !it.isOptional || !part.isOptional));
  if (index < 0 || !isFirst || opening > OPENING_TOKENS) return false;

  const behind = system.slice(index + 1);
  const isSection = (it: Part, at: number): boolean => {
    // An optional text before it may be its default.
    const texts = behind.slice(0, at).filter(({ kind }) => kind === "text");
    const lines = [texts.at(-1), texts.findLast(({ isOptional }) => !isOptional)];
    return it.kind === "value" && !it.change && lines.some((words) => /\n\s*$/.test(words?.text ?? ""));
  };
  // `f"Time: {now}\n{prompt}"` gives up a whole prompt, unless a single call is handed that as its own.
  const next = behind.findIndex((it) => it.kind === "value" && !it.change);
  const first = behind[next];
  const isHeading = opening + size(behind.slice(0, next)) <= HEADING_TOKENS;
  const isOwn = first !== undefined && isPerCall(first) && request.continuation === "none" && request.kind !== "slot";
  // Its default tells its size.
  const hasDefault = [behind[next - 1], behind[next + 1]].some(
    (it) => it?.kind === "text" && it.isOptional && !part.isOptional && /^\S/.test(it.text),
  );
  if (first && isHeading && isSection(first, next) && !first.isRepeated && !isOwn && !hasDefault) return true;
  // A marker shows that the author counts on the whole being long enough.
  if (marker && behind.some(isSection)) return true;

  const end = behind.findIndex((it, at) => (it.change ? it.rate === "turn" : isPerCall(it) && isSection(it, at)));
  const kept = behind.slice(0, end < 0 ? undefined : end);
  const sections = new Set(kept.filter(isSection).map(({ at }) => at)).size;
  return sections > 0 && tokensWith(change, kept) + sections * SECTION_TOKENS >= minimum;
}
