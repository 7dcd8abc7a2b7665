// Whether code may run more than once in a process.
import { calleeName } from "../ir/access.js";
import type { Expr, FunctionDef } from "../ir/nodes.js";
import type { Facts } from "../program/facts.js";
import { isLibraryValue } from "../program/origin.js";
import { contains, enclosuresOf, expressionsAround, isExit } from "./control.js";

/** Libraries that call a function once, for the command line. */
const COMMAND_LINE = /^(?:click|rich_click|typer|fire|cyclopts|commander|yargs|cac|citty)\b/;
const SETTLES = new Set(["then", "catch", "finally"]);

/** A loop, a handler or an outside caller stands between this place and the start of the process. */
export function mayRepeat(facts: Facts, at: Expr, seen = new Map<FunctionDef, boolean>()): boolean {
  const { symbols } = facts;
  if (isInLoop(facts, at)) return true;
  const fn = symbols.functionAt(at);
  const known = fn && seen.get(fn);
  if (!fn || known !== undefined) return known ?? false;
  // A function that is met again on the way up calls itself.
  seen.set(fn, true);
  const callers = facts.callersOf(fn);
  const isRepeated =
    callers.some((call) => mayRepeat(facts, call, seen)) ||
    ((callers.length === 0 || fn.decorators.length > 0) && isCalledFromOutside(facts, fn, callers.length === 0, seen));
  seen.set(fn, isRepeated);
  return isRepeated;
}

/** A loop that is left as soon as the code has succeeded only tries it again. */
function isInLoop({ symbols }: Facts, at: Expr): boolean {
  if (expressionsAround(symbols, at).some(({ kind }) => kind === "comprehension")) return true;
  const enclosures = enclosuresOf(symbols, at);
  const loops = enclosures.flatMap(({ statement }, depth) =>
    statement.kind === "while" || (statement.kind === "each" && !contains(statement.source, at)) ? depth : [],
  );
  const isRetry = enclosures
    .slice((loops.at(-1) ?? 0) + 1)
    .some(({ body, index }) => body.slice(index).some((next) => isExit(next) && next.kind !== "continue"));
  const isTried = enclosures.slice(loops.at(-1)).some(({ statement }) => statement.kind === "try");
  return loops.length > (isRetry && isTried ? 1 : 0);
}

function isCalledFromOutside(
  facts: Facts,
  fn: FunctionDef,
  isUncalled: boolean,
  seen: Map<FunctionDef, boolean>,
): boolean {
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
  // With no parameter and no reference, a function is where a program starts.
  if (takers.length === 0)
    return uses.length !== 1 || fn.params.length > 0 || symbols.parentOf(uses[0] as Expr)?.kind !== "declare";
  return takers.some((call) =>
    SETTLES.has(calleeName(call)) ? mayRepeat(facts, call, seen) : !isCommandLine(call.callee),
  );
}
