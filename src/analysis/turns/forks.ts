import type { Span } from "../../files/source.js";
import type { Run } from "../collector.js";
import { leaves } from "../../machine/cases.js";
import { compatible, conditionsSince } from "../../machine/conditions.js";
import type { CallEvent } from "../../machine/events.js";
import type { Machine } from "../../machine/machine.js";
import type { Moment, Obj, Value } from "../../machine/values.js";
import { isNullish, isOp } from "../../machine/values.js";
import type { Fork, Outlet } from "./conversation.js";
import { historyName } from "./identity.js";
import { isHistoryName, isInside } from "./lineage.js";
import { fromTheEnd } from "./measures.js";
import type { Send } from "./send.js";
import { given, isAside } from "./send.js";
import { leadingSystem } from "./switches.js";

/** What a request puts before its history, in a form that can be compared between runs. */
export interface Opening {
  readonly outlet: Outlet;
  /** The entry point's own call on the way to it, which tells apart the users of one helper. */
  readonly via: Span;
  /** The histories that it sends as messages: a field of a class, or a list that one function makes or is given. */
  readonly histories: readonly string[];
  /** Its history outlasts one exchange: a loop grows it, or an object or the caller keeps it. */
  readonly isLasting: boolean;
  /** That is seen, and not just taken from the name of a parameter. */
  readonly isKept: boolean;
  readonly model: string | undefined;
  /** Undefined where options that the code does not show may hold some. */
  readonly hasTools: boolean | undefined;
  /** How the fixed system text starts. */
  readonly system: string | undefined;
  readonly isFallback: boolean;
  /** It asks something about the conversation, by its function's name or by a fixed last message. */
  readonly isAside: boolean;
  /** The requests that the same run can send before it. Other branches are alternatives to it, not its conversation. */
  readonly follows: readonly Span[];
}

const COMPARED = 200;

export function openingOf({ m, fn, module }: Run, send: Send, others: readonly Send[]): Opening | undefined {
  const { outlet, invocation, wrapper, history, moment, loops } = send;
  const call = invocation?.call ?? wrapper?.call;
  const options = invocation?.options ?? wrapper?.options ?? [];
  // A request that sends only the newest messages was never going to share the conversation's prefix.
  if (
    !call ||
    (wrapper && options.length === 0) ||
    [...history].some((each) => isOp(each, "slice") && fromTheEnd(m, each.args[1]))
  )
    return undefined;
  const entry = `${module.file.path}:${fn?.start}`;
  const histories = [...history].flatMap((each) => historyName(each, entry) ?? []);
  const conditions = conditionsSince(moment.path, undefined);
  const canPrecede = (other: Send): boolean =>
    other !== send &&
    other.moment.time < moment.time &&
    compatible(conditions, conditionsSince(other.moment.path, undefined));
  const last = send.messages
    .flatMap((value) => leaves(m, value, 1))
    .map((list) =>
      list.kind === "list" && list.made.frame === moment.frame && !list.items[0]?.loops.length
        ? list.items.at(-1)?.value
        : undefined,
    )[0];
  const instruction = last?.kind === "object" ? last.fields.get("content") : undefined;
  const asks = isAside(moment.frame) || (instruction !== undefined && startOf(m, instruction) !== undefined);
  const isOpen = options.length === 0 || options.some(({ rest }) => rest.length > 0);
  const tools = send.tools.flatMap(({ value }) => leaves(m, value, 4));
  const isEmpty = (leaf: Value): boolean => isNullish(leaf) || (leaf.kind === "list" && leaf.items.length === 0);
  const isHidden = isOpen || (invocation !== undefined && invocation.target.format === undefined);
  const hasTools = tools.every(isEmpty)
    ? isHidden && (isOpen || call.receiver)
      ? undefined
      : false
    : tools.some(isEmpty)
      ? undefined
      : true;
  const [system] = [...send.system, ...leadingSystem(m, send)];
  const isAfterLoop = m.events.appends.some(
    ({ target, moment: added }) =>
      history.has(target) &&
      added.time < moment.time &&
      added.loop &&
      !isInside(moment.loop, added.loop) &&
      added.loop.exits.length > 0,
  );
  return {
    outlet,
    histories,
    isAside: asks,
    via: outermostSite(moment),
    follows: others.filter(canPrecede).map((other) => other.outlet.at),
    isLasting:
      loops.length > 0 || [...history].some((each) => each.kind === "term" && historyName(each, entry) !== undefined),
    isKept:
      loops.length > 0 ||
      [...history].some(
        (each) =>
          isOp(each, "state") ||
          (isOp(each, "member") &&
            isOp(each.args[0], "param") &&
            each.args[0].cls !== undefined &&
            isHistoryName(each.key)),
      ),
    model: invocation ? invocation.model && spelling(m.force(invocation.model)) : wrappedModel(m, call, options),
    hasTools,
    system: system && startOf(m, system.value),
    isFallback: (loops.length === 0 && isAfterLoop) || conditions.some(({ test }) => isOp(test, "raised")),
  };
}

