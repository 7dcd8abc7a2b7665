// Runs a control with one id after another, under suppositions about the user's settings.
import { stringIn } from "../../ir/access.js";
import type { Expr } from "../../ir/nodes.js";
import { cases } from "../../machine/cases.js";
import { Evaluator, Results } from "../../machine/concrete.js";
import { excludes } from "../../machine/conditions.js";
import { UNKNOWN } from "../../machine/fold.js";
import type { Machine } from "../../machine/machine.js";
import type { Term, Value } from "../../machine/values.js";
import { isEnvironment, isNullish, isOp, stringOf } from "../../machine/values.js";
import { memo } from "../../program/memo.js";
import { accessOf } from "../markers/conditions.js";
import { isMarkerKey } from "../markers/detection.js";
import { shapeOf } from "../markers/inputs.js";
import type { Candidate, Catalogue } from "./catalogue.js";
import type { Control, Way } from "./controls.js";
import type { ModelTests } from "./model-tests.js";

/** An id that no test knows. */
export const STRANGER = "unheard-of";
const NODES = 400;
const MOST_SETTINGS = 7;
const MOST_SUPPOSED = 3;

/** Outcomes supposed for some tests of the user's settings, such as "no override" or "the provider is not Anthropic". */
export type Scenario = ReadonlyMap<Value, boolean>;

/** A control, run with one id. */
export interface Trial extends Candidate {
  readonly evaluator: Evaluator;
  readonly passes: boolean;
  /** The run shows this very spelling at the test, as a default or one of a fixed choice. */
  readonly arrives: boolean;
}

/** Whether caching may be on. Undefined where the code does not serve this model at all. */
export function verdictOf(control: Control, evaluator: Evaluator): boolean | undefined {
  const ways = control.filter(({ reach }) => evaluator.holds(reach) !== false);
  const passes = ways[0]?.by.removes
    ? ways.every(({ conditions }) => evaluator.holds(conditions) !== true)
    : ways.some(({ conditions, value }) => evaluator.holds(conditions) !== false && evaluator.truth(value) !== false);
  return ways.length > 0 ? passes : undefined;
}

/** Gives one evaluator for each id. They share what does not depend on the id. */
export function supposing(
  m: Machine,
  { unknowns, picks }: ModelTests,
  scenario: Scenario = new Map(),
): (id: string) => Evaluator {
  const holders = new Set([...unknowns].flatMap(({ op, args }) => (op === "member" ? args : [])));
  // The id is given, so the object that holds it is there and has that field.
  const isPresence = (term: Term): boolean =>
    holders.has(term) ||
    (term.op === "has" && [...unknowns].some(({ key, args }) => key === term.key && args[0] === term.args[0]));
  const [evaluators, common] = [new Map<string, Evaluator>(), new Results()];
  const valueOf = (term: Term, id: string): { value: string | boolean } | undefined => {
    const value = unknowns.has(term) ? id : (scenario.get(term) ?? picks.get(term) ?? (isPresence(term) || undefined));
    return value === undefined ? undefined : { value };
  };
  return (id) => memo(evaluators, id, () => new Evaluator(m, (term) => valueOf(term, id), common));
}

/**
 * The ways that ask nothing of the model, and that only pass a marker on or are closed wherever one that does is open.
 * With `if (route === "a") mark(); if (route === "b" && isClaude(model)) mark();` the first is no help on route b.
 */
export function waysApart(m: Machine, ways: Control, { bearsOn }: ModelTests): Way[] {
  const gated = ways.filter(
    ({ by, conditions, value }) => !by.removes && (bearsOn(value) || conditions.some(({ test }) => bearsOn(test))),
  );
  const evaluators = gated.map(({ conditions }) => {
    const known = new Map<Value, string>();
    for (const { test, holds } of conditions) {
      const [subject, other] = holds && isOp(test, "==") && !bearsOn(test) ? test.args : [];
      const text = other && stringOf(m.peek(other));
      if (subject && text !== undefined) known.set(subject, text);
    }
    return new Evaluator(m, (term) => (known.has(term) ? { value: known.get(term) } : undefined));
  });
  const isClosed = ({ conditions }: Way): boolean => evaluators.every((it) => it.holds(conditions) === false);
  const others = gated.length > 0 ? ways.filter((way) => !way.by.removes && !gated.includes(way)) : [];
  return others.filter((way) => isClosed(way) || passesOn(m, way));
}

/** `if "cachePoint" in block:` only hands on a marker that an element of the input has already. */
function passesOn(m: Machine, { conditions }: Way): boolean {
  return conditions.some(({ test, holds }) => {
    const access = holds ? accessOf(m.peek(test)) : undefined;
    return access !== undefined && isMarkerKey(access.key) && shapeOf(m, access.base).path.endsWith("[]");
  });
}

