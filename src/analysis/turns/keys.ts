import type { Context, Run } from "../collector.js";
import { leaves } from "../../machine/cases.js";
import type { Machine } from "../../machine/machine.js";
import type { Frame, Value } from "../../machine/values.js";
import { isNullish, isOp } from "../../machine/values.js";
import type { Origin } from "../../model/prompts/origins.js";
import { Origins } from "../../model/prompts/origins.js";
import type { UnstableKey } from "./conversation.js";
import { isWithin } from "./hooks.js";
import { countIn, growingPart, requestIdIn } from "./key-parts.js";
import { isHistoryName, isInside, loopsAround } from "./lineage.js";
import type { Send } from "./send.js";
import type { Written } from "./written-keys.js";
import { isPosted } from "./written-keys.js";

export function keysIn(run: Run, context: Context, written: readonly Written[], sends: readonly Send[]): UnstableKey[] {
  const { m } = run;
  const origins = new Origins(m, context);
  return written.flatMap(({ name, directive, value, moment, beside, holder }): UnstableKey[] => {
    const isFallback = leaves(m, value, 4).filter((leaf) => !isNullish(leaf)).length > 1;
    const target = sends.find(({ invocation }) => invocation)?.outlet.target;
    const inLoop = sends.some(({ loops }) => loops.length > 0);
    const key = { name, directive, at: moment.at, target, isFallback, inLoop };
    const growing = growingPart(m, value, sends, beside);
    if (growing) return [{ ...key, ...growing, made: "per-request", doubts: [] }];
    const count = countIn(m, value, sends);
    if (count) return [{ ...key, cause: "counter", source: count, made: "per-request", doubts: [] }];
    const id =
      isFallback || sends.length === 0 || sends.some(({ outlet }) => outlet.inLoop) ? undefined : requestIdIn(m, value);
    if (id) return [{ ...key, cause: "request", source: id.made.at, made: "per-request", doubts: [] }];
    const origin = origins
      .of(value)
      .find(
        ({ cause, unit, isRemote, doubts }) =>
          !(isRemote && doubts.length > 0) &&
          (cause === "clock" ? unit !== "day" && unit !== "hour" : cause === "random" || cause === "counter"),
      );
    const { cause } = origin ?? {};
    if (!origin || (cause !== "clock" && cause !== "random" && cause !== "counter")) {
      if (run.fn && isOp(m.force(value), "param") && sends.length > 0) run.widen(run.fn);
      return [];
    }
    const made = howOften(m, origins, origin, sends, beside !== undefined || isPosted(m, holder));
    if ((made === "unknown" || (isFallback && made !== "once")) && run.fn) run.widen(run.fn);
    return [
      {
        ...key,
        cause,
        source: origin.moment.at,
        made: isFallback && made === "per-request" ? "unknown" : made,
        doubts: origin.doubts,
      },
    ];
  });
}

function isConstructing(frame: Frame | undefined): boolean {
  return (
    frame !== undefined &&
    (/^(__init__|__post_init__|constructor)$/.test(frame.fn?.name ?? "") || isConstructing(frame.parent))
  );
}

function howOften(
  m: Machine,
  origins: Origins,
  origin: Origin,
  sends: readonly Send[],
  isInBody: boolean,
): UnstableKey["made"] {
  const { moment, cause } = origin;
  const loops = sends.flatMap((send) => loopsAround(send.moment.loop)).filter((loop) => !loop.unrolled);
  if (cause === "counter")
    return !origin.loop || sends.some((send) => send.loops.some((loop) => loop === origin.loop))
      ? "per-request"
      : "once";
  if (origins.phaseOf(moment) !== "call" || isConstructing(moment.frame)) return "once";
  const holds = (value: Value): boolean =>
    !isOp(value, "call") || value.made.at === moment.at
      ? origins.of(value).some((each) => each.moment === moment)
      : false;
  const isKept = ({ target, value }: { target: Value; value: Value }): boolean =>
    (target.kind === "object" || target.kind === "term") &&
    target.cls !== undefined &&
    origins.of(value).some((each) => each.moment === moment);
  if (m.events.stores.some(isKept)) return "once";
  const talks = sends.flatMap((send) => send.loops);
  if (talks.length > 0) return talks.some((loop) => isInside(moment.loop, loop)) ? "per-request" : "once";
  if (
    loops.length > 0 &&
    !loops.some((loop) => isInside(moment.loop, loop)) &&
    loops.every((loop) => loop.exits.length === 0)
  )
    return "once";
  const [send] = sends;
  if (sends.some(({ hook, outlet }) => hook && outlet.inLoop && isWithin(moment.frame, hook.fn))) return "per-request";
  if (!send) return isInBody ? "per-request" : "unknown";
  if (
    send.invocation?.library.requests?.some(
      ({ agent, calls }) => agent && calls.includes(send.invocation?.call?.key ?? ""),
    )
  )
    return "unknown";
  // A key that is handed back with the answer, or that opens a library's own loop, may serve a whole conversation.
  const returned = m.events.results.flatMap(({ value, moment: end }) =>
    end.frame.depth === 0 ? leaves(m, value, 4) : [],
  );
  const isReturned = returned.some((value) =>
    (value.kind === "list"
      ? value.items.map((entry) => entry.value)
      : value.kind === "object" && !value.fields.has("model")
        ? [...value.fields.values()]
        : []
    ).some(holds),
  );
  const isFresh =
    send.outlet.inLoop && ![...send.history].some((each) => each.kind === "term" && isHistoryName(each.key));
  return isReturned || isFresh ? "unknown" : "per-request";
}
