import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { parseCase } from "../../corpus/tools/case-file.js";
import { compareRuns, labelLookup, ruleTable } from "../../corpus/tools/field.js";
import { isCleared, pointsAt } from "../../corpus/tools/recall.js";
import { Trees } from "../../corpus/tools/trees.js";
import { temporaryProject } from "../temporary-project.js";

describe("case files", () => {
  test("expectations are read and removed", () => {
    const { projects } = parseCase("=== a/x.py\nok\nt = 1  # expect: warning p/q, note p/r\n=== b/y.ts\n'@LONG@'\n");
    expect(projects[0].files).toEqual({ "x.py": "ok\nt = 1\n" });
    expect(projects[0].expected).toEqual([
      { path: "x.py", line: 2, severity: "warning", rule: "p/q" },
      { path: "x.py", line: 2, severity: "note", rule: "p/r" },
    ]);
    expect(projects[1].files["y.ts"].length).toBeGreaterThan(28_000);
  });

  test("a repaired twin inherits the files it does not list", () => {
    const { rules, projects } = parseCase(
      "rule: p/q p/r\n=== defect/a.py\nbad  # <<\n=== defect/b.py\nb\n=== repaired/a.py\ngood\n",
    );
    expect(rules).toEqual(["p/q", "p/r"]);
    expect(projects[0].marked).toEqual([{ path: "a.py", line: 1 }]);
    expect(projects[1].files).toEqual({ "a.py": "good\n", "b.py": "b\n" });
  });

  test.each([
    "=== a/x.py\nt  # expect: warn p/q\n",
    "=== x.py\n",
    "=== a/x.py\n=== a/x.py\n",
    "=== a/x.py\nt  # <<\n",
    "text",
  ])("%j is refused", (source) => expect(() => parseCase(source)).toThrow());
});

describe("recall", () => {
  const step = (line, path = "a.py") => ({ location: { path, line } });
  const found = (line, more = {}) => ({
    rule: "prefix/volatile-value",
    severity: "warning",
    ...step(line),
    flow: [],
    ...more,
  });
  const defect = { kind: "volatile-value", sites: [{ path: "a.py", start: 10, end: 12 }] };

  test("a finding counts within three lines, by its own place or an end of its flow", () => {
    expect([6, 7, 15, 16].map((line) => pointsAt(found(line), defect))).toEqual([false, true, true, false]);
    expect(pointsAt(found(1, { flow: [step(1), step(10)] }), defect)).toBe(true);
    expect(pointsAt(found(1, { flow: [step(1), step(10), step(1)] }), defect)).toBe(false);
    expect(pointsAt(found(10, { rule: "accounting/mispriced" }), defect)).toBe(false);
  });

  test("a fix clears by fewer findings or by a model that leaves", () => {
    const hit = found(10, { models: ["a", "b"] });
    const moved = { ...hit, ...step(1, "b.py") };
    expect(isCleared(hit, [hit], [hit], true)).toBe(false);
    expect(isCleared(hit, [hit], [{ ...hit, severity: "note" }], true)).toBe(true);
    expect(isCleared(hit, [hit], [{ ...hit, models: ["b"] }], true)).toBe(true);
    expect(isCleared(hit, [hit], [moved], false)).toBe(false);
  });
});

describe("field", () => {
  const found = (line, more = {}) => ({
    repo: "o/n",
    rule: "p/q",
    path: "a.py",
    line,
    column: 1,
    severity: "warning",
    ...more,
  });

  test("precision is over labelled errors and warnings", () => {
    const labelOf = labelLookup(
      ["true", "true", "false", "false"].map((label, line) => ({ ...found(line), label, reason: "r" })),
    );
    const findings = [found(0), found(1, { severity: "error" }), found(2), found(3, { severity: "note" }), found(9)];
    expect(ruleTable(findings, labelOf).split("\n").at(-1).split(/ +/)).toEqual([
      "all",
      "1",
      "3",
      "1",
      "2",
      "1",
      "1",
      "0.67",
    ]);
  });

  test("runs are compared on the projects that both scanned", () => {
    const before = { repos: ["o/n", "o/m"], findings: [found(1), found(2), found(1, { repo: "o/m" })] };
    expect(compareRuns(before, { repos: ["o/n"], findings: [found(2), found(3)] })).toEqual({
      added: [found(3)],
      removed: [found(1)],
    });
  });

  test("the project's labels are well formed and of listed projects", () => {
    const read = (name) =>
      readFileSync(new URL(`../../corpus/${name}.jsonl`, import.meta.url), "utf8")
        .split("\n")
        .filter(Boolean)
        .map((line) => JSON.parse(line));
    const repos = [...read("field"), ...read("untuned")].map(({ repo }) => repo);
    expect(() => labelLookup(read("labels"))).not.toThrow();
    expect(read("labels").filter(({ repo }) => !repos.includes(repo))).toEqual([]);
  });
});

test("a commit's sources are checked out once", () => {
  const clones = temporaryProject({ "o+n/src/a b.py": "é = 1\n", "o+n/logo.png": "x", "o+n/package.json": "{}" });
  const identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"];
  const git = (...args) => execFileSync("git", [...identity, ...args], { cwd: join(clones, "o+n"), encoding: "utf8" });
  git("init", "-q");
  git("add", ".");
  git("commit", "-qm", "Start");
  const commit = git("rev-parse", "HEAD").trim();
  const cache = join(clones, "cache");
  const tree = new Trees(clones, cache).at("o/n", commit);
  expect(readdirSync(tree).sort()).toEqual([".git", "package.json", "src"]);
  expect(readFileSync(join(tree, "src/a b.py"), "utf8")).toBe("é = 1\n");
  expect(existsSync(new Trees(join(clones, "gone"), cache).at("o/n", commit))).toBe(true);
});

test("the import check refuses an import against the direction, and a part that does not exist", () => {
  const root = temporaryProject({
    "src/ir/nodes.ts": 'import type { Span } from "../files/source.js";',
    "rules/a/b/rule.ts": 'import type { Node } from "../../../src/ir/nodes.js";',
  });
  const { status, stderr } = spawnSync(process.execPath, ["scripts/check-imports.js", root], { encoding: "utf8" });
  expect([status, stderr.match(/.*may not.*/g)]).toEqual([1, ["rules/a/b/rule.ts: rules may not import src/ir/nodes"]]);
  expect(stderr).toContain("names src/frontends, which does not exist");
  expect(stderr).not.toContain("names src/ir,");
});
