import type { Part, Request } from "../prompts/request.js";
import { keyOf } from "./arrivals.js";
import type { Send } from "./sends.js";

/** One place that sends a request, as each calling context sees it. */
export interface Sender {
  readonly send: Send;
  readonly requests: readonly Request[];
}

export function sendersOf(requests: readonly Request[], sends: readonly Send[]): Sender[] {
  const senders = new Map(sends.map((send) => [keyOf(send.at), { send, requests: [] as Request[] }]));
  for (const request of requests) {
    if (request.kind === "call" || request.kind === "body") senders.get(keyOf(request.at))?.requests.push(request);
  }
  return [...senders.values()].filter((sender) => sender.requests.length > 0);
}

export function isMarked({ parts, automaticMarker }: Request): boolean {
  return automaticMarker !== undefined || parts.some(({ kind }) => kind === "marker");
}

/** The text that opens every request from this place. Tools of unknown size are taken to stay the same. */
export function fixedPrefix({ parts }: Request): Part[] {
  const isSteady = ({ kind, rate, section }: Part): boolean =>
    kind !== "history" &&
    (["constant", "process", "day"].includes(rate) || (section === "tools" && rate === "unknown"));
  const end = parts.findIndex((part) => !isSteady(part));
  return parts.slice(0, end < 0 ? undefined : end).filter(({ kind }) => kind === "text");
}

export function tokensOf(parts: readonly Part[]): number {
  return Math.round(parts.reduce((sum, { tokens }) => sum + tokens, 0));
}

export function largestOf(parts: readonly Part[]): Part | undefined {
  return parts.toSorted((a, b) => b.tokens - a.tokens)[0];
}

/** An estimate as people write it: two significant digits. */
export function about(tokens: number): string {
  return `about ${Number(tokens.toPrecision(2)).toLocaleString("en-US")} tokens`;
}
