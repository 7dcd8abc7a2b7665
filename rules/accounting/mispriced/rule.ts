import {
  type Amount,
  CACHED_SHARE,
  hasUnknownTerm,
  isOnly,
  minus,
  namesIn,
  type Rate,
} from "../../../src/model/usage/amount.js";
import { pricesCachingModel } from "../../../src/model/usage/caching.js";
import {
  among,
  causeOf,
  factsOf,
  faultsIn,
  outermost,
  stepsTo,
  withCopies,
} from "../../../src/model/usage/describe.js";
import type { Usage, WorkedFigure } from "../../../src/model/usage/index.js";
import { areWithoutCache, modelsOf } from "../../../src/model/usage/models.js";
import type { Doubt, Verdict } from "../../../src/findings/finding.js";
import { sinkDoubts } from "../../../src/model/usage/readers.js";
import type { Rule } from "../../rule.js";
import { breaksFormat, dropsReadsIn, isOnlyCost, isSecondFormula, repairsIn } from "./formulas.js";

const WORDING = {
  "full rate": {
    message: "cached tokens are charged at the full input rate, so the cost is too high on every cache hit",
    help: "charge the input rate for uncached tokens only, and the cache rates for reads and writes",
  },
  twice: {
    message: "cached tokens are charged at the input rate and again at their own",
    help: "subtract the cached tokens from the input count before pricing it",
  },
  negative: {
    message: "cached tokens are taken off a count that does not hold them, so the cost is too low on a cache hit",
    help: "price an input count that leaves out the cached tokens as it is",
  },
  free: {
    message: "cache reads and writes are left out of the cost, so it is too low whenever the cache is used",
    help: "add the cache reads and the cache writes, each at its own rate",
  },
  "no reads": {
    message: "cached tokens are taken off the input and never charged, so the cost is too low on every cache hit",
    help: "add the cache reads at their own rate",
  },
  "no writes": {
    message: "cache writes are left out of the cost, though they cost more than other input",
    help: "add the cache writes at their own rate",
  },
  "flat writes": {
    message: "cache writes are charged at the plain input rate, though they cost more",
    help: "charge the cache writes at their own rate",
  },
} as const;

type Kind = keyof typeof WORDING;

const OF_EXCLUSIVE: readonly Kind[] = ["free", "no writes", "flat writes"];

const isSame = (one: Rate, other: Rate): boolean => minus(one, other).size === 0;

/** A cost charges input and output, or uncached and cached input, at different rates. */
function isCost({ uncached, read, output, priced }: Amount): boolean {
  const differs = (rate: Rate): boolean => rate.size > 0 && !isSame(rate, uncached);
  // Twice the cached tokens, all at one rate, is a sum that counts them twice.
  const isMultiple = [-1, 2].some((times) => minus(read, uncached, -times).size === 0);
  return priced !== undefined && uncached.size > 0 && (differs(output) || (differs(read) && !isMultiple));
}

function faultOf(
  amount: Amount,
  worked: WorkedFigure,
  dropsReads: ReturnType<typeof dropsReadsIn>,
): Kind | false | undefined {
  if (!isCost(amount)) return undefined;
  const { uncached, read, written } = amount;
  const { tally } = worked;
  // A rate that is blended by the share of cached tokens holds their discount.
  if (namesIn(uncached).includes(CACHED_SHARE)) return false;
  const extra = [...minus(read, uncached).values()];
  if (extra.length === 0) return "full rate";
  if (extra.every((rate) => rate > 0)) return "twice";
  if ([...uncached.keys()].some((key) => (read.get(key) ?? 0) < 0)) return "negative";
  if (tally.reading.shape.isInclusive && dropsReads(amount, worked)) return "no reads";
  // Only the providers that count writes apart are known to charge more for them.
  if (tally.reading.shape.isInclusive) return false;
  if (read.size === 0) return "free";
  return written.size === 0 ? "no writes" : isSame(written, uncached) && "flat writes";
}

/** For each shape of usage, the functions in which these figures are priced. */
function pricersOf({ known }: Usage, figures: readonly WorkedFigure[]): Map<string, Set<object>> {
  const found = new Map<string, Set<object>>();
  for (const { tally, amounts } of figures) {
    const own = found.get(tally.reading.shape.id) ?? new Set<object>();
    found.set(tally.reading.shape.id, own);
    for (const { priced } of amounts) if (priced) own.add(outermost(known.facts, priced));
  }
  return found;
}

