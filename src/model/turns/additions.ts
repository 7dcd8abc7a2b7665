import { conversationFacts } from "../../capabilities/conversations.js";
import { leaves } from "../../machine/cases.js";
import type { Machine } from "../../machine/machine.js";
import { isOp, type Item, type Moment, numberOf, stringOf, type Value } from "../../machine/values.js";
import type { Boundaries } from "./boundaries.js";
import { driverOf } from "./drivers.js";
import { blocksOf, contentsOf, explore, holdersAbove, operandsOf, overlaps, runningLoops } from "./lineage.js";
import type { Edit, Send } from "./send.js";

/** The copies of a recent message that carry more text than the history's own. */
export function additionsIn(m: Machine, { history }: Send, boundaries: Boundaries): Edit[] {
  const { contentFields } = conversationFacts();
  const placed = m.events.stores.filter(({ target }) => history.has(target));
  const contents = contentsOf(
    m,
    placed.length === 0 ? history : new Set([...history, ...placed.map(({ value }) => value)]),
  );
  const isNewest = (holder: Value, moment: Moment): boolean => {
    if (!isOp(holder, "index") && !isOp(holder, "element")) return false;
    if (!holdersAbove(m, holder).some((each) => history.has(each))) return false;
    // In a loop over the messages, the last of those so far is only the neighbour that this one is merged into.
    if (boundaries.isInLoop(moment)) return boundaries.ofTurn(moment, "newest") !== undefined;
    return boundaries.places.ofElement(holder, runningLoops(moment.loop))?.side === "newest";
  };
  const copies = [...contents].flatMap((message): Edit[] => {
    const content = message.kind === "object" ? message.fields.get("content") : undefined;
    if (message.kind !== "object" || !content) return [];
    const { made } = message;
    if (!isLengthened(m, content, history, (each) => isNewest(each, message.writes.get("content") ?? made))) return [];
    const store = placed.find(({ value }) => leaves(m, value, 4).includes(message));
    const moment: Moment = message.writes.get("content") ?? made;
    return [
      {
        kind: "addition",
        at: store?.moment.at ?? moment.at,
        edit: moment.at,
        moment,
        list: store?.target ?? message,
        isInPlace: store !== undefined,
      },
    ];
  });
  const isCopy = (value: Value): boolean => isOp(value, "copy") && (value.key === "deep" || !history.has(value));
  const inCopies = m.events.stores.flatMap(({ target, key, value, moment }): Edit[] => {
    const holders = stringOf(key) === "content" ? holdersAbove(m, target) : [];
    const copy = holders.find(isCopy);
    if (!copy || !(history.has(copy) || contents.has(copy))) return [];
    if (!isLengthened(m, value, history, (each) => isNewest(each, moment))) return [];
    return [{ kind: "addition", at: moment.at, moment, list: copy, isInPlace: false }];
  });
  const pushed = m.events.appends.flatMap(({ target, items, moment }): Edit[] => {
    const holders = isOp(target, "member") && contentFields.includes(target.key) ? holdersAbove(m, target) : [];
    const copy = holders.find((each) => isOp(each, "copy") && each.key === "deep" && history.has(each));
    const isText = ({ value }: Item): boolean =>
      value.kind === "object" && value.fields.has("text") && !isPadding(m, value);
    if (!copy || !items.some(isText) || !holders.some((each) => isNewest(each, moment))) return [];
    return [{ kind: "addition", at: moment.at, moment, list: copy, isInPlace: false }];
  });
  return [...copies, ...inCopies, ...pushed];
}

function isPadding(m: Machine, block: Value): boolean {
  return textsOf(m, block).every((text) => (stringOf(text)?.trim().length ?? Infinity) <= 3);
}

/** New messages that are sent with more text than is then stored for them. */
export function unkeptIn(m: Machine, { history, moment: sent }: Send): Edit[] {
  const userText = (value: Value): Value | undefined => {
    const message = m.peek(value);
    return message.kind === "object" && stringOf(message.fields.get("role")) === "user"
      ? message.fields.get("content")
      : undefined;
  };
  const stored = m.events.appends
    .filter(({ target, moment }) => history.has(target) && moment.time > sent.time && moment.loop === sent.loop)
    .flatMap(({ items }) =>
      items.flatMap(({ value, added }) =>
        [userText(value) ?? []].flat().map((text) => ({ text: m.force(text), added })),
      ),
    );
  return [...history].flatMap((list): Edit[] => {
    const last = list.kind === "list" ? list.items.at(-1) : undefined;
    const content = last && last.added.time < sent.time ? userText(last.value) : undefined;
    if (!last || !content || stored.some(({ text }) => text === m.force(content))) return [];
    const pieces = textsOf(m, content);
    const kept =
      pieces.length > 1 ? stored.find(({ text }) => text.kind === "term" && pieces.includes(text)) : undefined;
    return kept
      ? [{ kind: "addition", at: last.added.at, edit: kept.added.at, moment: last.added, list, isInPlace: false }]
      : [];
  });
}

/** Whether content is that of the newest message, or the newest of some role, and other text besides. */
function isLengthened(
  m: Machine,
  content: Value,
  history: ReadonlySet<Value>,
  isLast: (message: Value) => boolean,
): boolean {
  const isNewest = (value: Value): boolean =>
    isOp(value, "member") && value.key === "content" && holdersAbove(m, value).some(isLast);
  return leaves(m, content, 4).some((leaf) => {
    if (leaf.kind !== "text" && leaf.kind !== "list" && !isOp(leaf, "+")) return false;
    const parts = leaf.kind === "list" ? leaf.items.map((entry) => entry.value) : operandsOf(leaf);
    const pieces = parts.flatMap((piece) => textsOf(m, piece));
    return (
      pieces.some(isNewest) &&
      pieces.some(
        (piece) =>
          (stringOf(piece)?.trim().length ?? 0) > 3 ||
          (piece.kind === "term" && !overlaps(explore(m, [piece], operandsOf, false), history)),
      )
    );
  });
}

export function textsOf(m: Machine, value: Value, depth = 4): Value[] {
  const forced = m.force(value);
  const inner =
    forced.kind === "text" || isOp(forced, "+")
      ? operandsOf(forced)
      : forced.kind === "object"
        ? [forced.fields.get("text") ?? []].flat()
        : undefined;
  return inner && depth > 0 ? inner.flatMap((part) => textsOf(m, part, depth - 1)) : [forced];
}

/** `messages[0] = f"Step {step}"` in the conversation's loop: a first message that follows the steps. */
export function openingsIn(m: Machine, send: Send): Edit[] {
  const { history, loops } = send;
  const first = [...history].flatMap((list) =>
    list.kind === "list" && list.items[0] && !list.items[0].spread && !loops.some((loop) => loop === list.made.loop)
      ? [list.items[0].value]
      : [],
  );
  return [...m.events.stores].flatMap(({ target, key, value, moment }): Edit[] => {
    const isFirst =
      first.includes(target) ||
      (isOp(target, "index") && numberOf(target.args[1]) === 0 && history.has(target.args[0] ?? target));
    const isOverwrite = history.has(target) ? numberOf(key) === 0 : isFirst && stringOf(key) === "content";
    if (!isOverwrite || !loops.some((loop) => moment.loop === loop)) return [];
    const texts = [...blocksOf(m, m.force(value))].map((each) => m.force(each)).filter(({ kind }) => kind === "text");
    const driver = driverOf(m, send, texts);
    if (driver?.pace !== "step" || driver.doubts.length > 0) return [];
    return [{ kind: "opening", at: moment.at, edit: driver.source.at, moment, list: target, isInPlace: true }];
  });
}
