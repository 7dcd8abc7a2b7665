import fc from "fast-check";
import { expect, test } from "vitest";
import { holds, projects, scanFiles, sourcesOf } from "./corpus.js";
import * as rewrites from "./rewrites.js";

const isShown = ({ severity }) => severity !== "note";
/** A finding that rests on a name may change with it. */
const isProved = (finding) => isShown(finding) && finding.doubts.length === 0;

async function verdicts(project, counts) {
  const { findings, skipped } = await scanFiles(project);
  const found = findings.filter(counts).map(({ severity, rule }) => `${severity} ${rule}`);
  return { skipped, found: found.sort() };
}

test.each([
  ["renaming locals", rewrites.renameLocals, isProved],
  ["renaming a function or class", rewrites.renameDefinition, isProved],
  ["renaming a file", rewrites.renameFile, isProved],
  ["reformatting", rewrites.reformat, isShown],
  ["adding code that nothing calls", rewrites.addUnrelatedCode, isShown],
  ["moving a function to another module", rewrites.moveFunction, isShown],
  ["extracting a function's body", rewrites.wrapFunction, isShown],
  ["adding callers", rewrites.addCallers, isShown],
  ["adding subclasses", rewrites.addSubclasses, isShown],
])("%s keeps the errors and warnings", { timeout: 600_000 }, (_, rewrite, counts) =>
  holds(
    fc.asyncProperty(fc.constantFrom(...projects), fc.nat(), fc.nat(), async (project, file, choice) => {
      const sources = sourcesOf(project.files);
      fc.pre(sources.length > 0);
      const files = await rewrite(project.files, sources[file % sources.length], choice);
      fc.pre(JSON.stringify(files) !== JSON.stringify(project.files));
      expect(await verdicts({ ...project, files }, counts)).toEqual(await verdicts(project, counts));
    }),
    20,
  ),
);
