import { lineText, positionOf, savedLineOf } from "../files/positions.js";
import type { Span } from "../files/source.js";
import type { Step } from "./finding.js";
import type { JudgedFinding } from "./judgement.js";
import type { ScanFinding, ScanLocation, ScanStep } from "./result.js";
import { maskedCode, maskSecrets, secretsWrittenAt } from "./secrets.js";

const MAX_EXCERPT = 160;
/** How much of a long line is kept ahead of the range. */
const EXCERPT_LEAD = 40;

/** A finding as plain data, which holds positions and no longer the files. Every front shows this, so secrets end here. */
export function describeFinding(finding: JudgedFinding): ScanFinding {
  const { rule, severity, confidence, message, primary, help, models, tokensLost, fix, fingerprint } = finding;
  const known = secretsWrittenAt([primary, ...finding.path, ...(finding.doubts ?? [])].map(({ at }) => at));
  const mask = (text: string): string => maskSecrets(text, known);
  const describeStep = ({ at, label }: Step): ScanStep => ({ location: locationOf(at), label: mask(label) });
  const { location, label } = describeStep(primary);
  return {
    rule,
    severity,
    impact: finding.impact,
    confidence,
    message: mask(message),
    location,
    label,
    excerpt: excerptOf(primary.at, location),
    flow: finding.path.map(describeStep),
    doubts: (finding.doubts ?? []).map(({ at, text, link, strength, definition }) => ({
      ...describeStep({ at, label: text }),
      link,
      strength,
      ...(definition ? { definition: locationOf(definition) } : {}),
    })),
    evidence: finding.evidence,
    facts: finding.facts.map(({ text, source, checked, since }) => ({
      text,
      source,
      checked,
      ...(since ? { since } : {}),
    })),
    help: mask(help),
    ...(models ? { models } : {}),
    ...(tokensLost !== undefined && Number.isFinite(tokensLost) ? { tokensLost: Math.round(tokensLost) } : {}),
    ...(finding.isLowerBound ? { isLowerBound: true } : {}),
    inLoop: finding.inLoop ?? false,
    ...(fix ? { fix: { location: locationOf(fix.at), before: fix.before, after: fix.after } } : {}),
    ...(finding.newerThanBaseline ? { newerThanBaseline: true } : {}),
    fingerprint,
  };
}

export function locationOf({ file, start, end }: Span): ScanLocation {
  const { line, column, cell } = positionOf(file, start);
  const last = positionOf(file, Math.max(start, end));
  // Lines count within a cell, so a range cannot leave its own.
  const stop = last.cell === cell ? last : { line, column: lineText(file, line, cell).length + 1 };
  const [from, to] = [savedLineOf(file, line, cell), savedLineOf(file, stop.line, cell)];
  return {
    path: file.path,
    ...(cell === undefined ? {} : { cell }),
    line,
    column,
    endLine: stop.line,
    endColumn: stop.column,
    ...(from && to
      ? { inFile: { line: from.line, column: from.column, endLine: to.line, endColumn: to.endColumn } }
      : {}),
  };
}

function excerptOf({ file, start }: Span, { line, column, cell }: ScanLocation): ScanFinding["excerpt"] {
  const text = lineText(file, line, cell);
  const whole = (index: number): number => (/[\udc00-\udfff]/.test(text.charAt(index)) ? index - 1 : index);
  const from = text.length <= MAX_EXCERPT ? 0 : whole(Math.max(0, column - 1 - EXCERPT_LEAD));
  const to = Math.min(text.length, whole(from + MAX_EXCERPT));
  const lineStart = start - column + 1;
  return { text: maskedCode({ file, start: lineStart + from, end: lineStart + to }), column: from + 1 };
}
