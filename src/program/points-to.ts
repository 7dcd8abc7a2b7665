// Which objects, functions and library values an expression may be. The order of statements is ignored. A parameter
// stays a symbol within its function, and each call puts its own argument in, so a helper does not mix up its callers.
import { builtinModules } from "node:module";
import { calleeName, fieldAccess, holdsProse, isContextManager, stringIn, writtenName } from "../ir/access.js";
import type { ClassDef, Entry, Expr, FunctionDef, Param, Spread } from "../ir/nodes.js";
import { argumentsFor, isWrapping } from "./arguments.js";
import { Bag } from "./bag.js";
import {
  DECLARES_FIELD,
  GIVES_ELEMENT,
  HAS_DEFAULT,
  KEEPS_ARGUMENTS,
  KEEPS_RECEIVER,
  LOADS_INSTANCE,
  RUNS_ARGUMENT,
  VISITS_ELEMENTS,
} from "./containers.js";
import type { Contents } from "./contents.js";
import { memo } from "./memo.js";
import { AccessPath, isLibraryValue, keyOf, type Origin, roomForOrigins } from "./origin.js";
import { STANDARD_LIBRARY } from "./python-names.js";
import type { Cell, Solver } from "./solver.js";
import { type Call, type Definition, ELEMENT, type Source, type Step, type Variable } from "./symbol-table.js";
import type { Symbols, Target } from "./symbols.js";
import type { Annotation, Type, Types } from "./types.js";

type Add = (origin: Origin) => void;
export type Origins = Cell<Origin>;

export interface Dependencies {
  readonly solver: Solver;
  readonly symbols: Symbols;
  readonly types: Types;
  readonly contents: Contents;
  /** The calls of a function. */
  readonly callSites: (fn: FunctionDef) => Cell<Call>;
  /** The calls that make an instance of a class. */
  readonly constructions: (cls: ClassDef) => Cell<Call>;
}

export class PointsTo {
  private readonly cells = new Map<Expr | Variable | FunctionDef | Param, Origins>();
  private readonly parts = new Map<Origin, Map<string | Call, Origins>>();
  private readonly passed = { all: new Map<Origin, Origins>(), untyped: new Map<Origin, Origins>() };
  private readonly interned = new Map<object | string, Origin>();
  private readonly secondary = new Map<object, Origin>();

  constructor(private readonly uses: Dependencies) {}

  /** The origins within the function: a parameter is an origin of its own. */
  local(expr: Expr): Origins {
    if (expr.kind === "await") return this.local(expr.value);
    const target = expr.kind === "name" ? this.uses.symbols.targetOf(expr) : undefined;
    if (target?.kind === "variable") return this.ofVariable(target.variable);
    return memo(this.cells, expr, () => this.cell((add) => this.evaluate(expr, add)));
  }

  /** Adds a source's local origins. */
  from(source: Source, add: Add): void {
    const start = source.kind === "value" ? this.local(source.value) : this.ofParameter(source.fn, source.param);
    start.each(this.along(source.steps, add));
  }

  /** Takes origins, and adds what these steps lead to from each. */
  along(steps: readonly Step[], add: Add): Add {
    return steps.reduceRight<Add>((next, step) => this.stepping(step, next), add);
  }

  /** Takes the step from each origin only the first time that it comes. */
  private stepping(step: Step, next: Add): Add {
    const seen = new Bag(roomForOrigins);
    return (origin) => {
      if (seen.add(origin)) this.step(origin, step, next);
    };
  }

  private step(origin: Origin, step: Step, add: Add): void {
    if (origin.kind !== "path") return this.part(origin, step).each(add);
    const longer = origin.extend(step.kind === "element" && origin.root.kind === "library" ? ELEMENT : step);
    if (longer) add(longer);
  }

  /**
   * Replaces a parameter by what its callers pass. `untyped` is for finding the project's functions: it leaves out the
   * parameters whose declared type says enough, and the values that cannot hold one.
   */
  resolve(origin: Origin, which: "all" | "untyped", add: Add): void {
    if (origin.kind !== "path" || origin.root.kind === "library") {
      return void ((which === "all" || mayHoldCode(origin)) && add(origin));
    }
    const { fn, param, isNominal } = origin.root;
    if (isNominal && which === "untyped") return;
    const wire = (found: Add): void => {
      const take: Add = (part) => this.resolve(part, which, found);
      if (origin.outer) return this.resolve(origin.outer, which, this.along(origin.steps.slice(-1), take));
      if (param.fallback) this.local(param.fallback).each(take);
      this.uses.callSites(fn).each((call) => this.ofArgument(call, fn, param, take));
    };
    memo(this.passed[which], origin, () => this.cell(wire)).each(add);
  }

