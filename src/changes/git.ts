import { spawnSync } from "node:child_process";
import { dirname } from "node:path";
import { MAX_DATA_BYTES } from "../files/disk.js";
import { InputError } from "../files/errors.js";

export interface TreeEntry {
  readonly kind: "file" | "link" | "submodule";
  readonly id: string;
}

interface Answer {
  readonly isOk: boolean;
  readonly bytes: Buffer;
  readonly text: string;
  readonly cause: string;
}

const KINDS: Readonly<Record<string, TreeEntry["kind"]>> = { "120000": "link", "160000": "submodule" };

/**
 * The files of a folder as they were at the commit where the work in hand left a ref. A repository's settings can name
 * programs, so this only reads objects and the index: `git diff` and `git status` would run its filters.
 */
export class Revision {
  /** By path from the folder. */
  readonly entries = new Map<string, TreeEntry>();
  /** The files that a sparse checkout leaves out of the work tree. */
  readonly absent = new Set<string>();
  private readonly commit: string | undefined;

  constructor(
    private readonly root: string,
    private readonly ref: string,
  ) {
    this.commit = this.findCommit();
    if (this.commit === undefined) return;
    for (const line of this.list("ls-tree", "-r", "-z", this.commit)) {
      const [, mode = "", id = "", path = ""] = /^(\d+) \w+ (\w+)\t(.*)$/s.exec(line) ?? [];
      if (path.split("/").every((name) => !["", ".", "..", ".git"].includes(name)))
        this.entries.set(path, { kind: KINDS[mode] ?? "file", id });
    }
    for (const line of this.list("ls-files", "-t", "-z")) if (line.startsWith("S ")) this.absent.add(line.slice(2));
  }

  /** The contents of these objects, in their order. One that is too large for a scan is undefined. */
  read(ids: readonly string[]): (Buffer | undefined)[] {
    const sizes = this.catFile("--batch-check=%(objectsize)", ids).text.split("\n").map(Number);
    if (sizes.length !== ids.length || sizes.some(Number.isNaN)) throw this.incomplete();
    const fits = (index: number): boolean => sizes[index]! <= MAX_DATA_BYTES;
    const { bytes } = this.catFile(
      "--batch",
      ids.filter((_, index) => fits(index)),
    );
    let at = 0;
    return sizes.map((size, index) => {
      if (!fits(index)) return undefined;
      const start = bytes.indexOf("\n", at) + 1;
      at = start + size + 1;
      return bytes.subarray(start, start + size);
    });
  }

  /** Undefined before the first commit, when everything is new. */
  private findCommit(): string | undefined {
    const { ref, root } = this;
    const repository = this.git(["rev-parse", "--is-shallow-repository"]);
    if (!repository.isOk)
      throw new InputError(`--changed-since needs a git repository at ${root}: ${repository.cause}`);
    const tip = this.resolve(ref);
    if (tip === undefined && ref === "HEAD") return undefined;
    if (tip === undefined) throw new InputError(this.explainMissing(repository.text === "true"));
    // A shallow clone may lack the commit at which the branches part. The ref itself is then the nearest thing.
    const base = this.git(["merge-base", tip, "HEAD"]);
    return base.isOk ? base.text : tip;
  }

  private resolve(ref: string): string | undefined {
    const tip = ref.startsWith("-") ? undefined : this.git(["rev-parse", "--verify", "--quiet", `${ref}^{commit}`]);
    return tip?.isOk ? tip.text : undefined;
  }

  private explainMissing(isShallow: boolean): string {
    const { ref } = this;
    if (ref.includes(".."))
      return `--changed-since takes one ref, not the range "${ref}"; give the ref before the dots`;
    if (!ref.startsWith("-") && this.resolve(`origin/${ref}`))
      return `git knows no commit "${ref}"; did you mean origin/${ref}?`;
    if (!isShallow) return `git knows no commit "${ref}"; check the name, or fetch it first`;
    return (
      `this shallow clone lacks "${ref}"; clone the whole history (fetch-depth: 0 for actions/checkout), ` +
      "or run: git fetch --unshallow origin '+refs/heads/*:refs/remotes/origin/*'"
    );
  }

  private incomplete(cause = ""): InputError {
    return new InputError(
      `git cannot read the files of ${this.ref}${cause && ` (${cause})`}; ` +
        `in a partial clone, this fetches them: git diff --shortstat ${this.commit} HEAD`,
    );
  }

  private list(...args: string[]): string[] {
    return this.required(args).bytes.toString().split("\0").slice(0, -1);
  }

  private catFile(mode: string, ids: readonly string[]): Answer {
    return this.required(["cat-file", mode], ids.map((id) => `${id}\n`).join(""));
  }

  private required(args: readonly string[], input?: string): Answer {
    const answer = this.git(args, input);
    if (!answer.isOk) throw this.incomplete(answer.cause);
    return answer;
  }

  private git(args: readonly string[], input = ""): Answer {
    // A hook's GIT_DIR would make git take a root in a subfolder for the top of the work tree.
    const { GIT_DIR: _directory, GIT_WORK_TREE: _tree, GIT_INDEX_FILE: _index, ...env } = process.env;
    const { status, stdout, stderr, error } = spawnSync("git", ["-C", this.root, "-c", "core.fsmonitor=", ...args], {
      // Windows looks for a program in the working folder first.
      cwd: dirname(process.execPath),
      // A partial clone would fetch what it lacks, by a transport that its settings name.
      env: { ...env, GIT_ALLOW_PROTOCOL: "none", GIT_NO_LAZY_FETCH: "1", GIT_OPTIONAL_LOCKS: "0" },
      input,
      maxBuffer: Infinity,
    });
    if (error && !stdout) throw new InputError(`--changed-since needs git, which cannot be run: ${error.message}`);
    return {
      isOk: status === 0,
      bytes: stdout,
      get text() {
        return stdout.toString().trimEnd();
      },
      cause: stderr.toString().split("\n")[0] ?? "",
    };
  }
}
