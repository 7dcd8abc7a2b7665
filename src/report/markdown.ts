// GitHub-flavoured Markdown, for a job summary or a pull request's comment.
import { posix } from "node:path";
import type { ScanFinding, ScanLocation, ScanResult } from "../findings/result.js";
import { guardSummary } from "./guard.js";
import { printable } from "./printable.js";
import { counted } from "./quantity.js";
import { remarksOn, summaryLines } from "./wording.js";

/** A comment on GitHub holds 65,536 characters. */
const MAX_FINDINGS_LENGTH = 50_000;
const MAX_SKIPS = 20;

export interface MarkdownOptions {
  /** The root's path from the root of the repository. */
  readonly prefix?: string;
  /** Such as `https://github.com/owner/name/blob/<commit>`. With it, places are links. */
  readonly blobUrl?: string;
}

export function renderMarkdown(result: ScanResult, options: MarkdownOptions = {}): string {
  const blocks: string[] = [];
  let length = 0;
  for (const finding of result.findings) {
    const block = renderFinding(finding, options);
    if ((length += block.length) > MAX_FINDINGS_LENGTH) break;
    blocks.push(block);
  }
  const skips = result.skipped.slice(0, MAX_SKIPS).map((skip) => `- ${place(skip, options)}: ${prose(skip.reason)}`);
  const leftOut = result.leftOut.flatMap(({ kind, paths = [] }) =>
    paths.map((path) => `- ${place({ path }, options)}: ${kind}`),
  );
  const more = (count: number, noun: string): string[] =>
    count > 0 ? [`${counted(count, `more ${noun}`)} not listed; the other formats have them all.`] : [];
  return `${[
    "## cachelint",
    summaryLines(result).join(" "),
    ...result.notices.map((text) => `> Note: ${prose(text)}`),
    ...guardSummary(result).map((line) => prose(line.trim())),
    ...blocks,
    ...more(result.findings.length - blocks.length, "finding"),
    ...(skips.length > 0 ? ["### Skipped", skips.join("\n")] : []),
    ...more(result.skipped.length - skips.length, "skip"),
    ...(leftOut.length > 0 ? ["### Left out", leftOut.join("\n")] : []),
  ].join("\n\n")}\n`;
}

function renderFinding(finding: ScanFinding, options: MarkdownOptions): string {
  const excerpt = printable(finding.excerpt.text).trim();
  const points = [
    ...finding.flow.map(({ location, label }) => `${place(location, options)}: ${prose(label)}`),
    ...finding.doubts.map(({ location, label }) => `**doubt:** ${prose(label)} (${place(location, options)})`),
    ...remarksOn(finding).map(([kind, text]) => `**${kind}:** ${prose(text)}`),
  ];
  return [
    `### ${finding.severity}: ${code(finding.rule)}`,
    `${place(finding.location, options)}: ${prose(finding.message)}`,
    codeBlock(excerpt),
    points.map((point) => `- ${point}`).join("\n"),
  ].join("\n\n");
}

export function place(
  { path, cell, line }: Pick<ScanLocation, "path"> & Partial<ScanLocation>,
  { prefix = "", blobUrl }: MarkdownOptions,
): string {
  const file = posix.join(prefix, path);
  const text = code(`${file}${cell === undefined ? "" : `:cell ${cell}`}${line === undefined ? "" : `:${line}`}`);
  if (blobUrl === undefined) return text;
  // The round trip through UTF-8 replaces lone surrogates, on which encodeURIComponent throws.
  const uri = Buffer.from(file).toString().split("/").map(encodeURIComponent).join("/");
  return `[${text}](<${blobUrl}/${uri}${cell === undefined && line !== undefined ? `#L${line}` : ""}>)`;
}

export function codeBlock(text: string): string {
  const fence = longerRun(text, 3);
  return `${fence}\n${text}\n${fence}`;
}

/** A run of backticks that nothing in the text can close. */
function longerRun(text: string, least: number): string {
  return "`".repeat([...text.matchAll(/`+/g)].reduce((most, [run]) => Math.max(most, run.length + 1), least));
}

export function code(written: string): string {
  const text = printable(written);
  const ticks = longerRun(text, 1);
  return ticks.length > 1 ? `${ticks} ${text} ${ticks}` : `${ticks}${text}${ticks}`;
}

/**
 * A sentence that may quote scanned code. A word that could be markup, a link, a mention or an emoji becomes a code
 * span, since GitHub finds the last three even where they are escaped.
 */
export function prose(text: string): string {
  return printable(text).replace(/(?:`[^`]+`|\S)+/g, (word) => {
    if (!/[\\`*_[\]<>&~|#@$]|:\S|www\./i.test(word)) return word;
    const [, lead = "", core = "", tail = ""] =
      /^(\(?)`([^`]+)`('s|[),.;:]*)$/.exec(word) ?? /^()(.+?)([,.;:]?)$/.exec(word) ?? [];
    return lead + code(core) + tail;
  });
}
