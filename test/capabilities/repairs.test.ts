import { describe, expect, test } from "vitest";
import { expandLong } from "../../corpus/tools/case-file.js";
import { shippedLibraries } from "../../src/capabilities/libraries.js";
import { shippedRepairs } from "../../src/capabilities/repairs.js";
import { loadTable } from "../../src/capabilities/table.js";
import { scan } from "../../src/index.js";
import { NO_COLORS } from "../../src/report/colors.js";
import { renderMarkdown } from "../../src/report/markdown.js";
import { renderSarif } from "../../src/report/sarif.js";
import { renderText } from "../../src/report/text.js";
import { temporaryProject } from "../temporary-project.js";
import { PROJECTS } from "./repair-projects.js";

const asOf = "2026-12-25";

function scanned(name: string, edit: (source: string) => string) {
  const files = Object.entries(PROJECTS[name] ?? {}).map(([path, text]) => [
    path,
    path.startsWith("app.") ? expandLong(edit(text)) : text,
  ]);
  return scan({ cwd: temporaryProject(Object.fromEntries(files)), minSeverity: "note", asOf });
}

const unrepaired = (name: string) => scanned(name, (source) => source.replace(/[«»‹›]/g, ""));
const codeIn = (help: string) => [...help.matchAll(/`([^`]+)`/g)].map(([, code = ""]) => code);
const helpOf = async (name: string) => (await unrepaired(name)).findings[0]?.help;

describe("a repair, pasted as it is printed", () => {
  const printed = new Set<string>();

  test.each(Object.keys(PROJECTS))("clears its finding and brings no other: %s", async (name) => {
    const before = await unrepaired(name);
    expect(before.findings).toHaveLength(1);
    const help = before.findings[0]?.help ?? "";
    const [code = "", imported = ""] = codeIn(help);
    printed.add(help);
    const after = await scanned(
      name,
      (source) => `${imported}\n${source.replace(/‹.*›/, "").replace(/«.*»/, () => code)}`,
    );
    expect(after.skipped).toEqual([]);
    expect(after.coverage.requests).toBeGreaterThan(0);
    expect(after.findings.map(({ rule, message }) => `${rule}: ${message}, after: ${help}`)).toEqual([]);

    expect(renderText(before, { colors: NO_COLORS, cwd: before.root })).toContain(`\`${code}\``);
    expect(renderMarkdown(before)).toContain(`\`${code}\``);
    const message = JSON.parse(renderSarif(before, [])).runs[0].results[0].message.text;
    expect(message).not.toMatch(/\{\{|\}\}/);
    expect(message.replaceAll(" ", "")).toContain(code.replaceAll(" ", ""));
  });

  test("is tried for each entry of the data", () => {
    const sentences = shippedRepairs()
      .flatMap(({ repairs }) => repairs)
      .flatMap(({ help, python, typescript }) =>
        [python, typescript].flatMap((snippet) => (snippet ? help.replace("{}", `\`${snippet.code}\``) : [])),
      );
    expect(sentences.filter((sentence) => ![...printed].some((help) => help.includes(sentence)))).toEqual([]);
  });
});

test("a version that lacks the option is told to upgrade, unless another repair fits it", async () => {
  expect(await helpOf("Strands before its option")).toMatch(/^upgrade strands-agents to 1\.53\.0 or later, and pass/);
  expect(await helpOf("Strands, Anthropic, Python")).toMatch(/^pass /);
  expect(await helpOf("Anthropic before the top-level option, Python")).toMatch(/^add .* to the last content block/);
});

test("where an option's first version is unknown, an older project is told what was checked", async () => {
  expect(await helpOf("Agno, older than the check")).toContain("(checked with agno 3.1.10; this project allows 2.1.0)");
  expect(await helpOf("Agno, system")).not.toContain("checked");
});

test.each(shippedRepairs())("the repairs for $libraries name what exists", ({ libraries, verified, repairs }) => {
  const table = loadTable({ asOf });
  expect(libraries.filter((name) => !shippedLibraries().some((library) => library.name === name))).toEqual([]);
  expect(repairs.flatMap(({ on = [] }) => on).filter((id) => !table.surface(id) && !table.platform(id))).toEqual([]);
  const unchecked = repairs.flatMap(({ python, typescript }) => [
    ...(python?.packages?.every((name) => !verified.pypi?.[name]) ? python.packages : []),
    ...(typescript?.packages?.every((name) => !verified.npm?.[name]) ? typescript.packages : []),
  ]);
  expect(unchecked).toEqual([]);
});
