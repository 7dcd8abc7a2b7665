import { lastName } from "../../capabilities/libraries.js";
import { isHinted } from "../../capabilities/prompt-words.js";
import type { CallEvent } from "../../machine/events.js";
import { rootOf } from "../../machine/frames.js";
import { typeOf } from "../../machine/types.js";
import { leaves } from "../../machine/cases.js";
import { compatible } from "../../machine/conditions.js";
import { invoke } from "../../machine/calls.js";
import type { Item, Loop, Moment, Value } from "../../machine/values.js";
import { isMany, isNullish, isOp, loopsBetween, stringOf } from "../../machine/values.js";
import type { Content } from "./content.js";
import { argumentsOf, holdersOf } from "./fields.js";
import type { Piece } from "./pieces.js";
import { either, piece } from "./pieces.js";

const ROLES: Readonly<Record<string, string>> = {
  developer: "system",
  human: "user",
  ai: "assistant",
  model: "assistant",
  placeholder: "history",
};

export interface Message {
  readonly role: string;
  readonly content: Value | undefined;
}

export function roleName(value: Value | undefined): string | undefined {
  // `isReasoning ? "developer" : "system"`
  if (value?.kind === "choice" && value.size === 2) {
    const role = roleName(value.then);
    return role === roleName(value.otherwise) ? role : undefined;
  }
  // An enum's member from a library, such as `MessageRole.SYSTEM`, is known by its name.
  const name =
    stringOf(value) ??
    (isOp(value, "member") && /^[A-Z]([A-Z]+|[a-z]+)$/.test(value.key) ? value.key.toLowerCase() : undefined);
  return name !== undefined && Object.hasOwn(ROLES, name) ? ROLES[name] : name;
}

/** What one value says as a message, in any of the libraries' spellings. */
export function messageOf({ m, context }: Content, value: Value): Message | undefined {
  if (value.kind === "list" && value.items.length === 2) {
    const role = roleName(value.items[0]?.value);
    return role && /^(system|user|assistant|history)$/.test(role)
      ? { role, content: value.items[1]?.value }
      : undefined;
  }
  if (
    isOp(value, "call") &&
    /^[A-Z]/.test(value.key) &&
    value.args.length === 2 &&
    roleName(value.args[0]) === "system"
  ) {
    return { role: "system", content: value.args[1] };
  }
  if (isOp(value, "call") && /^from_?template$/i.test(value.key) && value.receiver?.kind === "term") {
    const role = context.libraries.roles.get(lastName(value.receiver.key).replace(/PromptTemplate$/, ""));
    if (role) return { role, content: value.args[0] };
  }
  const name = value.kind === "object" ? value.cls?.def.name : isOp(value, "call") ? value.key : undefined;
  const holders = value.kind === "object" || value.kind === "term" ? holdersOf(m, value) : [];
  const field = (key: string): Value | undefined => holders.find(({ fields }) => fields.has(key))?.fields.get(key);
  const written = field("role");
  const role = (written && roleName(m.force(written))) ?? (name && context.libraries.roles.get(name));
  const content = field("content") ?? field("parts") ?? (role && isOp(value, "call") ? value.args[0] : undefined);
  return role || (written && content) ? { role: role ?? "", content } : undefined;
}

function encloses(loop: Loop, moment: Moment): boolean {
  for (let each = moment.loop; each; each = each.parent) if (each === loop) return true;
  return false;
}

function isWithin({ parent }: Loop, outer: Loop): boolean {
  return parent !== undefined && (parent === outer || isWithin(parent, outer));
}

/** In `load(id) or [system]`, the history of one arm never follows what only the other has. */
function eitherList(arms: readonly (readonly Piece[])[]): readonly Piece[] {
  const resumed = arms.filter((arm) => arm.some(({ kind, grownBy }) => kind === "history" && !grownBy));
  const shared = new Set(resumed.flat().map(({ origin }) => origin?.moment));
  const isOwn = ({ origin }: Piece): boolean =>
    origin !== undefined && resumed.length > 0 && !shared.has(origin.moment);
  return arms
    .map((arm): readonly Piece[] => arm.map((each) => (isOwn(each) ? { ...each, opens: true } : each)))
    .reduce(either);
}

