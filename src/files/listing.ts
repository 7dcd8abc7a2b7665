import { type Dirent, existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { describeFailure, MAX_SOURCE_BYTES, pathWithin, readStart, readText } from "./disk.js";
import { hasTooManyGlobstars, IgnoreFile, isIgnoredBy, MAX_GLOBSTARS } from "./ignore-file.js";
import {
  BOOKKEEPING_FOLDERS,
  kindOfFolder,
  kindOfFolderName,
  kindOfSource,
  languageOf,
  languageOfScript,
} from "./kinds.js";
import type { Language, LeftOut, LeftOutKind, Skip } from "./source.js";
import { TrackedFiles } from "./tracked.js";

/** Bounds the walk when one file is scanned in, say, a home folder. The named paths themselves have no limit. */
const MAX_SURROUNDING_ENTRIES = 200_000;
const MAX_FOLDER_DEPTH = 100;
/** Naming a folder of one of these kinds asks for them all: an installed package holds built code. */
const FOREIGN: readonly LeftOutKind[] = ["installed", "vendored", "built"];

export interface Listing {
  readonly sources: string[];
  readonly assets: string[];
  /** Listed files that are links, and the file inside the root that each leads to. */
  readonly links: Map<string, string>;
  /** The language of each source that has a shebang and no extension. */
  readonly scripts: Map<string, Language>;
  readonly skips: Skip[];
  readonly leftOut: LeftOut[];
}

/** What may differ from one folder to the next. */
export interface FolderSettings {
  /** Hears of each folder that is asked for or leads to one, with the names in it, before any folder below it. */
  enter(folder: string, names: ReadonlySet<string>): void;
  includesTests(folder: string): boolean;
}

/** An editor's part in a listing. Paths start from the root. */
export interface Watcher {
  /** These files need not exist. */
  readonly unsavedPaths: readonly string[];
  /** The text that stands in for a file's. */
  unsavedText(path: string): string | undefined;
  /** Hears of each folder and file that the listing depends on, before it is read. */
  watch(path: string): void;
}

type Entry = Pick<Dirent, "name" | "isFile" | "isDirectory" | "isSymbolicLink">;

interface Folder {
  readonly path: string;
  readonly name: string;
  readonly beside: ReadonlySet<string>;
  /** The names of the folders above it, as far as the nearest one with a `package.json`. */
  readonly above: readonly string[];
  readonly ignoreFiles: readonly IgnoreFile[];
  readonly tracked: TrackedFiles;
  /** An ignore pattern matches it, and it is entered for the files that Git tracks all the same. */
  readonly isTrackedOnly: boolean;
  /** The kinds of code that this folder lies within. Naming such a folder asks for that kind of code. */
  readonly within: readonly LeftOutKind[];
  readonly wanted: readonly LeftOutKind[];
  readonly includesTests: boolean;
  /** Why it is left out, if it is. It is then entered only to reach a named path. */
  readonly leftOutAs: LeftOutKind | undefined;
  readonly isTarget: boolean;
}

class Lister {
  readonly listing: Listing = { sources: [], assets: [], links: new Map(), scripts: new Map(), skips: [], leftOut: [] };
  private readonly aboveNamed = new Set<string>();
  private surroundingEntries = 0;

  constructor(
    private readonly root: string,
    private readonly named: ReadonlySet<string>,
    private readonly settings: FolderSettings,
    private readonly watcher: Watcher | undefined,
  ) {
    for (const path of named) {
      this.aboveNamed.add("");
      for (let at = path.indexOf("/"); at >= 0; at = path.indexOf("/", at + 1)) this.aboveNamed.add(path.slice(0, at));
    }
  }

  visit(folder: Folder): void {
    const isNamed = this.named.has(folder.path);
    const isTarget = isNamed || folder.isTarget;
    const mustEnter = isNamed || this.aboveNamed.has(folder.path);
    const unlessWanted = (kind: LeftOutKind | undefined): LeftOutKind | undefined =>
      kind && folder.path && !wants(folder, kind) ? kind : undefined;
    if (!mustEnter && BOOKKEEPING_FOLDERS.has(folder.name)) return;
    if (!mustEnter && !isTarget && this.surroundingEntries > MAX_SURROUNDING_ENTRIES) return;

    const around = { ...folder, below: () => new Set(this.namesBelow(folder.path)) };
    let kind = kindOfFolderName(folder.name, around);
    let leftOutAs = unlessWanted(kind) ?? folder.leftOutAs;
    if (leftOutAs && !mustEnter) return this.leaveOut(folder, `${folder.path}/`, leftOutAs);
    const entries = this.entriesOf(folder.path, isTarget);
    const names = new Set(entries.map((entry) => entry.name));
    kind = kindOfFolder(folder.name, names, around) ?? kind;
    leftOutAs ??= unlessWanted(kind);
    if (leftOutAs && !mustEnter) return this.leaveOut(folder, `${folder.path}/`, leftOutAs);

    if (isTarget || mustEnter) this.settings.enter(folder.path, names);
    const prefix = folder.path && `${folder.path}/`;
    const within = kind ? [...folder.within, ...(FOREIGN.includes(kind) ? FOREIGN : [kind])] : folder.within;
    const inside: Folder = {
      ...folder,
      beside: names,
      above: names.has("package.json") || !folder.path ? [] : [...folder.above, folder.name],
      ignoreFiles: [...this.ignoreFilesIn(prefix, names), ...folder.ignoreFiles],
      tracked: names.has(".git") ? new TrackedFiles(this.root, prefix) : folder.tracked,
      isTrackedOnly: folder.isTrackedOnly && !isNamed,
      within,
      wanted: isNamed ? [...folder.wanted, ...within] : folder.wanted,
      includesTests: this.settings.includesTests(folder.path),
      leftOutAs: isNamed ? undefined : leftOutAs,
      isTarget,
    };
    for (const entry of entries) this.visitEntry(prefix + entry.name, entry, inside);
  }

  /** `parent` holds what all the entries of a folder share. */
  private visitEntry(path: string, entry: Entry, parent: Folder): void {
    const { name } = entry;
    const isFolder = entry.isDirectory();
    const matches = parent.isTrackedOnly || isIgnoredBy(parent.ignoreFiles, path, isFolder);
    const leftOutAs = parent.leftOutAs ?? (matches && !isSpared(path, isFolder, parent) ? "ignored" : undefined);
    if (isFolder) {
      // An ignore file that rejects a folder has nothing more to say of what is in it.
      const ignoreFiles = parent.ignoreFiles.filter((file) => !file.verdict(path, true));
      return this.visit({ ...parent, path, name, ignoreFiles, isTrackedOnly: matches, leftOutAs });
    }
    if (this.named.has(path)) return this.addFile(path, entry, true);
    const isSource = languageOf(name) !== "text";
    const kind = leftOutAs ?? (isSource ? kindOfSource(name, () => this.text(path)) : undefined);
    if (!leftOutAs && (!kind || wants(parent, kind))) this.addFile(path, entry, parent.isTarget);
    else if (kind && (isSource || (entry.isFile() && this.scriptLanguage(name, path))))
      this.leaveOut(parent, path, kind);
  }

  private leaveOut({ isTarget, tracked }: Folder, path: string, kind: LeftOutKind): void {
    if (!isTarget) return;
    this.listing.leftOut.push({ path, kind });
    if (kind === "ignored" && tracked.failure !== undefined) {
      this.listing.skips.push({
        path: ".",
        reason: `git cannot say which ignored files it tracks: ${tracked.failure}`,
      });
    }
  }

  /** Undefined unless the file has no extension, and a shebang for a language that is scanned. */
  private scriptLanguage(name: string, path: string): Language | undefined {
    if (name.includes(".")) return undefined;
    const language = languageOfScript(this.unsaved(path) ?? readStart(join(this.root, path)));
    return language === "text" ? undefined : language;
  }

  private namesBelow(path: string): string[] {
    return this.entriesOf(path, false).flatMap((entry) => {
      if (!entry.isDirectory()) return entry.name;
      return entry.name === "node_modules" ? [] : this.namesBelow(`${path}/${entry.name}`);
    });
  }

  private entriesOf(path: string, isTarget: boolean): Entry[] {
    if (path.length > 2 * MAX_FOLDER_DEPTH && path.split("/").length > MAX_FOLDER_DEPTH) {
      if (isTarget) this.listing.skips.push({ path, reason: `nested more than ${MAX_FOLDER_DEPTH} folders deep` });
      return [];
    }
    this.watcher?.watch(path);
    let entries: Entry[];
    try {
      entries = readdirSync(`${this.root}/${path}`, { withFileTypes: true });
    } catch (error) {
      if (isTarget) this.listing.skips.push({ path: path || ".", reason: describeFailure(error) });
      entries = [];
    }
    if (this.watcher) entries = withUnsaved(path, entries, this.watcher.unsavedPaths);
    if (!isTarget && this.surroundingEntries <= MAX_SURROUNDING_ENTRIES) {
      this.surroundingEntries += entries.length;
      if (this.surroundingEntries > MAX_SURROUNDING_ENTRIES) {
        const reason = `more than ${MAX_SURROUNDING_ENTRIES} files surround the given paths; the rest are not followed`;
        this.listing.skips.push({ path: ".", reason });
      }
    }
    return entries;
  }

  private unsaved(path: string): string | undefined {
    this.watcher?.watch(path);
    return this.watcher?.unsavedText(path);
  }

  private text(path: string): string {
    const text = this.unsaved(path) ?? readText(join(this.root, path), "text", MAX_SOURCE_BYTES);
    return typeof text === "string" ? text : "";
  }

  /** From the strongest to the weakest. */
  private ignoreFilesIn(prefix: string, names: ReadonlySet<string>): IgnoreFile[] {
    const paths = [".ignore", ".gitignore"].filter((name) => names.has(name)).map((name) => prefix + name);
    if (names.has(".git")) this.watcher?.watch(`${prefix}.git/index`);
    const exclude = names.has(".git") ? this.follow(`${prefix}.git/info/exclude`) : undefined;
    if (typeof exclude === "string") paths.push(exclude);
    return paths.map((path) => new IgnoreFile(prefix, this.patternsIn(path), path !== `${prefix}.ignore`));
  }

  private patternsIn(path: string): string {
    const text = this.text(path);
    const line = text.split("\n").findIndex(hasTooManyGlobstars) + 1;
    if (line > 0)
      this.listing.skips.push({ path, line, reason: `an ignore pattern with more than ${MAX_GLOBSTARS} **` });
    return text;
  }

  private follow(path: string): string | Skip {
    try {
      const real = pathWithin(this.root, realpathSync.native(join(this.root, path)));
      return real ?? { path, reason: "a link that leads out of the root" };
    } catch (error) {
      return { path, reason: `a broken link: ${describeFailure(error)}` };
    }
  }

  /** Links to folders are not entered: whatever they lead to inside the root is listed under its own name. */
  private addFile(path: string, entry: Entry, isTarget: boolean): void {
    const isSource = languageOf(entry.name) !== "text";
    let isRegular = entry.isFile();
    if (entry.isSymbolicLink()) {
      const real = this.follow(path);
      if (typeof real !== "string") {
        if (isTarget && (isSource || this.named.has(path))) this.listing.skips.push(real);
        else if (isTarget && existsSync(`${this.root}/${path}/.`))
          this.listing.leftOut.push({ path: `${path}/`, kind: "linked" });
        return;
      }
      const stats = statSync(join(this.root, real));
      if (stats.isDirectory()) return;
      isRegular = stats.isFile();
      if (isRegular) this.listing.links.set(path, real);
    }
    const script = isRegular ? this.scriptLanguage(entry.name, this.listing.links.get(path) ?? path) : undefined;
    if (script) this.listing.scripts.set(path, script);
    if (isRegular) (isSource || script ? this.listing.sources : this.listing.assets).push(path);
    else if (isSource && isTarget) this.listing.skips.push({ path, reason: "not a regular file" });
  }
}

/** A folder's entries as they will be once these files are saved. */
function withUnsaved(folder: string, saved: readonly Entry[], paths: readonly string[]): Entry[] {
  const prefix = folder && `${folder}/`;
  const entries = [...saved];
  for (const path of paths) {
    const [name, below] = path.startsWith(prefix) ? path.slice(prefix.length).split("/") : [];
    if (name === undefined || entries.some((entry) => entry.name === name)) continue;
    entries.push({ name, isFile: () => !below, isDirectory: () => !!below, isSymbolicLink: () => false });
  }
  return entries;
}

function wants({ wanted, includesTests }: Folder, kind: LeftOutKind): boolean {
  return wanted.includes(kind) || (kind === "test" && includesTests);
}

/** Whether Git tracks a path that an ignore pattern matches, and no `.ignore` file speaks against it. */
function isSpared(path: string, isFolder: boolean, { ignoreFiles, tracked }: Folder): boolean {
  const binding = ignoreFiles.filter((file) => !file.sparesTracked);
  return !isIgnoredBy(binding, path, isFolder) && tracked.has(path);
}

/** Lists the files under `root`, unsorted. `named` paths are listed whatever would leave them out. */
export function listFiles(
  root: string,
  named: ReadonlySet<string>,
  settings: FolderSettings,
  watcher?: Watcher,
): Listing {
  const lister = new Lister(root, named, settings, watcher);
  lister.visit({
    path: "",
    name: basename(root),
    beside: new Set(),
    above: [],
    ignoreFiles: [],
    tracked: new TrackedFiles(root, ""),
    isTrackedOnly: false,
    within: [],
    wanted: [],
    includesTests: false,
    leftOutAs: undefined,
    isTarget: false,
  });
  return lister.listing;
}
