import { createRequire } from "node:module";
import Ajv from "ajv";
import AjvDraft4 from "ajv-draft-04";
import addFormats from "ajv-formats";
import { expect, test } from "vitest";
import { manuals } from "../../src/manuals.js";
import { NO_COLORS } from "../../src/report/colors.js";
import { printableJson } from "../../src/report/printable.js";
import { REPORT } from "../../src/report/signature.js";
import { renderTraceHtml } from "../../src/report/trace/html.js";
import { renderTraceSarif } from "../../src/report/trace/sarif.js";
import { renderTraceText } from "../../src/report/trace/text.js";
import { ANTHROPIC, at, claude, claudeUsage, history, POLICY, prose, traceOf, turns } from "./traffic.js";

const HOSTILE = '</pre><script>alert(1)</script><img src=x onerror="a">\x1b[2J\u202e';
const hostile = () =>
  traceOf(
    turns(3, (turn) =>
      claude(history(turn), { model: `claude${HOSTILE}`, system: `${HOSTILE} 10:0${turn} ${HOSTILE}\n${POLICY}` }),
    ),
  );

const clockThenPause = () =>
  traceOf(
    [0, 1, 900].map((second, turn) => {
      const request = claude(history(turn), {
        model: "claude-sonnet-4-6",
        system: `Now: 10:0${Math.min(turn, 1)}\n${POLICY}`,
      });
      return at(second, request, { url: ANTHROPIC, response: claudeUsage(0, 3300 + 600 * turn) });
    }),
  );

test("the text report", async () => {
  const text = renderTraceText(await clockThenPause(), { colors: NO_COLORS, all: false });
  expect(text.replace(/--> .*log/g, "--> log")).toMatchInlineSnapshot(`
    "note[expired]: 15 minutes passed, and the entry's TTL is 5m
      --> log:3
       = request 3 repeats content of request 2
       = 1 request: hit rate 0%, reachable about 86%, lost about 3,900 tokens and $0.0135
       = help: ask for a longer TTL where the model has one, if the higher write price pays off

    warning[prefix/volatile-value]: a time changes in the system prompt
      --> log:2
       = request 2 differs from request 1 at system[0]:
         - Now: 10:00\\nOn returns, rule a is to answer wit…
         + Now: 10:01\\nOn returns, rule a is to answer wit…
       = 1 request: hit rate 0%, reachable about 84%, lost about 3,300 tokens and $0.0114
       = help: move the value to the newest user message, or fix it for the whole conversation

    Trajectory 1: 3 requests to claude-sonnet-4-6 (anthropic)
      hit rate 0%, reachable about 61%, lost about 7,200 tokens and $0.0248
      request  read  written  uncached  predicted read  miss
            1     0    3,300         0               0
            2     0    3,900         0               0  prefix/volatile-value at system[0]
            3     0    4,500         0               0  expired

    3 requests in 1 trajectory: hit rate 0%, reachable about 61%, lost about 7,200 tokens and $0.0248.
    "
  `);
});

test("long lists are cut, and --all shows them", async () => {
  const result = await traceOf([
    ...turns(14, (turn) => claude(history(turn))),
    ...[..."abcdef"].map((topic) => claude(history(0, topic), { system: prose(topic, 10) })),
  ]);
  const [short, long] = [false, true].map((all) => renderTraceText(result, { colors: NO_COLORS, all }));
  expect([short, long].map((text) => text.match(/^Trajectory/gm).length)).toEqual([5, 7]);
  expect([short, long].map((text) => /2 more requests[^]*2 trajectories/.test(text))).toEqual([true, false]);
});

