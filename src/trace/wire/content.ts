// The logical content of one block: what the model is shown, whatever the spelling.
import { shortHash, sizeOfStandIn } from "../hashes.js";
import { isObject, valueAt } from "../json.js";

export const CHARACTERS_PER_TOKEN = 4;
/** An image's tokens depend on its pixels, not on its bytes. This is a mid-sized one. */
const MEDIA_SIZE = 1000 * CHARACTERS_PER_TOKEN;
const MIN_ENCODED = 256;
const ENCODED = /^(?:data:[^,]{0,100},)?[A-Za-z0-9+/_=-]{200}/;
const OPAQUE_KEY = /signature|encrypted|redacted/i;
const MEDIA_KEY = /^(?:data|bytes|url|image_url|file_data)$/;

export const MARKER_KEYS: readonly string[] = ["cache_control", "prompt_cache_breakpoint"];

export interface Content {
  /** A text block's text; for any other block, JSON with sorted keys. */
  readonly text: string;
  /** In characters, with a stand-in for each image or file. */
  readonly size: number;
  readonly isText: boolean;
}

export function contentOf(block: unknown): Content {
  const text = plainText(block);
  if (text !== undefined) return { text, size: text.length, isText: true };
  /** What the images, files and hashed fields take beyond their place in the text. */
  let unseen = 0;
  const write = (value: unknown, key: string, isEnvelope: boolean): string => {
    if (Array.isArray(value)) return `[${value.map((item) => write(item, key, isEnvelope)).join(",")}]`;
    if (isObject(value)) {
      // In a schema or a call's arguments, a null and a property named `cache_control` are content.
      const fields = Object.keys(value)
        .filter((name) => !isEnvelope || (value[name] != null && !MARKER_KEYS.includes(name)))
        .sort()
        .map((name) => {
          const field = name === "content" && isEnvelope ? simplest(value[name]) : value[name];
          return `${JSON.stringify(name)}:${write(field, name, isEnvelope && /^(?:content|output|function)$/.test(name))}`;
        });
      return `{${fields.join(",")}}`;
    }
    if (typeof value === "string" && value.length >= MIN_ENCODED && ENCODED.test(value)) {
      if (MEDIA_KEY.test(key)) unseen += MEDIA_SIZE;
      if (MEDIA_KEY.test(key) || OPAQUE_KEY.test(key)) {
        return `"<${value.length} characters, ${shortHash(value)}>"`;
      }
    }
    const json = JSON.stringify(value) ?? "null";
    if (typeof value === "string") unseen += (sizeOfStandIn(value) ?? json.length) - json.length;
    return json;
  };
  const json = write(block, "", true);
  return { text: json, size: json.length + unseen, isText: false };
}

/** A string and a text block are one thing: code turns the first into the second to give it a marker. */
function plainText(block: unknown): string | undefined {
  if (typeof block === "string") return block;
  const text = valueAt(block, "text");
  return typeof text === "string" && valueAt(block, "thought") !== true ? text : undefined;
}

function simplest(content: unknown): unknown {
  return Array.isArray(content) && content.length === 1 ? (plainText(content[0]) ?? content) : content;
}
