// Which notes are taken up, and which answers raise one.
import { expect, test } from "vitest";
import { NO_COLORS } from "../../src/report/colors.js";
import { renderText } from "../../src/report/text.js";
import { clock, clocks, guard, isolateEnvironment, reasons, APP } from "./findings.js";
import { completion, failure, guardedBy, NOT_GUARDED, questionOf, startServer } from "./server.js";

isolateEnvironment();

const NOTE = { severity: "note", confidence: "low" };
const confirmed = (body) => ({ ...guardedBy(body, "floor"), verdict: "not_guarded", reason: "It is sent." });
const confirming = () => startServer((body) => completion(confirmed(body)));
const severities = ({ findings }) => findings.map(({ location, severity }) => `${location.path} ${severity}`);

test("a confirmed note becomes a marked warning, and the other notes stay hidden", async () => {
  const replies = [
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
  expect(report).toContain("= guard: raised from a note, confirmed at app0.py:6: It is sent.\n");
  expect(report).toContain(
    "4 findings taken up: 1 dropped (--guard-show-dropped), 1 note raised, 1 kept, 1 unchecked.",
  );
  expect(report).toContain("1 unchecked: HTTP 403 no access");
});

test.each([
  [() => NOT_GUARDED, "cited no line that was sent"],
  [(body) => ({ ...confirmed(body), code: "stamp = now()" }), "misquoted the line that it cited"],
  [(body) => ({ ...confirmed(body), code: '"day"' }), "cited a string, not code"],
])("a note is raised only on quoted code (%#)", async (answer, why) => {
  const server = await startServer((body) => completion(answer(body)));
  const result = await guard(server, [clock(APP, NOTE)], { notes: true }, { showsNotes: true });
  expect([severities(result), reasons(result)]).toEqual([["app.py note"], [`the model said not guarded, but ${why}`]]);
});

test("without the option, a reported note is asked about and never raised; with it, the kept verdict raises it", async () => {
  const server = await confirming();
  const run = (options) => guard(server, [clock(APP, NOTE)], options, { showsNotes: true });
  expect(severities(await run({}))).toEqual(["app.py note"]);
  expect(severities(await run({ notes: true }))).toEqual(["app.py warning"]);
  expect(severities(await run({}))).toEqual(["app.py note"]);
  expect(server.requests).toHaveLength(1);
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
  expect(server.requests.map(({ body }) => /app\d/.exec(questionOf(body))[0])).toEqual(["app0", "app2", "app1"]);
  expect(severities(result)).toEqual(["app0.py warning", "app2.py warning", "app1.py note"]);
});
