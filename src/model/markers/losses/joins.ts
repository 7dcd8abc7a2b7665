import { leaves } from "../../../machine/cases.js";
import type { Machine } from "../../../machine/machine.js";
import type { Text, Value } from "../../../machine/values.js";
import { isOp } from "../../../machine/values.js";

/** The innermost text that has such a piece. */
export function joinOf(
  m: Machine,
  whole: Value,
  isPiece: (value: Value) => boolean,
  seen = new Set<Value>(),
): Text | undefined {
  const holds = (value: Value): boolean =>
    isPiece(value) ||
    leaves(m, value, 16).some((leaf) => isPiece(leaf) || (isOp(leaf, "repeated") && leaf.args.some(holds)));
  for (const leaf of leaves(m, whole, 16)) {
    if (seen.has(leaf) || isPiece(leaf)) continue;
    seen.add(leaf);
    const pieces = leaf.kind === "text" ? leaf.parts : isOp(leaf, "repeated") ? leaf.args : [];
    const inner = pieces.map((piece) => joinOf(m, piece, isPiece, seen)).find(Boolean);
    if (inner) return inner;
    if (leaf.kind === "text" && pieces.some(holds)) return leaf;
  }
  return undefined;
}
