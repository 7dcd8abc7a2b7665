// Follows each varying value forward, through any number of wrappers, callers and fields, to the prompts that it reaches.
import type { Libraries } from "../../capabilities/libraries.js";
import { ask } from "../../files/search.js";
import { calleeName } from "../../ir/access.js";
import type { Expr, FunctionDef } from "../../ir/nodes.js";
import { sameItems } from "../../program/answers.js";
import { memo } from "../../program/memo.js";
import type { Program } from "../../program/program.js";
import type { Call } from "../../program/symbol-table.js";
import { contains } from "../control.js";
import type { Histories } from "../histories.js";
import { argumentsOf } from "../requests.js";
import { isCallOf, MOST_HELPERS, wayOut } from "./accessors.js";
import { countersIn } from "./counters.js";
import { isElement, outermostCall, type Place, Queue, RESULT, wayTo } from "./place.js";
import { type Sink, Sinks } from "./sinks.js";
import { type Varying, VaryingValues } from "./sources.js";
import { FOR_READERS, Steps } from "./steps.js";

/** The stretch of a trail that lies in one outermost function, or at the top of one module. */
export interface Stop {
  readonly fn: FunctionDef | undefined;
  /** The last expression there that holds the value, and where in it the value lies. */
  readonly node: Expr;
  readonly keys: Place["keys"];
  /** Where each of those expressions starts, and the parameter that brought the value. */
  readonly offsets: readonly number[];
  /** The value is not yet printed, or the set not yet gone through. */
  readonly isRaw: boolean;
  /** The list that is handed on with the value from here, and that reaches a request's messages. */
  readonly messages?: Expr | undefined;
  /** The value has been kept in a field or a global on its way here. */
  readonly isKept: boolean;
  /** On its way here it was in one record of a list, and tests on the records may have left it out. */
  readonly isTested: boolean;
}

export interface Trail {
  readonly source: Varying;
  readonly stops: readonly Stop[];
  readonly sink: Sink;
  /** The names of the calls on the way. */
  readonly calls: readonly string[];
  /** The calls that the value went into and came out of when it was text already, which nothing coarsens. */
  readonly passedAsText: readonly Call[];
  /** The sink's function is handed the value, so its other arguments are that caller's too. */
  readonly isHandedDown: boolean;
}

export interface Followed {
  readonly trails: readonly Trail[];
  /** The sources that had become text, and whose search used up its steps before it reached a prompt. */
  readonly cutShort: readonly Expr[];
}

/** For one source. Fewer are spent on a value that has not become text. */
const MOST_PLACES = 2000;
const MOST_RAW_PLACES = 600;
/** Objects deeper than this hold too much to say which part is sent. */
const MOST_KEYS = 6;
/** One mistake gives one finding, so a few of its prompts are enough to choose from, for each call of a wrapper. */
const MOST_SINKS = 8;
const MOST_SINKS_OF_CALL = 4;

export class Trails {
  private readonly mayVary: (path: string) => boolean;
  private readonly sourcesIn: (path: string) => readonly Varying[];

  constructor(
    private readonly program: Program,
    private readonly libraries: Libraries,
    private readonly histories: Histories,
  ) {
    const values = new VaryingValues(libraries);
    const [mayBeIn, valuesIn] = [values.mayBeIn.bind(values), values.in.bind(values)];
    this.mayVary = program.answers.derived((path: string) => {
      const file = program.project.read(path);
      return file !== undefined && ask(file, mayBeIn);
    });
    this.sourcesIn = program.answers.derived((path: string) => {
      const module = program.module(path);
      return module ? ask(module, valuesIn) : [];
    }, sameItems);
  }

  all(): Followed {
    const { program } = this;
    const sources = program.project.sources.flatMap((path) => {
      const { places } = this.histories(path);
      const module = places.length > 0 ? program.module(path) : undefined;
      return [
        ...(this.mayVary(path) && !program.facts.auxiliary.has(path) ? this.sourcesIn(path) : []),
        ...(module && !program.facts.auxiliary.has(path) ? countersIn(program.facts, module, places) : []),
      ];
    });
    // Library data knows some searches by a method's name alone, which a project may use for something else.
    const isOwn = ({ node, kind }: Varying): boolean =>
      kind === "state" &&
      node.kind === "call" &&
      !this.libraries.isOwn(calleeName(node)) &&
      program.targetsOf(node).length > 0;
    const uses = sources.filter((source) => !isOwn(source)).flatMap((source) => this.usesOf(source, 0));
    const searches = [...new Map(uses.map((it) => [it.scope ? it : it.node, it])).values()].map((source) =>
      this.search(source),
    );
    return { trails: searches.flatMap((it) => it.trails), cutShort: searches.flatMap((it) => it.cutShort) };
  }

