// The methods that look for an element or take one out. Only a run with an oracle knows its lists well enough for them.
import type { Span } from "../files/source.js";
import { invoke } from "./calls.js";
import type { Call } from "./events.js";
import type { Machine } from "./machine.js";
import { asList, outcome, settleNow } from "./oracle.js";
import type { List, Value } from "./values.js";
import { constant, item, list, numberOf, stringOf, UNDEFINED } from "./values.js";

type Method = (m: Machine, target: List, args: readonly Value[], at: Span) => Value;

/** Constants are the same by their value, and all else by identity. */
export function placeIn(m: Machine, { items }: List, wanted: Value | undefined): number {
  const isSame = (value: Value): boolean =>
    value === wanted || (value.kind === "constant" && wanted?.kind === "constant" && value.value === wanted.value);
  return items.findIndex(({ value }) => isSame(settleNow(m, value)));
}

export function splice(m: Machine, target: List, from: number, count: number, added: readonly Value[], at: Span): List {
  const items = [...target.items];
  const removed = items.splice(from, count, ...added.map((value) => item(value, m.now(at))));
  target.items = items;
  return list(m.now(at), removed);
}

const search =
  (direction: "findIndex" | "findLastIndex"): Method =>
  (m, target, [test = UNDEFINED], at) =>
    constant(
      target.items[direction](({ value }, place) => outcome(m, invoke(m, test, [value, constant(place), target], at))),
    );

const METHODS: Readonly<Record<string, Method>> = {
  findIndex: search("findIndex"),
  findLastIndex: search("findLastIndex"),
  "indexOf lastIndexOf index": (m, target, [wanted]) => constant(placeIn(m, target, wanted)),
  pop: (m, target, [place], at) => splice(m, target, numberOf(place) ?? -1, 1, [], at).items[0]?.value ?? UNDEFINED,
  "shift popleft": (m, target, _, at) => splice(m, target, 0, 1, [], at).items[0]?.value ?? UNDEFINED,
  splice: (m, target, [from, count, ...added], at) =>
    splice(m, target, numberOf(from) ?? 0, count ? (numberOf(count) ?? 0) : Infinity, added, at),
  clear: (m, target, _, at) => splice(m, target, 0, Infinity, [], at),
  reverse: (_, target) => Object.assign(target, { items: target.items.toReversed() }),
  add: (m, target, [value = UNDEFINED], at) =>
    placeIn(m, target, value) < 0 ? splice(m, target, Infinity, 0, [value], at) : target,
  "remove discard delete": (m, target, [value], at) => {
    const place = placeIn(m, target, value);
    return splice(m, target, place, place < 0 ? 0 : 1, [], at);
  },
};

const BY_NAME = new Map(
  Object.entries(METHODS).flatMap(([names, method]) => names.split(" ").map((name) => [name, method])),
);

/** Other things than lists have methods of these names, so they make no list of an unknown. */
const AMBIGUOUS = new Set(["add", "clear", "remove", "discard", "delete", "index", "indexOf", "lastIndexOf"]);

export function callExactMethod(
  m: Machine,
  receiver: Value,
  { key, args: given, moment: { at } }: Call,
): Value | undefined {
  const method = BY_NAME.get(key);
  if (!method) return undefined;
  const args = given.map((arg) => settleNow(m, arg));
  const isOther = receiver.kind !== "list" && (AMBIGUOUS.has(key) || stringOf(args[0]) !== undefined);
  const target = isOther ? undefined : asList(m, receiver, at);
  return target && method(m, target, args, at);
}
