// Where a request can go, and which of those it does with the code's own defaults. One setting often gets to all of a
// project's clients, so the address decides first, then the client, and only then the model's id.
import type { Libraries } from "../capabilities/libraries.js";
import type { Table } from "../capabilities/table.js";
import { RequestCalls } from "../flow/requests.js";
import { Slice } from "../flow/slice.js";
import { stringIn } from "../ir/access.js";
import type { Expr } from "../ir/nodes.js";
import { MODEL_OPTIONS, URL_OPTIONS } from "../model/prompts/target.js";
import type { Facts } from "../program/facts.js";
import { type Call, type Source, valueSource } from "../program/symbol-table.js";
import type { Client, Clients } from "./clients.js";
import type { Defaults, Fallbacks } from "./defaults.js";
import {
  GATEWAYS,
  isLocal,
  isLoopback,
  isModelId,
  LOCAL_SERVERS,
  platformNamedIn,
  platformOfId,
  providerAt,
} from "./providers.js";
import { namesAround } from "./names.js";
import { ENDPOINTS, modelsIn, OLLAMA_ENDPOINT } from "./posts.js";
import type { Send } from "./sends.js";
import { isWritten, mayBeUnset, narrowed, textsOf } from "../flow/texts.js";

/** What the code shows of where a request goes. */
export interface Route {
  /** The likeliest first, in both. */
  readonly providers: readonly string[];
  readonly ids: readonly string[];
  readonly format: string | undefined;
  /** For each provider that flow does not lead to, what does. */
  readonly inferred: ReadonlyMap<string, string>;
}

export interface Knowledge {
  readonly facts: Facts;
  readonly table: Table;
  readonly libraries: Libraries;
  readonly clients: Clients;
  readonly defaults: Defaults;
}

/** What speaks for a provider, the strongest first. */
const GROUNDS = [
  /** A client with no address, or an address in the file that makes the client or sends the request. */
  "written",
  /** An address from elsewhere, for an option that must have one. */
  "passed",
  /** The branch, function, class or file that sends it is called after the provider. */
  "named",
  /** The client's own platform, where its address may be unset or the client was not seen. */
  "unset",
  /** An address from elsewhere, for an option that need not have one. */
  "optional",
] as const;

const CLOUDS = ["azure", "bedrock", "vertex", "foundry"];

interface Choice {
  readonly provider: string;
  readonly ground: (typeof GROUNDS)[number];
  readonly basis?: string | undefined;
}

export function routeOf(send: Send, knowledge: Knowledge): Route {
  return new Router(send, knowledge).route();
}

class Router {
  private readonly calls: RequestCalls;
  private readonly targets: Send["contexts"][number]["target"][];
  private readonly format: string | undefined;
  private readonly models: Source[];
  private ids: string[] = [];

  constructor(
    private readonly send: Send,
    private readonly known: Knowledge,
  ) {
    const { at, contexts, request, addresses } = send;
    this.calls = new RequestCalls(known.facts, known.libraries);
    this.targets = contexts.map(({ target }) => target);
    this.format = contexts[0].target.format ?? ENDPOINTS.find(([end]) => addresses.some((it) => end.test(it)))?.[1];
    this.models =
      at.kind === "call"
        ? [
            ...this.options(at, request?.spelling.model ?? ["model", "modelId", "llm"]),
            ...(request ? [] : modelsIn(at, this.calls)),
          ]
        : [valueSource(at, [{ kind: "field", name: "model" }])];
    this.addIds([...this.targets.flatMap(({ ids }) => ids), ...this.texts(this.models)]);
  }

