// Control dependence: the tests and loops that decide whether, and how often, an expression runs.
import type { Span } from "../files/source.js";
import type { Entry, Expr, FunctionDef, Spread, Stmt } from "../ir/nodes.js";
import type { Symbols } from "../program/symbols.js";

export function contains(outer: Span, inner: Span): boolean {
  return outer.file === inner.file && outer.start <= inner.start && inner.end <= outer.end;
}

/** A statement that holds a place, with its neighbours. */
export interface Enclosure {
  readonly statement: Stmt;
  readonly before: readonly Stmt[];
  readonly after: readonly Stmt[];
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
    for (const [index, statement] of [...body.entries()].reverse()) {
      const inner = statement.start > at.end ? [] : bodiesOf(statement).flatMap(within);
      if (inner.length > 0 || contains(statement, at))
        return [{ statement, before: body.slice(0, index), after: body.slice(index + 1) }, ...inner];
    }
    return [];
  };
  return within(functionAround(symbols, at)?.body ?? symbols.tableAt(at)?.module.body ?? []);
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
  const around = enclosures.flatMap(({ statement, before }, depth): Guard[] => {
    const inner = enclosures[depth + 1]?.statement;
    if (statement.kind !== "if") return [...before.flatMap(exitGuards), ...(inner ? testsOf(statement) : [])];
    const holds = inner && statement.then.includes(inner);
    const own = { test: statement.test, holds, otherwise: holds ? statement.otherwise : statement.then };
    return [...before.flatMap(exitGuards), ...(inner ? [own] : [])];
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
