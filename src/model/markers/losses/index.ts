import type { Scene } from "../scene.js";
import { isMarkerKey } from "../scene.js";
import type { MarkerLoss } from "../sites.js";
import { formLosses } from "./content-forms.js";
import { converterLosses } from "./converters.js";
import { discardLosses } from "./discards.js";
import { flatteningLosses } from "./flattening.js";
import { bagForwardsIn, forwardsIn } from "./forwards.js";
import { optionLosses } from "./options.js";
import { ttlLoss } from "./ttl.js";

export interface Losses {
  readonly found: readonly MarkerLoss[];
  /** The places whose markers this run sees to be passed on, whatever another run has to assume. */
  readonly kept: readonly string[];
}

export function lossesIn(scene: Scene): Losses {
  const placements = scene.placements.filter(({ key }) => isMarkerKey(key));
  const converted = converterLosses(scene, [...forwardsIn(scene.m, placements), ...bagForwardsIn(scene.m)]);
  return {
    found: [
      ...placements.flatMap((placement) => flatteningLosses(scene, placement)),
      ...placements.flatMap((placement) => (placement.key === placement.spelling ? ttlLoss(scene, placement) : [])),
      ...converted.losses,
      ...discardLosses(scene),
      ...optionLosses(scene),
      ...scene.markers.flatMap((marker) => formLosses(scene, marker)),
    ],
    kept: converted.kept,
  };
}
