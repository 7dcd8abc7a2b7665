import { execFileSync } from "node:child_process";
import { once } from "node:events";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { Worker } from "node:worker_threads";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { expandLong } from "../../corpus/tools/case-file.js";
import { AGENT, UNMARKED } from "../changes/samples.js";
import { temporaryProject } from "../temporary-project.js";
import { ACTION, runAction } from "./runner.js";

const BOT = expandLong(`import anthropic
from datetime import datetime

def ask(messages):
    text = f"Now: {datetime.now()} @LONG@"
    system = [{"type": "text", "text": text, "cache_control": {"type": "ephemeral"}}]
    return anthropic.Anthropic().messages.create(model="claude-sonnet-5-5", system=system, messages=messages)
`);

const temp = realpathSync(mkdtempSync(join(tmpdir(), "cachelint-runner-")));
const run = (workspace, options = {}) => runAction({ workspace, temp, ...options });
const uris = ({ results }) => results.map(({ locations }) => locations[0].physicalLocation.artifactLocation.uri).sort();
const annotations = ({ commands }) => commands.filter((line) => line.startsWith("::warning "));

beforeAll(() => {
  mkdirSync(join(temp, "bin"));
  for (const tool of ["bash", "sh", "git"]) {
    symlinkSync(execFileSync("which", [tool], { encoding: "utf8" }).trim(), join(temp, "bin", tool));
  }
});
afterAll(() => rmSync(temp, { recursive: true, force: true }));

