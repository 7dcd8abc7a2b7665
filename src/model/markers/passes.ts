import { conventions } from "../../capabilities/directives.js";
import { memo } from "../../program/memo.js";
import { conditionsSince } from "../../machine/conditions.js";
import type { BindEvent, StoreEvent } from "../../machine/events.js";
import type { Machine } from "../../machine/machine.js";
import type { Condition, Loop, Term, Value } from "../../machine/values.js";
import { isOp, loopsBetween, numberOf } from "../../machine/values.js";
import { withinPrompt } from "./containment.js";
import { findTerm, isBound, isComparison, isShapeTest, opened } from "./conditions.js";
import type { Passes } from "./lengths.js";
import { familyOf, isInside, lengthOf, variesWith } from "./lengths.js";
import type { Marker } from "./placements.js";
import type { Exit } from "./trial.js";
import { tryOut } from "./trial.js";

/** The loops in which each pass marks another part of the same prompt. */
export function spreadingLoops(m: Machine, { moment, route }: Marker): Loop[] {
  const edges = withinPrompt(route);
  return loopsBetween(moment.loop, undefined).filter((loop) => {
    const [whole] = isOp(loop.source, "slice") ? loop.source.args : [];
    const fillers = whole?.kind === "list" ? whole.items.flatMap(({ loops }) => loops) : [];
    const family = [...familyOf(loop), ...fillers];
    return (
      !loop.unrolled &&
      edges.some(
        ({ loops, index }) =>
          loops.some((each) => family.includes(each)) || (typeof index === "object" && variesWith(m, index, family)),
      )
    );
  });
}

/** How many passes of a loop place the marker. */
export function markingPasses(m: Machine, marker: Marker, loop: Loop): Passes {
  const family = familyOf(loop);
  if (family.slice(1).some(({ exits }) => exits.length > 0) || variesWith(m, marker.value, family)) return undefined;
  // A function may return a chosen few of the messages, but what it lists as tools is all of them.
  const { holder } = marker;
  const isTool = holder.kind === "object" && conventions.toolFields.some((key) => holder.fields.has(key));
  const length = lengthOf(m, loop) ?? (isTool && isOp(loop.source, "call") ? Infinity : undefined);
  // A list of indices is a choice that other code has made.
  const isChosen = marker.route.some(
    ({ index }) =>
      typeof index === "object" &&
      isOp(index, "element") &&
      index.loop === loop &&
      !(isOp(index.args[0], "call") && index.args[0].key === "range"),
  );
  if (isChosen && length === Infinity) return undefined;
  const limits = limitsOf(m, marker.when, loop);
  const exits = loop.exits.map(({ path, time }): Exit => {
    const when = limitsOf(m, opened(m, conditionsSince(path, undefined)), loop);
    return { when, isAfterMarker: time > marker.moment.time };
  });
  const isTried = limits.length + exits.length > 0 || (length === undefined && loop.test !== undefined);
  const count = isTried ? tryOut(m, { family, length, limits, exits }) : length;
  return (count === length || count === Infinity) && family.some((each) => keepsCount(m, each)) ? undefined : count;
}

const bearings = new WeakMap<Loop, Map<Value, Bearing>>();

/** A test `varies` from pass to pass, is a `bound` that may count them, or has no bearing on their number. */
type Bearing = "varies" | "bound" | "none";

/** The conditions that may let only some passes of a loop through. */
export function limitsOf(m: Machine, conditions: readonly Condition[], loop: Loop): Condition[] {
  const known = memo(bearings, loop, () => new Map<Value, Bearing>());
  return conditions.filter(({ test }) => {
    const bearing = memo(known, test, () => bearingOf(m, test, loop));
    return bearing === "varies" || (bearing === "bound" && !isLowerBound(test, conditions));
  });
}

function bearingOf(m: Machine, test: Value, loop: Loop): Bearing {
  const family = familyOf(loop);
  if (isShapeTest(m, test) || isSizeTest(m, test, family)) return "none";
  if (family.some((each) => each.test && isHeader(each.test, test))) return "none";
  if (!variesWith(m, test, family)) return isBound(m, test) && !findTerm(m, test, isIndex) ? "bound" : "none";
  // An inner loop's test on its own positions picks a block of each message, and no messages.
  return findTerm(m, test, (term) => isIndex(term) && term.loop !== loop && isInside(term, loop)) ? "none" : "varies";
}

/** A test on the place in an outer loop's list is no budget for an inner loop. */
function isIndex(term: Term): boolean {
  const header = term.loop?.test;
  const comparison = isOp(header, "not") ? header.args[0] : header;
  const [variable] = comparison?.kind === "term" ? comparison.args : [];
  return term.op === "position" || (variable?.kind === "choice" && variable.then === term);
}

function isHeader(header: Value, test: Value): boolean {
  return header === test || (isOp(header, "not") && header.args[0] === test);
}

/** `len(x) < 2` is false, which says nothing of how long x may be. */
function isLowerBound(test: Value, conditions: readonly Condition[]): boolean {
  const isOnLength = test.kind === "term" && isOp(test.args[0], "len") && numberOf(test.args[1]) !== undefined;
  return isOnLength && conditions.some((each) => each.test === test && !each.holds);
}

/** An element's own length is compared with a fixed one. Any number of elements can be that long. */
function isSizeTest(m: Machine, test: Value, family: readonly Loop[]): boolean {
  const [size, bound] = test.kind === "term" && isComparison(test) ? test.args : [];
  const [measured] = isOp(size, "len") ? size.args : [];
  const isOwn = measured?.kind === "term" && measured.op !== "call" && variesWith(m, measured, family);
  return isOwn && bound !== undefined && numberOf(m.force(bound)) !== undefined;
}

/** The interpreter sees only the first value of a counter or flag that lives in a field or outside a callback. */
function keepsCount(m: Machine, loop: Loop): boolean {
  const isHeaderVariable = (name: string): boolean =>
    loop.test !== undefined && findTerm(m, loop.test, ({ op, key }) => op === "carried" && key === name) !== undefined;
  const isStep = ({ moment, compound }: StoreEvent | BindEvent): boolean =>
    numberOf(compound?.operand) !== undefined && isInside(moment, loop);
  return (
    m.events.stores.some(isStep) ||
    m.events.bindings.some((binding) => {
      const { name, value, moment, isParameter } = binding;
      const isFlag = value.kind === "constant" && typeof value.value === "boolean" && moment.frame.loop === loop;
      return !isParameter && (isFlag || isStep(binding)) && !isHeaderVariable(name);
    })
  );
}
