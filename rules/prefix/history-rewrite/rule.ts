import type { Sites } from "../../../src/analysis/sites.js";
import type { Rewrite } from "../../../src/analysis/turns/conversation.js";
import { assumed, savingFacts, sinkDoubts, stakeOf, stepTo } from "../../../src/analysis/turns/stakes.js";
import type { Verdict } from "../../../src/findings/finding.js";
import type { Rule } from "../../rule.js";

/** Up to this many plain chat messages are seldom long enough to be cached. */
const FEW = 10;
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

function evidenceOf(rewrite: Rewrite, sites: Sites): Pick<Verdict, "impact" | "doubts"> | undefined {
  const { kind, at, kept, cadence, outlet } = rewrite;
  const { cachesHistory, isMarked, isToy } = stakeOf(sites, outlet);
  // Histories are cut for display and for logs too, but only a request is worth a placeholder.
  if (cachesHistory === "no" || (!outlet && kind !== "stub")) return undefined;
  const doubts = [
    ...rewrite.doubts,
    ...(outlet
      ? sinkDoubts(outlet, cachesHistory)
      : [assumed("sink", at, "no request is seen to send these messages")]),
    ...(cadence === "every-turn" ? [] : [assumed("source", at, "this may happen rarely, with its result kept")]),
  ];
  const isSmall = {
    window: !isMarked && !outlet?.inLoop && Number(kept) <= (outlet?.hasTools ? GLIMPSE : FEW),
    fit: false,
    // Sparing only the newest result or the current turn loses little of the prefix.
    stub: kept === 1 || kept === "turn",
    // Only the newest message is lost, unless a whole tool loop has been built on it.
    addition: !isMarked && !(outlet?.hasTools && outlet.runsSteps),
    opening: false,
  };
  if (kind === "window" && kept === undefined && !isMarked && !outlet?.hasTools)
    doubts.push(assumed("loss", at, "the window may be too short to be cached"));
  return { impact: isSmall[kind] || isToy ? "note" : "warning", doubts };
}

const rule: Rule = {
  id: "prefix/history-rewrite",
  summary: "Earlier messages change on every turn, so the history never matches the cache",
  question:
    "Do the earlier messages stay as they were sent on most turns, because this change is rare or is made in large steps and kept?",
  *check(sites) {
    for (const rewrite of sites.turns.rewrites) {
      const evidence = evidenceOf(rewrite, sites);
      if (!evidence) continue;
      const { kind, at, edit, outlet } = rewrite;
      const [message, label, help] = WORDING[kind];
      const primary = { at, label };
      const change =
        edit && edit !== at ? [{ at: edit, label: kind === "opening" ? "from this value" : "changed here" }] : [];
      yield {
        ...evidence,
        kind,
        message,
        primary,
        path: [primary, ...change, ...stepTo(outlet)],
        facts: savingFacts(outlet?.target),
        help,
        inLoop: outlet?.inLoop,
      };
    }
  },
};

export default rule;
