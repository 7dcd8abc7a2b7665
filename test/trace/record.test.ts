import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync, statSync } from "node:fs";
import { createServer as createHttp2Server } from "node:http2";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { trace } from "../../src/trace/trace.js";
import { temporaryProject } from "../temporary-project.js";
import { ROOT } from "../package.js";
import { cachelint, start } from "./command.js";
import { sse, startServer } from "./server.js";
import { requestsOf } from "./traffic.js";

const NODE = process.execPath;
/** Set by .ci/python-sdks: an interpreter that has the vendors' packages. */
const PYTHON = process.env.CACHELINT_TEST_PYTHON;
const KEYS = {
  ANTHROPIC_API_KEY: "made-up-anthropic-key",
  OPENAI_API_KEY: "made-up-openai-key",
  GEMINI_API_KEY: "made-up-gemini-key",
};
const READ = { estimated: false, tokens: { read: 700, written: 0, uncached: 300 } };
const BODY = '{"model":"m","messages":[]}';
const POST = `const post = (path = "/v1/messages", body = '${BODY}', headers) =>
  fetch(process.env.SERVER + path, { method: "POST", body, headers }).then((response) => response.text());`;
const EARLIER = '{"cachelint":"recording","version":1}\nold\n';

const node = (script: string) => [NODE, "--input-type=module", "-e", POST + script];
const record = (cwd: string, command: string[], env = {}, output = "out.jsonl") =>
  cachelint(cwd, ["record", "--output", output, "--", ...command], env);
const textIn = (cwd: string, name = "out.jsonl") => readFileSync(join(cwd, name), "utf8");
const traceIn = (cwd: string) => trace({ files: [join(cwd, "out.jsonl")] });

/** Runs the command alone and then recorded, and holds the output and every byte that the servers got to be equal. */
async function recordUnchanged(command: string[], env: object, servers, files = {}) {
  const cwd = temporaryProject(files);
  // These hold the time or a random id.
  const varying = /^(?:x-amz-date|amz-sdk-invocation-id|x-client-request-id|idempotency-key)$/;
  const traffic = () =>
    JSON.stringify(
      servers.flatMap(({ received }) => received.splice(0)),
      (name, value) => (varying.test(name) ? "" : value),
      1,
    ).replace(/Signature=\w+/g, "");
  // botocore spells out a set in its user agent.
  const fixed = { HOME: cwd, PYTHONHASHSEED: "0", ...env };
  const alone = await start(cwd, command[0], command.slice(1), fixed);
  const sent = traffic();
  const recorded = await record(cwd, command, fixed);
  expect(alone, alone.stderr).toMatchObject({ status: 0 });
  expect(recorded).toMatchObject({ status: 0, stdout: alone.stdout });
  expect(traffic()).toBe(sent);
  // All that `record` adds to standard error comes at its end.
  const withoutPid = (text) => text.replace(/\(node:\d+\)/g, "");
  expect(withoutPid(recorded.stderr).slice(0, withoutPid(alone.stderr).length)).toBe(withoutPid(alone.stderr));
  return { cwd, sent, ...recorded };
}

