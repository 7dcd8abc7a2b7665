import type { Span } from "../../files/source.js";
import { cases, leaves } from "../../machine/cases.js";
import { Evaluator } from "../../machine/concrete.js";
import { conditionsSince } from "../../machine/conditions.js";
import type { Machine } from "../../machine/machine.js";
import {
  type Condition,
  isMany,
  isOp,
  type Item,
  type Loop,
  type Moment,
  numberOf,
  type Term,
  type Value,
} from "../../machine/values.js";
import {
  atomsOf,
  blocksOf,
  holdersAbove,
  inputsOf,
  isRange,
  isWithin,
  lineageOf,
  loopsAround,
  overlaps,
  runningLoops,
} from "./lineage.js";
import type { Marking } from "./markings.js";
import { isCounter, ordering, runsBackward } from "./measures.js";
import type { Lookup, Place, Places } from "./places.js";
import { ALL_ROLES, evaluatorFor, type Role, roleOf } from "./roles.js";

/** How the message that gets a marker is chosen. */
export interface Selection {
  /** Undefined where it is not chosen by its place. */
  readonly side: Place["side"] | undefined;
  /** What chooses the place. */
  readonly at: Span;
  readonly conditions: readonly Condition[];
  readonly roles: readonly Role[];
  /** The terms that read a message's role. */
  readonly asked: readonly Term[];
  readonly isStretch?: boolean | undefined;
  /** The roles in the list, where the run has built its messages. */
  readonly present: readonly string[] | undefined;
}

/** How many of the reads before a marker are tried as the one that chose its message. */
const LOOKUPS = 12;
/** How many of the comparisons on the way to a marker are tried, from the nearest. */
const ATOMS = 32;

export function selectionOf(m: Machine, places: Places, marking: Marking): Selection {
  const { moment } = marking;
  const own = conditionsSince(moment.path, undefined).filter((each) => !isOfAnother(m, each, marking));
  const built = amongBuilt(m, places, marking, own);
  if (built) return built;
  const { joint, compared } = placesOf(m, places, marking, own);
  const found = [...joint, ...compared];
  const place = found.find(({ side }) => side === "newest") ?? found[0];
  const shared = [...own, ...joint.flatMap((each) => each.conditions)];
  // Comparisons may be joined by `or`, so each is a way of its own to be marked.
  const ways = compared.length > 0 ? compared.map((each) => [...shared, ...each.conditions]) : [shared];
  const asked: Term[] = [];
  const isPossible = (role: Role): boolean => ways.some((way) => evaluatorFor(m, role, asked).holds(way) !== false);
  const roles = place ? ALL_ROLES.filter(isPossible) : [];
  return {
    side: place?.side,
    at: place?.at ?? moment.at,
    conditions: ways.flat(),
    roles,
    asked,
    isStretch: place?.isStretch,
    present: undefined,
  };
}

/** A caller's test on the role of some other message than the marked one. */
function isOfAnother(m: Machine, { test }: Condition, { moment, targets }: Marking): boolean {
  const [message] = atomsOf(m, test).flatMap(({ args: [read] }) =>
    isOp(read, "member") && read.key === "role" ? read.args : [],
  );
  if (!isOp(message, "index") || !moment.frame.fn || isWithin(message.made.frame, moment.frame.fn)) return false;
  const holders = targets.flatMap((target) => holdersAbove(m, target));
  // The last message is another one once the list has been shortened.
  const isShortened = m.events.deletes.some(
    ({ target, key, moment: { time } }) =>
      numberOf(key) === -1 &&
      time > message.made.time &&
      time < moment.time &&
      lineageOf(m, target).has(message.args[0] ?? message),
  );
  return (isShortened || !holders.includes(message)) && holders.some((each) => isOp(each, "index"));
}

/** The last block of a message says nothing about which message it is. */
function isOfBlocks(m: Machine, list: Value | undefined): boolean {
  const lists = list ? [...lineageOf(m, list)].slice(0, 3).flatMap((each) => holdersAbove(m, each)) : [];
  return lists.some((each) => isOp(each, "member") && (each.key === "content" || each.key === "parts"));
}

/** The list whose length a counting loop starts from or stops at. */
function lengthBehind(m: Machine, { source, test = source }: Loop): Value | undefined {
  return [...inputsOf(m, test ? [test] : [], ({ op }) => op === "len")].find((each) => isOp(each, "len"))?.args[0];
}

function isOverMessages(m: Machine, loop: Loop): boolean {
  return !isOfBlocks(m, loop.source && !isRange(loop.source) ? loop.source : lengthBehind(m, loop));
}

