import { expect, test } from "vitest";
import { expandLong } from "../../corpus/tools/case-file.js";
import { scan } from "../../src/index.js";
import { temporaryProject } from "../temporary-project.js";

async function requestsOf(source, more = {}, name = "app.py") {
  const cwd = temporaryProject({ [name]: expandLong(source), ...more });
  return (await scan({ cwd, asOf: "2026-12-31" })).requests;
}

const USER = '{"role": "user", "content": question}';
const chat = (client, model, system = '"@LONG@"') => `import os
from datetime import datetime
from openai import OpenAI
client = OpenAI(${client})

def ask(question):
    return client.chat.completions.create(model=${model}, messages=[{"role": "system", "content": ${system}}, ${USER}])
`;
const claude = (system) => `import anthropic

def ask(question):
    return anthropic.Anthropic().messages.create(model="claude-sonnet-5-5", system=${system}, messages=[${USER}])
`;
const marked = (text) => `[{"type": "text", "text": "${text}", "cache_control": {"type": "ephemeral"}}]`;
const ROUTER = 'base_url="https://openrouter.ai/api/v1"';
const CLOCKED = chat("", '"gpt-5"', 'f"{datetime.now()} @LONG@"');

test.each([
  ["a long prompt", chat("", '"gpt-5"'), "openai cached"],
  ["a short prompt", chat("", '"gpt-5"', '"Be brief."'), "openai uncached"],
  ["a clock first", CLOCKED, "openai broken"],
  ["a marked prompt", claude(marked("@LONG@")), "anthropic cached"],
  ["a marked prompt that is too short", claude(marked("Be brief.")), "anthropic uncached"],
  ["no marker", claude('"@LONG@"'), "anthropic uncached"],
  [
    "a setting's default",
    chat('base_url=os.getenv("URL", "https://api.deepseek.com")', 'os.getenv("M")'),
    "deepseek cached",
  ],
  ["a gateway's model that needs a marker", chat(ROUTER, '"anthropic/claude-sonnet-4.6"'), "openrouter uncached"],
  ["a gateway's model that needs none", chat(ROUTER, '"openai/gpt-5"'), "openrouter cached"],
  ["Ollama's port", chat('base_url="http://localhost:11434/v1"', '"qwen3:8b"'), "ollama cached"],
  [
    "a choice of addresses",
    chat('base_url="https://api.x.ai/v1" if os.getenv("X") else "https://api.openai.com/v1"', 'os.getenv("M")'),
    "openai cached",
  ],
  [
    "a body that is posted",
    `import requests

def ask(question):
    body = {"model": "claude-sonnet-5-5", "system": ${marked("@LONG@")}, "messages": [${USER}]}
    return requests.post("https://api.anthropic.com/v1/messages", json=body)
`,
    "anthropic cached",
  ],
  [
    "an address that may be unset",
    `import os
from openai import OpenAI

class Backend:
    def __init__(self):
        self.client = OpenAI(base_url=os.getenv("URL"))

    def ask(self, model, question):
        return self.client.chat.completions.create(model=model, messages=[${USER}])
`,
    "openai uncached",
  ],
  [
    "a filled template",
    `from langchain_core.prompts import ChatPromptTemplate
from langchain_openai import ChatOpenAI
PROMPT = ChatPromptTemplate.from_messages([("system", "Be brief."), ("human", "{query}")])

def ask(query):
    return ChatOpenAI(model="gpt-5").invoke(PROMPT.format_messages(query=query))
`,
    "openai uncached",
  ],
  [
    "a body with no messages",
    `import boto3, json

def ask(model, text):
    return boto3.client("bedrock-runtime").invoke_model_with_response_stream(modelId=model, body=json.dumps({"prompt": text}))
`,
    "bedrock uncached",
  ],
  [
    "a library's call under another name",
    `from openai import OpenAI
send = lambda **options: None
send = OpenAI().chat.completions.create

def ask(question):
    return send(model="gpt-5", messages=[${USER}])
`,
    "openai uncached",
  ],
  [
    "a conversation behind a short marked prompt",
    `import anthropic

def ask(question):
    messages = [${USER}]
    for attempt in range(2):
        reply = anthropic.Anthropic().messages.create(model="claude-sonnet-5-5", system=${marked("Be brief.")}, messages=messages)
        messages.append({"role": "assistant", "content": reply.content})
        messages.append({"role": "user", "content": "Again."})
`,
    "anthropic uncached",
  ],
  [
    "a conversation",
    `from openai import OpenAI

def talk():
    messages = []
    while True:
        messages.append({"role": "user", "content": input()})
        reply = OpenAI().chat.completions.create(model="gpt-5", messages=messages)
        messages.append({"role": "assistant", "content": reply.choices[0].message.content})
`,
    "openai cached",
  ],
  [
    "a framework's default model",
    `from crewai import Agent
from tools import search

def researcher():
    return Agent(role="Researcher", goal="Find facts", backstory="@LONG@", tools=[search])
`,
    "openai cached",
  ],
  [
    "Ollama's SDK",
    `import ollama

def ask(question):
    return ollama.chat(model="qwen3:8b", messages=[{"role": "system", "content": "@LONG@"}, ${USER}])
`,
    "ollama cached",
  ],
  [
    "Ollama's own API",
    `import os, requests

def ask(question):
    return requests.post(os.environ["OLLAMA_HOST"] + "/api/generate", json={"model": "qwen3:8b", "prompt": question})
`,
    "ollama uncached",
  ],
  [
    "a model that its host does not cache",
    chat('base_url="https://api.groq.com/openai/v1"', '"qwen/qwen3-32b"'),
    "groq uncached",
  ],
  [
    "a vendor's client or a cloud's, by a setting",
    chat("", '"gpt-5"').replace(
      "client = OpenAI()",
      'from openai import AzureOpenAI\nclient = AzureOpenAI() if os.getenv("AZURE") else OpenAI(base_url=os.environ["URL"])',
    ),
    "openai cached",
  ],
  [
    "a branch for one provider",
    `import litellm

def ask(question, fast):
    model = "gemini/gemini-2.5-pro" if fast else "gpt-5"
    if "gpt" in model:
        return litellm.completion(model=model, messages=[${USER}])
`,
    "openai uncached",
  ],
  [
    "an address that is set on the module",
    `import openai
openai.base_url = "https://api.deepseek.com"

def ask(model, question):
    return openai.chat.completions.create(model=model, messages=[${USER}])
`,
    "deepseek uncached",
  ],
  [
    "a tool loop whose client is not followed, beside a caller that is",
    `from openai import OpenAI

class Backend:
    def complete(self, messages, tools=None):
        return OpenAI().chat.completions.create(model="gpt-5", messages=messages, tools=tools)

def title(question):
    return Backend().complete([{"role": "system", "content": "Give a short title for the text below, with no quotes, no full stop and no more than six words."}, ${USER}])

def step(context):
    return context.backend.complete(context.messages, tools=context.tools)
`,
    "openai cached",
  ],
])("%s", async (_, source, expected) => {
  expect((await requestsOf(source)).map(({ provider, status }) => `${provider} ${status}`)).toEqual([expected]);
});

