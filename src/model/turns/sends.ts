// Where a run sends a history: by a library's call, from a framework's hook, or by handing it to a function that does.
import type { Context, Run } from "../collector.js";
import type { Span } from "../../files/source.js";
import type { Handover, Histories } from "../../flow/histories.js";
import type { AppendEvent, CallEvent } from "../../machine/events.js";
import type { Machine } from "../../machine/machine.js";
import { member } from "../../machine/members.js";
import { isNullish, isOp, type Loop, type Moment, type Value } from "../../machine/values.js";
import { fieldAt } from "../prompts/fields.js";
import type { Invocation } from "../prompts/invocations.js";
import type { Outlet } from "./conversation.js";
import { fromHook, hooksOf } from "./hooks.js";
import { isInside, isSamePlace, lineageOf, loopsAround } from "./lineage.js";
import { given, type Given, HTTP_CALLS, type Send } from "./send.js";

/** Options that only a request has. */
const SETTINGS = [
  "stream",
  "temperature",
  "max_tokens",
  "max_completion_tokens",
  "max_output_tokens",
  "anthropic_version",
];

export function sendsOf(run: Run, context: Context, histories: Histories): Send[] {
  const { m } = run;
  const invocations = [...run.invocations()];
  const handed = m.events.calls.flatMap((call) => {
    const isOwn = call.moment.frame.depth === 0 && !invocations.some(({ moment }) => isUnder(moment, call));
    const handover = isOwn && histories(call.moment.at.file.path).handovers.find((it) => isSamePlace(it, call.node));
    return handover ? fromHandover(m, call, handover) : [];
  });
  return [
    ...invocations.map((invocation) => fromInvocation(m, invocation)),
    ...handed,
    ...hooksOf(m, context).flatMap(([hook, holder]) =>
      fromHook(m, context, hook, holder && invocations.find(({ options }) => options.includes(holder))),
    ),
  ];
}

/** The calls through which the run came to a moment, innermost first, starting with the moment's own place. */
export function sitesOf({ at, frame }: Pick<Moment, "at" | "frame">): Span[] {
  return [at, ...(frame.site && frame.parent ? sitesOf({ at: frame.site, frame: frame.parent }) : [])];
}

function isUnder(moment: Moment, call: CallEvent): boolean {
  return sitesOf(moment).includes(call.moment.at);
}

function fromHandover(
  m: Machine,
  { args, keywords, moment }: CallEvent,
  { position, fields, requests }: Handover,
): Send[] {
  const argument = args[position] ?? keywords;
  if (!argument) return [];
  const messages = fields.reduce((holder, field) => member(m, m.force(holder), field, moment.at), argument);
  const history = lineageOf(m, messages);
  const loops = growingLoops(m, moment, history);
  return [{ outlet: undefined, requests, moment, history, messages: [messages], tools: [], system: [], loops }];
}

function fromInvocation(m: Machine, invocation: Invocation): Send {
  const { moment, target, options, messages, continues } = invocation;
  const history = messages ? lineageOf(m, messages) : new Set<Value>();
  const isAgent = invocation.library.requests?.some(({ agent }) => agent);
  const loops = continues
    ? loopsAround(moment.loop).filter((loop) => !loop.source && !isAgent)
    : growingLoops(m, moment, history);
  const written = (value: Value | undefined): Given[] => {
    const holder = options.find(({ fields }) => [...fields.values()].some((field) => field === value));
    const key = [...(holder?.fields ?? [])].find(([, field]) => field === value)?.[0] ?? "";
    return value && !isNullish(value) ? [{ value, moment: holder?.writes.get(key) ?? moment }] : [];
  };
  const tools = [...written(invocation.tools), ...given(options, ["activeTools"])];
  const isSet = (key: string): boolean =>
    options.some((holder) => fieldAt(m, holder, key) ?? fieldAt(m, holder, `extra_body.${key}`));
  const outlet: Outlet = {
    at: moment.at,
    kind: "call",
    request: moment.at,
    target,
    hasTools: tools.length > 0 || given(options, ["toolConfig"]).length > 0,
    inLoop: loops.length > 0 || continues,
    runsSteps: continues,
    mayBeRecord:
      !invocation.call &&
      tools.length === 0 &&
      !SETTINGS.some(isSet) &&
      !m.events.calls.some(({ key }) => HTTP_CALLS.test(key)),
    directives: target.surface?.keys.filter(isSet) ?? [],
  };
  const sections = { messages: messages ? [messages] : [], tools, system: written(invocation.system) };
  return { outlet, requests: [moment.at], moment, invocation, history, loops, ...sections };
}

/** A loop that starts a history afresh on each pass, or that only retries, is no conversation. */
function growingLoops(m: Machine, { loop: innermost }: Moment, history: ReadonlySet<Value>): Loop[] {
  const { bindings, appends } = m.events;
  return loopsAround(innermost).filter((loop) => {
    const outlives = (list: Value): boolean =>
      isOp(list, "state") || isOp(list, "member") || ("made" in list && !isInside(list.made.loop, loop));
    const isReassigned = (list: Value): boolean =>
      isOp(list, "carried") &&
      list.loop === loop &&
      bindings.some((it) => it.name === list.key && isInside(it.moment.loop, loop) && lineageOf(m, it.value).has(list));
    const isAddedTo = ({ moment, target }: AppendEvent): boolean =>
      history.has(target) && outlives(target) && isInside(moment.loop, loop);
    return !loop.unrolled && ([...history].some(isReassigned) || appends.some(isAddedTo));
  });
}
