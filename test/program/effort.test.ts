import { execFileSync } from "node:child_process";
import { buildSync } from "esbuild";
import { expect, test } from "vitest";

const SCRIPT = `
import { attempt } from "./effort.js";
import { memo } from "./memo.js";
const fill = (count) => {
  const kept = new Map();
  for (let key = 0; key < count; key++) memo(kept, key, () => [key, key, key, key, {}]);
  return kept.size;
};
console.log(attempt(() => fill(Infinity), console.log));
console.log(attempt(() => fill(100_000), console.log));
`;

test("work that would fill the heap is given up, and the next work is done", () => {
  const stdin = { contents: SCRIPT, resolveDir: "src/program" };
  const input = buildSync({ stdin, bundle: true, platform: "node", write: false }).outputFiles[0].text;
  const printed = execFileSync(process.execPath, ["--max-old-space-size=256"], { input, encoding: "utf8" });
  expect(printed).toMatch(/^too large for the memory that Node has\n.*undefined.*\n.*100000.*\n$/);
});
