// What a witness run is given: an ordinary conversation wherever the code takes a list, and nothing unusual in it.
import { lastName, type Libraries } from "../../../capabilities/libraries.js";
import type { Span } from "../../../files/source.js";
import { classOf } from "../../../machine/classes.js";
import type { Machine } from "../../../machine/machine.js";
import { alternatives, apiOf, classesOf, typeOf } from "../../../machine/types.js";
import type { Class, Obj, Term, Typed, Value } from "../../../machine/values.js";
import { constant, isNullish, isOp, listOf, numberOf, object, stringOf } from "../../../machine/values.js";
import { accessOf } from "../conditions.js";
import { shapeOf } from "../inputs.js";
import { TEXT_LENGTH } from "./plan.js";

/**
 * A message's content is one block, a string, or many blocks, where a reply opens with its thinking. In a tool loop each
 * reply is answered by a result: a block in a user's message, or a message of its own.
 */
export type Form = "list" | "string" | "blocks" | "result" | "tool";

type Kind = "system" | "user" | "assistant" | "tool" | "text" | "thinking" | "result";

export const TEXT = "Some words. ".repeat(700);
/** Enough to pass the limit of four, whatever is marked: this many blocks, or user messages with replies between them. */
export const MANY = 6;

/** How the SDKs spell each kind, in a `role` or `type` field. */
const SPELLINGS: Readonly<Record<Kind, readonly string[]>> = {
  system: ["system", "message"],
  user: ["user", "human", "message", "text"],
  assistant: ["assistant", "ai", "model", "message", "text"],
  tool: ["tool", "toolResult", "tool_result", "message"],
  text: ["text", "input_text"],
  result: ["tool_result"],
  thinking: ["thinking"],
};
/** The words by which a class or an enum's member is called after a role. */
const ROLE_WORDS: Readonly<Partial<Record<Kind, readonly string[]>>> = {
  system: ["system"],
  user: ["user", "human"],
  assistant: ["assistant", "ai"],
  tool: ["tool"],
};
/** How Anthropic streams a reply of one block. */
const EVENTS = ["content_block_start", "content_block_delta", "content_block_stop", "message_delta"];
const CONTENT = new Set(["content", "parts"]);
/** Fields that any message, block or tool may be taken to have. All others are absent. */
const USUAL = new Set([...CONTENT, "text", "type", "id", "name", "description", "input_schema", "function"]);

export interface SampleOptions {
  readonly form: Form;
  readonly turns: number;
  /** The conversation opens with a system message. */
  readonly hasSystem: boolean;
}

/** Whether a value is a string, or is declared to be one. */
export function isText(m: Machine, value: Value): boolean {
  const typed = value.kind === "term" ? typeOf(m, value) : undefined;
  const isString = ({ ref }: Typed): boolean => ref.kind === "named" && (ref.name === "str" || ref.name === "string");
  return typed ? alternatives(m, typed).every(isString) : value.kind === "text" || stringOf(value) !== undefined;
}

/** In a `list[list[Block]]`, each turn is just its blocks. */
function isList(m: Machine, value: Term): boolean {
  const typed = typeOf(m, value);
  const isListed = ({ ref }: Typed): boolean => ref.kind === "named" && /^(Array|[Ll]ist|Sequence)$/.test(ref.name);
  const options = typed ? alternatives(m, typed) : [];
  return options.length > 0 && options.every(isListed);
}

/** A list that is declared to hold a base class holds its subclasses. The plainest come first. */
function subclassesOf(m: Machine, bases: readonly Class[]): Class[] {
  const derived = bases.flatMap(({ def }) => m.program.descendantsOf(def));
  return derived
    .toSorted((a, b) => a.name.length - b.name.length)
    .flatMap((def) => {
      const module = m.program.module(def.file.path);
      return module ? classOf(m, def, module) : [];
    });
}

function wordsOf(name: string): string[] {
  return name.split(/(?=[A-Z][a-z])|_/).map((word) => word.toLowerCase());
}

/** `UserTurn`, `ChatMessageUser` */
function namesRole(name: string, kind: Kind): boolean {
  return ROLE_WORDS[kind]?.some((word) => wordsOf(name).includes(word)) ?? false;
}

/** `user` for a library's `MessageRole.USER`, whose value is not in sight. */
function memberName(value: Value | undefined): string {
  return isOp(value, "external") || isOp(value, "member") ? lastName(value.key).toLowerCase() : "";
}

/** The outcome of `role == MessageRole.USER`, where the role is one of the sample's. */
export function roleTest({ op, args: [subject, other] }: Term): boolean | undefined {
  const [role, name] = [stringOf(other), memberName(subject)];
  const isRole = Object.values(ROLE_WORDS).flat().includes(name);
  return op === "==" && isRole && role !== undefined && role in ROLE_WORDS ? namesRole(name, role as Kind) : undefined;
}

export class Sample {
  /** The unknowns that have been given a conversation. */
  readonly conversations = new Set<Term>();
  private readonly kinds = new Map<Value, Kind>();

  constructor(
    private readonly m: Machine,
    private readonly libraries: Libraries,
    private readonly options: SampleOptions,
  ) {}

