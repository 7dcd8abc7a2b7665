// Every write to the disk goes through this module; a lint rule holds the others to that.
import { randomUUID } from "node:crypto";
import {
  accessSync,
  appendFileSync,
  chmodSync,
  chownSync,
  closeSync,
  constants,
  mkdirSync,
  mkdtempSync,
  openSync,
  readFileSync,
  renameSync,
  rmSync,
  type Stats,
  statSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { getSystemErrorMap } from "node:util";
import { InputError } from "./errors.js";
import { objectionTo, type Output, realLocation } from "./overwrite.js";

export type { Output, OutputKind } from "./overwrite.js";

const INTERRUPTS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
/** An update holds its lock for milliseconds, and the lock of a killed process lapses after ten seconds. */
const WAIT_FOR_UPDATE = { retries: 300, factor: 1, minTimeout: 50, maxTimeout: 100, randomize: true };

type Data = string | Uint8Array;

/** Throws what a write would throw for this path, so that a command can fail before it does its work. */
export function checkOutput(output: Output): void {
  attempt(output.path, () => {
    const objection = objectionTo(output);
    if (objection) throw new Error(objection);
    checkWritable(output.path);
  });
}

/** Leaves the file either as it was or whole. Missing folders are made. */
export function writeOutput(output: Output, data: Data): void {
  checkOutput(output);
  const { path, kind } = output;
  if (isDevice(path)) attempt(path, () => writeFileSync(path, data));
  else replaceAll([{ path, data, mode: kind.mode }]);
}

/** Read-modify-write. `update` reads the file and gives its new content while other updates wait. */
export async function updateOutput(output: Output, update: () => Data): Promise<void> {
  const release = await lock(output, WAIT_FOR_UPDATE);
  try {
    writeOutput(output, update());
  } finally {
    await release();
  }
}

export interface OutputStream {
  /** The first call replaces an earlier file, and later calls append. With no call, the earlier file stays. */
  write(data: Data): void;
  close(): Promise<void>;
}

/** For a writer that lives long. The file is its alone until `close`: a second one is refused at once. */
export async function openOutput(output: Output): Promise<OutputStream> {
  const { path } = output;
  const release = await lock(output, 0);
  let descriptor: number | undefined;
  return {
    write(data) {
      if (descriptor === undefined && !isDevice(path)) {
        writeOutput(output, data);
        descriptor = attempt(path, () => openSync(path, "a"));
      } else attempt(path, () => writeFileSync((descriptor ??= openSync(path, "a")), data));
    },
    async close() {
      if (descriptor !== undefined) closeSync(descriptor);
      await release();
    },
  };
}

/** Adds to the end of a file in one write, so that several processes can share it. `mode` is for a new file. */
export function appendToFile(path: string, text: string, mode?: number): void {
  attempt(path, () => {
    checkWritable(path);
    mkdirSync(dirname(path), { recursive: true });
    appendFileSync(path, text, { mode });
  });
}

export interface Rewrite {
  readonly path: string;
  /** The bytes that the new ones were made from. */
  readonly before: Uint8Array;
  readonly after: Uint8Array;
}

/** The one way to change source files: all of them, or none if one cannot be written or has changed meanwhile. */
export function rewriteSources(rewrites: readonly Rewrite[]): void {
  for (const { path, before } of rewrites) {
    attempt(path, () => {
      checkWritable(path);
      if (!readFileSync(path).equals(before)) throw new Error("it has changed since it was read");
    });
  }
  replaceAll(rewrites.map(({ path, after }) => ({ path, data: after })));
}

export interface FreshFolder {
  readonly path: string;
  /** Removes one file of it or, without a name, all of it. */
  remove(name?: string): void;
}

/** A new folder whose name starts with `prefix`. Only its owner can enter it. */
export function makeFreshFolder(prefix: string): FreshFolder {
  const path = attempt(prefix, () => mkdtempSync(prefix));
  // Another process may be writing there still.
  return { path, remove: (name = "") => rmSync(join(path, name), { recursive: true, force: true, maxRetries: 3 }) };
}

export interface ScratchFile {
  /** Open for reading too. Closing it removes the file. */
  readonly descriptor: number;
  append(data: Data): void;
}

/** A temporary file without a name, which therefore cannot outlive the process. */
export function openScratchFile(): ScratchFile {
  const path = join(tmpdir(), `cachelint-${randomUUID()}`);
  const descriptor = openSync(path, "wx+", 0o600);
  rmSync(path);
  return { descriptor, append: (data) => writeFileSync(descriptor, data) };
}

export function causeOf(error: NodeJS.ErrnoException): string {
  return getSystemErrorMap().get(error.errno ?? 0)?.[1] ?? error.message;
}

function attempt<T>(path: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw failure(path, error);
  }
}

