import type { Span } from "../files/source.js";
import { anyOf, runCases } from "./cases.js";
import { conditionsSince, guarded, narrow, truth } from "./conditions.js";
import { EffortExceeded, LIMITS } from "./limits.js";
import type { Machine } from "./machine.js";
import { asList, settleNow } from "./oracle.js";
import type { Condition, Item, List, Term, Value } from "./values.js";
import {
  ABSENT,
  constant,
  isMany,
  isNullish,
  isOp,
  item,
  list,
  listOf,
  loopsBetween,
  numberOf,
  stringOf,
  UNDEFINED,
} from "./values.js";

const DEPTH = 6;

/** What a value holds when it is iterated. The items of a choice's arms follow each other, each with its condition. */
export function itemsOf(m: Machine, value: Value, at: Span, depth = DEPTH): readonly Item[] {
  const items = findItems(m, value, at, depth);
  if (items.length > LIMITS.hardItems) throw new EffortExceeded();
  m.make(items.length);
  return items;
}

function findItems(m: Machine, value: Value, at: Span, depth: number): readonly Item[] {
  const forced = asList(m, value, at) ?? narrow(m.force(settleNow(m, value)), m.path);
  const whole = (): Item[] => [m.oracle ? item(m.unknown(at, [forced]), m.now(at)) : item(forced, m.now(at), true)];
  if (forced.kind === "list") return forced.items;
  if (forced.kind === "object") return forced.cls ? whole() : entriesOf(m, forced, "keys", at).items;
  if (forced.kind === "choice") {
    if (depth === 0 || forced.size > 2 * LIMITS.cases) return itemsOf(m, largest(forced), at, 0);
    const { test } = forced;
    const arms = [forced.then, forced.otherwise].map((arm) => itemsOf(m, arm, at, depth - 1));
    const only = (holds: boolean, entry: Item): Item => {
      m.copy(entry.when.length + 1);
      const { value, spread, when, loops, sorted, added } = entry;
      return { value, spread, when: when.toSpliced(0, 0, { test, holds, at: undefined }), loops, sorted, added };
    };
    const [then = [], otherwise = []] = arms;
    // What both arms start with is there either way.
    const common = then.findIndex((entry, position) => entry !== otherwise[position]);
    if (common < 0 && then.length === otherwise.length) return then;
    const shared = common < 0 ? then.length : common;
    return [
      ...then.slice(0, shared),
      ...then.slice(shared).map((entry) => only(true, entry)),
      ...otherwise.slice(shared).map((entry) => only(false, entry)),
    ].slice(0, LIMITS.items);
  }
  if (forced.kind !== "term") return isNullish(forced) ? [] : whole();
  const tail = m.known.tails.get(forced);
  if (tail) return tail.items;
  return forced.op === "+" && depth > 0 ? forced.args.flatMap((side) => itemsOf(m, side, at, depth - 1)) : whole();
}

/** Where there are too many cases to keep apart, the one with the most history behind it stands for all. */
function largest(value: Value): Value {
  while (value.kind === "choice") {
    const { then, otherwise } = value;
    value = isNullish(then) || (isOp(then, "carried") && !isNullish(otherwise)) ? otherwise : then;
  }
  return value;
}

/** An object's keys, values or pairs. */
export function entriesOf(m: Machine, source: Value, view: "keys" | "values" | "items", at: Span): List {
  const made = m.now(at);
  const pick = (key: Value, value: Value): Value =>
    view === "keys" ? key : view === "values" ? value : listOf(made, [key, value], "tuple");
  const open = (rest: Value): Item => item(m.term("view", view, [rest], at), made, true);
  const known = source.kind === "term" ? m.known.overlays.get(source) : source.kind === "object" ? source : undefined;
  const fields = [...(known?.fields ?? [])].filter(([, value]) => value !== ABSENT);
  return list(made, [
    ...(source.kind === "object" ? source.rest : [source]).map(open),
    ...fields.map(([key, value]) => item(pick(constant(key, known?.writes.get(key)?.at), value), made)),
    ...(known?.entries ?? []).map((entry) => ({ ...entry, value: pick(entry.key, entry.value) })),
  ]);
}

function tailOf(m: Machine, target: Term): List {
  let tail = m.known.tails.get(target);
  if (!tail) {
    const made =
      target.op === "member" || target.op === "state"
        ? { ...target.made, path: undefined, loop: undefined }
        : target.made;
    m.known.tails.set(target, (tail = list(made, itemsOf(m, target, target.made.at))));
  }
  return tail;
}

/** Adds items to one list under the current conditions. */
export function addItems(m: Machine, target: List, added: readonly Item[], position?: number): Item[] {
  const when = conditionsSince(m.path, target.made.path);
  const loops = loopsBetween(m.loop, target.made.loop);
  for (const entry of when.length + loops.length > 0 ? added : []) m.make(1 + ((when.length + entry.when.length) >> 3));
  const placed = added.map((entry) =>
    when.length + loops.length === 0
      ? entry
      : {
          ...entry,
          when: [...when, ...entry.when],
          loops: [...new Set([...loops, ...entry.loops])],
          sorted: entry.sorted && loops.length === 0,
        },
  );
  if (target.items.length < LIMITS.items)
    target.items = target.items.toSpliced(position ?? target.items.length, 0, ...placed);
  return placed;
}

