import type { Doubt } from "../../findings/finding.js";
import type { Run } from "../collector.js";
import { conditionsSince } from "../../machine/conditions.js";
import type { Machine } from "../../machine/machine.js";
import type { Condition, Moment, Value } from "../../machine/values.js";
import { isOp, numberOf, stringOf } from "../../machine/values.js";
import { additionsIn, openingsIn, unkeptIn } from "./additions.js";
import { Boundaries } from "./boundaries.js";
import type { Rewrite } from "./conversation.js";
import type { Edit } from "./edits.js";
import { fieldsOf } from "./identity.js";
import {
  contentsOf,
  explore,
  inputsOf,
  isHistory,
  isHistoryName,
  isInside,
  lineageOf,
  loopsAround,
  runningLoops,
} from "./lineage.js";
import { isSameLimit, isSetting, limitPassed, ordering } from "./measures.js";
import type { Send } from "./send.js";
import { stubsIn } from "./stubs.js";
import { windowsIn } from "./windows.js";

export function rewritesBefore(run: Run, send: Send, markings: readonly Moment[]): Rewrite[] {
  const { m } = run;
  const { history, moment } = send;
  if (history.size === 0) return [];
  const outer = loopsAround(moment.loop);
  const boundaries = new Boundaries(m, history, outer, markings);
  const edits = [
    ...windowsIn(m, history, outer),
    ...stubsIn(m, history, boundaries),
    ...additionsIn(m, send, boundaries),
    ...unkeptIn(m, send),
    ...openingsIn(m, send),
  ];
  return edits.map((edit) => describe(run, edit, history, send));
}

/** What a function does to a history that it is given or keeps, where it sends no request itself. Its callers may. */
export function rewritesWithin(run: Run, markings: readonly Moment[]): Rewrite[] {
  const { m, fn } = run;
  const result = m.events.results.find((each) => each.fn === fn)?.value;
  if (!fn || !result) return [];
  const held = [
    ...m.events.bindings
      .filter(({ isParameter, name }) => isParameter && isHistoryName(name))
      .map(({ value }) => value),
    ...m.events.deletes.map(({ target }) => target),
    ...m.events.stores.flatMap(({ key, value }) => (isHistoryName(stringOf(key) ?? "") ? [value] : [])),
  ];
  const history = new Set(
    [result, ...held]
      .map((value) => lineageOf(m, value))
      .filter(isHistory)
      .flatMap((lineage) => [...lineage]),
  );
  if (history.size === 0) return [];
  const edits = [...windowsIn(m, history, []), ...stubsIn(m, history, new Boundaries(m, history, [], markings))];
  const rewrites = edits.map((edit) => describe(run, edit, history, undefined));
  if (rewrites.some(({ cadence }) => cadence !== "rare")) run.widen(fn);
  return rewrites;
}

function describe({ m, distance }: Run, edit: Edit, history: ReadonlySet<Value>, send: Send | undefined): Rewrite {
  const { kind, at, limit } = edit;
  const usually = (value: Value): number | undefined => numberOf(value.kind === "term" ? value.usual : value);
  const count = !limit || "sum" in limit ? limit?.count : usually(m.force(limit));
  const kept = kind === "fit" ? undefined : count;
  return {
    kind,
    at,
    edit: edit.edit,
    kept: edit.isOfTurn ? "turn" : kept,
    cadence: cadenceOf(m, edit, history, send),
    outlet: send?.outlet,
    fields: send ? [] : fieldsCut(m, edit, history),
    doubts: doubtsOn(history, edit),
    distance,
  };
}

function fieldsCut(m: Machine, edit: Edit, history: ReadonlySet<Value>): string[] {
  const grown = m.events.appends.flatMap(({ target }) => (history.has(target) ? [target] : []));
  return grown.length > 0 && isStored(m, edit, history, undefined) ? fieldsOf(m, grown) : [];
}

/**
 * A cut that is not stored meets a longer history on the next turn, so no threshold slows it down. One that is stored
 * rests until its threshold is passed again, unless it cuts to that very threshold.
 */
function cadenceOf(m: Machine, edit: Edit, history: ReadonlySet<Value>, send: Send | undefined): Rewrite["cadence"] {
  const { moment, kind } = edit;
  const all = conditionsSince(moment.path, undefined);
  if (all.some(({ test }) => isOp(test, "raised"))) return "rare";
  const stored = isStored(m, edit, history, send);
  if (kind === "addition") return stored === undefined ? "unknown" : stored ? "rare" : "every-turn";
  if (stored === false && kind !== "opening") return "every-turn";
  const conditions = send && !send.hook ? conditionsSince(moment.path, send.moment.path) : all;
  const limits = conditions.map((condition) => limitPassed(m, condition, history));
  const isOwn = (limit: Value | undefined): boolean =>
    limit !== undefined && edit.limit !== undefined && isSameLimit(m, limit, edit.limit);
  if (conditions.some((condition, index) => !isOwn(limits[index]) && holdsBack(m, condition, edit, history, send)))
    return stored ? "rare" : "unknown";
  // Another method of the object cuts the history, and nothing shows when that method is called.
  return moment.frame.quiet && !isOp(edit.list, "call") && !limits.some(isOwn) ? "unknown" : "every-turn";
}

