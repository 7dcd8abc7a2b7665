import { isNamed, says } from "../../capabilities/prompt-words.js";
import { fileMatches } from "../../files/search.js";
import type { Span } from "../../files/source.js";
import type { FunctionDef } from "../../ir/nodes.js";
import type { CallEvent } from "../../machine/events.js";
import type { Machine } from "../../machine/machine.js";
import type { Moment, Value } from "../../machine/values.js";
import { isOp, numberOf, stringOf } from "../../machine/values.js";
import { USUAL_MINIMUM } from "./breaks.js";
import type { Content } from "./content.js";
import { nameOf } from "./origins.js";
import type { Slot } from "./slots.js";
import type { Sequel } from "./uses.js";
import { sequelAmong, sequelOf } from "./uses.js";

const DECLARING_FILES = 8;

/** A value that may be system text, and how plainly the name that it goes by says so. */
interface Hint {
  readonly value: Value;
  readonly moment: Moment;
  /** What the other fields of its object say. */
  readonly beside?: Sequel;
  /** An `ambiguous` name is also that of a notice in a chat window, or of facts about a computer. */
  readonly strength: "named" | "likely" | "ambiguous" | "unnamed";
}

/**
 * System prompts that only a name or their wording gives away: a variable, a parameter, a setter, a field of a
 * project's own wrapper. They are of interest only where something in them changes.
 */
export function hintedSlots(content: Content, isAboutChange: boolean): Slot[] {
  const { m } = content;
  const hints = [...held(m), ...handed(m, isAboutChange), ...returned(m, isAboutChange)];
  const seen = new Set<Value>();
  return hints
    .filter(({ strength, beside }) => isAboutChange || beside?.messages || strength === "named")
    .flatMap((hint) => {
      const slot = seen.has(hint.value) ? undefined : slotOf(content, hint);
      if (slot) seen.add(hint.value);
      return slot ?? [];
    });
}

function hintOf(name: string | undefined, value: Value | undefined, moment: Moment): Hint[] {
  if (!value || value.kind === "constant") return [];
  if (isNamed(name, "system")) return [{ value, moment, strength: "named" }];
  if (isNamed(name, "instructions")) return [{ value, moment, strength: "likely" }];
  return isNamed(name, "maybeSystem") ? [{ value, moment, strength: "ambiguous" }] : [];
}

/** Variables, fields and lists. */
function held(m: Machine): Hint[] {
  const { bindings, objects, stores, appends } = m.events;
  const named = new Set(bindings.flatMap(({ name, value }) => (isNamed(name, "maybeSystem") ? [m.peek(value)] : [])));
  return [
    ...bindings.toReversed().flatMap(({ name, value, moment }) => hintOf(name, value, moment)),
    ...objects.flatMap(({ fields, writes, made }): Hint[] => {
      const hints = [...fields].flatMap(([key, value]) => hintOf(key, value, writes.get(key) ?? made));
      const content = fields.get("content");
      if (content && !fields.has("role") && testsForSystem(made))
        return [{ value: content, moment: made, strength: "named" }];
      return hints.map((hint) => ({ ...hint, beside: sequelAmong([...fields]) }));
    }),
    ...stores.flatMap(({ target, key, value, moment }): Hint[] => {
      const isRewrite =
        stringOf(key) === "content"
          ? isSystemMessage(target, named) || testsForSystem(moment)
          : isSystemPosition(target, key);
      return isRewrite ? [{ value, moment, strength: "likely" }] : hintOf(stringOf(key), value, moment);
    }),
    ...appends.flatMap(({ target, items, moment }): Hint[] => {
      const [hint] = target.kind === "term" ? hintOf(nameOf(target), target, moment) : [];
      return hint
        ? items.map(({ value }) => ({ value, moment, strength: hint.strength === "named" ? "named" : "likely" }))
        : [];
    }),
  ];
}

function isSystemMessage(message: Value, named: ReadonlySet<Value>): boolean {
  if (message.kind === "object" && stringOf(message.fields.get("role")) === "system") return true;
  if (isOp(message, "index") && isSystemPosition(message.args[0], message.args[1])) return true;
  return isNamed(nameOf(message), "maybeSystem") || named.has(message);
}

