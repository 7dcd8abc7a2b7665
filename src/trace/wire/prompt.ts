// A request of any wire format as a list of blocks, with its markers set apart from the content.
import type { Section } from "../../capabilities/types.js";
import { isObject, listAt, stringAt, valueAt, type JsonObject } from "../json.js";
import { contentOf, MARKER_KEYS, type Content } from "./content.js";
import type { WireFormat } from "./format.js";
import { callIdOf } from "./reply.js";

export interface Marker {
  readonly ttl: string | undefined;
}

export interface Part extends Content {
  readonly section: Section;
  /** `assistant` for whatever the model wrote. */
  readonly role: string;
  /** Where it stands in the request, such as `messages[2].content[0]`. */
  readonly path: string;
  /** The block's `type`, where it has one. */
  readonly type: string | undefined;
  /** Of a block that the model wrote: how it stood in `Reply.said`. */
  readonly echo: string | undefined;
  marker: Marker | undefined;
}

export interface Prompt {
  readonly parts: readonly Part[];
  /** The tools as sent. Equal tools may differ here, in the order of their keys. */
  readonly toolSpelling: string;
}

export function readPrompt(format: WireFormat, request: JsonObject): Prompt {
  const prompt = new PromptBuilder();
  READERS[format](request, prompt);
  return prompt;
}

const READERS: Readonly<Record<WireFormat, (request: JsonObject, prompt: PromptBuilder) => void>> = {
  anthropic(request, prompt) {
    prompt.tools("tools", request["tools"]);
    prompt.blocks("system", "system", "system", request["system"]);
    prompt.messages("messages", request["messages"], "content");
  },
  "openai-chat"(request, prompt) {
    prompt.tools("tools", request["tools"]);
    prompt.tools("functions", request["functions"]);
    prompt.messages("messages", request["messages"], "content");
  },
  "openai-responses"(request, prompt) {
    prompt.tools("tools", request["tools"]);
    prompt.blocks("system", "system", "prompt", request["prompt"]);
    prompt.blocks("system", "system", "instructions", request["instructions"]);
    prompt.messages("input", request["input"], "content");
  },
  "bedrock-converse"(request, prompt) {
    prompt.tools("toolConfig.tools", valueAt(request, "toolConfig", "tools"));
    prompt.blocks("system", "system", "system", request["system"]);
    prompt.messages("messages", request["messages"], "content");
  },
  // The REST API takes both spellings, and the SDKs' own arguments keep these under `config`.
  gemini(request, prompt) {
    const config = isObject(request["config"]) ? request["config"] : request;
    listAt(config, "tools").forEach((tool, index) => {
      const functions = valueAt(tool, "functionDeclarations") ?? valueAt(tool, "function_declarations");
      prompt.tools(functions ? `tools[${index}].functionDeclarations` : `tools[${index}]`, functions ?? tool);
    });
    const system = config["systemInstruction"] ?? config["system_instruction"];
    const parts = valueAt(system, "parts");
    prompt.blocks("system", "system", parts ? "systemInstruction.parts" : "systemInstruction", parts ?? system);
    prompt.messages("contents", request["contents"], "parts");
  },
  // The input is a text, content blocks or steps (@google/genai 3.6, read 2026-12-31).
  "gemini-interactions"(request, prompt) {
    prompt.tools("tools", request["tools"]);
    prompt.blocks("system", "system", "system_instruction", request["system_instruction"]);
    prompt.messages("input", request["input"], "content");
  },
};

class PromptBuilder implements Prompt {
  readonly parts: Part[] = [];
  toolSpelling = "";

  tools(path: string, tools: unknown): void {
    for (const [at, sent] of elements(path, tools)) {
      const tool = isObject(sent) ? withoutCredentials(sent) : sent;
      // A deferred tool enters the prompt only where a search finds it.
      if (valueAt(tool, "defer_loading") === true) continue;
      this.add("tools", "tool", at, tool);
      if (isObject(tool) && !("cachePoint" in tool))
        this.toolSpelling += JSON.stringify({ ...tool, cache_control: undefined });
    }
  }

  blocks(section: Section, role: string, path: string, content: unknown): void {
    for (const [at, block] of elements(path, content)) this.add(section, role, at, block);
  }

  messages(path: string, messages: unknown, contentKey: string): void {
    let isOpening = true;
    for (const [at, message] of elements(path, messages)) {
      const role = roleOf(message);
      isOpening &&= role === "system" || role === "developer";
      const section = isOpening ? "system" : "messages";
      const content = valueAt(message, contentKey);
      const calls = valueAt(message, "tool_calls");
      const isPlain =
        /^(?:message|user_input|model_output)$/.test(stringAt(message, "type") ?? "message") && role !== "tool";
      if (!isPlain || (content === undefined && calls === undefined)) {
        this.add(section, role, at, message);
        continue;
      }
      if (content !== "") this.blocks(section, role, `${at}.${contentKey}`, content);
      this.blocks(section, role, `${at}.tool_calls`, calls);
      this.mark(ownMarker(message));
    }
  }

  private add(section: Section, role: string, path: string, block: unknown): void {
    const point = valueAt(block, "cachePoint");
    if (!isObject(block) || point === undefined || Object.keys(block).length > 1) {
      const { text, size, isText } = contentOf(block);
      const echo = role !== "assistant" ? undefined : isText ? text.trim() : callIdOf(block);
      this.parts.push({
        text,
        size,
        isText,
        section,
        role,
        path,
        type: stringAt(block, "type"),
        echo,
        marker: undefined,
      });
    }
    const inner = [...listAt(block, "content"), ...listAt(block, "output")];
    this.mark(point ?? ownMarker(block) ?? inner.map(ownMarker).find(Boolean));
  }

  private mark(directive: unknown): void {
    const last = this.parts.at(-1);
    if (last && directive !== undefined) last.marker = { ttl: stringAt(directive, "ttl") };
  }
}

/** An MCP server's credentials may change on every request, and are no text for the model. */
function withoutCredentials({ authorization, headers, ...tool }: JsonObject): JsonObject {
  return tool;
}

function ownMarker(holder: unknown): unknown {
  return MARKER_KEYS.map((key) => valueAt(holder, key)).find(isObject);
}

function roleOf(message: unknown): string {
  const role = stringAt(message, "role");
  if (role !== undefined) return role === "model" ? "assistant" : role;
  // The items of the Responses API and the steps of Gemini Interactions have a type in place of a role.
  const type = stringAt(message, "type") ?? "";
  if (/^(?:model_output|reasoning|thought)$|_call$/.test(type)) return "assistant";
  return /_(?:output|result)$/.test(type) ? "tool" : "user";
}

function elements(path: string, value: unknown): (readonly [path: string, element: unknown])[] {
  if (Array.isArray(value)) return value.map((element, index) => [`${path}[${index}]`, element]);
  return value == null ? [] : [[path, value]];
}
