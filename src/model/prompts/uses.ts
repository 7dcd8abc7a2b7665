import { isNamed } from "../../capabilities/prompt-words.js";
import type { Call } from "../../machine/events.js";
import type { Machine } from "../../machine/machine.js";
import type { Moment, Value } from "../../machine/values.js";
import { nameOf } from "./origins.js";
import type { Slot } from "./slots.js";

type Named = readonly [name: string, value: Value];

/** What follows a system prompt: messages that can be laid out, or failing that, what the names around it suggest. */
export type Sequel = Pick<Slot, "messages" | "continuation" | "mayGrow">;

/** Calls that take a prompt in order to measure or record it. */
export const NOT_SENT = /count|token|estimate|cost|log|debug|info|trace|span|emit|record/i;

/** A call's keywords and options, and its other arguments under the names of their variables. */
function namedArguments(m: Machine, { args, keywords, moment }: Call): Named[] {
  return [...args, ...(keywords ? [keywords] : [])].flatMap((arg): Named[] => {
    const value = m.peek(arg);
    if (value.kind === "object" && !value.cls) return [...value.fields];
    const bound = m.events.bindings.findLast(
      (each) => each.moment.frame === moment.frame && m.peek(each.value) === value,
    );
    return [[value.kind === "text" ? "text" : (bound?.name ?? nameOf(arg)), arg]];
  });
}

export function sequelAmong(siblings: readonly Named[]): Sequel {
  const messages = siblings.find(([name]) => isNamed(name, "history"))?.[1];
  const isKept = siblings.some(([name]) => isNamed(name, "session"));
  if (messages) {
    const isClosed = !isKept && messages.kind === "list" && messages.items.length > 0;
    return { messages, continuation: undefined, mayGrow: !isClosed };
  }
  if (siblings.some(([name]) => isNamed(name, "voice"))) return { continuation: "none" };
  return { continuation: !isKept && siblings.some(([name]) => isNamed(name, "question")) ? "none" : "unknown" };
}

/** Goes by the calls that the prompt is handed to, or else by the variables beside it. */
export function sequelOf(m: Machine, system: Value, { frame }: Moment): Sequel {
  const value = m.peek(system);
  const holds = (given: Value | undefined): boolean => {
    const each = given && m.peek(given);
    return each === value || (each?.kind === "object" && [...each.fields.values()].some((it) => m.peek(it) === value));
  };
  const takers = m.events.calls.filter(
    ({ key, args, keywords }) => [...args, keywords].some(holds) && !NOT_SENT.test(key),
  );
  const siblings = takers.flatMap((call) => namedArguments(m, call)).filter(([, each]) => m.peek(each) !== value);
  const sequel = sequelAmong(siblings);
  if (sequel.continuation !== "unknown") return sequel;
  const locals = m.events.bindings.flatMap((each): Named[] =>
    each.moment.frame === frame ? [[each.name, each.value]] : [],
  );
  const isPaired = locals.some(([name]) => /^user_?(prompt|content)$/i.test(name));
  return { continuation: isPaired && sequelAmong(locals).continuation === "none" ? "none" : "unknown" };
}
