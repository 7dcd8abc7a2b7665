import type { TextEdit } from "../files/encoding.js";
import type { Wrap } from "../findings/finding.js";

/** The insertions that make these repairs of one file, in order. Of two that share or cross a range, the first is made. */
export function editsFor(wraps: readonly Wrap[]): TextEdit[] {
  const made: Wrap[] = [];
  for (const wrap of wraps) if (!made.some((other) => clash(wrap, other))) made.push(wrap);
  const size = ({ at }: Wrap): number => at.end - at.start;
  // At one offset, inner ranges close first and outer ranges open first.
  return made
    .flatMap((wrap) => [
      { start: wrap.at.start, end: wrap.at.start, text: wrap.before, rank: 1 / size(wrap) },
      { start: wrap.at.end, end: wrap.at.end, text: wrap.after, rank: -1 / size(wrap) },
    ])
    .sort((a, b) => a.start - b.start || a.rank - b.rank)
    .map(({ rank: _, ...edit }) => edit);
}

function clash({ at: a }: Wrap, { at: b }: Wrap): boolean {
  const holds = (outer: typeof a, inner: typeof a): boolean => outer.start <= inner.start && inner.end <= outer.end;
  return a.start < b.end && b.start < a.end && holds(a, b) === holds(b, a);
}
