import { type Amount, isInput, isOnly, isOpen, weightsOf } from "../../../src/model/usage/amount.js";
import {
  causeOf,
  conversionIn,
  definitionOf,
  factsOf,
  faultsIn,
  inputName,
  placeOf,
  stepsTo,
  withCopies,
} from "../../../src/model/usage/describe.js";
import type { FilledRecord, Usage, WorkedFigure } from "../../../src/model/usage/index.js";
import type { Verdict } from "../../../src/findings/finding.js";
import { sinkDoubts } from "../../../src/model/usage/readers.js";
import { operandsOf } from "../../../src/model/usage/summary.js";
import type { Rule } from "../../rule.js";

/** In a sum, no cached token counts more often than an uncached one. */
function excessIn(amount: Amount, { tally, figure }: WorkedFigure): "sum" | "parts" | false | undefined {
  const { uncached = 0, read = 0, written = 0 } = weightsOf(amount) ?? {};
  if (uncached > 0 && amount.meeting) return (read > uncached || written > uncached) && "sum";
  // Without its parts, twice the count of writes is that of two responses.
  const { shape } = tally.reading;
  const isPart = (path: string): boolean => shape.fields.some((it) => it.path === path && it.fact.value.partial);
  const hasParts =
    uncached === 0 && read === 0 && written > 1 && operandsOf(figure.formula).some(({ path }) => isPart(path));
  return hasParts ? "parts" : undefined;
}

function* sums(usage: Usage): Iterable<Verdict> {
  for (const fault of faultsIn(usage.known.facts, usage.figures, ({ meeting, at }) => meeting ?? at, excessIn)) {
    const { kind, amount, tally, at, primary, isSuppliers, doubts } = fault;

    const [input, cached] = [amount.inputSource?.path ?? "the count of cache writes", amount.cachedSource?.path];
    yield {
      kind: tally.hops.length > 0 ? "record" : kind,
      impact: "warning",
      message:
        kind === "parts"
          ? "the count of cache writes is added to its own parts"
          : isSuppliers
            ? `${inputName(tally)} already holds the cached tokens, and they are added to it again later`
            : `${cached} is added to ${input}, which already holds those tokens`,
      primary: { at: primary, label: isSuppliers ? "holds the cached tokens" : "cached tokens are counted twice" },
      path: [...stepsTo(tally, amount.inputSource?.at), { at, label: "the cached tokens are added" }],
      facts: factsOf(tally),
      help:
        kind === "parts"
          ? "use either the whole count or its parts"
          : isSuppliers
            ? `subtract the cached tokens from ${inputName(tally)} here`
            : `use ${input} alone for the whole prompt, and subtract the cached tokens for the uncached part`,
      cause: causeOf(usage.known.facts, "overlap", tally, primary),
      doubts: [...doubts, ...sinkDoubts(usage.readers.ofValue(at), at, "this sum")],
    };
  }
}

/** How often a record's input count holds the cache reads that stand beside it. */
function overlapIn({ fields }: FilledRecord["result"]): number | undefined {
  const values = [...fields.values()];
  return values.some((value) => isOnly("read", value)) ? weightsOf(values.find(isInput))?.read : undefined;
}

/** A record whose format, or whose other writers, keep the input count apart from the cached tokens. */
function* records(usage: Usage): Iterable<Verdict> {
  for (const { write, result, tally } of usage.filled) {
    const hop = result.hops.at(-1);
    if (!hop || overlapIn(result) !== 1) continue;
    const format = usage.formatOf(write);
    const isApart = format?.isProved === true && !format.shape.isInclusive;
    if (!isApart && (format?.isProved || tally.hops.length > 0)) continue;
    const sibling = usage
      .besides(write)
      .find(
        (it) =>
          it.reading.shape.isInclusive && it.hops.length === 1 && it.hops[0]?.path === hop.path && overlapIn(it) === 0,
      )?.hops[0];
    if (!isApart && !sibling) continue;
    const from = (isApart && tally.hops.length === 0 ? conversionIn(usage.known, hop) : undefined) ?? hop.from;
    const text = "no code was seen that adds the two";
    yield {
      kind: isApart ? "format" : "siblings",
      impact: "warning",
      message: `${hop.path} gets a count that holds the cached tokens, which also stand beside it, though ${isApart ? format.shape.name : "another writer of this record"} keeps the two apart`,
      primary: { at: placeOf(usage.known.facts, { at: hop.at, from }), label: "holds the cached tokens" },
      path: [
        ...stepsTo(result),
        ...(sibling && !isApart ? [{ at: sibling.at, label: "here they are subtracted" }] : []),
      ],
      facts: factsOf(tally),
      help: `subtract the cached tokens from ${hop.path}`,
      cause: causeOf(usage.known.facts, "overlap", tally, from),
      doubts: [
        ...result.doubts,
        ...(isApart ? [] : [{ link: "sink", strength: "assumed", at: hop.at, text } as const]),
      ],
    };
  }
}

/** `{ uncached_tokens: usage.prompt_tokens, cached_tokens }` */
function* remainders(usage: Usage): Iterable<Verdict> {
  const { facts, hints } = usage.known;
  for (const { write, result, holder, tally } of usage.filled) {
    const fields = write.fields.map((it) => ({ ...it, value: result.fields.get(it.path) }));
    const whole = fields.find(({ path }) => hints.roleOf(path) === "uncached");
    const hasReads = fields.some(({ path, value }) =>
      result.unknown.has(path) ? hints.roleOf(path) === "read" : isOnly("read", value),
    );
    const { value } = whole ?? {};
    if (
      !whole ||
      !hasReads ||
      !isInput(value) ||
      !value.inputSource ||
      isOpen(value) ||
      (weightsOf(value)?.read ?? 0) <= 0
    )
      continue;
    // The whole count may stand in for the uncached one where the response has no split.
    const contents = usage.tallies.heldBy(holder).filter(({ reading }) => reading === tally.reading);
    const outcomes = contents.flatMap((it) => usage.tallies.fill(write, holder, it));
    if (outcomes.some((it) => weightsOf(it.fields.get(whole.path))?.read === 0)) continue;
    const at = placeOf(facts, { at: definitionOf(facts, write, whole), from: value.inputSource.at });
    yield {
      kind: "uncached",
      impact: "warning",
      message: `${whole.path} gets ${value.inputSource.path}, which holds the cached tokens that stand beside it`,
      primary: { at, label: "holds the cached tokens" },
      path: [...stepsTo(tally, value.inputSource.at), { at: whole.at, label: `it is stored in ${whole.path}` }],
      facts: factsOf(tally),
      help: `subtract the cached tokens from ${whole.path}`,
      cause: causeOf(facts, "overlap", tally, at),
      doubts: result.doubts,
    };
  }
}

export default {
  id: "accounting/double-count",
  summary: "Cached tokens are added to a count that already holds them",
  question: "Are the cached tokens taken out of this input count before they are added to it or stored beside it?",
  check: ({ usage }) => withCopies(usage.known.facts, [...sums(usage), ...records(usage), ...remainders(usage)]),
} satisfies Rule;
