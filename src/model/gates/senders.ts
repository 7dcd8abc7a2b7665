// For each place that sends a request: whether a marker can get to it, and whether it is sent again. All by flow.
import type { Span } from "../../files/source.js";
import type { Context } from "../collector.js";
import { markersOf, type Part, type Request, requestsAt } from "../prompts/request.js";
import { expressionsAround, type Guard, guardsOf } from "../../flow/control.js";
import { mayRepeat } from "../../flow/repetition.js";
import { argumentsOf, RequestCalls } from "../../flow/requests.js";
import { Slice } from "../../flow/slice.js";
import { calleeName, fieldAccess, stringIn, wordIn } from "../../ir/access.js";
import type { Entry, Expr, FunctionDef, Spread } from "../../ir/nodes.js";
import type { Facts } from "../../program/facts.js";
import { memo } from "../../program/memo.js";
import { loadFrameworks } from "../../capabilities/frameworks.js";
import { type Choice, Choices } from "./choices.js";
import { redirectionIn } from "./environment.js";
import { asksFixedQuestion } from "./fixed-questions.js";
import { loopRelaysOptions, onlyAcceptsTools, relaysOptions } from "./handovers.js";
import { modelsLoopedOver, stepLoopAround } from "./loops.js";
import { isOnSystem, withSystemMarkers } from "./openings.js";
import { isAmong } from "./places.js";
import { addressPartsOf, postsOf } from "./posts.js";
import { asksForCaching, hasHistory, leavesHistoryOut, takesMarkers } from "./prefixes.js";
import type { SendOptions } from "./sends.js";
import { isWholeBody } from "./switches.js";
import { markerNames, type MarkerWrite, tablesWith } from "./writes.js";

/** One place that sends a request to a provider which takes markers. */
export interface Sender extends SendOptions {
  /** As each calling context sees it. */
  readonly requests: readonly Request[];
  readonly choices: readonly Choice[];
  /** The spellings of markers in the code that has a part in the request, besides those that its parts show. */
  readonly markers: readonly { readonly name: string; readonly at: Span }[];
  /** A marker that is set by code which runs, and is not seen to end in any request. It may end in this one. */
  readonly strayMarker: Span | undefined;
  /** Where the project points its client, through the environment, at a provider that needs no marker. */
  readonly redirection: Span | undefined;
  readonly mayRepeat: boolean;
  /** The function that sends it is there for code outside the project. */
  readonly isUncalled: boolean;
  /** The class or else the outermost function that sends it, or else the request itself. */
  readonly owner: Span;
  /** A library call sends it, or its function or a caller posts something over HTTP. */
  readonly isSent: boolean;
  /** A marker of its own that a helper or constant holds for other places too, which the run may have missed. */
  readonly sharedMarker: Span | undefined;
  /** Where a tool's result is put into it. The request before it then had the same opening. */
  readonly toolResult: Span | undefined;
  /** What sends it step after step: the project's own loop, a graph's node for tools, or a framework's call. */
  readonly stepLoop: Span | undefined;
  /** Where a script puts its one fixed question to this agent, in a project that sends other requests too. */
  readonly fixedQuestion: Span | undefined;
  /** Its tools are a parameter that no running caller fills. */
  readonly onlyAcceptsTools: boolean;
}

type Routed = SendOptions & Pick<Sender, "choices">;

/** A key with its value that puts a tool's result into a history, in each wire format. */
const TOOL_RESULTS = new Set(["type tool_result", "type tool-result", "role tool", "toolResult "]);

/** How many functions above a request are looked at, for the node of a graph that it serves. */
const MOST_NODE_HELPERS = 4;

export class Senders {
  private readonly facts: Facts;
  private readonly calls: RequestCalls;
  private readonly sent: readonly Request[];
  /** The markers that some request is seen to have. */
  private readonly placed: readonly Span[];
  private readonly redirection: Span | undefined;
  private readonly slices = new Map<Span, Slice>();
  private readonly used = new Map<MarkerWrite, boolean>();
  private readonly strays = new Map<MarkerWrite, boolean>();