/** Runs a control with every id that can get to it. */
export function tryModels(
  m: Machine,
  control: Control,
  tests: ModelTests,
  candidates: readonly Candidate[],
  catalogue: Catalogue,
  scenario: Scenario,
): Trial[] {
  const suppose = supposing(m, tests, scenario);
  const defaults = new Set([...tests.unknowns].flatMap((term) => defaultsOf(m, term)));
  const supposed =
    tests.unknowns.size > 0
      ? candidates.map((each) => ({ ...each, evaluator: suppose(each.spelling), arrives: defaults.has(each.spelling) }))
      : fixedIds(m, tests, catalogue);
  const trials = supposed.flatMap((trial) => {
    const passes = verdictOf(control, trial.evaluator);
    return passes === undefined ? [] : [{ ...trial, passes }];
  });
  // Code that replaces an id it does not know with its default lets any id through, which says nothing about the gate.
  const stranger = suppose(STRANGER);
  if (verdictOf(control, stranger) !== true) return trials;
  const known = trials.filter(
    ({ evaluator, passes }) =>
      !passes || tests.tests.some(({ term }) => evaluator.truth(term) !== stranger.truth(term)),
  );
  return known.some(({ passes }) => passes) ? known : trials;
}

/** An unknown id's own default, and those of the parameters that are passed on to it. */
function defaultsOf({ program: { facts } }: Machine, { usual, op, fn, made }: Term): (string | undefined)[] {
  const param = op === "param" ? fn?.params.find((it) => it === made.at) : undefined;
  const origins = fn && param ? facts.origins({ kind: "parameter", fn, param, steps: [] }) : [];
  const literals = origins.flatMap((it) => (it.kind === "literal" ? [it.expr] : []));
  const isDefault = (node: Expr): boolean =>
    facts.symbols.functionAt(node)?.params.some(({ fallback }) => fallback === node) === true;
  return [stringOf(usual), ...literals.filter(isDefault).map(stringIn)];
}

/** The id is picked from fixed strings, so each is tried by supposing the tests that pick it. */
function fixedIds(m: Machine, { choices }: ModelTests, catalogue: Catalogue): Omit<Trial, "passes">[] {
  return [...choices].flatMap((choice) =>
    cases(m, choice).flatMap(({ value, when }) => {
      if (value.kind !== "constant" || typeof value.value !== "string") return [];
      const picked = new Map(when.map(({ test, holds }) => [test, holds]));
      const evaluator = new Evaluator(m, (term) => (picked.has(term) ? { value: picked.get(term) } : undefined));
      return catalogue.meanings(value.value, value.at).map((each) => ({ ...each, evaluator, arrives: true }));
    }),
  );
}

/** The tests beside the model's name that can turn caching on, the plainest settings first. */
export function settingsIn(m: Machine, control: Control, tests: ModelTests): Term[] {
  const seen = new Set(control.flatMap(({ conditions, value }) => [...conditions.map(({ test }) => test), value]));
  const found = new Set<Term>();
  // `DEFAULT_MODEL === "claude-sonnet-4-6"` is no setting, although the constant was not known when it was compared.
  const fixed = new Evaluator(m, ({ pending }) => pending && { value: UNKNOWN });
  for (const given of seen) {
    const value = m.peek(given);
    const parts =
      value.kind === "choice" ? [value.test, value.then, value.otherwise] : isOp(value, "not") && value.args;
    if (parts) for (const part of seen.size < NODES ? parts : []) seen.add(part);
    else if (value.kind === "term" && !tests.bearsOn(value) && isFromOutside(m, value)) found.add(value);
  }
  return [...found]
    .filter((each) => fixed.truth(each) === undefined)
    .sort((a, b) => Number(isPlainSetting(b)) - Number(isPlainSetting(a)))
    .slice(0, MOST_SETTINGS);
}

/** It is read from a parameter, a field or the environment, and is no part of a message. */
function isFromOutside(m: Machine, given: Value): boolean {
  const value = m.peek(given);
  if (value.kind !== "term") return value.kind === "constant";
  if (isEnvironment(value)) return true;
  const isRead = ["param", "external", "state", "member", "has", "==", "~=", "call", "method", "in"].includes(value.op);
  return isRead && (value.op === "state" || value.args.every((arg) => isFromOutside(m, arg)));
}

/**
 * Some run surely has either outcome: `provider === "bedrock"`, `override ?? ...`, an environment variable or a
 * flag with a default. Any other flag may be a lookup that knows the model.
 */
export function isPlainSetting(test: Value): boolean {
  const [, other] = isOp(test, "==") || isOp(test, "~=") ? test.args : [];
  return other
    ? isNullish(other) || stringOf(other) !== undefined
    : test.kind === "term" && (test.usual !== undefined || isEnvironment(test));
}

/** The ways to suppose a few of the settings, the smallest first. Where `route === "a"` holds, `route === "b"` does not. */
export function* scenariosOf(settings: readonly Term[]): Generator<Scenario> {
  let round = [{ scenario: new Map<Value, boolean>(), from: 0 }];
  for (let size = 1; size <= MOST_SUPPOSED; size++) {
    round = round.flatMap(({ scenario, from }) =>
      settings.slice(from).flatMap((setting, offset) => {
        const ruledOut = settings.filter((other) => excludes(setting, other)).map((other) => [other, false] as const);
        return (scenario.has(setting) ? [] : [false, true]).map((holds) => ({
          scenario: new Map([...scenario, [setting, holds], ...(holds ? ruledOut : [])]),
          from: from + offset + 1,
        }));
      }),
    );
    yield* round.map(({ scenario }) => scenario);
  }
}
