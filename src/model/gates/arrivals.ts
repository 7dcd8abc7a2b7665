// Which ids get to a gate: those that its callers, its declared type and the request behind it allow.
import type { Table } from "../../capabilities/table.js";
import { stringIn } from "../../ir/access.js";
import type { Expr, Param } from "../../ir/nodes.js";
import { leaves } from "../../machine/cases.js";
import { conditionsSince } from "../../machine/conditions.js";
import type { Machine } from "../../machine/machine.js";
import { alternatives, typeOf } from "../../machine/types.js";
import type { Term } from "../../machine/values.js";
import { argumentsFor } from "../../program/arguments.js";
import type { Facts } from "../../program/facts.js";
import { type Source, valueSource } from "../../program/symbol-table.js";
import { type Catalogue, WORLDWIDE } from "./catalogue.js";
import type { SwitchRun } from "./controls.js";
import type { ModelTests } from "./model-tests.js";
import type { Trial } from "./trials.js";

export interface Arrivals {
  /** The models that flow or a declared type brings to the test. */
  readonly models: ReadonlySet<string>;
  /** Nothing else can come. */
  readonly isClosed: boolean;
}

export function arrivalsAt(m: Machine, { unknowns }: ModelTests, catalogue: Catalogue): Arrivals {
  const { facts } = m.program;
  const each = [...unknowns].map((term) => {
    const typed = typeOf(m, term);
    const options = typed ? alternatives(m, typed).map(({ ref }) => ref) : [];
    const declared = options.flatMap((ref) =>
      ref.kind === "literal" && typeof ref.value === "string" ? ref.value : [],
    );
    const source = sourceOf(term);
    const passed = (source ? facts.origins(source) : []).flatMap(
      (it) => (it.kind === "literal" && stringIn(it.expr)) || [],
    );
    const isListed = declared.length > 0 && options.every(({ kind }) => kind === "literal");
    return { ids: [...declared, ...passed], isClosed: isListed || (source !== undefined && isFixed(facts, source)) };
  });
  const models = each
    .flatMap(({ ids }) => ids)
    .flatMap((id) => catalogue.meanings(id).flatMap(({ model }) => model?.id ?? []));
  return { models: new Set(models), isClosed: each.length > 0 && each.every(({ isClosed }) => isClosed) };
}

function sourceOf({ op, fn, made: { at } }: Term): Source | undefined {
  if (op === "param")
    return fn?.params.includes(at as Param) ? { kind: "parameter", fn, param: at as Param, steps: [] } : undefined;
  return "kind" in at && (at.kind === "member" || at.kind === "call") ? valueSource(at as Expr) : undefined;
}

/** It is a literal, or is picked from a table of them, in every call. */
function isFixed(facts: Facts, source: Source, seen: readonly object[] = []): boolean {
  const { symbols } = facts;
  if (source.steps.length > 0) return false;
  if (source.kind === "parameter") {
    const { fn, param } = source;
    const calls = seen.includes(fn) ? [] : facts.callersOf(fn);
    return (
      calls.length > 0 &&
      calls.flatMap((call) => argumentsFor(call, fn, param, symbols)).every((it) => isFixed(facts, it, [...seen, fn]))
    );
  }
  const { value } = source;
  const all = (parts: readonly Expr[]): boolean => parts.every((part) => isFixed(facts, valueSource(part), seen));
  const target = symbols.targetOf(value);
  if (target?.kind === "variable") {
    const [only, ...others] = target.variable.definitions;
    return (
      only !== undefined &&
      others.length === 0 &&
      "steps" in only &&
      !seen.includes(only) &&
      isFixed(facts, only, [...seen, only])
    );
  }
  if (value.kind === "index" || value.kind === "member") return all([value.object]);
  if (value.kind === "conditional") return all([value.then, value.otherwise]);
  return value.kind === "object" ? all(value.entries.map((entry) => entry.value)) : value.kind === "literal";
}

/** Tells whether the test that keeps an id from the marker also keeps it from the request, and so only picks a provider. */
export function routerFilter(
  run: SwitchRun,
  tests: ModelTests,
  passing: readonly Trial[],
): (refused: Trial) => boolean {
  const requests = run.requests().map(({ moment, library, target, call }) => {
    const conditions = conditionsSince(moment.path, undefined).filter(({ test }) => tests.bearsOn(test));
    const isServed = passing.some(({ evaluator }) => evaluator.holds(conditions) !== false);
    return { conditions, isServed, call, api: `${library.name} ${target.format} ${target.surface?.platform}` };
  });
  return ({ evaluator }) => {
    const open = requests.filter(({ conditions }) => evaluator.holds(conditions) !== false);
    // Beside a request that serves every model, a body behind the gate is only its marked copy.
    const isShared = open.some(({ isServed }) => isServed);
    const closed = requests.filter((it) => it.isServed && !open.includes(it) && (it.call !== undefined || !isShared));
    return closed.length > 0 && !open.some(({ api }) => closed.some((request) => request.api === api));
  };
}

/** The one platform that a gate serves: that of the requests in its function, or the only one that takes its marker. */
export function platformOf(run: SwitchRun, table: Table): string | undefined {
  const taking = table.surfaces().filter((surface) => run.ways.every(({ by }) => surface.directive(by.marker.name)));
  const known = [run.requests().map(({ target }) => target.surface?.platform), taking.map(({ platform }) => platform)];
  return known.find((platforms) => new Set(platforms).size === 1 && platforms[0] !== undefined)?.[0];
}

/** Tells the ids that fail for their spelling alone, although that spelling gets to the gate. */
export function spellingFilter(
  { m, requests }: SwitchRun,
  { unknowns }: ModelTests,
  passing: readonly Trial[],
  platform: string | undefined,
): (refused: Trial) => boolean {
  // A request that is handed the very id which the gate tests shows how the id is spelled there.
  const takers = requests().filter(
    ({ model }) => model && leaves(m, model, 8).some((leaf) => unknowns.has(leaf as Term)),
  );
  const isDirect = takers.some(({ target }) => platform !== undefined && target.surface?.platform === platform);
  const isRouted = takers.some(({ call, target }) => call && target.format === undefined);
  return ({ spelling, model, style, route, spelledAt, arrives }) => {
    const same = passing.filter((each) => each.model?.id === model?.id);
    if (same.length === 0) return false;
    if (arrives || (isRouted && spelledAt && route.includes("/"))) return true;
    const routes = new Set(same.filter((each) => each.style === style).map((each) => each.route));
    if (isDirect && style === platform && !route.includes("/"))
      return route === "" ? routes.size === 0 : routes.has("") || routes.has(route);
    // A test that takes one region prefix off is handed them all.
    return route === "<region>" && routes.has(route) && (spelling.startsWith(WORLDWIDE) || spelledAt !== undefined);
  };
}
