import { spawnSync } from "node:child_process";
import { chmodSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { scan } from "../../src/scan.js";
import { AS_OF, CLOCK, edit, UNORDERED } from "../adopting/samples.js";
import { PACKAGE, ROOT } from "../package.js";
import { temporaryProject } from "../temporary-project.js";
import { commit, git, repository } from "./repository.js";
import { AGENT, UNMARKED } from "./samples.js";

const changed = async (cwd, changedSince = "main") =>
  (await scan({ cwd, changedSince, asOf: AS_OF })).findings.map(({ location }) => location.path);

test("a change counts, committed or not", async () => {
  const root = repository({ "tools.py": UNORDERED.replace("    return", "    tools.sort(key=str)\n    return") });
  writeFileSync(join(root, "tools.py"), UNORDERED);
  expect(await changed(root)).toEqual(["tools.py"]);
  commit(root);
  expect(await changed(root)).toEqual(["tools.py"]);
});

test("an untracked file is new and a renamed one is not, with the root in a subfolder", async () => {
  const root = join(
    repository({ "app/cachelint.json": "{}", "app/old.py": UNORDERED, "app/kept.py": `${UNORDERED}# k\n` }),
    "app",
  );
  git(root, "mv", "old.py", "ré named.py");
  writeFileSync(join(root, "new.py"), UNORDERED.replace("ask", "search"));
  expect(await scan({ cwd: root, changedSince: "main" })).toMatchObject({
    findings: [{ location: { path: "new.py" } }],
    omitted: { unchanged: 2 },
  });
});

test("what the ref gained after the branch left it is no change", async () => {
  const root = repository(CLOCK);
  git(root, "switch", "main");
  edit(root, "prompt.py", (text) => text.replace("{datetime.now()}", ""));
  commit(root);
  git(root, "switch", "work");
  expect(await changed(root)).toEqual([]);
});

test("a shallow clone is told how to get the ref, and the advice works", async () => {
  const origin = repository({ "agent.py": AGENT, "tools.py": UNORDERED });
  edit(origin, "agent.py", () => UNMARKED);
  commit(origin);
  const parent = temporaryProject({});
  git(parent, "clone", "--depth=1", pathToFileURL(origin).href, "clone");
  const clone = join(parent, "clone");
  const refspec = "+refs/heads/*:refs/remotes/origin/*";
  await expect(changed(clone, "origin/main")).rejects.toThrow(`git fetch --unshallow origin '${refspec}'`);
  git(clone, "fetch", "--unshallow", "origin", refspec);
  expect(await changed(clone, "origin/main")).toEqual(["agent.py"]);
  await expect(changed(clone, "main")).rejects.toThrow("did you mean origin/main?");
});

test("a ref that is none, or no repository, is refused", async () => {
  const root = repository(CLOCK);
  await expect(changed(root, "mian")).rejects.toThrow('git knows no commit "mian"');
  await expect(changed(root, "main...HEAD")).rejects.toThrow("one ref, not the range");
  await expect(changed(root, "--all")).rejects.toThrow('git knows no commit "--all"');
  rmSync(join(root, ".git"), { recursive: true });
  await expect(changed(root)).rejects.toThrow("needs a git repository");
});

test("nothing that the repository names is run, and nothing is written", async () => {
  const root = repository({ "agent.py": AGENT, ".gitattributes": "* filter=f diff=f\n" });
  edit(root, "agent.py", () => UNMARKED);
  const program = join(root, ".git/hooks/post-index-change");
  writeFileSync(program, `#!/bin/sh\ntouch ${root}/ran\ncat\n`);
  chmodSync(program, 0o755);
  for (const key of ["filter.f.clean", "filter.f.smudge", "diff.f.textconv", "diff.external", "core.fsmonitor"])
    git(root, "config", key, program);
  const state = () => [readdirSync(root, { recursive: true }).sort(), readFileSync(join(root, ".git/index"))];
  const before = state();
  expect(await changed(root)).toEqual(["agent.py"]);
  expect(state()).toEqual(before);
});

test("a partial clone fetches nothing, and the advice works", async () => {
  const origin = repository({ "agent.py": AGENT });
  edit(origin, "agent.py", () => UNMARKED);
  commit(origin);
  git(origin, "config", "uploadpack.allowFilter", "true");
  const clone = join(temporaryProject({}), "clone");
  git(origin, "clone", "--filter=blob:none", pathToFileURL(origin).href, clone);
  const { message } = await changed(clone, "origin/main").catch((error) => error);
  git(clone, .../this fetches them: git (.*)/.exec(message)[1].split(" "));
  expect(await changed(clone, "origin/main")).toEqual(["agent.py"]);
});

test("a submodule, a link and a file of Git LFS are the same on both sides", async () => {
  const root = repository({
    "a.py": "",
    "large.py": "version https://git-lfs.github.com/spec/v1\n",
    "b.py": UNORDERED,
  });
  git(root, "-c", "protocol.file.allow=always", "submodule", "add", repository(CLOCK), "shared");
  symlinkSync("b.py", join(root, "link.py"));
  commit(root);
  writeFileSync(join(root, "large.py"), UNORDERED);
  edit(root, "a.py", () => "x = 1\n");
  expect(await scan({ cwd: root, changedSince: "HEAD" })).toMatchObject({ findings: [], omitted: { unchanged: 3 } });
});

test("before the first commit, everything is new", async () => {
  const root = temporaryProject({ "tools.py": UNORDERED });
  git(root, "init");
  expect(await changed(root, "HEAD")).toEqual(["tools.py"]);
});

test("the pre-commit hook compares with the last commit or the start of a range, without untracked files", () => {
  const hook = parse(readFileSync(join(ROOT, ".pre-commit-hooks.yaml"), "utf8")).find(
    ({ id }) => id === "cachelint-changes",
  );
  const [script, ...args] = hook.entry.split(" ");
  const root = repository({ "agent.py": AGENT });
  const run = (env = {}) =>
    spawnSync(process.execPath, [join(PACKAGE, script), ...args], { cwd: root, env: { ...process.env, ...env } })
      .status;
  writeFileSync(join(root, "scratch [1] (a).py"), UNORDERED);
  expect(run()).toBe(0);
  edit(root, "agent.py", () => UNMARKED);
  expect(run()).toBe(1);
  git(root, "commit", "-am", "work");
  expect([run(), run({ PRE_COMMIT_FROM_REF: "main" })]).toEqual([0, 1]);
});
