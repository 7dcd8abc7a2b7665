import fc from "fast-check";
import { expect, test } from "vitest";
import {
  ANTHROPIC,
  at,
  causesOf,
  claude,
  claudeUsage,
  gpt,
  groupsOf,
  history,
  jsonLines,
  POLICY,
  prose,
  requestsOf,
  traceOf,
  turns,
} from "./traffic.js";
import { trace } from "../../src/trace/trace.js";
import { temporaryProject } from "../temporary-project.js";

test("conversations are told apart in any interleaving, with or without a broken prefix", async () => {
  const order = fc.array(fc.integer({ min: 0, max: 3 }), { minLength: 1, maxLength: 16 });
  await fc.assert(
    fc.asyncProperty(order, fc.boolean(), fc.boolean(), async (speakers, hasClock, slides) => {
      const expected = new Map<number, number[]>();
      const log = speakers.map((speaker, index) => {
        const numbers = expected.get(speaker) ?? [];
        const messages = history(numbers.length, `topic ${"abcd"[speaker]}`, 30);
        expected.set(speaker, [...numbers, index + 1]);
        return gpt(slides ? messages.slice(-3) : messages, {
          system: `${hasClock ? `Now: 10:${10 + index}\n` : ""}${POLICY}`,
        });
      });
      // The conversations that end after one request share their prompt, and so are one group.
      const all = [...expected.values()];
      const singles = all.filter((numbers) => numbers.length === 1).flat();
      const groups = all.flatMap((numbers) =>
        numbers.length > 1 ? [numbers] : numbers[0] === singles[0] ? [singles] : [],
      );
      expect(groupsOf(await traceOf(log))).toEqual(groups);
    }),
    { seed: 7, numRuns: 30 },
  );
});

test("conversations that open alike are told apart by the model's answers", async () => {
  const hello = { role: "user", content: "hello" };
  const opening = (answer) => ({ request: gpt([hello]), response: { choices: [{ message: { content: answer } }] } });
  const next = (answer) => gpt([hello, { role: "assistant", content: answer }, { role: "user", content: "go on" }]);
  expect(
    groupsOf(await traceOf([opening("Hi there"), opening("Good day"), next("Hi there"), next("Good day")])),
  ).toEqual([
    [1, 3],
    [2, 4],
  ]);
});

test("a fork is a trajectory of its own, and an edited message is no rewrite", async () => {
  const edited = [...history(2).slice(0, -1), { role: "user", content: prose("something else", 300) }];
  const result = await traceOf([
    ...turns(4, (turn) => claude(history(turn))),
    claude(edited),
    claude([...edited, ...history(1, "more").slice(1)]),
  ]);
  expect(groupsOf(result)).toEqual([
    [1, 2, 3, 4],
    [5, 6],
  ]);
  expect(result.trajectories[1].forkedFrom).toBe(2);
  expect(result.causes.filter(({ severity }) => severity === "warning")).toEqual([]);
});

const ask = (topic) => ({ role: "user", content: prose(topic, 50) });
test.each([
  ["a system prompt", (topic) => claude([ask(topic)])],
  ["a system prompt with a clock", (topic, index) => gpt([ask(topic)], { system: `Now: 10:0${index}\n${POLICY}` })],
  ["worked examples", (topic) => gpt([...history(2, "examples").slice(0, -1), ask(topic)])],
  ["a template in their one message", (topic) => ({ model: "gpt-5", input: `${POLICY}\n${topic}` })],
])("single calls that share %s are one group", async (_, call) => {
  const [first, ...rest] = ["apples", "pears", "plums"].map(call);
  const others = [
    ...turns(2, (turn) => claude(history(turn))),
    { ...first, model: "gpt-4.1" },
    { model: "gpt-5", input: prose("something else", 500) },
  ];
  const result = await traceOf([first, ...others, ...rest]);
  expect(groupsOf(result)).toEqual([[1, 6, 7], [2, 3], [4], [5]]);
  expect(result.trajectories.map(({ number, kind }) => `${number} ${kind}`)).toEqual([
    "1 single-calls",
    "2 conversation",
    "3 conversation",
    "4 conversation",
  ]);
  expect(result.trajectories[0].totals.requests).toBe(3);
});

