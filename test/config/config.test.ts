import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { loadTable } from "../../src/capabilities/table.js";
import { levelOf, loadConfig } from "../../src/config/config.js";
import { narrowToUse } from "../../src/config/in-use.js";
import { allRules } from "../../src/rules.js";
import { open, scan } from "../../src/scan.js";
import { finding } from "../report/sample.js";
import { temporaryProject } from "../temporary-project.js";

const asOf = "2026-12-25";
const rules = ["prefix/volatile-value", "prefix/unstable-order", "accounting/double-count"].map((id) => ({ id }));
const load = (root, given?) => {
  const { file: _, ...config } = loadConfig({ root, cwd: root, given, rules, asOf });
  return config;
};
const SOURCES = { "src/tools/a.py": "", "src/gen/b.py": "", "other/c.py": "", "tests/test_d.py": "" };
const EXPECTED = { version: 1, paths: ["src/tools"], exclude: ["src/gen"], rules: { prefix: "error" } };
const JSON_FORM = `{
  // ours
  "version": 1,
  "paths": ["src/tools"],
  "exclude": ["src/gen"], /* built */
  "rules": { "prefix": "error", },
}
`;
const TOML_FORM = `[project]
name = "x"

[tool.cachelint]
version = 1
paths = ["src/tools"]
exclude = ["src/gen"]

[tool.cachelint.rules]
prefix = "error"
`;

describe.each([
  ["cachelint.json", JSON_FORM],
  ["pyproject.toml", TOML_FORM],
])("%s", (name, text) => {
  test.each([
    ["clean", (clean) => clean],
    ["with a byte-order mark and CRLF", (clean) => `\ufeff${clean.replaceAll("\n", "\r\n")}`],
    ["with no-break spaces", (clean) => clean.replace(/([=:]) /g, "$1\u00a0")],
    ["in UTF-16", (clean) => Buffer.from(`\ufeff${clean}`, "utf16le")],
    ["with escaped backslashes", (clean) => clean.replaceAll("src/", "src\\\\")],
    ["with bare backslashes", (clean) => clean.replaceAll("src/", "src\\")],
  ])("%s", (_, save) => {
    const root = temporaryProject(SOURCES);
    writeFileSync(join(root, name), save(text));
    expect(load(root)).toEqual(EXPECTED);
  });
});

test.each([
  ['{\n  "exlude": []\n}', 'cachelint.json:2:3: unknown key "exlude"; did you mean "exclude"?'],
  ['{"rules": {\n "prefix/volatile-vlaue": "off"}}', /:2:2: .*did you mean prefix\/volatile-value\?/],
  ['{"rules": {"double-count": "off"}}', "did you mean accounting/double-count?"],
  ['{"rules": {"prefix": "warn"}}', 'did you mean "warning"?'],
  ['{"providers": ["openai", "antropic"]}', ':1:26: no provider is named "antropic"; did you mean "anthropic"?'],
  ['{"models": ["claude-sonet-5-5"]}', 'did you mean "claude-sonnet-5-5"?'],
  [
    '{"libraries": [{"version": 1, "name": "x", "barrier": []}]}',
    ':1:44: unknown key "barrier"; did you mean "barriers"?',
  ],
  ['{"libraries": [{"name": "x"}]}', 'an item of "libraries" lacks "version"'],
  ['{"capabilities": [{"version": 1, "models": {"m": {"minimum": 512}}}]}', '{ "value": 512, "source"'],
  ['{"capabilities": [{"version": 1, "models": {"m": {"family": "claud"}}}]}', 'did you mean "claude"?'],
  ['{"capabilities": [{"version": 1, "models": {"m": {"famly": "x"}}}]}', 'did you mean "family"?'],
  ['{"capabilities": [{"version": 1, "models": {"m": {"on": {"moon": ["m"]}}}}]}', /:1:2: .*no platform "moon"/],
  ['{"version": 2, "novel": 1}', "needs a newer cachelint"],
  ['{"guard": {"baseUrl": "http://localhost"}}', "only the command line"],
  ['{"baseline": "../b.json"}', ':1:2: "../b.json" is no file of the project'],
  ['{"baseline": ".git/hooks/pre-commit"}', "is no file of the project"],
  ['{"failOn": "warn"}', 'did you mean "warning"?'],
  ['{"overrides": [{"paths": ["src"], "rules": {"prefx": "off"}}]}', /:1:45: .*did you mean prefix\?/],
  ['{"overrides": [{"files": ["src"], "rules": {}}]}', 'unknown key "files"'],
  ['{"paths": "src"}', '"paths" must be a list'],
  ['{"paths": ["scr"]}', 'has no "scr"'],
  ['{"paths": ["../x"]}', "within it"],
  ['{"exclude": [], "exclude": []}', ':1:17: "exclude" is given twice'],
  ['{"paths": ["src"]\n "exclude": []}', ":2:2: not valid JSON: comma expected"],
  ["[]", "the configuration must be an object"],
  ["null", "the configuration must be an object"],
])("%s is refused", (text, message) => {
  expect(() => load(temporaryProject({ ...SOURCES, "cachelint.json": text }))).toThrow(message);
});

