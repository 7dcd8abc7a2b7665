// Bundles the command and the library into dist/. With --types it also writes the library's declarations.
import { execFileSync } from "node:child_process";
import { chmodSync, copyFileSync, cpSync, mkdirSync, readFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { globImports } from "./glob-imports.js";
import { licenceNotices } from "./licence-notices.js";

const root = fileURLToPath(new URL("..", import.meta.url));
const dist = join(root, "dist");
const require = createRequire(import.meta.url);
const manifest = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));

mkdirSync(dist, { recursive: true });
for (const name of readdirSync(dist)) if (name.endsWith(".js")) rmSync(join(dist, name));

const { metafile } = await build({
  absWorkingDir: root,
  entryPoints: {
    cli: "src/cli/bin.ts",
    index: "src/index.ts",
    eslint: "src/eslint/index.ts",
    action: "src/action/main.ts",
    recheck: "src/recheck.ts",
  },
  // Chunks stay beside the entries, so that every module finds the package's files at the same relative place.
  outdir: dist,
  chunkNames: "[name]-[hash]",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20.19",
  // Some libraries' CommonJS builds hide their imports from a bundler.
  mainFields: ["module", "main"],
  // Whatever is not installed with the package is bundled: one file loads faster than hundreds.
  external: Object.keys({ ...manifest.dependencies, ...manifest.optionalDependencies }),
  // Bundled CommonJS libraries require Node's own modules.
  banner: {
    js: 'import { createRequire as __createRequire } from "node:module";\nconst require = __createRequire(import.meta.url);',
  },
  plugins: [globImports],
  metafile: true,
  logLevel: "warning",
});
chmodSync(join(dist, "cli.js"), 0o755);

// The hooks of `record` run in whichever Node or Python the recorded command starts, and must not stop an old one.
const hooks = join(root, "src/trace/record/hooks");
rmSync(join(dist, "hooks"), { recursive: true, force: true });
await build({
  entryPoints: [join(hooks, "node/index.ts")],
  outfile: join(dist, "hooks/node.cjs"),
  absWorkingDir: root,
  bundle: true,
  platform: "node",
  target: "node12",
  banner: { js: '"use strict";\ntry {' },
  footer: { js: "} catch {}" },
  logLevel: "warning",
});
cpSync(join(hooks, "python"), join(dist, "hooks/python"), { recursive: true });

// Only the grammar's WebAssembly build ships: its package would compile a native binding where none is prebuilt.
const grammar = dirname(require.resolve("tree-sitter-python/package.json"));
copyFileSync(join(grammar, "tree-sitter-python.wasm"), join(dist, "tree-sitter-python.wasm"));
const shipped = [...Object.keys(metafile.inputs).map((path) => join(root, path)), join(grammar, "package.json")];
writeFileSync(join(dist, "THIRD-PARTY-LICENSES.txt"), licenceNotices(shipped, root));

if (process.argv.includes("--types")) {
  rmSync(join(dist, "types"), { recursive: true, force: true });
  const tsc = require.resolve("typescript/bin/tsc");
  execFileSync(process.execPath, [tsc, "-p", "tsconfig.types.json"], { cwd: root, stdio: "inherit" });
}
