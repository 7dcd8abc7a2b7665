import type { Span } from "../files/source.js";
import { anyOf, leaves, mapCases, runCases } from "./cases.js";
import { classMember, fieldOfUnknown } from "./classes.js";
import { conditionsSince, guarded, narrow } from "./conditions.js";
import type { ReadStyle, StoreEvent } from "./events.js";
import { splice } from "./exact-lists.js";
import { LIMITS } from "./limits.js";
import { elementAt, lengthOf, replaceAt } from "./lists.js";
import type { Machine } from "./machine.js";
import { isDeferred } from "./machine.js";
import { exported, importBinding, moduleScope } from "./names.js";
import { compare } from "./operators.js";
import { asList, settleNow } from "./oracle.js";
import type { Moment, Obj, Term, Value } from "./values.js";
import {
  ABSENT,
  choice,
  constant,
  FALSE,
  isNullish,
  isOp,
  item,
  loopsBetween,
  numberOf,
  object,
  stringOf,
  TRUE,
  UNDEFINED,
} from "./values.js";

/** A read as the code spells it. Unlike `member`, it is recorded. */
export function read(m: Machine, base: Value, key: string, at: Span, style: ReadStyle): Value {
  const isWatched = m.focus.watches(key);
  const result = member(m, base, key, at, style);
  if (isWatched && m.records) m.events.reads.push({ moment: m.now(at), base, key, style, result });
  return result;
}

export function member(m: Machine, base: Value, key: string, at: Span, style: ReadStyle = "plain"): Value {
  const whole = narrow(m.peek(base), m.path);
  if (whole.kind === "term" && whole.op !== "copy" && m.peek(whole).kind !== "choice")
    return narrow(memberOfOne(m, m.peek(whole), key, at, style), m.path);
  // Work that was put off may find a value that holds the very term it was put off for.
  if (m.reading.has(whole)) return opaqueField(m, base, key, at);
  const isRecursive =
    m.peek(whole) !== whole ||
    whole.kind === "choice" ||
    (whole.kind === "object" ? whole.rest.length > 0 && !whole.cls : isOp(whole, "copy"));
  if (isRecursive) m.reading.add(whole);
  const found = mapCases(whole, (leaf) => {
    // A plain read of null throws, so no later code sees that arm.
    if (isNullish(leaf)) return style === "plain" ? undefined : style === "get" ? ABSENT : UNDEFINED;
    return memberOfOne(m, m.peek(leaf), key, at, style);
  });
  if (isRecursive) m.reading.delete(whole);
  return found ? narrow(found, m.path) : m.unknown(at);
}

function memberOfOne(m: Machine, base: Value, key: string, at: Span, style: ReadStyle): Value {
  m.make(1);
  switch (base.kind) {
    case "object":
      return base.fields.get(key) ?? missingField(m, base, key, at);
    case "term":
      return m.known.overlays.get(base)?.fields.get(key) ?? unknownField(m, base, key, at, style);
    case "class":
      return classMember(m, base, base, key, at) ?? opaqueField(m, base, key, at);
    case "namespace": {
      const scope = moduleScope(m, base.module);
      const found = exported(m, base.module, key, at);
      if (found || base.module.file.language !== "python") return found ?? opaqueField(m, base, key, at);
      return importBinding(m, scope, { local: key, imported: key, specifier: "." }, at);
    }
    case "choice":
      return member(m, base, key, at, style);
    default:
      if (key === "length" || key === "size") return lengthOf(m, base, at);
      // The `value` of an enum's member is the member, as far as this analysis goes.
      return key === "value" && base.kind === "constant" ? base : opaqueField(m, base, key, at);
  }
}

function opaqueField(m: Machine, base: Value, key: string, at: Span): Term {
  return m.derive(base, `.${key}`, () => m.term("member", key, [base], at));
}

function missingField(m: Machine, base: Obj, key: string, at: Span): Value {
  const rest = base.rest.at(-1);
  if (base.cls) {
    const value = classMember(m, base.cls, base, key, at);
    if (rest && m.peek(rest) !== base && value?.kind !== "closure")
      return withUsual(m, member(m, rest, key, at), value, at);
    if (value?.kind === "list" || value?.kind === "object") {
      base.fields.set(key, value);
    }
    return value ?? opaqueField(m, base, key, at);
  }
  if (rest) return member(m, rest, key, at);
  return base.entries.length > 0
    ? m.derive(base, `.${key}`, () => m.term("index", "", [base, constant(key)], at))
    : ABSENT;
}

/** A value that stands in for `usual` where it is there at all. */
export function withUsual(m: Machine, value: Value, usual: Value | undefined, at: Span): Value {
  if (!usual || value.kind !== "term") return value;
  if (usual.kind !== "constant" && usual.kind !== "text") return anyOf(m, [value, usual], at);
  value.usual ??= usual;
  return value;
}

