// Which notes are taken up, and which answers raise one.
import { describe, expect, test } from "vitest";
import { NO_COLORS } from "../../src/report/colors.js";
import { renderText } from "../../src/report/text.js";
import {
  clock,
  clocks,
  findingAt,
  guard,
  isolateEnvironment,
  outcomes,
  reasons,
  sourceFile,
  spanOf,
  APP,
} from "./findings.js";
import { completion, confirmedBy, failure, guardedBy, NOT_GUARDED, questionOf, startServer } from "./server.js";

isolateEnvironment();

const NOTE = { severity: "note", confidence: "low" };
const confirmed = (body) => confirmedBy(body, "floor");
function withProof(body, link, change) {
  const answer = confirmed(body);
  return { ...answer, proofs: answer.proofs.map((proof) => (proof.link === link ? { ...proof, ...change } : proof)) };
}
const confirming = () => startServer((body) => completion(confirmed(body)));
const severities = ({ findings }) => findings.map(({ location, severity }) => `${location.path} ${severity}`);

test("a confirmed note becomes a marked warning, and the other notes stay hidden", async () => {
  const replies = [
    (body) => completion(confirmed(body)),
    (body) => completion(confirmed(body)),
    (body) => completion(guardedBy(body, "floor")),
    (body) => completion({ ...confirmed(body), verdict: "unsure" }),
    () => failure(403, "no access"),
  ];
  const server = await startServer((body, index) => replies[index](body));
  const result = await guard(
    server,
    clocks(4, () => NOTE),
    { notes: true, concurrency: 1 },
  );
  expect(result.findings).toMatchObject([
    { severity: "warning", guard: { outcome: "not-guarded", raised: true, location: { path: "app0.py", line: 6 } } },
  ]);
  expect(result.omitted.belowMinSeverity).toBe(2);
  const report = renderText(result, { colors: NO_COLORS, cwd: process.cwd() });
  expect(report).toContain("= guard: raised from a note, confirmed at app0.py:6: All of it misses. It is sent.\n");
  expect(report).toContain(
    "4 findings taken up: 1 dropped (--guard-show-dropped), 1 note raised, 1 kept, 1 unchecked.",
  );
  expect(report).toContain("1 unchecked: HTTP 403 no access");
});

test.each([
  [() => NOT_GUARDED, "cited no line that was sent"],
  [(body) => ({ ...confirmed(body), code: "stamp = now()" }), "misquoted the line that it cited"],
  [(body) => ({ ...confirmed(body), code: '"day"' }), "cited a string, not code"],
  [(body) => ({ ...confirmed(body), proofs: undefined }), "quoted no code that proves the flow and the loss"],
  [(body) => ({ ...confirmed(body), proofs: [null, "flow"] }), "quoted no code that proves the flow and the loss"],
  [(body) => withProof(body, "flow", { link: "source" }), "quoted no code that proves the flow"],
  [(body) => withProof(body, "loss", { line: 99 }), "quoted no code that proves the loss"],
  [(body) => withProof(body, "loss", { code: "send(stamp)" }), "quoted no code that proves the loss"],
  [(body) => ({ ...confirmed(body), loss: " " }), "did not say what is lost"],
])("a note is raised only on quoted code (%#)", async (answer, why) => {
  const server = await startServer((body) => completion(answer(body)));
  const result = await guard(server, [clock(APP, NOTE)], { notes: true }, { showsNotes: true });
  expect([severities(result), reasons(result)]).toEqual([["app.py note"], [`the model said not guarded, but ${why}`]]);
});

test("each weak link is asked about and needs a proof of its own, the weakest first", async () => {
  const [doubt] = clock().doubts;
  const doubts = [{ ...doubt, link: "sink", strength: "named" }, doubt, { ...doubt, link: "liveness" }];
  const server = await startServer((body) => completion(withProof(body, "sink", { line: null })));
  const result = await guard(server, [clock(APP, { ...NOTE, doubts })], { notes: true }, { showsNotes: true });
  const question = questionOf(server.requests[0].body);
  expect(question.match(/(?<=^- )\w+(?=: .*\?$)/gm)).toEqual(["liveness", "flow", "sink", "loss"]);
  expect(question).toContain('Proofs needed for "not_guarded": liveness, flow, sink, loss\n');
  expect(reasons(result)).toEqual(["the model said not guarded, but quoted no code that proves the sink"]);
});

test("a minor loss neither drops a warning nor raises a note, also as a kept verdict", async () => {
  const server = await startServer((body) => completion({ ...confirmed(body), verdict: "minor" }));
  const findings = clocks(2, (n) => (n ? NOTE : {}));
  for (const calls of [2, 0]) {
    const result = await guard(server, findings, { notes: true }, { showsNotes: true });
    expect([severities(result), result.guard.calls]).toEqual([["app0.py warning", "app1.py note"], calls]);
    expect(outcomes(result)).toEqual(["not-guarded", "not-guarded"]);
    expect(reasons(result)[0]).toBe("the loss is small or not shown. It is sent.");
  }
});

