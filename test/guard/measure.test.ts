// The measuring command, and the server that lets a model answer through files.
import { existsSync, readFileSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { startFileServer } from "../../corpus/tools/file-server.js";
import { scan } from "../../src/index.js";
import { temporaryProject } from "../temporary-project.js";
import { PACKAGE, ROOT } from "../package.js";
import { node } from "./node.js";
import { clock, guard, isolateEnvironment, outcomes } from "./findings.js";
import { clockApp } from "./projects.js";
import { completion, confirmedBy, NOT_GUARDED, startServer } from "./server.js";

const DIST = join(PACKAGE, "dist");
const PATIENT = { timeout: 50_000, interval: 100 };

isolateEnvironment();

const row = (path, label) => ({ repo: "o/n", rule: "prefix/volatile-value", path, line: 8, label });

/** The project `o/n` with these files, and its report. */
async function setUp(labels, paths) {
  const folder = temporaryProject({
    "labels.jsonl": labels.map((label) => JSON.stringify(label)).join("\n"),
    ...Object.fromEntries(paths.map((path) => [`trees/o+n/${path}`, clockApp("day")])),
    "trees/o+n/cachelint.json": '{"version": 1}',
    "trees/o+unscanned/a.py": "",
  });
  const report = await scan({ cwd: join(folder, "trees/o+n"), minSeverity: "note" });
  writeFileSync(join(folder, "o+n.json"), JSON.stringify(report));
  const measure = (...args) =>
    node(folder, join(ROOT, "corpus/tools/measure-guard.js"), ...args, "--results", "results");
  return {
    exchange: join(folder, "exchange"),
    ask: (...more) => measure("ask", "--trees", "trees", "--reports", ".", "--dist", DIST, ...more),
    score: () => measure("score", "--labels", "labels.jsonl", "--list"),
  };
}

/** Waits until this many requests that match are pending, and gives their texts. */
const pendingIn = (exchange, pattern, count) =>
  vi.waitFor(() => {
    const names = readdirSync(join(exchange, "pending"));
    const texts = names.map((name) => readFileSync(join(exchange, "pending", name), "utf8"));
    expect(texts.filter((text) => pattern.test(text))).toHaveLength(count);
    return texts.filter((text) => pattern.test(text));
  }, PATIENT);

/** Writes the answer where the request says. */
function answer(exchange, request, content) {
  const text = typeof content === "string" ? content : JSON.stringify(content);
  writeFileSync(join(exchange, /^Write (\S+),/m.exec(request)[1]), text);
}

test("all findings wait in files at once, and the answers give the four figures", async () => {
  const verdicts = {
    "a.py": ["false", "guarded"],
    "b.py": ["false", "unsure"],
    "c.py": ["true", "guarded"],
    "d.py": ["true", "not_guarded"],
  };
  const labels = Object.entries(verdicts).map(([path, [label]]) => row(path, label));
  const { exchange, ask, score } = await setUp([...labels, row("gone.py", "true")], Object.keys(verdicts));
  const running = ask("--exchange", exchange);
  const firsts = await pendingIn(exchange, /Look-ups allowed/, 4);
  const instructions = readFileSync(join(exchange, /instructions\/\w+\.txt/.exec(firsts[0])[0]), "utf8");
  expect(instructions).toMatch(/^You check one finding[^]*\n- callers \{"name": string, "path"\?: string\}: /);
  expect((await score()).stdout).toContain("NOT FINAL: 4 findings wait");
  const judge = (request, first) => {
    const [, line, code] = /^(\d+)\|(.*stamp =.*)/m.exec(first);
    answer(exchange, request, { verdict: verdicts[/File "(.*?)"/.exec(first)[1]][1], line: Number(line), code });
  };
  for (const request of firsts) answer(exchange, request, [{ tool: "around", arguments: { line: 1 } }]);
  for (const request of await pendingIn(exchange, /It continues/, 4)) {
    expect(request).toContain("|client = anthropic.Anthropic()");
    judge(request, readFileSync(join(exchange, /done\/\S+\.txt/.exec(request)[0]), "utf8"));
  }
  for (const request of await pendingIn(exchange, /Second look/, 2)) {
    // The names tell which first look it follows, so that another answerer can take it.
    const [subject] = /Request \w+\./.exec(request);
    expect(firsts.filter((first) => first.includes(subject))).toHaveLength(1);
    judge(request, request);
  }
  expect([(await running).status, existsSync(join(exchange, "FINISHED"))]).toEqual([0, true]);
  const { stdout } = await score();
  expect(stdout).toMatch(/verdict\W+true\W+false\W+guarded\W+1\W+1\b/);
  expect(stdout).toContain(`false findings removed: 1 of 2 (0.50); of the errors and warnings, 1 of 2 (0.50)
true findings lost: 1 of 2 (0.50)`);
  expect(stdout).toMatch(/^median input tokens for one finding: \d{4,5} .*\ncalls: 10\n$/m);
  expect((await ask("--exchange", exchange)).stderr).toContain("0 findings of 0 projects to ask about");
});

test("notes beyond the sample are asked about on request, and a repeat is not counted as raised", async () => {
  const paths = ["a.py", "b.py", "c.py", "d.py"];
  const labels = [row("a.py", true), row("b.py", false), row("c.py", false)];
  const { ask, score, exchange } = await setUp(labels, paths);
  const file = join(exchange, "../o+n.json");
  const report = JSON.parse(readFileSync(file, "utf8"));
  for (const finding of report.findings) {
    const doubt = { link: "loss", strength: "assumed", location: finding.location, label: "it may be short" };
    Object.assign(finding, { severity: "note", doubts: [doubt] });
  }
  report.findings[1].flow.unshift(report.findings[0].flow[0]);
  writeFileSync(file, JSON.stringify(report));
  const server = await startServer((body) => completion(confirmedBy(body, "stamp =")));
  await ask("--base-url", server.url);
  expect(server.requests).toHaveLength(4);
  await ask("--base-url", server.url, "--more-notes", "9");
  const { stdout } = await score();
  expect(stdout).toContain("it repeats the finding at a.py:8");
  expect(stdout).toContain("raised notes that are right: 1 of 2");
  expect(stdout).toContain("median input tokens for one finding: 1400 ");
  expect(stdout).toContain("needs a label: o/n d.py:8");
});

test("with --wait, a request that nobody answers is unchecked, and bad labels exit 2 with the cause", async () => {
  const { exchange, ask, score } = await setUp([row("a.py", false)], ["a.py"]);
  expect((await ask("--exchange", exchange, "--wait", "0.5")).status).toBe(0);
  expect((await score()).stdout).toMatch(/a\.py:8 \S+ unchecked: [^]*NOT FINAL: 1 /);
  for (const [label, cause] of [
    ["maybe", 'labels.jsonl:2: the label is not "true" or "false"'],
    [true, "labels.jsonl:2: an earlier line gives the other label"],
  ]) {
    const rows = [row("a.py", false), row("a.py", label)];
    writeFileSync(join(exchange, "../labels.jsonl"), rows.map((it) => JSON.stringify(it)).join("\n"));
    expect(await score()).toMatchObject({ status: 2, stderr: expect.stringContaining(cause) });
  }
});

test("a request stays pending, and says why, until its answer file can be read", async () => {
  const exchange = temporaryProject({});
  const server = await startFileServer(exchange);
  onTestFinished(server.stop);
  const running = guard(server, [clock()]);
  const [request] = await pendingIn(exchange, /Request/, 1);
  answer(exchange, request, '{"verdict": ');
  await vi.waitFor(
    async () => expect((await pendingIn(exchange, /Request/, 1))[0]).toContain("cannot be read"),
    PATIENT,
  );
  answer(exchange, request, NOT_GUARDED);
  expect(outcomes(await running)).toEqual(["not-guarded"]);
  expect(readdirSync(join(exchange, "pending"))).toEqual([]);
});
