import type { Severity } from "./finding.js";
import type { IdentifiedFinding } from "./fingerprint.js";
import type { ScanOmissions, ScanResult } from "./result.js";

export interface JudgedFinding extends IdentifiedFinding {
  /** A model gate that only the table's newer models have made stale. */
  readonly newerThanBaseline?: true;
  /** What the configuration of its file says. */
  readonly failOn?: Severity | "never" | undefined;
}

/** The findings that still stand, between two stages of a scan, and counts of those that earlier stages took out. */
export interface Judgement {
  /** The dearest first. */
  readonly findings: readonly JudgedFinding[];
  readonly omitted: Partial<ScanOmissions>;
  readonly baseline?: ScanResult["baseline"];
}
