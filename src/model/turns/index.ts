// Collects what conversations change between requests. Flow says which functions handle a history; runs say what they do.
import { spells } from "../../files/search.js";
import type { Collector, Context, Run } from "../collector.js";
import type { Span } from "../../files/source.js";
import { type Histories, historiesByFile } from "../../flow/histories.js";
import type { Machine } from "../../machine/machine.js";
import type { Frame, Moment, Value } from "../../machine/values.js";
import { sameData } from "../../program/answers.js";
import { memo } from "../../program/memo.js";
import { anchorsAmong, distinctAnchors } from "./anchors.js";
import type { Anchor, Fork, Outlet, Rewrite, Switch, UnstableKey } from "./conversation.js";
import { forksAmong, type Opening, openingOf } from "./forks.js";
import { keysIn } from "./keys.js";
import { contentsOf, holdersAbove, isInside, isSamePlace, isWithin } from "./lineage.js";
import { markingsIn } from "./markings.js";
import { type Reaching, rewritesIn } from "./rewrites.js";
import type { Send } from "./send.js";
import { sendsOf } from "./sends.js";
import { directiveSeeds, startsIn } from "./starts.js";
import { switchesIn } from "./switches.js";
import { tailsIn } from "./tails.js";

export interface TurnSites {
  readonly turns: {
    readonly outlets: readonly Outlet[];
    readonly rewrites: readonly Rewrite[];
    readonly switches: readonly Switch[];
    readonly forks: readonly Fork[];
    readonly keys: readonly UnstableKey[];
    readonly anchors: readonly Anchor[];
    /** The markers that are written in system messages. */
    readonly systemMarkers: readonly Span[];
  };
}

type Seen = Omit<TurnSites["turns"], "forks"> & { readonly openings: readonly Opening[] };

/** Adapters far below an entry point all see its edits, and have runs of their own for theirs. */
const DEEP_SENDS = 2;

export function collectTurns(context: Context): Collector<Seen, TurnSites> {
  const { program, libraries } = context;
  const histories = historiesByFile(program, libraries);
  const starts = program.answers.derived((path: string) => startsIn(program, path, histories), sameData);
  const seeds = directiveSeeds(libraries);
  return {
    seeds,
    starts,
    observe(run) {
      const { m, fn, module, distance } = run;
      const sends = sendsOf(run, context, histories);
      followHelpers(run, seeds);
      const markings = markingsIn(m, context);
      const isStart = starts(module.file.path).some(({ offset }) => !fn || (fn.start <= offset && offset < fn.end));
      // A far caller that sends a request has its edits found on the way to that request.
      const reaching =
        isStart || distance === 1 || (distance > 1 && sends.length === 0) ? reachingIn(m, histories) : [];
      const marks = ({ hook, outlet, loops }: Send): boolean =>
        markings.some(({ moment }) =>
          hook ? outlet?.inLoop && isWithin(moment.frame, hook.fn) : loops.some((loop) => isInside(moment.loop, loop)),
        );
      const marksHistory = ({ history }: Send): boolean =>
        markings.some(
          ({ targets, isOfSystem, isPassedOn }) =>
            !isOfSystem &&
            !isPassedOn &&
            targets.some((target) =>
              holdersAbove(m, target).some((each) => history.has(each) || contentsOf(m, history).has(each)),
            ),
        );
      // Where a caller's markers are relayed, one that is not made on the spot may be one of them.
      const relays = markings.some(({ isPassedOn }) => isPassedOn);
      const placed = markings.filter(({ isOwn }) => isOwn || !relays);
      const marked = markings.map(({ moment }) => moment);
      return {
        outlets: sends.flatMap((send) =>
          send.outlet
            ? {
                ...send.outlet,
                marksEachStep: marks(send),
                marksHistory: marksHistory(send),
                marksBefore: placed.some(({ moment }) => isBefore(moment, send)),
              }
            : [],
        ),
        rewrites: rewritesIn(run, distinctHistories(sends), reaching, marked),
        switches: sends.flatMap((send) => switchesIn(m, send)),
        openings: sends.flatMap((send) => openingOf(m, send, sends) ?? []),
        systemMarkers: markings.flatMap(({ isOfSystem, moment }) => (isOfSystem ? moment.at : [])),
        keys: keysIn(run, context, sends),
        anchors: [
          ...anchorsAmong(m, markings, (frame) => requestsFrom(frame, sends, histories)),
          ...sends.flatMap((send) => tailsIn(m, send, markings)),
        ],
      };
    },
    combine: (seen) => ({
      turns: {
        outlets: distinctOutlets(seen.flatMap(({ outlets }) => outlets)),
        rewrites: widest(seen.flatMap(({ rewrites }) => rewrites)),
        switches: seen.flatMap(({ switches }) => switches),
        forks: forksAmong(seen.flatMap(({ openings }) => openings)),
        systemMarkers: [...new Set(seen.flatMap(({ systemMarkers }) => systemMarkers))],
        keys: settled(seen.flatMap(({ keys }) => keys)),
        anchors: distinctAnchors(seen.flatMap(({ anchors }) => anchors)),
      },
    }),
  };
}

