import type { Finding } from "./finding.js";
import { strongestFirst } from "./order.js";

export function defectKey({ rule, primary: { at } }: Finding): string {
  return `${rule}:${at.start}:${at.end}:${at.file.path}`;
}

/** One mistake gives one finding: of those with one rule and range, and then of those with one cause, the strongest. */
export function mergeDuplicates(findings: Iterable<Finding>): Finding[] {
  return strongestBy(strongestBy(findings, defectKey), (finding) => finding.cause ?? defectKey(finding));
}

function strongestBy(findings: Iterable<Finding>, keyOf: (finding: Finding) => string): Finding[] {
  const strongest = new Map<string, Finding>();
  for (const finding of findings) {
    const key = keyOf(finding);
    const rival = strongest.get(key);
    if (!rival || strongestFirst(finding, rival) < 0) strongest.set(key, finding);
  }
  return [...strongest.values()];
}
