// The one provider and model that a row speaks of, and how they cache.
import type { Caching, Model, Surface, Table } from "../capabilities/table.js";
import type { Declaration } from "../config/config.js";
import { GATEWAYS, isLocal, isLoopback, platformOfId } from "./providers.js";
import type { Route } from "./route.js";

export interface Destination {
  /** A platform's id, or the host or package of a provider that the table lacks. */
  readonly provider: string | undefined;
  /** The other providers that the code can choose. */
  readonly others: readonly string[];
  readonly model: string | undefined;
  readonly served: Model | undefined;
  readonly caching: Caching | undefined;
  /** How it caches depends on whose model is asked for. */
  readonly isGateway: boolean;
}

const MODES = { "opt-in": "markers", implicit: "implicit", both: "both", none: "none" } as const;
/** Only their makers and those makers' resellers run these models, so they cache alike at any host. */
const CLOSED = /(^|[/.:])(claude|gpt-(?!oss)|o\d|gemini)/;

export function destinationOf({ providers, ids, format }: Route, declared: Declaration, table: Table): Destination {
  const provider =
    declared.provider ?? (declared.model ? platformOfId(declared.model, table, providers) : undefined) ?? providers[0];
  const surfaces = provider === undefined ? [] : table.surfaces(provider);
  const isGateway = GATEWAYS.includes(provider ?? "");
  const serves = (id: string): boolean => table.identify(id, provider)?.platform === provider;
  const wordsOf = (id: string): string[] => id.split(/[^a-z]+/i);
  const isLike = (id: string): boolean => table.models(provider).some((it) => wordsOf(it.id).includes(wordsOf(id)[0]!));
  // One model setting often gets to all of a project's clients, and an id that the table lacks may be anyone's.
  const fits = (id: string): boolean => {
    if (isGateway) return /\/./.test(id);
    if (provider === undefined || serves(id)) return true;
    if (isLocal(provider) && table.platform(id.split("/")[0] ?? "") && !id.startsWith(provider)) return false;
    if (isLocal(provider) && surfaces.length === 0) return format === "anthropic" || !id.includes("claude");
    if (isLocal(provider) || surfaces[0]?.cachesListedOnly?.value) return !CLOSED.test(id);
    const isOpenAiOnly = surfaces.length > 0 && surfaces.every((it) => it.format.startsWith("openai"));
    if (isOpenAiOnly && /claude|gemini/.test(id)) return false;
    return table.models(provider).length === 0 || (platformOfId(id, table) ?? (isLike(id) && provider)) === provider;
  };
  const model =
    declared.model ??
    ids.find((id) => fits(id) && (serves(id) || /[\d/]|haiku|sonnet|opus/.test(id))) ??
    ids.find(serves);
  const isOwnTable = surfaces.length > 0 && !isLocal(provider ?? "");
  const served =
    model === undefined || provider === undefined || isLoopback(provider) || !(isOwnTable || CLOSED.test(model))
      ? undefined
      : (table.identify(model, provider) ?? table.identify(model));
  const surface =
    (served?.platform === provider && served && table.surfaceOf(served, format)) ||
    (surfaces.find((it) => it.format === format) ?? surfaces[0]);
  const others = declared.provider ? [] : providers.filter((it) => it !== provider);
  const caching = surface ? cachingOf(surface, model, served, table) : served?.caching?.value;
  return { provider, others, model, served, isGateway, caching };
}

function cachingOf(
  surface: Surface,
  model: string | undefined,
  served: Model | undefined,
  table: Table,
): Caching | undefined {
  const mode = surface.mode && MODES[surface.mode.value];
  if (mode === "none") return mode;
  if (surface.cachesListedOnly?.value && model !== undefined && served?.platform !== surface.platform) return "none";
  if (served?.caching) return served.caching.value;
  if (!GATEWAYS.includes(surface.platform)) return mode;
  if (model === undefined) return undefined;
  const [vendor = ""] = model.split("/");
  const own = table.surfaces(vendor === "google" ? "gemini" : vendor.replace("-", ""))[0]?.mode;
  return own && MODES[own.value];
}
