import type { Reply } from "../exchange.js";
import { fingerprint } from "../hashes.js";
import { isObject, listAt, stringAt, valueAt, type JsonObject } from "../json.js";

const COUNTERS = ["usage", "usageMetadata", "timings"];
/** Where stream events keep what a blocking response has at its top level. */
const ENVELOPES = ["message", "response", "interaction", "metadata", "x_groq"];

const HOSTED_TOOL =
  /^(?:server_tool_use|mcp_tool_use|(?:mcp|mcp_server_tool|(?:web|file|google)_search|code_(?:interpreter|execution)|google_maps|url_context)_call)$/;

/** Folds a response, or the events of a streamed one. */
export function readReply(events: readonly unknown[]): Reply | undefined {
  if (!events.some(isObject)) return undefined;
  let counters: JsonObject = {};
  let id: string | undefined;
  let model: string | undefined;
  for (const event of events) {
    for (const holder of [event, ...ENVELOPES.map((key) => valueAt(event, key))]) {
      id ??= stringAt(holder, "id") ?? stringAt(holder, "responseId");
      model ??= stringAt(holder, "model") ?? stringAt(holder, "modelVersion");
      for (const key of COUNTERS) {
        const found = valueAt(holder, key);
        if (isObject(found)) counters = overlay(counters, { [key]: found });
      }
    }
  }
  const pieces = events.flatMap(piecesOf);
  const text = pieces.map(textOf).join("").trim();
  const said = [text, ...pieces.map(callIdOf)].flatMap((mark) => (mark ? [fingerprint(mark)] : []));
  const failed = Object.keys(counters).length === 0 && events.some((event) => valueAt(event, "error") !== undefined);
  const output = events.flatMap((event) => listAt(valueAt(event, "response") ?? event, "output"));
  const ranTools = [...pieces, ...output].some((piece) => HOSTED_TOOL.test(stringAt(piece, "type") ?? ""));
  return { id, model, counters, said, ...(ranTools && { ranTools }), ...(failed && { failed }) };
}

/** Stream counters are cumulative: a later count replaces an earlier one, and a null leaves it standing. */
function overlay(earlier: JsonObject, later: JsonObject): JsonObject {
  const updates = Object.entries(later)
    .filter(([, value]) => value !== null)
    .map(([key, value]) => {
      const old = earlier[key];
      return [key, isObject(old) && isObject(value) ? overlay(old, value) : value] as const;
    });
  return { ...earlier, ...Object.fromEntries(updates) };
}

/** The pieces of output in one event, in any of the wire formats. */
function piecesOf(event: unknown): unknown[] {
  const [choice] = listAt(event, "choices");
  const chat = valueAt(choice, "message") ?? valueAt(choice, "delta");
  const [candidate] = listAt(event, "candidates");
  const delta = valueAt(event, "delta") ?? valueAt(event, "contentBlockDelta", "delta");
  return [
    ...listAt(event, "content"),
    ...listAt(event, "content_block"),
    // A string here belongs to the Responses API, whose last event repeats the whole output.
    ...(isObject(delta) ? [delta] : []),
    ...listAt(chat, "content"),
    ...listAt(chat, "tool_calls"),
    ...listAt(valueAt(event, "response") ?? event, "output").flatMap((item) => [
      ...(stringAt(item, "call_id") === undefined ? [] : [item]),
      ...listAt(valueAt(item, "message") ?? item, "content"),
    ]),
    // Gemini Interactions: the steps of a whole response, or the one that an event starts.
    ...[...listAt(event, "steps"), ...listAt(event, "step")].flatMap((step) =>
      stringAt(step, "type") === "model_output" ? listAt(step, "content") : [step],
    ),
    ...listAt(event, "start"),
    ...listAt(event, "contentBlockStart", "start"),
    ...listAt(candidate, "content", "parts"),
  ];
}

function textOf(piece: unknown): string {
  if (typeof piece === "string") return piece;
  return valueAt(piece, "thought") === true ? "" : (stringAt(piece, "text") ?? "");
}

export function callIdOf(piece: unknown): string | undefined {
  return (
    stringAt(piece, "call_id") ??
    stringAt(piece, "toolUse", "toolUseId") ??
    stringAt(piece, "functionCall", "id") ??
    stringAt(piece, "id")
  );
}
