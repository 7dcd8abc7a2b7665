// Workflow commands, which GitHub Actions turns into annotations:
// https://docs.github.com/en/actions/reference/workflows-and-actions/workflow-commands
import { posix } from "node:path";
import type { Severity } from "../findings/finding.js";
import type { ScanFinding, ScanLocation, ScanResult } from "../findings/result.js";
import { guardSummary } from "./guard.js";
import { printable } from "./printable.js";
import { lineInFile, remarksOn, summaryLines } from "./wording.js";

const COMMAND = { error: "error", warning: "warning", note: "notice" } as const satisfies Record<Severity, string>;

export interface GithubOptions {
  /** The root's path from the root of the repository. */
  readonly prefix?: string;
}

type Properties = Readonly<Record<string, string | number | undefined>>;

/** Every line that holds scanned text is one command, so that text cannot start another. */
export function renderGithub(result: ScanResult, { prefix = "" }: GithubOptions = {}): string {
  const lines = [
    ...result.findings.map((finding) => annotation(finding, prefix)),
    ...result.skipped.map((skip) => {
      const file = posix.join(prefix, skip.path);
      return command("notice", { title: "cachelint", file, line: lineInFile(skip) }, [
        `skipped ${file}: ${skip.reason}`,
      ]);
    }),
    ...result.notices.map((text) => command("notice", { title: "cachelint" }, [text])),
    ...(result.guard ? [command("notice", { title: "cachelint" }, guardSummary(result))] : []),
    ...summaryLines(result),
  ];
  return `${lines.join("\n")}\n`;
}

function annotation(finding: ScanFinding, prefix: string): string {
  const { path, inFile } = finding.location;
  const { line, column, endLine, endColumn } = inFile ?? finding.location;
  const place = (at: ScanLocation): string =>
    `${posix.join(prefix, at.path)}${at.cell === undefined ? "" : `:cell ${at.cell}`}:${at.line}`;
  // GitHub takes columns only within one line.
  const range = line === endLine ? { line, endLine, col: column, endColumn } : { line, endLine };
  return command(
    COMMAND[finding.severity],
    { title: `cachelint ${finding.rule}`, file: posix.join(prefix, path), ...range },
    [
      // The log shows the message alone, without the file.
      `${place(finding.location)}: ${finding.message}`,
      ...finding.flow.map((step) => `${place(step.location)}: ${step.label}`),
      ...remarksOn(finding).map(([kind, text]) => `${kind}: ${text}`),
    ],
  );
}

function command(name: string, properties: Properties, lines: readonly string[]): string {
  const given = Object.entries(properties).flatMap(([key, value]) =>
    value === undefined ? [] : [`${key}=${escaped(String(value)).replaceAll(":", "%3A").replaceAll(",", "%2C")}`],
  );
  return `::${name} ${given.join(",")}::${lines.map(escaped).join("%0A")}`;
}

/** `##[` starts a command of the runner's older syntax, anywhere in a line. */
function escaped(text: string): string {
  return printable(text).replaceAll("%", "%25").replaceAll("##[", "## [");
}
