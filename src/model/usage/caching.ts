// Whether the request behind a usage object can have cached tokens at all. Without any, no figure is wrong.
import type { Span } from "../../files/source.js";
import { fieldAccess, stringIn } from "../../ir/access.js";
import type { Expr } from "../../ir/nodes.js";
import { walk } from "../../ir/walk.js";
import type { Doubt, Link } from "../../findings/finding.js";
import { argumentsOf, type RequestCall } from "../../flow/requests.js";
import { Slice } from "../../flow/slice.js";
import { type Call, valueSource } from "../../program/symbol-table.js";
import { modelsOf, platformsOf } from "./models.js";
import type { Knowledge, Reading } from "./readings.js";

/** Platforms whose own models cache only where a request asks for it. */
export const OPT_IN = new Set(["anthropic", "bedrock"]);
/** What the usage object of an unknown vendor's SDK is reached through. */
const VENDOR_SDK = /\b(?:chat|[cC]omplet\w+|messages)\b|Usage\(\)/;

/** The doubts that it can; undefined where it cannot. `isReported`: the adapter reads this server's cached count. */
export function cachingDoubts(known: Knowledge, reading: Reading, isReported: boolean): Doubt[] | undefined {
  const { shape, exchange, apis, holder, at, basis } = reading;
  const doubt = (link: Link, strength: Doubt["strength"], text: string): Doubt[] => [{ link, strength, at, text }];
  const { marksItself } = shape;
  if (
    marksItself !== undefined &&
    [...apis, ...(shape.surface ? [] : [shape.id])].some((it) => new RegExp(marksItself).test(it))
  )
    return [];
  const readsCache = holder.reads.some(({ path }) => known.hints.roleOf(path) === "read");
  const tooSmall = doubt(
    "loss",
    "assumed",
    "the request has no history, and no fixed text that is known to be long enough to cache",
  );
  const isSeen = exchange.requests.length > 0;
  if (lacksUsage(known, reading) || neverCaches(known, reading)) return undefined;

  if (needsMarker(known, reading)) {
    const marked = exchange.marking(markersFor(known, reading));
    if (marked === "short") return doubt("loss", "assumed", "the marked text may be too short to cache");
    // With no request to search from, the marker was met on some way to the response, and may be another request's.
    if (marked && !exchange.isSent && !readsCache && basis === "format")
      return doubt("loss", "named", "a marker is near, but the request is not in sight");
    if (marked) return exchange.isShortAndSingle ? tooSmall : [];
    const text = "the code reads the cache counters, but its request is not in sight";
    return readsCache && !isSeen && !exchange.isClosed ? doubt("loss", "named", text) : undefined;
  }

  if (isOptedOut(known, reading))
    return doubt("loss", "assumed", "explicit mode caches nothing without a breakpoint, and none is in sight");

  const { urls } = exchange;
  const mayHit = (platform = ""): boolean => {
    const needed = known.shapes.hitsNeed.get(platform);
    return !needed || exchange.names(needed) || exchange.isRelayed;
  };
  const isServed = (url: string): boolean => {
    const { usage = [], id } = known.table.surfaceAt(url) ?? {};
    return usage.length > 0 && mayHit(id);
  };
  const isSdkWithoutHits = apis.length > 0 && !apis.some((api) => mayHit(known.hints.platformIn(api)));
  const isOpenFormat = shape.surface?.format === "openai-chat" || shape.surface?.format === "openai-realtime";
  const isVendorUnknown =
    isOtherSdk(known, reading) ||
    isSdkWithoutHits ||
    (urls.length > 0 ? !urls.some(isServed) : basis === "format" && isOpenFormat);
  return [
    ...(isVendorUnknown && !readsCache && !isReported
      ? doubt("provider", "assumed", "this server may not report cached tokens")
      : []),
    ...(exchange.isShortAndSingle ? tooSmall : []),
  ];
}

