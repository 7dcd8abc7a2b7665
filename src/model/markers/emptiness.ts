import type { Case } from "../../machine/cases.js";
import { cases } from "../../machine/cases.js";
import type { Machine } from "../../machine/machine.js";
import type { Term, Value } from "../../machine/values.js";
import { isOp, stringOf } from "../../machine/values.js";
import { findTerm, isFeasible, isShapeTest, opened, readsMarker } from "./conditions.js";
import type { Marker } from "./placements.js";
import { isGuessed } from "./placements.js";
import { reachesReplies } from "./roles.js";
import type { Scene } from "./scene.js";
import type { Frequency } from "./sites.js";

/** How often the text of a marked block is empty. */
export function emptiness({ m }: Scene, marker: Marker): Frequency | undefined {
  const { holder, when, value } = marker;
  const text = holder.kind === "object" && !isGuessed(marker) ? holder.fields.get("text") : undefined;
  if (!text) return undefined;
  const all = cases(m, text, 8);
  const empty = all.filter((each) => stringOf(each.value) === "" && isFeasible(m, [...when, ...each.when]));
  const isTested = (): boolean => when.some(({ test }) => isTestOf(m, test, text, all));
  if (empty.length === 0)
    return all.some((each) => isGathered(each.value)) && !isTested() && !readsMarker(m, value)
      ? "sometimes"
      : undefined;
  if (empty.length === all.length) return when.every(({ test }) => isShapeTest(m, test)) ? "always" : "perhaps";
  return !isTested() && !readsMarker(m, value) && empty.some((each) => isEveryday(m, marker, each))
    ? "sometimes"
    : "perhaps";
}

/** The text is joined from those messages that have the system role, and there need be none. */
function isGathered(value: Value): boolean {
  const [only, ...others] = value.kind === "text" ? value.parts : [];
  const isFiltered = (part: Value): boolean =>
    part.kind === "choice" &&
    stringOf(part.otherwise) === "" &&
    ((isOp(part.test, "==") && stringOf(part.test.args[1]) === "system") || isFiltered(part.then));
  return only !== undefined && others.length === 0 && isFiltered(only);
}

/** Whether a test looks at the text, other than for its type. */
function isTestOf(m: Machine, test: Value, text: Value, arms: readonly Case[]): boolean {
  const values = new Set([text, ...arms.flatMap(({ value }) => (value.kind === "constant" ? [] : [value]))]);
  const isOnType = (each: Value): boolean =>
    each.kind === "choice"
      ? each.size <= 4 && [each.then, each.otherwise].every((arm) => arm.kind === "constant" || isOnType(arm))
      : isOp(each, "is");
  const takesText = (term: Term): boolean => values.has(term) || term.args.some((arg) => values.has(arg));
  return !isOnType(test) && (values.has(test) || findTerm(m, test, takesText) !== undefined);
}

/** The empty string stands in for something that is often missing, and is no mere precaution. */
function isEveryday(m: Machine, marker: Marker, { when }: Case): boolean {
  return opened(m, when).some(({ test, holds }) => {
    // A loop that gathers the text may find nothing.
    if (isOp(test, "iterates")) return !holds;
    if (isOp(test, "==") && stringOf(test.args[1]) === "system") return !holds;
    const missing = isOp(test, "~=") || isOp(test, "==") ? holds && test.args[0] : !holds && test;
    if (!missing || missing.kind !== "term") return false;
    // A reply that only calls tools has no content.
    return missing.op === "member" && missing.key === "content" && reachesReplies(m, marker);
  });
}
