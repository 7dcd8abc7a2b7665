import type { Libraries } from "../../capabilities/libraries.js";
import { isNamed, says } from "../../capabilities/prompt-words.js";
import type { FunctionDef } from "../../ir/nodes.js";
import { leaves } from "../../machine/cases.js";
import type { CallEvent } from "../../machine/events.js";
import type { List, Moment, Obj, Value } from "../../machine/values.js";
import { isMany, isOp, listOf, stringOf } from "../../machine/values.js";
import type { Content } from "./content.js";
import type { Prompt } from "./layout.js";
import { messageOf, roleName } from "./messages.js";
import { nameOf } from "./origins.js";
import type { Piece } from "./pieces.js";
import { filledTemplate } from "./templates.js";
import type { Request } from "./request.js";
import { sequelAmong } from "./uses.js";

/** A place that holds part of a prompt, wherever the request is sent. */
export interface Slot extends Prompt {
  readonly kind: "slot" | "builder";
  /** Undefined where the messages themselves show it. */
  readonly continuation: Request["continuation"] | undefined;
  /** Messages that show no history may still be the start of one, as in the first state of an agent. */
  readonly mayGrow?: boolean;
  readonly isNamed?: boolean;
}

const SYSTEM_FIELD = /^_*(base_?)?system_?(prompt|instructions?|message)$/i;
const SYSTEM_BUILDER =
  /^_*(build|get|create|make|generate|render|compose|construct|format|fmt|assemble)?_?\w*?system_?(prompt|message|instructions?)$/i;
const SYSTEM_TEMPLATE = /system[\w/.-]*\.(j2|jinja2?|njk|hbs|handlebars|mustache|liquid)$/i;
const REMARK_TOKENS = 50;
const CONVERTER = /^_*(convert|format|serialize|transform|to)\w*(messages|prompt)/i;

export function findSlots(content: Content): Slot[] {
  const named = fieldSlots(content).map((slot) => ({ ...slot, isNamed: true }));
  return [...messageSlots(content), ...named, ...callSlots(content), ...builderSlots(content)];
}

/** Every value that the run held under a name, passed or gave back. */
function* heldValues({ m }: Content): Generator<[Value, Moment]> {
  const { bindings, outputs, stores, calls, objects, appends } = m.events;
  for (const { value, moment } of [...bindings, ...outputs, ...stores]) yield [value, moment];
  for (const { args, moment } of calls) for (const arg of args) yield [arg, moment];
  for (const { fields, made } of objects) for (const value of fields.values()) yield [value, made];
  for (const { target, moment } of appends)
    yield [(target.kind === "term" && m.known.tails.get(target)) || target, moment];
}

/** Lists in which a message of any role stands before a history: many projects give their instructions as the user. */
export function openingSlots(content: Content): Slot[] {
  const lists = new Set(Array.from(heldValues(content), ([held]) => content.m.peek(held)));
  return [...lists].flatMap((list): Slot[] => {
    const [first, ...rest] = list.kind === "list" ? list.items : [];
    const isOpening =
      first?.value.kind === "object" &&
      !isMany(first) &&
      first.value.fields.has("role") &&
      !isForDisplay(first.value) &&
      rest.some(({ spread, value }) => spread && isNamed(nameOf(value), "history"));
    return isOpening
      ? [
          {
            kind: "slot",
            moment: { ...first.added, time: Infinity },
            messages: list,
            continuation: undefined,
            isNamed: false,
          },
        ]
      : [];
  });
}

/** Each system message, in the longest list that is seen to hold it. */
function messageSlots(content: Content): Slot[] {
  const { m, context } = content;
  const literals = m.events.objects.filter((object) => roleName(object.fields.get("role")) === "system");
  const made = m.events.calls.filter(
    ({ key, keywords, args }) =>
      context.libraries.roles.get(key) === "system" ||
      (args.length > 1 && stringOf(args[0]) === "system" && /message|msg/i.test(key)) ||
      (keywords && literals.includes(keywords)) ||
      isOp(keywords?.fields.get("role"), "member"),
  );
  const messages = new Map<Value, Moment>([
    ...literals
      .filter((object) => !made.some((call) => isArgument(object, call)))
      .map((object): [Value, Moment] => [object, object.made]),
    ...made.map((call): [Value, Moment] => [m.force(call.result), call.moment]),
  ]);
  const lists = new Map<Value, List>();
  for (const [held] of heldValues(content)) {
    const list = m.peek(held);
    if (list.kind !== "list") continue;
    for (const { value } of list.items.slice(0, 4)) {
      const first = m.peek(value);
      if (first.kind === "list" && stringOf(first.items[0]?.value) === "system" && first.items.length === 2)
        messages.set(first, first.made);
      for (const leaf of first.kind === "choice" ? [first.then, first.otherwise] : [first]) {
        if (messages.has(leaf) && list.items.length >= (lists.get(leaf)?.items.length ?? 0)) lists.set(leaf, list);
      }
    }
  }
  return [...messages].flatMap(([message, moment]): Slot[] => {
    if (messageOf(content, message)?.role !== "system" || isForDisplay(message)) return [];
    const list = lists.get(message);
    const isAlone = !list || list.items.length === 1;
    if (isAlone && isRemark(content, message)) return [];
    // All that is ever added to the list counts, so the slot is laid out as if at the end of the run.
    const end = {
      ...moment,
      time: Infinity,
      loop: list?.items.flatMap((entry) => entry.loops).find((loop) => !loop.source) ?? moment.loop,
    };
    return [
      {
        kind: "slot",
        moment: end,
        messages: list ?? listOf(moment, [message]),
        continuation: isAlone ? "unknown" : undefined,
      },
    ];
  });
}

