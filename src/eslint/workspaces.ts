import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { pathWithin } from "../files/disk.js";
import { findRoot, holds } from "../files/root.js";
import type { JudgedFinding } from "../findings/judgement.js";
import { Workspace } from "./workspace.js";

/** An editor's ESLint server lives for days and sees many projects. */
const MAX_WORKSPACES = 8;

export interface Linted {
  readonly filename: string;
  readonly text: string;
  /** ESLint's working directory. */
  readonly cwd: string;
  readonly config: string | undefined;
}

/** The projects that this process has seen. */
export class Workspaces {
  /** The most recently used comes last. */
  private readonly open = new Map<string, Workspace>();

  findingsIn({ filename, text, cwd, config }: Linted): JudgedFinding[] {
    const file = realPlace(resolve(cwd, filename));
    const root = findRoot([file], cwd);
    const path = pathWithin(root, file);
    if (!path || !existsSync(root)) return [];
    const configFile = config === undefined ? undefined : resolve(cwd, config);
    return this.inWorkspace(root, configFile, (workspace) => workspace.findingsIn(path, text));
  }

  /** The findings of the project around a folder, and of each project within that folder. */
  findingsUnder(cwd: string): JudgedFinding[] {
    const real = realpathSync.native(cwd);
    const outer = findRoot([real], cwd);
    const scripts = this.inWorkspace(outer, undefined, (workspace) => workspace.scripts());
    const folders = [...new Set(scripts.map((path) => dirname(join(outer, path))))];
    const roots = new Set(folders.filter((folder) => holds(real, folder)).map((folder) => findRoot([folder], cwd)));
    return [...roots].flatMap((root) => this.inWorkspace(root, undefined, (workspace) => workspace.allFindings()));
  }

  private inWorkspace<Result>(
    root: string,
    configFile: string | undefined,
    ask: (workspace: Workspace) => Result,
  ): Result {
    const key = `${root}\0${configFile}`;
    const known = this.open.get(key);
    // It returns to the map only if it survives this call: an error may leave it half updated.
    this.open.delete(key);
    const workspace = known?.isCurrent ? known : new Workspace(root, configFile);
    const result = ask(workspace);
    this.open.set(key, workspace);
    for (const old of [...this.open.keys()].slice(0, -MAX_WORKSPACES)) this.open.delete(old);
    return result;
  }
}

/** Resolves the links above a file, which need not exist. */
function realPlace(absolute: string): string {
  const parent = dirname(absolute);
  if (parent === absolute) return absolute;
  return join(existsSync(parent) ? realpathSync.native(parent) : realPlace(parent), basename(absolute));
}
