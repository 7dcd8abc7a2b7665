// Whether a response is known to report cache hits. A count that is merely left out is no loss without them.
import type { Doubt } from "../../findings/finding.js";
import { needsMarker, OPT_IN } from "./caching.js";
import { areWithoutCache, modelsOf, platformsOf } from "./models.js";
import type { Knowledge, Reading } from "./readings.js";

/** The end of an address that makes or reads something other than a text. */
const OTHER_MEDIA = /(?:^|\/)(?:images\/(?:generations|edits)|audio\/(?:speech|transcriptions)|embeddings)$/;
/** The usage of a response whose type is declared: `sdk.Reply().usage`. */
const TYPED = /^[^()]+\(\)\.usage$/;

/** The doubts that are left where the request may be able to cache. */
export function hitDoubts(known: Knowledge, reading: Reading, isReported: boolean): Doubt[] {
  const { shape, at } = reading;
  const isMarked = needsMarker(known, reading) || shape.marksItself !== undefined;
  const text = isMarked ? undefined : gapIn(known, reading, isReported);
  return text === undefined ? [] : [{ link: "provider", strength: "assumed", at, text }];
}

/** A framework's count, from a model that is not known to cache unasked. */
export function mayNeedMarker(known: Knowledge, reading: Reading): boolean {
  if (reading.shape.surface || reading.shape.marksItself !== undefined) return false;
  const platforms = platformsOf(known, reading);
  return platforms.length === 0 || platforms.some((it) => it === undefined || OPT_IN.has(it));
}

function gapIn(known: Knowledge, reading: Reading, isReported: boolean): string | undefined {
  const { table, shapes, hints } = known;
  const { shape, exchange, apis, basis } = reading;
  const { requests, isSent } = exchange;
  const isExpected = reading.holder.reads.some(({ path }) => hints.roleOf(path) === "read");
  if (mayNeedMarker(known, reading) && !isExpected && !(isSent && exchange.marker))
    return "the framework's model may be one that caches only where it is marked";
  if (isSent && requests.length === 0 && exchange.names(OTHER_MEDIA)) return "this may not be a request for text";
  const listed = modelsOf(known, reading).filter((it) => it !== undefined);
  if (areWithoutCache(listed) && !exchange.marker) return "no model that the request names is known to cache unasked";
  if (isReported) return undefined;
  const isForeign = (name: string): boolean =>
    TYPED.test(name) && !shapes.all.some(({ api }) => api !== undefined && new RegExp(api).test(name));
  const isOpenFormat = shape.surface?.format === "openai-chat";
  if (isOpenFormat && apis.some(isForeign)) return "this SDK's type may have no such count, or another name for it";
  const hasHits = (platform = ""): boolean => {
    const needed = shapes.hitsNeed.get(platform);
    return !needed || exchange.names(needed);
  };
  if (!apis.every((api) => hasHits(hints.platformIn(api)))) return "this server caches only some models, or with a key";
  const reports = (url: string): boolean => {
    const { usage = [], id } = table.surfaceAt(url) ?? {};
    return usage.length > 0 && hasHits(id);
  };
  const mayBeSilent = isOpenFormat && basis === "format" && !exchange.urls.every(reports);
  return mayBeSilent ? "this may go to a server that reports no cached tokens" : undefined;
}
