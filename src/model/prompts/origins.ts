import type { Source } from "../../capabilities/libraries.js";
import { isHinted } from "../../capabilities/prompt-words.js";
import type { Span } from "../../files/source.js";
import type { Doubt } from "../../findings/finding.js";
import type { Context } from "../collector.js";
import { conditionsSince } from "../../machine/conditions.js";
import type { Machine } from "../../machine/machine.js";
import { calleeApi } from "../../machine/types.js";
import type { Loop, Moment, Phase, Term, Value } from "../../machine/values.js";
import { isOp, numberOf, stringOf } from "../../machine/values.js";
import type { Unit } from "./clock.js";
import { coarser, hasUnknownFormat, makesId, printsNow, unitAfter, unitOfClock } from "./clock.js";
import { argumentsOf, holdersOf } from "./fields.js";
import { phaseOf } from "./phase.js";
import type { Cause } from "./request.js";
import { isSpareClock, isStandIn, isSwitchedOff } from "./stand-ins.js";
import { isCounter, isProgress, readsWorkspace, Searches } from "./state.js";

/** Something behind a value that differs from one evaluation to the next. */
export interface Origin {
  readonly cause: Cause;
  readonly unit: Unit | undefined;
  /** Where it is read. For a counter or a tail of a list, `loop` is the loop that advances it, if one is visible. */
  readonly moment: Moment;
  readonly loop: Loop | undefined;
  /** The texts that it was put into, innermost first. */
  readonly through: readonly Span[];
  readonly doubts: readonly Doubt[];
  /** It may well not reach the value: it went into an unknown call, stands in for a missing id, or is switched off. */
  readonly isRemote: boolean;
  /** It is one field of an object, so another field that is read from there is free of it. */
  readonly isField: boolean;
}

const VISITS = 3000;
const KEPT = 6;
const TESTS = new Set(["not", "==", "~=", "<", "<=", "in", "is", "has", "typeof", "len"]);
const PRINTERS = /dent|system|str|text|date|time|human|iso|prompt|encode|hash|sha|md5|digest|hex|update/i;
const TEMPLATES = /format|render|template|compile|interpolat|substitut|stringify|dump|filter:/i;

/** Finds the clocks, random values, counters and per-turn state behind values of one run. */
export class Origins {
  private readonly done = new Map<Value, readonly Origin[]>();
  private readonly searches: Searches;
  private visits = 0;

  constructor(
    private readonly m: Machine,
    private readonly context: Context,
  ) {
    this.searches = new Searches(m);
  }

  of(value: Value, depth = 0): readonly Origin[] {
    if (value.kind === "constant") return [];
    const known = this.done.get(value);
    if (known) return known;
    if (depth === 0) this.visits = 0;
    if (this.visits++ > VISITS || depth > 60) return [];
    this.done.set(value, []);
    const found = new Map<Span, Origin>();
    for (const origin of this.find(value, depth + 1)) {
      const other = found.get(origin.moment.at);
      if (!other || (other.unit && origin.unit && coarser(other.unit, origin.unit) === other.unit))
        found.set(origin.moment.at, origin);
    }
    const origins = [...found.values()].slice(0, KEPT);
    this.done.set(value, origins);
    return origins;
  }

  /** The library data's entry for a call, where the call is a source. */
  sourceOf(call: Term): Source | undefined {
    const source = this.context.libraries.source(calleeApi(this.m, call), call.key);
    if (source?.bare && call.args.length > 0) return undefined;
    // `time.strftime` prints the time that it is given, and only otherwise the present.
    if (call.key === "strftime" && call.args.length > 1) return undefined;
    const { unless } = source ?? {};
    const options = unless ? [...argumentsOf(this.m, call), ...call.args.flatMap((arg) => holdersOf(this.m, arg))] : [];
    return unless && options.some(({ fields }) => fields.has(unless)) ? undefined : source;
  }

  private all(values: Iterable<Value | undefined>, depth: number): Origin[] {
    return [...values].flatMap((value) => (value ? this.of(value, depth) : []));
  }

  private find(given: Value, depth: number): readonly Origin[] {
    // A project's own function may be declared a source or a barrier, and then its body is not looked at.
    const own = isOp(given, "call") && this.context.libraries.isOwn(given.key);
    const value = own ? given : this.m.force(given);
    switch (value.kind) {
      case "text":
        return this.all(value.parts, depth).map((origin) => ({ ...origin, through: [...origin.through, value.at] }));
      case "choice":
        return this.all([value.then, value.otherwise], depth);
      case "object": {
        const fields = value.cls || value.fields.has("role") ? [value.fields.get("content")] : value.fields.values();
        return this.all(fields, depth).map((each) => ({ ...each, isField: true }));
      }
      case "term":
        return value.op === "call" ? this.ofCall(value, depth) : this.ofTerm(value, depth);
      default:
        return [];
    }
  }

