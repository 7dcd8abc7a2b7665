// The Action's own steps, `scan` and `conclude`. The upload stands between them, in action.yml.
import { InputError } from "../files/errors.js";
import { announce, log } from "./runner.js";
import { concludeStep, scanStep } from "./steps.js";

try {
  process.exitCode = process.argv[2] === "conclude" ? concludeStep() : await scanStep();
} catch (error) {
  if (!(error instanceof InputError)) log(error instanceof Error ? (error.stack ?? "") : "");
  announce("error", error instanceof InputError ? error.message : `cachelint itself failed: ${String(error)}`);
  process.exitCode = 2;
}
