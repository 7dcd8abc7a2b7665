import { memo } from "../../program/memo.js";

/** How many neighbours are joined at each level. */
const FAN = 8;

/**
 * Joins what some sources give, in their order. The readers of one record have nearly the same writers, so the sources are
 * joined in blocks of neighbours by their `numbers`, and each block only once. `reduce` takes out what is said twice.
 */
export function sharedUnions<Source, Item>(
  numbers: ReadonlyMap<Source, number>,
  itemsOf: (source: Source) => readonly Item[],
  reduce: (items: readonly Item[]) => readonly Item[],
): (sources: readonly Source[]) => readonly Item[] {
  const known = new Map<string, readonly Item[]>();
  const join = (sources: readonly Source[], width: number): readonly Item[] =>
    memo(known, sources.map((it) => numbers.get(it)).join(), () => {
      if (sources.length <= 1 || width < 1) return sources.flatMap(itemsOf);
      const blocks: Source[][] = [];
      let last: number | undefined;
      for (const source of sources) {
        const block = Math.floor((numbers.get(source) ?? 0) / width);
        if (block !== last) blocks.push([]);
        blocks.at(-1)?.push(source);
        last = block;
      }
      return reduce(blocks.flatMap((block) => join(block, width / FAN)));
    });
  return (sources) => join(sources, FAN ** 3);
}
