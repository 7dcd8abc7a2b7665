import { spawnSync } from "node:child_process";
import { existsSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { MEGABYTE } from "./disk.js";

/** What Git tracks in one folder of a repository. Git is run on the first question, and most scans have none. */
export class TrackedFiles {
  /** Why Git gave no answer, once it has been asked. */
  failure: string | undefined;
  private paths: ReadonlySet<string> | undefined;

  /** `prefix` is the folder's path from the root with a closing slash, or empty for the root. */
  constructor(
    private readonly root: string,
    private readonly prefix: string,
  ) {}

  /** Whether this path from the root is a tracked file, or a folder that holds one. */
  has(path: string): boolean {
    this.paths ??= this.list();
    return this.paths.has(path.slice(this.prefix.length));
  }

  private list(): Set<string> {
    const folder = join(this.root, this.prefix);
    const paths = new Set<string>();
    if (!hasIndex(folder)) return paths;
    // In a hook, these name the repository that the hook belongs to.
    const { GIT_DIR: _directory, GIT_WORK_TREE: _tree, GIT_INDEX_FILE: _index, ...env } = process.env;
    // A repository's own settings can name programs. Reading the index would start the file monitor, and in a partial
    // clone the transport that fetches a missing tree.
    const { status, stdout, stderr, error } = spawnSync(
      "git",
      ["-C", folder, "-c", "core.fsmonitor=", "ls-files", "-z"],
      {
        // Windows looks for a program in the working folder first.
        cwd: dirname(process.execPath),
        env: { ...env, GIT_ALLOW_PROTOCOL: "none", GIT_NO_LAZY_FETCH: "1", GIT_OPTIONAL_LOCKS: "0" },
        encoding: "utf8",
        maxBuffer: 256 * MEGABYTE,
        timeout: 60_000,
      },
    );
    if (status !== 0) {
      this.failure = error?.message ?? stderr.split("\n")[0];
      return paths;
    }
    for (const file of stdout.split("\0")) {
      for (let end = file.length; end > 0; end = file.lastIndexOf("/", end - 1)) paths.add(file.slice(0, end));
    }
    return paths;
  }
}

/** In a worktree or a submodule, `.git` is a file that says where the index is. */
function hasIndex(folder: string): boolean {
  const git = join(folder, ".git");
  if (existsSync(git)) return statSync(git).isFile() || existsSync(join(git, "index"));
  return dirname(folder) !== folder && hasIndex(dirname(folder));
}