function failure(path: string, error: unknown): InputError {
  const isLocked = (error as NodeJS.ErrnoException).code === "ELOCKED";
  const cause = isLocked ? "another cachelint is writing it" : causeOf(error as NodeJS.ErrnoException);
  return new InputError(`cannot write ${path}: ${cause}`);
}

/** A device or a pipe, such as /dev/stdout, must be written to, not replaced. */
function isDevice(path: string): boolean {
  return statSync(path, { throwIfNoEntry: false })?.isFile() === false;
}

/** A rename would replace a read-only file, and root may write to any file, so the mode is looked at too. */
export function checkWritable(path: string): void {
  const existing = statSync(path, { throwIfNoEntry: false });
  if (!existing) return;
  if (existing.isDirectory()) throw new Error("it is a directory");
  if ((existing.mode & 0o222) === 0) throw new Error("it is read-only");
  accessSync(path, constants.W_OK);
}

async function lock(output: Output, retries: typeof WAIT_FOR_UPDATE | 0): Promise<() => Promise<void>> {
  checkOutput(output);
  if (isDevice(output.path)) return async () => {};
  // Loaded late, since it listens for signals from then on, and Ctrl-C would have to wait for the analysis.
  const { default: lockfile } = await import("proper-lockfile");
  try {
    const target = realLocation(output.path);
    mkdirSync(dirname(target), { recursive: true });
    // A lock can lapse while the machine sleeps. A stream then still writes to the file that it opened, and no other.
    const release = await lockfile.lock(target, { realpath: false, retries, onCompromised: () => {} });
    return () => release().catch(() => {});
  } catch (error) {
    throw failure(output.path, error);
  }
}

/**
 * Writes a draft beside each file, and only when all are whole puts them in place. write-file-atomic 6 does not serve:
 * it takes one file at a time, and after a short write (tried under `ulimit -f`) it puts the cut-off draft in place.
 */
function replaceAll(files: readonly { path: string; data: Data; mode?: number | undefined }[]): void {
  const drafts: string[] = [];
  const prepare = (path: string, data: Data, mode: number | undefined): (() => void) => {
    const target = realLocation(path);
    const existing = statSync(target, { throwIfNoEntry: false });
    const draft = join(dirname(target), `.cachelint-${randomUUID()}.tmp`);
    mkdirSync(dirname(target), { recursive: true });
    drafts.push(draft);
    writeFileSync(draft, data, { flag: "wx", mode: mode ?? existing?.mode, flush: true });
    // Only root can give a file away. Another user's file keeps its owner by being written in place.
    if (existing && !takeOwner(draft, existing)) return () => writeFileSync(target, data);
    if (existing) chmodSync(draft, mode ?? existing.mode);
    return () => renameSync(draft, target);
  };
  uninterrupted(() => {
    try {
      const ready = files.map(
        ({ path, data, mode }) => [path, attempt(path, () => prepare(path, data, mode))] as const,
      );
      for (const [path, commit] of ready) attempt(path, commit);
    } finally {
      for (const draft of drafts) rmSync(draft, { force: true });
    }
  });
}

function takeOwner(draft: string, { uid, gid }: Stats): boolean {
  const own = statSync(draft);
  try {
    if (own.uid !== uid || own.gid !== gid) chownSync(draft, uid, gid);
    return true;
  } catch {
    return false;
  }
}

/** A signal with a listener waits for the event loop, so it cannot strike between two steps of synchronous work. */
function uninterrupted(work: () => void): void {
  const unheard = INTERRUPTS.filter((signal) => process.listenerCount(signal) === 0);
  const release = (): void => unheard.forEach((signal) => process.off(signal, resend));
  const resend = (signal: NodeJS.Signals): void => {
    release();
    process.kill(process.pid, signal);
  };
  for (const signal of unheard) process.on(signal, resend);
  try {
    work();
  } finally {
    // Signals are read in the loop's poll phase, which may be the present one. Two turns always pass through the next.
    setImmediate(() => setImmediate(release));
  }
}
