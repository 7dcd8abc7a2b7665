// Draws docs/inventory.png from a real run of `cachelint explain demo --format html`. Build first; needs `chromium` on PATH.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
const folder = mkdtempSync(join(tmpdir(), "cachelint-picture-"));
const page = join(folder, "inventory.html");
try {
  execFileSync(process.execPath, ["dist/cli.js", "explain", "demo", "--format", "html", "--output", page], {
    cwd: root,
  });
  execFileSync("chromium", [
    ..."--headless --disable-gpu --disable-quic --no-first-run --hide-scrollbars --window-size=960,515".split(" "),
    ..."--disable-background-networking --disable-component-update --disable-sync".split(" "),
    // Chromium does not start as root with its sandbox.
    ...(process.getuid?.() === 0 ? ["--no-sandbox"] : []),
    `--user-data-dir=${join(folder, "profile")}`,
    `--screenshot=${join(root, "docs/inventory.png")}`,
    pathToFileURL(page).href,
  ]);
} finally {
  rmSync(folder, { recursive: true, force: true });
}
