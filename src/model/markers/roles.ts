import { memo } from "../../program/memo.js";
import type { FunctionDef } from "../../ir/nodes.js";
import type { Machine } from "../../machine/machine.js";
import type { Condition, Frame, Loop, Value } from "../../machine/values.js";
import { isOp, loopsBetween, numberOf, stringOf } from "../../machine/values.js";
import { withinPrompt } from "./containment.js";
import { accessOf, findTerm } from "./conditions.js";
import { testsRole } from "./idioms.js";
import { traitsIn } from "./inputs.js";
import { markingPasses, spreadingLoops } from "./passes.js";
import type { Marker } from "./placements.js";
import { isGuessed, labelOf } from "./placements.js";

/** Each marker is compared with all the others. */
const onSystem = new WeakMap<Marker, boolean>();

/** The conditions under which elements came into the list that a loop takes a slice of. */
function filtersOf({ source }: Loop): readonly Condition[] {
  const [whole] = isOp(source, "slice") ? source.args : [];
  return whole?.kind === "list" ? whole.items.flatMap((entry) => entry.when) : [];
}

/** All that was asked of the marked message, by the tests around the marker and the filters before it. */
export function testsOn({ when, moment }: Marker): Condition[] {
  return [...when, ...loopsBetween(moment.loop, undefined).flatMap(filtersOf)];
}

export function isSystem(m: Machine, marker: Marker): boolean {
  return memo(onSystem, marker, () => standsOnSystem(m, marker));
}

function standsOnSystem(m: Machine, marker: Marker): boolean {
  const namesSystem = (value: Value): boolean =>
    stringOf(value) === "system" || (isOp(value, "is") && /^System/.test(value.key));
  return (
    marker.section === "system" ||
    traitsIn(m, marker.when).some(
      ({ holds, answers }) => holds && answers.every((each) => /^(system|developer)$/.test(each)),
    ) ||
    marker.route.some(
      ({ parent }) => labelOf(m, parent, "role") === "system" || (isOp(parent, "param") && /system/i.test(parent.key)),
    ) ||
    testsOn(marker).some(({ test, holds }) => holds && test.kind === "term" && [test, ...test.args].some(namesSystem))
  );
}

/** The functions that are running when a marker is placed, innermost first. */
export function framesOf({ moment }: Marker): FunctionDef[] {
  const running: FunctionDef[] = [];
  for (let frame: Frame | undefined = moment.frame; frame; frame = frame.parent) if (frame.fn) running.push(frame.fn);
  return running;
}

/** The marked block is put into its message afterwards, so it was not picked from among the messages. */
function isOwnMessage({ route, moment }: Marker): boolean {
  return route.some(({ key, moment: filled }) => key === "content" && filled.time > moment.time);
}

/** Whether a marker is put on the model's own messages. The newest message of a request is none of those. */
export function reachesReplies(m: Machine, marker: Marker): boolean {
  if (marker.route.some(({ parent }) => labelOf(m, parent, "role") === "assistant") && isOwnMessage(marker))
    return true;
  // Where the messages are known, a test on their role has been answered and leaves no condition.
  if (isGuessed(marker) && framesOf(marker).slice(0, 2).some(testsRole)) return false;
  const tests = testsOn(marker);
  const roles = traitsIn(m, tests).filter(({ path, asks }) => path.endsWith(".role") && asks === "==");
  const named = roles.find(({ holds }) => holds);
  if (named) return named.answers.includes("assistant");
  const isOnRole = ({ test }: Condition): boolean =>
    findTerm(m, test, (term) => accessOf(term)?.key === "role" || /Message$|^_?get_?type$/i.test(term.key)) !==
    undefined;
  const isOpen =
    roles.length > 0 ? roles.every(({ answers }) => !answers.includes("assistant")) : !tests.some(isOnRole);
  if (!isOpen || isSystem(m, marker)) return false;
  const [, content, inMessages] = withinPrompt(marker.route).filter(({ kind }) => kind !== "same");
  if (content?.key !== "content" || !inMessages) return false;
  const original = content.parent.kind === "object" ? content.parent.rest[0] : undefined;
  const index = isOp(original, "index") ? original.args[1] : inMessages.index;
  if (typeof index === "object" && numberOf(index) === -2) return true;
  const [loop] = spreadingLoops(m, { ...marker, route: marker.route.slice(marker.route.indexOf(inMessages)) });
  return loop !== undefined && (markingPasses(m, marker, loop) ?? 0) > 1;
}
