// What is kept of a request: references to its blocks and a few numbers, so that a log need not fit in memory.
import type { Section } from "../capabilities/types.js";
import { SETTING, type Block, type Blocks } from "./blocks.js";
import type { Exchange } from "./exchange.js";
import { fingerprint } from "./hashes.js";
import { isObject, stringAt, valueAt, type JsonObject } from "./json.js";
import { defaultTtl, minimumOf, schemeOf, type Destination, type Scheme } from "./policy.js";
import { CHARACTERS_PER_TOKEN, contentOf } from "./wire/content.js";
import type { WireFormat } from "./wire/format.js";
import { readPrompt, type Part } from "./wire/prompt.js";
import { readUsage, type Usage } from "./wire/usage.js";

export interface Breakpoint {
  /** How many blocks it covers. */
  readonly depth: number;
  readonly ttl: string | undefined;
}

export interface Call {
  readonly file: string;
  readonly line: number;
  /** From 1, in the order of sending. */
  number: number;
  /** When it was sent, or else roughly when it was answered. */
  readonly time: number | undefined;
  /** `time` is when it was sent. */
  readonly isTimed: boolean;
  readonly wait: number | undefined;
  readonly destination: Destination;
  readonly scheme: Scheme;
  /** In tokens. */
  minimum: number;
  /** The TTL where no marker gives one. */
  readonly ttl: string | undefined;
  /** In the provider's prefix order. */
  blocks: readonly Block[];
  paths: readonly string[];
  /** How many blocks stand before the first message. */
  readonly head: number;
  markers: readonly Breakpoint[];
  /** How many markers the request itself has. */
  readonly marked: number;
  readonly toolSpelling: number;
  readonly usage: Usage | undefined;
  readonly ranTools: boolean;
  /** Fingerprints of what the model answered. */
  readonly said: readonly number[];
  /** For history that the provider keeps: the key that this request resumes, and the one that resumes it. */
  readonly resumes: string | undefined;
  readonly resumedBy: string | undefined;
}

const SECTIONS: readonly Section[] = ["tools", "system", "messages"];
/** The table lists these among the changes that lose the cache, and here they are blocks already. */
const CONTENT_KEYS = new Set(["model", "modelId", "tools", "toolConfig.tools", "system"]);

export function readCall(
  file: string,
  exchange: Exchange,
  format: WireFormat,
  destination: Destination,
  blocks: Blocks,
): Call {
  const { request, reply } = exchange;
  const { surface, base } = destination;
  const prompt = readPrompt(format, request);
  const settings = settingsOf(request, destination);
  const parts = [
    setting(
      "tools",
      "model",
      `${destination.modelName ?? "an unnamed model"}${destination.host && ` at ${destination.host}`}`,
    ),
    ...(surface.prefixOrder?.value ?? SECTIONS).flatMap((section) =>
      [...settings, ...prompt.parts].filter((part) => part.section === section),
    ),
  ];
  const last = parts.at(-1);
  if (last && isObject(request["cache_control"])) last.marker ??= { ttl: stringAt(request, "cache_control", "ttl") };
  const marked = parts.filter(({ marker }) => marker).length;
  const scheme = schemeOf(destination, request, marked > 0);
  if (last && scheme === "breakpoints") last.marker ??= { ttl: undefined };
  const ttl = defaultTtl(destination, request, scheme);
  const markers = parts.flatMap(({ marker }, index) => (marker ? [{ depth: index + 1, ttl: marker.ttl ?? ttl }] : []));
  const conversation = stringAt(request, "conversation") ?? stringAt(request, "conversation", "id");
  // Anthropic keeps a history only for a request with a `thread` (beta, @anthropic-ai/sdk 1.25, read 2026-12-31).
  const isStored = format === "openai-responses" || format === "gemini-interactions" || isObject(request["thread"]);
  const head = parts.findIndex(({ section, role }) => section === "messages" && role !== SETTING);
  return {
    file,
    line: exchange.line,
    number: 0,
    time: exchange.time ?? exchange.answered,
    isTimed: exchange.time !== undefined,
    wait: exchange.wait,
    destination,
    scheme,
    minimum: minimumOf(destination),
    ttl,
    blocks: parts.map((part) => blocks.intern(part)),
    paths: parts.map(({ path }) => blocks.name(path)),
    head: head < 0 ? parts.length : head,
    markers:
      scheme === "markers" || scheme === "breakpoints"
        ? markers.slice(-(surface.markerLimit?.value.max ?? Infinity))
        : [],
    marked,
    toolSpelling: fingerprint(prompt.toolSpelling),
    usage: reply && readUsage(reply.counters, [surface, base]),
    ranTools: reply?.ranTools ?? false,
    said: reply?.said ?? [],
    resumes:
      conversation ??
      stringAt(request, "previous_response_id") ??
      stringAt(request, "previous_interaction_id") ??
      stringAt(request, "thread", "previous_message_id"),
    resumedBy: isStored ? (conversation ?? reply?.id) : undefined,
  };
}

/** A parameter whose change loses a section acts like a block of no size at the start of that section. */
function settingsOf(request: JsonObject, { surface, model }: Destination): Part[] {
  return [...new Map([...surface.changes, ...(model?.changes ?? [])])].flatMap(([key, { value: section }]) => {
    const value = valueAt(request, ...key.split("."));
    if (section === "nothing" || value === undefined || CONTENT_KEYS.has(key)) return [];
    return [setting(section, key, contentOf(value).text)];
  });
}

function setting(section: Section, key: string, value: string): Part {
  const text = `${key}: ${value}`;
  return {
    section,
    role: SETTING,
    path: key,
    text,
    size: 0,
    isText: true,
    type: undefined,
    echo: undefined,
    marker: undefined,
  };
}

/** The characters in the first `depth` blocks. */
export function sizeAt({ blocks }: Call, depth = blocks.length): number {
  let size = 0;
  for (let index = 0; index < depth; index++) size += blocks[index]?.size ?? 0;
  return size;
}

export function totalTokens(call: Call): number {
  return call.usage?.total ?? Math.ceil(sizeAt(call) / CHARACTERS_PER_TOKEN);
}

/** Roughly how many tokens the first `size` characters make: their share of the total. */
export function tokensIn(call: Call, size: number): number {
  return Math.round((totalTokens(call) * size) / Math.max(1, sizeAt(call)));
}

/** How many leading blocks two requests share. */
export function commonDepth(a: Call, b: Call): number {
  let depth = 0;
  while (depth < a.blocks.length && a.blocks[depth] === b.blocks[depth]) depth++;
  return depth;
}
