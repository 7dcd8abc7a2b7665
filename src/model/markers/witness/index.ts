// Counting markers takes a real execution: loops, counters, copies and removals all have a say in what is sent.
import { conventions } from "../../../capabilities/directives.js";
import type { Span } from "../../../files/source.js";
import type { Doubt } from "../../../findings/finding.js";
import type { FunctionDef } from "../../../ir/nodes.js";
import { cases } from "../../../machine/cases.js";
import { framesOf } from "../../../machine/frames.js";
import type { Machine } from "../../../machine/machine.js";
import { settleNow } from "../../../machine/oracle.js";
import type { Condition, Frame, Loop, Moment, Term } from "../../../machine/values.js";
import { isOp, loopsBetween, stringOf } from "../../../machine/values.js";
import type { Program } from "../../../program/program.js";
import type { Context } from "../../collector.js";
import { conditionsOf, findTerm, readsMarker, search } from "../conditions.js";
import { destinationOf } from "../destinations.js";
import { directiveKey, isMarkerKey, markerReplacerIn, removesMarkers } from "../detection.js";
import { sendsAll } from "../option-bags.js";
import type { Placement } from "../placements.js";
import { fieldsOf, isLeftOut, labelOf } from "../placements.js";
import { mayTakeOff } from "../removers.js";
import type { RunMarkers } from "../run-markers.js";
import type { MarkedPrompt, SentMarker } from "../sites.js";
import { assumed, groupBy, placeOf } from "../sites.js";
import { extend, keyOf, plansFor } from "./plan.js";
import type { Found } from "./reading.js";
import type { Snapshot } from "./run.js";
import { Witness } from "./run.js";
import type { Form } from "./sample.js";
import { MANY } from "./sample.js";

/** With a marker on every twentieth message, this many turns pass the limit. */
const LONG_CONVERSATION = 55;
/** A conversation this many times as long shows whether the markers grow with it. */
const LONGER = 4;
/** For all the witnesses of a run that has markers, and of one that only calls code which knows of them. */
const STEPS = { marking: 12_000, other: 2_000 } as const;

/** The executions that show what becomes of a run's own markers. None where it has just a few, in fixed places. */
export function witnessesOf(inRun: RunMarkers, isHelped: boolean): Witness[] {
  const { m, run, context } = inRun;
  const own = inRun.placements.filter(({ key, value }) => isMarkerKey(key) && !readsMarker(m, value));
  const mayMove = ({ moment, isStore, routes }: Placement): boolean =>
    isStore ||
    moment.loop !== undefined ||
    routes.length > 1 ||
    routes.flat().some(({ key, moment: held }) => key === "content" || held.loop);
  const timed = own.flatMap((placement) => withLongTtl(m, placement));
  if (!isHelped && own.length <= 3 && timed.length === 0 && !own.some(mayMove)) return [];
  // The run from a function that marks copies and sends them has shown all that its callers could.
  const isSentBelow = inRun.markers.every(({ request, isStore, moment }) => {
    const senders = request?.call ? framesOf(request.moment.frame).filter(({ depth }) => depth > 1) : [];
    return !isStore && framesOf(moment.frame).some((frame) => senders.includes(frame));
  });
  if (inRun.markers.length > 0 && isSentBelow) return [];

  const onRoutes = ({ when, routes: [route = []] }: Placement): Condition[] => [
    ...when,
    ...route.flatMap((it) => it.when),
  ];
  const wanted = [...timed, ...own.map(onRoutes)];
  const removals = m.events.deletes.filter(({ key }) => isMarkerKey(stringOf(key)));
  const extra = [...removals, ...run.invocations()].map(({ moment }) => conditionsOf(moment));
  const asks = (isAsked: ReturnType<typeof search>): boolean => wanted.flat().some(({ test }) => isAsked(m, test));
  const hasSystem = wanted.flat().some(({ test, holds }) => holds && asksForSystem(m, test));
  const turns = asks(asksForMultiple) ? LONG_CONVERSATION : MANY;
  const isNear = (moment: Moment): boolean => framesOf(moment.frame).filter(({ fn }) => fn?.name).length <= 2;
  const asksInLoop = (isAsked: ReturnType<typeof search>): boolean =>
    own.some((placement) => onRoutes(placement).some(({ test }) => isAsked(m, test)) && placement.moment.loop);
  const forms: Form[] = [
    ...(asksInLoop(asksForResult) ? (["result"] as const) : []),
    ...(asksInLoop(asksForTool) ? (["tool"] as const) : []),
    ...(asks(asksForForm) ? (["string"] as const) : []),
    ...(own.some(({ isStore, moment }) => isNear(moment) && (isStore || moment.loop)) ? (["blocks"] as const) : []),
  ];
  // A setting that every marker needs turns caching on. The others choose among markers.
  const needs = wanted.map((when) => extend(m, new Map(), when));
  const witnesses: Witness[] = [];
  let steps = own.length > 0 ? STEPS.marking : STEPS.other;
  for (const [rank, plan] of plansFor(m, [...wanted, []], extra).entries()) {
    const choices = new Set([...plan.keys()].filter((key) => needs.some((each) => each?.has(key) === false)));
    for (const form of ["list" as const, ...(rank === 0 ? forms : [])]) {
      // Where the list of blocks got no marker at a caller, its other forms say nothing new.
      if (steps <= 0 || (form !== "list" && run.distance > 0 && !witnesses[0]?.isMarked)) continue;
      const witness = new Witness(context, run, plan, { form, turns, hasSystem, choices, isFirst: rank === 0 });
      steps -= witness.execute(steps);
      witnesses.push(witness);
    }
  }
  const spaced = turns === MANY ? witnesses.find(mayBeSpaced) : undefined;
  if (spaced && steps > spaced.m.steps * LONGER) {
    const longer = new Witness(context, run, spaced.plan, { ...spaced.options, turns: MANY * LONGER });
    longer.execute(steps);
    if (mostOf(longer) > mostOf(spaced)) witnesses.push(longer);
  }
  return witnesses;
}

