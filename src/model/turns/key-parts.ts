// The parts of a routing key that grow with the conversation.
import type { Span } from "../../files/source.js";
import { conditionsSince } from "../../machine/conditions.js";
import type { Machine } from "../../machine/machine.js";
import { apiOf } from "../../machine/types.js";
import { isNullish, isOp, numberOf, type Term, type Value } from "../../machine/values.js";
import type { UnstableKey } from "./conversation.js";
import { atomsOf, explore, inputsOf, lineageOf } from "./lineage.js";
import { fromTheEnd, isCounter } from "./measures.js";
import type { Send } from "./send.js";

/** The whole history or its newest message, where a key is made from either. Its opening messages are stable. */
export function growingPart(
  m: Machine,
  key: Value,
  sends: readonly Send[],
  beside: Value | undefined,
): Pick<UnstableKey, "cause" | "source"> | undefined {
  const sent = [...sends.flatMap(({ messages }) => messages), ...(beside ? [beside] : [])];
  const lists = new Set(sent.flatMap((list) => [...lineageOf(m, list)]));
  // What stands in the key as it is, is text: the id by which the messages are loaded, and not the messages.
  const texts = explore(m, [key], (value) =>
    value.kind === "text"
      ? value.parts
      : value.kind === "choice"
        ? [value.then, value.otherwise]
        : value.kind === "term" && /^replace/.test(value.key)
          ? value.args
          : [],
  );
  const isMessages = (value: Value): boolean =>
    lists.has(value) &&
    !texts.has(value) &&
    (value.kind === "term" ? value.op !== "slice" : sends.some(({ loops }) => loops.length > 0));
  let found: Pick<UnstableKey, "cause" | "source"> | undefined;
  explore(m, [key], (value) => {
    if (isMessages(value) && "made" in value) found ??= { cause: "history", source: value.made.at };
    if (value.kind === "choice") return picksMessages(m, value.test) ? [] : [value.then, value.otherwise];
    if (value.kind === "text") return value.parts;
    if (value.kind === "object") return value.cls ? [] : [...value.fields.values()];
    if (value.kind === "list")
      return value.items.flatMap(({ when, value: each }) =>
        when.every(({ test }) => isOp(test, "iterates")) ? [each] : [],
      );
    if (value.kind !== "term") return [];
    const [base, first, last] = value.args;
    if (value.op === "member") return isOp(base, "index") || isOp(base, "element") ? [base] : [];
    // The start of the serialised messages is as stable as the opening messages are.
    if (isOp(base, "copy") && value.op === "slice") return [];
    if (value.op === "element") return value.loop?.exits.length === 0 ? value.args : [];
    if (base && (value.op === "index" || value.op === "slice") && isMessages(m.force(base))) {
      const isMoving =
        fromTheEnd(m, first) ?? fromTheEnd(m, last) ?? (last && isNullish(last) && numberOf(first) !== undefined);
      if (isMoving) found ??= { cause: value.op === "index" ? "newest" : "history", source: value.made.at };
      return [];
    }
    // A part of a list is not the whole. A part of a digest depends on all of it.
    if (base && value.op === "index") return [];
    if (base && value.op === "slice" && m.force(base).kind === "list") return [];
    if (value.op !== "call") return value.op === "state" ? [] : value.args;
    // A library's digest or encoding follows all that it is given. The project's own code might pick a part.
    return apiOf(m, value) !== undefined || value.key === "encode"
      ? [...value.args, ...(value.receiver ? [value.receiver] : []), ...fedTo(m, value)]
      : [];
  });
  return found;
}

/** A test that lets only some messages into a key, such as those of the system role. */
function picksMessages(m: Machine, test: Value): boolean {
  const isPicking = (each: Value): boolean => isOp(each, "element") || isOp(each, "position");
  const compared = atomsOf(m, test).filter(({ op }) => op !== "is" && op !== "iterates");
  return [...inputsOf(m, compared, isPicking)].some(isPicking);
}

/** What separate statements feed to a hash object, other than what a test picks out. */
function fedTo(m: Machine, hash: Term): Value[] {
  return m.events.calls.flatMap(({ key, receiver, args, moment }) => {
    if (key !== "update" || !receiver || m.peek(receiver) !== hash) return [];
    return conditionsSince(moment.path, hash.made.path).every(({ test }) => isOp(test, "iterates")) ? args : [];
  });
}

/** A number in a key that the conversation's loop advances, or that the sending method itself does. */
export function countIn(m: Machine, key: Value, sends: readonly Send[]): Span | undefined {
  const loops = sends.flatMap((send) => send.loops);
  const parts = explore(m, [key], (value) =>
    value.kind === "text" ? value.parts : value.kind === "choice" ? [value.then] : [],
  );
  for (const part of parts) {
    if (part.kind !== "term") continue;
    if (loops.some((loop) => loop === part.loop) && isCounter(m, part)) return part.made.at;
    const store = m.events.stores.find(({ value, compound }) => value === part && numberOf(compound?.operand) === 1);
    if (store && sends.some(({ moment }) => conditionsSince(store.moment.path, moment.path).length === 0))
      return store.moment.at;
  }
  return undefined;
}
