// Finds what a stream's consumer does with counts that come more than once.
import type { Span } from "../../files/source.js";
import { leaves } from "../../machine/cases.js";
import { conditionsSince } from "../../machine/conditions.js";
import type { Machine } from "../../machine/machine.js";
import type { Moment, Value } from "../../machine/values.js";
import { ABSENT, isOp, stringOf } from "../../machine/values.js";
import { fieldAt } from "../../model/prompts/fields.js";
import { armsOf, isTested } from "./guards.js";
import type { Origins } from "./origins.js";
import { isCacheField } from "./shapes.js";
import type { Counter, StreamUse } from "./sites.js";
import type { Sums } from "./sums.js";

/** An assignment to a variable or field. */
interface Update {
  readonly name: string;
  readonly moment: Moment;
  readonly value: Value;
  /** What it adds to the old value. */
  readonly added: Value | undefined;
}

const isPrompt = ({ role }: Counter): boolean => role === "input" || role === "read" || role === "written";
const isFrom = (event: "start" | "delta" | "chunk") => (counter: Counter) =>
  counter.origin.events.has(event) && counter.shape?.surface?.streaming?.value.counts === "cumulative";

export class Streams {
  private readonly m: Machine;

  constructor(
    private readonly origins: Origins,
    private readonly sums: Sums,
  ) {
    this.m = origins.m;
  }

  all(counters: readonly Counter[]): StreamUse[] {
    const isStreamed = ({ origin }: Counter): boolean => origin.events.size > 0 || origin.chain[0] === "[]";
    if (!counters.some(isStreamed)) return [];
    const updates = this.updates();
    return [
      ...updates.flatMap((update) => this.useOf(update, updates) ?? []),
      ...this.replaced(updates, counters),
      ...this.differenced(),
      ...this.emitted(),
      ...skipped(counters),
    ];
  }

  private useOf(update: Update, updates: readonly Update[]): StreamUse | undefined {
    const { name, moment, added, value } = update;
    const { at, path, loop } = moment;
    const given = this.countersIn(added ?? value).filter(isPrompt);
    const field = name.startsWith(".") ? name : undefined;
    const use = (kind: StreamUse["kind"], counter: Counter | undefined, earlier?: Span): StreamUse | undefined =>
      counter && { kind, at, counter, earlier, field };
    const repeated = given.find((counter) => isFrom("chunk")(counter) && !counter.shape?.streamEvents);
    if (added && repeated && loop) return { kind: "added", at, counter: repeated, earlier: undefined };
    const own = given.find(({ shape, origin }) => !shape && origin.chain[0] === "[]");
    if (added && own && loop && selectsUsageEvent(path)) return use("summed", own);
    const event = this.origins.eventAt(moment);
    const later = given.filter(isFrom("delta"));
    if (event === "start" || later.length === 0) return field ? use("taken", given.find(isFrom("start"))) : undefined;
    const counter = later.find(isCacheField) ?? later[0];
    const earlier = updates.find(
      (other) => other.name === name && this.countersIn(other.added ?? other.value).some(isFrom("start")),
    )?.moment.at;
    if (!earlier && !field) return undefined;
    if (added) return use("added", counter, earlier);
    // A helper that both events go through starts its locals anew.
    if (event !== "delta" || (!field && earlier?.start === at.start)) return undefined;
    const isReset = [value, ...this.fieldsOf(value)].some((each) => this.resets(each, moment));
    return isReset ? use("reset", counter, earlier) : undefined;
  }

  /** The first event's usage object is kept whole, and the later event's takes its place. */
  private replaced(updates: readonly Update[], counters: readonly Counter[]): StreamUse[] {
    const counterOf = (event: "start" | "delta", { value, moment }: Update): Counter | undefined =>
      counters.find(
        (counter) =>
          isCacheField(counter) &&
          isFrom(event)(counter) &&
          this.origins.holderOf(counter.origin) === this.m.peek(value) &&
          this.origins.eventAt(moment) === event,
      );
    return updates.flatMap((update): StreamUse[] => {
      const counter = counterOf("delta", update);
      const earlier = counter && updates.find((other) => other.name === update.name && counterOf("start", other));
      // A local that names each event's usage in turn keeps nothing.
      const isKept = counter && !this.isReadWith(counter, update);
      return counter && earlier && isKept
        ? [{ kind: "reset", at: update.moment.at, counter, earlier: earlier.moment.at }]
        : [];
    });
  }

  /** Whether a count is read while the event that an update belongs to is still being handled. */
  private isReadWith({ at }: Counter, { name, moment }: Update): boolean {
    const { loop, frame } = moment;
    const isLocal = !name.startsWith(".");
    return this.m.events.reads.some(
      ({ moment: read }) =>
        read.at === at &&
        (this.origins.eventAt(read) === "delta" || (isLocal && (loop === frame.loop || read.loop === loop))),
    );
  }

  private differenced(): StreamUse[] {
    return this.m.events.operations.flatMap(({ result, moment }): StreamUse[] => {
      const [left, right] = result.op === "-" ? result.args : [];
      if (!left || !right) return [];
      const counter = this.sums
        .counters(left)
        .find((it) => isPrompt(it) && (isFrom("delta")(it) || isFrom("chunk")(it)));
      if (!counter) return [];
      // Taking one event's cached tokens off its own input count is no increment.
      const isWithinEvent = this.sums
        .counters(right)
        .some(({ origin, role }) => origin === counter.origin && role !== counter.role);
      return isWithinEvent && counter.shape?.isInclusive
        ? []
        : [{ kind: "differenced", at: moment.at, counter, earlier: undefined }];
    });
  }