  route(): Route {
    const { send, format, known } = this;
    const [{ target }] = send.contexts;
    const isHttp = send.addresses.length > 0 || !send.calls.includes(send.at as Call);
    const isSdk = target.format !== undefined || target.library === "HTTP";
    const found = isHttp ? this.ofHttp() : isSdk ? this.ofSdk() : this.ofFramework();
    const choices = this.ordered(found);
    const providers = distinct(choices.map(({ provider }) => provider));
    const [first = ""] = providers;
    // How a gateway caches is up to the model.
    if (GATEWAYS.includes(first) && !this.ids.some((id) => id.includes("/")))
      this.addIds(
        [...known.clients.behind(this.models).ids, ...this.fallbacks().models].filter((id) => id.includes("/")),
      );
    const usual = this.ids.length > 1 ? this.fallbacks().models.filter((id) => this.ids.includes(id)) : [];
    // A catalogue often starts with its oldest model, which says nothing of the one that is used.
    const current =
      this.ids.length > 2 ? this.ids.filter((id) => known.table.identify(id)?.caching?.value !== "none") : [];
    const isShown = (provider: string): boolean => choices.some((it) => it.provider === provider && !it.basis);
    const inferred = choices.flatMap(({ provider, basis }) =>
      basis && !isShown(provider) ? [[provider, basis] as const] : [],
    );
    return { providers, ids: distinct([...usual, ...current, ...this.ids]), format, inferred: new Map(inferred) };
  }

  private ofHttp(): Choice[] {
    const { addresses, calls, at } = this.send;
    const sources = calls.flatMap((call) => this.options(call, ["#0", "url"]).slice(0, 1));
    const given = [...this.targets.flatMap((it) => it.addresses ?? []), ...addresses];
    const hosts = this.hosts(given, sources, at);
    if (addresses.some((it) => OLLAMA_ENDPOINT.test(it)) && hosts.every(({ provider }) => isLocal(provider)))
      return [{ provider: "ollama", ground: "written" }];
    const own = this.format?.startsWith("openai") ? undefined : this.known.table.surface(this.format ?? "")?.platform;
    const choices = this.withSetting(this.withName([...hosts, ...choice(own, "unset")]));
    // Any server may stand behind an address, whatever the rest of the project uses.
    return choices.length > 0 ? choices : this.byModel(this.ids, "passed");
  }

  private ofSdk(): Choice[] {
    const clients = this.known.clients.ofSdk(this.send);
    const usual = this.targets.flatMap(({ client }) => client ?? []);
    const seen = this.targets.flatMap((it) => it.addresses ?? []);
    // A base class or a registry may hand every adapter the clients of all of them.
    const isShared = clients.length > 2 && clients.every(({ call }) => call.file !== this.send.at.file);
    if (clients.length > 0)
      return this.orElse(this.withSetting(this.withName(this.ofAlternatives(clients, seen), isShared)));
    const set = this.hosts(this.texts(this.known.clients.moduleAddresses(this.send)), [], this.send.at);
    if (set.length > 0) return set;
    const isUsual =
      this.targets.every((it) => !it.hasAddress || it.mayLackAddress) || !this.format?.startsWith("openai");
    // A client whose making was not seen may have any address, and its model tells more than its SDK.
    const byModel = this.format === "openai-chat" ? this.byModel(this.ids, "unset") : [];
    const own = isUsual ? usual.flatMap((it) => choice(it, "unset")) : [];
    return this.orElse(this.withSetting(this.withName([...this.hosts(seen, [], this.send.at), ...byModel, ...own])));
  }

  /** Code that makes a vendor's own client or a cloud's, as a setting says, makes the vendor's unless it is told. */
  private ofAlternatives(clients: readonly Client[], seen: readonly string[]): Choice[] {
    const own = this.known.table.surface(this.format ?? "")?.platform;
    const hasOwn = clients.some(({ provider }) => provider === own);
    const choices = clients.flatMap((client) =>
      this.ofClient(client, seen).map((it): Choice =>
        hasOwn && CLOUDS.includes(it.provider) ? { ...it, ground: "optional" } : it,
      ),
    );
    const isCloudOnly = hasOwn && choices.length > 0 && choices.every(({ provider }) => CLOUDS.includes(provider));
    return isCloudOnly ? [...choice(own, "unset"), ...choices] : choices;
  }