function unknownField(m: Machine, base: Term, key: string, at: Span, style: ReadStyle): Value {
  if (key === "length") return lengthOf(m, base, at);
  if (!isDeferred(base)) {
    const given = base.op === "call" ? givenField(base, key) : undefined;
    if (given) return given;
    if (base.op === "copy" && base.key === "shallow" && base.args[0]) return member(m, base.args[0], key, at, style);
  }
  return m.peek(
    m.derive(base, `.${key}`, () => {
      const field = m.term("member", key, [base], at);
      const { cls } = base;
      if (cls) field.pending = () => fieldOfUnknown(m, base, cls, field);
      else if (isDeferred(base)) {
        field.pending = () => {
          const forced = m.force(base);
          return forced === base ? field : member(m, forced, key, at, style);
        };
      }
      return field;
    }),
  );
}

/** A library's constructor is taken to keep its named arguments as fields. */
function givenField(call: Term, key: string): Value | undefined {
  if (!/^[A-Z]/.test(call.key)) return undefined;
  const [options] = call.args;
  const given = call.keywords?.fields.get(key) ?? (options?.kind === "object" ? options.fields.get(key) : undefined);
  return (
    given ?? (key === "content" && call.key.endsWith("Message") && options?.kind !== "object" ? options : undefined)
  );
}

export function index(m: Machine, base: Value, given: Value, at: Span, style: ReadStyle): Value {
  // `row[KEY]` and `row[Keys.NAME]`, with a constant from another file.
  const isImported = isOp(given, "import") || (isOp(given, "member") && isOp(given.args[0], "import"));
  const key = isImported ? m.force(given) : given;
  const name = stringOf(key);
  if (name !== undefined) return read(m, base, name, at, style);
  // An arm may turn out to be a choice whose own arms others share, so each is worked out once.
  const done = new Map<Value, Value | undefined>();
  const within = (value: Value): Value => mapCases(narrow(value, m.path), of) ?? m.unknown(at);
  const of = (leaf: Value): Value | undefined => {
    const one = m.force(leaf);
    if (isNullish(one)) return style === "plain" ? undefined : UNDEFINED;
    if (!done.has(one)) {
      done.set(one, undefined);
      done.set(
        one,
        one.kind === "choice"
          ? within(one)
          : one.kind === "object"
            ? lookUp(m, one, key, at, style)
            : elementAt(m, one, key, at),
      );
    }
    return done.get(one);
  };
  return within(m.force(base));
}

/** A table read by an unknown key is a choice among its rows. */
function lookUp(m: Machine, table: Obj, given: Value, at: Span, style: ReadStyle): Value {
  // An imported constant picks one row, where only a few of a long table's rows would be followed.
  const isImported = isOp(given, "import") || (isOp(given, "member") && isOp(given.args[0], "import"));
  const key = isImported && table.fields.size > LIMITS.cases ? m.force(given) : given;
  if (key.kind === "constant") {
    // A named tuple gives its fields by position too.
    const named = typeof key.value === "number" ? table.cls?.def.fields.at(key.value)?.name : undefined;
    return member(m, table, named ?? String(key.value), at, style);
  }
  const isOpen = table.rest.length > 0 || table.cls || table.fields.size > LIMITS.lookupCases;
  const other =
    isOpen || table.fields.size + table.entries.length === 0 ? m.term("index", "", [table, key], at) : ABSENT;
  let found = table.entries.slice(-LIMITS.cases).reduce<Value>((rest, entry) => {
    return entry.key === key ? entry.value : choice(compare(m, "==", key, entry.key, at), entry.value, rest);
  }, other);
  for (const [name, value] of table.fields.size > LIMITS.lookupCases ? [] : [...table.fields].reverse()) {
    found = choice(compare(m, "==", key, constant(name, table.writes.get(name)?.at), at), value, found);
  }
  return found;
}

/** Replaces the arms where a field is absent. */
export function orElse(m: Machine, value: Value, fallback: Value, at: Span): Value {
  return (
    mapCases(value, (leaf) => {
      if (leaf === ABSENT) return fallback;
      const [base] = isOp(leaf, "member") ? leaf.args : [];
      return base && leaf.kind === "term" && !isNullish(fallback)
        ? choice(has(m, base, leaf.key, at), leaf, fallback)
        : leaf;
    }) ?? value
  );
}

