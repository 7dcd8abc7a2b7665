import type { Doubt } from "../../findings/finding.js";
import type { Span } from "../../files/source.js";
import { contains } from "../../flow/control.js";
import type { Context } from "../collector.js";
import { enterUnknown, invoke } from "../../machine/calls.js";
import { rootFrame } from "../../machine/machine.js";
import { leaves } from "../../machine/cases.js";
import { itemsOf } from "../../machine/lists.js";
import type { Machine } from "../../machine/machine.js";
import type { Item, Loop, Obj, Term, Text, Value } from "../../machine/values.js";
import { isMany, isNullish, isOp, stringOf } from "../../machine/values.js";
import { unitAfter } from "./clock.js";
import { Disorders, sortingJoined } from "./disorder.js";
import { holdersOf } from "./fields.js";
import { nameOf, Origins } from "./origins.js";
import type { Piece } from "./pieces.js";
import { condensed, either, MOST_PIECES, optional, piece, tokensIn } from "./pieces.js";
import { markersOn } from "../markers/detection.js";
import { isOnlyOffered, placeholderOf } from "./placeholders.js";
import { isSwitchedOff } from "./stand-ins.js";

/** Fields of a block or tool that hold what the model reads. Any other field is not sent, or is not worth a look. */
const SENT =
  /^(text|content|append|parts|name|description|function|functionDeclarations|function_declarations|toolSpec|document|image_url|url|toolResult|toolUse|parameters|input_schema|inputSchema|json|properties|enum|items)$/;
const TEMPLATE_MAKERS = /^(from_template|fromTemplate|PromptTemplate|dedent)$/;
const VISITS = 1500;

/** Turns the values of one run into pieces of prompt text. */
export class Content {
  readonly origins: Origins;
  readonly disorders: Disorders;
  /** Gives only markers and changing values, which is all that matters in a history and much less work. */
  readonly sparse: Content;
  private readonly done = new Map<Value, readonly Piece[]>();
  private visits = 0;

  constructor(
    readonly m: Machine,
    readonly context: Context,
    private readonly full?: Content,
  ) {
    this.origins = full?.origins ?? new Origins(m, context);
    this.disorders = full?.disorders ?? new Disorders(m, context);
    this.sparse = full ? this : new Content(m, context, this);
  }

  of(value: Value, depth = 0): readonly Piece[] {
    const known = this.done.get(value);
    this.m.make(known?.length ?? 1);
    if (known) return known;
    if (depth === 0) this.visits = 0;
    if (depth > 200 || this.visits++ > VISITS) return [piece("value", value, undefined, "", { isCutShort: true })];
    this.done.set(value, []);
    const laid = this.lay(value, depth + 1);
    const pieces = condensed(this.full ? laid.filter(({ kind, origin }) => kind === "marker" || origin) : laid);
    this.done.set(value, pieces);
    return pieces;
  }

  private lay(given: Value, depth: number): readonly Piece[] {
    const value = isOp(given, "call") && this.context.libraries.isOwn(given.key) ? given : this.m.force(given);
    if (value !== given) return this.of(value, depth);
    switch (value.kind) {
      case "constant": {
        const text = isNullish(value) ? "" : String(value.value);
        return text === "" ? [] : [piece("text", value, value.at, text, { tokens: tokensIn(text) })];
      }
      case "text":
        return value.parts
          .flatMap((part) => this.of(part, depth).map((each) => amongWords(this.m, each, part, value)))
          .map((each) => (each.kind === "text" ? each : { ...each, through: [...each.through, value.at] }));
      case "choice":
        return this.withStepsTested(
          value.test,
          either(...asFallbacks(this.of(value.then, depth), this.of(value.otherwise, depth))),
        );
      case "list":
        return this.items(value, (inner) =>
          this.of(inner, depth).map((each) => ({ ...each, block: each.block ?? inner })),
        );
      case "object":
        return this.fields(value, depth);
      case "term":
        return this.term(value, depth);
      case "closure":
        return this.of(this.callAgain(value, value.fn), depth);
      default:
        return [piece("value", value, undefined, "")];
    }
  }

  /** `if step > 27: text += f"{30 - step} steps are left"` changes the prompt on a few steps only. */
  private withStepsTested(test: Value, pieces: readonly Piece[]): readonly Piece[] {
    if (!(isOp(test, "<") || isOp(test, "<=")) || pieces.every(({ origin }) => origin?.cause !== "counter"))
      return pieces;
    const tested = test.args.flatMap((arg) => this.origins.of(arg)).map(({ moment }) => moment.at);
    const text = "the count is in the prompt only beyond some number of steps";
    const doubt: Doubt = { link: "loss", strength: "assumed", at: test.made.at, text };
    return pieces.map((each) => {
      const { origin, isOptional } = each;
      const isTested = isOptional && origin?.cause === "counter" && tested.includes(origin.moment.at);
      return isTested ? { ...each, origin: { ...origin, doubts: [...origin.doubts, doubt] } } : each;
    });
  }