  private ofFramework(): Choice[] {
    const { send, known, targets } = this;
    const { at, request } = send;
    const library = request?.library ?? known.libraries.all.find(({ name }) => name === targets[0]?.library);
    // `llm.invoke(...)` is a method of the model, and `Agent(model=...)` takes one.
    const receiver = at.kind === "call" && at.callee.kind === "member" ? [at.callee.object] : [];
    // A library with no classes of models and no agents is given an id, whatever else has a part in choosing it.
    const takesId = this.ids.length > 0 && !!library && !library.platforms && !request?.spelling.agent;
    const { clients, ids } = known.clients.behind([...(takesId ? [] : this.models.map(narrowed)), ...receiver]);
    const platform = request?.spelling.platform ?? targets[0]?.client;
    if (platform !== undefined && !library?.platforms && clients.every(({ provider }) => provider === undefined))
      return choice(platform, "written");
    const choices = this.ofModels(clients, this.ids.length > 0 ? [] : ids);
    if (choices.length > 0) return choices;
    if (clients.length > 0 || !library) return this.orElse([]);

    const given = this.models.filter(isWritten);
    const isBare = given.length === 0 || given.some((it) => mayBeUnset(known.facts, it));
    const own = isBare ? choice(library.defaultPlatform, "unset") : [];
    if (given.length === 0 && own.length > 0) return own;
    const basis = "the model could not be followed, and is taken to be one that the project makes elsewhere";
    const others = this.ofModels(known.clients.allOf(library, at.file), []).map((it) => ({ ...it, basis }));
    const inferred = this.orElse(others);
    return inferred.length > 0 ? inferred : own;
  }

  /** A framework reads the provider from the model's id, unless it is given a client. */
  private ofModels(clients: readonly Client[], far: readonly string[]): Choice[] {
    const { send, targets } = this;
    const seen = targets.flatMap((it) => it.addresses ?? []);
    const isRouted = clients.length === 0 || clients.some(({ provider }) => provider === undefined);
    const made = [
      ...clients,
      ...(clients.length === 0 ? send.calls.map((call) => ({ call, provider: undefined })) : []),
    ];
    // Of several classes of model, one is not less likely for taking an address that may be unset.
    const raised = (it: Choice): Choice =>
      made.length > 1 && it.ground === "unset" ? { ...it, ground: "written" } : it;
    const given = made.flatMap((it) => this.ofClient(it, made.length === 1 ? seen : [])).map(raised);
    if (this.ids.length === 0) this.addIds(far);
    if (!isRouted) return given;
    // Where the id picks the provider, a local server's address is there for the ids of local models.
    const isOfSeveral = distinct(this.byModel(this.ids, "passed").map(({ provider }) => provider)).length > 1;
    const choices = given.map((it): Choice =>
      isOfSeveral && isLocal(it.provider) ? { ...it, ground: "optional" } : it,
    );
    const router =
      clients.length === 0 && this.ids.some((id) => id.includes("/")) ? send.request?.spelling.router : undefined;
    return [...choices, ...(router ? choice(router, "written") : this.byModel(this.ids, "passed"))];
  }

  private ofClient({ call, provider }: Client, seen: readonly string[]): Choice[] {
    const { facts } = this.known;
    const isOwnCall = call === this.send.at;
    if (!isOwnCall) this.addIds(this.texts(this.options(call, [...MODEL_OPTIONS, ...(this.format ? [] : ["#0"])])));
    const bases = [
      ...this.options(call, [...URL_OPTIONS, "serverURL", "server_url"]),
      ...this.known.clients.laterAddresses(this.send),
    ];
    const given = bases.filter(isWritten);
    const addresses = [...(given.length > 0 || bases.length > 0 ? seen : []), ...this.texts(bases)];
    const isOptional =
      given.length === 0 || given.some((it) => mayBeUnset(facts, it)) || this.targets.some((it) => it.mayLackAddress);
    const hosts = this.hosts(addresses, given, call).map((it): Choice =>
      isOptional && it.ground === "passed" ? { ...it, ground: "optional" } : it,
    );
    if (given.length === 0 && hosts.length === 0) return choice(provider, "written");
    // Many providers speak OpenAI's format, so only its client says little of itself.
    const isTelling = provider !== "openai" && !hosts.some(({ ground }) => ground === "written");
    return [...hosts, ...(isOptional || isTelling ? choice(provider, "unset") : [])];
  }

