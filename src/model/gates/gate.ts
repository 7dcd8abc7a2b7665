// A gate is a control that the model's name alone turns on for some of a vendor's models and off for others.
import type { Model, Table } from "../../capabilities/table.js";
import type { Span } from "../../files/source.js";
import type { Doubt } from "../../findings/finding.js";
import type { Value } from "../../machine/values.js";
import { TRUE } from "../../machine/values.js";
import { arrivalsAt, platformOf, routerFilter, spellingFilter } from "./arrivals.js";
import type { Candidate, Catalogue } from "./catalogue.js";
import type { Control, SwitchRun, Way } from "./controls.js";
import type { ModelTest, ModelTests } from "./model-tests.js";
import { type Place, placeOf } from "./places.js";
import { markedAnyway } from "./losses.js";
import type { Switch } from "./switches.js";
import type { Scenario, Trial } from "./trials.js";
import { isPlainSetting, scenariosOf, settingsIn, supposing, tryModels, verdictOf } from "./trials.js";

/** How many scenarios are looked at, and in how many of them every id is tried. */
const SCENARIOS = 120;
const FULL_TRIALS = 2;
/** How many of the refused ids show which tests decide. */
const SAMPLES = 3;

/** An id for which the gate forces the marker off. */
export interface Refusal extends Candidate {
  /** A test singles it out. Otherwise it only fails to be among those that are let in. */
  readonly isDenied: boolean;
  /** The project lists it beside an id that passes, or in the very test that refuses it. */
  readonly isListed: boolean;
  /** The code is seen to bring its model to the gate. */
  readonly arrives: boolean;
  /** Its model passes in another spelling, and this one gets to the gate. */
  readonly isMisspelled: boolean;
}

export interface Gate extends Place {
  readonly test: Span;
  readonly by: Switch;
  /** Only the longer TTL is at stake. */
  readonly isTtl: boolean;
  readonly admitted: readonly Model[];
  readonly refused: readonly Refusal[];
  /** What is not proved on the way from the test to the marker. */
  readonly doubts: readonly Doubt[];
}

export interface Bench {
  readonly run: SwitchRun;
  readonly tests: ModelTests;
  readonly table: Table;
  readonly catalogue: Catalogue;
  readonly candidates: readonly Candidate[];
}

/** Tries the ways as they stand, then under each of the user's settings, and last without those that no model test guards. */
export function gateOf(bench: Bench, ways: readonly Way[]): Omit<Gate, "isTtl"> | undefined {
  const { run, tests } = bench;
  const { m } = run;
  const setting = ways.filter(({ by }) => !by.removes);
  const given = narrowed(setting, tests.bearsOn).some(isGuarded) ? setting : ways.filter(({ by }) => by.removes);
  const guarded = narrowed(given, tests.bearsOn).filter(isGuarded);
  const gate = guarded.length > 0 ? gateIn(bench, guarded, new Map()) : undefined;
  const open = narrowed(setting, tests.bearsOn).find((way) => !isGuarded(way));
  if (gate && (!open || given !== setting)) return gate;

  const settings = given === setting && guarded.length > 0 ? settingsIn(m, given, tests) : [];
  const control = narrowed(given, tests.dependence(settings));
  const specimens = settings.length > 0 && control.every(isGuarded) ? specimensOf(bench) : [];
  let [looks, trials] = [0, 0];
  for (const scenario of specimens.length > 0 ? scenariosOf(settings) : []) {
    if (++looks > SCENARIOS || trials === FULL_TRIALS) break;
    const suppose = supposing(m, tests, scenario);
    const verdicts = specimens.map((id) => verdictOf(control, suppose(id)));
    const found = verdicts.includes(true) && verdicts.includes(false) && ++trials && gateIn(bench, control, scenario);
    const flag = [...scenario.keys()].find((test) => !isPlainSetting(test));
    if (found && flag?.kind === "term")
      return doubting(found, "flow", flag.made.at, "this value may turn caching on for the models that fail");
    if (found) return found;
  }
  return gate && open && { ...gate, doubts: [...gate.doubts, markedAnyway(open.by)] };
}

function doubting<Found extends Pick<Gate, "doubts">>(gate: Found, link: Doubt["link"], at: Span, text: string): Found {
  return { ...gate, doubts: [...gate.doubts, { link, strength: "assumed", at, text }] };
}

function isGuarded({ conditions, reach, value }: Way): boolean {
  return conditions.length + reach.length > 0 || value !== TRUE;
}

/** The ways with only the conditions that matter. */
function narrowed(ways: readonly Way[], matters: (value: Value) => boolean): Way[] {
  return ways.map((way) => ({
    ...way,
    conditions: way.conditions.filter(({ test }) => matters(test)),
    reach: way.reach.filter(({ test }) => matters(test)),
    value: matters(way.value) ? way.value : TRUE,
  }));
}

/** One id of Claude for each way in which the tests can come out. */
function specimensOf({ run, tests, candidates }: Bench): string[] {
  const suppose = supposing(run.m, tests);
  const plain = candidates.filter(({ route, model }) => route === "" && model?.alive && model.vendor === "anthropic");
  const outcomeOf = (id: string): string => tests.tests.map(({ term }) => suppose(id).truth(term)).join();
  return [...new Map(plain.map(({ spelling }) => [outcomeOf(spelling), spelling])).values()];
}

