import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { ESLint as ESLint10 } from "eslint";
import { ESLint as ESLint9 } from "eslint9";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import plugin from "../../src/eslint/index.js";
import { temporaryProject } from "../temporary-project.js";
import { AGENT, VOLATILE } from "./sample.js";

const REPAIRED = AGENT.replace("header() + ", "");

describe.each([
  ["ESLint 9", ESLint9],
  ["ESLint 10", ESLint10],
])("%s with --cache", (_, ESLint) => {
  /** Gives a function that saves one file and lints all: how many messages there are, and which files were not cached. */
  function project(files) {
    const cwd = temporaryProject(files);
    const working = vi.spyOn(process, "cwd").mockReturnValue(cwd);
    onTestFinished(() => working.mockRestore());
    return async (path, text) => {
      writeFileSync(join(cwd, path), text);
      const linted = [];
      const note = { create: ({ filename }) => (linted.push(filename.slice(cwd.length + 1)), {}) };
      const watch = { plugins: { watch: { rules: { note } } }, rules: { "watch/note": "error" } };
      const overrideConfig = [plugin.configs.recommended, watch];
      const results = await new ESLint({ cwd, cache: true, overrideConfigFile: true, overrideConfig }).lintFiles(".");
      return { found: results.flatMap(({ messages }) => messages).length, linted };
    };
  }

  test.each([
    ["the project", "", { "tool.py": "# cachelint-ignore prefix\n" }],
    ["a project within it", "web/", { "cachelint.json": '{ "exclude": ["web"] }', "web/cachelint.json": "{}" }],
  ])("in %s, a finding goes and comes with an edit to another file", async (_, folder, more) => {
    const save = project({ [`${folder}header.js`]: VOLATILE, ...more });
    const counts = [];
    for (const text of [AGENT, REPAIRED, AGENT]) counts.push((await save(`${folder}agent.js`, text)).found);
    expect(counts).toEqual([1, 0, 1]);
  });

  test("an edit that changes no finding leaves the other files cached", async () => {
    const save = project({ "header.js": VOLATILE, "agent.js": AGENT });
    await save("other.js", "f();\n");
    expect(await save("other.js", "f(1);\n")).toEqual({ found: 1, linted: ["other.js"] });
    expect(await save("header.js", `\n${VOLATILE}`)).toEqual({ found: 1, linted: ["header.js"] });
  });
});
