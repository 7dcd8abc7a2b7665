import type { ScanFinding } from "../../findings/result.js";
import type { Difference, TraceCause, TraceRequest, TraceResult, Trajectory } from "../../trace/result.js";
import { byLoss } from "../../trace/totals.js";
import { codeFrame } from "../code-frame.js";
import type { Colors } from "../colors.js";
import { printable } from "../printable.js";
import { counted, grouped } from "../quantity.js";
import {
  BASIS,
  caveats,
  HELP,
  LEADING_CAUSES,
  loss,
  modelsOf,
  percent,
  placeOf,
  rates,
  sizeOf,
  sourcePlace,
  titleOf,
  trajectories,
} from "./wording.js";

const MAX_CAUSES = 20;
const MAX_TRAJECTORIES = 5;
const MAX_ROWS = 12;
const MAX_SKIPS = 20;
const CONTEXT = 36;

export interface TraceTextOptions {
  readonly colors: Colors;
  /** Shorten no list. */
  readonly all: boolean;
}

export function renderTraceText(result: TraceResult, { colors, all }: TraceTextOptions): string {
  const causes = all ? result.causes : result.causes.slice(0, MAX_CAUSES);
  const dearest = result.trajectories.toSorted(
    (a, b) => byLoss(a.totals, b.totals) || b.requests.length - a.requests.length,
  );
  const shown = all ? dearest : dearest.slice(0, MAX_TRAJECTORIES);
  const hidden = [
    causes.length < result.causes.length && counted(result.causes.length - causes.length, "cause"),
    trajectories(dearest.slice(shown.length)),
  ].filter(Boolean);
  const leading = all ? causes : causes.slice(0, LEADING_CAUSES);
  const paragraphs = [
    headline(leading, result, colors),
    ...leading.map((cause) => causeLines(cause, result, colors)),
    otherCauseLines(causes.slice(leading.length), result, colors),
    ...shown.map((trajectory) => trajectoryLines(trajectory, all, colors)),
    hidden.length > 0 ? [colors.dim(`Not shown, with no greater loss: ${hidden.join(", ")}. --all lists them.`)] : [],
    findingLines(result, colors),
  ];
  const body = paragraphs.filter((lines) => lines.length > 0).map((lines) => `${lines.join("\n")}\n\n`);
  return body.join("") + renderTraceSummary(result, colors, all);
}

export function renderTraceSummary(result: TraceResult, colors: Colors, all = false): string {
  const { totals, skipped } = result;
  const skips = all ? skipped : skipped.slice(0, MAX_SKIPS);
  const lines = [
    ...skips.map((skip) => `${colors.yellow("skipped")} ${printable(`${placeOf(skip)}: ${skip.reason}`)}`),
    ...(skips.length < skipped.length
      ? [`${colors.yellow("skipped")} ${grouped(skipped.length - skips.length)} more`]
      : []),
    colors.bold(`${counted(totals.requests, "request")} in ${trajectories(result.trajectories)}: ${rates(totals)}.`),
    ...caveats(result),
  ];
  return `${lines.join("\n")}\n`;
}

/** Where the report shows only some causes in full, it says how much of the loss is theirs. */
function headline(leading: readonly TraceCause[], { causes, totals }: TraceResult, colors: Colors): string[] {
  if (leading.length === causes.length || totals.lostTokens === 0) return [];
  const measure = totals.unpricedTokens === 0 && totals.lostUsd > 0 ? "lostUsd" : "lostTokens";
  const share = leading.reduce((sum, cause) => sum + cause.totals[measure], 0) / totals[measure];
  const part = `${leading.length} of ${counted(causes.length, "cause")} account for ${percent(share)}`;
  return [colors.bold(`${part} of the loss, which is ${loss(totals)}.`)];
}

function otherCauseLines(causes: readonly TraceCause[], result: TraceResult, colors: Colors): string[] {
  const lines = causes.map(({ cause, severity, totals, example }) => {
    const { source, message } = example.miss;
    const place = source && source.basis !== "unknown" ? sourcePlace(result, source.location) : placeOf(example);
    const label = (severity === "warning" ? colors.yellow : colors.cyan)(`${severity}[${cause}]`);
    return `  ${label} ${printable(`${place}: ${message}; lost ${loss(totals)}`)}`;
  });
  return lines.length > 0 ? [colors.bold("Other causes (--all shows them in full):"), ...lines] : [];
}

