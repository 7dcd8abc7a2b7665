import { Evaluator } from "../../machine/concrete.js";
import type { Folded } from "../../machine/fold.js";
import { UNKNOWN } from "../../machine/fold.js";
import type { Machine } from "../../machine/machine.js";
import type { Condition, Loop, Term, Value } from "../../machine/values.js";
import { isOp, numberOf } from "../../machine/values.js";
import { findTerm } from "./conditions.js";
import type { Passes } from "./lengths.js";
import { initial, isInside, sizeOf, variesWith } from "./lengths.js";

/** A way out of a loop, by the tests on its counters. */
export interface Exit {
  readonly when: readonly Condition[];
  readonly isAfterMarker: boolean;
}

export interface Course {
  /** The loop, and those that filled its list. */
  readonly family: readonly Loop[];
  readonly length: Passes;
  /** The tests on positions and counters that a pass must pass to place the marker. */
  readonly limits: readonly Condition[];
  readonly exits: readonly Exit[];
}

/** The lengths of two lists that stand for one of any length. */
const [LONG, LONGER] = [20, 44];

/** Plays a loop through on long lists of which every element qualifies, and counts the markers that it places. */
export function tryOut(m: Machine, course: Course): Passes {
  const { length = Infinity, family } = course;
  const count = play(m, course, Math.min(length, LONG));
  if (count === undefined || length <= LONG || play(m, course, LONGER) === count) return count;
  return course.length ?? (family[0]?.test ? Infinity : undefined);
}

function play(m: Machine, { family, limits, exits }: Course, passes: number): Passes {
  const header = family[0]?.test;
  const suppositions = suppositionsFor(m, family, passes);
  let count = 0;
  for (let pass = 0; pass < passes; pass++) {
    const evaluator: Evaluator = new Evaluator(m, (term) => suppositions(term, pass, evaluator));
    const goesOn = header ? evaluator.truth(header) : true;
    const taken = exits.map(({ when }) => evaluator.holds(when));
    const marks = evaluator.holds(limits);
    if (goesOn === false || exits.some(({ isAfterMarker }, index) => taken[index] && !isAfterMarker)) break;
    if (goesOn === undefined || marks === undefined || taken.includes(undefined)) return undefined;
    if (marks) count++;
    if (taken.includes(true)) break;
  }
  return count;
}

type Suppositions = (term: Term, pass: number, evaluator: Evaluator) => { readonly value: Folded } | undefined;

function suppositionsFor(m: Machine, family: readonly Loop[], passes: number): Suppositions {
  const [loop] = family;
  const bounds = loop?.test ?? (isOp(loop?.source, "call") ? loop.source : undefined);
  const measured = bounds && findTerm(m, bounds, ({ op }) => op === "len");
  const isOwn = (value: Value | undefined): boolean =>
    value?.kind === "term" && family.some((each) => each === value.loop);
  const isPlace = (value: Value | undefined): boolean =>
    value?.kind === "choice" ? isOwn(value.test) : isOwn(value) && !isOp(value, "iterates");
  /** Each unknown place that a position is compared with is another one. */
  const places: Term[] = [];
  return (term, pass, evaluator) => {
    const [first, second] = term.args;
    const stepped = (from: Value | undefined, step: number | undefined): { value: Folded } => {
      const start = from ? evaluator.value(from) : 0;
      return { value: typeof start === "number" && step !== undefined ? start + pass * step : UNKNOWN };
    };
    if (term.op === "len" && (term === measured || family.some(({ source }) => first && source === m.peek(first))))
      return { value: passes };
    if (term.op === "max" || term.op === "min") {
      const numbers = term.args.map((arg) => evaluator.value(arg));
      return { value: numbers.every((each) => typeof each === "number") ? Math[term.op](...numbers) : UNKNOWN };
    }
    if (term.op === "==" && isPlace(first) !== isPlace(second)) {
      const other = isPlace(first) ? second : first;
      if (!other || variesWith(m, other, family) || evaluator.value(other) !== UNKNOWN) return undefined;
      if (!places.includes(term)) places.push(term);
      return { value: places.indexOf(term) === pass };
    }
    if (term.op === "in" && isPlace(first) && second && m.peek(second).kind === "term") {
      const size = sizeOf(m, m.peek(second));
      return { value: size === undefined || size === Infinity ? UNKNOWN : pass < size };
    }
    if (!isOwn(term)) return term.pending && term.op === "call" ? { value: UNKNOWN } : undefined;
    if (term.op === "iterates" || term.op === "again") return { value: term.op === "iterates" || pass > 0 };
    if (term.op === "position") return { value: pass };
    if (term.op === "element" && isOp(first, "call") && first.key === "range") {
      const [from, to, step] = first.args;
      const [end, value] = [to ?? from, stepped(to && from, step ? numberOf(step) : 1).value];
      const last = end && evaluator.value(end);
      return { value: typeof last === "number" && typeof value === "number" ? value : UNKNOWN };
    }
    return term.op === "carried" ? stepped(...counterOf(m, term)) : undefined;
  };
}

/** Where a variable starts, and what each pass adds to it. */
function counterOf(m: Machine, { key, loop }: Term): [Value | undefined, number | undefined] {
  const changes = m.events.bindings.filter(({ name, moment }) => name === key && loop && isInside(moment, loop));
  const steps = new Set(
    changes.map(({ compound }) => {
      const amount = numberOf(compound?.operand);
      return amount && (compound?.op === "-" ? -amount : compound?.op === "+" ? amount : undefined);
    }),
  );
  const first = changes[0]?.value;
  const start = first?.kind === "term" ? initial(first.args[0], loop) : undefined;
  return start && steps.size === 1 ? [start, [...steps][0]] : [undefined, undefined];
}