  constructor(
    private readonly context: Context,
    requests: readonly Request[],
    private readonly sends: readonly SendOptions[],
    private readonly writes: readonly MarkerWrite[],
  ) {
    this.facts = context.program.facts;
    this.calls = new RequestCalls(this.facts, context.libraries);
    this.sent = requests.filter(({ kind }) => kind === "call" || kind === "body");
    this.placed = this.sent.flatMap(markersOf);
    this.redirection = redirectionIn(context);
  }

  /** Those whose request may lack a marker, or have one in vain. */
  all(): Sender[] {
    const onSystem = this.writes.filter((write) => isOnSystem(this.facts, write));
    const finder = new Choices(this.context);
    return this.sends.flatMap((seen) => {
      const send = this.isGivenTools(seen) ? { ...seen, hasTools: true, hasServerToolsOnly: false } : seen;
      const requests = withSystemMarkers(this.facts, requestsAt(this.sent, send.at), send.hasTools ? onSystem : []);
      const choices = requests[0] ? finder.of(send, requests[0].target) : [];
      const taker = requests.find(takesMarkers);
      const isInQuestion = taker
        ? !requests.some(marksHistory) && this.isAddressed(send, taker)
        : send.explicitMode !== undefined ||
          (send.hasTools && requests.some(asksForCaching) && !requests.some(marksHistory));
      return isInQuestion || choices.some(({ adapter }) => adapter ?? !requests.some(marksHistory))
        ? [this.describe({ ...send, choices }, requests)]
        : [];
    });
  }

  private describe(send: Routed, requests: readonly Request[]): Sender {
    const { facts, calls } = this;
    const at = send.at as Expr;
    const slice = this.sliceOf(at);
    const fn = facts.symbols.functionAt(at);
    const markers = this.markersNear(send, requests);
    const isBare = markers.length === 0;
    const mayLoop = send.hasTools && !send.hasServerToolsOnly && isBare;
    const toolNode = mayLoop && fn ? this.toolNodeBeside(fn) : undefined;
    const toolResult = mayLoop ? (this.toolResultIn(slice) ?? toolNode) : undefined;
    const call = mayLoop && at.kind === "call" ? calls.at(at) : undefined;
    const stepLoop = mayLoop ? (send.continues ? at : (toolNode ?? stepLoopAround(facts, at))) : undefined;
    const isRelay =
      at.kind === "call" &&
      fn !== undefined &&
      (relaysOptions(this.context.program, calls, at, fn) ||
        (stepLoop !== undefined && loopRelaysOptions(facts, at, stepLoop)));
    const own = requests.flatMap(markersOf);
    const mayArrive = (write: MarkerWrite): boolean =>
      !write.removes &&
      write.at.file.language === at.file.language &&
      !isAmong(own, write.at) &&
      memo(this.used, write, () => this.isInUse(write.at)) &&
      (slice.isCutShort || this.isStray(write));
    const [model] = at.kind === "call" ? calls.optionSources(at, "model") : [];
    const compared = model?.kind === "value" && model.steps.length === 0 && modelsLoopedOver(facts, at, model.value);
    const usesEnvironment = requests.some(
      ({ target }) => target.surface?.platform === "anthropic" && !target.hasAddress,
    );
    return {
      ...send,
      redirection: usesEnvironment && at.kind === "call" ? this.redirection : undefined,
      requests,
      markers,
      strayMarker: isBare ? this.writes.find(mayArrive)?.at : undefined,
      mayRepeat: send.continues
        ? send.hasTools || !this.isRunOnce(at)
        : toolResult !== undefined ||
          (compared ? mayRepeat(facts, compared) : requests.some(({ inLoop }) => inLoop) || mayRepeat(facts, at)),
      isUncalled: isRelay || (fn !== undefined && !this.isReferenced(fn)),
      owner: fn ? this.ownerOf(fn) : at,
      isSent: at.kind === "call" || postsOf(facts, at).length > 0,
      sharedMarker: toolResult && own.find((marker) => this.isShared(marker, fn) && this.mayBeOnHistory(marker)),
      toolResult,
      stepLoop,
      fixedQuestion: send.continues ? this.fixedQuestionTo(at) : undefined,
      onlyAcceptsTools: call !== undefined && onlyAcceptsTools(facts, call),
    };
  }

