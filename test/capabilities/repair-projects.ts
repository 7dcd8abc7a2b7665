// Programs that lack a library's option. The repair's code takes the place of what stands between « and ».
// Text between ‹ and › is there only before the repair.

const SYSTEM = '{"role": "system", "content": «PROMPT»}';
const PLAIN_SYSTEM = '{"role": "system", "content": PROMPT}';
const ASKED = '{"role": "user", "content": question}';
const CLAUDE = '"claude-sonnet-5"';
const ON_BEDROCK = '"us.anthropic.claude-sonnet-5"';
const ON_OPENROUTER = '"anthropic/claude-sonnet-5"';
const OPENROUTER = '"https://openrouter.ai/api/v1"';
const TOOL = '"name": "find", "description": PROMPT, "input_schema": {"type": "object"}';

type Files = Record<string, string>;

const python = (head: string, body: string, requirement = ""): Files => ({
  "app.py": `${head}\nPROMPT = "@LONG@"\ndef answer(question, tools, CONVERSATION_ID):\n    ${body.replaceAll("\n", "\n    ")}\n`,
  "requirements.txt": requirement,
});
const ts = (head: string, body: string, dependencies = {}): Files => ({
  "app.ts": `${head}\nconst PROMPT = "@LONG@";\nexport async function answer(question, tools, CONVERSATION_ID) {\n${body}\n}\n`,
  "package.json": JSON.stringify({ dependencies }),
});
const pythonLoop = (head: string, call: string, requirement = ""): Files =>
  python(
    head,
    `messages = [${ASKED}]\nwhile True:\n    reply = ${call}\n    messages.append({"role": "assistant", "content": reply.content})\n    messages.append({"role": "user", "content": input()})`,
    requirement,
  );
const tsLoop = (head: string, call: string, dependencies = {}): Files =>
  ts(
    head,
    `const messages = [${ASKED}];\nwhile (true) {\nconst reply = await ${call};\nmessages.push({ role: "assistant", content: reply.content }, { role: "user", content: await tools.run(reply) });\n}`,
    dependencies,
  );

const anthropicPy = "from anthropic import Anthropic, AnthropicBedrock";
const anthropicTs = 'import Anthropic from "@anthropic-ai/sdk";';
const createPy = (options: string): string => `Anthropic().messages.create(model=${CLAUDE}, ${options})`;
const createTs = (options: string): string => `new Anthropic().messages.create({ model: ${CLAUDE}, ${options} })`;
const copiedPy = '[*messages, {"role": "user", "content": [{"type": "text", "text": question, «»}]}]';
const copiedTs = '[...messages, { role: "user", content: [{ type: "text", text: question, «» }] }]';
const boto = 'import boto3\nclient = boto3.client("bedrock-runtime")';
const aws = 'import { ConverseCommand } from "@aws-sdk/client-bedrock-runtime";';
const toolSpec = '{"toolSpec": {"name": "find", "description": PROMPT}}';
const post = (url: string, body: string): string => `requests.post("${url}", json={${body}})`;
const fetched = (url: string, body: string): string =>
  `fetch("${url}", { method: "POST", body: JSON.stringify({ ${body} }) })`;
const MESSAGES_URL = "https://api.anthropic.com/v1/messages";
const RESPONSES_URL = "https://openrouter.ai/api/v1/responses";
const MISTRAL_URL = "https://api.mistral.ai/v1";
const openaiPy = (url = ""): string => `from openai import OpenAI\nclient = OpenAI(${url && `base_url=${url}`})`;
const openaiTs = (url = ""): string =>
  `import OpenAI from "openai";\nconst client = new OpenAI({ ${url && `baseURL: ${url}`} });`;
const input = `[«${PLAIN_SYSTEM}», ${ASKED}]`;
const explicit = '{"mode": "explicit"}';
const routerPy = "from openrouter import OpenRouter\nclient = OpenRouter()";
const routerTs = 'import { OpenRouter } from "@openrouter/sdk";\nconst client = new OpenRouter();';
const chainPy =
  "from langchain.agents import create_agent\nfrom langchain_anthropic import ChatAnthropic\nfrom langchain_aws import ChatBedrockConverse\nfrom langchain_openai import ChatOpenAI";
const chainTs =
  'import { createAgent } from "langchain";\nimport { ChatAnthropic } from "@langchain/anthropic";\nimport { ChatBedrockConverse } from "@langchain/aws";\nimport { ChatOpenAI } from "@langchain/openai";';
