import { FILLS_TEMPLATE } from "../../flow/forward/sinks.js";
import type { CallEvent } from "../../machine/events.js";
import { itemsOf } from "../../machine/lists.js";
import { format } from "../../machine/strings.js";
import type { List, Term, Value } from "../../machine/values.js";
import { constant, isOp, list, listOf, object } from "../../machine/values.js";
import type { Content } from "./content.js";
import { argumentsOf, makersOf } from "./fields.js";
import { messageOf } from "./messages.js";

type Fill = Pick<Term, "key" | "args" | "keywords">;

/** The maps of values that stand before a template in a sequence of runnables. */
function stepsBefore({ m }: Content, template: CallEvent): Fill[] {
  const sequence = m.events.calls
    .flatMap(({ key, args: [steps] }) => (key === "from" && steps?.kind === "list" ? [steps.items] : []))
    .find((steps) => steps.some(({ value }) => m.peek(value) === m.peek(template.result)));
  return (sequence ?? []).flatMap(({ value }): Fill[] => {
    const step = m.peek(value);
    if (step.kind === "object") return [{ key: "", args: [step], keywords: undefined }];
    return isOp(step, "call") && /^(from|assign)$/.test(step.key) ? [step] : [];
  });
}

/** The messages of a library's chat template, where this call fills one, directly or at the head of a chain. */
export function filledTemplate(content: Content, call: CallEvent): List | undefined {
  const { m, context } = content;
  const { at } = call.moment;
  const makers = FILLS_TEMPLATE.test(call.key) ? makersOf(m, call.receiver) : [];
  const isMade = context.libraries.templates.has(call.key);
  const source = isMade ? call.args[0] : makers.find(({ key }) => context.libraries.templates.has(key))?.args[0];
  const fills = isMade ? stepsBefore(content, call) : [...makers.filter(({ key }) => key === "partial"), call];
  if (!source || fills.length === 0) return undefined;
  const values = object(call.moment);
  for (const fill of fills) {
    for (const [name, given] of argumentsOf(m, fill).flatMap(({ fields }) => [...fields])) {
      // A function in the place of a value is called each time the template is filled.
      const isFunction = given.kind === "closure" || (isOp(given, "member") && fill.key === "partial");
      values.fields.set(
        name,
        isFunction ? content.callAgain(given, given.kind === "term" ? given.made.at : at) : given,
      );
    }
  }
  const fillContent = (given: Value): Value => {
    const value = m.force(given);
    if (value.kind === "list")
      return list(
        value.made,
        value.items.map((entry) => ({ ...entry, value: fillContent(entry.value) })),
      );
    const text = value.kind === "object" ? value.fields.get("text") : undefined;
    return value.kind === "object" && text
      ? { ...value, fields: new Map(value.fields).set("text", fillContent(text)) }
      : format(m, value, [], values, at);
  };
  const fill = (value: Value): Value => {
    const message = messageOf(content, m.force(value));
    if (!message?.content || message.role === "history") return value;
    return listOf(call.moment, [constant(message.role), fillContent(message.content)], "tuple");
  };
  return list(
    call.moment,
    itemsOf(m, source, at).map((entry) => (entry.spread ? entry : { ...entry, value: fill(entry.value) })),
  );
}
