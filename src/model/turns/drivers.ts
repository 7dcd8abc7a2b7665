// What makes a value differ between the steps of one conversation. Only a short, plain dependence counts: through enough
// calls and loops, nearly anything depends on anything.
import { conversationFacts } from "../../capabilities/conversations.js";
import type { Span } from "../../files/source.js";
import { leaves } from "../../machine/cases.js";
import { compatible, conditionsSince } from "../../machine/conditions.js";
import type { Machine } from "../../machine/machine.js";
import { isNullish, isOp, type Moment, numberOf, stringOf, type Term, type Value } from "../../machine/values.js";
import type { Driver } from "./conversation.js";
import { atomsOf, inputsOf, isInside } from "./lineage.js";
import { isCounter } from "./measures.js";
import type { Hook, Send } from "./send.js";
import { assumed } from "./stakes.js";

/** Operations whose result plainly follows their operands. */
const PLAIN = new Set([
  "not",
  "==",
  "~=",
  "<",
  "<=",
  "in",
  "%",
  "+",
  "-",
  "member",
  "index",
  "method",
  "format",
  "len",
]);
const MAX_OPERATIONS = 6;

/** `values` are tests, or texts that print something. With `picks`, they only choose among alternatives. */
export function driverOf(m: Machine, send: Send, values: readonly Value[], picks = false): Driver | undefined {
  const found: Driver[] = [];
  const visit = (given: Value, above: readonly Term[]): void => {
    for (const value of leaves(m, given, 8)) {
      if (value.kind === "text") for (const part of value.parts) visit(part, above);
      if (value.kind !== "term" || above.length > MAX_OPERATIONS || above.includes(value)) continue;
      const driver = send.hook ? inHook(send.hook, value, above) : inLoop(m, send, value, above, picks);
      if (driver) found.push(driver);
      else if (PLAIN.has(value.op)) for (const operand of value.args) visit(operand, [...above, value]);
    }
  };
  for (const value of values)
    for (const atom of value.kind === "text" ? [value] : atomsOf(m, m.force(value))) visit(atom, []);
  return strongest(found);
}

export function strongest<T extends Driver>(drivers: readonly T[]): T | undefined {
  const rank = ({ pace, doubts }: Driver): number => (pace === "step" ? 0 : 2) + Math.min(doubts.length, 1);
  return drivers.toSorted((one, other) => rank(one) - rank(other))[0];
}

/** A count passes a mark once. It gives something new on every step where it is printed, or picks by rotation or index. */
function counts(at: Span, label: string, above: readonly Term[]): Driver {
  const isCompared = above.some(({ op }) => ["<", "<=", "==", "~=", "in"].includes(op));
  const rotates = above.some(({ op }) => op === "%");
  return { pace: isCompared && !rotates ? "once" : "step", source: { at, label }, doubts: [] };
}

