import { turnConventions } from "../../capabilities/turns.js";
import type { Span } from "../../files/source.js";
import type { Machine } from "../../machine/machine.js";
import type { Term, Value } from "../../machine/values.js";
import { isOp, numberOf } from "../../machine/values.js";
import type { Switch } from "./conversation.js";
import { atomsOf, inputsOf, isHistoryName, isInside, lineageOf } from "./lineage.js";
import { roleOf } from "./roles.js";
import type { Send } from "./send.js";

/** Tools that are searched or filtered for the user's newest message, ahead of a history that is kept. */
export function chosenForInput(m: Machine, send: Send): Switch | undefined {
  const { tools, history, outlet } = send;
  const hasEarlier = [...history].some((each) => each.kind === "term" && isHistoryName(each.key));
  if (tools.length === 0 || (!hasEarlier && send.loops.length === 0)) return undefined;
  const choosers = tools.flatMap(({ value }) => choosersOf(m, value));
  if (choosers.length === 0) return undefined;
  const newest = newestTexts(m, send);
  const isNewest = (value: Value): boolean =>
    newest.has(value) ||
    (isOp(value, "index") && numberOf(value.args[1]) === -1 && history.has(m.peek(value.args[0] ?? value)));
  const sourceOf = (values: readonly Value[]): Term | undefined =>
    [...inputsOf(m, values, (term) => isNewest(term) || isOpaque(term))].find(
      (each): each is Term => each.kind === "term" && isNewest(each),
    );
  const source = sourceOf([...new Set(choosers.map(({ value }) => value))]);
  // What is chosen before a loop holds for all its steps, but an earlier history has still been sent behind other tools.
  if (!source || (!hasEarlier && !send.loops.some((loop) => isInside(source.made.loop, loop)))) return undefined;
  const at = choosers.find(({ value }) => sourceOf([value]))?.at ?? outlet.at;
  const step = { at: source.made.at, label: "the newest message" };
  return { what: "tools", at, driver: "input", source: step, outlet, doubts: [] };
}

/** A call may be handed the messages and choose by something else, unless it is one that searches or matches text. */
function isOpaque({ op, key }: Term): boolean {
  const isMatching = /^(test|match|findall)$/.test(key) || isSearch(key);
  return op === "state" || op === "carried" || (op === "call" && !isMatching);
}

function isSearch(name: string): boolean {
  return turnConventions().searchWords.some((word) => name.toLowerCase().includes(word));
}

/** The searches that give a list of tools, and the tests that let a tool into it. */
function choosersOf(m: Machine, tools: Value): { value: Value; at: Span }[] {
  const isMatch = ({ op }: Term): boolean => op === "in" || op === "call" || op === "unknown" || op === "method";
  return [...lineageOf(m, tools)].flatMap((each) => {
    if (isOp(each, "call") && isSearch(each.key))
      return [...each.args, ...(each.keywords?.fields.values() ?? [])].map((value) => ({ value, at: each.made.at }));
    const entries = each.kind === "list" ? each.items : each.kind === "object" ? each.entries : [];
    // That there is a message at all chooses nothing.
    return entries
      .flatMap(({ when }) => when)
      .flatMap(({ test, at }) => (at && atomsOf(m, test).some(isMatch) ? [{ value: test, at }] : []));
  });
}

/** The unknown texts in the user messages that the run adds to the history. */
function newestTexts(m: Machine, { history, moment }: Send): Set<Value> {
  const added = [
    ...[...history].flatMap((each) => (each.kind === "list" ? each.items.slice(-1) : [])),
    ...m.events.appends.flatMap(({ target, items }) => (history.has(target) ? items : [])),
  ];
  return new Set(
    added.flatMap(({ value, added: { time } }) => {
      const message = m.peek(value);
      const isUser = time < moment.time && message.kind === "object" && roleOf(m, message) === "user";
      const content = isUser ? message.fields.get("content") : undefined;
      return content ? [m.force(content)].filter(({ kind }) => kind === "term") : [];
    }),
  );
}
