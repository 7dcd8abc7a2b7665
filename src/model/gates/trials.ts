import { memo } from "../../program/memo.js";
import type { Run } from "../../analysis/collector.js";
import { cases } from "../../machine/cases.js";
import type { Supposition } from "../../machine/concrete.js";
import { Evaluator, Results } from "../../machine/concrete.js";
import { conditionsSince } from "../../machine/conditions.js";
import type { Folded } from "../../machine/fold.js";
import type { Machine } from "../../machine/machine.js";
import { alternatives, typeOf } from "../../machine/types.js";
import type { Term, Value } from "../../machine/values.js";
import { isOp, stringOf } from "../../machine/values.js";
import type { Catalogue } from "./catalogue.js";
import type { Control } from "./controls.js";
import type { ModelTests } from "./model-tests.js";
import type { Scenario } from "./scenarios.js";
import { NO_SCENARIO } from "./scenarios.js";
import type { Candidate } from "./site.js";

/** An id that no test knows. */
export const STRANGER = "unheard-of";

const evaluatorsOf = new WeakMap<ModelTests, Map<Scenario, (id: string) => Evaluator>>();

/** A control, run with one id. */
export interface Trial {
  readonly candidate: Candidate;
  readonly evaluator: Evaluator;
  readonly passes: boolean;
  readonly arrives: boolean;
}

/** Whether caching may be on. Undefined where the code does not serve this model at all. */
export function verdictOf(control: Control, evaluator: Evaluator): boolean | undefined {
  const ways = control.filter(({ reach }) => evaluator.holds(reach) !== false);
  const passes = ways.some((way) => evaluator.holds(way.conditions) !== false && evaluator.truth(way.value) !== false);
  return ways.length > 0 ? passes : undefined;
}

/** Runs a control with every id that can get to it. */
export function tryModels(
  { m }: Run,
  control: Control,
  tests: ModelTests,
  catalogue: Catalogue,
  scenario: Scenario,
): Trial[] {
  const supposed = tests.unknowns.size > 0 ? openIds(m, tests, catalogue, scenario) : fixedIds(m, tests, catalogue);
  const judge = (evaluator: Evaluator): boolean | undefined => verdictOf(control, evaluator);
  const stranger = supposing(m, tests, STRANGER, scenario);
  const isLenient = judge(stranger) === true;
  // Where an unknown id passes, only one that the project spells can fail.
  if (isLenient && supposed.every(({ candidate, evaluator }) => !candidate.mention || judge(evaluator) !== false))
    return [];
  const trials = supposed.flatMap((trial) => {
    const passes = judge(trial.evaluator);
    return passes === undefined ? [] : [{ ...trial, passes }];
  });
  // Code that replaces an id it does not know with its default lets any id through, which says nothing about the gate.
  if (!isLenient) return trials;
  const known = trials.filter(
    ({ evaluator, passes }) =>
      !passes || tests.tests.some(({ term }) => evaluator.truth(term) !== stranger.truth(term)),
  );
  return known.some(({ passes }) => passes) ? known : trials;
}

/** One id for each way in which the tests can come out. */
export function specimensOf(m: Machine, tests: ModelTests, catalogue: Catalogue): string[] {
  const kinds = new Map<string, string>();
  const ids = openIds(m, tests, catalogue, NO_SCENARIO);
  for (const { candidate, evaluator } of ids.filter(({ candidate }) => candidate.route === ""))
    kinds.set(tests.tests.map(({ term }) => evaluator.truth(term)).join(), candidate.spelling);
  return [...kinds.values()];
}

export function supposing(m: Machine, tests: ModelTests, id: string, scenario = NO_SCENARIO): Evaluator {
  const scenarios = memo(evaluatorsOf, tests, () => new Map<Scenario, (id: string) => Evaluator>());
  // Scenarios come one after another, and the evaluators of them all would fill the memory.
  if (!scenarios.has(scenario)) for (const old of scenarios.keys()) if (old !== NO_SCENARIO) scenarios.delete(old);
  return memo(scenarios, scenario, () => evaluatorsUnder(m, tests, scenario))(id);
}

