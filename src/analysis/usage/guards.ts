// Whether a value can still be null where it is used.
import { assume, truth } from "../../machine/conditions.js";
import type { Machine } from "../../machine/machine.js";
import type { Path, Value } from "../../machine/values.js";
import { isOp } from "../../machine/values.js";

/** Conditions with more parts than this are taken to guard everything. */
const TEST_PARTS = 3000;

export interface Arm {
  readonly value: Value;
  readonly path: Path | undefined;
}

/** What a value may be at a point, each with the conditions that lead to it. */
export function armsOf(m: Machine, given: Value, path: Path | undefined, budget = { left: 64 }): Arm[] {
  const value = m.peek(given);
  if (value.kind !== "choice") return [{ value, path }];
  if (budget.left-- < 0) return [];
  const known = truth(value.test, path);
  return [true, false].flatMap((holds) =>
    known === !holds ? [] : armsOf(m, holds ? value.then : value.otherwise, assume(path, value.test, holds), budget),
  );
}

/**
 * Whether any condition on the path looks at the value or into it. Which way the test went is ignored, so that no
 * spelling of a guard is missed. `hasattr(parent, name)` looks at the parent alone, and so guards nothing.
 */
export function isTested(m: Machine, value: Value, path: Path | undefined): boolean {
  const parts = new Set<Value>();
  for (let step = path; step; step = step.parent) parts.add(step.test);
  for (const part of parts) {
    // A field of a pending call is another term once the call is forced.
    const test = isOp(part, "member") ? m.force(part) : m.peek(part);
    if (test === value || parts.size > TEST_PARTS) return true;
    const inner =
      test.kind === "choice" ? [test.test, test.then, test.otherwise] : test.kind === "term" ? test.args : [];
    for (const each of inner) parts.add(each);
  }
  return false;
}

/** Whether the path has tested that an object has a key. */
export function hasKey(m: Machine, base: Value, key: string, path: Path | undefined): boolean {
  return [`has ${key}`, `in ${key}`].some((name) => {
    const test = m.known.derived.get(base)?.get(name);
    return test !== undefined && isTested(m, test, path);
  });
}
