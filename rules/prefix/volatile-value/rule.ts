import { type Break, breaksBySource, costOf, pathOf, placeOf, unknownLoss } from "../../../src/model/prompts/breaks.js";
import type { Cause, Request } from "../../../src/model/prompts/request.js";
import {
  isCallersInput,
  isFilledChat,
  isFilledIn,
  isMasked,
  opensUnseenText,
} from "../../../src/model/prompts/surroundings.js";
import type { Doubt } from "../../../src/findings/finding.js";
import type { Rule } from "../../rule.js";

const WORDING: Partial<Record<Cause, readonly [what: string, help: string]>> = {
  clock: ["a timestamp", "put the time in the newest user message, or keep only the date"],
  random: ["a random value", "derive the value from the content, or put it in the newest user message"],
  signature: ["a newly signed URL", "sign it once and store it, or round the time of signing"],
  counter: ["a counter", "put the count in the newest message"],
  retrieval: ["retrieved text", "put the retrieved text in the newest user message"],
  recent: ["the most recent messages", "send them as messages, after the fixed text"],
  progress: ["the state of the work", "read it once per conversation, or put it in the newest message"],
  memory: ["memory that is read again each time", "read it once per conversation, or put it after the fixed text"],
};

/** Sizes are estimates, so a text is plainly large only this far above the minimum. */
const MARGIN = 1.5;

interface Loss {
  readonly found: Break;
  readonly kind: "history" | "fixed-text" | "opening" | "conversion" | "state" | "marked-retrieval";
  readonly doubts: readonly Doubt[];
}

/** `[...history, { role: "user", content: "Sum this up." }]` is about a conversation, and not a turn of it. */
function isAside({ parts, inLoop }: Request): boolean {
  const last = parts.findLastIndex(({ kind }) => kind === "history");
  const after = parts.slice(last + 1).filter(({ kind }) => kind !== "marker");
  const isFixed = after.every(({ kind, role, isOptional }) => kind === "text" && role === "user" && !isOptional);
  return !inLoop && last >= 0 && after.length > 0 && isFixed;
}

/** The ids of listed records are made once, with the records. */
function asItemId({ part, change }: Break): Doubt[] {
  const text = "the value belongs to an item of a list, and may be stored with it";
  const isItemId = change.cause === "random" && part.section === "system" && part.isRepeated;
  return isItemId ? [{ link: "source", strength: "assumed", at: change.source, text }] : [];
}

/** A value that differs between requests needs a later request that would otherwise share what stands behind it. */
function lossOf(found: Break): Loss | undefined {
  const { request, part, change, lost, history, marker, isLarge } = found;
  if (part.rate !== "turn" && part.rate !== "conversation") return undefined;
  const isState = !["clock", "random", "signature"].includes(change.cause);
  // A marker shows that the author counts on this very text being read from the cache.
  const isMarkedSearch = change.cause === "retrieval" && part.section === "system" && marker !== undefined;
  const loss = (kind: Loss["kind"], ...more: Doubt[]): Loss => ({
    found,
    kind: isMarkedSearch ? "marked-retrieval" : isState ? "state" : kind,
    doubts: [...found.doubts, ...more, ...asItemId(found)],
  });
  const isPrefix = part.section !== "messages";
  // A clock in a converted message usually stamps a new message, which is then stored.
  // An id that a converter makes up is used as it is. One that comes in a text from elsewhere is what a tool answered.
  const isResult = change.cause === "random" && change.steps.some(({ at }) => at.file !== request.at.file);
  if (!isPrefix && history && isResult)
    return loss(
      "conversion",
      unknownLoss(found, "the value is in a tool's result, which may be new and only appended"),
    );
  if (!isPrefix && part.isRepeated)
    return history && !isState && change.cause !== "clock" ? loss("conversion") : undefined;
  // A value in the newest message is stored with it, and what the steps of a tool loop add comes after it.
  const before = request.parts.slice(0, request.parts.indexOf(part));
  if (!isPrefix && (before.some(({ kind }) => kind === "history") || history?.isOptional)) return undefined;
  // What is fetched for one run of an agent stays the same through its steps.
  const isPerRun = request.kind === "call" && (change.cause === "retrieval" || change.cause === "progress");
  const isContinued = history !== undefined || (isPrefix && request.continuation === "conversation" && !isPerRun);
  if (part.rate === "turn" && isFilledChat(found) && !opensUnseenText(found))
    return loss("history", unknownLoss(found, "the chat may be short, and other values in its prompt may change too"));
  if (part.rate === "turn" && isContinued)
    return !isLarge && isAside(request)
      ? loss("history", unknownLoss(found, "the request ends in a fixed instruction, so it may be sent only once"))
      : loss("history");

  // Single calls share only what stands before the first thing that their caller supplies.
  const isSingle = request.continuation === "none" || (part.rate === "conversation" && request.inLoop);
  if (isLarge && isSingle && !marker && isMasked(found, isCallersInput))
    return loss("fixed-text", unknownLoss(found, "the caller's own input stands before the fixed text too"));
  // A random value keeps even two conversations of one user apart, and may be drawn for each request.
  if (isLarge && part.rate === "conversation" && change.cause !== "random" && isMasked(found, isFilledIn))
    return loss("fixed-text", unknownLoss(found, "other values in the prompt may differ in each conversation too"));
  const isSmallGain = !isPrefix || found.fixedTokens < found.minimum * MARGIN;
  if (isLarge && part.rate === "conversation" && !marker && isSmallGain)
    return loss("fixed-text", unknownLoss(found, "only a conversation's first request misses, and perhaps by little"));
  const hasUnknown = isPrefix && lost.some((it) => it.section !== "messages" && it.kind === "value" && !it.change);
  if (isLarge || (marker && hasUnknown && part.rate === "turn")) return loss("fixed-text");
  if (!isState && opensUnseenText(found)) return loss("opening");
  const mayBeContinued = isPrefix && request.continuation === "unknown" && part.rate === "turn";
  return mayBeContinued || hasUnknown ? loss("history", unknownLoss(found)) : undefined;
}

