// What one module says about its own names: where each is defined and used, and what each expression is part of.
import type { Span } from "../files/source.js";
import { fieldAccess, stringIn } from "../ir/access.js";
import type {
  Binding,
  ClassDef,
  Clause,
  Entry,
  Expr,
  ExprOf,
  Field,
  FunctionDef,
  Method,
  Module,
  Param,
  Pattern,
  Spread,
  Stmt,
  TypeRef,
} from "../ir/nodes.js";
import { Nesting } from "./nesting.js";
import { keptTables } from "./watched-table.js";

export type Call = ExprOf<"call">;

/** One step from a value to a part of it, or to what calling it gives. */
export type Step =
  | { readonly kind: "field"; readonly name: string }
  | { readonly kind: "element"; readonly index?: number }
  | { readonly kind: "call"; readonly call: Call };

export const ELEMENT: Step = { kind: "element" };

/** A value that is reached from an expression or a parameter. In `const { a } = f()`, `a` is `f()` and one step. */
export type Source =
  | { readonly kind: "value"; readonly value: Expr; readonly steps: readonly Step[] }
  | { readonly kind: "parameter"; readonly fn: FunctionDef; readonly param: Param; readonly steps: readonly Step[] };

export type Definition =
  | Source
  | { readonly kind: "import"; readonly binding: Omit<Binding, "local"> }
  | { readonly kind: "self"; readonly cls: ClassDef; readonly isClass: boolean };

export interface Variable {
  readonly name: string;
  readonly module: Module;
  /** Undefined at a module's top level. */
  readonly fn: FunctionDef | undefined;
  readonly definitions: Definition[];
  uses: ExprOf<"name">[];
  type: TypeRef | undefined;
}

export interface FunctionSymbol {
  readonly fn: FunctionDef;
  readonly outer: FunctionDef | undefined;
  /** Undefined for a method. */
  readonly expr: ExprOf<"function"> | undefined;
  readonly owner: ClassDef | undefined;
  readonly role: Method["role"] | undefined;
  readonly returns: Expr[];
  readonly yields: Source[];
}

/** A read of a field. `target` is set where a pattern reads it, and `at` is then its key. */
export interface FieldRead {
  readonly at: Expr;
  readonly object: Source;
  readonly target?: Pattern;
}

export interface FieldStore {
  readonly at: Span;
  readonly object: Expr;
  readonly value: Source;
  readonly type: TypeRef | undefined;
}

export type Parent =
  | Expr
  | Stmt
  | Entry
  | Spread
  | { readonly kind: "field"; readonly field: Field; readonly cls: ClassDef }
  | { readonly kind: "clause"; readonly clause: Clause }
  /** A default, a decorator, a base class, or part of a pattern. */
  | { readonly kind: "detail" };

const DETAIL: Parent = { kind: "detail" };
const NO_STEPS: readonly Step[] = [];

export const valueSource = (value: Expr, steps: readonly Step[] = NO_STEPS): Source => ({
  kind: "value",
  value,
  steps,
});
const further = (source: Source, step: Step): Source => ({ ...source, steps: [...source.steps, step] });

interface Scope {
  readonly outer: Scope | undefined;
  readonly fn: FunctionDef | undefined;
  readonly variables: Map<string, Variable>;
  /** Python's `global` and `nonlocal`. */
  readonly borrowed: string[];
}

export class SymbolTable {
  readonly topLevel = new Map<string, Variable>();
  /** The variables that hold an import, at any depth. */
  readonly imports: Variable[] = [];
  /** Names that the module defines nowhere, such as builtins. */
  readonly free = new Map<string, ExprOf<"name">[]>();
  readonly variables = new Map<Expr | Pattern, Variable>();
  readonly parents = new Map<Expr | Entry | Spread, Parent>();
  /** Outer functions come before those inside them. */
  readonly functions = new Map<FunctionDef, FunctionSymbol>();
  readonly classes = new Map<ClassDef, ExprOf<"class">>();
  readonly reads = new Map<string, FieldRead[]>();
  readonly stores = new Map<string, FieldStore[]>();
  /** Short string literals and keys that could name a field. */
  readonly strings = new Map<string, Expr[]>();

  private readonly isPython: boolean;
  private nesting: Nesting<FunctionDef> | undefined;
  /** Names are looked up when the whole module is known, since a use may come before its declaration. */
  private readonly pending: { name: ExprOf<"name">; scope: Scope; assigned: Definition | undefined }[] = [];

  constructor(readonly module: Module) {
    this.isPython = module.file.language === "python";
    this.statements(module.body, { outer: undefined, fn: undefined, variables: this.topLevel, borrowed: [] });
    for (const { name, scope, assigned } of this.pending.splice(0)) {
      let variable: Variable | undefined;
      for (let at: Scope | undefined = scope; at && !variable; at = at.outer) variable = at.variables.get(name.id);
      if (variable) this.variables.set(name, variable);
      if (variable && assigned?.kind === "import" && !this.imports.includes(variable)) this.imports.push(variable);
      if (assigned) variable?.definitions.push(assigned);
      else if (variable) variable.uses = withItem(variable.uses, name);
      else addTo(this.free, name.id, name);
    }
  }

