import type { Span } from "../files/source.js";
import { assume, truth } from "./conditions.js";
import { LIMITS } from "./limits.js";
import type { Machine } from "./machine.js";
import { settleNow } from "./oracle.js";
import type { Condition, Value } from "./values.js";
import { choice, UNDEFINED } from "./values.js";

/** The distinct things that a value may be, with pending work done. */
export function leaves(m: Machine, value: Value, limit: number = LIMITS.lookupCases): Value[] {
  const first = m.force(value);
  if (first.kind !== "choice") return [first];
  const found: Value[] = [];
  const seen = new Set<Value>();
  const stack: Value[] = [first];
  for (let next = stack.pop(); next && found.length < limit; next = stack.pop()) {
    const forced = m.force(next);
    if (seen.has(forced)) continue;
    seen.add(forced);
    if (forced.kind === "choice") stack.push(forced.otherwise, forced.then);
    else found.push(forced);
  }
  return found;
}

export interface Case {
  readonly value: Value;
  readonly when: readonly Condition[];
}

/** Like `leaves`, with the conditions that lead to each. A leaf may come more than once. */
export function cases(m: Machine, value: Value, limit = 32): Case[] {
  if (value.kind !== "choice" && value.kind !== "term") return [{ value, when: [] }];
  const found: Case[] = [];
  let visits = limit * 8;
  const visit = (next: Value, when: readonly Condition[]): void => {
    if (found.length >= limit || visits-- < 0) return;
    const forced = m.force(next);
    if (forced.kind !== "choice") return void found.push({ value: forced, when });
    const known = when.find(({ test }) => test === forced.test)?.holds;
    if (known !== undefined) return visit(known ? forced.then : forced.otherwise, when);
    visit(forced.then, [...when, { test: forced.test, holds: true, at: undefined }]);
    visit(forced.otherwise, [...when, { test: forced.test, holds: false, at: undefined }]);
  };
  visit(value, []);
  return found;
}

/** One of several values, with nothing known about which. */
export function anyOf(m: Machine, values: readonly Value[], at: Span): Value {
  if (values.length === 0) return UNDEFINED;
  return values.reduceRight((rest, value) => choice(m.unknown(at), value, rest));
}

/**
 * Applies a function with no effects to each arm of a choice. Arms for which it gives undefined are dropped.
 */
export function mapCases(value: Value, each: (leaf: Value) => Value | undefined): Value | undefined {
  if (value.kind !== "choice") return each(value);
  if (value.size === 2) return both(value.test, each(value.then), each(value.otherwise));
  const done = new Map<Value, Value | undefined>();
  const visit = (next: Value): Value | undefined => {
    const known = done.get(next);
    if (known || done.has(next) || done.size > LIMITS.lookupCases * 2) return known;
    done.set(next, undefined);
    const result = next.kind === "choice" ? both(next.test, visit(next.then), visit(next.otherwise)) : each(next);
    done.set(next, result);
    return result;
  };
  return visit(value);
}

function both(test: Value, then: Value | undefined, otherwise: Value | undefined): Value | undefined {
  return then && otherwise ? choice(test, then, otherwise) : (then ?? otherwise);
}

/** Runs `each` for every thing that a value may be, under the conditions that lead to it, and joins the results. */
export function runCases(
  m: Machine,
  value: Value,
  at: Span,
  each: (leaf: Value) => Value | undefined,
  depth: number = LIMITS.cases * 2,
): Value | undefined {
  let forced = m.force(settleNow(m, value));
  if (forced.kind !== "choice") return each(forced);
  if (depth === 0) return undefined;
  if (forced.size > LIMITS.cases) forced = anyOf(m, leaves(m, forced, LIMITS.cases), at);
  if (forced.kind !== "choice") return each(forced);
  const { test, then, otherwise } = forced;
  const known = truth(test, m.path);
  if (known !== undefined) return runCases(m, known ? then : otherwise, at, each, depth - 1);
  const [first, second] = [then, otherwise].map((arm, index) =>
    under(m, test, index === 0, at, () => runCases(m, arm, at, each, depth - 1)),
  );
  return both(test, first, second);
}

export function under<T>(m: Machine, test: Value, holds: boolean, at: Span | undefined, work: () => T): T {
  const before = m.path;
  m.path = assume(before, test, holds, at);
  const result = work();
  m.path = before;
  return result;
}
