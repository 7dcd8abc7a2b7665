import { ask, isShorter, spells } from "../../files/search.js";
import type { Collector, Context, Run } from "../collector.js";
import { anyName } from "../collector.js";
import { conventions } from "../../capabilities/directives.js";
import type { SourceFile, Span } from "../../files/source.js";
import type { FunctionDef, Module } from "../../ir/nodes.js";
import type { Machine } from "../../machine/machine.js";
import { isOp, stringOf } from "../../machine/values.js";
import { memo } from "../../program/memo.js";
import type { Program } from "../../program/program.js";
import { type Counted, countedIn, isCrowded, judgedByCallers } from "./callers.js";
import { readsMarker } from "./conditions.js";
import { Containment } from "./containment.js";
import { isMarkerKey } from "./detection.js";
import { directivesIn } from "./directives.js";
import { shapeOf } from "./inputs.js";
import type { ContentVisit } from "./losses/content-forms.js";
import { formLosses, visitsOf } from "./losses/content-forms.js";
import { followConverters, forwardsIn } from "./losses/forwards.js";
import { lossesIn } from "./losses/index.js";
import { strayOptionsIn } from "./option-bags.js";
import { placementsIn } from "./placements.js";
import type { RunMarkers } from "./run-markers.js";
import { markersOfRun } from "./run-markers.js";
import type { Destination, MarkerLoss, MarkerSites } from "./sites.js";
import { groupBy, identityOf, placeOf } from "./sites.js";
import type { Way } from "./twins.js";
import { twinsAmong, waysOf } from "./twins.js";
import { promptsOf, witnessesOf } from "./witness/index.js";

export type { MarkerSites } from "./sites.js";

interface Seen extends Omit<MarkerSites, "unmarkedTwins">, Counted {
  readonly ways: readonly Way[];
  /** The losses that this run sees not to happen. */
  readonly kept: readonly string[];
  readonly visits: readonly ContentVisit[];
}

const SEEDS = new RegExp(`\\b(?:${anyName(Object.keys(conventions.spellings))})\\b`);
/** In characters. A longer function holds the loops that matter itself, and its callers are costly to run. */
const HELPER_LENGTH = 2500;

export function collectMarkers(context: Context): Collector<Seen, MarkerSites> {
  const mentions = new WeakMap<SourceFile | FunctionDef, boolean>();
  const isAware = (code: SourceFile | FunctionDef): boolean => memo(mentions, code, () => spells(code, SEEDS));
  return {
    // A marker that another function made can be put inside a tool result.
    seeds: new RegExp(`${SEEDS.source}|\\btoolResult["']?:`),
    observe(run) {
      const { m, module, fn } = run;
      if (isAware(module.file) || run.distance > 0) followHelpers(context, run, isAware);
      const hasMarkers =
        writesMarker(m) ||
        [module, ...m.world.scopes.keys()].some((it) => isAware(it.file) && ask(it, hasMarkedConstant));
      const forwards = hasMarkers ? forwardsIn(m, placementsIn(m, new Containment(m))) : [];
      followConverters(m, forwards);
      const inRun = markersOfRun(context, run, hasMarkers);
      const directives = directivesIn(inRun);
      const { losses, kept } = lossesIn(inRun);
      // A helper that gave this run no marker may have been handed content that it cannot mark.
      const helpers = [...m.ran].filter((each) => each !== fn && isAware(each));
      const witnesses = witnessesOf(inRun, run.distance > 0 && helpers.length > 0 && forwards.length === 0);
      const markedPrompts = witnesses.flatMap((witness) => promptsOf(inRun, witness, witnesses));
      // A converter's callers show what becomes of the rest of the request.
      if (fn && (needsCallers(inRun) || ((markedPrompts.some(isCrowded) || forwards.length > 0) && run.distance < 2)))
        run.widen(fn);
      return {
        ways: waysOf(run, inRun.markers),
        directives,
        strayOptions: strayOptionsIn(inRun),
        markerLosses: losses,
        kept,
        visits: witnesses.flatMap((witness) => visitsOf(inRun, witness, isAware)),
        ...countedIn(inRun, witnesses, markedPrompts, helpers),
      };
    },
    combine,
  };
}

function writesMarker({ events }: Machine): boolean {
  return (
    events.stores.some(({ key }) => isMarkerKey(stringOf(key))) ||
    events.objects.some(({ fields }) => [...fields.keys()].some(isMarkerKey))
  );
}

