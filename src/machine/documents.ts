import { createRequire } from "node:module";
import type { Span } from "../files/source.js";
import type { Machine } from "./machine.js";
import type { Value } from "./values.js";
import { constant, listOf, object } from "./values.js";

const LONGEST = 200_000;
const MOST_NODES = 3000;

function parse(text: string, format: "json" | "yaml"): unknown {
  if (format === "json") return JSON.parse(text);
  const yaml = createRequire(import.meta.url)("yaml") as typeof import("yaml");
  return yaml.parse(text, { logLevel: "error" });
}

/** The value of a JSON or YAML file, such as a file of prompts; undefined where it is too large or does not parse. */
export function documentValue(m: Machine, text: string, format: "json" | "yaml", at: Span): Value | undefined {
  if (text.length > LONGEST) return undefined;
  let nodes = 0;
  const made = m.now(at);
  const convert = (data: unknown): Value => {
    if (++nodes > MOST_NODES) return m.unknown(at);
    if (Array.isArray(data)) return listOf(made, data.map(convert));
    if (typeof data !== "object" || data === null) return constant(data as string | number | boolean | null, at);
    const result = object(made);
    for (const [key, value] of Object.entries(data)) {
      result.fields.set(key, convert(value));
      result.writes.set(key, made);
    }
    return result;
  };
  try {
    return convert(parse(text, format));
  } catch {
    return undefined;
  }
}
