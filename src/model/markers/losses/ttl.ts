import { member } from "../../../machine/members.js";
import type { Term } from "../../../machine/values.js";
import { destinationOf } from "../destinations.js";
import { accessOf, isDirectiveKey, markedBy } from "../conditions.js";
import { fieldsRead, shapeOf } from "../inputs.js";
import type { Placement } from "../placements.js";
import { fieldsOf } from "../placements.js";
import type { Scene } from "../scene.js";
import { isMarkerKey } from "../scene.js";
import type { MarkerLoss } from "../sites.js";

/** The unknown block whose marker a placement passes on. */
export function sourceOf({ when, value }: Placement): Term | undefined {
  const access = accessOf(value);
  const base = access && isDirectiveKey(access.key) ? access.base : when.map(markedBy).findLast(Boolean)?.base;
  return base?.kind === "term" ? base : undefined;
}

/** An incoming marker is answered with a constant one. */
export function ttlLoss(scene: Scene, placement: Placement): MarkerLoss[] {
  const { m } = scene;
  const fields = fieldsOf(placement.value);
  const source = sourceOf(placement);
  const test = placement.when.findLast((each) => markedBy(each));
  if (!fields || !source || !test || fields.rest.length > 0 || fields.fields.has("ttl")) return [];
  const isBlock =
    shapeOf(m, source).path.includes("[]") ||
    (source.op === "param" && source.key !== "self" && !/config|option|setting|model|args/i.test(source.key));
  const incoming = member(m, source, markedBy(test)?.key ?? "", placement.at, "get");
  const read = fieldsRead(m, incoming).includes("ttl");
  if (!isBlock || read) return [];
  const steps = [{ at: test.at ?? placement.at, label: "the incoming marker is only tested" }];
  const { key, at } = placement;
  const destination = destinationOf(scene.context, key, at, undefined);
  return destination ? [{ kind: "ttl", key, at, steps, destination, isSure: true }] : [];
}

/** Whether a run makes a marker of its own, and whether that can have a TTL. */
export function ownMarkers({ placements }: Scene): ("timed" | "plain")[] {
  return placements.flatMap((placement) => {
    const fields = isMarkerKey(placement.key) && !sourceOf(placement) ? fieldsOf(placement.value) : undefined;
    return fields ? [fields.fields.has("ttl") || fields.rest.length > 0 ? ("timed" as const) : ("plain" as const)] : [];
  });
}
