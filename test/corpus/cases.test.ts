import { readFileSync, readdirSync } from "node:fs";
import { join, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { describe, expect, test } from "vitest";
import { parseCase } from "../../corpus/tools/case-file.js";
import { rules } from "../../rules/index.js";
import { examine, summarise } from "../../src/scan.js";
import { contradictions } from "../inventory/agreement.js";
import { temporaryProject } from "../temporary-project.js";

const CASES = fileURLToPath(new URL("../../corpus/cases", import.meta.url));

async function findingsIn(project, asOf) {
  const examination = await examine({ cwd: temporaryProject(project.files), asOf, minSeverity: "note" });
  const result = summarise(examination.judgement, examination.understanding);
  expect(contradictions(examination)).toEqual([]);
  // A project that was not read would pass as a look-alike.
  expect(result.skipped).toEqual([]);
  return result.findings;
}

const brief = ({ path, line, severity, rule }) => `${path}:${line} ${severity} ${rule}`;
const briefOf = (finding) => brief({ ...finding, ...finding.location });
const listed = (findings) =>
  `found:\n${findings.map((f) => `  ${briefOf(f)}: ${f.message}\n`).join("") || "  nothing\n"}`;
const isShown = (finding) => finding.severity !== "note";

function testTwin({ asOf, rules: allowed, projects: [defect, repaired] }) {
  const testIfBuilt = test.skipIf(!rules.some(({ id }) => allowed.includes(id)));
  testIfBuilt("defect", async () => {
    const findings = await findingsIn(defect, asOf);
    const isMarked = (step) =>
      defect.marked.some(({ path, line }) => step?.location.path === path && step.location.line === line);
    const hit = findings.some(
      (f) => isShown(f) && allowed.includes(f.rule) && [f, f.flow[0], f.flow.at(-1)].some(isMarked),
    );
    expect(hit, `${allowed[0]} on a marked line; ${listed(findings)}`).toBe(true);
  });
  testIfBuilt("repaired", async () => {
    const findings = await findingsIn(repaired, asOf);
    expect(findings.filter(isShown).map(briefOf), listed(findings)).toEqual([]);
  });
}

function testProjects({ asOf, projects }) {
  for (const project of projects) {
    test(project.name, async () => {
      const findings = await findingsIn(project, asOf);
      const expected = project.expected.map(brief).sort();
      const judged = findings.filter((finding) => isShown(finding) || expected.includes(briefOf(finding)));
      expect(judged.map(briefOf).sort(), listed(findings)).toEqual(expected);
    });
  }
}

const files = readdirSync(CASES, { recursive: true, encoding: "utf8" }).filter((file) => file.endsWith(".case"));
for (const file of files.sort()) {
  describe(file.replaceAll(sep, "/").replace(/\.case$/, ""), () => {
    try {
      const parsed = parseCase(readFileSync(join(CASES, file), "utf8"));
      (parsed.rules ? testTwin : testProjects)(parsed);
    } catch (error) {
      // One malformed file fails its own test, and the others still run.
      test("is well formed", () => Promise.reject(error));
    }
  });
}
