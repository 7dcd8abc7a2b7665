import { loadConfig } from "../config/config.js";
import { judgingDay } from "../day.js";
import { InputError } from "../files/errors.js";
import { rootOf } from "../files/project.js";
import { writeOutput } from "../files/write.js";
import { colorsFor, NO_COLORS, type Colors } from "../report/colors.js";
import { printableJson } from "../report/printable.js";
import { counted } from "../report/quantity.js";
import { renderTraceSummary, renderTraceText } from "../report/trace/text.js";
import { placeOf } from "../report/trace/wording.js";
import { allRules as rules } from "../rules.js";
import type { TraceResult } from "../trace/result.js";
import { trace, type TraceOptions } from "../trace/trace.js";
import { EXIT, type ExitCode } from "./exit-code.js";
import { reportFile } from "./output.js";
import { checkHitRate } from "./trace-gate.js";

export interface TraceFlags {
  readonly format: "text" | "json" | "sarif" | "html";
  readonly output?: string;
  readonly source?: string;
  readonly minHitRate?: number;
  readonly all?: boolean;
  readonly asOf?: string;
  readonly config?: string;
  readonly strict?: boolean;
}

type Surroundings = Pick<TraceOptions, "overrides" | "tie">;

export async function runTrace(files: readonly string[], flags: TraceFlags): Promise<ExitCode> {
  const { source, minHitRate, asOf } = flags;
  const output = reportFile(flags.output, [...files, flags.config]);
  const surroundings = source === undefined ? withoutSource(flags) : await withSource(source, files, flags);
  const result = await trace({ files, asOf, ...surroundings });
  if (result.totals.requests === 0) throw new InputError(whyEmpty(result));

  if (output === undefined) {
    process.stdout.write(await render(result, flags, colorsFor(process.stdout)));
  } else {
    writeOutput(output, await render(result, flags, NO_COLORS));
    process.stderr.write(renderTraceSummary(result, colorsFor(process.stderr)));
  }

  const [skip] = result.skipped;
  if (flags.strict && skip) {
    const count = counted(result.skipped.length, "skip");
    throw new InputError(`--strict allows no skip, and the trace has ${count} (${placeOf(skip)}: ${skip.reason})`);
  }
  if (minHitRate !== undefined) return checkHitRate(result, minHitRate);
  return result.causes.some(({ severity }) => severity === "warning") ? EXIT.findings : EXIT.ok;
}

/** The project is opened at once, so that a wrong folder is named before a long log is read. */
async function withSource(
  folder: string,
  inputs: readonly string[],
  { asOf, config }: TraceFlags,
): Promise<Surroundings> {
  const [{ judgeWithFixes, open, understand }, { tieToSource }] = await Promise.all([
    import("../scan.js"),
    import("../trace/source/tie.js"),
  ]);
  const setup = open({ paths: [folder], asOf, config });
  return {
    overrides: setup.config.capabilities,
    async tie(threads, promptOf) {
      const understanding = await understand(setup);
      const { project, views } = understanding;
      return tieToSource(threads, promptOf, {
        project,
        requests: views.flatMap(({ sites, covers }) => sites.requests.filter(({ at }) => covers(at.file.path))),
        findings: (await judgeWithFixes(understanding)).findings,
        inputs,
      });
    },
  };
}

/** A project's own gateways and models count here as they do in a scan. */
function withoutSource({ asOf, config }: TraceFlags): Surroundings {
  const cwd = process.cwd();
  const root = rootOf({ paths: [], cwd });
  return { overrides: loadConfig({ root, cwd, given: config, rules, asOf: judgingDay(asOf) }).capabilities };
}

async function render(result: TraceResult, { format, all = false }: TraceFlags, colors: Colors): Promise<string> {
  switch (format) {
    case "text":
      return renderTraceText(result, { colors, all });
    case "json":
      return printableJson(result);
    case "html":
      return (await import("../report/trace/html.js")).renderTraceHtml(result);
    case "sarif": {
      const [{ renderTraceSarif }, { manuals }] = await Promise.all([
        import("../report/trace/sarif.js"),
        import("../manuals.js"),
      ]);
      return renderTraceSarif(result, manuals);
    }
  }
}

function whyEmpty({ skipped, coverage: { failed, other } }: TraceResult): string {
  const [skip] = skipped;
  const reasons = [
    skip && `${placeOf(skip)}: ${skip.reason}${skipped.length > 1 ? ` (and ${skipped.length - 1} more)` : ""}`,
    failed > 0 && `${counted(failed, "request")} failed`,
    other > 0 &&
      `${other === 1 ? "1 entry is" : `${other} entries are`} no call to Anthropic Messages, OpenAI Chat or Responses, Bedrock Converse or Gemini`,
  ].filter(Boolean);
  return `no request to trace: ${reasons.join("; ") || "the input is empty"}`;
}
