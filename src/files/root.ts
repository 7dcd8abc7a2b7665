import { existsSync, realpathSync, statSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { MAX_SOURCE_BYTES, pathWithin, readText } from "./disk.js";
import { realLocation } from "./overwrite.js";

/** `[tool.cachelint]` and its subtables, however spaced or quoted, and the dotted key `tool.cachelint.x`. */
const PYPROJECT_TABLE = /^[ \t]*\[{0,2}[ \t]*["']?tool["']?[ \t]*\.[ \t]*["']?cachelint["']?[ \t]*[\].=]/m;

function isFolder(path: string): boolean {
  return existsSync(path) && statSync(path).isDirectory();
}

export function marksRoot(folder: string): boolean {
  return existsSync(join(folder, ".git")) || existsSync(join(folder, "cachelint.json")) || hasPyprojectConfig(folder);
}

export function hasPyprojectConfig(folder: string): boolean {
  const pyproject = readText(join(folder, "pyproject.toml"), "text", MAX_SOURCE_BYTES);
  return typeof pyproject === "string" && PYPROJECT_TABLE.test(pyproject);
}

/** The folder and those above it, the nearest first. */
export function upwardsFrom(folder: string): string[] {
  return dirname(folder) === folder ? [folder] : [folder, ...upwardsFrom(dirname(folder))];
}

export function holds(folder: string, path: string): boolean {
  return pathWithin(folder, path) !== undefined;
}

/** The deepest folder at or above all the paths, which are absolute. */
export function commonFolder(paths: readonly string[]): string {
  const folders = paths.map((path) => (isFolder(path) ? path : dirname(path)));
  const above = upwardsFrom(folders[0]!);
  return above.find((folder) => folders.every((it) => holds(folder, it))) ?? above.at(-1)!;
}

/**
 * The nearest folder at or above all the paths with a cachelint config or `.git`. Without one it is the working
 * directory, so that it does not move with the paths, and failing that their common folder.
 */
export function findRoot(paths: readonly string[], cwd: string): string {
  const common = commonFolder(paths.length > 0 ? paths.map((path) => resolve(cwd, path)) : [resolve(cwd)]);
  const above = upwardsFrom(common);
  const working = workingProject(cwd);
  return above.find(marksRoot) ?? above.find((folder) => folder === working) ?? common;
}

/** The working directory, unless it is one that holds many unrelated things, such as `/`, `/tmp` or the home folder. */
export function workingProject(cwd: string): string | undefined {
  const real = realLocation(resolve(cwd));
  return [homedir(), tmpdir()].some((shared) => existsSync(shared) && holds(real, realLocation(shared)))
    ? undefined
    : real;
}

function repositoryTop(real: string): string | undefined {
  return upwardsFrom(real).find((folder) => existsSync(join(folder, ".git")));
}

/** The widest folder that a root is part of: its repository, or else the working directory around it. */
export function outermostAround(root: string, cwd: string): string {
  const working = workingProject(cwd);
  return repositoryTop(root) ?? (working !== undefined && holds(working, root) ? working : root);
}

/** A folder's path from the top of its git repository: empty at the top, and outside any. */
export function pathInRepository(folder: string): string {
  const real = realpathSync.native(folder);
  return pathWithin(repositoryTop(real) ?? real, real) ?? "";
}
