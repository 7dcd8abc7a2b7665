// One baseline serves scans of different paths, from different folders.
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { examineAndAccept } from "../../src/cli/commands/update-baseline.js";
import { findRoot } from "../../src/files/root.js";
import { temporaryProject } from "../temporary-project.js";
import { cachelint, CLOCK, command, edit, unordered, UNORDERED } from "./samples.js";

const FILES = { "api/app.py": UNORDERED, "web/app.py": UNORDERED.replace("def ask", "def reply") };

function withoutGit(files) {
  const root = temporaryProject(files);
  rmSync(join(root, ".git"), { recursive: true });
  return root;
}
const storedPaths = (root) => JSON.parse(readFileSync(join(root, "b.json"), "utf8")).findings.map(({ path }) => path);

test.each([
  ["nothing marks the root", () => withoutGit(FILES)],
  [
    "each has a configuration",
    () => temporaryProject({ ...FILES, "api/cachelint.json": "", "web/cachelint.json": "" }),
  ],
  ["each is a repository", () => withoutGit({ ...FILES, "api/.git/HEAD": "", "web/.git/HEAD": "" })],
])("where %s, an update of one folder keeps the entries of the other", async (_, project) => {
  const root = project();
  const update = ["--update-baseline", "--baseline"];
  await command(root, "web", ...update, "b.json");
  await command(root, "api", ...update, "b.json");
  expect(storedPaths(root)).toEqual(["api/app.py", "web/app.py"]);
  edit(root, "api/app.py", (text) => text.replace("in enabled", "in sorted(enabled)"));
  expect((await command(join(root, "api"), ...update, "../b.json")).stderr).toContain("0 added, 1 pruned");
  expect(storedPaths(root)).toEqual(["web/app.py"]);
  for (const path of [".", "web", "web/app.py"])
    expect((await command(root, path, "--baseline", "b.json")).status).toBe(0);
});

test("a baseline whose paths start from the scanned folder, as in version 0.1, still matches", async () => {
  const root = withoutGit({ ...FILES, "app.py": "x = 1\n" });
  await command(root, "api", "--baseline", "b.json", "--update-baseline");
  edit(root, "b.json", (text) => text.replace("api/app.py", "app.py"));
  expect((await command(root, "api", "--baseline", "b.json")).stdout).toContain("No findings. 1 in the baseline.\n");
  edit(root, "api/app.py", (text) => text + unordered("late"));
  expect((await command(root, "api", "--baseline", "b.json", "--update-baseline")).stderr).toContain(
    "1 added, 0 pruned",
  );
  expect(storedPaths(root)).toEqual(["api/app.py", "api/app.py"]);
});

test("two updates at once lose nothing", async () => {
  const cwd = withoutGit(FILES);
  const quiet = vi.spyOn(process.stderr, "write").mockReturnValue(true);
  await Promise.all(["api", "web"].map((path) => examineAndAccept({ cwd, paths: [path], baseline: "b.json" })));
  quiet.mockRestore();
  expect(storedPaths(cwd)).toEqual(["api/app.py", "web/app.py"]);
  expect(existsSync(join(cwd, "b.json.lock"))).toBe(false);
});

test("explain sees what scan sees", async () => {
  const root = withoutGit({ "prompt.py": CLOCK["prompt.py"], "sub/agent.py": CLOCK["agent.py"] });
  expect((await cachelint(root, "explain", "sub/agent.py")).stdout).toContain("prompt.py:7");
});

test("the home folder and what lies above it are not taken for a project", () => {
  const home = withoutGit(FILES);
  vi.stubEnv("HOME", home);
  vi.stubEnv("USERPROFILE", home);
  expect([home, "/"].map((cwd) => findRoot([join(home, "api")], cwd))).toEqual([join(home, "api"), join(home, "api")]);
  vi.unstubAllEnvs();
});
