import type { Span } from "../../files/source.js";
import { memo } from "../../program/memo.js";
import { leaves } from "../../machine/cases.js";
import { Evaluator, isOfMatch } from "../../machine/concrete.js";
import { UNKNOWN } from "../../machine/fold.js";
import { findTerm } from "../markers/conditions.js";
import type { Machine } from "../../machine/machine.js";
import type { Item, Term, Value } from "../../machine/values.js";
import { isOp, numberOf, stringOf } from "../../machine/values.js";
import { namesModel, SUPPORT } from "./names.js";

const NODES = 4000;
/** Operations whose result follows from their operands, so that the model's id can be supposed beneath them. */
const DERIVED = new Set(["method", "slice", "index", "len", "not", "copy", "is", "+", "-", "*", "/"]);
const GATE_FIELD =
  /^(is_?|use_?)?(supported|enabled|active|claude|anthropic)|cach|^(major|minor|version|family|generation)$|(model|model_?id|model_?name|^id)$/i;
const COMPARISONS = new Set(["==", "~=", "in", "<", "<="]);

export interface Literal {
  readonly text: string;
  readonly at: Span;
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
  /** The names of the fields that the conditions read. */
  readonly fields: ReadonlySet<string>;
  /** Whether a value depends on the model. No work is put into finding out: what is still pending does not. */
  readonly bearsOn: (value: Value) => boolean;
  /** The same for the model or any of some other values. */
  readonly bearsOnWith: (others: readonly Value[]) => (value: Value) => boolean;
}

interface Walks {
  readonly origins: Map<Value, Value[]>;
  readonly arms: Map<Value, Value[]>;
}

/** The directives of one run share most of their conditions. */
const walked = new WeakMap<Machine, Walks>();

/**
 * Finds the tests on a model's name beneath some conditions. `family` recognises a model's name in a literal. A flag
 * that names itself cache support is judged where it is set, unless `opensFlags` asks for it here.
 */
export function modelTestsIn(m: Machine, conditions: readonly Value[], family: RegExp, opensFlags = false): ModelTests {
  const found = {
    tests: [] as ModelTest[],
    unknowns: new Set<Term>(),
    choices: new Set<Value>(),
    fields: new Set<string>(),
    isLoose: false,
  };
  // Many comparisons share a subject, and each answer costs a walk.
  const models = new Map<Value, boolean>();
  const { origins, arms } = memo(walked, m, (): Walks => ({ origins: new Map(), arms: new Map() }));
  const armsOf = (choice: Value): Value[] => memo(arms, choice, () => leaves(m, choice));
  const isModel = (source: Value): boolean =>
    memo(models, source, () =>
      source.kind === "term" ? namesModel(source.key) : armsOf(source).some((arm) => family.test(stringOf(arm) ?? "")),
    );
  const seen = new Set<Value>();
  const visited = new Set<Value>();
  const stack = conditions.toReversed();
  for (let next = stack.pop(); next && seen.size < NODES; next = stack.pop()) {
    if (isOp(next, "member")) found.fields.add(next.key);
    const isFlag = isOp(next, "member") && SUPPORT.test(next.key);
    if (isFlag ? !opensFlags : isBeside(next, family)) continue;
    visited.add(next);
    const value = m.force(next);
    if (seen.has(value)) continue;
    seen.add(value);
    if (isOp(value, "is") || isOp(value, "len")) continue;
    for (const operand of operandsOf(value).toReversed()) stack.push(operand);
    if (value.kind !== "term" || (value.op !== "method" && !COMPARISONS.has(value.op))) continue;
    // A method's numbers are positions, not versions.
    const literals = value.args.flatMap((arg) =>
      value.op === "method" && numberOf(arg) !== undefined ? [] : literalsOf(m, arg),
    );
    if (literals.length === 0) continue;
    // `provider == "claude"` names a vendor: a whole id has a version.
    const isId = ({ text }: Literal): boolean => family.test(text) && (value.op !== "==" || /\d/.test(text));
    const sources = value.args.flatMap((arg) => memo(origins, arg, () => sourcesOf(m, arg, armsOf)));
    const named = literals.some(isId) ? sources : sources.filter(isModel);
    const subjects = literals.some(isId) ? value.args.flatMap(armsOf).filter((arm) => arm.kind === "term") : [];
    const opaque = subjects.filter((subject) => isOpaque(m, subject, named));
    for (const subject of opaque) found.unknowns.add(subject);
    found.isLoose ||= opaque.length > 0;
    if (named.length + opaque.length === 0) continue;
    found.tests.push({ term: value, literals });
    for (const source of named) {
      if (source.kind === "term") found.unknowns.add(source);
      else found.choices.add(source);
    }
  }
  const own = [...found.unknowns, ...found.tests.map(({ term }) => term)];
  const dependsOn = (terms: readonly Value[]): ((value: Value) => boolean) => {
    const known = new Map<Value, boolean>(terms.map((term) => [term, true]));
    const depends = (given: Value): boolean => {
      const value = visited.has(given) ? m.force(given) : m.peek(given);
      if (!known.has(value)) {
        known.set(value, false);
        known.set(value, operandsOf(value).some(depends));
      }
      return known.get(value) === true;
    };
    return depends;
  };
  const bearsOn = dependsOn(own);
  const picks = new Map<Value, boolean>();
  for (const value of seen) {
    if (value.kind !== "choice" || !isArbitrary(value.test)) continue;
    if (bearsOn(value.then) !== bearsOn(value.otherwise)) picks.set(value.test, bearsOn(value.then));
  }
  return { ...found, picks, bearsOn, bearsOnWith: (others) => dependsOn([...own, ...others]) };
}

