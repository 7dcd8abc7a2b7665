// A loopback server that answers in the wire formats of Anthropic, OpenAI, Gemini and Bedrock. Every answer says "Hello"
// and reports 700 of 1,000 input tokens as read.
import { once } from "node:events";
import { createServer } from "node:http";
import { crc32, gzipSync } from "node:zlib";
import { onTestFinished } from "vitest";

export const sse = (events) =>
  events.map((event) => `${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`).join("");

export function awsFrame(type: string, payload: object) {
  const uint32 = (value) => Buffer.from(value.toString(16).padStart(8, "0"), "hex");
  const header = ([name, value]) =>
    Buffer.from(`${String.fromCharCode(name.length)}${name}\x07\x00${String.fromCharCode(value.length)}${value}`);
  const headers = Buffer.concat(Object.entries({ ":event-type": type, ":message-type": "event" }).map(header));
  const body = Buffer.from(JSON.stringify(payload));
  const prelude = Buffer.concat([uint32(16 + headers.length + body.length), uint32(headers.length)]);
  const frame = Buffer.concat([prelude, uint32(crc32(prelude)), headers, body]);
  return Buffer.concat([frame, uint32(crc32(frame))]);
}

function answer(path: string) {
  const text = "Hello";
  if (/\/messages|\/invoke|:rawPredict/.test(path)) {
    const usage = { input_tokens: 300, cache_read_input_tokens: 700, cache_creation_input_tokens: 0, output_tokens: 1 };
    const message = { id: "msg_1", type: "message", role: "assistant", model: "claude-sonnet-5", usage };
    const stream = [
      { type: "message_start", message: { ...message, content: [] } },
      { type: "content_block_start", index: 0, content_block: { type: "text", text: "" } },
      { type: "content_block_delta", index: 0, delta: { type: "text_delta", text } },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason: "end_turn" }, usage: { output_tokens: 1 } },
      { type: "message_stop" },
    ];
    return { whole: { ...message, content: [{ type: "text", text }] }, stream: sse(stream) };
  }
  if (path.includes("/chat/completions")) {
    const usage = { prompt_tokens: 1000, prompt_tokens_details: { cached_tokens: 700 }, completion_tokens: 1 };
    const stream = `${sse([{ choices: [{ index: 0, delta: { content: text } }] }, { choices: [], usage }])}data: [DONE]\n\n`;
    return { whole: { choices: [{ index: 0, message: { role: "assistant", content: text } }], usage }, stream };
  }
  if (path.includes("/responses")) {
    const usage = { input_tokens: 1000, input_tokens_details: { cached_tokens: 700 }, output_tokens: 1 };
    const response = {
      id: "resp_1",
      object: "response",
      output: [{ type: "message", role: "assistant", content: [{ type: "output_text", text }] }],
      usage,
    };
    return {
      whole: response,
      stream: sse([
        { type: "response.output_text.delta", delta: text },
        { type: "response.completed", response },
      ]),
    };
  }
  if (path.includes("/converse")) {
    const usage = { inputTokens: 300, cacheReadInputTokens: 700, outputTokens: 1, totalTokens: 1001 };
    const stream = Buffer.concat([
      awsFrame("contentBlockDelta", { contentBlockIndex: 0, delta: { text } }),
      awsFrame("metadata", { usage }),
    ]);
    return {
      whole: { output: { message: { role: "assistant", content: [{ text }] } }, stopReason: "end_turn", usage },
      stream,
    };
  }
  if (path.includes("/interactions")) {
    const usage = { total_input_tokens: 1000, total_cached_tokens: 700, total_output_tokens: 1 };
    const interaction = { id: "int_1", status: "completed", usage };
    return {
      whole: { ...interaction, steps: [{ type: "model_output", content: [{ type: "text", text }] }] },
      stream: sse([
        { event_type: "step.start", index: 0, step: { type: "model_output" } },
        { event_type: "step.delta", index: 0, delta: { type: "text", text } },
        { event_type: "interaction.completed", interaction },
      ]),
    };
  }
  const whole = {
    candidates: [{ content: { role: "model", parts: [{ text }] } }],
    usageMetadata: { promptTokenCount: 1000, cachedContentTokenCount: 700 },
  };
  return { whole, stream: sse([whole]) };
}

function provider(request, response, body: string) {
  const { whole, stream } = answer(request.url);
  if (/stream/.test(request.url) || /"stream": ?true/.test(body)) {
    const type = Buffer.isBuffer(stream) ? "application/vnd.amazon.eventstream" : "text/event-stream";
    return response.writeHead(200, { "content-type": type }).end(stream);
  }
  const gzip = /gzip/.test(request.headers["accept-encoding"] ?? "");
  response.writeHead(200, { "content-type": "application/json", ...(gzip && { "content-encoding": "gzip" }) });
  response.end(gzip ? gzipSync(JSON.stringify(whole)) : JSON.stringify(whole));
}

/** It lasts as long as the running test. `env` points every SDK at it. */
export async function startServer(handle = provider, create = createServer) {
  const received = [];
  const server = create(async (request, response) => {
    const body = Buffer.concat(await request.toArray()).toString();
    received.push({ url: request.url, headers: request.headers, body });
    handle(request, response, body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    server.closeAllConnections?.();
  });
  const url = `http://127.0.0.1:${server.address().port}`;
  return {
    server,
    url,
    received,
    env: { ANTHROPIC_BASE_URL: url, OPENAI_BASE_URL: `${url}/v1`, GOOGLE_GEMINI_BASE_URL: url },
  };
}
