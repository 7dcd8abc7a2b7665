import { conventions } from "../../capabilities/directives.js";
import { cases } from "../../machine/cases.js";
import type { Machine } from "../../machine/machine.js";
import type { Condition, Item, List, Loop, Moment, Obj, Term, Value } from "../../machine/values.js";
import { isOp, object, stringOf } from "../../machine/values.js";
import type { Invocation } from "../prompts/invocations.js";
import { conditionsOf } from "./conditions.js";

export type Node = Obj | List | Term;

/** How a value is held by `parent`: as a field, as an item, or by being `same`, as a spread list is part of another. */
export interface Edge {
  readonly parent: Node;
  readonly kind: "field" | "item" | "same";
  readonly key: string;
  readonly when: readonly Condition[];
  readonly loops: readonly Loop[];
  readonly moment: Moment;
  /** An item's place in its list: a number where the list is known, or the index that the code gives. */
  readonly index?: number | Value;
}

/** From a value outwards. */
export type Route = readonly Edge[];

const ROUTES = 12;
const ROUTE_LENGTH = 12;
const VISITS = 400;
const CASES = 64;
const HOLDING = new Set([
  ...["content", "toolResult"],
  ...Object.keys(conventions.sections),
  ...conventions.envelopes,
  ...conventions.optionBags,
]);

/** Which objects and lists of a run hold which, along the fields that make up a prompt. */
export class Containment {
  readonly objects: Obj[] = [];
  /** Each request stands in the graph as an object with the fields `tools`, `system` and `messages`. */
  readonly requests = new Map<Node, Invocation>();
  private readonly parents = new Map<Value, Edge[]>();
  private readonly visited = new Set<Value>();

  constructor(private readonly m: Machine) {}

  /** Takes in all that the run has built. */
  fill(invocations: readonly Invocation[]): void {
    const { m } = this;
    for (const invocation of invocations) this.addRequest(invocation);
    const { objects, stores, appends, outputs, bindings, results } = m.events;
    for (const each of objects) this.visit(each);
    for (const { target, key, value, moment } of stores) {
      if (target.kind !== "list" && target.kind !== "term") continue;
      this.visit(target);
      const isReplacedAlready = target.kind === "list" && m.peek(key).kind === "constant";
      if (stringOf(key) !== undefined || isReplacedAlready) continue;
      const when = conditionsOf(moment);
      this.link(value, { parent: target, kind: "item", key: "", when, loops: [], moment, index: key });
    }
    for (const { target } of appends) this.visit(target);
    for (const { value } of [...outputs, ...bindings]) this.visit(m.peek(value));
    for (const { fn, value } of results) if (fn.isGenerator) this.visit(value);
    for (const { moment } of bindings) if (moment.loop?.source) this.visit(moment.loop.source);
  }

  /** Every way from a value to a request, or to something that nothing holds. */
  routes(start: Node): Route[] {
    const found: Route[] = [];
    let visits = VISITS;
    const climb = (node: Node, route: Route): void => {
      const isEnd = route.length >= ROUTE_LENGTH || this.requests.has(node);
      const edges = isEnd ? [] : this.edgesOf(node).filter((edge) => route.every((old) => old.parent !== edge.parent));
      if (edges.length === 0) found.push(route);
      for (const edge of edges) if (visits-- > 0) climb(edge.parent, [...route, edge]);
    };
    climb(start, []);
    const sent = found.filter((route) => this.requestOf(route));
    return (sent.length > 0 ? sent : found).slice(0, ROUTES);
  }

  requestOf(route: Route): Invocation | undefined {
    const last = route.at(-1);
    return last && this.requests.get(last.parent);
  }

  private edgesOf(node: Node): readonly Edge[] {
    const own = node.kind === "term" ? originOf(node) : undefined;
    return [...(this.parents.get(node) ?? []), ...(own ? [own] : [])];
  }

