import { spells } from "../files/search.js";
import type { Span } from "../files/source.js";
import type { Module, TypeRef } from "../ir/nodes.js";
import { memo } from "../program/memo.js";
import { leaves } from "./cases.js";
import { findField, foreignBases } from "./classes.js";
import type { Call } from "./events.js";
import type { Machine } from "./machine.js";
import { fromAny, lookupDotted, moduleScope } from "./names.js";
import { perValue } from "./per-run.js";
import type { Scope } from "./scope.js";
import type { Class, Term, Typed, Value } from "./values.js";

const DEPTH = 8;
/** Types that stand for their first argument, as far as fields and methods go. */
const WRAPPERS = new Set([
  "Promise",
  "Awaitable",
  "Readonly",
  "Partial",
  "Required",
  "Omit",
  "Pick",
  "NonNullable",
  "Final",
  "ClassVar",
  "Type",
  "type",
]);
const COLLECTIONS =
  /^(typing\.|abc\.)?(Array|ReadonlyArray|[Ll]ist|Sequence|(Async)?(Iterable|Iterator|Generator|Stream)|[Ss]et|[Ff]rozen[Ss]et|[Tt]uple)$/;
const TABLES = /^(typing\.|abc\.)?(Record|(Readonly|Weak)?Map|[Dd]ict|(Mutable)?Mapping)$/;

export function annotate(m: Machine, value: Value, typed: Typed | undefined): void {
  if (!typed || typed.ref.kind === "unknown") return;
  if (typed.ref.kind === "named" && ["any", "Any", "unknown", "object"].includes(typed.ref.name)) return;
  if (value.kind === "choice" && value.size <= 4)
    for (const arm of [value.then, value.otherwise]) annotate(m, arm, typed);
  if (value.kind === "term" && !m.known.types.has(value)) m.known.types.set(value, typed);
  if (value.kind === "object" && !value.type) value.type = typed;
}

/** The type that annotations give a value, directly or through the value that it was taken from. */
export function typeOf(m: Machine, value: Value, depth = 0): Typed | undefined {
  if (value.kind === "object") return value.type;
  if (value.kind !== "term" || depth > DEPTH) return undefined;
  const own = m.known.types.get(value);
  const [base] = value.args;
  if (own || !base) return own;
  if (value.op === "member") {
    const cls = base.kind === "object" || base.kind === "term" ? base.cls : undefined;
    if (cls) return fieldTypeOfClass(m, cls, value.key);
    const outer = typeOf(m, base, depth + 1);
    return outer && fieldType(m, outer, value.key, value.made.at);
  }
  if (value.op === "slice" || (value.op === "copy" && value.key !== "sorted")) return typeOf(m, base, depth + 1);
  if (value.op !== "element" && value.op !== "index") return undefined;
  const outer = typeOf(m, base, depth + 1);
  for (const { ref, scope } of outer ? alternatives(m, outer) : []) {
    if (ref.kind === "named" && COLLECTIONS.test(ref.name) && ref.args[0]) return { ref: ref.args[0], scope };
    if (ref.kind === "named" && value.op === "index" && TABLES.test(ref.name) && ref.args[1])
      return { ref: ref.args[1], scope };
  }
  return undefined;
}

function fieldTypeOfClass(m: Machine, cls: Class, key: string): Typed | undefined {
  const [field, owner] = findField(m, cls, key) ?? [];
  return field?.type && owner ? { ref: field.type, scope: owner.scope } : undefined;
}

/** The members of a union, with aliases and wrappers such as `Promise` taken off. */
export function alternatives(m: Machine, { ref, scope }: Typed, depth = 0): readonly Typed[] {
  if (depth > DEPTH) return [];
  if (ref.kind === "union") {
    const members = (): Typed[] => ref.options.flatMap((option) => alternatives(m, { ref: option, scope }, depth + 1));
    return memo(
      memo(unionsIn(m, scope), depth, () => new Map<TypeRef, readonly Typed[]>()),
      ref,
      members,
    );
  }
  if (ref.kind !== "named") return [{ ref, scope }];
  const [first, key] = ref.args;
  if (WRAPPERS.has(ref.name) && first) return alternatives(m, { ref: first, scope }, depth + 1);
  const at = { file: scope.module.file, start: 0, end: 0 };
  const alias =
    ref.name === "[]" && first && key?.kind === "literal"
      ? fieldType(m, { ref: first, scope }, String(key.value), at, depth + 1)
      : memo(aliasesIn(m, scope.module), ref.name, () => findAlias(m, scope.module, ref.name, 0));
  return alias ? alternatives(m, alias, depth + 1) : [{ ref, scope }];
}

/** By depth. */
const unionsIn = perValue((_, _scope: Scope) => new Map<number, Map<TypeRef, readonly Typed[]>>());
const aliasesIn = perValue((_, _module: Module) => new Map<string, Typed | undefined>());

