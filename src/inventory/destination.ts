// Where a request goes with the code's own defaults. One model setting often gets to all of a project's clients, so the
// address decides first, then the client, and only then the model's id.
import type { Libraries } from "../capabilities/libraries.js";
import type { Caching, Model, Surface, Table } from "../capabilities/table.js";
import type { Declaration } from "../config/config.js";
import { RequestCalls } from "../flow/requests.js";
import { Slice } from "../flow/slice.js";
import { calleeName, stringIn } from "../ir/access.js";
import type { Expr } from "../ir/nodes.js";
import { MODEL_OPTIONS, URL_OPTIONS } from "../model/prompts/target.js";
import type { Facts } from "../program/facts.js";
import { isLibraryValue, type Origin } from "../program/origin.js";
import { type Call, type Source, valueSource } from "../program/symbol-table.js";
import { ENDPOINTS, type Send } from "./sends.js";
import { textsOf } from "./texts.js";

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

/** What the code shows of where a request goes. */
export interface Route {
  /** The likeliest first. */
  readonly providers: readonly string[];
  readonly ids: readonly string[];
  readonly format: string | undefined;
}

interface Knowledge {
  readonly facts: Facts;
  readonly table: Table;
  readonly libraries: Libraries;
}

const HOST = /^(?:https?:\/\/(?:[^/@]*@)?([\w.-]+\w)(?::\d+)?(?:[/?:]|$)|(api\.[\w.-]+\.\w+)$)/;
const OLLAMA = /:11434\b|^\/api\/(chat|generate)$/;
const MODEL_ID = /^[\w@][\w.:/@-]{2,90}$/;
const GATEWAYS = ["openrouter", "vercel"];
const MODES = { "opt-in": "markers", implicit: "implicit", both: "both", none: "none" } as const;

export function routeOf(send: Send, knowledge: Knowledge): Route {
  const { facts, table } = knowledge;
  const targets = send.contexts.map(({ target }) => target);
  const calls = new RequestCalls(facts, knowledge.libraries);
  const options = (call: Call, names: readonly string[]): Source[] =>
    names.flatMap((name) => calls.optionSources(call, name));
  const texts = (sources: readonly Source[]): string[] => sources.flatMap((source) => textsOf(facts, source));
  const isHttp = send.addresses.length > 0 || send.calls.every((call) => call !== send.at);
  const format = targets[0]?.format ?? ENDPOINTS.find(([end]) => send.addresses.some((text) => end.test(text)))?.[1];
  const own =
    send.at.kind === "call"
      ? options(send.at, ["model", "modelId", "llm"])
      : [valueSource(send.at, [{ kind: "field", name: "model" }])];

  const clients = clientsOf(send, own, knowledge);
  const seenIds = targets.flatMap(({ ids }) => ids);
  const ids = distinct([
    ...seenIds,
    ...texts([...own, ...clients.flatMap(({ call }) => options(call, MODEL_OPTIONS))]),
  ]).filter((id) => MODEL_ID.test(id));
  const byModel = distinct(ids.flatMap((id) => platformOfId(id, table) ?? []));

  const bases = [...clients.map(({ call }) => call), ...(isHttp ? [] : send.calls)].flatMap((call) =>
    options(call, URL_OPTIONS),
  );
  const hostsIn = (addresses: readonly string[]): string[] =>
    distinct(addresses.flatMap((text) => providerAt(text, format, table) ?? []));
  const addresses = [...targets.flatMap((it) => it.addresses ?? []), ...send.addresses, ...texts(bases)];
  // A field that sibling classes share holds all their addresses. The sender's own file tells which is its own.
  const ownHosts = hostsIn(addresses.filter((text) => send.at.file.text.includes(text)));
  let hosts = ownHosts.length > 0 ? ownHosts : hostsIn(addresses);
  const isAddressed =
    isHttp ||
    targets.some(({ hasAddress }) => hasAddress) ||
    clients.some(({ call }) => options(call, URL_OPTIONS).some((it) => it.steps.length === 0));
  if (ownHosts.length === 0 && isAddressed && (hosts.length === 0 || isHttp)) {
    const sources = isHttp ? send.calls.flatMap((call) => options(call, ["#0", "url"]).slice(0, 1)) : bases;
    const { here, all } = hostsNear(send.at, sources, facts, hostsIn);
    if (here.length > 0) hosts = here;
    else if (hosts.length === 0 && all.length === 1) hosts = all;
  }

  const mayLackAddress =
    targets.some((it) => it.mayLackAddress) || bases.some((it) => facts.origins(it).some(mayBeUnset));
  const named = distinct(clients.flatMap(({ provider }) => provider ?? []));
  const usual = named.length > 0 ? named : distinct(targets.flatMap(({ client }) => client ?? []));
  const routed = distinct(targets.flatMap(({ surface }) => surface?.platform ?? []));
  const choose = (): readonly string[] => {
    if (hosts.length > 0)
      return [
        ...hosts,
        ...(usual.length > 1 || (usual.some((it) => byModel.includes(it)) && mayLackAddress) ? usual : []),
      ];
    // A framework reads the provider from the model's id, unless it is given a client.
    if (format === undefined && !isHttp)
      return named.length > 0 && !isAddressed ? named : ([routed, byModel, usual].find((it) => it.length > 0) ?? []);
    if (format !== undefined && !format.startsWith("openai"))
      return usual.length > 0 ? usual : [table.surface(format)?.platform ?? []].flat();
    if (!isAddressed && (clients.length > 0 || byModel.length === 0)) return usual;
    const alike = byModel.filter((platform) => format === undefined || platform !== "anthropic");
    return mayLackAddress && (alike.length === 0 || alike.includes("openai")) ? usual : alike;
  };
  const providers = distinct(choose());
  // Of several that one SDK can be pointed at, its own comes first, unless every model is another's.
  const listed = usual.filter((it) => table.platform(it));
  const sole = listed.length === 1 ? listed : [];
  const first = [...sole.filter((it) => byModel.includes(it)), ...byModel, ...sole].filter((it) =>
    providers.includes(it),
  );
  return { providers: distinct([...first, ...providers]), ids, format };
}

