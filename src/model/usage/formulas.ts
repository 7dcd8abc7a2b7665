// Turns the interpreter's values into formulas over the fields of holders.
import type { Span } from "../../files/source.js";
import type { Machine } from "../../machine/machine.js";
import { type Choice, isOp, type Moment, type Path, stringOf, type Term, type Value } from "../../machine/values.js";
import { memo } from "../../program/memo.js";
import type { Holders } from "./holders.js";
import { type Formula, type Holder, operandsOf, type Unknown } from "./summary.js";

const OPERATORS = new Set(["+", "-", "*", "/", "//", "min", "max", "<", "<=", "==", "~=", "not"]);
/** The arithmetic of decimal libraries. */
const METHODS: Readonly<Record<string, string>> = {
  plus: "+",
  add: "+",
  minus: "-",
  sub: "-",
  times: "*",
  mul: "*",
  div: "/",
  dividedBy: "/",
};
/** Calls that give the same number in another form. */
const CONVERSIONS = /^(toNumber|toFixed|toLocaleString|toString|quantize|Decimal|Big|BigNumber|BigInt|number|abs)$/;
/** The fields that say which event of a stream an object is. */
const EVENT_FIELD = /^(type|event|event_?type|kind|object)$/i;

const MAX_NODES = 500;
const MAX_SETTING = 24;

const ZERO: Formula = { kind: "constant", value: 0 };
const PRESENT: Formula = { kind: "object" };

export class Formulas {
  /** Some value with counts in it was too large. */
  isCutShort = false;
  private readonly known = new Map<Value, Formula>();
  private readonly bounded = new Map<Formula, Formula>();
  /** The nodes of each with the shared ones counted each time, which is a cheap bound on their number. */
  private readonly sizes = new Map<Formula, number>();
  private readonly conditions = new Map<Path, readonly Formula[]>();
  private readonly tests = new Map<Formula, Formula>();
  private readonly ids = new Map<Value | string, string>();
  /** Whether a formula has anything to do with a holder, an event or a provider. */
  private readonly telling = new Set<Formula>();

  constructor(
    private readonly m: Machine,
    private readonly holders: Holders,
    /** The first place at which each field is read. */
    private readonly places: ReadonlyMap<Value, Span>,
  ) {}

  /** A value that so many tests and operations go into is no sum of counts that could be judged. */
  readonly of = (value: Value): Formula => {
    const formula = this.whole(value);
    if (formula.kind !== "choice" && formula.kind !== "operation") return formula;
    let found = this.bounded.get(formula);
    if (!found) {
      const isSmall = this.sizeOf(formula) <= MAX_NODES || nodesOf(formula, MAX_NODES).size <= MAX_NODES;
      this.isCutShort ||= !isSmall && operandsOf(formula).length > 0;
      this.bounded.set(formula, (found = isSmall ? formula : this.unknown(value, "")));
    }
    return found;
  };

  private sizeOf(formula: Formula): number {
    return this.sizes.get(formula) ?? 1;
  }

  private measured(formula: Formula): Formula {
    this.sizes.set(
      formula,
      partsOf(formula).reduce((sum, part) => sum + this.sizeOf(part), 1),
    );
    return formula;
  }

  private readonly whole = (given: Value): Formula => {
    const value = this.m.peek(given);
    let formula = this.known.get(value);
    if (!formula) {
      // A value that is made from itself is an accumulator, whose earlier part adds nothing new.
      this.known.set(value, ZERO);
      this.known.set(value, (formula = this.convert(value)));
    }
    return formula;
  };

  /** The tests that hold at a moment, without those that say nothing about counts. */
  conditionsAt({ path }: Pick<Moment, "path">): readonly Formula[] {
    if (!path) return [];
    return memo(this.conditions, path, () => {
      const test = this.of(path.test);
      const outer = this.conditionsAt({ path: path.parent });
      return this.telling.has(test) ? [path.holds ? test : this.operation("not", [test], path.at), ...outer] : outer;
    });
  }

