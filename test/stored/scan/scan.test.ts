// The files in fixtures/ were read or written by version 0.1.0, on fixtures/project/. They must never be edited.
import { cpSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { Verdicts } from "../../../src/guard/verdicts.js";
import { open, scan } from "../../../src/scan.js";
import { AS_OF, cachelint, command } from "../../adopting/samples.js";
import { temporaryProject } from "../../temporary-project.js";

const FIXTURES = fileURLToPath(new URL("fixtures", import.meta.url));
const read = (...path) => readFileSync(join(...path), "utf8");

/** A copy of the project, without `.git`, with these stored files at its top. */
function projectWith(...names) {
  const root = temporaryProject({});
  rmSync(join(root, ".git"), { recursive: true });
  cpSync(join(FIXTURES, "project"), root, { recursive: true });
  for (const name of names) cpSync(join(FIXTURES, name), join(root, name));
  return root;
}

test.each(["cachelint.json", "pyproject.toml"])("%s gives the findings that it gave", async (name) => {
  const { findings } = await scan({ cwd: projectWith(name), asOf: AS_OF });
  expect(findings.map(({ location, severity, rule }) => `${location.path} ${severity} ${rule}`).sort()).toEqual([
    "app/agent.py error prefix/volatile-value",
    "web/agent.ts error prefix/volatile-value",
  ]);
});

test("every key of the configuration is kept", async () => {
  const cwd = projectWith("cachelint.json");
  const { config, rules } = open({ cwd, asOf: AS_OF });
  expect(config).toMatchObject({
    includeTests: true,
    providers: ["anthropic", "bedrock"],
    models: ["claude-sonnet-*", "claude-haiku-4-5"],
    libraries: [
      {
        packages: ["acme"],
        requests: [{ calls: ["llm.ask"], model: ["model"], system: ["preamble"], messages: ["turns"] }],
        sources: [{ apis: ["acme.clock.stamp"], kind: "clock" }],
        barriers: ["acme.clock.quarter"],
      },
    ],
  });
  expect(rules.filter(({ id }) => id.startsWith("accounting/"))).toEqual([]);
  expect((await cachelint(cwd, "capabilities", "claude-sonnet-9")).stdout).toMatch(/512[^]*Launch notes/);
});

test.each([
  ["baseline.json", ["cachelint.json"], ".", ["app/agent.py", "web/agent.ts"]],
  // Written by `scan web` where nothing marked the root, so its paths start from web/.
  ["baseline-of-web.json", [], "web", ["web/agent.ts"]],
])("every entry of %s matches, and survives an update", async (baseline, others, path, files) => {
  const cwd = projectWith(baseline, ...others);
  expect(await scan({ cwd, paths: [path], baseline, asOf: AS_OF })).toMatchObject({
    findings: [],
    omitted: { baselined: files.length },
    baseline: { stale: 0 },
  });
  expect((await command(cwd, path, "--baseline", baseline, "--update-baseline")).stderr).toContain("0 added, 0 pruned");
  const { findings } = JSON.parse(read(FIXTURES, baseline));
  expect(JSON.parse(read(cwd, baseline)).findings).toEqual(findings.map((it, at) => ({ ...it, path: files[at] })));
});

test("every verdict is read, and a new one goes after them", () => {
  const root = projectWith("verdicts.jsonl");
  const stored = read(FIXTURES, "verdicts.jsonl");
  const lines = stored
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(lines.map(({ answer }) => answer.verdict)).toEqual(["guarded", "unsure", "not_guarded"]);
  new Verdicts(join(root, "verdicts.jsonl"), root).keep("new", lines[0].answer);
  const verdicts = new Verdicts(join(root, "verdicts.jsonl"), root);
  for (const { key, answer } of [...lines, { ...lines[0], key: "new" }]) expect(verdicts.get(key)).toEqual(answer);
  expect([verdicts.warnings, read(root, "verdicts.jsonl").slice(0, stored.length)]).toEqual([[], stored]);
});
