import type { Project, Span } from "../files/source.js";
import type { Expr, FunctionDef, Param } from "../ir/nodes.js";
import { AuxiliaryCode } from "./auxiliary.js";
import { CallGraph } from "./call-graph.js";
import { Contents } from "./contents.js";
import { expectedTypes } from "./expected.js";
import { Liveness } from "./liveness.js";
import { memo } from "./memo.js";
import { keyOf, type Origin, roomForOrigins } from "./origin.js";
import { type Origins, PointsTo } from "./points-to.js";
import { Solver } from "./solver.js";
import { type Call, type Source, type Step, valueSource } from "./symbol-table.js";
import { type Sources, Symbols } from "./symbols.js";
import { Types } from "./types.js";

export interface Code extends Sources {
  readonly project: Project;
  methodsNamed(name: string): readonly FunctionDef[];
  isInternal(path: string): boolean;
}

/** The cells for the values that the same steps are taken from. */
type Asked = Map<Expr | Param, Origins>;

export type Standing = "live" | "auxiliary" | "dead";

export function byPlace(a: Span, b: Span): number {
  return a.file.path < b.file.path ? -1 : a.file.path > b.file.path ? 1 : a.start - b.start || a.end - b.end;
}

/**
 * What is true of the whole program, worked out as far as it is asked: symbols, types, calls, the writers of fields, and
 * what runs in production. It knows nothing of caching.
 */
export class Facts {
  readonly symbols: Symbols;
  readonly types: Types;
  readonly contents: Contents;
  readonly auxiliary: AuxiliaryCode;
  private readonly liveness: Liveness;
  readonly pointsTo: PointsTo;
  private readonly graph: CallGraph;
  private readonly solver: Solver;
  private readonly asked = { local: new Map<string, Asked>(), all: new Map<string, Asked>() };
  private readonly targets = new Map<Call, readonly FunctionDef[]>();
  private readonly callers = new Map<FunctionDef, readonly Call[]>();

  constructor(code: Code) {
    const reason = "too many calls to follow, so some values were not traced to their source";
    const solver = (this.solver = new Solver(() => code.project.skip({ path: ".", reason })));
    const symbols = (this.symbols = new Symbols(code, (path) => this.auxiliary.has(path)));
    const types = (this.types = new Types(symbols));
    const contents = (this.contents = new Contents(symbols, types));
    this.auxiliary = new AuxiliaryCode(code.project, code);
    this.liveness = new Liveness({
      sources: code,
      symbols,
      types,
      isInternal: (path) => code.isInternal(path),
      expectedTypes: (expr) => expectedTypes(this, expr),
    });
    const shared = { solver, symbols, types, contents };
    this.pointsTo = new PointsTo({
      ...shared,
      callSites: (fn) => this.graph.callSites(fn),
      constructions: (cls) => this.graph.constructions(cls),
    });
    this.graph = new CallGraph({
      ...shared,
      pointsTo: this.pointsTo,
      methodsNamed: (name) => code.methodsNamed(name),
    });
  }

  /** The origins of a value within its own function, where a parameter stands for itself. */
  localOrigins(value: Expr | Source): Origin[] {
    const source = "steps" in value ? value : valueSource(value);
    return this.answer("local", source, (add) => this.pointsTo.from(source, add));
  }

  /** The origins of a value, through all the callers that it may come from. */
  origins(value: Expr | Source): Origin[] {
    const { pointsTo } = this;
    const source = "steps" in value ? value : valueSource(value);
    return this.answer("all", source, (add) => pointsTo.from(source, (local) => pointsTo.resolve(local, "all", add)));
  }

  /** A cell lives as long as those that it listens to, so equal questions share one. */
  private answer(reach: "local" | "all", source: Source, wire: (add: (origin: Origin) => void) => void): Origin[] {
    const { solver } = this;
    const make = (): Origins => solver.cell<Origin>(({ add }) => wire(add), roomForOrigins);
    if (source.steps.some(({ kind }) => kind === "call")) return solver.read(make());
    const key = (source.steps.map(keyOf) as string[]).join("");
    const asked = memo(this.asked[reach], key, () => new Map<Expr | Param, Origins>());
    return solver.read(memo(asked, source.kind === "value" ? source.value : source.param, make));
  }

  /** The origins of one part of these, such as a field. */
  partsOf(origins: readonly Origin[], steps: readonly Step[]): Origin[] {
    const { pointsTo, solver } = this;
    const parts = solver.cell<Origin>(({ add }) => {
      origins.forEach(pointsTo.along(steps, (part) => pointsTo.resolve(part, "all", add)));
    }, roomForOrigins);
    return solver.read(parts);
  }

  /** The project's functions that a call may run. */
  targetsOf(call: Call): readonly FunctionDef[] {
    return memo(this.targets, call, () => this.solver.read(this.graph.targets(call)).sort(byPlace));
  }

  /** The calls that may run a function. Those in examples and scripts count only for functions of their own kind. */
  callersOf(fn: FunctionDef): readonly Call[] {
    return memo(this.callers, fn, () => this.solver.read(this.graph.callSites(fn)).sort(byPlace));
  }

  /** Whether code at the first place is evidence about code at the second. */
  bearsOn(evidence: Pick<Span, "file">, subject: Pick<Span, "file">): boolean {
    return !this.auxiliary.has(evidence.file.path) || this.auxiliary.has(subject.file.path);
  }

  /** Whether code runs in production. */
  standingOf(at: Span): Standing {
    if (this.auxiliary.has(at.file.path)) return "auxiliary";
    return this.liveness.isLive(at) ? "live" : "dead";
  }
}
