import { cite } from "../../../src/capabilities/table.js";
import type { Verdict } from "../../../src/findings/finding.js";
import type { Sites } from "../../../src/model/sites.js";
import type { Outlet, Rewrite } from "../../../src/model/turns/conversation.js";
import { assumed, doubtsOnHistory, outletsAt, stakeOf, stepTo } from "../../../src/model/turns/stakes.js";
import type { Rule } from "../../rule.js";

/** Up to this many plain chat messages are seldom long enough to be cached. */
const FEW = 10;
/** So few are the input of a side question, even where a shared client marks them. */
const GLIMPSE = 6;
/** From this many messages on, or this budget, a history is long enough whatever stands before it. */
const AMPLE = { window: 30, fit: 6000 } as const;
/** Few conversations get longer than this, so a higher limit is a safeguard. */
const MOST = { window: 100, fit: 120_000 } as const;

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

function verdictOn(rewrite: Rewrite, outlet: Outlet, sites: Sites): Verdict {
  const stake = stakeOf(sites, outlet);
  const { kind, at, edit, within, kept, cadence } = rewrite;
  const { isMarked, isLong, isToy } = stake;
  const inLoop = rewrite.inLoop || outlet.runsSteps || (outlet.kind !== "call" && outlet.inLoop);
  const isSmall = {
    window: Number(kept) <= (isMarked ? GLIMPSE : FEW) && !(inLoop && (outlet.hasTools || isMarked)),
    fit: false,
    // Sparing only the newest result or the current turn loses little of the prefix.
    stub: kept === 1 || kept === "turn",
    // Only the newest message is lost, unless a marker has paid to write it or a whole tool loop is built on it.
    addition: !isMarked && !(outlet.hasTools && outlet.runsSteps),
    opening: false,
  };
  const isCut = kind === "window" || kind === "fit";
  const mayBeShort = isCut && !(isMarked || isLong || outlet.hasTools || Number(kept) >= AMPLE[kind]);
  const isSafeguard = isCut && Number(kept) > MOST[kind];
  const [message, label, help] = WORDING[kind];
  const primary = { at, label };
  const change =
    edit && edit !== at ? [{ at: edit, label: kind === "opening" ? "from this value" : "changed here" }] : [];
  const saving = outlet.target?.models[0]?.read ?? outlet.target?.surface?.mode;
  return {
    kind,
    impact: isSmall[kind] || isToy ? "note" : "warning",
    message,
    primary,
    path: [primary, ...change, stepTo(outlet)],
    facts: saving ? [cite(saving)] : [],
    help,
    inLoop,
    cause: `${kind} in ${within.file.path}:${within.start}`,
    doubts: [
      ...rewrite.doubts,
      ...stake.doubts,
      ...(kind === "opening" ? [] : doubtsOnHistory(sites, outlet)),
      ...(cadence === "every-turn" ? [] : [assumed("source", at, "nothing shows that this happens on most turns")]),
      ...(isSafeguard ? [assumed("loss", at, "few conversations may get as long as this limit")] : []),
      ...(mayBeShort ? [assumed("loss", at, "a plain chat with this limit may be too short to be cached")] : []),
    ],
  };
}

const rule: Rule = {
  id: "prefix/history-rewrite",
  summary: "Earlier messages change on every turn, so the history never matches the cache",
  question:
    "Do the earlier messages stay as they were sent on most turns, because this change is rare or is made in large steps and kept?",
  *check(sites) {
    for (const rewrite of sites.turns.rewrites) {
      for (const outlet of outletsAt(sites, rewrite.requests)) {
        if (!stakeOf(sites, outlet).isNothing) yield verdictOn(rewrite, outlet, sites);
      }
    }
  },
};

export default rule;