function placesOf(
  m: Machine,
  places: Places,
  { moment, targets, slots, isOwn }: Marking,
  own: readonly Condition[],
): { joint: Place[]; compared: Place[] } {
  const around = runningLoops(moment.loop);
  const loops = around.filter((loop) => isOverMessages(m, loop));
  const holders = targets.flatMap((target) => holdersAbove(m, target));
  const isMessage = (holder: Value): boolean =>
    (isOp(holder, "index") || isOp(holder, "element")) && !isOfBlocks(m, holder.args[0]);
  // A caller's loop over some other list chooses no message.
  const choosing = loops.filter(
    (loop) => loop.depth >= moment.frame.depth || holders.some((each) => isOp(each, "element") && each.loop === loop),
  );
  const slices = [...holders, ...choosing.flatMap(({ source }) => source ?? [])].filter(
    (each) => isOp(each, "slice") && !isOfBlocks(m, each),
  );
  const atoms = loops.length === 0 ? [] : [...new Set(own.flatMap(({ test }) => atomsOf(m, test)))].slice(-ATOMS);
  const found = [
    ...loops.flatMap((loop): Place[] =>
      runsBackward(m, loop) ? [{ side: "newest", at: loop.at, conditions: [] }] : [],
    ),
    ...holders.filter(isMessage).map((holder) => places.ofElement(holder, around)),
    ...(holders.some(isMessage) ? [] : slots.map(({ key, at }) => places.ofKey(key, at))),
    ...slices.map((slice) => places.ofSlice(slice)),
  ].filter((place) => place !== undefined);
  const compared = atoms.flatMap((atom) => {
    const place = places.comparedIn(atom, loops)?.place;
    return place && isChosen(m, atom, own) ? place : [];
  });
  const isUnplaced = found.length + compared.length === 0;
  return { joint: isUnplaced && isOwn ? cappedFromStart(m, loops, moment, own) : found, compared };
}

/** A comparison that only keeps some message from being marked does not choose one. */
function isChosen(m: Machine, atom: Term, conditions: readonly Condition[]): boolean {
  if (atom.op !== "==" && atom.op !== "in") return true;
  const own = conditions.filter(({ test }) => atomsOf(m, test).includes(atom));
  return new Evaluator(m, (term) => (term === atom ? { value: true } : undefined)).holds(own) !== false;
}

/** A loop from the oldest message that stops marking after one, or after a count. */
function cappedFromStart(m: Machine, loops: readonly Loop[], moment: Moment, own: readonly Condition[]): Place[] {
  const loop = loops.find(({ source, unrolled }) => source && !unrolled);
  if (!loop) return [];
  const stops = loop.exits.some(
    ({ path, time }) => time > moment.time && conditionsSince(path, moment.path).length === 0,
  );
  const isCounted = own.some((condition) => {
    const { greater, lesser } = ordering(m, condition) ?? {};
    const isCount = (side: Value): boolean =>
      isCounter(m, side) &&
      leaves(m, side, 4).some((each) => isOp(each, "carried") && loops.some((one) => one === each.loop));
    if (!greater || !lesser) return false;
    return isCount(lesser) ? numberOf(m.force(greater)) !== undefined : isCount(greater) && numberOf(lesser) === 0;
  });
  return stops || isCounted ? [{ side: "oldest", at: loop.at, conditions: [] }] : [];
}

/** The choice among messages that the run has built. Tests of their roles are settled, and leave no term to ask. */
function amongBuilt(
  m: Machine,
  places: Places,
  marking: Marking,
  conditions: readonly Condition[],
): Selection | undefined {
  const { moment, targets } = marking;
  const holders = new Set(targets.flatMap((target) => holdersAbove(m, target)));
  const holds = (message: Value): boolean =>
    roleOf(m, message) !== undefined && overlaps(blocksOf(m, message), holders);
  const selection = (
    place: Pick<Place, "side" | "at">,
    chosen: readonly Value[],
    items: readonly Item[],
  ): Selection => ({
    side: place.side,
    at: place.at,
    conditions,
    roles: ALL_ROLES.filter((role) => chosen.some((message) => roleOf(m, message) === role)),
    asked: [],
    present: items.flatMap(({ value }) => leaves(m, value, 4).map((each) => roleOf(m, each) ?? "")),
  });
  if (holders.size === 0) return undefined;
  const isNear = ({ moment: { time, frame } }: Lookup): boolean =>
    time < moment.time && (frame === moment.frame || frame === moment.frame.parent);
  for (const { result, items, place } of places.lookups.filter(isNear).reverse().slice(0, LOOKUPS)) {
    // A list with no history in it is a fixed part of the prompt.
    if (!items.some(isMany)) continue;
    const candidates = cases(m, m.peek(result), 16).filter(({ value }) => holds(value));
    const found = candidates.length > 0 ? place() : undefined;
    if (!found) continue;
    const chosen = candidates.filter(({ when }) => supposing(m, when).holds(conditions) !== false);
    return selection(
      found,
      chosen.map(({ value }) => value),
      items,
    );
  }
  const loop = loopsAround(moment.loop).find(({ item }) => item && holds(m.peek(item.value)));
  if (!loop?.item || loop.source?.kind !== "list" || !loop.source.items.some(isMany) || !runsBackward(m, loop))
    return undefined;
  return selection({ side: "newest", at: loop.at }, [m.peek(loop.item.value)], loop.source.items);
}

function supposing(m: Machine, conditions: readonly Condition[]): Evaluator {
  return new Evaluator(m, (term) => {
    const known = conditions.find(({ test }) => test === term);
    return known && { value: known.holds };
  });
}