  private ofTerm(term: Term, depth: number): readonly Origin[] {
    const [first, second] = term.args;
    if (TESTS.has(term.op)) return [];
    const isRange = term.op === "element" && isOp(first, "call") && first.key === "range";
    if (isRange) return [origin(this.m, "counter", term)];
    if (term.op === "position") return [];
    // `search` is also a method of strings.
    const search = term.op === "method" && term.key === "search" ? this.searches.around(term) : undefined;
    if (search) return [guessed(this.m, "retrieval", term, search.moment)];
    const counter = this.counter(term);
    if (counter) return [counter];
    if (isProgress(term)) return [guessed(this.m, "progress", term)];
    if (term.op === "slice" && isTail(second) && (isHinted(nameOf(first), "history") || isFileText(first)))
      return [guessed(this.m, "recent", term)];
    // The earlier of now and another time is that other time.
    if (term.op === "carried" || term.op === "min") return [];
    const isPart = term.op === "member" || term.op === "element" || term.op === "index";
    const inner = this.all(isPart || term.op === "slice" ? [first] : term.args, depth);
    if (term.op === "member" && this.context.libraries.isBarrier(undefined, term.key)) return inner.flatMap(toDay);
    const isWhole = (cause: Cause): boolean => cause === "recent" || (cause === "counter" && term.op === "member");
    const kept = isPart
      ? inner.filter(
          ({ doubts, cause, isField }) =>
            doubts.every(({ link }) => link !== "flow") && !isWhole(cause) && !(isField && term.op === "member"),
        )
      : inner;
    const text = "an age is often rounded to hours or days, and then seldom changes";
    const doubts: Doubt[] = this.isAge(term, depth)
      ? [{ link: "source", strength: "assumed", at: term.made.at, text }]
      : [];
    return kept.map((each) => {
      if (!each.unit) return each;
      const unit = coarser(each.unit, unitAfter(this.m, term) ?? each.unit);
      return { ...each, unit, doubts: [...each.doubts, ...doubts] };
    });
  }

  /** `now - note.createdAt`, where `now - 3600` is still a time, and `now - start` is a stopwatch. */
  private isAge({ op, args }: Term, depth: number): boolean {
    const isLength = (value: Value): boolean =>
      numberOf(value) !== undefined || isOp(value, "*") || (isOp(value, "call") && value.key.endsWith("delta"));
    const isStored = (value: Value): boolean => !isLength(this.m.peek(value)) && this.of(value, depth).length === 0;
    return op === "-" && args.some(isStored);
  }

  private ofCall(call: Term, depth: number): readonly Origin[] {
    const source = this.sourceOf(call);
    if (source?.kind === "clock" || printsNow(this.m, call)) {
      const clock = origin(this.m, "clock", call);
      const isRemote = clock.isRemote || isSpareClock(this.m, call.made);
      return [{ ...clock, unit: unitOfClock(this.m, call), doubts: [...asId(call), ...afterError(call)], isRemote }];
    }
    if (source?.kind === "date") return [{ ...origin(this.m, "clock", call), unit: "day" }];
    if (source?.kind === "random") {
      const random = origin(this.m, "random", call);
      return [{ ...random, isRemote: random.isRemote || isStandIn(call.made) }];
    }
    if (source?.kind === "signature") return [origin(this.m, "signature", call)];
    if (source?.kind === "state") {
      const isAsked = [...call.args, ...(call.keywords?.fields.values() ?? [])].some((arg) => arg.kind !== "constant");
      return isAsked || this.context.libraries.isOwn(call.key) ? [origin(this.m, "retrieval", call)] : [];
    }
    const search = this.searches.around(call);
    if (search) return [guessed(this.m, "retrieval", call, search.moment)];
    if (readsWorkspace(this.m, call)) return [origin(this.m, "progress", call)];
    if (isFileText(call) && isHinted(call.made.frame.fn?.name, "memory")) return [guessed(this.m, "memory", call)];
    const fromReceiver = this.all([call.receiver], depth).filter(({ isRemote }) => !isRemote);
    const fromArguments = this.all([...call.args, ...(call.keywords?.fields.values() ?? [])], depth);
    if (fromReceiver.length + fromArguments.length === 0) return [];
    const unit = unitAfter(this.m, call);
    const api = calleeApi(this.m, call);
    if (!unit && this.context.libraries.isBarrier(api, call.key))
      return [...fromReceiver, ...fromArguments].flatMap(toDay);
    if (hasUnknownFormat(this.m, call)) {
      const doubt: Doubt = {
        link: "flow",
        strength: "assumed",
        at: call.made.at,
        text: "the format may show only the date",
      };
      return fromReceiver.map((each) => ({ ...each, doubts: [...each.doubts, doubt], isRemote: true }));
    }
    const isPlain =
      unit !== undefined ||
      /^(Date|repr|format|datetime\.datetime\.\w+|time\.\w+|hashlib\..*|crypto\.createHash.*)$/.test(api ?? "");
    const definition = call.callee?.kind === "closure" ? call.callee.fn : undefined;
    const doubt: Doubt = {
      link: "flow",
      strength: "assumed",
      at: call.made.at,
      text: `\`${call.key}\` may coarsen or drop the value`,
      definition,
    };
    // A template may print any field that it is given. Other code picks a few, and seldom the time.
    const isTemplate = TEMPLATES.test(call.key) || (isOp(call.callee, "call") && TEMPLATES.test(call.callee.key));
    const doubted = fromArguments
      .filter(({ isRemote }) => !isRemote)
      .map((each) =>
        isPlain
          ? each
          : {
              ...each,
              doubts: [...each.doubts, doubt],
              isRemote: !(each.isField ? isTemplate : isTemplate || PRINTERS.test(call.key)),
            },
      );
    const ofId = call.key === "toString" ? asId(call) : [];
    return [...fromReceiver, ...doubted].map((each) =>
      each.unit
        ? { ...each, unit: coarser(each.unit, unit ?? each.unit), doubts: each.doubts.length > 0 ? each.doubts : ofId }
        : each,
    );
  }

