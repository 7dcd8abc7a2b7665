// `trace --min-hit-rate`. A prediction can fail the gate, and only what a provider reported can pass it.
import { InputError } from "../files/errors.js";
import { counted } from "../report/quantity.js";
import { percent, placeOf } from "../report/trace/wording.js";
import type { TraceResult } from "../trace/result.js";
import { totalsOf } from "../trace/totals.js";
import { EXIT, type ExitCode } from "./exit-code.js";

/** Throws where the inputs cannot show that the minimum is met. */
export function checkHitRate({ totals, trajectories, skipped }: TraceResult, minimum: number): ExitCode {
  const wanted = `the minimum of ${percent(minimum, 2)}`;
  if (totals.hitRate < minimum) {
    process.stderr.write(`The hit rate of ${percent(totals.hitRate, 2)} is below ${wanted}.\n`);
    return EXIT.findings;
  }
  const [skip] = skipped;
  if (skip && minimum > 0) {
    const cause = `${placeOf(skip)}: ${skip.reason}`;
    throw new InputError(`cannot show that the hit rate reaches ${wanted}: part of the input was skipped (${cause})`);
  }
  const reported = totalsOf(trajectories.flatMap(({ requests }) => requests.filter(({ estimated }) => !estimated)));
  const { read, written, uncached } = totals.tokens;
  const shown = reported.tokens.read / Math.max(1, read + written + uncached);
  if (shown >= minimum) return EXIT.ok;
  throw new InputError(
    `cannot show that the hit rate reaches ${wanted}: the reported reads come to ${percent(shown, 2)}, and there are no cache counts for ${counted(totals.estimated, "request")}`,
  );
}
