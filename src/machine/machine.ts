import type { SourceFile, Span } from "../files/source.js";
import type { ClassDef, Expr, FunctionDef, Module } from "../ir/nodes.js";
import { checkMemory } from "../program/effort.js";
import type { Program } from "../program/program.js";
import { Events } from "./events.js";
import { CallGivenUp, EffortExceeded, LIMITS } from "./limits.js";
import type { Oracle } from "./oracle.js";
import type { Scope } from "./scope.js";
import type { Closure, Frame, List, Loop, Moment, Obj, Op, Path, Phase, Term, Typed, Value } from "./values.js";
import { term } from "./values.js";

/** Tells the interpreter which work is worth doing at once. The rest is put off until its value is asked for. */
export interface Focus {
  /** A call of this name is always followed. */
  follows(name: string): boolean;
  /** A call that is handed a field or variable of this name is followed. */
  wants(name: string): boolean;
  /** Reads of a field of this name are recorded. */
  watches(name: string): boolean;
  /** Library data describes this import, so its source is not read even where the project holds it. */
  describes(api: string, from: SourceFile): boolean;
  /** This code holds a site, so it is run even where nothing visible calls it. */
  holdsSite(span: Span): boolean;
  /** The fields of an instance that was made elsewhere stay unknown: the reader finds their writers for itself. */
  readonly leavesFields?: boolean;
  /** Is told the value of each expression that the run evaluates. */
  probe?(node: Expr, value: Value): void;
  /** A call of this function gives an unknown result, even where its value is asked for. */
  skips?(fn: FunctionDef): boolean;
}

/** The module-level values of one run, each computed once. */
export class World {
  readonly scopes = new Map<Module, Scope>();
  readonly bases = new Map<ClassDef, readonly Value[]>();
  /** By class and name: the field of an instance that was made elsewhere. */
  readonly fields = new Map<string, Value>();
  time = 0;

  constructor(readonly program: Program) {}
}

/** What a run has learnt about its unknown values. */
class Knowledge {
  readonly derived = new Map<Value, Map<string | Value, Term>>();
  /** Fields stored on an unknown object, and items added to an unknown list. */
  readonly overlays = new Map<Term, Obj>();
  readonly tails = new Map<Term, List>();
  readonly types = new Map<Term, Typed>();
}

/**
 * The state of one run. Both sides of a branch run on the same state: a store under a condition keeps the old value as
 * the other arm of a choice, so nothing is ever copied or merged.
 */
export class Machine {
  readonly events = new Events();
  readonly program: Program;
  path: Path | undefined;
  loop: Loop | undefined;
  frame: Frame = rootFrame("call", false);
  readonly known = new Knowledge();
  /** What its readers have worked out: see `perRun`. */
  readonly kept = new Map<object, object>();
  steps = 0;
  looks = 0;
  made = 0;
  /** Calls are followed while `steps` is below this. */
  limit: number = LIMITS.entrySteps;
  /** Work that was put off gets a new `limit`, but none above this. */
  ceiling: number = LIMITS.entrySteps + LIMITS.forceSteps;
  /** Closures that hold a site and have not run yet, with the moment that made them. */
  readonly unrun = new Map<FunctionDef, { readonly closure: Closure; readonly made: Moment }>();
  readonly ran = new Set<FunctionDef>();
  /** The results of calls that were not followed because the steps were used up. */
  readonly unentered = new Set<Term>();
  /** Names and defaults that are being looked for, which cuts cycles. */
  readonly seeking = new Set<string>();
  /** Values whose fields are being read, which cuts cycles. */
  readonly reading = new Set<Value>();
  fieldDepth = 0;
  /** In a run with an oracle: the step at which the innermost call is given up. */
  deadline = Infinity;
  private forceDepth = 0;
  private copies = 0;

  constructor(
    readonly world: World,
    readonly focus: Focus,
    /** With one, the run takes a single path. */
    readonly oracle?: Oracle,
  ) {
    this.program = world.program;
  }

  now(at: Span): Moment {
    this.make(1);
    return { at, path: this.path, loop: this.loop, frame: this.frame, time: this.world.time++ };
  }

