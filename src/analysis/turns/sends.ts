import type { Context, Run } from "../collector.js";
import type { CallEvent } from "../../machine/events.js";
import type { Machine } from "../../machine/machine.js";
import type { Frame, Value } from "../../machine/values.js";
import type { Invocation } from "../../model/prompts/invocations.js";
import { fromHook, hooksOf } from "./hooks.js";
import { lineageOf, loopsAround } from "./lineage.js";
import type { Given, Send } from "./send.js";
import { given, growingLoops } from "./send.js";
import { fromWrapper, isWrapper } from "./wrappers.js";

export function sendsOf(run: Run, context: Context): Send[] {
  const { m } = run;
  const invocations = [...run.invocations()];
  const known = new Set(invocations.map(({ call }) => call));
  const wrappers = m.events.calls.filter((call) => !known.has(call) && isWrapper(m, call));
  // In a chain of wrappers, the last sees every edit and the first sees the sections by their names.
  const isOwnOutlet = (call: CallEvent): boolean =>
    !invocations.some(({ moment }) => isCalledBy(moment.frame, call)) &&
    !(
      wrappers.some((outer) => isCalledBy(call.moment.frame, outer)) &&
      wrappers.some(({ moment }) => isCalledBy(moment.frame, call))
    );
  return [
    ...invocations.map((invocation) => fromInvocation(m, invocation)),
    ...wrappers.filter(isOwnOutlet).flatMap((call) => fromWrapper(m, call)),
    ...hooksOf(m, context).flatMap(([hook, holder]) =>
      fromHook(m, hook, holder && invocations.find(({ options }) => options.includes(holder))),
    ),
  ];
}

function isCalledBy(frame: Frame | undefined, call: CallEvent): boolean {
  return frame !== undefined && (frame.site === call.moment.at || isCalledBy(frame.parent, call));
}

function fromInvocation(m: Machine, invocation: Invocation): Send {
  const { moment, target, options, messages, continues } = invocation;
  const history = messages ? lineageOf(m, messages) : new Set<Value>();
  const loops = continues
    ? loopsAround(moment.loop).filter(
        (loop) => !loop.source && !invocation.library.requests?.some(({ agent }) => agent),
      )
    : growingLoops(m, moment, history);
  const written = (value: Value | undefined): Given[] => {
    const holder = options.find(({ fields }) => [...fields.values()].some((field) => field === value));
    const key = [...(holder?.fields ?? [])].find(([, field]) => field === value)?.[0] ?? "";
    return value ? [{ value, moment: holder?.writes.get(key) ?? moment }] : [];
  };
  const tools = [...written(invocation.tools), ...given(options, ["activeTools"])];
  const inLoop = loops.length > 0 || continues;
  return {
    outlet: {
      at: moment.at,
      kind: "call",
      request: moment.at,
      target,
      hasTools: tools.length > 0 || given(options, ["toolConfig"]).length > 0,
      inLoop,
      runsSteps: continues,
    },
    moment,
    invocation,
    hook: undefined,
    history,
    messages: messages ? [messages] : [],
    tools,
    system: written(invocation.system),
    loops,
  };
}
