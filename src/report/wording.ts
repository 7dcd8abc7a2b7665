// The sentences that every report for people shares.
import { type ScanFact, type ScanFinding, type ScanResult, type ScanSkip, STATUSES } from "../findings/result.js";
import { SEVERITIES } from "../findings/severity.js";
import { guardRemark } from "./guard.js";
import { counted, grouped, roughly } from "./quantity.js";

/** A gate cites a fact for each model that it leaves out. */
const SHOWN_FACTS = 3;

export const NOTHING_RECOGNISED =
  "No LLM request or usage read was recognised, so this says little about the code's caching.";

export function recognisedNothing({ coverage }: ScanResult): boolean {
  return coverage.requests + coverage.usageReads === 0;
}

/** What follows a finding's flow: its cost, its facts and its repair. */
export function remarksOn(finding: ScanFinding): (readonly [kind: string, text: string])[] {
  const excuse = "only models newer than the baseline make this a new finding, so it does not fail the run";
  const facts = finding.facts.map(dated);
  const more = facts.length - SHOWN_FACTS;
  if (more > 1) facts.splice(SHOWN_FACTS, more, `${grouped(more)} more, which --format json lists`);
  return [
    ...(finding.guard ? [["guard", guardRemark(finding.guard)] as const] : []),
    ...cost(finding).map((text) => ["cost", text] as const),
    ...facts.map((text) => ["fact", text] as const),
    ...(finding.newerThanBaseline ? [["baseline", excuse] as const] : []),
    ["help", finding.help],
  ];
}

/** Plain sentences that hold no scanned text. */
export function summaryLines(result: ScanResult): string[] {
  return [
    [tally(result), ...asides(result)].join(" "),
    coverage(result),
    ...leftOutCounts(result),
    ...statusCounts(result),
    ...(recognisedNothing(result) ? [NOTHING_RECOGNISED] : []),
  ];
}

/** `3 requests: 1 broken, 2 cached` */
export function byStatus({ requests }: Pick<ScanResult, "requests">): string {
  const counts = STATUSES.flatMap((status) => {
    const count = requests.filter((request) => request.status === status).length;
    return count > 0 ? `${grouped(count)} ${status}` : [];
  });
  return `${counted(requests.length, "request")}: ${counts.join(", ")}`;
}

/** One sentence, or none if there is no request. */
export function statusCounts(result: ScanResult): string[] {
  return result.requests.length > 0 ? [`${byStatus(result)} (cachelint explain).`] : [];
}

export function tally({ findings }: ScanResult): string {
  const counts = SEVERITIES.toReversed().flatMap((severity) => {
    const count = findings.filter((finding) => finding.severity === severity).length;
    return count > 0 ? [counted(count, severity)] : [];
  });
  return counts.length > 0 ? `Found ${counts.join(", ")}.` : "No findings.";
}

/** What the tally leaves out, and what can be done about the rest. */
export function asides({ findings, omitted, baseline }: ScanResult): string[] {
  const say = (count: number | undefined, sentence: (count: number) => string): string[] =>
    count ? [sentence(count)] : [];
  return [
    ...say(findings.filter(({ fix }) => fix).length, (count) => `${grouped(count)} can be repaired with --fix.`),
    ...say(omitted.belowMinSeverity, (count) => `${counted(count, "lesser finding")} not shown (--min-severity note).`),
    ...say(omitted.suppressed, (count) => `${grouped(count)} suppressed.`),
    ...say(omitted.baselined, (count) => `${grouped(count)} in the baseline.`),
    ...say(omitted.unchanged, (count) => `${grouped(count)} from before the change.`),
    ...say(
      baseline?.stale,
      (count) =>
        `${grouped(count)} of the baseline's findings ${count === 1 ? "is" : "are"} gone (prune with --update-baseline).`,
    ),
  ];
}

function cost({ tokensLost, isLowerBound, inLoop, cost: price }: ScanFinding): string[] {
  if (!tokensLost) return [];
  const about = isLowerBound ? "at least" : "about";
  const tokens = `${about} ${roughly(tokensLost)} tokens lose the cache on each ${inLoop ? "step of an agent loop" : "request"}`;
  if (!price) return [tokens];
  const usd = price.usdPer1000Requests;
  const amount = usd >= 10 ? roughly(usd) : usd >= 0.01 ? Number(usd.toPrecision(2)).toFixed(2) : usd.toPrecision(1);
  return [`${tokens}: ${about} $${amount} per 1,000 requests (${price.model}, list price of ${price.pricedOn})`];
}

function dated({ text, since, checked }: ScanFact): string {
  return `${text} (${since ? `since ${since}, ` : ""}checked ${checked})`;
}

export function coverage({ coverage: { files, requests, usageReads }, skipped }: ScanResult): string {
  const skippedFiles = new Set(skipped.filter(({ line }) => line === undefined).map(({ path }) => path)).size;
  const skippedParts = skipped.filter(({ line }) => line !== undefined).length;
  const parts = skippedParts > 0 ? ` and ${counted(skippedParts, "place")} within files` : "";
  return (
    `Scanned ${counted(files, "file")}: ${counted(requests, "request site")}, ${counted(usageReads, "usage read")}, ` +
    `${counted(skippedFiles, "file")}${parts} skipped.`
  );
}

/** One sentence, or none if nothing was left out. */
export function leftOutCounts({ leftOut }: ScanResult): string[] {
  const counts = leftOut.flatMap(({ kind, files, folders }) => [
    ...(files > 0 ? [counted(files, `${kind} file`)] : []),
    ...(folders > 0 ? [counted(folders, `${kind} folder`)] : []),
  ]);
  const hint = leftOut.some(({ paths }) => paths) ? "" : " (--list-left-out)";
  return counts.length > 0 ? [`Left out: ${counts.join(", ")}${hint}.`] : [];
}

/** A skip in a notebook counts lines within a cell, which would point at another line of the file. */
export function lineInFile({ path, line }: ScanSkip): number | undefined {
  return /\.ipynb$/i.test(path) ? undefined : line;
}