function byStrength(a: Loss, b: Loss): number {
  const isSent = ({ found }: Loss): number => Number(found.request.kind === "call");
  return a.doubts.length - b.doubts.length || isSent(b) - isSent(a) || b.found.fixedTokens - a.found.fixedTokens;
}

/** The other changes in the same prompt that are shown at least as well. One repair covers them all. */
function besides(loss: Loss, all: readonly Loss[]): Break[] {
  const { request, part, change } = loss.found;
  // Optional parts from different files are most often different prompts for the same request.
  const isWith = (other: Break): boolean =>
    other.change.source.file === change.source.file || !other.part.isOptional || !part.isOptional;
  return all.flatMap(({ found, doubts }) =>
    found !== loss.found && found.request === request && doubts.length <= loss.doubts.length && isWith(found)
      ? found
      : [],
  );
}

const rule: Rule = {
  id: "prefix/volatile-value",
  summary: "A value that changes between requests stands before content that could be cached",
  question:
    "Does the code make this value the same from one request to the next, by coarsening, freezing or dropping it?",
  *check({ requests, table }) {
    const losses = breaksBySource(requests, "value").flatMap((group) =>
      group
        .flatMap((found) => lossOf(found) ?? [])
        .sort(byStrength)
        .slice(0, 1),
    );
    for (const loss of losses) {
      const { found, kind, doubts } = loss;
      const { request, part, change } = found;
      const others = besides(loss, losses);
      if (others.some((other) => request.parts.indexOf(other.part) < request.parts.indexOf(part))) continue;
      const [what, help] = WORDING[change.cause] ?? ["a changing value", "move it after the fixed text"];
      const how = change.unit ? `${what} that changes every ${change.unit}` : what;
      const primary = {
        at: change.source,
        label: part.rate === "turn" ? "differs each time the prompt is built" : "differs in each conversation",
      };
      const [source, ...rest] = pathOf(found, primary);
      const later = others.map((other) => ({ at: other.change.source, label: "this changes too, further on" }));
      // The calls of one helper that fill the same prompt have one repair.
      const place = change.read ?? change.steps.at(-1)?.at ?? part.at;
      yield {
        cause: `volatile:${place.file.path}:${place.start}:${request.at.file.path}:${request.at.start}`,
        impact: change.cause === "memory" || change.cause === "progress" ? "note" : "warning",
        kind,
        message: `${how} ${change.cause === "recent" ? "are" : "is"} in ${placeOf(found)}, so nothing after it is cached`,
        primary,
        path: [
          ...(change.read ? [{ at: change.read, label: "the value is made here" }] : []),
          source ?? primary,
          ...later,
          ...rest,
        ],
        ...costOf(found, table),
        help,
        doubts,
        inLoop: request.inLoop && part.rate === "turn",
      };
    }
  },
};

export default rule;
