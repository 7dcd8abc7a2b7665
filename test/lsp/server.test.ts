import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { TextDocument } from "vscode-languageserver-textdocument";
import { expandLong } from "../../corpus/tools/case-file.js";
import { startEditor, uriOf } from "../../scripts/lsp-client.js";
import { AS_OF, CLOCK, command, UNORDERED } from "../adopting/samples.js";
import { AGENT, STABLE, VOLATILE } from "../eslint/sample.js";
import { CLI } from "../package.js";
import { temporaryProject } from "../temporary-project.js";

const RULE = "prefix/volatile-value";
const flags = ["--as-of", AS_OF];
const capabilities = {
  workspace: { workspaceFolders: true },
  textDocument: { hover: { contentFormat: ["markdown"] } },
};
// One server serves nearly all the tests, each in a workspace folder of its own.
const shared = await startEditor(CLI, [], { flags, capabilities });
afterAll(() => shared.quit());

async function project(files, editor = shared) {
  const root = temporaryProject(files);
  const [texts, at] = [new Map(), (path) => join(root, path)];
  const folders = (event) => editor.connection.sendNotification("workspace/didChangeWorkspaceFolders", { event });
  const folder = [{ uri: uriOf(root), name: "project" }];
  await folders({ added: folder, removed: [] });
  onTestFinished(async () => {
    for (const path of texts.keys()) await editor.close(at(path));
    await folders({ added: [], removed: folder });
  });
  const type = (path, text) => (texts.set(path, text), editor.type(at(path), text));
  return {
    root,
    at,
    type,
    open: (path, text = files[path]) => (texts.set(path, text), editor.open(at(path), text)),
    close: (path) => (texts.delete(path), editor.close(at(path))),
    /** The rules of a file's diagnostics, once they are as expected. */
    rules: (path) => expect.poll(() => editor.diagnostics(at(path)).map(({ code }) => code), { timeout: 40_000 }),
    actions: (path, { range }, only) =>
      editor.ask("codeAction", at(path), { range, context: { diagnostics: [], only } }),
    hover: (path, word) =>
      editor.ask("hover", at(path), {
        position: documentOf(texts.get(path)).positionAt(texts.get(path).indexOf(word)),
      }),
    async apply(path, { edit }) {
      const text = TextDocument.applyEdits(documentOf(texts.get(path)), edit.changes[uriOf(at(path))]);
      return { text, diagnostics: await type(path, text) };
    },
  };
}

const documentOf = (text) => TextDocument.create("", "", 0, text);
const rulesOf = (diagnostics) => diagnostics.map(({ code }) => code);

const TEMPLATE = {
  "system.j2": expandLong("Now: {{ now() }}. @LONG@\n"),
  "agent.py": `import anthropic
from datetime import datetime
from jinja2 import Environment, FileSystemLoader


def answer(history):
    text = Environment(loader=FileSystemLoader(".")).get_template("system.j2").render(now=datetime.now)
    system = [{"type": "text", "text": text, "cache_control": {"type": "ephemeral"}}]
    return anthropic.Anthropic().messages.create(model="claude-sonnet-5-5", system=system, messages=history)
`,
};