function spelling(value: Value): string | undefined {
  if (value.kind === "constant") return String(value.value);
  if (value.kind !== "term") return undefined;
  const { file, start, end } = value.made.at;
  return value.op === "member" || value.op === "state" ? `.${value.key}` : file.text.slice(start, end);
}

function outermostSite({ at, frame }: Pick<Moment, "at" | "frame">): Span {
  return frame.site && frame.parent ? outermostSite({ at: frame.site, frame: frame.parent }) : at;
}

/** A wrapper reaches one model where its name, its receiver and the model that it is given are the same. */
function wrappedModel(m: Machine, { written }: CallEvent, options: readonly Obj[]): string {
  const [model] = given(options, ["model"]);
  return `${written} ${(model && spelling(m.force(model.value))) ?? ""}`;
}

function startOf(m: Machine, given: Value, depth = 0): string | undefined {
  const value = m.force(given);
  if (value.kind === "constant") return typeof value.value === "string" ? value.value.slice(0, COMPARED) : undefined;
  const first =
    value.kind === "text"
      ? value.parts[0]
      : value.kind === "list"
        ? value.items[0]?.value
        : value.kind === "object"
          ? value.fields.get("text")
          : undefined;
  return first && depth < 6 ? startOf(m, first, depth + 1) : undefined;
}

/** Pairs each conversation's main request with the others that send its history behind something else. */
export function forksAmong(openings: readonly Opening[]): Fork[] {
  const byHistory = new Map<string, Opening[]>();
  for (const opening of openings) {
    for (const history of opening.histories) byHistory.set(history, [...(byHistory.get(history) ?? []), opening]);
  }
  return [...byHistory.values()].flatMap((group) => {
    const weight = ({ outlet, hasTools, system }: Opening): number =>
      (outlet.inLoop ? 4 : 0) + (hasTools ? 2 : 0) + (system?.length ?? 0) / (COMPARED + 1);
    const [main] = group.filter(({ isLasting }) => isLasting).sort((one, other) => weight(other) - weight(one));
    if (!main) return [];
    return group.flatMap((side): Fork[] => {
      const what =
        main.hasTools && side.hasTools === false ? "tools" : differ(main.system, side.system) ? "system" : undefined;
      const isOtherModel =
        main.outlet.kind !== side.outlet.kind ||
        (main.model !== undefined && side.model !== undefined && main.model !== side.model);
      const isOneHelper = side.outlet.at === main.outlet.at;
      if (!what || isOtherModel || (isOneHelper && (side.via === main.via || !side.isAside || main.isAside))) return [];
      const outlet = isOneHelper ? { ...side.outlet, at: side.via } : side.outlet;
      if (!side.isAside && !side.follows.includes(main.outlet.at)) return [];
      const isSameModel = main.model !== undefined && main.model === side.model;
      return [{ what, main: main.outlet, side: outlet, isSameModel, isFallback: side.isFallback, isKept: main.isKept }];
    });
  });
}

function differ(one: string | undefined, other: string | undefined): boolean {
  return one !== undefined && other !== undefined && !one.startsWith(other) && !other.startsWith(one);
}