describe("the real SDKs send the same requests to the same servers", () => {
  const twice = (...surfaces) => surfaces.flatMap((surface) => [surface, surface]);
  const VENDORS = twice("anthropic", "openai-chat", "openai-responses", "gemini", "gemini-interactions");
  const BEDROCK = twice("bedrock-converse");

  test.for([
    ["Node", "sdks.mjs", VENDORS],
    ["Python", "sdks.py", VENDORS],
    ["Node", "clouds.mjs", [...twice("openai-chat"), "anthropic", ...BEDROCK, "anthropic", ...BEDROCK, "anthropic"]],
    [
      "Python",
      "clouds.py",
      ["openai-chat", ...Array(3).fill("anthropic"), ...BEDROCK, ...Array(6).fill("anthropic"), "gemini"],
    ],
  ])("%s, %s", async ([language, fixture, surfaces], { skip }) => {
    const program = language === "Node" ? NODE : PYTHON;
    if (!program) skip();
    const servers = [await startServer(), await startServer(undefined, createHttp2Server)];
    const [{ url, env }, { url: HTTP2_SERVER }] = servers;
    const addresses = fixture.startsWith("sdks")
      ? env
      : { SERVER: url, HTTP2_SERVER, AZURE_OPENAI_ENDPOINT: url, AWS_EC2_METADATA_DISABLED: "true" };
    const command = [program, join(ROOT, "test/trace/fixtures", fixture)];
    const { cwd, sent, stdout, stderr } = await recordUnchanged(command, { ...addresses, ...KEYS }, servers);

    expect(stdout).toBe("Hello\n".repeat(surfaces.length));
    expect(stderr).toContain(`Recorded ${surfaces.length} requests in out.jsonl.`);
    expect(stderr).not.toContain("could not be recorded");
    expect(requestsOf(await traceIn(cwd))).toMatchObject(
      surfaces.map((surface) => ({ surface, model: expect.any(String), ...READ })),
    );
    expect(sent).toContain("made-up");
    expect(textIn(cwd)).not.toContain("made-up");
    expect(statSync(join(cwd, "out.jsonl")).mode & 0o777).toBe(0o600);
  });
});

