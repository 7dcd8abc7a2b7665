import { resolve } from "node:path";
import { applyBaseline, countStale, updateBaseline } from "../../baseline/baseline.js";
import { type Baseline, readBaseline, renderBaseline } from "../../baseline/file.js";
import { InputError } from "../../files/errors.js";
import { checkOutput, updateOutput } from "../../files/write.js";
import type { ScanOptions } from "../../options.js";
import { printable } from "../../report/printable.js";
import { counted } from "../../report/quantity.js";
import { type Examination, examine, surveyOf } from "../../scan.js";
import { withProgress } from "../progress.js";

/** Accepts today's findings into the file, and gives the scan as it stands against the new baseline. */
export async function examineAndAccept({ baseline: name, ...options }: ScanOptions): Promise<Examination> {
  if (name === undefined) throw new InputError("--update-baseline needs --baseline FILE");
  const read = (): Baseline | undefined => readBaseline(resolve(name), name);
  // Reading throws, with the place of the mistake, where the file is something else.
  const kind = { name: "a cachelint baseline", isEarlier: () => read() !== undefined };
  const output = { path: name, kind, inputs: [options.config] };
  let old = read();
  checkOutput(output);
  const { understanding, judgement } = await withProgress((onProgress) => examine({ ...options, onProgress }));
  const survey = surveyOf(understanding);
  let baseline!: Baseline;
  await updateOutput(output, () => {
    // Another update may have ended during the analysis.
    old = read();
    baseline = updateBaseline(judgement, old, survey, options.minSeverity ?? "warning");
    return renderBaseline(baseline);
  });

  const pruned = old ? countStale(judgement, old, survey) : 0;
  const added = baseline.findings.length - (old?.findings.length ?? 0) + pruned;
  process.stderr.write(
    `${printable(name)} holds ${counted(baseline.findings.length, "finding")}: ${added} added, ${pruned} pruned.\n`,
  );
  return { understanding, judgement: await applyBaseline(judgement, baseline, survey) };
}