test("the report leads with the three causes that cost most, and gives each other one a line", async () => {
  const changes = [
    (turn) => `Now: 10:0${turn}`,
    (turn) => `Turn ${turn}`,
    (turn) => `Run a1b2c3d${turn}`,
    (turn) => ["a b", "b a"][turn],
  ];
  const result = await traceOf([
    ...changes.flatMap((change, index) =>
      turns(2, (turn) => {
        const topic = "abcd"[index];
        return claude(history(turn, topic), { system: `${change(turn)}\n${prose(topic, 2000 * (index + 1))}` });
      }),
    ),
    ...["x", "y"].map((topic) => claude(history(0, topic))),
  ]);
  const text = renderTraceText(result, { colors: NO_COLORS, all: false }).replace(/\S*log:/g, "log:");
  expect(text.match(/^(?:\S| {2}warning).*/gm)).toMatchInlineSnapshot(`
    [
      "3 of 4 causes account for 89% of the loss, which is about 21,000 tokens and $0.0488.",
      "warning[prefix/unstable-order]: the order changes in the system prompt",
      "warning[prefix/volatile-value]: an id changes in the system prompt",
      "warning[prefix/volatile-value]: a number changes in the system prompt",
      "Other causes (--all shows them in full):",
      "  warning[prefix/volatile-value] log:2: a time changes in the system prompt; lost about 2,300 tokens and $0.0053",
      "Trajectory 4: 2 requests to claude-sonnet-5 (anthropic)",
      "Trajectory 3: 2 requests to claude-sonnet-5 (anthropic)",
      "Trajectory 2: 2 requests to claude-sonnet-5 (anthropic)",
      "Trajectory 1: 2 requests to claude-sonnet-5 (anthropic)",
      "Group 5: 2 single calls with one prompt to claude-sonnet-5 (anthropic)",
      "10 requests in 4 trajectories and 1 group of single calls: hit rate about 5%, reachable about 47%, lost about 21,000 tokens and $0.0488.",
      "No cache counts were reported for 10 requests; predictions stand in for them (~).",
    ]
  `);
  expect(renderTraceText(result, { colors: NO_COLORS, all: true }).match(/^warning/gm)).toHaveLength(4);
  expect(renderTraceHtml(result)).toContain("2 single calls with one prompt");
});

test("prompt text cannot steer a terminal", async () => {
  const text = renderTraceText(await hostile(), { colors: NO_COLORS, all: true });
  expect(text).toContain("\\u001b[2J\\u202e");
  expect(text.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\u202e]/u);
});

test("the page has a bar for each request, loads nothing, and keeps prompt text as text", async () => {
  const page = renderTraceHtml(await hostile());
  expect(page.match(/class="bar"/g)).toHaveLength(3);
  expect(page).toContain("<del>10:01</del><ins>10:02</ins> &#60;/pre&#62;&#60;script&#62;");
  expect(page).not.toMatch(/<(?:script|img|link|iframe|a)\b|url\(|@import|\u202e/);
});

test("SARIF fits the schema, and describes the causes that are no rule", async () => {
  const schema = createRequire(import.meta.url)("@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json");
  const ajv = new (schema.$schema.includes("draft-04") ? AjvDraft4 : Ajv)({ strict: false, unicodeRegExp: false });
  const validate = addFormats(ajv).compile(schema);
  const log = JSON.parse(renderTraceSarif(await clockThenPause(), manuals));
  validate(log);
  expect(validate.errors).toBeNull();
  const [{ results, tool }] = log.runs;
  const seen = results.map(({ ruleIndex, level, locations }) => [
    tool.driver.rules[ruleIndex].id,
    level,
    locations[0].physicalLocation.region.startLine,
  ]);
  expect(seen).toEqual([
    ["expired", "note", 3],
    ["prefix/volatile-value", "warning", 2],
  ]);
});

test("--output knows an earlier trace in each format", async () => {
  for (const result of [await clockThenPause(), await traceOf(turns(2, (turn) => claude(history(turn))))]) {
    const reports = [
      renderTraceText(result, { colors: NO_COLORS, all: false }),
      printableJson(result),
      renderTraceHtml(result),
      renderTraceSarif(result, manuals),
    ];
    expect(reports.filter((report) => !REPORT.isEarlier(report))).toEqual([]);
  }
});
