import { isMarkerKey } from "../detection.js";
import type { RunMarkers } from "../run-markers.js";
import type { ConverterLosses } from "./converters.js";
import { converterLosses } from "./converters.js";
import { discardLosses } from "./discards.js";
import { flatteningLosses } from "./flattening.js";
import { forwardsIn } from "./forwards.js";
import { ttlLoss } from "./ttl.js";

/** The markers that a run makes or is given, and that have no place in what it sends or returns. */
export function lossesIn(inRun: RunMarkers): ConverterLosses {
  const placements = inRun.placements.filter(({ key }) => isMarkerKey(key));
  const { losses, kept } = converterLosses(inRun, forwardsIn(inRun.m, placements));
  return {
    losses: [
      ...placements.flatMap((placement) => flatteningLosses(inRun, placement)),
      ...placements.flatMap((placement) => (placement.key === placement.spelling ? ttlLoss(inRun, placement) : [])),
      ...losses,
      ...discardLosses(inRun),
    ],
    kept,
  };
}
