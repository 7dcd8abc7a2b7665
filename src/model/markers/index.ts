import { conventions } from "../../capabilities/directives.js";
import type { SourceFile } from "../../files/source.js";
import type { FunctionDef, Module } from "../../ir/nodes.js";
import type { Collector, Context, Run } from "../../analysis/collector.js";
import { anyName } from "../../analysis/collector.js";
import type { Machine } from "../../machine/machine.js";
import { isOp, stringOf } from "../../machine/values.js";
import { Containment } from "./containment.js";
import { directivesIn } from "./directives.js";
import { isDirectiveKey, readsMarker } from "./conditions.js";
import { shapeOf } from "./inputs.js";
import { followConverters, forwardsIn } from "./losses/forwards.js";
import { lossesIn } from "./losses/index.js";
import { ownMarkers } from "./losses/ttl.js";
import { strayOptionsIn } from "./option-bags.js";
import type { Handover } from "./piles.js";
import { handoversIn } from "./piles.js";
import { placementsIn } from "./placements.js";
import type { Scene } from "./scene.js";
import { isMarkerKey, sceneOf } from "./scene.js";
import type { Destination, MarkerLoss, MarkerSites, Tally } from "./sites.js";
import { identityOf, placeOf } from "./sites.js";
import { shortLoopsIn, talliesIn } from "./tallies.js";
import { ttlRisesIn } from "./ttl-order.js";
import type { Way } from "./twins.js";
import { twinsAmong, waysOf } from "./twins.js";

export type { MarkerSites } from "./sites.js";

interface Seen extends Omit<MarkerSites, "unmarkedTwins"> {
  readonly ways: readonly Way[];
  readonly isWidened: boolean;
  readonly shortLoops: readonly string[];
  readonly kept: readonly string[];
  readonly handovers: readonly Handover[];
  readonly own: readonly ("timed" | "plain")[];
}

