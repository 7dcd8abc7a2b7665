// For each place that sends a request: whether a marker can get to it, and whether it is sent again. All by flow.
import type { Span } from "../../files/source.js";
import type { Context } from "../../analysis/collector.js";
import type { Part, Request } from "../prompts/request.js";
import { contains, expressionsAround } from "../../flow/control.js";
import { isHttpCall } from "../../flow/exchange.js";
import { mayRepeat } from "../../flow/repetition.js";
import { Slice } from "../../flow/slice.js";
import { calleeName, stringIn } from "../../ir/access.js";
import type { Expr } from "../../ir/nodes.js";
import { walk } from "../../ir/walk.js";
import { memo } from "../../program/memo.js";
import { keyOf } from "./places.js";
import { takesMarkers } from "./prefixes.js";
import type { SendOptions } from "./sends.js";
import type { MarkerWrite } from "./writes.js";

/** One place that sends a request to a provider which takes markers. */
export interface Sender extends SendOptions {
  /** As each calling context sees it. */
  readonly requests: readonly Request[];
  /** The spellings of markers in the code that has a part in the request, besides those that its parts show. */
  readonly markers: readonly { readonly name: string; readonly at: Span }[];
  /** A marker that is set by code which runs, and is not seen to end in any request. It may end in this one. */
  readonly strayMarker: Span | undefined;
  readonly mayRepeat: boolean;
  /** Nothing in the project calls the function that sends it. */
  readonly isUncalled: boolean;
  /** A library call sends it, or its function posts something over HTTP. */
  readonly isSent: boolean;
  /** Where a tool's result is put into it. The request before it then had the same opening. */
  readonly toolResult: Span | undefined;
}

export function sendersOf(
  { program, libraries }: Context,
  all: readonly Request[],
  sends: readonly SendOptions[],
  writes: readonly MarkerWrite[],
  names: ReadonlySet<string>,
): Sender[] {
  const { facts } = program;
  const { symbols } = facts;
  const slices = new Map<Span, Slice>();
  // A body is changed, and an agent is run with further options, through the variable that holds it.
  const usesOf = (at: Expr): Expr[] =>
    facts.contents.aliasesOf(at).map((use) => {
      const [method, call] = expressionsAround(symbols, use);
      return method?.kind === "member" && call?.kind === "call" && call.callee === method ? call : use;
    });
  const isKept = (at: Span): boolean =>
    (at as Expr).kind === "object" || sends.some((send) => send.at === at && send.continues);
  const sliceOf = (at: Span): Slice =>
    memo(slices, at, () => new Slice(facts, [at as Expr, ...(isKept(at) ? usesOf(at as Expr) : [])]));
  const sent = all.filter(({ kind }) => kind === "call" || kind === "body");
  const markersOf = (requests: readonly Request[]): Span[] =>
    requests.flatMap(({ parts, automaticMarker }) =>
      [...parts.filter(({ kind }) => kind === "marker").map(({ at }) => at), automaticMarker ?? []].flat(),
    );
  const isAmong = (markers: readonly Span[], at: Span): boolean =>
    markers.some((it) => contains(it, at) || contains(at, it));
  const placed = markersOf(sent);
  const isStray = ({ at, value, removes }: MarkerWrite): boolean =>
    !removes &&
    !isAmong(placed, at) &&
    isUsed(value) &&
    !sent.some((it) => sliceOf(it.at).find((node) => node === value));
  const isUsed = (value: Expr): boolean => {
    const module = program.module(value.file.path);
    const { fn, owner } = (module && program.routineAt(module, value.start)) ?? {};
    const definition = fn && symbols.describe(fn)?.expr;
    const parent = definition && symbols.parentOf(definition);
    if (facts.standingOf(value) !== "live") return false;
    return (
      owner !== undefined ||
      parent?.kind !== "declare" ||
      facts.contents.aliasesOf(definition as Expr).length > 0 ||
      fn?.decorators.length !== 0
    );
  };
  const strays = new Map<string, Span | undefined>();

  return sends.flatMap((send): Sender[] => {
    const requests = sent.filter(({ at }) => keyOf(at) === keyOf(send.at));
    const at = send.at as Expr;
    if (!requests.some(takesMarkers) && send.choices.length === 0 && !send.explicitMode) return [];
    // Another request's marker can get here only within a part that is not laid out.
    const seen =
      send.hasOpenOptions || requests.some(({ parts }) => parts.some(mayHideMarker)) ? markersOf(requests) : placed;
    const markers: Sender["markers"][number][] = [];
    if (writes.length > 0 || [...names].some((name) => program.filesMentioning(name).length > 0))
      sliceOf(at).find((node) => {
        const name = node.kind === "member" ? node.name : node.kind === "name" ? node.id : stringIn(node);
        if (name !== undefined && names.has(name) && !isAmong(seen, node)) markers.push({ name, at: node });
        return markers.length > 0 && send.choices.length === 0;
      });
    const isBare = markers.length === 0;
    const { language } = at.file;
    const fn = symbols.functionAt(at);
    let isSent = at.kind === "call";
    if (!isSent) walk(fn?.body ?? [], (node) => !(isSent ||= node.kind === "call" && isHttpCall(facts, node)));
    /** `{ type: "tool_result" }`, `{ role: "tool" }`, `{ toolResult }`, `ToolMessage(...)` */
    const isToolResult = (node: Expr): boolean => {
      if (node.kind === "call") return libraries.roles.get(calleeName(node)) === "tool";
      const entry = stringIn(node) === undefined ? undefined : symbols.parentOf(node);
      if (entry?.kind !== "entry" || entry.key !== node) return false;
      const value = entry.value.kind === "cast" ? entry.value.value : entry.value;
      return TOOL_RESULTS.has(`${stringIn(node)} ${stringIn(value) ?? ""}`);
    };
    return [
      {
        ...send,
        requests,
        markers,
        strayMarker: isBare
          ? memo(strays, language, () => writes.find((it) => it.at.file.language === language && isStray(it))?.at)
          : undefined,
        mayRepeat: mayRepeat(facts, at),
        isUncalled: fn !== undefined && facts.callersOf(fn).length === 0,
        isSent,
        toolResult:
          send.hasTools && markers.length === 0 ? sliceOf(at).find((node) => isToolResult(node) && node) : undefined,
      },
    ];
  });
}

const TOOL_RESULTS = new Set(["type tool_result", "type tool-result", "role tool", "toolResult "]);

function mayHideMarker({ kind, section, change }: Part): boolean {
  return kind === "history" || (kind === "value" && section !== "messages" && !change);
}
