// Finds what may be calls to a model, by text alone. It shares nothing with the analysis, so it also finds those that
// the analysis never sees.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

const SOURCE = /\.(py|[cm]?[jt]sx?)$/;
const LEFT_OUT =
  /(^|\/)(\.[^/]+|node_modules|venv|site-packages|dist|vendor|tests?|__tests__|__mocks__|e2e|examples?|samples?|docs?|benchmarks?)\/|(^|\/)(test_[^/]*|conftest\.py)$|[._](test|spec|d|min)\.\w+$/;
const COMMENT = /^\s*(#|\/\/|\/?\*|>>>)/;
const LONGEST_LINE = 400;

/** A line that matches `call`, in a file that matches `file`. */
const KINDS = [
  {
    kind: "sdk",
    call: /\b(completions|responses|messages)(\.with_\w+_response)?\.(create|stream|parse|tool_?[rR]unner)\b\s*[(<,]|ChatCompletion\.a?create\(/,
  },
  { kind: "sdk", call: /\.(generate_content(_stream|_async)?|generateContent(Stream)?)\(/ },
  {
    kind: "sdk",
    call: /\.(send_message(_stream|_async)?|sendMessage(Stream)?)\(/,
    file: /google.{1,3}gen(erative-?)?ai|google import genai/,
  },
  {
    kind: "sdk",
    call: /\.(converse(_stream)?|invoke_model\w*)\b\s*[(,]|new (Converse|InvokeModel)\w*Command\(/,
    file: /bedrock/i,
  },
  {
    kind: "sdk",
    call: /\.(chat|generate|chat\.(complete|stream|send|create)\w*)\(/,
    file: /(import|from|require\()\s*["']?(ollama|cohere|@?mistralai|xai_sdk|@openrouter\/sdk|llama_?index)/,
  },
  { kind: "framework", call: /\b(generate|stream)(Text|Object)\s*[(<]/, file: /["']ai["']/ },
  { kind: "framework", call: /(?<!def )\b(a?completion|a?responses)\(/, file: /litellm|any_llm/ },
  { kind: "framework", call: /(llm|model|chain|chat|\))\w*\.a?(invoke|stream)\(/i, file: /langchain|langgraph/ },
  {
    kind: "framework",
    call: /(?<!def |function )\bcreate_?(react_?|deep_?|tool_?calling_?)?agent\(/i,
    file: /langchain|langgraph|deepagents/,
  },
  {
    kind: "framework",
    call: /(?<!class )\b(Llm|Assistant|ToolLoop|Chat|Function)?Agent(\[.*\])?\(/,
    file: /pydantic_ai|from agents import|@openai\/agents|crewai|agno|strands|google.adk|@mastra|autogen|agent_framework|["']ai["']|llama_?index/,
  },
  {
    kind: "framework",
    call: /(?<![.\w]|def )(query|ClaudeSDKClient)\(/,
    file: /claude[-_](agent|code)[-_]sdk|@anthropic-ai\/claude-code/,
  },
  {
    kind: "http",
    call: /(\/chat\/completions|\/v1\/messages|\/v1\/responses|\}\/responses|:(stream)?[gG]enerateContent|(\}|11434)\/api\/(chat|generate))(["'`?]|$)/,
    file: /fetch\w*\(|\.post[(<]|\.stream\(|urlopen|\.request\(/i,
  },
];

/** Every candidate under a folder, in the order of paths and lines. */
export function modelCalls(folder) {
  const paths = readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name).slice(join(folder, "/").length).replaceAll("\\", "/"))
    .filter((path) => SOURCE.test(path) && !LEFT_OUT.test(path));
  return paths.sort().flatMap((path) => {
    const text = readFileSync(join(folder, path), "utf8");
    const kinds = KINDS.filter(({ file }) => !file || file.test(text));
    return text.split("\n").flatMap((code, index) => {
      const found = code.length <= LONGEST_LINE && !COMMENT.test(code) && kinds.find(({ call }) => call.test(code));
      return found ? { path, line: index + 1, kind: found.kind } : [];
    });
  });
}
