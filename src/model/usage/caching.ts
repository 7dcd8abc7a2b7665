// Whether the request behind a usage object can have cached tokens at all. Without any, no figure is wrong.
import { stringIn } from "../../ir/access.js";
import type { Doubt, Link } from "../../findings/finding.js";
import { isLibraryValue } from "../../program/origin.js";
import type { Knowledge, Reading } from "./readings.js";

/** Platforms whose own models cache only where a request asks for it. */
const OPT_IN = new Set(["anthropic", "bedrock"]);
/** What the usage object of an unknown vendor's SDK is reached through. */
const VENDOR_SDK = /\b(?:chat|[cC]omplet\w+|messages)\b|Usage\(\)/;

/** The doubts that it can; undefined where it cannot. */
export function cachingDoubts(known: Knowledge, reading: Reading): Doubt[] | undefined {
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

  if (needsMarker(known, reading)) {
    if (exchange.marker) return exchange.isShortAndSingle ? tooSmall : [];
    const text = "the code reads the cache counters, but its request is not in sight";
    return readsCache && !isSeen && !exchange.isClosed ? doubt("loss", "named", text) : undefined;
  }

  const { urls } = exchange;
  const served = urls.filter((url) => (known.table.surfaceAt(url)?.usage.length ?? 0) > 0);
  const isOtherSdk =
    apis.some((api) => VENDOR_SDK.test(api) && !known.libraries.ownerOf(api)) &&
    !apis.some((api) => shape.api !== undefined && new RegExp(shape.api).test(api));
  const isOpenFormat = shape.surface?.format === "openai-chat" || shape.surface?.format === "openai-realtime";
  const isVendorUnknown = isOtherSdk || (urls.length > 0 ? served.length === 0 : basis === "format" && isOpenFormat);
  return [
    ...(isVendorUnknown && !readsCache ? doubt("provider", "assumed", "this server may not report cached tokens") : []),
    ...(!isVendorUnknown && !readsCache && served.length < urls.length
      ? doubt(
          "provider",
          "named",
          "only some of the servers that this client is given are known to report cached tokens",
        )
      : []),
    ...(exchange.isShortAndSingle
      ? tooSmall
      : !isSeen && basis === "format" && !readsCache && urls.length === 0
        ? doubt("loss", "assumed", "the request is not in sight, and may be too small to cache")
        : []),
  ];
}

/** Claude needs a marker through any client. */
function needsMarker({ hints, table }: Knowledge, { shape, exchange }: Reading): boolean {
  if (!shape.isInclusive) return !shape.surface || shape.surface.mode?.value === "opt-in";
  const platforms = exchange.requests.flatMap((request) => {
    const models = (request.spelling.model ?? []).flatMap((name) => exchange.calls.option(request, name));
    const names = models.flatMap((it) =>
      it.kind === "literal" ? (stringIn(it.expr) ?? []) : isLibraryValue(it) ? it.api : [],
    );
    const vendors = names.flatMap((name) => table.identify(name)?.vendor ?? hints.platformIn(name) ?? []);
    return vendors.length > 0 ? vendors : request.apis.map((api) => hints.platformIn(api));
  });
  return platforms.length > 0 && platforms.every((platform) => OPT_IN.has(platform ?? ""));
}
