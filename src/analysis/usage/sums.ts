// Turns values into signed sums of counters.
import type { Span } from "../../files/source.js";
import type { Doubt } from "../../findings/finding.js";
import { memo } from "../../program/memo.js";
import { compatible, conditionsSince } from "../../machine/conditions.js";
import type { Machine } from "../../machine/machine.js";
import type { Condition, Frame, Moment, Op, Path, Term, Value } from "../../machine/values.js";
import { isOp, numberOf, stringOf } from "../../machine/values.js";
import type { Origins } from "./origins.js";
import { platformTested } from "./platforms.js";
import type { Addend, Counter, Sum } from "./sites.js";

/** A sum, with the conditions under which a value is that sum. */
interface Form {
  readonly addends: readonly Addend[];
  readonly when: readonly Condition[];
  readonly isOpen: boolean;
  readonly doubts: readonly Doubt[];
}

const FORMS = 24;
const DEPTH = 60;
/** No real count is a longer sum, and `n + n` would double one on each line. */
const ADDENDS = 64;
const NOTHING: Form = { addends: [], when: [], isOpen: false, doubts: [] };
const UNKNOWN: Form = { ...NOTHING, isOpen: true };

/** Names that suggest a count. Other pending values are left alone, since forcing them loads files. */
const COUNT_WORDS = /token|usage|cache|cost/i;
/** Tests that may tell one provider's convention from another's. */
const HEDGES =
  /anthropic|claude|bedrock|provider|protocol|inclu(?!des\(|de_?usage)|exclu|additive|separate|disjoint|subset/i;

export class Sums {
  private readonly m: Machine;
  private readonly telling = new Map<string, Map<Value, boolean>>();
  private readonly forms = new Map<Value, readonly Form[]>();

  constructor(private readonly origins: Origins) {
    this.m = origins.m;
  }

  /** The sums with a counter in them that a value may be, where `path` holds. */
  of(value: Value, path?: Path): Sum[] {
    const forms = this.formsOf(value, 0).filter(({ addends }) => addends.length > 0);
    const conditions = forms.length > 0 ? conditionsSince(path, undefined) : [];
    return forms
      .filter(({ when }) => compatible(when, conditions))
      .map(({ addends, when, isOpen, doubts }) => {
        const isTyped = addends.every(({ counter }) => counter.origin.evidence === "library");
        const byName = !this.selectsItsProvider(addends, [...conditions, ...when]);
        const isHedged =
          when.some((each) => this.hedges(each, byName)) ||
          conditions.some((each) => this.hedges(each, byName && !isTyped));
        return { addends, isHedged, isOpen, doubts };
      });
  }

  counters(value: Value): Counter[] {
    return [...new Set(this.formsOf(value, 0).flatMap(({ addends }) => addends.map(({ counter }) => counter)))];
  }

  /** A test for the very provider whose fields are read confirms their meaning. */
  private selectsItsProvider(addends: readonly Addend[], conditions: readonly Condition[]): boolean {
    const { context } = this.origins;
    const platform = platformTested(context, conditions);
    const formats =
      platform === undefined
        ? []
        : context.table
            .surfaces(platform)
            .slice(0, 2)
            .map(({ format }) => format);
    return addends.every(({ counter }) => formats.includes(counter.shape?.surface?.format ?? ""));
  }

  private hedges({ test, at }: Condition, byName: boolean): boolean {
    if (byName && at && HEDGES.test(at.file.text.slice(at.start, at.end))) return true;
    return this.tellsProviders(test, byName, 0);
  }

  private tellsProviders(test: Value, byName: boolean, depth: number): boolean {
    const answers = memo(this.telling, `${byName} ${depth}`, () => new Map<Value, boolean>());
    return depth <= 4 && memo(answers, test, () => this.looksAtProvider(test, byName, depth));
  }

  private looksAtProvider(test: Value, byName: boolean, depth: number): boolean {
    const inner = (value: Value): boolean => this.tellsProviders(value, byName, depth + 1);
    if (test.kind === "choice") return [test.test, test.then, test.otherwise].some(inner);
    if (test.kind !== "term") return byName && HEDGES.test(stringOf(test) ?? "");
    if (test.op === "unknown" && test.key === "either") return true;
    const isComparison = test.op === "<" || test.op === "<=" || test.op === "==";
    if (isComparison && test.args.every((arg) => this.counters(arg).length > 0)) return true;
    if (test.op === "member" || test.op === "param") return byName && HEDGES.test(test.key);
    return (byName && HEDGES.test(test.key)) || (test.op !== "element" && test.args.some(inner));
  }

  private formsOf(given: Value, depth: number): readonly Form[] {
    const value = this.isWorthForcing(given, 0) ? this.m.force(given) : this.m.peek(given);
    let forms = this.forms.get(value);
    if (forms) return forms;
    if (depth > DEPTH) return [UNKNOWN];
    this.forms.set(value, [NOTHING]);
    forms = distinct(this.expand(value, depth + 1));
    this.forms.set(value, forms);
    return forms;
  }

  private isWorthForcing(value: Value, depth: number): boolean {
    if (value.kind === "choice")
      return depth < 3 && [value.then, value.otherwise].some((arm) => this.isWorthForcing(arm, depth + 1));
    if (value.kind === "object") return [...value.fields.keys()].some((key) => COUNT_WORDS.test(key));
    if (value.kind !== "term") return COUNT_WORDS.test(stringOf(value) ?? "");
    if (COUNT_WORDS.test(value.key)) return true;
    const parts = [...value.args, ...(value.keywords ? [value.keywords] : [])];
    return depth < 3 && parts.some((part) => this.isWorthForcing(part, depth + 1));
  }

  private expand(value: Value, depth: number): readonly Form[] {
    if (value.kind === "constant") return [NOTHING];
    if (value.kind === "choice") {
      const { test } = value;
      return this.either([value.then, value.otherwise], depth, (index) => ({
        test,
        holds: index === 0,
        at: undefined,
      }));
    }
    if (value.kind !== "term") return [UNKNOWN];
    const counter = this.origins.counter(value);
    if (counter && counter.role !== "details")
      return [{ ...NOTHING, addends: [{ counter, weight: 1, factors: [], scaledAt: undefined }] }];
    const {
      op,
      operands: [left, right],
    } = operationOf(value);
    if (value.op === "member" && this.origins.context.shapes.words.otherCount.test(value.key)) return [NOTHING];
    if (value.op === "carried" || value.op === "state") return [NOTHING];
    if (value.op === "max" || value.op === "min") return this.extreme(value, depth);
    if (op === "call") return this.call(value, depth);
    if (value.op === "method" && value.key === "number" && left) return this.formsOf(left, depth);
    if (!left || !right) return [UNKNOWN];
    if (op === "+" || op === "-") return this.add(left, right, op === "+" ? 1 : -1, depth);
    return op === "*" || op === "/" ? this.product({ op, at: value.made.at }, left, right, depth) : [UNKNOWN];
  }

  /** An arm with no counter beside one that has some is a default, and says nothing about buckets. */
  private either(arms: readonly Value[], depth: number, condition: (index: number) => Condition): Form[] {
    const forms = arms.flatMap((arm, index) =>
      this.formsOf(arm, depth)
        .filter(({ when }) => compatible(when, [condition(index)]))
        .map((form) => ({ ...form, when: [...form.when, condition(index)] })),
    );
    const counted = forms.filter(({ addends }) => addends.length > 0);
    return counted.length > 0 ? counted : [forms.some(({ isOpen }) => isOpen) ? UNKNOWN : NOTHING];
  }

  private extreme(value: Term, depth: number): readonly Form[] {
    const counted = value.args.filter((arg) => this.formsOf(arg, depth).some(({ addends }) => addends.length > 0));
    // `min(cached, input)` only keeps the cached count within bounds.
    const clamped = counted.find((arg) =>
      this.counters(arg).every(({ role }) => role === "read" || role === "written"),
    );
    const only = value.op === "min" ? clamped : counted.length === 1 ? counted[0] : undefined;
    if (!only && value.op === "min") return [UNKNOWN];
    if (only) return this.formsOf(only, depth);
    const test = this.m.term("unknown", "either", [], value.made.at);
    return this.either(value.args, depth, () => ({ test, holds: true, at: undefined }));
  }

  /** A call with no model that is handed one count is taken to convert it, with a doubt. */
  private call(value: Term, depth: number): readonly Form[] {
    const counted = value.args.filter((arg) => this.formsOf(arg, depth).some(({ addends }) => addends.length > 0));
    if (!counted[0] || counted.length > 1 || /format|str|locale/i.test(value.key)) return [UNKNOWN];
    const definition = value.callee?.kind === "closure" ? value.callee.fn : undefined;
    const doubt = {
      link: "flow" as const,
      strength: "assumed" as const,
      at: value.made.at,
      text: `${value.key}() may change the count`,
      definition,
    };
    return this.formsOf(counted[0], depth).map((form) => ({ ...form, doubts: [...form.doubts, doubt] }));
  }

  private add(left: Value, right: Value, sign: number, depth: number): Form[] {
    const others = this.formsOf(right, depth);
    const pairs = this.formsOf(left, depth).flatMap((one) => others.map((other) => [one, other] as const));
    return pairs
      .filter(([one, other]) => compatible(one.when, other.when))
      .map(([one, other]) =>
        one.addends.length + other.addends.length > ADDENDS
          ? UNKNOWN
          : {
              addends: [
                ...one.addends,
                ...other.addends.map((addend) => ({ ...addend, weight: addend.weight * sign })),
              ],
              when: [...new Set([...one.when, ...other.when])],
              isOpen: one.isOpen || other.isOpen,
              doubts: [...one.doubts, ...other.doubts],
            },
      );
  }

  private product(value: { op: "*" | "/"; at: Span }, left: Value, right: Value, depth: number): readonly Form[] {
    const isCounted = (side: Value): boolean => this.formsOf(side, depth).some(({ addends }) => addends.length > 0);
    // A price table may spell its rates like counters, so a plain count on the other side wins.
    const isRate = (side: Value): boolean => isCounted(side) && namesIn(this.m, side).some((name) => PRICE.test(name));
    const sides = [left, right].filter(isCounted);
    const isCount = (side: Value): boolean => this.counters(side).some(({ path }) => /token/i.test(path));
    const plain = sides.length === 2 && value.op === "*" ? sides.filter((side) => !isRate(side)) : sides;
    const counted = plain.length === 2 && value.op === "*" ? plain.filter(isCount) : plain;
    const [count] = counted;
    if (!count || counted.length > 1 || (value.op === "/" && count === right)) return [UNKNOWN];
    const { scale, names } = this.factorOf(count === left ? right : left, 0);
    return this.formsOf(count, depth).map((form) => ({
      ...form,
      addends: form.addends.map(({ counter, weight, factors, scaledAt }) => ({
        counter,
        weight: value.op === "*" ? weight * scale : weight / scale,
        factors: [...factors, ...names.map((name) => (value.op === "*" ? name : `/${name}`))].sort(),
        scaledAt: scaledAt ?? value.at,
      })),
    }));
  }

  private factorOf(given: Value, depth: number): { scale: number; names: string[] } {
    const value = this.m.peek(given);
    const scale = numberOf(value);
    if (scale !== undefined) return { scale, names: [] };
    const [left, right] = value.kind === "term" ? value.args : [];
    if (left && right && depth < 6 && (isOp(value, "*") || isOp(value, "/"))) {
      const [one, other] = [this.factorOf(left, depth + 1), this.factorOf(right, depth + 1)];
      return {
        scale: value.op === "*" ? one.scale * other.scale : one.scale / other.scale,
        names: [...one.names, ...other.names],
      };
    }
    return { scale: 1, names: [namesIn(this.m, value).join(" ") || "?"] };
  }
}

/** The methods of decimal libraries, in which money is often reckoned. */
const METHODS = new Map<string, Op>([
  ["add", "+"],
  ["plus", "+"],
  ["sub", "-"],
  ["minus", "-"],
  ["mul", "*"],
  ["times", "*"],
  ["div", "/"],
  ["dividedBy", "/"],
]);

export function operationOf({ op, key, args, receiver }: Term): { op: Op; operands: readonly Value[] } {
  const method = op === "call" && args.length === 1 ? METHODS.get(key) : undefined;
  return method && receiver ? { op: method, operands: [receiver, ...args] } : { op, operands: args };
}

export const PRICE = /pric(e|ing)|cost|rates?(\b|_|[A-Z])|per_?(token|m|k|1)|usd|dollar|tariff|spen[dt]|credits/i;

/** The names and numbers that a value is made from, which tell one price from another. */
export function namesIn(m: Machine, given: Value, depth = 0): string[] {
  const value = m.peek(given);
  if (depth > 5) return [];
  if (value.kind === "constant") return value.value ? [String(value.value)] : [];
  const inner = (parts: readonly Value[]): string[] => [
    ...new Set(parts.flatMap((part) => namesIn(m, part, depth + 1))),
  ];
  if (value.kind === "choice") return inner([value.then, value.otherwise]);
  return value.kind === "term" ? [value.key || value.op, ...inner(value.args.slice(0, 2))] : [];
}

function distinct(forms: readonly Form[]): readonly Form[] {
  if (forms.length < 2) return forms;
  const kept: Form[] = [];
  for (const form of forms) {
    const index = kept.findIndex((other) => isSame(form.addends, other.addends));
    const twin = kept[index];
    if (!twin) {
      if (kept.length < FORMS) kept.push(form);
      continue;
    }
    const when = twin.when.filter(({ test, holds }) => form.when.some((c) => c.test === test && c.holds === holds));
    kept[index] = { ...twin, when };
  }
  return kept;
}

function isSame(some: readonly Addend[], others: readonly Addend[]): boolean {
  return (
    some.length === others.length &&
    some.every(({ counter, weight, factors }, index) => {
      const other = others[index];
      return other?.counter === counter && other.weight === weight && other.factors.join() === factors.join();
    })
  );
}

/** Whether the code at a moment was called, directly or not, by the function that read a counter. */
export function isHandedDown({ frame }: Moment, counter: Counter): boolean {
  const { reader } = counter;
  if (!reader || !frame.fn) return false;
  const isNested = frame.fn.file === reader.file && frame.fn.start >= reader.start && frame.fn.end <= reader.end;
  for (let caller: Frame | undefined = frame.parent; caller && !isNested; caller = caller.parent)
    if (caller.fn === reader) return true;
  return false;
}
