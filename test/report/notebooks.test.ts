import { expect, test } from "vitest";
import { scan } from "../../src/index.js";
import { renderGithub } from "../../src/report/github.js";
import { renderSarif } from "../../src/report/sarif.js";
import { BOT } from "../findings/leaky-bot.js";
import { temporaryProject } from "../temporary-project.js";
import { result } from "./sample.js";

const notebook = (source, indent) => {
  const outputs = [{ metadata: { source: ["x\n"] } }];
  const cells = [
    { cell_type: "markdown", source: ["# Bot\n", "text"] },
    { cell_type: "code", outputs, source },
  ];
  return JSON.stringify({ cells, nbformat: 4 }, null, indent);
};
const LINES = BOT.split(/(?<=\n)/);

test.each([
  ["as Jupyter saves it", notebook(LINES, 1)],
  ["with CRLF", notebook(LINES, 1).replaceAll("\n", "\r\n")],
  ["on one line", notebook(LINES)],
  ["with a cell as one string", notebook(BOT, 1)],
])("in a notebook %s, SARIF and annotations point at the code in the file", async (_, saved) => {
  const scanned = await scan({ cwd: temporaryProject({ "bot.ipynb": saved }), select: ["prefix"] });
  expect(scanned.findings).toMatchObject([{ location: { cell: 2, line: 9 } }]);
  const [{ physicalLocation, message }] = JSON.parse(renderSarif(scanned, [])).runs[0].results[0].locations;
  const { startLine, startColumn, endColumn } = physicalLocation.region;
  const region = saved.split("\n")[startLine - 1].slice(startColumn - 1, endColumn - 1);
  expect([LINES[8], BOT]).toContain(JSON.parse(`"${region}"`));
  expect(message.text).toContain("cell 2, line 9");
  expect(renderGithub(scanned)).toContain(`file=bot.ipynb,line=${startLine},`);
});

test("a skip in a cell points at no line of the file", () => {
  const skipping = result([], { skipped: [{ path: "a.ipynb", line: 3, reason: "cell 2: syntax error" }] });
  expect(renderSarif(skipping, [])).not.toContain("startLine");
  expect(renderGithub(skipping)).toContain("file=a.ipynb::");
});
