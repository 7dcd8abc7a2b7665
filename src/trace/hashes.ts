// Recordings hold these hashes, so a change to one would need a new version of the format.
import { createHash } from "node:crypto";

/** 53 bits, which fit a number. Two of a million blocks collide in about one log of 18,000. */
export function fingerprint(text: string, kind = ""): number {
  const digest = createHash("sha1").update(kind).update(text).digest();
  return digest.readUIntBE(0, 6) * 32 + ((digest[6] ?? 0) >> 3);
}

/** 32 bits: enough to show a change, too few to single out a key. They are letters, so as not to look like an id. */
export function shortHash(text: string): string {
  const digits = createHash("sha256").update(text).digest("hex").slice(0, 8);
  return digits.replace(/\d/g, (digit) => "ghijklmnop".charAt(Number(digit)));
}

/** What a recording holds in place of a value. `size` is the room that the value took in the prompt. */
export function standIn(text: string, size: number): string {
  return `[hash ${shortHash(text)}, size ${size}]`;
}

/** Undefined for any other string. */
export function sizeOfStandIn(text: string): number | undefined {
  const size = /^\[hash [a-p]{8}, size (\d{1,9})\]$/.exec(text)?.[1];
  return size === undefined ? undefined : Number(size);
}

/** What a recording holds in place of a segment of a URL's path. */
export function segmentStandIn(segment: string): string {
  return `hash-${shortHash(segment.toLowerCase())}`;
}
