import { onePer } from "../../../src/analysis/usage/buckets.js";
import type { NullUse } from "../../../src/analysis/usage/sites.js";
import { cite, supportsError } from "../../../src/capabilities/table.js";
import type { Severity } from "../../../src/findings/finding.js";
import type { Rule } from "../../rule.js";

const USES: Readonly<Record<NullUse["use"], string>> = {
  member: "a field is read from it",
  method: "a method is called on it",
  key: "it is read by subscript",
  arithmetic: "it is used as a number",
  validated: "it fills a validated integer field",
  declared: "it fills an integer field",
  stored: "it fills a field that is used as a number",
};
const EFFECTS = { throws: "which throws", nan: "which gives NaN", passes: "which later code trusts" } as const;

function severityOf({ counter, use, effect, fact, isRare }: NullUse): Severity {
  if (isRare || effect === "passes") return "note";
  const isCertain = counter.origin.evidence === "library" && fact?.firmness !== "field-report" && supportsError(fact);
  return effect === "throws" && use !== "stored" && isCertain ? "error" : "warning";
}

/** A usage field's fact ends with when it is missing, which is all that matters here. */
function gapIn(text: string): string {
  return text.replace(/^(.*?) counts .* \((.*)\)$/, "$1: $2");
}

function helpFor({ use, at }: NullUse): string {
  const isPython = at.file.language === "python";
  if (use === "key") return "read it with `.get(key, 0)`";
  if (use === "member")
    return isPython ? "test the object first, and fall back to 0" : "read through it with `?.`, and add `?? 0`";
  return isPython ? "add `or 0`; `hasattr` and a default for `getattr` do not cover None" : "add `?? 0`";
}

export default {
  id: "accounting/nullable-usage",
  summary: "A cache counter that may be null is used as if it were always there",
  question: "Is this counter or details object always given a value, or tested, before it reaches this use?",
  *check({ nullUses, trustedFields }) {
    const uses = nullUses.flatMap((use): NullUse[] => {
      const later = use.effect === "passes" ? trustedFields.find(({ path }) => path === use.field) : undefined;
      if (later) return [{ ...use, use: "stored", effect: "throws", usedAt: later.at }];
      return use.use === "stored" ? [] : [use];
    });
    const gravest = uses.toSorted((a, b) => Number(severityOf(a) === "note") - Number(severityOf(b) === "note"));
    // Where the details object is unguarded, one repair covers the count inside it too.
    const unguarded = new Set(
      uses.flatMap(({ use, counter, isRare }) => (use === "member" && !isRare ? [counter.origin] : [])),
    );
    const own = gravest.filter(
      ({ use, counter }) => use === "member" || !(unguarded.has(counter.origin) && counter.path.includes(".")),
    );
    for (const use of onePer(own, ({ at }) => at)) {
      const { at, path, usedAt, fact, defaultable } = use;
      const isPython = at.file.language === "python";
      const missing = use.use === "key" ? "absent" : isPython ? "None" : use.use === "method" ? "null" : "undefined";
      yield {
        impact: severityOf(use),
        kind: "any",
        message: `${path} may be ${missing}, and ${USES[use.use]}, ${EFFECTS[use.effect]}`,
        primary: { at, label: `may be ${missing}` },
        path: [
          { at, label: `${path} is read` },
          { at: usedAt, label: USES[use.use] },
        ],
        facts: fact ? [{ ...cite(fact), text: gapIn(fact.text) }] : [],
        help: helpFor(use),
        ...(defaultable && { fix: { at: defaultable, before: "(", after: isPython ? " or 0)" : " ?? 0)" } }),
      };
    }
  },
} satisfies Rule;
