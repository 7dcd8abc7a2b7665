// The places from which requests leave. An object that is shaped like a request counts only if it is sent, and a call
// that no run understood counts all the same.
import type { Libraries } from "../capabilities/libraries.js";
import type { SourceFile } from "../files/source.js";
import { contains, expressionsAround } from "../flow/control.js";
import { argumentsOf, RequestCalls } from "../flow/requests.js";
import { calleeName, writtenName } from "../ir/access.js";
import type { Expr, FunctionDef } from "../ir/nodes.js";
import { walk } from "../ir/walk.js";
import { groupsOf, keyOf } from "../model/gates/places.js";
import { NO_TARGET, type Request } from "../model/prompts/request.js";
import type { Facts } from "../program/facts.js";
import { isLibraryValue } from "../program/origin.js";
import type { Program } from "../program/program.js";
import type { Call } from "../program/symbol-table.js";
import { textsOf } from "./texts.js";

export interface Send {
  readonly at: Expr;
  /** As each calling context sees it. */
  readonly contexts: readonly [Request, ...Request[]];
  /** The library's call, or the HTTP calls that carry the body. */
  readonly calls: readonly Call[];
  /** The texts that the addresses of those HTTP calls are made of. */
  readonly addresses: readonly string[];
  /** What it is made of, besides `at`. */
  readonly roots: readonly Expr[];
}