  ofType(annotation: Annotation | undefined, add: Add): void {
    for (const type of annotation ? this.uses.types.resolve(annotation) : []) add(this.valueOfType(type));
  }

  literal(expr: Expr): Origin {
    return memo(this.interned, expr, () => ({ kind: "literal", expr }));
  }

  ofFunction(fn: FunctionDef): Origin {
    return memo(this.interned, fn, () => ({ kind: "function", fn }));
  }

  ofClass(cls: ClassDef): Origin {
    return memo(this.interned, cls, () => ({ kind: "class", cls }));
  }

  ofParameter(fn: FunctionDef, param: Param): Origins {
    return memo(this.cells, param, () =>
      this.cell((add) => {
        const annotation = param.mode === "rest" || param.mode === "keywords" ? undefined : this.annotation(param);
        const isNominal = annotation !== undefined && this.uses.types.tellsMethods(annotation);
        this.ofType(annotation, add);
        add(new AccessPath({ kind: "parameter", fn, param, isNominal }));
        this.ofCallbackParameter(fn, param, add);
      }),
    );
  }

  private cell(wire: (add: Add) => void): Origins {
    return this.uses.solver.cell<Origin>(({ add }) => wire(add), roomForOrigins);
  }

  private annotation({ file, type }: Pick<Param, "file" | "type">): Annotation | undefined {
    return this.uses.types.annotationOf({ file, type });
  }

  private library(api: string, isType: boolean, isGlobal = false): Origin {
    return memo(this.interned, `${isType} ${api}`, () => {
      const [first = ""] = api.split(/[./]/);
      const isStandard = isGlobal || STANDARD_LIBRARY.has(first) || builtinModules.includes(first);
      return new AccessPath({ kind: "library", api, isType, isStandard });
    });
  }

  private valueOfType(type: Type): Origin {
    return type.kind === "library" ? this.library(type.api, true) : type;
  }

  private ofTarget(target: Target | undefined, add: Add): void {
    if (target?.kind === "variable") this.ofVariable(target.variable).each(add);
    else if (target?.kind === "external") add(this.library(target.api, false, target.isGlobal));
    else if (target?.kind === "module") add(memo(this.interned, target.module, () => target));
  }

  private ofVariable(variable: Variable): Origins {
    return memo(this.cells, variable, () =>
      this.cell((add) => {
        this.ofType(variable.type && { ref: variable.type, module: variable.module }, add);
        for (const definition of variable.definitions) this.ofDefinition(definition, add);
      }),
    );
  }

  private ofDefinition(definition: Definition, add: Add): void {
    if (definition.kind === "self") {
      add(definition.isClass ? this.ofClass(definition.cls) : this.uses.types.instanceOf(definition.cls));
    } else if (definition.kind !== "import") this.from(definition, add);
  }

  private evaluate(expr: Expr, add: Add): void {
    const target = this.uses.symbols.targetOf(expr);
    if (target) return this.ofTarget(target, add);
    const any = (...options: Expr[]): void => options.forEach((option) => this.local(option).each(add));
    const access = fieldAccess(expr);
    if (access) this.local(access.object).each((it) => this.step(it, { kind: "field", name: access.name }, add));
    switch (expr.kind) {
      case "literal":
        return void ((holdsProse(expr) || typeof expr.value === "string") && add(this.literal(expr)));
      case "object":
      case "list":
      case "comprehension":
      case "template":
        return add(this.literal(expr));
      case "function":
        return add(this.ofFunction(expr.fn));
      case "class":
        return add(this.ofClass(expr.cls));
      case "super":
        return this.ofSuper(expr, add);
      case "index": {
        const index = expr.index.kind === "literal" ? expr.index.value : undefined;
        const step: Step = typeof index === "number" ? { kind: "element", index } : ELEMENT;
        return void (access || this.local(expr.object).each((it) => this.step(it, step, add)));
      }
      case "call":
        return this.ofCall(expr, access !== undefined, add);
      case "cast":
        this.ofType(this.annotation(expr), add);
        return any(expr.value);
      case "assign":
        return any(expr.value);
      case "slice":
        return any(expr.object);
      case "conditional":
        return any(expr.then, expr.otherwise);
      case "logical":
        return expr.op === "and" ? any(expr.right) : any(expr.left, expr.right);
      case "binary":
        return void ((expr.op === "+" || expr.op === "|") && any(expr.left, expr.right));
      default:
    }
  }

