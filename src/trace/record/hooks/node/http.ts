// node:http, node:https and node:http2. Responses are seen where Node pushes them, since a listener for `data` would
// start the stream before the program is ready to read.
import { ClientRequest, type IncomingMessage } from "node:http";
import http2, { type ClientHttp2Session, type ClientHttp2Stream } from "node:http2";
import type { Exchange, Exchanges } from "./exchange.js";
import { quietly, subscribe, tap, tapResult } from "./tap.js";

export function observeHttp(exchanges: Exchanges): void {
  const watched = new WeakMap<ClientRequest, Exchange | undefined>();
  const begin = (request: ClientRequest): void => {
    const origin = `${request.protocol}//${String(request.getHeader("host") ?? request.host)}`;
    const exchange = exchanges.begin(request.method, origin, request.path, request.getHeaders());
    watched.set(request, exchange);
    if (exchange) request.once("close", exchange.end);
  };
  for (const name of ["write", "end"]) {
    tap<ClientRequest>(ClientRequest.prototype, name, ([chunk, encoding], request) => {
      if (!watched.has(request)) begin(request);
      watched.get(request)?.sent(chunk, encoding);
    });
  }
  // In spite of its name, this channel reports a response once its headers are in.
  subscribe<{ request: ClientRequest; response: IncomingMessage }>(
    "http.client.response.finish",
    ({ request, response }) => {
      const exchange = watched.get(request);
      if (!exchange) return;
      exchange.answered(response.statusCode ?? 0, response.rawHeaders);
      tap(response, "push", ([chunk]) => (chunk === null ? exchange.end() : exchange.received(chunk)));
    },
  );
}

/** The AWS SDK reaches Bedrock over HTTP/2. */
export function observeHttp2(exchanges: Exchanges): void {
  tapResult<ClientHttp2Session>(http2, "connect", (session, [authority]) => {
    const { origin } = new URL(String(authority));
    tapResult<ClientHttp2Stream>(session, "request", (stream) => {
      const headers = stream.sentHeaders;
      const exchange = exchanges.begin(headers[":method"], origin, String(headers[":path"]), headers);
      if (!exchange) return;
      for (const name of ["write", "end"]) tap(stream, name, ([chunk, encoding]) => exchange.sent(chunk, encoding));
      stream.once(
        "response",
        quietly((answer: http2.IncomingHttpHeaders) => exchange.answered(Number(answer[":status"]), answer)),
      );
      // Node announces the response a tick late, so a short body can be whole before that.
      tap(stream, "push", ([chunk]) => exchange.received(chunk));
      stream.once("close", exchange.end);
    });
  });
}
