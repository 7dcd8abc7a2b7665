import { InputError } from "../../files/errors.js";
import { pathInRepository } from "../../files/root.js";
import { writeOutput } from "../../files/write.js";
import type { Severity } from "../../findings/finding.js";
import type { ScanResult } from "../../findings/result.js";
import { fails } from "../../findings/severity.js";
import type { ScanOptions } from "../../options.js";
import { colorsFor, NO_COLORS, type Colors } from "../../report/colors.js";
import { renderJson } from "../../report/json.js";
import { counted } from "../../report/quantity.js";
import { renderSummary, renderText } from "../../report/text.js";
import { concluder, type Examination, examine } from "../../scan.js";
import { EXIT, type ExitCode } from "../exit-code.js";
import { announceCost, finishDryRun } from "../guard-cost.js";
import { guardOptions, type GuardFlags } from "../guard-flags.js";
import { reportFile } from "../output.js";
import { withProgress } from "../progress.js";

export interface ScanFlags extends GuardFlags {
  readonly format: "text" | "json" | "sarif" | "github" | "markdown";
  readonly output?: string;
  readonly minSeverity?: Severity;
  readonly failOn?: Severity | "never";
  readonly select?: readonly string[];
  readonly ignore?: readonly string[];
  readonly exclude?: readonly string[];
  readonly forceExclude?: boolean;
  readonly config?: string;
  readonly includeTests?: boolean;
  readonly listLeftOut?: boolean;
  readonly asOf?: string;
  readonly baseline?: string | false;
  readonly updateBaseline?: boolean;
  readonly changedSince?: string;
  readonly fix?: boolean;
  readonly diff?: boolean;
  readonly strict?: boolean;
}

export async function runScan(paths: readonly string[], flags: ScanFlags): Promise<ExitCode> {
  const { format, failOn } = flags;
  const options = optionsOf(paths, flags);
  const output = reportFile(flags.output, [
    ...paths,
    options.baseline || undefined,
    options.config,
    options.guard?.verdicts,
  ]);
  const conclude = await concluder(options, announceCost);
  const look = (): Promise<Examination> => withProgress((onProgress) => examine({ ...options, onProgress }));

  let examination = await (flags.updateBaseline
    ? (await import("./update-baseline.js")).examineAndAccept(options)
    : look());
  if (flags.diff || flags.fix) {
    const { previewFixes, writeFixes } = await import("./fix.js");
    const mayFail = (failOn ?? examination.understanding.config.failOn) !== "never";
    if (flags.diff) return previewFixes(examination) && mayFail ? EXIT.findings : EXIT.ok;
    if (writeFixes(examination)) examination = await look();
  }
  const result = await conclude(examination);
  if (flags.guardDryRun) return finishDryRun(result, output);

  if (output === undefined) {
    process.stdout.write(await render(result, format, colorsFor(process.stdout)));
  } else {
    writeOutput(output, await render(result, format, NO_COLORS));
    process.stderr.write(renderSummary(result, { colors: colorsFor(process.stderr), cwd: process.cwd() }));
  }

  const [skip] = result.skipped;
  if (flags.strict && skip) {
    const count = counted(result.skipped.length, "skip");
    throw new InputError(`--strict allows no skip, and the scan has ${count} (${skip.path}: ${skip.reason})`);
  }
  return fails(result, failOn) ? EXIT.findings : EXIT.ok;
}

function optionsOf(paths: readonly string[], flags: ScanFlags): ScanOptions {
  const { select, ignore, exclude, forceExclude, config, includeTests, baseline, changedSince, asOf } = flags;
  // Only reported findings can fail a run, so failing on notes shows them.
  const minSeverity = flags.minSeverity ?? (flags.failOn && (flags.failOn === "note" ? "note" : "warning"));
  const guard = guardOptions(flags);
  return {
    paths,
    select,
    ignore,
    exclude,
    forceExclude,
    config,
    includeTests,
    listLeftOut: flags.listLeftOut,
    baseline,
    changedSince,
    asOf,
    minSeverity,
    guard,
  };
}

async function render(result: ScanResult, format: ScanFlags["format"], colors: Colors): Promise<string> {
  switch (format) {
    case "text":
      return renderText(result, { colors, cwd: process.cwd() });
    case "json":
      return renderJson(result);
    case "github":
      return (await import("../../report/github.js")).renderGithub(result, { prefix: pathInRepository(result.root) });
    case "markdown":
      return (await import("../../report/markdown.js")).renderMarkdown(result, {
        prefix: pathInRepository(result.root),
      });
    case "sarif": {
      const [{ renderSarif }, { manuals }] = await Promise.all([
        import("../../report/sarif.js"),
        import("../../manuals.js"),
      ]);
      return renderSarif(result, manuals);
    }
  }
}
