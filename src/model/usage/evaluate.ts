// Works out a formula for one content of a holder. Where a setting chooses between arms, each arm is an outcome.
import type { Primitive } from "../../ir/nodes.js";
import { memo } from "../../program/memo.js";
import {
  add,
  type Amount,
  CACHED_SHARE,
  hasCounts,
  inverse,
  isAmount,
  multiply,
  ofNumber,
  ofSymbol,
  sizeOf,
} from "./amount.js";
import { type Formula, type Holder, operandsOf, type Operation, type Unknown } from "./summary.js";

export const OBJECT = { isObject: true } as const;

export type Result = Amount | Exclude<Primitive, number> | typeof OBJECT;

/** What is supposed while a formula is worked out. */
export interface Situation {
  /** Undefined where the field's value is not known. */
  fieldOf(holder: Holder, path: string): { readonly value: Result } | undefined;
  /** Whether a test of the provider's name, or of the event's, holds. */
  holds(words: readonly string[]): boolean | undefined;
  /** The holder whose content is supposed. */
  readonly holder: Holder;
  /** What no setting has a say in. A function's sites share most of their formulas, and a site's outcomes do too. */
  readonly settled: Results;
}

export class Results {
  readonly values = new Map<Formula, Result>();
  readonly truths = new Map<Formula, boolean | undefined>();
  readonly readsHolder = new Map<Formula, boolean>();
}

const MAX_OUTCOMES = 16;
const NUMBER_KINDS = /^(number|Real|Number|Integral)$/;

/** Empty where the conditions rule the situation out. */
export function outcomes<Outcome>(
  situation: Situation,
  conditions: readonly Formula[],
  compute: (valueOf: (formula: Formula) => Result) => Outcome,
): Outcome[] {
  const first = new Evaluation(situation, new Map());
  if (conditions.some((condition) => first.truth(condition) === false)) return [];
  const found: Outcome[] = [];
  const pending = [new Map<Formula, boolean>()];
  for (let settings = pending.pop(); settings && found.length < MAX_OUTCOMES; settings = pending.pop()) {
    const earlier = settings.size;
    found.push(compute(new Evaluation(situation, settings).value));
    const chosen = [...settings];
    chosen.slice(earlier).forEach(([test], index) => {
      pending.push(new Map([...chosen.slice(0, earlier + index), [test, false]]));
    });
  }
  return found;
}

class Evaluation {
  private readonly own = new Results();
  /** Grows with each look at the settings, or at a result that rests on one. */
  private looks = 0;

  constructor(
    private readonly situation: Situation,
    /** The outcome of each test that nothing decides. A new one is taken to hold. */
    private readonly settings: Map<Formula, boolean>,
  ) {}

  readonly value = (formula: Formula): Result =>
    this.once(formula, this.situation.settled.values, this.own.values, this.compute);

  truth(formula: Formula): boolean | undefined {
    return this.once(formula, this.situation.settled.truths, this.own.truths, this.decide);
  }

  private once<T>(formula: Formula, settled: Map<Formula, T>, own: Map<Formula, T>, work: (it: Formula) => T): T {
    const known = settled.get(formula);
    if (known !== undefined) return known;
    const { looks } = this;
    const mine = own.get(formula);
    if (mine !== undefined || own.has(formula)) {
      this.looks++;
      return mine as T;
    }
    if (settled.has(formula)) return known as T;
    const result = work.call(this, formula);
    (this.looks === looks ? settled : own).set(formula, result);
    return result;
  }

  private decide(formula: Formula): boolean | undefined {
    if (formula.kind === "unknown") return formula.words && this.situation.holds(formula.words);
    if (formula.kind === "operation" && formula.op === "not") {
      const inner = formula.args[0] && this.truth(formula.args[0]);
      return inner === undefined ? undefined : !inner;
    }
    if (formula.kind !== "choice") return truthOf(this.value(formula));
    const { test, then, otherwise } = formula;
    const known = this.truth(test);
    if (known !== undefined) return this.truth(known ? then : otherwise);
    const [one, other] = [then === test || this.truth(then), otherwise !== test && this.truth(otherwise)];
    return one === other ? one : undefined;
  }

  private compute(formula: Formula): Result {
    switch (formula.kind) {
      case "constant":
        return typeof formula.value === "number" ? ofNumber(formula.value) : formula.value;
      case "object":
        return OBJECT;
      case "unknown":
        return symbolFor(formula);
      case "field": {
        const { holder, path, at } = formula;
        const known = path === "" ? { value: OBJECT as Result } : this.situation.fieldOf(holder, path);
        if (!known) return ofSymbol(`${holder.reads[0]?.at.start}:${path.replace(/[*/]/g, "")}`);
        const { value } = known;
        if (!hasCounts(value)) return value;
        const isInput = value.uncached.size > 0;
        const isCached = !isInput && value.output.size === 0;
        const { uncached, read, written, output, rest } = value;
        const own = { uncached, read, written, output, rest };
        return {
          ...own,
          inputSource: isInput ? { path, at } : undefined,
          cachedSource: isCached ? { path, at } : undefined,
        };
      }
      case "choice":
        return this.choose(formula);
      case "operation":
        return this.operate(formula);
    }
  }

