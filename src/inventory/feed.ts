// What flow says may go into a request, for the parts of it that no run laid out.
import type { Libraries } from "../capabilities/libraries.js";
import type { Span } from "../files/source.js";
import { contains, expressionsAround } from "../flow/control.js";
import { RequestCalls } from "../flow/requests.js";
import { Slice } from "../flow/slice.js";
import { calleeName, stringIn, wordIn } from "../ir/access.js";
import type { Expr } from "../ir/nodes.js";
import { tokensIn } from "../model/prompts/pieces.js";
import type { Facts } from "../program/facts.js";
import type { Call } from "../program/symbol-table.js";
import { postsOneMessage } from "./bodies.js";
import { callersOf } from "./callers.js";
import { callsIn } from "./posts.js";
import type { Send } from "./sends.js";

export interface Feed {
  readonly markers: readonly Span[];
  /** The places that make a message of the model or of a tool. */
  readonly turns: readonly Span[];
  /** Its own file makes a message of the user's for it. */
  readonly writesQuestion: boolean;
  /** A caller of its method hands over messages and tools, as an agent's loop does. */
  readonly hasToolLoop: boolean;
  /** Every caller writes its messages out, and none of them is the model's. */
  readonly isSingleTurn: boolean;
  /** It asks for speech or an image. */
  readonly makesMedia: boolean;
  /** An agent is later given tools or a history, a template has a place for one, or the provider keeps it. */
  readonly isContinued: boolean;
  /** In tokens: the longest text with no hole in it, and all prose together. */
  readonly longest: number;
  readonly prose: number;
  /** Where text is read from a file. */
  readonly file: Span | undefined;
  /** Part of it comes from callers that the project does not hold. */
  readonly isOpen: boolean;
}

const TURNS = new Set(["role assistant", "role model", "role tool", "type tool_result", "type function_call_output"]);
const READS_FILE = /^(read_text|readFile(Sync)?|readTextFile|open|get_template|get_prompt|getPrompt)$/;
/** Code that writes one of these formats itself has no marker but this. */
const WIRE_KEYS: Readonly<Record<string, string>> = { anthropic: "cache_control", "bedrock-converse": "cachePoint" };
/** Gemini's options for speech and for an image. */
const MEDIA_OPTIONS = /^(speech|image)(Config|_config)$/;
const FORMATS = /^format_?(messages|prompt)$/i;
const CONTINUES = /tool|history|session|thread|messages/i;
/** In characters. Anything shorter is a key or a label. */
const PROSE = 30;
/** The expressions that are looked at for all of the product's requests together, and again for all examples. */
const NODES = 600_000;

