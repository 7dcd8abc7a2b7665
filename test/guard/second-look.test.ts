// Which changes take a second look, and what it is shown.
import { expect, test } from "vitest";
import { APP, clock, clocks, guard, isolateEnvironment, outcomes, reasons } from "./findings.js";
import {
  completion,
  confirmedBy,
  failure,
  guardedBy,
  isSecondLook,
  questionOf,
  resultsIn,
  startServer,
  toolCalls,
} from "./server.js";

isolateEnvironment();

const saying = (verdict) => (body) => completion({ ...confirmedBy(body, "floor"), verdict });
const twoReaders = (first, second) => startServer((body) => (isSecondLook(body) ? second : first)(body));
const run = (server, severity, options = {}) =>
  guard(server, [clock(APP, { severity })], { notes: true, ...options }, { showsNotes: true });
const severities = ({ findings }) => findings.map(({ severity }) => severity);

test.each([
  ["warning", "guarded", "harmless", [], 2],
  ["warning", "guarded", "minor", ["warning"], 2],
  ["warning", "harmless", "not_guarded", ["warning"], 2],
  ["warning", "not_guarded", "guarded", ["warning"], 1],
  ["warning", "small", "rare", [], 2],
  ["warning", "rare", "minor", ["warning"], 2],
  ["note", "guarded", "not_guarded", [], 1],
  ["note", "small", "small", [], 2],
  ["note", "small", "minor", ["note"], 2],
  ["note", "rare", "harmless", [], 2],
  ["note", "harmless", "harmless", [], 2],
  ["note", "harmless", "not_guarded", ["note"], 2],
  ["note", "not_guarded", "not_guarded", ["warning"], 2],
  ["note", "not_guarded", "minor", ["note"], 2],
  ["note", "not_guarded", "guarded", ["note"], 2],
])("a %s that one look calls %s and another %s leaves %j", async (severity, first, second, left, calls) => {
  const server = await twoReaders(saying(first), saying(second));
  const [asked, kept] = [await run(server, severity), await run(server, severity)];
  expect([severities(asked), asked.guard.calls]).toEqual([left, calls]);
  expect(kept).toMatchObject({ findings: asked.findings, guard: { calls: 0, reused: 1 } });
});

test.each(["small", "rare"])("a loss that is %s drops nothing without a quotation", async (verdict) => {
  const result = await run(await startServer(() => completion({ verdict, reason: "It is little." })), "warning");
  expect(result.findings).toMatchObject([{ severity: "warning", guard: { outcome: "unsure", verdict } }]);
});

test("a second look needs quotations of its own", async () => {
  const server = await twoReaders(saying("guarded"), () => completion({ verdict: "guarded", line: 99, code: "x" }));
  const result = await run(server, "warning");
  expect([outcomes(result), reasons(result)]).toEqual([
    ["unsure"],
    ["a second look did not agree to drop it: the model said guarded, but cited no line that was sent"],
  ]);
});

test("a finding stays while its second look fails or is beyond the bounds, and a later run asks only that", async () => {
  const failing = await twoReaders(saying("guarded"), () => failure(403, "no access"));
  expect(reasons(await run(failing, "warning", { maxCalls: 1 }))).toEqual(["the limit on calls (1) is reached"]);
  expect(reasons(await run(failing, "warning"))).toEqual(["HTTP 403 no access"]);
  const { requests, estimate } = (await run(failing, "warning", { dryRun: true })).guard;
  expect([requests.map(isSecondLook), estimate.secondLookTokens]).toEqual([[true], 0]);
  expect((await run(await startServer(saying("guarded")), "warning")).guard).toMatchObject({ calls: 1, dropped: 1 });
});

test("a second look comes before the next finding's first", async () => {
  const result = await guard(await startServer(saying("guarded")), clocks(4), { maxCalls: 4, concurrency: 1 });
  expect(result.guard.dropped).toBe(2);
});

test("a second look gets the code that the first saw, none of its words, and the look-ups that are left", async () => {
  const agreeing = (body) => completion(guardedBy(body, "memoised"));
  const looking = (body) =>
    resultsIn(body)[0]
      ? agreeing(body)
      : toolCalls(["definition", { name: "freeze" }], ["mentions", { name: "absent" }]);
  const server = await twoReaders(looking, agreeing);
  const files = { "other.py": "def freeze(text):\n    return memoised(text)\n" };
  expect((await guard(server, [clock()], {}, { files })).guard.dropped).toBe(1);
  const [first, , second] = server.requests.map(({ body }) => body);
  expect(second).toEqual({ ...first, messages: [first.messages[0], { role: "user", content: expect.any(String) }] });
  expect(questionOf(second)).toMatch(/memoised[^]*Look-ups allowed: 6\n/);
  expect(questionOf(second)).toContain("- definition freeze: 1 found.\n- mentions absent: Nothing was found.\n");
  expect(questionOf(second)).not.toContain("It cuts the time");
});
