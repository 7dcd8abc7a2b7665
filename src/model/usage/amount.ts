// A count as a signed sum of buckets. In `fresh * price + cached * price / 10`, the bucket `read` has the rate `price / 10`.
import type { Bucket } from "../../capabilities/types.js";
import type { Span } from "../../files/source.js";

/** A polynomial in unknown values, by the product of their symbols. The constant part has the empty key. */
export type Rate = ReadonlyMap<string, number>;

export interface FieldRef {
  readonly path: string;
  readonly at: Span;
}

export interface Amount extends Readonly<Record<Bucket | "rest", Rate>> {
  /** The reads that brought in the input count, and a count of cached tokens alone. */
  readonly inputSource?: FieldRef | undefined;
  readonly cachedSource?: FieldRef | undefined;
  /** The last operation, the one that joined those two, and the one that first scaled the input count. */
  readonly at?: Span | undefined;
  readonly meeting?: Span | undefined;
  readonly priced?: Span | undefined;
}

export const BUCKETS = ["uncached", "read", "written", "output"] as const;
const PARTS = [...BUCKETS, "rest"] as const;
const NONE: Rate = new Map();
/** A request with a hit, a write and more that is new, on which tests of counts are decided. */
const WITNESS = { uncached: 5000, read: 3000, written: 700, output: 110, rest: 1 } as const;
const MAX_TERMS = 24;
/** The name of the unknown value in `cached / input`. */
export const CACHED_SHARE = "cached share";

function build(rateOf: (part: (typeof PARTS)[number]) => Rate): Amount {
  return {
    uncached: rateOf("uncached"),
    read: rateOf("read"),
    written: rateOf("written"),
    output: rateOf("output"),
    rest: rateOf("rest"),
  };
}

export function ofBuckets(buckets: readonly Bucket[], share = 1): Amount {
  return build((part) => (buckets.includes(part as Bucket) ? new Map([["", share]]) : NONE));
}

function ofRest(rest: Rate): Amount {
  return { uncached: NONE, read: NONE, written: NONE, output: NONE, rest };
}

export function ofNumber(value: number): Amount {
  return ofRest(value === 0 ? NONE : new Map<string, number>().set("", value));
}

export function ofSymbol(symbol: string): Amount {
  return ofRest(new Map<string, number>().set(symbol, 1));
}

export function isAmount(value: unknown): value is Amount {
  return typeof value === "object" && value !== null && "uncached" in value;
}

/** An amount with some bucket in it. The mark lets a type guard tell it from a plain number. */
export type Count = Amount & { readonly mark: "count" };

export function hasCounts(value: unknown): value is Count {
  return isAmount(value) && value.uncached.size + value.read.size + value.written.size + value.output.size > 0;
}

export function minus(one: Rate, other: Rate, sign = -1): Rate {
  if (other.size === 0) return one;
  if (one.size === 0 && sign === 1) return other;
  const sum = new Map(one);
  for (const [key, value] of other) {
    const total = (sum.get(key) ?? 0) + sign * value;
    if (Math.abs(total) > Math.abs(value) * 1e-9) sum.set(key, total);
    else sum.delete(key);
  }
  return sum;
}

export function add(one: Amount, other: Amount, sign: 1 | -1, at: Span): Amount {
  const isMeeting = (one.inputSource && other.cachedSource) ?? (other.inputSource && one.cachedSource);
  const isOneSided = !hasCounts(one) || !hasCounts(other);
  return {
    uncached: minus(one.uncached, other.uncached, sign),
    read: minus(one.read, other.read, sign),
    written: minus(one.written, other.written, sign),
    output: minus(one.output, other.output, sign),
    rest: minus(one.rest, other.rest, sign),
    inputSource: one.inputSource ?? other.inputSource,
    cachedSource: one.cachedSource ?? other.cachedSource,
    at: isOneSided ? (one.at ?? other.at) : at,
    meeting: one.meeting ?? other.meeting ?? (isMeeting && at),
    priced: one.priced ?? other.priced,
  };
}

