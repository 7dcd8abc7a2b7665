import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { loadTable } from "../../src/capabilities/table.js";
import { describeFinding } from "../../src/findings/describe.js";
import { maskSecrets } from "../../src/findings/secrets.js";
import { NO_COLORS } from "../../src/report/colors.js";
import { renderText } from "../../src/report/text.js";
import { file, finding, result, span } from "../report/sample.js";
import { run } from "../robustness/command.js";
import { temporaryProject } from "../temporary-project.js";
import { BOT, KEY } from "./leaky-bot.js";

describe("a line of code", () => {
  // The secret stands between « and ».
  test.each([
    `Client("«${KEY}»")`,
    'Client(api_key="«swordfish»", base_url=url)',
    "new Client({ apiKey: '«open sesame»' })",
    'PASSWORD: str = "«swordfish»"',
    'PASSWORD = (\n    "«sword»"\n    "«fish»"\n)',
    'os.getenv("SERVICE_KEY", "«swordfish»")',
    'os.environ.get("SERVICE_KEY") or "«swordfish»"',
    "process.env.SERVICE_TOKEN ?? `«swordfish»`",
    'headers["x-api-key"] = "«swordfish»"',
    '{"Authorization": f"«Token swordfish»{suffix}"}',
    'post(url, auth=("«alice»", "«swordfish»"))',
    'Chat(api_key=SecretStr("«swordfish»"))',
    '["Bearer «swordfish»"]',
    '"postgres://«app:swordfish»@db/app"',
    '"https://example.com/v1?key=«swordfish»&x=1"',
    '"{\\"password\\": \\"«swordfish»\\"}"',
    "now()  # the password is «hunter22»",
    '"-----BEGIN PRIVATE KEY-----«\\nabc\\n»-----END PRIVATE KEY-----"',
    'Client(api_key=key, token=os.environ["GITHUB_TOKEN"], secret=getenv("CLIENT_SECRET"))',
    'print("token: " + token + "!", input("Password: "), "x")',
    'create(prompt_cache_key="tenant", sort_key="name", key="day", max_tokens="many")',
    'token = usage.get("cache_read_input_tokens") or u["ephemeral_5m_input_tokens"]',
    'f"Bearer {token}" + "Basic instructions"',
    "convertToBedrockConverseMessagesV2(getS3V2ClientForRegion(), isAWSOrGCPOrAzureURL, cacheWrite1hInputTokens)",
  ])("%s", (marked) => {
    const expected = marked.replace(/«(.*?)»/g, (_, secret) => "*".repeat(secret.length));
    expect(maskSecrets(marked.replace(/[«»]/g, ""))).toBe(expected);
  });

  test("generated keys are masked under any name, and no model id is", () => {
    for (const encoding of ["hex", "base64", "base64url"]) {
      const keys = Array.from({ length: 300 }, (_, n) => createHash("sha256").update(`${n}`).digest(encoding));
      expect(keys.filter((key) => !/^f\("\*+"\)$/.test(maskSecrets(`f("${key}")`)))).toEqual([]);
    }
    const ids = loadTable({ asOf: "2026-12-25" })
      .allModels()
      .flatMap(({ ids }) => ids);
    expect(ids.map((id) => maskSecrets(id))).toEqual(ids);
  });
});

describe("a finding", () => {
  const at = (text) => span(file("a.py", text), "now()");

  test("keeps its carets under the range", () => {
    const primary = { at: at('f(password="口令口令", t=now())'), label: "" };
    const text = renderText(result([finding({ primary, path: [] })]), { colors: NO_COLORS, cwd: "/" });
    const [code, carets] = text.split("\n").slice(2);
    expect(code).toBe(' 1 | f(password="****", t=now())');
    expect(carets.indexOf("^")).toBe(code.indexOf("now()"));
  });

  test("shows no part of a secret that the excerpt cuts through", () => {
    const line = `f(password="${"z".repeat(200)}", t=now(), pad=${"1".repeat(90)}, secret="${"z".repeat(99)}")`;
    const { excerpt } = describeFinding(finding({ primary: { at: at(line), label: "" } }));
    expect(excerpt.text).toBe(line.replaceAll("z", "*").slice(excerpt.column - 1, excerpt.column + 159));
  });

  test("quotes none in a message, label, step, doubt or help", () => {
    const quote = `\`swordfish\` and \`${KEY}\``;
    const step = { at: span(file("a.py", 'password = "swordfish"'), "swordfish"), label: quote };
    const doubts = [{ at: step.at, text: quote }];
    const described = describeFinding(finding({ message: quote, help: quote, primary: step, path: [step], doubts }));
    expect(JSON.stringify(described)).not.toMatch(/swordfish|Zx81/);
  });
});

describe("the command", () => {
  const LEAK = /swordfish|ant-api|Zx81|DfGh/;

  test.each(["text", "json", "sarif", "github", "markdown"])("copies no key into %s", async (format) => {
    const { status, stdout } = await run(temporaryProject({ "bot.py": BOT }), "--format", format);
    expect(status).toBe(1);
    expect(stdout).toContain("missing-marker");
    expect(stdout).not.toMatch(LEAK);
  });

  test("copies none into a baseline, and keeps the hashes and fingerprints of version 0.1.0", async () => {
    const cwd = temporaryProject({ "bot.py": BOT });
    const { findings } = JSON.parse((await run(cwd, "--format", "json")).stdout);
    expect(findings.map(({ fingerprint }) => fingerprint).sort()).toEqual([
      "3553046d3d37701e8972",
      "3a9581fe35aafdb89d81",
    ]);
    await run(cwd, "--baseline", "b.json", "--update-baseline");
    const written = readFileSync(join(cwd, "b.json"), "utf8");
    expect(written).not.toMatch(LEAK);
    expect(JSON.parse(written).findings).toMatchObject([
      { hash: "43456298a70f", context: "70072f6f6fcd" },
      { hash: "90c956651156", context: "94c89e9be96d" },
    ]);
  });
});
