import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expandLong } from "../../corpus/tools/case-file.js";
import { runHere } from "../in-process.js";

export const AS_OF = "2026-12-25";

/** A clock in prompt.py that reaches a request in agent.py. */
export const CLOCK = {
  "prompt.py": expandLong(`from datetime import datetime

RULES = "@LONG@"


def header():
    return f"Now: {datetime.now()}" + RULES
`),
  "agent.py": `import anthropic
from prompt import header


def answer(history):
    system = [{"type": "text", "text": header(), "cache_control": {"type": "ephemeral"}}]
    return anthropic.Anthropic().messages.create(model="claude-sonnet-5-5", system=system, messages=history)


def unrelated():
    return 1
`,
};

/** A function that lists tools in the order of a set, which --fix repairs. */
export const unordered = (name = "ask") => `def ${name}(registry: dict, enabled: set[str], history: list):
    tools = [registry[name] for name in enabled]
    return OpenAI().chat.completions.create(model="gpt-5.5", tools=tools, messages=history)
`;
export const UNORDERED = `from openai import OpenAI\n\n${unordered()}`;

export const gate = (models) => `import anthropic

def ask(model, text, history):
    block = {"type": "text", "text": text}
    if model in ${JSON.stringify(models)}:
        block["cache_control"] = {"type": "ephemeral"}
    return anthropic.Anthropic().messages.create(model=model, system=[block], messages=history)
`;

export function edit(root, path, change) {
  writeFileSync(join(root, path), change(readFileSync(join(root, path), "utf8")));
}

export const cachelint = (cwd, name, ...args) => runHere(cwd, name, "--as-of", AS_OF, ...args);
export const command = (cwd, ...args) => cachelint(cwd, "scan", ...args);