  private addRequest(invocation: Invocation): void {
    const { moment } = invocation;
    const parent = object(moment);
    this.requests.set(parent, invocation);
    for (const key of ["tools", "system", "messages"] as const) {
      const value = invocation[key];
      if (value) this.link(value, { parent, kind: "field", key, when: [], loops: [], moment });
    }
  }

  private link(value: Value, edge: Edge, visit = (child: Node): void => this.visit(child)): void {
    for (const { value: child, when } of cases(this.m, value, CASES)) {
      if (child.kind !== "object" && child.kind !== "list" && child.kind !== "term") continue;
      const edges = this.parents.get(child) ?? [];
      this.parents.set(child, edges);
      edges.push({ ...edge, when: [...edge.when, ...when] });
      visit(child);
    }
  }

  private visit(value: Value): void {
    if (this.visited.has(value)) return;
    this.visited.add(value);
    if (value.kind === "choice") for (const arm of [value.then, value.otherwise]) this.visit(this.m.peek(arm));
    if (value.kind === "list" && value.flavor !== "set") this.linkItems(value, value.items);
    if (value.kind === "object") {
      this.objects.push(value);
      this.linkFields(value, value);
    }
    if (value.kind !== "term") return;
    const overlay = this.m.known.overlays.get(value);
    if (overlay) this.linkFields(value, overlay);
    this.linkItems(value, this.m.known.tails.get(value)?.items.filter((entry) => entry.value !== value) ?? []);
    // A library's class keeps its arguments, and JSON text its source.
    const isKept = isOp(value, "call") ? /^[A-Z]/.test(value.key) : value.op === "copy" && value.key === "json";
    const kept = isKept ? (value.keywords && value.op === "call" ? value.keywords : value.args[0]) : undefined;
    if (kept) this.link(kept, { parent: value, kind: "same", key: "", when: [], loops: [], moment: value.made });
  }

  private linkItems(parent: Node, items: readonly Item[]): void {
    items.forEach(({ value, spread, when, loops, added }, index) => {
      // Only what was put in a list for a prompt is worth the work that it put off.
      const known = this.parents.has(parent) ? value : this.m.peek(value);
      if (known.kind === "term" && known.pending && !this.parents.has(parent)) return;
      this.link(known, { parent, kind: spread ? "same" : "item", key: "", when, loops, moment: added, index });
    });
  }

  private linkFields(parent: Node, holder: Obj, isBag = false): void {
    for (const [key, value] of holder.fields) {
      if (!isBag && !HOLDING.has(key)) continue;
      const moment = holder.writes.get(key) ?? holder.made;
      this.link(value, { parent, kind: "field", key, when: [], loops: [], moment }, (child) => {
        if (child.kind === "object" && conventions.optionBags.includes(key)) this.linkFields(child, child, true);
        this.visit(child);
      });
    }
  }
}

/** What an unknown value was taken from, where a change to the value is a change to that. */
export function originOf(term: Term): Edge | undefined {
  const [parent, index] = term.args;
  if (parent?.kind !== "term" && parent?.kind !== "list" && parent?.kind !== "object") return undefined;
  const edge = { parent, key: "", when: [], loops: [], moment: term.made };
  switch (term.op) {
    case "member":
      return { ...edge, kind: "field", key: term.key };
    case "element":
      return { ...edge, kind: "item", loops: term.loop ? [term.loop] : [] };
    case "index":
      return { ...edge, kind: "item", index };
    case "slice":
      return { ...edge, kind: "same" };
    case "copy":
      return term.key === "shallow" || term.key === "reversed" ? { ...edge, kind: "same" } : undefined;
    default:
      return undefined;
  }
}

/** The part of a route that lies within one prompt: a block, its message, and the list of messages, tools or blocks. */
export function withinPrompt(route: Route): Route {
  let isInList = false;
  const end = route.findIndex(({ kind, key }) => {
    if (kind === "same") return false;
    const leaves = kind === "item" ? isInList : key !== "content" && key !== "toolResult";
    isInList = kind === "item";
    return leaves;
  });
  return end < 0 ? route : route.slice(0, end);
}
