import { causeOf, checkOutput, type Output } from "../files/write.js";
import { REPORT } from "../report/signature.js";
import { EXIT } from "./exit-code.js";

/** A reader that leaves early, such as `head`, is no error. Any other failure to write loses the report, and is one. */
export function guardStreams(): void {
  process.stderr.on("error", () => {});
  process.stdout.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code === "EPIPE") return;
    process.stderr.write(`error: cannot write to standard output: ${causeOf(error)}\n`);
    process.exitCode = EXIT.failure;
  });
}

/** The file that --output names, or undefined for standard output. Throws at once if it must not be written. */
export function reportFile(path: string | undefined, inputs: Output["inputs"]): Output | undefined {
  if (path === undefined || path === "-") return undefined;
  const output = { path, inputs, kind: REPORT };
  checkOutput(output);
  return output;
}
