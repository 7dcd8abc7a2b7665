import { describeFinding } from "../../src/findings/describe.js";
import { identify } from "../../src/findings/fingerprint.js";

export const file = (path, text, more = {}) => ({ path, language: "python", text, ...more });

export function span(source, text, from = 0) {
  const start = source.text.indexOf(text, from);
  if (start < 0) throw new Error(`"${text}" is not in ${source.path}`);
  return { file: source, start, end: start + text.length };
}

export const prompt = file("app/prompt.py", 'def header():\n    return f"Now: {datetime.now()}"\n');
export const agent = file("app/agent.py", "system = header() + RULES\nsend(system, cache_control=ON)\n");

export function finding(changes = {}) {
  const primary = { at: span(prompt, "datetime.now()"), label: "read on every request" };
  return {
    rule: "prefix/volatile-value",
    severity: "warning",
    impact: "warning",
    evidence: "prefix/volatile-value time: proved",
    confidence: "high",
    message: "the system prompt changes every second",
    primary,
    path: [
      primary,
      { at: span(agent, "header() + RULES"), label: "joins the system prompt" },
      { at: span(agent, "cache_control"), label: "cache_control marks this block" },
    ],
    facts: [{ text: "writes cost 1.25x", source: "https://example.com/pricing", checked: "2026-11-22" }],
    help: "put the time in the newest user message",
    ...changes,
  };
}

export function result(findings, changes = {}) {
  return {
    version: 1,
    tool: { name: "cachelint", version: "1.2.3" },
    asOf: "2026-12-25",
    root: ".",
    rules: ["prefix/volatile-value"],
    findings: identify(findings).map(describeFinding),
    omitted: { belowMinSeverity: 0 },
    coverage: { files: 1200, requests: 1, usageReads: 0 },
    requests: [],
    leftOut: [],
    skipped: [],
    notices: [],
    ...changes,
  };
}

const HOSTILE = "\x1b[2J\x07\r\x9b\x7f\u202e\u2066\u2028";
export const RAW_CONTROL = /[^\P{Cc}\n]|[\p{Bidi_Control}\u2028]/u;

/** Every text that can come from scanned code holds control characters. */
export function hostileResult() {
  const source = file(`a${HOSTILE}.py`, `x = "${HOSTILE}" + now()\n`);
  const step = { at: span(source, "now()"), label: HOSTILE };
  const changes = {
    message: HOSTILE,
    help: HOSTILE,
    primary: step,
    path: [{ ...step, at: span(source, "x") }],
    doubts: [{ at: step.at, text: HOSTILE }],
    facts: [{ text: HOSTILE, source: HOSTILE, checked: "2026-01-01" }],
  };
  return result([finding(changes)], { skipped: [{ path: source.path, reason: HOSTILE }] });
}
