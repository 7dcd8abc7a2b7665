import { expect, test } from "vitest";
import { scan } from "../../src/index.js";
import { temporaryProject } from "../temporary-project.js";

const scanOf = (text: string) => scan({ cwd: temporaryProject({ "app.py": text }), minSeverity: "note" });

/** One response, which fills a record with each of these input counts. */
const withInputs = (inputs: readonly string[]): string => `
from dataclasses import dataclass
from anthropic.types import Usage

@dataclass
class Counts:
    input_tokens: int
    output_tokens: int

def variants(usage: Usage):
    fresh, read, written = usage.input_tokens, usage.cache_read_input_tokens, usage.cache_creation_input_tokens
${inputs.map((input) => `    yield Counts(${input}, usage.output_tokens)`).join("\n")}

def show(counts: Counts):
    print(counts.input_tokens + counts.output_tokens)
`;

test("a response of which a record may hold more than is kept is named", async () => {
  const four = ["fresh", "fresh + read", "fresh + written", "fresh + read + written"];
  expect((await scanOf(withInputs(four))).notices).toEqual([]);
  expect((await scanOf(withInputs([...four, "fresh - read"]))).notices).toEqual([
    expect.stringContaining("app.py:11 was followed only in part"),
  ]);
});

test("an adapter's copies of one mistake are steps of one finding", async () => {
  const method = (name: string): string => `
    def ${name}(self, history):
        usage = Anthropic().messages.create(model="claude-opus-5-5", cache_control=MARK, messages=history).usage
        return UsageMetadata(input_tokens=usage.input_tokens, output_tokens=usage.output_tokens)
`;
  const { findings } = await scanOf(`from anthropic import Anthropic
from langchain_core.messages.ai import UsageMetadata
MARK = {"type": "ephemeral"}
class Adapter:${method("ask")}${method("retry")}`);
  const flows = findings.filter(({ rule }) => rule.startsWith("accounting/")).map(({ flow }) => flow.at(-1));
  expect(flows).toMatchObject([{ label: "the same mistake again", location: { line: 11 } }]);
});
