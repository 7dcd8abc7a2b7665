// Each figure and record is worked out for each content of the holders that it reads. Where all responses meet in one
// record, which much code reads, that is a product of two large numbers.
import type { Span } from "../../files/source.js";
import { memo } from "../../program/memo.js";
import { type Holder, holdersIn, type Summary } from "./summary.js";

/** Each takes about a kilobyte until the rules have run. */
const MOST_SUPPLIES = 750_000;

interface Content {
  readonly reading: { readonly at: Span };
  readonly hops: readonly unknown[];
}

/** Leaves the fullest holders with fewer contents, if that is needed. Gives the reads of the responses that lost some. */
export function thin<Tally extends Content>(
  held: Map<Holder, readonly Tally[]>,
  summaries: readonly Pick<Summary, "figures" | "writes">[],
  budget = MOST_SUPPLIES,
): Set<Span> {
  const sizes = summaries
    .flatMap(({ figures, writes }) => [
      ...figures.flatMap(({ formula }) => holdersIn(formula)),
      ...writes.flatMap(({ fields }) => holdersIn(...fields.map(({ formula }) => formula))),
    ])
    .map((holder) => held.get(holder)?.length ?? 0);
  const fits = (most: number): boolean => sizes.reduce((sum, size) => sum + Math.min(size, most), 0) <= budget;
  const cut = new Set<Span>();
  if (fits(Infinity)) return cut;
  let most = sizes.reduce((largest, size) => Math.max(largest, size));
  while (most > 1 && !fits(most)) most = Math.floor(most * 0.8);
  for (const [holder, tallies] of held) {
    if (tallies.length <= most) continue;
    const kept = inTurns(tallies);
    for (const { reading } of kept.splice(most)) cut.add(reading.at);
    held.set(holder, kept);
  }
  return cut;
}

/** The nearest content of each response, then the second nearest of each, and so on. */
function inTurns<Tally extends Content>(tallies: readonly Tally[]): Tally[] {
  const turns: Tally[][] = [];
  const taken = new Map<object, Tally[]>();
  for (const tally of tallies.toSorted((a, b) => a.hops.length - b.hops.length)) {
    const turn = memo(taken, tally.reading.at, () => []).push(tally) - 1;
    (turns[turn] ??= []).push(tally);
  }
  return turns.flat();
}
