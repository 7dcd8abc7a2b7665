import type { Span } from "../../files/source.js";
import { Evaluator } from "../../machine/concrete.js";
import type { Machine } from "../../machine/machine.js";
import { isOp, type Loop, type Moment, numberOf, type Path, type Term, type Value } from "../../machine/values.js";
import { memo } from "../../program/memo.js";
import {
  atomsOf,
  inputsOf,
  isInside,
  isRange,
  lineageOf,
  loopsAround,
  overlaps,
  runningLoops,
  traceLineage,
} from "./lineage.js";
import { type Distance, fromTheEnd, isCounter, isSetting, placeTest, runsBackward } from "./measures.js";
import { countOf, isMoving, type Place, Places } from "./places.js";
import type { Edit } from "./send.js";
import { overLimit } from "./windows.js";

export type Boundary = Pick<Edit, "kind" | "at" | "limit" | "loop" | "isOfTurn">;

/** A test of the message at hand against a place that moves as the history grows, as in `i < last_user`. */
interface Comparison {
  readonly atom: Term;
  readonly place: Place;
  readonly isCurrentFirst: boolean;
  /** The condition that it is part of. */
  readonly condition: Path;
}

/** Tells whether code runs for the messages on one side of a line that moves as the history grows. */
export class Boundaries {
  private readonly ofTests = new Map<Value, Boundary | undefined>();
  private readonly ofBlocks = new Map<Loop | undefined, Map<Path | undefined, Boundary | undefined>>();
  private readonly ofLoops = new Map<Loop, Boundary | undefined>();
  private readonly walks = new Map<Loop | undefined, Loop[]>();
  private readonly tested = new Map<Path, Boundary | undefined>();
  private readonly comparisons = new Map<Path, readonly Comparison[]>();
  private readonly bounds = new Map<Loop, Place | undefined>();
  private readonly compared = new Map<Term, ReturnType<Places["comparedIn"]>>();
  private readonly evaluators = new Map<Term, Map<boolean, Evaluator>>();
  readonly places: Places;

  constructor(
    private readonly m: Machine,
    private readonly history: ReadonlySet<Value>,
    readonly outer: readonly Loop[],
    private readonly markings: readonly Moment[],
  ) {
    this.places = new Places(m);
  }

  at(moment: Moment): Boundary | undefined {
    const placed = this.byPlace(moment);
    if (placed || !this.isInLoop(moment)) return placed;
    const over = overLimit(this.m, moment, this.history, this.outer);
    if (!over?.loop) return undefined;
    // A caller's loop that repeats a helper's threshold takes steps, and does not blank messages until they fit.
    const { file, start, end } = over.loop.at;
    return over.at.file === file && start <= over.at.start && over.at.end <= end ? { kind: "fit", ...over } : undefined;
  }

  isInLoop({ loop }: Moment): boolean {
    return loop !== undefined && !this.outer.includes(loop);
  }

  /** The statements of one block share their answer. */
  byPlace(moment: Moment): Boundary | undefined {
    const ofPaths = memo(this.ofBlocks, moment.loop, () => new Map<Path | undefined, Boundary | undefined>());
    return memo(ofPaths, moment.path, () => this.findPlace(moment));
  }

  private findPlace(moment: Moment): Boundary | undefined {
    const loops = loopsAround(moment.loop).filter((loop) => !this.outer.includes(loop));
    if (loops.length === 0) return undefined;
    const loop = loops.at(-1);
    for (const each of loops) {
      if (!this.ofLoops.has(each)) this.ofLoops.set(each, this.ofSource(each));
      const found = this.ofLoops.get(each);
      if (found) return { ...found, loop };
    }
    const found = this.byTest(moment) ?? this.ofTurn(moment, "older");
    return found && { ...found, loop };
  }

  /** The line that a test on the way draws at a distance from the end. */
  byTest(moment: Moment): Boundary | undefined {
    const loops = loopsAround(moment.loop).filter((loop) => !this.outer.includes(loop));
    if (loops.length === 0) return undefined;
    const found = foldPath(
      this.tested,
      moment.path,
      undefined,
      (outer, { test }) => outer ?? memo(this.ofTests, test, () => this.ofTest(test, loops)),
    );
    return found && { ...found, loop: loops.at(-1) };
  }

  /** The line at the newest message, or at the last one of a role, where code runs on just one side of it. */
  ofTurn(moment: Moment, side: "older" | "newest"): Boundary | undefined {
    const { m } = this;
    const loops = memo(this.walks, moment.loop, () => {
      const all = runningLoops(moment.loop).filter((loop) => !this.outer.includes(loop) && this.walksHistory(loop));
      return this.marksIn(all) ? [] : all;
    });
    if (loops.length === 0) return undefined;
    const comparisons = foldPath(this.comparisons, moment.path, [], (outer, condition) => [
      ...outer,
      ...atomsOf(m, condition.test).flatMap((atom) => {
        const found = memo(this.compared, atom, () => this.moving(atom, loops));
        return found ? { ...found, atom, condition } : [];
      }),
    ]);
    for (const { atom, place, isCurrentFirst } of comparisons) {
      const conditions = comparisons.flatMap((each) => (each.atom === atom ? each.condition : []));
      const whenOlder = (atom.op === "<" || atom.op === "<=") && isCurrentFirst;
      const runs = (value: boolean): boolean => this.supposing(atom, value).holds(conditions) !== false;
      if (runs(whenOlder) === (side === "older") && runs(!whenOlder) === (side === "newest"))
        return lineAt(m, atom.made.at, place);
    }
    const bounds = side === "older" ? loops.map((loop) => memo(this.bounds, loop, () => this.boundOf(loop))) : [];
    const bound = bounds.find(Boolean);
    return bound && lineAt(m, bound.at, bound);
  }

