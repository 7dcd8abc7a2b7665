import { describe, expect, test } from "vitest";
import { type ProviderDocument, cite, loadTable, supportsError, ttlSeconds } from "../../src/capabilities/table.js";

const on = (asOf: string) => loadTable({ asOf });
const table = on("2026-12-25");

describe("identify", () => {
  test.each([
    ["claude-3-5-sonnet-latest", "claude-3-5-sonnet-20241022", "anthropic"],
    ["claude-3-haiku", "claude-3-haiku", "anthropic"],
    ["claude-sonnet-4.5", "claude-sonnet-4-5", "anthropic"],
    [" Claude-Sonnet-4-0 ", "claude-sonnet-4", "anthropic"],
    ["anthropic/claude-sonnet-4-6", "claude-sonnet-4-6", "anthropic"],
    ["anthropic/claude-sonnet-4.6", "claude-sonnet-4-6", "openrouter"],
    ["openrouter/anthropic/claude-3.7-sonnet:thinking", "claude-3-7-sonnet", "openrouter"],
    ["bedrock/converse/us.anthropic.claude-opus-4-6-v1", "claude-opus-4-6", "bedrock"],
    ["sa.anthropic.claude-sonnet-4-5", "claude-sonnet-4-5", "bedrock"],
    ["arn:aws:bedrock:us-east-1:123456789012:inference-profile/us.amazon.nova-pro-v1:0", "nova-pro", "bedrock"],
    ["bedrock/amazon.nova-lite-v1:0:300k", "nova-lite", "bedrock"],
    ["claude-sonnet-4-6@20260217", "claude-sonnet-4-6", "vertex"],
    ["vertex_ai/gemini-2.5-pro", "gemini-2.5-pro", "vertex"],
    ["models/gemini-2.5-pro", "gemini-2.5-pro", "gemini"],
    ["gpt-4o-2024-08-06", "gpt-4o", "openai"],
    ["gpt-4o-2024-05-13", "gpt-4o-2024-05-13", "openai"],
    ["openai:gpt-5.6", "gpt-5.6-sol", "openai"],
    ["azure/gpt-5", "gpt-5", "azure"],
    ["google:gemini-3.8-flash", "gemini-3.8-flash", "gemini"],
    ["google-interactions:gemini-3.8-flash", "gemini-3.8-flash", "gemini"],
    ["google-cloud:gemini-3.8-flash", "gemini-3.8-flash", "vertex"],
    ["azure-responses:gpt-5.4", "gpt-5.4", "azure"],
    ["gateway/openai:gpt-5.4", "gpt-5.4", "openai"],
    ["google_anthropic_vertex:claude-opus-4-7", "claude-opus-4-7", "vertex"],
    ["bedrock/claude_platform/claude-opus-4-7", "claude-opus-4-7", "claude-aws"],
    ["dashscope/qwen3.7-max", "qwen3.7-max", "alibaba"],
    ["zai/glm-5.4", "glm-5.4", "zai"],
    ["mistral/mistral-large-latest", "mistral-large-latest", "mistral"],
    ["us.openai.gpt-6.2-sol", "gpt-6.2-sol", "bedrock"],
    ["us.xai.grok-4.7", "grok-4.7", "bedrock"],
    ["us.zai.glm-5.4", "glm-5.4", "bedrock"],
    ["us.anthropic.claude-mythos-5-2", "claude-mythos-5-2", "bedrock"],
  ])("%s", (spelling, id, platform) => {
    expect(table.identify(spelling)).toMatchObject({ id, platform });
  });

  test.each([
    "",
    "constructor",
    "claude",
    "claude-sonnet-4-9",
    "gpt-4o-transcribe",
    "azure/claude-sonnet-5",
    "arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/a1b2c3",
  ])("does not guess at %j", (spelling) => {
    expect(table.identify(spelling)).toBeUndefined();
  });

  test("a platform decides between a routing prefix and a gateway's slug", () => {
    expect(table.identify("anthropic/claude-sonnet-5")?.platform).toBe("anthropic");
    expect(table.identify("anthropic/claude-sonnet-5", "openrouter")?.platform).toBe("openrouter");
    expect(table.identify("anthropic/claude-sonnet-5.5", "vercel")?.platform).toBe("vercel");
  });

  test.each([
    ["anthropic_bedrock:us.anthropic.claude-opus-4-7", "bedrock-invoke"],
    ["bedrock_mantle_anthropic:anthropic.claude-opus-4-7", "bedrock-mantle"],
    ["bedrock_mantle/anthropic.claude-opus-4-7", "bedrock-mantle"],
    ["bedrock_mantle/openai.gpt-6-sol", "bedrock-responses"],
    ["bedrock-mantle:openai.gpt-6-sol", "bedrock-responses"],
    ["bedrock_mantle_openai:openai.gpt-6-sol", "bedrock-chat"],
  ])("the prefix of %s chooses a surface", (spelling, id) => {
    expect(table.surfaceByPrefix(spelling, table.identify(spelling)!)?.id).toBe(id);
  });

  test("a shared name means the newest snapshot of the day", () => {
    const slug = "anthropic/claude-3.5-sonnet";
    expect(on("2024-09-06").identify(slug)?.id).toBe("claude-3-5-sonnet-20240620");
    expect(on("2024-10-22").identify(slug)?.id).toBe("claude-3-5-sonnet-20241022");
  });
});

