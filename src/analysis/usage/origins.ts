// Finds the counters among a run's values, and the usage objects that they are read from.
import type { Role, UsageShapes } from "../../capabilities/usage-shapes.js";
import { fileMatches } from "../../files/search.js";
import type { Span } from "../../files/source.js";
import type { Context, Run } from "../collector.js";
import { anyOf, leaves } from "../../machine/cases.js";
import type { ReadEvent } from "../../machine/events.js";
import type { Machine } from "../../machine/machine.js";
import { apiOf, calleeApi } from "../../machine/types.js";
import type { Frame, Moment, Term, Value } from "../../machine/values.js";
import { isOp, stringOf } from "../../machine/values.js";
import { declarationOf } from "./declarations.js";
import { isUnmarked, platformNamed, servesOtherVendor } from "./platforms.js";
import { isUnused } from "./reach.js";
import { identify, meaningOf } from "./shapes.js";
import type { Counter, Origin } from "./sites.js";

export interface UsageContext extends Context {
  readonly shapes: UsageShapes;
}

/** A field of an unknown object. */
interface Access {
  readonly base: Value;
  readonly key: string;
}

const NESTS = /^(cache_creation|inputTokens|outputTokens|model_extra)$/;

export class Origins {
  readonly m: Machine;
  private readonly origins = new Map<Value, Origin>();
  private readonly counters = new Map<Value, Counter | undefined>();
  private readonly counted = new Map<Value, boolean>();
  private readonly holders = new Map<Origin, Value>();
  /** The paths read from each usage object, whatever copy or alias they went through. */
  private readonly paths = new Map<Value, Set<string>>();
  private readonly rebuilt = new Map<Value, Value>();
  private readonly readsOf = new Map<Value, ReadEvent[]>();

  constructor(
    readonly run: Run,
    readonly context: UsageContext,
  ) {
    const m = (this.m = run.m);
    // A helper that is handed a counter's name reads that counter.
    for (const { args, result } of [...m.events.calls])
      if (args.some((arg) => context.shapes.roleOf(stringOf(arg) ?? ""))) m.force(result);
    for (const read of m.events.reads) {
      if (!context.shapes.roleOf(read.key) && !/^usage/.test(read.key)) continue;
      for (const leaf of leaves(m, read.result, 8)) {
        this.readsOf.set(leaf, [...this.reads(leaf), read]);
        const place = this.placeOf(leaf);
        if (place) this.paths.set(place.holder, (this.paths.get(place.holder) ?? new Set<string>()).add(place.path));
      }
    }
  }

  /** The reads that may give this value. */
  reads(value: Value): readonly ReadEvent[] {
    return this.readsOf.get(value) ?? [];
  }

  /** Every value that a watched read may give. */
  values(): Value[] {
    return [...this.readsOf.keys()];
  }

  /** Whether counters are read from a value, or from what it is a copy of. */
  isHolder(value: Value): boolean {
    return this.paths.has(isOp(value, "copy") ? this.original(value) : value);
  }

  holderOf(origin: Origin): Value | undefined {
    return this.holders.get(origin);
  }

  /** The counter, or details object, that a forced value is. */
  counter(value: Value): Counter | undefined {
    if (value.kind !== "term") return undefined;
    if (!this.counters.has(value)) this.counters.set(value, this.makeCounter(value));
    return this.counters.get(value);
  }

  /** Whether any arm of a value is a counter, which is far cheaper to tell than under which conditions. */
  mayBeCounter(given: Value): boolean {
    const value = this.m.peek(given);
    if (value.kind !== "choice") return this.counter(value) !== undefined;
    if (!this.counted.has(value)) {
      this.counted.set(value, false);
      this.counted.set(value, this.mayBeCounter(value.then) || this.mayBeCounter(value.otherwise));
    }
    return this.counted.get(value) === true;
  }

  private makeCounter(value: Term): Counter | undefined {
    const { shapes } = this.context;
    const place = this.placeOf(value);
    const role = place && shapes.looseRoleOf(place.path);
    if (!place || !role) return undefined;
    const isShort = !shapes.roleOf(place.path);
    if (isShort && !this.pathsOf(place.holder).some((path) => shapes.roleOf(path) === "read")) return undefined;
    const moment = this.momentOf(value);
    const { at, frame } = moment;
    const origin = this.originOf(place.holder, moment);
    return {
      at,
      path: place.path,
      role,
      origin,
      reader: frame.fn,
      isUnused:
        origin.shapes.length + origin.declares.length > 0 &&
        frame.fn !== undefined &&
        isUnused(this.context.program, frame.fn),
      work: this.workOf(moment, origin),
      ...meaningOf(this.context, origin, place.path, at),
    };
  }

