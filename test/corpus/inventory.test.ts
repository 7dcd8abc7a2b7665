import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../package.js";
import { temporaryProject } from "../temporary-project.js";

const run = (cwd, ...args) =>
  spawnSync(process.execPath, [join(ROOT, "corpus/tools/inventory.js"), ...args], { cwd, encoding: "utf8" });

test("the sample is seeded, holds no comment or test, and is capped for each project", () => {
  const call = "client.messages.create(**body)\n";
  const cwd = temporaryProject({ "one/a.py": call.repeat(20), "two/b.py": `# ${call}${call}`, "two/tests/c.py": call });
  const { stdout } = run(cwd, "sample", "one", "two");
  const places = stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(places).toHaveLength(6);
  expect(places.filter(({ project }) => project === "two")).toEqual([{ project: "two", path: "b.py", line: 2 }]);
  expect(run(cwd, "sample", "two", "one").stdout).toBe(stdout);
  expect(run(cwd, "sample", "one", "two", "--seed", "2").stdout).not.toBe(stdout);
});

test("a request that is unseen or unknown counts against the inventory", () => {
  const row = (line, provider, status) => ({ location: { path: "a.py", line, endLine: line + 1 }, provider, status });
  const label = (line, more = {}) =>
    JSON.stringify({
      project: "one",
      path: "a.py",
      line,
      isRequest: true,
      providers: ["openai"],
      status: "cached",
      ...more,
    });
  const requests = [
    row(10, "openai", "cached"),
    row(20, "groq", "cached"),
    row(30, "openai", "uncached"),
    row(40, "openai", "unknown"),
  ];
  const labels = [
    label(1, { isRequest: false }),
    label(2, { places: [{ path: "a.py", line: 11 }] }),
    ...[20, 30, 40, 50].map((it) => label(it)),
  ];
  const cwd = temporaryProject({ "one.json": JSON.stringify({ requests }), "labels.jsonl": labels.join("\n") });
  const score = (size) => run(cwd, "score", "labels.jsonl", "--reports", ".", "--size", size);
  expect(score("5").stdout).toMatch(/Known: 3 of 5\. Right: 1 of 3\.\n$/);
  expect(score("6")).toMatchObject({ status: 1, stderr: expect.stringContaining("only 5") });
});