function causeLines({ cause, severity, totals, example }: TraceCause, result: TraceResult, colors: Colors): string[] {
  const { message, difference, source, comparedWith } = example.miss;
  const tint = severity === "warning" ? colors.yellow : colors.cyan;
  const remark = (text: string): string => `   ${colors.blue("=")} ${printable(text)}`;
  const lines = [`${colors.bold(tint(`${severity}[${cause}]`))}${colors.bold(`: ${printable(message)}`)}`];
  if (source && source.basis !== "unknown") {
    const { code, indent, width } = codeFrame({ location: source.location, excerpt: source.excerpt } as ScanFinding);
    const number = String(source.location.line).padStart(2);
    lines.push(
      `  ${colors.blue("-->")} ${printable(sourcePlace(result, source.location))}`,
      `${colors.blue(`${number} |`)} ${code}`,
      `${colors.blue(`${" ".repeat(number.length)} |`)} ${" ".repeat(indent)}${tint(`${"^".repeat(width)} ${BASIS[source.basis]}`)}`,
    );
  } else {
    lines.push(`  ${colors.blue("-->")} ${printable(placeOf(example))}`);
  }
  const pair = `request ${example.number}${source && source.basis !== "unknown" ? ` (${placeOf(example)})` : ""}`;
  if (difference)
    lines.push(
      remark(`${pair} differs from request ${comparedWith} at ${difference.path}:`),
      ...diffLines(difference, colors),
    );
  else lines.push(remark(`${pair} repeats content of request ${comparedWith}`));
  if (source?.basis === "unknown") lines.push(remark(`source line unknown: ${source.reason}`));
  lines.push(remark(`${counted(totals.requests, "request")}: ${rates(totals)}`), remark(`help: ${HELP[cause]}`));
  return lines;
}

function diffLines({ before, removed, added, after, offset }: Difference, colors: Colors): string[] {
  const lead = [...before].slice(-CONTEXT).join("");
  const trail = [...after].slice(0, CONTEXT).join("");
  const line = (sign: string, text: string, tint: Colors["red"]): string =>
    before + text + after === ""
      ? `     ${tint(sign)} ${colors.dim("(nothing)")}`
      : `     ${tint(sign)} ${offset > lead.length ? "…" : ""}${printable(lead)}${colors.bold(tint(printable(text)))}${printable(trail)}${trail === after ? "" : "…"}`;
  return [line("-", removed, colors.red), line("+", added, colors.green)];
}

function trajectoryLines(trajectory: Trajectory, all: boolean, colors: Colors): string[] {
  const { forkedFrom, totals, requests } = trajectory;
  const fork = forkedFrom === undefined ? "" : `, forked from request ${forkedFrom}`;
  const shown = all || requests.length <= MAX_ROWS ? requests : notable(requests);
  const rows = [["request", "read", "written", "uncached", "predicted read"], ...shown.map(cellsOf)];
  const widths = rows.reduce((most, row) => row.map((cell, column) => Math.max(cell.length, most[column] ?? 0)), [0]);
  const aligned = (row: readonly string[] = []): string =>
    row.map((cell, column) => cell.padStart((widths[column] ?? 0) + 2)).join("");
  return [
    colors.bold(printable(`${titleOf(trajectory)}: ${sizeOf(trajectory)} to ${modelsOf(requests)}${fork}`)),
    `  ${rates(totals)}`,
    colors.dim(`${aligned(rows[0])}  miss`),
    ...shown.map(({ miss }, index) => {
      const place = miss?.difference ? ` at ${printable(miss.difference.path)}` : "";
      return `${aligned(rows[index + 1])}${miss ? `  ${miss.cause}${place}` : ""}`;
    }),
    ...(shown.length < requests.length
      ? [colors.dim(`  and ${counted(requests.length - shown.length, "more request")}; --all lists them`)]
      : []),
  ];
}

/** The first request and the dearest misses, filled up with the earliest of the rest. */
function notable(requests: readonly TraceRequest[]): TraceRequest[] {
  const none = { lostTokens: -1 };
  const rest = requests.slice(1).sort((a, b) => byLoss(a.miss ?? none, b.miss ?? none));
  return [...requests.slice(0, 1), ...rest.slice(0, MAX_ROWS - 1)].sort((a, b) => a.number - b.number);
}

function cellsOf({ number, tokens, estimated, predicted }: TraceRequest): string[] {
  const count = (value: number, isEstimate: boolean): string =>
    `${isEstimate && value > 0 ? "~" : ""}${grouped(value)}`;
  return [
    String(number),
    count(tokens.read, estimated),
    count(tokens.written, estimated),
    count(tokens.uncached, estimated),
    predicted ? count(predicted.read, true) : "unknown",
  ];
}

function findingLines(result: TraceResult, colors: Colors): string[] {
  const findings = result.source?.findings.toSorted((a, b) => Number(b.confirmed) - Number(a.confirmed)) ?? [];
  if (findings.length === 0) return [];
  return [
    colors.bold("Findings of scan:"),
    ...findings.map(
      ({ confirmed, rule, location }) =>
        `  ${confirmed ? colors.yellow("confirmed") : colors.dim("not seen ")}  ${rule}  ${printable(sourcePlace(result, location))}`,
    ),
  ];
}
