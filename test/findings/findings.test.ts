import { expect, test } from "vitest";
import { identify } from "../../src/findings/fingerprint.js";
import { mergeDuplicates } from "../../src/findings/merge.js";
import { dearestFirst } from "../../src/findings/order.js";
import { selectRules } from "../../src/findings/selection.js";
import { agent, file, finding, result, span } from "../report/sample.js";

const at = (source, text, from?) => ({ primary: { at: span(source, text, from), label: "" } });

test("duplicates merge into the strongest, in whatever order they come", () => {
  const strongest = finding({ tokensLost: 900 });
  const all = [finding({ severity: "note", tokensLost: 9000 }), finding({ confidence: "low" }), strongest, finding()];
  expect(mergeDuplicates(all)).toEqual([strongest]);
  expect(mergeDuplicates(all.toReversed())).toEqual([strongest]);
});

test("another rule or range is another defect", () => {
  expect(mergeDuplicates([finding(), finding({ rule: "prefix/other" }), finding(at(agent, "RULES"))])).toHaveLength(3);
});

test("the dearest come first: severity, agent loops, tokens, place", () => {
  const ordered = [
    finding({ severity: "error" }),
    finding({ inLoop: true, tokensLost: 10 }),
    finding({ tokensLost: 5000 }),
    finding(at(agent, "RULES")),
    finding(),
    finding({ severity: "note", inLoop: true }),
  ];
  expect(ordered.toReversed().sort(dearestFirst)).toEqual(ordered);
});

test("a fingerprint survives moved lines, indentation and comments, and tells equal lines apart", () => {
  const print = (text) => identify([finding(at(file("a.py", text), "now()"))])[0].fingerprint;
  expect(print("import os\nif a:\n    t = now()  # late\n")).toBe(print("t = now()"));
  expect(print("u = now()")).not.toBe(print("t = now()"));
  const twice = file("a.py", "t = now()\nt = now()\n");
  const [first, second] = identify([finding(at(twice, "now()", 10)), finding(at(twice, "now()"))]);
  expect(first.fingerprint).toBe(print("t = now()"));
  expect(second.fingerprint).not.toBe(first.fingerprint);
});

test("the public shape of a finding", () => {
  const [described] = result([finding({ path: [], models: ["m"], tokensLost: 10.4 })]).findings;
  expect(described).toStrictEqual({
    rule: "prefix/volatile-value",
    severity: "warning",
    impact: "warning",
    evidence: "prefix/volatile-value time: proved",
    confidence: "high",
    message: "the system prompt changes every second",
    location: { path: "app/prompt.py", line: 2, column: 20, endLine: 2, endColumn: 34 },
    label: "read on every request",
    excerpt: { text: '    return f"Now: {datetime.now()}"', column: 1 },
    flow: [],
    doubts: [],
    facts: [{ text: "writes cost 1.25x", source: "https://example.com/pricing", checked: "2026-11-22" }],
    help: "put the time in the newest user message",
    models: ["m"],
    tokensLost: 10,
    inLoop: false,
    fingerprint: expect.stringMatching(/^[0-9a-f]{20}$/),
  });
});

test("rules are selected by id or family, and ignore wins", () => {
  const rules = ["prefix/a", "prefix/clock", "accounting/c"].map((id) => ({ id }));
  const ids = (selection) => selectRules(rules, selection).map(({ id }) => id);
  expect(ids({})).toHaveLength(3);
  expect(ids({ select: ["prefix"], ignore: ["prefix/a"] })).toEqual(["prefix/clock"]);
  expect(() => ids({ select: ["clock"] })).toThrow("did you mean prefix/clock?");
  expect(() => ids({ ignore: ["pre"] })).toThrow('no rule or family is named "pre"');
  expect(() => ids({ select: ["prefix/a"], ignore: ["prefix"] })).toThrow("none would run");
});
