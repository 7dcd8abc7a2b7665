// Turns the fixes that findings carry into new contents for their files.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Unreadable } from "../files/disk.js";
import { applyEdits, decode, normalizeLineEnds } from "../files/encoding.js";
import type { Project, Skip, SourceFile } from "../files/source.js";
import { causeOf, checkWritable } from "../files/write.js";
import type { Finding, Wrap } from "../findings/finding.js";
import { editsFor } from "./edits.js";

export interface Repair {
  readonly file: SourceFile;
  readonly before: Buffer;
  readonly after: Buffer;
  /** How many places change. */
  readonly count: number;
}

/** Writes nothing. A file that cannot be repaired safely is among `refused`, with the reason. */
export function planRepairs(findings: readonly Finding[], project: Project): { repairs: Repair[]; refused: Skip[] } {
  const byFile = new Map<SourceFile, Wrap[]>();
  for (const { fix } of findings) if (fix) byFile.set(fix.at.file, [...(byFile.get(fix.at.file) ?? []), fix]);
  const repairs: Repair[] = [];
  const refused: Skip[] = [];
  for (const [file, wraps] of [...byFile].sort(([a], [b]) => (a.path < b.path ? -1 : 1))) {
    const planned = plan(file, wraps, project);
    if ("reason" in planned) refused.push({ path: file.path, reason: planned.reason });
    else repairs.push(planned);
  }
  return { repairs, refused };
}

function plan(file: SourceFile, wraps: readonly Wrap[], project: Project): Repair | Unreadable {
  const absolute = join(project.root, file.path);
  let before: Buffer;
  try {
    checkWritable(absolute);
    before = readFileSync(absolute);
  } catch (error) {
    return { reason: causeOf(error as NodeJS.ErrnoException) };
  }
  if (normalizeLineEnds(decode(before)) !== file.text) return { reason: "it changed during the scan" };
  const edits = editsFor(wraps);
  const after = applyEdits(before, edits);
  return after ? { file, before, after, count: edits.length / 2 } : { reason: "its encoding cannot be kept" };
}
