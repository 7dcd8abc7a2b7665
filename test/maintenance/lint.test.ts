import { fileURLToPath } from "node:url";
import { ESLint } from "eslint";
import { expect, test } from "vitest";

const eslint = new ESLint({ cwd: fileURLToPath(new URL("../..", import.meta.url)) });

test.each([
  ['export { writeFileSync } from "node:fs";', 1],
  ['import fs from "node:fs"; fs.rmSync("x");', 1],
  ['import { writeFile } from "node:fs/promises"; await writeFile("x", "");', 1],
  ['await import("node:fs");', 1],
  ['import { openSync } from "node:fs"; openSync("x", "w");', 1],
  ['import { openSync } from "node:fs"; openSync("x", "r");', 0],
])("outside src/files/write.ts, %s gets %i lint error", async (code, count) => {
  const [{ messages }] = await eslint.lintText(code, { filePath: "src/cli/new.ts" });
  expect(messages.map(({ message }) => message)).toEqual(Array(count).fill(expect.stringContaining("files/write.ts")));
});