  elementsOf(term: Term): Value[] {
    const { m } = this;
    const { at } = term.made;
    const [source = term] = term.op === "view" ? term.args : [];
    if (term.op === "view" && this.kindOf(source)) return [];
    const { root, path } = shapeOf(m, source);
    const isContent = CONTENT.has(isOp(source, "member") ? source.key : "") || this.kindOf(source) !== undefined;
    if (isContent && !isOp(root, "call")) return this.blocks("user", at);
    const isGiven = root.kind === "term" && ["param", "state", "external", "call"].includes(root.op);
    const isReply =
      isOp(root, "call") && this.libraries.requestsNamed(root.key).length > 0 && apiOf(m, root) !== undefined;
    if (isReply && path === "" && isOp(root.receiver, "member") && root.receiver.key === "messages")
      return EVENTS.map((type) => this.event(type, term));
    if (!isGiven || isReply || isContent || term.op === "slice") return [m.unknown(at, [term])];
    this.conversations.add(term);
    const element = m.term("element", "", [source], at);
    const declared = classesOf(m, element);
    const classes = [...declared, ...subclassesOf(m, declared)];
    const turns = Array.from({ length: this.options.turns }, () => this.turn(at, classes)).flat();
    const messages = [...(this.options.hasSystem ? [this.message("system", at, classes)] : []), ...turns.slice(1)];
    if (isList(m, element)) return messages.map(() => listOf(term.made, this.blocks("user", at)));
    const pair = (value: Value): Value => listOf(term.made, [m.unknown(at), value], "tuple");
    return term.op === "view" && term.key === "items" ? messages.map(pair) : messages;
  }

  /** A reply and the next question. */
  turn(at: Span, classes: readonly Class[] = []): Obj[] {
    const next = this.options.form === "tool" ? "tool" : "user";
    return [this.message("assistant", at, classes), this.message(next, at, classes)];
  }

  /** What kind of message or block of the sample a value is, is a copy of, or is worked out from. */
  kindOf(given: Value, depth = 6): Kind | undefined {
    const value = this.m.peek(given);
    const parts = value.kind === "object" ? value.rest : value.kind === "term" ? [value.receiver, ...value.args] : [];
    if (this.kinds.has(value) || depth === 0) return this.kinds.get(value);
    if (stringOf(value) === TEXT) return "text";
    for (const part of parts) {
      const kind = part && this.kindOf(part, depth - 1);
      if (kind) return kind;
    }
    return undefined;
  }

  /** The outcome of a test on a part of the sample. Undefined where the sample does not settle it. */
  answer(test: Term, kind: Kind): boolean | undefined {
    const [subject, other] = test.args;
    const access = accessOf(test);
    if (access) return USUAL.has(access.key) && this.kinds.has(this.restOf(access.base));
    if (test.op === "<" || test.op === "<=") return (numberOf(other) ?? 0) >= TEXT_LENGTH ? false : undefined;
    const listed = test.op === "in" && other ? this.m.force(other) : undefined;
    if (listed?.kind === "list")
      return listed.items.some(({ value }) => SPELLINGS[kind].includes(stringOf(value) ?? memberName(value)));
    if ((test.op === "==" || test.op === "~=") && subject && other) {
      // `type(message) is UserTurn`, `type(message).__name__ == "UserTurn"`
      const className = other.kind === "class" ? other.def.name : (stringOf(other) ?? "");
      if (/^[A-Z].*[a-z]/.test(className) && namesRole(className, kind)) return true;
      if (!isNullish(other)) return SPELLINGS[kind].includes(stringOf(other) ?? memberName(other));
      return subject.kind === "term" && this.answer(subject, kind) === false;
    }
    // `isinstance(message, HumanMessage)`, `isHumanMessage(message)`, `HumanMessage.isInstance(message)`
    const names = [test.key, test.receiver?.kind === "term" ? test.receiver.key : ""].join();
    if (test.op === "is" && namesRole(test.key, kind)) return true;
    // `isinstance(block, TextPart)`
    const isBlock = test.op === "is" && subject?.kind === "object" && !(kind in ROLE_WORDS);
    if (isBlock && /^[A-Z]/.test(test.key) && wordsOf(test.key).includes(kind)) return true;
    return [...this.libraries.roles].some(([name, role]) => role === kind && names.includes(name));
  }

  private event(type: string, stream: Term): Obj {
    const { at } = stream.made;
    return {
      ...object(this.m.now(at)),
      fields: new Map([["type", constant(type)]]),
      rest: [this.m.unknown(at, [stream])],
    };
  }

  private restOf(value: Value): Value {
    const [inner] = value.kind === "object" ? value.rest : isOp(value, "copy") ? value.args : [];
    return inner ? this.restOf(inner) : value;
  }

  private message(role: Kind, at: Span, classes: readonly Class[]): Obj {
    const cls = classes.find(({ def }) => namesRole(def.name, role)) ?? classes[0];
    const text = constant(TEXT, at);
    const content = this.options.form === "string" ? text : listOf(this.m.now(at), this.blocks(role, at));
    // The code may as well take the element for a text.
    return this.part(role, { role: constant(role), content, text, length: constant(TEXT.length) }, at, cls);
  }

  private blocks(role: Kind, at: Span): Obj[] {
    const text = (): Obj => this.part("text", { text: constant(TEXT, at) }, at);
    if (this.options.form === "result" && role === "user")
      return [this.part("result", { type: constant("tool_result"), content: constant(TEXT, at) }, at)];
    if (this.options.form !== "blocks") return [text()];
    if (role !== "assistant") return Array.from({ length: MANY }, text);
    return [this.part("thinking", { type: constant("thinking") }, at), text()];
  }

  private part(kind: Kind, fields: Readonly<Record<string, Value>>, at: Span, cls?: Class): Obj {
    const rest = this.m.term("unknown", "sample", [], at);
    this.kinds.set(rest, kind);
    return { ...object(this.m.now(at), cls), fields: new Map(Object.entries(fields)), rest: [rest] };
  }
}
