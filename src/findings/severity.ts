import type { Severity } from "./finding.js";
import type { JudgedFinding } from "./judgement.js";
import type { ScanResult } from "./result.js";

/** Weakest first. */
export const SEVERITIES: readonly Severity[] = ["note", "warning", "error"];

export function isAtLeast(severity: Severity, threshold: Severity): boolean {
  return SEVERITIES.indexOf(severity) >= SEVERITIES.indexOf(threshold);
}

/** Only reported findings can fail a run, so a configuration that fails on notes shows them. */
export function isReported({ severity, failOn }: JudgedFinding, minSeverity: Severity | undefined): boolean {
  return isAtLeast(severity, minSeverity ?? (failOn === "note" ? "note" : "warning"));
}

/** Whether a run with this result ends in failure. `given` wins over what the configurations say. */
export function fails({ findings }: ScanResult, given: Severity | "never" | undefined): boolean {
  return findings.some((finding) => {
    const failOn = given ?? finding.failOn ?? "warning";
    return failOn !== "never" && !finding.newerThanBaseline && isAtLeast(finding.severity, failOn);
  });
}