  /** Blocking and streaming calls in one class, or in the branches and callbacks of one function, have one owner. */
  private ownerOf(fn: FunctionDef): Span {
    const { owner, outer } = this.facts.symbols.describe(fn) ?? {};
    return owner ?? (outer ? this.ownerOf(outer) : fn);
  }

  /** `{ ...tool, cache_control }` marks what `tool` may be. A marker that stands alone may be put anywhere. */
  private mayBeOnHistory(marker: Span): boolean {
    const write = this.writes.find(({ at }) => isAmong([marker], at))?.at as Expr | Entry | undefined;
    const parent = write?.kind === "entry" ? this.facts.symbols.parentOf(write) : undefined;
    const guards = write ? guardsOf(this.facts.symbols, (parent ?? write) as Expr) : [];
    if (guards.some(picksSystem)) return false;
    const isContent = (part: Entry | Spread): boolean => part.kind === "spread" || stringIn(part.key) === "text";
    const parts = parent?.kind === "object" ? parent.entries.filter(isContent).map(({ value }) => value) : [];
    const marked = write?.kind === "assign" ? [write.target as Expr] : parts;
    const slice = new Slice(this.facts, marked, () => false);
    return marked.length === 0 || this.toolResultIn(slice) !== undefined || slice.isCutShort;
  }

  private isShared(marker: Span, sender: FunctionDef | undefined): boolean {
    const { program } = this.context;
    const module = program.module(marker.file.path);
    const { fn } = (module && program.routineAt(module, marker.start)) ?? {};
    return fn ? this.servesOthers(fn, sender, new Set()) : sender !== undefined;
  }

  private servesOthers(fn: FunctionDef, sender: FunctionDef | undefined, seen: Set<FunctionDef>): boolean {
    if (fn === sender || seen.has(fn)) return false;
    // A builder that a blocking and a streaming call share is called once for each request.
    const callers = this.facts.callersOf(fn).map((call) => this.facts.symbols.functionAt(call));
    const sends = (caller: FunctionDef | undefined): boolean =>
      this.sent.some(({ at }) => this.facts.symbols.functionAt(at as Expr) === caller);
    if (callers.length > 1) return new Set(callers).size < callers.length || !callers.every(sends);
    // A helper with one caller serves whom that caller serves.
    const [caller] = callers;
    return caller !== undefined && !sends(caller) && this.servesOthers(caller, sender, seen.add(fn));
  }

  private markersNear({ at, hasOpenOptions, choices }: Routed, requests: readonly Request[]): Sender["markers"] {
    const { program, libraries } = this.context;
    const names = markerNames(libraries);
    const found: { name: string; at: Span }[] = [];
    if ([...names].every((name) => program.filesMentioning(name).length === 0)) return found;
    // Another request's marker can get here only within a part that is not laid out.
    const isOpen = hasOpenOptions || requests.some(({ parts }) => parts.some(mayHideMarker));
    const known = [...requests.flatMap(markersOf), ...(isOpen ? [] : this.placed)];
    this.sliceOf(at).find((node) => {
      const name = wordIn(node);
      if (names.has(name) && !isAmong(known, node)) found.push({ name, at: node });
      return found.length > 0 && !choices.some(({ adapter }) => adapter);
    });
    return found;
  }

