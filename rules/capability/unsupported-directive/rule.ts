import type { Rule } from "../../rule.js";
import { overstated, tooWide } from "./recipients.js";
import { conflicts, risingTtl, stray, tooLong, unknownKey, unsupported, wrongValues } from "./checks.js";

export default {
  id: "capability/unsupported-directive",
  summary: "A caching directive, TTL or mix of options that this provider and model refuse or ignore",
  *check({ directives, markedPrompts, strayOptions, modelRows, table }) {
    for (const use of directives) {
      // A directive that is not taken at all has no other faults worth reporting.
      const refusal = unknownKey(use) ?? unsupported(use);
      yield* refusal ? [refusal] : [...wrongValues(use, table), ...conflicts(use), ...tooLong(use)];
    }
    yield* tooWide(directives);
    yield* overstated(modelRows, table);
    yield* strayOptions.map(stray);
    yield* markedPrompts.flatMap(risingTtl);
  },
} satisfies Rule;
