// What well-known packages do to the values and functions that pass through them.
import type { Span } from "../files/source.js";
import type { Builtin } from "./builtins.js";
import { invoke } from "./calls.js";
import { truth } from "./conditions.js";
import type { Call } from "./events.js";
import { elementAt, itemsOf } from "./lists.js";
import type { Machine } from "./machine.js";
import { index, merge, orElse, setField } from "./members.js";
import { copy, mapItems, sortedCopy } from "./methods.js";
import { totalOf } from "./operators.js";
import type { Value } from "./values.js";
import { ABSENT, constant, item, list, object, stringOf, UNDEFINED } from "./values.js";

const first: Builtin = (_, [value]) => value;

/** The names in `"a", "b"` or `["a", "b"]`, if all are known. */
function keysIn(m: Machine, args: readonly Value[]): string[] | undefined {
  const given = args.map((arg) => m.force(arg));
  const keys = given
    .flatMap((arg) => (arg.kind === "list" ? arg.items.map(({ value }) => value) : [arg]))
    .map(stringOf);
  return keys.every((key) => key !== undefined) ? keys : undefined;
}

function merged(m: Machine, sources: readonly Value[], at: Span): Value {
  const result = object(m.now(at));
  for (const source of sources) merge(m, result, source, at);
  return result;
}

/** By the function's name in lodash, which the packages of `TOOLKITS` share. */
const TOOLKIT: Readonly<Record<string, Builtin>> = {
  "uniq uniqBy trim omitBy pickBy": first,
  clone: (m, [source], at) => source && copy(m, source, false, at),
  cloneDeep: (m, [source], at) => source && copy(m, source, true, at),
  "merge assign": merged,
  "defaults defaultsDeep": (m, sources, at) => merged(m, sources.toReversed(), at),
  omit: (m, [source, ...names], at) => {
    const keys = keysIn(m, names);
    const result = source && keys && merged(m, [source], at);
    if (result?.kind === "object") for (const key of keys ?? []) result.fields.set(key, ABSENT);
    return result;
  },
  pick: (m, [source, ...names], at) => {
    const keys = keysIn(m, names);
    if (!source || !keys) return undefined;
    const result = object(m.now(at));
    for (const key of keys) setField(m, result, key, index(m, source, constant(key), at, "get"), m.now(at));
    return result;
  },
  get: (m, [source, path, fallback = UNDEFINED], at) => {
    const keys = path && keysIn(m, [path])?.flatMap((key) => key.split("."));
    if (!source || !keys) return undefined;
    const found = keys.reduce((base, key) => index(m, base, constant(key), at, "get"), source);
    return orElse(m, found, fallback, at);
  },
  compact: (m, [source], at) =>
    source &&
    list(
      m.now(at),
      itemsOf(m, source, at).filter(({ value, spread }) => spread || truth(value, m.path) !== false),
    ),
  "sortBy orderBy": (m, [source], at) => source && sortedCopy(m, source, at),
  last: (m, [source], at) => source && elementAt(m, m.force(source), constant(-1), at),
  sumBy: (m, [source, pick], at) => {
    if (!source || pick?.kind !== "closure") return undefined;
    const { items } = mapItems(m, source, pick, at, (result) => [item(result, m.now(at))]);
    return totalOf(m, items, at);
  },
};
const TOOLKITS = ["lodash.", "lodash/", "lodash-es.", "lodash-es/", "es-toolkit.", "es-toolkit/compat."];

export const PACKAGES: Readonly<Record<string, Builtin>> = {
  ...Object.fromEntries(
    Object.entries(TOOLKIT).map(([names, builtin]) => [
      TOOLKITS.flatMap((prefix) => names.split(" ").map((name) => prefix + name)).join(" "),
      builtin,
    ]),
  ),
  "clone-deep klona.klona": (m, [source], at) => source && copy(m, source, true, at),
  deepmerge: (m, sources, at) => merged(m, sources.slice(0, 2), at),
  // These tidy the margins of a text.
  "dedent ts-dedent ts-dedent.dedent outdent outdent.outdent endent strip-indent common-tags.stripIndent common-tags.stripIndents common-tags.oneLine":
    first,
  // These give back a function that does the same.
  "react.useCallback asgiref.sync.sync_to_async asgiref.sync.async_to_sync channels.db.database_sync_to_async": first,
  // These call a function, perhaps more than once, and give its result.
  "p-retry async-retry exponential-backoff.backOff": (m, [callee], at) => callee && invoke(m, callee, [], at),
};

/** A schema gives back what it accepts. It may drop fields, so only a value that the project built itself is kept. */
export function validated(m: Machine, { key, args: [given] }: Call, api: string): Value | undefined {
  if (!given || (key !== "parse" && key !== "parseAsync") || !/^zod\b/.test(api)) return undefined;
  return m.force(given).kind === "object" ? given : undefined;
}
