import { applyBaseline, countStale, updateBaseline } from "../../baseline/baseline.js";
import { baselinesInForce } from "../../baseline/in-force.js";
import { InputError } from "../../files/errors.js";
import type { ScanOptions } from "../../options.js";
import { printable } from "../../report/printable.js";
import { counted } from "../../report/quantity.js";
import { type Examination, judgeWithFixes, open, surveyOf, understand } from "../../scan.js";
import { withProgress } from "../progress.js";

/** Accepts today's findings into each baseline, and gives the scan as it stands against them. */
export async function examineAndAccept(options: ScanOptions): Promise<Examination> {
  const setup = open(options);
  const baselines = baselinesInForce(setup);
  if (baselines.length === 0)
    throw new InputError('--update-baseline needs --baseline FILE, or "baseline" in the configuration');
  for (const { store } of baselines) store.checkUpdate();
  const understanding = await withProgress((onProgress) =>
    understand({ ...setup, options: { ...options, onProgress } }),
  );
  let judgement = await judgeWithFixes(understanding);
  for (const inForce of baselines) {
    const { store } = inForce;
    const survey = surveyOf(understanding, inForce);
    let summary = "";
    const updated = await store.update((old) => {
      const baseline = updateBaseline(judgement, old, survey, options.minSeverity);
      const pruned = old ? countStale(judgement, old, survey) : 0;
      const added = baseline.findings.length - (old?.findings.length ?? 0) + pruned;
      summary = `holds ${counted(baseline.findings.length, "finding")}: ${added} added, ${pruned} pruned`;
      return baseline;
    });
    process.stderr.write(`${printable(store.name)} ${summary}.\n`);
    judgement = await applyBaseline(judgement, updated, survey);
  }
  return { understanding, judgement };
}
