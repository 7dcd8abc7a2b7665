import { lastName } from "../../capabilities/libraries.js";
import type { Section } from "../../capabilities/table.js";
import type { Span } from "../../files/source.js";
import { leaves } from "../../machine/cases.js";
import type { CallEvent } from "../../machine/events.js";
import { entriesOf } from "../../machine/lists.js";
import type { Machine } from "../../machine/machine.js";
import type { Moment, Term, Value } from "../../machine/values.js";
import { isOp } from "../../machine/values.js";
import { changeOf } from "./changes.js";
import type { Content } from "./content.js";
import { fieldAt } from "./fields.js";
import type { Marked } from "./library-options.js";
import { lifetimeOf } from "./lifetime.js";
import { layMessages, withGrowth } from "./messages.js";
import type { Piece } from "./pieces.js";
import { either, piece, withoutEchoes } from "./pieces.js";
import { rateOf } from "./rates.js";
import type { Part } from "./request.js";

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
      opens: each.opens,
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

/** A table of tools may give any of them for one item. */
const MOST_TOOLS = 64;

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
      leaves(m, tool, MOST_TOOLS).some(({ kind }) => kind === "closure")
        ? [piece("value", tool, at, "tool")]
        : content.of(tool).map((each) => ({ ...each, block: tool })),
    ),
  ]);
  return laid.length > 0 ? laid.reduce(either) : [];
}

/** `this.agent = createAgent({ systemPrompt })`: the turns come later, and all get this prompt. */
function isKeptAgent(m: Machine, { call, continues, messages }: Prompt): boolean {
  if (!call || !continues || messages) return false;
  return m.events.stores.some(({ value }) => m.peek(value) === m.peek(call.result));
}
