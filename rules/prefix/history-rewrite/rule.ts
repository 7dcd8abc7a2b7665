import type { Sites } from "../../../src/analysis/sites.js";
import type { Rewrite } from "../../../src/analysis/turns/conversation.js";
import { savingFacts, stakeOf, stepTo } from "../../../src/analysis/turns/stakes.js";
import type { Severity } from "../../../src/findings/finding.js";
import type { Rule } from "../../rule.js";

/** Up to this many plain chat messages are seldom long enough to be cached. */
const FEW = 20;
/** So few are the input of a side question, such as a routing decision, even where that has a tool. */
const GLIMPSE = 6;

const WORDING: Readonly<Record<Rewrite["kind"], readonly [message: string, label: string, help: string]>> = {
  window: [
    "a sliding window drops the oldest messages on each turn, so the history never matches the cache",
    "the cut moves with each new message",
    "let the history grow to a high mark, cut it to a much lower one in one step, and keep the result",
  ],
  fit: [
    "once the history is over budget, each turn trims just enough to fit, so it never matches the cache again",
    "the cut moves with each new message",
    "when over budget, cut well below it in one step, and keep the result",
  ],
  stub: [
    "each turn rewrites one more earlier message, so the cache is lost from that message on",
    "this line moves with each new message",
    "clip results before they are first sent, or move the line in large steps",
  ],
  addition: [
    "text is put into a message for one request and not kept, so the next turn's history differs from that message on",
    "the next turn sends this message without it",
    "store the message as it was sent, or send the text as a message of its own at the end",
  ],
  opening: [
    "the first message is overwritten between steps, so nothing after it is cached",
    "differs on each step",
    "leave the first message as it is, and append what has changed",
  ],
};

function severityOf({ kind, kept, cadence, outlet }: Rewrite, sites: Sites): Severity | undefined {
  const { cachesHistory, isMarked, isToy } = stakeOf(sites, outlet);
  if (cachesHistory === "no") return undefined;
  // Histories are cut for display and for logs too, but only a request is worth a placeholder.
  if (!outlet)
    return kind !== "stub"
      ? undefined
      : cadence === "every-turn" && kept !== 1 && kept !== "turn" && sites.turns.usesMarkers
        ? "warning"
        : "note";
  if (cadence !== "every-turn" || cachesHistory === "unlikely" || isToy) return "note";
  // Keeping only the newest result is meant for bulky ones, such as screenshots, and loses little of the prefix.
  if (kind === "stub" && kept === 1) return "note";
  // A line at the current turn stays where it is for all the steps of that turn.
  if (kind === "stub" && kept === "turn") return "note";
  if (isMarked) return "warning";
  const isSmall = {
    window: outlet.hasTools ? !outlet.inLoop && Number(kept) <= GLIMPSE : Number(kept ?? 0) <= FEW,
    fit: !outlet.hasTools && outlet.kind === "wrapper",
    stub: false,
    // Only the newest message is lost, unless a whole tool loop has been built on it.
    addition: !outlet.hasTools || !outlet.runsSteps,
    opening: false,
  };
  return isSmall[kind] ? "note" : "warning";
}

const rule: Rule = {
  id: "prefix/history-rewrite",
  summary: "Earlier messages change on every turn, so the history never matches the cache",
  question:
    "Do the earlier messages stay as they were sent on most turns, because this change is rare or is made in large steps and kept?",
  *check(sites) {
    for (const rewrite of sites.turns.rewrites) {
      const severity = severityOf(rewrite, sites);
      if (!severity) continue;
      const { kind, at, edit, outlet, doubts } = rewrite;
      const [message, label, help] = WORDING[kind];
      const primary = { at, label };
      const change =
        edit && edit !== at ? [{ at: edit, label: kind === "opening" ? "from this value" : "changed here" }] : [];
      yield {
        impact: severity,
        kind: "any",
        message,
        primary,
        path: [primary, ...change, ...stepTo(outlet)],
        facts: savingFacts(outlet?.target),
        help,
        doubts,
        inLoop: outlet?.inLoop,
      };
    }
  },
};

export default rule;