describe("diagnostics", () => {
  test("have the place, the flow and a link to the rule", async () => {
    const { open, at } = await project(CLOCK);
    const [diagnostic, ...others] = await open("prompt.py");
    expect(others).toEqual([]);
    expect(diagnostic).toMatchObject({ source: "cachelint", code: RULE, message: expect.stringContaining("\nhelp: ") });
    expect(documentOf(CLOCK["prompt.py"]).getText(diagnostic.range)).toBe("datetime.now()");
    expect(diagnostic.codeDescription.href).toMatch(/^file:.*\/rules\/prefix\/volatile-value\/README\.md$/);
    expect(diagnostic.relatedInformation.map(({ location }) => location.uri)).toContain(uriOf(at("agent.py")));
  });

  test("follow unsaved text, in the other open files too, until it is dropped", async () => {
    const { open, type, close, rules, at } = await project({ "agent.js": AGENT, "header.js": STABLE });
    expect([await open("header.js"), await open("agent.js")]).toEqual([[], []]);
    expect(rulesOf(await type("header.js", VOLATILE))).toEqual([RULE]);
    await type("agent.js", AGENT.replace("header() + ", ""));
    await rules("header.js").toEqual([]);
    await close("agent.js");
    await rules("header.js").toEqual([RULE]);
    await close("header.js");
    await rules("header.js").toEqual([]);
    expect(readFileSync(at("header.js"), "utf8")).toBe(STABLE);
  });

  test("follow an edit to a template", async () => {
    const { open, type, rules } = await project(TEMPLATE);
    expect(rulesOf(await open("system.j2"))).toEqual([RULE]);
    expect(await type("system.j2", TEMPLATE["system.j2"].replace("{{ now() }}", "today"))).toEqual([]);
    expect(await open("agent.py", TEMPLATE["agent.py"].replace("datetime.now", "$&()"))).toEqual([]);
    await type("system.j2", TEMPLATE["system.j2"].replace("()", ""));
    await rules("agent.py").toEqual([RULE]);
  });

  test("are placed rightly behind a byte-order mark, an emoji and CRLF, and after a change to a range", async () => {
    const { open, at } = await project({ "agent.js": AGENT, "header.js": STABLE });
    const text = `\ufeff/* 😀 */ ${VOLATILE.replace("\n", "").replaceAll("\n", "\r\n")}`;
    const [first] = await open("header.js", text);
    expect(documentOf(text).getText(first.range)).toMatch(/^new Date\(\)/);
    const position = { line: 0, character: 1 };
    const [second] = await shared.type(at("header.js"), "\r\n\r\n", { start: position, end: position });
    expect(second.range.start).toEqual({ line: 2, character: first.range.start.character - 1 });
  });

  test.each([
    ["prompt.py", CLOCK],
    ["agent.py", CLOCK],
    ["agent.js", { "header.js": VOLATILE, "agent.js": AGENT }],
    ["system.j2", TEMPLATE],
  ])("survive %s as it is typed", async (path, files) => {
    const { open, type } = await project(files);
    const whole = await open(path);
    const cuts = [...files[path].matchAll(/[({["]/g)].map(({ index }) => index + 1);
    for (const cut of cuts) expect(rulesOf(await type(path, files[path].slice(0, cut)))).not.toContain(undefined);
    expect(await type(path, files[path])).toEqual(whole);
  });

  test("stay while another function is half typed", async () => {
    const { open } = await project(CLOCK);
    expect(rulesOf(await open("prompt.py", `${CLOCK["prompt.py"]}\n\ndef other(a,`))).toEqual([RULE]);
  });

  test("are empty for a test, a file outside the workspace and a buffer with no file", async () => {
    const { open } = await project({ "tests/test_a.py": UNORDERED, "a.py": UNORDERED });
    const outside = join(temporaryProject({ "a.py": UNORDERED }), "a.py");
    expect(await open("a.py")).toHaveLength(1);
    expect(await open("tests/test_a.py")).toEqual([]);
    expect(await shared.open(outside, UNORDERED)).toEqual([]);
    expect(await shared.open("", UNORDERED, "untitled:1")).toEqual([]);
    await shared.close(outside);
  });
});

describe("with no word from the editor, the server notices", () => {
  test("a file that goes and comes", async () => {
    const { open, rules, at } = await project(CLOCK);
    expect(await open("prompt.py")).toHaveLength(1);
    rmSync(at("agent.py"));
    await rules("prompt.py").toEqual([]);
    writeFileSync(at("other.py"), CLOCK["agent.py"]);
    await rules("prompt.py").toEqual([RULE]);
  });

  test("a mistake in the configuration, which it reports once, and its repair", async () => {
    const { open, type, rules, at, root } = await project({ ...CLOCK, "cachelint.json": '{"rulez": {}}' });
    const failure = { severity: 1, message: expect.stringContaining("rulez") };
    expect(await open("prompt.py")).toMatchObject([failure]);
    expect(await type("prompt.py", `\n${CLOCK["prompt.py"]}`)).toMatchObject([failure]);
    expect(shared.messages.filter((it) => it.includes(root))).toEqual([failure.message]);
    writeFileSync(at("cachelint.json"), JSON.stringify({ rules: { [RULE]: "off" } }));
    await rules("prompt.py").toEqual([]);
  });

  test("the baseline, which hides only what it lists", async () => {
    const config = JSON.stringify({ baseline: "baseline.json" });
    const { open, type, rules, at, root } = await project({ ...CLOCK, "cachelint.json": config });
    await command(root, "--update-baseline");
    expect(await open("prompt.py")).toEqual([]);
    expect(await type("prompt.py", `\n${CLOCK["prompt.py"]}`)).toEqual([]);
    expect(await open("new.py", UNORDERED)).toHaveLength(1);
    rmSync(at("agent.py"));
    await command(root, "--update-baseline");
    writeFileSync(at("agent.py"), CLOCK["agent.py"]);
    await rules("prompt.py").toEqual([RULE]);
  });
});

describe("code actions", () => {
  test("the safe fix is the command's", async () => {
    const { open, actions, apply, root, at } = await project({ "a.py": UNORDERED });
    const [diagnostic] = await open("a.py");
    const [fix] = await actions("a.py", diagnostic);
    expect(fix).toMatchObject({ kind: "quickfix", isPreferred: true, diagnostics: [diagnostic] });
    expect(await actions("a.py", diagnostic, ["refactor"])).toEqual([]);
    const top = { line: 0, character: 0 };
    expect(await actions("a.py", { range: { start: top, end: top } })).toEqual([]);
    const { text, diagnostics } = await apply("a.py", fix);
    expect(diagnostics).toEqual([]);
    await command(root, "--fix");
    expect(text).toBe(readFileSync(at("a.py"), "utf8"));
  });

  const LONG_STRING = CLOCK["prompt.py"].replace('f"Now: {datetime.now()}"', 'f"""\nNow: {datetime.now()}\n"""');
  test.each([
    ["above the line", CLOCK, "prompt.py", `\n    # cachelint-ignore ${RULE}\n    return f"Now`],
    ["outside a long string", { ...CLOCK, "prompt.py": LONG_STRING }, "prompt.py", `${RULE}\n    return f"""\nNow`],
    [
      "with the file's line ends",
      { "agent.js": AGENT, "header.js": VOLATILE.replaceAll("\n", "\r\n") },
      "header.js",
      `{\r\n  // cachelint-ignore ${RULE}\r\n  return`,
    ],
    ["in a template", TEMPLATE, "system.j2", `Now: {# cachelint-ignore ${RULE} #}{{ now() }}`],
  ])("a suppression goes %s", async (_, files, path, expected) => {
    const { open, actions, apply } = await project(files);
    const [diagnostic] = await open(path);
    const offered = await actions(path, diagnostic);
    expect(offered.map(({ title }) => title)).toEqual([`Suppress ${RULE} here`]);
    const { text, diagnostics } = await apply(path, offered[0]);
    expect(text).toContain(expected);
    expect(diagnostics).toEqual([]);
  });
});

describe("hover", () => {
  test("shows a request's row and parts as they are now, and nothing elsewhere", async () => {
    const { open, type, hover } = await project(CLOCK);
    await open("agent.py");
    const { contents, range } = await hover("agent.py", "messages.create");
    expect(documentOf(CLOCK["agent.py"]).getText(range)).toMatch(/^anthropic.*messages=history\)$/);
    expect(contents.kind).toBe("markdown");
    expect(contents.value).toMatch(/status +broken: /);
    expect(contents.value).toMatch(/model +claude-sonnet-5-5/);
    expect(contents.value).toMatch(/system +per turn .* prompt\.py:7 +a clock/);
    expect(await hover("agent.py", "return 1")).toBeNull();
    await open("prompt.py");
    await type("prompt.py", CLOCK["prompt.py"].replace("{datetime.now()}", ""));
    expect((await hover("agent.py", "messages.create")).contents.value).toMatch(/status +cached/);
  });

  test("keeps a prompt's markup in a code block, and masks its secrets", async () => {
    const key = `sk-ant-api03-${"aB3dE6gH9j".repeat(4)}`;
    const header = `export const header = () => "\`\`\` [a](b) ${key}";`;
    const { open, hover } = await project({ "agent.js": AGENT, "header.js": header });
    await open("agent.js");
    const { value } = (await hover("agent.js", "messages.create")).contents;
    expect(value).toMatch(/^````\n[^]*``` \[a\]\(b\) [^]*\n````$/);
    expect(value).not.toContain("aB3d");
  });
});

test("a client with no optional capability gets plain text, and the server ends when told", async () => {
  const root = temporaryProject(CLOCK);
  const editor = await startEditor(CLI, [root], { flags: [...flags, "--min-severity", "error"] });
  await editor.open(join(root, "agent.py"), CLOCK["agent.py"]);
  const { contents } = await editor.ask("hover", join(root, "agent.py"), { position: { line: 6, character: 40 } });
  expect(contents).toEqual({ kind: "plaintext", value: expect.stringMatching(/^request at agent\.py:7/) });
  expect(await editor.open(join(root, "a.py"), "# cachelint-ignore prefix\nx = 1\n")).toEqual([]);
  expect(await editor.quit()).toBe(0);
});