test.each([
  ["an address", chat('base_url=os.environ["URL"]', 'os.environ["M"]')],
  ["a gateway's model", chat(ROUTER, 'os.environ["M"]')],
  ["a server on the same machine", chat('base_url="http://127.0.0.1:4000/v1"', '"gpt-5"')],
  ["a host that the table lacks", chat('base_url="https://llm.example.com/v1"', '"big-1"')],
  ["a prompt in a file that is not there", chat("", '"gpt-5"', 'open(os.environ["P"]).read()')],
])("%s is unknown, and the line that is shown settles it", async (_, source) => {
  const [before] = await requestsOf(source);
  expect(before?.status).toBe("unknown");
  const [after] = await requestsOf(source, { "cachelint.json": `{ ${before?.setting} }` });
  expect(after?.status).toBe("cached");
});

const BY_SETTINGS = chat("base_url=load().base_url", "load().model").replace("import os", "from store import load");

test.each([
  ["config.example.toml", '[llm]\nbase_url = "https://api.deepseek.com/v1"\n', "deepseek"],
  [".env.example", "LLM_BASE_URL=https://api.deepseek.com/v1\n", "deepseek"],
  ["config/default.yaml", "llm:\n  provider: openai\n  base_url: https://api.x.ai/v1\n", "xai"],
  ["settings.py", 'class Settings:\n    llm_base_url: str = "https://api.x.ai/v1"\n    model: str = ""\n', "xai"],
  ["config.yaml", "embedding:\n  base_url: https://api.x.ai/v1\n", null],
  [".env", "LLM_BASE_URL=https://api.deepseek.com/v1\n", null],
])("the address in %s", async (name, text, provider) => {
  expect((await requestsOf(BY_SETTINGS, { [name]: text }))[0]?.provider).toBe(provider);
});

