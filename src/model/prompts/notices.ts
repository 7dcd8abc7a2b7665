import { positionOf } from "../../files/positions.js";
import type { Span } from "../../files/source.js";

/** Names the sites whose analysis a budget cut short, since silence about them does not mean that they are sound. */
export function budgetNotices(sites: readonly Span[]): string[] {
  const places = new Set(sites.map(({ file, start }) => `${file.path}:${positionOf(file, start).line}`));
  const list = [...places].sort().join(", ");
  return places.size > 0
    ? [`The code around ${list} was followed only in part, so a mistake there may be missed.`]
    : [];
}
