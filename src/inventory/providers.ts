// Which provider an address, a model's id or a name speaks of.
import { Hints, squashed } from "../capabilities/hints.js";
import type { Model, Table } from "../capabilities/table.js";

export const GATEWAYS = ["openrouter", "vercel"];
/** Servers that run on the user's own machine, and so have no host of their own. */
export const LOCAL_SERVERS = ["ollama", "vllm", "sglang", "llama-cpp"];

const MODEL_ID = /^[a-z@][\w.:/@-]{2,90}$/i;
/** An address, a file, a class's import path or `n/a`, all of which a setting of a model may hold. */
const OTHER_VALUE = /\/\/|\.(jsonc?|ya?ml|toml|txt|md|py|[jt]s)$|^(\w+\.){3,}\w+$|^[nN]\/[aA]$/;
const HOST = /^(?:https?:\/\/(?:[^/@]*@)?([\w.-]+\w)(?::\d+)?(?:[/?:]|$)|(api\.[\w.-]+\.\w+)$)/;
const LOOPBACK = /^(localhost|127\.0\.0\.1|0\.0\.0\.0|host\.docker\.internal)$/;

let hints: Hints | undefined;

export function isModelId(text: string): boolean {
  return MODEL_ID.test(text) && !OTHER_VALUE.test(text);
}

export function isLoopback(provider: string): boolean {
  return LOOPBACK.test(provider);
}

export function isLocal(provider: string): boolean {
  return isLoopback(provider) || LOCAL_SERVERS.includes(provider);
}

/** Undefined also for an address that speaks another format, and so is meant for another of the project's clients. */
export function providerAt(address: string, format: string | undefined, table: Table): string | undefined {
  if (/:11434\b/.test(address)) return format === undefined || format === "openai-chat" ? "ollama" : undefined;
  const [, host = HOST.exec(address)?.[2]] = HOST.exec(address) ?? [];
  if (host === undefined) return /^https:\/\/bedrock-runtime\./.test(address) ? "bedrock" : undefined;
  const surface = table.surfaceAt(address, format);
  if (!surface) return host;
  if (format === undefined || surface.platform === "openrouter") return surface.platform;
  const isAnthropic = surface.format === "anthropic" || /\/anthropic\b/.test(address);
  const isOther =
    (format === "anthropic") !== isAnthropic ||
    (format === "gemini" && surface.format !== format) ||
    (format.startsWith("openai") && surface.platform === "gemini" && !address.includes("/openai")) ||
    (format === "openai-chat" && !table.surfaces(surface.platform).some((it) => it.format !== "openai-responses"));
  return isOther || surface.mode?.value === "none" ? undefined : surface.platform;
}

/** `GroqProvider`, `llm/ollama_client.py`, `@ai-sdk/deepseek` */
export function platformNamedIn(name: string): string | undefined {
  const letters = squashed(name).replaceAll(/[^a-z]/g, "");
  // These serve the models of others, whose names may stand beside theirs.
  const host = [...LOCAL_SERVERS, "vertex", "openrouter"].find((id) => letters.includes(id.replace("-", "")));
  return host ?? (hints ??= new Hints()).platformIn(name);
}

/** The platform that an id is spelled for. Of `among`, one that serves it comes first. */
export function platformOfId(id: string, table: Table, among: readonly string[] = []): string | undefined {
  const listed =
    among.find((platform) => table.identify(id, platform)?.platform === platform) ?? table.identify(id)?.platform;
  if (listed !== undefined) return listed;
  const brand = /^[a-z]+(?=-)/.exec(id)?.[0];
  const isOfBrand = (model: Model): boolean =>
    model.id.startsWith(`${brand}-`) && table.identify(model.id)?.platform === model.platform;
  return (
    table.unlisted(id).platform ||
    (brand === undefined || id.includes(":") ? undefined : table.models().find(isOfBrand)?.platform)
  );
}
