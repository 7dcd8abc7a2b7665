// What a recording keeps of an exchange: the fields that `trace` reads, and a hash of each other one. A credential can
// travel under any name, so the lists here name what is kept, and not what is secret.
import type { Exchange } from "../exchange.js";
import { segmentStandIn, standIn } from "../hashes.js";
import { isObject, type JsonObject } from "../json.js";
import { contentOf } from "../wire/content.js";
import { pathOf } from "../wire/format.js";

const names = (list: string): ReadonlySet<string> => new Set(list.trim().split(/\s+/));

/** The fields of a request: its model, its prompt, the history that it resumes, and the settings that bear on the cache. */
const REQUEST_FIELDS = names(`
  model modelId
  tools functions toolConfig system instructions prompt systemInstruction system_instruction messages input contents
  conversation previous_response_id previous_interaction_id thread
  cache_control prompt_cache_key prompt_cache_options prompt_cache_retention
  tool_choice thinking speed output_config response_format reasoning reasoning_effort text verbosity service_tier
`);

/** The fields within those, at any depth. */
const INNER_FIELDS = names(`
  role type name description title content parts text thinking summary output result source document
  id call_id tool_call_id tool_use_id toolUseId previous_message_id
  tools toolSpec function custom functionDeclarations function_declarations toolChoice
  tool_calls toolUse toolResult functionCall function_call functionResponse function_response
  cache_control prompt_cache_breakpoint cachePoint ttl mode
  budget_tokens effort format json_schema verbosity
`);

/** Schemas, and the arguments and results of tools. The model reads them whole, and their field names are the program's. */
const OPEN_FIELDS = names(`
  input_schema inputSchema parameters parametersJsonSchema parameters_json_schema schema
  input arguments args response json variables
`);

/** Even there, a field that is named as a credential is not kept. */
const CREDENTIAL_NAME = /^authorization|(?:api|access|secret|private)[-_]?key$|(?:token|secret|password|headers)$/i;

/** The end of a path, which names the API and, on Bedrock and Gemini, the model. */
const ENDPOINT = /(?:\/model\/.+\/(?:converse|invoke)[\w-]*|\/models\/[^/]+:\w+|\/chat\/completions|[/:]\w+)$/;
/** Before it, these segments tell the table's surfaces apart or are in most URLs. */
const PLAIN_SEGMENT = /^(?:|api|anthropic|openai|v\d(?:alpha|beta)?\d?)$/;

/** The one `Server` header that tells `trace` anything. */
const KNOWN_SERVER = "llama.cpp";

export function storedForm({ url, server, request, reply, ...rest }: Omit<Exchange, "line">): Omit<Exchange, "line"> {
  return {
    url: url && storedUrl(url),
    ...rest,
    server: server === KNOWN_SERVER ? server : undefined,
    request: mapFields(request, (name, value) => (REQUEST_FIELDS.has(name) ? inner(value) : hashed(name, value))),
    reply: reply && { ...reply, counters: countsIn(reply.counters) as JsonObject },
  };
}

function storedUrl(url: string): string {
  const { origin, pathname } = new URL(url);
  const path = pathOf(pathname);
  const start = ENDPOINT.exec(path)?.index ?? path.length;
  const segments = path.slice(0, start).split("/");
  const prefix = segments.map((segment) => (PLAIN_SEGMENT.test(segment) ? segment : segmentStandIn(segment)));
  return origin + prefix.join("/") + path.slice(start);
}

function inner(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(inner);
  if (!isObject(value)) return value;
  return mapFields(value, (name, field) => {
    if (OPEN_FIELDS.has(name)) return open(field);
    // The `data` of a document is its text. Any other is an image or a file.
    const isKept = INNER_FIELDS.has(name) || (name === "data" && value["type"] === "text");
    return isKept ? inner(field) : hashed(name, field);
  });
}

function open(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(open);
  if (!isObject(value)) return value;
  // In a schema, `api_key: {type: "string"}` describes a credential and holds none.
  const isCredential = (name: string, field: unknown): boolean =>
    CREDENTIAL_NAME.test(name) && !(isObject(field) && "type" in field);
  return mapFields(value, (name, field) => (isCredential(name, field) ? hashed(name, field) : open(field)));
}

function hashed(name: string, value: unknown): unknown {
  if (value === null || typeof value === "boolean") return value;
  // The name decides whether the value counts as an image. In a list, a field called `text` is not taken for a block's.
  const { text, size } = contentOf([{ [name]: value }]);
  return standIn(text, Math.max(0, size - `[{${JSON.stringify(name)}:}]`.length));
}

/** Gateways put more than numbers among the counters. `type` tells the passes of a response apart. */
function countsIn(value: unknown, name = ""): unknown {
  if (Array.isArray(value)) return value.map((item) => countsIn(item));
  if (isObject(value)) return mapFields(value, (key, field) => countsIn(field, key));
  const isKept = typeof value !== "string" || name === "type" || (/Count$/.test(name) && /^\d+$/.test(value));
  return isKept ? value : undefined;
}

function mapFields(object: JsonObject, map: (name: string, value: unknown) => unknown): JsonObject {
  return Object.fromEntries(Object.entries(object).map(([name, value]) => [name, map(name, value)]));
}
