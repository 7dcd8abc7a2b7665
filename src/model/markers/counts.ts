import type { Span } from "../../files/source.js";
import type { Step } from "../../findings/finding.js";
import type { Loop } from "../../machine/values.js";
import type { Invocation } from "../prompts/invocations.js";
import { trimsMarkers } from "./idioms.js";
import { isInside } from "./lengths.js";
import type { Marker } from "./placements.js";
import type { Scene } from "./scene.js";
import type { Tally } from "./sites.js";

export type Count = Omit<Tally, "key" | "destination">;

export const REMOVED = "other code takes markers off";

export function mayBeTrimmed({ m, neighbours }: Scene, at: Span): boolean {
  return [...m.ran, ...neighbours(at)].some(trimsMarkers);
}

export function sending({ request }: Marker): Step[] {
  return request ? [{ at: request.moment.at, label: "sent here" }] : [];
}

export function sends(scene: Scene, loop: Loop): Invocation | undefined {
  return scene.run.invocations().find(({ moment }) => isInside(moment, loop));
}
