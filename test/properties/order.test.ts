// The result depends on the project alone, not on the order in which its parts were listed or loaded.
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { loadFrontends } from "../../src/frontends/index.js";
import { scan } from "../../src/index.js";
import { walk } from "../../src/ir/walk.js";
import { Program } from "../../src/program/program.js";
import { analyse, judge, open, summarise } from "../../src/scan.js";
import { AS_OF } from "../robustness/sample.js";
import { temporaryProject } from "../temporary-project.js";
import { holds, projects } from "./corpus.js";

const disk = vi.hoisted(() => ({ arrange: (entries) => entries }));
vi.mock("node:fs", async (importOriginal) => {
  const fs = await importOriginal();
  return { ...fs, readdirSync: (...args) => disk.arrange(fs.readdirSync(...args)) };
});

const shuffled = (items, seed) =>
  fc.sample(fc.shuffledSubarray([...items], { minLength: items.length }), { seed, numRuns: 1 })[0];

/** Several projects in one root share names, so that a lookup has more than one answer to choose from. */
const crowd = fc.array(fc.constantFrom(...projects), { minLength: 12, maxLength: 12 }).map((some) => ({
  files: Object.fromEntries(
    some.flatMap(({ files }, index) => Object.entries(files).map(([path, text]) => [`p${index}/${path}`, text])),
  ),
  [fc.toStringMethod]: () => fc.stringify(some),
}));

test("the order of files on disk and on the command line changes nothing", { timeout: 600_000 }, () =>
  holds(
    fc.asyncProperty(crowd, fc.integer(), async ({ files }, seed) => {
      const options = { cwd: temporaryProject(files), asOf: AS_OF, minSeverity: "note" };
      const paths = [...new Set(Object.keys(files).map((path) => path.split("/")[0]))];
      disk.arrange = (entries) => entries;
      const plain = await scan({ ...options, paths });
      fc.pre(plain.findings.length > 1);
      disk.arrange = (entries) => shuffled(entries, seed);
      expect(await scan({ ...options, paths: shuffled(paths, seed) })).toStrictEqual(plain);
    }),
    10,
  ),
);

test("loading on demand gives the same result as loading everything", { timeout: 600_000 }, async () => {
  const frontends = await loadFrontends(new Set(["python", "typescript"]));

  await holds(
    fc.asyncProperty(crowd, fc.integer(), async ({ files }, seed) => {
      const cwd = temporaryProject(files);
      const resultWith = (prepare) => {
        const setup = open({ cwd, asOf: AS_OF, minSeverity: "note" });
        const program = new Program(setup.project, frontends);
        prepare?.(program);
        const understanding = { ...analyse(setup, program), lex: frontends.lex };
        return summarise(judge(understanding), understanding);
      };
      const onDemand = resultWith();
      fc.pre(onDemand.findings.length > 0);
      const loadEverything = (program) => {
        for (const path of shuffled(program.project.sources, seed)) {
          const module = program.module(path);
          walk(module.body, (node) => void (node.kind === "name" && program.filesMentioning(node.id)));
          for (const { fn, owner } of program.routines(module)) {
            program.routinesNamed(fn.name);
            if (owner) program.descendantsOf(owner);
          }
        }
      };
      expect(resultWith(loadEverything)).toStrictEqual(onDemand);
    }),
    20,
  );
});
