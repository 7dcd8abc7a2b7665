// Flags: values that are only tested, and the code that writes them.
import { fieldAccess } from "../../ir/access.js";
import type { Expr, FunctionDef, TypeRef } from "../../ir/nodes.js";
import type { Facts } from "../../program/facts.js";
import type { Origin } from "../../program/origin.js";
import { type Source, valueSource } from "../../program/symbol-table.js";
import type { Symbols } from "../../program/symbols.js";

/** A name that more modules than this spell is not searched for, and one that few spell may join a writer to a reader. */
const COMMON = 60;
const RARE = 12;

/** `if (enabled)`, but not `if (tools)`: nothing shows the value to be a text, a list or an object that is sent. */
export function isFlag(facts: Facts, node: Expr): boolean {
  const [definition] = facts.symbols.variableOf(node)?.definitions ?? [];
  const declared =
    definition?.kind === "parameter" && definition.steps.length === 0 ? definition.param.type : undefined;
  const isData = ({ kind }: Origin): boolean => kind !== "path";
  return mayBeBoolean(declared) && isOnlyTested(facts.symbols, node) && !facts.localOrigins(node).some(isData);
}

function mayBeBoolean(type: TypeRef | undefined): boolean {
  if (type?.kind === "union") return type.options.some(mayBeBoolean);
  if (type?.kind === "literal") return typeof type.value === "boolean";
  return type?.kind === "named" ? /^(bool|boolean|any|Any)$/.test(type.name) : type?.kind !== "record";
}

/** Within its function, the variable or field is never taken apart or sent. */
function isOnlyTested(symbols: Symbols, node: Expr): boolean {
  const fn = symbols.functionAt(node);
  const name = fieldAccess(node)?.name;
  if (CONTENT.has(name ?? "")) return false;
  const reads =
    name === undefined
      ? symbols.variableOf(node)?.uses
      : symbols
          .tableAt(node)
          ?.reads.get(name)
          ?.map(({ at }) => at);
  return (reads ?? []).every((read) => {
    if (fn && (read.start < fn.start || read.end > fn.end)) return true;
    const parent = symbols.parentOf(read);
    if (parent?.kind !== "entry")
      return !["member", "index", "slice", "spread", "each", "clause", "list"].includes(parent?.kind ?? "");
    return !CONTENT.has(parent.key.kind === "literal" ? String(parent.key.value) : "");
  });
}

/** The fields of a request, a message or a block that hold what is sent. */
const CONTENT = new Set(["text", "content", "system", "messages", "tools"]);

export interface Writers {
  /** `isNamed` where only the field's name says that the write is to this object. */
  readonly values: readonly { readonly source: Source; readonly isNamed: boolean }[];
  /** What the field's class declares. */
  readonly defaults: readonly Expr[];
  readonly getters: readonly FunctionDef[];
}

/** Everything that may give a field of an object its value. */
export function writersOf(facts: Facts, object: Source, name: string): Writers {
  const { symbols, contents } = facts;
  const origins = facts.origins(object);
  const direct = origins.flatMap((origin) => contents.of(origin, { kind: "field", name }));
  const expressions = direct.flatMap((source) => (source.kind === "value" ? [source.value] : []));
  const isHolder = (holder: Expr): boolean =>
    facts.origins(holder).some((origin) => origins.some((other) => mayBeSame(facts, origin, other)));
  const file = (object.kind === "value" ? object.value : object.param).file;
  const files = symbols.pathsMentioning(name, file).length;
  const elsewhere = (files > COMMON ? [] : symbols.tablesMentioning(name, file)).flatMap(({ stores, strings }) => [
    ...(stores.get(name) ?? []).map(({ object: holder, value }) => ({ holder, source: value })),
    ...(strings.get(name) ?? []).flatMap((key) => {
      const entry = symbols.parentOf(key);
      const holder = entry?.kind === "entry" && entry.key === key ? (symbols.parentOf(entry) as Expr) : undefined;
      return holder && entry?.kind === "entry" ? [{ holder, source: valueSource(entry.value) }] : [];
    }),
  ]);
  const others = elsewhere
    .filter(({ source }) => source.kind !== "value" || !expressions.includes(source.value))
    .map(({ holder, source }) => ({ source, isNamed: !isHolder(holder) }));
  const methods = origins.flatMap((origin) => (origin.kind === "instance" ? contents.methods(origin, name) : []));
  return {
    values: [
      ...direct.map((source) => ({ source, isNamed: false })),
      ...others.filter(({ isNamed }) => !isNamed || files <= RARE),
    ],
    defaults: expressions.filter((value) => symbols.parentOf(value)?.kind === "field"),
    getters: methods.flatMap(({ fn, role }) => (role === "getter" ? [fn] : [])),
  };
}

/** An interface says too little: tables and clients that never meet may share one. */
function mayBeSame({ types }: Facts, one: Origin, other: Origin): boolean {
  if (one.kind !== "instance" || other.kind !== "instance") return one === other && one.kind !== "record";
  return types.ancestors(one.cls).includes(other.cls) || types.ancestors(other.cls).includes(one.cls);
}