/** One evaluator for each id. It is kept, as it remembers what it has worked out. */
function evaluatorsUnder(m: Machine, { unknowns, picks }: ModelTests, scenario: Scenario): (id: string) => Evaluator {
  // The id is given, so the object that holds it is there and has that field.
  const isPresence = (term: Term): boolean =>
    holders.has(term) ||
    (term.op === "has" && [...unknowns].some(({ key, args }) => key === term.key && args[0] === term.args[0]));
  const holders = new Set([...unknowns].flatMap(({ op, args }) => (op === "member" ? args : [])));
  const supposition =
    (id: string): Supposition =>
    (term) => {
      if (unknowns.has(term)) return { value: id };
      const value = scenario.get(term) ?? picks.get(term) ?? (isPresence(term) || undefined);
      return value === undefined ? undefined : { value };
    };
  const evaluators = new Map<string, Evaluator>();
  const common = new Results();
  return (id) => memo(evaluators, id, () => new Evaluator(m, supposition(id), common));
}

function openIds(m: Machine, tests: ModelTests, catalogue: Catalogue, scenario: Scenario): Omit<Trial, "passes">[] {
  const defaults = new Set([...tests.unknowns].map(({ usual }) => stringOf(usual)));
  const literals = tests.tests.flatMap((test) => test.literals.map(({ text }) => text));
  return catalogue.candidates(literals).map((candidate) => {
    const { spelling } = candidate;
    return { candidate, evaluator: supposing(m, tests, spelling, scenario), arrives: defaults.has(spelling) };
  });
}

/** The id is picked from fixed strings, so each is tried by supposing the tests that pick it. */
function fixedIds(m: Machine, { choices }: ModelTests, catalogue: Catalogue): Omit<Trial, "passes">[] {
  return [...choices].flatMap((choice) =>
    cases(m, choice).flatMap(({ value, when }) => {
      const spelling = stringOf(value);
      if (spelling === undefined || value.kind !== "constant") return [];
      const picked = new Map<Value, Folded>(when.map(({ test, holds }) => [test, holds]));
      const evaluator = new Evaluator(m, (term) => (picked.has(term) ? { value: picked.get(term) } : undefined));
      const meanings = catalogue.meanings(spelling, value.at && { at: value.at, role: "selects" });
      return meanings.map((candidate) => ({ candidate, evaluator, arrives: true }));
    }),
  );
}

/** Whether the declared type of the model allows an id. A project's own type allows at most the ids that it spells. */
export function typeFilter(m: Machine, { unknowns }: ModelTests): (candidate: Candidate) => boolean {
  const options = [...unknowns].flatMap((term) => {
    const typed = typeOf(m, term);
    return typed ? alternatives(m, typed).map(({ ref }) => ref) : [];
  });
  const literals = options.flatMap((ref) => (ref.kind === "literal" && typeof ref.value === "string" ? ref.value : []));
  const others = options.filter((ref) => ref.kind !== "literal");
  if (others.length === 0 && literals.length > 0) return ({ spelling }) => literals.includes(spelling);
  const isOwn = (term: Term): boolean => {
    const { ref, scope } = typeOf(m, term) ?? {};
    const [root] = ref?.kind === "named" ? ref.name.split(".") : [];
    return root !== undefined && (scope?.module.types.has(root) === true || m.program.classesNamed(root).length > 0);
  };
  const isText = others.some((ref) => ref.kind === "named" && /^str(ing)?$/.test(ref.name));
  const isClosed = !isText && [...unknowns].some((term) => isOp(term, "param") && isOwn(term));
  return ({ mention }) => !isClosed || mention !== undefined;
}

/** Tells whether the test that keeps an id from the marker also keeps it from the request, and so only chooses a provider. */
export function routerFilter(run: Run, tests: ModelTests, passing: readonly Trial[]): (refused: Trial) => boolean {
  const requests = run.invocations().map(({ moment, library, target }) => {
    const conditions = conditionsSince(moment.path, undefined).filter(({ test }) => tests.bearsOn(test));
    const isServed = passing.some(({ evaluator }) => evaluator.holds(conditions) !== false);
    return { conditions, isServed, api: `${library.name} ${target.format} ${target.surface?.platform}` };
  });
  return ({ evaluator }) => {
    const open = requests.filter(({ conditions }) => evaluator.holds(conditions) !== false);
    const closed = requests.filter((request) => request.isServed && !open.includes(request));
    return closed.length > 0 && !open.some(({ api }) => closed.some((request) => request.api === api));
  };
}
