import type { Context, Run } from "../collector.js";
import type { Machine } from "../../machine/machine.js";
import type { Loop, Moment } from "../../machine/values.js";
import { Containment } from "./containment.js";
import { isMarkerKey, removesMarkers } from "./detection.js";
import type { Marker, Placement } from "./placements.js";
import { markersOf, placementsIn } from "./placements.js";

/** The directives of one run, and what holds them. */
export interface RunMarkers {
  readonly context: Context;
  readonly run: Run;
  readonly m: Machine;
  readonly graph: Containment;
  readonly placements: readonly Placement[];
  readonly markers: readonly Marker[];
  /** Each loop that binds a variable, with a moment in it. */
  readonly loops: ReadonlyMap<Loop, Moment>;
  /** Code that takes markers off is seen to run. */
  readonly removes: boolean;
}

/** Options stand at the top of a request, so a run that has no markers needs no graph. */
export function markersOfRun(context: Context, run: Run, hasMarkers: boolean): RunMarkers {
  const { m } = run;
  const graph = new Containment(m);
  if (hasMarkers) graph.fill(run.invocations());
  const placements = placementsIn(m, graph);
  const markers = markersOf(
    m,
    graph,
    placements.filter(({ key }) => isMarkerKey(key)),
  );
  const isDeleted = m.events.deletes.some(({ key }) => key.kind === "constant" && isMarkerKey(String(key.value)));
  const loops = new Map(
    m.events.bindings.flatMap(({ moment }) => (moment.loop ? [[moment.loop, moment] as const] : [])),
  );
  return {
    loops,
    context,
    run,
    m,
    graph,
    placements,
    markers,
    removes: isDeleted || (markers.length > 0 && [...m.ran].some(removesMarkers)),
  };
}
