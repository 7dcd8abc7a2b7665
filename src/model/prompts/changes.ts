// Why a part of a prompt changes: its source, its way there, and what is not shown of either.
import { isShorter } from "../../files/search.js";
import type { Span } from "../../files/source.js";
import type { Doubt, Step } from "../../findings/finding.js";
import { callsAbove, rootOf } from "../../machine/frames.js";
import type { Machine } from "../../machine/machine.js";
import type { Loop, Moment, Value } from "../../machine/values.js";
import { loopsBetween } from "../../machine/values.js";
import { roleName } from "./messages.js";
import type { Piece } from "./pieces.js";
import type { Change } from "./request.js";
import { useOf } from "./uses.js";

/** A run that reads a field looks at its writers apart from their callers, so it does not see how often they run. */
function ofWriter(m: Machine, { frame, at }: Moment): Doubt[] {
  const { isWriter, phase, fn } = rootOf(frame);
  const text = "the value is kept in a field, and nothing shows that it is renewed between requests";
  // A method with no caller in sight is taken to be called again.
  return isWriter && phase === "call" && fn && m.program.callersOf(fn).length > 0
    ? [{ link: "source", strength: "assumed", at, text }]
    : [];
}

/** The loop puts something other than a system message into a list from before it. */
function addsTurns(m: Machine, loop: Loop): boolean {
  const isIn = ({ loop: own }: Moment): boolean => loopsBetween(own, undefined).includes(loop);
  const added = m.events.appends.filter(
    ({ target, moment }) => isIn(moment) && (target.kind !== "list" || !isIn(target.made)),
  );
  const isSystem = (value: Value): boolean =>
    value.kind === "object" && roleName(value.fields.get("role")) === "system";
  return added.length > 0 && !added.some(({ items }) => items.some(({ value }) => isSystem(m.peek(value))));
}

export function changeOf(
  m: Machine,
  { origin, disorder, through, tokensInArm = 0 }: Piece,
  behind: readonly Piece[],
): Change | undefined {
  const moment = origin?.moment ?? disorder?.moment;
  const cause = origin?.cause ?? disorder?.cause;
  if (!moment || !cause) return undefined;
  const { at: source, frame } = cause === "clock" || cause === "random" ? useOf(moment) : moment;
  const steps: Step[] = [];
  for (const at of through) {
    const last = steps.at(-1)?.at ?? source;
    // One step for each stretch of code is enough to follow the way.
    const isClose = ({ end }: Span, { start }: Span): boolean =>
      isShorter({ file: at.file, start: end, end: start }, 400);
    const isNear = last.file === at.file && isClose(last, at) && isClose(at, last);
    if (!isNear && steps.length < 4) steps.push({ at, label: "becomes part of this text" });
  }
  const doubts = [...(origin?.doubts ?? disorder?.doubts ?? [])];
  if (origin?.isRemote && doubts.length === 0)
    doubts.push({
      link: "flow",
      strength: "assumed",
      at: source,
      text: "this runs only under a flag that is off by default, or where a value is missing",
    });
  if (origin?.unit !== undefined || origin?.cause === "random") doubts.push(...ofWriter(m, moment));
  if (cause === "counter" && origin?.loop && !behind.some(({ grownBy }) => grownBy) && !addsTurns(m, origin.loop))
    doubts.push({
      link: "loss",
      strength: "assumed",
      at: source,
      text: "the loop that counts is not seen to add to the history, so it may only try again",
    });
  const callers = callsAbove(frame);
  return {
    cause,
    unit: origin?.unit,
    source,
    read: source === moment.at ? undefined : moment.at,
    made: disorder?.made,
    steps,
    callers,
    tokensInArm,
    doubts,
    fix: disorder?.fix,
  };
}