function mostOf({ snapshots }: Witness): number {
  return Math.max(0, ...snapshots.map(({ markers }) => markers.length));
}

/** A loop that marks a few of the sample's messages may mark the last few, or one in every few. */
function mayBeSpaced(witness: Witness): boolean {
  const repeats = ({ markers }: Snapshot): boolean => {
    const places = markers.flatMap(({ moment }) => (moment.loop ? placeOf(moment.at) : []));
    return new Set(places).size < places.length;
  };
  return witness.sample.conversations.size > 0 && mostOf(witness) <= 4 && witness.snapshots.some(repeats);
}

const asksForSystem = search(
  ({ op, key, args }) => (op === "is" && key === "SystemMessage") || (op === "==" && stringOf(args[1]) === "system"),
);
const asksForResult = search(({ op, args }) => op === "==" && stringOf(args[1]) === "tool_result");
const asksForTool = search(
  ({ op, key, args }) =>
    (op === "is" && key === "ToolMessage") || (op === "==" && /^tool(Result)?$/.test(stringOf(args[1]) ?? "")),
);
const asksForMultiple = search(({ op }) => op === "%");
const asksForForm = search(({ op, key }) => op === "is" && (key === "string" || key === "list"));

/** The conditions under which a marker has another TTL than the default. */
function withLongTtl(m: Machine, { value, when }: Placement): Condition[][] {
  const ttl = fieldsOf(value)?.fields.get("ttl");
  const long = (ttl ? cases(m, ttl, 8) : []).filter((it) => !isLeftOut(it.value) && stringOf(it.value) !== "5m");
  return long.slice(0, 1).map((each) => [...when, ...each.when]);
}

/** Whether what was found is a marker, and not the sample's absent one handed on. */
function isReal({ m, sample }: Witness, { value }: Found): boolean {
  const known = settleNow(m, value);
  return known.kind === "term" && !fieldsOf(known) ? !sample.kindOf(known) && !known.made.loop : !!fieldsOf(known);
}

