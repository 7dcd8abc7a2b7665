import { conversationFacts } from "../../capabilities/conversations.js";
import { conditionsSince } from "../../machine/conditions.js";
import type { DeleteEvent } from "../../machine/events.js";
import type { Machine } from "../../machine/machine.js";
import { apiOf } from "../../machine/types.js";
import {
  isNullish,
  isOp,
  type Item,
  type List,
  type Loop,
  type Moment,
  numberOf,
  stringOf,
  type Term,
  type Value,
} from "../../machine/values.js";
import { argumentsOf, fieldAt } from "../prompts/fields.js";
import { explore, inputsOf, isInside, isRange, lineageOf, loopsAround, operandsOf, overlaps } from "./lineage.js";
import { type Distance, fromTheEnd, isCounter, isSetting, limitPassed, ordering, runsBackward } from "./measures.js";
import { countOf, isMoving, type Place, Places } from "./places.js";
import { isNewestFirst, limitedQuery } from "./queries.js";
import { roleOf } from "./roles.js";
import type { Edit } from "./send.js";

/** A cut that starts later than this spares more than a system message and the task. */
const OPENING = 3;

/** The ways in which a history loses its oldest messages. `outer` are the loops that hold the request. */
export function windowsIn(m: Machine, history: ReadonlySet<Value>, outer: readonly Loop[]): Edit[] {
  const edits = [...history].flatMap((value) => {
    if (isOp(value, "slice")) return sliced(m, value, history, outer);
    if (isOp(value, "call")) return [...trimmed(m, value), ...limitedQuery(m, value)];
    return value.kind === "list" ? filled(m, value, history, outer) : [];
  });
  for (const { target, key, value, moment } of m.events.stores) {
    const cut =
      isOp(key, "slice") && history.has(target)
        ? [...lineageOf(m, value)].filter((each) => isOp(each, "slice") && !history.has(each))
        : [];
    const found = cut.flatMap((each) => (isOp(each, "slice") ? sliced(m, each, history, outer) : []));
    edits.push(...found.map((edit) => ({ ...edit, moment, list: target, isInPlace: true })));
  }
  return [
    ...edits,
    ...m.events.deletes.flatMap((event) => (history.has(event.target) ? dropped(m, event, history, outer) : [])),
  ];
}

/** The innermost test that the history is over a limit, and the loop that repeats that test, if one does. */
export function overLimit(
  m: Machine,
  { path, loop: innermost, frame: { fn } }: Moment,
  history: ReadonlySet<Value>,
  outer: readonly Loop[],
): Pick<Edit, "at" | "limit" | "loop"> | undefined {
  const own = loopsAround(innermost).filter((loop) => !outer.includes(loop));
  for (const condition of conditionsSince(path, undefined).reverse()) {
    const limit = limitPassed(m, condition, history);
    const { test, at } = condition;
    if (!limit || !at || measuresOne(m, test, history)) continue;
    const isRepeated = (loop: Loop): boolean =>
      (test.kind === "term" && isInside(test.made.loop, loop)) ||
      (!loop.source && at.file === loop.at.file && at.start >= loop.at.start && at.end <= loop.at.end);
    const loop = own.findLast(isRepeated);
    const isNear = !fn || (at.file === fn.file && fn.start <= at.start && at.end <= fn.end);
    return loop || isNear ? { at, limit, loop } : undefined;
  }
  return undefined;
}

