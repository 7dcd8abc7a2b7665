// HTTP calls, and the addresses that tell a request to a model from any other.
import type { SourceFile } from "../files/source.js";
import { argumentsOf, type RequestCalls } from "../flow/requests.js";
import { Slice } from "../flow/slice.js";
import { calleeName, stringIn, writtenName } from "../ir/access.js";
import type { FunctionDef } from "../ir/nodes.js";
import { walk } from "../ir/walk.js";
import type { Facts } from "../program/facts.js";
import { isLibraryValue } from "../program/origin.js";
import type { Call, Source } from "../program/symbol-table.js";
import { narrowed, textsOf } from "../flow/texts.js";

/** The end of an address, and the wire format that is spoken there. */
export const ENDPOINTS: readonly (readonly [RegExp, string])[] = [
  [/(^|\/)chat\/completions(\?|$)/, "openai-chat"],
  [/(^|\/v1|\/codex)\/responses$/, "openai-responses"],
  [/(^|\/)v1\/messages(\?|$)/, "anthropic"],
  [/:(stream)?generateContent(\?|$)/i, "gemini"],
  [/\/converse(-stream)?$/, "bedrock-converse"],
];
/** Ollama's own API. An application's server often has the same paths. */
export const OLLAMA_ENDPOINT = /(^|[/\d])\/?api\/(chat|generate)$/;

