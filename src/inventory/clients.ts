// The calls that make a request's client or model object.
import { isFrom, type Libraries, type LibraryDocument } from "../capabilities/libraries.js";
import type { Table } from "../capabilities/table.js";
import type { SourceFile } from "../files/source.js";
import { Slice } from "../flow/slice.js";
import { stringIn, writtenName } from "../ir/access.js";
import type { Expr } from "../ir/nodes.js";
import type { Facts } from "../program/facts.js";
import { memo } from "../program/memo.js";
import { isLibraryValue } from "../program/origin.js";
import type { Program } from "../program/program.js";
import type { Call, Source } from "../program/symbol-table.js";
import { isModelId, platformNamedIn, platformOfId } from "./providers.js";
import { callsIn } from "./posts.js";
import type { Send } from "./sends.js";

export interface Client {
  readonly call: Call;
  /** Where it goes unless it is given an address. Undefined where the model's id or the address alone decides. */
  readonly provider: string | undefined;
}

/** `LLM(model="openai/gpt-5")`, `init_chat_model(name)`, `createOpenAICompatible({ baseURL })` */
const TAKES_ANY_PROVIDER = /(Provider|Compatible|OpenAILike|init_?chat_?model|\.LLM|LiteLlm(Model)?)$/i;
/** One field may hold such a client or an SDK's, as a setting says. */
const HTTP_CLIENTS = ["httpx", "aiohttp", "requests", "axios"];
const NO_CHAT = /embed|tool|message|error|settings?$|options$|config$|middleware|memory|search/i;

export class Clients {
  private readonly facts: Facts;
  private readonly everywhere = new Map<string, Client[]>();

  constructor(
    private readonly program: Program,
    private readonly table: Table,
    private readonly libraries: Libraries,
  ) {
    this.facts = program.facts;
  }

  /** An SDK's client, through fields, factories and parameters. */
  ofSdk({ at, calls, request, contexts: [{ target }] }: Send): Client[] {
    const callees = calls.flatMap((call) =>
      call === at && call.args[0]?.kind === "member" ? [call.callee, call.args[0]] : [call.callee],
    );
    const paths = callees.flatMap((callee) => this.facts.origins(callee)).filter(isLibraryValue);
    return paths.flatMap(({ api, root, calls: [call] }): Client[] => {
      const owner = this.libraries.ownerOf(api);
      if (!call || root.isType) return [];
      if (owner) return [{ call, provider: this.listedPlatform(api) ?? request?.spelling.platform ?? target.client }];
      // `langfuse.openai.OpenAI()`, `wrap_openai(client)`
      if (/openai/i.test(api)) return [{ call, provider: /azure/i.test(api) ? "azure" : "openai" }];
      // Several vendors' SDKs are spelled like OpenAI's: `groq.Groq().chat.completions.create`.
      const name = /^@?([a-z]+)/.exec(api)?.[1] ?? "";
      const isVendor = /\.chat\b/.test(api) && !HTTP_CLIENTS.includes(name) && target.format !== "anthropic";
      return isVendor
        ? [{ call, provider: this.table.platforms().find(({ id }) => name.startsWith(id))?.id ?? name }]
        : [];
    });
  }

  /** `openai.base_url = ...`, which holds for calls on the module itself. */
  moduleAddresses({ at }: Send): Source[] {
    const stores = ["base_url", "api_base"].flatMap((name) => this.facts.symbols.tableAt(at)?.stores.get(name) ?? []);
    return stores.flatMap(({ object, value }) =>
      this.facts.symbols.targetOf(object)?.kind === "external" ? value : [],
    );
  }

  /** `client.base_url = ...` in the function that sends with that client. */
  laterAddresses({ at }: Send): Source[] {
    const { symbols } = this.facts;
    const [fn, callee] = [symbols.functionAt(at), at.kind === "call" ? writtenName(at.callee) : ""];
    const stores = ["base_url", "baseURL"].flatMap((name) => symbols.tableAt(at)?.stores.get(name) ?? []);
    return stores.flatMap(({ object, value }) =>
      fn && symbols.functionAt(object) === fn && callee.startsWith(`${writtenName(object)}.`) ? value : [],
    );
  }

  /** The model objects of a framework that have a part in these values, and the known ids that do. */
  behind(roots: readonly (Expr | Source)[]): { clients: Client[]; ids: string[] } {
    const [clients, ids]: [Client[], string[]] = [[], []];
    new Slice(this.facts, roots, () => false).find((node) => {
      const text = stringIn(node) ?? "";
      if (isModelId(text) && /[\d/]/.test(text) && !/embed|\/\d/.test(text) && platformOfId(text, this.table))
        ids.push(text);
      if (node.kind === "call") clients.push(...this.modelMadeBy(node));
      return false;
    });
    return { clients, ids };
  }

  /** All that the product makes for a framework. A model that could not be followed is one of them. */
  allOf(library: LibraryDocument, subject: SourceFile): Client[] {
    return memo(this.everywhere, `${library.name} ${subject.language}`, () => {
      const words = [...Object.keys(library.platforms ?? {}), "init_chat_model", "initChatModel"];
      const paths = new Set(words.flatMap((word) => this.facts.symbols.pathsMentioning(word, subject)));
      return [...paths]
        .filter((path) => !this.facts.auxiliary.has(path))
        .flatMap((path) => callsIn(this.program.module(path) ?? { body: [] }))
        .flatMap((call) => this.modelMadeBy(call, library));
    });
  }

  private modelMadeBy(call: Call, library?: LibraryDocument): Client[] {
    const api = this.apiOf(call.callee);
    if (api === undefined || NO_CHAT.test(api.slice(api.lastIndexOf(".") + 1))) return [];
    const owner = this.libraries.ownerOf(api);
    if (library ? !isFrom(library, api) : !owner && !/provider/.test(api)) return [];
    if (/Compatible$|Like$/.test(api)) return [{ call, provider: undefined }];
    const isAgent = this.libraries.requestsNamed(api.slice(api.lastIndexOf(".") + 1)).length > 0;
    const own = owner?.packages?.find((name) => !name.endsWith("*") && api.startsWith(name)) ?? "";
    const provider = this.listedPlatform(api) ?? platformNamedIn(api.slice(own.length));
    return !isAgent && (provider !== undefined || TAKES_ANY_PROVIDER.test(api)) ? [{ call, provider }] : [];
  }

  /** A library's function or class, or the one that a class of the project extends. */
  private apiOf(callee: Expr): string | undefined {
    const target = this.facts.symbols.targetOf(callee);
    if (target?.kind === "external") return target.api;
    const [definition] = target?.kind === "variable" ? target.variable.definitions : [];
    const made = definition?.kind === "value" ? definition.value : undefined;
    const [base] = made?.kind === "class" ? made.cls.bases : [];
    const inherited = base && this.facts.symbols.targetOf(base);
    return inherited?.kind === "external" ? inherited.api : undefined;
  }

  private listedPlatform(api: string): string | undefined {
    const { table } = this;
    const chosen = Object.entries(this.libraries.ownerOf(api)?.platforms ?? {}).findLast(([name]) =>
      api.includes(name),
    );
    return chosen && (table.platform(chosen[1])?.id ?? table.surface(chosen[1])?.platform);
  }
}