  private choose({ test, then, otherwise }: Extract<Formula, { kind: "choice" }>): Result {
    // In `a or b`, and in `if a` where `a` is a count of one response or another, the value that `a` comes to decides.
    const byValue = (): boolean | undefined => {
      if (then !== test && (test.kind !== "choice" || operandsOf(test).length === 0)) return undefined;
      return hasCounts(this.value(test)) || (then === test && isZero(this.value(test)) ? false : undefined);
    };
    const known = this.truth(test) ?? byValue();
    if (known !== undefined) return this.value(known ? then : otherwise);
    // Where a value comes from one response or another, the supposed one is meant.
    const [mine, theirs] = [this.readsHolder(then), this.readsHolder(otherwise)];
    if (
      mine !== theirs &&
      operandsOf(mine ? otherwise : then).length > 0 &&
      !hasCounts(this.value(mine ? otherwise : then))
    )
      return this.value(mine ? then : otherwise);
    let [subject, isNegated] = [test, false];
    while (subject.kind === "operation" && subject.op === "not" && subject.args[0]) {
      [subject, isNegated] = [subject.args[0], !isNegated];
    }
    if (!isPassing(subject)) this.looks++;
    if (!this.settings.has(subject)) {
      const [one, other] = [this.value(then), this.value(otherwise)];
      // `price.cached or price.input`: one unknown price, whichever it is.
      if (!hasCounts(one) && !hasCounts(other)) return isAmount(other) && isZero(one) ? other : one;
      if (isPassing(subject)) return hasCounts(one) && (!hasCounts(other) || bulk(one) >= bulk(other)) ? one : other;
      if (!this.settings.has(subject)) this.settings.set(subject, true);
    }
    return this.value(this.settings.get(subject) !== isNegated ? then : otherwise);
  }

  private readsHolder(formula: Formula): boolean {
    const { holder, settled } = this.situation;
    return (
      settled.readsHolder.get(formula) ??
      memo(settled.readsHolder, formula, () => operandsOf(formula).some((it) => it.holder === holder))
    );
  }

  private operate(formula: Operation): Result {
    const { op, key, args, at } = formula;
    const undecided = (): Amount => ofSymbol(`${at?.start}:`);
    if (op === "not") return this.truth(formula) ?? undecided();
    const values = args.map(this.value);
    const [left, right] = values;
    const isUnknown = (value: Result): boolean => isAmount(value) && !hasCounts(value) && sizeOf(value) === undefined;
    if (["has", "is", "==", "~="].includes(op) && values.some(isUnknown)) return undecided();
    if (op === "has") return left !== undefined;
    if (op === "is") return NUMBER_KINDS.test(key) ? isAmount(left) : left !== OBJECT ? false : undecided();
    const amounts = values.map((value) => (isAmount(value) ? value : ofNumber(0)));
    const [one = ofNumber(0), other = ofNumber(0)] = amounts;
    const [size, otherSize] = [sizeOf(one), sizeOf(other)];
    const isComparable = size !== undefined && otherSize !== undefined;
    switch (op) {
      case "==":
      case "~=":
        if (isAmount(left) && isAmount(right)) return isComparable ? size === otherSize : undecided();
        return left === right || (op === "~=" && (left ?? null) === (right ?? null));
      case "<":
      case "<=":
        return !isComparable ? undecided() : op === "<" ? size < otherSize : size <= otherSize;
      case "+":
      case "-":
        return add(one, other, op === "+" ? 1 : -1, at);
      case "*":
        return multiply(one, other, at) ?? undecided();
      case "min":
      case "max":
        return extreme(amounts, op === "max" ? 1 : -1) ?? undecided();
      default: {
        if (one.cachedSource && hasCounts(other)) return ofSymbol(`${at?.start}:${CACHED_SHARE}`);
        const factor = inverse(other);
        return (factor && multiply(one, factor, at)) ?? undecided();
      }
    }
  }
}

/** `max(0, cost)` and `max(earlier, count)` are the one operand that holds counts. */
function extreme(amounts: readonly Amount[], sign: number): Amount | undefined {
  const counts = amounts.filter(hasCounts);
  if (counts.length === 1) return counts[0];
  const isComparable = amounts.every((amount) => sizeOf(amount) !== undefined);
  return isComparable ? amounts.toSorted((a, b) => sign * ((sizeOf(b) ?? 0) - (sizeOf(a) ?? 0)))[0] : undefined;
}

function symbolFor({ id, name }: Unknown): Amount {
  return ofSymbol(`${id}:${name.replace(/[*/]/g, "")}`);
}

function truthOf(value: Result): boolean | undefined {
  if (!isAmount(value)) return Boolean(value);
  const size = sizeOf(value);
  return hasCounts(value) || (size === undefined ? undefined : size !== 0);
}

export function isZero(value: Result): boolean {
  return truthOf(value) === false;
}

function isPassing(test: Formula): boolean {
  if (test.kind === "unknown") return test.isPassing === true;
  if (test.kind === "operation") return test.op === "is" || (test.op === "not" && test.args.some(isPassing));
  return (
    test.kind === "choice" && [test.test, test.then, test.otherwise].some((it) => it.kind !== "choice" && isPassing(it))
  );
}

/** How many buckets an amount has. */
function bulk({ uncached, read, written, output }: Amount): number {
  return [uncached, read, written, output].filter(({ size }) => size > 0).length;
}