function inLoop(m: Machine, send: Send, term: Term, above: readonly Term[], picks: boolean): Driver | undefined {
  const { loops, history, moment: sent } = send;
  const { op, key, made } = term;
  const isOfLoop = loops.some((loop) => loop === term.loop);
  if (isOfLoop && isCounter(m, term)) return counts(term.loop?.at ?? made.at, "counts the steps", above);
  // `if messages` and `messages[len(messages) - 1]` pick the same thing at any length.
  if (op === "len" && loops.length > 0 && history.has(m.force(term.args[0] ?? term)))
    return picks && !above.some((each) => each.op === "%") ? undefined : counts(made.at, "grows with each step", above);
  const owner = op === "state" ? term.receiver : term.args[0];
  const writes =
    op === "carried" && isOfLoop
      ? m.events.bindings.filter(({ name, moment }) => name === key && moment.frame === made.frame)
      : op === "state" || op === "member"
        ? m.events.stores.filter((it) => it.target === owner && stringOf(it.key) === key && it.moment.time > sent.time)
        : [];
  const isOfStep = (each: Value): boolean =>
    each !== term && each.kind === "term" && each.op === "call" && loops.some((loop) => isInside(each.made.loop, loop));
  // A write counts where the step decides it. One that fills in what is missing, follows an error or readies a retry
  // does not.
  const changes = writes.filter(({ value, moment, compound }) => {
    const tests = conditionsSince(moment.path, sent.path).map(({ test }) => test);
    const isFill = tests.some((test) => atomsOf(m, test).some((it) => it.args[0] === term && it.args.some(isNullish)));
    // What a callee writes for itself, such as a client or the time of its last check, is no mode of the loop.
    const isOwn = loops.some((loop) => isInside(moment.loop, loop) && loop.depth === moment.frame.depth);
    if (!isOwn || history.has(term) || isFill) return false;
    // `this.mode = mode`, after `let { mode } = this` before the loop. It is the variable that changes or does not.
    const options = op === "carried" ? [] : leaves(m, value, 8);
    const isFromHere = (each: Value): boolean =>
      each === term || (isOp(each, "carried") && loops.some((loop) => loop === each.loop));
    if (options.includes(term) && options.every(isFromHere)) return false;
    return (
      !tests.some((test) => isOp(test, "raised")) &&
      !isRetry(m, send, moment) &&
      (compound ?? [...inputsOf(m, [value, ...tests], isOfStep)].some(isOfStep))
    );
  });
  const last = changes.at(-1);
  if (!last) return undefined;
  const label = `${key} changes between steps`;
  if (last.compound)
    return counts(last.moment.at, label, [...above, ...(above.length === 0 ? [m.term("<", "", [], made.at)] : [])]);
  const constants = new Set(changes.map(({ value }) => (value.kind === "constant" ? value.value : value)));
  // What is only tested for being there stays there, unless a step clears it.
  const isPresence = above.at(-1)?.args.some(isNullish) && !changes.some(({ value }) => isNullish(value));
  const isLatch = isPresence || (constants.size === 1 && last.value.kind === "constant");
  return { pace: isLatch ? "once" : "step", source: { at: last.moment.at, label }, doubts: [] };
}

/** Whether a moment lies on a way round the loop that adds nothing to the history, where other ways do. */
function isRetry(m: Machine, { loops, history, moment: sent }: Send, { path }: Moment): boolean {
  const here = conditionsSince(path, sent.path);
  const additions = m.events.appends.filter(
    ({ target, moment }) => history.has(target) && loops.some((loop) => isInside(moment.loop, loop)),
  );
  return (
    additions.length > 0 && !additions.some(({ moment }) => compatible(here, conditionsSince(moment.path, sent.path)))
  );
}

function inHook({ fn, name }: Hook, term: Term, above: readonly Term[]): Driver | undefined {
  const { counters, state, oncePerTurn } = conversationFacts().hooks;
  const isHanded = (value: Value | undefined): boolean =>
    (isOp(value, "param") && value.fn === fn) ||
    ((isOp(value, "member") || isOp(value, "copy")) && isHanded(value.args[0]));
  if (oncePerTurn.includes(name) || !isHanded(term)) return undefined;
  const {
    key,
    made,
    args: [owner],
  } = term;
  const source = { at: made.at, label: `${key} changes between steps` };
  // `steps.at(-1)` is another step each time.
  if (counters.includes(key))
    return above.at(-1)?.op === "index" && numberOf(above.at(-1)?.args[1]) === -1
      ? { pace: "step", source, doubts: [] }
      : counts(made.at, source.label, above);
  // A mode is compared with its names. State that is only tested for being there is mostly loaded once.
  const isCompared = above.some(({ op }) => op === "==" || op === "in" || op === "index");
  return owner?.kind === "term" && state.includes(owner.key) && isCompared
    ? { pace: "step", source, doubts: [assumed("source", made.at, `no step is seen to change ${key}`)] }
    : undefined;
}
