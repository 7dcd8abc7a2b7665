import type { Span } from "../files/source.js";
import { invoke } from "./calls.js";
import { Evaluator, isOfMatch } from "./concrete.js";
import { anyOf, leaves } from "./cases.js";
import { printed } from "./classes.js";
import type { Call } from "./events.js";
import { entriesOf, itemsOf, lengthOf } from "./lists.js";
import { iterate } from "./loops.js";
import type { Machine } from "./machine.js";
import { isDeferred } from "./machine.js";
import { has, index, merge, orElse, remove, store, withUsual } from "./members.js";
import {
  after,
  anyItem,
  copy,
  enumerate,
  filterItems,
  firstOf,
  mapItems,
  reversedCopy,
  sortedCopy,
  updatedCopy,
} from "./methods.js";
import { contains, isInstance, isKind, not, record, totalOf } from "./operators.js";
import { exactRange, settleNow } from "./oracle.js";
import { PACKAGES, validated } from "./packages.js";
import { join, pureMethod } from "./strings.js";
import type { Closure, Item, List, Value } from "./values.js";
import {
  constant,
  EMPTY,
  isMany,
  isOp,
  item,
  list,
  listOf,
  numberOf,
  object,
  stringOf,
  text,
  UNDEFINED,
} from "./values.js";

/** The functions of both languages' standard libraries, and template filters. Undefined leaves the call opaque. */
export type Builtin = (m: Machine, args: readonly Value[], at: Span, call: Call) => Value | undefined;

const identity: Builtin = (_, [value]) => value;

function collection(m: Machine, source: Value | undefined, flavor: List["flavor"], at: Span): List {
  const forced = source && m.force(source);
  // A set keeps its disorder when it is copied into a list.
  const isSet = forced?.kind === "list" && forced.flavor === "set" && flavor !== "set";
  return list(m.now(at), !forced ? [] : isSet ? [item(forced, m.now(at), true)] : itemsOf(m, forced, at), flavor);
}

const dictionary: Builtin = (m, [source], at, { keywords }) => {
  const result = object(m.now(at));
  const forced = source && m.force(source);
  if (forced?.kind === "list") {
    iterate(m, forced, at, (pair) => {
      const [key = UNDEFINED, value = UNDEFINED] = [0, 1].map((position) =>
        index(m, pair, constant(position), at, "plain"),
      );
      store(m, result, m.force(key), value, at);
      return [];
    });
  } else if (forced) merge(m, result, forced, at);
  if (keywords) merge(m, result, keywords, at);
  return result;
};

const extreme =
  (op: "min" | "max"): Builtin =>
  (m, args, at) => {
    const known = args.map((arg) => numberOf(settleNow(m, arg))).filter((each) => each !== undefined);
    if (known.length === args.length && args.length > 1) return constant(Math[op](...known), at);
    return record(m, m.term(op, "", args, at), at);
  };

function expression(m: Machine, pattern: Value | undefined, flags: Value | undefined, at: Span): Value | undefined {
  if (pattern?.kind === "regex") return pattern;
  const built = pattern?.kind === "text" ? new Evaluator(m).value(pattern) : undefined;
  const source = typeof built === "string" ? built : stringOf(pattern);
  const ignoresCase = stringOf(flags)?.includes("i") || (flags?.kind === "term" && /^(I|IGNORECASE)$/.test(flags.key));
  return source === undefined ? undefined : { kind: "regex", pattern: source, flags: ignoresCase ? "i" : "", at };
}

/** What the executor of a `new Promise` resolves it with. `resolve` stands for the `push` of a list of results. */
function promised(m: Machine, executor: Closure, at: Span): Value {
  const results = list(m.now(at), []);
  invoke(m, executor, [m.term("member", "push", [results], at), m.unknown(at)], at);
  const [only, ...others] = results.items;
  const isCertain = only !== undefined && others.length === 0 && only.when.length === 0;
  return isCertain ? only.value : firstOf(m, results.items, m.unknown(at), at);
}

