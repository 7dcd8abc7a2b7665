import { turnConventions } from "../../capabilities/turns.js";
import type { SourceFile } from "../../files/source.js";
import { leaves } from "../../machine/cases.js";
import type { Machine } from "../../machine/machine.js";
import type { Moment, Value } from "../../machine/values.js";
import { stringOf } from "../../machine/values.js";
import { argumentsOf } from "../../model/prompts/fields.js";
import type { Send } from "./send.js";
import { given } from "./send.js";

export interface Written {
  readonly name: string;
  readonly directive: string;
  readonly value: Value;
  readonly moment: Moment;
  /** The messages that stand beside it in one object, which makes that object a request's body. */
  readonly beside: Value | undefined;
  readonly holder: Value;
}

const HTTP_CALLS = /^(fetch|post|request|stream)$/;

export function keysWritten(m: Machine, sends: readonly Send[]): Written[] {
  const { keys } = turnConventions();
  // A name as common as `session_id` is a routing key only on the surface that says so.
  const local = sends.flatMap(
    ({ outlet }) => outlet.target?.surface?.directives.filter(({ kind }) => kind === "key").map(({ key }) => key) ?? [],
  );
  // Headers are often put together by a helper that nothing else has needed.
  for (const call of m.events.calls.filter(({ key, moment }) => HTTP_CALLS.test(key) && namesKey(moment.at.file)))
    for (const { value } of given(argumentsOf(m, call), ["headers"])) m.force(value);
  const found = new Map<Moment["at"], Written>();
  const take = (name: string, value: Value, moment: Moment, holder: Value): void => {
    const plain = name.includes("-") ? name.toLowerCase() : name;
    const directive = Object.hasOwn(keys, plain) ? keys[plain] : local.find((key) => key === plain);
    if (!directive) return;
    found.set(moment.at, { name, directive, value, moment, holder, beside: messagesIn(m, holder) });
  };
  for (const object of m.events.objects) {
    for (const [name, value] of object.fields) take(name, value, object.writes.get(name) ?? object.made, object);
  }
  for (const { target, key, value, moment } of m.events.stores) take(stringOf(key) ?? "", value, moment, target);
  return [...found.values()];
}

function namesKey({ text }: SourceFile): boolean {
  return Object.keys(turnConventions().keys).some((name) => name.includes("-") && text.includes(name));
}

/** The messages of a body that the code builds, or of one that it is given and reworks. */
function messagesIn(m: Machine, holder: Value): Value | undefined {
  if (holder.kind === "object")
    return holder.fields.has("model") ? (holder.fields.get("messages") ?? holder.fields.get("input")) : undefined;
  const read = m.known.derived.get(holder);
  return holder.kind === "term" && !holder.cls ? (read?.get(".messages") ?? read?.get(".input")) : undefined;
}

/** Whether headers go straight into an HTTP call, whose body need not be known. */
export function isPosted(m: Machine, headers: Value): boolean {
  return m.events.calls.some(
    (call) =>
      HTTP_CALLS.test(call.key) &&
      given(argumentsOf(m, call), ["headers"]).some(({ value }) => leaves(m, value, 4).includes(headers)),
  );
}
