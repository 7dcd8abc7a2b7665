import { turnConventions } from "../../capabilities/turns.js";
import type { CallEvent } from "../../machine/events.js";
import type { Machine } from "../../machine/machine.js";
import type { Value } from "../../machine/values.js";
import { isOp } from "../../machine/values.js";
import { argumentsOf } from "../../model/prompts/fields.js";
import type { Outlet } from "./conversation.js";
import { isHistory, isSenderName, lineageOf } from "./lineage.js";
import type { Send } from "./send.js";
import { given, growingLoops } from "./send.js";

/** Whether a call hands a prompt to a model: by its name alone, or by a looser name and the sections that it is given. */
export function isWrapper(m: Machine, { key, args, keywords, receiver, moment: { at } }: CallEvent): boolean {
  if (isSenderName(key)) return true;
  const { hooks, messageArguments } = turnConventions();
  const isPrompt = (value: Value | undefined): boolean =>
    value?.kind === "object" &&
    messageArguments.some((field) => value.fields.has(field)) &&
    [...hooks.tools, ...hooks.system].some((field) => value.fields.has(field));
  if (isPrompt(keywords) || args.slice(0, 2).some((arg) => isPrompt(m.peek(arg)))) return saysItSends(key);
  // With no names to go by, it takes a method of some client that is given the tools.
  const isOfClient = receiver !== undefined && !isOp(receiver, "param") && args.length > 1;
  return isOfClient && saysItSends(key) && /tools\s*[,)]/i.test(at.file.text.slice(at.start, at.end));
}

function saysItSends(name: string): boolean {
  const { sendingWords, otherWords } = turnConventions();
  const words = wordsOf(name);
  return words.some((word) => sendingWords.includes(word)) && !words.some((word) => otherWords.includes(word));
}

function wordsOf(name: string): string[] {
  return name.split(/_|(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])/).map((word) => word.toLowerCase());
}

export function fromWrapper(m: Machine, call: CallEvent): Send[] {
  const { moment } = call;
  const { hooks } = turnConventions();
  const named = argumentsOf(m, call);
  const holders = [
    ...named,
    ...call.args.slice(0, 1).flatMap((arg) => (arg.kind === "term" ? (m.known.overlays.get(arg) ?? []) : [])),
  ];
  const messages =
    given(holders, turnConventions().messageArguments)[0]?.value ??
    call.args.slice(0, 3).find((arg) => isHistory(lineageOf(m, arg)));
  if (!messages) return [];
  const history = lineageOf(m, messages);
  const loops = growingLoops(m, moment, history);
  const tools = given(holders, hooks.tools);
  const isTools = (arg: Value): boolean =>
    m.events.bindings.some(({ name, value }) => value === arg && /tools$/i.test(name));
  for (const value of call.args) if (value !== messages && isTools(value)) tools.push({ value, moment });
  const hasTools = tools.length > 0 || /tools\b/i.test(moment.at.file.text.slice(moment.at.start, moment.at.end));
  const outlet: Outlet = {
    at: moment.at,
    kind: "wrapper",
    request: undefined,
    target: undefined,
    hasTools,
    inLoop: loops.length > 0,
    runsSteps: false,
  };
  const system = given(holders, hooks.system);
  return [
    {
      outlet,
      moment,
      invocation: undefined,
      hook: undefined,
      wrapper: { call, options: named },
      history,
      messages: [messages],
      tools,
      system,
      loops,
    },
  ];
}