function gateIn(bench: Bench, control: Control, scenario: Scenario): Omit<Gate, "isTtl"> | undefined {
  const { run, tests, table, catalogue, candidates } = bench;
  const { m } = run;
  const all = tryModels(m, control, tests, candidates, catalogue, scenario);
  const passing = all.filter(({ passes }) => passes);
  const vendors = new Set(passing.map(({ model }) => model?.vendor));
  const failing = all.filter(({ passes, model }) => !passes && (!model || vendors.has(model.vendor)));
  if (passing.length === 0 || failing.length === 0) return undefined;

  const platform = platformOf(run, table);
  const styles = stylesOf(passing, platform);
  const usual = passing.filter(({ style, arrives }) => arrives || styles.has(style));
  // An id that the table lacks has no platform, so it goes by its likeness to one that passes.
  const forms = new Set(
    usual.flatMap(({ style, route, spelling }) => [`${style} ${route}`, `${catalogue.shapeOf(spelling)} `]),
  );
  const admitted = new Set(usual.map(({ model }) => model?.id));
  const arrivals = arrivalsAt(m, tests, catalogue);
  const arrives = (trial: Trial): boolean => trial.arrives || arrivals.models.has(trial.model?.id ?? "");
  // Where anything stands in for the id, only a whole model that is left out counts, and not one of its spellings.
  const isMisspelled =
    scenario.size === 0 && !tests.isLoose ? spellingFilter(run, tests, passing, platform) : () => false;
  const isRoutedAway = routerFilter(run, tests, usual);
  const isLeftOut = (trial: Trial): boolean =>
    (trial.arrives || forms.has(`${trial.style} ${trial.route}`)) && !(trial.model && admitted.has(trial.model.id));
  const naming = tests.tests.filter(({ literals }) => literals.some(({ text }) => catalogue.namesModel(text)));
  const denials = naming.filter((test) => !holdsFor(test, usual));
  // `NO_CACHING.has(id)` may name one spelling of a model and let its others through.
  const isNamed = (trial: Trial): boolean =>
    denials.some((test) => test.literals.some(({ text }) => text === trial.spelling) && holdsFor(test, [trial]));
  const refused = failing
    .filter((trial) => isLeftOut(trial) || isMisspelled(trial) || isNamed(trial))
    .filter((trial) => (!arrivals.isClosed || arrives(trial)) && !isRoutedAway(trial));

  const admits = (test: ModelTest): boolean => holdsFor(test, usual) && !holdsFor(test, refused);
  const denying = denials.filter((test) => holdsFor(test, refused));
  // Other tests on the model, such as those that choose its thinking budget, may stand on the way to the marker too.
  const samples = refused.filter(({ model }) => model?.alive !== false).slice(0, SAMPLES);
  const decides = ({ term }: ModelTest): boolean =>
    samples.some(({ spelling, evaluator }) => {
      const reversed = supposing(m, tests, new Map([...scenario, [term, !evaluator.truth(term)]]));
      return verdictOf(control, reversed(spelling)) === true;
    });
  // A test of a label that other tests worked out, such as a family's name, is not where ids are listed.
  const isOnId = ({ term }: ModelTest): boolean => term.args.every((arg) => m.peek(arg).kind !== "choice");
  const admitting = naming.filter(admits);
  const ranks = [admitting.filter(isOnId), admitting, tests.tests.filter(admits), denying, naming];
  const [first, ...others] =
    ranks.find((some) => some.some(decides))?.filter(decides) ?? ranks.find((some) => some.length > 0) ?? [];
  const way = control.find(({ reach }) => refused[0]?.evaluator.holds(reach) !== false);
  if (refused.length === 0 || !first || !way) return undefined;

  const condition = way.conditions.find((each) =>
    refused.every(({ evaluator }) => evaluator.holds([each]) === way.by.removes),
  );
  const spelledPeers = usual.flatMap(({ spelling, spelledAt }) => (spelledAt ? spelling : []));
  const gate = {
    ...placeOf(m.program, [first, ...others]),
    test: condition?.at ?? first.term.made.at,
    by: way.by,
    admitted: usual.flatMap(({ model }) => model ?? []),
    refused: refused.map((trial): Refusal => {
      const { spelling, model, style, route, spelledAt } = trial;
      const isDenied = denying.some((test) => holdsFor(test, [trial]));
      const listedAt = spelledAt && catalogue.listedWith(spelling, spelledPeers);
      return {
        spelling,
        model,
        style,
        route,
        spelledAt: listedAt ?? spelledAt,
        isDenied,
        isListed: listedAt !== undefined || (isDenied && spelledAt !== undefined),
        arrives: arrives(trial),
        isMisspelled: !isDenied && isMisspelled(trial),
      };
    }),
    doubts: [],
  };
  return tests.translation
    ? doubting(gate, "source", tests.translation.made.at, "what this makes of a model's id is not known")
    : gate;
}

function holdsFor({ term }: ModelTest, some: readonly Trial[]): boolean {
  return some.some(({ evaluator }) => evaluator.truth(term) === true);
}

/** The spellings that a gate was written for: its platform's, or else those in which it lets most models through. */
function stylesOf(passing: readonly Trial[], platform: string | undefined): Set<string> {
  const admitted = new Map<string, Set<string>>();
  for (const { style, model, spelling } of passing)
    admitted.set(style, (admitted.get(style) ?? new Set()).add(model?.id ?? spelling));
  if (platform !== undefined && admitted.has(platform)) return new Set([platform]);
  const most = Math.max(...[...admitted.values()].map(({ size }) => size));
  return new Set([...admitted].flatMap(([style, { size }]) => (size === most ? style : [])));
}
