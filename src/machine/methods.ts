import { spells } from "../files/search.js";
import type { Span } from "../files/source.js";
import { invoke } from "./calls.js";
import { leaves } from "./cases.js";
import { findMethod } from "./classes.js";
import { assume, guarded } from "./conditions.js";
import type { Call } from "./events.js";
import { callExactMethod } from "./exact-lists.js";
import { isPureMethod } from "./fold.js";
import { addItems, append, elementAt, entriesOf, itemsOf, markSorted, slice } from "./lists.js";
import { iterate, summarize } from "./loops.js";
import type { Machine } from "./machine.js";
import { has, index, merge, orElse, remove, store, withUsual } from "./members.js";
import { binary, contains, isListLike, isTextual, not } from "./operators.js";
import { outcome, settleNow } from "./oracle.js";
import { noteAwait } from "./statements.js";
import { fillEach, fillPlaceholder, format, join, pureMethod } from "./strings.js";
import { typeOf } from "./types.js";
import type { Item, List, Obj, Value } from "./values.js";
import {
  choice,
  constant,
  EMPTY,
  FALSE,
  isMany,
  isOp,
  item,
  list,
  listOf,
  numberOf,
  object,
  stringOf,
  text,
  TRUE,
  UNDEFINED,
} from "./values.js";

/** The methods of strings, lists, dicts and promises in both languages. Undefined leaves the call opaque. */
type Method = (m: Machine, receiver: Value, call: Call, at: Span) => Value | undefined;

/** The result of a call that is made for its effect. */
export function after(_effect: unknown, result: Value): Value {
  return result;
}

function added(m: Machine, values: readonly Value[], at: Span): Item[] {
  return values.flatMap((value) =>
    isOp(value, "unknown") && value.key === "spread" && value.args[0]
      ? itemsOf(m, value.args[0], at)
      : [item(value, m.now(at))],
  );
}

/** The list of what a callback gives for each element; `keep` turns that result into the items to add. */
export function mapItems(
  m: Machine,
  source: Value,
  callback: Value,
  at: Span,
  keep: (result: Value, element: Value) => readonly Item[],
): List {
  const result = list(m.now(at), []);
  const forced = m.force(callback);
  const concurrent = at.file.language === "typescript";
  iterate(
    m,
    source,
    at,
    (element, position) => {
      const isPython = at.file.language === "python";
      const given = invoke(
        m,
        forced,
        isPython || forced.kind !== "closure" ? [element] : [element, position, source],
        at,
      );
      addItems(m, result, keep(given, element));
      return [];
    },
    { concurrent },
  );
  return result;
}

export function filterItems(m: Machine, source: Value, callback: Value, at: Span): List {
  return mapItems(m, source, callback, at, (test, element) => {
    const passes = outcome(m, test, true);
    if (passes === false) return [];
    if (!m.oracle) m.path = assume(m.path, test, true, at);
    return [item(element, m.now(at))];
  });
}

/** The first item that is there, or `otherwise`. */
export function firstOf(m: Machine, items: readonly Item[], otherwise: Value, at: Span): Value {
  return items.reduceRight((rest, entry) => {
    const value = entry.spread ? elementAt(m, m.force(entry.value), constant(0), at) : entry.value;
    return guarded(
      isMany(entry) && entry.when.length === 0 ? [{ test: m.unknown(at), holds: true, at }] : entry.when,
      value,
      rest,
    );
  }, otherwise);
}

export function anyItem(m: Machine, items: readonly Item[], wanted: boolean, at: Span): Value {
  return items.reduceRight<Value>((rest, entry) => {
    const value = isMany(entry) ? m.unknown(at, [entry.value]) : entry.value;
    const test = guarded(entry.when, wanted ? value : not(m, value, at), FALSE);
    const known = outcome(m, test);
    return known === undefined ? (rest === FALSE ? test : choice(test, test, rest)) : known ? TRUE : rest;
  }, FALSE);
}

