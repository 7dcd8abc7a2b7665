import { conversationFacts } from "../../capabilities/conversations.js";
import type { Span } from "../../files/source.js";
import type { FunctionDef } from "../../ir/nodes.js";
import type { Machine } from "../../machine/machine.js";
import { perRun, perValue } from "../../machine/per-run.js";
import { type Frame, isOp, type List, type Loop, type Moment, type Term, type Value } from "../../machine/values.js";
import { argumentsOf } from "../prompts/fields.js";

/** One walk visits no more than this. What lies further off is taken as unknown. */
const NODES = 400;
const EDGES = 4000;

/** Visits each value once, nearest first. `next` gives the values to go on with; `forces` does pending work. */
export function explore(
  m: Machine,
  starts: readonly Value[],
  next: (value: Value) => readonly Value[],
  forces = true,
): Set<Value> {
  const seen = new Set<Value>();
  const queue = [...starts];
  for (const given of queue) {
    if (seen.size >= NODES || queue.length > EDGES) break;
    if (!forces) m.look();
    const value = forces ? m.force(given) : m.peek(given);
    if (value.kind === "constant" || seen.has(value)) continue;
    seen.add(value);
    queue.push(...next(value));
  }
  return seen;
}

/** The lists, known and unknown, that a list was made from: by copying, slicing, joining, filtering or mapping. */
export function lineageOf(m: Machine, list: Value): ReadonlySet<Value> {
  return lineageOfForced(m, m.force(list));
}

const lineageOfForced = perValue((m, list): ReadonlySet<Value> => traceLineage(m, list));

/** `end` is a list that the trace does not look behind. */
export function traceLineage(m: Machine, list: Value, end?: Value): Set<Value> {
  return explore(m, [list], (value) => {
    if (value === end) return [];
    if (value.kind === "choice") return [value.then, value.otherwise];
    if (value.kind === "term") {
      const [sources, tail] = [madeFrom(m, value), m.known.tails.get(value)];
      return tail ? [...sources, tail] : sources;
    }
    if (value.kind !== "list") return [];
    const found: Value[] = [];
    for (const entry of value.items) {
      const home = homesIn(m).get(entry.added);
      if (entry.spread) found.push(entry.value);
      if (home) found.push(home);
      for (const { source } of entry.loops) if (source && !isRange(source)) found.push(source);
      if (isOp(entry.value, "index") && entry.value.args[0]) found.push(entry.value.args[0]);
    }
    return found;
  });
}

/** The list that each item was first put into. A copy of a known list shares its items, and holds no other trace of it. */
const homesIn = perRun(({ events }) => {
  const found = new Map<Moment, List>();
  const lists = [...events.appends.map(({ target }) => target), ...events.bindings.map(({ value }) => value)];
  for (const each of new Set(lists)) {
    if (each.kind !== "list") continue;
    for (const entry of each.items) {
      const other = found.get(entry.added);
      if (!other || each.made.time < other.made.time) found.set(entry.added, each);
    }
  }
  return found;
});

function madeFrom(m: Machine, term: Term): readonly Value[] {
  if (term.op === "slice" || (term.op === "copy" && term.key !== "json")) return term.args.slice(0, 1);
  if (term.op === "carried" || term.op === "state" || term.op === "+") return term.args;
  // `result.rows`, where the result is a query's.
  if (term.op === "member" && conversationFacts().queries.rows.includes(term.key)) return term.args;
  if (term.op !== "call") return [];
  // A call that is not followed is taken to pass on a list that it is given, unless it answers with a model's reply.
  const named = argumentsOf(m, term);
  if (named.some(({ fields }) => fields.has("model") || fields.has("tools"))) return [];
  return [
    ...named.flatMap(({ fields }) => fields.get("messages") ?? []),
    ...term.args.slice(0, 1).filter((arg) => arg.kind === "list" || arg.kind === "term" || arg.kind === "choice"),
  ];
}

export function isRange(value: Value | undefined): value is Term {
  return isOp(value, "call") && value.key === "range";
}

/** Everything that a value was computed from, the tests that chose it included. It stops at what `isEnd` accepts. */
export function inputsOf(
  m: Machine,
  starts: readonly Value[],
  isEnd: (term: Term) => boolean = () => false,
): Set<Value> {
  return explore(m, starts, (value) => (value.kind === "term" && isEnd(value) ? [] : operandsOf(value)));
}

