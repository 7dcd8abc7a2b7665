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
import { InputError } from "./errors.js";
import { excludeMatcher } from "./exclude.js";
import { isArchived, isBundle, isGenerated, languageOf } from "./kinds.js";
import { type FolderSettings, type Listing, listFiles, type Watcher } from "./listing.js";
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
  readonly keeper?: Keeper | undefined;
}

export type Loaded = SourceFile | Unreadable | "bundle";

/** What an editor has between a project and the disk, so that files outlast a listing. */
export interface Keeper extends Watcher {
  /** `real` is the file that a link leads to, or else `path`. */
  keep(file: { path: string; real: string; language: Language }, load: () => Loaded): Loaded;
}

export interface OpenProject extends Project {
  /** The files that have been asked for so far. */
  readonly pathsRead: Iterable<string>;
  /** Has a file read again, under each of its names, when it is next asked for. */
  forget(real: string): void;
}

/** Resolves the links above a path, but not the path itself, which may lead out of the root or not exist. */
export function locate(absolute: string): string {
  const parent = dirname(absolute);
  if (parent === absolute) return absolute;
  return join(existsSync(parent) ? realpathSync.native(parent) : locate(parent), basename(absolute));
}

function locateGiven(given: readonly string[], cwd: string): string[] {
  return given.map((path) => {
    const absolute = locate(resolve(cwd, path));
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

class DiskProject implements OpenProject {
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
    private readonly keeper: Keeper | undefined,
    private readonly isExcluded: (path: string) => boolean,
    { sources, assets, links, scripts, skips, leftOut }: Listing,
  ) {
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

  get pathsRead(): Iterable<string> {
    return [...this.files.keys()].flatMap((path) => [path, this.links.get(path) ?? path]);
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
    const [real, language] = [this.links.get(path) ?? path, this.languageOf(path)];
    const load = (): Loaded => this.load(path, real, language);
    const loaded = this.keeper ? this.keeper.keep({ path, real, language }, load) : load();
    if (loaded === "bundle") this.bundles.add(path);
    else if ("reason" in loaded) this.skip({ path, reason: loaded.reason });
    this.files.set(path, loaded === "bundle" || "reason" in loaded ? undefined : loaded);
    return this.files.get(path);
  }

  forget(real: string): void {
    const paths = [real, ...[...this.links.keys()].filter((link) => this.links.get(link) === real)];
    for (const known of [this.files, this.targets, this.bundles]) for (const path of paths) known.delete(path);
    for (const [key, { path }] of this.skipsByKey) if (paths.includes(path)) this.skipsByKey.delete(key);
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

  private load(path: string, real: string, language: Language): Loaded {
    const isNotebook = /\.ipynb$/i.test(path);
    // A bundle is often larger than source may be, and only its content shows that it is one.
    const mayBeLarge = isNotebook || language === "text" || path.endsWith("js");
    const limit = mayBeLarge ? MAX_DATA_BYTES : MAX_SOURCE_BYTES;
    const text = this.keeper?.unsavedText(real) ?? readText(`${this.root}/${real}`, language, limit);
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

type Place = Pick<ProjectOptions, "paths" | "cwd">;

function locateAll({ paths, cwd }: Place): { given: readonly string[]; paths: string[] } {
  const given = paths.length > 0 ? paths : ["."];
  return { given, paths: locateGiven(given, cwd) };
}

/** The root that `openProject` will choose. */
export function rootOf(place: Place): string {
  return findRoot(locateAll(place).paths, place.cwd);
}

/** Lists the files around the given paths; they are read on demand. Throws InputError if there is nothing to scan. */
export function openProject(options: ProjectOptions): OpenProject {
  const { given, paths } = locateAll(options);
  const root = findRoot(paths, options.cwd);

  const named = new Set(paths.map((path) => pathWithin(root, path) ?? relative(root, path)));
  const cwd = existsSync(options.cwd) ? pathWithin(root, realpathSync.native(options.cwd)) : undefined;
  const { scope, forceExclude, keeper } = options;
  const isFlagged = excludeMatcher(options.exclude, cwd);
  const isExcluded = (path: string): boolean => isFlagged(path) || scope?.excludes(path) === true;
  const insisted = forceExclude ? new Set([""]) : named;
  const listing = listFiles(
    root,
    insisted,
    {
      enter: (folder, names) => (isFlagged(folder) ? undefined : scope?.enter(folder, names)),
      includesTests: (folder) => options.includeTests ?? scope?.includesTests(folder) ?? false,
    },
    keeper,
  );
  const project = new DiskProject(root, named, insisted, keeper, isExcluded, listing);

  if (!forceExclude && !project.sources.some((path) => project.isAskedFor(path))) {
    const [skip] = project.skips;
    const where = given.length > 3 ? `the ${given.length} given paths` : given.join(", ");
    const limit = scope?.paths ? `, and the configuration's paths are ${scope.paths.join(", ")}` : "";
    const cause = skip ? `${skip.path}: ${skip.reason}` : `tests, ignored and excluded files do not count${limit}`;
    throw new InputError(`no Python, TypeScript or JavaScript file to scan in ${where} (${cause})`);
  }
  return project;
}
