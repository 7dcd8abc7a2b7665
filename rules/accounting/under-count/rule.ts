import { type Amount, hasCounts, isOnly, isOpen, weightsOf } from "../../../src/model/usage/amount.js";
import {
  among,
  causeOf,
  factsOf,
  faultsIn,
  inputName,
  placeOf,
  stepsTo,
  withCopies,
} from "../../../src/model/usage/describe.js";
import type { Usage, WorkedFigure } from "../../../src/model/usage/index.js";
import { lopsidedShares } from "../../../src/model/usage/lopsided.js";
import { fieldFor, has, type Reading } from "../../../src/model/usage/readings.js";
import type { Hop, Tally } from "../../../src/model/usage/tallies.js";
import type { Doubt, Verdict } from "../../../src/findings/finding.js";
import { operandsOf } from "../../../src/model/usage/summary.js";
import { type Fate, sinkDoubts } from "../../../src/model/usage/readers.js";
import type { Rule } from "../../rule.js";

const HELP = "add the cache read and cache write counts";
const SMALLEST_WINDOW = 64_000;
const ROLES = {
  total: "a total",
  context: "the size of the context",
  "hit rate": "the whole of which cache hits are a share",
} as const;

/** Cached tokens are taken from a count that never held them. */
function* subtractions(usage: Usage): Iterable<Verdict> {
  const test = (amount: Amount): "subtraction" | false | undefined => {
    const { uncached = 0, read = 0, written = 0 } = weightsOf(amount) ?? {};
    return uncached > 0 && amount.meeting ? (read < 0 || written < 0) && "subtraction" : undefined;
  };
  for (const { kind, amount, holder, tally, at, primary, doubts } of faultsIn(
    usage.known.facts,
    usage.figures,
    ({ meeting }) => meeting,
    test,
  )) {
    const expected = usage.expectationOf({ holder, tally });
    if (!expected) continue;
    yield {
      kind,
      impact: "warning",
      message: `${amount.cachedSource?.path} is subtracted from ${amount.inputSource?.path}, which does not hold those tokens`,
      primary: { at: primary, label: "too low, or negative, on a cache hit" },
      path: [...stepsTo(tally, amount.inputSource?.at), { at, label: "the cached tokens are subtracted" }],
      facts: factsOf(tally),
      help: "subtract the cached tokens only from a count that includes them",
      cause: causeOf(usage.known.facts, "overlap", tally, primary),
      doubts: [...doubts, ...expected, ...sinkDoubts(usage.readers.ofValue(at), at, "the difference")],
    };
  }
}

/** What a count of the prompt leaves out. Only the providers that count writes apart are sure to report any. */
function lackOf(amount: Amount, { reading }: Tally): "cached tokens" | "cache writes" | undefined {
  const { uncached = 0, read, written } = weightsOf(amount) ?? {};
  const hasWrites = !reading.shape.isInclusive && fieldFor(reading, "written") !== undefined;
  return uncached <= 0
    ? undefined
    : read === 0
      ? "cached tokens"
      : written === 0 && hasWrites
        ? "cache writes"
        : undefined;
}

/**
 * Finds the adapter that passes an exclusive count on, where the record's other adapters all fill the same field with
 * the whole prompt and none of its readers adds the cached tokens. What is made of that field is then right for them.
 */
function oddAdapterIn(usage: Usage): (tally: Tally) => Hop | undefined {
  const adds = (it: Amount): boolean => isGross(it) && it.meeting !== undefined;
  const disjoint = new Set(
    usage.figures.flatMap(({ tally, amounts }) => (amounts.some(adds) ? tally.hops[0]?.write : [])),
  );
  return ({ hops: [hop], reading }) => {
    if (!hop || reading.shape.isInclusive || disjoint.has(hop.write)) return undefined;
    const others = usage
      .besides(hop.write)
      .flatMap(({ hops, reading: { shape } }) => (hops.length === 1 && shape.isInclusive ? hops : []))
      .filter(({ path }) => path === hop.path);
    return others.length > 0 && others.every(({ isInclusive }) => isInclusive) ? hop : undefined;
  };
}

function isGross(amount: Amount): boolean {
  return (weightsOf(amount)?.uncached ?? 0) > 0 && amount.read.size > 0;
}

