import { execFileSync } from "node:child_process";
import { chmodSync, chownSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { writeFixes } from "../../src/cli/commands/fix.js";
import { applyEdits } from "../../src/files/encoding.js";
import { editsFor } from "../../src/fixes/edits.js";
import { planRepairs } from "../../src/fixes/repairs.js";
import { examine, open } from "../../src/scan.js";
import { asOrdinaryUser, IS_ROOT, NOBODY } from "../files/ordinary-user.js";
import { file, finding, span } from "../report/sample.js";
import { temporaryProject } from "../temporary-project.js";
import { CLOCK, command, UNORDERED } from "./samples.js";

const BEFORE = `# café\n${UNORDERED}`;
const AFTER = BEFORE.replace("in enabled", "in sorted(enabled)");
const SAVED = [
  ["UTF-8", (text) => Buffer.from(text)],
  ["a byte-order mark and CRLF", (text) => Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`)],
  ["no last line end", (text) => Buffer.from(text.trimEnd())],
  ["UTF-16", (text) => Buffer.from(`\ufeff${text}`, "utf16le")],
];

function saved(save, name = "tools.py") {
  const root = temporaryProject({});
  writeFileSync(join(root, name), save(BEFORE));
  return { root, path: join(root, name) };
}

test.each(SAVED)("--fix keeps %s", async (_, save) => {
  const { root, path } = saved(save);
  chmodSync(path, 0o755);
  expect(await command(root, "--fix")).toMatchObject({ status: 0, stderr: "Fixed 1 place in 1 file.\n" });
  expect(readFileSync(path)).toEqual(save(AFTER));
  expect(statSync(path).mode & 0o777).toBe(0o755);
  expect((await command(root, "--fix")).stderr).toBe("Nothing to fix.\n");
});

test.each(SAVED.slice(0, 3))("--diff writes nothing, and git applies its patch to %s", async (_, save) => {
  const { root, path } = saved(save, "my tööls.py");
  const { status, bytes } = await command(root, "--diff");
  expect([status, readFileSync(path)]).toEqual([1, save(BEFORE)]);
  execFileSync("git", ["-c", "core.autocrlf=false", "apply"], { cwd: root, input: bytes, stdio: "pipe" });
  expect(readFileSync(path)).toEqual(save(AFTER));
});

test("--diff leaves a UTF-16 file out, so that the rest of the patch applies", async () => {
  const { root } = saved(SAVED[3][1], "wide.py");
  writeFileSync(join(root, "tools.py"), BEFORE);
  const { bytes, stderr } = await command(root, "--diff");
  expect(stderr).toContain("not in the patch: wide.py");
  execFileSync("git", ["-c", "core.autocrlf=false", "apply"], { cwd: root, input: bytes, stdio: "pipe" });
  expect(readFileSync(join(root, "tools.py"), "utf8")).toBe(AFTER);
});

test("prompt text is never moved, and a suppressed finding is not repaired", async () => {
  const files = { ...CLOCK, "tools.py": `# cachelint-ignore-file prefix/unstable-order\n${UNORDERED}` };
  const root = temporaryProject(files);
  expect(await command(root, "--fix")).toMatchObject({ status: 1, stderr: "Nothing to fix.\n" });
  for (const [path, text] of Object.entries(files)) expect(readFileSync(join(root, path), "utf8")).toBe(text);
});

test("nested repairs nest, and a repeated one is made once", () => {
  const source = file("a.py", "a.b.c");
  const wrap = (text, before, after) => ({ at: span(source, text), before, after });
  const wraps = [wrap("a.b", "(", " or E)"), wrap("a.b.c", "[", "]"), wrap("a.b", "(", " or E)"), wrap("c", "<", ">")];
  expect(applyEdits(Buffer.from(source.text), editsFor(wraps)).toString()).toBe("[(a.b or E).<c>]");
});

test("a file that changed during the scan is left alone", () => {
  const root = temporaryProject({ "a.py": "value\n" });
  const { project } = open({ cwd: root });
  const findings = [finding({ fix: { at: span(project.read("a.py"), "value"), before: "(", after: ")" } })];
  expect(planRepairs(findings, project).repairs).toHaveLength(1);
  writeFileSync(join(root, "a.py"), "\nvalue\n");
  expect(planRepairs(findings, project).refused).toEqual([{ path: "a.py", reason: "it changed during the scan" }]);
});

test.each([
  ["is read-only", (text) => Buffer.from(text), 0o444, "it is read-only"],
  ["does not round-trip", (text) => Buffer.from(text, "latin1"), 0o644, "its encoding cannot be kept"],
])("a file that %s is left alone", async (_, save, mode, reason) => {
  const { root, path } = saved(save);
  chmodSync(path, mode);
  expect(await command(root, "--fix")).toMatchObject({
    status: 1,
    stderr: `not fixed: tools.py: ${reason}\nNothing to fix.\n`,
  });
  expect(readFileSync(path)).toEqual(save(BEFORE));
});

test.runIf(IS_ROOT)("--fix run as root keeps a file's owner", async () => {
  const { root, path } = saved(SAVED[0][1]);
  chownSync(path, NOBODY, NOBODY);
  await command(root, "--fix");
  expect(readFileSync(path, "utf8")).toBe(AFTER);
  expect(statSync(path)).toMatchObject({ uid: NOBODY, gid: NOBODY });
});

test("a read-only folder stops --fix before any file has changed", async () => {
  const root = temporaryProject({ "a.py": BEFORE, "locked/b.py": BEFORE });
  const examination = await examine({ cwd: root });
  chmodSync(join(root, "locked"), 0o555);
  await asOrdinaryUser(root, () => expect(() => writeFixes(examination)).toThrow("b.py: permission denied"));
  chmodSync(join(root, "locked"), 0o755);
  expect(readFileSync(join(root, "a.py"), "utf8")).toBe(BEFORE);
});

test.each([
  ["TOOLS", "sorted(TOOLS)"],
  ['{"find", "edit"}', 'sorted({"find", "edit"})'],
  ["set(names)", "sorted(set(names))"],
  ['["first", *set(names)]', '["first", *set(names)]'],
])("--fix turns a join of %s into one of %s", async (before, after) => {
  const source = (joined) =>
    `TOOLS = {"read", "write"}\ndef opening(names, history):\n    return [{"role": "system", "content": "Use " + ", ".join(${joined})}, *history]\n`;
  const root = temporaryProject({ "prompt.py": source(before) });
  await command(root, "--fix");
  expect(readFileSync(join(root, "prompt.py"), "utf8")).toBe(source(after));
});
