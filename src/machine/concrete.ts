import { spells } from "../files/search.js";
import type { Concrete, Folded } from "./fold.js";
import { foldBinary, foldMember, foldMethod, foldSlice, foldText, isArray, UNKNOWN } from "./fold.js";
import type { Machine } from "./machine.js";
import type { Choice, Condition, List, Op, Term, Value } from "./values.js";
import { isMany, isOp } from "./values.js";

const DEPTH = 1200;

/** Gives a term's supposed value, or undefined to leave the term to the evaluator. Asked before the term is forced. */
export type Supposition = (term: Term) => { readonly value: Folded } | undefined;

const BINARY: readonly Op[] = ["+", "-", "*", "/", "//", "%", "==", "~=", "<", "<="];
/** The operations whose result follows from their operands. */
const FOLDED = new Set<Op>([...BINARY, "method", "member", "slice", "index", "len", "copy", "is"]);

const NOT_YET = Symbol("not yet");

/** One value, or its truth. */
interface Entry {
  /** Where each evaluator keeps its own result. */
  readonly index: number;
  /** The result, if it rests on no supposition and so is the same for each evaluator. */
  common: Folded | typeof NOT_YET;
}

/** What has been worked out. */
export class Results {
  readonly values = new Map<Value, Entry>();
  readonly truths = new Map<Value, Entry>();
}

/** Works out values under suppositions about some unknowns, such as "the model is this id". */
export class Evaluator {
  private readonly own: (Folded | typeof NOT_YET)[] = [];
  /** Grows with each use of a supposition, or of a result that rests on one. */
  private uses = 0;
  private depth = 0;

  /** Evaluators that suppose something of the same terms may share `results`, and so the work that rests on none. */
  constructor(
    private readonly m: Machine,
    private readonly supposition: Supposition = () => undefined,
    private readonly results = new Results(),
  ) {}

  /** True, false or unknown. It may be known where the value is not, as for `unknown and false`. */
  truth(value: Value): boolean | undefined {
    if (value.kind === "constant") return Boolean(value.value);
    return this.once(value, true) as boolean | undefined;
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
    return this.once(value, false);
  }

  private once(value: Value, isTruth: boolean): Folded {
    this.m.look();
    const { own, uses } = this;
    const { values, truths } = this.results;
    const entries = isTruth ? truths : values;
    let entry = entries.get(value);
    if (!entry) entries.set(value, (entry = { index: values.size + truths.size, common: NOT_YET }));
    if (entry.common !== NOT_YET) return entry.common;
    while (own.length <= entry.index) own.push(NOT_YET);
    const known = own[entry.index];
    const unknown = isTruth ? undefined : UNKNOWN;
    if (known !== NOT_YET || this.depth > DEPTH) {
      this.uses++;
      return known === NOT_YET ? unknown : known;
    }
    // A value that leads back to itself is unknown there.
    own[entry.index] = unknown;
    this.depth++;
    const result = isTruth ? this.decide(value) : this.compute(value);
    this.depth--;
    if (this.uses === uses) entry.common = result;
    return (own[entry.index] = result);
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
        return parts ? foldText(parts) : UNKNOWN;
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
    // A call's arguments, and the object of any field but a match's, are not worth the work of finding them.
    if (!FOLDED.has(term.op) || (term.op === "member" && !isOfMatch(term))) return UNKNOWN;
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
  return !spells(at, "<");
}
