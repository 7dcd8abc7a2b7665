import { conversationFacts } from "../../capabilities/conversations.js";
import type { Span } from "../../files/source.js";
import type { FunctionDef } from "../../ir/nodes.js";
import type { Machine } from "../../machine/machine.js";
import {
  type Frame,
  isOp,
  type Item,
  type List,
  type Loop,
  type Moment,
  type Term,
  type Value,
} from "../../machine/values.js";
import { memo } from "../../program/memo.js";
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

/** Asks a question once for each value. The same tests stand on the way to most of a function's statements. */
export function perValue<T>(ask: (m: Machine, value: Value) => T): (m: Machine, value: Value) => T {
  const answers = new WeakMap<Machine, Map<Value, T>>();
  return (m, value) =>
    memo(
      memo(answers, m, () => new Map<Value, T>()),
      value,
      () => ask(m, value),
    );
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
    if (value.kind === "term") return [...madeFrom(m, value), ...[m.known.tails.get(value) ?? []].flat()];
    if (value.kind !== "list") return [];
    return value.items.flatMap((entry) => [
      ...(entry.spread ? [entry.value] : []),
      ...[homeOf(m, entry) ?? []].flat(),
      ...entry.loops.flatMap((loop) => (loop.source && !isRange(loop.source) ? [loop.source] : [])),
      ...(isOp(entry.value, "index") ? entry.value.args.slice(0, 1) : []),
    ]);
  });
}

const homes = new WeakMap<Machine, Map<Moment, List>>();

/** The list that an item was first put into. A copy of a known list shares its items, and holds no other trace of it. */
function homeOf(m: Machine, { added }: Item): List | undefined {
  return memo(homes, m, () => {
    const found = new Map<Moment, List>();
    const lists = [...m.events.appends.map(({ target }) => target), ...m.events.bindings.map(({ value }) => value)];
    for (const each of new Set(lists)) {
      if (each.kind !== "list") continue;
      for (const entry of each.items) {
        const other = found.get(entry.added);
        if (!other || each.made.time < other.made.time) found.set(entry.added, each);
      }
    }
    return found;
  }).get(added);
}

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
    case "list":
      return value.items.flatMap((entry) => [entry.value, ...entry.when.map(({ test }) => test)]);
    case "object":
      return value.cls ? [] : [...value.fields.values(), ...value.rest];
    case "term":
      return [...value.args, value.op === "call" ? value.receiver : undefined, value.keywords].filter(
        (each) => each !== undefined,
      );
    default:
      return [];
  }
}

const contents = new WeakMap<ReadonlySet<Value>, ReadonlySet<Value>>();

/** The messages of a lineage, with their blocks and whatever each was copied from. Converters that nothing has needed are not run. */
export function contentsOf(m: Machine, lineage: ReadonlySet<Value>): ReadonlySet<Value> {
  return memo(contents, lineage, () => traceContents(m, lineage));
}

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
  return outer !== undefined && loopsAround(inner).includes(outer);
}
