// The counts that the events of a stream bring to each variable and field.
import type { Bucket } from "../../capabilities/types.js";
import type { Span } from "../../files/source.js";
import { contains, enclosuresOf } from "../../flow/control.js";
import type { Entry, Expr } from "../../ir/nodes.js";
import type { Facts } from "../../program/facts.js";
import { hasCounts, isOpen, weightsOf } from "./amount.js";
import { isZero } from "./evaluate.js";
import type { Supply, Usage } from "./index.js";
import { eventUnder } from "./readings.js";
import type { Summary, Update, Write } from "./summary.js";
import type { Tally } from "./tallies.js";

const WRAPS = new Set(["entry", "object", "list", "call", "cast", "await", "conditional", "logical"]);

export interface Arrival {
  /** `chunk` is any event of a stream in which each one repeats the counts. */
  readonly event: "start" | "delta" | "chunk";
  readonly target: string;
  readonly bucket: Exclude<Bucket, "output">;
  /** The provider's field, and where the code that takes it from the event stands. */
  readonly path: string;
  readonly at: Span;
  readonly updatedAt: Span;
  readonly tally: Tally;
  readonly isAdded: boolean;
  /** Where the event has null for the count, the target gets 0 or null. */
  readonly erases: boolean;
}

export function arrivalsIn(usage: Usage, summary: Summary): Arrival[] {
  // A library adds up the counts of the chunks that it is given.
  const emitted = summary.writes.flatMap((write): Update[] => {
    const { summedIn } =
      usage.known.shapes.all.find((it) => it.holders?.some((key) => write.envelope.includes(key))) ?? {};
    if (summedIn === undefined || !write.envelope.includes(summedIn)) return [];
    const { conditions } = write;
    return write.fields.map(({ path, at, formula }) => ({
      target: path,
      at,
      formula,
      conditions,
      isAdded: true,
      loop: undefined,
      isKept: true,
    }));
  });
  return [...summary.updates, ...emitted].flatMap((update) =>
    usage.supplies(summary, update.formula).flatMap((supply) => {
      const { shape } = supply.tally.reading;
      if (shape.surface?.streaming?.value.counts !== "cumulative") return [];
      return eventsOf(supply, update).flatMap((event) => arrivalOf(usage, supply, update, event) ?? []);
    }),
  );
}

function eventsOf({ tally }: Supply, update: Update): Arrival["event"][] {
  const { shape, apis, holder, at } = tally.reading;
  const event = tally.event ?? eventUnder(shape, update.conditions);
  if (event === "start" || event === "delta") return [event];
  // One branch may serve both events: `usage = event.message.usage if is_start else event.usage`.
  const last = holder.steps.at(-2);
  if (shape.events?.delta)
    return tally.hops.length > 0 || !asksForEvent(update)
      ? []
      : [last?.kind === "field" && last.name === "message" ? "start" : "delta"];
  const { loop } = update;
  const isInLoop = loop?.file === at.file && loop.start <= at.start && at.end <= loop.end;
  const isChunk = tally.hops.length === 0 && isInLoop && last?.kind === "element";
  return isChunk && apis.some((api) => /stream/i.test(api)) ? ["chunk"] : [];
}

function asksForEvent({ formula }: Update, depth = 4): boolean {
  if (formula.kind === "unknown") return formula.isPassing === true && formula.words !== undefined;
  const parts = formula.kind === "choice" ? [formula.test, formula.then, formula.otherwise] : [];
  return depth > 0 && parts.some((part) => asksForEvent({ formula: part } as Update, depth - 1));
}

function arrivalOf(usage: Usage, supply: Supply, update: Update, event: Arrival["event"]): Arrival | undefined {
  const { tally } = supply;
  const variation = { event: event === "chunk" ? undefined : event };
  const values = usage.values(supply, update, variation);
  const [amount] = values;
  const weights = weightsOf(amount);
  // `total += count - seen` adds only what is new.
  if (!hasCounts(amount) || !weights || isOpen(amount) || values.some((it) => !hasCounts(it))) return undefined;
  const bucket = (["uncached", "read", "written"] as const).find((it) => weights[it] > 0);
  const read = amount.inputSource ?? amount.cachedSource;
  if (!bucket || !read) return undefined;
  const [hop] = tally.hops;
  // A record that the events overwrite holds each count once, and whoever adds such records adds up requests.
  const { facts } = usage.known;
  if (hop && update.isAdded && !isEmitted(facts, hop.write)) return undefined;
  if (!hop && update.isAdded && followsEvents(facts, read.at, update)) return undefined;
  const without = hop ? [] : usage.values(supply, update, { ...variation, missing: { path: read.path, value: null } });
  return {
    event,
    target: update.target,
    bucket,
    path: read.path,
    at: hop?.at ?? update.at,
    updatedAt: update.at,
    tally,
    isAdded: update.isAdded,
    erases: update.isKept && without.length > 0 && without.every(isZero),
  };
}

/** Whether a record is made anew and handed on at once: `yield { usage: convert(event) }`, `emit({ usage })`. */
function isEmitted({ symbols }: Facts, { made, stack }: Write): boolean {
  const leaves = (node: Expr | Entry, calls: readonly Span[]): boolean => {
    const parent = symbols.parentOf(node);
    if (parent?.kind === "return") return calls[0] === undefined || leaves(calls[0] as Expr, calls.slice(1));
    // A variable that is declared for one event does not outlast it.
    if (parent?.kind === "yield" || parent?.kind === "expr" || parent?.kind === "declare") return true;
    return parent !== undefined && WRAPS.has(parent.kind) && leaves(parent as Expr | Entry, calls);
  };
  return made !== undefined && leaves(made, stack);
}

/** Whether an update runs only once the loop is over in which a count is taken from the events. */
function followsEvents({ symbols }: Facts, read: Span, { at, loop }: Update): boolean {
  const fn = symbols.functionAt(read);
  const events = enclosuresOf(symbols, read as Expr).findLast(
    ({ statement: { kind } }) => kind === "each" || kind === "while",
  );
  if (!events || (fn && symbols.describe(fn)?.yields.length)) return false;
  return !contains(events.statement, at) && !(loop && contains(events.statement, loop));
}
