import { loadTable } from "../../capabilities/table.js";
import { loadConfig } from "../../config/config.js";
import { judgingDay } from "../../day.js";
import { findRoot } from "../../files/root.js";
import { renderCapabilities } from "../../report/capabilities.js";
import { printableLines } from "../../report/printable.js";
import { allRules } from "../../rules.js";
import { EXIT, type ExitCode } from "../exit-code.js";

export interface CapabilitiesFlags {
  readonly config?: string;
  readonly asOf?: string;
}

export function runCapabilities(model: string | undefined, flags: CapabilitiesFlags): ExitCode {
  const asOf = judgingDay(flags.asOf);
  const cwd = process.cwd();
  const config = loadConfig({ root: findRoot([], cwd), cwd, given: flags.config, rules: allRules, asOf });
  const table = loadTable({ asOf, overrides: config.capabilities });
  process.stdout.write(printableLines(renderCapabilities(table, model), false));
  return EXIT.ok;
}
