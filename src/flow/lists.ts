// Where the items of a list come from: back through variables, fields, arguments, results, copies and conversions.
// Unlike a slice, it leaves out whatever only has a part in one item, such as the lines that a text is joined from.
import { conversationFacts } from "../capabilities/conversations.js";
import { calleeName, fieldAccess, stringIn } from "../ir/access.js";
import type { Entry, Expr, FunctionDef, Param, Spread } from "../ir/nodes.js";
import { walk } from "../ir/walk.js";
import { argumentsFor, parameterFor } from "../program/arguments.js";
import { ADDS_ALL, ADDS_ELEMENT, GIVES_ELEMENT, KEEPS_RECEIVER, VISITS_ELEMENTS } from "../program/containers.js";
import type { Facts } from "../program/facts.js";
import { memo } from "../program/memo.js";
import { keyOf, type Origin } from "../program/origin.js";
import { statementsAround } from "../program/outline.js";
import { type Call, ELEMENT, type Source, type Step, valueSource, type Variable } from "../program/symbol-table.js";

/** How deep inside other values a list is followed, and how many calls deep. */
const [MAX_PATH, MAX_CALLS] = [3, 6];

/** The calls whose results are being looked at, innermost first. */
interface Stack {
  readonly call: Call;
  readonly fn: FunctionDef;
  readonly outer: Stack | undefined;
  readonly depth: number;
}

type Owner = Extract<Origin, { kind: "instance" | "record" }>;

/** A value that is the list, or that holds it at `path`. A `use` is a place where it may be changed. */
export type ListNode = { readonly path: readonly Step[]; readonly stack: Stack | undefined } & (
  | { readonly kind: "value" | "use"; readonly at: Expr }
  | { readonly kind: "parameter"; readonly at: Param; readonly fn: FunctionDef }
  | { readonly kind: "uses"; readonly at: Expr; readonly variable: Variable }
  | { readonly kind: "owner"; readonly at: Expr; readonly owner: Owner }
);

export type Keeping = "call" | "pass" | undefined;

export interface ListEdge {
  readonly to: ListNode;
  /** The list stays here for a later `call`, as in a field, or for a later `pass` of a loop, in a local variable. */
  readonly keptFor: Keeping;
  /** The call that passes the list as an argument, where the edge leads from a function out to a caller. */
  readonly call: Call | undefined;
}

export class ListFlow {
  private readonly ids = new Map<unknown, number>();
  private readonly nodes = new Map<string, ListNode>();
  private readonly stacks = new Map<string, Stack>();
  private readonly edges = new Map<ListNode, ListEdge[]>();
  private readonly carried = new Map<Source, boolean>();
  private found: ListEdge[] = [];

  constructor(private readonly facts: Facts) {}

  nodeOf(source: Source, further: readonly Step[] = [], stack?: Stack): ListNode {
    const path = [...source.steps, ...further];
    return this.intern(
      source.kind === "value"
        ? { kind: "value", at: source.value, path, stack }
        : { kind: "parameter", at: source.param, fn: source.fn, path, stack },
    );
  }

  sourcesOf(node: ListNode): readonly ListEdge[] {
    return memo(this.edges, node, () => {
      this.found = [];
      if (node.path.length > MAX_PATH) return [];
      if (node.kind === "parameter") this.ofParameter(node.fn, node.at, node);
      else if (node.kind === "owner") this.ofField(node.owner, node);
      else if (node.kind === "uses")
        for (const at of this.facts.symbols.referencesTo(node.variable))
          this.link({ kind: "use", at, path: node.path, stack: node.stack });
      else if (node.kind === "use") this.ofUse(node.at, node);
      else this.ofValue(node.at, node);
      return this.found;
    });
  }

  private key(...parts: readonly unknown[]): string {
    return parts.map((part) => memo(this.ids, part, () => this.ids.size)).join();
  }

  private intern(node: ListNode): ListNode {
    const subject = node.kind === "owner" ? node.owner : node.kind === "uses" ? node.variable : node.at;
    return memo(this.nodes, this.key(node.kind, subject, node.stack, ...node.path.map(keyOf)), () => node);
  }

  private link(node: ListNode, keptFor?: Keeping, call?: Call): void {
    this.found.push({ to: this.intern(node), keptFor, call });
  }

  private from(source: Expr | Source, path: readonly Step[], stack: Stack | undefined, keptFor?: Keeping): void {
    this.link(this.nodeOf("steps" in source ? source : valueSource(source), path, stack), keptFor);
  }