  /** A body is changed, and an agent is run with further options, through the variable that holds it. */
  private sliceOf(at: Span): Slice {
    const { facts } = this;
    return memo(this.slices, at, () => {
      const node = at as Expr;
      const isKept = node.kind === "object" || this.sends.some((send) => send.at === at && send.continues);
      return new Slice(facts, [node, ...(isKept ? this.usesOf(node) : [])]);
    });
  }

  /** The other expressions for a value. A call of one of its methods stands for the receiver. */
  private usesOf(node: Expr): Expr[] {
    return this.facts.contents.aliasesOf(node).map((use) => {
      const [method, call] = expressionsAround(this.facts.symbols, use);
      return method?.kind === "member" && call?.kind === "call" && call.callee === method ? call : use;
    });
  }

  /** `agent = Agent(...)` and one `agent.run_sync(...)` in a script. */
  private isRunOnce(agent: Expr): boolean {
    const [run, ...others] = this.usesOf(agent);
    return run?.kind === "call" && others.length === 0 && !mayRepeat(this.facts, run);
  }

  private fixedQuestionTo(agent: Expr): Expr | undefined {
    const { facts } = this;
    const isProduct = ({ at }: SendOptions): boolean => at.file !== agent.file && !facts.auxiliary.has(at.file.path);
    const called = this.usesOf(agent).map((use) => {
      const parent = facts.symbols.parentOf(use);
      return parent?.kind === "call" && parent.callee === use ? parent : use;
    });
    return this.sends.some(isProduct) && called.every((run) => asksFixedQuestion(facts, run)) ? called[0] : undefined;
  }

  private isStray(write: MarkerWrite): boolean {
    const reaches = ({ at }: Request): boolean => this.sliceOf(at).find((node) => node === write.value) !== undefined;
    const isNear = ({ at }: Request): boolean => at.file === write.at.file;
    return memo(this.strays, write, () => {
      if (isAmong(this.placed, write.at)) return false;
      // An example that takes the marker says nothing of where it goes in the product.
      const product = this.sent.filter(({ at }) => !this.facts.auxiliary.has(at.file.path));
      const takers = [...product.filter(isNear), ...product.filter(takesMarkers)];
      return !takers.some(reaches);
    });
  }

  /** A method may be called by a library or through an interface, so it always counts. */
  private isInUse(at: Span, above: readonly FunctionDef[] = []): boolean {
    const { program } = this.context;
    const { symbols, contents } = this.facts;
    const module = program.module(at.file.path);
    const { fn, owner } = (module && program.routineAt(module, at.start)) ?? {};
    if (this.facts.standingOf(at) !== "live" || (fn && above.includes(fn))) return false;
    if (!fn || owner !== undefined) return true;
    // A function that only unused wrappers call is as unused as they are.
    const { expr } = symbols.describe(fn) ?? {};
    const uses = expr && fn.decorators.length === 0 ? contents.aliasesOf(expr) : [];
    const isUsed = (use: Expr): boolean =>
      !isWholeBody(symbols, symbols.parentOf(use) as Expr) || this.isInUse(use, [...above, fn]);
    return uses.length > 0 ? uses.some(isUsed) : this.isReferenced(fn);
  }

  private isReferenced(fn: FunctionDef): boolean {
    const { symbols, contents } = this.facts;
    const { expr } = symbols.describe(fn) ?? {};
    if (!expr) return this.facts.callersOf(fn).length > 0;
    return (
      fn.decorators.length > 0 || symbols.parentOf(expr)?.kind !== "declare" || contents.aliasesOf(expr).length > 0
    );
  }