  /** `super` stands for the base classes themselves, so that a method is not looked for in their subclasses. */
  private ofSuper(expr: Expr, add: Add): void {
    const { symbols, types } = this.uses;
    const fn = symbols.functionAt(expr);
    let symbol = fn && symbols.describe(fn);
    while (symbol?.outer && !symbol.owner) symbol = symbols.describe(symbol.outer);
    for (const type of symbol?.owner ? types.lineage(types.instanceOf(symbol.owner)).slice(1, 3) : []) {
      if (type.kind === "instance") return add(this.ofClass(type.cls));
      if (type.kind === "library") return add(this.valueOfType(type));
    }
  }

  private ofCall(call: Call, isAccess: boolean, add: Add): void {
    const { callee } = call;
    const args = call.args.map((arg) => (arg.kind === "spread" ? arg.value : arg));
    const any = (options: readonly Expr[]): void => options.forEach((option) => this.local(option).each(add));
    const target = this.uses.symbols.targetOf(callee);
    const api = target?.kind === "external" ? target.api : "";
    if (api === "getattr") return any(args.slice(2));
    if (KEEPS_ARGUMENTS.has(api)) {
      if (call.keywords.length > 0 && api === "dict") add(this.keywordsOf(call));
      return any(api.endsWith(".cast") ? args.slice(1) : api.endsWith(".partial") ? args.slice(0, 1) : args);
    }
    if (HAS_DEFAULT.has(api)) any(args.slice(1));
    if (DECLARES_FIELD.has(api)) return this.step(this.keywordsOf(call), { kind: "field", name: "default" }, add);
    if (RUNS_ARGUMENT.has(api) && args[0]) return this.local(args[0]).each(this.along([{ kind: "call", call }], add));
    if (LOADS_INSTANCE.test(api || writtenName(callee))) {
      let model = api ? args[0] : callee;
      while (model?.kind === "member" || model?.kind === "call")
        model = model.kind === "call" ? model.callee : model.object;
      if (model) this.local(model).each((it) => it.kind === "class" && add(this.uses.types.instanceOf(it.cls)));
    }

    if (api && args[0] && isWrapping(call, this.uses.symbols))
      this.local(args[0]).each((it) => it.kind === "function" && add(it));

    const name = calleeName(call);
    const receiver = callee.kind === "member" && !target ? callee.object : undefined;
    const isBuiltin = KEEPS_RECEIVER.has(name) || GIVES_ELEMENT.has(name) || /^(map|flatMap|then)$/.test(name);
    if (receiver && isBuiltin) {
      if (KEEPS_RECEIVER.has(name)) any(name === "concat" ? [receiver, ...args] : [receiver]);
      else if (name === "then" && args[0]) this.results(args[0], add);
      else if (!GIVES_ELEMENT.has(name)) add(this.literal(call));
      else {
        any(name === "get" || name === "pop" ? args.slice(1) : []);
        const key = stringIn(args[0]);
        const step: Step = key === undefined ? ELEMENT : { kind: "field", name: key };
        if (!isAccess) this.local(receiver).each((it) => this.step(it, step, add));
      }
    }
    // A library that is handed a function, to retry or trace it, is likely to give its result.
    const callbacks = isBuiltin ? [] : args.filter(({ kind }) => kind === "function");
    this.local(callee).each((origin) => {
      if (isLibraryValue(origin)) for (const callback of callbacks) this.results(callback, add);
      if (origin.kind !== "path" || !receiver || !isBuiltin) this.step(origin, { kind: "call", call }, add);
    });
  }

  /** What a callback gives back. */
  private results(callback: Expr, add: Add): void {
    this.local(callback).each((origin) => origin.kind === "function" && this.returned(origin.fn).each(add));
  }

  private keywordsOf(call: Call): Origin {
    return memo(this.secondary, call, () => ({ kind: "keywords", call }));
  }

  /** A function's summary: what it returns, in terms of its own parameters. */
  private returned(fn: FunctionDef): Origins {
    return memo(this.cells, fn, () =>
      this.cell((add) => {
        this.ofType(this.annotation({ file: fn.file, type: fn.returns }), add);
        if (isContextManager(fn)) return this.uses.symbols.describe(fn)?.yields.forEach((it) => this.from(it, add));
        if (fn.isGenerator) return add(memo(this.secondary, fn, () => ({ kind: "generator", fn })));
        for (const value of this.uses.symbols.describe(fn)?.returns ?? []) this.local(value).each(add);
      }),
    );
  }

  private ofArgument(call: Call, fn: FunctionDef, param: Param, add: Add): void {
    if (param.mode === "keywords") return add(this.keywordsOf(call));
    for (const source of argumentsFor(call, fn, param, this.uses.symbols)) this.from(source, add);
  }

