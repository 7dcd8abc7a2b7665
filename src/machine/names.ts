import { fileMatches, isShorter, spells } from "../files/search.js";
import type { SourceFile, Span } from "../files/source.js";
import type { Binding, Module, Stmt } from "../ir/nodes.js";
import { importsIn } from "../program/outline.js";
import { symbolTableOf } from "../program/symbol-table.js";
import { conditionsSince, guarded, narrow } from "./conditions.js";
import { documentValue } from "./documents.js";
import type { Machine } from "./machine.js";
import { rootFrame } from "./machine.js";
import { member } from "./members.js";
import { definersIn, type Lazy, Scope } from "./scope.js";
import { execute } from "./statements.js";
import { annotate } from "./types.js";
import type { Frame, Slot, Term, Value } from "./values.js";
import { constant, item } from "./values.js";

const REEXPORT_DEPTH = 32;

export function lazyScope(scope: Scope, definers: Lazy["definers"], frame: Frame, longest = Infinity): Scope {
  scope.lazy = { definers, started: new Set(), frame, longest };
  return scope;
}

export function moduleScope(m: Machine, module: Module): Scope {
  let scope = m.world.scopes.get(module);
  if (!scope) {
    scope = lazyScope(new Scope(undefined, module), definersIn(module), rootFrame("process", true, true));
    m.world.scopes.set(module, scope);
  }
  return scope;
}

/** Runs the statements of a lazy scope that define a name, unless they have run. */
export function define(m: Machine, scope: Scope, name: string): void {
  const { lazy } = scope;
  const statements = lazy?.definers.get(name);
  if (!lazy || !statements) return;
  for (const statement of statements) {
    const isLong = lazy.longest < Infinity && !isShorter(statement, lazy.longest + 1);
    if (isLong && !scope.slots.has(name)) declare(m, scope, name, m.unknown(statement));
    if (lazy.started.has(statement) || isLong) continue;
    lazy.started.add(statement);
    m.within({ path: undefined, loop: undefined, frame: lazy.frame }, () => execute(m, [statement], scope));
    if (!scope.parent && statement === statements.at(-1)) openIfChanged(scope, name, m, statement);
  }
}

/** A global that functions assign or fill is not its first value for long. */
function openIfChanged(scope: Scope, name: string, m: Machine, at: Stmt): void {
  const slot = scope.slots.get(name);
  const value = slot?.value;
  if (!slot || !value || !scope.lazy) return;
  const isEmpty = value.kind === "list" ? value.items.length === 0 : value.kind === "object" && value.fields.size === 0;
  if (value.kind !== "constant" && value.kind !== "list" && !isEmpty) return;
  const word = name.replaceAll("$", "\\$");
  const change =
    value.kind === "constant"
      ? scope.module.file.language === "python"
        ? `\\bglobal [\\w, ]*\\b${word}\\b`
        : `[ \\t(](?<!\\b(?:let|var|const) )${word}(\\s(\\?\\?|\\|\\||\\+)?=\\s|\\+\\+)`
      : `^[ \\t].*\\b${word}(\\.(append|push|add|extend|set|update|setdefault)\\(|\\[.*\\] = )`;
  // An empty container is filled somewhere, and that may be in a module that imports it.
  const variable = isEmpty ? symbolTableOf(scope.module).topLevel.get(name) : undefined;
  const users = (): SourceFile[] =>
    variable ? [...new Set(m.program.facts.symbols.referencesTo(variable).map(({ file }) => file))] : [];
  const isChanged = (file: SourceFile): boolean => fileMatches(file, change, "m");
  if (!isChanged(scope.module.file) && !users().some(isChanged)) return;
  m.within({ path: undefined, loop: undefined, frame: scope.lazy.frame }, () => {
    const state = m.term("state", name, [], at);
    state.usual = value;
    if (at.kind === "declare" && at.type) annotate(m, state, { ref: at.type, scope });
    if (value.kind === "list" && !isEmpty) value.items = [...value.items, item(state, state.made, true)];
    else slot.value = state;
  });
}

export function findSlot(m: Machine, scope: Scope | undefined, name: string): { slot: Slot; scope: Scope } | undefined {
  for (; scope; scope = scope.parent) {
    if (scope.lazy) define(m, scope, name);
    const slot = scope.slots.get(name);
    if (slot) return { slot, scope };
  }
  return undefined;
}

export function lookup(m: Machine, scope: Scope, name: string, at: Span): Value {
  if (name === "this" && scope.self) return scope.self;
  const found = findSlot(m, scope, name);
  if (found) return narrow(m.peek(found.slot.value), m.path);
  if (name === "__file__" || name === "__dirname") return constant(".", at);
  return throughWildcards(m, scope.module, name, 0) ?? m.term("external", name, [], at);
}

export function declare(m: Machine, scope: Scope, name: string, value: Value): void {
  scope.slots.set(name, { value, born: m.path, loop: m.loop });
}

/** Python assigns in the function's own scope; JavaScript in the nearest one that has the name. */
export function assign(m: Machine, scope: Scope, name: string, value: Value): void {
  const isLocal = scope.module.file.language === "python" && !scope.outer.includes(name);
  const slot = scope.slots.get(name);
  const found = slot ? { slot, scope } : isLocal ? undefined : findSlot(m, scope.parent, name);
  if (!found) return declare(m, scope, name, value);
  const old = found.slot.value;
  const conditions = conditionsSince(m.path, found.slot.born);
  m.make(conditions.length);
  found.slot.value = guarded(conditions, value, old);
}