describe("as of a day", () => {
  const alive = (asOf: string, id: string) => on(asOf).identify(id)?.alive;

  test("the release day counts and the retirement day does not", () => {
    const days = ["2025-05-21", "2025-05-22", "2026-06-14", "2026-06-15"];
    expect(days.map((day) => alive(day, "claude-sonnet-4-0"))).toEqual([false, true, true, false]);
  });

  test("Azure serves a model after OpenAI has retired it", () => {
    const days = ["2026-12-10", "2026-12-11", "2027-02-09"];
    expect(days.map((day) => alive(day, "gpt-5"))).toEqual([true, false, false]);
    expect(days.map((day) => alive(day, "azure/gpt-5"))).toEqual([true, true, false]);
  });

  test("a model with no release day lives from the day a source shows it", () => {
    expect(table.identify("amazon.nova-2-lite-v1:0")?.released).toBeUndefined();
    expect(["2025-12-12", "2025-12-13"].map((day) => alive(day, "amazon.nova-2-lite-v1:0"))).toEqual([false, true]);
  });

  test("facts change on their day", () => {
    const caching = (asOf: string) => on(asOf).identify("claude-3-haiku-20240307")?.caching;
    expect(caching("2024-08-13")?.value).toBe("none");
    expect(caching("2024-08-14")).toMatchObject({ value: "markers", since: "2024-08-14", firm: true });
    const ttls = (asOf: string) => on(asOf).identify("anthropic.claude-haiku-4-5-20251001-v1:0")?.ttls?.value;
    expect([ttls("2025-12-01"), ttls("2026-02-01")]).toEqual([["5m"], ["5m", "1h"]]);
  });

  test("Bedrock's models that took markers in April 2025", () => {
    const open = on("2025-04-14")
      .models("bedrock")
      .filter((model) => model.caching?.value === "markers" && !model.restricted);
    const ids = ["claude-3-7-sonnet", "claude-3-5-haiku", "nova-micro", "nova-lite", "nova-pro"];
    expect(open.map((model) => model.id)).toEqual(ids);
  });

  test.each(["2026-02-30", "2026-1-1", "today"])("%s is no day", (asOf) => {
    expect(() => on(asOf)).toThrow("YYYY-MM-DD");
  });
});