  /** Whether a test that holds at a moment looks at a field. */
  isTested(holder: Holder, path: string, moment: Moment): boolean {
    const isIt = (node: Formula): boolean => node.kind === "field" && node.holder === holder && node.path === path;
    return this.conditionsAt(moment).some((test) => [...nodesOf(test)].some(isIt));
  }

  /** Whether a test that is too large to work out looks at a field that this formula holds. */
  mayBeTested(formula: Formula, { path }: Pick<Moment, "path">): boolean {
    const isOperand = (node: Formula): boolean =>
      node.kind === "field" && operandsOf(formula).some((it) => it.holder === node.holder && it.path === node.path);
    for (let step = path; step; step = step.parent) {
      const test = this.whole(step.test);
      if (this.of(step.test) !== test && [...nodesOf(test)].some(isOperand)) return true;
    }
    return false;
  }

  private convert(value: Value): Formula {
    switch (value.kind) {
      case "constant":
        return { kind: "constant", value: value.value };
      case "choice":
        return this.ofChoice(value);
      case "term":
        return this.ofTerm(value);
      case "text":
        // `Decimal(str(count))`
        return value.parts.length === 1 && value.parts[0] ? this.whole(value.parts[0]) : this.unknown(value, "");
      default:
        return PRESENT;
    }
  }

  /** A search of a price table is a long test that looks at no count, and is as good as any setting. */
  private testOf(value: Value): Formula {
    return memo(this.tests, this.whole(value), () => {
      if (this.sizeOf(this.whole(value)) <= MAX_SETTING) return this.whole(value);
      const nodes = [...nodesOf(this.whole(value), MAX_NODES)];
      const isSetting = nodes.length > MAX_SETTING && nodes.every(({ kind }) => kind !== "field");
      return isSetting ? this.unknown(value, "") : this.whole(value);
    });
  }

  private ofChoice(value: Choice): Formula {
    const [then, otherwise] = [this.whole(value.then), this.whole(value.otherwise)];
    const test =
      value.test === value.then || value.test === value.otherwise ? this.whole(value.test) : this.testOf(value.test);
    const isTelling = this.telling.has(then) || this.telling.has(otherwise);
    const isTest = [then, otherwise].every(
      (arm) => arm === test || (arm.kind === "constant" && typeof arm.value === "boolean"),
    );
    const isPrice = [then, otherwise].some(
      (arm) => arm.kind === "unknown" || (arm.kind === "constant" && Number(arm.value) % 1 > 0),
    );
    if (!isTelling && !(this.telling.has(test) && (isTest || (!isPrice && test.kind !== "unknown")))) {
      // A row of a price table is read anew for each use, so equal choices are one unknown.
      const idOf = (arm: Formula, of: Value): string =>
        arm.kind === "unknown" ? arm.id : arm.kind === "constant" ? String(arm.value) : this.idOf(of);
      const key = `${idOf(then, value.then)}|${idOf(otherwise, value.otherwise)}`;
      const named = [then, otherwise].find((arm): arm is Unknown => arm.kind === "unknown");
      const isNothing = [then, otherwise].every((arm) => arm.kind === "constant" && !arm.value);
      const isFlag = [then, otherwise].some((arm) => arm.kind === "constant" && typeof arm.value === "boolean");
      return isNothing ? then : { kind: "unknown", id: this.idOf(isFlag ? value : key), name: named?.name ?? "" };
    }
    return this.told(this.measured({ kind: "choice", test, then, otherwise }));
  }

