import { isMarkerKey } from "../detection.js";
import type { Scene } from "../scene.js";
import type { ConverterLosses } from "./converters.js";
import { converterLosses } from "./converters.js";
import { discardLosses } from "./discards.js";
import { flatteningLosses } from "./flattening.js";
import { forwardsIn } from "./forwards.js";
import { ttlLoss } from "./ttl.js";

/** The markers that a run makes or is given, and that have no place in what it sends or returns. */
export function lossesIn(scene: Scene): ConverterLosses {
  const placements = scene.placements.filter(({ key }) => isMarkerKey(key));
  const { losses, kept } = converterLosses(scene, forwardsIn(scene.m, placements));
  return {
    losses: [
      ...placements.flatMap((placement) => flatteningLosses(scene, placement)),
      ...placements.flatMap((placement) => (placement.key === placement.spelling ? ttlLoss(scene, placement) : [])),
      ...losses,
      ...discardLosses(scene),
    ],
    kept,
  };
}