  /** The innermost function that holds a place. */
  functionAt(at: Span): FunctionDef | undefined {
    return (this.nesting ??= new Nesting([...this.functions.keys()])).innermostAt(at);
  }

  private declare(scope: Scope, name: string, definition: Definition | undefined): Variable {
    const { module } = this;
    let variable = scope.variables.get(name);
    if (!variable) {
      variable = { name, module, fn: scope.fn, definitions: definition ? [definition] : [], uses: [], type: undefined };
      scope.variables.set(name, variable);
    } else if (definition) variable.definitions.push(definition);
    if (definition?.kind === "import") this.imports.push(variable);
    return variable;
  }

  private inner(scope: Scope, fn: FunctionDef | undefined = scope.fn): Scope {
    return { outer: scope, fn, variables: new Map(), borrowed: [] };
  }

  private block(body: readonly Stmt[], scope: Scope): void {
    if (body.length > 0) this.statements(body, this.isPython ? scope : this.inner(scope));
  }

  private statements(body: readonly Stmt[], scope: Scope): void {
    for (const statement of body) this.statement(statement, scope);
  }

  private statement(node: Stmt, scope: Scope): void {
    switch (node.kind) {
      case "declare":
        this.expression(node.value, node, scope);
        return this.bind(node.target, node.value && valueSource(node.value), scope, true, node.type);
      case "import":
        for (const binding of node.bindings) this.declare(scope, binding.local, { kind: "import", binding });
        return;
      case "outer":
        return void scope.borrowed.push(...node.names);
      case "if":
        this.expression(node.test, node, scope);
        this.block(node.then, scope);
        return this.block(node.otherwise, scope);
      case "switch":
        this.expression(node.subject, node, scope);
        for (const { labels, body } of node.cases) {
          for (const label of labels) this.expression(label, node, scope);
          this.block(body, scope);
        }
        return;
      case "while":
        this.expression(node.test, node, scope);
        this.expression(node.update, node, scope);
        return this.block(node.body, scope);
      case "each": {
        const own = this.isPython ? scope : this.inner(scope);
        this.expression(node.source, node, scope);
        this.bind(node.target, node.overKeys ? undefined : valueSource(node.source, [ELEMENT]), own, true);
        return this.statements(node.body, own);
      }
      case "block":
        return this.block(node.body, scope);
      case "try":
        for (const body of [node.body, ...node.handlers, node.cleanup]) this.block(body, scope);
        return;
      case "return":
        if (node.value && scope.fn) this.functions.get(scope.fn)?.returns.push(node.value);
        return this.expression(node.value, node, scope);
      case "expr":
      case "throw":
        return this.expression(node.value, node, scope);
      case "delete":
        return this.expression(node.target, node, scope);
      case "break":
      case "continue":
    }
  }

  private bind(target: Pattern, source: Source | undefined, scope: Scope, declares: boolean, type?: TypeRef): void {
    switch (target.kind) {
      case "name": {
        const definition = source && (importIn(source) ?? source);
        if (!declares && (!this.isPython || scope.borrowed.includes(target.id))) {
          if (definition) this.pending.push({ name: target, scope, assigned: definition });
          return;
        }
        const variable = this.declare(scope, target.id, definition);
        variable.type ??= type;
        return void this.variables.set(target, variable);
      }
      case "member":
      case "index":
      case "slice": {
        this.children(target, scope);
        const name = fieldAccess(target)?.name;
        if (name === undefined || !source) return;
        return void addTo(this.stores, name, { at: target, object: target.object, value: source, type });
      }
      case "unpack":
        return target.items.forEach((item, index) => {
          const part = source && (index === target.restAt ? source : further(source, { kind: "element", index }));
          if (item) this.bind(item, part, scope, declares);
        });
      case "pick":
        for (const { key, target: inner } of target.entries) {
          const name = stringIn(key);
          this.expression(key, DETAIL, scope);
          if (name !== undefined && source) {
            addTo(this.reads, name, { at: key, object: source, target: inner });
          }
          const part = source && further(source, name === undefined ? ELEMENT : { kind: "field", name });
          this.bind(inner, part, scope, declares);
        }
        return target.rest && this.bind(target.rest, source, scope, declares);
      case "default":
        this.expression(target.fallback, DETAIL, scope);
        this.bind(target.target, source, scope, declares);
        if (target.target.kind === "name") this.bind(target.target, valueSource(target.fallback), scope, declares);
        return;
      case "opaque":
    }
  }

  private expression(node: Expr | Entry | Spread | undefined, parent: Parent, scope: Scope): void {
    if (!node) return;
    if (node.kind === "literal" && typeof node.value !== "boolean") {
      if (typeof node.value !== "string" || node.value.length > LONGEST_NAME) return;
      addTo(this.strings, node.value, node);
    }
    this.parents.set(node, parent);
    if (node.kind === "entry") this.expression(node.key, node, scope);
    if (node.kind === "entry" || node.kind === "spread") return this.expression(node.value, node, scope);
    const access = fieldAccess(node);
    if (access) addTo(this.reads, access.name, { at: node, object: valueSource(access.object) });
    this.children(node, scope);
  }

