// A configuration in a subfolder, in a scan from above.
import { expect, test } from "vitest";
import { scan } from "../../src/scan.js";
import { AS_OF, cachelint, command, gate, UNORDERED } from "../adopting/samples.js";
import { temporaryProject } from "../temporary-project.js";

function project(files, configs) {
  const written = Object.entries(configs).map(([folder, it]) => [`${folder}/cachelint.json`, JSON.stringify(it)]);
  return temporaryProject({ ...files, ...Object.fromEntries(written) });
}

async function reported(cwd, options = {}) {
  const { findings } = await scan({ cwd, asOf: AS_OF, ...options });
  return findings.map(({ location, severity }) => `${location.path} ${severity}`).sort();
}

const FILES = { "a.py": UNORDERED, "pkg/b.py": UNORDERED, "pkg/old/c.py": UNORDERED, "pkg2/d.py": UNORDERED };
const level = (value) => ({ rules: { prefix: value } });

test.each([
  [{ pkg: level("off") }, ["a.py warning", "pkg2/d.py warning"]],
  [{ ".": level("off"), pkg: {} }, ["pkg/b.py warning", "pkg/old/c.py warning"]],
  [{ ".": level("off"), pkg: level("error"), "pkg/old": level("off") }, ["pkg/b.py error"]],
  [{ ".": level("off"), pkg: { exclude: ["./old"] } }, ["pkg/b.py warning"]],
  [{ ".": level("off"), pkg: { paths: ["old"] } }, ["pkg/old/c.py warning"]],
  [{ ".": { paths: ["./pkg/old/"] }, pkg: level("error") }, ["pkg/old/c.py error"]],
  [{ ".": { paths: ["*/b.py"] }, pkg: level("error") }, ["pkg/b.py error"]],
  [{ ".": { exclude: ["pkg", "d.py"] }, pkg: { broken: 1 }, pkg2: {} }, ["a.py warning"]],
  [{ ".": { paths: ["pkg2"] }, pkg: { broken: 1 } }, ["pkg2/d.py warning"]],
])("%j reports %j", async (configs, expected) => {
  expect(await reported(project(FILES, configs))).toEqual(expected);
});

test("a table in pyproject.toml counts, and --config replaces them all", async () => {
  const off = '[tool.cachelint.rules]\nprefix = "off"\n';
  const root = project(
    { ...FILES, "pkg/pyproject.toml": off, "pkg2/pyproject.toml": "[project]\n", "ci.json": "" },
    {},
  );
  expect(await reported(root)).toEqual(["a.py warning", "pkg2/d.py warning"]);
  expect(await reported(root, { config: "ci.json" })).toHaveLength(4);
});

test("a mistake is named with its place, unless its folder is not scanned; the guard is one", async () => {
  const root = project(FILES, { pkg: { guard: { model: "m" } } });
  await expect(reported(root)).rejects.toThrow(/^pkg.cachelint\.json:1:2: .*only the command line/);
  expect(await reported(root, { paths: ["pkg2"] })).toHaveLength(1);
  expect(await reported(root, { exclude: ["pkg"] })).toHaveLength(2);
});

test("includeTests holds for its subtree", async () => {
  const files = { "a.py": "", "tests/x.py": UNORDERED, "pkg/tests/y.py": UNORDERED };
  expect(await reported(project(files, { pkg: { includeTests: true } }))).toEqual(["pkg/tests/y.py warning"]);
  expect(await reported(project(files, { ".": { includeTests: true }, pkg: {} }))).toEqual(["tests/x.py warning"]);
});

test("the models in use and the capabilities hold for their subtree", async () => {
  const source = gate(["claude-haiku-4-5", "claude-sonnet-4-5"]);
  const sources = { ours: { title: "Release notes", checked: "2026-12-24", firmness: "documented" } };
  const released = { value: "2026-12-23", source: "ours" };
  const model = { family: "claude", idsFrom: "ours", released, on: { anthropic: ["claude-haiku-9"] } };
  const pkg = {
    capabilities: [{ version: 1, sources, models: { "claude-haiku-9": model } }],
    models: ["claude-haiku-*9"],
  };
  const cwd = project({ "a.py": source, "pkg/b.py": source }, { ".": { models: ["claude-sonnet-5-5"] }, pkg });
  const { findings } = await scan({ cwd, asOf: AS_OF });
  expect(Object.fromEntries(findings.map(({ location, models }) => [location.path, models]))).toEqual({
    "a.py": ["claude-sonnet-5-5"],
    "pkg/b.py": ["claude-haiku-9"],
  });
  expect((await command(cwd, "--baseline", "b.json", "--update-baseline")).status).toBe(0);
});

test("a described wrapper is a request site in its subtree alone", async () => {
  const source = "import gateway\ndef run(q):\n    return gateway.ask_model(preamble='Be brief', question=q)\n";
  const requests = [{ calls: ["ask_model"], system: ["preamble"], messages: ["question"] }];
  const pkg = { libraries: [{ version: 1, name: "gateway", requests }] };
  const cwd = project({ "a.py": source, "pkg/b.py": source }, { pkg });
  expect((await scan({ cwd })).coverage).toMatchObject({ files: 2, requests: 1 });
  expect((await cachelint(cwd, "explain", "pkg/b.py")).stdout).toContain("Be brief");
});

test("overrides set severities by path, and a later one wins", async () => {
  const overrides = [
    { paths: ["pkg", "d.py"], ...level("error") },
    { paths: ["pkg/old"], rules: { "prefix/unstable-order": "off" } },
  ];
  const root = project(FILES, { ".": { ...level("off"), overrides } });
  expect(await reported(root)).toEqual(["pkg/b.py error", "pkg2/d.py error"]);
  expect(await reported(root, { select: ["prefix/unstable-order"] })).toHaveLength(4);
});

test.each([
  [{ ".": { failOn: "error" } }, [], 0],
  [{ ".": { failOn: "error" } }, ["--fail-on", "warning"], 1],
  [{ ".": { failOn: "never" }, pkg: {} }, [], 1],
  [{ ".": level("off"), pkg: { failOn: "never" } }, [], 0],
  [{ ".": { ...level("note"), failOn: "note" } }, [], 1],
  [{ ".": { ...level("note"), failOn: "note" } }, ["--fail-on", "warning"], 0],
])("with %j and %j a scan exits %i", async (configs, flags, status) => {
  expect((await command(project(FILES, configs), ...flags)).status).toBe(status);
});

test.each([
  [
    "a file each",
    "b.json",
    "b.json holds 2 findings: 2 added, 0 pruned.\npkg/b.json holds 2 findings: 2 added, 0 pruned.\n",
  ],
  ["one file", "../b.json", "b.json holds 4 findings: 4 added, 0 pruned.\n"],
])("configured baselines, in %s, serve a scan of any folder, and flags win", async (_, baseline, said) => {
  const root = project({ ...FILES, "b.py": "" }, { ".": { baseline: "b.json" }, pkg: { baseline } });
  expect(await command(root)).toMatchObject({ status: 2, stderr: expect.stringContaining("--update-baseline") });
  expect(await command(root, "--update-baseline")).toMatchObject({ status: 0, stderr: said });
  expect((await command(root, "pkg", "--update-baseline")).stderr).toContain("0 added, 0 pruned");
  expect((await scan({ cwd: root })).omitted.baselined).toBe(4);
  expect((await command(`${root}/pkg`)).status).toBe(0);
  expect((await command(root, "--no-baseline")).stdout).toContain("Found 4 warnings");
  expect((await command(root, "--baseline", "other.json")).stderr).toContain("other.json is missing");
});
