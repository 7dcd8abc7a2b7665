// SARIF 2.1.0, within what GitHub code scanning reads:
// https://docs.github.com/en/code-security/code-scanning/integrating-with-code-scanning/sarif-support-for-code-scanning
import type * as Sarif from "sarif";
import type { ScanFinding, ScanResult, ScanSkip, ScanStep } from "../findings/result.js";
import { NO_COLORS } from "./colors.js";
import { printable, printableJson } from "./printable.js";
import { pageMarkdown, pageText, sectionOf, type RuleManual } from "./rule-page.js";
import { lineInFile } from "./wording.js";

const SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const MAX_DESCRIPTION = 1024;
/** GitHub fills in `primaryLocationLineHash` itself, and warns where a tool's value differs. */
const FINGERPRINT_KEY = "cachelint/v1";

export function renderSarif(result: ScanResult, manuals: readonly RuleManual[]): string {
  const rules = manuals.filter(({ id }) => result.rules.includes(id));
  const notifications = [
    ...result.skipped.map(notification),
    ...result.notices.map((text): Sarif.Notification => ({ level: "note", message: { text: inert(text) } })),
  ];
  const run: Sarif.Run = {
    tool: { driver: { name: result.tool.name, semanticVersion: result.tool.version, rules: rules.map(descriptor) } },
    invocations: [{ executionSuccessful: true, toolExecutionNotifications: notifications }],
    columnKind: "utf16CodeUnits",
    results: result.findings.map((finding) => sarifResult(finding, rules)),
    properties: { asOf: result.asOf, coverage: result.coverage, guard: result.guard },
  };
  return printableJson({ $schema: SCHEMA, version: "2.1.0", runs: [run] } satisfies Sarif.Log);
}

function descriptor({ id, summary, page }: RuleManual): Sarif.ReportingDescriptor {
  const description = sectionOf(page, "What it does")?.split("\n\n")[0]?.replace(/\s+/g, " ") || summary;
  return {
    id,
    shortDescription: { text: clipped(summary) },
    fullDescription: { text: clipped(description) },
    help: { text: pageText(page, NO_COLORS), markdown: pageMarkdown(page) },
    defaultConfiguration: { level: "warning" },
    properties: { tags: ["prompt-caching", id.split("/")[0] ?? id], precision: "high", "problem.severity": "warning" },
  };
}

function clipped(text: string): string {
  return text.length > MAX_DESCRIPTION ? `${text.slice(0, MAX_DESCRIPTION - 1)}…` : text;
}

function sarifResult(finding: ScanFinding, rules: readonly RuleManual[]): Sarif.Result {
  const { confidence, models, tokensLost, isLowerBound, inLoop, facts, flow, doubts } = finding;
  // Related locations show only where the message links to them.
  const doubtLinks = doubts.map((doubt, index) => `[Doubt](${index + 1}): ${inert(doubt.label)}.`);
  return {
    ruleId: finding.rule,
    ruleIndex: rules.findIndex(({ id }) => id === finding.rule),
    // Code scanning fails a check by level.
    level: finding.newerThanBaseline ? "note" : finding.severity,
    message: { text: [sentence(finding.message), `Help: ${ended(inert(finding.help))}`, ...doubtLinks].join(" ") },
    locations: [location(finding)],
    codeFlows:
      flow.length > 0
        ? [{ threadFlows: [{ locations: flow.map((step) => ({ location: location(step) })) }] }]
        : undefined,
    relatedLocations:
      doubts.length > 0 ? doubts.map((doubt, index) => ({ id: index + 1, ...location(doubt) })) : undefined,
    partialFingerprints: { [FINGERPRINT_KEY]: finding.fingerprint },
    properties: {
      confidence,
      models,
      tokensLost,
      isLowerBound,
      inLoop,
      facts,
      guard: finding.guard,
      newerThanBaseline: finding.newerThanBaseline,
    },
  };
}

/**
 * A message can quote code, which must not turn into a link or a placeholder. Some viewers show a doubled brace as one
 * and others as two, so a space parts the braces of nested objects.
 */
function inert(text: string): string {
  return printable(text)
    .replaceAll("](", "] (")
    .replace(/([{}])(?=\1)/g, "$1 ")
    .replace(/\{\d+\}/g, "{$&}");
}

function ended(text: string): string {
  return /[.?!]$/.test(text) ? text : `${text}.`;
}

/** Only a plain first word is capitalised: `cache_control` or `usage.input` would become another name. */
function sentence(text: string): string {
  return ended(inert(text)).replace(/^[a-z](?=[a-z]* )/, (letter) => letter.toUpperCase());
}

function artifact(path: string): Sarif.ArtifactLocation {
  // The round trip through UTF-8 replaces lone surrogates, on which encodeURIComponent throws.
  return { uri: Buffer.from(path).toString().split("/").map(encodeURIComponent).join("/"), uriBaseId: "%SRCROOT%" };
}

function location({ location: at, label }: ScanStep): Sarif.Location {
  const { path, cell } = at;
  const { line, column, endLine, endColumn } = at.inFile ?? at;
  const text = cell === undefined ? label : `cell ${cell}, line ${at.line}: ${label}`;
  return {
    physicalLocation: {
      artifactLocation: artifact(path),
      region: { startLine: line, startColumn: column, endLine, endColumn },
    },
    message: text ? { text: inert(text) } : undefined,
    properties: cell === undefined ? undefined : { cell },
  };
}

function notification(skip: ScanSkip): Sarif.Notification {
  const { path, line, reason } = skip;
  const startLine = lineInFile(skip);
  const region = startLine === undefined ? undefined : { startLine };
  return {
    level: "warning",
    message: { text: inert(`Skipped ${path}${line === undefined ? "" : `:${line}`}: ${reason}`) },
    locations: [{ physicalLocation: { artifactLocation: artifact(path), region } }],
  };
}