export function has(m: Machine, base: Value, key: string, at: Span): Value {
  const unknown = (leaf: Value): Term => m.derive(leaf, `has ${key}`, () => m.term("has", key, [leaf], at));
  const found = mapCases(m.peek(base), (leaf) => {
    const field = leaf.kind === "object" ? leaf.fields.get(key) : undefined;
    if (field) return mapCases(field, (arm) => (arm === ABSENT ? FALSE : TRUE));
    const isClosed = leaf.kind === "object" && !leaf.cls && leaf.rest.length + leaf.entries.length === 0;
    return isClosed && leaf.fields.size > 0 ? FALSE : unknown(leaf);
  });
  return found ?? unknown(base);
}

function overlayOf(m: Machine, target: Term): Obj {
  let overlay = m.known.overlays.get(target);
  if (!overlay) m.known.overlays.set(target, (overlay = object(target.made)));
  return overlay;
}

/** Sets one field of one object, for the cases in which the current path holds. */
export function setField(m: Machine, target: Obj | Term, key: string, value: Value, written: Moment): void {
  const holder = target.kind === "object" ? target : overlayOf(m, target);
  const conditions = conditionsSince(
    m.path,
    target.kind === "term" && target.op === "member" ? undefined : holder.made.path,
  );
  const old =
    conditions.length === 0 ? ABSENT : (holder.fields.get(key) ?? memberOfOne(m, target, key, written.at, "get"));
  m.make(conditions.length + 1);
  holder.fields.set(key, guarded(conditions, value, old));
  holder.writes.set(key, written);
}

export function store(
  m: Machine,
  target: Value,
  key: Value,
  value: Value,
  at: Span,
  compound?: StoreEvent["compound"],
): void {
  const place = m.oracle && numberOf(settleNow(m, key));
  const name = place === undefined ? stringOf(key) : String(place);
  runCases(m, target, at, (one) => {
    if (isNullish(one)) return undefined;
    const moment = m.now(at);
    const exact = place !== undefined && asList(m, one, at);
    if (exact) return splice(m, exact, place, 1, [value], at);
    if (m.records) m.events.stores.push({ moment, target: one, key, value, compound });
    if (one.kind === "list") replaceAt(m, one, key, value);
    if (one.kind !== "object" && one.kind !== "term") return undefined;
    if (name !== undefined) return void setField(m, one, name, value, moment);
    const holder = one.kind === "object" ? one : overlayOf(m, one);
    const when = conditionsSince(m.path, holder.made.path);
    const entry = { ...item(value, moment), key, when, loops: loopsBetween(m.loop, holder.made.loop) };
    if (holder.entries.length < LIMITS.items) holder.entries = [...holder.entries, entry];
    return undefined;
  });
}

export function remove(m: Machine, target: Value, key: Value, at: Span): void {
  const name = stringOf(key);
  runCases(m, target, at, (one) => {
    if (m.records) m.events.deletes.push({ moment: m.now(at), target: one, key });
    const place = m.oracle && numberOf(key);
    if (place !== undefined && one.kind === "list") splice(m, one, place, 1, [], at);
    if (name !== undefined && (one.kind === "term" || (one.kind === "object" && one.fields.has(name)))) {
      const holder = one.kind === "object" ? one : m.known.overlays.get(one);
      setField(m, one, name, ABSENT, holder?.writes.get(name) ?? m.now(at));
    }
    return undefined;
  });
}

/** Copies every field of `source`, as a spread or `update` does. `asStores` records each as a store. */
export function merge(m: Machine, target: Obj | Term, source: Value, at: Span, asStores = false): void {
  runCases(m, source, at, (one) => {
    if (one.kind !== "object" && one.kind !== "term") return undefined;
    const from = one.kind === "object" ? one : m.known.overlays.get(one);
    const holder = target.kind === "object" ? target : overlayOf(m, target);
    holder.rest = [...holder.rest, ...(one.kind === "term" ? [one] : one.rest)].slice(-LIMITS.cases);
    holder.entries = [...holder.entries, ...(from?.entries ?? [])].slice(0, LIMITS.items);
    // In `{ ...DEFAULTS, ...options }` the model is only a default. Other fixed fields, such as a role, are meant to stay.
    for (const [key, preset] of one.kind === "term" && !asStores ? holder.fields : []) {
      if (preset.kind === "constant" && /^model(_?(id|name))?$/i.test(key) && !from?.fields.has(key))
        holder.fields.set(key, withUsual(m, member(m, one, key, at), preset, at));
    }
    for (const [key, value] of from?.fields ?? []) {
      const old = holder.fields.get(key);
      const isSometimes =
        old && value.kind === "choice" && value.size <= LIMITS.cases && leaves(m, value).includes(ABSENT);
      const merged = isSometimes ? orElse(m, value, old, at) : value;
      if (asStores) store(m, target, constant(key), merged, at);
      else setField(m, target, key, merged, from?.writes.get(key) ?? m.now(at));
    }
    return undefined;
  });
}