function* costs(usage: Usage): Iterable<Verdict> {
  const { facts, hints } = usage.known;
  const dropsReads = dropsReadsIn(usage);
  const faultIn = (amount: Amount, worked: WorkedFigure): Kind | false | undefined =>
    faultOf(amount, worked, dropsReads);
  // A formula that is also given an exclusive count is meant for one, whatever else it lacks there.
  const suits = (kind: Kind, other: Kind): boolean => kind === "twice" && OF_EXCLUSIVE.includes(other);
  const faults = faultsIn(facts, usage.figures, ({ priced }) => priced, faultIn, suits);
  const priced = usage.figures.filter((it) => {
    const verdicts = it.amounts.map((amount) => faultIn(amount, it));
    return verdicts.includes(false) && !verdicts.some(Boolean);
  });
  const isPriced = among(priced);
  const repairOf = repairsIn(usage.known, faults);
  const pricedRightly = pricersOf(usage, priced);
  const pricedWithCache = pricersOf(usage, [
    ...priced,
    ...usage.figures.flatMap((it) => {
      const amounts = it.amounts.filter(({ priced: place, cachedSource }) => place && cachedSource);
      return amounts.length > 0 ? { ...it, amounts } : [];
    }),
  ]);
  for (const fault of faults) {
    const { kind, amount, amounts, tally, holder, at, primary, isSuppliers, doubts, figure } = fault;
    const isOmission = kind !== "twice" && kind !== "negative";
    const caching = isOmission ? usage.cachingOf({ holder, tally }) : usage.expectationOf({ holder, tally });
    // Beside the true cost, the one without a cache shows what is saved.
    const isBaseline = isOmission && isPriced(fault);
    const isSometimesRight = isOmission && amounts.some((it) => isCost(it) && it.cachedSource && !amount.cachedSource);
    // Where a record drops the cached count that this cost would use, accounting/ignored-counter has the cause.
    const isStarved =
      isSuppliers && tally.hops.length > 0 && ![...tally.fields.values()].some((it) => isOnly("read", it));
    if (!caching || isBaseline || isSometimesRight || isStarved) continue;
    // There accounting/under-count has the cause.
    if (kind === "negative" && isSuppliers && breaksFormat(usage, fault)) continue;
    const doubt = (link: Doubt["link"], text: string): Doubt => ({ link, strength: "assumed", at, text });
    const ofResponse = tally.hops.length === 0 ? [...holder.reads.map(({ path }) => path), ...holder.beside] : [];
    const isFallback = ofResponse.some((path) => !hints.looseRoleOf(path) && /cost/i.test(path));
    // Callers that pass no cached count, where others do, are mostly side jobs.
    const places = amount.cachedSource ? pricedRightly : pricedWithCache;
    const isSideJob = isOmission && places.get(tally.reading.shape.id)?.has(outermost(facts, at)) === true;
    // A server that is priced by the name of a model which caches unasked is that model's.
    const isPricedAsCaching = (it: Doubt): boolean =>
      it.link === "provider" && pricesCachingModel(usage.known, tally.reading, at);
    // The cost so far, and the input and output of earlier requests, correct nothing.
    const isEarlier = (name: string): boolean =>
      figure.names.includes(name) || ["input", "output"].includes(hints.roleOf(name) ?? "");
    const weak = [
      ...caching.filter((it) => !isPricedAsCaching(it)),
      ...(kind === "full rate" && isSecondFormula(usage, fault, priced)
        ? [doubt("loss", "another formula discounts these counts, and this may be a fallback or a comparison")]
        : []),
      ...(isOmission && areWithoutCache(modelsOf(usage.known, tally.reading))
        ? [doubt("loss", "no model that the request names is known to have a rate for cached tokens")]
        : []),
      ...(isSideJob
        ? [doubt("loss", "other callers price this provider's cached tokens, and this one may have none")]
        : []),
      ...(isOmission && hasUnknownTerm(amount, isEarlier)
        ? [doubt("flow", "another amount is added, which may correct it")]
        : []),
      ...(isOmission && isFallback
        ? [doubt("loss", "the provider's own cost is read too, and this may only stand in for it")]
        : []),
      ...(kind === "full rate" && amount.cachedSource && !isOnlyCost(usage.known, fault, priced)
        ? [doubt("loss", "the cached tokens are added on purpose, perhaps to show what caching saves")]
        : []),
    ];
    yield {
      kind,
      impact: "warning",
      ...WORDING[kind],
      primary: { at: primary, label: isSuppliers ? "this count goes into the cost" : "priced here" },
      path: [...stepsTo(tally, amount.inputSource?.at), { at, label: "the cost is worked out" }],
      facts: factsOf(tally),
      cause: causeOf(facts, isOmission ? "unpriced" : "overlap", ...repairOf(fault)),
      doubts: [...doubts, ...weak, ...sinkDoubts(usage.readers.ofValue(at), at, "this cost")],
    };
  }
}

/** `litellm.cost_per_token(prompt_tokens=...)` without the cached count. */
function* pricers(usage: Usage): Iterable<Verdict> {
  for (const { write, result, holder, tally } of usage.filled) {
    const hop = result.hops.at(-1);
    const { pricer } = usage.known.shapes.all.find((it) => it.pricer?.input === hop?.path) ?? {};
    const isCalled = pricer && usage.records.librariesOf(write).some((api) => api.endsWith(`.${pricer.call}`));
    const caching = isCalled && !write.isPartial && usage.cachingOf({ holder, tally });
    if (!hop || !caching || write.fields.some(({ path }) => pricer.cached.includes(path))) continue;
    const kind = tally.reading.shape.isInclusive ? "full rate" : "free";
    const text = "this runs only after an error, and may only stand in for the true cost";
    const fallback: Doubt[] = write.isRecovery ? [{ link: "loss", strength: "assumed", at: hop.at, text }] : [];
    yield {
      kind,
      impact: "warning",
      message: WORDING[kind].message,
      help: `pass ${pricer.cached.join(" or ")} too`,
      primary: { at: hop.at, label: "priced here" },
      path: stepsTo(result),
      facts: factsOf(tally),
      doubts: [...result.doubts, ...caching, ...fallback],
    };
  }
}

export default {
  id: "accounting/mispriced",
  summary: "A cost charges cached tokens at the wrong rate, twice or not at all",
  question: "Is this cost corrected for cache reads and writes elsewhere, or is it only a rough estimate?",
  *check({ usage }) {
    yield* withCopies(usage.known.facts, costs(usage));
    yield* pricers(usage);
  },
} satisfies Rule;
