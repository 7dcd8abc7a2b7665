// The tests on a model's id beneath some conditions. An unknown is the id because code compares it with a model's name.
import type { Span } from "../../files/source.js";
import { leaves } from "../../machine/cases.js";
import { Evaluator, isOfMatch } from "../../machine/concrete.js";
import { UNKNOWN } from "../../machine/fold.js";
import type { Machine } from "../../machine/machine.js";
import type { Term, Value } from "../../machine/values.js";
import { isOp, numberOf, stringOf } from "../../machine/values.js";
import { memo } from "../../program/memo.js";

const NODES = 4000;
/** Operations whose result follows from their operands, so that the model's id can be supposed beneath them. */
const DERIVED = new Set(["method", "slice", "index", "len", "not", "copy", "is", "+", "-", "*", "/"]);
const COMPARISONS = new Set(["==", "~=", "in", "<", "<="]);

export interface Literal {
  readonly text: string;
  readonly at: Span;
  /** The list that holds it, which may be written elsewhere: `new Set([Models.Sonnet])`. */
  readonly list?: Span | undefined;
}

/** One comparison, lookup or string method that sets the model's name against what the code spells out. */
export interface ModelTest {
  readonly term: Term;
  readonly literals: readonly Literal[];
}

export interface ModelTests {
  readonly tests: readonly ModelTest[];
  /** The unknowns that stand for the model's id. */
  readonly unknowns: ReadonlySet<Term>;
  /** Where the id is instead one of several fixed strings: that choice. */
  readonly choices: ReadonlySet<Value>;
  /** Where the id is an unknown or else a default, for a reason that is not known: the outcomes that pick the unknown. */
  readonly picks: ReadonlyMap<Value, boolean>;
  /** The id goes through code that was not understood, such as a normaliser, so its result stands in for the id. */
  readonly isLoose: boolean;
  /** That code, where it is a call that may give any other id. */
  readonly translation: Term | undefined;
  /** Whether a value depends on the model, or on one of `others`. What is still pending does not. */
  readonly dependence: (others?: readonly Value[]) => (value: Value) => boolean;
  readonly bearsOn: (value: Value) => boolean;
}

/** Work that was put off is done only for the calls and fields that `isWanted` names. */
export function modelTestsIn(
  m: Machine,
  conditions: readonly Value[],
  namesModel: (text: string) => boolean,
  isWanted: (name: string) => boolean,
): ModelTests {
  const seen = new Set<Value>();
  const stack = conditions.toReversed();
  for (let next = stack.pop(); next && seen.size < NODES; next = stack.pop()) {
    const isPutOff = next.kind === "term" && next.pending && next.key !== "" && !isWanted(next.key);
    const value = isPutOff ? next : m.force(next);
    if (isPutOff || seen.has(value) || isOp(value, "is") || isOp(value, "len")) continue;
    seen.add(value);
    stack.push(...operandsOf(value).toReversed());
  }
  const comparisons = [...seen].flatMap((term): ModelTest[] => {
    if (term.kind !== "term" || (term.op !== "method" && !COMPARISONS.has(term.op))) return [];
    // A method's numbers are positions, not versions.
    const operands = term.args.filter((arg) => term.op !== "method" || numberOf(arg) === undefined);
    const literals = operands.flatMap((arg) => literalsOf(m, arg));
    return literals.length > 0 ? [{ term, literals }] : [];
  });
  // `provider == "claude"` names a vendor: a whole id has a version.
  const withIds = comparisons.filter(({ term, literals }) =>
    literals.some(({ text }) => namesModel(text) && (term.op !== "==" || /\d/.test(text))),
  );
  const origins = new Map<Value, Value[]>();
  const sourcesIn = ({ term }: ModelTest): Value[] =>
    term.args.flatMap((arg) => memo(origins, arg, () => sourcesOf(m, arg)));
  const isChoiceOfIds = (value: Value): boolean =>
    value.kind === "choice" &&
    leaves(m, value).every((arm) => arm.kind === "constant") &&
    leaves(m, value).some((arm) => namesModel(stringOf(arm) ?? ""));
  const sources = new Set([
    ...withIds.flatMap(sourcesIn),
    ...comparisons.flatMap(({ term }) => term.args.filter(isChoiceOfIds)),
  ]);
  const sample = new Evaluator(m, (term) => (sources.has(term) ? { value: "claude-sonnet-4-6" } : undefined));
  const standIns = [...new Set(withIds.flatMap(({ term }) => term.args))]
    .flatMap((arg) => leaves(m, arg))
    .filter((leaf): leaf is Term => leaf.kind === "term" && leaf.op !== "element" && sample.value(leaf) === UNKNOWN);
  const unknowns = new Set([...[...sources].filter((source) => source.kind === "term"), ...standIns]);
  const choices = new Set([...sources].filter(({ kind }) => kind === "choice"));

  const dependence = (others: readonly Value[] = []): ((value: Value) => boolean) => {
    const known = new Map<Value, boolean>([...unknowns, ...choices, ...others].map((value) => [value, true]));
    const depends = (given: Value): boolean => {
      const value = m.peek(given);
      if (!known.has(value)) known.set(value, false).set(value, operandsOf(value).some(depends));
      return known.get(value) === true;
    };
    return depends;
  };
  const bearsOn = dependence();
  // Such a test picks among the stores to a field, or asks whether the model was given at all.
  const isArbitrary = (test: Value): boolean =>
    isOp(test, "unknown")
      ? test.key === "" && test.args.length === 0
      : isOp(test, "has") && [...unknowns].some(({ key }) => key === test.key);
  const isTranslated = (given: Value): boolean => {
    const value = m.peek(given);
    return (
      value.kind === "term" &&
      (value.op === "call" ? !sources.has(value) : isDerived(value) && value.args.slice(0, 1).some(isTranslated))
    );
  };
  const picks = new Map<Value, boolean>();
  for (const value of seen) {
    if (value.kind === "choice" && isArbitrary(value.test) && bearsOn(value.then) !== bearsOn(value.otherwise))
      picks.set(value.test, bearsOn(value.then));
  }
  const tests = comparisons.filter(({ term }) => bearsOn(term));
  return {
    tests,
    unknowns,
    choices,
    picks,
    isLoose: standIns.length > 0,
    translation: standIns.find(isTranslated),
    dependence,
    bearsOn,
  };
}

