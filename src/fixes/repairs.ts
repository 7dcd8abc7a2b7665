// Turns the fixes that findings carry into new contents for their files.
import { accessSync, constants, readFileSync } from "node:fs";
import { join } from "node:path";
import { describeFailure, type Unreadable } from "../files/disk.js";
import { applyEdits, decode, normalizeLineEnds } from "../files/encoding.js";
import type { Project, Skip, SourceFile } from "../files/source.js";
import type { Finding, Wrap } from "../findings/finding.js";
import type { Frontends } from "../frontends/index.js";
import { editsFor, stillParses } from "./edits.js";

export interface Repair {
  readonly file: SourceFile;
  readonly before: Buffer;
  readonly after: Buffer;
  /** How many places change. */
  readonly count: number;
}

/** Writes nothing. A file that cannot be repaired safely is among `refused`, with the reason. */
export async function planRepairs(
  findings: readonly Finding[],
  project: Project,
): Promise<{ repairs: Repair[]; refused: Skip[] }> {
  const byFile = new Map<SourceFile, Wrap[]>();
  for (const { fix } of findings) if (fix) byFile.set(fix.at.file, [...(byFile.get(fix.at.file) ?? []), fix]);
  const repairs: Repair[] = [];
  const refused: Skip[] = [];
  for (const [file, wraps] of [...byFile].sort(([a], [b]) => (a.path < b.path ? -1 : 1))) {
    const planned = plan(file, wraps, project, await wholeParser(file));
    if ("reason" in planned) refused.push({ path: file.path, reason: planned.reason });
    else repairs.push(planned);
  }
  return { repairs, refused };
}

const parsers = new Map<string, Promise<Frontends["parse"]>>();

/** A scan's Python parser leaves function bodies for later, which is where the edits are. */
function wholeParser({ language }: SourceFile): Promise<Frontends["parse"]> {
  let parser = parsers.get(language);
  parser ??=
    language === "python"
      ? import("../frontends/python/index.js").then((it) => it.loadPython(Infinity))
      : import("../frontends/typescript/index.js").then((it) => it.loadTypeScript());
  parsers.set(language, parser);
  return parser;
}

function plan(
  file: SourceFile,
  wraps: readonly Wrap[],
  project: Project,
  parse: Frontends["parse"],
): Repair | Unreadable {
  if (file.cells || file.language === "text") return { reason: "notebooks and templates are not rewritten" };
  if (!project.isTarget(file.path)) return { reason: "it is not among the scanned paths" };
  const absolute = join(project.root, file.path);
  let before: Buffer;
  try {
    accessSync(absolute, constants.W_OK);
    before = readFileSync(absolute);
  } catch (error) {
    return { reason: describeFailure(error) };
  }
  if (normalizeLineEnds(decode(before)) !== file.text) return { reason: "it changed during the scan" };
  const edits = editsFor(wraps);
  if (!stillParses(file, edits, parse)) return { reason: "the result would have a syntax error" };
  const after = applyEdits(before, edits);
  return after ? { file, before, after, count: edits.length / 2 } : { reason: "its encoding cannot be kept" };
}
