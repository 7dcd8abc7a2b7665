import { leaves, mapCases } from "./cases.js";
import type { Call } from "./events.js";
import { LIMITS } from "./limits.js";
import type { Machine } from "./machine.js";
import { contains } from "./operators.js";
import type { Value } from "./values.js";
import { isNullish, UNDEFINED } from "./values.js";

/**
 * `SECTIONS[id].includes("system")`. Other calls are followed into a few rows of a table only. This one has no effects,
 * so each row of a long table keeps the test that picks it.
 */
export function askEachRow(m: Machine, { key, receiver, args: [part], moment }: Call): Value | undefined {
  if (m.oracle || !receiver || (key !== "includes" && key !== "has") || part?.kind !== "constant") return undefined;
  const rows = m.force(receiver);
  if (rows.kind !== "choice" || rows.size <= LIMITS.cases) return undefined;
  return leaves(m, rows).every((row) => row.kind === "list" || isNullish(row))
    ? mapCases(rows, (row) => (isNullish(row) ? UNDEFINED : contains(m, m.force(row), part, moment.at)))
    : undefined;
}
