import { readdirSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { expandLong, writeProject } from "../../corpus/tools/case-file.js";
import { rules } from "../../rules/index.js";
import { pageSource } from "../../rules/pages.js";
import { scan } from "../../src/index.js";
import { examplesOf, sectionOf } from "../../src/report/rule-page.js";
import { repository } from "../changes/repository.js";
import { temporaryProject } from "../temporary-project.js";

const SECTIONS = ["What it does", "Why it matters", "Example", "Known limits"];
const FILE_NAME = { python: "app.py", ts: "app.ts" };

function folders(path) {
  return readdirSync(new URL(`../../rules/${path}`, import.meta.url), { withFileTypes: true })
    .filter((entry) => entry.isDirectory())
    .map((entry) => entry.name);
}

test("each rule's id is its folder, and each folder holds a rule", () => {
  const expected = folders("").flatMap((family) => folders(family).map((name) => `${family}/${name}`));
  expect(rules.map(({ id }) => id)).toEqual(expected.sort());
});

for (const { id, compare } of rules) {
  describe(id, () => {
    const page = pageSource(id) ?? "";
    const examples = examplesOf(page);

    test("has a page with every section", () => {
      expect(SECTIONS.filter((heading) => !sectionOf(page, heading))).toEqual([]);
    });

    test("has a bad and a good example in each language", () => {
      const kinds = new Set(examples.map(({ language, verdict }) => `${language} ${verdict}`));
      expect([...kinds].sort()).toEqual(["python bad", "python good", "ts bad", "ts good"]);
    });

    examples.forEach(({ language, verdict, code }, index) => {
      test(`example ${index + 1} (${language} ${verdict})`, async () => {
        const filesOf = (text) => ({ [FILE_NAME[language]]: expandLong(text) });
        // For a rule that compares, the good example is the base.
        const base = compare && examples.find((it) => it.language === language && it.verdict === "good");
        const cwd = base ? repository(filesOf(base.code)) : temporaryProject({});
        writeProject(cwd, filesOf(code));
        const { findings, skipped } = await scan({
          cwd,
          select: [id],
          asOf: "2026-12-25",
          changedSince: base && "main",
        });
        expect(skipped).toEqual([]);
        if (verdict === "bad") expect(findings).not.toEqual([]);
        else expect(findings.map(({ location, message }) => `line ${location.line}: ${message}`)).toEqual([]);
      });
    });
  });
}