function findAlias(m: Machine, module: Module, name: string, depth: number): Typed | undefined {
  const own = module.types.get(name);
  if (own) return { ref: own, scope: moduleScope(m, module) };
  const follow = (specifier: string, imported: string): Typed | undefined =>
    fromAny(m, module, [specifier], imported, depth, (inner) => findAlias(m, inner, imported, depth + 1));
  for (const statement of moduleScope(m, module).lazy?.definers.get(name) ?? []) {
    const binding = statement.kind === "import" ? statement.bindings.find(({ local }) => local === name) : undefined;
    if (binding) return follow(binding.specifier, binding.imported);
  }
  if (depth === 0) return undefined;
  const named = module.exports.find((entry) => entry.kind === "from" && entry.name === name);
  if (named?.kind === "from") return follow(named.specifier, named.imported);
  const stars = module.exports.flatMap((entry) => (entry.kind === "all" ? [entry.specifier] : []));
  return fromAny(m, module, stars, name, depth, (inner) => findAlias(m, inner, name, depth + 1));
}

/** The class or library name that a type stands for. */
function named(m: Machine, ref: TypeRef, scope: Scope, at: Span): Value | undefined {
  return ref.kind === "named" ? lookupDotted(m, scope, ref.name, at) : undefined;
}

export function fieldType(m: Machine, typed: Typed, key: string, at: Span, depth = 0): Typed | undefined {
  for (const { ref, scope } of alternatives(m, typed, depth)) {
    const own = ref.kind === "record" ? ref.fields.get(key) : undefined;
    if (own) return { ref: own, scope };
    for (const base of ref.kind === "record" ? ref.bases : []) {
      const inherited = fieldType(m, { ref: base, scope }, key, at, depth + 1);
      if (inherited) return inherited;
    }
    const cls = named(m, ref, scope, at);
    const declared = cls?.kind === "class" ? fieldTypeOfClass(m, cls, key) : undefined;
    if (declared) return declared;
  }
  return undefined;
}

/** The project's classes that an unknown value is declared to be an instance of. */
export function classesOf(m: Machine, value: Term): Class[] {
  if (value.cls) return [value.cls];
  const typed = typeOf(m, value);
  const declared = (typed ? alternatives(m, typed) : []).map(({ ref, scope }) => named(m, ref, scope, value.made.at));
  return declared.filter((each) => each?.kind === "class");
}

/**
 * A value's name in a library, such as `anthropic.Anthropic().messages.create().usage`: `()` is a call or an instance
 * of a type, and `[]` an element.
 */
export function apiOf(m: Machine, value: Value, depth = 0): string | undefined {
  if (depth > 2 * DEPTH) return undefined;
  const forced = m.force(value);
  if (forced.kind === "choice") {
    for (const leaf of leaves(m, forced, 4)) {
      const api = apiOf(m, leaf, depth + 1);
      if (api) return api;
    }
  }
  if (forced.kind === "object" || forced.kind === "term") {
    const base =
      forced.cls && foreignBases(m, forced.cls).find((each) => each.op !== "external" || each.key.includes("."));
    if (base) return suffixed(apiOf(m, base, depth + 1), "()");
  }
  if (forced.kind !== "term") return undefined;
  return derivedApi(m, forced, depth + 1) ?? declaredApi(m, forced, depth + 1);
}

function suffixed(api: string | undefined, suffix: string): string | undefined {
  return api === undefined ? undefined : api + suffix;
}

function derivedApi(m: Machine, value: Term, depth: number): string | undefined {
  const [base] = value.args;
  if (value.op === "external") return value.key;
  if (value.op === "call") return suffixed(calleeApi(m, value, depth), "()");
  if (!base) return undefined;
  if (value.op === "member") return suffixed(apiOf(m, base, depth), `.${value.key}`);
  if (value.op === "element" || value.op === "index") return suffixed(apiOf(m, base, depth), "[]");
  return value.op === "state" || value.op === "copy" || value.op === "carried" ? apiOf(m, base, depth) : undefined;
}

function declaredApi(m: Machine, value: Term, depth: number): string | undefined {
  const typed = typeOf(m, value);
  for (const { ref, scope } of typed ? alternatives(m, typed) : []) {
    const name = named(m, ref, scope, value.made.at);
    // A name with no import behind it is one of the language's own, or a type that was not found.
    const isImported = ref.kind === "named" && spells(scope.module.file, ref.name.split(".")[0] ?? "");
    const api = name?.kind === "term" && isImported ? apiOf(m, name, depth) : undefined;
    const isOwn = ref.kind === "named" && api === ref.name && !api.includes(".");
    if (api && !isOwn && !/^(typing|collections)\b/.test(api)) return `${api}()`;
  }
  return undefined;
}

/** The library name of what a call calls. */
export function calleeApi(m: Machine, call: Pick<Call, "key" | "receiver" | "callee">, depth = 0): string | undefined {
  if (call.receiver) return suffixed(apiOf(m, call.receiver, depth), `.${call.key}`);
  return call.callee && apiOf(m, call.callee, depth);
}