test("in a Python repository it uploads and summarises, then fails", { timeout: 600_000 }, () => {
  const workspace = temporaryProject({ "bot.py": BOT });
  const done = run(workspace);
  expect(done.log).toContain("warning[prefix/volatile-value]");
  expect(done).toMatchObject({
    status: 1,
    outputs: { findings: "1", errors: "0", warnings: "1" },
    uploaded: { sarif_file: done.outputs["sarif-file"], checkout_path: workspace, category: "cachelint" },
    leftForLaterSteps: "",
    commands: [],
  });
  expect(uris(done)).toEqual(["bot.py"]);
  expect(done.summary).toMatch(/prefix\/volatile-value[^]*^## Requests$[^]*^\| \*\*broken\*\* \| .*bot\.py:7/m);
  expect(readdirSync(workspace).sort()).toEqual([".git", "bot.py"]);
});

test("one job builds, and its second use and later jobs do not", { timeout: 600_000 }, () => {
  const workspace = temporaryProject({ "bot.py": BOT, "a.ts": "// cachelint-ignore prefix\n" });
  const cache = mkdtempSync(join(temp, "cache-"));
  let runnerTemp;
  const job = (isNew) => {
    if (isNew) runnerTemp = mkdtempSync(join(temp, "job-"));
    const { steps, outputs } = run(workspace, { cache, env: { RUNNER_TEMP: runnerTemp } });
    return [steps.restore.outcome ?? "ran", steps.build.outcome, outputs.findings];
  };
  expect([job(true), job(false), job(true)]).toEqual([
    ["ran", "success", "2"],
    ["skipped", "skipped", "2"],
    ["ran", "skipped", "2"],
  ]);
});

test("every action that it uses is pinned to a commit", () => {
  const used = ACTION.runs.steps.flatMap(({ uses }) => uses ?? []);
  expect(used.length).toBeGreaterThan(0);
  expect(used.filter((name) => !/@[\da-f]{40}$/.test(name))).toEqual([]);
});

test("each leg of a matrix uploads under its own category, unless one is given", () => {
  const workspace = temporaryProject({ "a.py": "x = 1\n" });
  const matrix = { service: "api", python: 3.13 };
  expect(run(workspace, { matrix }).uploaded.category).toBe("cachelint/python:3.13/service:api");
  expect(run(workspace, { matrix, inputs: { category: "mine" } }).uploaded.category).toBe("mine");
});

test("a clean project uploads an empty run, which closes old alerts", () => {
  expect(run(temporaryProject({ "a.py": "x = 1\n" }))).toMatchObject({
    status: 0,
    results: [],
    uploaded: { category: "cachelint" },
  });
});

test("without the right to upload, findings are annotations", () => {
  const workspace = temporaryProject({ "bot.py": BOT });
  const refused = run(workspace, { upload: "failure", inputs: { "fail-on": "error" } });
  expect(refused.status).toBe(0);
  expect(refused.log).toContain("security-events: write");
  expect(annotations(refused)).toEqual([expect.stringContaining("file=bot.py,line=5")]);
  const off = run(workspace, { inputs: { upload: "false" } });
  expect(off).toMatchObject({ status: 1, uploaded: undefined });
  expect(annotations(off)).toEqual(annotations(refused));
});

test("paths stay relative to the repository where a subfolder is a root of its own", () => {
  const workspace = temporaryProject({ "my api/bot.py": BOT, "my api/cachelint.json": "{}", "other.py": BOT });
  const done = run(workspace, { inputs: { path: "my api" }, upload: "failure" });
  expect(uris(done)).toEqual(["my%20api/bot.py"]);
  expect(JSON.stringify(done.results)).not.toContain('"uri":"bot.py"');
  expect(annotations(done)).toEqual([expect.stringContaining("file=my api/bot.py,")]);
});

test("a repository that is checked out below the workspace is the base of paths", () => {
  const workspace = temporaryProject({
    "code/.git/HEAD": "",
    "code/a/bot.py": BOT,
    "code/b/bot.py": BOT,
    "code/c.py": BOT,
  });
  rmSync(join(workspace, ".git"), { recursive: true });
  const done = run(workspace, { inputs: { path: "code/a\ncode/b\n" } });
  expect(uris(done)).toEqual(["a/bot.py", "b/bot.py"]);
  expect(done.uploaded.checkout_path).toBe(join(workspace, "code"));
});

test("the guard's inputs reach the scan only where it is on", async () => {
  // The Action's run blocks this thread, so the server answers from another.
  const server = new Worker(
    `const server = require("node:http").createServer((_, response) => response.end());
    server.listen(0, "127.0.0.1", () => require("node:worker_threads").parentPort.postMessage(server.address().port));`,
    { eval: true },
  );
  onTestFinished(() => server.terminate());
  const [port] = await once(server, "message");
  const workspace = temporaryProject({ "bot.py": BOT });
  const url = `http://127.0.0.1:${port}/v1`;
  const inputs = { "guard-model": "a-model", "guard-base-url": url, "guard-max-calls": "3" };
  expect(run(workspace, { inputs }).log).not.toMatch(/guard/i);
  expect(run(workspace, { inputs: { ...inputs, guard: "true" } }).log).toMatch(/guard/i);
  for (const [name, cause] of [
    ["guard-base-url", /base URL/],
    ["guard-max-calls", /max-calls/],
  ]) {
    const { commands } = run(workspace, { inputs: { ...inputs, guard: "true", [name]: "nonsense" } });
    expect(commands).toEqual([expect.stringMatching(cause)]);
  }
});

test("config and baseline reach the scan", () => {
  const workspace = temporaryProject({ "bot.py": BOT, "ci.json": '{ "rules": { "prefix": "error" } }' });
  const { outputs, steps } = run(workspace, { inputs: { config: "ci.json" } });
  expect(outputs.errors).toBe("1");
  const home = dirname(steps.plan.outputs.entry);
  execFileSync(process.execPath, [join(home, "cli.js"), "scan", "--baseline=base.json", "--update-baseline"], {
    cwd: workspace,
    stdio: "ignore",
  });
  expect(run(workspace, { inputs: { baseline: "base.json" } })).toMatchObject({ status: 0, results: [] });
});

test("the configuration's failOn holds unless fail-on is given", () => {
  const workspace = temporaryProject({ "bot.py": BOT, "cachelint.json": '{ "failOn": "error" }' });
  expect([run(workspace).status, run(workspace, { inputs: { "fail-on": "warning" } }).status]).toEqual([0, 1]);
});

describe("changed-only", () => {
  const git = (cwd, ...args) =>
    execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.com", ...args], {
      cwd,
      encoding: "utf8",
      stdio: "pipe",
    }).trim();

  /** A checkout of one commit, as actions/checkout makes it. The base branch has moved on since the event. */
  function pullRequest(ref, ...cloneFlags) {
    const origin = temporaryProject({ "agent.py": AGENT });
    const commit = (name, text = BOT.replace("ask", name.slice(0, -3))) => {
      writeFileSync(join(origin, name), text);
      git(origin, "add", ".");
      git(origin, "commit", "-m", name);
      return git(origin, "rev-parse", "HEAD");
    };
    git(origin, "init", "-b", "main");
    const base = commit("old.py");
    git(origin, "switch", "-c", "head");
    commit("new.py");
    commit("agent.py", UNMARKED);
    for (const message of ["a", "b"]) git(origin, "commit", "--allow-empty", "-m", message);
    git(origin, "switch", "main");
    commit("later.py");
    git(origin, "switch", "-c", "merge");
    git(origin, "merge", "--no-ff", "head");
    const workspace = join(temporaryProject({}), "workspace");
    git(origin, "config", "uploadpack.allowFilter", "true");
    git(origin, "clone", "--depth=1", ...cloneFlags, `--branch=${ref}`, `file://${origin}`, workspace);
    const env = { GITHUB_REF: "refs/pull/1/merge", GITHUB_SHA: git(origin, "rev-parse", "merge") };
    return {
      workspace,
      options: { inputs: { "changed-only": "true" }, event: { pull_request: { base: { sha: base } } }, env },
    };
  }

  test.each([
    ["merge", []],
    ["head", []],
    ["merge", ["--filter=blob:none"]],
  ])("in a shallow checkout of the %s %j, counts what the request brings and uploads all", (ref, cloneFlags) => {
    const { workspace, options } = pullRequest(ref, ...cloneFlags);
    const done = run(workspace, { ...options, upload: "failure" });
    expect(annotations(done)).toEqual([
      expect.stringContaining("file=new.py"),
      expect.stringContaining("turns caching off for agent.py:9"),
    ]);
    expect(done).toMatchObject({ status: 1, outputs: { findings: "2" } });
    expect(uris(done)).toEqual(expect.arrayContaining(["agent.py", "new.py", "old.py"]));
  });

  test("says what to do where the history cannot be fetched", () => {
    const { workspace, options } = pullRequest("merge");
    git(workspace, "remote", "remove", "origin");
    expect(run(workspace, options)).toMatchObject({ status: 2, commands: [expect.stringContaining("fetch-depth: 0")] });
  });

  test("counts everything on a push", () => {
    const done = run(temporaryProject({ "bot.py": BOT }), {
      inputs: { "changed-only": "true" },
      event: { ref: "main" },
    });
    expect(done).toMatchObject({ status: 1, commands: [expect.stringMatching(/^::notice .*changed-only/)] });
  });
});

