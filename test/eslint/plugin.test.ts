import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { ESLint as ESLint10 } from "eslint";
import { ESLint as ESLint9 } from "eslint9";
import typescript from "typescript-eslint";
import { describe, expect, test } from "vitest";
import plugin from "../../src/eslint/index.js";
import { scan } from "../../src/index.js";
import { allRules } from "../../src/rules.js";
import { temporaryProject } from "../temporary-project.js";
import { AGENT, STABLE, VOLATILE } from "./sample.js";

const RULE = "cachelint/prefix/volatile-value";
const METER = `import { GoogleGenAI } from "@google/genai";
export async function uncached(contents) {
  const { usageMetadata } = await new GoogleGenAI({}).models.generateContent({ model: "gemini-3.5-flash", contents });
  if (!usageMetadata) return 0;
  return (usageMetadata.promptTokenCount ?? 0) - usageMetadata.cachedContentTokenCount;
}
`;

function editor(files, { ESLint = ESLint10, config = {}, fix = false, within = "" } = {}) {
  const root = temporaryProject(files);
  const cwd = join(root, within);
  const eslint = new ESLint({
    cwd,
    fix,
    overrideConfigFile: true,
    overrideConfig: [plugin.configs.recommended, config],
  });
  const result = async (path, text = files[path]) => (await eslint.lintText(text, { filePath: join(root, path) }))[0];
  const lint = async (...args) => (await result(...args)).messages;
  const rules = async (...args) => (await lint(...args)).map(({ ruleId }) => ruleId);
  return { root, eslint, result, lint, rules, save: (path, text) => writeFileSync(join(root, path), text) };
}