  private entering(call: Call, fn: FunctionDef, outer: Stack | undefined): Stack | undefined {
    const depth = (outer?.depth ?? 0) + 1;
    for (let each = outer; each; each = each.outer) if (each.fn === fn) return undefined;
    if (depth > MAX_CALLS) return undefined;
    return memo(this.stacks, this.key(call, fn, outer), () => ({ call, fn, outer, depth }));
  }

  private ofValue(expr: Expr, node: ListNode): void {
    const { path, stack } = node;
    const [step, ...rest] = path;
    const same = (...values: Expr[]): void => values.forEach((value) => this.from(value, path, stack));
    const target = this.facts.symbols.targetOf(expr);
    if (target) return target.kind === "variable" ? this.ofVariable(target.variable, expr, node) : undefined;
    const access = fieldAccess(expr);
    if (access && !step && conversationFacts().turnLists.includes(access.name)) return;
    if (access) return this.ofHolder(access.object, [{ kind: "field", name: access.name }, ...path], stack);
    switch (expr.kind) {
      case "await":
      case "cast":
      case "assign":
        return same(expr.value);
      case "slice":
        return same(expr.object);
      case "conditional":
        return same(expr.then, expr.otherwise);
      case "logical":
      case "binary":
        return ["or", "??", "+", "|"].includes(expr.op) ? same(expr.left, expr.right) : undefined;
      case "index":
        return this.from(expr.object, [ELEMENT, ...path], stack);
      case "comprehension":
        return step ? undefined : same(...expr.clauses.slice(0, 1).map(({ source }) => source));
      case "list":
        return expr.items.forEach((item, index) => {
          if (item.kind === "spread") same(item.value);
          else if (step?.kind === "element" && (step.index ?? index) === index) this.from(item, rest, stack);
        });
      case "object":
        return this.ofEntries(expr.entries, node);
      case "call":
        return this.ofCall(expr, node);
      default:
    }
  }

  private ofEntries(entries: readonly (Entry | Spread)[], { path, stack }: Pick<ListNode, "path" | "stack">): void {
    const [step, ...rest] = path;
    for (const entry of step ? entries : []) {
      if (entry.kind === "spread") this.from(entry.value, path, stack);
      else if (step?.kind !== "field" || stringIn(entry.key) === step.name) this.from(entry.value, rest, stack);
    }
  }

  private ofVariable(variable: Variable, read: Expr, { path, stack }: ListNode): void {
    const { symbols } = this.facts;
    const isLocal = variable.fn !== undefined;
    const own = isLocal ? stack : undefined;
    const sources = variable.definitions.filter((it) => it.kind === "value" || it.kind === "parameter");
    // `const log = [...start]; return (text) => send(log)`: the list serves every call of the function that is returned.
    const reader = symbols.functionAt(read);
    const returns = variable.fn && reader !== variable.fn ? symbols.describe(variable.fn)?.returns : undefined;
    const isCaptured = returns?.some((it) => it.kind === "function" && it.fn === reader) === true;
    for (const source of sources) {
      const isReassigned = source !== sources[0] && source.kind === "value";
      const isElsewhere = isReassigned && symbols.functionAt(source.value) !== variable.fn;
      const isCarried = isReassigned && memo(this.carried, source, () => isInLoop(variable, source.value, sources[0]));
      // `send(log); log = log[-5:]` sends all of it, unless a loop or a later call comes round again.
      const isLater = isReassigned && isLocal && source.value.end >= read.end;
      if (!isLater || isElsewhere || isCarried)
        this.from(source, path, own, isElsewhere || isCaptured ? "call" : isCarried ? "pass" : undefined);
    }
    this.link({ kind: "uses", at: read, variable, path, stack: own }, isLocal ? undefined : "call");
  }

  /** `path` starts with a field of the object. */
  private ofHolder(object: Expr, path: readonly Step[], stack: Stack | undefined): void {
    for (const owner of this.facts.localOrigins(object)) {
      if (owner.kind === "instance" || owner.kind === "record")
        this.link({ kind: "owner", at: object, owner, path, stack: undefined });
    }
    if (!this.facts.contents.selfOf(object)) this.from(object, path, stack);
  }

