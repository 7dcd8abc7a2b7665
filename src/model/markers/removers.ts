// The code that takes markers off, as far as it can come between a marker and its request.
import type { FunctionDef } from "../../ir/nodes.js";
import { compatible } from "../../machine/conditions.js";
import type { Condition } from "../../machine/values.js";
import { isOp } from "../../machine/values.js";
import { conditionsOf, opened } from "./conditions.js";
import { isMarkerKey, removesMarkers } from "./detection.js";
import type { RunMarkers } from "./run-markers.js";

/**
 * Whether a function takes markers off, on a path that places some. One that serves the other branch does not, and nor
 * does one that runs after the request has failed.
 *
 *     messages = add_markers(messages) if is_claude else strip_markers(messages)
 */
export function mayTakeOff({ m, placements }: RunMarkers, fn: FunctionDef): boolean {
  if (!removesMarkers(fn)) return false;
  const marking = placements.filter(({ key }) => isMarkerKey(key));
  const calls = m.events.results.flatMap((it) => (it.fn === fn ? [opened(m, conditionsOf(it.moment))] : []));
  const isApart = (when: readonly Condition[]): boolean =>
    when.some(({ test, holds }) => holds && isOp(test, "raised")) || !marking.some((it) => compatible(it.when, when));
  return calls.length === 0 || marking.length === 0 || !calls.every(isApart);
}
