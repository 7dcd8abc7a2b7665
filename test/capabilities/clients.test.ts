import colors from "picocolors";
import { expect, test } from "vitest";
import { loadTable } from "../../src/capabilities/table.js";
import { renderExplanation } from "../../src/report/explain.js";
import { open, understand } from "../../src/scan.js";
import { temporaryProject } from "../temporary-project.js";

const asOf = "2026-12-25";
const table = loadTable({ asOf });

async function expectSurface(path: string, source: string, id: string): Promise<void> {
  const { sites } = await understand(open({ cwd: temporaryProject({ [path]: source }), asOf }), path);
  const text = renderExplanation({ requests: sites.requests, rows: [] }, path, undefined, colors.createColors(false));
  expect(text).toContain(`provider  ${table.surface(id)!.name}, through`);
}

const CLAUDE = '().messages.create(model="claude-opus-4-7", messages=messages)';

test.each([
  ["anthropic", "AnthropicBedrock", CLAUDE, "bedrock-invoke"],
  ["anthropic", "AsyncAnthropicBedrockMantle", CLAUDE, "bedrock-mantle"],
  ["anthropic", "AnthropicAWS", CLAUDE, "claude-aws"],
  ["anthropic", "AnthropicGoogleCloud", CLAUDE, "claude-google-cloud"],
  ["openai", "BedrockOpenAI", '().responses.create(model="openai.gpt-6-sol", input=messages)', "bedrock-responses"],
  [
    "langchain_aws",
    "ChatAnthropicBedrock",
    '(model="us.anthropic.claude-opus-4-7").invoke([("system", "Be brief."), *messages])',
    "bedrock-invoke",
  ],
  [
    "langchain_aws",
    "ChatAnthropicMantle",
    '(model="anthropic.claude-opus-4-7").invoke([("system", "Be brief."), *messages])',
    "bedrock-mantle",
  ],
  [
    "langchain_aws",
    "ChatOpenAIMantle",
    '(model="openai.gpt-6-sol").invoke([("system", "Be brief."), *messages])',
    "bedrock-chat",
  ],
])("%s.%s chooses its surface", async (module, client, call, id) => {
  await expectSurface(
    "app.py",
    `from ${module} import ${client}\n\ndef ask(messages):\n    return ${client}${call}\n`,
    id,
  );
});

test.each([
  ["@anthropic-ai/bedrock-sdk", "AnthropicBedrockMantle", "bedrock-mantle"],
  ["@anthropic-ai/foundry-sdk", "AnthropicFoundry", "foundry-anthropic"],
  ["@anthropic-ai/aws-sdk", "AnthropicAws", "claude-aws"],
  ["@anthropic-ai/google-cloud-sdk", "AnthropicGoogleCloud", "claude-google-cloud"],
])("%s's %s chooses its surface", async (module, client, id) => {
  const call = `new ${client}().messages.create({ model: "claude-opus-4-7", messages })`;
  await expectSurface(
    "app.ts",
    `import { ${client} } from "${module}";\nexport function ask(messages) { return ${call}; }\n`,
    id,
  );
});

test("the AI SDK sends a model's plain name to Vercel's gateway", async () => {
  const call = 'generateText({ model: "anthropic/claude-sonnet-5.5", messages })';
  await expectSurface(
    "app.ts",
    `import { generateText } from "ai";\nexport function ask(messages) { return ${call}; }\n`,
    "vercel-gateway",
  );
});