  private ofTerm(term: Term): Formula {
    const { op, key, args, receiver, made } = term;
    const located = this.holders.locate(term);
    if (located) return this.told({ kind: "field", ...located, at: this.places.get(term) ?? made.at });
    if (this.holders.isCarrier(term)) return PRESENT;
    const [first, second] = args;
    if (op === "carried") return ZERO;
    if (op === "again" || op === "iterates" || op === "raised") return { ...this.unknown(term, ""), isPassing: true };
    if (op === "format" && first) return this.whole(first);
    if (op === "has" && first) return this.ofPresence(term, first, key);
    if (op === "in" && second && stringOf(first) !== undefined && this.holders.locate(second)) {
      return this.ofPresence(term, second, stringOf(first) ?? "");
    }
    if (op === "is" && first && operandsOf(this.whole(first)).length > 0) {
      return this.operation("is", [this.whole(first)], made.at, key);
    }
    // `Number.isFinite(count)`
    if (op === "call" && /^is[A-Z_]/.test(key) && first && this.telling.has(this.whole(first))) {
      const test = this.operation("is", [this.whole(first)], made.at, "number");
      return key === "isNaN" ? this.operation("not", [test], made.at) : test;
    }
    const words = wordsIn(this.m, term);
    const subject = first && this.holders.locate(first);
    if (words.length > 0 && !(op === "==" && subject && !EVENT_FIELD.test(subject.path))) {
      const isPassing = op === "is" || (first?.kind === "term" && EVENT_FIELD.test(first.key));
      return this.told({ ...this.unknown(term, ""), words, isPassing });
    }
    if (OPERATORS.has(op)) return this.operation(op, args.map(this.whole), made.at);
    if (op === "call" && receiver && first && Object.hasOwn(METHODS, key)) {
      return this.operation(METHODS[key] ?? "", [this.whole(receiver), this.whole(first)], made.at);
    }
    const converted = op === "call" && /^[a-z]/.test(key) && receiver ? receiver : first;
    const isConversion = (op === "call" || op === "method") && CONVERSIONS.test(key);
    return isConversion && converted ? this.whole(converted) : this.unknown(term, key);
  }

  /** `hasattr(usage, "x")` and `"x" in usage`. */
  private ofPresence(term: Term, base: Value, key: string): Formula {
    const located = this.holders.locate(base);
    if (!located) return { ...this.unknown(term, key), isPassing: true };
    const path = located.path ? `${located.path}.${key}` : key;
    const field = this.told({ kind: "field", holder: located.holder, path, at: term.made.at });
    return this.operation("has", [field], term.made.at);
  }

  private operation(op: string, args: readonly Formula[], at: Span | undefined, key = ""): Formula {
    const formula = this.measured({ kind: "operation", op, key, args, at } as Formula);
    return args.some((arg) => this.telling.has(arg)) ? this.told(formula) : formula;
  }

  private told(formula: Formula): Formula {
    this.telling.add(formula);
    return formula;
  }

  private unknown(value: Value, name: string): Unknown {
    return { kind: "unknown", id: this.idOf(value), name };
  }

  private idOf(thing: Value | string): string {
    return memo(this.ids, thing, () => String(this.ids.size));
  }
}

/** `kind == "a"`, `kind in ("a", "b")`, `model.startsWith("a")`, `isinstance(event, A)`. */
function wordsIn(m: Machine, { op, key, args }: Term): string[] {
  if (op === "is") return [key];
  const isSearch = op === "method" && /^(startswith|startsWith|includes|endswith|endsWith)$/.test(key);
  if (op !== "==" && op !== "in" && !isSearch) return [];
  return args.flatMap((given) => {
    const arg = m.peek(given);
    if (arg.kind === "list") return arg.items.flatMap(({ value }) => stringOf(value) ?? []);
    // A member of an enum that a library defines.
    return stringOf(arg) ?? (isOp(arg, "member") && /^[A-Z_]+$/.test(arg.key) ? arg.key : []);
  });
}

function partsOf(node: Formula): readonly Formula[] {
  return node.kind === "choice" ? [node.test, node.then, node.otherwise] : node.kind === "operation" ? node.args : [];
}

function nodesOf(formula: Formula, limit = Infinity): Set<Formula> {
  const nodes = new Set([formula]);
  for (const node of nodes) {
    if (nodes.size > limit) break;
    for (const part of partsOf(node)) nodes.add(part);
  }
  return nodes;
}