  /** The source itself, or the calls of the helpers that only give it. */
  private usesOf(source: Varying, depth: number): Varying[] {
    const { facts } = this.program;
    const fn = (source.kind === "clock" || source.kind === "random") && facts.symbols.functionAt(source.node);
    const way = fn && depth < MOST_HELPERS ? wayOut(fn, source.node) : undefined;
    const calls = fn && way ? facts.callersOf(fn) : [];
    const direct = calls.filter((call) => fn && isCallOf(fn, call));
    const isPrinted = source.isPrinted === true || (way ?? []).some(printsForReaders);
    const uses = direct.flatMap((node) => this.usesOf({ ...source, node, isPrinted }, depth + 1));
    return uses.length > 0 && direct.length === calls.length ? uses : [source, ...uses];
  }

  private search(source: Varying): Followed {
    const { facts } = this.program;
    const [steps, sinks] = [new Steps(facts, this.libraries), new Sinks(facts, this.libraries)];
    const seen = new Map<Expr, Set<string>>();
    const found: [Place, Sink][] = [];
    const reached = new Map<Call | undefined, Expr[]>();
    const queue = new Queue(firstPlaces(source, steps));
    let named: [Place, Sink] | undefined;
    let shaped: [Place, Sink] | undefined;
    let [spent, raw, inPrefix] = [0, 0, 0];
    for (const place of queue) {
      const { node, keys, form, stack } = place;
      const outer = keys.length === 0 ? stack?.outer?.call.start : undefined;
      const key = `${keys.join(".")} ${form} ${stack?.call.file.path} ${stack?.call.start} ${outer}`;
      const known = memo(seen, node, () => new Set<string>());
      if (known.has(key) || keys.length > (keys.includes(RESULT) ? MOST_KEYS / 2 : MOST_KEYS)) continue;
      if ((form === "raw" || form === "unordered") && ++raw > MOST_RAW_PLACES) continue;
      // A wrapper's callers each give it another history, so each has its own share of the sinks.
      const before = memo(reached, outermostCall(place), () => []);
      if (stack && before.length >= MOST_SINKS_OF_CALL) continue;
      if (inPrefix >= MOST_SINKS || ++spent > MOST_PLACES) break;
      known.add(key);
      const sink = sinks.at(place);
      // Most values in other messages are in the newest, where they belong. Only one that is made close by is looked at.
      if (sink?.section === "messages") {
        if (place.crossings <= 3 && !found.some(([, it]) => it.node === sink.node)) found.push([place, sink]);
      } else if (sink && !before.includes(sink.node)) {
        found.push([place, sink]);
        before.push(sink.node);
        inPrefix++;
      }
      if (sink) continue;
      const hinted = form === "raw" ? undefined : sinks.namedAt(place);
      if (hinted && (!named || !place.stack)) named = [place, hinted];
      const shape = shaped ? undefined : sinks.shapedAt(place);
      if (shape) shaped = [place, shape];
      queue.add(steps.from(place));
    }

    // A shape or a name counts only where flow shows no other use.
    const last = shaped ?? named;
    const ends = last && found.length === 0 ? [last] : found;
    const isCutShort = spent > MOST_PLACES && named !== undefined && inPrefix === 0;
    return {
      trails: ends.map(([place, sink]) => this.trail(source, place, sink)),
      cutShort: isCutShort ? [source.node] : [],
    };
  }

