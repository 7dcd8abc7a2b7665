import { statSync } from "node:fs";
import { normalizeLineEnds } from "../files/encoding.js";
import { languageOf } from "../files/kinds.js";
import type { Project, Skip, SourceFile } from "../files/source.js";
import { sameItems } from "../program/answers.js";
import { foldersAbove } from "../program/paths.js";

const IGNORE_FILE = /(?:^|\/)\.(?:git)?ignore$/;
/** Only folders that have held a listed file are watched. This catches the first file in any other. */
const MAX_LISTING_AGE_MS = 10_000;

/** Differs whenever a file's content, or the set of names in a folder, does. */
export function stampOf(absolute: string): string {
  try {
    const stats = statSync(absolute, { throwIfNoEntry: false });
    return stats ? `${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}` : "";
  } catch {
    return "";
  }
}

/**
 * A project's files as they are now: on disk, but for the one file that the editor holds. A file or
 * a list of paths stays the same object for as long as its content does.
 */
export class LiveProject implements Project {
  readonly root: string;
  sources: readonly string[] = [];
  assets: readonly string[] = [];
  private disk: Project;
  private listed = new Set<string>();
  private listedAt = 0;
  /** Of everything that the listing and the files read so far depend on. */
  private readonly stamps = new Map<string, string>();
  private readonly saved = new Map<string, SourceFile | undefined>();
  private unsaved: SourceFile | undefined;
  private readonly skipsByPath = new Map<string, Map<string, Skip>>();

  constructor(private readonly list: () => Project) {
    this.disk = this.relist();
    this.root = this.disk.root;
  }

  get skips(): readonly Skip[] {
    return [...this.skipsByPath.values()].flatMap((skips) => [...skips.values()]);
  }

  skip(skip: Skip): void {
    const skips = this.skipsByPath.get(skip.path) ?? new Map<string, Skip>();
    this.skipsByPath.set(skip.path, skips.set(`${skip.line} ${skip.reason}`, skip));
  }

  isTarget(path: string): boolean {
    return this.disk.isTarget(path);
  }

  read(path: string): SourceFile | undefined {
    return path === this.unsaved?.path ? this.unsaved : this.readSaved(path);
  }

  /** Takes in what has changed on disk, and says whether anything may have. */
  sync(): boolean {
    const changed = [...this.stamps].filter(([path, stamp]) => stampOf(`${this.root}/${path}`) !== stamp);
    if (changed.length === 0 && Date.now() - this.listedAt < MAX_LISTING_AGE_MS) return false;
    this.disk = this.relist();
    for (const [path] of changed) {
      const old = this.read(path);
      this.stamps.set(path, stampOf(`${this.root}/${path}`));
      if (!this.saved.has(path)) continue;
      const fresh = this.disk.read(path);
      // Saving the editor's text changes nothing for the analysis.
      this.saved.set(path, fresh?.text === old?.text ? old : fresh);
      if (this.read(path) !== old) this.skipsByPath.delete(path);
    }
    return true;
  }

  /** Whether a scan of the whole project would read this file, or would once it was saved. */
  admits(path: string): boolean {
    if (this.listed.has(path)) return true;
    const stats = statSync(`${this.root}/${path}`, { throwIfNoEntry: false });
    // Its folder may not be watched.
    if (stats && stats.ctimeMs >= this.listedAt) this.disk = this.relist();
    return !stats || this.listed.has(path);
  }

  /** Lays the editor's text over one file, in place of any earlier one. Says whether that changes anything. */
  edit(path: string, written: string): boolean {
    const text = normalizeLineEnds(written);
    const [before, current] = [this.unsaved, this.read(path)];
    const saved = this.readSaved(path);
    if (current?.text === text) this.unsaved = current === saved ? undefined : current;
    else this.unsaved = saved?.text === text ? undefined : { path, language: languageOf(path), text };
    if (this.read(path) !== current) this.skipsByPath.delete(path);
    if (before && before.path !== path && before !== this.saved.get(before.path)) this.skipsByPath.delete(before.path);
    if ([before, this.unsaved].some((file) => file && !this.listed.has(file.path)))
      this.updateSources(this.disk.sources);
    return this.unsaved !== before;
  }

  private readSaved(path: string): SourceFile | undefined {
    if (!this.saved.has(path) && this.listed.has(path)) {
      this.stamps.set(path, stampOf(`${this.root}/${path}`));
      this.saved.set(path, this.disk.read(path));
    }
    return this.saved.get(path);
  }

  private relist(): Project {
    // File times come from a coarser clock than `Date.now`.
    this.listedAt = Date.now() - 20;
    const disk = this.list();
    const paths = [...disk.sources, ...disk.assets];
    this.listed = new Set(paths);
    for (const path of this.saved.keys()) if (!this.listed.has(path)) this.saved.delete(path);
    const folders = new Set(["", ...paths.flatMap(foldersAbove)]);
    for (const path of [...folders, ...disk.assets.filter((asset) => IGNORE_FILE.test(asset))]) {
      if (!this.stamps.has(path)) this.stamps.set(path, stampOf(`${disk.root}/${path}`));
    }
    if (!sameItems(this.assets, disk.assets)) this.assets = disk.assets;
    this.updateSources(disk.sources);
    return disk;
  }

  private updateSources(listed: readonly string[]): void {
    const isNew = this.unsaved && !this.listed.has(this.unsaved.path);
    const sources = isNew && this.unsaved ? [...listed, this.unsaved.path].sort() : listed;
    if (!sameItems(this.sources, sources)) this.sources = sources;
  }
}
