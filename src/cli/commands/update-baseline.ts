import { applyBaseline, countStale, updateBaseline } from "../../baseline/baseline.js";
import { BaselineStore } from "../../baseline/store.js";
import { InputError } from "../../files/errors.js";
import type { ScanOptions } from "../../options.js";
import { printable } from "../../report/printable.js";
import { counted } from "../../report/quantity.js";
import { type Examination, judgeWithFixes, open, surveyOf, understand } from "../../scan.js";
import { withProgress } from "../progress.js";

/** Accepts today's findings into the file, and gives the scan as it stands against the new baseline. */
export async function examineAndAccept(options: ScanOptions): Promise<Examination> {
  if (options.baseline === undefined) throw new InputError("--update-baseline needs --baseline FILE");
  const setup = open(options);
  const store = new BaselineStore(options.baseline, setup.project.root, options);
  store.checkUpdate();
  const understanding = await withProgress((onProgress) =>
    understand({ ...setup, options: { ...options, onProgress } }),
  );
  const judgement = await judgeWithFixes(understanding);
  const survey = surveyOf(understanding);
  let summary = "";
  await store.update((old) => {
    const baseline = updateBaseline(judgement, old, survey, options.minSeverity ?? "warning");
    const pruned = old ? countStale(judgement, old, survey) : 0;
    const added = baseline.findings.length - (old?.findings.length ?? 0) + pruned;
    summary = `holds ${counted(baseline.findings.length, "finding")}: ${added} added, ${pruned} pruned`;
    return baseline;
  });
  process.stderr.write(`${printable(store.name)} ${summary}.\n`);
  return { understanding, judgement: await applyBaseline(judgement, store.require(), survey) };
}
