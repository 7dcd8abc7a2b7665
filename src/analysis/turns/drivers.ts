import { turnConventions } from "../../capabilities/turns.js";
import type { Span } from "../../files/source.js";
import type { Doubt } from "../../findings/finding.js";
import { conditionsSince } from "../../machine/conditions.js";
import type { CallEvent, StoreEvent } from "../../machine/events.js";
import type { Machine } from "../../machine/machine.js";
import type { Moment, Term, Value } from "../../machine/values.js";
import { isNullish, isOp, numberOf, stringOf } from "../../machine/values.js";
import type { Switch } from "./conversation.js";
import { atomsOf, explore, inputsOf, isHistoryName, isInside, isRange, operandsOf } from "./lineage.js";
import { isCounter } from "./measures.js";
import type { Hook, Send } from "./send.js";

export type Driver = Pick<Switch, "driver" | "source" | "doubts">;

/** Through more operations than this, nearly anything depends on anything. */
const REMOTE = 24;

const STRENGTH: readonly Switch["driver"][] = ["mode", "phase", "count", "growth", "state"];

/** A lower mark sets the first step apart, and a higher one is mostly a limit that few conversations reach. */
function isMidway(mark: number | undefined): boolean {
  return mark !== undefined && mark >= 2 && mark <= 8;
}

export function strongest<T extends Driver>(drivers: readonly T[]): T | undefined {
  const rank = ({ driver, doubts }: Driver): number => STRENGTH.indexOf(driver) * 2 + Math.min(doubts.length, 1);
  return drivers.toSorted((one, other) => rank(one) - rank(other))[0];
}

/** What makes values differ between the steps of a conversation, if anything does. */
export function driverOf(m: Machine, send: Send, values: readonly Value[]): Driver | undefined {
  const found = new Map<Value, Driver>();
  // An object's other fields, and the values that a field has held, say nothing about this one. Nor does the request.
  const isEnd = (term: Term): boolean =>
    term.op === "state" || term.op === "carried" || term.made.at === send.moment.at;
  const isDriver = (term: Term): boolean => {
    const driver = send.hook ? inHook(m, send.hook, term) : inLoop(m, send, term);
    if (driver) found.set(term, driver);
    return driver !== undefined || isEnd(term);
  };
  const parents = new Map<Value, Value[]>();
  for (const value of inputsOf(m, values, isDriver)) {
    if (value.kind === "term" && (found.has(value) || isEnd(value))) continue;
    for (const operand of new Set(operandsOf(value).map((each) => m.peek(each)))) {
      const known = parents.get(operand);
      if (known) known.push(value);
      else parents.set(operand, [value]);
    }
  }
  return strongest(
    [...found].map(([term, driver]): Driver => {
      const above = explore(m, [term], (value) => parents.get(value) ?? [], false);
      const users = [...above].filter((each): each is Term => each.kind === "term" && each !== term);
      const doubts = users
        .filter(({ op, key }) => op === "call" && !/^[A-Z]/.test(key))
        .map(({ made, key }): Doubt => ({
          link: "flow",
          strength: "assumed",
          at: made.at,
          text: `${key}() may give the same result on every step`,
        }));
      if (users.length > REMOTE)
        doubts.push({
          link: "flow",
          strength: "assumed",
          at: driver.source.at,
          text: "this reaches the request only by a long way round",
        });
      if (
        users.some(
          ({ op, args }) => op === "in" && args[1] && args[0]?.kind !== "constant" && above.has(m.peek(args[1])),
        )
      )
        return { ...driver, driver: driver.driver === "state" ? "state" : "growth", doubts };
      if (driver.driver === "count") {
        const follows = users.some(({ op }) => op === "%" || op === "index" || op === "element");
        const isPhased = users.some(
          ({ op, args: [, mark] }) => (op === "<" || op === "<=") && isMidway(numberOf(m.force(mark ?? term))),
        );
        return { ...driver, driver: follows ? "mode" : isPhased ? "phase" : "count", doubts };
      }
      // State that is only tested for being there is mostly loaded once. A mode is compared with its names.
      const isNamed = users.some(
        ({ op, args }) =>
          (op === "==" && stringOf(m.force(args[1] ?? term)) !== undefined) || op === "in" || op === "index",
      );
      return { ...driver, driver: send.hook && driver.driver === "mode" && !isNamed ? "state" : driver.driver, doubts };
    }),
  );
}

function drives(driver: Switch["driver"], at: Span, label: string): Driver {
  return { driver, source: { at, label }, doubts: [] };
}