/** A format's input count is for the whole prompt, and gets less. */
function* formats(usage: Usage): Iterable<Verdict> {
  const oddAdapter = oddAdapterIn(usage);
  for (const filled of usage.filled) {
    const { write, result, tally } = filled;
    const hop = result.hops.at(-1);
    const amount = hop && (result.fields.get(hop.path) as Amount);
    const lacking = amount && lackOf(amount, tally);
    if (!hop || !lacking || !amount.inputSource || isOpen(amount, [hop.path])) continue;
    const format = usage.formatOf(write);
    if (!format?.shape.isInclusive || !format.shape.fields.some((it) => it.role === "input" && it.path === hop.path))
      continue;
    // A record of the project's own that has the gross figure too keeps its input count net on purpose.
    const hasGross = [...result.fields.values()].some(
      (it) => (weightsOf(it)?.uncached ?? 0) > 0 && weightsOf(it)?.read,
    );
    if (!format.isProved && ((hasGross && lacking === "cached tokens") || tally.reading.shape.isInclusive)) continue;
    const caching = usage.cachingIn(filled);
    const named: Doubt = {
      link: "sink",
      strength: "named",
      at: hop.at,
      text: `only its name says that ${hop.path} is for the whole prompt`,
    };
    if (!caching) continue;
    const repair = oddAdapter(tally) ?? hop;
    yield {
      kind: "format",
      impact: "warning",
      message: `${hop.path} is for the whole prompt, yet it gets ${amount.inputSource.path} without the ${lacking}`,
      primary: { at: placeOf(usage.known.facts, repair), label: "too low whenever the cache is used" },
      path: stepsTo(result),
      facts: factsOf(tally),
      help: HELP,
      cause: causeOf(usage.known.facts, "left out", tally, repair.from),
      doubts: [
        ...result.doubts,
        ...caching,
        ...(format.isProved ? [] : [named]),
        ...(format.isSent ? [] : sinkDoubts(usage.readers.ofField(write, hop.path, true), hop.at, hop.path)),
      ],
    };
  }
}

/** Whether an adapter is shown to cache by its own code, and not only by a marker that some caller's request may have. */
function cachesItself(usage: Usage, reading: Reading): boolean {
  const { shape, apis, exchange, at } = reading;
  return isAgent(shape, apis) || usage.isReported(reading) || exchange.marker?.file === at.file;
}

function isAgent({ marksItself }: Reading["shape"], apis: readonly string[]): boolean {
  return marksItself !== undefined && apis.some((api) => new RegExp(marksItself).test(api));
}

/** Code that also tries `prompt_tokens` is written for an inclusive count, whatever else may reach it. */
function triesInclusive({ known }: Usage, { holder, shape }: Reading): boolean {
  return holder.reads.some(({ path }) => known.hints.roleOf(path) === "input" && !has(shape, path));
}