describe("the program is left as it is", () => {
  // SDKs choose their host, and even their request, by whether a base URL is set.
  test("its environment gains the hooks and nothing else", async () => {
    const env = { NODE_OPTIONS: "--no-deprecation", PYTHONPATH: "lib", HTTPS_PROXY: (await startServer()).url };
    const { stdout } = await record(temporaryProject({}), [NODE, "-p", "JSON.stringify(process.env)"], env);
    expect(JSON.parse(stdout)).toEqual({
      ...env,
      PATH: process.env.PATH,
      CACHELINT_RECORD: expect.any(String),
      NODE_OPTIONS: expect.stringMatching(/^--require ".*" --no-deprecation$/),
      PYTHONPATH: expect.stringMatching(/python[:;]lib$/),
    });
  });

  test("CommonJS runs its callbacks in the same order", async () => {
    const files = { "main.cjs": "Promise.resolve().then(() => console.log(2)); process.nextTick(console.log, 1);" };
    expect((await recordUnchanged([NODE, "main.cjs"], {}, [], files)).stdout).toBe("1\n2\n");
  });

  test("a response that is read late, and the calls of workers and child processes, are whole", async () => {
    const server = await startServer();
    const script = `
      import { execFileSync } from "node:child_process";
      import { once } from "node:events";
      import { request } from "node:http";
      import { setTimeout } from "node:timers/promises";
      import { Worker } from "node:worker_threads";
      const asked = request(process.env.SERVER + "/v1/messages", { method: "POST" });
      asked.write(Buffer.from('${BODY}'.slice(0, 5)).toString("hex"), "hex");
      asked.end('${BODY}'.slice(5));
      const [response] = await once(asked, "response");
      await setTimeout(20);
      console.log(String(await response.toArray()));
      await once(new Worker("./other.cjs"), "exit");
      execFileSync(process.execPath, ["other.cjs"]);`;
    const files = { "main.mjs": script, "other.cjs": `${POST} post();` };
    const { cwd, stdout } = await recordUnchanged([NODE, "main.mjs"], { SERVER: server.url }, [server], files);
    expect(stdout).toContain("Hello");
    expect(requestsOf(await traceIn(cwd))).toMatchObject([READ, READ, READ]);
  });

  const URLLIB = `import os, urllib.request
def post(body=b'${BODY}', **headers):
    return urllib.request.urlopen(urllib.request.Request(os.environ["SERVER"] + "/v1/messages", body, headers))
`;
  const hasPython = spawnSync("python3", ["-V"]).status === 0;

  test.runIf(hasPython).each([
    ["its own sitecustomize", { "lib/sitecustomize.py": "print('mine')" }, "mine\n"],
    ["no sitecustomize", {}, ""],
  ])("python3 with %s sees the same path and modules", async (_, files, opening) => {
    const server = await startServer();
    const script = `import sys
print(sys.path, sys.modules.get("sitecustomize"), "json" in sys.modules)
${URLLIB}print(type(sys.modules["http.client"].__loader__), post().read(), post(iter([b'${BODY}'])).read())`;
    const env = { SERVER: server.url, PYTHONPATH: "lib" };
    const { cwd, stdout } = await recordUnchanged(["python3", "-c", script], env, [server], files);
    expect(stdout.slice(0, opening.length + 1)).toBe(`${opening}[`);
    expect(requestsOf(await traceIn(cwd))).toMatchObject([READ, READ]);
  });

  const usage = { input_tokens: 300, cache_read_input_tokens: 700 };
  test.for([
    [
      "node",
      node(`const { body } = await fetch(process.env.SERVER + "/v1/messages", { method: "POST", body: '${BODY}' });
        await body.getReader().read();
        process.exit(0);`),
    ],
    ["python3", ["python3", "-c", `${URLLIB}response = post()\nresponse.read1()`]],
  ])("%s gets a stream as it comes, and may exit in the middle of it", async ([name, command], { skip }) => {
    if (name === "python3" && !hasPython) skip();
    const server = await startServer((_, response) => response.write(sse([{ message: { usage } }])));
    const { cwd } = await recordUnchanged(command, { SERVER: server.url }, [server]);
    expect(requestsOf(await traceIn(cwd))).toMatchObject([READ]);
  });

  const CLEAR = "process.env.TMPDIR, { recursive: true }";
  test.for([
    ["node", node(`(await import("node:fs")).rmSync(${CLEAR}); console.log(await post())`)],
    ["python3", ["python3", "-c", `${URLLIB}import shutil\nshutil.rmtree(os.environ["TMPDIR"])\nprint(post().read())`]],
  ])("%s goes on when the hook cannot write", async ([name, command], { skip }) => {
    if (name === "python3" && !hasPython) skip();
    const env = { SERVER: (await startServer()).url, TMPDIR: temporaryProject({}) };
    expect(await record(temporaryProject({}), command, env)).toMatchObject({
      status: 0,
      stdout: expect.stringContaining("Hello"),
      stderr: expect.stringContaining("warning: the run could not be recorded"),
    });
  });

  const KEY = "made-up-key-in-a-header";
  const QUOTING = `{"model":"m","messages":[{"role":"user","content":"Use ${KEY}."}]}`;
  test.for([
    ["node", node(`await post(undefined, '${QUOTING}', { Authorization: "Bearer ${KEY}" })`)],
    ["python3", ["python3", "-c", `${URLLIB}post(b'${QUOTING}', Authorization="Bearer ${KEY}").read()`]],
  ])(
    "%s sends a prompt that quotes the request's key, and the recording lacks it",
    async ([name, command], { skip }) => {
      if (name === "python3" && !hasPython) skip();
      const server = await startServer();
      const { cwd, sent } = await recordUnchanged(command, { SERVER: server.url }, [server]);
      expect([sent, textIn(cwd)]).toEqual([
        expect.stringContaining(`Use ${KEY}.`),
        expect.stringContaining("Use [redacted]."),
      ]);
    },
  );

  test.each([
    ["await post(); process.exit(7)", 7],
    ['await post(); process.kill(process.pid, "SIGTERM")', 143],
  ])("the exit code is that of: %s", async (script, code) => {
    const { status, stderr } = await record(temporaryProject({}), node(script), { SERVER: (await startServer()).url });
    expect([status, stderr]).toEqual([code, "Recorded 1 request in out.jsonl.\n"]);
  });

  test("a signal is passed on", async () => {
    const script = 'process.on("SIGTERM", () => process.exit(9)); console.log("ready"); setTimeout(() => {}, 50000)';
    const run = record(temporaryProject({}), node(script));
    await once(run.child.stdout, "data");
    run.child.kill("SIGTERM");
    expect((await run).status).toBe(9);
  });

  test.runIf(existsSync("/dev/full"))("a full disk fails no request", async () => {
    const env = { SERVER: (await startServer()).url };
    expect(await record(temporaryProject({}), node("console.log(await post())"), env, "/dev/full")).toMatchObject({
      status: 0,
      stdout: expect.stringContaining("Hello"),
      stderr: expect.stringContaining("no space left"),
    });
  });
});

