import type { Fact, Model, Outcome, Position, Surface } from "../../capabilities/table.js";
import type { Span } from "../../files/source.js";
import { memo } from "../../program/memo.js";
import type { Context } from "../collector.js";
import { anyName } from "../collector.js";
import { cases } from "../../machine/cases.js";
import type { Evaluator } from "../../machine/concrete.js";
import type { Machine } from "../../machine/machine.js";
import { perRun, perValue } from "../../machine/per-run.js";
import type { Condition, Term, Value } from "../../machine/values.js";
import { isEnvironment, isNullish, isOp, stringOf } from "../../machine/values.js";
import type { Invocation } from "../prompts/invocations.js";
import type { RunMarkers } from "../markers/run-markers.js";
import { conditionsOf, findTerm, isShapeTest } from "../markers/conditions.js";
import type { Placement } from "../markers/placements.js";
import { fieldsOf } from "../markers/placements.js";
import type { Destination } from "../markers/sites.js";
import { keyOf } from "./places.js";
import { fallbackFilter } from "./fallbacks.js";
import type { ModelTests } from "./model-tests.js";
import { modelTestsIn } from "./model-tests.js";
import { offersOn } from "./offers.js";
import { STRANGER, supposing } from "./trials.js";

/** A test that may know about the model in a way that was not understood. */
const LOOKUP =
  /support|capab|cacheable|cachable|eligible|allow|fields|sections|strategy|claude|anthropic|nova|model(?!_?(settings|kwargs|options))/i;
const SWITCH = /^_?((enable|use|prompt)_?)+cach(e|ing)$|^_?(prompt_?)?cach(e|ing)(_?enabled)?$/i;
const PRICE = /^cache_?(read|write)|^cache_?(creation|input)\w*cost/i;

/** A model that a directive is sent to, and that refuses it. */
export interface Refusal {
  readonly spelling: string;
  readonly model: Model;
  readonly outcome: Fact<Outcome>;
  /** Set where it takes the directive, but not this TTL. */
  readonly ttl: string | undefined;
  /** Where the project spells the id. */
  readonly offered: Span | undefined;
}

/** Who gets a directive whose model is not fixed. */
export interface Recipients {
  /** The function that the run started from, and the others that it went into. */
  readonly origin: Span | undefined;
  readonly through: readonly Span[];
  /**
   * What lets the models in: a test that `admits` them by name, one that `excludes` only others that cannot cache, a
   * cache `price`, the user's `switch` for caching as a whole, the request's own fixed `choice` of models, or `nothing`.
   */
  readonly by: "admits" | "excludes" | "price" | "switch" | "choice" | "nothing";
  readonly test: Span | undefined;
  readonly refusals: readonly Refusal[];
}

interface Recipient {
  readonly spelling: string;
  readonly model: Model;
  readonly offered?: Span;
}

/** One store is seen for each thing that its target may be, all behind the same tests. */
const judgedIn = perRun(() => new Map<string, Recipients | undefined>());

/** What was found beneath each test, as the directives of one run share most of theirs. */
const unsetTtlOf = perValue((m, value) => findTerm(m, value, isUnsetTtl));
const priceOf = perValue((m, value) =>
  findTerm(m, m.force(value), ({ op, key }) => op === "member" && PRICE.test(key)),
);

/** Runs the conditions of a directive on the models that would refuse it. */
export function recipientsOf(...given: Parameters<typeof judge>): Recipients | undefined {
  const [{ m }, { at, when }, request, , position] = given;
  const tests = new Set(when.flatMap((each) => (each.at ? `${keyOf(each.at)} ${each.holds}` : [])));
  const key = [keyOf(at), request?.moment.time, position, ...tests].join();
  const known = judgedIn(m);
  if (!known.has(key)) known.set(key, judge(...given));
  return known.get(key);
}

