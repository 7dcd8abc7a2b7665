// Routing keys and affinity headers, and how often each is made anew.
import type { Context, Run } from "../collector.js";
import { conversationFacts } from "../../capabilities/conversations.js";
import type { Span } from "../../files/source.js";
import { leaves } from "../../machine/cases.js";
import type { StoreEvent } from "../../machine/events.js";
import type { Machine } from "../../machine/machine.js";
import { type Frame, isNullish, isOp, type Moment, stringOf, type Value } from "../../machine/values.js";
import { symbolTableOf } from "../../program/symbol-table.js";
import { argumentsOf, fieldAt } from "../prompts/fields.js";
import { type Origin, Origins } from "../prompts/origins.js";
import type { UnstableKey } from "./conversation.js";
import { countIn, growingPart } from "./key-parts.js";
import { inputsOf, isInside, isWithin, loopsAround, operandsOf } from "./lineage.js";
import { given, type Given, HTTP_CALLS, isHandedAway, type Send } from "./send.js";

interface Written extends Given {
  readonly name: string;
  readonly directive: string;
  readonly holder: Value;
}

export function keysIn(run: Run, context: Context, sends: readonly Send[]): UnstableKey[] {
  const { m, fn } = run;
  const origins = new Origins(m, context);
  return keysWritten(m, sends).flatMap((written): UnstableKey[] => {
    const { name, directive, value, moment, holder } = written;
    const isFallback = leaves(m, value, 4).filter((leaf) => !isNullish(leaf)).length > 1;
    const target = sends.find(({ invocation }) => invocation)?.outlet?.target;
    const key = {
      name,
      directive,
      at: moment.at,
      target,
      isFallback,
      inLoop: sends.some(({ loops }) => loops.length > 0),
    };
    const beside = messagesIn(m, holder);
    const count = countIn(m, value, sends);
    const growing = growingPart(m, value, sends, beside) ?? (count && { cause: "counter" as const, source: count });
    if (growing) return [{ ...key, ...growing, made: "per-request", doubts: [] }];
    const origin = origins
      .of(value)
      .find(
        ({ cause, unit, isRemote, doubts }) =>
          !(isRemote && doubts.length > 0) &&
          (cause === "random" || (cause === "clock" && unit !== "day" && unit !== "hour")),
      );
    const isSent = beside !== undefined || headersOf(m).includes(holder);
    const made = origin && howOften(m, origins, origin, written, sends, isSent);
    // Callers show what a parameter holds, how often a helper runs, and whether they give an id.
    const isOpen = made
      ? made === "unknown" || (isFallback && made !== "once")
      : isOp(m.force(value), "param") && sends.length > 0;
    if (fn && isOpen) run.widen(fn);
    if (!origin || !made) return [];
    const cause = origin.cause === "clock" ? "clock" : "random";
    return [
      {
        ...key,
        cause,
        source: origin.moment.at,
        made: isFallback && made !== "once" ? "unknown" : made,
        doubts: origin.doubts,
      },
    ];
  });
}

function keysWritten(m: Machine, sends: readonly Send[]): Written[] {
  const { keys } = conversationFacts();
  // A name as common as `session_id` is a routing key only on the surface that says so.
  const local = sends.flatMap(
    ({ outlet }) => outlet?.target?.surface?.directives.filter(({ kind }) => kind === "key") ?? [],
  );
  // Headers are often put together by a helper that nothing else has needed.
  headersOf(m);
  const found = new Map<Span, Written>();
  const take = (name: string, value: Value, moment: Moment, holder: Value): void => {
    const plain = name.includes("-") ? name.toLowerCase() : name;
    const directive = Object.hasOwn(keys, plain) ? keys[plain] : local.find(({ key }) => key === plain)?.key;
    if (directive) found.set(moment.at, { name, directive, value, moment, holder });
  };
  for (const object of m.events.objects) {
    for (const [name, value] of object.fields) take(name, value, object.writes.get(name) ?? object.made, object);
  }
  for (const { target, key, value, moment } of m.events.stores) take(stringOf(key) ?? "", value, moment, target);
  return [...found.values()];
}

/** The headers that go straight into an HTTP call, whose body need not be known. */
function headersOf(m: Machine): Value[] {
  const calls = m.events.calls.filter(({ key }) => HTTP_CALLS.test(key));
  return calls.flatMap((call) => given(argumentsOf(m, call), ["headers"])).flatMap(({ value }) => leaves(m, value, 4));
}

/** The messages of a body that the code builds, or of one that it is given and reworks. */
function messagesIn(m: Machine, holder: Value): Value | undefined {
  if (holder.kind === "object")
    return holder.fields.has("model") ? (holder.fields.get("messages") ?? holder.fields.get("input")) : undefined;
  const read = m.known.derived.get(holder);
  return holder.kind === "term" && !holder.cls ? (read?.get(".messages") ?? read?.get(".input")) : undefined;
}

function isConstructing(m: Machine, { fn, parent }: Frame): boolean {
  const module = fn && m.program.module(fn.file.path);
  const role = module && symbolTableOf(module).functions.get(fn)?.role;
  return role === "constructor" || (parent !== undefined && isConstructing(m, parent));
}

function howOften(
  m: Machine,
  origins: Origins,
  { moment }: Origin,
  { holder, moment: written }: Written,
  sends: readonly Send[],
  isSent: boolean,
): UnstableKey["made"] {
  const isKey = (value: Value): boolean =>
    (!isOp(value, "call") || value.made.at === moment.at) && origins.of(value).some((each) => each.moment === moment);
  const isKept = ({ target, value }: StoreEvent): boolean =>
    target !== holder && "cls" in target && target.cls !== undefined && isKey(value);
  if (isConstructing(m, moment.frame) || origins.phaseOf(moment) !== "call" || m.events.stores.some(isKept))
    return "once";
  const loops = sends.flatMap((send) =>
    send.loops.length > 0
      ? send.loops
      : loopsAround(send.moment.loop).filter((it) => !it.unrolled && it.exits.length === 0),
  );
  if (loops.length > 0) return loops.some((loop) => isInside(moment.loop, loop)) ? "per-request" : "once";
  if (sends.some(({ hook, outlet }) => hook && outlet?.inLoop && isWithin(moment.frame, hook.fn))) return "per-request";
  // A key that is handed back or put away, or that opens a library's own loop, may serve a whole conversation.
  const returned = m.events.results.flatMap(({ value, moment: end }) =>
    end.frame.depth === 0 ? leaves(m, value, 4) : [],
  );
  const isReturned = returned.some(
    (value) =>
      value !== holder && value.kind !== "term" && !fieldAt(m, value, "model") && operandsOf(value).some(isKey),
  );
  const send = sends.find(({ invocation }) => inputsOf(m, invocation?.options ?? [], () => true).has(holder));
  const mayLast =
    isReturned ||
    send?.outlet?.runsSteps ||
    isHandedAway(m, [written, send?.moment], (value) => value.kind !== "object" && isKey(value));
  return (send ?? isSent) && !mayLast ? "per-request" : "unknown";
}