export function destinationOf({ providers, ids, format }: Route, declared: Declaration, table: Table): Destination {
  const provider =
    declared.provider ?? (declared.model ? platformOfId(declared.model, table, providers) : undefined) ?? providers[0];
  const isListed = provider !== undefined && table.platform(provider) !== undefined;
  const serves = (id: string): boolean => table.identify(id, provider)?.platform === provider;
  // A reseller's ids name their vendor, and an id that the table lacks may be anyone's.
  const isLike = (id: string): boolean => table.models(provider).some((it) => it.id.includes(/^[a-z]*/i.exec(id)![0]));
  const fits = (id: string): boolean =>
    !isListed ||
    table.models(provider).length === 0 ||
    (GATEWAYS.includes(provider) && id.includes("/")) ||
    (platformOfId(id, table) ?? (isLike(id) && provider)) === provider;
  const model = declared.model ?? ids.find(serves) ?? ids.find((id) => fits(id) && /\d|haiku|sonnet|opus/.test(id));
  const served =
    model === undefined || !isListed ? undefined : (table.identify(model, provider) ?? table.identify(model));
  const surfaces = isListed ? table.surfaces(provider) : [];
  const surface =
    (served?.platform === provider && served && table.surfaceOf(served, format)) ||
    (surfaces.find((it) => it.format === format) ?? surfaces[0]);
  const others = declared.provider ? [] : providers.filter((it) => it !== provider);
  const isGateway = GATEWAYS.includes(provider ?? "");
  return { provider, others, model, served, isGateway, caching: surface && cachingOf(surface, model, served, table) };
}

function cachingOf(
  surface: Surface,
  model: string | undefined,
  served: Model | undefined,
  table: Table,
): Caching | undefined {
  const mode = surface.mode && MODES[surface.mode.value];
  if (mode === "none") return mode;
  if (served?.caching) return served.caching.value;
  if (!GATEWAYS.includes(surface.platform)) return mode;
  if (model === undefined) return undefined;
  const [vendor = ""] = model.split("/");
  const own = table.surfaces(vendor === "google" ? "gemini" : vendor.replace("-", ""))[0]?.mode;
  return own && MODES[own.value];
}

interface Client {
  readonly call: Call;
  readonly provider: string | undefined;
}

