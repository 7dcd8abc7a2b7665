import { factsOf, NOUNS, placeOf, readStep } from "../../../src/analysis/usage/buckets.js";
import { meaningSteps } from "../../../src/analysis/usage/conventions.js";
import { omissions } from "../../../src/analysis/usage/omissions.js";
import { excessDeductions, shortfalls } from "../../../src/analysis/usage/shortfalls.js";
import type { Rule } from "../../rule.js";

export default {
  id: "accounting/under-count",
  summary: "A count that leaves out cached tokens stands for the whole prompt",
  question:
    "Are the cache reads and writes added to this input count before it is used as the whole prompt or a total?",
  *check(sites) {
    // Where the cache counters are never read, that is the defect, and accounting/ignored-counter reports it.
    const unread = new Set(
      omissions(sites, sites.table).flatMap(({ counter, bucket, isRead, isSure }) =>
        isSure && !isRead ? [bucket + placeOf(counter.at)] : [],
      ),
    );
    const short = shortfalls(sites).filter(({ counter, bucket }) => !unread.has(bucket + placeOf(counter.at)));
    for (const { counter, through, bucket, at, role, sums, isHandedDown, meaning, isSure } of short) {
      yield {
        impact: isSure ? "warning" : "note",
        kind: "any",
        message: `${counter.path} leaves out ${NOUNS[bucket]}, yet it fills ${role}`,
        primary: { at: isHandedDown ? through.at : at, label: "too low whenever the cache is used" },
        path: [readStep(counter), { at, label: `fills ${role}` }, ...meaningSteps(meaning)],
        facts: factsOf(counter),
        help: bucket === "read" ? "add the cache read and cache write counts" : "add the cache write count too",
        doubts: sums.flatMap(({ doubts }) => doubts),
      };
    }

    const reported = new Set(short.map(({ counter }) => placeOf(counter.at)));
    for (const { calculation, sum, count, cached, isSure } of excessDeductions(sites)) {
      if (reported.has(placeOf(count.at))) continue;
      const at = calculation.meeting ?? calculation.at;
      yield {
        impact: isSure ? "warning" : "note",
        kind: "any",
        message: `${cached.path} is subtracted from ${count.path}, which never held those tokens`,
        primary: { at: calculation.isHandedDown ? count.at : at, label: "too low, or negative, on a cache hit" },
        path: [readStep(count), readStep(cached), { at, label: "one is subtracted from the other" }],
        facts: factsOf(count),
        help: `use ${count.path} as it is for the uncached part`,
        doubts: sum.doubts,
      };
    }
  },
} satisfies Rule;