  phaseOf(moment: Moment): Phase {
    return phaseOf(this.m, moment, (value) => this.of(value).some((each) => each.moment === moment));
  }

  /** A field that only other code steps, such as a count of restarts, may stay the same for many requests. */
  private counter(term: Term): Origin | undefined {
    if (term.op !== "carried" && term.op !== "state") return undefined;
    // In `for (i = 0; i < chunks.length; i++)` it is a position, and each item has the same one every time.
    const test = term.op === "carried" ? term.loop?.test : undefined;
    if (isOp(test, "<") && isOp(test.args[1], "len")) return undefined;
    const isStepped = this.m.events.stores.some(
      ({ key, compound }) => stringOf(key) === term.key && compound && numberOf(term.usual) !== undefined,
    );
    if (!isStepped && !isCounter(term)) return undefined;
    const text = `\`${term.key}\` is counted up elsewhere, perhaps seldom`;
    const doubts: Doubt[] =
      isStepped || term.op === "carried" ? [] : [{ link: "source", strength: "assumed", at: term.made.at, text }];
    return { ...origin(this.m, "counter", term), doubts };
  }
}

function origin(m: Machine, cause: Cause, term: Term): Origin {
  return {
    cause,
    unit: undefined,
    moment: term.made,
    loop: term.loop,
    through: [],
    doubts: [],
    isRemote: isSwitchedOff(m, term.made),
    isField: false,
  };
}

function afterError({ made: { at, path } }: Term): Doubt[] {
  const isRecovery = conditionsSince(path, undefined).some(({ test, holds }) => holds && isOp(test, "raised"));
  return isRecovery ? [{ link: "source", strength: "assumed", at, text: "the clock is read only after an error" }] : [];
}

function asId(call: Term): Doubt[] {
  const text = "the clock only makes an id, and an id is usually stored and used again";
  return makesId(call) ? [{ link: "source", strength: "assumed", at: call.made.at, text }] : [];
}

function guessed(m: Machine, cause: Cause, term: Term, moment = term.made): Origin {
  const doubt: Doubt = { link: "source", strength: "named", at: moment.at, text: "only a name says that this changes" };
  return { ...origin(m, cause, term), moment, doubts: [doubt] };
}

function toDay(each: Origin): Origin[] {
  return each.unit ? [{ ...each, unit: "day" }] : [];
}

/** The name under which the code knows an unknown value. */
export function nameOf(value: Value | undefined, depth = 0): string {
  if (!value || depth > 4) return "";
  if (value.kind === "choice") return nameOf(value.otherwise, depth + 1) || nameOf(value.then, depth + 1);
  if (value.kind === "list") return nameOf(value.items.find((entry) => entry.spread)?.value, depth + 1);
  if (value.kind !== "term") return "";
  const hasName = ["param", "state", "member", "call", "carried", "import"].includes(value.op);
  return hasName ? value.key : nameOf(value.args[0], depth + 1);
}

/** The start of a slice that keeps the last n. */
function isTail(from: Value | undefined): boolean {
  return (numberOf(from) ?? 0) < -1 || (isOp(from, "-") && numberOf(from.args[0]) === 0);
}

function isFileText(value: Value | undefined, depth = 0): boolean {
  if (!value || depth > 6) return false;
  if (value.kind === "list") return value.items.some((entry) => isFileText(entry.value, depth + 1));
  if (value.kind !== "term") return false;
  if (value.op === "call") return /^(read_text|readFileSync|readFile|readlines)$/.test(value.key);
  return (value.op === "method" || value.op === "element") && isFileText(value.args[0], depth + 1);
}