export function copy(m: Machine, given: Value, deep: boolean, at: Span, depth = 6): Value {
  const source = m.force(settleNow(m, given));
  m.make(source.kind === "list" ? source.items.length : source.kind === "object" ? source.fields.size : 0);
  const inner = (value: Value): Value => (deep && depth > 0 ? copy(m, value, true, at, depth - 1) : value);
  if (source.kind === "choice" && source.size <= 8) {
    return choice(source.test, copy(m, source.then, deep, at, depth), copy(m, source.otherwise, deep, at, depth));
  }
  if (source.kind === "list")
    return list(
      m.now(at),
      source.items.map((entry) => ({ ...entry, value: inner(entry.value) })),
      source.flavor,
    );
  if (source.kind === "term") return m.term("copy", deep ? "deep" : "shallow", [source], at);
  if (source.kind !== "object") return source;
  const result: Obj = { ...object(m.now(at), source.cls), type: source.type, entries: source.entries };
  for (const [key, value] of source.fields)
    result.fields.set(key, value.kind === "term" && depth < 5 ? value : inner(value));
  result.writes = new Map(source.writes);
  result.rest = source.rest.map(inner);
  return result;
}

export function sortedCopy(m: Machine, source: Value, at: Span): List {
  return list(
    m.now(at),
    itemsOf(m, source, at).map((entry) => ({ ...entry, sorted: true })),
  );
}

export function reversedCopy(m: Machine, source: Value, at: Span): List {
  const turned = (entry: Item): Item =>
    entry.spread ? { ...entry, value: m.term("copy", "reversed", [entry.value], at) } : entry;
  return list(m.now(at), itemsOf(m, source, at).toReversed().map(turned));
}

/** A copy with some fields replaced, as `model_copy(update=...)` and `dataclasses.replace` make. */
export function updatedCopy(m: Machine, source: Value, changes: Value | undefined, at: Span, deep = false): Value {
  const result = copy(m, source, deep, at);
  for (const leaf of changes ? leaves(m, result, 4) : []) {
    if (changes && (leaf.kind === "object" || leaf.kind === "term")) merge(m, leaf, changes, at, true);
  }
  return result;
}

/** The usual way to shuffle in JavaScript. */
export function isRandomSort({ key, args: [order] }: Call): boolean {
  return key === "sort" && order?.kind === "closure" && spells(order.fn, "Math.random");
}

const same: Method = (_, receiver) => receiver;
const results: Method = (m, receiver, { args: [callback] }, at) =>
  callback && mapItems(m, receiver, callback, at, (result) => [item(result, m.now(at))]);
const find: Method = (m, receiver, { args: [callback] }, at) =>
  callback && firstOf(m, filterItems(m, receiver, callback, at).items, UNDEFINED, at);
/** What a library call made may well be a number, as in decimal.js, whose `add` is a sum. */
const push: Method = (m, receiver, { key, args }, at) =>
  key === "add" && isOp(receiver, "call") ? undefined : after(append(m, receiver, added(m, args, at), at), UNDEFINED);
const isArray = (m: Machine, value: Value): boolean => {
  const declared = value.kind === "term" ? typeOf(m, value)?.ref : undefined;
  return declared?.kind === "named" && declared.name.endsWith("Array");
};
const view =
  (kind: "keys" | "values" | "items"): Method =>
  (m, receiver, { args }, at) =>
    args.length > 0
      ? undefined
      : receiver.kind === "list" || (m.oracle && kind === "items" && isArray(m, receiver))
        ? kind === "items"
          ? enumerate(m, receiver, at)
          : receiver
        : entriesOf(m, receiver, kind, at);

export function enumerate(m: Machine, source: Value, at: Span): List {
  const result = list(m.now(at), []);
  iterate(m, source, at, (element, position) => {
    addItems(m, result, [item(listOf(m.now(at), [position, element], "tuple"), m.now(at))]);
    return [];
  });
  return result;
}

