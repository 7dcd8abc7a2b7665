import { loadAdapters } from "../../capabilities/adapters.js";
import type { Span } from "../../files/source.js";
import type { Collector, Context } from "../../analysis/collector.js";
import { anyName } from "../../analysis/collector.js";
import { seedOffsets } from "../../machine/entries.js";
import type { Arrival } from "./arrivals.js";
import { arrivalsIn, keyOf, withArrivals } from "./arrivals.js";
import { Catalogue } from "./catalogue.js";
import type { SeenGate } from "./gate.js";
import { Names, SUPPORT, switchesNear } from "./names.js";
import type { SeenGates } from "./observe.js";
import { observe } from "./observe.js";
import { providerGatesOf } from "./providers.js";
import type { Send } from "./sends.js";
import { sendOf } from "./sends.js";
import type { Effect, GateSites } from "./site.js";

export type * from "./site.js";

interface Seen extends SeenGates {
  readonly arrivals: readonly Arrival[];
  readonly sends: readonly Send[];
}

export function collectGates(context: Context): Collector<Seen, GateSites> {
  const adapters = loadAdapters();
  const names = new Names(context, adapters.otherMarkers);
  const catalogue = new Catalogue(context, names);
  return {
    seeds: new RegExp(`${SUPPORT.source}|${switchesNear(catalogue.words)}|${anyName(names.markers)}`),
    follows: SUPPORT,
    observe: (run) => ({
      ...observe(run, context, catalogue, names),
      arrivals: arrivalsIn(run),
      sends: run.invocations().map((invocation) => sendOf(run, invocation, context, adapters)),
    }),
    combine: (seen) => combine(seen, context, catalogue, names),
  };
}

/** Text is searched, not values, so that a marker on a path that was not understood counts too. */
function markerNamesIn({ program }: Context, { markers }: Names): { path: string; name: string }[] {
  const pattern = new RegExp(`(?:${anyName(markers)})\\b`, "g");
  return program.project.sources.flatMap((path) =>
    program.remember(`marker names in ${path}`, () => {
      const file = program.project.read(path);
      const nameAt = (at: number): string => /\w+/.exec(file?.text.slice(at, at + 60) ?? "")?.[0] ?? "";
      return file ? seedOffsets(file, [pattern]).map((at) => ({ path, name: nameAt(at) })) : [];
    }),
  );
}

function combine(seen: readonly Seen[], context: Context, catalogue: Catalogue, names: Names): GateSites {
  const written = markerNamesIn(context, names);
  const markerNames = new Map<string, number>();
  for (const { name } of written) markerNames.set(name, (markerNames.get(name) ?? 0) + 1);
  const vendorTests = firstOfEach(
    seen.flatMap(({ vendorTest }) => vendorTest ?? []),
    ({ at }) => keyOf(at),
  );
  const arrivals = seen.flatMap((each) => each.arrivals);
  const isTested = ({ entry }: SeenGate): boolean => seen.some(({ tested }) => tested.has(keyOf(entry)));
  const isRead = (name: string): boolean => seen.some(({ guards }) => guards.has(name));
  // `useCache` may be about any cache, until a marker is seen to depend on it.
  const isAboutMarkers = ({ kind, name, isField }: Effect): boolean =>
    kind === "marker" ||
    isRead(name) ||
    (!isField && (SUPPORT.test(name) || /caching|control|point|ttl/i.test(name) || kind === "predicate"));
  const sightings = seen
    .flatMap((each) => each.gates)
    .filter((gate) => isAboutMarkers(gate.effect) && (gate.effect.kind !== "list" || !isTested(gate)))
    .map((gate) => withArrivals(gate, arrivals));
  const gates = firstOfEach(sightings, ({ place }) => keyOf(place)).map(({ place }) =>
    joined(sightings.filter((gate) => keyOf(gate.place) === keyOf(place))),
  );
  const rows = seen.flatMap((each) => each.rows).filter(({ flag }) => isGuard(flag));
  function isGuard(flag: string): boolean {
    return isRead(flag) || sightings.some(({ list }) => list === flag);
  }
  return {
    gates: markerNames.size > 0 ? gates.map((gate) => withPlaces(gate, catalogue)) : [],
    providerGates: providerGatesOf(vendorTests, [...new Set(written.map(({ path }) => path))], context, catalogue),
    modelRows: firstOfEach(
      rows.filter(({ state }) => state !== "on" || markerNames.has("cachePoint")),
      ({ at }) => keyOf(at),
    ),
    unknownModels: firstOfEach(
      seen.flatMap((each) => each.unknownModels),
      ({ id }) => id,
    ),
    sends: firstOfEach(
      seen.flatMap((each) => each.sends).toSorted((a, b) => b.choices.length - a.choices.length),
      ({ at }) => keyOf(at),
    ),
    markerNames,
  };
}

function withPlaces(gate: SeenGate, catalogue: Catalogue): SeenGate {
  const mentions = catalogue.mentions();
  const outcomes = gate.outcomes.map((outcome) =>
    outcome.mention && !outcome.mention.at ? { ...outcome, mention: mentions.get(outcome.spelling) } : outcome,
  );
  return { ...gate, outcomes };
}

/** The outcomes of the run that knew most about a gate, with the marker that any run saw it control. */
function joined(all: readonly SeenGate[]): SeenGate {
  const sightings = all.every(({ effect }) => effect.isTtl) ? all : all.filter(({ effect }) => !effect.isTtl);
  const rank = ({ knowsPlatform, owner }: SeenGate): number => 2 * Number(knowsPlatform) + Number(owner !== undefined);
  const best = sightings.reduce((one, other) => (rank(other) > rank(one) ? other : one));
  const { effect, test } = sightings.find((gate) => gate.effect.kind === "marker") ?? best;
  return {
    ...best,
    effect,
    test,
    purpose: sightings.some((gate) => gate.purpose === "caching") ? "caching" : best.purpose,
  };
}

function firstOfEach<T extends { readonly at: Span }>(all: readonly T[], key: (each: T) => string): T[] {
  const keys = new Set<string>();
  return all.filter((each) => !keys.has(key(each)) && keys.add(key(each)));
}