function isBefore({ time, loop }: Moment, { moment, loops }: Send): boolean {
  return time < moment.time && !loops.some((each) => isInside(loop, each));
}

/** Runs the calls that were put off and that go to a function of the same file which sets a marker or a key. */
function followHelpers({ m, module }: Run, seeds: RegExp): void {
  const pending = m.events.calls.filter(
    ({ result, args }) => args.length > 0 && result.kind === "term" && result.pending,
  );
  const routines = m.program.routines(module).filter(({ fn }) => pending.some(({ key }) => key === fn.name));
  for (const { fn } of routines.filter((it) => spells(it.fn, seeds)))
    for (const { key, result } of pending) if (key === fn.name) m.force(result);
}

/** The requests that get the messages of a running function, or else of the nearest caller that has any. */
function requestsFrom(frame: Frame | undefined, sends: readonly Send[], histories: Histories): Span[] {
  const { fn } = frame ?? {};
  if (!frame) return sends.flatMap(({ requests }) => requests);
  const places = fn
    ? histories(fn.file.path).places.filter(({ start, end }) => fn.start <= start && end <= fn.end)
    : [];
  const own = [...places, ...sends.filter(({ moment }) => moment.frame === frame)].flatMap(({ requests }) => requests);
  return own.length > 0 ? [...new Set(own)] : requestsFrom(frame.parent, sends, histories);
}

/** The lists of a run that were made at a place which reaches a request. */
function reachingIn(m: Machine, histories: Histories): Reaching[] {
  const { bindings, stores, deletes, outputs } = m.events;
  const held = [...bindings, ...stores, ...outputs].map(({ value }) => value);
  const armsOf = (value: Value): Value[] =>
    value.kind === "choice" && value.size < 8 ? [value.then, value.otherwise].flatMap(armsOf) : [value];
  return [...new Set([...held, ...[...stores, ...deletes].map(({ target }) => target)].flatMap(armsOf))].flatMap(
    (value) => {
      const at = value.kind === "term" || value.kind === "list" ? value.made.at : undefined;
      const place = at && histories(at.file.path).places.find((each) => isSamePlace(each, at));
      return place ? { value, place } : [];
    },
  );
}

/** Retries and fallbacks send one list several times. */
function distinctHistories(sends: readonly Send[]): Send[] {
  const distinct = sends.filter(
    (send, index) =>
      !sends.slice(0, index).some((it) => it.history === send.history && it.requests[0] === send.requests[0]),
  );
  const deep = distinct
    .filter(({ moment, hook }) => !hook && moment.frame.depth > 1)
    .sort((one, other) => one.moment.frame.depth - other.moment.frame.depth);
  return distinct.filter((send) => send.history.size > 0 && deep.indexOf(send) < DEEP_SENDS);
}

function groupsOf<T extends { readonly at: Span }>(sites: readonly T[]): T[][] {
  const groups = new Map<string, T[]>();
  for (const site of sites) memo(groups, `${site.at.file.path}:${site.at.start}`, () => []).push(site);
  return [...groups.values()];
}

/** Many runs see one request in the same way. */
function distinctOutlets(outlets: readonly Outlet[]): Outlet[] {
  const keyOf = ({ at, request, target, ...rest }: Outlet): string =>
    JSON.stringify([at.file.path, at.start, request?.start, target?.ids, target?.surface?.platform, rest]);
  return [...new Map(outlets.map((outlet) => [keyOf(outlet), outlet])).values()];
}

/** A run that sends the messages overrules one that sees the edit alone, and a caller tells how often a helper runs. */
function widest(rewrites: readonly Rewrite[]): Rewrite[] {
  return groupsOf(rewrites).flatMap((group) => {
    const kept = group.some(({ isSent }) => isSent) ? group.filter(({ isSent }) => isSent) : group;
    const isOverruled = ({ depth }: Rewrite): boolean =>
      kept.some((it) => it.depth > depth && it.cadence !== "every-turn");
    const isBeforeLoop = kept.some((it) => it.isBeforeLoop) && kept.every((it) => it.isBeforeLoop || !it.inLoop);
    return kept.flatMap((site) => (site.cadence === "rare" || isOverruled(site) ? [] : { ...site, isBeforeLoop }));
  });
}

function settled(keys: readonly UnstableKey[]): UnstableKey[] {
  return groupsOf(keys).flatMap((group) => {
    const isMadeOnce = group.some(({ made }) => made === "once");
    // A caller that gives no id may have no conversation.
    const needsLoop = group.some(({ isFallback }) => isFallback);
    const isCertain = ({ made, inLoop, isFallback }: UnstableKey): boolean =>
      made === "per-request" && (inLoop || isFallback || !needsLoop);
    return group.filter((key) => isCertain(key) || (key.made === "unknown" && !isMadeOnce));
  });
}
