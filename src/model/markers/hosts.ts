import type { Surface } from "../../capabilities/table.js";
import type { Span } from "../../files/source.js";
import type { Context } from "../../analysis/collector.js";
import type { Machine } from "../../machine/machine.js";
import { alternatives, apiOf, typeOf } from "../../machine/types.js";
import type { Value } from "../../machine/values.js";
import { isOp } from "../../machine/values.js";
import { argumentsOf, fieldAt, makersOf, stringsOf } from "../prompts/fields.js";
import type { Invocation } from "../prompts/invocations.js";

const URL_OPTIONS = ["base_url", "baseURL", "baseUrl"];
const MOST_FILES = 12;

/** The other surfaces that one call can go to: its client is one of several, has a choice of URLs, or a subclass swaps it. */
export function otherHostsOf(context: Context, m: Machine, { call, library, target, moment }: Invocation): Surface[] {
  if (!call?.receiver || target.format === undefined) return [];
  const makers = makersOf(m, call.receiver);
  const names = [
    ...makers.map((maker) => apiOf(m, maker) ?? ""),
    ...(makers.length === 0 ? declaredTypes(m, call.receiver) : []),
    ...subclassTexts(context, moment.at),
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

function declaredTypes(m: Machine, receiver: Value): string[] {
  const typed = typeOf(m, receiver);
  const own = (typed ? alternatives(m, typed) : []).flatMap(({ ref }) => (ref.kind === "named" ? ref.name : []));
  const [base] = isOp(receiver, "member") ? receiver.args : [];
  return base ? [...own, ...declaredTypes(m, base)] : own;
}

/** The code of the subclasses that leave the sending method and the directives alone. */
function subclassTexts({ program }: Context, at: Span): string[] {
  const module = program.module(at.file.path);
  const { fn, owner } = (module && program.routineAt(module, at.start)) ?? {};
  if (!owner || !fn) return [];
  const heading = new RegExp(`^[^\\n{:]*(extends\\s+|[(,]\\s*)${owner.name.replaceAll("$", "\\$")}\\b`);
  return program
    .filesMentioning(owner.name)
    .slice(0, MOST_FILES)
    .flatMap((path) => (program.project.read(path)?.text ?? "").split(/^(?:export )?(?:default )?class /m).slice(1))
    .filter((text) => heading.test(text) && !/cach/i.test(text) && !text.includes(`${fn.name}(`));
}
