import { isCallOf, MOST_HELPERS, wayOut } from "../../flow/forward/accessors.js";
import type { Moment } from "../../machine/values.js";

/** Where a value is asked for: past the helpers that only give it, which is the line that a developer would change. */
export function useOf({ at, frame }: Pick<Moment, "at" | "frame">, depth = 0): Pick<Moment, "at" | "frame"> {
  const { fn, site, parent } = frame;
  return fn && parent && site && isCallOf(fn, site) && depth < MOST_HELPERS && wayOut(fn, at)
    ? useOf({ at: site, frame: parent }, depth + 1)
    : { at, frame };
}
