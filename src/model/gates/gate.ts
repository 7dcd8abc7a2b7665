import type { Span } from "../../files/source.js";
import type { Run } from "../../analysis/collector.js";
import type { Program } from "../../program/program.js";
import { Evaluator } from "../../machine/concrete.js";
import type { Machine } from "../../machine/machine.js";
import type { Value } from "../../machine/values.js";
import { TRUE } from "../../machine/values.js";
import type { Catalogue } from "./catalogue.js";
import type { Control, Way } from "./controls.js";
import { contains, nameSpan } from "./controls.js";
import type { Holder } from "./holders.js";
import { holderOf } from "./holders.js";
import type { ModelTest, ModelTests } from "./model-tests.js";
import type { Names } from "./names.js";
import { usesOf } from "./lists.js";
import { prefixFilter } from "./routes.js";
import type { Scenario } from "./scenarios.js";
import { NO_SCENARIO, scenariosOf, settingsIn } from "./scenarios.js";
import type { Gate, Outcome } from "./site.js";
import type { Trial } from "./trials.js";
import { routerFilter, specimensOf, supposing, tryModels, typeFilter, verdictOf } from "./trials.js";

/** A gate as one run saw it. */
export interface SeenGate extends Gate {
  /** The list, or the function that holds the test. Runs that give the same place saw the same gate. */
  readonly place: Span;
  /** One of the literals that decide. */
  readonly entry: Span;
  /** The function whose parameter is the model, so that its callers decide which ids arrive. */
  readonly owner: Span | undefined;
  /** The run showed which platform the gate serves. */
  readonly knowsPlatform: boolean;
}

/** How many scenarios are looked at, and in how many of them every id is tried. */
const SCENARIOS = 120;
const FULL_TRIALS = 2;
/** Looks at values that the scenarios of one control may take. */
const SCENARIO_LOOKS = 400_000;
const FUTURE = ["", "anthropic/", "anthropic.", "us.anthropic."].map((prefix) => `${prefix}claude-sonnet-99`);
/** A list with one use, no further than this from the marker, is there for the marker. In characters. */
const CLOSE = 300;

/**
 * Runs a control on the catalogue's ids. It is a gate if the name alone lets some through and stops others, be it
 * only where the user has set no override, or has chosen a certain provider.
 */
export function gateOf(
  run: Run,
  given: Control,
  tests: ModelTests,
  catalogue: Catalogue,
  names: Names,
): SeenGate | undefined {
  const { m } = run;
  const texts = tests.tests.flatMap((test) => test.literals.map(({ text }) => text));
  const tellsApart = texts.some((text) => catalogue.tellsModelsApart(text));
  if (!tellsApart && !texts.some((text) => catalogue.family.test(text) || catalogue.namesVendor(text)))
    return undefined;
  if (isAlwaysOn(m, given)) return undefined;
  if (!spellsModel(given, catalogue) && readsRegistryOnly(m.program, tests, catalogue, names)) return undefined;
  const plain = narrowed(given, tests.bearsOn);
  const gate = plain && gateIn(NO_SCENARIO, run, plain, tests, catalogue, names);
  if (!tellsApart || tests.unknowns.size === 0) return gate;
  const stopsFamily = (found: SeenGate | undefined): boolean =>
    found?.outcomes.some(({ result, model }) => result !== "passes" && model?.alive && model.vendor === "anthropic") ===
    true;
  // Where a model yet to come fails whatever the settings, supposing any shows nothing new.
  const isShut = plain && FUTURE.every((id) => verdictOf(plain, supposing(m, tests, id)) !== true);
  const settings = isShut || stopsFamily(gate) ? [] : settingsIn(m, given, tests, names);
  const control = settings.length > 0 ? narrowed(given, tests.bearsOnWith(settings)) : undefined;
  if (!control) return gate;
  const open = specimensOf(m, tests, catalogue).filter((id) => verdictOf(control, supposing(m, tests, id)));
  let [looks, trials] = [0, 0];
  const last = m.looks + SCENARIO_LOOKS;
  for (const scenario of scenariosOf(settings)) {
    if (++looks > SCENARIOS || trials === FULL_TRIALS || m.looks > last) break;
    const verdicts = open.map((id) => verdictOf(control, supposing(m, tests, id, scenario)));
    if (!verdicts.includes(true) || !verdicts.includes(false)) continue;
    trials++;
    const found = gateIn(scenario, run, control, tests, catalogue, names);
    if (stopsFamily(found)) return found;
  }
  return gate;
}