  get records(): boolean {
    return !this.frame.quiet;
  }

  /** Each reader of a finished run may have this much more work done, whatever the ones before it used. */
  renewBudget(): void {
    this.ceiling = this.steps + LIMITS.readerSteps;
  }

  step(): void {
    if (++this.steps > LIMITS.hardSteps) throw new EffortExceeded();
    if (this.steps > this.deadline) throw new CallGivenUp();
  }

  /** Counts a look at a value by a walk, which takes time and no steps. */
  look(): void {
    if (++this.looks > LIMITS.hardLooks) throw new EffortExceeded();
    checkMemory();
  }

  /** Counts what takes memory. One step may make a thing for each field of an object or each arm of a choice. */
  make(count: number): void {
    if ((this.made += count) > LIMITS.hardMade) throw new EffortExceeded();
    checkMemory();
  }

  /** Counts the conditions that list items carry along, which take memory and no steps. */
  copy(count: number): void {
    if ((this.copies += count) > LIMITS.hardCopies) throw new EffortExceeded();
  }

  term(op: Op, key: string, args: readonly Value[], at: Span): Term {
    return term(op, key, args, this.now(at));
  }

  unknown(at: Span, from: readonly Value[] = []): Term {
    return this.term("unknown", "", from, at);
  }

  /** Gives the same term each time for one `name` on one `base`, so that a test of it tells about later uses. */
  derive(base: Value, name: string | Value, make: () => Term): Term {
    let terms = this.known.derived.get(base);
    if (!terms) this.known.derived.set(base, (terms = new Map()));
    let found = terms.get(name);
    if (!found) terms.set(name, (found = make()));
    return found;
  }

  /** Runs `work` as if at an earlier moment. */
  within<T>(context: Pick<Moment, "path" | "loop" | "frame">, work: () => T): T {
    const { path, loop, frame, limit } = this;
    this.path = context.path;
    this.loop = context.loop;
    this.frame = context.frame;
    this.limit = Math.min(this.steps + LIMITS.forceSteps, this.ceiling);
    const result = work();
    this.path = path;
    this.loop = loop;
    this.frame = frame;
    this.limit = limit;
    return result;
  }

  /** Does the work that was put off for a value. The arms of a resulting choice may still be pending. */
  force(value: Value): Value {
    this.look();
    for (let hops = 0; value.kind === "term" && hops < LIMITS.forceDepth; hops++) {
      if (value.pending && this.forceDepth < LIMITS.forceDepth) this.resolve(value, value.pending);
      if (!value.resolved) break;
      value = value.resolved;
    }
    return value;
  }

  private resolve(value: Term, work: () => Value): void {
    value.pending = undefined;
    this.forceDepth++;
    try {
      const result = this.within(value.made, work);
      if (result !== value) value.resolved = result;
      const type = this.known.types.get(value);
      if (type && result.kind === "term" && !this.known.types.has(result)) this.known.types.set(result, type);
      // Fields that were read before now must not see the stores that come after.
      if (result.kind === "object") {
        for (const [key, field] of this.known.derived.get(value) ?? []) {
          if (field.op === "member" && typeof key === "string" && result.fields.has(field.key)) this.force(field);
        }
      }
    } finally {
      this.forceDepth--;
    }
  }

  /** Like `force`, but does no work. */
  peek(value: Value): Value {
    for (let hops = 0; hops < LIMITS.forceDepth; hops++) {
      if (value.kind !== "term" || !value.resolved) break;
      value = value.resolved;
    }
    return value;
  }
}

export function rootFrame(phase: Phase, quiet: boolean, shared = false): Frame {
  // In the order of a call's frame, so that the two have one shape.
  const [fn, scope, site, loop, parent, result, yields] = new Array<undefined>();
  return { fn, scope, site, parent, depth: 0, loop, phase, shared, quiet, result, yields };
}

/** Whether work on this value has been put off, or may have been. */
export function isDeferred(value: Value): boolean {
  return value.kind === "term" && (value.pending !== undefined || value.resolved !== undefined);
}
