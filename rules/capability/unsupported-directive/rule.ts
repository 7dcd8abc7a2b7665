import type { Verdict } from "../../../src/findings/finding.js";
import { groupBy } from "../../../src/model/markers/sites.js";
import type { Rule } from "../../rule.js";
import { overstated, tooWide } from "./audiences.js";
import { conflicts, risingTtl, stray, tooLong, unknownKey, unsupported, wrongValues } from "./checks.js";

export default {
  id: "capability/unsupported-directive",
  summary: "A caching directive, TTL or mix of options that this provider and model refuse or ignore",
  *check({ directives, markedPrompts, strayOptions, modelRows, table }) {
    const found: Verdict[] = [];
    for (const use of directives) {
      // A directive that is not taken at all has no other faults worth reporting.
      const refusal = unknownKey(use) ?? unsupported(use);
      if (refusal) found.push(refusal);
      else found.push(...wrongValues(use, table), ...conflicts(use), ...tooLong(use));
    }
    yield* found.filter(({ kind }) => kind !== "value");
    // One file spells the same wrong value again and again.
    const values = found
      .filter(({ kind }) => kind === "value")
      .toSorted((a, b) => a.primary.at.start - b.primary.at.start);
    for (const alike of groupBy(values, ({ primary, message }) => primary.at.file.path + message).values())
      yield* alike.filter(({ primary }) => primary.at.start === alike[0]?.primary.at.start);
    yield* tooWide(directives);
    yield* overstated(modelRows, table);
    yield* strayOptions.map(stray);
    yield* markedPrompts.flatMap(risingTtl);
  },
} satisfies Rule;