function sliced(m: Machine, slice: Term, history: ReadonlySet<Value>, outer: readonly Loop[]): Edit[] {
  const [base, from, to] = slice.args;
  if (!base || !from || !to) return [];
  const { made: moment } = slice;
  if (!isNullish(to) && numberOf(to) !== -1) {
    // The start of a list that has the newest first: `[...log].reverse().slice(0, 30)`, `rows.order_by("-id")[:30]`.
    const isStart = (isNullish(from) || numberOf(from) === 0) && isSetting(m, to) && !fromTheEnd(m, to);
    const isQuery = isStart && isNewestFirst(m, base);
    return isQuery || (isStart && new Places(m).ofSlice(slice)?.side === "newest")
      ? [{ kind: "window", at: moment.at, moment, limit: to, list: slice, isInPlace: false, isQuery }]
      : [];
  }
  const limit = isSearched(m, from) ? undefined : fromTheEnd(m, from);
  if (limit) {
    const isOlder = (value: Value | undefined): boolean =>
      isOp(value, "slice") && value.args[0] === base && fromTheEnd(m, value.args[2]) !== undefined;
    const isSplit = takesOlder(m, slice, base) || followsSummary(m, slice, base, history);
    const edit: Edit = { kind: "window", at: moment.at, moment, limit, list: slice, isInPlace: false, isSplit };
    return keepsTheRest(m, history, isOlder) ? [] : [edit];
  }
  const start = numberOf(m.force(from));
  const place = start === undefined ? (reachedAt(m, moment, outer) ?? new Places(m).ofIndex(from)) : undefined;
  const count = place && isMoving(m, place) ? countOf(m, place) : undefined;
  const loop = reachedAt(m, moment, outer) && moment.loop;
  if (count) {
    const isSplit = followsSummary(m, slice, base, history);
    return [{ kind: "window", at: moment.at, moment, limit: count, loop, list: slice, isInPlace: false, isSplit }];
  }
  const over = start !== undefined && start > 0 && start <= OPENING ? overLimit(m, moment, history, outer) : undefined;
  return over?.loop ? [{ kind: "fit", ...over, edit: moment.at, moment, list: slice, isInPlace: false }] : [];
}

/** Whether the function that cuts a list also takes out its older part, as a compaction does for the summary. */
function takesOlder(m: Machine, { made: { frame } }: Term, base: Value): boolean {
  const held = [...m.events.bindings, ...m.events.outputs].filter(({ moment }) => moment.frame === frame);
  const own = explore(
    m,
    held.map(({ value }) => value),
    (value) => ("made" in value && value.made.frame !== frame ? [] : operandsOf(value)),
    false,
  );
  const lineage = lineageOf(m, base);
  return [...own].some((each) => {
    const [list, , to] = isOp(each, "slice") && each.made.frame === frame ? each.args : [];
    if (!list || !to || !lineage.has(m.peek(list))) return false;
    const distance = fromTheEnd(m, to);
    return distance ? distance.count !== 1 : [...inputsOf(m, [to])].some((it) => isOp(it, "len"));
  });
}

/** `[{ role: "user", content: summarise(log) }, ...log.slice(-6)]`: what is cut off is kept in a message before the rest. */
function followsSummary(m: Machine, slice: Term, base: Value, history: ReadonlySet<Value>): boolean {
  const { frame } = slice.made;
  const reader = m.events.calls.find(
    ({ moment, args, key }) =>
      moment.frame === frame && key !== "len" && args.some((arg) => overlaps(lineageOf(m, arg), lineageOf(m, base))),
  );
  const isSummary = ({ value }: Item): boolean => {
    const message = m.peek(value);
    const content = fieldAt(m, message, "content");
    if (!reader || !content || roleOf(m, message) === "system") return false;
    const isMadeSince = (each: Value): boolean => isOp(each, "call") && each.made.time >= reader.moment.time;
    return [...inputsOf(m, [content])].some((each) => each === reader.result || isMadeSince(each));
  };
  return [...history].some((list) => {
    if (list.kind !== "list" || list.made.frame !== frame) return false;
    const index = list.items.findIndex(({ value, spread }) => spread && m.peek(value) === slice);
    return index > 0 && list.items.slice(0, index).some(isSummary);
  });
}

/** `size(message) > limit` clips a message alike on every turn. A budget is tested against the list, or a running total. */
function measuresOne(m: Machine, test: Value, history: ReadonlySet<Value>): boolean {
  const isOne = (value: Value): boolean => isOp(value, "element") || isOp(value, "index");
  const inputs = [...inputsOf(m, [test], isOne)];
  return inputs.some(isOne) && !inputs.some((each) => isOp(each, "carried") || history.has(each));
}

/** The place that a loop from the newest message has come to. */
function reachedAt(m: Machine, { loop, path, at }: Moment, outer: readonly Loop[]): Place | undefined {
  if (!loop || outer.includes(loop) || !runsBackward(m, loop)) return undefined;
  const conditions = conditionsSince(path, undefined);
  const start = conditions.findLastIndex(({ test }) => isOp(test, "iterates") && test.loop === loop);
  return { side: "newest", at, conditions: conditions.slice(start) };
}

/** An index that a loop from the end has found, which starts at the last message but does not stay there. */
function isSearched(m: Machine, index: Value): boolean {
  return m.force(index).kind === "choice" && fromTheEnd(m, index)?.count === 1;
}

