import { lastName } from "../../capabilities/libraries.js";
import type { Section } from "../../capabilities/table.js";
import { isShorter } from "../../files/search.js";
import type { Span } from "../../files/source.js";
import { isCallOf, MOST_HELPERS, wayOut } from "../../flow/forward/accessors.js";
import type { CallEvent } from "../../machine/events.js";
import { callsAbove, framesOf, rootOf } from "../../machine/frames.js";
import type { Machine } from "../../machine/machine.js";
import type { Doubt, Step } from "../../findings/finding.js";
import { entriesOf } from "../../machine/lists.js";
import { leaves } from "../../machine/cases.js";
import type { Frame, Item, Loop, Moment, Term, Value } from "../../machine/values.js";
import { isOp, loopsBetween } from "../../machine/values.js";
import type { Content } from "./content.js";
import { fieldAt } from "./fields.js";
import type { Marked } from "./library-options.js";
import { lifetimeOf } from "./lifetime.js";
import { layMessages, roleName, withGrowth } from "./messages.js";
import type { Origin } from "./origins.js";
import type { Piece } from "./pieces.js";
import { either, piece, withoutEchoes } from "./pieces.js";
import type { Change, Part, Rate } from "./request.js";

export interface Prompt {
  readonly moment: Moment;
  readonly tools?: Value | undefined;
  readonly system?: Value | undefined;
  readonly messages?: Value | undefined;
  /** The sections that the library ends with a marker, and the option that makes it do so. */
  readonly marked?: Marked | undefined;
  /** The field of a block that holds its markers, where that is not the block itself. */
  readonly markersIn?: string | undefined;
  /** The library keeps the system prompt of a conversation's first request for all its others. */
  readonly isFrozen?: boolean | undefined;
  /** See `Invocation`. */
  readonly call?: CallEvent | undefined;
  readonly continues?: boolean;
  readonly onlyLoops?: boolean;
}

export interface Layout {
  readonly parts: readonly Part[];
  /** The parameters that the tools and the system prompt come from. */
  readonly params: readonly Term[];
  readonly isGrown: boolean;
  readonly isCutShort: boolean;
}

/** Puts a prompt's parts in wire order, and gives each its rate of change. */
export function layOut(content: Content, prompt: Prompt): Layout {
  const { moment, tools, system, messages, marked, markersIn, isFrozen } = prompt;
  const isKept = isKeptAgent(content.m, prompt);
  const sections: [Section, readonly Piece[]][] = [
    ["tools", tools ? layTools(content, tools, moment.at) : []],
    ["system", system ? content.of(system).map((each) => ({ ...each, role: "system" })) : []],
    ["messages", messages ? withGrowth(content, layMessages(content, messages, moment), prompt) : []],
  ];
  let isOpening = true;
  const laid = sections.flatMap(([given, pieces]) =>
    withoutEchoes(pieces).map((each) => {
      isOpening &&= given !== "messages" || each.role === "system" || each.kind === "order";
      const section: Section = given === "messages" && isOpening && each.role === "system" ? "system" : given;
      return { ...each, section, kind: isMarkerConstant(content, each) ? "marker" : each.kind };
    }),
  );
  const placed = laid.flatMap((each, index) => {
    const { role, block, message, section } = each;
    const next = laid[index + 1];
    const endsSection = next?.section !== section;
    const holder =
      endsSection || next.block !== block ? (block ?? (section === "system" ? system : undefined)) : undefined;
    const isAdded = endsSection && each.kind !== "marker" && marked?.sections.includes(section);
    const at = isAdded ? marked?.at : holder && markersIn ? markerUnder(content, holder, markersIn) : undefined;
    const name = (isAdded ? marked?.name : markersIn) ?? "";
    return at ? [each, { ...piece("marker", at, at, name, { role, block, message }), section }] : each;
  });
  // The steps of a library's tool loop all get the same prompt, and a task with no history is a conversation of its own.
  const isOneTask = prompt.onlyLoops === true && laid.every(({ kind }) => kind !== "history");
  const [blocks, turns] = [numbering(), numbering()];
  const parts = placed.map((each, index): Part => {
    const { section, kind, text, isOptional, isRepeated } = each;
    const at = each.at ?? moment.at;
    const own = rateOf(content, each, moment, placed.slice(index + 1));
    const rate =
      own === "turn" && ((isFrozen && section === "system") || ((isKept || isOneTask) && each.origin))
        ? "conversation"
        : own;
    const message = turns(each.message ?? (kind === "history" ? each.node : section));
    const block = blocks(each.block ?? message);
    const isInput = each.param !== undefined || (kind === "history" && !each.grownBy);
    return {
      section,
      role: each.role ?? "",
      block,
      message,
      kind,
      at,
      text,
      tokens: each.tokens,
      rate,
      change: rate === "unknown" ? undefined : changeOf(content.m, each, placed.slice(index + 1)),
      isInput,
      lifetime: kind === "value" && section === "system" ? lifetimeOf(content.m, each.node as Value) : undefined,
      isOptional,
      isRepeated,
    };
  });
  const params = placed.flatMap(({ section, param }) => (section === "system" && param ? [param] : []));
  return {
    parts,
    params,
    isGrown: placed.some(({ grownBy }) => grownBy !== undefined),
    isCutShort: placed.some((each) => each.isCutShort && each.section !== "messages"),
  };
}

/** `{ text, metadata: { cache_control } }`, also with a library's helper: `metadata: { ...cacheControl() }`. */
function markerUnder(content: Content, block: Value, field: string): Span | undefined {
  const held = fieldAt(content.m, block, field);
  return held && content.of(held).find(({ kind }) => kind === "marker")?.at;
}