  private children(node: Expr, scope: Scope): void {
    const visit = (child: Expr | Entry | Spread | undefined): void => this.expression(child, node, scope);
    switch (node.kind) {
      case "name":
        return void this.pending.push({ name: node, scope, assigned: undefined });
      case "member":
        return visit(node.object);
      case "call":
        visit(node.callee);
        node.args.forEach(visit);
        return node.keywords.forEach(visit);
      case "object":
        return node.entries.forEach(visit);
      case "list":
        return node.items.forEach(visit);
      case "template":
        return node.parts.forEach(visit);
      case "opaque":
        return node.children.forEach(visit);
      case "index":
        return [node.object, node.index].forEach(visit);
      case "slice":
        return [node.object, node.from, node.to, node.step].forEach(visit);
      case "binary":
      case "logical":
        return [node.left, node.right].forEach(visit);
      case "conditional":
        return [node.test, node.then, node.otherwise].forEach(visit);
      case "yield":
        if (node.value && scope.fn) {
          this.functions.get(scope.fn)?.yields.push(valueSource(node.value, node.delegates ? [ELEMENT] : NO_STEPS));
        }
        return visit(node.value);
      case "await":
      case "cast":
      case "format":
      case "unary":
        return visit(node.value);
      case "assign":
        visit(node.value);
        this.parents.set(node.target as Expr, node);
        return this.bind(node.target, valueSource(node.value), scope, false, node.type);
      case "comprehension": {
        const own = this.inner(scope);
        for (const clause of node.clauses) {
          this.expression(clause.source, { kind: "clause", clause }, own);
          this.bind(clause.target, valueSource(clause.source, [ELEMENT]), own, true);
          for (const test of clause.tests) this.expression(test, DETAIL, own);
        }
        this.expression(node.key, DETAIL, own);
        return this.expression(node.element, node, own);
      }
      case "function":
        return this.function(node.fn, scope, node, undefined, undefined);
      case "class":
        return this.class(node, scope);
      default:
    }
  }

  private function(
    fn: FunctionDef,
    outer: Scope,
    expr: ExprOf<"function"> | undefined,
    owner: ClassDef | undefined,
    role: Method["role"] | undefined,
  ): void {
    this.functions.set(fn, { fn, outer: outer.fn, expr, owner, role, returns: [], yields: [] });
    for (const decorator of fn.decorators) this.expression(decorator, DETAIL, outer);
    const scope = this.inner(outer, fn);
    const self: Definition | undefined = owner && {
      kind: "self",
      cls: owner,
      isClass: role === "class" || role === "static",
    };
    if (!this.isPython && fn.bindsThis) this.declare(scope, "this", self ?? this.holderOf(expr));
    fn.params.forEach((param, index) => {
      this.expression(param.fallback, DETAIL, outer);
      const isSelf = this.isPython && index === 0 && self && role !== "static";
      if (isSelf && param.target.kind === "name") this.declare(scope, param.target.id, self);
      else this.bind(param.target, { kind: "parameter", fn, param, steps: NO_STEPS }, scope, true);
    });
    this.statements(fn.body, scope);
  }

  /** The object literal that has a function as its method. */
  private holderOf(expr: Expr | undefined): Source | undefined {
    const entry = expr && this.parents.get(expr);
    const holder = entry?.kind === "entry" ? this.parents.get(entry) : undefined;
    return holder?.kind === "object" ? valueSource(holder) : undefined;
  }

  private class(node: ExprOf<"class">, outer: Scope): void {
    const { cls } = node;
    this.classes.set(cls, node);
    for (const detail of [...cls.decorators, ...cls.bases]) this.expression(detail, DETAIL, outer);
    const scope = this.inner(outer);
    if (!this.isPython) this.declare(scope, "this", { kind: "self", cls, isClass: false });
    for (const field of cls.fields) this.expression(field.value, { kind: "field", field, cls }, scope);
    for (const { fn, role } of cls.methods) this.function(fn, outer, undefined, cls, role);
  }
}

const LONGEST_NAME = 60;

/** Most lists stay short, and an array that is pushed to takes room for 16 more items. */
function withItem<Item>(list: Item[], item: Item): Item[] {
  return list.length < 4 ? list.toSpliced(list.length, 0, item) : (list.push(item), list);
}

function addTo<Item>(lists: Map<string, Item[]>, key: string, item: Item): void {
  const list = lists.get(key);
  const longer = list ? withItem(list, item) : [item];
  if (longer !== list) lists.set(key, longer);
}

/** `const lib = require("lib")` and `const { a } = await import("lib")` are imports like any other. */
function importIn(source: Source): Definition | undefined {
  if (source.kind !== "value" || source.steps.length > 1) return undefined;
  const loaded = source.value.kind === "await" ? source.value.value : source.value;
  const [step] = source.steps;
  if (loaded.kind !== "import" || (step && step.kind !== "field")) return undefined;
  return { kind: "import", binding: { specifier: loaded.specifier, imported: step?.name ?? "*" } };
}

export const symbolTableOf = keptTables((module) => new SymbolTable(module));