/** Another writer of the same record counts the whole prompt in a field, and this one leaves the cached tokens out. */
function* siblings(usage: Usage): Iterable<Verdict> {
  const { facts } = usage.known;
  for (const { write, result, holder, tally } of usage.filled) {
    if (tally.reading.shape.isInclusive || tally.hops.length > 0) continue;
    const hop = result.hops.at(-1);
    const values = usage.tallies.fill(write, holder, tally).flatMap(({ fields }) => [...fields.values()]);
    // Beside a gross figure, a net one is meant to be net.
    const hasGross = values.some((it) => hasCounts(it) && it.uncached.size > 0 && !lackOf(it, tally));
    if (!hop || hasGross || triesInclusive(usage, tally.reading)) continue;
    for (const { path, at } of write.fields) {
      const amount = result.fields.get(path);
      const lacking = hasCounts(amount) && !isOpen(amount, [path]) && lackOf(amount, tally);
      if (!lacking || !amount.inputSource) continue;
      const isTotal = amount.output.size > 0;
      const others = usage.besides(write).flatMap((other) => {
        const { uncached = 0, read = 0, output = 0 } = weightsOf(other.fields.get(path)) ?? {};
        const isAlike =
          uncached > 0 &&
          output > 0 === isTotal &&
          other.hops.length === 1 &&
          other.doubts.every(({ link }) => link === "provider");
        // Only a writer that adds or subtracts the cached tokens shows what the field is meant to hold.
        const converts = other.doubts.length === 0 && other.reading.shape.isInclusive !== read > 0;
        return isAlike ? [{ other, isGross: read > 0, converts }] : [];
      });
      // Where the record has a field for the cache reads, accounting/ignored-counter has the cause.
      const isLost = ![...values, ...usage.besides(write).flatMap(({ fields }) => [...fields.values()])].some((it) =>
        isOnly("read", it),
      );
      const model = others.find(({ isGross, converts }) => isGross && (converts || isTotal || isLost));
      const caching = model && usage.cachingOf({ holder, tally });
      if (!caching || others.some(({ isGross, converts }) => converts && !isGross)) continue;
      const filledAt = model.other.hops[0]?.write.fields.find((it) => it.path === path)?.at ?? at;
      const text = "this adapter sets no marker itself, and reads no cache count";
      const isOwn = caching.length > 0 || cachesItself(usage, tally.reading);
      const unmarked: Doubt[] = isOwn ? [] : [{ link: "loss", strength: "assumed", at, text }];
      yield {
        kind: "siblings",
        impact: "warning",
        message: `${path} gets ${amount.inputSource.path} without the ${lacking}, which another writer of this record counts in it`,
        primary: {
          at: placeOf(facts, { at, from: amount.inputSource.at }),
          label: "too low whenever the cache is used",
        },
        path: [
          ...stepsTo(tally, amount.inputSource.at),
          { at: filledAt, label: `here ${path} holds the cached tokens` },
          { at, label: "the record is filled" },
        ],
        facts: factsOf(tally),
        help: HELP,
        cause: causeOf(facts, "left out", tally, amount.inputSource.at),
        doubts: [
          ...result.doubts,
          ...caching,
          ...unmarked,
          ...sinkDoubts(usage.readers.ofField(write, path, true), at, path),
        ],
      };
    }
  }
}

/** `tokens > 160_000`, `tokens / 200_000`. A power of ten is rather a unit, as in a price for a million. */
function isHeldToWindow({ use, against }: WorkedFigure["figure"]): boolean {
  const limit = use === "compared" && against?.kind === "constant" ? against.value : undefined;
  return typeof limit === "number" && limit >= SMALLEST_WINDOW && limit < 1e6 && limit !== 1e5;
}

/** A sum that is held to a limit is a total, whatever it is called. */
function isHeldToLimit({ readers }: Usage, { use, at }: WorkedFigure["figure"], amount: Amount): boolean {
  return (
    amount.at !== undefined &&
    (use === "kept" || use === "compared") &&
    readers.isLimited(use === "kept" ? at : amount.at)
  );
}

/** What a figure is taken for, where that needs the whole prompt. */
function roleOf(usage: Usage, worked: WorkedFigure, amount: Amount): keyof typeof ROLES | undefined {
  const { hints } = usage.known;
  const { use, names, against, conditions } = worked.figure;
  if (use === "shown") return undefined;
  if (use === "divisor" && against) {
    return usage.values(worked, { formula: against, conditions }).some((it) => isOnly("read", it))
      ? "hit rate"
      : undefined;
  }
  const limit = against?.kind === "unknown" ? against.name : against?.kind === "field" ? against.path : "";
  if (isHeldToWindow(worked.figure) || [...names, limit].some((name) => hints.contextSize.test(name))) return "context";
  const isTotal = (name: string): boolean => hints.roleOf(name.replace(/^_*(?:get|calculate|compute)/, "")) === "total";
  return amount.output.size > 0 &&
    (names.some(isTotal) || (use === "compared" && isHeldToLimit(usage, worked.figure, amount)))
    ? "total"
    : undefined;
}

/** Input and output are added and the sum is used, for a marked request that carries a history or runs an agent. */
function isConversationTotal({ shape, apis, exchange }: Reading, fate: Fate): boolean {
  // An agent SDK caches nearly all of its input, so there a use under the field's name will do.
  if (isAgent(shape, apis)) return fate === "used" || fate === "named";
  return fate === "used" && exchange.isSent && !exchange.isSingleTurn;
}