/** It is truthy whatever the model, as a function that returns a list is in JavaScript, so no id need be tried. */
function isAlwaysOn(m: Machine, control: Control): boolean {
  const evaluator = new Evaluator(m);
  return control.every(({ conditions, value }) => conditions.length === 0 && evaluator.truth(value) === true);
}

/** The control with only the conditions that matter. Undefined if some way has none, as then nothing stops a model. */
function narrowed(given: Control, matters: (value: Value) => boolean): Control | undefined {
  const isOpen = ({ conditions, reach, value }: Way): boolean =>
    conditions.length + reach.length === 0 && value === TRUE;
  const control = given
    .map((way) => ({
      ...way,
      conditions: way.conditions.filter(({ test }) => matters(test)),
      reach: way.reach.filter(({ test }) => matters(test)),
      value: matters(way.value) ? way.value : TRUE,
    }))
    .filter((way) => !way.isPresumed || !isOpen(way));
  return control.length === 0 || control.some(isOpen) ? undefined : control;
}

function gateIn(
  scenario: Scenario,
  run: Run,
  control: Control,
  tests: ModelTests,
  catalogue: Catalogue,
  names: Names,
): SeenGate | undefined {
  const { m } = run;
  const all = tryModels(run, control, tests, catalogue, scenario);
  if (all.every(({ passes }) => passes)) return undefined;
  // Where anything was supposed, only a whole model that is left out counts, and not one of its spellings.
  const isExact = scenario.size === 0 && !tests.isLoose;
  const platform = platformOf(run, control, tests, catalogue);
  const styles = stylesOf(all, platform);
  // An id that the table lacks has no platform, so it goes by its likeness to one that passes.
  const shapes = new Set(all.flatMap(({ passes, candidate }) => (passes ? catalogue.shapeOf(candidate.spelling) : [])));
  const isInStyle = ({ candidate: { style, model }, arrives }: Trial): boolean =>
    (arrives && isExact) || (model ? styles : shapes).has(style);
  const passing = all.filter((trial) => trial.passes && isInStyle(trial));
  const routes = new Set(passing.map(({ candidate }) => candidate.route));
  const [isAllowed, isRoutedAway] = [typeFilter(m, tests), routerFilter(run, tests, passing)];
  const hasPrefix = prefixFilter(run, tests, passing, platform, catalogue);
  const isPrefixed = ({ passes, candidate }: Trial): boolean => !passes && isExact && hasPrefix(candidate);
  const isOnRoute = ({ arrives, candidate }: Trial): boolean => (arrives && isExact) || routes.has(candidate.route);
  const refused = all
    .filter((trial) => !trial.passes && ((isInStyle(trial) && isOnRoute(trial)) || isPrefixed(trial)))
    .filter((trial) => isAllowed(trial.candidate) && !isRoutedAway(trial));
  const [example] = refused;
  if (!example || passing.length === 0) return undefined;

  const holdsFor = ({ term }: ModelTest, some: readonly Trial[]): boolean =>
    some.some(({ evaluator }) => evaluator.truth(term) === true);
  const admitting = tests.tests.filter((test) => holdsFor(test, passing) && !holdsFor(test, refused));
  const denying = tests.tests.filter((test) => !holdsFor(test, passing) && holdsFor(test, refused));
  const naming = (some: readonly ModelTest[]): ModelTest[] =>
    some.filter(({ literals }) => literals.some(({ text }) => catalogue.family.test(text)));
  // A test of a label that other tests worked out, such as a family's name, is not where ids are listed.
  const isOnId = ({ term }: ModelTest): boolean => term.args.every((arg) => m.peek(arg).kind !== "choice");
  const deciding = [
    naming(admitting).filter(isOnId),
    naming(admitting),
    admitting,
    naming(denying),
    naming(tests.tests),
    tests.tests,
  ].find((some) => some.length > 0);
  if (!deciding) return undefined;

  const way = control.find(({ reach }) => example.evaluator.holds(reach) !== false);
  const condition = way?.conditions.find((each) => refused.every(({ evaluator }) => evaluator.holds([each]) === false));
  const { at, holder } = locate(run, deciding, condition?.at);
  const hasPatterns = deciding.some(({ literals }) => literals.some(({ text }) => catalogue.isPattern(text)));
  if (!way || (holder && !hasPatterns && isRegistry(holder, names))) return undefined;
  const isOwnList = holder !== undefined && (hasPatterns || servesOnly(m.program, holder, way.effect.at));
  const module = m.program.module(at.file.path);
  const routine = module && m.program.routineAt(module, at.start)?.fn;
  const denials = naming(denying);
  const isDenied = (trial: Trial): boolean => denials.some((test) => holdsFor(test, [trial]));
  const [unknown] = tests.unknowns;
  return {
    at,
    list: holder?.name,
    test: condition?.at ?? deciding[0]?.term.made.at ?? at,
    effect: way.effect,
    purpose:
      way.effect.kind === "marker"
        ? purposeOf(holder, isOwnList, predicateIn(condition?.at, deciding), catalogue, names)
        : "caching",
    outcomes: [...passing, ...refused].map((trial): Outcome => ({
      ...trial.candidate,
      mention:
        tests.isLoose && passing.some(({ candidate }) => candidate.model?.id === trial.candidate.model?.id)
          ? undefined
          : trial.candidate.mention,
      arrives: trial.arrives && !tests.isLoose,
      isPrefixed: isPrefixed(trial),
      result: trial.passes ? "passes" : isDenied(trial) ? "denied" : "refused",
    })),
    entry: deciding[0]?.literals[0]?.at ?? at,
    place: holder?.at ?? routine ?? at,
    owner: unknown?.op === "param" && unknown.fn === run.fn ? unknown.fn : undefined,
    knowsPlatform: platform !== undefined,
  };
}

