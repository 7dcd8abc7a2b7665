// One HTTP request through the `openai` package, and what came of it. The remarks on the SDK hold for its 6.49.0.
import { APIConnectionError, APIConnectionTimeoutError, APIError, type OpenAI } from "openai";
import type { ChatCompletion, ChatCompletionAssistantMessageParam } from "openai/resources/chat/completions";
import type { GuardTokens } from "../findings/guard.js";
import { parseAnswer, type Answer } from "./answer.js";
import { NO_TOKENS } from "./budget.js";
import type { Lookup } from "./lookups.js";
import type { Settings } from "./options.js";
import type { RequestBody } from "./prompt.js";
import { createClient, fetchThrough } from "./transport.js";

export interface Failure {
  readonly failure: string;
  /** The HTTP status, or 0 where no connection was made. */
  readonly status?: number;
  /** How long the server asked to be left alone. */
  readonly retryAfterMs?: number;
}

/** The model wants to see more before it answers. */
export interface ToolCalls {
  /** As it came, since some servers need their own fields back, such as the model's reasoning. */
  readonly message: ChatCompletionAssistantMessageParam;
  readonly calls: readonly { readonly id: string; readonly lookup: Lookup }[];
}

/** `used` is undefined where the server may have spent tokens and did not say how many. */
export type Reply = ({ readonly answer: Answer } | ToolCalls | Failure) & { readonly used: GuardTokens | undefined };

export class Endpoint {
  private constructor(
    private readonly settings: Settings,
    private readonly client: OpenAI,
  ) {}

  static async open(settings: Settings): Promise<Endpoint> {
    const { baseUrl, apiKey, bounds, proxy } = settings;
    const options = {
      fetch: proxy === undefined ? undefined : await fetchThrough(proxy),
      baseURL: baseUrl,
      // The constructor demands a key, which a local server does not. A null header is the SDK's way to send none.
      apiKey: apiKey ?? "none",
      defaultHeaders: apiKey ? {} : { Authorization: null },
      adminAPIKey: null,
      // The SDK's retries would escape the count of calls, and sleep for any Retry-After with no regard for a signal.
      maxRetries: 0,
      timeout: Math.ceil(bounds.callTimeout * 1000),
      // With OPENAI_LOG set it would write into the report on standard output.
      logLevel: "off",
      // The code goes to the endpoint that the user named, and nowhere else.
      fetchOptions: { redirect: "manual" },
    } as const;
    return new Endpoint(settings, createClient(options, settings));
  }

  async send(body: RequestBody, deadline: AbortSignal): Promise<Reply> {
    const { callTimeout } = this.settings.bounds;
    // The SDK's own time-out ends when the headers arrive, so it would wait for ever on a body that stalls.
    const call = new AbortController();
    const abort = (): void => call.abort();
    const timer = setTimeout(abort, callTimeout * 1000);
    deadline.addEventListener("abort", abort);
    if (deadline.aborted) abort();
    try {
      return replyOf(await this.client.chat.completions.create(body, { signal: call.signal }));
    } catch (error) {
      const isLate = call.signal.aborted || error instanceof APIConnectionTimeoutError;
      return isLate ? { failure: `no answer within ${callTimeout} s`, used: undefined } : failureOf(error);
    } finally {
      clearTimeout(timer);
      deadline.removeEventListener("abort", abort);
    }
  }
}

/** The SDK checks nothing: a proxy's web page arrives as a string, and an empty body as undefined. */
function replyOf(completion: Partial<ChatCompletion> | null | undefined): Reply {
  const used = usageOf(completion?.usage);
  const { message, finish_reason: finish } = completion?.choices?.[0] ?? {};
  if (finish === "content_filter" || message?.refusal) return { failure: "the model refused to answer", used };
  if (!message) return { failure: "the reply is no chat completion", used };
  if (finish === "length") return { failure: "the answer was cut off (--guard-max-output-tokens)", used };
  if (Array.isArray(message.tool_calls) && message.tool_calls.length > 0) {
    return { message: { ...message, role: "assistant" }, calls: message.tool_calls.map(callOf), used };
  }
  const answer = parseAnswer(textOf(message.content));
  return answer ? { answer, used } : { failure: "the answer is not the JSON that was asked for", used };
}

/** Some compatible servers give the arguments as an object. */
function callOf(call: unknown): ToolCalls["calls"][number] {
  const { id, function: called } = Object(call) as Record<string, unknown>;
  const { name, arguments: given = {} } = Object(called) as Record<string, unknown>;
  return {
    id: String(id),
    lookup: { tool: String(name), input: typeof given === "string" ? given : JSON.stringify(given) },
  };
}

/** Some compatible servers give a list of parts. */
function textOf(content: unknown): string {
  if (!Array.isArray(content)) return typeof content === "string" ? content : "";
  return content.map((part) => (part?.type === "text" ? part.text : "")).join("");
}

function usageOf(usage: ChatCompletion["usage"]): GuardTokens | undefined {
  const count = (value: unknown): number => (Number.isSafeInteger(value) ? Math.max(0, value as number) : 0);
  const input = count(usage?.prompt_tokens);
  if (input === 0) return undefined;
  return { input, cached: count(usage?.prompt_tokens_details?.cached_tokens), output: count(usage?.completion_tokens) };
}

function failureOf(error: unknown): Reply {
  if (error instanceof APIConnectionError) {
    return { failure: `the connection failed (${rootCause(error)})`, status: 0, used: NO_TOKENS };
  }
  if (!(error instanceof APIError) || error.status === undefined) {
    return { failure: "the reply is broken or is not JSON", used: undefined };
  }
  const headers = error.headers as Headers | undefined;
  const after = headers?.get("retry-after") ?? "";
  const waits = [
    parseFloat(headers?.get("retry-after-ms") ?? ""),
    parseFloat(after) * 1000,
    Date.parse(after) - Date.now(),
  ];
  return {
    failure: `HTTP ${error.message.replace(" status code (no body)", "")}`,
    status: error.status as number,
    retryAfterMs: waits.find(Number.isFinite),
    used: NO_TOKENS,
  };
}

function rootCause(error: Error): string {
  if (error.cause instanceof Error) return rootCause(error.cause);
  // A proxy's refusal has the code of any aborted request, and only its message gives the status.
  const { code, message } = error as NodeJS.ErrnoException;
  return code === undefined || code === "UND_ERR_ABORTED" ? message : code;
}