/** The calls that make the client or the model object, through fields, factories and parameters. */
function clientsOf(
  { at, calls, contexts }: Send,
  models: readonly Source[],
  { facts, libraries, table }: Knowledge,
): Client[] {
  const [{ target }] = contexts;
  const library = libraries.all.find(({ name }) => name === target.library);
  const platformOf = (api: string): string | undefined => {
    const owner = libraries.ownerOf(api);
    const chosen = Object.entries(owner?.platforms ?? {}).findLast(([name]) => api.includes(name))?.[1];
    if (chosen !== undefined) return table.platform(chosen)?.id ?? table.surface(chosen)?.platform;
    // Several vendors' SDKs are spelled like OpenAI's: `groq.Groq().chat.completions.create`.
    const name = /^@?([a-z]+)/.exec(api)?.[1] ?? "";
    const isVendor = !owner && /\.chat\b/.test(api) && target.format !== "anthropic";
    return isVendor ? (table.platforms().find(({ id }) => name.startsWith(id))?.id ?? name) : undefined;
  };
  const callees = calls.flatMap((call) =>
    call !== at || !call.args[0] || call.args[0].kind !== "member" ? [call.callee] : [call.callee, call.args[0]],
  );
  if (target.format !== undefined || !library?.packages?.length) {
    const paths = callees.flatMap((callee) => facts.origins(callee)).filter(isLibraryValue);
    return paths.flatMap(({ api, root, calls: [call] }) => {
      const provider = platformOf(api);
      return call && !root.isType && (provider ?? libraries.ownerOf(api)) ? [{ call, provider }] : [];
    });
  }
  const found: Client[] = [];
  const positional =
    at.kind === "call" && at.callee.kind === "name" && at.args[0] && at.file.language === "python" ? [at.args[0]] : [];
  const roots = [...models, ...callees, ...positional.flatMap((it) => (it.kind === "spread" ? [] : it))];
  new Slice(facts, roots, () => false).find((node) => {
    const made = node.kind === "call" ? facts.symbols.targetOf(node.callee) : undefined;
    if (node.kind !== "call" || made?.kind !== "external" || !libraries.ownerOf(made.api)) return false;
    const provider = platformOf(made.api);
    if (provider !== undefined || /Provider$|Compatible$|OpenAI$|^init_?chat_?model$/i.test(calleeName(node)))
      found.push({ call: node, provider });
    return false;
  });
  return found;
}

/** A setting's default may be out of the reach of origins. These are the providers whose addresses have a part in it. */
function hostsNear(
  at: Expr,
  sources: readonly Source[],
  facts: Facts,
  hostsIn: (addresses: readonly string[]) => string[],
): { here: string[]; all: string[] } {
  const found: Expr[] = [];
  new Slice(facts, sources, () => false).find((node) => void (HOST.test(stringIn(node) ?? "") && found.push(node)));
  const of = (nodes: readonly Expr[]): string[] => hostsIn(nodes.map((node) => stringIn(node) ?? ""));
  return { here: of(found.filter(({ file }) => file === at.file)), all: of(found) };
}

/** `os.getenv("URL")`, `process.env.URL` */
function mayBeUnset(origin: Origin): boolean {
  return (
    isLibraryValue(origin) &&
    /^(os\.getenv|os\.environ\.get|process\.env\.)/.test(origin.api) &&
    (origin.calls[0]?.args.length ?? 0) < 2
  );
}

function providerAt(address: string, format: string | undefined, table: Table): string | undefined {
  if (OLLAMA.test(address)) return format === undefined || format === "openai-chat" ? "ollama" : undefined;
  const [, host = HOST.exec(address)?.[2]] = HOST.exec(address) ?? [];
  if (host === undefined) return /^https:\/\/bedrock-runtime\./.test(address) ? "bedrock" : undefined;
  const surface = table.surfaceAt(address, format);
  // An address that is meant for another of the project's clients.
  const isOtherFormat =
    surface && format !== undefined && (format === "anthropic") !== (surface.format === "anthropic");
  if (surface)
    return isOtherFormat && surface.platform !== "openrouter"
      ? undefined
      : surface.mode?.value === "none"
        ? undefined
        : surface.platform;
  return host === "127.0.0.1" || host === "0.0.0.0" ? "localhost" : host;
}

/** The platform that an id is spelled for. Of `among`, one that serves it comes first. */
function platformOfId(id: string, table: Table, among: readonly string[] = []): string | undefined {
  const listed =
    among.find((platform) => table.identify(id, platform)?.platform === platform) ?? table.identify(id)?.platform;
  if (listed !== undefined) return listed;
  const brand = /^[a-z]+(?=-)/.exec(id)?.[0];
  const isOfBrand = (model: Model): boolean =>
    model.id.startsWith(`${brand}-`) && table.identify(model.id)?.platform === model.platform;
  return (
    table.unlisted(id).platform ||
    (brand === undefined || id.includes(":") ? undefined : table.models().find(isOfBrand)?.platform)
  );
}

function distinct<Item>(items: readonly Item[]): Item[] {
  return [...new Set(items)];
}