  /** What any code stores in, or does to, one field of a type. */
  private ofField(owner: Owner, { at, path: [step, ...path] }: ListNode): void {
    const { symbols, contents } = this.facts;
    if (step?.kind !== "field") return;
    for (const source of contents.of(owner, step)) {
      const fn = source.kind === "value" && source.value.kind === "name" ? symbols.functionAt(source.value) : undefined;
      // An object that is given its list when it is made only carries it, as a request's record does.
      this.from(source, path, undefined, fn && symbols.describe(fn)?.role === "constructor" ? undefined : "call");
    }
    for (const { fn, role } of contents.methods(owner, step.name)) {
      if (role === "getter") for (const value of symbols.describe(fn)?.returns ?? []) this.from(value, path, undefined);
    }
    const uses = owner.kind === "instance" ? contents.selfReads(owner.cls, step.name) : [];
    const isOwner = (object: Expr | Source): boolean => this.facts.localOrigins(object).includes(owner);
    const change = String.raw`(?<!self|this)\.${step.name.replace(/\W/g, "\\$&")}${CHANGE}`;
    for (const table of symbols.tablesMentioning(step.name, at.file, change)) {
      for (const { object, value } of table.stores.get(step.name) ?? [])
        if (!contents.selfOf(object) && isOwner(object)) this.from(value, path, undefined, "call");
      for (const { at: read, object } of table.reads.get(step.name) ?? []) if (isOwner(object)) uses.push(read);
    }
    for (const use of uses) this.link({ kind: "use", at: use, path, stack: undefined }, "call");
  }

  private ofParameter(fn: FunctionDef, param: Param, { path, stack }: ListNode): void {
    const { symbols } = this.facts;
    if (param.type?.kind === "named" && /^str(ing)?$/.test(param.type.name)) return;
    let own = stack;
    while (own && own.fn !== fn) own = own.outer;
    for (const call of own ? [own.call] : this.facts.callersOf(fn)) {
      if (param.mode === "keywords") this.ofEntries(call.keywords, { path, stack: own?.outer });
      else
        for (const source of argumentsFor(call, fn, param, symbols))
          this.link(this.nodeOf(source, path, own?.outer), undefined, own ? undefined : call);
    }
  }

  private ofCall(call: Call, node: ListNode): void {
    const { symbols, types } = this.facts;
    const { path, stack } = node;
    const { callee, keywords } = call;
    const [name, args] = [calleeName(call), call.args.map((arg) => (arg.kind === "spread" ? arg.value : arg))];
    const targets = this.facts.targetsOf(call).filter((fn) => symbols.describe(fn)?.role !== "constructor");
    for (const fn of targets) {
      const inner = this.entering(call, fn, stack);
      for (const value of (inner && symbols.describe(fn)?.returns) ?? []) this.from(value, path, inner);
    }
    if (targets.length > 0) return;
    const receiver = callee.kind === "member" && !symbols.targetOf(callee) ? callee.object : undefined;
    if (GIVES_NO_LIST.test(name)) return;
    if (receiver && GIVES_ELEMENT.has(name)) return this.from(receiver, [ELEMENT, ...path], stack);
    if (receiver && (KEEPS_RECEIVER.has(name) || /^(map|flatMap|encode)$/.test(name)))
      return [receiver, ...(name === "concat" ? args : [])].forEach((each) => this.from(each, path, stack));
    for (const origin of path[0]?.kind === "field" ? this.facts.localOrigins(callee) : []) {
      const owner = origin.kind === "class" ? types.instanceOf(origin.cls) : undefined;
      if (owner) this.link({ kind: "owner", at: call, owner, path, stack: undefined });
    }
    // A library's function is taken to pass on the list that it is given, as `deepcopy` and `convertToModelMessages` do.
    const given = name === "cast" ? args[1] : args[0];
    this.ofEntries(keywords, node);
    if (given && given.kind !== "function") this.from(given, path, stack);
    // `defaultdict(lambda: deque(maxlen=20))`
    const made = given?.kind === "function" ? symbols.describe(given.fn)?.returns : undefined;
    for (const value of made ?? []) this.from(value, path.slice(1), stack);
  }

