#!/usr/bin/env node
// Runs the command from pre-commit's own clone of this repository, and builds it there on first use.
// `language: node` cannot do that: it installs with `npm install --global <git URL>`, under which npm withholds the
// build tools and installs the package twice at once (https://github.com/npm/cli/issues/8440).
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";

const root = new URL("..", import.meta.url);
// The build writes this file last.
const isBuilt = existsSync(new URL("dist/THIRD-PARTY-LICENSES.txt", root));
const steps = [
  "npm ci --include=dev --ignore-scripts --no-audit --no-fund",
  "node scripts/build.js",
  "npm prune --omit=dev --ignore-scripts --no-audit --no-fund",
];

for (const step of isBuilt ? [] : steps) {
  // On Windows only a shell can start npm.
  const { status, stderr } = spawnSync(step, { cwd: fileURLToPath(root), shell: true, encoding: "utf8" });
  if (status !== 0) {
    console.error(
      `${stderr}error: cannot build cachelint, which needs Node 20.19 or later and npm: \`${step}\` failed`,
    );
    process.exit(2);
  }
}

// `changes` compares with the last commit, or with where the range starts in a push or `pre-commit run --from-ref`.
if (process.argv[2] === "changes") {
  // pre-commit sets unstaged edits aside, but not untracked files, which are no part of the commit either.
  const { stdout } = spawnSync(
    "git",
    ["-c", "core.fsmonitor=", "ls-files", "-z", "--others", "--exclude-standard", "--directory"],
    { encoding: "utf8", maxBuffer: Infinity },
  );
  const untracked = (stdout ?? "").split("\0").slice(0, -1);
  const excluded = untracked.map((path) => `--exclude=/${path.replace(/[\\*?[\]{}()!+@|]/g, "\\$&")}`);
  const base = process.env.PRE_COMMIT_FROM_REF || "HEAD";
  process.argv.splice(2, 1, "scan", "--force-exclude", `--changed-since=${base}`, ...excluded);
}
await import(new URL("dist/cli.js", root).href);