function hasMarkedConstant({ body }: Module): boolean {
  return body.some((statement) => {
    const value = statement.kind === "declare" || statement.kind === "expr" ? statement.value : undefined;
    const isData = value !== undefined && value.kind !== "function" && value.kind !== "class";
    return isData && spells(value, SEEDS);
  });
}

const awareNames = (module: Module, program: Program): string[] =>
  program.routines(module).flatMap(({ fn }) => (spells(fn, SEEDS) ? fn.name : []));

/** Runs the calls that were put off and that go to a function which mentions a directive. */
function followHelpers({ program }: Context, { m }: Run, isAware: (code: SourceFile | FunctionDef) => boolean): void {
  const names = program.remember("functions that mention a directive", () => {
    const paths = new Set(Object.keys(conventions.spellings).flatMap((word) => program.filesMentioning(word)));
    const modules = [...paths].flatMap((path) => program.module(path) ?? []);
    return [...new Set(modules.flatMap((module) => ask(module, awareNames, program)))].sort();
  });
  for (const { key, result, node } of m.events.calls) {
    const isPutOff = result.kind === "term" && result.pending !== undefined;
    if (isPutOff && node && names.includes(key) && program.targetsOf(node).some(isAware)) m.force(result);
  }
}

/** A marker that reaches no request here is counted, and its history is kept or not, by the callers. */
function needsCallers({ m, run, markers }: RunMarkers): boolean {
  const isArgument = ({ route, holder }: RunMarkers["markers"][number]): boolean =>
    isOp(route.at(-1)?.parent ?? holder, "param") || isOp(shapeOf(m, holder).root, "param");
  if (markers.some((marker) => marker.value.kind !== "term" && isArgument(marker))) return run.distance < 2;
  // A helper that copies a marker from one argument to another says nothing of which blocks it is used for.
  const isOpen = markers.some(({ request, value }) => !request && (value.kind !== "term" || readsMarker(m, value)));
  return isOpen && run.distance === 0 && run.fn !== undefined && isShorter(run.fn, HELPER_LENGTH);
}

function combine(all: readonly Seen[]): MarkerSites {
  const kept = new Set(all.flatMap((seen) => seen.kept));
  const found = all.flatMap(({ markerLosses }) => markerLosses).filter((loss) => !kept.has(identityOf(loss)));
  // One run may list as a further branch what another, which saw less, reports alone.
  const listed = new Set(
    found.flatMap(({ kind, steps }) => (kind === "rebuilt" ? steps.slice(2).map(({ at }) => placeOf(at)) : [])),
  );
  const losses = found.filter(({ at }) => !listed.has(placeOf(at)));
  return {
    directives: preferSent(all.flatMap(({ directives }) => directives)),
    markedPrompts: judgedByCallers(all),
    unmarkedTwins: twinsAmong(all.flatMap(({ ways }) => ways)),
    strayOptions: all.flatMap(({ strayOptions }) => strayOptions),
    markerLosses: [
      ...preferSent(losses.filter(({ kind }) => kind !== "ttl")),
      ...perFile(losses.filter(({ kind }) => kind === "ttl")),
      ...formLosses(all.flatMap(({ visits }) => visits)),
    ],
  };
}

/** What a run saw on the way to a request overrules what another had to assume about the same place. */
function preferSent<Site extends { at: Span; destination: Destination }>(sites: readonly Site[]): Site[] {
  const sent = new Set(sites.filter(({ destination }) => destination.request).map(({ at }) => placeOf(at)));
  return sites.filter(({ at, destination }) => destination.request !== undefined || !sent.has(placeOf(at)));
}

/** One converter repeats the same constant marker for each kind of block. */
function perFile(losses: readonly MarkerLoss[]): MarkerLoss[] {
  const ordered = losses.toSorted((a, b) => a.doubts.length - b.doubts.length || a.at.start - b.at.start);
  return [...groupBy(ordered, ({ at }) => at.file).values()].flatMap(([first, ...others]) => {
    const places = new Map(others.map(({ at }) => [at.start, { at, label: "the same here" }]));
    if (first) places.delete(first.at.start);
    return first ? [{ ...first, steps: [...first.steps, ...places.values()] }] : [];
  });
}