  /** `log.append(x)`, `log[:] = x`, `byChat[id] = log`, `prune(log)`, or the same under another name. */
  private ofUse(use: Expr, node: ListNode): void {
    const { symbols } = this.facts;
    const { path, stack } = node;
    const [step, ...rest] = path;
    const parent = symbols.parentOf(use);
    const alias = (pattern: Param["target"] | undefined, own: Stack | undefined): void => {
      const uses = pattern?.kind === "name" ? symbols.variableOf(pattern)?.uses : undefined;
      for (const at of uses ?? []) this.link({ kind: "use", at, path, stack: own });
    };
    const inside = (at: Expr, inner: readonly Step[]): void => this.link({ kind: "use", at, path: inner, stack });
    switch (parent?.kind) {
      case "logical":
      case "cast":
        return inside(parent, path);
      case "assign":
        return parent.target === use ? this.from(parent.value, path, stack) : alias(parent.target, stack);
      case "declare":
        return alias(parent.target, stack);
      // `return sessions.get(id)`: whoever asks for the record may change its list.
      case "return": {
        const fn = step?.kind === "field" && !stack ? symbols.functionAt(parent) : undefined;
        return (fn ? this.facts.callersOf(fn) : []).forEach((call) => inside(call, path));
      }
      case "slice": {
        const outer = symbols.parentOf(parent);
        return outer?.kind === "assign" && outer.target === parent
          ? this.from(outer.value, path, stack, "call")
          : undefined;
      }
      case "index":
      case "member": {
        const outer = symbols.parentOf(parent);
        if (parent.object !== use) return;
        if (outer?.kind === "call" && outer.callee === parent) return this.ofMethod(outer, node);
        return step && fieldAccess(parent)?.name === (step.kind === "field" ? step.name : undefined)
          ? inside(parent, rest)
          : undefined;
      }
      case "call": {
        const outer = symbols.parentOf(parent);
        if (step || (outer?.kind === "await" ? symbols.parentOf(outer) : outer)?.kind !== "expr") return;
        for (const fn of parent.callee === use ? [] : this.facts.targetsOf(parent)) {
          const inner = this.entering(parent, fn, stack);
          if (inner && inner.depth < MAX_CALLS / 2) alias(parameterFor(parent, use, fn, symbols)?.target, inner);
        }
        return;
      }
      default:
    }
  }

  private ofMethod(call: Call, node: ListNode): void {
    const { path, stack } = node;
    const [name, last] = [calleeName(call), call.args.at(-1)];
    const isElement = path[0]?.kind === "element";
    if (isElement && GIVES_ELEMENT.has(name)) this.link({ kind: "use", at: call, path: path.slice(1), stack });
    if (name === "update") this.ofEntries(call.keywords, node);
    if (!last || !(ADDS_ALL.has(name) || ADDS_ELEMENT.has(name) || name === "splice")) return;
    if (ADDS_ALL.has(name) || last.kind === "spread")
      this.from(last.kind === "spread" ? last.value : last, path, stack, this.outlasts(call) ? "call" : undefined);
    else if (isElement) this.from(last, path.slice(1), stack);
    else if (path.length === 0) this.ofItem(last, stack, 2);
  }

  /** `log.clear(); log.extend(kept)`: the list that a call adds to is a caller's, or is older than a loop's pass. */
  private outlasts(call: Call): boolean {
    const variable = call.callee.kind === "member" ? this.facts.symbols.variableOf(call.callee.object) : undefined;
    const [first] = variable?.definitions ?? [];
    return first?.kind === "parameter" || (!!variable && first?.kind === "value" && isInLoop(variable, call, first));
  }

  /** The list that a loop converts, from what it adds: `rows` for `for row in rows: out.append(convert(row))`. */
  private ofItem(item: Expr, stack: Stack | undefined, depth: number): void {
    const { symbols } = this.facts;
    walk([item], (node) => {
      if (node.kind === "index" && node.index.kind === "name") this.from(node.object, [], stack);
      for (const source of (node.kind === "name" && symbols.variableOf(node)?.definitions) || []) {
        if (source.kind === "value" && source.steps[0] === ELEMENT) this.from(source.value, [], stack);
        else if (source.kind === "value" && depth > 0) this.ofItem(source.value, stack, depth - 1);
        const callback = source.kind === "parameter" ? symbols.describe(source.fn)?.expr : undefined;
        const visit = callback && symbols.parentOf(callback);
        if (visit?.kind === "call" && visit.callee.kind === "member" && VISITS_ELEMENTS.has(visit.callee.name))
          this.from(visit.callee.object, [], stack);
      }
      return node.kind !== "function" && node.kind !== "comprehension" && node.kind !== "class";
    });
  }
}

const GIVES_NO_LIST = /^([lr]?strip|trim|replace|toString|join|format|split|str|String|int|len|range|min|max)$/;

/** What follows a field's name where code may cut or replace its list. It spares parsing the other files. */
const CHANGE = String.raw`(\s*=[^=]|\.(shift|splice|pop|popleft)\(|\[[^\]]{0,200}:)`;

/** Whether a place is in a loop that the variable's first definition stands outside of. */
function isInLoop({ fn, module }: Variable, at: Expr, first: Source | undefined): boolean {
  const born = first?.kind === "value" ? first.value.start : -1;
  let found = false;
  walk(fn?.body ?? statementsAround(module, at), (node) => {
    const holds = node.start <= at.start && at.end <= node.end;
    found ||= holds && (node.kind === "while" || node.kind === "each") && born < node.start;
    return holds;
  });
  return found;
}
