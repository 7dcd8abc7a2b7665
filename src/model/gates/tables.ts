import type { Span } from "../../files/source.js";
import type { Run } from "../../analysis/collector.js";
import type { Constant, Moment, Regex, Value } from "../../machine/values.js";
import { constant, isOp, stringOf, TRUE } from "../../machine/values.js";
import { keyOf } from "./arrivals.js";
import { nameSpan } from "./controls.js";
import type { Holder } from "./holders.js";
import { holderOf } from "./holders.js";

const ID_FIELDS = [
  "id",
  "model",
  "model_id",
  "modelId",
  "model_name",
  "modelName",
  "apiName",
  "slug",
  "value",
  "key",
  "name",
];

export interface Row {
  /** An id, or a pattern for several. */
  readonly key: Constant | Regex;
  readonly spelling: string;
  readonly at: Span;
  /** Its fields, or the one value that the table gives the model. */
  readonly settings: Value | undefined;
}

/** A constant, or a function's result, with a row of settings for each model. */
export interface ModelTable {
  readonly holder: Holder;
  readonly rows: Row[];
}

/** A row is keyed by its model, is a pair or a constructor's call that starts with it, or has a field that names it. */
export function tablesIn({ m, fn }: Run, isModel: (text: string) => boolean): ModelTable[] {
  const tables = new Map<string, ModelTable>();
  const taken = new Set<Value | undefined>();
  const add = (given: Value | undefined, settings: Value | undefined): void => {
    const key = given && m.peek(given);
    if (key?.kind !== "constant" && key?.kind !== "regex") return;
    const [spelling, at] = [key.kind === "regex" ? key.pattern : stringOf(key), key.at];
    if (!spelling || !at || !isModel(spelling) || (settings && taken.has(settings))) return;
    const holder = fn
      ? { name: fn.name, at: nameSpan(fn, fn.name), definition: fn }
      : (holderOf(m.program, at) ?? { name: "", at, definition: at });
    if (settings?.kind === "object") taken.add(settings);
    const table = tables.get(keyOf(holder.at)) ?? { holder, rows: [] };
    table.rows.push({ key, spelling, at, settings });
    tables.set(keyOf(holder.at), table);
  };
  const isOwn = ({ frame, path }: Moment): boolean => frame.fn === fn && (!fn || path === undefined);
  const objects = m.events.objects.filter(({ made }) => isOwn(made));
  for (const { fields, writes } of objects) {
    for (const [key, value] of fields)
      add(constant(key, writes.get(key)?.at), (isOp(value, "call") && value.keywords) || value);
  }
  for (const { args, keywords, moment } of m.events.calls) {
    if (!fn && isOwn(moment) && args.length < 3) add(args[0], keywords);
  }
  for (const { value, moment } of m.events.bindings) {
    for (const { value: pair } of isOwn(moment) && value.kind === "list" ? value.items : []) {
      if (pair.kind === "list" && pair.items.length === 2) add(pair.items[0]?.value, pair.items[1]?.value);
    }
  }
  const isId = (id: Value | undefined): boolean => id?.kind === "regex" || /^\S*\d\S*$/.test(stringOf(id) ?? "");
  for (const row of objects) add(ID_FIELDS.map((key) => row.fields.get(key)).find(isId), row);
  // Rows that each have a constant or a call of their own are one table, that of their file.
  const [first, ...lone] = [...tables.values()].filter(({ rows }) => rows.length === 1);
  first?.rows.push(...lone.flatMap(({ rows }) => rows));
  return [...tables.values()].filter((table) => !lone.includes(table));
}

interface Flag {
  readonly value: Value;
  readonly at: Span | undefined;
}

/** A row's fields, those of the groups in it, and the entries of its lists of features, which are on by being there. */
export function flagsOf(settings: Value | undefined, depth = 1): Map<string, Flag> {
  const holder = isOp(settings, "call") ? settings.keywords : settings;
  if (holder?.kind === "list")
    return new Map(holder.items.map(({ value }) => [stringOf(value) ?? "", { value: TRUE, at: undefined }]));
  if (holder?.kind !== "object") return new Map();
  return new Map(
    [...holder.fields].flatMap(([key, value]): [string, Flag][] => [
      ...(depth > 0 ? flagsOf(value, depth - 1) : []),
      [key, { value, at: holder.writes.get(key)?.at }],
    ]),
  );
}