/** Whether a condition can keep an edit from happening for many turns and then let it happen. */
function holdsBack(
  m: Machine,
  condition: Condition,
  { loop, moment }: Edit,
  history: ReadonlySet<Value>,
  send: Send | undefined,
): boolean {
  const test = m.force(condition.test);
  const inputs = [...inputsOf(m, [test], (term) => term.op === "call" || term.op === "state")];
  // A call on a value that may be either of two lists is run once for each, whatever the test between them.
  if (condition.at === moment.at) return false;
  if (isOp(test, "iterates") || inputs.some((each) => each.kind === "term" && isInside(each.made.loop, loop)))
    return false;
  // A test of the message at hand picks messages, in whichever loop it stood.
  const makers = loop ? runningLoops(moment.loop).filter((each) => !send?.loops.includes(each)) : [];
  if (
    makers.some(
      (each) => isInside("made" in test ? test.made.loop : undefined, each) && each.source && history.has(each.source),
    )
  )
    return false;
  const order = ordering(m, condition);
  if (order)
    return (
      !isInside(order.term.made.loop, loop) &&
      [order.greater, order.lesser].every((side) => (numberOf(side) ?? Infinity) > 2)
    );
  const reply = send?.invocation?.call?.moment.at ?? send?.moment.at;
  const calls = inputs.filter((each) => isOp(each, "call"));
  if (calls.length > 0) return !calls.every(({ made }) => made.at === reply);
  const isCommand = inputs.some((each) => isOp(each, "==") && stringOf(each.args[1]) !== undefined);
  return (
    isCommand ||
    inputs.some(
      (each) => isOp(each, "<") || isOp(each, "<=") || isOp(each, "%") || isOp(each, "carried") || isOp(each, "state"),
    ) ||
    (!isOp(test, "len") && !isSetting(m, test))
  );
}

/** Whether the next turn starts from the edited history. Undefined where that is up to code that the run does not show. */
function isStored(
  m: Machine,
  { list, isInPlace, moment }: Edit,
  history: ReadonlySet<Value>,
  send: Send | undefined,
): boolean | undefined {
  const holds = (value: Value): boolean => {
    const lineage = lineageOf(m, value);
    return lineage.has(list) || (list.kind === "object" && contentsOf(m, lineage).has(list));
  };
  const isFresh =
    list.kind === "list" ? !send?.loops.some((loop) => !isInside(list.made.loop, loop)) : isOp(list, "copy");
  if ((isInPlace && !isFresh) || moment.frame.quiet) return true;
  if (
    [...history].some(
      (value) => isOp(value, "carried") && send?.loops.some((loop) => loop === value.loop) && holds(value),
    )
  )
    return true;
  const lasts = (target: Value): boolean =>
    target.kind === "object" ? target.cls !== undefined : !isOp(target, "copy");
  const stores = send?.hook
    ? []
    : m.events.stores.filter(({ key }) => isOp(key, "slice") || isHistoryName(stringOf(key) ?? ""));
  if (stores.some(({ target, value }) => lasts(target) && holds(value))) return true;
  if (
    m.events.calls.some(
      ({ key, args }) => /^_?(set|save|store|persist|overwrite|replace|update)/i.test(key) && args.some(holds),
    )
  )
    return true;
  if (send?.hook) return send.hook.isTransient ? false : undefined;
  if (!send) return undefined;
  const result = m.events.results.find(({ moment: end }) => end.frame.depth === 0)?.value;
  const returned = result
    ? explore(m, [result], (value) =>
        value.kind === "choice"
          ? [value.then, value.otherwise]
          : value.kind === "object"
            ? [...value.fields.values()]
            : value.kind === "list" && value.flavor === "tuple"
              ? value.items.map((entry) => entry.value)
              : [],
      )
    : [];
  return send.loops.length === 0 &&
    [...returned].some((value) => value.kind !== "object" && !isOp(value, "call") && holds(value))
    ? undefined
    : false;
}

/** The project's helpers that the analysis did not enter, between the edit and the request. */
function doubtsOn(history: ReadonlySet<Value>, { moment }: Edit): Doubt[] {
  return [...history].flatMap((value) =>
    isOp(value, "call") && value.callee?.kind === "closure" && value.made.time > moment.time
      ? [
          {
            at: value.made.at,
            link: "flow" as const,
            strength: "assumed" as const,
            text: `${value.key}() was not followed, and may keep the earlier messages as they were sent`,
            definition: value.callee.fn,
          },
        ]
      : [],
  );
}