test("the declared default chooses among the providers that the code can reach", async () => {
  const source = chat('base_url="https://api.x.ai/v1" if os.getenv("X") else "https://api.openai.com/v1"', "None");
  const more = { "models.py": 'DEFAULT_PROVIDER = "xai"\n', "cli.py": 'provider = given or "openai"\n' };
  expect((await requestsOf(source, more))[0]?.provider).toBe("xai");
});

const ADAPTER = `from openai import OpenAI

class OpenAIChat:
    def __init__(self, model="gpt-5", base_url=None):
        self.model, self.client = model, OpenAI(base_url=base_url)

    def reply(self, messages):
        return self.client.chat.completions.create(model=self.model, messages=messages)
`;
const TALK = `from app import OpenAIChat

def talk():
    llm, messages = OpenAIChat(), []
    while True:
        messages.append({"role": "user", "content": input()})
        messages.append({"role": "assistant", "content": llm.reply(messages).choices[0].message.content})

talk()
`;

test.each([
  [
    "adapters with default models of their own leave a base class its provider",
    ADAPTER,
    {
      "main.py": TALK,
      "others.py": `from app import OpenAIChat

class Seek(OpenAIChat):
    def __init__(
        self,
        model: str = "deepseek-chat",
    ):
        super().__init__(model, "https://api.deepseek.com")

def ask_claude(
    model: str = "claude-sonnet-5-5",
): ...

def ask_gemini(
    model: str = "gemini-2.5-pro",
): ...
`,
    },
    "openai cached",
  ],
  [
    "a client that is called after OpenAI's format goes to the declared default",
    chat('base_url="https://api.x.ai/v1" if os.getenv("X") else "https://api.openai.com/v1"', "None").replace(
      "def ask",
      "def ask_openai",
    ),
    { "models.py": 'DEFAULT_PROVIDER = "xai"\n' },
    "xai cached",
  ],
  [
    "Gemini's own API does not take OpenAI's format",
    chat('base_url="https://generativelanguage.googleapis.com/v1beta" if os.getenv("X") else None', "None"),
    {},
    "openai cached",
  ],
  [
    "Gemini's address for OpenAI's format does",
    chat('base_url="https://generativelanguage.googleapis.com/v1beta/openai/"', "None"),
    {},
    "gemini cached",
  ],
  [
    "an address that is set after the client is made",
    chat("", "None").replace("    return", '    client.base_url = "https://api.x.ai/v1"\n    return'),
    {},
    "xai cached",
  ],
  [
    "an id alone routes LiteLLM",
    `import litellm, os
from openai import AzureOpenAI

def ask(question):
    model = "gpt-5" if AzureOpenAI().api_key else "gpt-5-mini"
    return litellm.completion(model=model, messages=[${USER}])
`,
    {},
    "openai uncached",
  ],
  [
    "a request for speech",
    `from google import genai

def speak(path):
    contents = open(path).read()
    return genai.Client().models.generate_content(model="gemini-2.5-flash", contents=contents, config={"speech_config": {}})
`,
    {},
    "gemini uncached",
  ],
  [
    "a loop that asks again and keeps no answer",
    `from openai import OpenAI

def ask(question):
    messages = [{"role": "system", "content": "Answer every question in JSON, with one key for each of the cities that it names."}, ${USER}]
    for _ in range(3):
        text = OpenAI().chat.completions.create(model="gpt-5", messages=messages).choices[0].message.content
        if text.startswith("{"):
            return text
        messages.append({"role": "user", "content": "That was not JSON."})
`,
    {},
    "openai uncached",
  ],
  [
    "a loop that keeps the model's message as it came",
    `from openai import OpenAI

def talk():
    messages = [{"role": "system", "content": "Be brief."}]
    while True:
        messages.append({"role": "user", "content": input()})
        messages.append(OpenAI().chat.completions.create(model="gpt-5", messages=messages).choices[0].message)
`,
    {},
    "openai cached",
  ],
])("%s", async (_, source, more, expected) => {
  expect((await requestsOf(source, more)).map(({ provider, status }) => `${provider} ${status}`)).toEqual([expected]);
});

test("a chat service's v1/messages is no request", async () => {
  const source = `export const notify = (text) =>
  fetch("https://chat.example.com/im/v1/messages", { method: "POST", body: JSON.stringify({ text }) });
`;
  expect(await requestsOf(source, {}, "notify.js")).toEqual([]);
});