  /** A function in the place of a prompt is called for each request. */
  callAgain(callee: Value, at: Span): Value {
    const { m } = this;
    return m.within({ path: undefined, loop: undefined, frame: rootFrame("call", true) }, () =>
      callee.kind === "closure" ? enterUnknown(m, callee, undefined) : invoke(m, callee, [], at),
    );
  }

  /** Lays out each item of a list, with an `order` piece before those whose order varies. */
  items(source: Value, lay: (value: Value, entry: Item) => readonly Piece[]): Piece[] {
    const made = "made" in source ? source.made : undefined;
    const whole = source.kind === "list" ? this.disorders.ofList(source, source.made) : undefined;
    const pieces = whole ? [piece("order", source, whole.moment.at, "", { disorder: whole })] : [];
    for (const entry of made ? itemsOf(this.m, source, made.at) : []) {
      const disorder = this.disorders.ofItem(entry);
      const inner = lay(entry.value, entry).map((each) => (isMany(entry) ? { ...each, isRepeated: true } : each));
      if (disorder) pieces.push(piece("order", entry, disorder.moment.at, "", { disorder }));
      pieces.push(...(entry.when.length > 0 ? optional(inner) : inner));
      if (pieces.length > 4 * MOST_PIECES) break;
    }
    return pieces;
  }

  private fields(holder: Obj, depth: number): Piece[] {
    const pieces = [...holder.fields].flatMap(([key, value]) => {
      // The name of a stored prompt is not part of its text.
      if (key === "name" && (holder.fields.has("content") || holder.fields.has("text"))) return [];
      if (key !== "properties" && key !== "parameters") return SENT.test(key) ? this.of(value, depth) : [];
      const schema = this.m.force(value);
      return schema.kind === "object" && key === "properties"
        ? [...schema.fields.values()].flatMap((each) => this.of(each, depth))
        : this.of(schema, depth);
    });
    const isBlank = !holder.fields.has("text") && !holder.fields.has("content");
    const rest = isBlank ? holder.rest.slice(-1).flatMap((each) => this.of(each, depth)) : [];
    return [...rest, ...pieces, ...this.markersOn(holder)];
  }

  /** The markers that an object carries itself, or in a framework's options. */
  markersOn(holder: Obj): Piece[] {
    return markersOn(this.m, holder, this.context.libraries).map(({ written, spelling, isOptional }) =>
      piece("marker", written, written.at, spelling, { isOptional }),
    );
  }

  private term(term: Term, depth: number): readonly Piece[] {
    const [first] = term.args;
    const inner = (values: readonly Value[]): Piece[] => values.flatMap((value) => this.of(value, depth));
    const ordered = (disorder: Piece["disorder"], pieces: readonly Piece[]): readonly Piece[] =>
      disorder ? [piece("order", term, disorder.moment.at, "", { disorder }), ...pieces] : pieces;
    const overlay = this.m.known.overlays.get(term);
    if (term.op === "repeated" && term.loop) {
      const pieces = inner(term.args).map((each) => (term.loop?.unrolled ? each : { ...each, isRepeated: true }));
      const recent = tailsBehind(term.loop).flatMap((tail) => this.changing(term, tail));
      return ordered(this.disorders.ofLoop(term.loop, term.made), [...recent, ...pieces]);
    }
    const sortsKeys = term.keywords?.fields.has("sort_keys") === true && term.args[0]?.kind === "object";
    if (term.op === "copy" && (term.key === "sorted" || sortsKeys))
      return inner(term.args).filter(({ kind }) => kind !== "order");
    if (term.op === "copy" && term.key !== "json" && term.key !== "set")
      return [...inner(term.args), ...(overlay ? this.markersOn(overlay) : [])];
    if (term.op === "carried" && this.origins.of(term).length === 0) return [];
    if (term.op === "unknown" && term.key === "filled")
      return [
        piece("value", term, term.made.at, "template"),
        ...term.args.flatMap((value) => {
          const [name] = [...(term.keywords?.fields ?? [])].find(([, each]) => each === value) ?? [];
          return this.of(value, depth).map((each) => this.offered(term, each, name));
        }),
      ];
    if (term.op === "+" && term.args.some((arg) => this.isText(arg))) return inner(term.args);
    if (
      term.op === "method" &&
      first &&
      /^(l|r)?strip|^trim|^replace|^sub$/.test(term.key) &&
      unitAfter(this.m, term) !== "day"
    )
      return this.of(first, depth);
    if (term.op === "state" && term.args.some((arg) => this.isText(arg))) {
      return term.args.reduce<readonly Piece[]>((all, arg) => either(all, this.of(arg, depth)), [this.unknown(term)]);
    }
    if (term.op === "call" && this.context.libraries.markers.has(term.key))
      return [piece("marker", term, term.made.at, term.key)];
    const holders =
      term.op === "call" && /^([A-Z]|tool$)/.test(term.key)
        ? [...holdersOf(this.m, term), ...term.args.filter((arg) => arg.kind === "object")]
        : [];
    const described = holders.find(({ fields }) => ["text", "content", "description"].some((key) => fields.has(key)));
    if (described) return this.fields(described, depth);
    if (term.op === "call" && TEMPLATE_MAKERS.test(term.key) && first) return this.of(first, depth);
    if (this.m.known.tails.has(term))
      return this.items(term, (value) => (value === term ? [this.unknown(term)] : this.of(value, depth)));
    const usual =
      term.usual?.kind === "constant" || term.usual?.kind === "text" ? optional(this.of(term.usual, depth)) : [];
    const origins = this.changing(term, term);
    const isCollection = term.key === "joined" || term.op === "copy";
    const found = this.disorders.of(isCollection && first ? first : term, term.made);
    const isJoinedSet = term.key === "joined" && found?.cause === "set" && this.isWholeArgument(term);
    const disorder = isJoinedSet ? { ...found, fix: sortingJoined(term.made.at) } : found;
    const own = origins.length > 0 ? origins : [this.unknown(term)];
    return ordered(disorder, [...own, ...usual, ...(overlay ? this.fields(overlay, depth) : [])]);
  }

