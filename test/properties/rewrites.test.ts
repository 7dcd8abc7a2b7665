import fc from "fast-check";
import { expect, test } from "vitest";
import { holds, projects, scanFiles, sourcesOf } from "./corpus.js";
import { moveFunction, reformat, renameLocals } from "./rewrites.js";

/**
 * Where the property is known not to hold, because a site is found by its text or judged by what shares its file. These
 * are faults of the analysis, and each is to leave the list when it is mended.
 */
const KNOWN_FAULTS = new Map([
  [
    renameLocals,
    [
      "accounting/under-count.case: reduce-logs",
      "accounting/double-count.case: params-consumer",
      "accounting/stream-usage.case: records-added",

      "accounting/under-count.case: js-commonjs",
    ],
  ],
  [reformat, ["prefix/volatile-value.case: once-in-a-conversation"]],
  [
    moveFunction,
    [
      "accounting/ignored-counter.case: declared",
      "accounting/ignored-counter.case: left-behind",
      "accounting/ignored-counter.case: legacy-completions",
      "accounting/ignored-counter.case: local-model",
      "accounting/ignored-counter.case: nested-return-type",
      "accounting/ignored-counter.case: proxy-no-cache",
      "accounting/ignored-counter.case: sends-the-key",
      "accounting/ignored-counter.case: strands-style",
      "accounting/ignored-counter.case: to-gemini-drops",
      "accounting/ignored-counter.case: tuple-return",
      "accounting/ignored-counter.case: voice-metrics",
      "accounting/nullable-usage.case: compatible-server",
      "accounting/stream-usage.case: enum-events",
      "accounting/wrong-field.case: converse-with-messages-names",
      "accounting/wrong-field.case: own-wire-type",
      "accounting/wrong-field.case: top-level-cached",
      "prefix/misplaced-marker.case: offered-beside-one-that-advances",
    ],
  ],
]);

async function verdicts(project) {
  const { findings, skipped } = await scanFiles(project);
  const shown = findings.filter(({ severity }) => severity !== "note");
  return { skipped, found: shown.map(({ severity, rule }) => `${severity} ${rule}`).sort() };
}

test.each([
  ["renaming locals", renameLocals],
  ["reformatting", reformat],
  ["moving a function to another module", moveFunction],
])("%s keeps the errors and warnings", { timeout: 600_000 }, (_, rewrite) =>
  holds(
    fc.asyncProperty(fc.constantFrom(...projects), fc.nat(), fc.nat(), async (project, file, choice) => {
      const sources = sourcesOf(project.files);
      fc.pre(sources.length > 0 && !KNOWN_FAULTS.get(rewrite).includes(fc.stringify(project)));
      const path = sources[file % sources.length];
      const files = await rewrite(project.files, path, choice);
      fc.pre(files[path] !== project.files[path]);
      expect(await verdicts({ ...project, files })).toEqual(await verdicts(project));
    }),
    40,
  ),
);