describe.each([
  ["ESLint 9", ESLint9],
  ["ESLint 10", ESLint10],
])("%s", (_, ESLint) => {
  test.each([
    ["the default parser", "js", {}],
    ["typescript-eslint's parser", "ts", { files: ["**/*.ts"], languageOptions: { parser: typescript.parser } }],
  ])("with %s gives the command's finding across files", async (_, extension, config) => {
    const files = { [`agent.${extension}`]: AGENT, [`header.${extension}`]: VOLATILE };
    const { root, eslint } = editor(files, { ESLint, config });
    const { findings } = await scan({ cwd: root });
    expect(findings.map(({ location }) => location.path)).toEqual([`header.${extension}`]);
    const [{ location, message }] = findings;
    const { line, column, endLine, endColumn } = location;
    const [agent, header] = await eslint.lintFiles(["."]);
    expect(agent.messages).toEqual([]);
    expect(header.messages).toMatchObject([{ ruleId: RULE, severity: 2, line, column, endLine, endColumn }]);
    expect(header.messages[0].message).toContain(`${message} (agent.${extension}:`);
  });

  test("fixes a file with a byte-order mark and CRLF, and changes nothing else", async () => {
    const windows = (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`;
    const { result } = editor({ "meter.js": windows(METER) }, { ESLint, fix: true });
    const counter = "usageMetadata.cachedContentTokenCount";
    expect(await result("meter.js")).toMatchObject({
      output: windows(METER.replace(counter, `(${counter} ?? 0)`)),
      messages: [],
    });
  });

  test.each([".toFixed(0)", " / 1000 > 1 && report()"])(
    "offers no fix that would join a line to the one before: %s",
    async (use) => {
      const text = METER.replace(/;\n {2}return .*/, `\n  usageMetadata.cachedContentTokenCount${use}`);
      const { messages, output } = await editor({ "meter.js": text }, { ESLint, fix: true }).result("meter.js");
      expect([messages.map(({ ruleId }) => ruleId), output]).toEqual([
        ["cachelint/accounting/nullable-usage"],
        undefined,
      ]);
    },
  );
});

describe("in an editor", () => {
  test("the unsaved text counts, and only while its file is the one being linted", async () => {
    const ignored = AGENT.replace("  const system", "  // cachelint-ignore prefix/volatile-value -- a demo\n$&");
    const { rules } = editor({ "agent.js": ignored, "header.js": VOLATILE });
    expect(await rules("header.js", STABLE)).toEqual([]);
    // With the stable header still in force, the comment would be reported as unused.
    expect(await rules("agent.js")).toEqual([]);
  });

  test("a defect comes and goes with the typing", async () => {
    const { rules } = editor({ "agent.js": AGENT, "header.js": STABLE });
    expect(await rules("header.js")).toEqual([]);
    expect(await rules("header.js", VOLATILE)).toEqual([RULE]);
    expect(await rules("header.js")).toEqual([]);
  });

  test("other files are seen to be made, changed, ignored and deleted", async () => {
    const { root, rules, save } = editor({ "header.js": `${VOLATILE}`, "other.js": "" });
    const seen = [];
    const look = async () => seen.push((await rules("header.js")).length);
    await look();
    mkdirSync(join(root, "app"));
    for (const change of [
      () => save("app/agent.js", AGENT.replace("./header", "../header")),
      () => save("app/agent.js", AGENT.replace("./header", "../other")),
      () => save("other.js", 'export * from "./header.js";'),
      () => save(".gitignore", "app/"),
      () => save(".gitignore", "apps/"),
      () => rmSync(join(root, "app"), { recursive: true }),
    ]) {
      change();
      await look();
    }
    expect(seen).toEqual([0, 1, 0, 1, 0, 1, 0]);
  });

  test("a change to tsconfig.json redirects imports", async () => {
    const { rules, save } = editor({
      "agent.js": AGENT.replace("./header.js", "@lib/header"),
      "lib/header.js": VOLATILE,
      "tsconfig.json": "{}",
    });
    expect(await rules("lib/header.js")).toEqual([]);
    save("tsconfig.json", JSON.stringify({ compilerOptions: { paths: { "@lib/*": ["./lib/*"] } } }));
    expect(await rules("lib/header.js")).toEqual([RULE]);
  });

  test("Python beside the scripts needs no parser", async () => {
    const python = 'def ask():\n    return {"role": "system", "content": header()}\n';
    const { rules } = editor({ "agent.js": AGENT, "header.js": VOLATILE, "agent.py": python });
    expect(await rules("header.js")).toEqual([RULE]);
  });

  test("a file that was never saved takes part", async () => {
    const { rules } = editor({ "agent.js": AGENT });
    expect(await rules("header.js", VOLATILE)).toEqual([RULE]);
  });
});

describe("configuration", () => {
  const files = { "agent.js": AGENT, "header.js": VOLATILE };

  test("cachelint.json is followed as it changes, and a mistake in it is one message", async () => {
    const { lint, rules, save } = editor(files);
    expect(await rules("header.js")).toEqual([RULE]);
    save("cachelint.json", '{ "rules": { "prefix": "off" } }');
    expect(await rules("header.js")).toEqual([]);
    save("cachelint.json", '{ "exclde": [] }');
    expect(await lint("header.js")).toMatchObject([
      { line: 1, message: expect.stringMatching(/cachelint.json.*exclude/) },
    ]);
    save("cachelint.json", '{ "exclude": ["header.js"] }');
    expect(await rules("header.js")).toEqual([]);
  });

  test("settings name another configuration", async () => {
    const config = { settings: { cachelint: { config: "ci.json" } } };
    const { rules } = editor({ ...files, "ci.json": '{ "rules": { "prefix": "off" } }' }, { config });
    expect(await rules("header.js")).toEqual([]);
  });

  test.each([{ minSeverty: "note" }, { minSeverity: "all" }, { config: 1 }, true])(
    "settings of %j are refused",
    async (cachelint) => {
      const { lint } = editor(files, { config: { settings: { cachelint } } });
      expect(await lint("agent.js")).toMatchObject([{ message: expect.stringContaining("settings.cachelint") }]);
    },
  );

  test("an unused suppression is reported", async () => {
    const { rules } = editor(files);
    expect(await rules("header.js", `// cachelint-ignore prefix/volatile-value -- old\n${STABLE}`)).toEqual([
      "cachelint/suppression/unused",
    ]);
  });

  test("tests are left out, as in a scan of the project", async () => {
    const { rules } = editor({ "agent.js": AGENT.replace("header.js", "header.test.js"), "header.test.js": VOLATILE });
    expect(await rules("header.test.js")).toEqual([]);
  });

  test("values are followed beyond the package that ESLint runs in", async () => {
    const tree = { "agent.js": AGENT.replace("./", "./lib/"), "lib/header.js": VOLATILE };
    expect(await editor(tree, { within: "lib" }).rules("lib/header.js")).toEqual([RULE]);
  });

  test("without a repository, ESLint's folder is the root", async () => {
    const { root, rules } = editor({ "agent.js": AGENT.replace("./", "./lib/"), "lib/header.js": VOLATILE });
    rmSync(join(root, ".git"), { recursive: true });
    expect(await rules("lib/header.js")).toEqual([RULE]);
  });
});

test("every rule is offered and recommended, and links a page that exists", () => {
  const ids = allRules.map(({ id }) => id);
  expect(Object.keys(plugin.configs.recommended.rules)).toEqual(ids.map((id) => `cachelint/${id}`));
  expect(ids.filter((id) => !existsSync(fileURLToPath(plugin.rules[id].meta.docs.url)))).toEqual([]);
});
