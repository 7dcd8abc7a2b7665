import type { Finding, Severity } from "./finding.js";
import type { IdentifiedFinding } from "./fingerprint.js";
import type { ScanOmissions, ScanResult } from "./result.js";

export interface JudgedFinding extends IdentifiedFinding {
  /** A model gate that only the table's newer models have made stale. */
  readonly newerThanBaseline?: true;
  /** What the configuration of its file says. */
  readonly failOn?: Severity | "never" | undefined;
}

/** What a rule found, before findings were merged or filtered. */
export interface Candidate {
  readonly finding: Finding;
  /** The finding that stands for it in a scan of these paths with no baseline. */
  readonly reported?: JudgedFinding | undefined;
  readonly silencedBy?: "comment" | "configuration" | undefined;
}

/** The findings that still stand, between two stages of a scan, and counts of those that earlier stages took out. */
export interface Judgement {
  /** The dearest first. */
  readonly findings: readonly JudgedFinding[];
  /** No later stage takes any of these out. */
  readonly candidates: readonly Candidate[];
  readonly omitted: Partial<ScanOmissions>;
  readonly baseline?: ScanResult["baseline"];
}
