// Runs whole programs before and after `scan --fix`.
import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { command } from "../adopting/samples.js";
import { temporaryProject } from "../temporary-project.js";

const GEMINI = {
  "node_modules/@google/genai/index.js": `exports.GoogleGenAI = class {
  models = { generateContent: async () => ({ usageMetadata: JSON.parse(process.argv[2]) }) }
}`,
};
const script = (lines) => ({
  ...GEMINI,
  "app.mjs": `import { GoogleGenAI } from "@google/genai"
async function report(contents) {
  const { usageMetadata: usage } = await new GoogleGenAI({}).models.generateContent({ model: "gemini-3.5-flash", contents })
  if (!usage) return
  ${lines.join("\n  ")}
}
await report("Hello")
`,
});
const python = (lines) => ({ "docs/a.md": "A", "app.py": `${lines.join("\n")}\nprint(build_system_prompt())\n` });
const meter = (expression) => ({
  "anthropic.py": `import json, sys, types
class Anthropic:
    def __init__(self): self.messages = self
    def __getattr__(self, _): return lambda **_: types.SimpleNamespace(usage=types.SimpleNamespace(**json.loads(sys.argv[1])))
`,
  "cachelint.json": '{ "exclude": ["anthropic.py"] }',
  "app.py": `import anthropic
def report(messages):
    usage = anthropic.Anthropic().messages.create(model="claude-sonnet-5-5", messages=messages).usage
    return ${expression}
print(report([]))
`,
});

function run(cwd, files, usage = {}) {
  const [program, path] = "app.py" in files ? ["python3", "app.py"] : [process.execPath, "app.mjs"];
  return execFileSync(program, [path, JSON.stringify(usage)], {
    cwd,
    encoding: "utf8",
    stdio: "pipe",
    env: { ...process.env, FORCE_COLOR: "0" },
  }).trim();
}

test.each([
  [
    "a line after one without a semicolon",
    script([
      "const digits = []",
      "usage.cachedContentTokenCount.toFixed(0).split('').forEach((it) => digits.push(it))",
      "console.log(digits.join())",
    ]),
    "1,2",
  ],
  [
    "an iterator that goes to next()",
    python([
      "import glob",
      "def build_system_prompt():",
      "    paths = glob.iglob('docs/*.md')",
      "    next(paths)",
      "    return 'Read ' + ', '.join(paths)",
    ]),
    "Read",
  ],
  [
    "a shadowed sorted",
    python([
      "TOOLS = {'read', 'write'}",
      "def build_system_prompt(sorted=False):",
      "    return 'Use ' + ', '.join(TOOLS)",
    ]),
    expect.stringMatching(/^Use (read, write|write, read)$/),
  ],
  ["a divisor", meter("usage.input_tokens / usage.cache_read_input_tokens"), "2.0"],
])("%s is reported without a fix", async (_, files, printed) => {
  const usage = { cachedContentTokenCount: 12, input_tokens: 8, cache_read_input_tokens: 4 };
  const root = temporaryProject(files);
  const { findings } = JSON.parse((await command(root, "--format", "json", "--min-severity", "note")).stdout);
  expect(findings.length).toBeGreaterThan(0);
  expect(findings.filter(({ fix }) => fix)).toEqual([]);
  expect(run(root, files, usage)).toEqual(printed);
  expect((await command(root, "--fix", "--min-severity", "note")).stderr).toBe("Nothing to fix.\n");
  expect(run(root, files, usage)).toEqual(printed);
});

test.each([
  ["Python", meter("usage.input_tokens + usage.cache_read_input_tokens"), "cache_read_input_tokens", null],
  ["JavaScript", script(["console.log(8 + usage.cachedContentTokenCount)"]), "cachedContentTokenCount", undefined],
])(
  "a repaired sum in %s gives what it gave, and a number where the counter is missing",
  async (_, files, key, none) => {
    const root = temporaryProject(files);
    const sum = (count) => run(root, files, { input_tokens: 8, [key]: count });
    expect(sum(4)).toBe("12");
    expect((await command(root, "--fix", "--min-severity", "note")).stderr).toBe("Fixed 1 place in 1 file.\n");
    expect([sum(4), sum(none)]).toEqual(["12", "8"]);
  },
);
