// Runs the guard on findings that a test constructs.
import { join } from "node:path";
import { afterEach, beforeEach, vi } from "vitest";
import { languageOf } from "../../src/files/kinds.js";
import { describeFinding } from "../../src/findings/describe.js";
import { identify } from "../../src/findings/fingerprint.js";
import { prepareGuard } from "../../src/guard/index.js";
import { temporaryProject } from "../temporary-project.js";

export const RULES = [
  { id: "prefix/clock", summary: "A clock is in the prefix", question: "Is the time coarsened to a day or more?" },
  { id: "accounting/null", summary: "A count may be null", question: "Is a null count replaced?" },
  { id: "prefix/silent", summary: "It has no question" },
  { id: "capability/gate", summary: "A gate is stale", question: "Does the model cache?" },
];

/** Keeps the developer's own key, endpoint and verdicts out of each test of a file. */
export function isolateEnvironment() {
  beforeEach(() => {
    for (const name of Object.keys(process.env)) if (/^OPENAI_|_PROXY$/i.test(name)) vi.stubEnv(name, undefined);
    vi.stubEnv("XDG_CACHE_HOME", join(temporaryProject({}), "cache"));
  });
  afterEach(() => vi.unstubAllEnvs());
}

export const sourceFile = (path, text) => ({ path, text, language: languageOf(path) });

export function spanOf(file, text) {
  const start = file.text.indexOf(text);
  if (start < 0) throw new Error(`${file.path} lacks ${text}`);
  return { file, start, end: start + text.length };
}

export function findingAt(at, more = {}) {
  return {
    rule: "prefix/clock",
    severity: "warning",
    confidence: "medium",
    message: "the system prompt changes every second",
    primary: { at, label: "read on every request" },
    path: [],
    facts: [],
    help: "keep only the date",
    doubts: [{ at, text: "the helper may coarsen it" }],
    ...more,
  };
}

export const APP = `import arrow
import json

def system_prompt():
    # The model needs to know the day.
    stamp = arrow.now().floor("day")
    return f"Today is {stamp}."
`;

export const clock = (text = APP, more = {}) => findingAt(spanOf(sourceFile("app.py", text), "arrow.now()"), more);

/** Findings in the files app0.py, app1.py and so on. */
export const clocks = (count, more = () => ({})) =>
  Array.from({ length: count }, (_, n) => findingAt(spanOf(sourceFile(`app${n}.py`, APP), "arrow.now()"), more(n)));

export function guard(server, findings, options = {}, root = temporaryProject({})) {
  const identified = identify(findings);
  const result = {
    root: ".",
    findings: identified.map(describeFinding),
    omitted: { belowMinSeverity: 0 },
    coverage: { files: 1, requests: 1, usageReads: 0 },
    skipped: [],
    leftOut: [],
    notices: [],
  };
  return prepareGuard({ model: "judge", baseUrl: server.url, ...options }, RULES)(result, identified, root);
}

export const outcomes = (result) => result.findings.map((finding) => finding.guard?.outcome);
export const reasons = (result) => result.findings.map((finding) => finding.guard?.reason);