function inLoop(m: Machine, { loops, history, moment: sent }: Send, term: Term): Driver | undefined {
  const { op, key, made } = term;
  const isStep = (moment: Moment): boolean =>
    loops.some((loop) => isInside(moment.loop, loop)) &&
    !conditionsSince(moment.path, undefined).some(({ test }) => isOp(test, "raised"));
  const isOfLoop = loops.some((loop) => loop === term.loop);
  if (isOfLoop && (op === "position" || (op === "element" && isRange(term.args[0]))))
    return drives("count", term.loop?.at ?? made.at, "counts the steps");
  if (op === "len" && loops.length > 0 && history.has(m.force(term.args[0] ?? term)))
    return drives("count", made.at, "grows with each step");
  if (op === "carried" && isOfLoop && !history.has(term) && !isHistoryName(key)) {
    const writes = m.events.bindings.filter(
      ({ name, moment }) => name === key && isStep(moment) && moment.frame === made.frame,
    );
    // A variable that each pass sets before the request, or that is filled in once, carries nothing over.
    const isFilledOnce = ({ path }: Moment): boolean =>
      conditionsSince(path, made.path).some(({ test }) =>
        [...inputsOf(m, [test], (each) => each.op === "carried")].some(
          (each) => isOp(each, "~=") && each.args[0] === term,
        ),
      );
    const write = writes.findLast(({ moment }) => !isFilledOnce(moment));
    return write && drives(isCounter(m, term) ? "count" : "mode", write.moment.at, `${key} changes between steps`);
  }
  if (op !== "state" && op !== "member") return undefined;
  const owner = op === "state" ? term.receiver : term.args[0];
  // The methods that a step calls for their effect have not run yet.
  const isOwnMethod = ({ receiver, moment }: CallEvent): boolean =>
    receiver === owner && isStep(moment) && moment.time > sent.time;
  if (op === "state" && !history.has(term)) for (const call of m.events.calls.filter(isOwnMethod)) m.force(call.result);
  const store = m.events.stores.find(
    (each) =>
      each.target === owner &&
      stringOf(each.key) === key &&
      isStep(each.moment) &&
      each.moment.time > sent.time &&
      each.moment.frame.depth <= sent.frame.depth + 1 &&
      !isForced(m, each) &&
      !fillsOnce(m, each),
  );
  if (store) return drives(store.compound ? "count" : "mode", store.moment.at, `${key} changes between steps`);
  const isSetElsewhere =
    op === "state" &&
    !history.has(term) &&
    (loops.length > 0 || sent.frame.phase === "call") &&
    stringOf(term.usual) !== undefined;
  return isSetElsewhere ? drives("state", made.at, `other code sets ${key}`) : undefined;
}

/** A field that is set only where it is found missing is worked out on first use, and is no mode. */
function fillsOnce(m: Machine, { key, value, moment: { path } }: StoreEvent): boolean {
  const isField = (each: Value | undefined): boolean =>
    (isOp(each, "member") || isOp(each, "state")) && each.key === stringOf(key);
  return (
    value.kind !== "constant" &&
    conditionsSince(path, undefined).some(({ test }) =>
      atomsOf(m, test).some((atom) => isField(atom) || (atom.args.some(isNullish) && isField(atom.args[0]))),
    )
  );
}

/** A constant that a setting alone decides to store is the same on every step. */
function isForced(m: Machine, { value, moment: { path } }: StoreEvent): boolean {
  if (value.kind !== "constant" || !path) return false;
  const changing = ["call", "carried", "element", "index", "position", "len"];
  return ![...inputsOf(m, [path.test])].some((each) => each.kind === "term" && changing.includes(each.op));
}

function inHook(m: Machine, { fn, name }: Hook, term: Term): Driver | undefined {
  const { counters, state, oncePerTurn } = turnConventions().hooks;
  const isHanded = (value: Value | undefined): boolean =>
    (isOp(value, "param") && value.fn === fn) ||
    ((isOp(value, "member") || isOp(value, "copy")) && isHanded(value.args[0]));
  if (oncePerTurn.includes(name) || !isHanded(term)) return undefined;
  const {
    key,
    made,
    args: [owner],
  } = term;
  if (counters.includes(key)) return drives("count", made.at, `${key} grows with each step`);
  if (owner?.kind !== "term" || !state.includes(owner.key)) return undefined;
  // Memory is read on each step, but seldom changes.
  return drives(
    isUpdated(m, key) && !/memor/i.test(key) ? "mode" : "state",
    made.at,
    `${key} is part of the agent's state`,
  );
}

/** A framework applies the updates that tools and hooks return, so a write shows only as a key in such an update. */
function isUpdated({ program }: Machine, key: string): boolean {
  if (!/^\w+$/.test(key)) return false;
  const update = new RegExp(
    `(update\\b[^]{0,400}?|return\\b[^()]{0,200}?)["'{\\s]${key}["']?\\s*:|\\[["']${key}["']\\] =`,
  );
  return program.filesMentioning(key).some((path) => update.test(program.project.read(path)?.text ?? ""));
}
