// The settings under which a witness run gets to the markers, worked out from the conditions that guard them.
import type { Machine } from "../../../machine/machine.js";
import type { Condition, Term, Value } from "../../../machine/values.js";
import { isOp, numberOf } from "../../../machine/values.js";
import { evaluatorOf, isAlias, search } from "../conditions.js";
import { placeOf } from "../sites.js";

/** What is supposed of unknowns, by their keys: the outcome of a test, a constant, or a text that is long. */
export type Plan = ReadonlyMap<string, boolean | Value | "long">;

const MOST_PLANS = 3;
const VISITS = 300;
/** A length that is compared with this much or more is that of a text. */
export const TEXT_LENGTH = 100;

/** The same for an unknown in every run from one entry point. */
export function keyOf(value: Value, depth = 5): string {
  if (value.kind === "class") return value.def.name;
  if (value.kind === "text" && depth > 0) return `"${value.parts.map((part) => keyOf(part, depth - 1)).join()}"`;
  if (value.kind !== "term") return value.kind === "constant" ? JSON.stringify(value.value ?? null) : "?";
  const parts = depth > 0 ? [...(value.receiver ? [value.receiver] : []), ...value.args] : [];
  return `${value.op} ${value.key}(${value.op === "state" ? "" : parts.map((part) => keyOf(part, depth - 1)).join()})`;
}

/** The witness works such a test out for itself, from its sample and its counters. */
const varies = search((term) => term.loop !== undefined || term.op === "position" || isAlias(term));

/** As few plans as it takes for each set of conditions to hold in one. Every plan has as many of them as fit. */
export function plansFor(m: Machine, wanted: readonly (readonly Condition[])[], extra: typeof wanted): Plan[] {
  const plans: Plan[] = [];
  const left = new Set(wanted);
  for (const first of left) {
    let plan = extend(m, new Map(), first);
    if (!plan) continue;
    for (const conditions of [...wanted, ...extra]) {
      const wider = extend(m, plan, conditions);
      if (wider) left.delete(conditions);
      plan = wider ?? plan;
    }
    if (plans.push(plan) === MOST_PLANS) break;
  }
  return plans;
}

export function extend(m: Machine, start: Plan, conditions: readonly Condition[]): Plan | undefined {
  let visits = 0;
  const satisfy = (plan: Plan | undefined, given: Value, holds: boolean): Plan | undefined => {
    if (!plan || ++visits > VISITS) return plan;
    const test = m.force(given);
    if (isOp(test, "not") && test.args[0]) return satisfy(plan, test.args[0], !holds);
    if (test.kind === "choice") {
      const by = (taken: boolean, arm: Value): Plan | undefined =>
        arm.kind === "constant" && Boolean(arm.value) !== holds
          ? undefined
          : satisfy(satisfy(plan, test.test, taken), arm, holds);
      return by(true, test.then) ?? by(false, test.otherwise);
    }
    const known = evaluatorOf(m).truth(test);
    if (known !== undefined) return known === holds ? plan : undefined;
    return test.kind !== "term" || varies(m, test) ? plan : suppose(plan, test, holds);
  };
  return conditions.reduce<Plan | undefined>((plan, { test, holds }) => satisfy(plan, test, holds), start);
}

function suppose(plan: Plan, test: Term, holds: boolean): Plan | undefined {
  const [subject, other] = test.args;
  if (test.op === "<" || test.op === "<=") {
    const [text] = isOp(subject, "len") && !holds && (numberOf(other) ?? 0) >= TEXT_LENGTH ? subject.args : [];
    return text?.kind === "term" ? new Map(plan).set(keyOf(text), "long") : plan;
  }
  const earlier = plan.get(keyOf(test));
  if (earlier !== undefined)
    return (typeof earlier === "object" ? evaluates(earlier) : !!earlier) === holds ? plan : undefined;
  const wider = new Map(plan).set(keyOf(test), holds).set(placeOf(test.made.at), holds);
  if (test.op !== "==" || subject?.kind !== "term" || other?.kind !== "constant") return wider;
  const fixed = plan.get(keyOf(subject));
  if (typeof fixed === "object") return (keyOf(fixed) === keyOf(other)) === holds ? plan : undefined;
  return holds ? wider.set(keyOf(subject), other) : wider;
}

function evaluates(value: Value): boolean {
  return value.kind !== "constant" || Boolean(value.value);
}
