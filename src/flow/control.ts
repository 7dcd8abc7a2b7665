// Control dependence: the tests and loops that decide whether, and how often, an expression runs.
import type { Span } from "../files/source.js";
import type { Entry, Expr, FunctionDef, Spread, Stmt } from "../ir/nodes.js";
import { memo } from "../program/memo.js";
import type { Symbols } from "../program/symbols.js";

export function contains(outer: Span, inner: Span): boolean {
  return outer.file === inner.file && outer.start <= inner.start && inner.end <= outer.end;
}

/** A statement that holds a place, and where it stands among its neighbours. */
export interface Enclosure {
  readonly statement: Stmt;
  readonly body: readonly Stmt[];
  readonly index: number;
}

/** A test that decides whether some code runs. */
export interface Guard {
  readonly test: Expr;
  /** The outcome without which the code does not run. Undefined where either may do, or the test is no boolean. */
  readonly holds: boolean | undefined;
  /** What runs instead. */
  readonly otherwise: readonly Span[];
}

/** The statements around a place within its own function, outermost first. */
export function enclosuresOf(symbols: Symbols, at: Expr): Enclosure[] {
  const within = (body: readonly Stmt[]): Enclosure[] => {
    const { starts, ends } = layoutOf(body);
    let [low, high] = [0, body.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (starts[middle]! <= at.start) low = middle + 1;
      else high = middle;
    }
    for (let index = low - 1; index >= 0 && ends[index]! >= at.end; index--) {
      const statement = body[index]!;
      const inner = statement.start > at.end ? [] : bodiesOf(statement).flatMap(within);
      if (inner.length > 0 || contains(statement, at)) return [{ statement, body, index }, ...inner];
    }
    return [];
  };
  return within(functionAround(symbols, at)?.body ?? symbols.tableAt(at)?.module.body ?? []);
}

/** Worked out once for a body, so that a question about one place does not cost a walk over all its statements. */
interface Layout {
  /** The first offset of anything from each statement on, and the last of anything up to it. Lowering may reorder code. */
  readonly starts: readonly number[];
  readonly ends: readonly number[];
  /** The statements that may leave the body early. */
  readonly exits: readonly { readonly index: number; readonly guards: readonly Guard[] }[];
}

const layouts = new WeakMap<readonly Stmt[], Layout>();

function layoutOf(body: readonly Stmt[]): Layout {
  return memo(layouts, body, () => {
    const inner = (statement: Stmt): Layout[] => bodiesOf(statement).map(layoutOf);
    let [first, last] = [Infinity, -Infinity];
    const starts = body
      .toReversed()
      .map(
        (it) =>
          (first = inner(it).reduce(
            (least, { starts }) => Math.min(least, starts[0] ?? least),
            Math.min(first, it.start),
          )),
      )
      .reverse();
    const ends = body.map(
      (it) =>
        (last = inner(it).reduce((most, { ends }) => Math.max(most, ends.at(-1) ?? most), Math.max(last, it.end))),
    );
    const exits = body.flatMap((it, index) => (mayExit(it) ? { index, guards: exitGuards(it) } : []));
    return { starts, ends, exits };
  });
}

function functionAround(symbols: Symbols, node: Expr): FunctionDef | undefined {
  return node.kind === "function" ? symbols.describe(node.fn)?.outer : symbols.functionAt(node);
}

/** The expressions around one, innermost first, up to its statement. */
export function expressionsAround(symbols: Symbols, node: Expr): (Expr | Entry | Spread)[] {
  const found: (Expr | Entry | Spread)[] = [];
  for (let parent = symbols.parentOf(node); parent && "start" in parent; parent = symbols.parentOf(parent as Expr))
    found.push(parent as Expr);
  return found.slice(0, -1);
}

/** The tests around an expression and the early exits before it. A callback also has those of the place where it is written. */
export function guardsOf(symbols: Symbols, node: Expr): Guard[] {
  const inline = expressionsAround(symbols, node).flatMap((outer): Guard[] => {
    if (outer.kind === "logical" && contains(outer.right, node))
      return [{ test: outer.left, holds: outer.op === "and", otherwise: [] }];
    if (outer.kind === "comprehension")
      return outer.clauses.flatMap(({ tests }) => tests).map((test) => ({ test, holds: true, otherwise: [] }));
    if (outer.kind !== "conditional" || contains(outer.test, node)) return [];
    const holds = contains(outer.then, node);
    return [{ test: outer.test, holds, otherwise: [holds ? outer.otherwise : outer.then] }];
  });
  const enclosures = enclosuresOf(symbols, node);
  const around = enclosures.flatMap(({ statement, body, index }, depth): Guard[] => {
    const before = layoutOf(body).exits.flatMap((exit) => (exit.index < index ? exit.guards : []));
    const inner = enclosures[depth + 1]?.statement;
    if (statement.kind !== "if") return [...before, ...(inner ? testsOf(statement) : [])];
    const holds = inner && statement.then.includes(inner);
    const own = { test: statement.test, holds, otherwise: holds ? statement.otherwise : statement.then };
    return [...before, ...(inner ? [own] : [])];
  });
  const fn = functionAround(symbols, node);
  const { expr, outer } = (fn && symbols.describe(fn)) ?? {};
  return [...inline, ...around, ...(expr && outer ? guardsOf(symbols, expr) : [])];
}

/** `if (old) return blocks;` guards what follows. An exit that throws does not: nothing goes on without that code. */
function exitGuards(statement: Stmt): Guard[] {
  if (!mayExit(statement)) return [];
  if (statement.kind === "if" && isExit(statement.then.at(-1)))
    return [
      { test: statement.test, holds: false, otherwise: statement.then },
      ...statement.otherwise.flatMap(exitGuards),
    ];
  return [
    ...testsOf(statement),
    ...bodiesOf(statement)
      .flat()
      .flatMap(exitGuards)
      .map(({ test }) => undecided(test)),
  ];
}

export function isExit(statement: Stmt | undefined): boolean {
  return statement?.kind === "return" || statement?.kind === "break" || statement?.kind === "continue";
}

function mayExit(statement: Stmt): boolean {
  return isExit(statement) || bodiesOf(statement).some((body) => body.some(mayExit));
}

function testsOf(statement: Stmt): Guard[] {
  if (statement.kind === "switch")
    return [statement.subject, ...statement.cases.flatMap(({ labels }) => labels)].map(undecided);
  return statement.kind === "if"
    ? [undecided(statement.test)]
    : statement.kind === "each"
      ? [undecided(statement.source)]
      : [];
}

function undecided(test: Expr): Guard {
  return { test, holds: undefined, otherwise: [] };
}

function bodiesOf(statement: Stmt): readonly (readonly Stmt[])[] {
  switch (statement.kind) {
    case "if":
      return [statement.then, statement.otherwise];
    case "switch":
      return statement.cases.map(({ body }) => body);
    case "try":
      return [statement.body, ...statement.handlers, statement.cleanup];
    case "while":
    case "each":
    case "block":
      return [statement.body];
    default:
      return [];
  }
}
