import { Buffer } from "node:buffer";
import { getBOMEncoding, legacyHookDecode } from "@exodus/bytes/encoding-lite.js";

/** A replacement for a range of `SourceFile.text`. */
export interface TextEdit {
  readonly start: number;
  readonly end: number;
  readonly text: string;
}

/** UTF-8, or what a byte-order mark says. The mark is dropped, line ends stay, and an invalid byte becomes U+FFFD. */
export function decode(bytes: Uint8Array): string {
  return legacyHookDecode(bytes, "utf-8");
}

export function isUtf16(bytes: Uint8Array): boolean {
  return getBOMEncoding(bytes)?.startsWith("utf-16") === true;
}

export function normalizeLineEnds(raw: string): string {
  return raw.includes("\r") ? raw.replace(/\r\n?/g, "\n") : raw;
}

/** The inverse of `decode`, with the byte-order mark and encoding of `original`. */
function encodeLike(original: Uint8Array, raw: string): Buffer {
  const marked = getBOMEncoding(original);
  const bytes = Buffer.from(marked ? `\ufeff${raw}` : raw, isUtf16(original) ? "utf-16le" : "utf-8");
  return marked === "utf-16be" ? bytes.swap16() : bytes;
}

/**
 * The bytes of a file after edits that do not overlap, in its own encoding and line ends. Undefined for a file whose
 * bytes do not round-trip. Not for notebooks, whose text is not their file's.
 */
export function applyEdits(bytes: Buffer, edits: readonly TextEdit[]): Buffer | undefined {
  const raw = decode(bytes);
  if (!encodeLike(bytes, raw).equals(bytes)) return undefined;

  let rawAt = 0;
  let textAt = 0;
  const advanceTo = (offset: number): string => {
    const from = rawAt;
    for (; textAt < offset; textAt++) rawAt += raw.startsWith("\r\n", rawAt) ? 2 : 1;
    return raw.slice(from, rawAt);
  };
  const lineEnd = /\r\n?|\n/.exec(raw)?.[0] ?? "\n";
  let edited = "";
  for (const edit of edits.toSorted((a, b) => a.start - b.start)) {
    edited += advanceTo(edit.start) + edit.text.replaceAll("\n", lineEnd);
    advanceTo(edit.end);
  }
  return encodeLike(bytes, edited + raw.slice(rawAt));
}
