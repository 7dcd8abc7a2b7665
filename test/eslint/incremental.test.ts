import { readFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { parseCase } from "../../corpus/tools/case-file.js";
import { Analysis } from "../../src/model/analyze.js";
import { loadTable } from "../../src/capabilities/table.js";
import { LiveProject } from "../../src/eslint/live-project.js";
import { Workspace } from "../../src/eslint/workspace.js";
import { describeFinding } from "../../src/findings/describe.js";
import { loadFrontends } from "../../src/frontends/index.js";
import { scan } from "../../src/index.js";
import { Program } from "../../src/program/program.js";
import { open } from "../../src/scan.js";
import { temporaryProject } from "../temporary-project.js";
import { AGENT, STABLE, VOLATILE } from "./sample.js";

const twins = new URL("../../corpus/cases/twins/", import.meta.url);
const isScript = (path) => /\.[jt]s$/.test(path);
const cases = readdirSync(twins)
  .filter((name) => name.includes("-ts"))
  .map((name) => [name, parseCase(readFileSync(new URL(name, twins), "utf8")).projects]);

test.each(cases)(
  "through any edits of %s, a kept analysis finds what a new scan does",
  async (_, [defect, repaired]) => {
    const cwd = temporaryProject(defect.files);
    const workspace = new Workspace(cwd, undefined);
    const paths = Object.keys(repaired.files);
    const edit = fc.record({
      path: fc.constantFrom(...paths),
      version: fc.constantFrom(defect, defect, repaired),
      change: fc.constantFrom("none", "none", "shift", "cut", "delete"),
      line: fc.nat(),
    });
    const restore = paths.map((path) => ({ path, version: defect, change: "none" }));
    for (const { path, version, change, line } of [...fc.sample(edit, { seed: 5, numRuns: 10 }), ...restore]) {
      const lines = (version.files[path] ?? "").split("\n");
      if (change === "shift") lines.unshift("", "");
      if (change === "cut") lines.splice(line % lines.length, 1);
      const text = lines.join("\n");
      const unsaved = isScript(path) && change !== "delete" ? workspace.findingsIn(path, text) : undefined;
      if (change === "delete") rmSync(join(cwd, path), { force: true });
      else writeFileSync(join(cwd, path), text);

      const { findings } = await scan({ cwd, minSeverity: "note", forceExclude: true });
      const expected = (file) => findings.filter(({ location }) => location.path === file);
      if (unsaved) expect(unsaved.map(describeFinding)).toEqual(expected(path));
      for (const other of readdirSync(cwd, { recursive: true }).filter(isScript)) {
        const kept = workspace.findingsIn(other, readFileSync(join(cwd, other), "utf8"));
        expect(kept.map(describeFinding)).toEqual(expected(other));
      }
    }
  },
);

test("a remembered answer that comes out equal disturbs nothing", async () => {
  const cwd = temporaryProject({ "a.js": "x" });
  const project = new LiveProject(() => open({ cwd }).project);
  const program = new Program(project, await loadFrontends(new Set()));
  const after = (text) => {
    project.edit("a.js", text);
    program.refresh();
    return {
      sizes: program.remember("sizes", () => [{ size: program.project.read("a.js").text.length }]),
      span: program.remember("span", () => ({ file: program.project.read("a.js"), start: 0, end: 1 })),
    };
  };
  const [first, second] = [after("y"), after("z")];
  expect(second.sizes).toBe(first.sizes);
  expect(second.span.file.text).toBe("z");
  expect(after("zz").sizes).toEqual([{ size: 2 }]);
});

test("an edit redoes the runs that it bears on, and no others", async () => {
  const cwd = temporaryProject({
    "a/agent.js": AGENT,
    "a/header.js": STABLE,
    "b/agent.js": AGENT,
    "b/header.js": STABLE,
    "far.js": "",
  });
  const project = new LiveProject(() => open({ cwd }).project);
  const program = new Program(project, await loadFrontends(new Set(["typescript"])));
  const analysis = new Analysis(program, loadTable({ asOf: "2026-12-25" }));
  const after = (path, text) => {
    project.edit(path, text);
    program.refresh();
    return analysis.sites();
  };
  const partsIn = (sites, path) => sites.requests.find(({ at }) => at.file.path === path).parts;
  const first = analysis.sites();
  expect(after("far.js", "export const unrelated = 1;")).toBe(first);
  const second = after("a/header.js", VOLATILE);
  expect(partsIn(second, "a/agent.js")).not.toEqual(partsIn(first, "a/agent.js"));
  expect(partsIn(second, "b/agent.js")).toBe(partsIn(first, "b/agent.js"));
});
