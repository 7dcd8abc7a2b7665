// The code that may have a part in a value: a backward slice, through variables, fields, arguments and results.
import { calleeName } from "../ir/access.js";
import type { Expr, FunctionDef, Pattern } from "../ir/nodes.js";
import { walk } from "../ir/walk.js";
import { argumentsFor } from "../program/arguments.js";
import { ADDS_ALL, ADDS_ELEMENT, VISITS_ELEMENTS } from "../program/containers.js";
import type { Facts } from "../program/facts.js";
import type { Call, Source, Variable } from "../program/symbol-table.js";

/** A value that more functions than this have a part in is too general to say anything about. */
const MAX_FUNCTIONS = 300;
/** The same for expressions. */
const MAX_NODES = 12_000;
/** A library may have thousands of examples, each of which leads into all of it. */
const MAX_EXAMPLE_NODES = 600;

export class Slice {
  /** The value may also come from callers that the project does not hold, or the search was cut short. */
  isOpen = false;
  private readonly found: Expr[] = [];
  private readonly queue: Expr[];
  private readonly seen = new Set<object>();
  private readonly changed = new Set<Variable>();
  /** Functions that were entered from a call, whose arguments are in the slice already. */
  private readonly entered = new Set<FunctionDef>();
  private readonly most: number;
  private visited = 0;
  private functions = 0;

  constructor(
    private readonly facts: Facts,
    roots: readonly (Expr | Source)[],
    /** With this, the slice is a narrow one: it ends at such calls, and takes only a callee's results and effects. */
    private readonly endsAt?: (call: Call) => boolean,
  ) {
    this.queue = [];
    const [first] = roots;
    const place = first && ("steps" in first ? (first.kind === "value" ? first.value : first.fn) : first);
    this.most = place && facts.auxiliary.has(place.file.path) ? MAX_EXAMPLE_NODES : MAX_NODES;
    for (const root of roots) {
      if ("steps" in root) this.addSource(root);
      else this.queue.push(root);
    }
  }

  /** Some of the code that has a part in the value was left out, as far as it has been followed. */
  get isCutShort(): boolean {
    return this.functions > MAX_FUNCTIONS;
  }

  /** The nearest expression in the slice that passes a test. The slice is followed only as far as needed. */
  find<Found>(test: (node: Expr) => Found | undefined | false): Found | undefined {
    for (let index = 0; ; index++) {
      while (index >= this.found.length && this.visited < this.queue.length) {
        if (this.found.length < this.most) this.visit(this.queue[this.visited++] as Expr);
        else [this.isOpen, this.visited] = [true, this.queue.length];
      }
      const node = this.found[index];
      const result = node && test(node);
      if (result || !node) return result || undefined;
    }
  }

  private readonly visit = (root: Expr): void => {
    walk([root], (node) => {
      if (!isExpression(node)) return true;
      if (!this.isNew(node)) return false;
      if (node.kind === "call" && this.endsAt?.(node)) return false;

      this.found.push(node);
      if (node.kind === "call") [...this.facts.targetsOf(node), ...this.visitorsIn(node)].forEach(this.enter);
      if (node.kind === "name" || node.kind === "member") this.addDefinitions(node);
      return node.kind !== "class";
    });
  };

  /** `turns.map(convert)`, `map(convert, turns)` */
  private visitorsIn(call: Call): FunctionDef[] {
    const [first] = VISITS_ELEMENTS.has(calleeName(call)) ? call.args : [];
    const origins = first?.kind === "name" || first?.kind === "member" ? this.facts.localOrigins(first) : [];
    return origins.flatMap((origin) => (origin.kind === "function" ? [origin.fn] : []));
  }

  private readonly enter = (fn: FunctionDef): void => {
    if (!this.isNew(fn) || !this.spend()) return;
    this.entered.add(fn);
    if (this.endsAt) {
      const { returns = [], yields = [] } = this.facts.symbols.describe(fn) ?? {};
      this.queue.push(...returns);
      for (const source of yields) this.addSource(source);
      return fn.params.forEach(({ target }) => this.addAliases(target));
    }
    walk(fn.body, (node) => {
      // A string that stands alone is a docstring.
      if (node.kind === "expr" && node.value.kind === "literal") return false;
      if (isExpression(node)) this.queue.push(node);
      return !isExpression(node);
    });
  };

