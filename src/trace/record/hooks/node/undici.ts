// `fetch` and every copy of undici, bundled or not, announce their requests on the same diagnostics channels.
import type { Exchange, Exchanges, RawHeaders } from "./exchange.js";
import { subscribe, tap } from "./tap.js";

interface Request {
  readonly method: string;
  readonly origin: string | URL;
  readonly path: string;
  /** Before undici 6, the text of the header lines. */
  readonly headers: RawHeaders | string;
}

interface Message {
  readonly request: Request;
  readonly response: { readonly statusCode: number; readonly headers: RawHeaders };
  readonly chunk: unknown;
}

export function observeUndici(exchanges: Exchanges): void {
  const watched = new WeakMap<Request, Exchange>();
  const on = (event: string, observer: (exchange: Exchange, message: Message) => void): void =>
    subscribe<Message>(`undici:request:${event}`, (message) => {
      const exchange = watched.get(message.request);
      if (exchange) observer(exchange, message);
    });

  subscribe<Message>("undici:request:create", ({ request }) => {
    const { method, origin, path, headers } = request;
    const listed = typeof headers === "string" ? headers.split(/: |\r\n/) : headers;
    const exchange = exchanges.begin(method, String(origin).replace(/\/$/, ""), path, listed);
    if (!exchange) return;
    watched.set(request, exchange);
    if (!hasOwnChunks(request)) return;
    tap(request, "onBodySent", ([chunk]) => exchange.sent(chunk));
    tap(request, "onData", ([chunk]) => exchange.received(chunk));
  });
  on("bodyChunkSent", (exchange, { request, chunk }) => hasOwnChunks(request) || exchange.sent(chunk));
  on("bodyChunkReceived", (exchange, { request, chunk }) => hasOwnChunks(request) || exchange.received(chunk));
  on("headers", (exchange, { response }) => exchange.answered(response.statusCode, response.headers));
  on("trailers", (exchange) => exchange.end());
  on("error", (exchange) => exchange.end());
}

/** The channels for chunks came during undici 7. Until version 8, the request's own methods are given them. */
function hasOwnChunks(request: Request): boolean {
  return "onData" in request;
}
