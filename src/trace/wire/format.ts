import type { Exchange } from "../exchange.js";
import { isObject, listAt, stringAt, valueAt, type JsonObject } from "../json.js";

/** Each is also the id of the capability table's surface that first spoke it. */
export type WireFormat =
  "anthropic" | "openai-chat" | "openai-responses" | "bedrock-converse" | "gemini" | "gemini-interactions";

const ENDPOINTS: readonly (readonly [path: RegExp, format: WireFormat])[] = [
  [/\/messages$|:(?:stream)?rawPredict$/i, "anthropic"],
  [/\/chat\/completions$/, "openai-chat"],
  [/\/responses$/, "openai-responses"],
  [/\/converse(?:-stream)?$/, "bedrock-converse"],
  [/:(?:stream)?generateContent$/i, "gemini"],
  [/\/interactions$/, "gemini-interactions"],
];

/** A pattern for the paths at which a model is called, as they are sent. Bedrock's InvokeModel takes any format. */
export const MODEL_PATHS = [...ENDPOINTS.map(([{ source }]) => source), "/model/.+/invoke(?:-with-response-stream)?$"]
  .join("|")
  .replaceAll("|:", "|(?::|%3A)")
  .replaceAll("$", () => "/?$");

/** These take a prompt too, but neither read nor write the cache. */
const NOT_GENERATION =
  /count[-_]?tokens|input_tokens$|embed|moderations$|\/audio\/|\/compact$|\/cachedContents|\/batches|\/threads|\/v2\/chat$|tokenize$/i;

/** The API that an exchange calls, by its URL or failing that its shape. Undefined for any other traffic. */
export function formatOf({ url, request, reply }: Pick<Exchange, "url" | "request" | "reply">): WireFormat | undefined {
  const path = pathOf(url);
  const isPrompt = ["messages", "contents", "input", "prompt"].some((key) => valueAt(request, key) !== undefined);
  if (!isPrompt || NOT_GENERATION.test(path)) return undefined;
  const named = ENDPOINTS.find(([pattern]) => pattern.test(path))?.[1];
  if (named) return named;
  if (request["contents"] !== undefined) return "gemini";
  if (Array.isArray(request["messages"])) return messagesFormat(request, valueAt(reply?.counters, "usage"));
  const isInteraction = "system_instruction" in request || "previous_interaction_id" in request;
  if (isInteraction || valueAt(reply?.counters, "usage", "total_input_tokens") !== undefined)
    return "gemini-interactions";
  const isEmbedding = /embed/.test(stringAt(request, "model") ?? "");
  return request["input"] !== undefined && "model" in request && !isEmbedding ? "openai-responses" : undefined;
}

/** Three APIs take `messages`. */
function messagesFormat(request: JsonObject, usage: unknown): WireFormat {
  if (valueAt(usage, "prompt_tokens") !== undefined) return "openai-chat";
  if (valueAt(usage, "input_tokens") !== undefined) return "anthropic";
  const messages = listAt(request, "messages");
  const [block] = listAt(messages[0], "content");
  if ("modelId" in request || (isObject(block) && !("type" in block))) return "bedrock-converse";
  if ("system" in request || "anthropic_version" in request) return "anthropic";
  const isChat =
    messages.some((message) => /^(?:system|developer|tool)$/.test(stringAt(message, "role") ?? "")) ||
    listAt(request, "tools").some((tool) => valueAt(tool, "function") !== undefined);
  return !isChat && /^claude/.test(stringAt(request, "model") ?? "") ? "anthropic" : "openai-chat";
}

/** Bedrock, Gemini and Vertex name the model in the URL. */
export function modelOf({ url, request, reply }: Omit<Exchange, "line">): string | undefined {
  const inUrl = /\/model\/(.+)\/[\w-]+$|\/models\/([^/]+):\w+$/.exec(pathOf(url));
  const name = stringAt(request, "model") ?? stringAt(request, "modelId") ?? inUrl?.[1] ?? inUrl?.[2] ?? reply?.model;
  return name?.replace(/^models\//, "");
}

export function pathOf(url: string | undefined): string {
  const path = url?.replace(/[?#].*/s, "").replace(/\/$/, "") ?? "";
  return path.replace(/%3A/gi, ":").replace(/%2F/gi, "/").replace(/%40/g, "@");
}