describe("untrusted text", () => {
  test("no script holds an expression", () => {
    const scripts = ACTION.runs.steps.map((step) => step.run ?? step.with.script ?? "");
    expect(scripts.filter((script) => script.includes("${{"))).toEqual([]);
  });

  test.each([
    [{ path: '$(echo >ran)"; echo >ran #' }, "no such file"],
    [{ path: "--fix" }, "--fix: no such file"],
    [{ "fail-on": "x\n::set-output name=a::b" }, "fail-on must be one of"],
    [{ upload: "yes" }, "upload must be one of true, false"],
  ])("the input %j is refused with one error", (inputs, cause) => {
    const workspace = temporaryProject({ "bot.py": BOT });
    expect(run(workspace, { inputs })).toMatchObject({
      status: 2,
      uploaded: undefined,
      commands: [expect.stringContaining(cause)],
    });
    expect(existsSync(join(workspace, "ran"))).toBe(false);
  });

  test("scanned code and file names give no command and no markup", () => {
    const name = "::error::a\n::add-mask::b ##[error]c <img src=x> [d](e).py";
    const workspace = temporaryProject({ [name]: BOT.replace("Now:", "##[error]f ``` <img src=y>") });
    const done = run(workspace, { upload: "failure" });
    expect(done.outputs.findings).toBe("1");
    expect(done.commands.filter((line) => !/^::(warning|notice) title=cachelint/.test(line))).toEqual([]);
    const outsideCode = done.summary.replace(/(`+)[^]*?(?<!`)\1(?!`)/g, "");
    expect(outsideCode).not.toMatch(/(?<!\\)<img|(?<!\\)\]\(e\)/);
  });
});
