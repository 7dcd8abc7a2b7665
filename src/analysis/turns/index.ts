import type { Span } from "../../files/source.js";
import type { Collector, Context, Run } from "../collector.js";
import type { Machine } from "../../machine/machine.js";
import type { Moment } from "../../machine/values.js";
import { fieldAt } from "../../model/prompts/fields.js";
import { anchorsAmong, distinctAnchors } from "./anchors.js";
import type { Anchor, Fork, Keying, MissingKey, Rewrite, Sending, Switch, UnstableKey } from "./conversation.js";
import type { Opening } from "./forks.js";
import { forksAmong, openingOf } from "./forks.js";
import { isWithin } from "./hooks.js";
import { fieldsOf } from "./identity.js";
import { keyingsIn, missingKeysAmong } from "./keyings.js";
import { keysIn } from "./keys.js";
import { isInside } from "./lineage.js";
import type { Marking } from "./markings.js";
import { appliesOptions, markingsIn } from "./markings.js";
import { rewritesBefore, rewritesWithin } from "./rewrites.js";
import { directiveSeeds, editSeeds, wrapperSeeds } from "./seeds.js";
import type { Send } from "./send.js";
import { sendsOf } from "./sends.js";
import { switchesIn } from "./switches.js";
import { tailsIn } from "./tails.js";
import { keysWritten } from "./written-keys.js";

export interface TurnSites {
  readonly turns: {
    readonly rewrites: readonly Rewrite[];
    readonly switches: readonly Switch[];
    readonly forks: readonly Fork[];
    readonly keys: readonly UnstableKey[];
    readonly missingKeys: readonly MissingKey[];
    readonly anchors: readonly Anchor[];
    readonly sendings: readonly Sending[];
    /** Some code of the project asks for caching. */
    readonly usesMarkers: boolean;
  };
}

type Seen = Omit<TurnSites["turns"], "forks" | "missingKeys"> & {
  readonly openings: readonly Opening[];
  readonly keyings: readonly Keying[];
};

/** Adapters far below an entry point all see its edits, and have runs of their own for theirs. */
const DEEP_SENDS = 2;

export function collectTurns(context: Context): Collector<Seen, TurnSites> {
  const edits = editSeeds();
  const holdsEdit = new RegExp(edits);
  return {
    seeds: new RegExp(`${edits}|${wrapperSeeds()}|${directiveSeeds(context)}`),
    observe: (run) => observe(run, context, holdsEdit),
    combine: (seen) => ({
      turns: {
        rewrites: widest(seen.flatMap(({ rewrites }) => rewrites)).map((each) => sentElsewhere(each, seen)),
        switches: seen.flatMap(({ switches }) => switches),
        forks: forksAmong(seen.flatMap(({ openings }) => openings)),
        keys: settled(seen.flatMap(({ keys: each }) => each)),
        missingKeys: missingKeysAmong(seen.flatMap(({ keyings }) => keyings)),
        anchors: distinctAnchors(seen.flatMap(({ anchors }) => anchors)),
        sendings: seen.flatMap(({ sendings }) => sendings),
        usesMarkers: seen.some(({ usesMarkers }) => usesMarkers),
      },
    }),
  };
}

function observe(run: Run, context: Context, holdsEdit: RegExp): Seen {
  const { m, fn } = run;
  const sends = sendsOf(run, context);
  const written = keysWritten(m, sends);
  const markings = markingsIn(m, context);
  const marked = markings.map(({ moment }) => moment);
  const rewrites = distinctHistories(sends).flatMap((send) => rewritesBefore(run, send, marked));
  const edits = (each: Span): boolean => holdsEdit.test(each.file.text.slice(each.start, each.end));
  if (fn && sends.length === 0 && (edits(fn) || (run.distance > 0 && [...m.ran].some(edits))))
    rewrites.push(...rewritesWithin(run, marked));

  return {
    rewrites,
    switches: sends.flatMap((send) => switchesIn(m, send)),
    openings: sends.flatMap((send) => openingOf(run, send, sends) ?? []),
    keys: keysIn(run, context, written, sends),
    keyings: keyingsIn(run, sends, written),
    anchors: [...anchorsAmong(m, markings, sends), ...sends.flatMap((send) => tailsIn(m, send, markings))],
    sendings: sends.map((send) => sendingOf(m, context, send, markings)),
    usesMarkers: markings.length > 0 || m.events.calls.some(({ key }) => context.libraries.markers.has(key)),
  };
}

/** Retries and fallbacks send one list several times. A known request tells more about it than a wrapper does. */
function distinctHistories(sends: readonly Send[]): Send[] {
  const isRepeat = (send: Send, earlier: Send): boolean =>
    !send.hook &&
    send.history === earlier.history &&
    send.outlet.hasTools === earlier.outlet.hasTools &&
    (!send.invocation || send.outlet.at === earlier.outlet.at);
  const distinct = sends.filter((send, index) => !sends.slice(0, index).some((earlier) => isRepeat(send, earlier)));
  const deep = distinct
    .filter(({ moment, hook }) => !hook && moment.frame.depth > 1)
    .sort((one, other) => one.moment.frame.depth - other.moment.frame.depth);
  return distinct.filter((send) => deep.indexOf(send) < DEEP_SENDS);
}

function sendingOf(
  m: Machine,
  context: Context,
  { outlet, loops, hook, invocation, history }: Send,
  markings: readonly Marking[],
): Sending {
  const isStep = (moment: Moment): boolean =>
    hook ? outlet.inLoop && isWithin(moment.frame, hook.fn) : loops.some((loop) => isInside(moment.loop, loop));
  const marksEachStep =
    markings.some(({ moment }) => isStep(moment)) ||
    ((hook !== undefined || loops.length > 0) && appliesOptions(m, context, isStep));
  const isSet = (key: string): boolean =>
    (invocation?.options ?? []).some((holder) => fieldAt(m, holder, key) ?? fieldAt(m, holder, `extra_body.${key}`));
  return {
    outlet,
    marksEachStep,
    fields: fieldsOf(m, history),
    directives: (outlet.target?.surface?.keys ?? []).filter(isSet),
  };
}

function groupsOf<T extends { readonly at: Span }>(sites: readonly T[]): T[][] {
  const groups = new Map<string, T[]>();
  for (const site of sites) {
    const key = `${site.at.file.path}:${site.at.start}`;
    groups.set(key, [...(groups.get(key) ?? []), site]);
  }
  return [...groups.values()];
}

/** A run that sees the request overrules one that sees the edit alone, and a caller tells how often a helper runs. */
function widest(rewrites: readonly Rewrite[]): Rewrite[] {
  return groupsOf(rewrites).flatMap((group) => {
    const sent = group.filter(({ outlet }) => outlet);
    const kept = sent.length > 0 ? sent : group;
    const isOverruled = (site: Rewrite): boolean =>
      kept.some(
        (other) =>
          other.distance > site.distance && other.cadence !== "every-turn" && other.outlet?.at === site.outlet?.at,
      );
    return kept.filter((site) => site.cadence !== "rare" && !isOverruled(site));
  });
}

/** One method cuts the history that an object keeps, and another sends it. */
function sentElsewhere(rewrite: Rewrite, seen: readonly Seen[]): Rewrite {
  if (rewrite.fields.length === 0) return rewrite;
  const readers = seen
    .flatMap(({ sendings }) => sendings)
    .filter(({ fields }) => fields.some((field) => rewrite.fields.includes(field)));
  return { ...rewrite, outlet: (readers.find(({ outlet }) => outlet.hasTools) ?? readers[0])?.outlet };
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
