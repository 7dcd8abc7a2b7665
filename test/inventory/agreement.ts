import type { Span } from "../../src/files/source.js";
import { inventoryOf } from "../../src/inventory/index.js";
import type { Examination } from "../../src/scan.js";

const isWithin = (inner: Span, outer: Span): boolean =>
  inner.file === outer.file && outer.start <= inner.start && inner.end <= outer.end;

/** Where the inventory says something else than the scan. Every project of the corpus's cases is held to it. */
export function contradictions({ understanding, judgement }: Examination): string[] {
  const rows = inventoryOf(understanding, judgement);
  const shown = judgement.findings.filter(
    ({ rule, severity }) => severity !== "note" && /^(prefix|capability)\//.test(rule),
  );
  const cached = rows.filter(({ status }) => status === "cached");
  return [
    ...rows
      .filter(({ status, findings }) => status === "broken" && !shown.some((it) => findings.includes(it)))
      .map(({ reason }) => `broken with no finding: ${reason}`),
    ...shown
      .filter(({ primary }) => cached.some(({ at }) => isWithin(primary.at, at)))
      .map(({ rule }) => `a cached request holds a finding of ${rule}`),
    // However findings are tied to requests, some request has to answer for each.
    ...(rows.length > 0 && cached.length === rows.length ? shown : []).map(
      ({ rule }) => `all is cached, despite ${rule}`,
    ),
  ];
}
