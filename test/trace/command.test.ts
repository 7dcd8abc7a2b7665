import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { runHere } from "../in-process.js";
import { temporaryProject } from "../temporary-project.js";
import { ROOT } from "../package.js";
import { cachelint } from "./command.js";
import { claude, claudeUsage, history, jsonLines, POLICY, turns } from "./traffic.js";

describe("trace", () => {
  const REPORTED = turns(4, (turn) => ({ request: claude(history(turn)), response: claudeUsage(3200, 800) }));
  const FILES = {
    "good.jsonl": jsonLines(turns(4, (turn) => claude(history(turn)))),
    "clock.jsonl": jsonLines(turns(4, (turn) => claude(history(turn), { system: `Now: 10:0${turn}\n${POLICY}` }))),
    "torn.jsonl": `${jsonLines([claude(history(0))])}{"messages": [\n`,
    "reported.jsonl": jsonLines(REPORTED),
    "garbled.jsonl": jsonLines([...REPORTED.slice(0, 3), { ...REPORTED[3], response: "<html>" }]),
    "untimely.jsonl": jsonLines([...REPORTED, { ...REPORTED[0], time: "Tuesday" }]),
    "agent.py": "x = 1\n",
    "empty.jsonl": "",
    "folder/x": "",
  };

  test.each([
    ["good.jsonl", 0, "4 requests in 1 trajectory: hit rate about 69%, nothing lost."],
    ["clock.jsonl", 1, "warning[prefix/volatile-value]: a time changes in the system prompt"],
    ["reported.jsonl --min-hit-rate 0.8", 0, "hit rate 80%"],
    ["reported.jsonl --min-hit-rate 0.81", 1, "The hit rate of 80% is below the minimum of 81%."],
    ["good.jsonl --min-hit-rate 0.6", 2, "reported reads come to 0%, and there are no cache counts for 4 requests"],
    ["garbled.jsonl --min-hit-rate 0.7", 2, "no cache counts for 1 request"],
    ["garbled.jsonl --min-hit-rate 0.5", 0, "hit rate about"],
    ["untimely.jsonl --min-hit-rate 0.5", 2, 'skipped (untimely.jsonl:5: "time" is "Tuesday"'],
    ["good.jsonl --min-hit-rate 70%", 1, "The hit rate of 69.64% is below the minimum of 70%."],
    ["clock.jsonl --min-hit-rate 0", 0, "warning["],
    ["clock.jsonl --format json", 1, '"version": 1'],
    ["clock.jsonl --format html --output report.html", 1, "4 requests in 1 trajectory"],
    ["torn.jsonl", 0, "skipped torn.jsonl:2: not valid JSON"],
    ["torn.jsonl --strict", 2, "torn.jsonl:2"],
    ["good.jsonl --min-hit-rate 80", 2, "such as 80%"],
    ["good.jsonl --output good.jsonl", 2, "would overwrite the input"],
    ["good.jsonl --output agent.py", 2, "source file"],
    ["good.jsonl --source nowhere", 2, "nowhere"],
    ["empty.jsonl", 2, "the input is empty"],
    ["missing.jsonl", 2, "cannot read missing.jsonl"],
    ["folder", 2, "is a folder"],
  ])("%s exits %i", async (args, code, text) => {
    const { status, stdout, stderr } = await runHere(temporaryProject(FILES), "trace", ...args.split(" "));
    expect([status, stdout + stderr]).toEqual([code, expect.stringContaining(text)]);
  });

  test("reads standard input", async () => {
    const run = cachelint(temporaryProject({}), ["trace", "-"]);
    run.child.stdin.end(FILES["clock.jsonl"]);
    expect((await run).stdout).toContain("--> -:4");
  });

  test("--source names the line of the worked example, and confirms the finding there", async () => {
    const system = (turn) =>
      `Time now: 10:41:0${turn}\n\n${readFileSync(join(ROOT, "examples/clock/policy.md"), "utf8")}`;
    const log = turns(3, (turn) => ({
      model: "smollm2",
      messages: [{ role: "system", content: system(turn) }, ...history(turn)],
    }));
    const response = { timings: { cache_n: 8, prompt_n: 1000 } };
    const path = join(temporaryProject({ log: jsonLines(log.map((request) => ({ request, response }))) }), "log");
    const { stdout } = await cachelint(ROOT, ["trace", path, "--source", "examples/clock/broken"]);
    expect(stdout).toContain("--> examples/clock/broken/agent.py:15:");
    expect(stdout).toContain("confirmed  prefix/volatile-value  examples/clock/broken/agent.py:15:");
  });
});