  /** Where a count is asked for by name. A helper that is handed the name only fetches it. */
  private momentOf(value: Term): Moment {
    const moment = this.reads(value)[0]?.moment ?? value.made;
    const names = ({ file, start, end }: Span): boolean => file.text.slice(start, end).includes(value.key);
    if (names(moment.at)) return moment;
    for (let { frame } = moment; frame.site && frame.parent; frame = frame.parent)
      if (names(frame.site)) return { ...moment, at: frame.site, frame: frame.parent };
    return moment;
  }

  private workOf({ at, frame }: Moment, { type = "" }: Origin): Counter["work"] {
    const { uncachedWork, legacyCompletions, batchWork } = this.context.shapes.words;
    const [file, reader] = [at.file.path.split("/").at(-1) ?? "", frame.fn?.name ?? ""];
    if (uncachedWork.test(`${file} ${type} ${reader}`) || legacyCompletions.test(file)) return "uncached";
    return batchWork.test(`${file} ${reader}`) ? "batch" : undefined;
  }

  private accessOf(value: Value): Access | undefined {
    if (value.kind !== "term") return undefined;
    const [first, second] = value.args;
    const key =
      value.op === "index" ? stringOf(second) : value.op === "member" || value.op === "state" ? value.key : undefined;
    const base = value.op === "state" ? value.receiver : first;
    return base && key !== undefined ? { base: this.original(base), key } : undefined;
  }

  /** Looks through copies, and through a dict that is rebuilt from another's items. */
  private original(given: Value, depth = 0): Value {
    const value = this.m.force(given);
    if (depth > 6) return value;
    if (value.kind === "object" && !value.cls) {
      const sources = value.entries.flatMap((entry) => {
        const source = isOp(entry.value, "element") ? entry.value.args[0] : undefined;
        return isOp(source, "view") && source.args[0] ? [this.original(source.args[0], depth + 1)] : [];
      });
      if (sources.length > 0 && !this.rebuilt.has(value))
        this.rebuilt.set(value, anyOf(this.m, sources, value.made.at));
      return this.rebuilt.get(value) ?? value;
    }
    const isAlias = isOp(value, "copy") || (isOp(value, "unknown") && value.key === "instance");
    return isAlias && value.args[0] ? this.original(value.args[0], depth + 1) : value;
  }

  private placeOf(value: Value): { holder: Value; path: string } | undefined {
    const access = this.accessOf(value);
    if (!access || isOp(access.base, "external") || access.base.kind === "constant") return undefined;
    const outer = this.accessOf(access.base);
    if (!outer || !this.nests(outer.key)) return { holder: access.base, path: access.key };
    return { holder: outer.base, path: outer.key === "model_extra" ? access.key : `${outer.key}.${access.key}` };
  }

  private nests(key: string): boolean {
    return this.context.shapes.roleOf(key) === "details" || NESTS.test(key);
  }

  private pathsOf(holder: Value): string[] {
    const paths = new Set(this.paths.get(holder));
    const add = (base: Value, prefix: string): void => {
      for (const [name, term] of this.m.known.derived.get(base) ?? []) {
        const key = typeof name === "string" ? /^(?:\.|has |in )(.+)/.exec(name)?.[1] : undefined;
        if (key !== undefined) paths.add(prefix + key);
        if (key !== undefined && !prefix && this.nests(key)) add(term, `${key}.`);
      }
    };
    add(holder, "");
    return [...paths];
  }