describe("outcomes", () => {
  test.each([
    ["anthropic", "cache_control", "request", undefined, "accepted", true],
    ["anthropic", "cache_control", "thinking", undefined, "rejected", true],
    ["anthropic", "cache_control", "message", undefined, "rejected", false],
    ["bedrock-invoke", "cache_control", "request", undefined, "accepted", true],
    ["bedrock-invoke", "cache_control", "request", "anthropic.claude-opus-4-7", "accepted", true],
    ["bedrock-invoke", "cache_control", "request", "anthropic.claude-opus-4-6-v1", "rejected", true],
    ["bedrock-mantle", "cache_control", "request", "anthropic.claude-opus-4-6-v1", "accepted", true],
    ["bedrock-converse", "cachePoint", "shared-element", undefined, "rejected", true],
    ["bedrock-converse", "cachePoint", "tool", "anthropic.claude-opus-5", "accepted", true],
    ["bedrock-converse", "cachePoint", "tool", "amazon.nova-pro-v1:0", "rejected", true],
    ["bedrock-converse", "cachePoint", "system", "openai.gpt-oss-20b-1:0", "rejected", true],
    ["openai-chat", "prompt_cache_breakpoint", "content", "gpt-5.5", "rejected", false],
    ["azure-chat", "prompt_cache_breakpoint", "content", "azure/gpt-5.5", "rejected", true],
    ["openai-responses", "cache_control", "content", undefined, "rejected", true],
    ["openrouter", "prompt_cache_breakpoint", "content", "openrouter/openai/gpt-5.5", "translated", true],
    ["openrouter", "cachePoint", "content", undefined, "ignored", true],
    ["groq", "cache_control", "content", undefined, "rejected", true],
    ["moonshot-anthropic", "cache_control", "content", undefined, "ignored", true],
  ] as const)("%s: %s at %s (%s)", (surface, key, position, id, value, firm) => {
    const model = id === undefined ? undefined : table.identify(id)!;
    expect(table.surface(surface)?.outcome(key, position, model)).toMatchObject({ value, firm });
  });

  test("unknown is not unsupported", () => {
    expect(table.surface("bedrock-converse")?.outcome("cache_control", "content")).toBeUndefined();
    expect(table.identify("amazon.nova-premier-v1:0")).toHaveProperty("caching", undefined);
    expect(table.identify("claude-opus-5-6")).toHaveProperty("read", undefined);
    expect(table.identify("anthropic.claude-3-haiku-20240307-v1:0")).toMatchObject({
      caching: { value: "none" },
      read: undefined,
    });
  });

  test.each([
    ["bedrock-converse", "cachePoint", "1h", "anthropic.claude-opus-5", "accepted"],
    ["bedrock-converse", "cachePoint", "1h", "amazon.nova-pro-v1:0", "rejected"],
    ["openai-chat", "prompt_cache_retention", "in-memory", "gpt-5", "rejected"],
    ["openai-chat", "prompt_cache_retention", "in_memory", "gpt-5", "accepted"],
    ["openai-chat", "prompt_cache_retention", "in_memory", "gpt-5.6", "rejected"],
    ["openai-chat", "prompt_cache_options", "12h", "gpt-5.6", "rejected"],
    ["openai-responses", "prompt_cache_options", "12h", "gpt-5.6", "accepted"],
  ])("%s: %s with TTL %s on %s", (surface, key, ttl, id, outcome) => {
    expect(table.surface(surface)?.ttlOutcome(key, ttl, table.identify(id))?.value).toBe(outcome);
  });

  test("only firm facts support an error", () => {
    const firm = table.surface("anthropic")?.markerLimit;
    expect(supportsError(firm)).toBe(true);
    expect(supportsError(firm, table.surface("bedrock-converse")?.mode)).toBe(false);
    expect(supportsError(firm, undefined)).toBe(false);
    expect(cite(firm!)).toEqual({
      text: "Anthropic Messages rejects a request with more than 4 markers",
      source: expect.stringContaining("https://"),
      checked: "2026-12-25",
    });
  });
});

test.each([
  ["https://api.openai.com/v1", undefined, "openai-chat"],
  ["https://api.openai.com/v1/responses", undefined, "openai-responses"],
  ["https://api.anthropic.com/v1/", "openai-chat", "anthropic-openai"],
  ["https://acme.openai.azure.com/openai/v1", "openai-responses", "azure-responses"],
  ["https://api.minimax.io/anthropic", undefined, "minimax-anthropic"],
  ["https://bedrock-runtime.eu-west-1.amazonaws.com/model/x/invoke", undefined, "bedrock-invoke"],
  ["https://us-east5-aiplatform.googleapis.com/v1/publishers/anthropic/models/x", undefined, "vertex-anthropic"],
  ["OpenRouter.ai:443", undefined, "openrouter"],
  ["https://api.openai.com.example.org/v1", undefined, undefined],
  ["https://example.org/api.openai.com", undefined, undefined],
])("the surface at %s (%s)", (url, format, id) => {
  expect(table.surfaceAt(url, format)?.id).toBe(id);
});

