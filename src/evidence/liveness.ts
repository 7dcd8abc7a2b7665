import type { Span } from "../files/source.js";
import type { Doubt, Verdict } from "../findings/finding.js";
import type { Standing } from "../program/facts.js";

const REASONS = {
  auxiliary: "this is an example, benchmark or script that production code does not import",
  dead: "nothing that runs refers to this function",
} as const;

/** Adds the link that every finding needs: its place and its path must run in production. */
export function withLiveness(verdict: Verdict, standingOf: (at: Span) => Standing): Verdict {
  for (const { at } of [verdict.primary, ...verdict.path]) {
    const standing = standingOf(at);
    if (standing === "live") continue;
    const doubt: Doubt = { link: "liveness", strength: "assumed", at, text: REASONS[standing] };
    return { ...verdict, doubts: [doubt, ...(verdict.doubts ?? [])] };
  }
  return verdict;
}
