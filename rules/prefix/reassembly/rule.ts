import type { Sites } from "../../../src/analysis/sites.js";
import type { Fork, Switch } from "../../../src/analysis/turns/conversation.js";
import { assumed, lossOn, sinkDoubts, stakeOf, stepTo } from "../../../src/analysis/turns/stakes.js";
import { cite } from "../../../src/capabilities/table.js";
import type { Verdict } from "../../../src/findings/finding.js";
import type { Rule } from "../../rule.js";

const HELP: Readonly<Record<string, string>> = {
  tools: "send the same tools on every step, and refuse a call that is not allowed when it is made",
  system: "keep the system text fixed, and announce the change in a new message",
};

function ofSwitch({ what, at, driver, source, outlet, doubts }: Switch, sites: Sites): Verdict | undefined {
  const { cachesPrefix, cachesHistory, isToy, fixedTokens } = stakeOf(sites, outlet);
  const loss = lossOn(outlet.target, what);
  const isSection = what === "tools" || what === "system";
  if (cachesPrefix === "no" || loss?.value === "nothing" || (!isSection && !loss)) return undefined;
  const isRecurring = driver !== "count" && driver !== "growth";
  const isSeen = driver !== "state";
  const subject =
    what === "tools" ? "the tools differ" : what === "system" ? "the system text differs" : `${what} differs`;
  return {
    impact: isSection && isRecurring && !isToy ? "warning" : "note",
    kind: !isSection ? "parameter" : driver === "input" ? "tools by input" : what,
    message: `${subject} between the steps of one conversation, so each change loses the cached history`,
    primary: { at, label: "built anew for each step" },
    path: [source, ...stepTo(outlet)],
    facts: loss ? [cite(loss)] : [],
    help: HELP[what] ?? `keep ${what} the same for a whole conversation`,
    doubts: [
      ...doubts,
      ...sinkDoubts(outlet, cachesHistory),
      ...(isSeen ? [] : [assumed("source", source.at, "no step is seen to change this")]),
      ...(driver === "input" ? [assumed("loss", at, "the shorter list of tools may save more than it loses")] : []),
    ],
    tokensLost: isSection && fixedTokens > 0 ? fixedTokens : undefined,
    inLoop: outlet.inLoop,
  };
}

function ofFork({ what, main, side, isSameModel, isFallback, isKept }: Fork, sites: Sites): Verdict | undefined {
  const { cachesHistory, isToy } = stakeOf(sites, main);
  if (cachesHistory === "no") return undefined;
  const loss = lossOn(main.target, what);
  const primary = {
    at: side.at,
    label: what === "tools" ? "sends it without the tools" : "sends it under another system text",
  };
  return {
    impact: isFallback || isToy ? "note" : "warning",
    kind: "fork",
    doubts: [
      ...sinkDoubts(main, cachesHistory),
      ...(isSameModel ? [] : [assumed("provider", side.at, "the two requests may go to different models")]),
      ...(isKept ? [] : [assumed("loss", main.at, "nothing is seen to keep this history, so it may be short")]),
    ],
    message: "this request sends the conversation's history behind another prefix, so it pays for all of it again",
    primary,
    path: [{ at: main.at, label: "the history is cached behind this request's tools and system text" }, primary],
    facts: loss ? [cite(loss)] : [],
    help: "send the same tools and system text, and give the new instruction in a last user message",
  };
}

const rule: Rule = {
  id: "prefix/reassembly",
  summary: "The requests of one conversation start with different tools or system text",
  question: "Do these requests start with the same tools and system text, or belong to separate conversations?",
  check(sites) {
    const { switches, forks } = sites.turns;
    // The tools come first, so a request that changes both has one break.
    const isEarliest = ({ what, outlet, driver }: Switch): boolean =>
      what === "tools" ||
      !switches.some((other) => other.outlet === outlet && other.what === "tools" && other.driver === driver);
    const verdicts = [
      ...switches.filter(isEarliest).map((each) => ofSwitch(each, sites)),
      ...forks.map((each) => ofFork(each, sites)),
    ];
    return verdicts.filter((verdict) => verdict !== undefined);
  },
};

export default rule;
