import { readFileSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { signatureFor, toLabel, trackRecord as derive } from "../../corpus/tools/fresh.js";
import { weigh } from "../../src/evidence/policy.js";

const at = { file: { path: "a.py" }, start: 0, end: 1 };
const doubt = (link, strength) => ({ link, strength, at, text: "not known" });
const verdict = (impact, ...doubts) => ({ kind: "sum", impact, primary: { at }, path: [], doubts });
const judged = (given, outcomes) => {
  const { evidence } = weigh("r", given, {});
  const { severity, confidence } = weigh("r", given, outcomes ? { [evidence]: outcomes } : {});
  return `${severity} ${confidence}`;
};

test("proof earns a warning, and a weak link makes a note", () => {
  expect(judged(verdict("warning"))).toBe("warning medium");
  expect(judged(verdict("error"))).toBe("error medium");
  expect(judged(verdict("warning"), { right: 3, wrong: 0 })).toBe("warning medium");
  expect(judged(verdict("warning"), { right: 4, wrong: 0 })).toBe("warning high");
  expect(judged(verdict("warning", doubt("sink", "named")))).toBe("note low");
});

test("a good record earns a warning for a weak link, but never an error", () => {
  const record = { right: 12, wrong: 0 };
  expect(judged(verdict("warning", doubt("sink", "named")), record)).toBe("warning high");
  expect(judged(verdict("error", doubt("sink", "named")), record)).toBe("warning high");
  expect(judged(verdict("note", doubt("sink", "named")), record)).toBe("note high");
});

test("a bad record loses a proved finding its warning, and the note says so", () => {
  const finding = weigh("r", verdict("warning"), { "r sum: proved": { right: 1, wrong: 5 } });
  expect(finding).toMatchObject({ severity: "note", confidence: "low" });
  expect(finding.doubts[0].text).toContain("false alarms");
});

test("no record earns a warning for code that does not run", () => {
  expect(judged(verdict("warning", doubt("liveness", "assumed")), { right: 50, wrong: 0 })).toBe("note low");
});

test("one project counts twice at most towards a signature, and a finding that is gone not at all", () => {
  const label = (repo, line, value, evidence) => ({ repo, rule: "r", path: "a.py", line, label: value, evidence });
  const labels = [1, 2, 3, 4].map((line) => label("a/a", line, "true", "s"));
  expect(derive([...labels, label("b/b", 1, "false", "s"), label("b/b", 2, "false")])).toEqual({
    s: { right: 2, wrong: 1 },
  });
});

test("a label follows its finding through a change of evidence, and not to another kind", () => {
  const label = { first: { evidence: "r free: proved" } };
  expect(signatureFor(label, "r free: loss assumed")).toBe("r free: loss assumed");
  expect(signatureFor(label, "r twice: proved")).toBeUndefined();
});

test("every warning is labelled, and only a sample of the notes", () => {
  const finding = (line, severity) => ({
    repo: "a/a",
    rule: "r",
    path: "a.py",
    line,
    severity,
    impact: "warning",
    doubts: [],
    evidence: severity,
  });
  const chosen = toLabel([1, 2, 3].flatMap((line) => [finding(line, "warning"), finding(line + 10, "note")]));
  expect(chosen.map(({ severity }) => severity)).toEqual(["warning", "warning", "warning", "note", "note"]);
});

test("the shipped record is what `npm run evidence` derives from the labels", async () => {
  const { trackRecord } = await vi.importActual("../../src/evidence/record.js");
  const lines = readFileSync(new URL("../../corpus/fresh-labels.jsonl", import.meta.url), "utf8").split("\n");
  expect(trackRecord()).toEqual(derive(lines.filter(Boolean).map((line) => JSON.parse(line))));
});