/** The first of some messages, or the one that a search for the system role found. */
function isSystemPosition(list: Value | undefined, position: Value | undefined): boolean {
  if (numberOf(position) === 0) return isNamed(nameOf(list), "history");
  if (position?.kind !== "term" || position.key !== "findIndex") return false;
  const { file, start, end } = position.made.at;
  return /===? ["']system["']/.test(file.text.slice(start, end));
}

/** The code runs only for a message whose role is `system`. */
function testsForSystem({ path }: Moment): boolean {
  const compares = (test: Value, depth: number): boolean =>
    test.kind === "choice"
      ? depth < 3 && [test.test, test.then].some((each) => compares(each, depth + 1))
      : (isOp(test, "==") || isOp(test, "~=")) && test.args.some((arg) => stringOf(arg) === "system");
  for (let step = path; step; step = step.parent) if (step.holds && compares(step.test, 0)) return true;
  return false;
}

/** Arguments of `setSystemPrompt` and the like, and of a method that is known only by its name. */
function handed(m: Machine, isAboutChange: boolean): Hint[] {
  return m.events.calls.flatMap((call) => {
    const { key, args, moment, entered } = call;
    if (isNamed(key, "setter") || (args.length === 1 && /^system(_?message)?$/i.test(key))) {
      const given = args.flatMap((arg) => (arg.kind === "object" ? [...arg.fields.values()] : [arg]));
      // `Message.system(text)` makes a message, where `chat.addSystemMessage(text)` may only show one.
      return given.flatMap((each) => hintOf(isNamed(key, "setter") ? key : "instructions", each, moment));
    }
    const isSend = isAboutChange && entered.length === 0 && args.length > 1;
    if (!isSend || !endsInHistory(moment.at)) return [];
    const names = parameterNames(m, call);
    return args.flatMap((arg, position) => hintOf(names[position], arg, moment));
  });
}

/** One of a call's last arguments is written as a history. */
function endsInHistory({ file, start, end }: Span): boolean {
  const words = file.text.slice(Math.max(start, end - 120), end).match(/\b\w+(?=\s*[,)])/g) ?? [];
  return words.some((word) => isNamed(word, "history"));
}

/** What a typed declaration of that method, in a class or an interface, calls its parameters. */
function parameterNames({ program }: Machine, { key, moment }: CallEvent): readonly string[] {
  if (!/^\w+$/.test(key)) return [];
  const { language } = moment.at.file;
  return program.remember(`parameters ${language} ${key}`, () => {
    const declared = new RegExp(String.raw`\b${key}\(\s*(?:self,\s*)?(\w+\??:[^()]{0,400})`);
    const files = program
      .filesMentioning(key)
      .slice(0, DECLARING_FILES)
      .map((path) => program.project.read(path));
    const written = files
      .map((file) => (file?.language === language ? declared.exec(file.text)?.[1] : ""))
      .find(Boolean);
    return Array.from((written ?? "").matchAll(/(?:^|,)\s*(\w+)\??:/g), ([, name = ""]) => name);
  });
}

/** What a function gives back. */
function returned(m: Machine, isAboutChange: boolean): Hint[] {
  return m.events.results.flatMap(({ fn, value, moment }): Hint[] => {
    const named = hintOf(isSystemMethod(m, fn) ? "system prompt" : fn.name, value, moment);
    const isText =
      isAboutChange && m.peek(value).kind !== "constant" && (value.kind === "text" || /prompt/i.test(fn.name));
    const hints: Hint[] = named.length === 0 && isText ? [{ value, moment, strength: "unnamed" }] : named;
    const output =
      hints.length > 0 ? m.events.outputs.findLast((each) => each.moment.frame === moment.frame) : undefined;
    return output ? hints.map((hint) => ({ ...hint, moment: { ...moment, at: output.moment.at } })) : [];
  });
}

/** It prints an object whose class, or a base of that, names itself a system prompt or a section of one. */
function isSystemMethod(m: Machine, fn: FunctionDef): boolean {
  const module = isNamed(fn.name, "printing") ? m.program.module(fn.file.path) : undefined;
  const owner = module && m.program.routineAt(module, fn.start)?.owner;
  const header = owner && /class\s[^{:]*/.exec(fn.file.text.slice(owner.start, fn.start))?.[0];
  return isNamed(header, "systemClass") || (isNamed(header, "section") && fileMatches(fn.file, "system.?prompt", "i"));
}

function slotOf(content: Content, { value, moment, strength, beside }: Hint): Slot | undefined {
  const pieces = content.of(value);
  if (!pieces.some(({ origin, disorder }) => origin ?? disorder)) return undefined;
  const fixed = pieces.filter(({ kind }) => kind === "text");
  const wording = fixed.map(({ text }) => text.slice(0, 400)).join("X");
  const sequel = beside && beside.continuation !== "unknown" ? beside : sequelOf(content.m, value, moment);
  const isAsking = pieces.some(({ kind, text }) => kind === "value" && isNamed(text, "question"));
  const isLarge = fixed.reduce((sum, { tokens }) => sum + tokens, 0) >= USUAL_MINIMUM;
  const isAnnounced = says(wording, "clockLabel") || pieces.some(({ text }) => text === "template");
  const isPrompt =
    strength === "named" ||
    (strength === "unnamed"
      ? !isAsking && (says(wording, "persona") || (isLarge && says(wording, "address")))
      : sequel.messages !== undefined || says(wording, "address") || (strength === "likely" && isAnnounced));
  if (!isPrompt) return undefined;
  if (sequel.continuation !== "unknown" && strength !== "unnamed")
    return { kind: "slot", moment, system: value, ...sequel };
  const isOneShot = (isAsking && strength !== "named") || isNamed(moment.frame.fn?.name, "oneShot");
  return { kind: "builder", moment, system: value, continuation: isOneShot ? "none" : "unknown" };
}
