// Declares `trace` and `record`. Their code loads only when they run.
import { InvalidArgumentError, Option, type Command } from "commander";
import { isDay } from "../day.js";
import type { ExitCode } from "./exit-code.js";
import type { RecordFlags } from "./record.js";
import type { TraceFlags } from "./trace.js";

export function addTraceCommands(program: Command, finish: (code: ExitCode) => void): void {
  program
    .command("trace")
    .description("show where recorded requests lost the cache, and what it cost")
    .argument("<files...>", "recordings, JSON Lines, HAR files or VCR.py cassettes (- is standard input)")
    .addOption(
      new Option("--format <format>", "output format").choices(["text", "json", "sarif", "html"]).default("text"),
    )
    .option("--output <file>", "write the report to a file", filled)
    .option("--source <dir>", "name the line of this project that breaks the prefix", filled)
    .option("--min-hit-rate <rate>", "pass only if the reported reads reach this hit rate (0.8 or 80%)", rate)
    .option("--all", "list every trajectory and request in the text report")
    .option("--as-of <YYYY-MM-DD>", "use the facts of that day (default: each request's own)", day)
    .option("--config <file>", "take your own gateways and models from this configuration", filled)
    .option("--strict", "exit 2 if any line or file could not be read")
    .addHelpText(
      "after",
      "\nExit codes: 0 no warning, 1 warnings or a hit rate below the minimum, 2 the trace could not be done.",
    )
    .action(async (files: string[], flags: TraceFlags) => {
      const { runTrace } = await import("./trace.js");
      finish(await runTrace(files, flags));
    });

  program
    .command("record")
    .description("run a Node or Python program and record its calls to models")
    .usage("--output <file> -- <command...>")
    .argument("<command...>", "the program and its arguments")
    .requiredOption("--output <file>", "the recording to write", filled)
    .addHelpText("after", "\nThe exit code is the command's, or 2 if it could not be started.")
    .action(async (command: string[], flags: RecordFlags) => {
      const { runRecord } = await import("./record.js");
      // It can be any number, where `finish` takes cachelint's own three.
      process.exitCode = await runRecord(command, flags);
    });
}

function filled(value: string): string {
  if (value.trim() === "") throw new InvalidArgumentError("It is empty.");
  return value;
}

function day(value: string): string {
  if (!isDay(value)) throw new InvalidArgumentError("It must be a day in the form YYYY-MM-DD.");
  return value;
}

function rate(value: string): number {
  const [, number, percent] = /^(\d+\.?\d*|\.\d+) ?(%)?$/.exec(value.trim()) ?? [];
  const share = Number(number) / (percent ? 100 : 1);
  if (!(share <= 1)) throw new InvalidArgumentError("It must be a share from 0 to 1, or a percentage such as 80%.");
  return share;
}