  /**
   * Most APIs take `{ model, messages }`, and one model setting gets to all of a project's adapters. So only the address
   * shows that such a body goes to the provider of its model.
   */
  private isAddressed(send: SendOptions, { target: { format, surface } }: Request): boolean {
    if ((send.at as Expr).kind === "call" || format !== undefined) return true;
    const isOwn = (text: string): boolean =>
      (surface?.format === "anthropic" && text.endsWith("/v1/messages")) ||
      (/^https?:/.test(text) && this.context.table.surfaceAt(text)?.platform === surface?.platform);
    const posts = postsOf(this.facts, send.at as Expr);
    return (
      posts.length > 0 &&
      posts.every((call) => addressPartsOf(this.facts, call).some((node) => isOwn(stringIn(node) ?? "")))
    );
  }

  /** `@agent.tool` */
  private isGivenTools({ at, continues, hasTools }: SendOptions): boolean {
    const { symbols, contents } = this.facts;
    const registers = (use: Expr): boolean => {
      const parent = symbols.parentOf(use);
      return parent?.kind === "member" && loadFrameworks().toolDecorators.includes(parent.name);
    };
    return continues && !hasTools && contents.aliasesOf(at as Expr).some(registers);
  }

  /** The nodes of a graph share its messages: `graph.add_node("agent", ask)`, `graph.add_node("tools", ToolNode(tools))`. */
  private toolNodeBeside(fn: FunctionDef): Expr | undefined {
    const { program } = this.context;
    const { adds, runsTools } = loadFrameworks().graphs;
    const graphs = adds.flatMap((name) =>
      tablesWith(program, name).map(({ reads }) =>
        (reads.get(name) ?? []).flatMap(({ at }) => {
          const call = this.facts.symbols.parentOf(at as Expr);
          return call?.kind === "call" ? argumentsOf(call) : [];
        }),
      ),
    );
    const functionsOf = (node: Expr): FunctionDef[] =>
      this.facts.origins(node).flatMap((it) => (it.kind === "function" ? it.fn : []));
    const above = new Set(graphs.length > 0 ? [fn] : []);
    for (const each of above) {
      const callers = above.size > MOST_NODE_HELPERS ? [] : this.facts.callersOf(each);
      for (const call of callers) above.add(this.facts.symbols.functionAt(call) ?? fn);
    }
    const nodes = graphs.find((all) => all.flatMap(functionsOf).some((it) => above.has(it))) ?? [];
    const results = nodes.flatMap(functionsOf).flatMap((it) => this.facts.symbols.describe(it)?.returns ?? []);
    return new Slice(this.facts, [...nodes, ...results]).find(
      (node) => ((node.kind === "call" && runsTools.includes(calleeName(node))) || this.isToolResult(node)) && node,
    );
  }

  private toolResultIn(slice: Slice): Expr | undefined {
    return slice.find((node) => this.isToolResult(node) && node);
  }

  /** `{ type: "tool_result" }`, `{ role: "tool" }`, `{ toolResult }`, `ToolMessage(...)` */
  private isToolResult(node: Expr): boolean {
    if (node.kind === "call") return this.context.libraries.roles.get(calleeName(node)) === "tool";
    const entry = node.kind === "literal" && wordIn(node) ? this.facts.symbols.parentOf(node) : undefined;
    if (entry?.kind !== "entry" || entry.key !== node) return false;
    const value = entry.value.kind === "cast" ? entry.value.value : entry.value;
    return TOOL_RESULTS.has(`${wordIn(node)} ${value.kind === "literal" ? wordIn(value) : ""}`);
  }
}

function marksHistory(request: Request): boolean {
  return hasHistory(request) && !leavesHistoryOut(request);
}

function mayHideMarker({ kind, section, change }: Part): boolean {
  return kind === "history" || (kind === "value" && section !== "messages" && !change);
}

/** `if message["role"] == "system":`, or an early exit for every other role. */
function picksSystem({ test, holds }: Guard): boolean {
  if (test.kind !== "binary" || holds === undefined || test.op !== (holds ? "==" : "!=")) return false;
  return fieldAccess(test.left)?.name === "role" && stringIn(test.right) === "system";
}
