import { isNamed } from "../../capabilities/prompt-words.js";
import type { Span } from "../../files/source.js";
import type { StoreEvent } from "../../machine/events.js";
import type { Machine } from "../../machine/machine.js";
import type { Frame, Moment, Phase, Value } from "../../machine/values.js";
import { isOp } from "../../machine/values.js";

/** How often the code of a moment runs. A value that is computed on first use and kept counts as its holder does. */
export function phaseOf(m: Machine, { at, frame, path, loop }: Moment): Phase {
  // A loop at the top of a script runs its body again, unless a function on the way remembers its result.
  if (frame.phase === "process" && loop && !frame.shared && rootOf(frame).phase === "process") return "call";
  if (frame.phase !== "call") return frame.phase;
  // The time of an edit is taken when the prompt has changed in any case.
  if ([at, frame.site, frame.parent?.site].some((each) => each && isNamed(assignedName(each), "edit"))) return "object";
  const { stores, bindings } = m.events;
  for (let step = path; step; step = step.parent) {
    const isNullTest = isOp(step.test, "~=") || isOp(step.test, "==");
    const subject = isNullTest && step.test.kind === "term" ? step.test.args[0] : step.test;
    if (
      step.at &&
      /expir|\bttl|stale/i.test(step.at.file.text.slice(step.at.start, step.at.end).slice(0, 200)) &&
      !step.asserted
    )
      return "object";
    if (step.holds === isNullTest && isLookedUp(subject, stores)) return "object";
    if (step.holds !== isNullTest || !(isOp(subject, "state") || isOp(subject, "member"))) continue;
    if (subject.op === "state" && !subject.receiver && bindings.some(({ name }) => name === subject.key))
      return "process";
    const isKept = stores.some(({ key }) => key.kind === "constant" && key.value === subject.key);
    if (isKept || frame.quiet) return "object";
  }
  return "call";
}

/** A time that was noted earlier, or an entry of a table that this run fills where it is missing. */
function isLookedUp(subject: Value | undefined, stores: readonly StoreEvent[]): boolean {
  if (isOp(subject, "member") || isOp(subject, "param")) return isNamed(subject.key, "kept");
  if (subject?.kind === "choice") return subject.size < 4 && isLookedUp(subject.otherwise, stores);
  return isOp(subject, "index") && stores.some(({ key }) => key === subject.args[1]);
}

/** The variable, keyword or key that an expression is written after. */
function assignedName({ file, start }: Span): string | undefined {
  const before = file.text.slice(Math.max(0, start - 80), start);
  return /\b(\w+)["']? ?[=:] ?(?:\w+ or )?$/.exec(before)?.[1];
}

function rootOf(frame: Frame): Frame {
  return frame.parent ? rootOf(frame.parent) : frame;
}
