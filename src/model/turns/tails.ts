import { leaves } from "../../machine/cases.js";
import type { Machine } from "../../machine/machine.js";
import { isMany, isOp, stringOf, type Value } from "../../machine/values.js";
import { textsOf } from "./additions.js";
import type { Anchor } from "./conversation.js";
import { blocksOf, contentsOf, explore, holdersAbove, isInside, lineageOf, operandsOf, overlaps } from "./lineage.js";
import type { Marking } from "./markings.js";
import { roleOf } from "./roles.js";
import { isHandedAway, type Send } from "./send.js";

/** Fixed text of this length in a message shows that the program wrote it. */
const WRITTEN = 8;

/**
 * A message that each step adds for its own request, and that holds the request's only marker in the messages. The
 * entry ends in it, and the next request has the step's results where it stood.
 */
export function tailsIn(m: Machine, send: Send, markings: readonly Marking[]): Anchor[] {
  const { hook, loops, history, invocation, outlet } = send;
  if (hook && !(outlet?.inLoop && hook.isTransient)) return [];
  const [list, other] = send.messages.flatMap((value) => leaves(m, value, 2));
  const known = list?.kind === "term" && list.op === "copy" ? m.known.tails.get(list) : list;
  const items = known?.kind === "list" && !other ? known.items : [];
  const added = items.slice(items.findLastIndex(isMany) + 1 || Math.max(1, items.length - 1));
  const last = added.find(({ when, value }) => when.length === 0 && isWritten(m, value));
  if (!list || !("made" in list) || !last) return [];
  const message = m.force(last.value);
  const isStep = hook !== undefined || loops.some((loop) => isInside(list.made.loop, loop));
  if (roleOf(m, message) === undefined || !isStep) return [];
  const contents = blocksOf(m, message);
  const onward = contentsOf(m, new Set(added.slice(added.indexOf(last)).map(({ value }) => value)));
  const isOnTail = ({ holder, targets }: Marking): boolean => [holder, ...targets].some((each) => onward.has(each));
  const sent = contentsOf(m, history);
  const isOnHistory = ({ holder, targets }: Marking): boolean =>
    sent.has(holder) || targets.some((each) => overlaps(new Set(holdersAbove(m, each)), history));
  const automatic = invocation?.options.find(({ fields }) => fields.has("cache_control"))?.writes.get("cache_control");
  const marker = markings.find(isOnTail)?.moment ?? automatic;
  if (!marker || markings.some((each) => !isOnTail(each) && isOnHistory(each))) return [];
  return isKept(m, send, list, message, contents)
    ? []
    : [
        {
          role: "unkept",
          at: marker.at,
          marker: last.added.at,
          writer: last.added.at,
          isToolRoleSeen: false,
          requests: send.requests,
        },
      ];
}

/** Whether the message, its text or its list may be stored. */
function isKept(m: Machine, send: Send, list: Value, message: Value, contents: ReadonlySet<Value>): boolean {
  const pieces = piecesOf(contents);
  const own = new Set([list, message, ...pieces.map((piece) => m.peek(piece))]);
  const holds = (value: Value): boolean =>
    overlaps(
      explore(m, [value], (each) => (each.kind === "term" && each.op === "call" ? [] : operandsOf(each)), false),
      own,
    ) || own.has(value);
  const { appends, stores } = m.events;
  return (
    [...send.history].some((each) => isOp(each, "carried") && each.args.some((next) => lineageOf(m, next).has(list))) ||
    appends.some(
      ({ target, items }) => target !== list && !contents.has(target) && items.some(({ value }) => holds(value)),
    ) ||
    stores.some(({ target, value }) => target.kind === "term" && m.peek(value) === list) ||
    isHandedAway(m, [send.moment], holds)
  );
}

function piecesOf(contents: ReadonlySet<Value>): Value[] {
  return [...contents].flatMap((each) =>
    each.kind === "object"
      ? ["content", "text"].flatMap((key) => each.fields.get(key) ?? [])
      : isOp(each, "call")
        ? each.args
        : [],
  );
}

/** Text that the program did not write is the user's, and anyone may keep it. */
function isWritten(m: Machine, message: Value): boolean {
  const texts = piecesOf(blocksOf(m, message)).flatMap((piece) => textsOf(m, piece));
  return texts.some((text) => (stringOf(text)?.length ?? 0) >= WRITTEN);
}
