// Tells which provider's usage object a holder is, and so what its counts mean.
import type { Hints } from "../../capabilities/hints.js";
import { lastName, type Libraries } from "../../capabilities/libraries.js";
import type { Table } from "../../capabilities/types.js";
import type { ShapeField, StreamEvent, UsageShape, UsageShapes } from "../../capabilities/usage-shapes.js";
import type { Span } from "../../files/source.js";
import type { Doubt } from "../../findings/finding.js";
import { type Exchange, type Exchanges, isHttpCall } from "../../flow/exchange.js";
import type { Facts } from "../../program/facts.js";
import { isLibraryValue, type Origin } from "../../program/origin.js";
import type { Program } from "../../program/program.js";
import type { Call, Source } from "../../program/symbol-table.js";
import { isBefore } from "../../program/versions.js";
import { type Formula, type Holder, operandsOf, type Summary } from "./summary.js";

export interface Knowledge {
  readonly program: Program;
  readonly facts: Facts;
  readonly table: Table;
  readonly libraries: Libraries;
  readonly exchanges: Exchanges;
  readonly shapes: UsageShapes;
  readonly hints: Hints;
}

/** A usage object that a provider or library made. */
export interface Reading {
  readonly holder: Holder;
  readonly summary: Summary;
  /** Its first read. */
  readonly at: Span;
  readonly shape: UsageShape;
  /** `library`: an API or a declared type says so. `format`: its field names do. */
  readonly basis: "library" | "format";
  /** The library names that it goes by. */
  readonly apis: readonly string[];
  /** The vendor whose SDK it comes from, where that is not the one whose format it has. */
  readonly vendor: string | undefined;
  /** The provider's own surface is known, beyond the format that it speaks. */
  readonly isSurfaceKnown: boolean;
  readonly event: StreamEvent | undefined;
  readonly exchange: Exchange;
  /** The HTTP calls that it may be the answer to. */
  readonly posts: readonly Call[];
  readonly doubts: readonly Doubt[];
}

/** Endpoints whose counts have nothing to do with a prompt cache. */
const OTHER_ENDPOINT =
  /\b(?:count_?[tT]okens|\w*MessageTokensCount|embed\w*|images|audio|moderations|rerank\w*)\b|(?<!chat)\.completions\.create/;