/** Lays out a list of messages as it stands when the request at `sent` goes out, in a later pass if it is in a loop. */
export function layMessages(content: Content, given: Value, sent: Moment, depth = 0): readonly Piece[] {
  const { m } = content;
  const value = m.force(given);
  m.make(1);
  if (depth > 8) return [piece("history", value, undefined, "")];
  if (value.kind === "choice") {
    const arms = value.size > 4 ? leaves(m, value, 4) : [value.then, value.otherwise];
    return eitherList(arms.map((arm) => layMessages(content, arm, sent, depth + 1)));
  }
  if (value.kind === "constant" || value.kind === "text")
    return content.of(value).map((each) => ({ ...each, role: "user", message: value }));
  if (value.kind !== "list" && value.kind !== "term") return layMessage(content, value);
  if (isOp(value, "carried")) return [piece("history", value, value.made.at, value.key, { grownBy: value.loop })];
  if (value.kind === "term" && !m.known.tails.has(value) && value.op !== "+")
    return layUnknown(content, value, sent, depth);
  // `[...(known ? [system, user] : stored)]`: the stored list stands in place of the system message, and not before it.
  const [first, second] = value.kind === "list" ? value.items : [];
  if (value.kind === "list" && first?.spread && second && !compatible(first.when, second.when)) {
    const arms = [value.items.slice(1), value.items.filter(({ when }) => compatible(first.when, when))];
    return arms.map((items) => layMessages(content, { ...value, items }, sent, depth + 1)).reduce(either);
  }
  return content.items(value, (inner, entry) => {
    const grownBy = entry.loops.find((loop) => !loop.unrolled && encloses(loop, sent));
    if (grownBy) return grown(layMessage(content.sparse, inner), entry, grownBy);
    const isLater =
      entry.added.time > sent.time &&
      value.made.time < sent.time &&
      entry.added.frame.fn === sent.frame.fn &&
      !entry.spread;
    if (isLater) return [];
    if (entry.spread)
      return inner === value ? layUnknown(content, inner, sent, depth) : layMessages(content, inner, sent, depth + 1);
    // A loop that makes a system message of each section gives no history.
    const isSystem = messageOf(content, m.force(inner))?.role === "system";
    if (isSystem && isMany(entry) && value.kind === "list" && entry === first) return layMessage(content, inner);
    // A loop that converts a list of unknown messages gives that history again.
    const source = entry.loops.find((loop) => !loop.unrolled)?.item;
    const pieces = layMessage(isMany(entry) ? content.sparse : content, inner);
    const earlier = source?.loops.find((loop) => !loop.unrolled && encloses(loop, sent));
    if (earlier) return grown(pieces, entry, earlier);
    const from = source && m.force(source.value);
    const history =
      from?.kind === "term" ? content.unknown(from, "history") : piece("history", entry, entry.added.at, "");
    return isMany(entry)
      ? [
          ...pieces
            .filter(
              ({ kind, origin }) =>
                kind === "marker" || (origin && origin.moment.loop && !encloses(origin.moment.loop, sent)),
            )
            .map((each) => (each.origin ? { ...each, role: "" } : each)),
          history,
        ]
      : pieces;
  });
}

/**
 * The first pass of a loop converts a history that is still short, so the copy that is sent does not show the messages
 * which the loop goes on to append to the original.
 */
