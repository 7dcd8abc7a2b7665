// A trace's causes as the findings of a scan, so that one writer decides what SARIF looks like.
import { createHash } from "node:crypto";
import { isAbsolute, relative, resolve, sep } from "node:path";
import type * as Sarif from "sarif";
import { RESULT_VERSION, type ScanFinding, type ScanLocation, type ScanResult } from "../../findings/result.js";
import type { Cause, TraceCause, TraceResult } from "../../trace/result.js";
import { printableJson } from "../printable.js";
import { counted } from "../quantity.js";
import type { RuleManual } from "../rule-page.js";
import { renderSarif } from "../sarif.js";
import { HELP, rates } from "./wording.js";

/** The causes that no static rule has. */
const SUMMARIES: Readonly<Partial<Record<Cause, string>>> = {
  expired: "The cache entry had expired",
  "too-short": "The repeated prefix is below the model's minimum",
  "parallel-start": "Requests started together, before any had written the cache",
  compaction: "The history was compacted",
  unexplained: "The provider read less than its rules predict",
};

export function renderTraceSarif(result: TraceResult, manuals: readonly RuleManual[]): string {
  const ids = [...new Set(result.causes.map(({ cause }) => cause))];
  const described = ids.map((id) => {
    const summary = SUMMARIES[id] ?? id;
    return manuals.find((manual) => manual.id === id) ?? { id, summary, page: `${summary}. Help: ${HELP[id]}.` };
  });
  // Code scanning takes every path from one root.
  const fromRoot = (path: string): string =>
    result.source || isAbsolute(path) ? relative(resolve(result.source?.root ?? "."), path).replaceAll(sep, "/") : path;
  const scan: ScanResult = {
    version: RESULT_VERSION,
    tool: result.tool,
    asOf: "",
    root: ".",
    omitted: { belowMinSeverity: 0 },
    coverage: { files: 0, requests: 0, usageReads: 0 },
    requests: [],
    leftOut: [],
    notices: [],
    rules: ids,
    findings: result.causes.map((cause) => findingOf(cause, fromRoot)),
    skipped: result.skipped.map((skip) => ({ ...skip, path: fromRoot(skip.path) })),
  };
  const log = JSON.parse(renderSarif(scan, described)) as Sarif.Log;
  for (const run of log.runs) {
    // A category of its own, or an upload would close the alerts of `scan`.
    run.automationDetails = { id: "cachelint-trace/" };
    run.properties = { totals: result.totals, coverage: result.coverage };
    for (const [index, entry] of (run.results ?? []).entries()) {
      const { totals, example } = result.causes[index] ?? {};
      entry.properties = {
        totals,
        difference: example?.miss.difference,
        confirmed: example?.miss.source?.basis === "finding",
      };
    }
  }
  return printableJson(log);
}

function findingOf({ cause, severity, totals, example }: TraceCause, fromRoot: (path: string) => string): ScanFinding {
  const { message, difference, source, comparedWith } = example.miss;
  const { line } = example;
  const inLog: ScanLocation = { path: fromRoot(example.path), line, column: 1, endLine: line, endColumn: 2 };
  const request = { location: inLog, label: `request ${example.number}` };
  const tied = source?.basis === "unknown" ? undefined : source;
  const sentences = [
    `${message}.`,
    difference && `Request ${example.number} first differs from request ${comparedWith} at ${difference.path}.`,
    `${counted(totals.requests, "request")}: ${rates(totals)}.`,
    source?.basis === "unknown" && `The source line is unknown: ${source.reason}.`,
  ];
  const identity = [
    cause,
    severity,
    tied
      ? [tied.location.path, tied.excerpt.text.trim()]
      : [message.replace(/\d+/g, ""), difference?.path.replace(/\[.*/, "")],
  ];
  return {
    rule: cause,
    severity,
    impact: severity,
    confidence: "high",
    message: sentences.filter(Boolean).join(" "),
    location: tied?.location ?? inLog,
    label: "",
    excerpt: tied?.excerpt ?? { text: "", column: 1 },
    flow: tied ? [{ location: tied.location, label: "builds the prompt" }, request] : [],
    doubts: [],
    evidence: "recorded",
    facts: [],
    help: HELP[cause],
    inLoop: false,
    fingerprint: tied?.finding ?? createHash("sha256").update(JSON.stringify(identity)).digest("hex").slice(0, 32),
  };
}