/** `written` holds the fields that code of the project may have given to the object. */
export function readingsOf(
  known: Knowledge,
  holder: Holder,
  summary: Summary,
  origins: readonly Origin[],
  written: ReadonlySet<string>,
): Reading[] {
  const { facts, shapes, table } = known;
  const [first] = holder.reads;
  if (!first) return [];
  const { at } = first;
  const paths = [...new Set(holder.reads.map(({ path }) => path))];
  const all = origins.filter(isLibraryValue);
  const foreign = all.filter(({ api }) => !OTHER_ENDPOINT.test(api) && !shapes.followsProvider.test(api));
  if (all.length > 0 && foreign.length === 0) return [];
  const hasWriters = written.size > 0;
  const apis = foreign.map(({ api }) => api);
  const calls = [...foreign.flatMap((it) => it.calls), ...(holder.call ? [holder.call] : [])];
  const source = holder.root && "kind" in holder.root ? holder.root : undefined;
  const exchange = known.exchanges.behind(source, calls);
  const posts = [...new Set(calls)].filter((call) => isHttpCall(facts, call));
  const offered = shapes.all.filter((shape) => isInstalled(known, shape, at));
  const last = holder.steps.at(-1);
  const carrier = last?.kind === "field" ? last.name : apis.map(lastName).find((name) => /usage/i.test(name));
  const covers = (shape: UsageShape): number => paths.filter((path) => has(shape, path)).length;
  const isCarrier = (name: string | undefined): boolean => /usage(?:_?metadata|_?details)?(?:\(\))?$/i.test(name ?? "");

  const byApi = apis.flatMap((api) => {
    // A field that the project adds to a library's object holds what the project puts there: `message.stats`.
    const mayBeAdded = last?.kind === "field" && !/usage|token/i.test(api);
    if (hasWriters && mayBeAdded) return [];
    const fits = offered.filter((shape) => shape.api !== undefined && new RegExp(shape.api).test(api));
    // Any record may have a total, so that alone does not make `message.metadata` the library's usage.
    const isTelling = ({ role, path }: ShapeField): boolean => role !== "total" && paths.includes(path);
    if (mayBeAdded && !fits.some(({ fields }) => fields.some(isTelling))) return [];
    return fits.find((shape) => covers(shape) > 0) ?? (isCarrier(lastName(api)) ? fits.slice(0, 1) : []);
  });
  const byRequest = exchange.requests.flatMap(({ spelling }) =>
    offered.filter((shape) => spelling.format && shape.surface?.format === spelling.format && isCarrier(carrier)),
  );
  const byHolder = offered.filter(
    (shape) => shape.holders?.includes(carrier ?? "") && (covers(shape) > 0 || foreign.length > 0),
  );
  const byFormat = offered.filter((shape) => {
    const isTold = shape.telling?.some((it) => it.split(" and ").every((path) => paths.includes(path)));
    const input = paths.filter((path) => known.hints.roleOf(path) === "input");
    const isOwn = hasWriters && (input.length === 0 || input.some((path) => has(shape, path) && written.has(path)));
    const fits = covers(shape) > 0 && (input.length === 0 || input.some((path) => has(shape, path)));
    return (isTold || eventOf(shape, holder) !== undefined) && fits && !isOwn;
  });
  // Where the fields are another format's, the flow has taken a turn that never happens.
  const formats = exchange.requests.map(({ spelling }) => spelling.format);
  const isBelied = (shape: UsageShape): boolean =>
    (formats.length > 0 && shape.surface !== undefined && formats.every((it) => it && it !== shape.surface?.format)) ||
    (!paths.some((path) => shape.fields.some((it) => it.role === "input" && it.path === path)) &&
      byFormat.some((other) => paths.includes(inputOf(other))));
  const stated =
    [byApi, byRequest, byHolder].map((it) => it.filter((shape) => !isBelied(shape))).find((it) => it.length > 0) ?? [];
  const byResponse = (): UsageShape[] => {
    const fits = offered.filter((shape) => shape.surface && paths.includes(inputOf(shape)));
    const beside = fits.filter((shape) => shape.beside?.some((key) => holder.beside.includes(key)));
    const found =
      beside.length > 0 ? beside : fits.filter(({ endpoint }) => endpoint !== undefined && exchange.isSentTo(endpoint));
    return found.length === 1 ? found : [];
  };
  const byLikeness = (): UsageShape[] =>
    offered.filter(
      (shape) =>
        (shape.surface ?? isDependency(known, shape, at)) &&
        ["input", "read"].every((role) => shape.fields.some((it) => it.role === role && paths.includes(it.path))),
    );

  // Code that tries the input counts of several formats may be handed any of them.
  const others = byFormat.filter(
    (it) => paths.includes(inputOf(it)) && stated.every((own) => inputOf(own) !== inputOf(it)),
  );
  const told =
    stated.length > 0 ? others : byFormat.length > 0 || hasWriters || !isCarrier(carrier) ? byFormat : byResponse();
  const guessed = stated.length + told.length > 0 || hasWriters ? [] : byLikeness().slice(0, 1);
  const isOwnMade = (shape: UsageShape): boolean =>
    origins.some((it) =>
      paths.some((name) => {
        const isField =
          it.kind === "instance"
            ? facts.types.fields(it).has(name) || facts.types.method(it.cls, name) !== undefined
            : it.kind === "literal" &&
              !shape.isInclusive &&
              facts.contents.of(it, { kind: "field", name }).some(isComputed);
        return isField && has(shape, name);
      }),
    );
  // A project may borrow the names of a provider's events for its own, which have other fields.
  const isOnlyLike = (shape: UsageShape): boolean =>
    !paths.some((path) => shape.telling?.includes(path)) &&
    paths.some((path) => known.hints.roleOf(path) === "read" && !has(shape, path));
  // A type of the project's with `stopReason` and `usage.inputTokens` need not be Bedrock's response.
  const isOwnType = (shape: UsageShape): boolean =>
    !byFormat.includes(shape) &&
    !exchange.isSent &&
    (origins.some(({ kind }) => kind === "record" || kind === "instance") ||
      paths.some((path) => known.hints.roleOf(path) === "written" && !has(shape, path)));
  // Projects often give their own records Anthropic's names, with other meanings. A provider's object is in a response.
  const isUnwrapped = ({ isInclusive }: UsageShape): boolean =>
    !isInclusive && holder.call !== undefined && holder.steps.length === 0 && foreign.length === 0;
  const isLike = (shape: UsageShape): boolean =>
    [isOwnMade, isOnlyLike, isOwnType, isUnwrapped].some((test) => test(shape));
  const candidates = [
    ...stated.map((shape) => [shape, "library", true] as const),
    ...distinct(told).map((shape) => [shape, "format", !isLike(shape)] as const),
    ...guessed.map((shape) => [shape, "format", false] as const),
  ];
  return [...new Map(candidates.map((it) => [it[0], it])).values()].flatMap(([base, basis, isProved]): Reading[] => {
    const hosted = exchange.urls.map((url) => table.surfaceAt(url, base.surface?.format));
    const [surface] = hosted;
    const own = surface && hosted.every((it) => it === surface) ? shapes.on(surface) : undefined;
    const served = own?.id === base.id ? own : undefined;
    const isDefault = basis === "library" && exchange.requests.length > 0 && !exchange.hasOwnAddress;
    const isOwnVendor = isDefault && apis.every((api) => !/^(groq|mistralai|openrouter|any_llm|litellm)/.test(api));
    const isSurfaceKnown = served !== undefined || isOwnVendor || (basis === "library" && !base.surface);
    // Providers and gateways that speak a format add fields of their own to it.
    const extended = offered.filter((it) => it !== base && it.package && inputOf(it) === inputOf(base) && base.surface);
    const dialects = isSurfaceKnown ? [] : [...shapes.dialectsOf(base), ...extended];
    const fitting = [served ?? base, ...dialects].reduce((best, next) => (covers(next) > covers(best) ? next : best));
    const shape = withConvention(known, fitting, at);
    if (!shape) return [];
    const isStated = basis === "library" && fitting === base;
    const isBorrowed = fitting.package !== undefined && !isStated && !isDependency(known, fitting, at);
    const text = `only its field names say that this is the usage object of ${shape.name}`;
    const doubts: Doubt[] = isProved && !isBorrowed ? [] : [{ link: "source", strength: "named", at, text }];
    const isRival = (other: UsageShape): boolean =>
      other.isInclusive !== base.isInclusive &&
      (basis === "format" && inputOf(other) !== inputOf(base)
        ? other.surface !== undefined &&
          paths.includes(inputOf(other)) &&
          other.telling?.includes(inputOf(other)) === true
        : [...stated, ...byFormat].includes(other) && areAlternatives(summary, holder, other, base));
    // Of `details.cached_tokens ?? cache_read_input_tokens`, the first is what the code is written for.
    const isTriedFirst = (rival: UsageShape): boolean => {
      const first = paths.find((path) => has(shape, path) !== has(rival, path) && known.hints.roleOf(path) !== "total");
      return shape.isInclusive && first !== undefined && has(shape, first);
    };
    if (offered.some((it) => isRival(it) && !isTriedFirst(it))) {
      doubts.push({
        link: "provider",
        strength: "assumed",
        at,
        text: "this code takes several formats, and may never get this one",
      });
    }
    const event = eventOf(shape, holder);
    const vendor = apis.map((api) => known.hints.platformIn(api)).find((it) => it && it !== base.surface?.platform);
    return [{ holder, summary, at, shape, basis, apis, vendor, isSurfaceKnown, event, exchange, posts, doubts }];
  });
}

