import type { Surface } from "../../capabilities/table.js";
import type { Context } from "../collector.js";
import type { Machine } from "../../machine/machine.js";
import { apiOf } from "../../machine/types.js";
import { isLibraryValue } from "../../program/origin.js";
import type { Call } from "../../program/symbol-table.js";
import { argumentsOf, fieldAt, makersOf, stringsOf } from "../prompts/fields.js";
import type { Invocation } from "../prompts/invocations.js";

const URL_OPTIONS = ["base_url", "baseURL", "baseUrl"];

/** The other surfaces that one call can go to: its client is one of several, has a choice of URLs, or a subclass swaps it. */
export function otherHostsOf(context: Context, m: Machine, { call, library, target }: Invocation): Surface[] {
  if (!call?.receiver || target.format === undefined) return [];
  const makers = makersOf(m, call.receiver);
  const names = [
    ...makers.map((maker) => apiOf(m, maker) ?? ""),
    ...(call.node ? clientsOf(context, call.node) : []),
  ].join(" ");
  const platforms = Object.entries(library.platforms ?? {}).filter(([name]) => mentions(names, name));
  const byClass = platforms.map(([, platform]) =>
    context.table.surfaces(platform).find(({ format }) => format === target.format),
  );
  const byUrl = makers
    .flatMap((maker) => argumentsOf(m, maker))
    .flatMap((settings) => URL_OPTIONS.flatMap((key) => fieldAt(m, settings, key) ?? []))
    .flatMap((url) => stringsOf(m, url).strings)
    .map((url) => context.table.surfaceAt(url, target.format));
  return [...new Set([...byClass, ...byUrl])].flatMap((surface) =>
    surface && surface !== target.surface && surface.format === target.format ? surface : [],
  );
}

/** `AnthropicBedrock`, but not `AnthropicBedrockMantle`. */
function mentions(text: string, name: string): boolean {
  return text.split(name).some((rest, index) => index > 0 && !/^\w/.test(rest));
}

/** The library names of what a call may be made on, anywhere in the program. */
function clientsOf({ program }: Context, call: Call): string[] {
  return program.rememberAt(call, "clients", () =>
    program.facts.origins(call.callee).flatMap((origin) => (isLibraryValue(origin) ? origin.api : [])),
  );
}