/** A system message that is added to some store of messages, and that instructs nobody, stands late in a history. */
function isRemark(content: Content, message: Value): boolean {
  const { m } = content;
  const isKept = m.events.calls.some(
    ({ key, args, result }) =>
      isNamed(key, "keeping") && (m.peek(result) === message || args.some((arg) => m.peek(arg) === message)),
  );
  if (!isKept) return false;
  const pieces = content.of(messageOf(content, message)?.content ?? message);
  const isPlain = ({ kind, text, origin, tokens }: Piece): boolean =>
    kind === "text" ? tokens < REMARK_TOKENS && !says(text, "address") : origin !== undefined;
  return pieces.some(({ origin }) => origin) && pieces.every(isPlain);
}

function isArgument(object: Obj, call: CallEvent): boolean {
  return call.keywords === object || call.args.includes(object);
}

/** No API takes a time stamp on a message, so one that has it is a line in a chat window or a log. */
function isForDisplay(message: Value): boolean {
  return (
    message.kind === "object" && [...message.fields.keys()].some((key) => /^(timestamp|created_?at|ts)$/i.test(key))
  );
}

function fieldSlots({ m }: Content): Slot[] {
  const slots: Slot[] = [];
  for (const { fields, writes, made } of m.events.objects) {
    for (const [key, system] of fields) {
      const written = writes.get(key) ?? made;
      if (
        !SYSTEM_FIELD.test(key) ||
        written.at.file !== made.at.file ||
        written.at.start < made.at.start ||
        written.at.end > made.at.end
      )
        continue;
      slots.push({ kind: "slot", moment: written, system, ...sequelAmong([...fields]) });
    }
  }
  for (const { key, value, moment } of m.events.stores) {
    if (SYSTEM_FIELD.test(stringOf(key) ?? ""))
      slots.push({ kind: "slot", moment, system: value, continuation: "unknown" });
  }
  return slots;
}

function callSlots(content: Content): Slot[] {
  const { m, context } = content;
  const isHook = (moment: Moment): boolean => context.libraries.hooks.has(moment.frame.fn?.name ?? "");
  const tools = m.events.objects.flatMap(({ fields, made }): Slot[] => {
    const [value, system] = isHook(made)
      ? [fields.get("tools"), fields.get("system") ?? fields.get("instructions")]
      : [];
    // What a hook reads from its step is the business of the rules on turns.
    const clocked = system && content.of(system).some(({ origin }) => origin?.cause === "clock") ? system : undefined;
    return (value ?? clocked)
      ? [{ kind: "slot", moment: made, tools: value, system: clocked, continuation: "conversation" }]
      : [];
  });
  const calls = m.events.calls.flatMap((call): Slot[] => {
    const { key, args, moment, result, keywords } = call;
    const filled = filledTemplate(content, call);
    if (filled) return [{ kind: "slot", moment, messages: filled, continuation: undefined }];
    if (key === "bind_tools" || key === "bindTools")
      return [{ kind: "slot", moment, tools: args[0], continuation: "unknown" }];
    if (key === "override" && keywords?.fields.has("tools") && !isHook(moment))
      return [{ kind: "slot", moment, tools: keywords.fields.get("tools"), continuation: "conversation" }];
    if (context.libraries.conversions.has(key))
      return [{ kind: "slot", moment, messages: result, continuation: "conversation" }];
    const isTemplate = [...args, ...(keywords?.fields.values() ?? [])].some((arg) =>
      SYSTEM_TEMPLATE.test(stringOf(arg) ?? ""),
    );
    return isTemplate ? [{ kind: "builder", moment, system: result, continuation: "unknown" }] : [];
  });
  return [...tools, ...calls];
}

/** For a function that a decorator makes part of an agent's system prompt: whether a history follows what it gives. */
function registrationOf({ decorators, file }: FunctionDef, { builders, openers }: Libraries): Slot["continuation"] {
  for (const { start, end } of decorators) {
    const [, name = "", options = ""] = /(\w+)(\(.*\))?$/s.exec(file.text.slice(start, end)) ?? [];
    if (builders.has(name)) return "conversation";
    if (openers.has(name)) return options.includes("dynamic=True") ? "conversation" : "none";
  }
  return undefined;
}

function builderSlots({ m, context }: Content): Slot[] {
  return m.events.results.flatMap(({ fn, value, moment }): Slot[] => {
    const at = m.events.outputs.findLast(
      (output) => output.moment.frame === moment.frame && output.moment.at.start < fn.end,
    )?.moment.at;
    if (!at) return [];
    const continuation = registrationOf(fn, context.libraries);
    if (continuation) return [{ kind: "slot", moment: { ...moment, at }, system: value, continuation }];
    if (SYSTEM_BUILDER.test(fn.name))
      return [
        {
          kind: "builder",
          moment: { ...moment, at },
          system: value,
          continuation: isNamed(fn.name, "oneShot") ? "none" : "unknown",
        },
      ];
    if (!CONVERTER.test(fn.name) || !fn.params.length || moment.frame.depth > 0) return [];
    const lists = leaves(m, value, 2).flatMap((leaf) => (leaf.kind === "object" ? [...leaf.fields.values()] : [leaf]));
    const messages = lists.find(
      (each) =>
        each.kind === "list" &&
        each.items.some((entry) => isMany(entry) && entry.value.kind === "object" && entry.value.fields.has("role")),
    );
    return messages
      ? [{ kind: "slot", moment: { ...moment, at, time: Infinity }, messages, continuation: "conversation" }]
      : [];
  });
}