const HAS_ENDPOINT = /chat\/completions|v1\/messages|(\/v1|\/codex|\})\/responses|:(streamG|g)enerateContent/;
/** A file that posts to an address from elsewhere still reads the reply, or sets a header that only that API takes. */
const SPEAKS_WIRE = /\bfinish_reason\b|\[DONE\]|content_block_delta|output_text|anthropic-version|\busageMetadata\b/;
/** Chat and mail services have a `v1/messages` too. */
const SPEAKS_MESSAGES = /anthropic|claude|max_tokens|\bmodel\b/i;
const HAS_POST = /["']POST["']|\.post[(<]/;
const POSTS =
  /^(\w*fetch(?!(all|one|many|row|val)$)\w*|post|request(Url)?|stream|urlopen|axios|ky|got|build_request)$/i;
/** How many expressions are searched for the end of an address that origins do not lead to. */
const NEAR = 600;

export class Posts {
  constructor(
    private readonly facts: Facts,
    private readonly requestCalls: RequestCalls,
  ) {}

  /** By its text alone. */
  mayBeIn({ text }: SourceFile): boolean {
    return HAS_ENDPOINT.test(text) || mayBeOllama(text) || (SPEAKS_WIRE.test(text) && HAS_POST.test(text));
  }

  isPost(call: Call): boolean {
    if (/(^|\.)(app|router)\./.test(writtenName(call.callee)) || namesMethod(call, "GET")) return false;
    if (this.sends(call)) return true;
    // The project's own helper: ``postJson(`${base}/chat/completions`, body)``, `self._post(url, body=body)`.
    const [first] = call.args;
    const definitions = first?.kind === "name" ? (this.facts.symbols.variableOf(first)?.definitions ?? []) : [];
    const texts = [first, ...definitions.flatMap((it) => (it.kind === "value" ? it.value : []))].map(textAt);
    return argumentsOf(call).length > 1 && texts.some((it) => HAS_ENDPOINT.test(it)) && this.leadsToPost(call, 2);
  }

  /** The texts that its address is made of, if it sends a body to a model's endpoint. */
  endpointOf(call: Call): string[] | undefined {
    if (!this.isPost(call) || (argumentsOf(call).length < 2 && !namesMethod(call, "POST")) || isPagesOwn(call))
      return undefined;
    const addresses = this.addressesOf(call);
    const isOllama = mayBeOllama(call.file.text) && addresses.some((it) => OLLAMA_ENDPOINT.test(it));
    const isOfModel = (address: string): boolean =>
      isEndpoint(address) && (!address.includes("v1/messages") || SPEAKS_MESSAGES.test(call.file.text));
    return isOllama || addresses.some(isOfModel) ? addresses : undefined;
  }

  addressesOf(call: Call): string[] {
    const { facts, requestCalls } = this;
    if (!this.isPost(call) && calleeName(call) !== "Request") return [];
    const clients = facts
      .origins(call.callee)
      .filter(isLibraryValue)
      .flatMap(({ calls }) => calls.slice(0, 1));
    const bases = clients.flatMap((client) =>
      ["base_url", "baseURL", "prefixUrl"].flatMap((name) => requestCalls.optionSources(client, name)),
    );
    const given = this.urlsOf(call);
    const texts = given.flatMap((source) => textsOf(facts, source));
    // An address that ends in some other path needs no search.
    const hasPath = texts.some((it) => isEndpoint(it) || /(^|\w)\/(?!v\d\w*\/?$|api\/?$)\w[^.]*$/.test(it));
    return [...bases.flatMap((source) => textsOf(facts, source)), ...texts, ...(hasPath ? [] : this.endsIn(given))];
  }

  /** The arguments that may be its address. */
  urlsOf(call: Call): Source[] {
    const isSecond =
      /^(request|stream|build_request)$/.test(calleeName(call)) && /^[A-Z]+$/i.test(textAt(call.args[0]).slice(1, -1));
    return [isSecond ? "#1" : "#0", "url", "hostname", "path"].flatMap((name) =>
      this.requestCalls.optionSources(call, name),
    );
  }

  /** `url.pathname = "/v1/responses"`, or a path that a method of some adapter returns. */
  private endsIn(urls: readonly Source[]): string[] {
    let count = 0;
    const isWhole = (it: Source): boolean => it.steps.length === 0 && it.kind === "value" && it.value.kind !== "object";
    const found = new Slice(this.facts, urls.map(narrowed).filter(isWhole), () => false).find(
      (node) => ++count > NEAR || (isEndpoint(stringIn(node) ?? "") && stringIn(node)),
    );
    return typeof found === "string" ? [found] : [];
  }

  private sends(call: Call): boolean {
    return namesMethod(call, "POST") || (POSTS.test(calleeName(call)) && this.facts.targetsOf(call).length === 0);
  }

  private leadsToPost(call: Call, hops: number): boolean {
    const inner = hops > 0 ? this.facts.targetsOf(call).flatMap(callsIn) : [];
    return inner.some((it) => this.sends(it)) || inner.some((it) => this.leadsToPost(it, hops - 1));
  }
}

export function callsIn({ body }: Pick<FunctionDef, "body">): Call[] {
  const calls: Call[] = [];
  walk(body, (node) => void (node.kind === "call" && calls.push(node)));
  return calls;
}

/** `fetch("/api/chat")` in a page goes to the project's own server. */
export function isPagesOwn(call: Call): boolean {
  return calleeName(call) === "fetch" && /^.\/(?!\/)/.test(textAt(call.args[0]));
}

/** The `model` of the body in `post(url, json=body)` or `fetch(url, { body: JSON.stringify(body) })`. */
export function modelsIn(call: Call, requestCalls: RequestCalls): Source[] {
  const texts = ["#1.body", "data"].flatMap((name) => requestCalls.optionSources(call, name)).map(narrowed);
  return [
    ...["json.model", "#1.model"].flatMap((name) => requestCalls.optionSources(call, name)),
    ...texts.flatMap((it) =>
      it.kind === "value" && it.value.kind === "call" ? requestCalls.optionSources(it.value, "#0.model") : [],
    ),
  ];
}

function namesMethod({ args }: Call, method: string): boolean {
  const entries = args.flatMap((it) => (it.kind === "object" ? it.entries : []));
  return entries.some((it) => it.kind === "entry" && stringIn(it.key) === "method" && stringIn(it.value) === method);
}

export function isEndpoint(address: string): boolean {
  return !/\s/.test(address) && ENDPOINTS.some(([end]) => end.test(address));
}

function mayBeOllama(text: string): boolean {
  return /\/api\/(chat|generate)/.test(text) && /ollama|:11434/i.test(text);
}

function textAt(node: Call["args"][number] | undefined): string {
  return node ? node.file.text.slice(node.start, Math.min(node.end, node.start + 200)) : "";
}
