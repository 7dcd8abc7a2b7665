// The one place that decides how much a finding is trusted. A rule says which links of its finding are weak; a warning
// is earned by having none, or by the record of such findings on projects that the rules were not built on.
import type { Doubt, Finding, Verdict } from "../findings/finding.js";

/** How the labelled findings with one signature turned out. */
export interface Outcomes {
  readonly right: number;
  readonly wrong: number;
}

export type TrackRecord = Readonly<Record<string, Outcomes>>;

/** The share of findings that is expected to be right before any is labelled, by their weakest link. */
const PRIOR = { proved: 0.85, named: 0.5, assumed: 0.4 } as const;
/** How many labels that expectation is worth. */
const PRIOR_WEIGHT = 8;
/** The least expected share for an error or warning, and for medium confidence. */
const EARNED = 0.75;
const LIKELY = 0.6;
/** High confidence takes this many labels too. On fresh projects, proved kinds with fewer were mostly wrong. */
const TRIED = 4;

/** Findings with one signature share a record: `accounting/under-count total: loss assumed`. */
export function signatureOf(rule: string, { kind, doubts = [] }: Verdict): string {
  const weak = [...new Set(doubts.map(({ link, strength }) => `${link} ${strength}`))].sort();
  return `${rule} ${kind}: ${weak.join(", ") || "proved"}`;
}

export function weigh(rule: string, verdict: Verdict, record: TrackRecord): Finding {
  const { doubts = [], primary } = verdict;
  const evidence = signatureOf(rule, verdict);
  const { right = 0, wrong = 0 } = record[evidence] ?? {};
  const weakest = doubts.length === 0 ? "proved" : doubts.every((it) => it.strength === "named") ? "named" : "assumed";
  // Code that does not run loses nothing, however well the rest is shown.
  const isLive = doubts.every(({ link }) => link !== "liveness");
  const expected = isLive ? (right + PRIOR[weakest] * PRIOR_WEIGHT) / (right + wrong + PRIOR_WEIGHT) : 0;
  const isEarned = expected >= EARNED;
  const badRecord: Doubt = {
    link: "loss",
    strength: "assumed",
    at: primary.at,
    text: "on other projects, findings of this kind have too often been false alarms",
  };
  return {
    ...verdict,
    rule,
    evidence,
    // An error says that the request fails, which only proof can show.
    severity: !isEarned ? "note" : verdict.impact === "error" && weakest !== "proved" ? "warning" : verdict.impact,
    confidence: isEarned && right + wrong >= TRIED ? "high" : expected >= LIKELY ? "medium" : "low",
    doubts: isEarned || doubts.length > 0 ? doubts : [badRecord],
  };
}