  private updates(): Update[] {
    const { bindings, stores } = this.m.events;
    const update = (name: string, { moment, value, compound }: (typeof bindings)[0] | (typeof stores)[0]): Update => {
      const isSpelledOut =
        isOp(value, "+") && new RegExp(`\\b${name.replace(/\W/g, "")}\\b[^+]*\\+`).test(textOf(value.made));
      const added = compound?.op === "+" ? compound.operand : isSpelledOut ? value.args[1] : undefined;
      return { name, moment, value, added };
    };
    return [
      ...bindings
        .filter(({ isParameter, moment }) => !isParameter && !isDeclaration(moment))
        .map((each) => update(each.name, each)),
      ...stores
        // An object that is made for this event holds no earlier count.
        .filter(({ target }) => target.kind !== "object" || this.origins.eventAt(target.made) === undefined)
        .map((each) => update(`.${stringOf(each.key) ?? ""}`, each)),
    ];
  }

  /** The counters in a number, or in the fields of a record. */
  private countersIn(value: Value): Counter[] {
    const direct = this.sums.counters(value);
    return direct.length > 0 ? direct : this.fieldsOf(value).flatMap((field) => this.sums.counters(field));
  }

  private fieldsOf(value: Value): Value[] {
    return armsOf(this.m, value, undefined).flatMap(({ value: arm }) => {
      const record = isOp(arm, "call") ? arm.keywords : arm.kind === "object" ? arm : undefined;
      return [...(record?.fields ?? [])].flatMap(([key, field]) =>
        this.origins.context.shapes.looseRoleOf(key) ? [field] : [],
      );
    });
  }

  /** Whether an event that lacks the count leaves 0 or null where the earlier count stood. */
  private resets(value: Value, moment: Moment): boolean {
    const arms = armsOf(this.m, value, moment.path);
    const own = arms.filter((arm) => {
      const counter = this.origins.counter(arm.value);
      return counter !== undefined && isPrompt(counter) && isFrom("delta")(counter);
    });
    if (own.length === 0 || own.some((arm) => isTested(this.m, arm.value, moment.path))) return false;
    return arms.every(
      (arm) =>
        own.includes(arm) ||
        (arm.value.kind === "constant" &&
          arm.value !== ABSENT &&
          !arm.value.value &&
          own.some(({ value: read }) => isDefaultFor(arm.value, this.origins.counter(read)))),
    );
  }

  /** Chunks that a framework adds up, made with counts from both events. */
  private emitted(): StreamUse[] {
    const chunks = this.origins.context.shapes.all.flatMap(({ summedIn, holder }) =>
      this.m.events.calls.flatMap(({ key, keywords, args, moment }) => {
        const options = key === summedIn ? (keywords ?? args[0]) : undefined;
        const usage = options && holder !== undefined ? fieldAt(this.m, options, holder) : undefined;
        return usage ? [{ event: this.origins.eventAt(moment), counters: this.countersUnder(usage, 0) }] : [];
      }),
    );
    const first = chunks.filter(({ event }) => event === "start").flatMap(({ counters }) => counters);
    return chunks.flatMap(({ event, counters }): StreamUse[] => {
      const again = counters.filter(
        (counter) => event === "delta" && isPrompt(counter) && first.some(({ role }) => role === counter.role),
      );
      const [counter] = again.filter(isFrom("delta"));
      const earlier = first.find(({ role }) => role === counter?.role)?.at;
      return counter ? [{ kind: "emitted", at: counter.at, counter, earlier }] : [];
    });
  }

  private countersUnder(value: Value, depth: number): Counter[] {
    return leaves(this.m, value, 6).flatMap((leaf) => {
      const record = isOp(leaf, "call") ? leaf.keywords : leaf.kind === "object" ? leaf : undefined;
      if (!record)
        return this.sums
          .of(leaf)
          .flatMap(({ addends }) =>
            addends.every(({ weight }) => weight > 0) ? addends.map(({ counter }) => counter) : [],
          );
      return depth < 2 ? [...record.fields.values()].flatMap((field) => this.countersUnder(field, depth + 1)) : [];
    });
  }
}

/** The later event's input count is taken while its cache counts, which change with it, are not. */
function skipped(counters: readonly Counter[]): StreamUse[] {
  const earlier = counters.find((counter) => isFrom("start")(counter) && isCacheField(counter));
  const later = counters.filter(isFrom("delta"));
  const counter = later.find(({ role }) => role === "input");
  const isMissed = earlier && counter && !later.some(({ origin }) => origin.readRoles.has("read"));
  return isMissed ? [{ kind: "skipped", at: counter.at, counter, earlier: earlier.at }] : [];
}

function textOf({ at }: Moment): string {
  return at.file.text.slice(at.start, at.end);
}

/** A constant that was written ahead of the read may be the variable's own earlier value. */
function isDefaultFor(value: Value, counter: Counter | undefined): boolean {
  const span = value.kind === "constant" ? value.at : undefined;
  return (
    span === undefined ||
    (span.file === counter?.at.file && span.start >= counter.at.start && span.end <= (counter.reader?.end ?? span.end))
  );
}

function isDeclaration({ at }: Moment): boolean {
  return /\b(const|let)\s+$/.test(at.file.text.slice(Math.max(0, at.start - 8), at.start));
}

/** Whether code runs only for the usage events of the project's own stream. */
function selectsUsageEvent(path: Moment["path"]): boolean {
  return conditionsSince(path, undefined).some(
    ({ test, holds }) => holds && isOp(test, "==") && /usage/i.test(stringOf(test.args[1]) ?? ""),
  );
}
