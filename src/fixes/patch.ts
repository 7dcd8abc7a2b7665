import { createTwoFilesPatch, FILE_HEADERS_ONLY } from "diff";
import { isUtf16 } from "../files/encoding.js";
import type { Repair } from "./repairs.js";

/** Git takes UTF-16 for binary, and one hunk that it cannot apply would fail the whole patch. */
export function isPatchable({ before }: Repair): boolean {
  return !isUtf16(before);
}

/** A unified diff in the file's own bytes, which `git apply` takes. */
export function patchOf({ file, before, after }: Repair): Buffer {
  // One character for each byte lets any encoding pass through a diff of strings.
  const [old, repaired] = [before.toString("latin1"), after.toString("latin1")];
  const header = { context: 3, headerOptions: FILE_HEADERS_ONLY };
  return Buffer.from(
    createTwoFilesPatch(`a/${file.path}`, `b/${file.path}`, old, repaired, undefined, undefined, header),
    "latin1",
  );
}