/** The end of an address, and the wire format that is spoken there. */
export const ENDPOINTS: readonly (readonly [RegExp, string])[] = [
  [/(^|\/)chat\/completions(\?|$)/, "openai-chat"],
  [/(^|\/v1)\/responses$/, "openai-responses"],
  [/\/v1\/messages(\?|$)/, "anthropic"],
  [/:(stream)?generateContent(\?|$)/i, "gemini"],
  [/\/converse(-stream)?$/, "bedrock-converse"],
];
const MAY_SEND =
  /chat\/completions|\/v1\/(messages|responses)|enerateContent|generate_content|\.(completions|messages|responses)\.(create|stream|parse)\b|\.a?(invoke|stream)\(|\.converse(_stream)?\b|\.invoke_model\w*|InvokeModel\w*Command\(/g;
/** Calls that often send no prompt, such as Bedrock's for an embedding, and the word in a file that says they do. */
const ALSO_NEEDS: readonly (readonly [RegExp, string])[] = [
  [/^\.a?(invoke|stream)\(/, "langchain"],
  [/^(\.invoke_model$|InvokeModelCommand)/, "anthropic_version"],
];
const ALIAS = /= *[\w.()]+\.(completions|messages|responses)\.(create|stream|parse) *;?$/m;
const POSTS = /^(\w*fetch\w*|post|request(Url)?|stream|urlopen|axios|ky|got|build_request)$/i;
const SERIALISES = /^(stringify|dumps|encode)$/;
/** How many variables and calls a body is followed through. */
const HOPS = 6;

export class Sends {
  private readonly facts: Facts;
  private readonly requestCalls: RequestCalls;

  constructor(
    private readonly program: Program,
    private readonly libraries: Libraries,
  ) {
    this.facts = program.facts;
    this.requestCalls = new RequestCalls(this.facts, libraries);
  }

  in(isListed: (path: string) => boolean, requests: readonly Request[]): Send[] {
    const sent = requests.filter(({ kind }) => kind === "call" || kind === "body");
    const known = new Set(sent.flatMap(({ kind, at }) => (kind === "call" ? keyOf(at) : [])));
    const seen = groupsOf(sent, ({ at }) => keyOf(at)).flatMap((contexts): Send[] => {
      const [{ kind, at }] = contexts;
      const node = at as Expr;
      if (kind === "body") return this.ofBody(node, contexts, known);
      return [{ at: node, contexts, calls: node.kind === "call" ? [node] : [], addresses: [], roots: [] }];
    });
    const { project } = this.program;
    const files = project.sources.filter(isListed).flatMap((path) => project.read(path) ?? []);
    return [...seen.filter(({ at }) => isListed(at.file.path)), ...files.flatMap((file) => this.unseenIn(file, seen))];
  }

  private ofBody(at: Expr, contexts: Send["contexts"], known: ReadonlySet<string>): Send[] {
    const { facts } = this;
    const carriers =
      at.kind === "call" && !this.isOwn(at) && this.isLibraryCall(at) ? [at] : this.carriersOf(at, HOPS, new Set());
    const fn = facts.symbols.functionAt(at);
    const near =
      carriers.length === 0 && at.kind === "object" && fn ? this.callsIn(fn).filter((it) => this.isPost(it)) : [];
    // What a known call sends is that call's request.
    const calls = [...carriers, ...near].filter((call) => !known.has(keyOf(call)));
    const addresses = calls.flatMap((call) => this.addressesOf(call));
    // `fetch("/api/chat")` in a page goes to the project's own server.
    const isInternal = calls.every((call) => calleeName(call) === "fetch" && /^.\/(?!\/)/.test(textAt(call.args[0])));
    return isInternal ? [] : [{ at, contexts, calls, addresses, roots: facts.contents.aliasesOf(at) }];
  }

  /** The calls out of the project that a value gets to: `post(url, json=body)`, `retry(client.messages.create, **body)`. */
  private carriersOf(value: Expr, hops: number, seen: Set<Expr>): Call[] {
    if (hops < 0 || seen.has(value)) return [];
    seen.add(value);
    const { symbols, contents } = this.facts;
    const next = (uses: readonly Expr[]): Call[] => uses.flatMap((use) => this.carriersOf(use, hops - 1, seen));
    const fn = symbols.functionAt(value);
    const isReturned = fn && symbols.describe(fn)?.returns.includes(value);
    const onward = next([...contents.aliasesOf(value), ...(isReturned ? this.facts.callersOf(fn) : [])]);
    const [outer] = expressionsAround(symbols, value);
    if (
      outer?.kind === "object" ||
      outer?.kind === "cast" ||
      outer?.kind === "await" ||
      (outer?.kind === "member" && outer.name === "encode")
    )
      return [...onward, ...this.carriersOf(outer, hops, seen)];
    if (outer?.kind !== "call") return onward;
    if (SERIALISES.test(calleeName(outer))) return [...onward, ...this.carriersOf(outer, hops, seen)];
    if (outer.callee === value) return onward;
    if (this.isPost(outer) || calleeName(outer) === "Request" || this.spellingIn(outer)) return [outer, ...onward];
    // A function that reads fields of its argument builds a request of its own, and those uses lead nowhere.
    const given = this.facts.targetsOf(outer).flatMap(({ params }) =>
      params.flatMap(({ target }) => {
        const uses = target.kind === "name" ? (symbols.variableOf(target)?.uses ?? []) : [];
        const holds = uses[0] && this.facts.origins(uses[0]).some((it) => it.kind === "literal" && seen.has(it.expr));
        return holds ? uses : [];
      }),
    );
    return [...onward, ...next(given)];
  }

  /** Calls that the runs did not lay out: one whose body has no telling keys, or that a helper makes for its caller. */
  private unseenIn(file: SourceFile, seen: readonly Send[]): Send[] {
    const offsets = [...file.text.matchAll(MAY_SEND)].flatMap(({ index, 0: text }) =>
      ALSO_NEEDS.every(([call, word]) => !call.test(text) || file.text.includes(word)) ? index : [],
    );
    const isOpen = (offset: number): boolean =>
      !seen.some(({ at }) => at.file === file && at.start <= offset && offset < at.end);
    const module = offsets.some(isOpen) ? this.program.module(file.path) : undefined;
    if (!module) return [];
    const calls = new Set(
      [{ body: module.body }, ...this.program.routines(module).map(({ fn }) => fn)].flatMap((it) => this.callsIn(it)),
    );
    const hasEndpoint = /chat\/completions|\/v1\/(messages|responses)|:(streamG|g)enerateContent/.test(file.text);
    const isClaimed = (call: Call): boolean =>
      seen.some(
        (send) =>
          send.calls.includes(call) || (send.at.file === file && (contains(call, send.at) || contains(send.at, call))),
      );
    const hasAlias = ALIAS.test(file.text);
    return [...calls].flatMap((call): Send[] => {
      const aliased = hasAlias && !isClaimed(call) ? this.aliased(call) : undefined;
      if (aliased) return [unseen(call, aliased, [])];
      const isPost = hasEndpoint && this.isPost(call);
      const mayBeSpelled = offsets.some((offset) => call.start <= offset && offset < call.end);
      if ((!isPost && !mayBeSpelled) || isClaimed(call)) return [];
      const spelled = mayBeSpelled ? this.spellingIn(call) : undefined;
      const addresses = isPost && !spelled && argumentsOf(call).length > 1 ? this.addressesOf(call) : [];
      if (!spelled && !addresses.some((text) => ENDPOINTS.some(([end]) => end.test(text)))) return [];
      return [unseen(call, spelled, addresses)];
    });
  }

  /** A library's request that the call makes, or that it is handed: `with_retry(client.messages.create, ...)`. */
  private spellingIn(call: Call): Partial<Request["target"]> | undefined {
    const [first] = call.args;
    const handed =
      first?.kind === "member" && /\w\.\w+\.\w/.test(writtenName(first)) ? { ...call, callee: first } : undefined;
    const found = this.requestCalls.at(call) ?? (handed && this.handed(handed));
    // What an agent is asked later belongs to the call that made it.
    const isOfAgent =
      found?.spelling.common && !found.apis.some((api) => /\.Chat\w+\(\)|init_?chat_?model|BaseChatModel/i.test(api));
    return found && !isOfAgent
      ? { library: found.library.name, format: found.spelling.format, client: found.spelling.platform }
      : undefined;
  }

  /** `send(...)` after `send = client.chat.completions.create`. */
  private aliased({ callee }: Call): Partial<Request["target"]> | undefined {
    const origins = callee.kind === "name" ? this.facts.origins(callee).filter(isLibraryValue) : [];
    const [library, spelling] = origins.map(({ api }) => this.spelledAs(api)).find(Boolean) ?? [];
    return library && spelling && { library: library.name, format: spelling.format, client: spelling.platform };
  }

  private spelledAs(name: string): ReturnType<Libraries["requestsNamed"]>[number] | undefined {
    return this.libraries
      .requestsNamed(name.slice(name.lastIndexOf(".") + 1))
      .find(([, it]) => !it.imported && it.calls.some((end) => name.endsWith(`.${end}`)));
  }

  private handed({ callee }: Call): ReturnType<RequestCalls["at"]> {
    const [library, spelling] = this.spelledAs(writtenName(callee)) ?? [];
    return library && spelling && { call: callee as Call, library, spelling, apis: [] };
  }

  private addressesOf(call: Call): string[] {
    const { facts, requestCalls } = this;
    if (!this.isPost(call) && calleeName(call) !== "Request") return [];
    const given = [
      "#0",
      ...(/^(request|stream|build_request)$/.test(calleeName(call)) ? ["#1"] : []),
      "url",
      "hostname",
      "path",
    ];
    const clients = facts
      .origins(call.callee)
      .filter(isLibraryValue)
      .flatMap(({ calls }) => calls.slice(0, 1));
    return [
      ...clients.flatMap((client) =>
        ["base_url", "baseURL", "prefixUrl"].flatMap((name) => requestCalls.optionSources(client, name)),
      ),
      ...given.flatMap((name) => requestCalls.optionSources(call, name)),
    ].flatMap((source) => textsOf(facts, source));
  }

  private isPost(call: Call): boolean {
    return POSTS.test(calleeName(call)) && !/^(app|router)\./.test(writtenName(call.callee)) && !this.isOwn(call);
  }

  private isOwn(call: Call): boolean {
    return this.facts.targetsOf(call).length > 0;
  }

  /** `ollama.chat(model=..., messages=...)`, and not a record's constructor such as `Request(model=..., messages=...)`. */
  private isLibraryCall(call: Call): boolean {
    return (
      /^[a-z]/.test(calleeName(call)) &&
      calleeName(call) !== "dict" &&
      this.facts.origins(call.callee).some((it) => isLibraryValue(it) && !it.root.isStandard)
    );
  }

  private callsIn({ body }: Pick<FunctionDef, "body">): Call[] {
    const calls: Call[] = [];
    walk(body, (node) => void (node.kind === "call" && calls.push(node)));
    return calls;
  }
}

const UNSEEN = {
  kind: "call",
  parts: [],
  continuation: "unknown",
  inLoop: false,
  automaticMarker: undefined,
  isOpen: true,
  recurs: true,
  distance: 0,
} as const;

function unseen(call: Call, spelled: Partial<Request["target"]> | undefined, addresses: readonly string[]): Send {
  const target = { ...NO_TARGET, library: "HTTP", ...spelled };
  return { at: call, contexts: [{ ...UNSEEN, at: call, target }], calls: [call], addresses, roots: [] };
}

function textAt(node: Call["args"][number] | undefined): string {
  return node ? node.file.text.slice(node.start, node.start + 3) : "";
}