/** Equal tests share one term, so after a lookup in a table only the text shows that a condition spells ids itself. */
function spellsModel(control: Control, { family }: Catalogue): boolean {
  return control.some(({ conditions }) => conditions.some(({ at }) => at && family.test(textOf(at))));
}

/** Trying every id on every row of a registry is costly, and shows no gate. */
function readsRegistryOnly(program: Program, { tests }: ModelTests, catalogue: Catalogue, names: Names): boolean {
  const literals = tests.flatMap((test) => test.literals).filter(({ text }) => catalogue.family.test(text));
  const holder = literals[0] && holderOf(program, literals[0].at);
  return (
    holder !== undefined &&
    isRegistry(holder, names) &&
    literals.every(({ text, at }) => contains(holder.definition, at) && !catalogue.isPattern(text))
  );
}

function servesOnly(program: Program, { name, definition }: Holder, marker: Span): boolean {
  const uses = usesOf(program, name).filter((use) => !contains(definition, use));
  return uses.every(({ file, start }) => file === marker.file && Math.abs(marker.start - start) < CLOSE);
}

/** The function that a condition calls to make the test. */
function predicateIn(condition: Span | undefined, [test]: readonly ModelTest[]): string | undefined {
  for (let frame = test?.term.made.frame; frame && condition; frame = frame.parent) {
    if (frame.site && contains(condition, frame.site) && frame.fn?.name) return frame.fn.name;
  }
  return undefined;
}