const dump: Method = (m, receiver, _, at) => {
  const serializer = receiver.kind === "object" || receiver.kind === "term" ? receiver.cls : undefined;
  const custom = serializer?.def.methods.find(({ fn }) =>
    fn.decorators.some((each) => spells(each, /^model_serializer/)),
  );
  if (serializer && custom && findMethod(m, serializer, custom.fn.name)) {
    return invoke(
      m,
      { kind: "closure", fn: custom.fn, scope: serializer.scope, self: receiver, owner: serializer },
      [],
      at,
    );
  }
  return copy(m, receiver, false, at);
};

const METHODS: Readonly<Record<string, Method>> = {
  "append push add": push,
  // An `io.StringIO` is the list of what was written to it.
  write: (m, receiver, call, at) => (receiver.kind === "list" ? push(m, receiver, call, at) : undefined),
  getvalue: (m, receiver, _, at) => (receiver.kind === "list" ? join(m, receiver, EMPTY, at) : undefined),
  "unshift appendleft": (m, receiver, { args }, at) => after(append(m, receiver, added(m, args, at), at, 0), UNDEFINED),
  extend: (m, receiver, { args: [source] }, at) =>
    source && after(append(m, receiver, itemsOf(m, source, at), at), UNDEFINED),
  insert: (m, receiver, { args: [position, value] }, at) =>
    value && after(append(m, receiver, added(m, [value], at), at, numberOf(position)), UNDEFINED),
  splice: (m, receiver, { args: [position = UNDEFINED, count = UNDEFINED, ...values] }, at) => {
    if (numberOf(count) !== 0) remove(m, receiver, m.term("slice", "", [receiver, position, count], at), at);
    if (values.length > 0) append(m, receiver, added(m, values, at), at, numberOf(position));
    return m.unknown(at, [receiver]);
  },
  "pop shift popleft": (m, receiver, { key: name, args: [given, fallback = UNDEFINED] }, at) => {
    const key = given ?? constant(name === "pop" ? -1 : 0);
    const value = orElse(m, index(m, receiver, key, at, stringOf(key) === undefined ? "plain" : "get"), fallback, at);
    if (!isOp(receiver, "method")) remove(m, receiver, key, at);
    return value;
  },
  delete: (m, receiver, { args: [key] }, at) => key && after(remove(m, receiver, key, at), m.unknown(at)),
  sort: (m, receiver, call, at) => (isRandomSort(call) ? receiver : after(markSorted(m, receiver, at), receiver)),
  toSorted: (m, receiver, _, at) => sortedCopy(m, receiver, at),
  "reverse toReversed": (m, receiver, _, at) => reversedCopy(m, receiver, at),
  at: (m, receiver, { args: [key] }, at) => key && index(m, receiver, key, at, "plain"),
  "slice substring": (m, receiver, { args: [from = UNDEFINED, to = UNDEFINED] }, at) =>
    from === UNDEFINED ? copy(m, receiver, false, at) : slice(m, receiver, from, to, at),
  concat: (m, receiver, { args }, at) => {
    if (isTextual(m, receiver)) return text([receiver, ...args], at);
    if (receiver.kind === "term" && !args.some((arg) => isListLike(m, arg)))
      return args.reduce((sum, arg) => binary(m, "+", sum, arg, at), receiver);
    return list(
      m.now(at),
      [receiver, ...args].flatMap((each) => (each.kind === "object" ? [item(each, m.now(at))] : itemsOf(m, each, at))),
    );
  },
  map: results,
  forEach: (m, receiver, call, at) => {
    const source = receiver.kind === "object" ? entriesOf(m, receiver, "values", at) : receiver;
    return results(m, source, call, at) && UNDEFINED;
  },
  flatMap: (m, receiver, { args: [callback] }, at) =>
    callback && mapItems(m, receiver, callback, at, (result) => flattened(m, result, at)),
  flat: (m, receiver, _, at) =>
    list(
      m.now(at),
      itemsOf(m, receiver, at).flatMap((outer) =>
        (outer.spread ? [outer] : flattened(m, outer.value, at)).map((entry) => ({
          ...entry,
          when: [...outer.when, ...entry.when],
          loops: [...new Set([...outer.loops, ...entry.loops])],
        })),
      ),
    ),
  filter: (m, receiver, { args: [callback] }, at) => callback && filterItems(m, receiver, callback, at),
  find: (m, receiver, call, at) =>
    call.args[0]?.kind === "closure" ? find(m, receiver, call, at) : pureMethod(m, "find", receiver, call.args, at),
  findLast: (m, receiver, call, at) => find(m, reversedCopy(m, receiver, at), call, at),
  "some every": (m, receiver, call, at) => {
    const tests = results(m, receiver, call, at);
    const found = tests?.kind === "list" ? anyItem(m, tests.items, call.key === "some", at) : undefined;
    return found && (call.key === "some" ? found : not(m, found, at));
  },
  reduce: (m, receiver, { args: [callback, initial] }, at) => {
    if (!callback || !initial) return undefined;
    let total = initial;
    iterate(m, receiver, at, (element, position) => {
      total = invoke(m, callback, [total, element, position], at);
      return [];
    });
    return total;
  },
  includes: (m, receiver, { args: [part] }, at) => part && contains(m, receiver, part, at),
  "has hasOwnProperty": (m, receiver, { args: [part] }, at) => {
    const key = stringOf(part);
    return key !== undefined && receiver.kind === "object"
      ? has(m, receiver, key, at)
      : part && contains(m, receiver, part, at);
  },
  join: (m, receiver, { args: [given] }, at) => {
    if (at.file.language !== "python") return join(m, receiver, given ?? constant(","), at);
    return given && receiver.kind !== "term" ? join(m, given, receiver, at) : undefined;
  },
  get: (m, receiver, { args: [key, fallback = UNDEFINED], keywords }, at) => {
    if (!key || keywords || stringOf(key)?.includes("/")) return undefined;
    const found = index(m, receiver, key, at, "get");
    const isEnvironment = isOp(receiver, "member") && receiver.key === "environ";
    return isEnvironment ? withUsual(m, found, fallback, at) : orElse(m, found, fallback, at);
  },
  set: (m, receiver, { args: [key, value] }, at) => key && value && after(store(m, receiver, key, value, at), receiver),
  setdefault: (m, receiver, { args: [key, value = UNDEFINED] }, at) => {
    if (!key) return undefined;
    const result = orElse(m, index(m, receiver, key, at, "get"), value, at);
    store(m, receiver, key, result, at);
    return result;
  },
  update: (m, receiver, { args: [source], keywords }, at) => {
    if (receiver.kind === "list" && source) return after(append(m, receiver, itemsOf(m, source, at), at), UNDEFINED);
    // A hash object's `update` returns the object, and the data is part of its value.
    if (receiver.kind !== "object" && (receiver.kind !== "term" || receiver.op === "call")) return undefined;
    for (const each of [source, keywords]) if (each) merge(m, receiver, each, at, true);
    return UNDEFINED;
  },
  keys: view("keys"),
  values: view("values"),
  "items entries": view("items"),
  "copy model_copy clone": (m, receiver, { keywords }, at) =>
    updatedCopy(m, receiver, keywords?.fields.get("update"), at, keywords?.fields.has("deep")),
  "override _replace": (m, receiver, { keywords }, at) => keywords && updatedCopy(m, receiver, keywords, at),
  "model_dump dict to_dict": dump,
  "format format_map": (m, receiver, { key, args, keywords }, at) => {
    if (at.file.language !== "python") return undefined;
    return key === "format" ? format(m, receiver, args, keywords, at) : format(m, receiver, [], args[0], at);
  },
  "substitute safe_substitute": (m, receiver, { args, keywords }, at) =>
    format(m, (isOp(receiver, "call") && receiver.args[0]) || receiver, [], keywords ?? args[0], at, true),
  "replace replaceAll": (m, receiver, { key, args, keywords }, at) => {
    const [from, to] = args;
    if (!from || !to || keywords) return undefined;
    if (to.kind === "closure" && to.fn.params.length === 0)
      return fillPlaceholder(m, receiver, from, invoke(m, to, [], at), at);
    if (to.kind === "closure")
      return from.kind === "regex" && from.pattern.includes("{")
        ? fillEach(m, receiver, (groups) => invoke(m, to, groups, at), at)
        : undefined;
    return to.kind === "constant"
      ? receiver.kind === "text"
        ? receiver
        : pureMethod(m, key, receiver, args, at)
      : fillPlaceholder(m, receiver, from, to, at);
  },
  "strip lstrip rstrip trim trimStart trimEnd": (m, receiver, { key, args }, at) =>
    receiver.kind === "text" ? receiver : pureMethod(m, key, receiver, args, at),
  "toString normalize encode decode": (m, receiver, call, at) =>
    isTextual(m, receiver) ? same(m, receiver, call, at) : undefined,
  then: (m, receiver, { args: [callback] }, at) => {
    if (!callback) return undefined;
    noteAwait(m, at);
    return invoke(m, callback, [receiver], at);
  },
  "catch finally": same,
  // OpenTelemetry's tracer, which is mostly reached through a field or a parameter.
  startActiveSpan: (m, _, { args }, at) => {
    const work = args.at(-1);
    return work?.kind === "closure" ? invoke(m, work, [m.unknown(at)], at) : undefined;
  },
  pipeThrough: (m, receiver, { args: [transform] }, at) => {
    const options = isOp(transform, "call") ? transform.args[0] : undefined;
    const callback = options?.kind === "object" ? options.fields.get("transform") : undefined;
    if (!callback) return undefined;
    summarize(m, at, receiver, undefined, {}, (loop) => {
      invoke(m, callback, [Object.assign(m.term("element", "", [receiver], at), { loop }), m.unknown(at)], at);
    });
    return m.unknown(at, [receiver]);
  },
};

