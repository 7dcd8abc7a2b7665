import type { Span } from "../../files/source.js";
import type { Machine } from "../../machine/machine.js";
import type { Frame, Moment, Term } from "../../machine/values.js";
import { isOp } from "../../machine/values.js";
import type { Anchor } from "./conversation.js";
import { atomsOf, explore, loopsAround, operandsOf } from "./lineage.js";
import type { Marking } from "./markings.js";
import { Places } from "./places.js";
import { ALL_ROLES, resultEvaluator } from "./roles.js";
import type { Selection } from "./selections.js";
import { selectionOf } from "./selections.js";
import type { Send } from "./send.js";
import { hasToolRole, isSamePlace } from "./stakes.js";

const TOOL_ROLE_TYPES = /\b(ChatCompletionMessageParam|ModelMessage|CoreMessage|BaseMessage|AnyMessage)\b/;

/** All that one place in the code marks, over the times that a run passes it. */
interface Marked extends Selection {
  readonly marking: Marking;
}

/** Which messages the markers of a run follow. One that follows tool results makes up for the others. */
export function anchorsAmong(m: Machine, markings: readonly Marking[], sends: readonly Send[]): Anchor[] {
  const choices = markedBy(
    m,
    markings.filter(({ isPassedOn }) => !isPassedOn),
  );
  const newest = choices.filter(({ side, roles }) => side === "newest" && roles.length > 0);
  if (newest.length === 0) return openingAnchors(choices);
  const textual = textAnchors(m, choices, newest, sends);
  // Markers on the first messages are right beside one that moves.
  const excused = choices.filter(({ side }) => side === "oldest").map(anyAnchor);
  return [...(textual.length > 0 ? textual : roleAnchors(m, newest, sends)), ...excused];
}

function anyAnchor({ marking: { moment }, present }: Marked): Anchor {
  const isToolRoleSeen = present?.includes("tool") ?? false;
  return { role: "any", at: moment.at, marker: moment.at, writer: writerOf(moment), isToolRoleSeen };
}

/** Where tool results are blocks of a user message, markers that stand on text alone pass over them. */
function textAnchors(m: Machine, all: readonly Marked[], newest: readonly Marked[], sends: readonly Send[]): Anchor[] {
  if (sends.length === 0 || !sends.every(({ outlet }) => outlet.hasTools && outlet.target?.format === "anthropic"))
    return [];
  const asked: Term[] = [];
  const onResults = resultEvaluator(m, asked);
  const skips = ({ present, roles, conditions }: Marked): boolean =>
    !present && roles.includes("user") && onResults.holds(conditions) === false;
  const [first] = newest;
  if (!first || !newest.every(skips) || all.some(isUnplaced) || asked.length === 0) return [];
  const { moment } = first.marking;
  return [
    {
      role: "text",
      at: testOf(m, first, asked[0]),
      marker: moment.at,
      writer: writerOf(moment),
      isToolRoleSeen: false,
    },
  ];
}

function roleAnchors(m: Machine, newest: readonly Marked[], sends: readonly Send[]): Anchor[] {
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
  return newest.flatMap((choice): Anchor[] => {
    const { marking, roles, asked, present } = choice;
    const { moment } = marking;
    // A caller's own tests of a role are on the path too.
    const first = asked.find(({ made }) => made.at.file === moment.at.file) ?? asked[0];
    if (!first && !present) return [];
    const isBoth = roles.length > 1 || newest.some((other) => other.roles[0] !== roles[0]);
    if (isBoth && !roles.includes("user")) return [];
    const role = isBoth ? "user-or-assistant" : roles.includes("user") ? "user" : "assistant";
    const header = ({ fn }: Frame): string => fn?.file.text.slice(fn.start, fn.params.at(-1)?.end ?? fn.start) ?? "";
    const isToolRoleSeen = present
      ? present.includes("tool")
      : asked.some(({ op }) => op !== "member") ||
        [first?.made.frame ?? moment.frame, moment.frame].some((frame) => TOOL_ROLE_TYPES.test(header(frame))) ||
        sends.some(({ outlet: { target, hasTools } }) => hasTools && hasToolRole(target));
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
  for (const marking of markings) {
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
function openingAnchors(choices: readonly Marked[]): Anchor[] {
  if (choices.some(isUnplaced)) return [];
  return choices.flatMap(({ side, roles, asked, present, isStretch, at, marking }): Anchor[] => {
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
  // Among the many messages that a caller builds, a test of the role may be left unsettled. The function's own run settles it.
  const isUnsettled = (anchor: Anchor): boolean =>
    anchor.role === "any" &&
    own.some(
      (other) => other.role !== "any" && isOfOne(anchor, other) && (anchor.isToolRoleSeen || other.isToolRoleSeen),
    );
  const kept = own.filter((anchor) => !isUnsettled(anchor));
  return kept.flatMap((anchor) => {
    const alike = kept.filter((other) => other.role === anchor.role && isOfOne(anchor, other));
    return alike[0] === anchor ? [{ ...anchor, isToolRoleSeen: alike.some((each) => each.isToolRoleSeen) }] : [];
  });
}