/** It is made from the model's id, in a way that cannot be worked out. */
function isOpaque(m: Machine, subject: Term, sources: readonly Value[]): boolean {
  if (sources.includes(subject) || subject.op === "element") return false;
  const sample = new Evaluator(m, (term) => (sources.includes(term) ? { value: "claude-sonnet-4-6" } : undefined));
  return sample.value(subject) === UNKNOWN && findTerm(m, subject, ({ key }) => namesModel(key)) !== undefined;
}

/** It picks among the stores to a field, or asks whether the model was given at all. */
function isArbitrary(test: Value): boolean {
  return (
    (isOp(test, "unknown") && test.key === "" && test.args.length === 0) || (isOp(test, "has") && namesModel(test.key))
  );
}

/**
 * A field of some other object is costly to resolve, as it often comes from merged settings or a converted message, so
 * only a name or a literal that points to a gate earns that.
 */
function isBeside(value: Value, family: RegExp): boolean {
  if (value.kind !== "term") return false;
  const [first, second] = value.args;
  if (value.op === "member") {
    if (isOfMatch(value)) return false;
    const isOwn = isOp(first, "param") && first.key === "self";
    return !(isOwn || GATE_FIELD.test(value.key));
  }
  if (value.op !== "==" && value.op !== "~=") return false;
  return (
    isOp(first, "member") &&
    second?.kind === "constant" &&
    !family.test(String(second.value)) &&
    isBeside(first, family)
  );
}

/** Items share most of their conditions. */
function testsOn(items: readonly Item[]): Value[] {
  const tests = new Set<Value>();
  for (const { when } of items) for (const { test } of when) tests.add(test);
  return [...tests];
}

function operandsOf(value: Value): readonly Value[] {
  if (value.kind === "choice") return [value.test, value.then, value.otherwise];
  if (value.kind === "list") return testsOn(value.items);
  if (value.kind === "text") return value.parts.length <= 4 ? value.parts : [];
  return value.kind === "term" && (isDerived(value) || COMPARISONS.has(value.op)) ? value.args : [];
}

function isDerived(term: Term): boolean {
  return DERIVED.has(term.op) || isOfMatch(term);
}

/** The strings of a constant, a pattern, a list or a table's keys. */
function literalsOf(m: Machine, given: Value, depth = 2): Literal[] {
  const value = m.force(given);
  if (value.kind === "regex")
    return [{ text: value.pattern.replaceAll("\\d", "0").replace(/\\[a-z]/g, " "), at: value.at }];
  if (value.kind === "constant")
    return /string|number/.test(typeof value.value) && value.at ? [{ text: String(value.value), at: value.at }] : [];
  if (value.kind === "object") return value.cls ? [] : [...value.writes].map(([text, { at }]) => ({ text, at }));
  if (depth === 0) return [];
  if (value.kind === "list") return value.items.flatMap((item) => literalsOf(m, item.value, depth - 1));
  const isLists = value.kind === "choice" && leaves(m, value, 8).every((leaf) => leaf.kind === "list");
  return isLists ? leaves(m, value, 8).flatMap((leaf) => literalsOf(m, leaf, depth - 1)) : [];
}

/** What a string was computed from: unknowns, or a choice among fixed strings. */
function sourcesOf(m: Machine, given: Value, armsOf: (choice: Value) => Value[], seen = new Set<Value>()): Value[] {
  const value = m.force(given);
  if (seen.has(value) || seen.size > NODES / 10) return [];
  seen.add(value);
  if (value.kind === "text") return value.parts.flatMap((part) => sourcesOf(m, part, armsOf, seen));
  if (value.kind === "choice") {
    const arms = armsOf(value);
    if (arms.every((arm) => arm.kind === "constant")) return [value];
    return arms.flatMap((arm) => sourcesOf(m, arm, armsOf, seen));
  }
  if (value.kind !== "term") return [];
  const [base] = value.args;
  // An entry of an unknown table is a source of its own; a piece of a split string is not.
  const isEntry = value.op === "index" && base !== undefined && !isPieces(m, base);
  if (isDerived(value) && !isEntry) return value.args.flatMap((arg) => sourcesOf(m, arg, armsOf, seen));
  // What a call that could not be followed makes of an id, such as its family, need not be an id.
  const isTranslation = value.op === "call" && !namesModel(value.key) && value.args.length > 0 && value.key !== "get";
  return isTranslation || value.op === "element" ? [] : [value];
}

function isPieces(m: Machine, value: Value): boolean {
  return leaves(m, value, 8).some((leaf) => isOp(leaf, "method") || isOp(leaf, "slice") || isOfMatch(leaf));
}
