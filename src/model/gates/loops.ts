// The loop in the project's own code that sends a request step after step.
import type { Span } from "../../files/source.js";
import { enclosuresOf, expressionsAround } from "../../flow/control.js";
import { loopsAround } from "../../flow/repetition.js";
import { calleeName } from "../../ir/access.js";
import type { Expr, FunctionDef, Stmt } from "../../ir/nodes.js";
import { walk } from "../../ir/walk.js";
import type { Facts } from "../../program/facts.js";

/** How many functions above a request are searched, and how many calls below a loop. */
const MOST_CALLERS = 120;
const MOST_HELPERS = 3;

const ADDS = new Set(["append", "push", "extend", "concat"]);
/** `for step in range(limit)` and `itertools.count()` go on for as long as the body wants, unlike a loop over data. */
const COUNTS = new Set(["range", "count"]);

/**
 * The nearest running loop around a request or one of its callers that goes on until its body ends it, and adds to a
 * list on the way. A function that gets back to itself is such a loop too.
 *
 *     while True:
 *         messages.append(provider.complete(messages, tools))
 */
export function stepLoopAround(facts: Facts, request: Expr): Span | undefined {
  const { symbols } = facts;
  const seen = new Set<FunctionDef>();
  const queue: [site: Expr, below: readonly FunctionDef[]][] = [[request, []]];
  for (const [site, below] of queue) {
    const loop = openLoopsAround(facts, site).find(({ body }) => addsToList(facts, body, below));
    if (loop) return loop;
    const fn = site.kind === "function" ? symbols.describe(site.fn)?.outer : symbols.functionAt(site);
    const isAgain = fn !== undefined && below.includes(fn) && !isInHandler(facts, site);
    // A wrapper that hands a call on to another object of its kind adds nothing itself.
    if (isAgain && nodesIn(fn.body).some(isAddition)) return site;
    if (!fn || seen.has(fn) || seen.size >= MOST_CALLERS) continue;
    seen.add(fn);
    // A callback runs where it is written, as in `retry(() => send(messages))`.
    const { expr, outer } = symbols.describe(fn) ?? {};
    const sites = [...facts.callersOf(fn), ...(expr && outer ? [expr] : [])];
    for (const next of sites) if (runsWith(facts, next, request)) queue.push([next, [...below, fn]]);
  }
  return undefined;
}

/** `for model in MODELS: send(model=model)`: the list. Each model has its own cache, so these passes repeat nothing. */
export function modelsLoopedOver({ symbols }: Facts, request: Expr, model: Expr): Expr | undefined {
  const loop = enclosuresOf(symbols, request)
    .map(({ statement }) => statement)
    .findLast(({ kind }) => kind === "while" || kind === "each");
  const variable = symbols.variableOf(model);
  if (!variable || loop?.kind !== "each" || loop.target.kind !== "name") return undefined;
  const isInner = expressionsAround(symbols, request).some(({ kind }) => kind === "comprehension");
  return !isInner && symbols.variableOf(loop.target) === variable ? loop.source : undefined;
}

function runsWith(facts: Facts, site: Expr, request: Expr): boolean {
  const standing = facts.standingOf(site);
  return standing === "live" || standing === facts.standingOf(request);
}

function openLoopsAround(facts: Facts, site: Expr): (Span & { readonly body: readonly Stmt[] })[] {
  return loopsAround(facts, site).filter(
    (loop) => loop.kind === "while" || (loop.source.kind === "call" && COUNTS.has(calleeName(loop.source))),
  );
}

function isInHandler({ symbols }: Facts, site: Expr): boolean {
  const enclosures = enclosuresOf(symbols, site);
  return enclosures.some(
    ({ statement }, depth) =>
      statement.kind === "try" && statement.handlers.includes(enclosures[depth + 1]?.body ?? []),
  );
}

/** What the functions that send the request add to their own lists, while they convert it, does not count. */
function addsToList(facts: Facts, body: readonly Stmt[], senders: readonly FunctionDef[]): boolean {
  const seen = new Set(senders);
  let bodies = [body];
  for (let depth = 0; depth <= MOST_HELPERS; depth++) {
    const nodes = bodies.flatMap(nodesIn);
    if (nodes.some(isAddition)) return true;
    const called = nodes.flatMap((node) => (node.kind === "call" ? facts.targetsOf(node) : []));
    bodies = called.flatMap((fn) => (seen.has(fn) || !seen.add(fn) ? [] : [fn.body]));
  }
  return false;
}

function nodesIn(body: readonly Stmt[]): (Stmt | Expr)[] {
  const nodes: (Stmt | Expr)[] = [];
  walk(body, (node) => void nodes.push(node));
  return nodes;
}

/** `history.push(reply)`, `history += [reply]`, `[...history, reply]` */
function isAddition(node: Stmt | Expr): boolean {
  if (node.kind === "call") return ADDS.has(calleeName(node));
  if (node.kind === "list") return node.items.length > 1 && node.items[0]?.kind === "spread";
  if (node.kind === "assign") return node.op === "+" && node.value.kind === "list";
  return node.kind === "binary" && node.op === "+" && node.right.kind === "list";
}