  /** A field that sibling classes share holds all their addresses. The sender's own file tells which is its own. */
  private hosts(addresses: readonly string[], sources: readonly Source[], maker: Expr): Choice[] {
    const { facts, table } = this.known;
    const files = [this.send.at.file, maker.file];
    const providersAt = (texts: readonly string[]): string[] =>
      distinct(texts.flatMap((text) => providerAt(text, this.format, table) ?? []));
    const isOwn = (text: string): boolean => files.some((file) => file.text.includes(text));
    const written = (texts: readonly string[]): Choice[] => providersAt(texts).flatMap((it) => choice(it, "written"));
    const own = written(addresses.filter(isOwn));
    if (own.length > 0) return own;

    // A setting's default may be out of the reach of origins, and still have a part in the address.
    const near: Expr[] = [];
    new Slice(facts, sources.map(narrowed), () => false).find(
      (node) => void (/^https?:/.test(stringIn(node) ?? "") && near.push(node)),
    );
    const textsIn = (nodes: readonly Expr[]): string[] => nodes.map((node) => stringIn(node) ?? "").filter(isApi);
    const isApi = (text: string): boolean =>
      table.surfaceAt(text, this.format) !== undefined || /:11434|\/v\d|\/\/api\.(?!github\.com)/.test(text);
    const here = written(textsIn(near.filter(({ file }) => files.includes(file))));
    if (here.length > 0) return here;
    const passed = providersAt(addresses.filter((it) => isApi(it) || this.format?.startsWith("openai") !== false));
    const far = providersAt(textsIn(near)).filter((it) => table.platform(it) ?? this.format?.startsWith("openai"));
    return (passed.length > 0 ? passed : far).flatMap((it) =>
      choice(it, passed.length > 0 || far.length === 1 ? "passed" : "optional"),
    );
  }

  private byModel(ids: readonly string[], ground: Choice["ground"], basis?: string): Choice[] {
    const platforms = distinct(ids.flatMap((id) => platformOfId(id, this.known.table) ?? []));
    return platforms.filter((it) => this.speaks(it)).map((provider) => ({ provider, ground, basis }));
  }

  /** Whether a platform takes this request's format. */
  private speaks(platform: string): boolean {
    const { format } = this;
    if (format === undefined) return true;
    if (format === "openai-chat") return !["anthropic", "bedrock", "vertex"].includes(platform);
    return this.known.table.surfaces(platform).some((it) => it.format === format);
  }

  private names(): string[] {
    return namesAround(this.known.facts.symbols, this.send.place ?? this.send.at);
  }

  private named(): string | undefined {
    const all = this.names().flatMap((name) => platformNamedIn(name) ?? []);
    // `DeepSeekClient.ask_openrouter` names the model's maker, and then who serves it.
    return [...all.filter((it) => GATEWAYS.includes(it)), ...all].find((it) => this.speaks(it));
  }

  /** An address that flow does not lead to is the one in the project's settings. */
  private withSetting(choices: readonly Choice[]): Choice[] {
    if (!this.format?.startsWith("openai") || choices.some(({ ground }) => ground !== "unset")) return [...choices];
    const { host } = this.fallbacks();
    if (host === undefined || !this.speaks(host) || (isLocal(host) && this.named() === "openai")) return [...choices];
    const basis = "the address could not be followed, and is taken to be the one in the project's settings";
    return [{ provider: host, ground: "passed", basis }, ...choices];
  }

  private withName(choices: readonly Choice[], isShared = false): Choice[] {
    const provider = this.named();
    if (provider === undefined) return [...choices];
    // `OpenAICompatibleProvider` is called after a format, and is there to be given an address.
    if (provider === "openai" && this.names().some((name) => /openai.?(compat|like)/i.test(name)))
      return choices.filter(({ ground }) => ground !== "unset");
    const basis = "the provider is taken from the names around the call";
    const isOnLoopback = choices.some((it) => it.ground === "written" && isLocal(it.provider));
    if ((LOCAL_SERVERS.includes(provider) && isOnLoopback) || (isShared && provider !== "openai"))
      return [{ provider, ground: "written", basis }, ...choices];
    if (choices.some(({ ground }) => ground === "written")) return [...choices];
    return [...choices, { provider, ground: provider === "openai" ? "unset" : "named", basis }];
  }