/** The terms that a test is put together from with `and`, `or` and `not`. */
export const atomsOf = perValue((m, test): readonly Term[] => {
  const parts = (value: Value): readonly Value[] =>
    value.kind === "choice" ? [value.test, value.then, value.otherwise] : isOp(value, "not") ? value.args : [];
  return [...explore(m, [test], parts, false)].filter(
    (each): each is Term => each.kind === "term" && each.op !== "not",
  );
});

export function operandsOf(value: Value): readonly Value[] {
  switch (value.kind) {
    case "choice":
      return [value.test, value.then, value.otherwise];
    case "text":
      return value.parts;
    case "list": {
      const operands: Value[] = [];
      for (const entry of value.items) {
        operands.push(entry.value);
        for (const { test } of entry.when) operands.push(test);
      }
      return operands;
    }
    case "object":
      return value.cls ? [] : [...value.fields.values(), ...value.rest];
    case "term":
      if (value.op !== "call" && !value.keywords) return value.args;
      return [...value.args, value.op === "call" ? value.receiver : undefined, value.keywords].filter(
        (each) => each !== undefined,
      );
    default:
      return [];
  }
}

/** The messages of a lineage, with their blocks and whatever each was copied from. Converters that nothing has needed are not run. */
export const contentsOf = perValue((m, lineage: ReadonlySet<Value>): ReadonlySet<Value> => traceContents(m, lineage));

export const blocksOf = perValue((m, message): ReadonlySet<Value> => traceContents(m, new Set([message])));

function traceContents(m: Machine, lineage: ReadonlySet<Value>): Set<Value> {
  const { contentFields } = conversationFacts();
  return explore(
    m,
    [...lineage],
    (value) => {
      if (value.kind === "choice") return [value.then, value.otherwise];
      if (value.kind === "list") return value.items.map((entry) => entry.value);
      if (value.kind === "object") return contentFields.flatMap((key) => value.fields.get(key) ?? []);
      if (value.kind !== "term") return [];
      const isBuilt = value.op === "call" && /^[A-Z]/.test(value.key);
      return isBuilt ? argumentsOf(m, value) : [m.known.overlays.get(value) ?? []].flat();
    },
    false,
  );
}

/** A value, then what it is a field, an element or a copy of. */
export function holdersAbove(m: Machine, value: Value): Value[] {
  const through = ["member", "element", "index", "copy", "slice"];
  return [
    ...explore(m, [value], (each) => {
      if (each.kind === "choice") return [each.then, each.otherwise];
      return each.kind === "term" && through.includes(each.op) ? each.args.slice(0, 1) : [];
    }),
  ];
}

export function overlaps(some: ReadonlySet<Value>, others: ReadonlySet<Value>): boolean {
  for (const value of some) if (others.has(value)) return true;
  return false;
}

/** A loop and those around it, innermost first. */
export function loopsAround(loop: Loop | undefined): Loop[] {
  const loops: Loop[] = [];
  for (; loop; loop = loop.parent) loops.push(loop);
  return loops;
}

/** The same, with the loops that made the item at hand: its element is still the current one in a filtered or numbered list. */
export function runningLoops(innermost: Loop | undefined): Loop[] {
  const loops = new Set(loopsAround(innermost));
  for (const { item: entry } of loops) {
    const [whole] = isOp(entry?.value, "slice") ? entry.value.args : [];
    const makers = whole?.kind === "list" ? whole.items.flatMap((each) => each.loops) : (entry?.loops ?? []);
    for (const maker of makers) loops.add(maker);
  }
  return [...loops];
}

export function isWithin(frame: Frame | undefined, fn: FunctionDef): boolean {
  return frame !== undefined && (frame.fn === fn || isWithin(frame.parent, fn));
}

export function isSamePlace(one: Span | undefined, other: Span | undefined): boolean {
  return one !== undefined && one.file === other?.file && one.start === other.start && one.end === other.end;
}

export function isInside(inner: Loop | undefined, outer: Loop | undefined): boolean {
  while (inner && inner !== outer) inner = inner.parent;
  return inner !== undefined;
}
