// Bundles the extension into dist/, with the licences of what it holds.
import { copyFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { licenceNotices } from "../../scripts/licence-notices.js";

const root = fileURLToPath(new URL(".", import.meta.url));
const { metafile } = await build({
  absWorkingDir: root,
  entryPoints: ["extension.mjs"],
  outfile: "dist/extension.cjs",
  bundle: true,
  platform: "node",
  target: "node20",
  external: ["vscode"],
  metafile: true,
});
const bundled = Object.keys(metafile.inputs).map((path) => join(root, path));
writeFileSync(join(root, "dist/THIRD-PARTY-LICENSES.txt"), licenceNotices(bundled, root));
copyFileSync(join(root, "../../LICENSE"), join(root, "dist/LICENSE"));
