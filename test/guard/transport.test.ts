// Which headers leave, and by which way.
import { once } from "node:events";
import { createServer } from "node:http";
import { beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { OPENAI_URL, settle } from "../../src/guard/options.js";
import { createClient } from "../../src/guard/transport.js";
import { clock, guard, isolateEnvironment, outcomes, reasons } from "./findings.js";
import { startServer } from "./server.js";

isolateEnvironment();

describe("the caller's organisation, project and custom headers", () => {
  const CUSTOM = "X-Team: mine-team\nAuthorization: Bearer mine-gateway";
  beforeEach(() => {
    vi.stubEnv("OPENAI_ORG_ID", "mine-org");
    vi.stubEnv("OPENAI_PROJECT_ID", "mine-project");
    vi.stubEnv("OPENAI_CUSTOM_HEADERS", CUSTOM);
    vi.stubEnv("OPENAI_API_KEY", "the-key");
  });

  test.each(["an option", "the environment"])("do not go to a base URL from %s", async (from) => {
    const server = await startServer();
    if (from === "the environment") vi.stubEnv("OPENAI_BASE_URL", server.url);
    await guard(from === "an option" ? server : {}, [clock()]);
    expect(server.requests[0].headers.authorization).toBe("Bearer the-key");
    expect(JSON.stringify(server.requests[0].headers)).not.toContain("mine");
    expect(process.env.OPENAI_CUSTOM_HEADERS).toBe(CUSTOM);
  });

  test("go to OpenAI, unless the environment is set up for a gateway", async () => {
    const server = await startServer();
    // The settings are those for OpenAI, while the request goes to the local server.
    const send = () =>
      createClient({ baseURL: server.url }, settle({ model: "m", baseUrl: OPENAI_URL }, ".")).chat.completions.create(
        {},
      );
    await send();
    vi.stubEnv("OPENAI_BASE_URL", server.url);
    await send();
    const [direct, other] = server.requests.map(({ headers }) => headers);
    expect(direct).toMatchObject({
      "openai-organization": "mine-org",
      "openai-project": "mine-project",
      "x-team": "mine-team",
    });
    expect(JSON.stringify(other)).not.toContain("mine");
  });
});

describe("HTTPS_PROXY", () => {
  /** It notes each tunnel that is asked for, and refuses it. */
  async function startProxy() {
    const tunnels = [];
    const proxy = createServer().on("connect", ({ url }, socket) => {
      tunnels.push(url);
      socket.end("HTTP/1.1 403 Forbidden\r\n\r\n");
    });
    await once(proxy.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void proxy.close());
    vi.stubEnv("HTTPS_PROXY", `127.0.0.1:${proxy.address().port}`);
    return tunnels;
  }
  const secure = ({ url }) => ({ url: url.replace("http:", "https:") });

  test("carries a request to an https endpoint", async () => {
    const [server, tunnels] = [await startServer(), await startProxy()];
    const result = await guard(secure(server), [clock()], { maxCalls: 1 });
    expect(tunnels).toEqual([new URL(server.url).host]);
    expect(reasons(result)[0]).toContain("403");
  });

  test("is passed by for plain http, and for a host in NO_PROXY", async () => {
    const [server, tunnels] = [await startServer(), await startProxy()];
    expect(outcomes(await guard(server, [clock()]))).toEqual(["not-guarded"]);
    vi.stubEnv("NO_PROXY", "127.0.0.1");
    expect(reasons(await guard(secure(server), [clock()], { model: "other", maxCalls: 1 }))[0]).toContain("SSL");
    expect(tunnels).toEqual([]);
  });

  test("that is no http URL is named, and not quoted", async () => {
    const server = await startServer();
    vi.stubEnv("HTTPS_PROXY", "socks5://me:hunter2@127.0.0.1:1");
    expect(() => guard(secure(server), [clock()])).toThrow(/^HTTPS_PROXY must be an http or https URL[^@]*$/);
  });
});

test("the limit on output is sent, counts against the budget, and leaves kept verdicts good", async () => {
  const server = await startServer();
  expect(reasons(await guard(server, [clock()], { maxOutputTokens: 300_000 }))[0]).toContain("budget");
  await guard(server, [clock()], { maxOutputTokens: 9000 });
  expect((await guard(server, [clock()])).guard.reused).toBe(1);
  expect(server.requests.map(({ body }) => body.max_completion_tokens)).toEqual([9000]);
});
