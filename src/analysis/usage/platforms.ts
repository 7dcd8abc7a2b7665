// Which platform a piece of code serves, by its names and the tests that lead to it, and whether that platform caches.
import type { UsageShape } from "../../capabilities/usage-shapes.js";
import { wordsOf } from "../../capabilities/usage-shapes.js";
import { fileMatches } from "../../files/search.js";
import type { SourceFile } from "../../files/source.js";
import { anyName } from "../collector.js";
import { conditionsSince } from "../../machine/conditions.js";
import type { Machine } from "../../machine/machine.js";
import type { Condition, Item, Moment, Value } from "../../machine/values.js";
import { isOp, stringOf } from "../../machine/values.js";
import type { Invocation } from "../../model/prompts/invocations.js";
import type { UsageContext } from "./origins.js";
import type { Caching, Origin } from "./sites.js";

/** The platform that a test such as `provider == "anthropic"` selects. */
export function platformTested({ shapes }: UsageContext, conditions: readonly Condition[]): string | undefined {
  const names = conditions.flatMap(({ test, holds }) => {
    const [, right] = holds && (isOp(test, "==") || isOp(test, "~=")) ? test.args : [];
    return stringOf(right) ?? (isOp(right, "member") ? right.key : []);
  });
  return names.map((name) => shapes.platformIn(name)).findLast(Boolean);
}

/** The platform that is tested for on the way, or that the function, its class, file or folder is named after. */
export function platformNamed(context: UsageContext, { at, frame, path }: Moment): string | undefined {
  const { shapes, program } = context;
  const tested = platformTested(context, conditionsSince(path, undefined));
  if (tested) return tested;
  const module = program.module(at.file.path);
  const owner = module && program.routineAt(module, at.start)?.owner?.name;
  const names = [frame.fn?.name ?? "", owner ?? "", ...at.file.path.split("/").reverse().slice(0, 4)];
  if (names.some((name) => shapes.words.anyProvider.test(name))) return undefined;
  const found = names.flatMap((name) => shapes.platformIn(name) ?? []);
  // Code for any provider may be named after OpenAI, whose format it translates to.
  const isFormatOnly = (): boolean => !shapes.platformIn(at.file.path) && servesOtherVendor(context, at.file);
  return found.find((platform) => platform !== "openai") ?? (found[0] && !isFormatOnly() ? found[0] : undefined);
}

/** Whether a file, or a folder above it, stands among adapters for known platforms and is named after another vendor. */
export function servesOtherVendor({ shapes, program }: UsageContext, { path }: SourceFile): boolean {
  return program.remember(`usage vendor ${path}`, () => {
    const steps = path.split("/");
    if (steps.some((step) => shapes.words.anyProvider.test(step))) return false;
    if (shapes.words.otherVendor.test(steps.slice(-3).join("/"))) return true;
    const isShared = new RegExp(`^(?:${shapes.words.sharedCode.source})$`);
    return steps.some((step, index) => {
      const folder = steps.slice(0, index).join("/") + (index > 0 ? "/" : "");
      const inside = program.project.sources.filter((other) => other.startsWith(folder));
      const names = new Set(inside.map((other) => other.slice(folder.length).split("/", 1)[0] ?? ""));
      const adapters = [...names].filter((name) => name !== step && shapes.platformIn(name));
      const common = new Set(adapters.flatMap(wordsOf));
      const own = wordsOf(step.replace(/\.\w+$/, "")).filter((word) => !common.has(word) && !isShared.test(word));
      return adapters.length > 0 && own.length > 0;
    });
  });
}

/** Whether the requests behind a usage object ask for caching, where the provider needs to be asked. */
export function cachingOf(
  context: UsageContext,
  optIn: UsageShape | undefined,
  { platform, isUnmarked }: Origin,
  file: SourceFile,
): Caching {
  const { program, shapes } = context;
  const isOfPlatform = (path: string): boolean =>
    path === file.path || (platform !== undefined && shapes.platformIn(path) === platform);
  if (!optIn?.markers) {
    const keys = shapes.cacheKeys[platform ?? ""];
    return !keys || keys.some((key) => program.filesMentioning(key).some(isOfPlatform)) ? "here" : "never";
  }
  if (isUnmarked) return "never";
  if (optIn.cachingClients && fileMatches(file, optIn.cachingClients)) return "here";
  const marking = optIn.markers.flatMap((marker) => program.filesMentioning(marker));
  if (marking.some((path) => isOfPlatform(path) || imports(file, path))) return "here";
  if (marking.length > 0) return "somewhere";
  const counts = optIn.fields.filter(({ role }) => role === "read" || role === "written").map(({ path }) => path);
  return counts.some((word) => program.filesMentioning(word).length > 0) ? "somewhere" : "never";
}

function imports(file: SourceFile, path: string): boolean {
  const stem =
    path
      .replace(/(\/(index|__init__))?\.\w+$/, "")
      .split("/")
      .at(-1) ?? "";
  return fileMatches(file, `\\bfrom \\S*[./ ]${anyName([stem])}(\\.\\w+)?["' ]`);
}

/** Whether a request is written out whole, with plain strings where a marker could stand. */
export function isUnmarked(m: Machine, { options, system, messages, tools }: Invocation): boolean {
  const isPlain = (value: Value | undefined): boolean => !value || ["constant", "text"].includes(m.peek(value).kind);
  const list = messages && m.peek(messages);
  const isPlainMessage = ({ value, spread }: Item): boolean => {
    const content = !spread && value.kind === "object" ? value.fields.get("content") : undefined;
    return content !== undefined && (isPlain(content) || isOp(content, "param"));
  };
  return (
    options.every(
      ({ rest, entries, fields }) =>
        rest.length + entries.length === 0 && ![...fields.keys()].some((key) => /cache|extra/i.test(key)),
    ) &&
    tools === undefined &&
    isPlain(system) &&
    list?.kind === "list" &&
    list.items.every(isPlainMessage)
  );
}
