// A request as one run sees it, with its values.
import type { Span } from "../../files/source.js";
import type { FunctionDef } from "../../ir/nodes.js";
import { leaves } from "../../machine/cases.js";
import { Evaluator } from "../../machine/concrete.js";
import type { Machine } from "../../machine/machine.js";
import { isMany, isNullish, isOp, type Loop, type Moment, type Obj, type Value } from "../../machine/values.js";
import { symbolTableOf } from "../../program/symbol-table.js";
import { fieldAt, holdersOf } from "../prompts/fields.js";
import type { Invocation } from "../prompts/invocations.js";
import type { Outlet, Rewrite } from "./conversation.js";
import type { Distance } from "./measures.js";
import { roleOf } from "./roles.js";

export const HTTP_CALLS = /^(fetch|post|request|stream|urlopen)$/;

/** A value given to a request, with the moment that gives it. */
export interface Given {
  readonly value: Value;
  readonly moment: Moment;
}

export interface Hook {
  readonly name: string;
  readonly fn: FunctionDef;
  /** What it changes holds for one request, and is never stored. */
  readonly isTransient: boolean;
}

export interface Send {
  /** Undefined where the run hands the messages on and does not see them leave. */
  readonly outlet: Outlet | undefined;
  readonly requests: readonly Span[];
  readonly moment: Moment;
  readonly invocation?: Invocation;
  readonly hook?: Hook;
  /** The lineage of its messages. */
  readonly history: ReadonlySet<Value>;
  readonly messages: readonly Value[];
  readonly tools: readonly Given[];
  readonly system: readonly Given[];
  /** The loops around it in which that history grows. */
  readonly loops: readonly Loop[];
}

export function given(holders: readonly Obj[], keys: readonly string[]): Given[] {
  return holders.flatMap(({ fields, writes, made }) =>
    keys.flatMap((key) => {
      const value = fields.get(key);
      return value && !isNullish(value) ? [{ value, moment: writes.get(key) ?? made }] : [];
    }),
  );
}

/** The system text, as an option or as the message that the list starts with. */
export function systemOf(m: Machine, { system, messages }: Send): Given[] {
  const leading = messages
    .flatMap((list) => leaves(m, list, 2))
    .flatMap((list) => (list.kind === "list" && list.items[0]?.spread === false ? m.force(list.items[0].value) : []))
    .filter((message) => roleOf(m, message) === "system" || roleOf(m, message) === "developer");
  const textOf = (message: Value): Given[] => {
    const [first] = isOp(message, "call") ? message.args : [];
    return first && "made" in message
      ? [{ value: first, moment: message.made }]
      : given(holdersOf(m, message), ["content"]);
  };
  return [...system, ...leading.flatMap(textOf)];
}

/** The content of the message that the run has put last, where it has written one out. */
export function endingOf(m: Machine, { messages: [list] }: Send): Value | undefined {
  const forced = list && m.force(list);
  const last = forced?.kind === "list" ? forced.items.at(-1) : undefined;
  return last && !isMany(last) && last.when.length === 0 ? fieldAt(m, last.value, "content") : undefined;
}

/** A request that ends in a fixed instruction, outside a loop, asks something about a conversation and is no step of it. */
export function isAside(m: Machine, send: Send): boolean {
  const ending = send.loops.length === 0 ? endingOf(m, send) : undefined;
  return ending !== undefined && typeof new Evaluator(m).value(ending) === "string";
}

/** Whether a call that is made for its effect is given such a value and so may store it. */
export function isHandedAway(
  m: Machine,
  except: readonly (Moment | undefined)[],
  holds: (value: Value) => boolean,
): boolean {
  return [...m.events.calls].some(({ node, args, keywords, result, entered, moment }) => {
    const module = node && !except.some((it) => it?.at === moment.at) ? m.program.module(node.file.path) : undefined;
    const parents = module && symbolTableOf(module).parents;
    const parent = node && parents?.get(node);
    const isStatement = (parent?.kind === "await" ? parents?.get(parent) : parent)?.kind === "expr";
    const isUnseen = entered.length > 0 || isOp(result, "call");
    return isStatement && isUnseen && [...args, ...(keywords?.fields.values() ?? [])].some(holds);
  });
}

/** A change to a history inside a run, before it is known how often it happens. */
export interface Edit {
  readonly kind: Rewrite["kind"];
  readonly at: Span;
  readonly edit?: Span;
  readonly moment: Moment;
  /** The count or budget that it cuts to. */
  readonly limit?: Value | Distance | undefined;
  /** Its own loop over the messages. Tests inside it pick messages, and do not decide whether it happens. */
  readonly loop?: Loop | undefined;
  /** It spares only the current turn: the newest message, or all since the last user message. */
  readonly isOfTurn?: boolean | undefined;
  /** The list that it makes, or changes in place. */
  readonly list: Value;
  readonly isInPlace: boolean;
  /** The older messages are taken out too, as they are for a summary. */
  readonly isSplit?: boolean;
  /** A database applies it, to the newest rows. That is how a stored conversation is loaded. */
  readonly isQuery?: boolean;
  /** That list goes on to cut itself whenever it is added to. */
  readonly isBound?: boolean | undefined;
}