const inMessage = '[{"role": "user", "content": «PROMPT»}, {"role": "user", "content": question}]';
const llamaPy =
  "from llama_index.core.llms import ChatMessage\nfrom llama_index.core.agent.workflow import FunctionAgent\nfrom llama_index.llms.anthropic import Anthropic\nfrom llama_index.llms.bedrock_converse import BedrockConverse";
const llamaTs = 'import { Anthropic } from "@llamaindex/anthropic";';
const pydantic = (model: string, requirement = ""): Files =>
  python("from pydantic_ai import Agent", `return Agent("${model}", instructions=PROMPT, «»)`, requirement);
const strandsPy = (model: string, requirement = ""): Files =>
  python(
    "from strands import Agent\nfrom strands.models import BedrockModel\nfrom strands.models.anthropic import AnthropicModel",
    `return Agent(model=${model}, system_prompt=PROMPT, tools=tools)`,
    requirement,
  );
const strandsTs = (model: string): Files =>
  ts(
    'import { Agent, BedrockModel } from "@strands-agents/sdk";\nimport { AnthropicModel } from "@strands-agents/sdk/models/anthropic";',
    `return new Agent({ model: new ${model}, systemPrompt: PROMPT, tools });`,
  );
const agno = (module: string, model: string, tools = "", requirement = ""): Files =>
  python(
    `from agno.agent import Agent\nfrom agno.models.${module} import ${model.split("(")[0]}`,
    `return Agent(model=${model}, instructions=PROMPT, ${tools})`,
    requirement,
  );
const microsoft = (options: string): Files =>
  python(
    "from agent_framework import Agent\nfrom agent_framework.anthropic import AnthropicClient",
    `return Agent(client=AnthropicClient(model=${CLAUDE}), ${options})`,
  );
const genkitPy = (options: string): Files =>
  python(
    "from genkit import Genkit\nai = Genkit()",
    `return ai.generate(model="anthropic/claude-sonnet-5-5", ${options})`,
  );
const genkitTs = (options: string): Files =>
  ts(
    'import { anthropic } from "@genkit-ai/anthropic";\nimport { genkit } from "genkit";\nconst ai = genkit({});',
    `return ai.generate({ model: anthropic.model(${CLAUDE}), prompt: question, ${options} });`,
  );
const providers =
  'import { anthropic } from "@ai-sdk/anthropic";\nimport { bedrock } from "@ai-sdk/amazon-bedrock";\nimport { openrouter } from "@openrouter/ai-sdk-provider";';
const [viaAnthropic, viaBedrock] = [`anthropic(${CLAUDE})`, `bedrock(${ON_BEDROCK})`];
const mastra = (model: string, options: string): Files =>
  ts(`${providers}\nimport { Agent } from "@mastra/core/agent";`, `return new Agent({ model: ${model}, ${options} });`);
const aiSdk = (model: string, options: string, dependencies = {}): Files =>
  ts(
    `${providers}\nimport { generateText, stepCountIs } from "ai";`,
    `return generateText({ model: ${model}, ${options} });`,
    dependencies,
  );
const steps = "system: PROMPT, prompt: question, tools, stopWhen: stepCountIs(9), «»";
const either = `tools ? ${viaAnthropic} : ${viaBedrock}`;
const markedFor = (option: string): string =>
  `messages: [{ role: "system", content: PROMPT, providerOptions: { ${option}, «» } }, ${ASKED}]`;

