// Decides which shape a usage object has, and so what its counters mean.
import { fileMatches } from "../../files/search.js";
import type { ShapeField, UsageShape } from "../../capabilities/usage-shapes.js";
import type { SourceFile, Span } from "../../files/source.js";
import { conditionsSince } from "../../machine/conditions.js";
import type { Moment } from "../../machine/values.js";
import type { UsageContext } from "./origins.js";
import { cachingOf } from "./platforms.js";
import type { Convention, Counter, Origin } from "./sites.js";

type Clues = Omit<
  Origin,
  "shapes" | "evidence" | "platform" | "expectsCache" | "isUnmarked" | "isOtherVendor" | "isForAnyServer"
> & {
  readonly api: string | undefined;
  /** The platform that the code around is named after. */
  readonly named: string | undefined;
  readonly file: SourceFile;
  /** Its first read. */
  readonly read: Moment;
};

export function isCacheField({ role }: Pick<ShapeField, "role">): boolean {
  return role === "read" || role === "written";
}

export function identify(context: UsageContext, clues: Clues): Pick<Origin, "shapes" | "evidence"> {
  const { api, chain, file, reads, declares } = clues;
  // An endpoint that only counts tokens caches nothing, so its input count is the whole prompt.
  if (/count_?tokens/i.test(`${api} ${clues.name} ${clues.read.frame.fn?.name}`))
    return { shapes: [], evidence: undefined };
  const offered = shapesFor(context, file);
  const has = (shape: UsageShape, paths: readonly string[]): boolean =>
    shape.fields.some(({ path }) => paths.some((each) => each === path || path.startsWith(`${each}.`)));
  // Calls through a base class pair each client's response with every adapter's converter.
  const isMisrouted = ({ surface }: UsageShape): boolean =>
    surface !== undefined &&
    clues.named !== undefined &&
    clues.read.frame.parent !== undefined &&
    !context.table.surfaces(clues.named).some(({ format }) => format === surface.format);
  const byApi = offered.filter(
    (shape) => api !== undefined && shape.api && new RegExp(shape.api).test(api) && !isMisrouted(shape),
  );
  const byHolder = offered.filter((shape) => shape.holder !== undefined && shape.holder === chain.at(-1));
  const library = [...byHolder.filter((shape) => has(shape, reads)), ...byApi][0];
  // A response may be annotated with one API's type and still be read in the ways of several.
  const others = fitting(context, offered, reads, file).filter((shape) => library && !sharesInput(shape, library));
  const isMixed = library && others.some((shape) => reads.includes(inputOf(shape)) && reads.includes(inputOf(library)));
  if (library && !isMixed) return { shapes: [library], evidence: "library" };

  const paths = [...reads, ...declares];
  const byFields = fitting(context, offered, paths, file);
  const open = offered.filter((shape) => !byFields.some((other) => sharesInput(shape, other)));
  const shapes = [...byFields, ...suiting(context, open, clues)];
  return { shapes, evidence: byFields.length > 0 ? "fields" : shapes.length > 0 ? "context" : undefined };
}

function inputOf(shape: UsageShape): string {
  return shape.fields.find(({ role }) => role === "input")?.path ?? "";
}

function sharesInput(one: UsageShape, other: UsageShape): boolean {
  return inputOf(one) === inputOf(other);
}

/** The shapes that a file can meet, given the versions that it runs with. An unknown version is the newest. */
export function shapesFor({ shapes, program }: UsageContext, file: SourceFile): UsageShape[] {
  return shapes.all.filter(({ versions }) => {
    if (!versions) return true;
    const version = file.language === "python" ? "0" : program.libraryVersion(file.path, versions.package);
    if (version === undefined) return versions.below === undefined;
    return !isBefore(version, versions.from) && (versions.below === undefined || isBefore(version, versions.below));
  });
}

function isBefore(version: string, other: string): boolean {
  const others = other.split(".").map(Number);
  const differences = version.split(".").map((part, index) => parseInt(part) - (others[index] ?? 0));
  return (differences.find(Boolean) ?? 0) < 0;
}

/** The shapes whose telling fields are among these paths. */
export function fitting(
  { shapes, program }: UsageContext,
  offered: readonly UsageShape[],
  paths: readonly string[],
  file: SourceFile,
): UsageShape[] {
  const cachePaths = paths.filter((path) => ["read", "written"].includes(shapes.roleOf(path) ?? ""));
  const inputs = paths.filter((path) => shapes.roleOf(path) === "input");
  const fits = offered.filter((shape) => {
    const isInUse = (module: string): boolean =>
      file.language === "python" && inputs.length === 1 && program.filesMentioning(module).length > 0;
    if (shape.onlyWith && !fileMatches(file, shape.onlyWith, "i") && !(shape.module && isInUse(shape.module)))
      return false;
    if (shape.exclusiveWith) return false;
    const own = (path: string): boolean => shape.fields.some((field) => field.path === path);
    const hasInput = inputs.some(own);
    if (inputs.length > 0 && !hasInput) return false;
    const opens = (details: string): boolean =>
      hasInput && paths.includes(details) && !cachePaths.some((path) => stem(path) === details);
    const hasCache = shape.fields.some(
      (field) => isCacheField(field) && (paths.includes(field.path) || opens(stem(field.path))),
    );
    return hasCache || (hasInput && shape.isInputTelling === true && cachePaths.every(isOnSomeWire));
  });
  // Of shapes that agree on the input count, the first is the more specific.
  return fits.filter(
    (shape, index) =>
      !fits.slice(0, index).some((other) => sharesInput(shape, other) && shape.isInclusive === other.isInclusive),
  );
}

