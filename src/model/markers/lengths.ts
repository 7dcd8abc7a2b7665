import { leaves } from "../../machine/cases.js";
import { fromEnd } from "../../machine/lists.js";
import type { Machine } from "../../machine/machine.js";
import type { Loop, Moment, Term, Value } from "../../machine/values.js";
import { isNullish, isOp, loopsBetween, numberOf } from "../../machine/values.js";
import { findTerm } from "./conditions.js";

/** A number of passes: Infinity for a list of any length, and undefined where something unknown limits it. */
export type Passes = number | undefined;

export function isInside({ loop }: Pick<Moment, "loop">, outer: Loop): boolean {
  return loopsBetween(loop, undefined).includes(outer);
}

/** A loop, and the loops that filled the list which it runs over. */
export function familyOf(loop: Loop): Loop[] {
  return [loop, ...(loop.item?.loops ?? []).filter((each) => !each.unrolled).flatMap(familyOf)];
}

export function variesWith(m: Machine, value: Value, loops: readonly Loop[]): boolean {
  const isOwn = (term: Term): boolean =>
    term.loop
      ? term.op !== "iterates" && loops.includes(term.loop)
      : (term.op === "position" || (term.op === "call" && !/^[A-Z]/.test(term.key) && m.peek(term) === term)) &&
        loops.some((loop) => isInside(term.made, loop));
  return findTerm(m, value, isOwn) !== undefined;
}

/** The value that a loop's variable has in the first pass. */
export function initial(value: Value | undefined, loop?: Loop): Value | undefined {
  if (value?.kind !== "choice" || !isOp(value.test, "again")) return undefined;
  return (loop ? undefined : initial(value.otherwise)) ?? value.otherwise;
}

/** How many passes a loop makes if nothing leaves it early. */
export function lengthOf(m: Machine, loop: Loop): Passes {
  const { item, test } = loop;
  if (!item) return test ? headerLength(m, test) : undefined;
  const lengths = familyOf(loop)
    .slice(1)
    .map((each) => lengthOf(m, each));
  if (item.spread) lengths.push(sizeOf(m, m.force(item.value)));
  if (lengths.length === 0) return undefined;
  return lengths.reduce((product, each) => (product && each ? product * each : undefined));
}

function headerLength(m: Machine, test: Value): Passes {
  const isNegated = isOp(test, "not");
  const comparison = isNegated ? test.args[0] : test;
  if (!isOp(comparison, "<") && !isOp(comparison, "<=")) return undefined;
  const [from, to] = [initial(comparison.args[0]), comparison.args[1]];
  if (!from || !to) return undefined;
  return isNegated ? spanOf(m, to, from, comparison.op === "<" ? 1 : 0) : spanOf(m, from, to, 0);
}

/** The number of integers from one bound to another, either of which may count from a list's end. */
function spanOf(m: Machine, low: Value, high: Value, extra: number): Passes {
  const offset = (bound: Value): { isFromEnd: boolean; by: number } | undefined => {
    const inner = isOp(bound, "max") ? bound.args.find((arg) => numberOf(arg) !== 0) : bound;
    if (isOp(inner, "len")) return { isFromEnd: true, by: 0 };
    const by = inner && numberOf(fromEnd(m, inner));
    return by === undefined ? undefined : { isFromEnd: inner?.kind !== "constant", by };
  };
  const [from, to] = [offset(m.force(low)), offset(m.force(high))];
  if (!from || !to) return undefined;
  return from.isFromEnd === to.isFromEnd ? Math.abs(to.by - from.by) + extra : Infinity;
}

export function sizeOf(m: Machine, source: Value): Passes {
  if (source.kind !== "term") return undefined;
  const [first, second, third] = source.args;
  switch (source.op) {
    case "slice": {
      const [from, to] = [second, third].map((bound) => (!bound || isNullish(bound) ? 0 : numberOf(bound)));
      if (from === undefined || to === undefined) return undefined;
      return from < 0 || to > 0 ? Math.abs(to - from) : first && sizeOf(m, first);
    }
    case "view":
    case "copy":
      return first && leaves(m, first, 2).length === 1 ? sizeOf(m, m.force(first)) : undefined;
    case "call":
      if (source.key !== "range" || !first) return undefined;
      return second ? spanOf(m, first, second, 0) : spanOf(m, { kind: "constant", value: 0 }, first, 0);
    case "param":
    case "member":
    case "state":
    case "element":
    case "index":
      return Infinity;
    default:
      return undefined;
  }
}
