import { Buffer } from "node:buffer";
import { closeSync, constants, openSync, readSync, realpathSync, statSync } from "node:fs";
import { isAbsolute, relative, sep } from "node:path";
import { decode, normalizeLineEnds } from "./encoding.js";
import { InputError } from "./errors.js";
import type { Language } from "./source.js";

export const MEGABYTE = 1024 * 1024;
export const MAX_SOURCE_BYTES = 4 * MEGABYTE;
/** Notebooks hold their outputs, and lock files grow large. */
export const MAX_DATA_BYTES = 32 * MEGABYTE;

export interface Unreadable {
  readonly reason: string;
}

/** Reused for every file, which saves a `stat` and an allocation each. Pages never written to cost no memory. */
let scratch: Buffer | undefined;

export function describeFailure(error: unknown): string {
  const code = (error as NodeJS.ErrnoException).code;
  if (code === "EACCES" || code === "EPERM") return "permission denied";
  if (code === "ENOENT" || code === "ENOTDIR") return "no such file or folder";
  return code === "ELOOP" ? "a loop of links" : `cannot be read (${code ?? "unknown error"})`;
}

/** At most `limit + 1` bytes, valid until the next read. Never follows a link or waits on a pipe, even a new one. */
function readBytes(absolute: string, limit: number): Buffer | Unreadable {
  scratch ??= Buffer.allocUnsafeSlow(MAX_DATA_BYTES + 1);
  let length = 0;
  let descriptor: number | undefined;
  try {
    descriptor = openSync(absolute, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW);
    for (let count = -1; count !== 0 && length <= limit; length += count) {
      count = readSync(descriptor, scratch, length, limit + 1 - length, null);
    }
  } catch (error) {
    return { reason: describeFailure(error) };
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
  return scratch.subarray(0, length);
}

/** The first lines of a file, or nothing if it cannot be read. */
export function readStart(absolute: string): string {
  const bytes = readBytes(absolute, 512);
  return "reason" in bytes ? "" : decode(bytes);
}

export function tooLarge(limit: number): Unreadable {
  return { reason: `larger than the limit of ${limit / MEGABYTE} MB` };
}

/** Decoded text with `\n` line ends. */
export function readText(absolute: string, language: Language, limit: number): string | Unreadable {
  const bytes = readBytes(absolute, limit);
  if ("reason" in bytes) return bytes;
  if (bytes.length > limit) return tooLarge(limit);
  const text = decode(bytes);
  if (!isBinary(text, language)) return normalizeLineEnds(text);
  return { reason: "a binary file, or UTF-16 with no byte-order mark" };
}

/** Code may hold a NUL in a string literal, so there it takes a cluster of controls, or invalid bytes. */
function isBinary(text: string, language: Language): boolean {
  return text.includes("\0") && (language === "text" || /\ufffd|(?:[^\P{Cc}\s][^]?){8}/u.test(text));
}

/** The text of a file that the user named as `name`. It may be a link. */
export function readNamedFile(absolute: string, name: string): string {
  let text: string | Unreadable;
  try {
    const real = realpathSync.native(absolute);
    text = statSync(real).isFile() ? readText(real, "text", MAX_DATA_BYTES) : { reason: "not a regular file" };
  } catch (error) {
    text = { reason: describeFailure(error) };
  }
  if (typeof text !== "string") throw new InputError(`${name}: ${text.reason}`);
  return text;
}

/** The path below `root` with forward slashes: empty for the root itself, undefined outside it. */
export function pathWithin(root: string, absolute: string): string | undefined {
  const path = relative(root, absolute).replaceAll(sep, "/");
  return path === ".." || path.startsWith("../") || isAbsolute(path) ? undefined : path;
}
