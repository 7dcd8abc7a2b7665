import { isAbsolute, relative, resolve, sep } from "node:path";
import type { Severity } from "../findings/finding.js";
import type { ScanFinding, ScanLocation, ScanResult } from "../findings/result.js";
import { codeFrame } from "./code-frame.js";
import type { Colors } from "./colors.js";
import { guardSummary } from "./guard.js";
import { printable } from "./printable.js";
import { counted } from "./quantity.js";
import {
  asides,
  coverage,
  leftOutCounts,
  NOTHING_RECOGNISED,
  recognisedNothing,
  remarksOn,
  statusCounts,
  tally,
} from "./wording.js";

const SEVERITY_COLOR = { error: "red", warning: "yellow", note: "cyan" } as const satisfies Record<Severity, string>;
/** A longer flow is shown by its two ends. */
const STEPS_AT_EACH_END = 4;

export interface TextOptions {
  readonly colors: Colors;
  /** The working directory of the scan. Paths are printed so that they open from there. */
  readonly cwd: string;
}

type ShowPath = (path: string) => string;

export function renderText(result: ScanResult, options: TextOptions): string {
  const showPath = pathsFrom(options.cwd, result.root);
  const findings = result.findings.map((finding) => renderFinding(finding, options.colors, showPath));
  return [...findings, renderSummary(result, options)].join("\n");
}

/** What was skipped, found and covered. */
export function renderSummary(result: ScanResult, { colors, cwd }: TextOptions): string {
  const showPath = pathsFrom(cwd, result.root);
  const skips = result.skipped.map(
    ({ path, line, reason }) =>
      `${colors.yellow("skipped")} ${showPath(path)}${line === undefined ? "" : `:${line}`}: ${printable(reason)}`,
  );
  const leftOut = result.leftOut.flatMap(({ kind, paths = [] }) =>
    paths.map((path) => `${colors.dim("left out")} ${showPath(path)}${path.endsWith("/") ? sep : ""}: ${kind}`),
  );
  const lines = [
    ...leftOut,
    ...skips,
    ...result.notices.map((text) => `${colors.cyan("note")}: ${printable(text)}`),
    ...(leftOut.length + skips.length + result.notices.length > 0 ? [""] : []),
    [colors.bold(tally(result)), ...asides(result)].join(" "),
    coverage(result),
    ...leftOutCounts(result),
    ...guardSummary(result, showPath).map(printable),
    ...statusCounts(result),
  ];
  if (recognisedNothing(result)) lines.push(colors.yellow(NOTHING_RECOGNISED));
  return `${lines.join("\n")}\n`;
}

export function pathsFrom(cwd: string, root: string): ShowPath {
  const climbs = (path: string): boolean => path.split(sep)[0] === ".." || isAbsolute(path);
  const isInProject = !climbs(relative(resolve(cwd, root), cwd));
  return (path) => {
    const absolute = resolve(cwd, root, path);
    const near = relative(cwd, absolute) || ".";
    return printable(isInProject || !climbs(near) ? near : absolute);
  };
}

function renderFinding(finding: ScanFinding, colors: Colors, showPath: ShowPath): string {
  const { location } = finding;
  const paint = colors[SEVERITY_COLOR[finding.severity]];
  const number = String(location.line).padStart(2);
  const gutter = " ".repeat(number.length);
  const place = ({ path, cell, line }: ScanLocation): string =>
    `${showPath(path)}${cell === undefined ? "" : `:cell ${cell}`}:${line}`;
  const { code, indent, width } = codeFrame(finding);
  const remark = (kind: string, text: string): string => `${colors.bold(`${kind}:`)} ${printable(text)}`;

  const steps = finding.flow
    .filter((step) => !sameStart(step.location, location))
    .map((step) => `${place(step.location)}  ${printable(step.label)}`);
  const between = steps.length - 2 * STEPS_AT_EACH_END;
  if (between > 1) steps.splice(STEPS_AT_EACH_END, between, colors.dim(`… ${counted(between, "more step")}`));

  const remarks = [
    ...steps,
    ...finding.doubts.map((doubt) => `${remark("doubt", doubt.label)} (${place(doubt.location)})`),
    ...remarksOn(finding).map(([kind, text]) => remark(kind, text)),
  ];
  return [
    colors.bold(`${paint(`${finding.severity}[${finding.rule}]`)}: ${printable(finding.message)}`),
    `${gutter}${colors.blue("-->")} ${place(location)}:${location.column}`,
    `${colors.blue(`${number} |`)} ${code}`,
    `${gutter} ${colors.blue("|")} ${" ".repeat(indent)}${paint(`${"^".repeat(width)} ${printable(finding.label)}`.trimEnd())}`,
    ...remarks.map((text) => `${gutter} ${colors.blue("=")} ${text}`),
    "",
  ].join("\n");
}

function sameStart(a: ScanLocation, b: ScanLocation): boolean {
  return a.path === b.path && a.cell === b.cell && a.line === b.line && a.column === b.column;
}
