// The state that a library passes between a project's functions: what one node of a graph returns, a later one reads.
import type { Libraries } from "../../capabilities/libraries.js";
import { calleeName } from "../../ir/access.js";
import type { Expr, FunctionDef, Param } from "../../ir/nodes.js";
import { argumentsFor } from "../../program/arguments.js";
import type { Facts } from "../../program/facts.js";
import type { Definition } from "../../program/symbol-table.js";
import { moved, type Place } from "./place.js";

/** From `return {"prompt": text}` in one node or hook to each `state["prompt"]` in another. */
export function readsOfState(facts: Facts, libraries: Libraries, place: Place): Place[] {
  const { symbols } = facts;
  const [key, ...keys] = place.keys;
  if (place.form !== "text" || place.stack || key === undefined) return [];
  const isNode = (fn: FunctionDef | undefined): boolean => fn !== undefined && isGivenState(facts, libraries, fn);
  if (!isNode(symbols.functionAt(place.node))) return [];
  const seen = new Set<Param>();
  const isGiven = (it: Definition): boolean => {
    if (it.kind !== "parameter" || seen.has(it.param)) return false;
    if (isNode(it.fn)) return true;
    seen.add(it.param);
    const given = facts.callersOf(it.fn).flatMap((call) => argumentsFor(call, it.fn, it.param, symbols));
    const isFound = given.some((each) => each.kind === "value" && isState(each.value));
    if (isFound) seen.delete(it.param);
    return isFound;
  };
  const isState = (read: Expr): boolean => {
    if (read.kind === "member" || read.kind === "index") return isState(read.object);
    if (read.kind === "call") return read.callee.kind === "member" && isState(read.callee);
    return symbols.variableOf(read)?.definitions.some(isGiven) ?? false;
  };
  return symbols
    .readsOf(key, place.node.file)
    .filter(({ at, target }) => !target && isState(at))
    .map(({ at }) => moved(place, at, keys, { isKept: true }));
}

function isGivenState({ symbols, contents }: Facts, { hooks, stateUsers }: Libraries, fn: FunctionDef): boolean {
  if (hooks.has(fn.name) || stateUsers.has(fn.name)) return true;
  const { expr, owner } = symbols.describe(fn) ?? {};
  const uses = owner ? contents.selfReads(owner, fn.name) : expr ? [expr, ...contents.aliasesOf(expr)] : [];
  return uses.some((use) => {
    const parent = symbols.parentOf(use);
    return parent?.kind === "call" && stateUsers.has(calleeName(parent));
  });
}
