import type { Concrete, Folded } from "./fold.js";
import { foldBinary, foldMember, foldMethod, foldSlice, isArray, UNKNOWN } from "./fold.js";
import type { Machine } from "./machine.js";
import type { Choice, Condition, List, Term, Value } from "./values.js";
import { isMany, isOp } from "./values.js";

const DEPTH = 1200;

/** Gives a term's supposed value, or undefined to leave the term to the evaluator. Asked before the term is forced. */
export type Supposition = (term: Term) => { readonly value: Folded } | undefined;

/** What has been worked out. */
export class Results {
  readonly values = new Map<Value, Folded>();
  readonly truths = new Map<Value, boolean | undefined>();
}

/** Works out values under suppositions about some unknowns, such as "the model is this id". */
export class Evaluator {
  private readonly own = new Results();
  /** Grows with each use of a supposition, or of a result that rests on one. */
  private uses = 0;
  private depth = 0;

  /** Evaluators that suppose something of the same terms may have in `common` the results that rest on none of them. */
  constructor(
    private readonly m: Machine,
    private readonly supposition: Supposition = () => undefined,
    private readonly common = new Results(),
  ) {}

  /** True, false or unknown. It may be known where the value is not, as for `unknown and false`. */
  truth(value: Value): boolean | undefined {
    return this.once(value, this.own.truths, this.common.truths, undefined, (it) => this.decide(it));
  }

  holds(conditions: readonly Condition[]): boolean | undefined {
    let all: boolean | undefined = true;
    for (const { test, holds } of conditions) {
      const known = this.truth(test);
      if (known === !holds) return false;
      if (known === undefined) all = undefined;
    }
    return all;
  }

  value(value: Value): Folded {
    if (value.kind === "constant") return value.value;
    return this.once(value, this.own.values, this.common.values, UNKNOWN, (it) => this.compute(it));
  }

  private once<T>(value: Value, own: Map<Value, T>, common: Map<Value, T>, unknown: T, work: (value: Value) => T): T {
    this.m.look();
    if (common.has(value)) return common.get(value) as T;
    if (own.has(value) || this.depth > DEPTH) {
      this.uses++;
      return own.has(value) ? (own.get(value) as T) : unknown;
    }
    const { uses } = this;
    own.set(value, unknown);
    this.depth++;
    const result = work(value);
    this.depth--;
    if (this.uses === uses) own.delete(value);
    (this.uses === uses ? common : own).set(value, result);
    return result;
  }

  private suppose(term: Term): ReturnType<Supposition> {
    const supposed = this.supposition(term);
    if (supposed) this.uses++;
    return supposed;
  }

  private decide(value: Value): boolean | undefined {
    if (value.kind === "choice") {
      const test = this.truth(value.test);
      if (test !== undefined) return this.truth(test ? value.then : value.otherwise);
      const then = value.then === value.test || this.truth(value.then);
      const otherwise = value.otherwise !== value.test && this.truth(value.otherwise);
      return then === otherwise ? then : undefined;
    }
    if (value.kind === "term" && !this.suppose(value)) {
      const forced = this.m.force(value);
      if (forced !== value) return this.truth(forced);
    }
    if (value.kind === "object") return value.fields.size > 0 || value.cls ? true : undefined;
    if (value.kind === "closure" || value.kind === "class" || value.kind === "namespace") return true;
    if (value.kind === "list" && value.items.some((entry) => !isMany(entry) && this.holds(entry.when))) return true;
    const result = this.value(value);
    if (result === UNKNOWN) return undefined;
    const python = "made" in value && value.made.at.file.language === "python";
    return isArray(result) && python ? result.length > 0 : Boolean(result);
  }

