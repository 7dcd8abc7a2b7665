// A build of its own for a test file, since other test files rebuild dist/ meanwhile.
import { execFile, execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, beforeAll } from "vitest";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));

/** Gives the folder of a copy of the package, which is built before the file's tests. */
export function builtCopy() {
  const copy = mkdtempSync(join(tmpdir(), "cachelint-build-"));
  beforeAll(() => {
    for (const name of [
      "src",
      "rules",
      "scripts",
      "capabilities",
      "package.json",
      "tsconfig.json",
      "cachelint.schema.json",
    ]) {
      cpSync(join(ROOT, name), join(copy, name), { recursive: true });
    }
    symlinkSync(join(ROOT, "node_modules"), join(copy, "node_modules"), "junction");
    execFileSync(process.execPath, [join(copy, "scripts/build.js")]);
  });
  afterAll(() => rmSync(copy, { recursive: true, force: true }));
  return copy;
}

export const node = (cwd, ...args) =>
  new Promise((resolve) =>
    execFile(process.execPath, args, { cwd, env: { ...process.env, FORCE_COLOR: "" } }, (error, stdout, stderr) =>
      resolve({ status: error?.code ?? 0, stdout, stderr }),
    ),
  );