function stem(path: string): string {
  return /details\./i.test(path) ? path.slice(0, path.indexOf(".")) : path;
}

/** Providers that speak OpenAI's format add fields of their own to it. */
function isOnSomeWire(path: string): boolean {
  return /^(prompt_tokens_details\.|prompt_cache_|cache_(read|creation)_input_tokens|(num_)?cached_tokens)/.test(path);
}

/** `input_tokens` and `inputTokens` mean nothing alone, but do in a response's `usage` in code for one provider. */
function suiting({ shapes }: UsageContext, offered: readonly UsageShape[], clues: Clues): UsageShape[] {
  const { reads, declares, name, events, named, file, read } = clues;
  const onAnyWire = (path: string): boolean =>
    shapes.all.some(({ surface, fields }) => surface && fields.some((field) => field.path === path));
  const fits = offered.filter((shape) => {
    if (!(shape.surface ?? (shape.signs && !clues.type)) || !reads.includes(inputOf(shape)) || shape.isInputTelling)
      return false;
    if (shape.streamEvents && reads.includes("total_tokens") && !events.has("start") && !events.has("delta"))
      return false;
    // Another API's path is a mistake, but a name that no API has shows a record of the project's own.
    const isOwn = (path: string): boolean => shapes.roleOf(path) === "read" && !(path.includes(".") && onAnyWire(path));
    return ![...reads, ...declares].some((path) => isOwn(path) && !shape.fields.some((field) => field.path === path));
  });
  const streamed = fits.filter(({ streamEvents }) => streamEvents && (events.has("start") || events.has("delta")));
  if (streamed.length > 0 || !/usage|^(data|u)$/i.test(name)) return streamed;
  const showing = (...spans: readonly (Span | undefined)[]): UsageShape[] => {
    const text = spans.map((span) => span?.file.text.slice(span.start, span.end)).join("\n");
    return fits.filter(({ signs, cachingClients }) =>
      [signs, cachingClients].some((it) => it && new RegExp(it).test(text)),
    );
  };
  const tested = showing(...conditionsSince(read.path, undefined).flatMap(({ at, holds }) => (holds ? [at] : [])));
  if (tested.length === 1) return tested;
  const byName = fits.find(({ surface, onlyWith, isInclusive }) =>
    onlyWith
      ? new RegExp(onlyWith).test(file.path)
      : (surface && named === surface.platform) || (surface && isInclusive && /responses/i.test(file.path)),
  );
  const inFunction = showing(read.frame.fn);
  const shown = inFunction.length > 0 || byName ? inFunction : showing({ file, start: 0, end: file.text.length });
  // A translator has the name of one format and the signs of another, or the signs of both.
  const candidates = [...new Set([...shown, ...(byName ? [byName] : [])])];
  return candidates.every(({ isInclusive }) => isInclusive === candidates[0]?.isInclusive)
    ? candidates.slice(0, 1)
    : [];
}

export function meaningOf(
  context: UsageContext,
  origin: Origin,
  path: string,
  at: Span,
): Pick<Counter, "shape" | "field" | "convention" | "holdsWrites" | "caching" | "goneFrom" | "isZeroed"> {
  const matches = origin.shapes.filter(({ fields }) =>
    fields.some((field) => field.path === path || field.path.startsWith(`${path}.`)),
  );
  const [shape] = matches;
  const fields = shape?.fields.filter((each) => each.path === path || each.path.startsWith(`${path}.`)) ?? [];
  const isDelta = origin.events.has("delta");
  const field = fields.find(({ fact }) => isDelta && /delta/.test(fact.value.carrier)) ?? fields[0];
  const isAgreed = matches.every(({ isInclusive }) => isInclusive === shape?.isInclusive);
  const isOlder = (versions: Readonly<Record<string, string>> = {}): boolean =>
    Object.entries(versions).some(([name, from]) =>
      isBefore(context.program.libraryVersion(at.file.path, name) ?? from, from),
    );
  const convention =
    shape && isAgreed && !isOlder(shape.countsCacheFrom) ? conventionOf(context, shape, at) : undefined;
  return {
    shape,
    field,
    convention,
    holdsWrites: convention === "inclusive" && !isOlder(shape?.countsWritesFrom),
    caching: cachingOf(context, convention === "exclusive" ? shape : undefined, origin, at.file),
    goneFrom: shapesFor(context, at.file).find(
      ({ gone, versions }) =>
        gone?.[origin.chain.slice(-2).join(".")]?.includes(path) &&
        context.program.libraryVersion(at.file.path, versions?.package ?? "") !== undefined,
    ),
    isZeroed:
      shape?.zeroed?.field === path &&
      at.file.language === "python" &&
      (context.program.libraryVersion(at.file.path, shape.zeroed.by) !== undefined ||
        context.program.filesMentioning(shape.zeroed.by.replaceAll("-", "_")).length > 0) &&
      shape.zeroed.instead.every((name) => context.program.filesMentioning(name).length === 0),
  };
}

function conventionOf({ program }: UsageContext, shape: UsageShape, at: Span): Convention | undefined {
  if (!shape.exclusiveWith) return shape.isInclusive ? "inclusive" : "exclusive";
  const [exclusive, inclusive] = [shape.exclusiveWith, shape.inclusiveWith ?? []].map((packages) =>
    packages.some((name) => program.libraryVersion(at.file.path, name) !== undefined),
  );
  return exclusive === inclusive ? undefined : exclusive ? "exclusive" : "inclusive";
}