/** For each place that a witness sends from, its prompt with the most markers. */
export function promptsOf(inRun: RunMarkers, witness: Witness, all: readonly Witness[]): MarkedPrompt[] {
  const fullest = new Map<string, MarkedPrompt>();
  for (const snapshot of witness.snapshots) {
    const real = snapshot.markers.filter((found) => isReal(witness, found));
    for (const [key = "", found] of groupBy(real, ({ spelling }) => directiveKey(spelling))) {
      const [first] = found;
      const place = `${key} ${placeOf(snapshot.moment.at)}`;
      if (!first || found.length <= (fullest.get(place)?.markers.length ?? 0)) continue;
      const destination = destinationOf(inRun.context, key, first.moment.at, snapshot.request);
      const markers = describe(inRun.context, witness, snapshot, found);
      const doubts = [
        ...removalDoubts(inRun, witness, snapshot, found),
        ...(isOneLoopEnough(markers)
          ? []
          : [...optionDoubts(witness, snapshot, found), ...formDoubts(witness, found, all)]),
      ];
      const history = witness.histories.find(({ resolved }) => resolved?.kind === "list")?.made.at;
      const isByOption = witness.plan.size > 0;
      if (destination) fullest.set(place, { key, destination, markers, doubts, history, isByOption });
    }
  }
  return [...fullest.values()];
}

function describe({ program }: Context, witness: Witness, snapshot: Snapshot, all: readonly Found[]): SentMarker[] {
  const { m, guessedLoops, rounds, options } = witness;
  const sending = loopsBetween(snapshot.moment.loop, undefined).map(({ at }) => placeOf(at));
  const originOf = ({ moment }: Found): string =>
    [moment.at, ...framesOf(moment.frame).flatMap(({ site }) => site ?? [])].map(placeOf).join();
  const origins = all.map(originOf);
  const counted = countedAmong(program, m, all);
  const hasRoles = m.events.reads.some(({ key }) => key === "role");
  return all.flatMap((found, place): SentMarker[] => {
    const { moment, holder, list } = found;
    const alike = all.filter((_, other) => origins[other] === origins[place]);
    const loops = loopsBetween(moment.loop, undefined).filter(({ at }) => !sending.includes(placeOf(at)));
    // What a guessed test let through in one pass, it may not let through in the next.
    if (found !== alike[0] && loops.some(({ at }) => guessedLoops.has(placeOf(at)))) return [];
    const loop = loops.find((each) =>
      alike.some((other) => !loopsBetween(other.moment.loop, undefined).includes(each)),
    );
    const isTool = conventions.toolFields.some((key) => holder.fields.has(key));
    const section = found.section ?? (isTool ? "tools" : undefined);
    const isBlock = found.isNested || section === "system" || (!section && !(hasRoles && holder.fields.has("role")));
    const isLong = loop?.source?.kind !== "list" || loop.source.items.length >= MANY;
    // System blocks are one list, even where each is sent as a message of its own.
    const isBeside = (other: Found): boolean =>
      other.list === list || (section === "system" && other.section === section);
    const isShared = all.some((other, at) => other.moment.at === moment.at && origins[at] !== origins[place]);
    const given = fieldsOf(settleNow(m, found.value))?.fields.get("ttl");
    const ttl = given && settleNow(m, given);
    return [
      {
        at: moment.at,
        site: loop ? siteIn(loop, moment) : (isShared && moment.frame.site) || moment.at,
        origin: origins[place] ?? "",
        order: moment.time,
        loop: loop?.at,
        round: rounds.filter((time) => time <= moment.time).length,
        section,
        blockType: labelOf(m, holder, "type"),
        ttl: !options.isFirst ? "unknown" : !ttl || isLeftOut(ttl) ? "default" : (stringOf(ttl) ?? "option"),
        isCounted: counted.includes(found),
        isExtraBlock: loop !== undefined && isBlock && isLong && alike.find(isBeside) !== found,
      },
    ];
  });
}

/** One request goes to one provider, and a message's options stand for those of its last part. */
function countedAmong(program: Program, m: Machine, all: readonly Found[]): Found[] {
  const sent = all.filter(({ within, spelling, moment }) => {
    const provider = within.at(-1);
    return provider ? sendsAll(program, provider, moment.at) : spelling === directiveKey(spelling);
  });
  const providerOf = ({ within }: Found): string | undefined => within.at(-1);
  const [fullest = []] = [...groupBy(sent.filter(providerOf), providerOf).values()].sort((a, b) => b.length - a.length);
  const isOnLastPart = ({ holder }: Found): boolean => {
    const content = holder.fields.get("content");
    const parts = content && m.peek(content);
    const last = parts?.kind === "list" ? parts.items.at(-1) : undefined;
    return last !== undefined && fullest.some((other) => other.holder === m.peek(last.value));
  };
  return [...sent.filter((found) => !providerOf(found)), ...fullest.filter((found) => !isOnLastPart(found))];
}

