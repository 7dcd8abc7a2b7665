// Who calls whom. A function's value is followed forward to the places that may call it, and points-to confirms each.
import type { SourceFile } from "../files/source.js";
import { calleeName, fieldAccess, stringIn, writtenName } from "../ir/access.js";
import type { ClassDef, Entry, Expr, FunctionDef, Param } from "../ir/nodes.js";
import { isWrapping, parameterFor } from "./arguments.js";
import { BUILTIN_METHODS, GIVES_ELEMENT, KEEPS_ARGUMENTS } from "./containers.js";
import type { Contents } from "./contents.js";
import { memo } from "./memo.js";
import type { Origin } from "./origin.js";
import type { PointsTo } from "./points-to.js";
import type { Cell, Solver } from "./solver.js";
import type { Call, FieldRead } from "./symbol-table.js";
import type { Symbols } from "./symbols.js";
import { ownMethod, type Types } from "./types.js";

export interface Dependencies {
  readonly solver: Solver;
  readonly symbols: Symbols;
  readonly types: Types;
  readonly contents: Contents;
  readonly pointsTo: PointsTo;
  /** The methods of this name, in any class. */
  readonly methodsNamed: (name: string) => readonly FunctionDef[];
}

/** Two words or more, as in `record_usage`. A single word such as `run` is also a method of many libraries. */
const COMPOUND_NAME = /[a-z]_[a-z]|[a-z][A-Z]/;

/** A function, class or instance that these places may hold. Undefined stands for the only method of its name. */
interface Given {
  readonly origin: Origin | undefined;
  readonly places: readonly Expr[];
}

export class CallGraph {
  private readonly callees = new Map<Call, Cell<FunctionDef>>();
  private readonly sites = new Map<FunctionDef | ClassDef, Cell<Call>>();
  private readonly given = new Map<string, Cell<Given>>();
  private readonly sole = new Map<string, readonly FunctionDef[]>();

  constructor(private readonly uses: Dependencies) {}

  /** The project's functions that a call may run. */
  targets(call: Call): Cell<FunctionDef> {
    const { solver, pointsTo, types } = this.uses;
    return memo(this.callees, call, () =>
      solver.cell<FunctionDef>(({ add }) =>
        pointsTo.local(call.callee).each((local) => {
          if (local.kind === "path" && call.callee.kind === "member" && BUILTIN_METHODS.has(call.callee.name)) return;
          if (isUntypedParameter(local) && call.callee.kind === "member")
            this.soleMethod(call.callee.name).forEach(add);
          pointsTo.resolve(local, "untyped", (origin) => {
            const implied = origin.kind === "class" ? "constructor" : "__call__";
            const fn =
              origin.kind === "function" ? origin.fn : "cls" in origin && types.method(origin.cls, implied)?.fn;
            if (fn) add(fn);
          });
        }),
      ),
    );
  }

  callSites(fn: FunctionDef): Cell<Call> {
    const { solver, symbols, types, pointsTo } = this.uses;
    return memo(this.sites, fn, () =>
      solver.cell<Call>(({ add }) => {
        const { expr, owner, role } = symbols.describe(fn) ?? {};
        const search = new Search(this.uses, this, (it) => it === pointsTo.ofFunction(fn), fn.file, add);
        if (expr) return search.follow(expr);
        if (!owner) return;
        const heirs = (name: string): ClassDef[] =>
          [owner, ...types.descendants(types.instanceOf(owner))].filter((cls) => types.method(cls, name)?.fn === fn);
        if (role === "constructor") return heirs("constructor").forEach((cls) => this.constructions(cls).each(add));
        search.underName(fn.name, this.soleMethod(fn.name).includes(fn));
        // `actor(...)` runs the `__call__` of the instance's class.
        for (const cls of fn.name === "__call__" ? heirs(fn.name) : []) {
          const isInstance = (origin: Origin): boolean =>
            origin.kind !== "class" && "cls" in origin && origin.cls === cls;
          this.constructions(cls).each(new Search(this.uses, this, isInstance, fn.file, add).follow);
        }
      }),
    );
  }

  /** The calls that make an instance of exactly this class, and `super(...)` in its subclasses. */
  constructions(cls: ClassDef): Cell<Call> {
    const { solver, symbols, types, pointsTo } = this.uses;
    return memo(this.sites, cls, () =>
      solver.cell<Call>(({ add }) => {
        const table = symbols.tableAt(cls);
        const expr = table?.classes.get(cls);
        if (expr) new Search(this.uses, this, (it) => it === pointsTo.ofClass(cls), cls.file, add).follow(expr);
        for (const child of types.subclasses(types.instanceOf(cls))) {
          for (const statement of ownMethod(child, "constructor")?.fn.body ?? []) {
            const call = statement.kind === "expr" ? statement.value : undefined;
            if (call?.kind === "call" && /^super(\.__init__)?$/.test(writtenName(call.callee))) add(call);
          }
        }
      }),
    );
  }

  /** The code that the reads of a field's name may give. All searches under that name share the answer. */
  codeUnder(name: string, home: SourceFile, isSole: boolean): Cell<Given> {
    const { solver, symbols } = this.uses;
    return memo(this.given, `${isSole} ${symbols.searchKey(name, home)}`, () =>
      solver.cell<Given>(({ add }) => {
        for (const read of symbols.readsOf(name, home)) this.confirm(read, name, isSole, add);
      }),
    );
  }