const SEEDS = new RegExp(`\\b(?:${anyName(Object.keys(conventions.spellings))})\\b`);
/** Code that can misplace or lose a marker without naming one. */
const TOOL_RESULT = /\btoolResult["']?: \{/;
const JOINED_SYSTEM = /\bsystem\w* = (["'][^"']{0,4}["']\.join\(|[\w.]+\s*\.map\()/;
const COPIED_BAG = /\bproviderOptions: \w*(?:[pP]art|[mM]essage|msg|block|item|\b[a-z])\.providerOptions\b/;
const COPIED_SETTINGS = /\btemperature(?:: |=)\w+\??\.temperature\b/;
/** In characters. A longer function holds the loops that matter itself, and its callers are dear to run. */
const HELPER_LENGTH = 2500;
const HELPERS = /cache_?(control|point|marker|breakpoint)|prompt_?cach/i;

export function collectMarkers(context: Context): Collector<Seen, MarkerSites> {
  const mentions = new WeakMap<SourceFile | FunctionDef, boolean>();
  const isAware = (code: SourceFile | FunctionDef): boolean => {
    let found = mentions.get(code);
    if (found === undefined)
      mentions.set(code, (found = SEEDS.test("file" in code ? code.file.text.slice(code.start, code.end) : code.text)));
    return found;
  };
  return {
    seeds: new RegExp(
      [SEEDS, TOOL_RESULT, JOINED_SYSTEM, COPIED_BAG, COPIED_SETTINGS].map(({ source }) => source).join("|"),
    ),
    follows: HELPERS,
    observe(run) {
      const { m, module } = run;
      if (isAware(module.file)) followHelpers(context, run, isAware);
      const keys = directiveKeysIn(m);
      const modules = [module, ...m.world.scopes.keys()];
      const hasMarkers =
        keys.some(isMarkerKey) || modules.some((each) => isAware(each.file) && hasMarkedConstant(each));
      const forwards = hasMarkers ? forwardsIn(m, placementsIn(m, new Containment(m))) : [];
      followConverters(m, forwards);
      const scene = sceneOf(context, run, hasMarkers);
      // A converter's callers show what becomes of the rest of the request.
      if (run.fn && (needsCallers(scene) || (forwards.length > 0 && run.distance < 2))) run.widen(run.fn);
      const markerTallies = talliesIn(scene);
      if (run.fn && markerTallies.some(({ parameter }) => parameter) && run.distance < 2) run.widen(run.fn);
      const losses = lossesIn(scene);
      return {
        isWidened: run.distance > 0,
        shortLoops: run.distance > 0 ? shortLoopsIn(scene).map(placeOf) : [],
        ways: scene.markers.length > 0 || /cach/i.test(module.file.text) ? waysOf(run, scene.markers) : [],
        handovers: run.distance > 0 ? handoversIn(scene, isAware) : [],
        own: ownMarkers(scene),
        directives: directivesIn(scene),
        markerTallies,
        ttlRises: ttlRisesIn(scene),
        strayOptions: strayOptionsIn(scene),
        markerLosses: losses.found,
        kept: losses.kept,
      };
    },
    combine,
  };
}

function directiveKeysIn({ events }: Machine): string[] {
  const keys = events.stores.flatMap(({ key }) => stringOf(key) ?? []).filter(isDirectiveKey);
  for (const { fields } of events.objects) for (const key of fields.keys()) if (isDirectiveKey(key)) keys.push(key);
  return keys.map((key) => conventions.spellings[key] ?? key);
}

function hasMarkedConstant({ file, body }: Module): boolean {
  return body.some((statement) => {
    const value = statement.kind === "declare" || statement.kind === "expr" ? statement.value : undefined;
    return (
      value &&
      value.kind !== "function" &&
      value.kind !== "class" &&
      SEEDS.test(file.text.slice(value.start, value.end))
    );
  });
}

/** Runs the calls that were put off and that go to a function of the same file which mentions a directive. */
function followHelpers({ program }: Context, { m, module }: Run, isAware: (fn: FunctionDef) => boolean): void {
  const names = new Set(program.routines(module).flatMap(({ fn }) => (isAware(fn) ? [fn.name] : [])));
  for (const { key, result } of m.events.calls) if (names.has(key)) m.force(result);
}

/** A marker that reaches no request here is counted, and its history is kept or not, by the callers. */
function needsCallers({ m, run, markers }: Scene): boolean {
  const unsent = markers.filter(({ request, value }) => !request && value.kind !== "term");
  const changesArgument = unsent.some(({ route, holder }) => isOp(route.at(-1)?.parent ?? holder, "param"));
  const isHelper = run.fn !== undefined && run.fn.end - run.fn.start < HELPER_LENGTH;
  // A helper that copies a marker from one argument to another says nothing of which blocks it is used for.
  const isCopier =
    isHelper && markers.some(({ value }) => readsMarker(m, value) && isOp(shapeOf(m, value).root, "param"));
  if (isCopier && run.distance === 0) return true;
  return changesArgument ? run.distance < 2 : unsent.length > 0 && isHelper && run.distance === 0;
}

function combine(all: readonly Seen[]): MarkerSites {
  const own = new Set(all.flatMap((seen) => seen.own));
  // A project that sets its own markers, none of them with a TTL, has no TTL to lose.
  const mayHaveTtl = own.has("timed") || !own.has("plain");
  // A helper that marks all it is given does no harm if its callers give it little.
  const short = new Set(all.flatMap(({ shortLoops }) => shortLoops));
  const tallies = all.flatMap((seen) =>
    seen.markerTallies.filter(
      ({ kind, steps: [loop] }) => seen.isWidened || kind !== "each" || !loop || !short.has(placeOf(loop.at)),
    ),
  );
  const kept = new Set(all.flatMap((seen) => seen.kept));
  const found = all.flatMap(({ markerLosses }) => markerLosses).filter((loss) => !kept.has(identityOf(loss)));
  // One run may list as a further branch what another, which saw less, reports alone.
  const listed = new Set(
    found.flatMap(({ kind, steps }) => (kind === "rebuilt" ? steps.slice(2).map(({ at }) => placeOf(at)) : [])),
  );
  const losses = found.filter(({ at }) => !listed.has(placeOf(at)));
  return {
    directives: preferSent(all.flatMap(({ directives }) => directives)),
    markerTallies: oneEach(
      preferSent(
        withHistories(
          tallies,
          all.flatMap(({ handovers }) => handovers),
        ),
      ),
    ),
    unmarkedTwins: twinsAmong(all.flatMap(({ ways }) => ways)),
    ttlRises: all.flatMap(({ ttlRises }) => ttlRises),
    strayOptions: all.flatMap(({ strayOptions }) => strayOptions),
    markerLosses: [
      ...preferSent(losses.filter(({ kind }) => kind !== "ttl")),
      ...perFile(losses.filter(({ kind }) => kind === "ttl")).map((each) => ({ ...each, isSure: mayHaveTtl })),
    ],
  };
}

/** Markers on an argument pile up if some caller hands in a history that is kept. */
function withHistories(tallies: readonly Tally[], handovers: readonly Handover[]): Tally[] {
  return tallies.flatMap((tally) => {
    if (!tally.parameter) return tally;
    const place = placeOf(tally.parameter);
    const handover = handovers.find(({ parameter }) => placeOf(parameter) === place);
    const sent = tallies.find(({ at, destination }) => destination.request && placeOf(at) === placeOf(tally.at));
    return handover ? { ...tally, steps: handover.steps, destination: (sent ?? tally).destination } : [];
  });
}

/** What a run saw on the way to a request overrules what another had to assume about the same place. */
function preferSent<Site extends Pick<Tally, "at"> & { destination: Destination }>(sites: readonly Site[]): Site[] {
  const sent = new Set(sites.filter(({ destination }) => destination.request).map(({ at }) => placeOf(at)));
  return sites.filter(({ at, destination }) => destination.request !== undefined || !sent.has(placeOf(at)));
}

/** The branches of one loop, or the markers that one file piles up, are one defect. */
function oneEach(tallies: readonly Tally[]): Tally[] {
  const chosen = new Map<string, Tally>();
  for (const tally of tallies) {
    const place = placeOf(tally.kind === "sum" ? tally.at : (tally.steps[0]?.at ?? tally.at));
    const cause = `${tally.key} ${tally.kind === "pile" ? tally.at.file.path : place}`;
    const rival = chosen.get(cause);
    if (!rival || (rival.doubt && !tally.doubt) || (!tally.doubt && tally.count > rival.count))
      chosen.set(cause, tally);
  }
  return [...chosen.values()];
}

/** One converter repeats the same constant marker for each kind of block. */
function perFile(losses: readonly MarkerLoss[]): MarkerLoss[] {
  const files = new Map<SourceFile, MarkerLoss>();
  for (const loss of losses.toSorted((a, b) => a.at.start - b.at.start)) {
    const first = files.get(loss.at.file) ?? loss;
    const isNew = first.at.start !== loss.at.start && first.steps.every(({ at }) => at.start !== loss.at.start);
    files.set(
      loss.at.file,
      isNew ? { ...first, steps: [...first.steps, { at: loss.at, label: "the same here" }] } : first,
    );
  }
  return [...files.values()];
}
