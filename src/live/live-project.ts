import { basename, join } from "node:path";
import { CONFIG_NAMES } from "../config/config.js";
import { judgingDay } from "../day.js";
import { MAX_DATA_BYTES, readText } from "../files/disk.js";
import { normalizeLineEnds } from "../files/encoding.js";
import type { Keeper, Loaded } from "../files/project.js";
import type { Project, Skip, SourceFile } from "../files/source.js";
import type { ScanOptions } from "../options.js";
import { sameItems } from "../program/answers.js";
import { foldersAbove } from "../program/paths.js";
import { open, type Setup } from "../scan.js";
import { Stamps } from "./stamps.js";

export type LiveOptions = Pick<ScanOptions, "config" | "asOf">;

interface Kept {
  readonly real: string;
  readonly language: string;
  readonly loaded: Loaded;
  isOutdated: boolean;
}

/**
 * A project as a scan would find it if the editor's texts were saved now. A file or a list of paths stays the same
 * object for as long as its content does. The configuration is read from disk alone.
 */
export class LiveProject implements Project {
  sources: readonly string[] = [];
  assets: readonly string[] = [];
  /** Undefined until the first update, and while the configuration has a mistake. */
  private opened: ReturnType<typeof open> | undefined;
  /** The editor's texts that differ from the disk's. */
  private unsaved = new Map<string, string>();
  /** Those of them that have no file. */
  private created: readonly string[] = [];
  private readonly kept = new Map<string, Kept>();
  private readonly contents: Stamps;
  /** Of what the listing and the configuration rest on. */
  private listing: Stamps;

  constructor(
    readonly root: string,
    private readonly options: LiveOptions = {},
  ) {
    this.contents = new Stamps(root);
    this.listing = new Stamps(root);
  }

  /** The same object until the files are listed anew. */
  get setup(): Setup {
    return this.opened!;
  }

  get hasUnsaved(): boolean {
    return this.unsaved.size > 0;
  }

  get skips(): readonly Skip[] {
    return this.setup.project.skips;
  }

  /** What the analysis gives up holds only until the next edit, so each program keeps that for itself. */
  skip(): void {}

  isTarget(path: string): boolean {
    return this.setup.project.isTarget(path);
  }

  read(path: string): SourceFile | undefined {
    return this.setup.project.read(path);
  }

  /**
   * Takes the texts that the editor holds, by path, in place of any earlier ones. Looks on disk at these files, or at
   * all. Says whether anything may have changed. Throws an `InputError` for a mistake in the configuration.
   */
  update(held: ReadonlyMap<string, string>, look: "held" | "all"): boolean {
    const { unsaved: before, created, opened } = this;
    this.hold(held);
    const edited = [...new Set([...before.keys(), ...this.unsaved.keys()])].filter(
      (path) => before.get(path) !== this.unsaved.get(path),
    );
    const near = look === "all" ? undefined : [...held.keys()].flatMap((path) => [path, ...foldersAbove(path)]);
    // Nothing rests on a file that has not been read, such as a test.
    const changed = new Set([...edited.filter((path) => this.contents.has(path)), ...this.contents.changed(near)]);
    for (const path of changed) {
      this.contents.drop(path);
      opened?.project.forget(path);
    }
    if (changed.size > 0) for (const kept of this.kept.values()) kept.isOutdated ||= changed.has(kept.real);

    const isListed =
      opened?.asOf === judgingDay(this.options.asOf) &&
      sameItems(created, this.created) &&
      !edited.some((path) => this.listing.has(path)) &&
      this.listing.changed(near).length === 0;
    if (!isListed) this.list();
    return !isListed || changed.size > 0;
  }

  private hold(held: ReadonlyMap<string, string>): void {
    const created: string[] = [];
    this.unsaved = new Map();
    for (const [path, written] of held) {
      const text = normalizeLineEnds(written.replace(/^\ufeff/, ""));
      const saved = readText(join(this.root, path), "typescript", MAX_DATA_BYTES);
      if (saved !== text) this.unsaved.set(path, text);
      if (typeof saved !== "string") created.push(path);
    }
    this.created = created.sort();
  }

  private list(): void {
    const listing = (this.listing = new Stamps(this.root));
    const keeper: Keeper = {
      unsavedPaths: [...this.unsaved.keys()],
      unsavedText: (path) => this.unsaved.get(path),
      watch: (path) => listing.take(path),
      keep: (file, load) => this.keep(file, load),
    };
    this.opened = undefined;
    const opened = open({ ...this.options, cwd: this.root, forceExclude: true }, keeper);
    const { sources, assets } = opened.project;
    const named = opened.configs.subtrees.flatMap(({ config }) => [config.file ?? [], config.baseline ?? []].flat());
    // By their absolute paths, which no unsaved text has.
    const possible = assets.filter((it) => CONFIG_NAMES.includes(basename(it))).map((it) => join(this.root, it));
    for (const path of [...named, ...possible]) listing.take(path);
    const listed = new Set([...sources, ...assets]);
    for (const path of this.kept.keys()) if (!listed.has(path)) this.kept.delete(path);
    if (!sameItems(this.sources, sources)) this.sources = sources;
    if (!sameItems(this.assets, assets)) this.assets = assets;
    this.opened = opened;
  }

  private keep({ path, real, language }: Parameters<Keeper["keep"]>[0], load: () => Loaded): Loaded {
    const old = this.kept.get(path);
    const isAlike = old?.real === real && old.language === language;
    if (isAlike && !old.isOutdated) return old.loaded;
    this.contents.take(real);
    const fresh = load();
    const loaded = isAlike && isSameFile(old.loaded, fresh) ? old.loaded : fresh;
    this.kept.set(path, { real, language, loaded, isOutdated: false });
    return loaded;
  }
}

/** Saving the editor's text changes nothing for the analysis. */
function isSameFile(old: Loaded, fresh: Loaded): boolean {
  if (old === "bundle" || fresh === "bundle" || "reason" in old || "reason" in fresh) return false;
  return old.text === fresh.text && JSON.stringify(old.cells) === JSON.stringify(fresh.cells);
}