test("a single call that forks a conversation stays a fork", async () => {
  const fork = claude([...history(1).slice(0, -1), ask("plums")]);
  const result = await traceOf([...turns(3, (turn) => claude(history(turn))), claude([ask("pears")]), fork]);
  expect([groupsOf(result), result.trajectories[2].forkedFrom]).toEqual([[[1, 2, 3], [4], [5]], expect.any(Number)]);
});

test("a sub-agent between two turns disturbs neither", async () => {
  const helper = (turn) => claude(history(turn, "files"), { system: prose("searching", 2000) });
  const result = await traceOf([claude(history(0)), helper(0), helper(1), claude(history(1))]);
  expect([groupsOf(result), result.causes]).toEqual([
    [
      [1, 4],
      [2, 3],
    ],
    [],
  ]);
});

test("history that the provider keeps is followed by its id", async () => {
  const step = (turn, clock) => ({
    url: "https://api.openai.com/v1/responses",
    request: {
      model: "gpt-5",
      instructions: `Now: 10:0${clock}\n${POLICY}`,
      input: `question ${turn}`,
      previous_response_id: turn ? `resp_${turn - 1}` : undefined,
    },
    response: { id: `resp_${turn}` },
  });
  const result = await traceOf([step(0, 0), step(1, 0), step(2, 1)]);
  expect([groupsOf(result), causesOf(result)]).toEqual([[[1, 2, 3]], [undefined, undefined, "prefix/volatile-value"]]);
});

test("an Anthropic thread is one conversation, whose history the server holds", async () => {
  const step = (turn) => ({
    url: ANTHROPIC,
    request: claude(history(turn).slice(-1), {
      thread: turn ? { type: "continue", previous_message_id: `msg_${turn - 1}` } : { type: "create" },
    }),
    response: { id: `msg_${turn}`, ...claudeUsage(turn && 2700 + 600 * turn, turn ? 600 : 3300) },
  });
  const result = await traceOf(turns(3, step));
  expect([groupsOf(result), result.causes]).toEqual([[[1, 2, 3]], []]);
  expect(requestsOf(result).map(({ predicted }) => predicted.read)).toEqual([0, 3300, 3900]);
});

test.each([
  ["stored", (turn) => ({ input: `question ${turn}`, previous_interaction_id: turn ? `int_${turn - 1}` : undefined })],
  [
    "sent",
    (turn) => ({
      input: history(turn).map(({ role, content: text }) => ({
        type: role === "user" ? "user_input" : "model_output",
        content: [{ type: "text", text }],
      })),
    }),
  ],
])("Gemini Interactions are traced, with the history %s", async (_, fields) => {
  const step = (turn) => ({
    url: "https://generativelanguage.googleapis.com/v1beta/interactions",
    request: { model: "gemini-2.5-flash", system_instruction: `Now: 10:0${turn >> 1}\n${POLICY}`, ...fields(turn) },
    response: { id: `int_${turn}`, usage: { total_input_tokens: 4000, total_cached_tokens: turn === 1 ? 3900 : 0 } },
  });
  const result = await traceOf(turns(3, step));
  expect([groupsOf(result), causesOf(result)]).toEqual([[[1, 2, 3]], [undefined, undefined, "prefix/volatile-value"]]);
  expect(requestsOf(result)[1]).toMatchObject({ surface: "gemini-interactions", tokens: { read: 3900 } });
});

test("requests with times share a cache across files; files without times do not", async () => {
  const both = async (first, second) => {
    const folder = temporaryProject({ a: jsonLines([first]), b: jsonLines([second]) });
    return trace({ files: [`${folder}/a`, `${folder}/b`, `${folder}/./b`] });
  };
  const timed = await both(at(10, claude(history(1))), at(0, claude(history(0))));
  expect(requestsOf(timed).map(({ path, tokens }) => [path.at(-1), tokens.read])).toEqual([
    ["b", 0],
    ["a", 3300],
  ]);
  expect((await both(claude(history(0)), claude(history(1)))).totals).toMatchObject({ requests: 2, hitRate: 0 });
});
