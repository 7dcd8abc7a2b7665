// Runs the built command as users do. The tables of flags run in this process.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { InputError, scan } from "../../src/index.js";
import { allRules as rules } from "../../src/rules.js";
import { CLI, ROOT } from "../package.js";
import { runHere } from "../in-process.js";
import { temporaryProject } from "../temporary-project.js";

const CLEAN = { "app.py": "x = 1\n", "lib/app.ts": "export const x = 1;\n" };

const run = (cwd, ...args) =>
  spawnSync(process.execPath, [CLI, ...args], { cwd, encoding: "utf8", env: { ...process.env, FORCE_COLOR: "" } });

test("a clean scan exits 0 and says what it covered", () => {
  const { status, stdout, stderr } = run(temporaryProject(CLEAN), "scan");
  expect([status, stderr]).toEqual([0, ""]);
  expect(stdout).toContain("No findings.\nScanned 2 files: 0 request sites, 0 usage reads, 0 files skipped.");
});

test.each([
  [["scan", "--formt", "json"], "unknown option '--formt'"],
  [["scan", "--format", "xml"], "text, json, sarif"],
  [["scan", "--as-of", "2026-02-30"], "YYYY-MM-DD"],
  [["scan", "--select", "nothing"], '"nothing"'],
  [["scan", "--select", ""], "empty"],
  [["scan", "missing"], "missing"],
  [["scan", "notes"], "no Python, TypeScript or JavaScript file"],
  [["scan", "--output", "lib"], "cannot write lib"],
  [["explain", "lib:3"], "is a folder"],
  [["explain", "lib", "app.py:1"], "must be the only path"],
  [["explain", "--format", "sarif"], "text, json, markdown, html"],
  [["explain", "app.py:99"], "no line 99"],
  [["rules", "nothing"], '"nothing"'],
  [["capabilities", "no-such-model"], "no-such-model"],
  [["scna"], "unknown command"],
  [["."], "cachelint scan PATH"],
])("%j exits 2 with one line", async (args, cause) => {
  const { status, stdout, stderr } = await runHere(temporaryProject({ ...CLEAN, "notes/a.md": "" }), ...args);
  expect([status, stdout]).toEqual([2, ""]);
  expect(stderr).toMatch(/^error: .*\n$/);
  expect(stderr).toContain(cause);
});

test("a skipped file is named, and fails only a strict scan", () => {
  const folder = temporaryProject({ ...CLEAN, "blob.py": "\0\x01\x02\0\0\0\x03".repeat(50) });
  expect(run(folder, "scan")).toMatchObject({ status: 0, stdout: expect.stringContaining("skipped blob.py") });
  expect(run(folder, "scan", "--strict")).toMatchObject({
    status: 2,
    stdout: expect.stringContaining("skipped blob.py"),
  });
});

test("--output gets the report that scan() returns, and standard error the summary", async () => {
  const cwd = join(temporaryProject(CLEAN), "lib");
  const { stdout, stderr } = run(
    cwd,
    "scan",
    "--format",
    "json",
    "--output",
    "new/report.json",
    "--as-of",
    "2026-01-01",
  );
  expect([stdout, stderr]).toEqual(["", expect.stringContaining("Scanned 1 file")]);
  const report = JSON.parse(readFileSync(join(cwd, "new/report.json"), "utf8"));
  expect(report).toMatchObject({ version: 1, root: "..", asOf: "2026-01-01" });
  expect(await scan({ cwd, asOf: "2026-01-01" })).toStrictEqual(report);
});

test("a closed pipe is no error", async () => {
  const child = spawn(process.execPath, [CLI, "scan"], { cwd: temporaryProject(CLEAN) });
  child.stdout.destroy();
  let stderr = "";
  child.stderr.on("data", (chunk) => (stderr += chunk));
  const [status] = await once(child, "close");
  expect([status, stderr]).toEqual([0, ""]);
});

test("the bundle lists every rule and prints its page", () => {
  expect(run(ROOT, "rules").stdout.match(/^\S+/gm) ?? []).toEqual(rules.map(({ id }) => id));
  for (const { id } of rules.slice(0, 1)) expect(run(ROOT, "rules", id).stdout).toContain("## Known limits");
});

test("the bundle finds the capability table", () => {
  expect(run(ROOT, "capabilities")).toMatchObject({ status: 0, stdout: expect.stringContaining("Anthropic") });
});

test.each([["src"], [{ path: ["src"] }], [{ paths: "src" }], [{ minSeverity: "high" }], [{ cwd: "missing" }]])(
  "scan(%j) is refused",
  (options) => expect(scan(options)).rejects.toBeInstanceOf(InputError),
);

const DEMO_RULES = ["prefix/volatile-value", "accounting/double-count"];

describe.skipIf(!DEMO_RULES.every((wanted) => rules.some(({ id }) => id === wanted)))("the demo", () => {
  test.each([
    [[], 1, DEMO_RULES],
    [["--fail-on", "error"], 0, DEMO_RULES],
    [["--fail-on", "never"], 0, DEMO_RULES],
    [["--min-severity", "error"], 0, []],
    [["--select", "accounting"], 1, ["accounting/double-count"]],
    [["--select", "accounting,prefix"], 1, DEMO_RULES],
    [["--ignore", "accounting"], 1, ["prefix/volatile-value"]],
    [["--exclude", "*.py"], 1, ["accounting/double-count"]],
  ])("with %j", async (flags, expectedStatus, expectedRules) => {
    const { status, stdout } = await runHere(ROOT, "scan", "demo", "--format", "sarif", ...flags);
    expect(JSON.parse(stdout).runs[0].results.map(({ ruleId }) => ruleId)).toEqual(expectedRules);
    expect(status).toBe(expectedStatus);
  });

  test("is explained", () => {
    const { status, stdout } = run(ROOT, "explain", "demo/support_bot.py");
    expect([status, stdout]).toEqual([0, expect.stringContaining("claude-sonnet-5-5")]);
  });
});
