// How one cost formula stands to the project's others, and to the code that feeds it.
import type { Span } from "../../../src/files/source.js";
import { type Amount, constantOf } from "../../../src/model/usage/amount.js";
import { type Fault, outermost } from "../../../src/model/usage/describe.js";
import type { Usage, WorkedFigure } from "../../../src/model/usage/index.js";
import type { Knowledge } from "../../../src/model/usage/readings.js";
import { type Figure, type Formula, operandsOf } from "../../../src/model/usage/summary.js";
import type { Tally } from "../../../src/model/usage/tallies.js";

/** Whether a formula has no place for the cached count, while another discounts the same record or runs beside it. */
export function isSecondFormula(
  { summaries, known }: Usage,
  { at, tally, isSuppliers }: Fault<string>,
  right: readonly WorkedFigure[],
): boolean {
  if (isSuppliers || takesCachedCount(known, at)) return false;
  const fn = known.facts.symbols.functionAt(at);
  const callers = summaries.filter((it) => fn !== undefined && it.fn !== fn && it.entered.has(fn));
  return (
    right.some(
      (it) => it.tally.reading === tally.reading && it.tally.hops.at(-1)?.write === tally.hops.at(-1)?.write,
    ) || callers.some(({ figures }) => figures.some(({ formula }) => pricesReads(known, formula)))
  );
}

/** Whether the function that sends a request prices all of it, and no formula of the project has cache rates. */
export function isOnlyCost(
  { facts }: Knowledge,
  { at, amount, tally }: Fault<string>,
  right: readonly WorkedFigure[],
): boolean {
  const isSentHere = tally.reading.exchange.requests.some(
    ({ call }) => outermost(facts, call) === outermost(facts, at),
  );
  return isSentHere && amount.output.size > 0 && right.length === 0;
}

/** A test of whether a whole cost takes the cache reads off the input, and they go nowhere else where they could be priced. */
export function dropsReadsIn({ figures, filled }: Usage): (amount: Amount, worked: WorkedFigure) => boolean {
  // Tokens that are weighted for a quota are no money.
  const isMoney = ({ uncached }: Amount): boolean => (constantOf(uncached) ?? 0) < 1;
  const inMoney = new Set(figures.flatMap(({ amounts }) => amounts.filter(isMoney).map(({ priced }) => priced)));
  const keepsReads = ({ amounts, figure }: WorkedFigure): boolean =>
    amounts.some(({ read, priced }) => read.size > 0 && (priced !== undefined || figure.use === "kept"));
  const kept = new Set(figures.filter(keepsReads).map(({ tally }) => tally.reading));
  const stored = new Set(filled.map(({ holder }) => holder));
  return ({ read, output, cachedSource: cached, priced }, { summary, holder, tally: { reading, hops } }) => {
    // An unknown server may not charge for reads.
    if (!cached || read.size > 0 || output.size === 0 || !reading.isSurfaceKnown || hops.length > 0) return false;
    const handsOn = ({ use, formula }: Figure): boolean =>
      use === "kept" && operandsOf(formula).every(({ path }) => path === cached.path);
    return inMoney.has(priced) && !kept.has(reading) && !stored.has(holder) && !summary.figures.some(handsOn);
  };
}

/** Whether the count that a formula is handed also fills a format that is meant to hold the cached tokens. */
export function breaksFormat(usage: Usage, { tally, primary }: Fault<string>): boolean {
  return usage.filled.some((it) => {
    const hop = it.tally === tally ? it.result.hops.at(-1) : undefined;
    const format = hop?.from === primary && hop.isInclusive === false ? usage.formatOf(it.write) : undefined;
    return format?.isProved === true && format.shape.isInclusive && usage.cachingIn(it)?.length === 0;
  });
}

/** Gives the place of the one repair and whose counts it is for, which faults that are one mistake share. */
export function repairsIn(known: Knowledge, faults: readonly Fault<string>[]): (fault: Fault<string>) => [Tally, Span] {
  // An adapter's paths with and without a stream go wrong in one formula.
  const firsts = new Map<Span, Map<string, Fault<string>>>();
  const firstLike = (fault: Fault<string>): Fault<string> => {
    const own = firsts.get(fault.at) ?? new Map<string, Fault<string>>();
    const key = `${fault.kind} ${fault.tally.reading.shape.id} ${fault.primary.file.path}`;
    const other = own.get(key);
    if (!other || fault.primary.start < other.primary.start) firsts.set(fault.at, own.set(key, fault));
    return other && other.primary.start < fault.primary.start ? other : fault;
  };
  faults.forEach(firstLike);
  return (fault) => {
    const { kind, at, primary, tally, amount } = fault;
    // `price(input, output, cached)` is right, and the code that reads the response leaves `cached` at 0.
    if ((kind === "full rate" || kind === "free") && takesCachedCount(known, at))
      return [tally, tally.hops[0]?.from ?? amount.inputSource?.at ?? primary];
    const first = firstLike(fault);
    return [first.tally, first.primary];
  };
}

function takesCachedCount({ facts, hints }: Knowledge, at: Span): boolean {
  const { params = [] } = facts.symbols.functionAt(at) ?? {};
  return params.some(({ target }) => target.kind === "name" && hints.roleOf(target.id) === "read");
}

/** Whether some part of a formula multiplies the cache reads alone by a rate. */
function pricesReads({ hints }: Knowledge, formula: Formula): boolean {
  const parts = new Set([formula]);
  for (const part of parts) {
    const counts = part.kind === "operation" && part.op === "*" ? operandsOf(part) : [];
    if (counts.length > 0 && counts.every(({ path }) => hints.roleOf(path) === "read")) return true;
    const inner = part.kind === "operation" ? part.args : part.kind === "choice" ? [part.then, part.otherwise] : [];
    for (const it of inner) parts.add(it);
  }
  return false;
}
