import { addendsOf, factsOf, onePer, readStep } from "../../../src/analysis/usage/buckets.js";
import { misreads } from "../../../src/analysis/usage/misreads.js";
import type { Role } from "../../../src/analysis/usage/sites.js";
import { cite } from "../../../src/capabilities/table.js";
import type { Rule } from "../../rule.js";

const OPPOSITE = { read: "written", written: "read" } as const;
const NOUN: Partial<Record<Role, string>> = { read: "cache reads", written: "cache writes", uncached: "cache misses" };

export default {
  id: "accounting/wrong-field",
  summary: "A cache counter is read from a field that does not hold it",
  question: "Does something put the count at this path before it is read?",
  *check(sites) {
    for (const { counter, right, owner, isSure } of misreads(sites, sites.table)) {
      yield {
        impact: isSure ? "warning" : "note",
        kind: "any",
        message: `${counter.path} is not a usage field of ${owner.replace(/^The /, "the ")}, so its cached tokens are missed`,
        primary: { at: counter.at, label: "no such field" },
        path: [readStep(counter)],
        facts: [cite(right.fact)],
        help: `read ${right.path}`,
      };
    }

    for (const { at, path, shape } of onePer(
      sites.counters.filter(({ isZeroed }) => isZeroed),
      ({ at }) => at,
    )) {
      yield {
        impact: "warning",
        kind: "any",
        message: `${path} is 0 whenever ${shape?.zeroed?.by} reports cache writes by TTL, so writes are lost`,
        primary: { at, label: "0 when writes are split by TTL" },
        path: [{ at, label: `${path} is read` }],
        facts: shape?.zeroing ? [cite(shape.zeroing)] : [],
        help: `add ${shape?.zeroed?.instead.join(" and ")}`,
      };
    }

    const swaps = sites.records.flatMap((record) =>
      record.fields.flatMap((field) => {
        const { role } = field;
        const [first, ...rest] = field.sums.flatMap(({ addends }) => addends.map(({ counter }) => counter));
        if ((role !== "read" && role !== "written") || !first) return [];
        const others = [first, ...rest].filter(
          (counter) => counter.role === OPPOSITE[role] || (role === "read" && counter.role === "uncached"),
        );
        // A project's own field may well be for both, but a provider's format says which.
        const isMixed =
          role === "read" &&
          record.isShapeFirm &&
          field.sums.every((sum) => addendsOf(sum, "written").some(({ weight }) => weight > 0));
        return others[0] && (others.length > rest.length || isMixed)
          ? [{ record, field, role, counter: others[0], isSure: others.length > rest.length }]
          : [];
      }),
    );
    for (const { field, role, counter, isSure } of onePer(swaps, ({ counter }) => counter.reader ?? counter.at)) {
      yield {
        impact: isSure ? "warning" : "note",
        kind: "any",
        message: `${field.path} is for ${NOUN[role]}, but gets the ${NOUN[counter.role]} from ${counter.path}`,
        primary: { at: field.at, label: `gets ${NOUN[counter.role]}` },
        path: [readStep(counter), { at: field.at, label: `fills ${field.path}` }],
        facts: factsOf(counter),
        help: `give it only the count of ${NOUN[role]}`,
      };
    }
  },
} satisfies Rule;
