import { readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { loadTable } from "../../src/capabilities/table.js";
import { fingerprint, standIn } from "../../src/trace/hashes.js";
import { valueAt } from "../../src/trace/json.js";
import { HEADER } from "../../src/trace/record/format.js";
import { RecordingReader } from "../../src/trace/record/reader.js";
import { Recorder } from "../../src/trace/record/recorder.js";
import { storedForm } from "../../src/trace/record/stored.js";
import { RecordingWriter } from "../../src/trace/record/writer.js";
import { trace } from "../../src/trace/trace.js";
import { temporaryProject } from "../temporary-project.js";
import {
  ANTHROPIC,
  at,
  claude,
  gpt,
  history,
  jsonLines,
  OPENAI,
  POLICY,
  prose,
  requestsOf,
  START,
  traceOf,
  traceText,
  turns,
} from "./traffic.js";

function recording(requests) {
  const writer = new RecordingWriter();
  return jsonLines([HEADER]) + requests.map((request) => writer.encode({ request })).join("");
}

function replayed(text: string) {
  const reader = new RecordingReader();
  return text
    .trimEnd()
    .split("\n")
    .slice(1)
    .flatMap((line, index) => reader.read(JSON.parse(line), index)?.request ?? []);
}

test("any requests come back as they were sent", () => {
  const text = fc
    .array(fc.constantFrom("a", "\n", "\r\n", "\ud800", prose("x", 70), prose("y", 300)))
    .map((pieces) => pieces.join(""));
  const key = fc.constantFrom("$block", "$list", "$text", "$$", "$ref", "__proto__", "messages", "b", "a");
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      text,
      fc.jsonValue({ maxDepth: 1 }),
      fc.array(tie("value"), { maxLength: 6 }),
      fc.dictionary(key, tie("value")),
    ),
  }));
  fc.assert(
    fc.property(fc.array(fc.dictionary(key, value), { maxLength: 4 }), (requests) => {
      const twice = [...requests, ...requests];
      expect(JSON.stringify(replayed(recording(twice)))).toBe(JSON.stringify(twice));
    }),
    { seed: 7, numRuns: 100 },
  );
});

test.each([
  ["a moving marker", (turn) => claude(history(turn, "orders", 100))],
  ["a clock ahead of the history", (turn) => gpt(history(turn, "orders", 100), { system: `Now: ${turn}\n${POLICY}` })],
  [
    "the history in one string",
    (turn) => ({
      model: "gpt-5",
      input: history(turn, "orders", 100)
        .map(({ content }) => content)
        .join("\n"),
    }),
  ],
])("200 turns with %s take room in proportion to the distinct text", (_, request) => {
  const requests = turns(200, request);
  const [half, whole] = [recording(requests.slice(0, 100)), recording(requests)];
  expect(whole.length).toBeLessThan(2.2 * half.length);
  expect(whole.length).toBeLessThan(3 * JSON.stringify(requests.at(-1)).length);
  expect(replayed(whole).at(-1)).toEqual(requests.at(-1));
});

test("a recording traces as its requests do, also when joined to another", async () => {
  const [first, second] = ["orders", "refunds"].map((topic) =>
    turns(4, (turn) => claude(history(turn, topic), { system: `Now: 10:0${turn}\n${POLICY}` })),
  );
  expect((await traceText(recording(first) + recording(second))).totals).toEqual(
    (await traceOf([...first, ...second])).totals,
  );
});

test("whichever line is broken, it is named and costs one request at most", async () => {
  const lines = recording(turns(6, (turn) => gpt(history(turn, "orders", 10), { system: prose("a", 300) })))
    .trimEnd()
    .split("\n");
  for (const [index, line] of lines.entries()) {
    const { totals, skipped } = await traceText(lines.with(index, line.slice(0, line.length / 2)).join("\n"));
    expect([skipped[0].line, totals.requests >= 5], line).toEqual([index + 1, true]);
  }
});

/** What `record` writes for these exchanges. */
async function recorded(entries) {
  const path = join(temporaryProject({}), "out.jsonl");
  const recorder = await Recorder.open(path);
  const bytes = (body) => Buffer.from(JSON.stringify(body));
  for (const [index, { url = ANTHROPIC, status = 200, request, response = {}, server }] of entries.entries()) {
    recorder.add({
      url,
      time: START + 1000 * index,
      status,
      server,
      request: bytes(request),
      response: bytes(response),
    });
  }
  await recorder.close();
  expect(recorder).toMatchObject({ recorded: entries.length, missed: 0 });
  return readFileSync(path, "utf8");
}

