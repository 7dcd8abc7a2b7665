import type { JsonObject } from "./json.js";

/** One request and what came back, from any kind of input. */
export interface Exchange {
  /** Where it starts in its file, from 1. */
  readonly line: number;
  readonly url?: string;
  readonly request: JsonObject;
  readonly reply?: Reply;
  readonly status?: number;
  /** The response's `Server` header. */
  readonly server?: string;
  /** When the request was sent, in milliseconds since 1970. */
  readonly time?: number;
  /** Milliseconds from then until the response began. */
  readonly wait?: number;
  /** Roughly when it was answered. It dates prices and shows long pauses, but is too coarse to order requests by. */
  readonly answered?: number;
}

/** What matters of a response, streamed or not. */
export interface Reply {
  readonly id?: string;
  readonly model?: string;
  /** The token counters, where a blocking response has them: under `usage`, `usageMetadata` or `timings`. */
  readonly counters: JsonObject;
  /** Fingerprints of the model's text and of its tool calls' ids. A request that repeats one continues this one. */
  readonly said: readonly number[];
  /** The provider ran tools of its own, so the counts add up several passes and cover more than the prompt. */
  readonly ranTools?: true;
  /** The body is an error and nothing else. */
  readonly failed?: true;
}

/** A log need not give the status. */
export function hasSucceeded({ status = 200, reply }: Pick<Exchange, "status" | "reply">): boolean {
  return status >= 200 && status < 300 && !reply?.failed;
}

/** A part of an input that cannot be read. Without `line`, the whole file. */
export interface Unreadable {
  readonly line?: number;
  readonly reason: string;
}

/** `other` is well-formed traffic that holds no JSON request, such as a download. */
export type Reading = Exchange | Unreadable | "other";
