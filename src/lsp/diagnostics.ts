import { type Diagnostic, DiagnosticSeverity } from "vscode-languageserver";
import { rulePageUrl } from "../files/package.js";
import type { Severity } from "../findings/finding.js";
import type { ScanFinding } from "../findings/result.js";
import { printable } from "../report/printable.js";
import type { OpenFiles } from "./documents.js";

const SEVERITY: Readonly<Record<Severity, DiagnosticSeverity>> = {
  error: DiagnosticSeverity.Error,
  warning: DiagnosticSeverity.Warning,
  note: DiagnosticSeverity.Information,
};

export function diagnosticOf(finding: ScanFinding, files: OpenFiles): Diagnostic {
  const doubts = finding.doubts.map(({ location, label }) => ({ location, label: `doubt: ${label}` }));
  return {
    range: files.rangeOf(finding.location),
    severity: SEVERITY[finding.severity],
    source: "cachelint",
    code: finding.rule,
    codeDescription: { href: rulePageUrl(finding.rule) },
    message: `${printable(finding.message)}\nhelp: ${printable(finding.help)}`,
    relatedInformation: [...finding.flow, ...doubts].map(({ location, label }) => ({
      location: { uri: files.uriOf(location.path), range: files.rangeOf(location) },
      message: printable(label),
    })),
  };
}

/** Stands in for a file's findings, so that their absence is not taken for a clean result. */
export function failureOf(message: string): Diagnostic {
  const start = { line: 0, character: 0 };
  return { range: { start, end: start }, severity: DiagnosticSeverity.Error, source: "cachelint", message };
}
