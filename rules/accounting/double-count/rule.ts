import { factsOf, fieldOf, NOUNS, onePer, readStep } from "../../../src/analysis/usage/buckets.js";
import type { Meaning } from "../../../src/analysis/usage/conventions.js";
import { meaningSteps } from "../../../src/analysis/usage/conventions.js";
import { misfills } from "../../../src/analysis/usage/misfills.js";
import { doubledSums, doubledWrites } from "../../../src/analysis/usage/overlaps.js";
import type { Rule } from "../../rule.js";

const REASONS: Partial<Record<Meaning["basis"], string>> = {
  reader: "the two are added up later",
  peer: "an adapter keeps the two apart",
};

export default {
  id: "accounting/double-count",
  summary: "Cached tokens are added to a count that already holds them",
  question: "Are the cached tokens taken out of this input count before they are added to it or stored beside it?",
  *check(sites) {
    const stored = misfills(sites, "exclusive");
    for (const { counter, through, record, field, bucket, meaning, sums, isSure } of stored) {
      const beside = fieldOf(record, bucket) ?? field;
      const reason = REASONS[meaning.basis] ?? `${record.shape?.name} keeps the two apart`;
      yield {
        impact: isSure ? "warning" : "note",
        kind: "any",
        message: `${field.path} gets a count that holds the ${NOUNS[bucket]}, ${beside.path} gets them again, and ${reason}`,
        primary: { at: field.isHandedDown ? through.at : field.at, label: `holds the ${NOUNS[bucket]}` },
        path: [
          readStep(counter),
          { at: beside.at, label: `the ${NOUNS[bucket]} are stored beside it` },
          ...meaningSteps(meaning),
        ],
        facts: factsOf(counter),
        help: `subtract the ${NOUNS[bucket]} from ${field.path}`,
        doubts: sums.flatMap(({ doubts }) => doubts),
      };
    }
    const sums = [...doubledSums(sites, sites.calculations, stored), ...doubledWrites(sites)];
    for (const { count, cached, calculation, sum, isSure } of onePer(sums, ({ count }) => count.at)) {
      const at = calculation.meeting ?? calculation.at;
      yield {
        impact: isSure ? "warning" : "note",
        kind: "any",
        message: `${cached.path} is added to ${count.path}, which already holds those tokens`,
        primary: { at: calculation.isHandedDown ? count.at : at, label: "cached tokens are counted twice" },
        path: [readStep(count), readStep(cached), { at, label: "the two are added" }],
        facts: factsOf(count, cached),
        help:
          count.role === "written"
            ? `use either ${count.path} or its parts`
            : `use ${count.path} alone for the whole prompt, and subtract the cached tokens for the uncached part`,
        doubts: sum.doubts,
      };
    }
  },
} satisfies Rule;
