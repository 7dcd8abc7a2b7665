// Declares the commands and their flags. Each command's code loads only when it runs.
import { Command, CommanderError, InvalidArgumentError, Option } from "commander";
import { isDay } from "../day.js";
import { InputError } from "../files/errors.js";
import { SEVERITIES } from "../findings/severity.js";
import type { ServerOptions } from "../lsp/server.js";
import { printable } from "../report/printable.js";
import { VERSION } from "../version.js";
import type { CapabilitiesFlags } from "./commands/capabilities.js";
import type { ExplainFlags } from "./commands/explain.js";
import type { ScanFlags } from "./commands/scan.js";
import { EXIT, type ExitCode } from "./exit-code.js";
import { addGuardFlags } from "./guard-flags.js";
import { guardStreams } from "./output.js";
import { addTraceCommands } from "./trace-commands.js";

export async function main(args: readonly string[]): Promise<ExitCode> {
  guardStreams();
  let exitCode: ExitCode = EXIT.ok;
  try {
    await commands((code) => (exitCode = code)).parseAsync(args, { from: "user" });
    return exitCode;
  } catch (error) {
    // Commander has printed its own message, or the help.
    if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.ok : EXIT.failure;
    process.stderr.write(describeError(error));
    return EXIT.failure;
  }
}

function commands(finish: (code: ExitCode) => void): Command {
  const program = new Command("cachelint")
    .description("Finds prompt-caching mistakes in Python and TypeScript/JavaScript code.")
    .version(VERSION)
    .allowExcessArguments(false)
    .exitOverride()
    .configureOutput({ outputError: (text, write) => write(`${oneLine(text)}\n`) });

  const scan = program
    .command("scan")
    .description("report caching mistakes")
    .argument("[paths...]", "files and folders (default: the working directory)")
    .addOption(
      new Option("--format <format>", "output format")
        .choices(["text", "json", "sarif", "github", "markdown"])
        .default("text"),
    )
    .option("--output <file>", "write the report to a file", filled)
    .addOption(
      new Option("--min-severity <level>", "least severity to report, warning unless given").choices(SEVERITIES),
    )
    .addOption(
      new Option("--fail-on <level>", "least severity that exits 1, warning unless configured").choices([
        ...SEVERITIES,
        "never",
      ]),
    )
    .option("--select <rules>", "run only these rules or families (comma-separated, repeatable)", commaSeparated)
    .option("--ignore <rules>", "leave out these rules or families (comma-separated, repeatable)", commaSeparated)
    .option("--exclude <glob>", "report nothing in matching files (repeatable)", repeated)
    .option("--force-exclude", "leave out even named files if they are tests, ignored or generated")
    .option("--include-tests", "scan test code too")
    .option("--list-left-out", "list the tests, ignored files and other code that the scan left out")
    .addOption(config())
    .addOption(asOf())
    .option("--strict", "exit 2 if any file or site was skipped")
    .option("--baseline <file>", "leave out the findings that this file lists", filled)
    .option("--no-baseline", "do not use the configured baseline")
    .addOption(
      new Option("--update-baseline", "write today's findings to the baseline").conflicts([
        "changedSince",
        "fix",
        "diff",
        "guardDryRun",
      ]),
    )
    .option("--changed-since <ref>", "compare with this git ref, and report only what the change brought", filled)
    .addOption(new Option("--fix", "make the repairs that cannot change what a prompt says").conflicts("guardDryRun"))
    .addOption(
      new Option("--diff", "print those repairs as a patch, and write nothing").conflicts([
        "output",
        "format",
        "guardDryRun",
      ]),
    )
    .addHelpText("after", "\nExit codes: 0 nothing at or above --fail-on, 1 findings, 2 the scan could not be done.")
    .action(async (paths: string[], flags: ScanFlags) => {
      const { runScan } = await import("./commands/scan.js");
      finish(await runScan(paths, flags));
    });
  addGuardFlags(scan);

  program
    .command("explain")
    .description("list every request and whether it is cached, or show those of one file in detail")
    .argument("[paths...]", "files and folders (default: the working directory), or one FILE[:LINE]")
    .addOption(
      new Option("--format <format>", "output format").choices(["text", "json", "markdown", "html"]).default("text"),
    )
    .option("--output <file>", "write the report to a file", filled)
    .option("--exclude <glob>", "list nothing in matching files (repeatable)", repeated)
    .option("--include-tests", "read test code too")
    .addOption(config())
    .addOption(asOf())
    .action(async (paths: string[], flags: ExplainFlags) => {
      const { runExplain } = await import("./commands/explain.js");
      finish(await runExplain(paths, flags));
    });

  program
    .command("rules")
    .description("list the rules, or print one rule's page")
    .argument("[id]", "a rule or a family")
    .action(async (id: string | undefined) => {
      const { runRules } = await import("./commands/rules.js");
      finish(runRules(id));
    });

  program
    .command("capabilities")
    .description("print what is known of providers and models, with sources")
    .argument("[model]", "a model id")
    .addOption(config())
    .addOption(asOf())
    .action(async (model: string | undefined, flags: CapabilitiesFlags) => {
      const { runCapabilities } = await import("./commands/capabilities.js");
      finish(runCapabilities(model, flags));
    });

  program
    .command("lsp")
    .description("serve an editor by the Language Server Protocol")
    .option("--stdio", "talk on standard input and output, which is the default and the only way")
    .addOption(new Option("--min-severity <level>", "least severity to show, warning unless given").choices(SEVERITIES))
    .addOption(config())
    .addOption(asOf())
    // Some clients add it, and the protocol's library reads it.
    .addOption(new Option("--clientProcessId <id>").hideHelp())
    .action(async (flags: ServerOptions) => {
      const { runLsp } = await import("./commands/lsp.js");
      await runLsp(flags);
    });

  addTraceCommands(program, finish);
  return program;
}

/** Commander's message, with a hint for whoever gave a path and no command. */
function oneLine(message: string): string {
  const line = printable(message.trim().replaceAll("\n", " "));
  return /^error: unknown command '.*'$/.test(line) ? `${line}; to scan a folder, run: cachelint scan PATH` : line;
}

function config(): Option {
  return new Option("--config <file>", "use this configuration instead of the project's own").argParser(filled);
}

function asOf(): Option {
  return new Option("--as-of <YYYY-MM-DD>", "use the models and facts of that day (default: today)").argParser(
    (day) => {
      if (!isDay(day)) throw new InvalidArgumentError("It must be a day in the form YYYY-MM-DD.");
      return day;
    },
  );
}

// An unset shell variable gives an empty value, which must not pass for "no flag".
function filled(value: string): string {
  if (value.trim() === "") throw new InvalidArgumentError("It is empty.");
  return value;
}

function repeated(value: string, earlier: readonly string[] = []): string[] {
  return [...earlier, filled(value)];
}

function commaSeparated(value: string, earlier: readonly string[] = []): string[] {
  const names = value.split(/[\s,]+/).filter(Boolean);
  filled(names.join(""));
  return [...earlier, ...names];
}

function describeError(error: unknown): string {
  if (error instanceof InputError) return `error: ${printable(error.message)}\n`;
  if (process.env.CACHELINT_DEBUG && error instanceof Error && error.stack) {
    return `${error.stack.split("\n").map(printable).join("\n")}\n`;
  }
  return `error: cachelint itself failed: ${printable(String(error))} (CACHELINT_DEBUG=1 shows where)\n`;
}
