import type { Span } from "../../files/source.js";
import type { Frame, Loop, Moment } from "../../machine/values.js";
import { isMany, isOp, loopsBetween } from "../../machine/values.js";
import type { Count } from "./counts.js";
import { mayBeTrimmed, REMOVED, sending, sends } from "./counts.js";
import { destinationOf } from "./destinations.js";
import { isInside, lengthOf } from "./lengths.js";
import { markingPasses, spreadingLoops } from "./passes.js";
import { pile } from "./piles.js";
import type { Marker } from "./placements.js";
import { isFragment } from "./placements.js";
import { isSystem } from "./roles.js";
import type { Scene } from "./scene.js";
import type { Tally } from "./sites.js";
import { promptsOf, sum } from "./sums.js";

export function talliesIn(scene: Scene): Tally[] {
  const markers = scene.markers.filter(isCounted);
  const tally = (marker: Marker | undefined, count: Count | undefined): Tally[] => {
    const destination = marker && count && destinationOf(scene.context, marker.key, marker.at, marker.request);
    const isRead = destination?.translator?.reads.includes(marker?.key ?? "") ?? true;
    return destination && isRead ? [{ ...count, key: marker.key, destination }] : [];
  };
  const single = markers.flatMap((marker) => tally(marker, perElement(scene, marker) ?? pile(scene, marker)));
  if (single.some(({ doubt, parameter }) => !doubt && !parameter)) return single;
  return [...single, ...promptsOf(markers.filter(isInTime)).flatMap((own) => tally(own[0], sum(scene, own)))];
}

/** The loops of helpers that this run, which knows their arguments, sees to be short. */
export function shortLoopsIn({ m, markers }: Scene): Span[] {
  return markers.flatMap(({ moment }) =>
    loopsBetween(moment.loop, undefined)
      .filter((loop) =>
        loop.unrolled
          ? loop.source?.kind === "list" && !loop.source.items.some(isMany)
          : isOp(loop.source, "slice") && lengthOf(m, loop) !== Infinity,
      )
      .map(({ at }) => at),
  );
}

function isCounted({ spelling, key, holder, route }: Marker): boolean {
  return spelling === key && (!isFragment(holder) || (key === "cachePoint" && route[0]?.kind === "item"));
}

/** The graph shows the end of the run, but a request holds only what was there when it was sent. */
export function isInTime({ request, moment, route }: Marker): boolean {
  const isLater = (each: Moment): boolean =>
    request?.call !== undefined && each.frame === request.moment.frame && each.time > request.moment.time;
  return !isLater(moment) && !route.some((edge) => typeof edge.index === "number" && isLater(edge.moment));
}

/** The line in a loop's own function that leads to the marker. */
function siteIn(loop: Loop, { moment }: Marker): Span {
  let at = moment.at;
  for (let frame: Frame | undefined = moment.frame; frame?.site && isInside(frame, loop); frame = frame.parent) {
    const isCallback = frame.site.start === loop.at.start && frame.site.end === loop.at.end;
    if (!isCallback || frame.fn?.name) at = frame.site;
  }
  return at;
}

function perElement(scene: Scene, marker: Marker): Count | undefined {
  const loop = spreadingLoops(scene.m, marker).findLast(
    (each) => !sends(scene, each) && (markingPasses(scene.m, marker, each) ?? 0) > 4,
  );
  if (!loop) return undefined;
  const count = markingPasses(scene.m, marker, loop) ?? Infinity;
  const at = siteIn(loop, marker);
  const isFew = count === Infinity && isSystem(scene.m, marker);
  return {
    kind: count === Infinity ? "each" : "sum",
    count,
    at,
    steps: [
      { at: loop.at, label: "each pass marks another element" },
      ...(at === marker.moment.at ? [] : [{ at: marker.at, label: "the marker" }]),
      ...sending(marker),
    ],
    doubt: mayBeTrimmed(scene, marker.at) ? REMOVED : isFew ? "a system prompt seldom has that many blocks" : undefined,
  };
}