  private compute(value: Value): Folded {
    switch (value.kind) {
      case "regex":
        return value;
      case "text": {
        const parts = this.all(value.parts);
        return parts?.every((part) => typeof part !== "object") ? parts.join("") : UNKNOWN;
      }
      case "list":
        return this.items(value);
      case "choice":
        return this.choose(value);
      case "term": {
        const supposed = this.suppose(value);
        if (supposed) return supposed.value;
        const forced = this.m.force(value);
        return forced === value ? this.operate(value) : this.value(forced);
      }
      default:
        return UNKNOWN;
    }
  }

  private all(values: readonly Value[]): Concrete[] | undefined {
    const results: Concrete[] = [];
    for (const value of values) {
      const result = this.value(value);
      if (result === UNKNOWN) return undefined;
      results.push(result);
    }
    return results;
  }

  private items(list: List): Folded {
    const present = list.items.filter((entry) => this.holds(entry.when) !== false);
    if (present.some((entry) => isMany(entry) || !this.holds(entry.when))) return UNKNOWN;
    return this.all(present.map((entry) => entry.value)) ?? UNKNOWN;
  }

  private choose({ test, then, otherwise }: Choice): Folded {
    const known = this.truth(test);
    if (known !== undefined) return this.value(known ? then : otherwise);
    const result = this.value(then);
    return result !== UNKNOWN && result === this.value(otherwise) ? result : UNKNOWN;
  }

  private operate(term: Term): Folded {
    const [first, second] = term.args;
    if (term.op === "raised") return false;
    if (!first) return UNKNOWN;
    if (term.op === "not") {
      const known = this.truth(first);
      return known === undefined ? UNKNOWN : !known;
    }
    if (term.op === "in" && second) return this.contains(second, this.value(first));
    if (term.op === "has") return this.contains(first, term.key);
    // Fields of anything but a match are not worth the work of finding their object.
    if (term.op === "member" && !isOfMatch(term)) return UNKNOWN;
    const args = this.all(term.args);
    if (!args) return UNKNOWN;
    const [subject, one, other] = args;
    const isSequence = typeof subject === "string" || isArray(subject);
    switch (term.op) {
      case "method":
        return foldMethod(term.key, subject, args.slice(1), term.made.at.file.language === "python");
      case "member":
        return foldMember(subject, term.key);
      case "slice":
        return foldSlice(subject, one, other);
      case "index":
        if (subject === null && isOp(first, "method")) return undefined;
        return isSequence && typeof one === "number" ? subject.at(one) : UNKNOWN;
      case "len":
        return isSequence ? subject.length : UNKNOWN;
      case "copy":
        return term.key === "shallow" || term.key === "set" ? subject : UNKNOWN;
      case "is":
        return typeof subject === "string" ? term.key === "string" : UNKNOWN;
      case "<":
      case "<=":
        // `a >= b` is kept as `not (a < b)`, and is false for what did not parse as a number.
        return (Number.isNaN(subject) && isWrittenGreater(term)) || foldBinary(term.op, subject, one);
      default:
        return args.length === 2 ? foldBinary(term.op, subject, one) : UNKNOWN;
    }
  }

  private contains(container: Value, part: Folded): Folded {
    if (part === UNKNOWN) return UNKNOWN;
    const forced = container.kind === "term" && this.suppose(container) ? container : this.m.force(container);
    if (forced.kind === "object") {
      if (typeof part === "string" && forced.fields.has(part)) return true;
      return forced.rest.length > 0 || forced.entries.length > 0 || forced.cls ? UNKNOWN : false;
    }
    if (
      forced.kind === "list" &&
      forced.items.some((entry) => entry.when.length === 0 && this.value(entry.value) === part)
    )
      return true;
    const whole = this.value(forced);
    return whole === UNKNOWN ? UNKNOWN : foldBinary("in", part, whole);
  }
}

/** A named group of a regular expression's match. */
export function isOfMatch(value: Value): boolean {
  const [base] = isOp(value, "member") ? value.args : [];
  return base !== undefined && (isOp(base, "method") || (isOp(base, "member") && base.key === "groups"));
}

function isWrittenGreater({ made: { at } }: Term): boolean {
  return !at.file.text.slice(at.start, at.end).includes("<");
}
