import { positionOf } from "../files/positions.js";
import { askOffsets, spells } from "../files/search.js";
import type { SourceFile } from "../files/source.js";
import type { FunctionDef, Module, Stmt } from "../ir/nodes.js";
import { attempt } from "../program/effort.js";
import type { Program } from "../program/program.js";
import { type Routine, statementsAround } from "../program/outline.js";
import { enterUnknown } from "./calls.js";
import { bindMethod, classOf } from "./classes.js";
import { EffortExceeded, LIMITS } from "./limits.js";
import type { Machine } from "./machine.js";
import { rootFrame } from "./machine.js";
import { lazyScope, lookup, moduleScope } from "./names.js";
import { definersIn, Scope } from "./scope.js";
import { execute } from "./statements.js";
import type { Closure, Value } from "./values.js";

/** Where a run starts: a function, or statements at a module's top level. */
export interface Entry {
  readonly module: Module;
  readonly routine: Routine | undefined;
  readonly statements: readonly Stmt[];
  readonly route: Route;
}

/** How a caller of a site's function leads down to the site. */
export interface Route {
  /** The number of calls on the way. */
  readonly distance: number;
  /** The names that the entry point itself calls, sorted. */
  readonly callees: readonly string[];
  /** All the names on the way, sorted. */
  readonly toward: readonly string[];
}

const AT_SITE: Route = { distance: 0, callees: [], toward: [] };

/** Where a pattern matches in a file, outside whole-line comments and imports. */
export function seedOffsets(file: SourceFile, seeds: readonly RegExp[]): number[] {
  return seeds.flatMap((pattern) => askOffsets(file, matchesIn, pattern)).sort((a, b) => a - b);
}

function matchesIn({ text }: SourceFile, pattern: RegExp): number[] {
  const offsets: number[] = [];
  for (const { index } of text.matchAll(pattern)) {
    const before = text.slice(Math.max(0, index - 200), index + 1);
    const line = before.slice(before.lastIndexOf("\n") + 1);
    if (!/^\s*(#|\/\/|\/?\*[\s*]|import |from \S+ import )/.test(line)) offsets.push(index);
  }
  return offsets;
}

export function entriesAt(
  program: Program,
  module: Module,
  offsets: readonly number[],
  route: Route = AT_SITE,
): Entry[] {
  const routines = new Set<Routine>();
  const statements = new Set<Stmt>();
  for (const offset of offsets) {
    const routine = program.routineAt(module, offset);
    const around = routine ? [] : statementsAround(module, { file: module.file, start: offset, end: offset });
    const statement = around.find(({ end }) => offset < end);
    // The name in `const name = () => ...` stands before its function.
    const declared =
      statement?.kind === "declare" && statement.value?.kind === "function" ? statement.value : undefined;
    const held = routine ?? (declared && program.routineAt(module, declared.end - 1));
    if (held) routines.add(held);
    const isDefinition =
      statement?.kind === "declare" && (statement.value?.kind === "class" || statement.value?.kind === "function");
    if (statement && statement.kind !== "import" && !isDefinition) statements.add(statement);
  }
  const entries = [...routines].map((routine): Entry => ({ module, routine, statements: [], route }));
  return statements.size > 0
    ? [...entries, { module, routine: undefined, statements: [...statements], route }]
    : entries;
}

/** Does the work for one entry point, or names that as skipped. */
export function attemptAt<Result>({ project }: Program, entry: Entry, work: () => Result): Result | undefined {
  const { file } = entry.module;
  return attempt(work, (reason) => {
    const { line } = positionOf(file, (entry.routine?.fn ?? entry.statements[0])?.start ?? 0);
    project.skip({ path: file.path, line, reason });
  });
}

export function runEntry(m: Machine, { module, routine, statements }: Entry): void {
  if (routine) {
    m.frame = rootFrame(routine.method?.role === "constructor" ? "object" : "call", false);
    enterUnknown(m, closureOf(m, routine), undefined);
  } else {
    if (statements.length > LIMITS.hardStatements) throw new EffortExceeded();
    m.frame = rootFrame("process", false);
    const scope = lazyScope(new Scope(undefined, module), definersIn(module), m.frame);
    for (const statement of statements) {
      if (scope.lazy?.started.has(statement)) continue;
      scope.lazy?.started.add(statement);
      execute(m, [statement], scope);
      m.path = undefined;
    }
  }
  runUncalled(m);
}

/** Nested functions that hold a site are run even where nothing visible calls them. */
export function runUncalled(m: Machine): void {
  for (const [fn, { closure, made }] of m.unrun) {
    m.unrun.delete(fn);
    m.ceiling = Math.max(m.ceiling, m.steps + LIMITS.forceSteps);
    m.within(made, () => enterUnknown(m, closure, undefined, "call"));
  }
}

/** The module-level object that has this function as a method, and so is its `this`. */
function holderOf(m: Machine, fn: FunctionDef, scope: Scope): Value | undefined {
  if (!fn.bindsThis || fn.file.language === "python") return undefined;
  const [statement] = statementsAround(scope.module, fn);
  if (statement?.kind !== "declare" || statement.target.kind !== "name") return undefined;
  const literal = statement.value?.kind === "cast" ? statement.value.value : statement.value;
  const isMethod =
    literal?.kind === "object" && literal.entries.some(({ value }) => value.kind === "function" && value.fn === fn);
  return isMethod && spells(fn, "this.") ? lookup(m, scope, statement.target.id, fn) : undefined;
}

export function closureOf(m: Machine, { fn, owner, method, module }: Routine): Closure {
  const scope = moduleScope(m, module);
  if (!owner) return { kind: "closure", fn, scope, self: holderOf(m, fn, scope), owner: undefined };
  const cls = classOf(m, owner, module);
  const self = Object.assign(m.term("param", "self", [], fn), { cls });
  return bindMethod([method ?? { fn, role: "instance" }, cls], cls, self);
}