/** The older part is sent too: the history was split only to treat its two parts differently. */
function keepsTheRest(
  m: Machine,
  history: ReadonlySet<Value>,
  isOlder: (value: Value | undefined) => boolean,
): boolean {
  return [...history].some(
    (list) =>
      list.kind === "list" &&
      list.items.some(({ value, spread, loops, added }) => {
        if (spread) return isOlder(m.peek(value));
        const loop = loops.find(({ source }) => isOlder(source));
        return loop !== undefined && isOp(added.path?.test, "iterates");
      }),
  );
}

function dropped(
  m: Machine,
  { target: list, key, moment }: DeleteEvent,
  history: ReadonlySet<Value>,
  outer: readonly Loop[],
): Edit[] {
  const [, from = key, to] = isOp(key, "slice") ? key.args : [];
  const start = isNullish(from) ? 0 : numberOf(from);
  if (start === undefined || start < 0 || start > OPENING) return [];
  const limit = fromTheEnd(m, to);
  if (limit) return [{ kind: "window", at: moment.at, moment, limit, list, isInPlace: true }];
  const isFew = !to || (numberOf(to) ?? Infinity) <= OPENING + 1;
  const over = isFew ? overLimit(m, moment, history, outer) : undefined;
  // A loop with another test, such as one that drops results whose call is gone, only tidies up after a cut.
  const isTidying = !over?.loop && moment.loop !== undefined && !outer.includes(moment.loop);
  return over && !isTidying ? [{ kind: "fit", ...over, edit: moment.at, moment, list, isInPlace: true }] : [];
}

/** A list that takes messages from the newest backward while they fit, or forward from a distance before the end. */
function filled(m: Machine, list: List, history: ReadonlySet<Value>, outer: readonly Loop[]): Edit[] {
  for (const { when, loops, added: moment, value } of list.items) {
    const loop = loops.find((each) => !each.unrolled && !outer.includes(each) && isInside(moment.loop, each));
    if (!loop) continue;
    // A second item from the loop is what the other messages become.
    const isAlone = list.items.every(
      (other) => other.added === moment || !other.loops.some(({ unrolled }) => !unrolled),
    );
    const limit = isAlone && !list.items.some(({ spread }) => spread) ? startOfWalk(m, loop) : undefined;
    if (limit) return [{ kind: "window", at: loop.at, edit: moment.at, moment, limit, loop, list, isInPlace: false }];
    if (when.length === 0 || !(value.kind === "term" || isAlone) || !runsBackward(m, loop)) continue;
    for (const { test, holds, at } of when) {
      const budget = limitPassed(m, { test, holds: !holds }, history);
      const isRunning = budget && [...inputsOf(m, [test])].some((each) => isOp(each, "carried") && each.loop === loop);
      if (at && isRunning)
        return [{ kind: "fit", at, edit: moment.at, moment, limit: budget, loop, list, isInPlace: false }];
    }
  }
  return [];
}

/** How far from the end a forward loop over indices starts. */
function startOfWalk(m: Machine, { source, test }: Loop): Distance | undefined {
  if (isRange(source)) return source.args.length === 2 ? fromTheEnd(m, source.args[0]) : undefined;
  const { greater, lesser } = (test && ordering(m, { test, holds: true })) ?? {};
  return lesser && isOp(greater, "len") && isCounter(m, lesser) ? fromTheEnd(m, lesser) : undefined;
}

function trimmed(m: Machine, call: Term): Edit[] {
  const trimmer = conversationFacts().trimmers.find(({ calls }) => calls.includes(call.key));
  if (!trimmer || apiOf(m, call) === undefined) return [];
  const { kind, option, argument, matches, isBound, unless = {} } = trimmer;
  const given = (key: string): Value | undefined =>
    argumentsOf(m, call)
      .map(({ fields }) => fields.get(key))
      .find(Boolean);
  const limit = argument === undefined ? (given(option ?? "max_tokens") ?? given("maxTokens")) : call.args[argument];
  if (option && (!limit || isNullish(limit) || (matches && !new RegExp(matches).test(stringOf(limit) ?? ""))))
    return [];
  if (Object.entries(unless).some(([key, value]) => stringOf(given(key)) === value)) return [];
  return [{ kind, at: call.made.at, moment: call.made, limit, list: call, isInPlace: false, isBound }];
}
