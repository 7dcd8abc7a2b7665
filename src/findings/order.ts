import type { Span } from "../files/source.js";
import type { Confidence, Finding } from "./finding.js";
import { SEVERITIES } from "./severity.js";

const CONFIDENCES: readonly Confidence[] = ["low", "medium", "high"];

/** By code unit, so that the order is the same in every locale. */
export function compareText(a: string, b: string): number {
  return a < b ? -1 : a > b ? 1 : 0;
}

export function compareSpans(a: Span, b: Span): number {
  return compareText(a.file.path, b.file.path) || a.start - b.start || a.end - b.end;
}

function bySeverity(a: Finding, b: Finding): number {
  return SEVERITIES.indexOf(b.severity) - SEVERITIES.indexOf(a.severity);
}

function byLoss(a: Finding, b: Finding): number {
  return Number(b.inLoop ?? false) - Number(a.inLoop ?? false) || (b.tokensLost ?? 0) - (a.tokensLost ?? 0);
}

/** The order of a report: by severity, then agent loops ahead of single calls, then by tokens lost, then by place. */
export function dearestFirst(a: Finding, b: Finding): number {
  return bySeverity(a, b) || byLoss(a, b) || compareSpans(a.primary.at, b.primary.at) || compareText(a.rule, b.rule);
}

/** Ranks accounts of one defect. The last tests only make the choice independent of the order of discovery. */
export function strongestFirst(a: Finding, b: Finding): number {
  return (
    bySeverity(a, b) ||
    CONFIDENCES.indexOf(b.confidence) - CONFIDENCES.indexOf(a.confidence) ||
    (a.doubts?.length ?? 0) - (b.doubts?.length ?? 0) ||
    byLoss(a, b) ||
    (b.models?.length ?? 0) - (a.models?.length ?? 0) ||
    (a.cause === undefined ? 0 : compareSpans(a.primary.at, b.primary.at)) ||
    a.path.length - b.path.length ||
    compareText(a.message, b.message) ||
    compareText(route(a), route(b))
  );
}

function route(finding: Finding): string {
  return finding.path.map(({ at, label }) => `${at.file.path}:${at.start}:${label}`).join("\n");
}