function* figures(usage: Usage): Iterable<Verdict> {
  const oddAdapter = oddAdapterIn(usage);
  // A net figure beside a gross one is meant to be net.
  const hasGross = among(
    usage.figures.filter(({ amounts, tally }) =>
      amounts.every((it) => isGross(it) && !lackOf(it, tally) && it.meeting && it.output.size > 0),
    ),
  );
  const test = (amount: Amount, worked: WorkedFigure): keyof typeof ROLES | false | undefined => {
    const role = (weightsOf(amount)?.uncached ?? 0) > 0 ? roleOf(usage, worked, amount) : undefined;
    const isMeant = role === "total" && hasGross(worked);
    return (
      role &&
      lackOf(amount, worked.tally) !== undefined &&
      !(role === "hit rate" && isGross(amount)) &&
      !isMeant &&
      !isOpen(amount, worked.figure.names) &&
      role
    );
  };
  for (const fault of faultsIn(usage.known.facts, usage.figures, ({ at }) => at, test)) {
    const { kind, amount, holder, tally, at, figure, doubts } = fault;
    const caching = usage.cachingOf({ holder, tally });
    if (!caching || fault.amounts.some((it) => isGross(it) && !lackOf(it, tally))) continue;
    const odd = kind === "total" ? oddAdapter(tally) : undefined;
    const primary = odd ? placeOf(usage.known.facts, odd) : kind === "total" ? at : fault.primary;
    const fate = kind === "total" && amount.at ? usage.readers.ofValue(at, true) : "perhaps";
    // A sum of records' totals only shows what the code that made them left out.
    const addsTotals = operandsOf(figure.formula).some(({ path }) => usage.known.hints.roleOf(path) === "total");
    const isOwnSum = amount.output.size > 0 && !addsTotals && !tally.reading.shape.isInclusive;
    const isLimited = isOwnSum && isHeldToLimit(usage, figure, amount);
    const isSure = isOwnSum && kind === "total" && isConversationTotal(tally.reading, fate);
    const weak: Doubt[] = [
      ...sinkDoubts(fate, at, "this total"),
      ...(kind === "hit rate" || isHeldToWindow(figure) || isLimited || isSure
        ? []
        : [
            {
              link: "sink",
              strength: "named",
              at: figure.at,
              text: `only a name says that this is ${ROLES[kind]}`,
            } as const,
          ]),
      ...(tally.reading.shape.isInclusive && kind === "total"
        ? [
            {
              link: "loss",
              strength: "assumed",
              at,
              text: "the cached tokens were taken out on purpose, and may be meant to stay out",
            } as const,
          ]
        : []),
    ];
    const isAdapters = addsTotals || (kind === "total" ? odd !== undefined : fault.isSuppliers);
    const repair = (isAdapters && tally.hops[0]?.from) || amount.inputSource?.at;
    yield {
      kind: isSure && caching.length === 0 ? "conversation total" : isLimited ? "total" : kind,
      impact: "warning",
      message: `${amount.inputSource?.path ?? inputName(tally)} leaves out the ${lackOf(amount, tally)}, yet it is used for ${ROLES[kind]}`,
      primary: { at: primary, label: "too low whenever the cache is used" },
      path: [...stepsTo(tally, amount.inputSource?.at), { at: figure.at, label: `it is used for ${ROLES[kind]}` }],
      facts: factsOf(tally),
      help: HELP,
      cause: causeOf(usage.known.facts, "left out", tally, repair ?? at),
      doubts: [...doubts, ...caching, ...weak],
    };
  }
}

/** The reads are divided by the input count and the writes. That is the whole prompt under no convention. */
function* lopsided(usage: Usage): Iterable<Verdict> {
  for (const { figure, sum, input, read, written } of lopsidedShares(usage)) {
    yield {
      kind: "writes only",
      impact: "warning",
      message: `${read.path} is divided by ${input.path} and ${written.path}, which leave the cache reads out`,
      primary: { at: sum, label: "the hit rate is too high, and may pass 100%" },
      path: [
        { at: sum, label: "the cache writes are added, and the reads are not" },
        { at: figure.at, label: `it is used for ${ROLES["hit rate"]}` },
      ],
      facts: [],
      help: `add ${read.path} to the divisor`,
      doubts: sinkDoubts(usage.readers.ofValue(figure.at), figure.at, "this rate"),
    };
  }
}

export default {
  id: "accounting/under-count",
  summary: "A count that leaves out cached tokens stands for the whole prompt",
  question:
    "Are the cache reads and writes added to this input count before it is used as the whole prompt or a total?",
  check: ({ usage }) =>
    withCopies(
      usage.known.facts,
      [subtractions, formats, siblings, figures, lopsided].flatMap((it) => [...it(usage)]),
    ),
} satisfies Rule;