/** Each request may turn OpenAI's automatic breakpoint off, and sets none of its own. */
function isOptedOut({ facts }: Knowledge, { exchange }: Reading): boolean {
  const { requests, calls } = exchange;
  const isExplicit = (request: RequestCall): boolean =>
    calls
      .option(request, "prompt_cache_options")
      .flatMap((it) =>
        it.kind === "literal" ? facts.origins(valueSource(it.expr, [{ kind: "field", name: "mode" }])) : [],
      )
      .some((it) => it.kind === "literal" && stringIn(it.expr) === "explicit");
  return requests.length > 0 && requests.every(isExplicit) && !exchange.marking(["prompt_cache_breakpoint"]);
}

function isOtherSdk({ libraries }: Knowledge, { apis, shape }: Reading): boolean {
  return (
    apis.some((api) => VENDOR_SDK.test(api) && !libraries.ownerOf(api)) &&
    !apis.some((api) => shape.api !== undefined && new RegExp(shape.api).test(api))
  );
}

/** Whether the server may be any, and the rate in a product may come from a table with a model that caches unasked. */
export function pricesCachingModel(known: Knowledge, reading: Reading, product: Span): boolean {
  const { facts, table } = known;
  const { calls, urls } = reading.exchange;
  if (urls.length > 0 || isOtherSdk(known, reading)) return false;
  const cachesUnasked = (key: Expr): boolean =>
    ["implicit", "both"].includes(table.identify(stringIn(key) ?? "")?.caching?.value ?? "");
  const isRow = (it: Expr): boolean =>
    it.kind === "object" && it.entries.some((entry) => entry.kind === "entry" && cachesUnasked(entry.key));
  const isRequest = (call: Call): boolean => calls.at(call) !== undefined;
  return new Slice(facts, [product as Expr], isRequest).find(isRow) ?? false;
}

/** The chunks of a stream have usage only where the request asks for it. */
export function lacksUsage(known: Knowledge, { shape, exchange: { requests, calls }, apis }: Reading): boolean {
  const option = shape.surface?.streaming?.value.requires?.split(".")[0];
  const names = [option ?? "", "extra_body"];
  const isChunk = apis.some((api) => /^openai\b.*\.create\(\)\[\]/.test(api));
  return (
    option !== undefined &&
    isChunk &&
    requests.length > 0 &&
    requests.every((it) => calls.omits(it, names) && !isGivenLater(known, it.call, names))
  );
}

/** Options that a helper made may get more from its caller: `options[name] = value`, `options.update(name=value)`. */
function isGivenLater({ facts: { symbols } }: Knowledge, call: Call, names: readonly string[]): boolean {
  const changes = argumentsOf(call)
    .flatMap((it) => (it.kind === "object" ? it.entries.map(({ value }) => value) : it))
    .flatMap((it) => symbols.variableOf(it) ?? [])
    .flatMap((it) => symbols.referencesTo(it))
    .flatMap((use) => {
      const access = symbols.parentOf(use);
      const change = access?.kind === "member" || access?.kind === "index" ? symbols.parentOf(access) : undefined;
      return change?.kind === "assign" || change?.kind === "call" ? change : [];
    });
  let isFound = false;
  walk(changes, (node) => {
    isFound ||= names.includes(fieldAccess(node as Expr)?.name ?? stringIn(node as Expr) ?? "");
    return !isFound;
  });
  return isFound;
}

/** Converse takes `cachePoint` alone, and Anthropic `cache_control`. A framework has its own words for them. */
function markersFor({ libraries: { markers } }: Knowledge, { shape, exchange }: Reading): string[] {
  const own = shape.isInclusive ? [] : (shape.surface?.directives ?? []).filter(({ key }) => markers.has(key));
  const isDirect = own.length > 0 && exchange.requests.every(({ spelling }) => spelling.format);
  return isDirect ? own.map(({ key }) => key) : [...markers];
}

/** Each model that the requests may name is one that has no cache, such as `gpt-4-turbo`. */
function neverCaches(known: Knowledge, reading: Reading): boolean {
  const models = modelsOf(known, reading);
  return models.length > 0 && models.every((it) => it?.caching?.value === "none");
}

/** Claude needs a marker through any client. */
export function needsMarker(known: Knowledge, reading: Reading): boolean {
  const { shape } = reading;
  if (!shape.isInclusive) return !shape.surface || shape.surface.mode?.value === "opt-in";
  const platforms = platformsOf(known, reading);
  return platforms.length > 0 && platforms.every((platform) => OPT_IN.has(platform ?? ""));
}