/** Not the 0 of `reply.usage ?? { input_tokens: 0 }`. */
function isComputed(source: Source): boolean {
  return source.kind !== "value" || source.value.kind !== "literal";
}

export function has({ fields }: UsageShape, path: string): boolean {
  return fields.some((field) => field.path === path || field.path.startsWith(`${path}.`));
}

export function fieldFor(
  { shape, at }: Pick<Reading, "shape" | "at">,
  role: ShapeField["role"],
): ShapeField | undefined {
  const fields = shape.fields.filter((field) => field.role === role && !field.fact.value.partial);
  const [first] = fields;
  // The second spelling of a field is Python's.
  return at.file.language === "python" ? fields.findLast(({ fact }) => fact === first?.fact) : first;
}

function inputOf({ fields }: UsageShape): string {
  return fields.find(({ role }) => role === "input")?.path ?? "";
}

/** Two shapes name their input count alike, or one value takes either: `usage.prompt_tokens ?? usage.input_tokens`. */
function areAlternatives({ figures }: Summary, holder: Holder, one: UsageShape, other: UsageShape): boolean {
  return (
    inputOf(one) === inputOf(other) ||
    figures.some(({ formula }) => {
      const paths = operandsOf(formula).flatMap((it) => (it.holder === holder ? it.path : []));
      return [one, other].every(({ fields }) =>
        fields.some(({ role, path }) => role === "input" && paths.includes(path)),
      );
    })
  );
}