function operandsOf(value: Value): readonly Value[] {
  if (value.kind === "choice") return [value.test, value.then, value.otherwise];
  if (value.kind === "list") return [...new Set(value.items.flatMap(({ when }) => when.map(({ test }) => test)))];
  if (value.kind === "text") return value.parts.length <= 4 ? value.parts : [];
  return value.kind === "term" && (isDerived(value) || COMPARISONS.has(value.op)) ? value.args : [];
}

function isDerived(term: Term): boolean {
  return DERIVED.has(term.op) || isOfMatch(term);
}

/** The strings of a constant, a pattern, a list or a table's keys. */
function literalsOf(m: Machine, given: Value, depth = 2): Literal[] {
  const value = m.peek(given);
  if (value.kind === "regex")
    return [{ text: value.pattern.replaceAll("\\d", "0").replace(/\\[a-z]/g, " "), at: value.at }];
  if (value.kind === "constant")
    return /string|number/.test(typeof value.value) && value.at ? [{ text: String(value.value), at: value.at }] : [];
  if (value.kind === "object") return value.cls ? [] : [...value.writes].map(([text, { at }]) => ({ text, at }));
  if (depth === 0) return [];
  if (value.kind === "list")
    return value.items
      .flatMap((item) => literalsOf(m, m.force(item.value), depth - 1))
      .map((literal) => ({ list: value.made.at, ...literal }));
  const isLists = value.kind === "choice" && leaves(m, value, 8).every((leaf) => leaf.kind === "list");
  return isLists ? leaves(m, value, 8).flatMap((leaf) => literalsOf(m, leaf, depth - 1)) : [];
}

/** What a string was computed from: unknowns, or a choice among fixed strings. */
function sourcesOf(m: Machine, given: Value, seen = new Set<Value>()): Value[] {
  const value = m.force(given);
  if (seen.has(value) || seen.size > NODES / 10) return [];
  seen.add(value);
  if (value.kind === "text") return value.parts.flatMap((part) => sourcesOf(m, part, seen));
  if (value.kind === "choice") {
    const arms = leaves(m, value);
    return arms.every((arm) => arm.kind === "constant") && arms.some((arm) => stringOf(arm))
      ? [value]
      : arms.flatMap((arm) => sourcesOf(m, arm, seen));
  }
  if (value.kind !== "term") return [];
  const [base] = value.args;
  // An entry of an unknown table is a source of its own; a piece of a split string is not.
  const isPieces = (list: Value): boolean =>
    leaves(m, list, 8).some((leaf) => isOp(leaf, "method") || isOp(leaf, "slice") || isOfMatch(leaf));
  const isEntry = value.op === "index" && base !== undefined && !isPieces(base);
  if (isDerived(value) && !isEntry) return value.args.flatMap((arg) => sourcesOf(m, arg, seen));
  // What a call that could not be followed makes of an unknown, such as its family, need not be an id.
  const isTranslation = value.op === "call" && value.args.some((arg) => m.peek(arg).kind !== "constant");
  return isTranslation || value.op === "element" ? [] : [value];
}