export function withGrowth(
  content: Content,
  pieces: readonly Piece[],
  { moment: sent, call }: { moment: Moment; call?: CallEvent | undefined },
): readonly Piece[] {
  if (pieces.some(({ kind }) => kind === "history")) return pieces;
  for (const { items, moment, target } of sent.loop ? content.m.events.appends : []) {
    const [entry] = items;
    // The list may be a log that outlives the conversation, so only the innermost loop is shown to grow the history.
    const shared = moment.time > sent.time ? entry?.loops.filter((it) => !it.unrolled && encloses(it, sent)) : [];
    const loop = shared?.find((each) => !shared.some((other) => other !== each && isWithin(other, each)));
    const held = loop && target.kind === "list" ? target.items : items;
    if (entry && loop && held.some(({ value }) => messageOf(content, content.m.peek(value))))
      return [...pieces, ...grown([], entry, loop)];
  }
  // No request goes out with no message, so a list that the run sees empty is filled by the loop that sends it.
  const driver = loopsBetween(sent.loop, undefined).findLast((it) => !it.unrolled && it.depth < sent.frame.depth);
  if (call && driver && isStepping(driver) && pieces.every(({ role }) => role === "system"))
    return [...pieces, piece("history", driver, driver.at, "", { grownBy: driver })];
  return withEarlierCalls(content, pieces);
}

/** `while (more)` or `for step in range(n)`, where any other loop goes through separate items. */
function isStepping({ source }: Loop): boolean {
  return !source || (isOp(source, "call") && source.key === "range");
}

/** A list that a constructor made, and that each call appends to, also holds what the earlier calls appended. */
function withEarlierCalls({ m }: Content, pieces: readonly Piece[]): readonly Piece[] {
  for (const { target, items, moment } of m.events.appends) {
    if (target.kind !== "list" || target.made.frame.phase !== "object" || moment.frame.phase !== "call") continue;
    if (!rootOf(target.made.frame).isWriter) continue;
    const index = pieces.findIndex(({ message, role }) => role === "user" && message === items[0]?.value);
    if (index >= 0) return [...pieces.slice(0, index), piece("history", target, moment.at, ""), ...pieces.slice(index)];
  }
  return pieces;
}

/** What a loop appends stays as it is from then on, so only its markers are of interest. */
function grown(pieces: readonly Piece[], entry: Item, grownBy: Loop): Piece[] {
  return [piece("history", entry, entry.added.at, "", { grownBy }), ...pieces.filter(({ kind }) => kind === "marker")];
}

function layUnknown(content: Content, value: Value, sent: Moment, depth: number): readonly Piece[] {
  const { m, context } = content;
  if (value.kind !== "term") return [];
  const [first] = value.args;
  if (first && (value.op === "copy" || (value.op === "call" && context.libraries.conversions.has(value.key)))) {
    // A conversion's callbacks run again for each old message.
    const callbacks =
      value.op === "call"
        ? argumentsOf(m, value).flatMap(({ fields }) => [...fields.values()].map((each) => m.force(each)))
        : [];
    const converted = callbacks
      .filter((each) => each.kind === "closure")
      .flatMap((each) => content.of(invoke(m, each, [m.unknown(value.made.at)], value.made.at)))
      .filter(({ origin }) => origin !== undefined)
      .map((each) => ({ ...each, isRepeated: true }));
    return [...converted, ...layMessages(content, first, sent, depth + 1)];
  }
  const unknown = content.unknown(value, "history");
  const typed = typeOf(m, value)?.ref;
  const declared = typed?.kind === "named" ? typed.name : undefined;
  const isList = /^(list|List|Sequence|Array|ReadonlyArray)$/.test(declared ?? "");
  const isOneText = declared === "str" || declared === "string" || (!isList && isHinted(unknown.text, "question"));
  return [isOneText ? { ...unknown, kind: "value", role: "user", message: value } : unknown];
}

export function layMessage(content: Content, given: Value): readonly Piece[] {
  const alternatives = leaves(content.m, given, 6).filter((leaf) => !isNullish(leaf));
  const laid = alternatives.map((leaf): readonly Piece[] => {
    const message = messageOf(content, leaf);
    if (message?.role === "history") return [piece("history", leaf, "made" in leaf ? leaf.made.at : undefined, "")];
    const markers = message ? holdersOf(content.m, leaf).flatMap((holder) => content.markersOn(holder)) : [];
    const pieces = [...content.of(message?.content ?? leaf), ...markers];
    return pieces.map((each) => ({ ...each, role: message?.role ?? "", message: leaf }));
  });
  return laid.length > 0 ? laid.reduce(either) : [];
}