export const PROJECTS: Record<string, Files> = {
  "Anthropic, system, Python": python(anthropicPy, createPy(`system=«PROMPT», messages=[${ASKED}]`)),
  "Anthropic, system, TypeScript": ts(anthropicTs, createTs(`system: «PROMPT», messages: [${ASKED}]`)),
  "Anthropic, message": python(anthropicPy, createPy(`messages=${inMessage}`)),
  "Anthropic, tools, Python": python(anthropicPy, createPy(`tools=[{${TOOL}, «»}], messages=[${ASKED}]`)),
  "Anthropic, tools, TypeScript": ts(anthropicTs, createTs(`tools: [{${TOOL}, «»}], messages: [${ASKED}]`)),
  "Anthropic, loop, Python": pythonLoop(anthropicPy, createPy("system=PROMPT, messages=messages, «»")),
  "Anthropic, loop, TypeScript": tsLoop(anthropicTs, createTs("system: PROMPT, messages, «»")),
  "Anthropic before the top-level option, Python": pythonLoop(
    anthropicPy,
    createPy(`system=PROMPT, messages=${copiedPy}`),
    "anthropic==0.82.0",
  ),
  "Anthropic before the top-level option, TypeScript": tsLoop(
    anthropicTs,
    createTs(`system: PROMPT, messages: ${copiedTs}`),
    { "@anthropic-ai/sdk": "0.77.0" },
  ),
  "Anthropic on Bedrock, loop": pythonLoop(
    anthropicPy,
    `AnthropicBedrock().messages.create(model="us.anthropic.claude-opus-4-6-v1", system=PROMPT, messages=${copiedPy})`,
  ),

  "Converse, system, Python": python(
    boto,
    `client.converse(modelId=${ON_BEDROCK}, system=[{"text": PROMPT}, «»], messages=[${ASKED}])`,
  ),
  "Converse, system, TypeScript": ts(
    aws,
    `new ConverseCommand({ modelId: ${ON_BEDROCK}, system: [{ text: PROMPT }, «»], messages: [${ASKED}] })`,
  ),
  "Converse, tools, Python": python(
    boto,
    `client.converse(modelId=${ON_BEDROCK}, toolConfig={"tools": [${toolSpec}, «»]}, messages=[${ASKED}])`,
  ),
  "Converse, tools, TypeScript": ts(
    aws,
    `new ConverseCommand({ modelId: ${ON_BEDROCK}, toolConfig: { tools: [${toolSpec}, «»] }, messages: [${ASKED}] })`,
  ),
  "Converse, loop, Python": pythonLoop(
    boto,
    `client.converse(modelId=${ON_BEDROCK}, system=[{"text": PROMPT}], messages=[*messages, {"role": "user", "content": [{"text": question}, «»]}])`,
  ),
  "Converse, loop, TypeScript": tsLoop(
    aws,
    `tools.send(new ConverseCommand({ modelId: ${ON_BEDROCK}, system: [{ text: PROMPT }], messages: [...messages, { role: "user", content: [{ text: question }, «»] }] }))`,
  ),

  "HTTP, loop, Python": pythonLoop(
    "import requests",
    post(MESSAGES_URL, `"model": ${CLAUDE}, "system": PROMPT, "messages": messages, «»`),
  ),
  "HTTP, loop, TypeScript": tsLoop("", fetched(MESSAGES_URL, `model: ${CLAUDE}, system: PROMPT, messages, «»`)),
  "HTTP, Responses, Python": python(
    "import requests",
    post(RESPONSES_URL, `"model": ${ON_OPENROUTER}, "instructions": "Hi.", "input": ${input}`),
  ),
  "HTTP, Responses, TypeScript": ts(
    "",
    fetched(RESPONSES_URL, `model: ${ON_OPENROUTER}, instructions: "Hi.", input: ${input}`),
  ),
  "HTTP, key, Python": pythonLoop(
    "import requests",
    post(`${MISTRAL_URL}/chat/completions`, '"model": "mistral-large-latest", "messages": messages, «»'),
  ),
  "HTTP, key, TypeScript": tsLoop(
    "",
    fetched(`${MISTRAL_URL}/chat/completions`, 'model: "mistral-large-latest", messages, «»'),
  ),

  "OpenAI to OpenRouter, system": python(
    openaiPy(OPENROUTER),
    `client.chat.completions.create(model=${ON_OPENROUTER}, messages=[${SYSTEM}, ${ASKED}])`,
  ),
  "OpenAI to OpenRouter, loop, Python": pythonLoop(
    openaiPy(OPENROUTER),
    `client.chat.completions.create(model=${ON_OPENROUTER}, messages=messages, «»)`,
  ),
  "OpenAI to OpenRouter, loop, TypeScript": tsLoop(
    openaiTs(OPENROUTER),
    `client.chat.completions.create({ model: ${ON_OPENROUTER}, messages, «» })`,
  ),
  "OpenAI to OpenRouter, Responses, Python": python(
    openaiPy(OPENROUTER),
    `client.responses.create(model=${ON_OPENROUTER}, input=${input})`,
  ),
  "OpenAI to OpenRouter, Responses, TypeScript": ts(
    openaiTs(OPENROUTER),
    `client.responses.create({ model: ${ON_OPENROUTER}, input: ${input} })`,
  ),
  "OpenAI, explicit Responses, Python": python(
    openaiPy(),
    `client.responses.create(model="gpt-5.6", prompt_cache_options=${explicit}, input=${input})`,
  ),
  "OpenAI, explicit Responses, TypeScript": ts(
    openaiTs(),
    `client.responses.create({ model: "gpt-5.6", prompt_cache_options: ${explicit}, input: ${input} })`,
  ),
  "OpenAI, explicit Chat, Python": python(
    openaiPy(),
    `client.chat.completions.create(model="gpt-5.6", prompt_cache_options=${explicit}, messages=[${SYSTEM}, ${ASKED}])`,
  ),
  "OpenAI, explicit Chat, TypeScript": ts(
    openaiTs(),
    `client.chat.completions.create({ model: "gpt-5.6", prompt_cache_options: ${explicit}, messages: [${SYSTEM}, ${ASKED}] })`,
  ),
  "OpenAI, usage, Python": python(
    openaiPy(),
    `for chunk in client.chat.completions.create(model="gpt-5.4", messages=[${ASKED}], stream=True, «»):\n    if chunk.usage:\n        print(chunk.usage.prompt_tokens)`,
  ),
  "OpenAI, usage, TypeScript": ts(
    openaiTs(),
    `for await (const chunk of await client.chat.completions.create({ model: "gpt-5.4", messages: [${ASKED}], stream: true, «» }))\n  if (chunk.usage) console.log(chunk.usage.prompt_tokens);`,
  ),
  "OpenAI to Mistral, key, Python": pythonLoop(
    openaiPy(`"${MISTRAL_URL}"`),
    'client.chat.completions.create(model="mistral-large-latest", messages=messages, «»)',
  ),
  "OpenAI to Mistral, key, TypeScript": tsLoop(
    openaiTs(`"${MISTRAL_URL}"`),
    'client.chat.completions.create({ model: "mistral-large-latest", messages, «» })',
  ),

  "OpenRouter, system, Python": python(
    routerPy,
    `client.chat.send(model=${ON_OPENROUTER}, messages=[${SYSTEM}, ${ASKED}])`,
  ),
  "OpenRouter, system, TypeScript": ts(
    routerTs,
    `client.chat.send({ chatRequest: { model: ${ON_OPENROUTER}, messages: [${SYSTEM}, ${ASKED}] } })`,
  ),
  "OpenRouter, loop, Python": pythonLoop(routerPy, `client.chat.send(model=${ON_OPENROUTER}, messages=messages, «»)`),
  "OpenRouter, loop, TypeScript": tsLoop(
    routerTs,
    `client.chat.send({ chatRequest: { model: ${ON_OPENROUTER}, messages, «» } })`,
  ),
  "OpenRouter, Responses, Python": python(routerPy, `client.responses.send(model=${ON_OPENROUTER}, input=${input})`),
  "OpenRouter, Responses, TypeScript": ts(routerTs, `client.callModel({ model: ${ON_OPENROUTER}, input: ${input} })`),

  "LiteLLM, system": python(
    "import litellm",
    `litellm.completion(model=${CLAUDE}, messages=[${PLAIN_SYSTEM}, ${ASKED}], «»)`,
  ),
  "LiteLLM, loop": pythonLoop("import litellm", `litellm.completion(model=${CLAUDE}, messages=messages, «»)`),
  "any-llm, system": python(
    "from any_llm import completion",
    `completion(model="anthropic:claude-sonnet-5", messages=[${SYSTEM}, ${ASKED}])`,
  ),
  "any-llm, loop": pythonLoop(
    "from any_llm import completion",
    'completion(model="anthropic:claude-sonnet-5", messages=messages, «»)',
  ),
  Instructor: python(
    'import instructor\nclient = instructor.from_provider("anthropic/claude-sonnet-5-5")',
    `client.create(messages=[${SYSTEM}, ${ASKED}])`,
  ),

  "LangChain, agent, Python": python(
    chainPy,
    `return create_agent(ChatAnthropic(model=${CLAUDE}), tools, system_prompt=PROMPT, «»)`,
  ),
  "LangChain, agent, TypeScript": ts(
    chainTs,
    `return createAgent({ model: new ChatAnthropic({ model: ${CLAUDE} }), tools, systemPrompt: PROMPT, «» });`,
  ),
  "LangChain, Bedrock agent, Python": python(
    chainPy,
    `return create_agent(ChatBedrockConverse(model=${ON_BEDROCK}), tools, system_prompt=PROMPT, «»)`,
  ),
  "LangChain, Bedrock agent, TypeScript": ts(
    chainTs,
    `return createAgent({ model: new ChatBedrockConverse({ model: ${ON_BEDROCK} }), tools, systemPrompt: PROMPT, «» });`,
  ),
  "LangChain, loop, Python": pythonLoop(chainPy, `ChatAnthropic(model=${CLAUDE}, «»).invoke(messages)`),
  "LangChain, loop, TypeScript": tsLoop(chainTs, `new ChatAnthropic({ model: ${CLAUDE}, «» }).invoke(messages)`),
  "LangChain, OpenRouter loop, Python": pythonLoop(
    chainPy,
    `ChatOpenAI(model=${ON_OPENROUTER}, base_url=${OPENROUTER}, «»).invoke(messages)`,
  ),
  "LangChain, OpenRouter loop, TypeScript": tsLoop(
    chainTs,
    `new ChatOpenAI({ model: ${ON_OPENROUTER}, configuration: { baseURL: ${OPENROUTER} }, «» }).invoke(messages)`,
  ),
  "LangChain, Bedrock loop, Python": pythonLoop(
    chainPy,
    `ChatBedrockConverse(model=${ON_BEDROCK}).invoke(messages, «»)`,
  ),
  "LangChain, Bedrock loop, TypeScript": tsLoop(
    chainTs,
    `new ChatBedrockConverse({ model: ${ON_BEDROCK} }).invoke(messages, { «» })`,
  ),
  "LangChain, system, Python": python(chainPy, `ChatAnthropic(model=${CLAUDE}).invoke(${input})`),
  "LangChain, system, TypeScript": ts(chainTs, `new ChatAnthropic({ model: ${CLAUDE} }).invoke(${input})`),
  "LangChain, Bedrock system, Python": python(chainPy, `ChatBedrockConverse(model=${ON_BEDROCK}).invoke(${input})`),
  "LangChain, Bedrock system, TypeScript": ts(
    chainTs,
    `new ChatBedrockConverse({ model: ${ON_BEDROCK} }).invoke(${input})`,
  ),
  "LangChain, message, Python": python(chainPy, `ChatAnthropic(model=${CLAUDE}).invoke(${inMessage})`),
  "LangChain, message, TypeScript": ts(chainTs, `new ChatAnthropic({ model: ${CLAUDE} }).invoke(${inMessage})`),
  "LangChain, Bedrock message, Python": python(
    chainPy,
    `ChatBedrockConverse(model=${ON_BEDROCK}).invoke(${inMessage})`,
  ),
  "LangChain, Bedrock message, TypeScript": ts(
    chainTs,
    `new ChatBedrockConverse({ model: ${ON_BEDROCK} }).invoke(${inMessage})`,
  ),

  "LlamaIndex, Bedrock": python(
    llamaPy,
    `return FunctionAgent(llm=BedrockConverse(model=${ON_BEDROCK}, «»), tools=tools, system_prompt=PROMPT)`,
  ),
  "LlamaIndex, agent": python(
    llamaPy,
    `return FunctionAgent(llm=Anthropic(model=${CLAUDE}, «»), tools=tools, system_prompt=PROMPT)`,
  ),
  "LlamaIndex, system, Python": python(
    llamaPy,
    `Anthropic(model=${CLAUDE}).chat([«ChatMessage(role="system", content=PROMPT)», ChatMessage(role="user", content=question)])`,
  ),
  "LlamaIndex, system, TypeScript": ts(llamaTs, `new Anthropic({ model: ${CLAUDE} }).chat({ messages: ${input} })`),
  "LlamaIndex, loop, TypeScript": tsLoop(llamaTs, `new Anthropic({ model: ${CLAUDE}, «» }).chat({ messages })`),

  "Pydantic AI, Anthropic": pydantic("anthropic:claude-sonnet-5"),
  "Pydantic AI, Bedrock": pydantic("bedrock:us.anthropic.claude-sonnet-5"),
  "Pydantic AI, OpenRouter": pydantic("openrouter:anthropic/claude-sonnet-5"),
  "Strands, Bedrock, Python": strandsPy(`BedrockModel(model_id=${ON_BEDROCK}, «»)`),
  "Strands, Anthropic, Python": strandsPy(`AnthropicModel(model_id=${CLAUDE}, «»)`),
  "Strands before its option": strandsPy(`AnthropicModel(model_id=${CLAUDE}, «»)`, "strands-agents==1.40.0"),
  "Strands, Bedrock, TypeScript": strandsTs(`BedrockModel({ modelId: ${ON_BEDROCK}, «» })`),
  "Strands, Anthropic, TypeScript": strandsTs(`AnthropicModel({ modelId: ${CLAUDE}, «» })`),
  "Agno, system": agno("anthropic", `Claude(id=${CLAUDE}, «»)`),
  "Agno, older than the check": agno("anthropic", `Claude(id=${CLAUDE}, «»)`, "", "agno==2.1.0"),
  "Agno, tools": agno("anthropic", `Claude(id=${CLAUDE}, «»)`, "tools=tools"),
  "Agno, Bedrock": agno("aws", `Claude(id=${ON_BEDROCK}, «»)`),
  "Agno, OpenRouter": agno("openrouter", `OpenRouter(id=${ON_OPENROUTER}, «»)`),
  "Google ADK": python(
    "from google.adk.agents import Agent\nfrom google.adk.apps import App\nfrom google.adk.models.lite_llm import LiteLlm",
    'return App(name="desk", root_agent=Agent(name="desk", model=LiteLlm(model="anthropic/claude-sonnet-5-5"), instruction=PROMPT), «»)',
  ),
  "Microsoft Agent Framework, system": microsoft("«instructions=PROMPT»"),
  "Microsoft Agent Framework, tools": microsoft("instructions=PROMPT, tools=tools, «»"),
  "Genkit, system, Python": genkitPy("‹system=PROMPT, ›prompt=[«question», question]"),
  "Genkit, tools, Python": genkitPy("system=PROMPT, prompt=question, tools=tools, «»"),
  "Genkit, system, TypeScript": genkitTs("system: «PROMPT»"),
  "Genkit, tools, TypeScript": genkitTs("system: PROMPT, tools, «»"),
  Pipecat: python(
    "from pipecat.services.anthropic.llm import AnthropicLLMService",
    `return AnthropicLLMService(settings=AnthropicLLMService.Settings(model=${CLAUDE}, system_instruction=PROMPT, «»))`,
  ),
  "OpenAI Agents, Python": python(
    "from agents import Agent\nfrom agents.extensions.models.litellm_model import LitellmModel",
    'return Agent(name="desk", model=LitellmModel(model="anthropic/claude-sonnet-5-5"), instructions=PROMPT, «»)',
  ),

  "Mastra, system": mastra('"anthropic/claude-sonnet-5-5"', "instructions: «PROMPT»"),
  "Mastra, tools": mastra(viaAnthropic, "instructions: PROMPT, tools, «»"),
  "Mastra, Bedrock": mastra(viaBedrock, "instructions: «PROMPT»"),
  "AI SDK, gateway": aiSdk(ON_OPENROUTER, steps),
  "AI SDK, OpenRouter steps": aiSdk(`openrouter(${ON_OPENROUTER})`, steps),
  "AI SDK, Bedrock steps": aiSdk(viaBedrock, steps),
  "AI SDK, steps": aiSdk(viaAnthropic, steps),
  "AI SDK 5, steps": aiSdk(viaAnthropic, steps, { ai: "5.0.0", "@ai-sdk/anthropic": "2.0.0" }),
  "AI SDK, system": aiSdk(viaAnthropic, "system: «PROMPT», prompt: question"),
  "AI SDK 5, system": aiSdk(viaAnthropic, `messages: ${input}`, { ai: "5.0.0" }),
  "AI SDK, message": aiSdk(
    viaAnthropic,
    'messages: [{ role: "user", content: [«{ type: "text", text: PROMPT }», { type: "text", text: question }] }]',
  ),
  "AI SDK, Bedrock system": aiSdk(viaBedrock, "system: «PROMPT», prompt: question"),
  "AI SDK 5, Bedrock system": aiSdk(viaBedrock, `messages: ${input}`, { ai: "5.0.0" }),
  "AI SDK, Bedrock message": aiSdk(viaBedrock, `messages: [{ role: "user", content: PROMPT, «» }, ${ASKED}]`),
  "AI SDK, Bedrock beside Anthropic": aiSdk(either, markedFor('anthropic: { cacheControl: { type: "ephemeral" } }')),
  "AI SDK, Anthropic beside Bedrock": aiSdk(either, markedFor('bedrock: { cachePoint: { type: "default" } }')),
};