/** Undefined for a product of two counts, and for one with too many terms to say anything of. */
export function multiply(one: Amount, other: Amount, at: Span): Amount | undefined {
  const [count, factor] = hasCounts(other) ? [other, one] : [one, other];
  if (hasCounts(factor) || PARTS.some((part) => count[part].size * factor.rest.size > MAX_TERMS)) return undefined;
  const scale = (rate: Rate): Rate =>
    [...factor.rest].reduce((sum, [symbols, by]) => {
      const terms = [...rate].map(([own, value]): [string, number] => [product(own, symbols), value * by]);
      return minus(sum, new Map(terms), 1);
    }, NONE);
  // A share of the input count that is handed to another module is priced there.
  const isFirst = !count.priced || (count.priced.file !== at.file && count.output.size === 0);
  return {
    ...count,
    ...build((part) => scale(count[part])),
    at,
    priced: isFirst ? count.inputSource && at : count.priced,
  };
}

export function inverse(amount: Amount): Amount | undefined {
  const [[symbols, value] = ["", 0], ...others] = amount.rest;
  if (hasCounts(amount) || others.length > 0 || value === 0) return undefined;
  return { ...amount, rest: new Map([[symbols && `/${symbols.replaceAll("*", "/")}`, 1 / value]]) };
}

function product(one: string, other: string): string {
  return `${one}*${other}`.split("*").filter(Boolean).sort().join("*");
}

/** Undefined where a rate depends on an unknown value. */
export function constantOf(rate: Rate): number | undefined {
  return rate.size === 0 ? 0 : rate.size === 1 ? rate.get("") : undefined;
}

/** Its size on the witness request. */
export function sizeOf(amount: Amount): number | undefined {
  const size =
    (constantOf(amount.uncached) ?? NaN) * WITNESS.uncached +
    (constantOf(amount.read) ?? NaN) * WITNESS.read +
    (constantOf(amount.written) ?? NaN) * WITNESS.written +
    (constantOf(amount.output) ?? NaN) * WITNESS.output +
    (constantOf(amount.rest) ?? NaN) * WITNESS.rest;
  return Number.isNaN(size) ? undefined : size;
}

/** How often a plain sum of counts holds each bucket. */
export type Weights = Readonly<Record<Bucket, number>>;

/** Undefined for a cost, or anything else in which a count is scaled. */
export function weightsOf(amount: unknown): Weights | undefined {
  if (!hasCounts(amount) || amount.priced) return undefined;
  const uncached = weightOf(amount.uncached);
  const read = weightOf(amount.read);
  const written = weightOf(amount.written);
  const output = weightOf(amount.output);
  return Number.isNaN(uncached + read + written + output) ? undefined : { uncached, read, written, output };
}

/** NaN unless the rate is a small number of halves. */
function weightOf(rate: Rate): number {
  const weight = constantOf(rate) ?? NaN;
  return Number.isInteger(weight * 2) && Math.abs(weight) <= 8 ? weight : NaN;
}

/** The names of the unknown values in a rate. A symbol is `id:name`. */
export function namesIn(rate: Rate): string[] {
  return [...rate.keys()].flatMap((key) => key.split(/[*/]/).filter(Boolean)).map((it) => it.replace(/^[^:]*:/, ""));
}

/** Whether an unknown value is added, other than the figure's own earlier value. */
export function isOpen({ rest }: Amount, ownNames: readonly string[] = []): boolean {
  return namesIn(rest).some((name) => !ownNames.includes(name));
}

/** The same, where a term that has a name for which `isKnown` holds is not unknown. */
export function hasUnknownTerm({ rest }: Amount, isKnown: (name: string) => boolean): boolean {
  return [...rest].some((term) => term[0] !== "" && !namesIn(new Map([term])).some(isKnown));
}

/** Whether a value is a count of cache reads, or of cache writes, and of no other input. */
export function isOnly(bucket: "read" | "written", value: unknown): boolean {
  const weights = weightsOf(value);
  return weights !== undefined && weights[bucket] > 0 && weights.uncached === 0 && weights.output === 0;
}

/** Whether a value counts the prompt, with or without its cached part. */
export function isInput(value: unknown): value is Count {
  const weights = weightsOf(value);
  return weights !== undefined && weights.uncached > 0 && weights.output === 0;
}
