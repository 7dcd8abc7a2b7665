// Builds the package once for the run, outside the checkout. Like the source under test, it has no track record.
import { execFileSync } from "node:child_process";
import { chmodSync, cpSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { TestProject } from "vitest/node";

const PARTS = ["src", "rules", "scripts", "capabilities", "package.json", "tsconfig.json", "cachelint.schema.json"];

export default function setup(project: TestProject) {
  const { root } = project.config;
  const home = realpathSync(mkdtempSync(join(tmpdir(), "cachelint-build-")));
  // Some tests run it as another user.
  chmodSync(home, 0o755);
  symlinkSync(join(root, "node_modules"), join(home, "node_modules"), "junction");
  const build = () => {
    for (const name of PARTS) cpSync(join(root, name), join(home, name), { recursive: true });
    writeFileSync(join(home, "rules/record.json"), "{}");
    execFileSync(process.execPath, [join(home, "scripts/build.js")]);
  };
  build();
  project.onTestsRerun(build);
  project.provide("package", home);
  return () => rmSync(home, { recursive: true, force: true });
}