  /** One for each outcome of a test, since the moments of a loop share most of their conditions. */
  private supposing(atom: Term, value: boolean): Evaluator {
    const outcomes = memo(this.evaluators, atom, () => new Map<boolean, Evaluator>());
    return memo(outcomes, value, () => new Evaluator(this.m, (term) => (term === atom ? { value } : undefined)));
  }

  private moving(atom: Term, loops: readonly Loop[]): ReturnType<Places["comparedIn"]> {
    const compared = this.places.comparedIn(atom, loops);
    return compared && isMoving(this.m, compared.place) ? compared : undefined;
  }

  /** The place before which a loop stops, as in `range(last_user)` or `messages[:last_user]`. */
  private boundOf({ source }: Loop): Place | undefined {
    const slice = source && [...lineageOf(this.m, source)].slice(0, 2).find((each) => isOp(each, "slice"));
    const end = isRange(source) ? source.args.length < 3 && source.args.at(-1) : slice?.args[2];
    const place = end ? this.places.ofIndex(end) : undefined;
    return place?.conditions.length && isMoving(this.m, place) ? place : undefined;
  }

  /** Whether a loop goes over the messages, and not over the blocks of one. */
  private walksHistory({ source, unrolled }: Loop): boolean {
    return !unrolled && (!source || isRange(source) || this.isOfHistory(source));
  }

  private marksIn(loops: readonly Loop[]): boolean {
    return this.markings.some((moment) => loops.some((loop) => isInside(moment.loop, loop)));
  }

  private isOfHistory(list: Value): boolean {
    return overlaps(lineageOf(this.m, list), this.history);
  }

  /** A slice of the history, or of a list of its indices, that ends or starts at a distance from the end. */
  private cutIn(list: Value, bounds: readonly number[]): Boundary | undefined {
    for (const slice of lineageOf(this.m, list)) {
      if (!isOp(slice, "slice") || !slice.args[0]) continue;
      const limit = bounds.map((bound) => fromTheEnd(this.m, slice.args[bound])).find(Boolean);
      // A list that has the slice and the rest of the history too is not one side of anything.
      const isOneSide = (whole: Value): boolean => !traceLineage(this.m, list, slice).has(whole);
      if (limit && this.isOfHistory(slice.args[0]) && isOneSide(slice.args[0]))
        return { kind: "stub", at: slice.made.at, limit };
    }
    return undefined;
  }

  private ofSource({ source, at }: Loop): Boundary | undefined {
    if (!isRange(source)) return source && this.cutIn(source, [2]);
    const limit = source.args.length < 3 ? fromTheEnd(this.m, source.args.at(-1)) : undefined;
    return limit && limit.count !== 1 ? { kind: "stub", at, limit } : undefined;
  }

  private ofTest(test: Value, loops: readonly Loop[]): Boundary | undefined {
    for (const atom of atomsOf(this.m, test)) {
      const cut = atom.op === "in" && atom.args[1] ? this.cutIn(atom.args[1], [1, 2]) : undefined;
      if (cut) return cut;
      const place = placeTest(this.m, atom);
      const limit =
        place && this.isOfHistory(place.list)
          ? place.distance
          : (this.countedBack(atom, loops) ?? this.countedDown(atom, loops));
      if (limit) return { kind: "stub", at: atom.made.at, limit };
    }
    return undefined;
  }

  /** `excess > 0` in a loop that starts from the oldest message, and counts down what is over a limit. */
  private countedDown({ op, args: [count, zero] }: Term, loops: readonly Loop[]): Distance | undefined {
    const { m } = this;
    if (op !== "<=" || !count || numberOf(zero) !== 0 || !isCounter(m, count) || this.marksIn(loops)) return undefined;
    return this.isKeptBy(count, loops) ? fromTheEnd(m, count) : undefined;
  }

  /** `seen > n` in a loop that starts from the newest message. */
  private countedBack({ op, args: [count, limit] }: Term, loops: readonly Loop[]): Value | Distance | undefined {
    const { m } = this;
    if ((op !== "<" && op !== "<=") || !count || !limit || !isCounter(m, count) || fromTheEnd(m, count))
      return undefined;
    // Such a loop that writes markers counts the markers.
    if (
      this.marksIn(loops) ||
      !this.isKeptBy(
        count,
        loops.filter((loop) => runsBackward(m, loop)),
      )
    )
      return undefined;
    return isSetting(m, limit) && numberOf(limit) !== 0 ? limit : undefined;
  }

  /** Whether one of these loops advances a count. The steps of an agent's loop around them count no messages. */
  private isKeptBy(count: Value, loops: readonly Loop[]): boolean {
    const parts = inputsOf(this.m, [count], ({ op }) => op !== "+" && op !== "-");
    const counts = (each: Value): boolean => isOp(each, "carried") || isOp(each, "position");
    return [...parts].some((each) => each.kind === "term" && counts(each) && loops.some((loop) => loop === each.loop));
  }
}

/** Goes through the conditions on a path from the outermost. Paths share their starts, so each is taken only once. */
function foldPath<T>(known: Map<Path, T>, path: Path | undefined, start: T, step: (outer: T, condition: Path) => T): T {
  const rest: Path[] = [];
  for (; path && !known.has(path); path = path.parent) rest.push(path);
  return rest.reduceRight(
    (outer, condition) => memo(known, condition, () => (condition.asserted ? outer : step(outer, condition))),
    path ? (known.get(path) as T) : start,
  );
}

function lineAt(m: Machine, at: Span, place: Place): Boundary {
  const limit = countOf(m, place);
  return { kind: "stub", at, limit, isOfTurn: limit === undefined };
}
