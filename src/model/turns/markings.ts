import type { Context } from "../collector.js";
import type { Span } from "../../files/source.js";
import { leaves } from "../../machine/cases.js";
import { conditionsSince } from "../../machine/conditions.js";
import type { StoreEvent } from "../../machine/events.js";
import type { Machine } from "../../machine/machine.js";
import { isNullish, isOp, type Moment, type Obj, stringOf, type Value } from "../../machine/values.js";
import { memo } from "../../program/memo.js";
import { isOptionBag, markersOn } from "../markers/detection.js";
import { holdersAbove } from "./lineage.js";
import { ALL_ROLES, evaluatorFor, roleOf } from "./roles.js";

/** A place that writes a marker. */
export interface Marking {
  readonly moment: Moment;
  /** The object that holds the marker's key. */
  readonly holder: Value;
  /** What it is written on or put into, and what the marked block or message is a copy of. */
  readonly targets: readonly Value[];
  /** The indices under which the marked message is stored into a list. */
  readonly slots: readonly { readonly key: Value; readonly at: Span }[];
  /** It stands in a system message. */
  readonly isOfSystem: boolean;
  /** The marker is made here. */
  readonly isOwn: boolean;
  /** It is copied from the block or message that a converter was given. */
  readonly isPassedOn: boolean;
}

/** From a framework's options up to the message that holds them. */
const NESTING = 5;

export function markingsIn(m: Machine, context: Context): Marking[] {
  const written = writtenIn(m, context);
  if (written.length === 0) return [];
  const [parents, puts] = [parentsIn(m), putsIn(m)];
  const byRole = ALL_ROLES.map((role) => evaluatorFor(m, role));
  return written.map(({ moment, holder, marker }) => {
    const carriers = [holder];
    for (const carrier of carriers) {
      const isMessage = carrier.kind === "object" && carrier.fields.has("role");
      if (!isMessage && carriers.length <= NESTING) carriers.push(...(parents.get(carrier) ?? []));
    }
    const own = carriers.flatMap((carrier) => puts.get(carrier) ?? []).filter((put) => put.moment.time >= moment.time);
    const originals = carriers.flatMap((carrier) => (carrier.kind === "object" ? carrier.rest : []));
    return {
      moment,
      holder,
      targets: [holder, ...own.map(({ target }) => target), ...originals],
      slots: own.flatMap(({ key, moment: { at } }) => (key && stringOf(key) === undefined ? [{ key, at }] : [])),
      isOfSystem:
        carriers.some((carrier) => roleOf(m, carrier) === "system") ||
        byRole.every((evaluator) => evaluator.holds(conditionsSince(moment.path, undefined)) === false),
      isPassedOn: marker !== undefined && isCopied(m, marker, context),
      isOwn: !marker || m.peek(marker).kind === "object",
    };
  });
}

/** A marker that is a constant of a module is written wherever that constant is used. */
function writtenIn(m: Machine, { libraries }: Context): { moment: Moment; holder: Value; marker?: Value }[] {
  const { stores, appends, objects } = m.events;
  const isShared = (holder: Obj): boolean => markersOn(m, holder).some(({ written }) => written.frame.quiet);
  const stored = stores.flatMap(({ key, value, target, moment }) => {
    const name = stringOf(key) ?? "";
    if (libraries.markers.has(name)) return isNullish(value) ? [] : [{ moment, holder: target, marker: value }];
    const holder = target.kind === "term" ? m.known.overlays.get(target) : undefined;
    return holder && isOptionBag(name) && isShared(holder) ? [{ moment, holder: target }] : [];
  });
  const literal = objects.flatMap((holder) =>
    markersOn(m, holder, libraries)
      .filter(({ within, written }) => within.length === 0 || written.frame.quiet)
      .map(({ value, written }) => ({ moment: written.frame.quiet ? holder.made : written, holder, marker: value })),
  );
  const pushed = appends.flatMap(({ items, moment }) =>
    items.flatMap(({ value }) => {
      const holder = m.peek(value);
      return holder.kind === "object" && holder.fields.size === 1 && isShared(holder) ? [{ moment, holder }] : [];
    }),
  );
  return [...stored, ...literal, ...pushed];
}

function isCopied(m: Machine, marker: Value, { libraries }: Context): boolean {
  const isOfItem = (each: Value): boolean => isOp(each, "element") || isOp(each, "index") || each.kind === "object";
  return leaves(m, marker, 4).some(
    (leaf) => isOp(leaf, "member") && libraries.markers.has(leaf.key) && holdersAbove(m, leaf).some(isOfItem),
  );
}

/** The objects that a value is or lists, as far as they are known without more work. */
function objectsIn(m: Machine, given: Value, depth = 3): Value[] {
  const value = m.peek(given);
  if (value.kind === "object") return [value];
  if (depth === 0) return [];
  const inner =
    value.kind === "choice"
      ? [value.then, value.otherwise]
      : value.kind === "list"
        ? value.items.slice(-3).map((entry) => entry.value)
        : [];
  return inner.flatMap((each) => objectsIn(m, each, depth - 1));
}

function parentsIn(m: Machine): Map<Value, Obj[]> {
  const parents = new Map<Value, Obj[]>();
  for (const parent of m.events.objects) {
    if (parent.fields.has("messages")) continue;
    for (const field of parent.fields.values())
      for (const child of objectsIn(m, field)) memo(parents, child, () => []).push(parent);
  }
  return parents;
}

type Put = Pick<StoreEvent, "moment" | "target"> & { readonly key?: Value };

/** Where each object is stored or appended. */
function putsIn(m: Machine): Map<Value, Put[]> {
  const puts = new Map<Value, Put[]>();
  const take = (value: Value, put: Put): void => {
    for (const each of objectsIn(m, value)) memo(puts, each, () => []).push(put);
  };
  for (const store of m.events.stores) take(store.value, store);
  for (const append of m.events.appends) for (const { value } of append.items.slice(-3)) take(value, append);
  return puts;
}
