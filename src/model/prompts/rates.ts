// How often a part of a prompt changes.
import { framesOf } from "../../machine/frames.js";
import type { Frame, Item, Loop, Moment, Value } from "../../machine/values.js";
import { isOp, loopsBetween } from "../../machine/values.js";
import type { Content } from "./content.js";
import type { Origin } from "./origins.js";
import type { Piece } from "./pieces.js";
import type { Rate } from "./request.js";

export function rateOf(
  content: Content,
  { kind, origin, disorder, opens }: Piece,
  sent: Moment,
  behind: readonly Piece[],
): Rate {
  if (kind === "text" || kind === "marker") return "constant";
  if (kind === "history") return "turn";
  const around = loopsBetween(sent.loop, undefined).filter((loop) => !loop.unrolled);
  // What a step of the request's own loop appends to a list from before that loop keeps its place from then on.
  if (disorder?.loops?.some((loop) => around.includes(loop))) return "unknown";
  if (disorder)
    return disorder.cause === "set" || disorder.cause === "listing" || disorder.moment.frame.shared
      ? "process"
      : "turn";
  if (!origin) return "unknown";

  // A position in a list that is merely printed counts nothing that changes.
  if (origin.cause === "counter" && origin.loop) return around.includes(origin.loop) ? "turn" : "unknown";
  // Work changes the files in the loop, and what was read before it is a snapshot.
  if (origin.cause === "progress" && around.some((loop) => !loopsBetween(origin.moment.loop, undefined).includes(loop)))
    return "conversation";
  const phase = origin.cause === "counter" ? "call" : content.origins.phaseOf(origin.moment);
  if (phase === "process") return "process";
  if (origin.unit === "day" || origin.unit === "hour") return "day";
  const isKept = phase === "object" || isCaptured(content, origin, sent) || opens === true;
  return isKept || isOncePerConversation(origin, behind, around) ? "conversation" : "turn";
}

/** `makeAgent(prompt)` has returned, and the function that it made sends that same prompt on each turn. */
function isCaptured({ origins }: Content, { moment }: Origin, sent: Moment): boolean {
  const [senders, readers] = [framesOf(sent.frame), framesOf(moment.frame)];
  return senders.some((frame) => {
    const { fn, scope } = frame;
    if (!fn || !scope?.parent || readers.includes(frame)) return false;
    const isAround = ({ fn: it }: Frame): boolean => it?.file === fn.file && it.start < fn.start && fn.end <= it.end;
    if (senders.some(isAround) || readers.some(isAround)) return false;
    return [...scope.slots.values()].some(({ value }) => origins.of(value).some((each) => each.moment === moment));
  });
}

/** It is read before a loop, and each history behind it is grown or made within that loop. */
function isOncePerConversation({ moment }: Origin, behind: readonly Piece[], around: readonly Loop[]): boolean {
  const isLater = (loop: Loop): boolean => !loopsBetween(moment.loop, undefined).includes(loop);
  const isMadeLater = ({ node }: Piece): boolean => {
    const [term, entry] = [node as Value, node as Partial<Item>];
    const made = entry.added ?? (isOp(term, "call") || isOp(term, "unknown") ? term.made : undefined);
    return loopsBetween(made?.loop, undefined).some((loop) => around.includes(loop) && isLater(loop));
  };
  const history = behind.filter(({ kind }) => kind === "history");
  return history.length > 0 && history.every((each) => (each.grownBy ? isLater(each.grownBy) : isMadeLater(each)));
}
