// Whether code may run more than once in a process.
import type { SourceFile } from "../files/source.js";
import { calleeName } from "../ir/access.js";
import type { Expr, FunctionDef, Stmt } from "../ir/nodes.js";
import { walk } from "../ir/walk.js";
import type { Facts } from "../program/facts.js";
import { memo } from "../program/memo.js";
import { isLibraryValue } from "../program/origin.js";
import { contains, enclosuresOf, expressionsAround, isExit } from "./control.js";

/** Libraries that call a function once, for the command line. */
const COMMAND_LINE = /^(?:click|rich_click|typer|fire|cyclopts|commander|yargs|cac|citty)\b/;
const SETTLES = new Set(["then", "catch", "finally"]);
const PAUSES = new Set(["sleep", "setTimeout"]);
const inLoop = new WeakMap<Expr, boolean>();

type Loop = Extract<Stmt, { kind: "while" | "each" }>;

/** How a search up through the callers has ended so far. */
interface Search {
  readonly seen: Map<FunctionDef, boolean>;
  /** The files whose top level gets to the place. */
  readonly scripts: Set<SourceFile>;
  /** The functions that get to the place, and that only code outside the project could call. */
  readonly offers: Set<FunctionDef>;
}

/**
 * A loop, a handler or an outside caller stands between this place and the start of the process. A file that gets to
 * the place by being run is a script, and the functions that it holds or imports are not taken to have outside callers.
 */
export function mayRepeat(facts: Facts, at: Expr): boolean {
  const search: Search = { seen: new Map(), scripts: new Set(), offers: new Set() };
  const isSpare = (fn: FunctionDef): boolean => {
    const { file, name } = fn;
    const home = search.scripts.size > 0 ? facts.symbols.tableAt(fn) : undefined;
    const takers = home ? facts.symbols.importersOf(home.module, name).filter(([it]) => it.topLevel.has(name)) : [];
    return search.scripts.has(file) || takers.some(([{ module }]) => search.scripts.has(module.file));
  };
  return isRepeated(facts, at, search) || ![...search.offers].every(isSpare);
}

function isRepeated(facts: Facts, at: Expr, search: Search): boolean {
  const { seen } = search;
  if (memo(inLoop, at, () => isInLoop(facts, at))) return true;
  const fn = facts.symbols.functionAt(at);
  if (!fn) search.scripts.add(at.file);
  const known = fn && seen.get(fn);
  if (!fn || known !== undefined) return known ?? false;
  // A function that is met again on the way up calls itself.
  seen.set(fn, true);
  const callers = facts.callersOf(fn);
  const repeats =
    callers.some((call) => isRepeated(facts, call, search)) ||
    ((callers.length === 0 || fn.decorators.length > 0) && isHandler(facts, fn, callers.length === 0, search));
  seen.set(fn, repeats);
  return repeats;
}

function isInLoop(facts: Facts, at: Expr): boolean {
  const isComprehended = expressionsAround(facts.symbols, at).some(({ kind }) => kind === "comprehension");
  return isComprehended || loopsAround(facts, at).length > 0;
}

/** The loops that run an expression again, outermost first. One that is left as soon as it has succeeded only retries. */
export function loopsAround({ symbols }: Facts, at: Expr): Loop[] {
  const enclosures = enclosuresOf(symbols, at);
  const isLoop = (statement: Stmt): statement is Loop =>
    statement.kind === "while" || (statement.kind === "each" && !contains(statement.source, at));
  return enclosures.flatMap(({ statement }, depth) => {
    if (!isLoop(statement)) return [];
    const inside = enclosures.slice(depth + 1);
    const inner = inside.findIndex((it) => isLoop(it.statement));
    const own = inside.slice(0, inner < 0 ? undefined : inner + 1);
    return own.some(({ body, index }) => endsLoop(body.slice(index))) ? [] : statement;
  });
}

/** `return reply` follows, and no `continue` stands before it but in an error's handler or after a pause. */
function endsLoop(rest: readonly Stmt[]): boolean {
  const goesOn = (body: readonly Stmt[]): boolean =>
    body.some(
      (statement, index) =>
        (statement.kind === "continue" && !body.slice(0, index).some(isPause)) ||
        (statement.kind === "if" && (goesOn(statement.then) || goesOn(statement.otherwise))) ||
        ((statement.kind === "block" || statement.kind === "try") && goesOn(statement.body)),
    );
  return rest.some((next) => isExit(next) && next.kind !== "continue") && !goesOn(rest);
}

/** `time.sleep(delay)`, `await new Promise((resolve) => setTimeout(resolve, delay))` */
function isPause(statement: Stmt): boolean {
  let pauses = false;
  walk([statement], (node) => void (pauses ||= node.kind === "call" && PAUSES.has(calleeName(node))));
  return pauses;
}

function isHandler(facts: Facts, fn: FunctionDef, isUncalled: boolean, search: Search): boolean {
  const { symbols, contents } = facts;
  const { expr, owner } = symbols.describe(fn) ?? {};
  const isCommandLine = (callee: Expr): boolean =>
    facts.origins(callee).some((origin) => isLibraryValue(origin) && COMMAND_LINE.test(origin.api));
  if (fn.decorators.length > 0) return !fn.decorators.some(isCommandLine) && (isUncalled || !owner);
  const uses = expr ? [expr, ...contents.aliasesOf(expr)] : [];
  const takers = uses.flatMap((use) => {
    const parent = symbols.parentOf(use);
    return parent?.kind === "call" ? [parent] : [];
  });
  if (takers.length === 0) {
    const isReferred = uses.length !== 1 || symbols.parentOf(uses[0] as Expr)?.kind !== "declare";
    // With no parameter and no reference, a function is where a program starts.
    if (!isReferred && fn.params.length > 0) search.offers.add(fn);
    return isReferred;
  }
  return takers.some((call) =>
    SETTLES.has(calleeName(call)) ? isRepeated(facts, call, search) : !isCommandLine(call.callee),
  );
}
