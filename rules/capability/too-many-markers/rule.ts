import type { Tally } from "../../../src/model/markers/sites.js";
import type { Fact, MarkerLimit, Table } from "../../../src/capabilities/table.js";
import { cite, supportsError } from "../../../src/capabilities/table.js";
import type { Rule } from "../../rule.js";

const KINDS = { sum: "sum", each: "per element", pile: "accumulated" };
const HELP = {
  sum: "drop the markers that matter least: one on the system prompt also covers the tools before it",
  each: "mark only the last element: a marker covers everything before it",
  pile: "take the old markers off before placing new ones, or mark a copy of the message for each request",
};

export default {
  id: "capability/too-many-markers",
  summary: "A request can hold more cache markers than the provider accepts",
  *check({ markerTallies, table }) {
    for (const tally of markerTallies) {
      const limit = limitOf(tally, table);
      if (!limit || limit.value.beyond === "oldest-ignored" || tally.count <= limit.value.max) continue;
      const isRefused = limit.value.beyond === "rejected";
      const effect = `${isRefused ? "refuses a request with more than" : "takes at most"} ${limit.value.max}`;
      const doubt = tally.doubt ? `, unless ${tally.doubt}` : "";
      yield {
        impact: !isRefused ? "note" : supportsError(limit) ? "error" : "warning",
        kind: KINDS[tally.kind],
        doubts: tally.doubt ? [{ link: "flow", strength: "assumed", at: tally.at, text: tally.doubt }] : [],
        message: `${describe(tally)}, and the provider ${effect}${doubt}`,
        primary: { at: tally.at, label: tally.kind === "pile" ? "never taken off again" : "places a marker" },
        path: tally.steps,
        facts: [cite(limit)],
        help: HELP[tally.kind],
      };
    }
  },
} satisfies Rule;

/** A gateway with no limit of its own hands the markers to the model's vendor. */
function limitOf({ destination: { surface, models } }: Tally, table: Table): Fact<MarkerLimit> | undefined {
  return surface.markerLimit ?? (models[0] && table.surfaces(models[0].vendor)[0]?.markerLimit);
}

function describe({ kind, count, key }: Tally): string {
  if (kind === "sum") return `one request can hold ${count} ${key} markers`;
  return kind === "each"
    ? `every element of a list of any length gets a ${key} marker`
    : `${key} markers pile up in the history with every request`;
}
