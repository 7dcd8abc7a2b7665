import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

let root: string | undefined;

/** The path of a file or folder shipped with the package, such as `packageFile("capabilities", "providers")`. */
export function packageFile(...segments: string[]): string {
  root ??= findRoot();
  return join(root, ...segments);
}

/** The page of a rule in the installed package, as a `file:` URL. */
export function rulePageUrl(id: string): string {
  const folder = id.startsWith("suppression/") ? ["src", "suppressions"] : ["rules", id];
  return pathToFileURL(packageFile(...folder, "README.md")).href;
}

// This module sits at a different depth in src/ than in the bundle, so no fixed relative path serves both.
function findRoot(): string {
  const start = dirname(fileURLToPath(import.meta.url));
  for (let folder = start; ; folder = dirname(folder)) {
    if (existsSync(join(folder, "package.json"))) return folder;
    if (dirname(folder) === folder) {
      throw new Error(`the installation is incomplete: no package.json in or above ${start}`);
    }
  }
}
