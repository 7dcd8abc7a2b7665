// Values that may never be made: those that stand in for a missing one, and those under a flag that is off.
import type { Span } from "../../files/source.js";
import type { Expr } from "../../ir/nodes.js";
import { callsAbove } from "../../machine/frames.js";
import type { Machine } from "../../machine/machine.js";
import type { Moment, Value } from "../../machine/values.js";
import { isEnvironment, isNullish, isOp, stringOf } from "../../machine/values.js";
import { useOf } from "./uses.js";

/** The clock is read only where a stored time, or the record that holds one, is missing. */
export function isSpareClock(m: Machine, moment: Moment): boolean {
  const { path, frame } = moment;
  if (!path?.at) return false;
  const choice = m.program.facts.symbols.parentOf(path.at as Expr);
  const other =
    choice?.kind === "conditional"
      ? choice.otherwise
      : choice?.kind === "logical" && choice.op !== "and"
        ? choice.right
        : undefined;
  const isOther = (at: Span | undefined): boolean =>
    other !== undefined && at?.file === other.file && at.start === other.start;
  if (choice?.kind === "conditional") {
    // `typeof body.time === "number" ? body.time : Date.now()`
    const test = path.test.kind === "choice" ? path.test.test : path.test;
    return isOther(useOf(moment).at) && isOp(test, "is") && /^(number|string)$/.test(test.key);
  }
  // `(await load(id)) ?? create()`
  const looked = isOp(path.test, "~=") || isOp(path.test, "==") ? path.test.args[0] : path.test;
  const isMissing = isOp(looked, "call") && looked.args.length > 0 && path.holds === (looked !== path.test);
  if (isMissing && callsAbove(frame).some(isOther)) return true;
  // `session.startedAt ?? new Date()`. A parameter named for the present is there for tests, and callers give the present too.
  const isInjected = isOp(path.test, "param") && /now|current|clock/i.test(path.test.key);
  return isOther(useOf(moment).at) && isStandIn({ path: { ...path, parent: undefined } }) && !isInjected;
}

/** The code runs only under a flag that is off unless someone sets it. */
export function isSwitchedOff(m: Machine, { path }: Moment): boolean {
  for (let step = path; step; step = step.parent) {
    // A flag is often imported.
    const { holds } = step;
    const test = holds && isOp(step.test, "import") ? m.force(step.test) : step.test;
    const usual = isOp(test, "param") || isOp(test, "member") ? test.usual : undefined;
    if (holds && usual?.kind === "constant" && usual.value === false) return true;
    if (holds && isFlagInEnvironment(test)) return true;
  }
  return false;
}

/** `process.env.DEBUG === "1"`, `os.getenv("DEBUG", "").lower() == "true"` */
function isFlagInEnvironment(test: Value): boolean {
  const [given, wanted] = isOp(test, "==") || isOp(test, "~=") ? test.args : [];
  const value = isOp(given, "method") ? given.args[0] : given;
  const isOn = (it: Value | undefined): boolean => /^(1|true)$/i.test(stringOf(it) ?? "");
  return value?.kind === "term" && isEnvironment(value) && isOn(wanted) && !isOn(value.usual);
}

/** The code runs only where some value was found missing, as in `call.id or new_id()`. */
export function isStandIn({ path }: Pick<Moment, "path">): boolean {
  for (let [step, count] = [path, 0]; step && count < 4; step = step.parent) {
    if (isOp(step.test, "iterates") || step.asserted) continue;
    count++;
    const test = step.test.kind === "choice" ? step.test.test : step.test;
    if (test.kind !== "term") continue;
    const isNull = (test.op === "~=" || test.op === "==") && test.args[1] !== undefined && isNullish(test.args[1]);
    const isPresent =
      ["member", "param", "index", "has", "element"].includes(test.op) ||
      (count === 1 && test.op === "is" && test.key === "string" && isOp(test.args[0], "member"));
    if (step.holds ? isNull || test.op === "in" : isPresent) return true;
  }
  return false;
}
