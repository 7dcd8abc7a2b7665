// Decides whether an output may take the place of what is at its path.
import { closeSync, lstatSync, openSync, readlinkSync, readSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { languageOf } from "./kinds.js";

/** How much of each end of a file a signature is tested on. */
const SAMPLE_BYTES = 64 * 1024;

export interface OutputKind {
  /** Such as "a cachelint report". */
  readonly name: string;
  /** Whether a file is an earlier output of this kind. Of a large file, `sample` holds the two ends. */
  isEarlier(sample: string): boolean;
  /** The permissions of every such file. Without them, a file keeps those that it has. */
  readonly mode?: number;
}

export interface Output {
  /** As the user spelled it. */
  readonly path: string;
  readonly kind: OutputKind;
  /** The other files of the run. They need not exist yet. */
  readonly inputs?: readonly (string | undefined)[];
}

/** Why the output must not be written there. Only an empty file or an earlier output of its kind may be replaced. */
export function objectionTo({ path, kind, inputs = [] }: Output): string | undefined {
  const existing = statSync(path, { throwIfNoEntry: false });
  if (existing && !existing.isFile()) return undefined;
  const real = realLocation(path);
  if (inputs.some((input) => input !== undefined && realLocation(input) === real))
    return "that would overwrite the input of this run";
  if (!existing) return undefined;
  if (languageOf(real) !== "text") return "it is a source file";
  const sample = sampleOf(real, existing.size);
  if (sample.trim() === "" || kind.isEarlier(sample)) return undefined;
  return `it exists and is not ${kind.name}; remove it, or name another file`;
}

/** The absolute path with links followed, also where their target does not exist yet. */
export function realLocation(path: string): string {
  try {
    return realpathSync.native(path);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ENOENT" || dirname(path) === path) throw error;
  }
  const folder = realLocation(dirname(path));
  const isLink = lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink();
  return isLink ? realLocation(resolve(folder, readlinkSync(path))) : join(folder, basename(path));
}

function sampleOf(path: string, size: number): string {
  const sample = Buffer.alloc(Math.min(size, 2 * SAMPLE_BYTES));
  const half = sample.length >> 1;
  const descriptor = openSync(path, "r");
  try {
    readSync(descriptor, sample, 0, half, 0);
    readSync(descriptor, sample, half, sample.length - half, size - (sample.length - half));
  } finally {
    closeSync(descriptor);
  }
  return sample.toString();
}
