import type { AppendEvent, CallEvent } from "../../machine/events.js";
import { rootOf } from "../../machine/frames.js";
import type { Machine } from "../../machine/machine.js";
import type { Condition, Moment, Phase, Term, Value } from "../../machine/values.js";
import { isOp, numberOf, stringOf } from "../../machine/values.js";

const READS = new Set(["state", "member", "index", "in", "has"]);

/**
 * How often the code of a moment runs. A value that is computed where a test of some field or global asks for it, and
 * is then kept there, counts as its holder does: `if (!this.prompt) this.prompt = build()`, or a cache that expires.
 * `holds` tells whether a value has the one that is made at that moment in it.
 */
export function phaseOf(m: Machine, { frame, path, loop }: Moment, holds: (value: Value) => boolean): Phase {
  // A loop at the top of a script runs its body again, unless a function on the way remembers its result.
  if (frame.phase === "process" && loop && !frame.shared && rootOf(frame).phase === "process") return "call";
  if (frame.phase !== "call") return frame.phase;
  const { stores, bindings, appends, calls } = m.events;
  const isIn = (given: Value): boolean => {
    const value = m.peek(given);
    return value.kind === "list" ? value.items.some((it) => !it.spread && holds(it.value)) : holds(value);
  };
  for (let step = path; step; step = step.parent) {
    if (
      !step.asserted &&
      appends.some(({ target }) => findsEmpty(m, step, target)) &&
      stores.some(({ value }) => isIn(value))
    )
      return "object";
    // `if (body.system) body.system = ...` changes what is there.
    const isPresent = step.holds && isOp(step.test, "member");
    for (const read of step.asserted || isPresent ? [] : readsIn(m, step.test, 5)) {
      const isGlobal = read.op === "state" && !read.receiver;
      if (isGlobal && bindings.some(({ name, value }) => name === read.key && holds(value))) return "process";
      const isSame = (key: Value): boolean => asksFor(read, key);
      // A run that only looks for the writers of a field records no stores.
      if (frame.quiet || stores.some(({ key, value }) => isSame(key) && isIn(value))) return "object";
      const adds = ({ target, items }: AppendEvent): boolean =>
        target === read && items.some(({ value }) => holds(value));
      if (appends.some(adds)) return "object";
      if (calls.some((call) => saves(call, read) && call.args.some(isIn))) return "object";
    }
  }
  return "call";
}

/** `if not log` or `if len(log) == 0`, which holds on a conversation's first turn only. */
function findsEmpty(m: Machine, { test: given, holds }: Condition, list: Value): boolean {
  const test = m.peek(given);
  const isSame = (one: Value | undefined, other: Value | undefined): boolean =>
    one !== undefined &&
    other !== undefined &&
    (m.peek(one) === m.peek(other) ||
      (isOp(one, "member") && isOp(other, "member") && one.key === other.key && isSame(one.args[0], other.args[0])));
  const isList = (value: Value | undefined): boolean => isSame(value, list);
  const isSize = (value: Value | undefined): boolean => isOp(value, "len") && isList(value.args[0]);
  return holds
    ? isOp(test, "==") && isSize(test.args[0]) && numberOf(test.args[1]) === 0
    : isList(test) || isSize(test);
}

/** `store.put(key, value)` after `store.get(key)`, or `self.messages.insert(0, value)` after `self.messages[0]`. */
function saves({ receiver, args: [given] }: CallEvent, read: Term): boolean {
  const [store, key] = read.op === "index" ? read.args : [read.receiver, read.args[0]];
  if (!store || !key || store !== receiver) return false;
  const isField = isOp(store, "state") || (store.kind === "list" && rootOf(store.made.frame).isWriter === true);
  return (
    given === key || (isField && key.kind === "constant" && given?.kind === "constant" && given.value === key.value)
  );
}

/** `table[key]`, `holder.key`, or a test for either: `key in table`, `table.has(key)`, `hasattr(holder, "key")`. */
function asksFor({ op, key: name, args }: Term, key: Value): boolean {
  if (op === "state" || op === "member") return stringOf(key) === name;
  const text = stringOf(key);
  return text === name || args.some((arg) => arg === key || (text !== undefined && stringOf(arg) === text));
}

/** The fields, globals and entries of tables that a test reads. */
function readsIn(m: Machine, value: Value, depth: number): Term[] {
  if (depth === 0 || (value.kind !== "choice" && value.kind !== "term")) return [];
  const inner =
    value.kind === "choice" ? [value.test, value.then, value.otherwise] : value.op === "state" ? [] : value.args;
  const own = value.kind === "term" && (READS.has(value.op) || (value.op === "call" && value.receiver)) ? [value] : [];
  return [...own, ...inner.flatMap((each) => readsIn(m, each, depth - 1))];
}
