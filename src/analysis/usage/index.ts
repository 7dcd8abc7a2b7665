import { UsageShapes } from "../../capabilities/usage-shapes.js";
import type { Span } from "../../files/source.js";
import type { Collector, Context, Run } from "../collector.js";
import { isOp } from "../../machine/values.js";
import { placeOf } from "./buckets.js";
import { unaskedStreams, unreachedUsage } from "./last-chunk.js";
import { Nulls } from "./nulls.js";
import type { UsageContext } from "./origins.js";
import { Origins } from "./origins.js";
import { Records } from "./records.js";
import type { Counter, UsageSites } from "./sites.js";
import { Streams } from "./streams.js";
import { Sums } from "./sums.js";
import { calculationsOf } from "./calculations.js";

export type { UsageSites } from "./sites.js";

type Seen = Omit<UsageSites, "usageReads">;

const NOTHING: Seen = {
  counters: [],
  records: [],
  calculations: [],
  bills: [],
  nullUses: [],
  trustedFields: [],
  streamUses: [],
  unaskedStreams: [],
};

const INPUTS = "(?:input|prompt)(?:_tokens|Tokens|TokenCount|_token_count)";
const CACHED =
  "cache(?:d?_(?:read|creation|write|tokens|input_tokens|content_token)|Read|Write|Creation|d(?:Input|Content)?Token)";

const SEEDS = new RegExp(
  [
    // A count that is read after a dot or a quote. Keys of price tables do not match.
    `[."'](?:${INPUTS}|${CACHED})(?!\\w*(?:[pP]rice|[cC]ost)|\\w*["']:)`,
    // One that is taken out by a pattern.
    `\\b${INPUTS}(?=,|\\s+}| = 0,|: \\w+[^{};()]*} =)`,
    // A running total of the project's, where it is priced or added.
    `(?:Input|Prompt|_input_|_prompt_)[tT]okens\\)? [*/] |\\.\\w+(?:CacheRead|Cached|_cache_read_|_cached_)[tT]okens [+*]`,
    `\\btokens(?:In|_in)\\b(?!:)|\\.cache\\??\\.read\\b(?!\\()`,
    // The handlers of a stream's events.
    `[uU]sage \\+= |[mM]essage_?[dD]elta(?!_?[eE]vent\\b[,;\\n])|MESSAGE_DELTA|\\.message\\??\\.usage\\b`,
  ].join("|"),
);
const WATCHES =
  /^usage(_?metadata)?$|(input|prompt|cached?|content|read|write|creation|hit|miss)_?tokens?(_?(count|details))?$|^cache_?(read|write|creation)s?$|^tokens_?in$/i;

export function collectUsage(given: Context): Collector<Seen | undefined, UsageSites> {
  const context = { ...given, shapes: new UsageShapes(given.table) };
  return {
    seeds: SEEDS,
    watches: WATCHES,
    follows: /usage$|message_?(start|delta)/i,
    observe: (run) => observe(run, context),
    combine,
  };
}

/** Code that only calls a reader of counters adds nothing to that reader's own run, unless it holds the usage itself. */
function handlesUsage({ m, fn }: Run, { shapes }: UsageContext): boolean {
  const reads = m.events.reads.filter(({ key }) => key.startsWith("usage") || shapes.roleOf(key));
  if (!fn) return reads.length > 0;
  const isOwn = ({ file, start }: Span): boolean => file === fn.file && fn.start <= start && start < fn.end;
  return reads.some(({ moment }) => isOwn(moment.at)) || SEEDS.test(fn.file.text.slice(fn.start, fn.end));
}

/** `input_tokens` of a parameter may be any provider's, and a caller may show whose. */
function needsCaller(origins: Origins, { path, origin }: Counter): boolean {
  const holder = origins.holderOf(origin);
  if (path !== "input_tokens" || origin.shapes.length > 0 || origin.type !== undefined || !holder) return false;
  return origin.name === "usage" && !origin.readRoles.has("read") && isOp(origins.chainOf(holder).root, "param");
}

function observe(run: Run, context: UsageContext): Seen | undefined {
  const { m } = run;
  if (!handlesUsage(run, context)) return undefined;
  const origins = new Origins(run, context);
  const counters = origins.values().flatMap((value) => origins.counter(value) ?? []);
  const sums = new Sums(origins);
  const unasked = unaskedStreams(origins);
  // Counts with names as short as `cache.read` show only in the arithmetic on them.
  if (counters.length === 0) {
    const isSeeded = run.fn && /\.cache\??\.read\b/.test(run.fn.file.text.slice(run.fn.start, run.fn.end));
    return { ...NOTHING, ...(isSeeded && calculationsOf(m, sums, context.shapes)), unaskedStreams: unasked };
  }
  if (run.fn && run.distance === 0 && counters.some((counter) => needsCaller(origins, counter))) run.widen(run.fn);
  const nulls = new Nulls(origins, sums);
  return {
    counters,
    records: new Records(origins, sums).all(),
    ...calculationsOf(m, sums, context.shapes),
    nullUses: nulls.all(),
    trustedFields: nulls.trustedFields(),
    streamUses: [...new Streams(origins, sums).all(counters), ...unreachedUsage(origins, counters)],
    unaskedStreams: unasked,
  };
}

function combine(runs: readonly (Seen | undefined)[]): UsageSites {
  const seen = runs.filter((each) => each !== undefined);
  const counters = seen.flatMap((each) => each.counters);
  // A run that saw where a usage object came from overrules one that guessed another shape from its fields.
  const known = new Map<string, Set<Counter["shape"]>>();
  for (const { at, shape, origin } of counters) {
    if (origin.evidence === "library")
      known.set(placeOf(at), (known.get(placeOf(at)) ?? new Set<Counter["shape"]>()).add(shape));
  }
  // One that saw where the request goes overrules one that did not.
  const addressed = new Set(counters.flatMap(({ at, origin }) => (origin.platform === undefined ? [] : [placeOf(at)])));
  const stands = ({ at, shape, origin }: Counter): boolean =>
    (origin.evidence === "library" || (known.get(placeOf(at))?.has(shape) ?? true)) &&
    !(origin.isOtherVendor && addressed.has(placeOf(at)));
  const allStand = ({ sums }: Pick<Seen["calculations"][0], "sums">): boolean =>
    sums.every(({ addends }) => addends.every(({ counter }) => stands(counter)));
  const counts = counters.filter(({ role }) => role !== "details");
  return {
    usageReads: [...new Map(counts.map((counter) => [placeOf(counter.at), counter])).values()],
    counters: counters.filter(stands),
    records: seen.flatMap((each) => each.records).filter(({ fields }) => fields.every(allStand)),
    calculations: seen.flatMap((each) => each.calculations).filter(allStand),
    bills: seen.flatMap((each) => each.bills).filter(({ input }) => stands(input.counter)),
    nullUses: seen.flatMap((each) => each.nullUses).filter(({ counter }) => stands(counter)),
    trustedFields: seen.flatMap((each) => each.trustedFields),
    streamUses: seen.flatMap((each) => each.streamUses),
    unaskedStreams: seen.flatMap((each) => each.unaskedStreams),
  };
}
