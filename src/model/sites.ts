import type { Table } from "../capabilities/table.js";
import type { Span } from "../files/source.js";
import type { Usage } from "./usage/index.js";
import type { Collector, Context } from "./collector.js";
import { collectGates, type GateSites } from "./gates/index.js";
import { collectMarkers, type MarkerSites } from "./markers/index.js";
import { collectRequests, type RequestSites } from "./prompts/index.js";
import type { Repairs } from "./repairs.js";
import { collectTurns, type TurnSites } from "./turns/index.js";

/** What the analysis understood of a program, as the rules read it. */
export type Sites = {
  readonly table: Table;
  readonly usage: Usage;
  readonly repairs: Repairs;
  /** The functions whose callers a site depends on, and for which no budget was left. */
  readonly unwidened: readonly Span[];
} & RequestSites &
  TurnSites &
  MarkerSites &
  GateSites;

/** Requests come first: laying out a prompt forces the calls that build it, whose events the others then see. */
export function collectorsFor(context: Context): Collector<unknown, object>[] {
  return [collectRequests, collectTurns, collectMarkers, collectGates].map((collect) => collect(context));
}
