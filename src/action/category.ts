import { compareText } from "../findings/order.js";

/**
 * The code scanning category of a step that names none. An upload replaces the last one of its category, so each leg
 * of a matrix needs its own. `matrix` is that context as JSON, which is `null` in a job without one.
 */
export function defaultCategory(matrix: string): string {
  const values = Object.entries((JSON.parse(matrix || "null") ?? {}) as Record<string, unknown>)
    .sort(([a], [b]) => compareText(a, b))
    .map(([name, value]) => `${name}:${typeof value === "string" ? value : JSON.stringify(value)}`);
  return ["cachelint", ...values].join("/");
}