describe("one mistake is worth one warning", () => {
  const maker = sourceFile(
    "maker.py",
    "def make():\n    first = now()\n    second = now()\n    return first + second\n",
  );
  const use = (path, source, more = NOTE) =>
    findingAt(spanOf(sourceFile(path, "def use():\n    send(make())\n"), "make()"), {
      path: [{ at: spanOf(maker, source), label: "made here" }],
      ...more,
    });
  async function run(findings, answer) {
    const server = await startServer((body) => completion(answer(body)));
    return guard(server, findings, { notes: true }, { showsNotes: true });
  }
  const repairedAt = (text) => (body) => confirmedBy(body, text);

  test.each([
    ["the same source", "first", "send("],
    ["the same line to repair", "second", "return first"],
  ])("of two notes with %s, the first by place is raised", async (_, source, repair) => {
    const result = await run([use("b.py", source), use("a.py", "first")], repairedAt(repair));
    expect([severities(result), result.guard.raised]).toEqual([["a.py warning", "b.py note"], 1]);
    expect(result.findings[1].guard).toEqual({
      outcome: "not-guarded",
      reason: "it repeats the finding at a.py:2. All of it misses. It is sent.",
      verdict: "not_guarded",
    });
  });

  test("a note is not raised if the repair of another lies on its path", async () => {
    const repair = (body) => confirmedBy(body, questionOf(body).includes("a.py") ? "second =" : "send(");
    expect(severities(await run([use("a.py", "first"), use("b.py", "second")], repair))).toEqual([
      "a.py warning",
      "b.py note",
    ]);
  });

  test.each([
    ["prefix/clock history: loss assumed", "note"],
    ["prefix/clock key: flow assumed", "warning"],
  ])("beside a note with its sink, one with the evidence %s ends as a %s", async (evidence, severity) => {
    const path = (source) => [source, "return first"].map((text) => ({ at: spanOf(maker, text), label: "" }));
    const findings = [
      use("a.py", "first", { ...NOTE, path: path("first") }),
      use("b.py", "second", { ...NOTE, path: path("second"), evidence }),
    ];
    expect(severities(await run(findings, repairedAt("send(")))).toEqual(["a.py warning", `b.py ${severity}`]);
  });

  test.each([
    ["accounting/null", "accounting/sum", "note"],
    ["prefix/clock", "capability/gate", "note"],
    ["prefix/clock", "accounting/sum", "warning"],
  ])("with the same line to repair as a note of %s, one of %s ends as a %s", async (first, second, severity) => {
    const findings = [first, second].map((rule, n) => use(`${"ab"[n]}.py`, "first", { ...NOTE, rule }));
    expect(severities(await run(findings, repairedAt("return first")))).toEqual(["a.py warning", `b.py ${severity}`]);
  });

  test("a note is not raised beside a warning that is minor and has the same line to repair", async () => {
    const answer = (body) => ({
      ...confirmedBy(body, "return first"),
      ...(questionOf(body).includes("b.py") && { verdict: "minor" }),
    });
    const result = await run([use("b.py", "second", {}), use("a.py", "first")], answer);
    expect(severities(result)).toEqual(["b.py warning", "a.py note"]);
  });

  test.each([
    ["another source and repair", use("b.py", "second")],
    ["another rule", use("b.py", "first", { ...NOTE, rule: "capability/gate" })],
  ])("a note with %s is raised too", async (_, other) => {
    const result = await run([use("a.py", "first"), other], repairedAt("send("));
    expect(severities(result)).toEqual(["a.py warning", "b.py warning"]);
  });

  test("a note that repeats a warning is raised only if that warning is dropped", async () => {
    const findings = [use("b.py", "first", {}), use("a.py", "first")];
    expect(severities(await run(findings, repairedAt("send(")))).toEqual(["b.py warning", "a.py note"]);
    const dropping = (body) => (questionOf(body).includes("b.py") ? guardedBy : confirmedBy)(body, "send(");
    const server = await startServer((body) => completion(dropping(body)));
    expect(severities(await guard(server, findings, { notes: true, model: "other" }))).toEqual(["a.py warning"]);
  });
});

test("without the option, a reported note is asked about and never raised; with it, the kept verdict raises it", async () => {
  const server = await confirming();
  const run = (options) => guard(server, [clock(APP, NOTE)], options, { showsNotes: true });
  expect(severities(await run({}))).toEqual(["app.py note"]);
  expect(severities(await run({ notes: true }))).toEqual(["app.py warning"]);
  expect(severities(await run({}))).toEqual(["app.py note"]);
  expect(server.requests).toHaveLength(2);
});

test("a note with no weak link, or with a small loss, costs no call", async () => {
  const server = await confirming();
  const result = await guard(
    server,
    clocks(2, (n) => ({ ...NOTE, ...(n ? { doubts: [] } : { impact: "note" }) })),
    { notes: true },
  );
  expect([result.findings, server.requests]).toEqual([[], []]);
});

test("warnings are asked about first, then the likeliest notes; a raised note is listed with the warnings", async () => {
  const server = await confirming();
  const more = [
    { confidence: "high" },
    { ...NOTE, impact: "note" },
    { ...NOTE, confidence: "medium", impact: "error" },
  ];
  const result = await guard(
    server,
    clocks(3, (n) => more[n]),
    { notes: true, concurrency: 1 },
    { showsNotes: true },
  );
  expect(server.requests.map(({ body }) => /app\d/.exec(questionOf(body))[0])).toEqual([
    "app0",
    "app2",
    "app2",
    "app1",
  ]);
  expect(severities(result)).toEqual(["app0.py warning", "app2.py warning", "app1.py note"]);
});
