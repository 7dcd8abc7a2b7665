import { expect, test } from "vitest";
import { cachelint } from "../adopting/samples.js";
import { BOT } from "../findings/leaky-bot.js";
import { temporaryProject } from "../temporary-project.js";

const LONG = "Answer with care. ".repeat(400);

async function explain(files, path, line?) {
  return (await cachelint(temporaryProject(files), "explain", line ? `${path}:${line}` : path)).stdout;
}

const claude = (system, more = "") => `from datetime import datetime
import anthropic

def ask(history):
    return anthropic.Anthropic().messages.create(model="claude-sonnet-5-5", system=${system}, messages=history${more})
`;
const marked = (text) => `[{"type": "text", "text": ${text}, "cache_control": {"type": "ephemeral"}}]`;

test("shows the provider, the parts in wire order, and where the cache ends", async () => {
  const source = claude(marked(`f"At {datetime.now():%H:%M}. ${LONG}"`), ', tools=[{"name": "find"}]');
  expect(await explain({ "app.py": source }, "app.py", 5)).toMatchInlineSnapshot(`
    "request at app.py:5
      provider  Anthropic Messages, through Anthropic SDK
      model     claude-sonnet-5-5
      sent      with a history

      part      changes   tokens  origin
      tools     constant  ~1      app.py:5  "find"
      system    constant  ~1      app.py:5  "At"
      system    per turn  ?       app.py:5  a clock, to the minute
      system    constant  ~1,800  app.py:5  ". Answer with care. Answer with care. An…"
      system                      app.py:5  marker (cache_control)
      messages  per turn  ?       app.py:4  history

      status    broken: a timestamp that changes every minute is in the system prompt, so nothing after it is cached (app.py:5)
      cache     nothing
    "
  `);
});

test("says how far a marker reaches", async () => {
  expect(await explain({ "app.py": claude(marked(`"${LONG}"`)) }, "app.py")).toContain(
    "can reach about 1,800 fixed tokens, up to the marker at app.py:5",
  );
});

test("says that an opt-in provider caches nothing without a marker", async () => {
  expect(await explain({ "app.py": claude(`"${LONG}"`) }, "app.py")).toContain("status    uncached");
});

test("shows a wrapper's request with what its callers put in", async () => {
  const files = {
    "llm.ts": `import OpenAI from "openai";
const router = new OpenAI({ baseURL: "https://openrouter.ai/api/v1" });
export const send = (turns) => router.chat.completions.create({ model: "anthropic/claude-sonnet-4.6", messages: turns });
`,
    "chat.ts": `import { send } from "./llm";
export const chat = (text) => send([{ role: "user", content: "Translate this:" }, { role: "user", content: text }]);
`,
  };
  const text = await explain(files, "llm.ts");
  expect(text).toMatch(/provider +OpenRouter/);
  expect(text).toMatch(/user +constant +~4 +chat\.ts:2 +"Translate this:"/);
});

test("does not pass control characters on", async () => {
  expect(await explain({ "app.py": claude('"\\x1b[2Jhello"') }, "app.py")).not.toContain("\x1b");
});

test("shows a request that no run laid out", async () => {
  const source = `import httpx\n\ndef send(body):\n    return httpx.post("https://api.anthropic.com/v1/messages", json=body)\n`;
  expect(await explain({ "app.py": source }, "app.py", 4)).toMatch(/^request at app.py:4\n +provider +anthropic/);
});

test("says so where it sees no request", async () => {
  expect(await explain({ "app.py": claude('"x"') }, "app.py", 1)).toContain("No request or prompt");
});

test.each([
  ["defined in the file", { "bot.py": BOT }],
  [
    "imported",
    {
      "bot.py": BOT.replace('PASSWORD = "swordfish"', "from config import PASSWORD"),
      "config.py": 'PASSWORD = "swordfish"',
    },
  ],
])("shows no secret of a prompt, be it %s or cut off", async (_, files) => {
  const shown = await explain(files, "bot.py");
  expect(shown).toContain('"********* ****');
  expect(shown).not.toMatch(/swordfish|ant-api/);
});
