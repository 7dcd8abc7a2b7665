import { turnConventions } from "../../capabilities/turns.js";
import type { FunctionDef } from "../../ir/nodes.js";
import type { CallEvent } from "../../machine/events.js";
import type { Machine } from "../../machine/machine.js";
import type { Frame, Loop, Moment, Obj, Value } from "../../machine/values.js";
import { isNullish, isOp } from "../../machine/values.js";
import type { Invocation } from "../../model/prompts/invocations.js";
import type { Outlet } from "./conversation.js";
import { isInside, lineageOf, loopsAround } from "./lineage.js";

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

/** An outlet inside a run, with its values. */
export interface Send {
  readonly outlet: Outlet;
  readonly moment: Moment;
  readonly invocation: Invocation | undefined;
  readonly hook: Hook | undefined;
  /** The call of a project's own wrapper, with its named arguments. */
  readonly wrapper?: { readonly call: CallEvent; readonly options: readonly Obj[] };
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

/** Whether code runs for a function that is named for asking something about a conversation. */
export function isAside(frame: Frame | undefined): boolean {
  const name = frame?.fn?.name.toLowerCase() ?? "";
  return frame !== undefined && (turnConventions().asides.some((stem) => name.includes(stem)) || isAside(frame.parent));
}

/** A loop that starts a history afresh on each pass, or that only retries, is no conversation. */
export function growingLoops(m: Machine, { loop: innermost }: Moment, history: ReadonlySet<Value>): Loop[] {
  return loopsAround(innermost).filter((loop) => {
    if (loop.unrolled) return false;
    const outlives = (value: Value): boolean =>
      value.kind === "list"
        ? !isInside(value.made.loop, loop)
        : value.kind === "term" && (value.op === "state" || value.op === "member" || !isInside(value.made.loop, loop));
    if (
      [...history].some(
        (value) =>
          isOp(value, "carried") &&
          value.loop === loop &&
          m.events.bindings.some(
            ({ name, moment, value: next }) =>
              name === value.key && isInside(moment.loop, loop) && lineageOf(m, next).has(value),
          ),
      )
    )
      return true;
    if (
      m.events.appends.some(
        ({ moment, target }) => history.has(target) && outlives(target) && isInside(moment.loop, loop),
      )
    )
      return true;
    const isKept = [...history].some((value) => value.kind === "term" && outlives(value));
    return (
      isKept &&
      m.events.calls.some(
        ({ key, moment }) => /^_?(add|append)\w*(message|result)s?$/i.test(key) && isInside(moment.loop, loop),
      )
    );
  });
}