  private originOf(holder: Value, first: Moment): Origin {
    const known = this.origins.get(holder);
    if (known) return known;
    const { m, context } = this;
    const reads = this.pathsOf(holder);
    const { type, paths: declares, foreign } = declarationOf(m, holder, (key) => this.nests(key));
    const { chain, root } = this.chainOf(holder);
    const events = this.eventsOf(holder, chain, root);
    const roles = (paths: readonly string[]): Set<Role> =>
      new Set(paths.flatMap((path) => context.shapes.looseRoleOf(path) ?? []));
    const api = apiOf(m, holder) ?? foreign ?? this.callbackApi(root);
    const named = platformNamed(context, first);
    const name = chain.at(-1) ?? (isOp(root, "param") || isOp(root, "call") ? root.key : "");
    const isEnumerated = m.events.calls.some(({ key, receiver, args }) => {
      const given = key === "items" || key === "entries" ? (args[0] ?? receiver) : undefined;
      return given && this.original(given) === holder;
    });
    const seen = {
      name,
      isEnumerated,
      isBreakdown: chain.some((key) => context.shapes.words.breakdown.test(key)),
      reads,
      declares,
      readRoles: roles(reads),
      declaredRoles: roles(declares),
      readPath: [...reads, ...declares].find((path) => context.shapes.looseRoleOf(path) === "read"),
      type,
      chain,
      events,
    };
    const { file } = first.at;
    const { shapes, evidence } = identify(context, { ...seen, api, named, file, read: first });
    const request = this.run.invocations().find(({ call }) => call && leaves(m, call.result, 4).includes(root));
    const platform = request?.target.surface?.platform ?? named;
    const isOtherVendor = platform === undefined && servesOtherVendor(context, file);
    const isForAnyServer = context.shapes.words.anyProvider.test(file.path);
    const origin = {
      ...seen,
      shapes,
      evidence,
      platform,
      isUnmarked: request !== undefined && isUnmarked(m, request),
      expectsCache: fileMatches(file, context.shapes.words.directive.source, "i"),
      isOtherVendor,
      isForAnyServer,
    };
    this.origins.set(holder, origin);
    this.holders.set(origin, holder);
    return origin;
  }

  /** For a parameter of a callback among a library call's options, such as `onFinish`: that call. */
  private callbackApi(root: Value): string | undefined {
    const fn = isOp(root, "param") ? root.fn : undefined;
    const call =
      fn &&
      this.m.events.calls.find(
        ({ args: [options] }) =>
          options?.kind === "object" &&
          [...options.fields.values()].some((field) => field.kind === "closure" && field.fn === fn),
      );
    return call && calleeApi(this.m, call);
  }

  /** The fields that lead to a value, with `[]` for an element, and what they start from. */
  chainOf(value: Value): { chain: string[]; root: Value } {
    const chain: string[] = [];
    for (let depth = 0; depth < 8; depth++) {
      if (value.kind === "choice") value = leaves(this.m, value, 4).find(({ kind }) => kind === "term") ?? value;
      const access = this.accessOf(value);
      const base = access?.base ?? (isOp(value, "element") ? value.args[0] : undefined);
      if (!base) break;
      chain.unshift(access?.key ?? "[]");
      value = this.original(base);
    }
    return { chain, root: value };
  }

  private eventsOf(holder: Value, chain: readonly string[], root: Value): Origin["events"] {
    const events = new Set<"start" | "delta" | "chunk">();
    const reads = leaves(this.m, holder, 4).flatMap((leaf) => this.reads(leaf));
    for (const { moment } of reads) {
      const event = this.eventAt(moment);
      if (event) events.add(event);
    }
    const source = chain[0] === "[]" ? root.kind === "term" && root.key : chain[chain.indexOf("[]") - 1];
    if (source && /stream/i.test(source)) events.add("chunk");
    return events;
  }

  /** The stream event that code handles, by the tests that lead to it or the name of its handler. */
  eventAt({ path, frame }: Moment): "start" | "delta" | undefined {
    for (let step = path; step; step = step.parent) {
      const { test, holds } = step;
      const other = holds && isOp(test, "==") && test.args[1] ? this.m.peek(test.args[1]) : undefined;
      const name = holds && isOp(test, "is") ? test.key : other?.kind === "term" ? other.key : stringOf(other);
      const event = name === undefined ? undefined : this.eventNamed(name);
      if (event) return event;
    }
    for (let caller: Frame | undefined = frame; caller; caller = caller.parent) {
      const event = this.eventNamed(caller.fn?.name ?? "");
      if (event) return event;
    }
    return undefined;
  }

  private eventNamed(name: string): "start" | "delta" | undefined {
    for (const { streamEvents } of this.context.shapes.all) {
      if (streamEvents && new RegExp(streamEvents.start, "i").test(name)) return "start";
      if (streamEvents && new RegExp(streamEvents.delta, "i").test(name)) return "delta";
    }
    return undefined;
  }
}