export function append(m: Machine, target: Value, added: readonly Item[], at: Span, position?: number): void {
  runCases(m, target, at, (one) => {
    const holder = asList(m, one, at) ?? (one.kind === "list" ? one : one.kind === "term" ? tailOf(m, one) : undefined);
    if (!holder) return undefined;
    const items = addItems(m, holder, added, position);
    if (m.records) m.events.appends.push({ moment: m.now(at), target: one, items });
    return undefined;
  });
}

export function markSorted(m: Machine, target: Value, at: Span): void {
  runCases(m, target, at, (one) => {
    const holder = one.kind === "list" ? one : one.kind === "term" ? tailOf(m, one) : undefined;
    if (!holder) return undefined;
    holder.items = holder.items.map((entry) => ({ ...entry, sorted: true }));
    return undefined;
  });
}

export function lengthOf(m: Machine, value: Value, at: Span): Value {
  const known = stringOf(settleNow(m, value)) ?? asList(m, value, at)?.items;
  return known === undefined ? m.derive(value, "len", () => m.term("len", "", [value], at)) : constant(known.length);
}

/** `len(x) - 1` as -1; any other index as it is. */
export function fromEnd(m: Machine, key: Value): Value {
  const forced = m.peek(key);
  const back = isOp(forced, "-") && isOp(forced.args[0], "len") ? numberOf(forced.args[1]) : undefined;
  return back === undefined ? forced : constant(-back);
}

function isCertain(m: Machine, when: readonly Condition[]): boolean {
  return when.every(({ test, holds }) => truth(test, m.path) === holds);
}

function isPossible(m: Machine, when: readonly Condition[]): boolean {
  return when.every(({ test, holds }) => truth(test, m.path) !== !holds);
}

export function elementAt(m: Machine, base: Value, given: Value, at: Span): Value {
  const key = fromEnd(m, given);
  const position = numberOf(key);
  const exact = position !== undefined && asList(m, base, at);
  if (exact) return exact.items.at(position)?.value ?? UNDEFINED;
  const opaque = (source: Value, index: Value): Term =>
    m.derive(source, index.kind === "constant" ? `[${String(index.value)}` : index, () =>
      m.term("index", "", [source, index], at),
    );
  if (m.oracle || (base.kind !== "list" && !(base.kind === "term" && m.known.tails.has(base))))
    return opaque(base, key);
  const items = itemsOf(m, base, at).filter((entry) => isPossible(m, entry.when));
  const picked = (result: Value): Value => {
    if (m.records) m.events.picks.push({ moment: m.now(at), items, key, result });
    return result;
  };
  const valueOf = (entry: Item, index: Value): Value =>
    entry.spread ? opaque(m.force(entry.value), index) : entry.value;
  if (position === undefined) {
    const candidates = items.slice(-LIMITS.cases).map((entry) => valueOf(entry, key));
    return candidates.length > 0 ? picked(anyOf(m, candidates, at)) : opaque(base, key);
  }
  const ordered = position < 0 ? items.toReversed() : items;
  let skip = position < 0 ? -position - 1 : position;
  const candidates: Item[] = [];
  for (const entry of ordered.slice(0, skip + LIMITS.cases)) {
    const isFixed = !isMany(entry) && isCertain(m, entry.when);
    if (skip > 0 && !isMany(entry)) {
      skip--;
      continue;
    }
    candidates.push(entry);
    if (isFixed || (entry.spread && isCertain(m, entry.when))) break;
  }
  const index = constant(position < 0 ? -skip - 1 : skip);
  const found = candidates.reduceRight<Value | undefined>((rest, entry) => {
    const value = valueOf(entry, index);
    return rest ? (entry.when.length > 0 ? guarded(entry.when, value, rest) : anyOf(m, [value, rest], at)) : value;
  }, undefined);
  return found ? picked(found) : opaque(base, key);
}

export function replaceAt(m: Machine, target: List, key: Value, value: Value): void {
  const position = numberOf(fromEnd(m, key));
  if (position === undefined) return;
  const passed = position < 0 ? target.items.slice(position) : target.items.slice(0, position + 1);
  const old = target.items.at(position);
  if (!old || passed.some((entry) => entry.spread)) return;
  const replaced = { ...old, value: guarded(conditionsSince(m.path, target.made.path), value, old.value) };
  target.items = target.items.with(position, replaced);
}

export function slice(m: Machine, base: Value, start: Value, end: Value, at: Span): Value {
  const forced = narrow(m.force(base), m.path);
  const [from, to] = [fromEnd(m, settleNow(m, start)), fromEnd(m, settleNow(m, end))];
  const first = isNullish(from) ? 0 : numberOf(from);
  const last = isNullish(to) ? Infinity : numberOf(to);
  const known = stringOf(forced);
  if (known !== undefined && first !== undefined && last !== undefined) return constant(known.slice(first, last), at);
  const exact = first !== undefined && last !== undefined && asList(m, forced, at);
  if (exact) return list(m.now(at), exact.items.slice(first, last));
  if (forced.kind === "list" && first !== undefined && last !== undefined) {
    const { items } = forced;
    const arePlain = (some: readonly Item[]): boolean =>
      some.every((entry) => !isMany(entry) && entry.when.length === 0);
    const head = first >= 0 ? items.slice(0, first) : items.slice(first);
    const tail = last === Infinity ? [] : last >= 0 ? items.slice(0, last) : items.slice(last);
    // A list that a loop is still filling is longer than it looks.
    const isFilling = m.loop !== forced.made.loop;
    if (arePlain(head) && arePlain(tail) && !isFilling) return list(m.now(at), items.slice(first, last));
  }
  return m.term("slice", "", [forced, from, to], at);
}
