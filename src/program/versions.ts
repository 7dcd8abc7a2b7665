import coerce from "semver/functions/coerce.js";
import compare from "semver/functions/compare.js";
import satisfies from "semver/functions/satisfies.js";
import minVersion from "semver/ranges/min-version.js";
import validRange from "semver/ranges/valid.js";
import { type Ecosystem, type Manifests, normalizePypiName } from "./manifests.js";
import { child, foldersAbove } from "./paths.js";

const VERSION = String.raw`(\d+(?:\.\d+){0,2})`;

/** Lock files run to megabytes and only one entry is wanted, so they are searched rather than parsed. */
function lockPatterns(ecosystem: Ecosystem, packageName: string): [file: string, pattern: string][] {
  const escape = (text: string): string => text.replace(/[^\w-]/g, "\\$&");
  if (ecosystem === "pypi") {
    const name = escape(normalizePypiName(packageName)).replaceAll("-", "[-_.]");
    const entry = String.raw`^name = "${name}"\nversion = "${VERSION}`;
    return ["uv.lock", "poetry.lock", "pdm.lock", "pylock.toml"].map((file) => [file, entry]);
  }
  const name = escape(packageName);
  return [
    ["package-lock.json", String.raw`node_modules/${name}": \{\s*"version": "${VERSION}`],
    ["pnpm-lock.yaml", String.raw`^  ['"]?/?${name}[@/]${VERSION}`],
    ["yarn.lock", String.raw`^"?${name}@.*\n +version:? "?${VERSION}`],
    ["bun.lock", String.raw`\["${name}@${VERSION}`],
  ];
}

/**
 * A requirement in npm's syntax, or null for one that names no versions, such as a URL. Poetry's `^` and `~` are npm's.
 * PEP 440's clauses are translated, without their pre-release tags.
 */
function semverRange(ecosystem: Ecosystem, written: string): string | null {
  if (ecosystem === "npm") return validRange(written.replace(/^npm:.*@/, ""), { loose: true });
  const range = written
    .replace(/[()]|!=\s*[^\s,]+/g, "")
    .replace(/(\d+(?:\.[\d*]+){0,2})[\w.+-]*/g, "$1")
    .replace(/~=\s*(\d+)\.(\d+)(?![.\d])/g, ">=$1.$2 $1.x")
    .replace(/~=/g, "~")
    // For npm, `>1.2` starts at 1.3.
    .replace(/>\s*(\d+\.\d+)(?![.\d])/g, ">$1.0")
    .replace(/={2,}|,/g, " ");
  return validRange(range, { loose: true });
}

/** Undefined where the range has no lower bound. */
function lowestAllowed(range: string): string | undefined {
  const lowest = coerce(minVersion(range)?.version)?.version;
  return lowest === "0.0.0" ? undefined : lowest;
}

function catalogRange(manifests: Manifests, folders: readonly string[], name: string): string {
  for (const folder of folders) {
    for (const line of manifests.text(child(folder, "pnpm-workspace.yaml")).split("\n")) {
      const [key, range] = line.replace(/["']/g, "").trim().split(": ");
      if (key === name && range) return range;
    }
  }
  return "";
}

/** The lowest locked version that the nearest manifest allows, else the lowest it allows, as `major.minor.patch`. */
export function libraryVersion(
  manifests: Manifests,
  fromPath: string,
  ecosystem: Ecosystem,
  name: string,
): string | undefined {
  const requirement = manifests.requirement(fromPath, ecosystem, name);
  const folders = foldersAbove(requirement ? child(requirement.folder, "manifest") : fromPath);
  const written = requirement?.range ?? "";
  if (/^(?:workspace|file|link):/.test(written)) return undefined;
  const range =
    semverRange(ecosystem, written.startsWith("catalog:") ? catalogRange(manifests, folders, name) : written) ?? "*";
  const floor = lowestAllowed(range);

  for (const folder of folders) {
    for (const [file, pattern] of lockPatterns(ecosystem, name)) {
      if (!manifests.has(child(folder, file))) continue;
      const entries = manifests.text(child(folder, file)).matchAll(new RegExp(pattern, "gmi"));
      const [lowest] = [...entries]
        .flatMap((entry) => coerce(entry[1], { loose: true })?.version ?? [])
        // A lock file above a project may belong to another one, and then need not obey this manifest.
        .filter((version) => version === floor || satisfies(version, range))
        .sort((a, b) => compare(a, b));
      if (lowest) return lowest;
    }
  }
  return floor;
}

export function isBefore(version: string, other: string): boolean {
  return compare(version, other) < 0;
}
