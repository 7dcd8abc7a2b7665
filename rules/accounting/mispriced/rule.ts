import { factsOf, readStep } from "../../../src/analysis/usage/buckets.js";
import type { Mischarge } from "../../../src/analysis/usage/charges.js";
import { mischarges } from "../../../src/analysis/usage/charges.js";
import type { Rule } from "../../rule.js";

const WORDING: Readonly<Record<Mischarge["kind"], { message: string; help: string }>> = {
  full: {
    message: "cached tokens are charged at the full input rate, so the cost is too high on every cache hit",
    help: "charge the input rate for uncached tokens only, and the cache rates for reads and writes",
  },
  ignored: {
    message: "the cost takes no account of cached tokens, though the usage that it is worked out from counts them",
    help: "price uncached tokens, cache reads and cache writes each at its own rate",
  },
  twice: {
    message: "cached tokens are charged at the input rate and again at their own",
    help: "subtract the cached tokens from the input count before pricing it",
  },
  free: {
    message: "cache reads and writes are left out of the cost, so it is too low whenever the cache is used",
    help: "add the cache reads and the cache writes, each at its own rate",
  },
  "no-writes": {
    message: "cache writes are left out of the cost, though they are the dearest input tokens",
    help: "add the cache writes at their own rate",
  },
  "flat-writes": {
    message: "cache writes are charged at the plain input rate, though they cost more",
    help: "charge the cache writes at their own rate",
  },
  swapped: {
    message: "cache reads are charged at the rate for cache writes",
    help: "charge reads and writes each at its own rate",
  },
  scale: {
    message: "cached tokens are priced in another unit than the input, so a cache hit swamps the cost",
    help: "scale both prices by the same number of tokens",
  },
};

export default {
  id: "accounting/mispriced",
  summary: "A cost charges cached tokens at the wrong rate, twice or not at all",
  question: "Is this cost corrected for cache reads and writes elsewhere, or is it only a rough estimate?",
  *check(sites) {
    for (const { kind, at, input, cached, isSure } of mischarges(sites, sites.table)) {
      yield {
        impact: isSure ? "warning" : "note",
        kind: "any",
        ...WORDING[kind],
        primary: { at, label: "priced here" },
        path: [readStep(input), ...(cached ? [readStep(cached)] : []), { at, label: "the cost is worked out" }],
        facts: factsOf(input, cached),
      };
    }
  },
} satisfies Rule;
