import { chmodSync, chownSync, lstatSync, readFileSync, readdirSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { appendToFile, openOutput, rewriteSources, updateOutput, writeOutput } from "../../src/files/write.js";
import { CLOCK, command } from "../adopting/samples.js";
import { temporaryProject } from "../temporary-project.js";
import { asOrdinaryUser, IS_ROOT, NOBODY } from "./ordinary-user.js";

const kind = { name: "a log", isEarlier: (sample) => sample.startsWith("log") };
const read = (...path) => readFileSync(join(...path), "utf8");

test("a file is replaced whole, through a link, keeping its mode", () => {
  const folder = temporaryProject({ "out/report.txt": "log 1" });
  const report = join(folder, "out/report.txt");
  chmodSync(report, 0o660);
  const before = statSync(report);
  symlinkSync(report, join(folder, "link"));
  writeOutput({ path: join(folder, "link"), kind }, "log 2");
  expect(read(report)).toBe("log 2");
  expect(statSync(report).mode).toBe(before.mode);
  expect(statSync(report).ino).not.toBe(before.ino);
  expect(lstatSync(join(folder, "link")).isSymbolicLink()).toBe(true);
  expect(readdirSync(join(folder, "out"))).toEqual(["report.txt"]);
});

test("a link to a file that does not exist yet stays a link", () => {
  const folder = temporaryProject({});
  symlinkSync("out/new.txt", join(folder, "link"));
  writeOutput({ path: join(folder, "link"), kind }, "log");
  expect(read(folder, "out/new.txt")).toBe("log");
});

test.runIf(IS_ROOT)("a file keeps its owner, whether root or another user writes it", async () => {
  const folder = temporaryProject({ theirs: "log", roots: "log" });
  chownSync(join(folder, "theirs"), NOBODY, NOBODY);
  writeOutput({ path: join(folder, "theirs"), kind }, "log 2");
  expect(statSync(join(folder, "theirs"))).toMatchObject({ uid: NOBODY, gid: NOBODY, size: 5 });
  await asOrdinaryUser(folder, () => {
    process.seteuid(0);
    chownSync(join(folder, "roots"), 0, 0);
    chmodSync(join(folder, "roots"), 0o666);
    process.seteuid(NOBODY);
    writeOutput({ path: join(folder, "roots"), kind }, "log 2");
  });
  expect(statSync(join(folder, "roots"))).toMatchObject({ uid: 0, size: 5 });
});

test("a failed write names its cause", () => {
  const folder = temporaryProject({ file: "log" });
  const path = join(folder, "file");
  expect(() => writeOutput({ path: join(path, "report"), kind }, "x")).toThrow(/^cannot write .*: not a directory/);
  expect(() => writeOutput({ path: folder, kind }, "x")).toThrow("it is a directory");
  chmodSync(path, 0o444);
  expect(() => writeOutput({ path, kind }, "x")).toThrow("it is read-only");
  expect(() => appendToFile(path, "x")).toThrow("it is read-only");
  expect(read(path)).toBe("log");
});

test("updates at once take turns", async () => {
  const path = join(temporaryProject({ file: "log" }), "file");
  const holder = await openOutput({ path, kind });
  const updates = ["a", "b"].map((letter) => updateOutput({ path, kind }, () => read(path) + letter));
  await new Promise((resolve) => setTimeout(resolve, 50));
  holder.write("log!");
  await holder.close();
  await Promise.all(updates);
  expect(read(path)).toMatch(/^log!(ab|ba)$/);
});

test("a stream has its file to itself, and keeps the earlier one until it writes", async () => {
  const folder = temporaryProject({ file: "log 1" });
  const output = { path: join(folder, "file"), kind: { ...kind, mode: 0o600 } };
  const idle = await openOutput(output);
  await expect(openOutput(output)).rejects.toThrow("another cachelint is writing it");
  await idle.close();
  expect(read(output.path)).toBe("log 1");
  const stream = await openOutput(output);
  stream.write("log 2");
  stream.write(", 3");
  await stream.close();
  expect(read(output.path)).toBe("log 2, 3");
  expect(statSync(output.path).mode & 0o777).toBe(0o600);
  expect(readdirSync(folder)).toEqual([".git", "file"]);
});

test("sources are rewritten all or not at all", async () => {
  const folder = temporaryProject({ "a.py": "a", "locked/b.py": "b" });
  const rewrite = (path, before) => ({ path: join(folder, path), before: Buffer.from(before), after: Buffer.from("") });
  expect(() => rewriteSources([rewrite("a.py", "a"), rewrite("locked/b.py", "older")])).toThrow("has changed");
  chmodSync(join(folder, "locked"), 0o555);
  await asOrdinaryUser(folder, () =>
    expect(() => rewriteSources([rewrite("a.py", "a"), rewrite("locked/b.py", "b")])).toThrow(
      "b.py: permission denied",
    ),
  );
  chmodSync(join(folder, "locked"), 0o755);
  expect([read(folder, "a.py"), readdirSync(folder)]).toEqual(["a", [".git", "a.py", "locked"]]);
});

describe("scan --output", () => {
  const OTHERS = { "__init__.py": "", "notes.md": "Scanned 2 files: by hand\n", "package.json": '{"version": 1}' };

  test.each([
    ["agent.py", "it is a source file"],
    ["__init__.py", "it is a source file"],
    ["link.txt", "it is a source file"],
    ["notes.md", "it exists and is not a cachelint report"],
    ["package.json", "it exists and is not a cachelint report"],
  ])("does not replace %s", async (path, cause) => {
    const root = temporaryProject({ ...CLOCK, ...OTHERS });
    symlinkSync("agent.py", join(root, "link.txt"));
    const before = read(root, path);
    expect(await command(root, "--output", path)).toMatchObject({ status: 2, stderr: expect.stringContaining(cause) });
    expect(read(root, path)).toBe(before);
  });

  test("does not replace the run's baseline, old or new, or another run's", async () => {
    const root = temporaryProject(CLOCK);
    const update = ["--baseline", "b.json", "--update-baseline"];
    expect((await command(root, ...update, "--output", "./b.json")).stderr).toContain("would overwrite the input");
    await command(root, ...update);
    const before = read(root, "b.json");
    expect((await command(root, "--baseline", "b.json", "--output", "b.json")).status).toBe(2);
    expect((await command(root, "--output", "b.json")).status).toBe(2);
    expect(read(root, "b.json")).toBe(before);
  });

  test.each([
    [CLOCK, 1],
    [{ "app.py": "x = 1\n" }, 0],
  ])("replaces an earlier report of any format", async (files, status) => {
    const root = temporaryProject(files);
    for (const format of ["text", "json", "sarif", "github", "markdown", "text"])
      expect([format, (await command(root, "--format", format, "--output", "report")).status]).toEqual([
        format,
        status,
      ]);
  });
});
