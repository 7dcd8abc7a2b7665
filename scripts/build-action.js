// The Action's build, in the runner's temporary folder: `plan` names it for the cache, and `build` makes it. This runs
// before anything is installed, and changes neither the checkout, which may be the workspace, nor the Node and PATH of
// later steps.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import {
  appendFileSync,
  cpSync,
  existsSync,
  readFileSync,
  readdirSync,
  realpathSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

const SOURCES = ["package.json", "package-lock.json", "tsconfig.json", "cachelint.schema.json"];
const FOLDERS = ["capabilities", "rules", "scripts", "src"];
const BUILD_SCRIPTS = ["scripts/build.js", "scripts/glob-imports.js", "scripts/licence-notices.js"];
/** The package in `from "name"`, `import("name")` or `require.resolve("name/file")`. */
const LOAD = /\b(?:from |import ?\(?|resolve\()"((?:@[\w.-]+\/)?[\w.-]+)/g;
const checkout = fileURLToPath(new URL("..", import.meta.url));
const path = process.env.PATH ?? "";

/** The npm that came with this Node, or else the one on the PATH: the runner's Node for Windows comes alone. */
function findNpm() {
  const script = "node_modules/npm/bin/npm-cli.js";
  for (const folder of [dirname(process.execPath), ...path.split(delimiter).filter(Boolean)]) {
    const found = [join(folder, "..", "lib", script), join(folder, script), join(folder, "npm")]
      .filter((candidate) => existsSync(candidate))
      .map((candidate) => realpathSync(candidate))
      .find((candidate) => candidate.endsWith("npm-cli.js"));
    if (found) return found;
  }
  throw new Error(
    "npm was found neither beside the runner's Node nor on the PATH; add actions/setup-node before this step",
  );
}

function filesIn(folder) {
  return readdirSync(join(checkout, folder), { recursive: true })
    .map((name) => join(folder, name))
    .filter((name) => statSync(join(checkout, name)).isFile())
    .sort();
}

/** By content, since a branch or a tag can move. The platform decides which native parser is installed. */
function cacheKey() {
  const hash = createHash("sha256");
  for (const name of [...SOURCES, ...FOLDERS.flatMap(filesIn)]) {
    const bytes = readFileSync(join(checkout, name));
    hash.update(`${name}\0${bytes.length}\0`).update(bytes);
  }
  return `cachelint-${process.platform}-${process.arch}-${hash.digest("hex").slice(0, 32)}`;
}

/** Without the development dependencies that neither the build nor the bundled code loads, such as linters and SDKs. */
function buildManifest() {
  const manifest = JSON.parse(readFileSync(join(checkout, "package.json"), "utf8"));
  const code = [...BUILD_SCRIPTS, ...["rules", "src"].flatMap(filesIn).filter((name) => name.endsWith(".ts"))]
    .map((name) => readFileSync(join(checkout, name), "utf8").replace(/^import type [^;]+;/gm, ""))
    .join("\n");
  const loaded = new Set(Array.from(code.matchAll(LOAD), ([, name]) => name));
  const devDependencies = Object.entries(manifest.devDependencies).filter(([name]) => loaded.has(name));
  return { ...manifest, devDependencies: Object.fromEntries(devDependencies) };
}

function build(home) {
  rmSync(home, { recursive: true, force: true });
  for (const name of [...SOURCES, ...FOLDERS]) cpSync(join(checkout, name), join(home, name), { recursive: true });
  // npm still takes each version from the lock file, and leaves out what this manifest does not lead to.
  writeFileSync(join(home, "package.json"), JSON.stringify(buildManifest()));
  const run = (what, ...args) => {
    const { status, error } = spawnSync(process.execPath, args, { cwd: home, stdio: "inherit" });
    if (status !== 0) throw new Error(`${what} failed (${error?.message ?? `exit ${status}`}); its output is above`);
  };
  const flags = ["--include=optional", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"];
  // The workflow may set NODE_ENV=production or omit optional packages, and the bundler needs both kinds.
  run("npm ci", findNpm(), "ci", "--include=dev", ...flags);
  run("the build", "scripts/build.js");
  // Every later job downloads what stays here.
  run("npm prune", findNpm(), "prune", "--omit=dev", ...flags);
  writeFileSync(join(home, "built"), "");
}

try {
  const key = cacheKey();
  const folder = join(process.env.RUNNER_TEMP, key);
  if (process.argv[2] === "build") build(folder);
  else {
    // A job that uses the action twice builds or restores it once.
    const outputs = { key, folder, entry: join(folder, "dist", "action.js"), built: existsSync(join(folder, "built")) };
    appendFileSync(
      process.env.GITHUB_OUTPUT,
      Object.entries(outputs)
        .map(([name, value]) => `${name}=${value}\n`)
        .join(""),
    );
  }
} catch (error) {
  console.log(`::error title=cachelint::cachelint could not be built: ${error.message.replace(/[\r\n%]/g, " ")}`);
  process.exitCode = 2;
}
