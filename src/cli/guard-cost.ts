// What the guard would send and spend, told before it does.
import { type Output, writeOutput } from "../files/write.js";
import type { GuardEstimate } from "../findings/guard.js";
import type { ScanResult } from "../findings/result.js";
import { guardCost } from "../report/guard.js";
import { printable } from "../report/printable.js";
import { counted } from "../report/quantity.js";
import { EXIT, type ExitCode } from "./exit-code.js";

export function announceCost(estimate: GuardEstimate): void {
  process.stderr.write(`Guard: ${guardCost(estimate)}\n`);
}

/** Writes the guard's requests in place of the report, one on each line. */
export function finishDryRun({ guard }: ScanResult, output: Output | undefined): ExitCode {
  const { requests = [], doubtful = 0, reused = 0, warnings = [] } = guard ?? {};
  // What `printable` escapes, it escapes as JSON does.
  const lines = requests.map((request) => `${printable(JSON.stringify(request))}\n`).join("");
  if (output === undefined) process.stdout.write(lines);
  else writeOutput(output, lines);
  for (const warning of warnings) process.stderr.write(`warning: ${printable(warning)}\n`);
  process.stderr.write(
    `Dry run: ${counted(doubtful, "finding")} taken up, ${counted(reused, "verdict")} reused, ` +
      `${counted(requests.length, "request")} to send. Nothing was sent.\n`,
  );
  if (guard) announceCost(guard.estimate);
  return EXIT.ok;
}
