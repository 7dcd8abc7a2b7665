// A function that marks too much of a made-up conversation is judged by what the runs from its callers show.
import type { Span } from "../../files/source.js";
import { contains } from "../../flow/control.js";
import type { FunctionDef } from "../../ir/nodes.js";
import { callsAbove, framesOf } from "../../machine/frames.js";
import type { Moment } from "../../machine/values.js";
import { loopsBetween } from "../../machine/values.js";
import { isForOtherVendors } from "./destinations.js";
import { mayTakeOff } from "./removers.js";
import type { RunMarkers } from "./run-markers.js";
import type { MarkedPrompt } from "./sites.js";
import { assumed, groupBy, placeOf } from "./sites.js";
import type { Witness } from "./witness/run.js";
import { MANY } from "./witness/sample.js";

/** What one run shows of the number of markers. All strings are places. */
export interface Counted {
  readonly markedPrompts: readonly MarkedPrompt[];
  /** The calls of the entry point. */
  readonly callers: readonly string[];
  /** The calls through which this run's witnesses have shown how many markers there are. */
  readonly followed: readonly string[];
  /** Its markers, and the calls through which it got to them, each with code beside them that takes markers off. */
  readonly trimmed: readonly { readonly place: string; readonly remover: string }[];
  /** The code that takes markers off, and that its witnesses have run. */
  readonly removers: readonly string[];
  /** The code that places a marker for the models of other vendors than its own. */
  readonly foreign: readonly string[];
}

export function isCrowded({ markers }: MarkedPrompt): boolean {
  return markers.length > 4;
}

export function countedIn(
  inRun: RunMarkers,
  witnesses: readonly Witness[],
  markedPrompts: readonly MarkedPrompt[],
  helpers: readonly FunctionDef[],
): Counted {
  const { context, run, m } = inRun;
  const moments = inRun.markers.map(({ moment }) => moment);
  const marking = new Set(moments.flatMap(({ frame }) => framesOf(frame).map(({ fn }) => fn)));
  const removers = helpers.filter((each) => !marking.has(each) && mayTakeOff(inRun, each));
  const isExcessSeen = markedPrompts.some((prompt) => isCrowded(prompt) && prompt.doubts.length === 0);
  const places = isExcessSeen ? [] : [...callsTo(moments), ...moments.map(({ at }) => placeOf(at))];
  // A call that the function leads to itself is a step of its loop, and shows nothing of who starts it.
  const isInCycle = (call: Span): boolean =>
    witnesses.some(({ m: { ran } }) => [...ran].some((it) => contains(it, call)));
  const callers = run.fn && markedPrompts.some(isCrowded) ? context.program.callersOf(run.fn) : [];
  return {
    markedPrompts,
    callers: callers.filter((call) => !isInCycle(call)).map(placeOf),
    followed: markedPrompts.some(isCrowded) || !isCutShort(inRun, witnesses) ? callsTo(sentBy(witnesses)) : [],
    trimmed: removers.flatMap((fn) => places.map((place) => ({ place, remover: placeOf(fn) }))),
    removers: removers.filter((fn) => witnesses.some((it) => it.isMarked && it.m.ran.has(fn))).map(placeOf),
    foreign: inRun.placements.filter((it) => isForOtherVendors(context, m, it)).map(({ moment }) => placeOf(moment.at)),
  };
}

function callsTo(moments: readonly Moment[]): string[] {
  return [...new Set(moments.flatMap(({ frame }) => callsAbove(frame)).map(placeOf))];
}

function sentBy(witnesses: readonly Witness[]): Moment[] {
  return witnesses.flatMap(({ snapshots }) => snapshots).flatMap(({ markers }) => markers.map(({ moment }) => moment));
}

/**
 * The witnesses did not see a list at its full length: they found nothing in one whose elements get a marker, as in a
 * registry that other code fills, or they soon left the loop that adds to it.
 */
function isCutShort({ m, markers }: RunMarkers, witnesses: readonly Witness[]): boolean {
  const passes = (moment: Moment): string[] => loopsBetween(moment.loop, undefined).map(({ at }) => placeOf(at));
  const entered = new Set(sentBy(witnesses).flatMap(passes));
  const hasLasted = witnesses.some(({ snapshots }) => snapshots.length >= MANY - 1);
  return markers.some(({ moment }) => {
    const own = moment.loop;
    if (!own) return false;
    if (!own.unrolled && !entered.has(placeOf(own.at))) return true;
    const outer = loopsBetween(own.parent, undefined);
    const grows = m.events.appends.some(
      ({ target, moment: { loop } }) =>
        target.kind === "list" && loopsBetween(loop, target.made.loop).some((it) => outer.includes(it)),
    );
    return grows && !hasLasted;
  });
}

/** A function is not judged on made-up arguments where the runs from all its callers show the real ones. */
export function judgedByCallers(all: readonly Counted[]): MarkedPrompt[] {
  const followed = new Set(all.flatMap((seen) => seen.followed));
  const trimmed = groupBy(
    all.flatMap((seen) => seen.trimmed),
    ({ place }) => place,
  );
  const foreign = new Set(all.flatMap((seen) => seen.foreign));
  return all.flatMap(({ markedPrompts, callers, removers }) => {
    if (callers.length > 0 && callers.every((call) => followed.has(call))) return [];
    return markedPrompts.map((prompt): MarkedPrompt => {
      const { markers, destination } = prompt;
      // A caller that sends nothing shows no more than the one that takes the markers off before it sends.
      const own = destination.request ? [] : markers.map(({ at }) => placeOf(at));
      const isTrimmed = [...callers, ...own].some((place) =>
        trimmed.get(place)?.some(({ remover }) => !removers.includes(remover)),
      );
      const isOpen = destination.models.length === 0 && !(destination.request && destination.surface.markerLimit);
      const isForeign = isOpen && markers.every(({ at }) => foreign.has(placeOf(at)));
      const doubts = markers
        .slice(0, 1)
        .flatMap(({ at }) => [
          ...assumed("flow", at, isTrimmed && "a caller also runs code that takes markers off"),
          ...assumed(
            "provider",
            at,
            isForeign && "these markers are for another vendor's models, whose limit may differ",
          ),
        ]);
      return { ...prompt, doubts: [...prompt.doubts, ...doubts] };
    });
  });
}
