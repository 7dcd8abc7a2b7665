import { join } from "node:path";
import { rewriteSources } from "../../files/write.js";
import { isReported } from "../../findings/severity.js";
import { isPatchable, patchOf } from "../../fixes/patch.js";
import { planRepairs, type Repair } from "../../fixes/repairs.js";
import { printable, printableLines } from "../../report/printable.js";
import { counted } from "../../report/quantity.js";
import type { Examination } from "../../scan.js";

/** Repairs the reported findings that have a fix, in all files or none. Gives whether any file changed. */
export function writeFixes(examination: Examination): boolean {
  const repairs = plan(examination);
  const { root } = examination.understanding.project;
  rewriteSources(repairs.map(({ file, before, after }) => ({ path: join(root, file.path), before, after })));
  process.stderr.write(repairs.length > 0 ? `Fixed ${extent(repairs)}.\n` : "Nothing to fix.\n");
  return repairs.length > 0;
}

/** Prints what `writeFixes` would do. Gives whether that is anything. */
export function previewFixes(examination: Examination): boolean {
  const repairs = plan(examination);
  const patch = Buffer.concat(repairs.filter(isPatchable).map(patchOf));
  for (const { file } of repairs.filter((repair) => !isPatchable(repair)))
    process.stderr.write(`${printable(`not in the patch: ${file.path}: git cannot patch UTF-16; use --fix`)}\n`);
  // A patch must be exact, but a terminal must not obey the code in it.
  const isShown = process.stdout.isTTY && patch.length > 0;
  process.stdout.write(isShown ? printableLines(patch.toString().replaceAll("\r\n", "\n"), false) : patch);
  process.stderr.write(repairs.length > 0 ? `--fix would change ${extent(repairs)}.\n` : "Nothing to fix.\n");
  return repairs.length > 0;
}

function plan({ judgement, understanding: { project, options } }: Examination): Repair[] {
  const reported = judgement.findings.filter((finding) => isReported(finding, options.minSeverity));
  const { repairs, refused } = planRepairs(reported, project);
  for (const { path, reason } of refused) process.stderr.write(`${printable(`not fixed: ${path}: ${reason}`)}\n`);
  return repairs;
}

function extent(repairs: readonly Repair[]): string {
  const places = repairs.reduce((sum, { count }) => sum + count, 0);
  return `${counted(places, "place")} in ${counted(repairs.length, "file")}`;
}
