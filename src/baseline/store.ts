// One baseline file, as a scan with a certain root sees it.
//
// Scans with different roots may share a file: `scan api`, where api/ has a configuration, and `scan .`. So the stored
// paths start from a folder that need not be the root. In memory they start from the root, with `../` where needed.
import { existsSync } from "node:fs";
import { dirname, join, relative, resolve, sep } from "node:path";
import { MAX_SOURCE_BYTES, readText } from "../files/disk.js";
import { InputError } from "../files/errors.js";
import { realLocation } from "../files/overwrite.js";
import { commonFolder, holds, marksRoot, outermostAround, upwardsFrom } from "../files/root.js";
import { checkOutput, type Output, updateOutput } from "../files/write.js";
import { type Baseline, type Entry, readBaseline, renderBaseline } from "./file.js";

/** What the command was given. */
export interface Invocation {
  readonly cwd?: string | undefined;
  readonly paths?: readonly string[] | undefined;
}

export class BaselineStore {
  private readonly output: Output;
  /** Where the paths of a new file start. */
  private readonly base: string;
  /** Where those of an existing file may start. */
  private readonly candidates: readonly string[];
  /** Version 0.1 took the folder that the paths have in common for the root, where nothing marked one. */
  private readonly formerRoot: string | undefined;

  /** `name` is relative to the working directory. `home` is the folder that the baseline is for. */
  constructor(
    readonly name: string,
    private readonly root: string,
    { cwd = ".", paths = [] }: Invocation,
    home = root,
  ) {
    const path = resolve(realLocation(resolve(cwd)), name);
    // Reading throws, with the place of the mistake, where the file is something else.
    this.output = { path, kind: { name: "a cachelint baseline", isEarlier: () => !!readBaseline(path, name) } };
    const folder = existsSync(dirname(path)) ? realLocation(dirname(path)) : dirname(path);
    const outermost = outermostAround(root, cwd);
    const around = upwardsFrom(home).filter((it) => it === folder || holds(outermost, it));
    this.base = around.find((it) => holds(it, folder)) ?? home;
    this.candidates = [this.base, ...around, ...upwardsFrom(folder).filter((it) => holds(root, it))];
    const named = marksRoot(root) ? [] : paths.map((it) => realLocation(resolve(cwd, it)));
    this.formerRoot = named.length > 0 ? commonFolder(named) : undefined;
  }

  require(): Baseline {
    const { baseline } = this.read();
    if (baseline) return baseline;
    throw new InputError(`the baseline ${this.name} is missing or empty; write it with --update-baseline`);
  }

  /** Throws what `update` would, so that a mistake costs no wait. */
  checkUpdate(): void {
    this.read();
    checkOutput(this.output);
  }

  /** `change` is given the file as it is once other updates have ended. */
  async update(change: (old: Baseline | undefined) => Baseline): Promise<Baseline> {
    let updated!: Baseline;
    await updateOutput(this.output, () => {
      const { baseline, base } = this.read();
      updated = change(baseline);
      return renderBaseline(rebased(updated, this.root, commonFolder([this.base, base])));
    });
    return updated;
  }

  private read(): { baseline: Baseline | undefined; base: string } {
    const stored = readBaseline(this.output.path, this.name);
    const entries = stored?.findings ?? [];
    const { formerRoot: former } = this;
    const isFormer = former !== undefined && entries.some((entry) => holdsCode(join(former, entry.path), entry));
    const base = likeliestBase(entries, [...new Set([...this.candidates, ...(isFormer ? [former] : [])])]);
    return { baseline: stored && rebased(stored, base, this.root), base };
  }
}

function rebased(baseline: Baseline, from: string, to: string): Baseline {
  const moved = (path: string): string => relative(to, join(from, path)).replaceAll(sep, "/");
  return { ...baseline, findings: baseline.findings.map((entry) => ({ ...entry, path: moved(entry.path) })) };
}

/** The first folder under which most of the entries' files exist, and of those, most still hold their code. */
function likeliestBase(entries: readonly Entry[], candidates: readonly string[]): string {
  const best = (folders: readonly string[], fits: (file: string, entry: Entry) => boolean): readonly string[] => {
    if (folders.length === 1) return folders;
    const counts = folders.map((folder) => entries.filter((entry) => fits(join(folder, entry.path), entry)).length);
    return folders.filter((_, index) => counts[index] === Math.max(...counts));
  };
  return best(best(candidates, existsSync), holdsCode)[0]!;
}

function holdsCode(file: string, { code }: Entry): boolean {
  const text = readText(file, "text", MAX_SOURCE_BYTES);
  return typeof text === "string" && text.replace(/\s+/g, " ").includes(code);
}