describe("what is recorded", () => {
  test("only calls to a model, and nothing stays in the temporary folder", async () => {
    const { url, received } = await startServer((_, response) => response.end("{}"));
    const cwd = temporaryProject({});
    const TMPDIR = join(cwd, "tmp");
    mkdirSync(TMPDIR);
    const script = `await post("/login"); await post("/v1/messages/count_tokens");
      await post("/channels/1/messages", '{"messages":["private"]}');`;
    const { stderr } = await record(cwd, node(script), { SERVER: url, TMPDIR });
    expect(stderr).toContain("no call to a model was seen");
    expect([received.length, textIn(cwd).split("\n").length, readdirSync(TMPDIR)]).toEqual([3, 2, []]);
  });

  test("a request that a kill cuts off is counted", async () => {
    const { url } = await startServer((_, response) => response.flushHeaders());
    const script = `await fetch(process.env.SERVER + "/v1/messages", { method: "POST", body: '${BODY}' });
      process.kill(process.pid, "SIGKILL");`;
    const { stderr } = await record(temporaryProject({}), node(script), { SERVER: url });
    expect(stderr).toContain("warning: 1 request could not be recorded");
  });
});

describe("the output", () => {
  test.each([
    ["a mistyped script", [NODE, "typo.mjs"], 1, "out.jsonl still holds the earlier recording"],
    ["a mistyped program", ["no-such-command"], 2, "error: cannot run no-such-command: no such command"],
    ["a refused key", node("await post()"), 0, "1 request failed, and none succeeded"],
  ])("an earlier recording outlasts %s", async (_, command, code, text) => {
    const { url } = await startServer((_, response) => response.writeHead(401).end());
    const cwd = temporaryProject({ "out.jsonl": EARLIER });
    const { status, stderr } = await record(cwd, command, { SERVER: url });
    expect([status, stderr, textIn(cwd)]).toEqual([code, expect.stringContaining(text), EARLIER]);
  });

  test("an answered request replaces it, with the failed ones before, and makes it private", async () => {
    const statuses = [429, 200];
    const { url } = await startServer((_, response) => response.writeHead(statuses.shift()).end("{}"));
    const cwd = temporaryProject({ "out.jsonl": EARLIER });
    await record(cwd, node("await post(); await post()"), { SERVER: url });
    expect(await traceIn(cwd)).toMatchObject({ totals: { requests: 1 }, coverage: { failed: 1 }, skipped: [] });
    expect(statSync(join(cwd, "out.jsonl")).mode & 0o777).toBe(0o600);
  });

  test("it can be read during the run, and a second recorder is refused before its command starts", async () => {
    const env = { SERVER: (await startServer()).url };
    const cwd = temporaryProject({});
    const first = record(cwd, node("await post(); await process.stdin.toArray(); await post()"), env);
    await vi.waitFor(async () => expect((await traceIn(cwd)).totals.requests).toBe(1), { timeout: 30_000 });
    const second = await record(cwd, node("console.log(await post())"), env);
    first.child.stdin.end();
    await first;
    expect(second).toEqual({ status: 2, stdout: "", stderr: expect.stringContaining("another cachelint is writing") });
    expect(await traceIn(cwd)).toMatchObject({ totals: { requests: 2 }, skipped: [] });
  });

  test.each([
    ["agent.py", "x = 1\n", 0o644, "source file"],
    ["__init__.py", "", 0o644, "source file"],
    ["notes.jsonl", "{}\n", 0o644, "is not a recording"],
    ["kept.jsonl", EARLIER, 0o444, "read-only"],
  ])("%s is left alone", async (name, text, mode, cause) => {
    const cwd = temporaryProject({ [name]: text });
    chmodSync(join(cwd, name), mode);
    const run = await record(cwd, node("console.log('ran')"), {}, name);
    expect(run).toEqual({ status: 2, stdout: "", stderr: expect.stringContaining(cause) });
    expect([textIn(cwd, name), statSync(join(cwd, name)).mode & 0o777]).toEqual([text, mode]);
  });
});
