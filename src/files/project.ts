import { existsSync, lstatSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import {
  describeFailure,
  MAX_DATA_BYTES,
  MAX_SOURCE_BYTES,
  MEGABYTE,
  pathWithin,
  readText,
  tooLarge,
  type Unreadable,
} from "./disk.js";
import { normalizeLineEnds } from "./encoding.js";
import { InputError } from "./errors.js";
import { excludeMatcher } from "./exclude.js";
import { isArchived, isBundle, isGenerated, languageOf } from "./kinds.js";
import { type FolderSettings, type Listing, listFiles } from "./listing.js";
import { readNotebook } from "./notebook.js";
import { findRoot } from "./root.js";
import type { Language, LeftOut, LeftOutKind, Project, Skip, SourceFile } from "./source.js";

export { findRoot };

/** The configurations' limits on where findings are reported. */
export interface Scope extends FolderSettings {
  /** Those of the root's configuration. */
  readonly paths: readonly string[] | undefined;
  excludes(path: string): boolean;
}

export interface ProjectOptions {
  /** Files and folders, relative to `cwd`. None means `cwd`. */
  readonly paths: readonly string[];
  readonly cwd: string;
  readonly exclude: readonly string[];
  /** Default: what `scope` says. */
  readonly includeTests: boolean | undefined;
  /** Named paths count only where a walk from the root would have found them, and it is no error if none does. */
  readonly forceExclude?: boolean | undefined;
  readonly scope?: Scope;
  /** Unsaved text by absolute path. Such a file need not exist. */
  readonly overlay?: ReadonlyMap<string, string> | undefined;
}

/** Resolves the links above a path, but not the path itself, which may lead out of the root or not exist. */
function locate(absolute: string): string {
  const parent = dirname(absolute);
  if (parent === absolute) return absolute;
  return join(existsSync(parent) ? realpathSync.native(parent) : locate(parent), basename(absolute));
}

function locateGiven(given: readonly string[], cwd: string, overlay: ReadonlyMap<string, string>): string[] {
  return given.map((path) => {
    const absolute = locate(resolve(cwd, path));
    if (overlay.has(absolute)) return absolute;
    try {
      if (!lstatSync(absolute).isSymbolicLink()) return realpathSync.native(absolute);
      // A lone link to a folder is the project. Among several paths, as from `*`, it must not widen the root.
      return given.length === 1 && statSync(absolute).isDirectory() ? realpathSync.native(absolute) : absolute;
    } catch (error) {
      throw new InputError(`${path}: ${describeFailure(error)}`);
    }
  });
}

function compareSkips(a: Skip, b: Skip): number {
  if (a.path !== b.path) return a.path < b.path ? -1 : 1;
  return (a.line ?? 0) - (b.line ?? 0) || (a.reason < b.reason ? -1 : 1);
}

class DiskProject implements Project {
  readonly sources: readonly string[];
  readonly assets: readonly string[];
  private readonly listed: ReadonlySet<string>;
  private readonly links: ReadonlyMap<string, string>;
  private readonly scripts: ReadonlyMap<string, Language>;
  private readonly unlisted: readonly LeftOut[];
  private readonly bundles = new Set<string>();
  private readonly files = new Map<string, SourceFile | undefined>();
  private readonly targets = new Map<string, boolean>();
  private readonly skipsByKey = new Map<string, Skip>();

  constructor(
    readonly root: string,
    private readonly named: ReadonlySet<string>,
    /** The named paths that count whatever kind of file they are. */
    private readonly insisted: ReadonlySet<string>,
    private readonly overlay: ReadonlyMap<string, string>,
    private readonly isExcluded: (path: string) => boolean,
    { sources, assets, links, scripts, skips, leftOut }: Listing,
  ) {
    for (const path of overlay.keys()) {
      const isNew = !existsSync(join(root, path));
      if (isNew) (languageOf(path) === "text" ? assets : sources).push(path);
    }
    this.sources = sources.sort();
    this.assets = assets.sort();
    this.listed = new Set(sources.concat(assets));
    this.links = links;
    this.scripts = scripts;
    this.unlisted = leftOut;
    for (const skip of skips) this.skip(skip);
  }

  get isRootAskedFor(): boolean {
    return this.named.has("");
  }

  get skips(): readonly Skip[] {
    return [...this.skipsByKey.values()].sort(compareSkips);
  }

  get leftOut(): readonly LeftOut[] {
    const listed = this.sources.flatMap((path): LeftOut[] => {
      if (!this.isUnderNamed(path) || this.isTarget(path)) return [];
      const kind = this.isExcluded(path) ? "excluded" : this.derivedKind(path);
      return kind ? [{ path, kind }] : [];
    });
    const unlisted = this.unlisted.filter(({ path }) => this.isUnderNamed(path));
    return [...unlisted, ...listed].sort((a, b) => (a.path < b.path ? -1 : 1));
  }

  skip(skip: Skip): void {
    if (!this.isExcluded(skip.path)) this.skipsByKey.set(`${skip.path}\0${skip.line}\0${skip.reason}`, skip);
  }

  isTarget(path: string): boolean {
    let isTarget = this.targets.get(path);
    if (isTarget === undefined) {
      isTarget = this.isAskedFor(path) && (this.insisted.has(path) || !this.derivedKind(path));
      this.targets.set(path, isTarget);
    }
    return isTarget;
  }

  isAskedFor(path: string): boolean {
    return !this.isExcluded(path) && this.isUnderNamed(path);
  }

  private isUnderNamed(path: string): boolean {
    for (let end = path.length; end > 0; end = path.lastIndexOf("/", end - 1)) {
      if (this.named.has(path.slice(0, end))) return true;
    }
    return this.named.has("");
  }

  read(path: string): SourceFile | undefined {
    if (this.files.has(path) || !this.listed.has(path)) return this.files.get(path);
    const original = this.originalOf(path);
    if (original !== undefined) return this.read(original);
    const loaded = this.load(path);
    if (loaded === "bundle") this.bundles.add(path);
    else if ("reason" in loaded) this.skip({ path, reason: loaded.reason });
    this.files.set(path, loaded === "bundle" || "reason" in loaded ? undefined : loaded);
    return this.files.get(path);
  }

  /** The scanned source that a link is a second name of. What is found through the link is reported there. */
  private originalOf(path: string): string | undefined {
    const real = this.links.get(path);
    const language = this.languageOf(path);
    if (real === undefined || language === "text" || this.languageOf(real) !== language) return undefined;
    return this.listed.has(real) && this.isAskedFor(real) ? real : undefined;
  }

  private languageOf(path: string): Language {
    return this.scripts.get(path) ?? languageOf(path);
  }

  /** Nobody would mend a defect in these. Values are still followed into them, except into a bundle. */
  private derivedKind(path: string): LeftOutKind | undefined {
    if (this.languageOf(path) === "text") return undefined;
    if (this.originalOf(path) !== undefined) return "linked";
    if (isArchived(path, (other) => this.listed.has(other))) return "archived";
    const file = this.read(path);
    if (this.bundles.has(path)) return "built";
    return file && isGenerated(file) ? "generated" : undefined;
  }

  private load(path: string): SourceFile | Unreadable | "bundle" {
    const language = this.languageOf(path);
    const isNotebook = /\.ipynb$/i.test(path);
    // A bundle is often larger than source may be, and only its content shows that it is one.
    const mayBeLarge = isNotebook || language === "text" || path.endsWith("js");
    const absolute = `${this.root}/${this.links.get(path) ?? path}`;
    const text = this.overlay.get(path) ?? readText(absolute, language, mayBeLarge ? MAX_DATA_BYTES : MAX_SOURCE_BYTES);
    if (typeof text !== "string") return text;
    if (isNotebook) {
      const notebook = readNotebook(path, text);
      if (!notebook) return { reason: "not a Jupyter notebook of format 4" };
      const isTooLong = notebook.text.length > MAX_SOURCE_BYTES;
      return isTooLong ? { reason: `more code than the limit of ${MAX_SOURCE_BYTES / MEGABYTE} MB` } : notebook;
    }
    if (isBundle(path, text) && !this.insisted.has(path)) return "bundle";
    return language !== "text" && text.length > MAX_SOURCE_BYTES
      ? tooLarge(MAX_SOURCE_BYTES)
      : { path, language, text };
  }
}

type Place = Pick<ProjectOptions, "paths" | "cwd" | "overlay">;

function locateAll({ paths, cwd, overlay }: Place): {
  given: readonly string[];
  unsaved: Map<string, string>;
  paths: string[];
} {
  const given = paths.length > 0 ? paths : ["."];
  const unsaved = new Map([...(overlay ?? [])].map(([path, text]) => [locate(resolve(path)), text]));
  return { given, unsaved, paths: locateGiven(given, cwd, unsaved) };
}

/** The root that `openProject` will choose. */
export function rootOf(place: Place): string {
  return findRoot(locateAll(place).paths, place.cwd);
}

/** Lists the files around the given paths; they are read on demand. Throws InputError if there is nothing to scan. */
export function openProject(options: ProjectOptions): Project {
  const { given, unsaved, paths } = locateAll(options);
  const root = findRoot(paths, options.cwd);

  const named = new Set(paths.map((path) => pathWithin(root, path) ?? relative(root, path)));
  const overlay = new Map<string, string>();
  for (const [absolute, text] of unsaved) {
    const path = pathWithin(root, absolute);
    if (path) overlay.set(path, normalizeLineEnds(text.replace(/^\ufeff/, "")));
  }
  const cwd = existsSync(options.cwd) ? pathWithin(root, realpathSync.native(options.cwd)) : undefined;
  const { scope, forceExclude } = options;
  const isFlagged = excludeMatcher(options.exclude, cwd);
  const isExcluded = (path: string): boolean => isFlagged(path) || scope?.excludes(path) === true;
  const insisted = forceExclude ? new Set([""]) : named;
  const listing = listFiles(root, insisted, {
    enter: (folder, names) => (isFlagged(folder) ? undefined : scope?.enter(folder, names)),
    includesTests: (folder) => options.includeTests ?? scope?.includesTests(folder) ?? false,
  });
  const project = new DiskProject(root, named, insisted, overlay, isExcluded, listing);

  if (!forceExclude && !project.sources.some((path) => project.isAskedFor(path))) {
    const [skip] = project.skips;
    const where = given.length > 3 ? `the ${given.length} given paths` : given.join(", ");
    const limit = scope?.paths ? `, and the configuration's paths are ${scope.paths.join(", ")}` : "";
    const cause = skip ? `${skip.path}: ${skip.reason}` : `tests, ignored and excluded files do not count${limit}`;
    throw new InputError(`no Python, TypeScript or JavaScript file to scan in ${where} (${cause})`);
  }
  return project;
}
