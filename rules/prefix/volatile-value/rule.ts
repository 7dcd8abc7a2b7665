import {
  type Break,
  breaksBySource,
  doubtsOf,
  pathOf,
  placeOf,
  priceFacts,
} from "../../../src/model/prompts/breaks.js";
import type { Cause } from "../../../src/model/prompts/request.js";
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

/** What a change costs. Undefined where it loses nothing. */
function lossOf(found: Break): "history" | "fixed-text" | "unknown" | undefined {
  const { request, part, change, history, marker, isLarge, caches } = found;
  if (caches === "no" || (part.rate !== "turn" && part.rate !== "conversation")) return undefined;
  const isPrefix = part.section !== "messages";
  // A history behind a value is lost if the value is read again while that history lives on.
  // A clock in a converted message usually stamps a new message, which is then stored.
  const isKept = !isPrefix && part.isRepeated && change.cause !== "random" && change.cause !== "signature";
  // What is fetched for one run of an agent stays the same through its steps.
  const isPerRun = request.kind === "call" && (change.cause === "retrieval" || change.cause === "progress");
  const isContinued = history !== undefined || (isPrefix && request.continuation === "conversation" && !isPerRun);
  const losesHistory = part.rate === "turn" && !isKept && isContinued;
  const mayLoseHistory = isPrefix && request.continuation === "unknown" && part.rate === "turn";
  const isMarked = isPrefix && marker !== undefined && part.rate === "turn";
  if (losesHistory) return "history";
  if (isLarge || isMarked) return "fixed-text";
  return isPrefix && (mayLoseHistory || found.hasUnknownBehind) ? "unknown" : undefined;
}

function kindOf(found: Break): string {
  if (!["clock", "random", "signature"].includes(found.change.cause)) return "state";
  if (found.part.section === "messages" && found.part.isRepeated) return "conversion";
  return lossOf(found) === "fixed-text" ? "fixed-text" : "history";
}

function weakLinks(found: Break): Doubt[] {
  const text = "neither a history nor enough fixed text is seen after the change";
  const loss: Doubt = { link: "loss", strength: "assumed", at: found.request.at, text };
  return [...doubtsOf(found), ...(lossOf(found) === "unknown" ? [loss] : [])];
}

const rule: Rule = {
  id: "prefix/volatile-value",
  summary: "A value that changes between requests stands before content that could be cached",
  question:
    "Does the code make this value the same from one request to the next, by coarsening, freezing or dropping it?",
  *check({ requests, table }) {
    const isWarning = (found: Break): boolean =>
      lossOf(found) !== "unknown" && found.caches === "yes" && !found.change.isRemote;
    const worst = breaksBySource(requests, "value").flatMap((group) => {
      const lossy = group
        .filter(lossOf)
        .sort(
          (a, b) =>
            Number(isWarning(b)) - Number(isWarning(a)) ||
            weakLinks(a).length - weakLinks(b).length ||
            Number(b.request.kind === "call") - Number(a.request.kind === "call") ||
            b.fixedTokens - a.fixedTokens,
        );
      return lossy.slice(0, 1);
    });
    const position = ({ request, part }: Break): number => request.parts.indexOf(part);
    for (const found of worst) {
      const { request, part, change, fixedTokens } = found;
      // Optional parts from different files are most often different prompts for the same request.
      const isWith = (other: Break): boolean =>
        other.change.source.file === change.source.file || !other.part.isOptional || !part.isOptional;
      const others = worst.filter(
        (other) =>
          other.request === request &&
          other !== found &&
          isWarning(other) &&
          weakLinks(other).length <= weakLinks(found).length &&
          isWith(other),
      );
      if (others.some((other) => position(other) < position(found))) continue;
      const [what, help] = WORDING[change.cause] ?? ["a changing value", "move it after the fixed text"];
      const how = change.unit ? `${what} that changes every ${change.unit}` : what;
      const primary = {
        at: change.source,
        label: part.rate === "turn" ? "differs each time the prompt is built" : "differs in each conversation",
      };
      const [source, ...rest] = pathOf(found, primary);
      const later = others.map((other) => ({ at: other.change.source, label: "this changes too, further on" }));
      yield {
        impact: change.cause === "memory" || change.cause === "progress" ? "note" : "warning",
        kind: kindOf(found),
        message: `${how} ${change.cause === "recent" ? "are" : "is"} in ${placeOf(found)}, so nothing after it is cached`,
        primary,
        path: [source ?? primary, ...later, ...rest],
        facts: priceFacts(found, table),
        help,
        doubts: weakLinks(found),
        tokensLost: fixedTokens > 0 ? fixedTokens : undefined,
        inLoop: request.inLoop && part.rate === "turn",
      };
    }
  },
};

export default rule;
