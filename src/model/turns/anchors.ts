import type { Span } from "../../files/source.js";
import type { Machine } from "../../machine/machine.js";
import { type Frame, isOp, type Moment, type Term } from "../../machine/values.js";
import type { Anchor } from "./conversation.js";
import { atomsOf, explore, isSamePlace, loopsAround, operandsOf } from "./lineage.js";
import type { Marking } from "./markings.js";
import { Places } from "./places.js";
import { ALL_ROLES } from "./roles.js";
import { type Selection, selectionOf } from "./selections.js";

/** How many of the times that a run passes one marker are looked at. */
const PASSES = 16;

/** All that one place in the code marks, over the times that a run passes it. */
interface Marked extends Selection {
  readonly marking: Marking;
}

/** Which messages the markers of a run follow. One that follows tool results makes up for the others. */
export function anchorsAmong(
  m: Machine,
  markings: readonly Marking[],
  requestsFrom: (frame: Frame) => Span[],
): Anchor[] {
  const choices = markedBy(
    m,
    markings.filter(({ isPassedOn }) => !isPassedOn),
  );
  const newest = choices.filter(({ side, roles }) => side === "newest" && roles.length > 0);
  // Markers on the first messages are right beside one that moves.
  const excused = choices.filter(({ side }) => side === "oldest").map(anyAnchor);
  const anchors = newest.length === 0 ? openingAnchors(choices) : [...roleAnchors(m, newest), ...excused];
  return anchors.map((anchor) => {
    const frames = choices.flatMap(({ marking: { moment } }) => (moment.at === anchor.marker ? moment.frame : []));
    return { ...anchor, requests: frames.flatMap(requestsFrom) };
  });
}

type Placed = Omit<Anchor, "requests">;

function anyAnchor({ marking: { moment }, present }: Marked): Placed {
  const isToolRoleSeen = present?.includes("tool") ?? false;
  return { role: "any", at: moment.at, marker: moment.at, writer: writerOf(moment), isToolRoleSeen };
}

function roleAnchors(m: Machine, newest: readonly Marked[]): Placed[] {
  const advancing = newest.find((choice) => followsResults(choice, newest));
  if (advancing) {
    const tests = explore(
      m,
      advancing.conditions.map(({ test }) => test),
      operandsOf,
      false,
    );
    const isLeftToCaller = [...tests].some((each) => isOp(each, "call") && isOp(each.callee, "param"));
    return isLeftToCaller ? [] : [anyAnchor(advancing)];
  }
  return newest.flatMap((choice): Placed[] => {
    const { marking, roles, asked, present } = choice;
    const { moment } = marking;
    // A caller's own tests of a role are on the path too.
    const first = asked.find(({ made }) => made.at.file === moment.at.file) ?? asked[0];
    if (!first && !present) return [];
    const isBoth = roles.length > 1 || newest.some((other) => other.roles[0] !== roles[0]);
    if (isBoth && !roles.includes("user")) return [];
    const role = isBoth ? "user-or-assistant" : roles.includes("user") ? "user" : "assistant";
    const isToolRoleSeen = present ? present.includes("tool") : asked.some(({ op }) => op !== "member");
    const at = testOf(m, choice, first);
    return [
      {
        role,
        at,
        isConverted: !passesThrough(moment.frame, at),
        marker: moment.at,
        writer: writerOf(moment),
        isToolRoleSeen,
      },
    ];
  });
}

function markedBy(m: Machine, markings: readonly Marking[]): Marked[] {
  const places = new Places(m);
  const choices = new Map<Span, Marked>();
  const passes = new Map<Span, number>();
  for (const marking of markings) {
    const pass = (passes.get(marking.moment.at) ?? 0) + 1;
    passes.set(marking.moment.at, pass);
    if (pass > PASSES) continue;
    const choice = { ...selectionOf(m, places, marking), marking };
    const earlier = choices.get(marking.moment.at);
    const isSame = earlier?.side === choice.side;
    if (earlier && !isSame && choice.side !== "newest" && earlier.side) continue;
    const roles = ALL_ROLES.filter((role) => choice.roles.includes(role) || (isSame && earlier?.roles.includes(role)));
    choices.set(marking.moment.at, { ...(earlier && isSame && !earlier.present ? earlier : choice), roles });
  }
  return [...choices.values()];
}

/** In a list that is built with no role for them, results are user messages. A list of one exchange has none at all. */
function followsResults({ roles, present }: Marked, all: readonly Marked[]): boolean {
  if (roles.includes("tool")) return true;
  if (!present) return false;
  const marked = all.flatMap((each) => each.roles);
  return present.includes("") || (!present.includes("tool") && marked.includes("user"));
}

/** A marker in a loop that chooses its messages in some way that is not understood. */
function isUnplaced({ side, marking: { moment } }: Marked): boolean {
  return !side && loopsAround(moment.loop).some(({ unrolled, depth }) => !unrolled && depth >= moment.frame.depth);
}

/** Markers on the first user messages, where no other marker may stand further on. */
function openingAnchors(choices: readonly Marked[]): Placed[] {
  if (choices.some(isUnplaced)) return [];
  return choices.flatMap(({ side, roles, asked, present, isStretch, at, marking }): Placed[] => {
    const isOfUser = present
      ? present.includes("assistant")
      : isStretch === true || (asked.length > 0 && roles.length < ALL_ROLES.length);
    return side === "oldest" && roles.includes("user") && isOfUser
      ? [{ role: "first", at, marker: marking.moment.at, writer: writerOf(marking.moment), isToolRoleSeen: false }]
      : [];
  });
}

/** The comparison of the role, or else what chooses the place. */
function testOf(m: Machine, { conditions, at }: Marked, read: Term | undefined): Span {
  if (!read) return at;
  const atoms = conditions.flatMap(({ test }) => atomsOf(m, test));
  return (atoms.find(({ op, args }) => op === "==" && args[0] === read) ?? read).made.at;
}

/** Whether a frame, or one that called it, runs code of the file that holds a place. */
function passesThrough(frame: Frame | undefined, at: Span): boolean {
  return frame !== undefined && ((frame.fn?.file ?? at.file) === at.file || passesThrough(frame.parent, at));
}

function writerOf({ frame, at }: Moment): Span {
  return frame.fn ?? at;
}

/** One anchor for each function and role, out of all that the runs saw. */
export function distinctAnchors(anchors: readonly Anchor[]): Anchor[] {
  const isOfOne = (one: Anchor, other: Anchor): boolean => isSamePlace(one.writer, other.writer);
  // A converter that turns one message into several may well end each step with the marked role.
  const converted = anchors.filter(({ isConverted }) => isConverted);
  const own = anchors.filter((anchor) => !converted.some((other) => isOfOne(anchor, other)));
  return own.flatMap((anchor) => {
    const alike = own.filter((other) => other.role === anchor.role && isOfOne(anchor, other));
    const [isToolRoleSeen, requests] = [alike.some((it) => it.isToolRoleSeen), alike.flatMap((it) => it.requests)];
    return alike[0] === anchor ? [{ ...anchor, isToolRoleSeen, requests }] : [];
  });
}