function flattened(m: Machine, value: Value, at: Span): readonly Item[] {
  const forced = m.force(value);
  return forced.kind === "object" || forced.kind === "text" || forced.kind === "constant"
    ? [item(forced, m.now(at))]
    : flattenedChoice(m, forced, at);
}

function flattenedChoice(m: Machine, value: Value, at: Span): readonly Item[] {
  if (value.kind !== "choice" || value.size > 8) return itemsOf(m, value, at);
  const arm = (inner: Value, holds: boolean): Item[] =>
    flattened(m, inner, at).map((entry) => ({ ...entry, when: [{ test: value.test, holds, at }, ...entry.when] }));
  return [...arm(value.then, true), ...arm(value.otherwise, false)];
}

const BY_NAME = new Map(
  Object.entries(METHODS).flatMap(([names, method]) => names.split(" ").map((name) => [name, method])),
);

export function isContainerMethod(name: string): boolean {
  return BY_NAME.has(name) || isPureMethod(name);
}

export function callContainerMethod(m: Machine, receiver: Value, call: Call): Value | undefined {
  const { at } = call.moment;
  // Modules such as `os.path` have functions with the names of these methods.
  if (isOp(receiver, "member") && isOp(receiver.args[0], "external") && receiver.key !== "environ") return undefined;
  const exact = m.oracle && callExactMethod(m, receiver, call);
  if (exact) return exact;
  const method = BY_NAME.get(call.key);
  if (method) return method(m, receiver, call, at);
  return isPureMethod(call.key) && !call.keywords ? pureMethod(m, call.key, receiver, call.args, at) : undefined;
}