/** The line in a loop's own function that leads to the marker. */
function siteIn(loop: Loop, moment: Moment): Span {
  const calls = framesOf(moment.frame).filter((frame) => loopsBetween(frame.loop, undefined).includes(loop));
  const isCallback = ({ site, fn }: Frame): boolean =>
    site !== undefined && placeOf(site) === placeOf(loop.at) && !fn?.name;
  return calls.findLast((frame) => !isCallback(frame))?.site ?? moment.at;
}

/** Markers that stay behind in the sample's blocks, and not where its content is a string, may never stay behind. */
function formDoubts({ sample, rounds }: Witness, found: readonly Found[], all: readonly Witness[]): Doubt[] {
  const [sentAt = Infinity] = rounds.length > 1 ? rounds : [];
  const kept = found.filter(({ moment }) => moment.time > sentAt);
  const counts = all.find(({ options }) => options.form === "string")?.snapshots.map(({ markers }) => markers.length);
  const isOfForm = counts !== undefined && Math.max(...counts) <= (counts[0] ?? 0) + 1;
  const [first] = isOfForm && kept.every(({ holder }) => sample.kindOf(holder)) ? kept : [];
  return first ? assumed("source", first.moment.at, "no code is seen to give this history messages with blocks") : [];
}

/** `queue.popleft().pop("cache_control")`: what a library's container hands out may be any block that was put in. */
function removesFromUnknown(m: Machine): boolean {
  return m.events.deletes.some(({ key, target }) => {
    const holder = m.peek(target);
    const [source] = isOp(holder, "index") || isOp(holder, "element") ? holder.args : [holder];
    return isMarkerKey(stringOf(key)) && source !== undefined && isOp(m.peek(source), "call");
  });
}

function removalDoubts(
  inRun: RunMarkers,
  witness: Witness,
  { request, moment }: Snapshot,
  found: readonly Found[],
): Doubt[] {
  const { m } = witness;
  const last = found.reduce(
    (latest, each) => (each.moment.time > latest.time ? each.moment : latest),
    found[0]?.moment ?? moment,
  );
  const marking = new Set(found.flatMap((each) => framesOf(each.moment.frame).map(({ fn }) => fn)));
  const ranAfter = (fn: FunctionDef): boolean =>
    m.events.results.some((it) => it.fn === fn && it.moment.time > last.time);
  const ran = [...new Set([...inRun.m.ran, ...m.ran])];
  const remover =
    ran.find(
      (fn) =>
        !marking.has(fn) &&
        (m.ran.has(fn) ? !request?.call && ranAfter(fn) && removesMarkers(fn) : mayTakeOff(inRun, fn)),
    ) ??
    markerReplacerIn(
      m.program.facts,
      [inRun.run.fn ?? inRun.run.module, ...ran].flatMap(({ body }) => body),
    );
  if (!remover && !removesFromUnknown(inRun.m)) return [];
  const text = "other code on the way takes markers off, and was not followed to the request";
  return [{ link: "flow", strength: "assumed", at: last.at, text, ...(remover && { definition: remover }) }];
}

/** One line marks more elements than any provider takes, within one call, so no other marker or its option is needed. */
function isOneLoopEnough(markers: readonly SentMarker[]): boolean {
  const certain = markers.filter(({ isExtraBlock }) => !isExtraBlock);
  return [...groupBy(certain, ({ origin, round }) => `${round} ${origin}`).values()].some(
    (it) => it.length >= MANY - 1,
  );
}

function optionDoubts(
  { m, switches, options, rounds }: Witness,
  { moment }: Snapshot,
  found: readonly Found[],
): Doubt[] {
  // A text that is there or not is no option, and an argument may differ from one call to the next.
  const isText = (term: Term): boolean => found.some(({ holder }) => findTerm(m, holder, (part) => part === term));
  const free = [...switches].filter((term) => !term.resolved && !isText(term));
  const [first] = free;
  const isPerCall = rounds.length > 1 && !moment.loop && free.some((term) => isOp(term, "param"));
  const isOpen = isPerCall || free.filter((term) => options.choices.has(keyOf(term))).length > 1;
  return first && isOpen
    ? assumed("source", first.made.at, "no caller is seen to turn on all the options that this takes")
    : [];
}
