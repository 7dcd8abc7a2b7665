import { expect, test } from "vitest";
import { writeTree } from "../files/tree.js";
import { run } from "./command.js";
import { COSTLY_CODE } from "./costly-code.js";
import { clockIn, PYTHON } from "./sample.js";

test.each(Object.keys(COSTLY_CODE))("%s: the scan ends, and the rest of it stands", async (name) => {
  const cwd = writeTree({ ".git/HEAD": "", ...COSTLY_CODE[name](), "zz.py": PYTHON });
  const { stdout, ...end } = await run(cwd, "--format", "json");
  expect(end).toEqual({ status: 1, signal: null, stderr: "" });
  const { findings, skipped } = JSON.parse(stdout);
  const inPlainFile = findings.filter(({ location }) => location.path === "zz.py");
  expect(inPlainFile).toMatchObject([{ rule: "prefix/volatile-value", location: clockIn(PYTHON) }]);
  expect(skipped.filter(({ path }) => path === "zz.py")).toEqual([]);
});