/** `peers` is how many requests share the budget. */
export function feedOf(
  { at, contexts, calls, request, roots }: Send,
  peers: number,
  facts: Facts,
  libraries: Libraries,
): Feed {
  const requestCalls = new RequestCalls(facts, libraries);
  // What another request was given has no part in this one, though its reply may.
  const isOther = (call: Call): boolean => call !== at && !calls.includes(call) && requestCalls.at(call) !== undefined;
  const uses = facts.contents.aliasesOf(at).map((use) => {
    const [method, call] = expressionsAround(facts.symbols, use);
    return method?.kind === "member" ? (call?.kind === "call" ? call : method) : use;
  });
  const isAgent = request?.spelling.agent === true;
  const { strays, hasToolLoop } = isAgent ? { strays: [], hasToolLoop: false } : callersOf(facts, at);
  const slice = new Slice(facts, [at, ...roots, ...(isAgent ? uses : strays)], isOther);
  const nodes: Expr[] = [];
  const isCutShort = slice.find((node) => nodes.push(node) >= NODES / peers) ?? false;

  const isTurn = (node: Expr): boolean => {
    // `AIMessage(text)`, `history.add("assistant", text)`
    if (node.kind === "call")
      return (
        ["assistant", "tool"].includes(libraries.roles.get(calleeName(node)) ?? "") ||
        (node.args.length > 1 &&
          node.args.some((it) => it.kind === "literal" && it.value === "assistant") &&
          !/^(get|getattr)$/.test(calleeName(node)))
      );
    const entry = stringIn(node) === undefined ? undefined : facts.symbols.parentOf(node);
    if (entry?.kind !== "entry" || entry.key !== node) return false;
    // `role: "assistant"`, `role=Role.ASSISTANT`
    const value = entry.value.kind === "cast" ? entry.value.value : entry.value;
    return TURNS.has(
      `${stringIn(node)} ${stringIn(value) ?? /(assistant|tool)$/.exec(wordIn(value).toLowerCase())?.[0] ?? ""}`,
    );
  };
  const namesOf = (use: Expr): string[] =>
    use.kind === "call"
      ? [calleeName(use), ...use.keywords.map((it) => (it.kind === "entry" && stringIn(it.key)) || "")]
      : [wordIn(use)];
  const sizes = nodes
    .map((node) => stringIn(node) ?? "")
    .filter((text) => text.length >= PROSE && text.includes(" "))
    .map(tokensIn);
  // `template.format_messages(query=query)` has no history, unless the template has a place for one.
  const [given] = at.kind === "call" ? at.args : [];
  const hasPlaceholder = nodes.some((it) => /^(Messages)?placeholder$/i.test(wordIn(it)));
  const isFormatted = given?.kind === "call" && FORMATS.test(calleeName(given)) && !hasPlaceholder;
  // `chain.invoke({"question": question})` fills a template in the same way.
  const isFilled = given?.kind === "object" && !nodes.some((it) => wordIn(it) === "messages") && !hasPlaceholder;
  const isWrittenOut = request
    ? requestCalls.isSingleTurn(request)
    : calls.length > 0 && calls.every((it) => requestCalls.postsSingleTurn(it));
  const turns = nodes.filter(isTurn);
  const gives = (name: string): boolean => !!request && requestCalls.localOption(request, name).length > 0;
  // A library may take a text or a list as its `prompt`, and a conversation would have the model's messages in it.
  const isOneText =
    turns.length === 0 &&
    (request
      ? !isAgent && gives("prompt") && !gives("messages") && !gives("tools")
      : calls.length > 0 && calls.every((it) => postsOneMessage(it, facts, requestCalls)));
  // Objects that a class shares among its methods lead the slice into its other requests.
  const isClosed = contexts.every(({ isOpen, parts }) => !isOpen && parts.length > 0);
  const isForOther = (marker: Expr): boolean => {
    const fn = facts.symbols.functionAt(marker);
    return isClosed && !!fn && !contains(fn, at) && callsIn(fn).some(isOther);
  };
  const wireKey = WIRE_KEYS[contexts[0].target.format ?? ""];
  return {
    markers: nodes.filter(
      (it) => libraries.markers.has(wordIn(it)) && (!wireKey || wordIn(it) === wireKey) && !isForOther(it),
    ),
    turns,
    writesQuestion: nodes.some(
      (it) => it.file === at.file && stringIn(it) === "user" && facts.symbols.parentOf(it)?.kind === "entry",
    ),
    hasToolLoop,
    makesMedia: nodes.some((it) => contains(at, it) && MEDIA_OPTIONS.test(wordIn(it))),
    isSingleTurn:
      isFormatted ||
      (isFilled && request?.spelling.common === true && !isAgent) ||
      (isWrittenOut && strays.length === 0) ||
      isOneText,
    isContinued: isAgent
      ? uses.flatMap(namesOf).some((name) => CONTINUES.test(name))
      : hasPlaceholder || nodes.some((it) => wordIn(it) === "previous_response_id"),
    longest: sizes.reduce((most, size) => Math.max(most, size), 0),
    prose: sizes.reduce((sum, size) => sum + size, 0),
    file: nodes.find((node) => node.kind === "call" && readsText(node)),
    isOpen: slice.isOpen || isCutShort,
  };
}

/** Not `open(path, "rb")`, `open(path, "w")` or `readFile(path, "base64")`, which give no prompt. */
function readsText(call: Call): boolean {
  const isOtherMode = (arg: Call["args"][number]): boolean =>
    arg.kind !== "spread" && /^(rb|[wax][b+]?|base64)$/.test(stringIn(arg) ?? "");
  return READS_FILE.test(calleeName(call)) && !call.args.some(isOtherMode);
}
