// The optional check against a real model server; docs/guard.md says how to start one. It proves the protocol only.
import { expect, test } from "vitest";
import { scan } from "../../src/index.js";
import { temporaryProject } from "../temporary-project.js";
import { isolateEnvironment } from "./findings.js";
import { clockApp } from "./projects.js";

const baseUrl = process.env.CACHELINT_TEST_GUARD_URL;

isolateEnvironment();

test.skipIf(!baseUrl)("a real server takes the request and answers in the schema", { timeout: 900_000 }, async () => {
  const cwd = temporaryProject({ "day.py": clockApp("day"), "second.py": clockApp("second") });
  // A tiny model needs the schema, which is sent only without tools.
  const guard = {
    model: "local",
    baseUrl,
    maxLookups: 0,
    concurrency: 1,
    callTimeout: 400,
    timeout: 800,
    showDropped: true,
  };
  const first = await scan({ cwd, guard });
  const checks = [...first.findings, ...first.guard.droppedFindings].map((finding) => finding.guard);
  console.log(checks, first.guard.tokens);
  expect(checks).toHaveLength(2);
  expect(checks.filter(({ outcome }) => outcome === "unchecked")).toEqual([]);
  // No parameter was refused, and the second call found the instructions in the server's prompt cache.
  expect(first.guard.calls).toBe(2);
  expect(first.guard.tokens.cached).toBeGreaterThan(200);

  const second = await scan({ cwd, guard });
  expect(second).toMatchObject({ findings: first.findings, guard: { calls: 0, reused: 2 } });
});