function judge(
  { context, run, removes }: RunMarkers,
  placement: Placement,
  request: Invocation | undefined,
  destination: Destination,
  position: Position | undefined,
): Recipients | undefined {
  const { m } = run;
  const { key, surface } = wireFormOf(context, placement, destination);
  const ttls = ttlsOf(m, placement);
  const refusalOf = (model: Model, given: readonly string[]): Pick<Refusal, "outcome" | "ttl"> | undefined => {
    const host = model.platform === surface.platform ? surface : context.table.surfaceOf(model, surface.format);
    const outcomes = [undefined, ...given].map((ttl) => ({
      ttl,
      outcome: ttl ? host?.ttlOutcome(key, ttl, model) : host?.outcome(key, position ?? "content", model),
    }));
    const { outcome, ttl } = outcomes.find((each) => each.outcome?.value === "rejected") ?? {};
    return outcome && outcome.firmness !== "contested" ? { outcome, ttl } : undefined;
  };
  const models = modelsBehind(context, surface, key);
  const spelled = ttls.map(({ ttl }) => ttl);
  const refusers = models.filter((model) => refusalOf(model, spelled));
  if (refusers.length === 0 || refusers.length === models.length) return undefined;
  // Where every model of the request refuses it, no test is to blame.
  const fixed = destination.models.filter((model) => refusers.includes(model));
  if (
    destination.models.length > 0 &&
    (fixed.length === 0 || (destination.isDirect && fixed.length === destination.models.length))
  )
    return undefined;

  const conditions = placement.when;
  const values = [...new Set([...conditions, ...ttls.flatMap(({ when }) => when)].map(({ test }) => test))];
  // Code that strips markers, or tries again after an error, may be there for the models that refuse them.
  const retries = run
    .invocations()
    .some(({ moment }) => conditionsOf(moment).some(({ test, holds }) => holds && isOp(test, "raised")));
  const family = namesOf(models);
  const tests =
    removes || retries
      ? undefined
      : modelTestsIn(
          m,
          values,
          (text) => family.test(text),
          () => true,
        );
  const base = { origin: run.fn && spanOf(run.fn), through: [...m.ran].filter((fn) => fn !== run.fn).map(spanOf) };
  const unsure = { ...base, by: "nothing", test: undefined, refusals: [] } as const;
  if (!tests || tests.choices.size > 0) return unsure;
  if (fixed.length > 0) {
    const isSent = conditions.every((each) => isShapeTest(m, each.test) || isSwitch(each));
    const always = ttls.filter(({ when }) => when.length === 0).map(({ ttl }) => ttl);
    const refusals = fixed.flatMap((model) => {
      const refusal = isSent && refusalOf(model, always);
      return refusal ? [{ ...refusal, model, spelling: model.ids[0] ?? model.id, offered: undefined }] : [];
    });
    return { ...unsure, by: "choice", refusals };
  }
  const prefix = key === placement.key ? "" : (context.table.platform(surface.platform)?.prefixes[0] ?? "");
  const price = key === "cachePoint" ? priceIn(m, values) : undefined;
  const scenario = new Map([price, unsetTtlIn(m, values)].flatMap((term) => (term ? [[term, true] as const] : [])));
  const doubts = new Map<Value, boolean>();
  // With no test on the model, all ids fare alike.
  const evaluators = supposing(m, tests, scenario);
  const suppose = (id: string): Evaluator => evaluators(tests.tests.length > 0 ? id : "");
  const isSent = (evaluator: Evaluator, when: readonly Condition[]): boolean =>
    when.every(
      (each) => evaluator.holds([each]) ?? !memo(doubts, each.test, () => mayKnowModel(m, each, tests, request)),
    );
  const letsIn = (id: string): boolean => isSent(suppose(id), conditions);

  const listed = refusers.map((model): Recipient => {
    const route = model.platform === surface.platform ? prefix : context.table.platform(model.platform)?.prefixes[0];
    return { model, spelling: `${route ?? ""}${model.ids[0] ?? model.id}` };
  });
  // The project may have names of its own for the models, such as `amazon-nova-pro`.
  const named = tests.tests
    .flatMap(({ literals }) => literals)
    .flatMap(({ text }) =>
      refusers.filter(({ id }) => text.endsWith(id)).map((model): Recipient => ({ model, spelling: text })),
    );
  if (![...listed, ...named].some(({ spelling }) => letsIn(spelling))) return unsure;
  const offers = context.program.remember(`models offered on ${surface.platform}`, () =>
    offersOn(context, surface.platform),
  );
  const own = offers
    .filter(({ spelling }) => spelling.startsWith(prefix) && !isFromEnvironment(m, request))
    .map(({ spelling, model, at }): Recipient => ({ spelling, model, offered: at }));
  const stranger = suppose(prefix + STRANGER);
  const isReplaced = fallbackFilter(m, tests, request, stranger);
  const refusals = [...own, ...listed, ...named].flatMap(({ spelling, model, offered }): Refusal[] => {
    const evaluator = suppose(spelling);
    const given = ttls.filter(({ when }) => isSent(evaluator, when) && isDefault(evaluator, when));
    const refusal =
      isSent(evaluator, conditions) &&
      refusalOf(
        model,
        given.map(({ ttl }) => ttl),
      );
    return refusal && !isReplaced(spelling, evaluator) ? [{ ...refusal, spelling, model, offered }] : [];
  });

  const [first] = refusals;
  const admitting = tests.tests.find(
    ({ term }) => first && suppose(first.spelling).truth(term) === true && stranger.truth(term) !== true,
  );
  const test = (admitting ?? tests.tests[0])?.literals[0]?.at;
  if (!isSent(stranger, conditions)) return { ...base, by: "admits", test, refusals };
  if (price) return { ...base, by: "price", test: price.made.at, refusals };
  if (listed.some(({ model, spelling }) => model.caching?.value === "none" && !letsIn(spelling)))
    return { ...base, by: "excludes", test, refusals };
  const switches = conditions.flatMap((each) =>
    /cach/i.test(wordingOf(each)) && stranger.holds([each]) === undefined ? each : [],
  );
  // A switch for this very section or TTL leaves the choice to the user, and one that is handed in may hide a gate.
  const isDelegated = switches.some(
    (each) => /tool|ttl|retention/i.test(wordingOf(each)) || !isOwnSetting(m, each.test),
  );
  if (isDelegated || isVendorCode(context, placement.at)) return unsure;
  const [chosen] = switches;
  return { ...base, by: chosen ? "switch" : "nothing", test: chosen?.at ?? test, refusals };
}