  private addDefinitions(node: Expr): void {
    const { symbols, contents, types } = this.facts;
    const cls = node.kind === "member" ? contents.selfOf(node.object) : undefined;
    if (cls && node.kind === "member") {
      const instance = types.instanceOf(cls);
      for (const source of contents.of(instance, { kind: "field", name: node.name })) this.addSource(source);
      for (const { fn, role } of contents.methods(instance, node.name)) if (role === "getter") this.enter(fn);
      return contents.selfReads(cls, node.name).forEach(this.addChanges);
    }
    const target = symbols.targetOf(node);
    if (target?.kind !== "variable" || !this.isNew(target.variable)) return;
    for (const definition of target.variable.definitions) {
      const isCode = definition.kind === "value" && ["function", "class"].includes(definition.value.kind);
      if (!isCode && (definition.kind === "value" || definition.kind === "parameter")) this.addSource(definition);
    }
    this.addChangesTo(target.variable);
  }

  private addSource(source: Source): void {
    if (source.kind === "value") return void this.queue.push(source.value);
    const { fn, param } = source;
    if (!this.isNew(param)) return;
    if (param.fallback) this.queue.push(param.fallback);
    if (this.entered.has(fn) || !this.spend()) return;
    const calls = this.facts.callersOf(fn);
    this.isOpen ||= calls.length === 0;
    for (const call of calls) argumentsFor(call, fn, param, this.facts.symbols).forEach((it) => this.addSource(it));
  }

  private addChangesTo(variable: Variable | undefined): void {
    if (!variable || this.changed.has(variable)) return;
    this.changed.add(variable);
    variable.uses.forEach(this.addChanges);
  }

  /** `body["system"] = blocks`, `messages.append(reply)`, `mark(messages)`, or the same on `last = messages[-1]`. */
  private readonly addChanges = (use: Expr): void => {
    const { symbols } = this.facts;
    const parent = symbols.parentOf(use);
    switch (parent?.kind) {
      case "member":
      case "index":
      case "slice":
        return void (parent.object === use && this.addChanges(parent));
      case "cast":
      case "logical":
        return this.addChanges(parent);
      case "assign":
        return parent.target === use ? void this.queue.push(parent) : this.addAliases(parent.target);
      case "declare":
      case "each":
        return this.addAliases(parent.target);
      case "call":
        return this.addEffects(parent, use);
      default:
    }
  };

  private addEffects(call: Call, use: Expr): void {
    const { symbols } = this.facts;
    const outer = symbols.parentOf(call);
    const isStatement = (outer?.kind === "await" ? symbols.parentOf(outer) : outer)?.kind === "expr";
    if (call.callee !== use) return isStatement ? this.facts.targetsOf(call).forEach(this.enter) : undefined;
    const name = use.kind === "member" ? use.name : "";
    if (ADDS_ELEMENT.has(name) || ADDS_ALL.has(name) || name === "forEach") this.queue.push(call);
    else if (!isStatement) this.addChanges(call);
  }

  private addAliases(target: Pattern): void {
    if (target.kind === "name") this.addChangesTo(this.facts.symbols.variableOf(target));
  }

  private spend(): boolean {
    const hasRoom = ++this.functions <= MAX_FUNCTIONS;
    this.isOpen ||= !hasRoom;
    return hasRoom;
  }

  private isNew(thing: object): boolean {
    return !this.seen.has(thing) && Boolean(this.seen.add(thing));
  }
}

const STATEMENTS = new Set(
  "expr declare outer if switch while each block try return throw break continue delete".split(" "),
);

function isExpression(node: { readonly kind: string }): node is Expr {
  return !STATEMENTS.has(node.kind) && !("bindings" in node);
}
