import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { expandLong } from "../../corpus/tools/case-file.js";
import { PRICE_LIST } from "../../src/prices.js";
import { cachelint } from "../adopting/samples.js";
import { BOT } from "../findings/leaky-bot.js";
import { ROOT } from "../package.js";
import { temporaryProject } from "../temporary-project.js";

const FORMATS = ["text", "json", "markdown", "html"];

const claude = (text, model = '"claude-sonnet-4-5"') =>
  expandLong(`from datetime import datetime
import anthropic

def ask(question):
    system = [{"type": "text", "text": ${text}, "cache_control": {"type": "ephemeral"}}]
    return anthropic.Anthropic().messages.create(model=${model}, system=system, messages=[{"role": "user", "content": question}])
`);
const CLOCK = 'f"{datetime.now()} @LONG@"';
const FILES = { "cachelint.json": "{}", "app/good.py": claude('"@LONG@"'), "lib/clock.py": claude(CLOCK) };

const json = async (cwd, ...args) => JSON.parse((await cachelint(cwd, ...args, "--format", "json")).stdout);
const places = ({ requests }) => requests.map(({ status, location }) => `${status} ${location.path}:${location.line}`);

test("the whole project is listed by default, the broken requests first", async () => {
  const { status, stdout } = await cachelint(temporaryProject(FILES), "explain");
  expect(status).toBe(0);
  expect(stdout).toMatch(
    /^status .*\nbroken +lib\/clock.py:6 +anthropic +claude-sonnet-4-5 .*\n.*\ncached +app\/good.py:6 /,
  );
  expect(stdout).toMatch(/\n2 requests: 1 broken, 1 cached\.\n$/);
});

test("paths choose the rows, and are given from the root", async () => {
  const root = temporaryProject(FILES);
  for (const args of [["app"], ["app/good.py:6"], ["--exclude", "lib"]])
    expect(places(await json(root, "explain", ...args))).toEqual(["cached app/good.py:6"]);
  expect(places(await json(join(root, "app"), "explain"))).toEqual(["cached app/good.py:6"]);
  expect(places(await json(root, "explain", "app/good.py:1"))).toEqual([]);
});

test("a scan has the same rows whatever it reports, and ends with their counts", async () => {
  const root = temporaryProject(FILES);
  const { requests } = await json(root, "explain");
  expect(requests).toHaveLength(2);
  expect(requests).toMatchObject((await json(root, "scan")).requests);
  await cachelint(root, "scan", "--baseline", "old.json", "--update-baseline");
  for (const flags of [
    ["--baseline", "old.json"],
    ["--min-severity", "error"],
    ["--select", "accounting"],
  ])
    expect((await cachelint(root, "scan", ...flags)).stdout).toMatch(
      /No findings[^]*\n2 requests: 1 broken, 1 cached .*\n$/,
    );
});

test("the parts say how far the cache reaches", async () => {
  const reached = ({ parts }) => parts.filter(({ isCached }) => isCached).map(({ kind }) => kind);
  expect((await json(temporaryProject(FILES), "explain")).requests.map(reached)).toEqual([[], ["text", "marker"]]);
});

test.each(FORMATS)("%s replaces its own report and no other file, and shows no secret", async (format) => {
  const root = temporaryProject({ "bot.py": BOT, "notes.txt": "mine" });
  const write = async (file) => (await cachelint(root, "explain", "--format", format, "--output", file)).status;
  expect([await write("out"), await write("out"), await write("notes.txt")]).toEqual([0, 0, 2]);
  const report = readFileSync(join(root, "out"), "utf8");
  expect(report).toContain("bot.py");
  expect(report).not.toMatch(/swordfish|ant-api/);
});

test("scanned text stays text", async () => {
  const root = temporaryProject({ "a|b&c.py": claude('"\\x1b[2J\\"><script>x</script> @LONG@"', '"claude-9|<b>x"') });
  const [text, data, markdown, html] = await FORMATS.reduce(
    async (all, format) => [...(await all), (await cachelint(root, "explain", "--format", format)).stdout],
    Promise.resolve<string[]>([]),
  );
  expect([text, data, markdown, html].join("")).not.toContain("\x1b");
  expect(html).toContain("&#34;&#62;&#60;script&#62;");
  expect(html).not.toMatch(/<script|<b>x|https?:|\bsrc=|\bhref=/);
  const row = markdown?.split("\n").find((line) => line.includes("c.py"));
  expect(row?.split(/(?<!\\)\|/)).toHaveLength(8);
});

test("a finding costs its lost tokens, written instead of read", async () => {
  const root = temporaryProject({ "app.py": claude(CLOCK) });
  const [{ tokensLost, cost }] = (await json(root, "scan")).findings;
  // Claude Sonnet 4.5 writes at $3.75 and reads at $0.30 for a million tokens.
  expect(cost.usdPer1000Requests).toBeCloseTo((tokensLost * 3.45) / 1000, 1);
  expect((await cachelint(root, "scan")).stdout).toMatch(
    /\$\d+ per 1,000 requests \(claude-sonnet-4-5\S*, list price of \d{4}-/,
  );
});

test("a finding has no cost where the model is not known", async () => {
  const [finding] = (await json(temporaryProject({ "app.py": claude(CLOCK, "question.model") }), "scan")).findings;
  expect(finding.tokensLost).toBeGreaterThan(0);
  expect(finding.cost).toBeUndefined();
});

test("the price list's date is that of the pinned version", () => {
  const { dependencies } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
  expect(dependencies["@pydantic/genai-prices"]).toBe(PRICE_LIST.version);
});
