import { cite } from "../../../src/capabilities/table.js";
import type { Doubt, Verdict } from "../../../src/findings/finding.js";
import { groupBy, placeOf } from "../../../src/model/markers/sites.js";
import type { Sites } from "../../../src/model/sites.js";
import type { Outlet, Rewrite } from "../../../src/model/turns/conversation.js";
import {
  assumed,
  doubtsOnHistory,
  earlierBreak,
  outletsAt,
  type Stake,
  stakeOf,
  stepTo,
} from "../../../src/model/turns/stakes.js";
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

/** The edit stands in the loop that sends the request, or in a hook that a library's loop calls. */
function isPerStep({ inLoop, isBeforeLoop }: Rewrite, outlet: Outlet): boolean {
  return inLoop ? !isBeforeLoop : outlet.kind !== "call" && outlet.inLoop;
}

/** Why the change may cost little, if it may. */
function littleLost(rewrite: Rewrite, outlet: Outlet, stake: Stake): string | false {
  const { kind, kept, isBeforeLoop } = rewrite;
  const { isMarked, isLong } = stake;
  switch (kind) {
    case "window":
    case "fit": {
      const size = Number(kept);
      if (size > MOST[kind]) return "few conversations may get as long as this limit";
      const isFew =
        size <= (isMarked ? GLIMPSE : FEW) && !(isPerStep(rewrite, outlet) && (outlet.hasTools || isMarked));
      const isAmple = isMarked || isLong || outlet.hasTools || size >= AMPLE[kind];
      return (isFew || !isAmple) && "a chat with this limit may be too short to be cached";
    }
    case "stub":
      if (isBeforeLoop) return "this runs once for a whole tool loop, whose steps then read the cache";
      return (kept === 1 || kept === "turn") && "only the newest turn may be lost";
    case "addition":
      // A marker has paid to write the message, or a whole tool loop is built on it.
      return !isMarked && !(outlet.hasTools && outlet.runsSteps) && "only the newest message may be lost";
    case "opening":
      return false;
  }
}

function verdictOn(rewrite: Rewrite, outlet: Outlet, sites: Sites, earlier: readonly Doubt[]): Verdict {
  const stake = stakeOf(sites, outlet);
  const { kind, at, edit, within, cadence, kept } = rewrite;
  const little = littleLost(rewrite, outlet, stake);
  const [message, label, help] = WORDING[kind];
  const primary = { at, label };
  const change =
    edit && edit !== at ? [{ at: edit, label: kind === "opening" ? "from this value" : "changed here" }] : [];
  const saving = outlet.target?.models[0]?.read ?? outlet.target?.surface?.mode;
  return {
    // A helper that blanks old messages is often a rare compaction, so those seen in the loop have their own record.
    kind: kind === "stub" && isPerStep(rewrite, outlet) ? "stub on each step" : kind,
    impact: stake.isToy ? "note" : "warning",
    message,
    primary,
    path: [primary, ...change, stepTo(outlet)],
    facts: saving ? [cite(saving)] : [],
    help,
    inLoop: rewrite.inLoop || outlet.runsSteps || (outlet.kind !== "call" && outlet.inLoop),
    // The methods that add to one history often each cut it to the same size.
    cause: `${kind} in ${within.file.path}:${kind === "window" && kept ? `${kept} for ${placeOf(outlet.at)}` : within.start}`,
    doubts: [
      ...rewrite.doubts,
      ...stake.doubts,
      ...(kind === "opening" ? [] : [...doubtsOnHistory(sites, outlet), ...earlier]),
      ...(cadence === "every-turn" ? [] : [assumed("source", at, "nothing shows that this happens on most turns")]),
      ...(little ? [assumed("loss", at, little)] : []),
    ],
  };
}

const rule: Rule = {
  id: "prefix/history-rewrite",
  summary: "Earlier messages change on every turn, so the history never matches the cache",
  question:
    "Do the earlier messages stay as they were sent on most turns, because this change is rare or is made in large steps and kept?",
  *check(sites) {
    for (const alike of groupBy(sites.turns.rewrites, ({ at }) => placeOf(at)).values()) {
      const earlier = earlierBreak(
        sites,
        outletsAt(
          sites,
          alike.flatMap(({ requests }) => requests),
        ),
      );
      for (const rewrite of alike) {
        for (const outlet of outletsAt(sites, rewrite.requests))
          if (!stakeOf(sites, outlet).isNothing) yield verdictOn(rewrite, outlet, sites, earlier);
      }
    }
  },
};

export default rule;