test("no credential is stored, wherever it travels", async () => {
  const request = {
    ...claude([
      { role: "user", content: [{ type: "image", source: { type: "url", url: "https://x.test/a?sig=s3cret" } }] },
      { role: "assistant", content: [{ type: "tool_use", id: "1", name: "call", input: { api_key: "s3cret" } }] },
      { role: "user", content: "Hi", tenant: "s3cret" },
    ]),
    mcp_servers: [{ authorization_token: "s3cret" }],
    metadata: { name: "s3cret" },
    pin: 73737373,
    tools: [
      { type: "mcp", server_url: "https://x.test/s3cret/mcp", headers: { "X-Team": "s3cret" } },
      { retrieval: { authConfig: { apiKeyString: "s3cret" } } },
      { name: "call", input_schema: { properties: { api_key: { type: "string" } } } },
    ],
  };
  const response = { content: [{ text: "s3cret" }], usage: { input_tokens: 1, billed_to: "s3cret" } };
  const text = await recorded([
    { url: "https://me:s3cret@gateway.test/s3cret/v1/messages?code=s3cret", request, response, server: "s3cret" },
    { request, status: 401, response: { error: { message: "s3cret*** is wrong" } } },
  ]);
  expect(text).not.toMatch(/s3cret|73737373/);
  expect(replayed(text)[0].tools[2]).toEqual(request.tools[2]);
});

test("a field of any name is hashed, at the top and in a message, a block or a tool", () => {
  fc.assert(
    fc.property(
      fc.stringMatching(/^x[\w-]{0,12}$/),
      fc.constantFrom("s3cret", ["s3cret"], { text: "s3cret" }),
      (name, value) => {
        const extra = { [name]: value };
        const messages = [{ role: "user", content: [{ type: "text", text: "Hi", ...extra }], ...extra }];
        const request = { messages, tools: [{ function: extra, ...extra }], thinking: extra, ...extra };
        expect(JSON.stringify(storedForm({ request }))).not.toContain("s3cret");
      },
    ),
    { seed: 7, numRuns: 30 },
  );
});

test("every setting that the table says loses the cache is still seen to change", () => {
  const table = loadTable({ asOf: "2026-12-01" });
  const keys = [...table.surfaces(), ...table.allModels()].flatMap(({ changes }) =>
    [...changes].filter(([, { value }]) => value !== "nothing").map(([key]) => key.split(".")),
  );
  expect(keys.length).toBeGreaterThan(10);
  for (const path of keys) {
    const stored = (value) => storedForm({ request: path.reduceRight((inner, key) => ({ [key]: inner }), value) });
    expect(valueAt(stored("a").request, ...path), path.join(".")).not.toEqual(valueAt(stored("b").request, ...path));
  }
});

describe("a recording is judged as the traffic itself", () => {
  const image = (letter) => ({ type: "image", source: { type: "base64", data: letter.repeat(5000) } });
  const shown = (block, turn) => claude([{ role: "user", content: [block] }, ...history(turn + 1).slice(1)]);
  const tools = (turn) => [{ type: "mcp", server_url: "https://x.test/mcp", authorization: `token-${turn}` }];
  const gemini = (turn) => ({ systemInstruction: { parts: [{ text: `10:0${turn} ${POLICY}` }] }, contents: "Hi" });

  test.each([
    ["a clock", ANTHROPIC, (turn) => claude(history(turn), { system: `Now: 10:0${turn}\n${POLICY}` }), 1],
    ["an image that stays", ANTHROPIC, (turn) => shown(image("A"), turn), 0],
    ["an image that changes", ANTHROPIC, (turn) => shown(image("ABC"[turn]), turn), 1],
    ["a long block of a new kind", ANTHROPIC, (turn) => shown({ type: "new", body: prose("x", 2000) }, turn), 0],
    ["a token that rotates", OPENAI, (turn) => gpt(history(turn), { tools: tools(turn) }), 0],
    ["a cache key", OPENAI, (turn) => gpt(history(turn), { prompt_cache_key: `key ${turn}` }), 1],
    [
      "a surface that its path names",
      "https://api.minimax.io/anthropic/v1/messages",
      (turn) => claude(history(turn)),
      0,
    ],
    [
      "a model that its path names",
      "https://us-east5-aiplatform.googleapis.com/v1/projects/p/publishers/google/models/gemini-2.5-flash:generateContent",
      gemini,
      1,
    ],
  ])("%s", async (_, url, request, causes) => {
    const entries = turns(3, (turn) => at(turn, request(turn), { url }));
    const [stored, plain] = [await traceText(await recorded(entries)), await traceOf(entries)];
    const verdicts = (result) => requestsOf(result).map(({ surface, model, miss }) => [surface, model, miss?.cause]);
    expect([verdicts(stored), stored.causes.length]).toEqual([verdicts(plain), causes]);
    expect(stored.totals.tokens.read).toBeCloseTo(plain.totals.tokens.read, -2);
  });

  test("a gateway that the configuration names by its path", async () => {
    const text = await recorded([{ url: "https://gateway.test/Claude/v1/messages", request: claude(history(0)) }]);
    const overrides = [
      {
        version: 1,
        surfaces: { ours: { extends: "anthropic", platform: "anthropic", hosts: ["gateway.test/claude"] } },
      },
    ];
    const result = await trace({ files: [join(temporaryProject({ text }), "text")], overrides });
    expect([/\/claude\//i.test(text), requestsOf(result)[0].surface]).toEqual([false, "ours"]);
  });
});

test("the hashes in a recording never change", () => {
  expect([fingerprint("Hello"), standIn("Hello", 5)]).toMatchInlineSnapshot(`
    [
      8725671957198428,
      "[hash holfodbj, size 5]",
    ]
  `);
});