test("a model leads to its vendor's surface on a shared platform", () => {
  const surface = (id: string, format?: string) => table.surfaceOf(table.identify(id)!, format)?.id;
  expect(surface("vertex_ai/claude-sonnet-5")).toBe("vertex-anthropic");
  expect(surface("vertex_ai/gemini-2.5-pro")).toBe("vertex-gemini");
  expect(surface("anthropic.claude-sonnet-5")).toBe("bedrock-converse");
  expect(surface("anthropic.claude-sonnet-5", "anthropic")).toBe("bedrock-invoke");
});

test("usage fields have their buckets and Python spellings", () => {
  const field = (surface: string, path: string) =>
    table.surface(surface)?.usage.find((fact) => fact.value.path.join(".") === path)?.value;
  expect(field("anthropic", "usage.input_tokens")?.buckets).toEqual(["uncached"]);
  expect(field("azure-responses", "usage.input_tokens")?.buckets).toEqual(["uncached", "read", "written"]);
  expect(field("azure-responses", "usage.prompt_tokens")).toBeUndefined();
  expect(field("anthropic", "usage.cache_creation.ephemeral_1h_input_tokens")?.partial).toBe(true);
  expect(field("vertex-gemini", "usageMetadata.cachedContentTokenCount")?.pythonPath).toEqual([
    "usage_metadata",
    "cached_content_token_count",
  ]);
});

test("TTLs convert to seconds", () => {
  expect(["5m", "24h", "300s", "in_memory"].map(ttlSeconds)).toEqual([300, 86400, 300, undefined]);
});

describe("overrides", () => {
  const source = "ours";
  const load = (document: Omit<ProviderDocument, "version">) =>
    loadTable({
      asOf: "2026-12-25",
      overrides: [
        { version: 1, sources: { ours: { title: "Our test", checked: "2026-12-01", firmness: "field-report" } } },
        { version: 1, ...document },
      ],
    });

  test("change one fact, add ids and keep the rest", () => {
    const model = load({
      models: { "claude-opus-5-6": { minimum: { value: 512, source }, on: { anthropic: ["house-model"] } } },
    }).identify("house-model");
    expect(model).toMatchObject({
      ids: ["claude-opus-5-6", "house-model"],
      minimum: { value: 512, source: "Our test", checked: "2026-12-01" },
      caching: { value: "markers" },
    });
    expect(table.identify("claude-opus-5-6")?.minimum).toBeUndefined();
  });

  test("add a gateway that extends a surface", () => {
    const at = [{ for: ["request" as const], value: "ignored" as const, source }];
    const gateway = load({
      surfaces: {
        gateway: { extends: "anthropic", hosts: ["llm.example.org"], directives: { cache_control: { at } } },
      },
    }).surfaceAt("https://llm.example.org/v1");
    expect(gateway?.outcome("cache_control", "request")?.value).toBe("ignored");
    expect(gateway?.outcome("cache_control", "system")?.value).toBe("accepted");
  });

  test.each([
    [{ models: { m: { on: { anthropic: { read: { value: 1, source: "typo" } } } } } }, 'no source "typo"'],
    [{ models: { m: { family: "typo", on: { anthropic: ["m"] } } } }, 'no family "typo"'],
    [{ models: { m: { on: { typo: ["m"] } } } }, 'no platform "typo"'],
    [{ models: { m: {} } }, "names no platform"],
    [{ surfaces: { a: { extends: "b" }, b: { extends: "a" } } }, "inherits from itself"],
  ])("with a broken reference fail at once: %j", (document, message) => {
    expect(() => load(document)).toThrow(message);
  });
});