/** LiteLLM turns `cache_control` into a cache point for Bedrock, the one platform where some models refuse it. */
function wireFormOf(
  { table }: Context,
  { key }: Placement,
  { surface, translator }: Destination,
): { key: string; surface: Surface } {
  const converse = key === "cache_control" && translator?.reads.includes(key) && table.surface("bedrock-converse");
  return converse ? { key: "cachePoint", surface: converse } : { key, surface };
}

/** Those of the surface's platform. Through a router, an option also gets to the other hosts of that vendor's models. */
function modelsBehind(context: Context, surface: Surface, key: string): Model[] {
  const { table } = context;
  const own = table.models(surface.platform).filter(({ vendor }) => (surface.vendor ?? vendor) === vendor);
  if (surface.directive(key)?.kind !== "option" || context.program.filesMentioning("litellm").length === 0) return own;
  const isRehosted = (model: Model): boolean =>
    model.platform !== surface.platform && model.vendor === surface.platform && model.caching?.value !== "none";
  return [...own, ...table.models().filter(isRehosted)];
}

/** The fixed TTLs that a directive can have, each with the conditions that pick it. */
function ttlsOf(m: Machine, { value }: Placement): { ttl: string; when: readonly Condition[] }[] {
  const fields = fieldsOf(m.peek(value));
  const given = fields ? fields.fields.get("ttl") : value;
  return (given ? cases(m, given, 8) : []).flatMap(({ value: each, when }) => {
    const ttl = stringOf(each.kind === "term" ? each.usual : each);
    return ttl === undefined ? [] : [{ ttl, when }];
  });
}