/** Of shapes that agree on the input count, the first is the more specific. */
function distinct(shapes: readonly UsageShape[]): UsageShape[] {
  return shapes.filter(
    (shape, index) =>
      !shapes.slice(0, index).some((it) => inputOf(it) === inputOf(shape) && it.isInclusive === shape.isInclusive),
  );
}

/** The event that a test names: `message_delta`, `RawMessageDeltaEvent`. */
export function eventIn({ events = {} }: UsageShape, words: readonly string[]): StreamEvent[] {
  const plain = (text: string): string => text.replace(/[^a-z]/gi, "").toLowerCase();
  return Object.entries(events).flatMap(([event, name]) =>
    words.some((word) => plain(word).includes(plain(name))) ? [event as StreamEvent] : [],
  );
}

/** The one event under which all these conditions hold. */
export function eventUnder(shape: UsageShape, conditions: readonly Formula[]): StreamEvent | undefined {
  const named = conditions.map((it) => (it.kind === "unknown" && it.words ? eventIn(shape, it.words) : []));
  return named.find((events) => events.length === 1)?.[0];
}

function eventOf(shape: UsageShape, { reads }: Holder): StreamEvent | undefined {
  const [event, ...others] = new Set(reads.map(({ conditions }) => eventUnder(shape, conditions)));
  return others.length === 0 ? event : undefined;
}

function isDependency({ program }: Knowledge, shape: UsageShape, at: Span): boolean {
  return shape.package !== undefined && program.libraryVersion(at.file.path, shape.package) !== undefined;
}

export function isDependedOn(known: Knowledge, shape: UsageShape, at: Span): boolean {
  return isDependency(known, shape, at) && isInstalled(known, shape, at);
}

/** An unknown version is the newest. */
function isInstalled({ program }: Knowledge, { versions }: UsageShape, at: Span): boolean {
  if (!versions) return true;
  const version = program.libraryVersion(at.file.path, versions.package);
  if (version === undefined) return versions.below === undefined;
  return !isBefore(version, versions.from) && (versions.below === undefined || isBefore(version, versions.below));
}

/** The shape as the installed packages fill it. Undefined where they leave open what its input count holds. */
function withConvention({ program }: Knowledge, shape: UsageShape, at: Span): UsageShape | undefined {
  const versionOf = (name: string): string | undefined => program.libraryVersion(at.file.path, name);
  const isOlder = (versions: Readonly<Record<string, string>> = {}): boolean =>
    Object.entries(versions).some(([name, from]) => isBefore(versionOf(name) ?? from, from));
  const without = (...dropped: string[]): UsageShape => ({
    ...shape,
    isInclusive: !dropped.includes("read"),
    fields: shape.fields.map((field) => {
      const buckets = field.fact.value.buckets.filter((it, index) => index === 0 || !dropped.includes(it));
      return { ...field, fact: { ...field.fact, value: { ...field.fact.value, buckets } } };
    }),
  });
  if (isOlder(shape.countsCacheFrom)) return undefined;
  if (isOlder(shape.countsWritesFrom)) return without("written");
  if (!shape.exclusiveWith) return shape;
  const [exclusive, inclusive] = [shape.exclusiveWith, shape.inclusiveWith ?? []].map((names) => names.some(versionOf));
  return exclusive === inclusive ? undefined : exclusive ? without("read", "written") : shape;
}