test("an adapter for any server with OpenAI's format is not taken for OpenAI's", async () => {
  const source = chat('base_url=os.getenv("URL")', 'os.getenv("M")');
  expect((await requestsOf(source, {}, "openai_compatible.py"))[0]?.provider).toBeNull();
});

test("a marker in another request of the class is not this one's", async () => {
  const source = `import anthropic

class Bot:
    def __init__(self):
        self.client, self.history = anthropic.Anthropic(), []

    def classify(self, question):
        system = ${marked("Be brief.")}
        reply = self.client.messages.create(model="claude-sonnet-5-5", system=system, messages=[${USER}])
        self.history.append({"role": "assistant", "content": str(len(system)) + reply.content[0].text})

    def chat(self):
        return self.client.messages.create(model="claude-sonnet-5-5", system="Be kind.", messages=self.history)
`;
  expect((await requestsOf(source)).map(({ status }) => status)).toEqual(["uncached", "uncached"]);
});

test("neither a silenced finding nor the configuration makes a broken request cached", async () => {
  const statusOf = async (config) =>
    (await requestsOf(CLOCKED, { "cachelint.json": JSON.stringify(config) }))[0]?.status;
  expect(await statusOf({ rules: { prefix: "off" } })).toMatch(/^un/);
  expect(await statusOf({ requests: { "*.py": { fixedTokens: 9000 } } })).toBe("broken");
});

test("a page's call of its own server is no request", async () => {
  const source = `export const send = (messages) =>
  fetch("/api/chat", { method: "POST", body: JSON.stringify({ model: "gpt-5", messages }) });
`;
  expect(await requestsOf(source, {}, "page.js")).toEqual([]);
});

test.each([
  [
    "an address that is built up elsewhere",
    `function endpoint() {
  const url = new URL("https://api.anthropic.com");
  url.pathname = "/v1/messages";
  return url.toString();
}
export const send = (body) => fetch(endpoint(), { method: "POST", body: JSON.stringify(body) });
`,
    ["6 anthropic uncached"],
  ],
  [
    "the project's own helper for HTTP",
    `const send = (url, body) => fetch(url, { method: "POST", body: JSON.stringify(body) });
export function draw(text) {
  const url = "https://api.x.ai/v1" + "/chat/completions";
  return send(url, { n: 1, messages: [{ role: "user", content: text }] });
}
`,
    ["4 xai uncached"],
  ],
  [
    "one body that two calls send",
    `const URL = "https://api.openai.com/v1/chat/completions";
const bodyOf = (content) => ({ model: "gpt-5", messages: [{ role: "user", content }] });
export const ask = (text) => fetch(URL, { method: "POST", body: JSON.stringify(bodyOf(text)) });
export const again = (text) => fetch(URL, { method: "POST", body: JSON.stringify(bodyOf(text)) });
`,
    ["3 openai uncached", "4 openai uncached"],
  ],
  [
    "an agent that keeps its library's prompt",
    `import { query } from "@anthropic-ai/claude-agent-sdk";
export const run = (prompt) => query({ prompt, options: { maxTurns: 9 } });
`,
    ["2 anthropic cached"],
  ],
  [
    "a body with one message",
    `const URL = "https://generativelanguage.googleapis.com/v1beta/models/gemini-2.5-flash:generateContent";
export const ask = (parts) => fetch(URL, { method: "POST", body: JSON.stringify({ contents: [{ parts }] }) });
export const relay = (contents) => fetch(URL, { method: "POST", body: JSON.stringify({ contents }) });
`,
    ["2 gemini uncached", "3 gemini cached"],
  ],
  [
    "a prompt that is one text",
    `import { generateText } from "ai";
import { openai } from "@ai-sdk/openai";
export const title = (input) => generateText({ model: openai("gpt-5"), system: "Give a title.", prompt: input.message });
`,
    ["3 openai uncached"],
  ],
  [
    "a count of tokens",
    `export const count = (model, messages) =>
  fetch("https://api.anthropic.com/v1/messages/count_tokens", { method: "POST", body: JSON.stringify({ model, messages }) });
`,
    [],
  ],
  ["a table of messages", "export const save = (db, text) => db.messages.create({ text });\n", []],
  [
    "the project's own method with a library's name",
    `export class Echo { generateContent(request) { return request; } }
export const relay = (providers, request) => providers.find().generateContent(request);
`,
    [],
  ],
])("%s", async (_, source, expected) => {
  const requests = await requestsOf(source, {}, "app.js");
  expect(requests.map(({ location, provider, status }) => `${location.line} ${provider} ${status}`)).toEqual(expected);
});