/** The conditions hold for this model unless the user asks for something else. */
function isDefault(evaluator: Evaluator, when: readonly Condition[]): boolean {
  return when.every((each) => evaluator.holds([each]) ?? saysUnset(each));
}

function saysUnset({ test, holds }: Condition): boolean {
  const [first, second] = test.kind === "term" ? test.args : [];
  if (isOp(test, "not") && first) return saysUnset({ test: first, holds: !holds, at: undefined });
  return (isOp(test, "~=") || isOp(test, "==")) && second && isNullish(second) ? holds : !holds;
}

function mayKnowModel(m: Machine, condition: Condition, tests: ModelTests, request: Invocation | undefined): boolean {
  const isId = (term: Term): boolean => term === request?.model || tests.unknowns.has(term);
  return (
    tests.bearsOn(condition.test) ||
    LOOKUP.test(wordingOf(condition)) ||
    findTerm(m, condition.test, (term) => isId(term) || (term.op !== "external" && LOOKUP.test(term.key))) !== undefined
  );
}

/** The name that a test reads. Its text is no guide, as one test in the code gives several conditions. */
function wordingOf({ test }: Condition): string {
  const names = (value: Value, depth: number): string[] => {
    if (value.kind === "choice")
      return depth > 0 ? [value.test, value.then, value.otherwise].flatMap((part) => names(part, depth - 1)) : [];
    if (value.kind !== "term") return [];
    return value.key || depth === 0 ? [value.key] : value.args.flatMap((arg) => names(arg, depth - 1));
  };
  return names(test, 3).join(" ");
}

/** An option that turns caching on as a whole, and says nothing of a provider or a model. */
export function isSwitch(condition: Condition): boolean {
  const wording = wordingOf(condition);
  return condition.holds && SWITCH.test(wording) && !LOOKUP.test(wording);
}

/** It is read from the object's own settings or from a global, not from an argument. */
function isOwnSetting(m: Machine, test: Value): boolean {
  return (
    findTerm(
      m,
      test,
      ({ op, key, fn }) => op === "param" && key !== "self" && !/^(constructor|__init__|)$/.test(fn?.name ?? ""),
    ) === undefined
  );
}

/** The test that an option for the TTL is not set, which leads to the code's own default. */
function unsetTtlIn(m: Machine, values: readonly Value[]): Term | undefined {
  return values.map((value) => unsetTtlOf(m, value)).find(Boolean);
}

function isUnsetTtl({ op, args: [option, other] }: Term): boolean {
  return op === "~=" && other !== undefined && isNullish(other) && option?.kind === "term" && /ttl/i.test(option.key);
}

function priceIn(m: Machine, values: readonly Value[]): Term | undefined {
  return values.map((value) => priceOf(m, value)).find(Boolean);
}

/** Its file, class or function is named for the one vendor that it serves. */
function isVendorCode({ program }: Context, { file, start }: Span): boolean {
  const module = program.module(file.path);
  const { fn, owner } = (module && program.routineAt(module, start)) ?? {};
  return /claude|anthropic/i.test([file.path, fn?.name, owner?.name].join(" "));
}

/** Whoever deploys the code picks one model for this request, whatever others the project names. */
function isFromEnvironment(m: Machine, request: Invocation | undefined): boolean {
  const model = request?.model && m.force(request.model);
  return model !== undefined && findTerm(m, model, isEnvironment) !== undefined;
}

/** Matches the family or vendor of any of these models. */
function namesOf(models: readonly Model[]): RegExp {
  const words = models.flatMap(({ id }) => /^[a-z]{3,}/.exec(id)?.[0] ?? []);
  return new RegExp(`(?<![a-z])(${anyName(words)})(?![a-z])`, "i");
}

function spanOf({ file, start, end }: Span): Span {
  return { file, start, end };
}
