// A run that has an oracle takes one path, as a real execution does. The oracle makes up what the code is given, so
// lists have a length, loops count, and each test has one outcome. What such a run ends with is a witness.
import type { Span } from "../files/source.js";
import type { Expr, FunctionDef } from "../ir/nodes.js";
import { Evaluator } from "./concrete.js";
import { truth } from "./conditions.js";
import type { CallEvent } from "./events.js";
import { evaluate } from "./expressions.js";
import { UNKNOWN } from "./fold.js";
import { CallGivenUp } from "./limits.js";
import { itemsOf } from "./lists.js";
import type { Machine } from "./machine.js";
import type { Scope } from "./scope.js";
import type { List, Term, Value } from "./values.js";
import { ABSENT, constant, isOp, item, list, listOf } from "./values.js";

export interface Oracle {
  /** The outcome of a test on unknowns. `leaning` is the one with which the code goes on, where only one does. */
  decide(test: Value, leaning: boolean | undefined): boolean;
  /** What stands in for an unknown, if anything does. */
  valueOf(term: Term): Value | undefined;
  /** The elements of an unknown that the code uses as a list. */
  elementsOf(term: Term): readonly Value[];
  /** The steps that a call may take. One that needs more is given up, and its result is unknown. */
  stepsFor(fn: FunctionDef, args: readonly Value[]): number;
  /** Told of each call when its arguments are ready. */
  onCall(call: CallEvent): void;
}

/** The one thing that a value is on the run's path. A call that was put off stays so. */
export function settle(m: Machine, given: Value): Value {
  for (let value = m.peek(given); m.oracle;) {
    const known = isOp(value, "call") ? value : m.force(value);
    // A table that is read by an unknown key is taken to have the row.
    if (known.kind === "choice")
      value = m.peek(outcome(m, known.test, isOp(known.test, "==") || undefined) ? known.then : known.otherwise);
    else if (known.kind !== "term" || known.pending) return known;
    else {
      const supposed = m.oracle.valueOf(known);
      return supposed ? (known.resolved = supposed) : known;
    }
  }
  return given;
}

/** The same, for an operand that is needed now. */
export function settleNow(m: Machine, given: Value): Value {
  let value = given;
  for (let hops = 0; m.oracle && hops < 8; hops++) {
    value = settle(m, m.force(value));
    if (value.kind !== "term" || !value.pending) break;
  }
  return value;
}

/** Whether a test holds here. Undefined only in a run that follows both outcomes. */
export function outcome(m: Machine, given: Value, leaning?: boolean): boolean | undefined {
  if (!m.oracle) return truth(given, m.path);
  const test = settleNow(m, given);
  if (isOp(test, "not") && test.args[0]) return !outcome(m, test.args[0], opposite(leaning));
  const isPython = (m.frame.fn ?? m.frame.site)?.file.language === "python";
  if (test.kind === "list") return !isPython || exactList(m, test, test.made.at).items.length > 0;
  if (test.kind === "object" && isPython && !test.cls && test.rest.length === 0)
    return test.entries.length > 0 || [...test.fields.values()].some((field) => field !== ABSENT);
  if (test.kind !== "term") return truth(test, undefined) ?? true;
  const folded = new Evaluator(m).value(test);
  return folded === UNKNOWN ? m.oracle.decide(test, leaning) : Boolean(folded);
}

function opposite(leaning: boolean | undefined): boolean | undefined {
  return leaning === undefined ? undefined : !leaning;
}

/** Evaluates a test as the code writes it. In `if (!a || !b) return`, the run goes on if both lean to true. */
export function evaluateTest(m: Machine, node: Expr, scope: Scope, leaning?: boolean): Value {
  const holds = (part: Expr, wanted: boolean | undefined): boolean => {
    if (part.kind === "unary" && part.op === "not") return !holds(part.value, opposite(wanted));
    if (part.kind !== "logical" || part.op === "??") return outcome(m, evaluate(m, part, scope), wanted) === true;
    const left = holds(part.left, wanted);
    return left === (part.op === "and") ? holds(part.right, wanted) : left;
  };
  return m.oracle ? constant(holds(node, leaning)) : evaluate(m, node, scope);
}

/** A value as a list of single elements. An unknown becomes such a list for the rest of the run. */
export function exactList(m: Machine, value: List | Term, at: Span): List {
  if (value.kind === "list") {
    if (value.items.some(({ spread }) => spread))
      value.items = value.items.flatMap((entry) => (entry.spread ? itemsOf(m, entry.value, at) : entry));
    return value;
  }
  const isCopy = value.op === "copy" && value.key !== "deep" && value.key !== "json";
  const items =
    isCopy || value.op === "+"
      ? value.args.flatMap((part) => itemsOf(m, part, at))
      : (m.oracle?.elementsOf(value) ?? []).map((element) => item(element, value.made));
  return (value.resolved = list(value.made, isCopy && value.key === "reversed" ? items.toReversed() : items));
}

/** In a run with an oracle, the list that a value is or can be taken for. */
export function asList(m: Machine, given: Value, at: Span): List | undefined {
  const value = m.oracle && settleNow(m, given);
  return value?.kind === "list" || value?.kind === "term" ? exactList(m, value, at) : undefined;
}

/** Does some work, or gives it up where it takes more than these steps. */
export function withSteps<Result>(m: Machine, steps: number, work: () => Result): Result | undefined {
  const { deadline, frame, loop, fieldDepth } = m;
  m.deadline = Math.min(deadline, m.steps + steps);
  try {
    return work();
  } catch (error) {
    if (!(error instanceof CallGivenUp) || m.steps > deadline) throw error;
    [m.frame, m.loop, m.fieldDepth] = [frame, loop, fieldDepth];
    return undefined;
  } finally {
    m.deadline = deadline;
  }
}

/** Python's `range`, where its bounds are known. */
export function exactRange(m: Machine, bounds: readonly number[], at: Span): List {
  const [from = 0, to = 0, step = 1] = bounds.length === 1 ? [0, ...bounds] : bounds;
  const length = Math.min(Math.max(0, Math.ceil((to - from) / step)) || 0, MOST_PASSES);
  return listOf(
    m.now(at),
    Array.from({ length }, (_, pass) => constant(from + pass * step)),
  );
}

/** How often a loop goes round at most, and how often where only the oracle keeps it going. */
export const MOST_PASSES = 128;
export const OPEN_PASSES = 6;