  /** With no sign of the provider, the model's id tells, or else the project's settings where they agree. */
  private orElse(choices: readonly Choice[]): Choice[] {
    if (choices.length > 0) return [...choices];
    const byModel = this.byModel(this.ids, "passed");
    if (byModel.length > 0 || this.ids.length > 0) return byModel;
    const { providers, generalModels } = this.fallbacks();
    const basis = "the provider could not be followed, and is taken to be the project's default";
    const usual =
      providers.length > 0
        ? providers.map((provider): Choice => ({ provider, ground: "unset", basis }))
        : this.byModel(generalModels, "unset", basis);
    if (usual.length !== 1 || !usual.every(({ provider }) => this.speaks(provider))) return [];
    this.addIds(generalModels);
    return usual;
  }

  private ordered(choices: readonly Choice[]): Choice[] {
    const { table } = this.known;
    if (distinct(choices.map(({ provider }) => provider)).length < 2) return [...choices];
    const { providers, generalModels } = this.fallbacks();
    const named = this.named();
    const platformsOf = (ids: readonly string[]): string[] => ids.flatMap((id) => platformOfId(id, table) ?? []);
    const byDefault = platformsOf(generalModels.filter((id) => this.ids.length === 0 || this.ids.includes(id)));
    const byModel = platformsOf(this.ids);
    // Adapters that each have a default model of their own say nothing of the project's.
    const [usual] = new Set(platformsOf(generalModels)).size > 2 ? [] : byDefault;
    // Code that is written for one provider does not serve the project's default one.
    const isNamed = choices.some(({ ground }) => ground === "named");
    const hasDefault = providers.length > 0 && providers.length <= 2 && !isNamed;
    const names = this.names().join(" ").toLowerCase();
    const tests: ((it: Choice) => boolean | number)[] = [
      // `api.together.xyz` in `TogetherClient`
      ({ provider }) => names.includes(/([a-z]{4,})\.[a-z]+$/.exec(provider)?.[1] ?? "\n"),
      ({ provider, ground, basis }) => provider === named && provider !== "openai" && (ground === "written" || !basis),
      // Code that is called after OpenAI, and spells the default provider's address too, is called after the format.
      ({ provider, ground }) => hasDefault && provider === providers[0] && ground === "written" && named === "openai",
      ({ provider, ground }) => provider === named && ground === "written",
      ({ provider }) => hasDefault && provider === providers[0],
      ({ provider }) => !isLoopback(provider),
      ({ ground }) => ground === "written",
      ({ provider, basis }) => !basis && !isNamed && provider === usual,
      ({ ground }) => -GROUNDS.indexOf(ground),
      ({ provider }) => provider === byDefault[0],
      ({ provider }) => new Set(byModel).size === 1 && provider === byModel[0],
      // Of many with no default, the row speaks of the one whose format or SDK most others follow.
      ({ provider }) => provider === (this.targets[0]?.format ? table.surface(this.format ?? "")?.platform : "openai"),
      ({ provider }) => byModel.includes(provider),
      ({ provider }) => table.platform(provider) !== undefined,
    ];
    return choices.toSorted((a, b) => tests.map((test) => Number(test(b)) - Number(test(a))).find(Boolean) ?? 0);
  }

  private fallbacks(): Fallbacks {
    return this.known.defaults.near(this.send.at);
  }

  private addIds(texts: readonly string[]): void {
    this.ids = distinct([...this.ids, ...texts.filter((id) => isModelId(id) && !/embed/i.test(id))]);
  }

  private options(call: Call, names: readonly string[]): Source[] {
    return names.flatMap((name) => this.calls.optionSources(call, name));
  }

  private texts(sources: readonly Source[]): string[] {
    return sources.flatMap((source) => textsOf(this.known.facts, source));
  }
}

function choice(provider: string | undefined, ground: Choice["ground"]): Choice[] {
  return provider === undefined ? [] : [{ provider, ground }];
}

function distinct<Item>(items: readonly Item[]): Item[] {
  return [...new Set(items)];
}