test.each([
  ['[tool.ruff]\nexlude = []\n[tool.cachelint]\n# exlude\nexlude = ["a"]', 'pyproject.toml:5:1: unknown key "exlude"'],
  ["[tool.cachelint]\ninclude-tests = true", 'did you mean "includeTests"?'],
  ['dependencies = ["antropic"]\n[tool.cachelint]\nproviders = [\n  "antropic",\n]', "pyproject.toml:4:3:"],
  ["[tool.cachelint]\npaths = [src]", "pyproject.toml:2:10: not valid TOML"],
])("in TOML, %j is refused", (text, message) => {
  expect(() => load(temporaryProject({ "pyproject.toml": text }))).toThrow(message);
});

test("a given file replaces the project's own, of which there may be only one", () => {
  const root = temporaryProject({
    ...SOURCES,
    "cachelint.json": "{}",
    "pyproject.toml": TOML_FORM,
    "ci/x.json": JSON_FORM,
  });
  expect(load(root, "ci/x.json")).toEqual(EXPECTED);
  expect(() => load(root)).toThrow("keep one");
  expect(() => load(root, "none.json")).toThrow("none.json: no such file");
  expect(() => load(root, "cachelint.config.js")).toThrow("JSON or TOML");
});

test("a configuration under a near name is not passed over in silence", () => {
  const root = temporaryProject({ ".cachelint.json": "{}" });
  expect(() => load(root)).toThrow("rename it to cachelint.json");
  expect(load(root, ".cachelint.json")).toEqual({});
});

test("a rule's entry wins over its family's", () => {
  const config = { rules: { prefix: "off", "prefix/volatile-value": "error" } };
  expect(rules.map(({ id }) => levelOf(config, id))).toEqual(["error", "off", undefined]);
});

test.each([
  [{ paths: ["src"], exclude: ["gen"] }, {}, ["src/tools/a.py"]],
  [{ paths: ["./other/", "src/g*"] }, {}, ["other/c.py", "src/gen/b.py"]],
  [{ exclude: ["src"], includeTests: true }, {}, ["other/c.py", "tests/test_d.py"]],
  [{ paths: ["src"] }, { paths: ["other/c.py", "src/gen/b.py"] }, ["src/gen/b.py"]],
  [{}, { paths: ["tests/test_d.py"] }, ["tests/test_d.py"]],
  [{}, { paths: ["tests/test_d.py"], forceExclude: true }, []],
])("%j with %j reports in %j", (config, options, targets) => {
  const { project } = open({
    cwd: temporaryProject({ ...SOURCES, "cachelint.json": JSON.stringify(config) }),
    ...options,
  });
  expect(project.sources.filter((path) => project.isTarget(path))).toEqual(targets);
  expect(project.sources).toContain("src/tools/a.py");
});

test("a project's own wrapper becomes a request site", async () => {
  const files = {
    "app.py": "import gateway\ndef run(q):\n    return gateway.ask_model(preamble='Be brief', question=q)\n",
  };
  const requests = [{ calls: ["ask_model"], system: ["preamble"], messages: ["question"] }];
  const config = JSON.stringify({ libraries: [{ version: 1, name: "gateway", requests }] });
  expect((await scan({ cwd: temporaryProject(files) })).coverage.requests).toBe(0);
  expect((await scan({ cwd: temporaryProject({ ...files, "cachelint.json": config }) })).coverage.requests).toBe(1);
});

test("a gate's finding keeps only the models in use", () => {
  const table = loadTable({ asOf });
  const onBedrock = table.identify("claude-sonnet-5-5", "bedrock").ids[0];
  const gate = finding({ models: ["claude-sonnet-5-5", "claude-haiku-4-5", onBedrock] });
  const left = (use) => narrowToUse(gate, use, table)?.models;
  expect(left({})).toEqual(gate.models);
  expect(left({ providers: ["bedrock"] })).toEqual([onBedrock]);
  expect(left({ models: ["claude-sonnet-5-5"] })).toEqual(["claude-sonnet-5-5", onBedrock]);
  expect(left({ models: ["us.anthropic.claude-haiku-*"] })).toEqual(["claude-haiku-4-5"]);
  expect(left({ models: ["claude-haiku-*"], providers: ["anthropic"] })).toEqual(["claude-haiku-4-5"]);
  expect(left({ providers: ["openai"] })).toBeUndefined();
});

const MANUAL = readFileSync(new URL("../../docs/configuration.md", import.meta.url), "utf8");

test.each([...MANUAL.matchAll(/^```(jsonc|toml)\n([^]*?)^```/gm)].map(([, format, text]) => [format, text]))(
  "the manual's %s example %# is valid",
  (format, text) => {
    const name = format === "toml" ? "pyproject.toml" : "cachelint.json";
    const root = temporaryProject({ ...SOURCES, [name]: text });
    expect(loadConfig({ root, cwd: root, given: undefined, rules: allRules, asOf }).file).toBe(join(root, name));
  },
);
