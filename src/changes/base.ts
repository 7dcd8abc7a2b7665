// The project as it was: today's, without the new files, and with the earlier text of the others laid over it.
import { createHash } from "node:crypto";
import { lstatSync } from "node:fs";
import { join } from "node:path";
import { MAX_DATA_BYTES, readText } from "../files/disk.js";
import { decode, normalizeLineEnds } from "../files/encoding.js";
import type { Keeper, OpenProject } from "../files/project.js";
import type { Project } from "../files/source.js";
import type { Revision } from "./git.js";

/** Ignore files are configuration, and both sides are scanned with today's. */
const IGNORE_FILE = /(?:^|\/)\.(?:git)?ignore$/;
/** Git holds a stand-in for a file that a filter restores: a pointer of Git LFS, or what git-crypt has encrypted. */
const FILTERED = /^(?:version https:\/\/git-lfs\.github\.com\/spec\/|\0GITCRYPT)/;

export class Base {
  private readonly deleted: readonly string[];
  private readonly submodules: readonly string[];
  /** The earlier text of each file that has been compared, or undefined where it is today's. */
  private readonly texts = new Map<string, string | undefined>();

  constructor(
    private readonly revision: Revision,
    private readonly today: OpenProject,
  ) {
    const { entries, absent } = revision;
    const ofKind = (kind: string): string[] => [...entries.keys()].filter((path) => entries.get(path)?.kind === kind);
    const listed = new Set([...today.sources, ...today.assets]);
    this.deleted = ofKind("file").filter(
      (path) => !listed.has(path) && !absent.has(path) && !isFile(join(today.root, path)),
    );
    this.submodules = ofKind("submodule").map((path) => `${path}/`);
  }

  /** Whether an analysis that has read what today's has could come out otherwise. */
  differs(): boolean {
    const read = [...new Set([...this.today.sources, ...this.today.pathsRead])];
    this.compare(read);
    return this.deleted.length > 0 || read.some((path) => this.hasChanged(path));
  }

  /** Texts are compared as decoded, so line ends and encodings are no change. */
  hasChanged(path: string): boolean {
    return !this.existed(path) || this.earlierText(path) !== undefined;
  }

  /** `open` lists the project in the way that today's was. */
  project(open: (keeper: Keeper) => Project): Project {
    const all = open({
      unsavedPaths: this.deleted,
      unsavedText: (path) => this.earlierText(path),
      watch: () => undefined,
      keep: (_, load) => load(),
    });
    const existed = (path: string): boolean => this.existed(path);
    const sources = all.sources.filter(existed);
    this.compare(sources);
    // Code may have moved into the given paths from any file that has changed.
    const left = new Set(all.isRootAskedFor ? [] : sources.filter((path) => this.hasChanged(path)));
    return {
      root: all.root,
      sources,
      assets: all.assets.filter(existed),
      isTarget: (path) => all.isTarget(path) || left.has(path),
      read: (path) => (existed(path) ? all.read(path) : undefined),
      skip: (skip) => all.skip(skip),
      get skips() {
        return all.skips;
      },
    };
  }

  /** A submodule's files are in a repository of their own, and are taken as they are today. */
  private existed(path: string): boolean {
    return this.revision.entries.has(path) || this.submodules.some((folder) => path.startsWith(folder));
  }

  private earlierText(path: string): string | undefined {
    this.compare([path]);
    return this.texts.get(path);
  }

  /** Most files are told to be the same by their hash. Git is run once for the rest. */
  private compare(paths: readonly string[]): void {
    const open = paths.flatMap((path) => {
      const entry = this.revision.entries.get(path);
      if (this.texts.has(path) || entry?.kind !== "file" || IGNORE_FILE.test(path)) return [];
      this.texts.set(path, undefined);
      const now = readText(join(this.today.root, path), "python", MAX_DATA_BYTES);
      return typeof now === "string" && isBlob(now, entry.id) ? [] : [{ path, id: entry.id, now }];
    });
    if (open.length === 0) return;
    const blobs = this.revision.read(open.map(({ id }) => id));
    open.forEach(({ path, now }, index) => {
      const blob = blobs[index];
      const then = blob && normalizeLineEnds(decode(blob));
      if (then !== undefined && then !== now && !FILTERED.test(then)) this.texts.set(path, then);
    });
  }
}

function isFile(absolute: string): boolean {
  try {
    return !lstatSync(absolute).isDirectory();
  } catch {
    return false;
  }
}

function isBlob(text: string, id: string): boolean {
  const bytes = Buffer.from(text);
  const hash = createHash(id.length === 40 ? "sha1" : "sha256");
  return hash.update(`blob ${bytes.length}\0`).update(bytes).digest("hex") === id;
}