  /** What is joined is the call's whole argument, and not one stretch of a list that has an order of its own. */
  private isWholeArgument({ args: [joined], made }: Term): boolean {
    const given = this.m.events.calls.find(({ moment }) => moment.at === made.at)?.args[0];
    return given !== undefined && joined !== undefined && this.m.peek(given) === this.m.peek(joined);
  }

  private offered(fill: Term, each: Piece, name: string | undefined): Piece {
    const { origin } = each;
    if (!origin) return name === undefined ? each : { ...each, tokens: 0, isOptional: true };
    if (!isOnlyOffered(this.m.program, name ?? placeholderOf(fill.made.at, origin.moment.at))) return each;
    const doubt = {
      link: "flow",
      strength: "assumed",
      at: fill.made.at,
      text: "no text in the project has this placeholder",
    } as const;
    return { ...each, origin: { ...origin, doubts: [...origin.doubts, doubt], isRemote: true } };
  }

  private changing(term: Term, source: Value): Piece[] {
    return this.origins.of(source).map((origin) => {
      // One clock may be printed as a date and again as a time, and those are two pieces.
      const node = origin.unit === "day" || origin.unit === "hour" ? origin : origin.moment;
      return piece("value", node, term.made.at, nameOf(term), { origin, through: origin.through });
    });
  }

  private isText(value: Value, depth = 0): boolean {
    return leaves(this.m, value, 4).some((leaf) => {
      if (leaf.kind === "term")
        return leaf.op === "+" && depth < 8 && leaf.args.some((arg) => this.isText(arg, depth + 1));
      return leaf.kind === "text" || (leaf.kind === "constant" && typeof leaf.value === "string" && leaf.value !== "");
    });
  }

  unknown(term: Term, kind: Piece["kind"] = "value"): Piece {
    return piece(kind, term, term.made.at, nameOf(term), {
      param: this.paramOf(term),
      isCutShort: this.m.unentered.has(term),
    });
  }

  private paramOf(value: Value | undefined, depth = 0): Term | undefined {
    const [leaf] = value && depth < 8 ? leaves(this.m, value, 1) : [];
    if (leaf?.kind !== "term") return undefined;
    if (leaf.op === "param") return leaf.fn ? leaf : undefined;
    return this.paramOf(leaf.receiver ?? leaf.args[0], depth + 1);
  }
}

/** `f"Run {uuid4()}"` is made for this text, and stands in for no missing id, whatever tests lie around it. */
function amongWords(m: Machine, each: Piece, part: Value, { parts, at }: Text): Piece {
  const { origin } = each;
  if (!origin?.isRemote || origin.cause !== "random" || origin.doubts.length > 0 || part.kind !== "term") return each;
  const isPrinted = contains(at, origin.moment.at) && parts.some((it) => /\s/.test(stringOf(it) ?? ""));
  return isPrinted ? { ...each, origin: { ...origin, isRemote: isSwitchedOff(m, origin.moment) } } : each;
}

/** A random value that stands in for a missing one may never be used. */
function asFallbacks(one: readonly Piece[], other: readonly Piece[]): [readonly Piece[], readonly Piece[]] {
  const mark = (pieces: readonly Piece[], instead: readonly Piece[]): readonly Piece[] =>
    pieces.length > 6 || !instead.some(({ kind, origin }) => kind === "value" && !origin)
      ? pieces
      : pieces.map((each) =>
          each.origin?.cause === "random" && !instead.some(({ node }) => node === each.node)
            ? { ...each, origin: { ...each.origin, isRemote: true } }
            : each,
        );
  return [mark(one, other), mark(other, one)];
}

/** The slices that a loop runs over, directly or through lists made from them. */
function tailsBehind({ source, item }: Loop, depth = 0): Value[] {
  const own = [source, item?.spread ? item.value : undefined].filter((each) => isOp(each, "slice"));
  return [
    ...new Set([...own, ...(depth < 4 ? (item?.loops ?? []) : []).flatMap((loop) => tailsBehind(loop, depth + 1))]),
  ];
}