const BUILTINS: Readonly<Record<string, Builtin>> = {
  "Object.freeze Promise.resolve Promise.all Promise.allSettled textwrap.dedent textwrap.indent inspect.cleandoc String.raw iter asyncio.wait_for asyncio.create_task asyncio.ensure_future asyncio.shield asyncio.run types.MappingProxyType filter:safe filter:trim filter:indent filter:list filter:string":
    identity,
  "typing.cast typing_extensions.cast": (_, [, value]) => value,
  "str String": (m, [value], at) =>
    value ? (stringOf(value) === undefined ? text([printed(m, value, at)], at) : value) : EMPTY,
  "Promise.race Promise.any": (m, [source], at) => {
    const runners = source ? itemsOf(m, source, at) : [];
    return runners.some(isMany)
      ? undefined
      : anyOf(
          m,
          runners.map(({ value }) => value),
          at,
        );
  },
  Promise: (m, [executor], at) => (executor?.kind === "closure" ? promised(m, executor, at) : undefined),
  "int float Number parseInt parseFloat Number.parseInt Number.parseFloat round Math.round Math.floor Math.ceil Math.trunc decimal.Decimal":
    (m, [value], at, { key }) => {
      const known = numberOf(value);
      const rounding = key === "int" ? "trunc" : key;
      if (known !== undefined && (rounding === "trunc" || rounding === "floor" || rounding === "ceil"))
        return constant(Math[rounding](known), at);
      const isParsed =
        value && (value.kind === "constant" || isOp(value, "index") || isOp(value, "method") || isOfMatch(value));
      return isParsed && key !== "round" && numberOf(value) === undefined
        ? pureMethod(m, "number", value, [], at)
        : value;
    },
  "bool Boolean": (m, [value], at) => value && not(m, not(m, value, at), at),
  "len filter:length": (m, [value], at) => value && lengthOf(m, value, at),
  "list tuple Array.from": (m, [source, callback], at) =>
    source && callback
      ? mapItems(m, source, callback, at, (result) => [item(result, m.now(at))])
      : collection(m, source, "list", at),
  "set frozenset": (m, [source], at) => collection(m, source, "set", at),
  // A JavaScript set keeps the order of insertion.
  Set: (m, [source], at) => collection(m, source, "list", at),
  "dict Map Object.fromEntries collections.OrderedDict": dictionary,
  zip: (m, sources, at) => {
    const columns = sources.map((source) => itemsOf(m, source, at));
    if (columns.length === 0 || columns.flat().some((entry) => isMany(entry) || entry.when.length > 0))
      return undefined;
    const rows = Array.from({ length: Math.min(...columns.map(({ length }) => length)) }, (_, row) =>
      listOf(
        m.now(at),
        columns.map((column) => column[row]?.value ?? UNDEFINED),
        "tuple",
      ),
    );
    return listOf(m.now(at), rows);
  },
  "sorted filter:sort filter:dictsort": (m, [source], at) => source && sortedCopy(m, source, at),
  range: (m, args, at) => {
    const bounds = args.flatMap((arg) => numberOf(settleNow(m, arg)) ?? []);
    return m.oracle && bounds.length === args.length ? exactRange(m, bounds, at) : undefined;
  },
  reversed: (m, [source], at) => source && reversedCopy(m, source, at),
  enumerate: (m, [source], at) => source && enumerate(m, source, at),
  map: (m, [callback, source], at) =>
    callback && source && mapItems(m, source, callback, at, (result) => [item(result, m.now(at))]),
  filter: (m, [callback, source], at) =>
    callback?.kind === "constant"
      ? source && withoutFalsy(m, source, at)
      : callback && source && filterItems(m, source, callback, at),
  "itertools.chain": (m, sources, at) =>
    list(
      m.now(at),
      sources.flatMap((source) => itemsOf(m, source, at)),
    ),
  "asyncio.gather": (m, args, at) =>
    list(
      m.now(at),
      args.flatMap((arg) =>
        isOp(arg, "unknown") && arg.args[0] ? itemsOf(m, arg.args[0], at) : [item(arg, m.now(at))],
      ),
    ),
  any: (m, [source], at) => source && anyItem(m, itemsOf(m, source, at), true, at),
  all: (m, [source], at) => source && not(m, anyItem(m, itemsOf(m, source, at), false, at), at),
  next: (m, [source, fallback], at) => source && firstOf(m, itemsOf(m, source, at), fallback ?? m.unknown(at), at),
  sum: (m, [source], at) => totalOf(m, source ? itemsOf(m, source, at) : [], at),
  "min Math.min": extreme("min"),
  "max Math.max": extreme("max"),
  isinstance: (m, [value, type], at) => value && type && isInstance(m, value, type, at),
  "Array.isArray": (m, [value], at) => value && isKind(m, value, "list", at),
  "hasattr Object.hasOwn": (m, [base, key], at) => {
    const name = stringOf(key);
    if (base && name !== undefined) return has(m, base, name, at);
    return base && key && at.file.language !== "python" ? contains(m, base, key, at) : undefined;
  },
  getattr: (m, [base, key, fallback], at) => {
    if (!base || !key) return undefined;
    return fallback ? orElse(m, index(m, base, key, at, "get"), fallback, at) : index(m, base, key, at, "plain");
  },
  "setattr object.__setattr__": (m, [base, key, value], at) =>
    base && key && value && after(store(m, base, key, value, at), UNDEFINED),
  "delattr Reflect.deleteProperty": (m, [base, key], at) => base && key && after(remove(m, base, key, at), UNDEFINED),
  "Object.keys": (m, [source], at) => source && entriesOf(m, m.force(source), "keys", at),
  "Object.values": (m, [source], at) => source && entriesOf(m, m.force(source), "values", at),
  "Object.entries": (m, [source], at) => source && entriesOf(m, m.force(source), "items", at),
  "Object.assign": (m, [target, ...sources], at) => {
    for (const leaf of target ? leaves(m, target, 4) : []) {
      if (leaf.kind === "object" || leaf.kind === "term")
        for (const source of sources) merge(m, leaf, source, at, true);
    }
    return target;
  },
  "copy.copy vars dataclasses.asdict": (m, [source], at) => source && copy(m, source, false, at),
  "copy.deepcopy structuredClone": (m, [source], at) => source && copy(m, source, true, at),
  "dataclasses.replace": (m, [source], at, { keywords }) => source && updatedCopy(m, source, keywords, at),
  "json.dumps JSON.stringify orjson.dumps filter:tojson": (m, [source], at, { keywords }) =>
    source && Object.assign(m.term("copy", "json", [source], at), { keywords }),
  "json.loads JSON.parse": (m, [source], at) =>
    isOp(source, "copy") && source.key === "json" && source.args[0] ? copy(m, source.args[0], true, at) : undefined,
  "os.getenv": (m, [name, fallback], at, { keywords }) =>
    withUsual(
      m,
      m.term("unknown", "environment", name ? [name] : [], at),
      fallback ?? keywords?.fields.get("default"),
      at,
    ),
  "re.compile RegExp": (m, [pattern, flags], at) => expression(m, pattern, flags, at),
  "re.search re.match re.fullmatch": (m, [pattern, subject, flags], at, { key, keywords }) => {
    const compiled = expression(m, pattern && m.force(pattern), flags ?? keywords?.fields.get("flags"), at);
    return compiled && subject && pureMethod(m, key, compiled, [subject], at);
  },
  "re.sub": (m, [pattern, replacement, subject], at) => {
    const compiled = expression(m, pattern, undefined, at);
    if (!subject || subject.kind === "text") return subject;
    const changed = compiled && replacement && pureMethod(m, "sub", compiled, [replacement, subject], at);
    if (!isOp(changed, "method") || !isDeferred(subject)) return changed;
    changed.pending = () => (m.force(subject).kind === "text" ? subject : changed);
    return changed;
  },
  "fnmatch.fnmatch fnmatch.fnmatchcase minimatch minimatch.minimatch": (m, [subject, pattern], at) =>
    subject && pattern && pureMethod(m, "fnmatch", subject, [pattern], at),
  "io.StringIO": (m, initial, at) => listOf(m.now(at), initial),
  "filter:join": (m, [source, separator = EMPTY], at) => source && join(m, source, separator, at),
  "filter:default": (m, [value, fallback], at) => value && orElse(m, value, fallback ?? EMPTY, at),
};

/** `filter(None, [...])`. A field may be null, where a text or a call's result is taken to stay in. */
function withoutFalsy(m: Machine, source: Value, at: Span): Value {
  if (source.kind !== "list") return source;
  const tested = (entry: Item): Item =>
    isOp(entry.value, "member") && !entry.spread
      ? { ...entry, when: [...entry.when, { test: entry.value, holds: true, at }] }
      : entry;
  return list(m.now(at), source.items.map(tested));
}

const BY_NAME = new Map(
  Object.entries({ ...BUILTINS, ...PACKAGES }).flatMap(([names, builtin]) =>
    names.split(" ").map((name) => [name, builtin]),
  ),
);

export function callBuiltin(m: Machine, api: string, call: Call): Value | undefined {
  return BY_NAME.get(api)?.(m, call.args, call.moment.at, call) ?? validated(m, call, api);
}
