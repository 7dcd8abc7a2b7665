import type { Layout, LibraryDocument, RequestSpelling } from "../../capabilities/libraries.js";
import type { Context } from "../collector.js";
import { leaves } from "../../machine/cases.js";
import type { Machine } from "../../machine/machine.js";
import { apiOf } from "../../machine/types.js";
import type { List, Obj, Term, Value } from "../../machine/values.js";
import { isOp } from "../../machine/values.js";
import { argumentsOf, fieldAt, makersOf, mayBeUnset, stringsOf } from "./fields.js";
import type { Target } from "./request.js";

export const MODEL_OPTIONS = ["model", "model_name", "modelName", "model_id", "modelId", "id"];
export const URL_OPTIONS = ["base_url", "baseURL", "baseUrl", "api_base", "openai_api_base", "configuration.baseURL"];

export interface Evidence {
  readonly library: LibraryDocument;
  readonly layout: Layout & Pick<RequestSpelling, "router">;
  readonly api: string | undefined;
  readonly model: Value | undefined;
  /** The calls that made the client. */
  readonly makers: readonly Term[];
  readonly options: readonly Obj[];
  readonly urls?: List;
}

/** The SDK does not name the provider: the base URL decides first, then the client's class, then the model's id. */
export function targetOf(
  m: Machine,
  { table }: Context,
  { library, layout, api, model, makers, options, urls }: Evidence,
): Target {
  const isWrapped =
    model !== undefined && leaves(m, model, 4).some((leaf) => isOp(leaf, "call") && apiOf(m, leaf) !== undefined);
  // A model that any of several packages may have made is of no known provider.
  const packages = isWrapped ? leaves(m, model, 8).map((leaf) => apiOf(m, leaf)?.split(/[.(]/)[0]) : [];
  const wrappers = isWrapped && new Set(packages).size === 1 ? makersOf(m, model) : [];
  const settings = [...makers, ...wrappers].flatMap((maker) => argumentsOf(m, maker));
  const option = (holders: readonly Obj[], keys: readonly string[]): Value | undefined =>
    holders.flatMap((holder) => keys.map((key) => fieldAt(m, holder, key))).find(Boolean);
  const named = isWrapped
    ? (wrappers[0]?.args.find((arg) => arg.kind !== "object") ?? option(settings, MODEL_OPTIONS))
    : (model ?? option(settings, MODEL_OPTIONS));
  const { strings: ids, open } = named ? stringsOf(m, named) : { strings: [], open: true };

  const base = option([...settings, ...options], URL_OPTIONS);
  const addresses = [base, ...(urls?.items.map((entry) => entry.value) ?? [])].flatMap((url) =>
    url ? stringsOf(m, url).strings : [],
  );
  const hosted = addresses.map((url) => table.surfaceAt(url, layout.format ?? formatAt(url))).find(Boolean);
  const names = [api, ...wrappers.map((wrapper) => apiOf(m, wrapper))].join(" ");
  const chosen = Object.entries(library.platforms ?? {}).findLast(([name]) => names.includes(name))?.[1];
  // A client may choose one surface of a platform.
  const byClient = chosen !== undefined && !base && !table.platform(chosen) ? table.surface(chosen) : undefined;
  const router = !isWrapped && ids.length > 0 ? layout.router : undefined;
  const platform = (hosted ?? byClient)?.platform ?? (base ? undefined : (chosen ?? router ?? layout.platform));
  const known = ids.map((id) => table.identify(id, platform) ?? table.identify(id));
  const models = known.filter((each) => each !== undefined);
  const platforms = new Set(models.map((each) => each.platform));
  const byModel =
    models[0] && platforms.size === 1 && !base
      ? (table.surfaceByPrefix(ids[known.indexOf(models[0])] ?? "", models[0], layout.format) ??
        table.surfaceOf(models[0], layout.format))
      : undefined;
  // A client whose making was not seen may have any base URL.
  const isClientKnown = makers.length > 0 || chosen !== undefined || layout.format !== "openai-chat";
  const byPlatform =
    platform && isClientKnown
      ? table.surfaces(platform).find(({ format }) => format === (layout.format ?? format))
      : undefined;
  // A platform that lists no models of its own, such as Foundry, still has its own surface.
  const isReseller = platform !== undefined && table.models(platform).length === 0;
  const surface = hosted ?? byClient ?? (isReseller ? (byPlatform ?? byModel) : (byModel ?? byPlatform));
  const isModelFixed = !open && ids.length > 0;
  return {
    library: library.name,
    format: layout.format,
    surface,
    ids,
    // An id that the table lacks is still that one model, so what others refuse says nothing about it.
    models: isModelFixed
      ? [...models, ...ids.flatMap((id, index) => (known[index] ? [] : table.unlisted(id, surface)))]
      : models,
    isModelFixed,
    client:
      (chosen === undefined ? undefined : (table.platform(chosen)?.id ?? table.surface(chosen)?.platform)) ??
      layout.platform,
    hasAddress: base !== undefined,
    addresses,
    mayLackAddress: mayBeUnset(m, base),
    hasOtherPlatforms: new Set(wrappers.flatMap(({ key }) => library.platforms?.[key] ?? [])).size > 1,
  };
}

function formatAt(url: string): string | undefined {
  if (url.endsWith("/chat/completions")) return "openai-chat";
  return url.endsWith("/responses") ? "openai-responses" : url.endsWith("/messages") ? "anthropic" : undefined;
}