  private confirm({ at, object, target }: FieldRead, name: string, isSole: boolean, add: (it: Given) => void): void {
    const { pointsTo, symbols } = this.uses;
    const named = target?.kind === "default" ? target.target : target;
    const variable = named && symbols.variableOf(named as Expr);
    const places = variable ? variable.uses : target ? [] : [at];
    // Only a place that calls the value or passes it on is worth the question.
    if (!places.some((place) => PASSES_ON.has(symbols.parentOf(place)?.kind ?? ""))) return;
    const accept = (origin: Origin): void =>
      void ((origin.kind === "function" || "cls" in origin) && add({ origin, places }));
    pointsTo.from({ ...object, steps: [...object.steps, { kind: "field", name }] }, (local) => {
      if (local.kind === "path" && BUILTIN_METHODS.has(name)) return;
      if (isSole && isUntypedParameter(local)) add({ origin: undefined, places });
      else pointsTo.resolve(local, "untyped", accept);
    });
  }

  /** With no type to go by, a compound name that only one family of classes defines picks the method. */
  private soleMethod(name: string): readonly FunctionDef[] {
    const { symbols, types, methodsNamed } = this.uses;
    return memo(this.sole, name, () => {
      const methods = COMPOUND_NAME.test(name) ? methodsNamed(name) : [];
      const lineages = methods.map((fn) => {
        const owner = symbols.describe(fn)?.owner;
        return owner ? types.lineage(types.instanceOf(owner)).filter(({ kind }) => kind !== "library") : [];
      });
      return lineages[0]?.some((type) => lineages.every((other) => other.includes(type))) ? methods : [];
    });
  }
}

function isUntypedParameter(origin: Origin): boolean {
  return origin.kind === "path" && origin.root.kind === "parameter" && !origin.root.isNominal;
}

/** Follows one function, class or instance through variables, fields, arguments and results, to the calls of it. */
class Search {
  private readonly seen = new Set<Expr | string>();

  constructor(
    private readonly uses: Dependencies,
    private readonly graph: CallGraph,
    private readonly isValue: (origin: Origin) => boolean,
    private readonly home: SourceFile,
    private readonly found: (call: Call) => void,
  ) {}

  readonly follow = (expr: Expr): void => {
    if (!this.isNew(expr)) return;
    const { symbols, contents } = this.uses;
    const parent = symbols.parentOf(expr);
    switch (parent?.kind) {
      case "call":
        return parent.callee === expr ? this.found(parent) : this.intoCall(parent, expr);
      case "await":
      case "cast":
      case "logical":
      case "conditional":
        return this.follow(parent);
      case "member":
        return void (parent.name === "bind" && this.resultOf(parent));
      case "declare":
      case "assign": {
        const name = parent.target.kind === "name" ? undefined : fieldAccess(parent.target as Expr)?.name;
        if (name !== undefined) return this.underName(name);
        if (parent.target.kind === "index") return this.inContainer([parent.target.object]);
        return contents.aliasesOf(expr).forEach(this.follow);
      }
      case "field":
        return this.underName(parent.field.name);
      case "entry": {
        const holder = symbols.parentOf(parent);
        if (holder?.kind === "call") return this.intoCall(holder, parent);
        if (holder?.kind === "object") this.inContainer(contents.aliasesOf(holder));
        const name = stringIn(parent.key);
        return void (name !== undefined && this.underName(name));
      }
      case "list":
        return this.inContainer(contents.aliasesOf(parent));
      case "return": {
        const fn = symbols.functionAt(parent);
        return fn && this.graph.callSites(fn).each(this.follow);
      }
      default:
    }
  };

  /** Any read of a field of this name may give the value. */
  underName(name: string, isSole = false): void {
    if (!this.isNew(name)) return;
    this.graph.codeUnder(name, this.home, isSole).each(({ origin, places }) => {
      if (!origin || this.isValue(origin)) places.forEach(this.follow);
    });
  }

  /** `HANDLERS[kind](event)` and `HANDLERS.get(kind)`. */
  private inContainer(containers: readonly Expr[]): void {
    for (const container of containers) {
      const access = this.uses.symbols.parentOf(container);
      if (access?.kind === "index" && access.object === container) this.follow(access);
      if (access?.kind === "member" && GIVES_ELEMENT.has(access.name)) this.resultOf(access);
      if (access?.kind === "each") this.usesOf(access.target);
    }
  }

  private intoCall(call: Call, given: Expr | Entry): void {
    const { symbols, contents } = this.uses;
    const target = symbols.targetOf(call.callee);
    if (target?.kind === "external" && KEEPS_ARGUMENTS.has(target.api)) return this.follow(call);
    if (given === call.args[0] && isWrapping(call, symbols)) this.follow(call);
    if (call.callee.kind === "member" && /^(append|push|add|set)$/.test(calleeName(call))) {
      const { object } = call.callee;
      const cls = object.kind === "member" ? contents.selfOf(object.object) : undefined;
      const variable = symbols.variableOf(object);
      this.inContainer(cls && object.kind === "member" ? contents.selfReads(cls, object.name) : (variable?.uses ?? []));
    }
    const keyword = given.kind === "entry" ? stringIn(given.key) : undefined;
    if (keyword !== undefined) this.underName(keyword);
    this.graph.targets(call).each((fn) => this.usesOf(parameterFor(call, given, fn, symbols)?.target));
  }

  private usesOf(pattern: Param["target"] | undefined): void {
    if (pattern?.kind === "name") this.uses.symbols.variableOf(pattern)?.uses.forEach(this.follow);
  }

  private resultOf(callee: Expr): void {
    const call = this.uses.symbols.parentOf(callee);
    if (call?.kind === "call" && call.callee === callee) this.follow(call);
  }

  private isNew(place: Expr | string): boolean {
    return !this.seen.has(place) && Boolean(this.seen.add(place));
  }
}

const PASSES_ON = new Set(["call", "entry", "declare", "assign", "logical", "conditional", "member", "return", "cast"]);
