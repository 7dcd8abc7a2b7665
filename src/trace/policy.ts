// Which of the table's rules apply to a request.
import {
  loadTable,
  ttlSeconds,
  type Model,
  type ProviderDocument,
  type Surface,
  type Table,
} from "../capabilities/table.js";
import type { Exchange } from "./exchange.js";
import { segmentStandIn } from "./hashes.js";
import { stringAt, valueAt, type JsonObject } from "./json.js";
import { modelOf, type WireFormat } from "./wire/format.js";

/** Where a request went. */
export interface Destination {
  readonly surface: Surface;
  /** The first surface of its wire format, whose counters the others share. */
  readonly base: Surface;
  /** False for a gateway or a server that the table does not know, which is judged as `base`. */
  readonly isKnown: boolean;
  readonly host: string;
  /** The URL without its path. */
  readonly origin: string | undefined;
  readonly modelName: string | undefined;
  readonly model: Model | undefined;
}

/**
 * - `markers`: entries are written at markers and nowhere else.
 * - `breakpoints`: the same, and the provider adds a marker of its own at the end.
 * - `prefix`: any prefix that was sent before can be read.
 * - `unknown`: the request names a cache that was made out of sight, or a model that may not cache at all.
 */
export type Scheme = "markers" | "breakpoints" | "prefix" | "unknown" | "none";

export class Destinations {
  private readonly tables = new Map<string, Table>();
  private readonly known = new Map<string, Destination>();

  /** `today` dates the requests that have no time; `asOf`, if given, dates them all. */
  constructor(
    private readonly today: string,
    private readonly asOf?: string,
    private readonly overrides?: readonly ProviderDocument[],
  ) {}

  of(exchange: Exchange, format: WireFormat): Destination {
    const time = exchange.time ?? exchange.answered;
    const day =
      this.asOf ??
      (time === undefined ? undefined : /^\d{4}-\d\d-\d\d/.exec(new Date(time).toJSON())?.[0]) ??
      this.today;
    const url = exchange.url?.replace(/[?#].*/s, "");
    const isLlama =
      exchange.server === "llama.cpp" || valueAt(exchange.reply?.counters, "timings", "cache_n") !== undefined;
    const modelName = modelOf(exchange);
    const key = JSON.stringify([day, url, format, isLlama, modelName]);
    let destination = this.known.get(key);
    if (!destination) {
      destination = locate(
        this.table(day),
        url && this.withOwnSegments(url),
        format,
        isLlama,
        modelName,
        exchange.reply?.model,
      );
      this.known.set(key, destination);
    }
    return destination;
  }

  /** A recording hashes the segments of a gateway's path. Those that the user's own surfaces name are put back. */
  private withOwnSegments(url: string): string {
    return (this.overrides ?? [])
      .flatMap(({ surfaces = {} }) => Object.values(surfaces))
      .flatMap(({ hosts = [] }) => hosts.flatMap((host) => host.split("/").slice(1)))
      .reduce((restored, segment) => restored.replace(segmentStandIn(segment), () => segment), url);
  }

  private table(asOf: string): Table {
    const table = this.tables.get(asOf) ?? loadTable({ asOf, overrides: this.overrides });
    this.tables.set(asOf, table);
    return table;
  }
}

function locate(
  table: Table,
  url: string | undefined,
  format: WireFormat,
  isLlama: boolean,
  modelName: string | undefined,
  servedName: string | undefined,
): Destination {
  const base = table.surface(format);
  if (!base) throw new Error(`the capability table has no surface "${format}"`);
  const hosted = isLlama ? table.surface("llama-cpp") : url === undefined ? undefined : table.surfaceAt(url, format);
  // On Azure the request names a deployment, and only the response names the model.
  const model = [modelName, servedName]
    .map((name) => (name === undefined || isLlama ? undefined : table.identify(name, hosted?.platform)))
    .find(Boolean);
  // With no URL, the model's spelling is all that tells the platform.
  const usual = model && url === undefined ? table.surfaceOf(model, format) : undefined;
  const surface = hosted ?? (usual?.format === format && usual.mode?.value !== "none" ? usual : undefined);
  const address = url !== undefined && URL.canParse(url) ? new URL(url) : undefined;
  return {
    surface: surface ?? base,
    base,
    isKnown: surface !== undefined,
    host: address?.host ?? "",
    origin: address?.origin,
    modelName,
    model,
  };
}

export function schemeOf(
  { surface, model, modelName, isKnown }: Destination,
  request: JsonObject,
  isMarked: boolean,
): Scheme {
  const config = valueAt(request, "config") ?? request;
  if (valueAt(config, "cachedContent") ?? valueAt(config, "cached_content")) return "unknown";
  const mode = surface.mode?.value;
  const caching = model?.caching?.value;
  if (caching === "none" || (isKnown && mode === "none") || request["cache_prompt"] === false) return "none";
  if (caching === "markers") return "markers";
  if (caching === undefined && mode === "opt-in")
    return isMarked || /claude/i.test(modelName ?? "") ? "markers" : "unknown";
  if (caching === "implicit" || mode === "implicit") return "prefix";
  if (caching === "both" && surface.directive("prompt_cache_breakpoint") && !surface.displacesImplicit?.value) {
    return stringAt(request, "prompt_cache_options", "mode") === "explicit" ? "markers" : "breakpoints";
  }
  return isMarked ? "markers" : "prefix";
}

/** The TTL of an entry for which no marker gives one. */
export function defaultTtl({ surface, model }: Destination, request: JsonObject, scheme: Scheme): string | undefined {
  // Where a surface has stored caches, its default is theirs and says nothing of implicit caching.
  const isForStored = scheme === "prefix" && surface.directives.some(({ kind }) => kind === "resource");
  return (
    stringAt(request, "prompt_cache_options", "ttl") ??
    (scheme === "prefix" ? stringAt(request, "prompt_cache_retention") : undefined) ??
    model?.defaultTtl?.value ??
    (isForStored ? undefined : surface.defaultTtl?.value)
  );
}

/** The commonest minimum. It stands in where the table has none, so that short prompts raise no false alarm. */
const ASSUMED_MINIMUM = 1024;

/** The shortest prefix that is taken to be cached. `seen` is the shortest that the model was seen to cache. */
export function minimumOf({ model, surface }: Destination, seen = Infinity): number {
  if (surface.id === "llama-cpp") return 1;
  return model?.minimum?.value ?? Math.min(ASSUMED_MINIMUM, seen);
}

/** In milliseconds; infinite where the table has no figure. */
export function lifetime(ttl: string | undefined): number {
  return (ttlSeconds(ttl ?? "") ?? Infinity) * 1000;
}
