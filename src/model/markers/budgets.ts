import type { Expr, FunctionDef, Stmt } from "../../ir/nodes.js";
import { walk } from "../../ir/walk.js";
import type { Frame } from "../../machine/values.js";
import { nameOf, namesMarker, some } from "./idioms.js";
import type { Marker } from "./placements.js";
import type { Scene } from "./scene.js";

type Syntax = Stmt | Expr;

/** Whether code on the way to a marker bounds something by the number of markers that are already there. */
export function isBudgeted({ m, neighbours }: Scene, { moment }: Marker): boolean {
  const counters = [...new Set([...m.ran, ...neighbours(moment.at)])]
    .filter((fn) => fn.name !== "" && /cache_?(control|point)/i.test(fn.file.text.slice(fn.start, fn.end)))
    .filter(isCounter)
    .map(({ name }) => name);
  for (let frame: Frame | undefined = moment.frame; frame; frame = frame.parent) {
    if (frame.fn && limitsByCount(frame.fn, counters)) return true;
  }
  return false;
}

function isCounter(fn: FunctionDef): boolean {
  return countsIn(fn, []).size > 0 || some(fn.body, isMarkerCount);
}

function limitsByCount(fn: FunctionDef, counters: readonly string[]): boolean {
  const counts = countsIn(fn, counters);
  return some(fn.body, (node) => some(boundsOf(node), (part) => isCount(part, counts)));
}

function boundsOf(node: Syntax): readonly Syntax[] {
  if (node.kind === "slice") return [node.from, node.to].filter((bound) => bound !== undefined);
  if (node.kind === "binary") return /^[<>]/.test(node.op) ? [node.left, node.right] : [];
  const isCut = node.kind === "call" && /^(i?slice|range)$/.test(nameOf(node.callee));
  return isCut ? node.args.filter((arg) => arg.kind !== "spread") : [];
}

/** The names that stand for a number of markers, or for one that is worked out from it. */
function countsIn(fn: FunctionDef, counters: readonly string[]): Set<string> {
  const counts = new Set(counters);
  walk(fn.body, (node) => {
    if (node.kind === "if" && some([node.test], namesMarker)) {
      walk(node.then, (step) => {
        if (step.kind === "assign" && step.op && step.value.kind === "literal" && typeof step.value.value === "number")
          counts.add(nameOf(step.target));
      });
    }
    const isBinding = node.kind === "assign" || node.kind === "declare";
    if (isBinding && node.target.kind === "name" && node.value && isDerived(node.value, counts))
      counts.add(node.target.id);
  });
  counts.delete("");
  return counts;
}

function isDerived(value: Expr, counts: ReadonlySet<string>): boolean {
  if (value.kind === "function") return isCounter(value.fn);
  if (value.kind === "binary") return isDerived(value.left, counts) || isDerived(value.right, counts);
  if (value.kind === "call" && /^(min|max)$/.test(nameOf(value)))
    return value.args.some((arg) => arg.kind !== "spread" && isDerived(arg, counts));
  return isCount(value, counts);
}

function isCount(node: Syntax, counts: ReadonlySet<string>): boolean {
  return (node.kind !== "literal" && counts.has(nameOf(node))) || isMarkerCount(node);
}

function isMarkerCount(node: Syntax): boolean {
  return /^(sum|len|length|reduce)$/.test(nameOf(node)) && some([node], namesMarker);
}