  private trail(source: Varying, end: Place, sink: Sink): Trail {
    const way = wayTo(end);
    const open = new Set<Place["stack"]>([undefined]);
    const stops: Stop[] = [];
    // A helper that the value went into and came out of again is run with its caller.
    for (const [index, place] of way.entries()) {
      const next = way[index + 1];
      if (!next || (next.isKept && !next.stack && !place.isKept))
        for (let it = place.stack; it; it = it.outer) open.add(it);
    }
    const isAdded = way.some(isStoredAsContent);
    // A run shows a text where it is written, even if it cannot follow the records that the text is then put into.
    const packed = way.findIndex(({ keys, form }) => form === "text" && !keys.every(isElement));
    const written = way[packed - 1]?.form === "text" ? way[packed - 1] : undefined;
    let isTested = false;
    for (const { node, keys, form, stack, isKept, ...place } of way) {
      isTested ||= place.isTested === true || (isAdded && isInSomeMessage(keys));
      if (!open.has(stack)) continue;
      const module = this.program.module(node.file.path);
      const fn = module && this.program.routineAt(module, node.start)?.fn;
      const last = stops.at(-1);
      const isSame = last !== undefined && last.fn === fn && last.node.file === node.file && last.isKept === isKept;
      if (isSame && last.node === written?.node && node !== last.node) stops.push(last);
      const [definition] = this.program.facts.symbols.variableOf(node)?.definitions ?? [];
      const own = definition?.kind === "parameter" && stack ? [node.start, definition.param.start] : [node.start];
      const offsets = [...(isSame ? (stops.pop()?.offsets ?? []) : []), ...own];
      stops.push({
        fn,
        node,
        keys,
        offsets,
        isRaw: (form === "raw" || (form === "unordered" && source.kind === "set")) && node !== end.node,
        isKept,
        isTested: isTested || (isSame && last.isTested),
      });
      isTested = false;
    }
    const isSystem = sink.section === "system" && !sink.isNamed;
    const messages = !end.stack ? sink.messages : isSystem ? this.messagesBeside(way) : undefined;
    const handing = stops.findLastIndex(({ fn }) => fn && messages && contains(fn, messages));
    if (stops[handing]) stops[handing] = { ...stops[handing], messages };
    const calls = way.flatMap(({ node, stack }): Call[] => [
      ...(node.kind === "call" ? [node] : []),
      ...(stack ? [stack.call] : []),
    ]);
    return {
      source,
      stops,
      sink,
      calls: [...new Set([...calls.map(calleeName), ...stops.flatMap(({ fn }) => fn?.name ?? [])])].sort(),
      passedAsText: way.flatMap(({ node, from }) =>
        from?.stack?.call === node && way.find(({ stack }) => stack === from.stack)?.form === "text" ? [node] : [],
      ),
      isHandedDown: end.stack !== undefined,
    };
  }

  /** The `log` of `llm.send(system, log)` or of `{ system, log }`, in the function that hands the value down. */
  private messagesBeside(way: readonly Place[]): Expr | undefined {
    const { symbols } = this.program.facts;
    const last = way.findLast(({ stack }) => !stack);
    const fn = last && symbols.functionAt(last.node);
    const own = way.filter(({ node, stack }) => !stack && fn && contains(fn, node));
    const siblings = own.flatMap(({ node }) => {
      const parent = symbols.parentOf(node);
      const holder = parent?.kind === "entry" ? symbols.parentOf(parent) : parent;
      if (holder?.kind === "call") return holder.callee === node ? [] : argumentsOf(holder);
      return holder?.kind === "object" ? holder.entries.map(({ value }) => value) : [];
    });
    const others = siblings.filter((it) => it.kind !== "literal" && !own.some(({ node }) => node === it));
    const lists = fn && others.length > 0 ? this.histories(fn.file.path).places : [];
    return others.findLast((it) => lists.some(({ start, end }) => start === it.start && end === it.end));
  }
}

/** `message["content"] = text`, in a record that was made elsewhere and so has a role that is not in sight. */
function isStoredAsContent({ node, keys, from }: Place): boolean {
  return node.kind === "name" && keys.at(-1) === "content" && from?.keys.length === 0;
}

/** Only the first message of a list is usually the system message. */
function isInSomeMessage([element, field]: Place["keys"]): boolean {
  return isElement(element) && element !== "#0" && field === "content";
}

function printsForReaders(node: Expr): boolean {
  return node.kind === "call" && FOR_READERS.test(calleeName(node));
}

function firstPlaces({ node, kind, isPrinted }: Varying, { holders }: Steps): Place[] {
  const isOrder = ["set", "listing", "race", "shuffle", "tasks"].includes(kind);
  const form = isOrder ? "unordered" : isPrinted || printsForReaders(node) ? "text" : "raw";
  const place: Place = { node, keys: [], form, stack: undefined, from: undefined, crossings: 0, isKept: false };
  const [first] = node.kind === "call" ? node.args : [];
  if (kind === "tasks") return first?.kind === "function" ? holders.filledBy(place, first.fn.body) : [];
  // `random.shuffle(items)` changes its argument.
  return kind === "shuffle" && first?.kind === "name" ? [place, ...holders.stored(place, first, [])] : [place];
}
