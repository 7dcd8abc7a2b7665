// How a request leaves: with which of the caller's headers, and through which proxy.
import OpenAI, { type ClientOptions } from "openai";
import type { Settings } from "./options.js";

/** The SDK reads these and sends them to any base URL. Of the last, no option turns that off. */
const ACCOUNT_VARIABLES = ["OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_CUSTOM_HEADERS"];

export function createClient(options: ClientOptions, { sendsAccount }: Settings): OpenAI {
  const hidden = Object.entries(process.env).filter(
    ([name]) => !sendsAccount && ACCOUNT_VARIABLES.includes(name.toUpperCase()),
  );
  for (const [name] of hidden) delete process.env[name];
  try {
    return new OpenAI(options);
  } finally {
    Object.assign(process.env, Object.fromEntries(hidden));
  }
}

/** Node's own `fetch` knows no proxy. The agent goes round it for the hosts in NO_PROXY. */
export async function fetchThrough(proxy: string): Promise<ClientOptions["fetch"]> {
  const { EnvHttpProxyAgent, fetch } = (await import("undici")).default;
  const dispatcher = new EnvHttpProxyAgent({ httpProxy: "", httpsProxy: proxy });
  const proxied: typeof fetch = (url, init) => fetch(url, { ...init, dispatcher });
  return proxied as unknown as ClientOptions["fetch"];
}