function purposeOf(
  holder: Holder | undefined,
  isOwnList: boolean,
  predicate: string | undefined,
  catalogue: Catalogue,
  names: Names,
): Gate["purpose"] {
  const name = `${holder?.name ?? ""} ${predicate ?? ""}`;
  if (/cach|marker|breakpoint|ttl|hour|1h/i.test(name)) return "caching";
  const isFeature = (word: string): boolean =>
    !catalogue.family.test(word) && !catalogue.namesVendor(word) && !catalogue.platformIn(word);
  return names.topicsOf(name).some(isFeature) ? "other" : holder && !isOwnList ? "models" : "caching";
}

function platformOf(run: Run, control: Control, { tests }: ModelTests, catalogue: Catalogue): string | undefined {
  const targets = new Set(run.invocations().map(({ target }) => target.surface?.platform));
  const [target] = targets;
  const effects = control.map(({ effect }) => effect);
  if (effects.every(({ name }) => /cache_?point/i.test(name))) return "bedrock";
  const places = [...effects.map(({ at }) => at), ...tests.slice(0, 1).map(({ term }) => term.made.at)];
  const named = catalogue.platformIn([run.fn?.name, ...places.map(({ file }) => file.path)].join(" "));
  return named ?? (targets.size === 1 ? catalogue.platformIn(target ?? "") : undefined);
}

/** The spellings that a gate was written for: its platform's, or else those in which it lets most models through. */
function stylesOf(trials: readonly Trial[], platform: string | undefined): Set<string> {
  const admitted = new Map<string, Set<string>>();
  for (const { candidate } of trials.filter(({ passes }) => passes)) {
    const { style, model, spelling } = candidate;
    admitted.set(style, (admitted.get(style) ?? new Set()).add(model?.id ?? spelling));
  }
  if (platform !== undefined && admitted.has(platform)) return new Set([platform]);
  const most = Math.max(...[...admitted.values()].map(({ size }) => size));
  return new Set([...admitted].flatMap(([style, { size }]) => (size === most ? style : [])));
}

/** The named list that holds most of the deciding literals, or else the first of them. */
function locate(
  { m }: Run,
  deciding: readonly ModelTest[],
  condition: Span | undefined,
): { at: Span; holder?: Holder } {
  const literals = deciding.flatMap((test) => test.literals.map((literal) => ({ ...literal, test })));
  // Equal tests share one term, whose place may be an earlier use, so a chain of them is found by its text.
  const written = condition ? textOf(condition) : "";
  const chained = literals.filter(({ test, text }) => test.term.op === "==" && written.includes(text));
  if (condition && chained.length * 2 > literals.length) return { at: nameSpan(condition, "") };
  const holders = literals.map(({ at }) => holderOf(m.program, at));
  const share = (holder: Holder | undefined): number => holders.filter((each) => each?.name === holder?.name).length;
  const holder = holders.reduce((best, each) => (share(each) > share(best) ? each : best));
  // One constant for each model is not a list: the place to change is the test that names them.
  const isList = holder && (share(holder) > 1 || !/=\s*["'`][^\n]*$/.test(textOf(holder.definition)));
  if (holder && isList) return { at: holder.at, holder };
  const first = literals.find(({ at }) => condition && contains(condition, at)) ?? literals[0];
  if (!first) throw new Error("a model test has no literal");
  const { at } = first.test.term.made;
  return { at: nameSpan(holder || contains(at, first.at) ? at : first.at, "") };
}

function textOf({ file, start, end }: Span): string {
  return file.text.slice(start, end);
}

/** A table with a row of settings for each model on offer. A model with no row is not on offer; rows.ts reads the rest. */
function isRegistry({ name, definition }: Holder, names: Names): boolean {
  if (/cach/i.test(name)) return false;
  const fields = textOf(definition).match(/\w+(?=["']?\s*[:=]\s*([tT]rue|[fF]alse|[{[]|\w+\())/g) ?? [];
  return fields.some((field) => names.speaksOfCaching(field));
}
