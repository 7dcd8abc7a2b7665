// The words in which facts are cited. Each sentence is built from the value, so the two cannot drift apart.
import type { Caching, MarkerLimit, Mode, Outcome, Position, Section, Shape, Streaming, UsageField } from "./types.js";

export const VERBS: Readonly<Record<Outcome, string>> = {
  accepted: "accepts",
  translated: "translates",
  ignored: "ignores",
  rejected: "rejects",
};

export const PLACES: Readonly<Record<Position, string>> = {
  request: "at the top level of a request",
  header: "as a header",
  tool: "in the tool list",
  "deferred-tool": "on a deferred tool",
  system: "in the system prompt",
  message: "on a message object",
  content: "in a message's content",
  "after-non-text": "straight after a tool use, tool result, image or video",
  "empty-text": "on an empty text block",
  thinking: "on a thinking block",
  "tool-result-content": "inside a tool result's content",
  "shared-element": "in one object with content or a tool",
};

export const MODES: Readonly<Record<Mode, string>> = {
  "opt-in": "caches only what a marker asks for",
  implicit: "caches prefixes without being asked",
  both: "caches without being asked or on request, depending on the model",
  none: "does not cache prompts",
};

export const CACHING: Readonly<Record<Caching, string>> = {
  markers: "caches prompts that carry a marker",
  implicit: "caches prefixes without a marker",
  both: "caches without a marker and also takes markers",
  none: "does not cache prompts",
};

export function list(items: readonly string[], word = "and"): string {
  return items.length < 2 ? items.join("") : `${items.slice(0, -1).join(", ")} ${word} ${items.at(-1) ?? ""}`;
}

export function describeLimit({ max, beyond }: MarkerLimit): string {
  if (beyond === "oldest-ignored") return `uses only the last ${max === 1 ? "marker" : `${max} markers`} of a request`;
  return beyond === "rejected" ? `rejects a request with more than ${max} markers` : `allows at most ${max} markers`;
}

export function describeShape(key: string, { form, fields, required = [], values }: Shape): string {
  const choice = (options: readonly string[]): string => options.map((option) => `"${option}"`).join(" | ") || "...";
  const members = Object.entries(fields ?? {}).map(
    ([name, options]) => `${name}${required.includes(name) ? "" : "?"}: ${choice(options)}`,
  );
  const value = fields ? `{ ${members.join(", ")} }` : choice(values ?? []);
  return form === "element" ? `takes { ${key}: ${value} } as a list element of its own` : `takes ${key}: ${value}`;
}

export function describeChange(parameter: string, lost: Section | "nothing"): string {
  if (lost === "nothing") return `keeps the cache when ${parameter} changes`;
  const what = {
    tools: "the whole cache",
    system: "the cached system prompt and messages",
    messages: "cached messages",
  };
  return `loses ${what[lost]} when ${parameter} changes`;
}

export function describeStreaming({ counts, requires }: Streaming): string {
  const how = counts === "cumulative" ? "streams running totals of usage, not increments" : "streams usage once";
  return requires === undefined ? how : `${how}, and only with ${requires}`;
}

export function describeUsage({ carrier, path, steps, buckets, partial }: UsageField): string {
  const gaps = steps
    .filter((step) => step.optional || step.nullable)
    .map(({ name, optional, nullable }) => {
      return `${name} may be ${optional && nullable ? "absent or null" : optional ? "absent" : "null"}`;
    });
  const where = carrier === "response" ? "" : ` of the streamed ${carrier}`;
  const sum = `${partial ? "part of the " : ""}${buckets.join(" + ")} tokens${buckets.length > 1 || partial ? "" : " alone"}`;
  return `counts ${sum} in ${path.join(".")}${where}${gaps.length > 0 ? ` (${gaps.join(", ")})` : ""}`;
}

export function describeWrite(prices: Readonly<Record<string, number>>): string {
  const each = Object.entries(prices).map(([ttl, price]) => (ttl === "any" ? `${price}x` : `${price}x (${ttl})`));
  return `charges ${list(each, "or")} the input price for a write`;
}