  /** A library calls `f` in `items.map(f)` with an element, and in `stream({ onFinish: f })` with part of its result. */
  private ofCallbackParameter(fn: FunctionDef, param: Param, add: Add): void {
    const { symbols } = this.uses;
    let node: Expr | Entry | Spread | undefined = symbols.describe(fn)?.expr;
    let parent = node && symbols.parentOf(node);
    while (parent?.kind === "entry" || parent?.kind === "object") parent = symbols.parentOf((node = parent));
    if (parent?.kind !== "call" || parent.callee === node) return;
    const name = calleeName(parent);
    if (fn.params[name === "reduce" ? 1 : 0] !== param) return;
    const receiver = parent.callee.kind === "member" ? this.local(parent.callee.object) : undefined;
    if (name === "then") receiver?.each(add);
    else if (VISITS_ELEMENTS.has(name)) receiver?.each((it) => this.step(it, ELEMENT, add));
    else this.local(parent).each((it) => it.kind === "path" && this.step(it, ELEMENT, add));
  }

  private part(origin: Exclude<Origin, AccessPath>, step: Step): Origins {
    const known = memo(this.parts, origin, () => new Map<string | Call, Origins>());
    return memo(known, keyOf(step), () =>
      this.cell((add) => {
        if (step.kind === "call") this.apply(origin, step.call, add);
        else this.open(origin, step, add);
      }),
    );
  }

  private ofCallback(source: Source, add: Add): void {
    this.from(source, (local) => this.resolve(local, "untyped", (it) => it.kind === "function" && add(it)));
  }

  private apply(callee: Origin, call: Call, add: Add): void {
    if (callee.kind === "class") return add(this.uses.types.instanceOf(callee.cls));
    const fn =
      callee.kind === "function"
        ? callee.fn
        : callee.kind === "instance"
          ? this.uses.types.method(callee.cls, "__call__")?.fn
          : undefined;
    if (!fn) return;
    this.returned(fn).each((result) => {
      if (result.kind !== "path" || result.root.kind !== "parameter" || result.root.fn !== fn) return add(result);
      this.ofArgument(call, fn, result.root.param, this.along(result.steps, add));
    });
  }

  private open(origin: Exclude<Origin, AccessPath>, step: Exclude<Step, { kind: "call" }>, add: Add): void {
    const { symbols, types, contents } = this.uses;
    const name = step.kind === "field" ? step.name : undefined;
    for (const source of contents.of(origin, step)) this.from(source, add);
    if (origin.kind === "collection" && name === undefined) this.ofType(origin.element, add);
    if (origin.kind === "literal" && origin.expr.kind === "call" && name === undefined) {
      const [callback] = origin.expr.args;
      const take: Add = calleeName(origin.expr) === "map" ? add : (it) => this.step(it, ELEMENT, add);
      if (callback && callback.kind !== "spread") this.results(callback, take);
    }
    if (name === undefined) return;
    if (origin.kind === "module") this.ofTarget(symbols.exportOf(origin.module, name, "value"), add);
    if (origin.kind !== "instance" && origin.kind !== "class" && origin.kind !== "record") return;

    const type = origin.kind === "class" ? types.instanceOf(origin.cls) : origin;
    const annotation = types.fields(type).get(name);
    this.ofType(annotation, add);
    for (const { type: stored, at } of type.kind === "instance" ? contents.selfStores(type.cls, name) : []) {
      this.ofType(this.annotation({ file: at.file, type: stored }), add);
    }
    if (origin.kind === "record") for (const source of contents.callbacks(origin, name)) this.ofCallback(source, add);
    const methods = contents.methods(origin, name);
    for (const { fn, role } of methods) {
      if (role === "getter") this.returned(fn).each(add);
      else add(this.ofFunction(fn));
    }
    for (const base of methods.length === 0 && !annotation ? types.lineage(type) : []) {
      if (base.kind === "library") this.step(this.valueOfType(base), step, add);
    }
    // A dataclass or model has no constructor in the source: its fields are its keyword arguments.
    if (origin.kind === "instance" && annotation && !types.method(origin.cls, "constructor")) {
      if (types.resolve(annotation).some(({ kind }) => kind === "instance" || kind === "library")) return;
      this.uses.constructions(origin.cls).each((call) => this.step(this.keywordsOf(call), step, add));
    }
  }
}

function mayHoldCode(origin: Origin): boolean {
  if (origin.kind === "path") return false;
  return origin.kind !== "literal" || (origin.expr.kind !== "literal" && origin.expr.kind !== "template");
}