/** A library's constant that stands for a marker in a list of texts. */
function isMarkerConstant({ context }: Content, { node }: Piece): boolean {
  const value = node as Value;
  return isOp(value, "external") && context.libraries.markers.has(lastName(value.key));
}

/** Counts up whenever the thing differs from the one before. */
function numbering(): (thing: unknown) => number {
  let [last, count]: [unknown, number] = [undefined, -1];
  return (thing) => {
    if (thing !== last) [last, count] = [thing, count + 1];
    return count;
  };
}

function layTools(content: Content, tools: Value, at: Span): readonly Piece[] {
  const { m } = content;
  // Some frameworks take an object of tools by name.
  const isByName = (leaf: Value): boolean =>
    leaf.kind === "term" ? Boolean(m.known.overlays.get(leaf)?.entries.length) : leaf.kind === "object" && !leaf.cls;
  const merged = (leaf: Value): Piece[] => {
    const disorder = content.disorders.ofMerges(leaf);
    return disorder ? [piece("order", disorder, disorder.moment.at, "", { disorder })] : [];
  };
  const laid = leaves(m, tools, 4).map((leaf): readonly Piece[] => [
    ...merged(leaf),
    ...content.items(isByName(leaf) ? entriesOf(m, leaf, "values", at) : leaf, (tool) =>
      // A function given as a tool is described to the model, not called.
      m.force(tool).kind === "closure"
        ? [piece("value", tool, at, "tool")]
        : content.of(tool).map((each) => ({ ...each, block: tool })),
    ),
  ]);
  return laid.length > 0 ? laid.reduce(either) : [];
}

function rateOf(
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

/** `this.agent = createAgent({ systemPrompt })`: the turns come later, and all get this prompt. */
function isKeptAgent(m: Machine, { call, continues, messages }: Prompt): boolean {
  if (!call || !continues || messages) return false;
  return m.events.stores.some(({ value }) => m.peek(value) === m.peek(call.result));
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

/** A run that reads a field looks at its writers apart from their callers, so it does not see how often they run. */
function ofWriter(m: Machine, { frame, at }: Moment): Doubt[] {
  const { isWriter, phase, fn } = rootOf(frame);
  const text = "the value is kept in a field, and nothing shows that it is renewed between requests";
  // A method with no caller in sight is taken to be called again.
  return isWriter && phase === "call" && fn && m.program.callersOf(fn).length > 0
    ? [{ link: "source", strength: "assumed", at, text }]
    : [];
}

/** The loop puts something other than a system message into a list from before it. */
function addsTurns(m: Machine, loop: Loop): boolean {
  const isIn = ({ loop: own }: Moment): boolean => loopsBetween(own, undefined).includes(loop);
  const added = m.events.appends.filter(
    ({ target, moment }) => isIn(moment) && (target.kind !== "list" || !isIn(target.made)),
  );
  const isSystem = (value: Value): boolean =>
    value.kind === "object" && roleName(value.fields.get("role")) === "system";
  return added.length > 0 && !added.some(({ items }) => items.some(({ value }) => isSystem(m.peek(value))));
}

/** Where a value is asked for: past the helpers that only give it, which is the line that a developer would change. */
function useOf({ at, frame }: Pick<Moment, "at" | "frame">, depth = 0): Pick<Moment, "at" | "frame"> {
  const { fn, site, parent } = frame;
  return fn && parent && site && isCallOf(fn, site) && depth < MOST_HELPERS && wayOut(fn, at)
    ? useOf({ at: site, frame: parent }, depth + 1)
    : { at, frame };
}

function changeOf(
  m: Machine,
  { origin, disorder, through, tokensInArm = 0 }: Piece,
  behind: readonly Piece[],
): Change | undefined {
  const moment = origin?.moment ?? disorder?.moment;
  const cause = origin?.cause ?? disorder?.cause;
  if (!moment || !cause) return undefined;
  const { at: source, frame } = cause === "clock" || cause === "random" ? useOf(moment) : moment;
  const steps: Step[] = [];
  for (const at of through) {
    const last = steps.at(-1)?.at ?? source;
    // One step for each stretch of code is enough to follow the way.
    const isClose = ({ end }: Span, { start }: Span): boolean =>
      isShorter({ file: at.file, start: end, end: start }, 400);
    const isNear = last.file === at.file && isClose(last, at) && isClose(at, last);
    if (!isNear && steps.length < 4) steps.push({ at, label: "becomes part of this text" });
  }
  const doubts = [...(origin?.doubts ?? disorder?.doubts ?? [])];
  if (origin?.isRemote && doubts.length === 0)
    doubts.push({
      link: "flow",
      strength: "assumed",
      at: source,
      text: "this runs only under a flag that is off by default, or where a value is missing",
    });
  if (origin?.unit !== undefined || origin?.cause === "random") doubts.push(...ofWriter(m, moment));
  if (cause === "counter" && origin?.loop && !behind.some(({ grownBy }) => grownBy) && !addsTurns(m, origin.loop))
    doubts.push({
      link: "loss",
      strength: "assumed",
      at: source,
      text: "the loop that counts is not seen to add to the history, so it may only try again",
    });
  const callers = callsAbove(frame);
  return {
    cause,
    unit: origin?.unit,
    source,
    read: source === moment.at ? undefined : moment.at,
    made: disorder?.made,
    steps,
    callers,
    tokensInArm,
    doubts,
    fix: disorder?.fix,
  };
}