export function importBinding(m: Machine, scope: Scope, { local, imported, specifier }: Binding, at: Span): Value {
  const { path, language } = scope.module.file;
  const target = m.program.resolveImport(path, specifier);
  const dotted = specifier.endsWith(".") ? specifier + imported : `${specifier}.${imported}`;
  const inner = language === "python" && imported !== "*" ? m.program.resolveImport(path, dotted) : undefined;
  if ((target === undefined && inner === undefined) || m.focus.describes(dotted, scope.module.file)) {
    const asset = language === "typescript" && specifier.includes("/") && /\.[a-z]\w*(\?raw)?$/.test(specifier);
    const file = asset ? m.program.resolveAsset(path, specifier.replace("?raw", "")) : undefined;
    const whole = file && { file, start: 0, end: file.text.length };
    const content =
      whole && (file.path.endsWith(".json") ? documentValue(m, file.text, "json", whole) : constant(file.text, whole));
    if (content) return imported === "default" || imported === "*" ? content : member(m, content, imported, at);
    const name = imported === "*" || imported === "default" ? specifier : dotted;
    return m.term("external", name.replace(/^node:/, ""), [], at);
  }
  const pending = m.term("import", local, [], at);
  pending.pending = () => {
    const module = target === undefined ? undefined : m.program.module(target);
    if (module && imported === "*") return { kind: "namespace", module };
    const value = module && target !== path ? exported(m, module, imported, at) : undefined;
    if (value && value !== pending) return value;
    const submodule = inner === undefined ? undefined : m.program.module(inner);
    if (submodule) return { kind: "namespace", module: submodule };
    return module && imported === "default" ? { kind: "namespace", module } : pending;
  };
  return pending;
}

export function importModule(m: Machine, scope: Scope, specifier: string, at: Span): Value {
  const value = importBinding(m, scope, { local: specifier, imported: "*", specifier }, at);
  if (value.kind !== "term" || !value.pending) return value;
  // `require` gives what `module.exports` was set to, where that is a function or a class.
  const whole: Term = m.term("import", specifier, [], at);
  whole.pending = () => {
    const space = m.force(value);
    const main = space.kind === "namespace" ? exported(m, space.module, "default", at) : undefined;
    const isOnly = space.kind === "namespace" && space.module.exports.length === 1;
    return main && isOnly && !spells(space.module.file, /\bexport default\b/) ? main : space;
  };
  return whole;
}

export function exported(m: Machine, module: Module, name: string, at: Span, depth = 0): Value | undefined {
  const scope = moduleScope(m, module);
  if (module.file.language === "python")
    return findSlot(m, scope, name)?.slot.value ?? throughWildcards(m, module, name, depth);
  for (const entry of module.exports) {
    if (entry.kind === "local" && entry.name === name) return findSlot(m, scope, entry.local)?.slot.value;
    if (entry.kind === "from" && entry.name === name) {
      return importBinding(m, scope, { local: name, imported: entry.imported, specifier: entry.specifier }, at);
    }
  }
  const stars = module.exports.flatMap((entry) => (entry.kind === "all" ? [entry.specifier] : []));
  return fromAny(m, module, stars, name, depth, (inner) => exported(m, inner, name, at, depth + 1));
}

const wildcardCache = new WeakMap<Module, readonly string[]>();

function throughWildcards(m: Machine, module: Module, name: string, depth: number): Value | undefined {
  let stars = wildcardCache.get(module);
  if (!stars) {
    stars = importsIn(module).flatMap(({ wildcard }) => wildcard || []);
    wildcardCache.set(module, stars);
  }
  const at = { file: module.file, start: 0, end: 0 };
  return fromAny(m, module, stars, name, depth, (inner) => exported(m, inner, name, at, depth + 1));
}

/** Looks for a name behind `export *` or `import *`, parsing only the files that could hold or pass it on. */
export function fromAny<T>(
  m: Machine,
  module: Module,
  specifiers: readonly string[],
  name: string,
  depth: number,
  find: (inner: Module) => T | undefined,
): T | undefined {
  if (depth > REEXPORT_DEPTH) return undefined;
  const outer = m.seeking.size;
  let found: T | undefined;
  for (const specifier of specifiers) {
    const path = m.program.resolveImport(module.file.path, specifier);
    if (path === undefined || !m.program.mayOffer(path, name)) continue;
    const key = `${path} ${name}`;
    const inner = m.seeking.has(key) ? undefined : m.program.module(path);
    if (!inner) continue;
    m.seeking.add(key);
    found = find(inner);
    if (found) break;
  }
  // A file stays marked until the whole search ends, or every route through a web of re-exports would be walked.
  if (depth === 0 && m.seeking.size > outer) for (const key of [...m.seeking].slice(outer)) m.seeking.delete(key);
  return found;
}

/** A dotted name as a type annotation spells it. */
export function lookupDotted(m: Machine, scope: Scope, dotted: string, at: Span): Value {
  const [first = "", ...rest] = dotted.split(".");
  return m.force(rest.reduce((value, key) => member(m, m.force(value), key, at), lookup(m, scope, first, at)));
}
