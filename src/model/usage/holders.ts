// Finds the objects from which a run reads counts.
import type { Hints } from "../../capabilities/hints.js";
import type { Expr } from "../../ir/nodes.js";
import { leaves } from "../../machine/cases.js";
import type { Machine } from "../../machine/machine.js";
import { isOp, numberOf, type Term, type Value } from "../../machine/values.js";
import { nameOf } from "../../program/arguments.js";
import { KEEPS_RECEIVER } from "../../program/containers.js";
import { memo } from "../../program/memo.js";
import { ELEMENT, type Step, valueSource } from "../../program/symbol-table.js";
import type { Holder, Subject } from "./summary.js";

const DUMPS = /^(model_dump|dict|to_dict)$/;
const COPIES = /^(vars|asdict|dict|deepcopy|structuredClone)$/;

/** A field of a holder. */
export interface Located {
  readonly holder: Holder;
  readonly path: string;
}

export class Holders {
  private readonly byTerm = new Map<Term, Holder>();
  /** The values that a holder is reached through, such as the response. */
  private readonly carriers = new Set<Term>();
  /** Reads through a copy give other terms than reads of the original. */
  private readonly members = new Map<Term, Map<string, Term>>();

  constructor(
    private readonly m: Machine,
    private readonly hints: Hints,
  ) {}

  get all(): Holder[] {
    return [...this.byTerm.values()];
  }

  /** Looks at all reads so far. An object holds counts if a name says so by itself, or two short ones do together. */
  gather(): void {
    const { m, hints } = this;
    const roles = new Map<Term, Set<string>>();
    this.byTerm.clear();
    for (const { result } of m.events.reads) {
      for (const leaf of this.armsOf(result)) {
        if (!isOp(leaf, "member")) continue;
        const [base, path] = this.split(leaf);
        const role = hints.looseRoleOf(path);
        if (!base) continue;
        const seen = memo(roles, base, () => new Set<string>());
        if (role) seen.add(role);
        if (hints.roleOf(path) || /details$/i.test(path) || (seen.has("input") && seen.size > 1)) this.add(base);
      }
    }
  }

  locate(value: Value): Located | undefined {
    const term = this.original(value);
    const own = term && this.byTerm.get(term);
    if (own) return { holder: own, path: "" };
    const [base, path] = isOp(term, "member") ? this.split(term) : [];
    const holder = base && this.byTerm.get(base);
    return holder && path !== undefined ? { holder, path } : undefined;
  }

  isCarrier(value: Value): boolean {
    const term = this.original(value);
    return term !== undefined && this.carriers.has(term);
  }

  /** Whether a value was read from a dict that a model was turned into. */
  isDumped(value: Value): boolean {
    const base = value.kind === "term" ? this.m.peek(value.args[0] ?? value) : undefined;
    return isOp(base, "call") ? DUMPS.test(base.key) : isOp(base, "member") && base !== value && this.isDumped(base);
  }

  /** What a value may be, without running anything. */
  armsOf(value: Value): Value[] {
    const known = this.m.peek(value);
    if (known.kind !== "choice") return [known];
    const found = new Set<Value>().add(known);
    const arms: Value[] = [];
    for (const each of found) {
      if (each.kind === "choice") found.add(this.m.peek(each.then)).add(this.m.peek(each.otherwise));
      else arms.push(each);
    }
    return arms;
  }

  subjectOf(given: Term): Subject {
    const steps: Step[] = [];
    let term: Term | undefined = this.original(given);
    while (term && ["member", "element", "index", "slice"].includes(term.op)) {
      const index = term.op === "index" ? numberOf(term.args[1]) : undefined;
      if (term.op === "member") steps.unshift({ kind: "field", name: term.key });
      else if (term.op !== "slice") steps.unshift(index === undefined ? ELEMENT : { kind: "element", index });
      const base: Value | undefined = term.args[0];
      const inner: Value | undefined = base && this.armsOf(base).find(({ kind }) => kind === "term");
      // A call that was entered after its result had been read is still where that result comes from.
      term = inner ? this.original(inner) : isOp(base, "call") ? base : undefined;
    }
    const node = term?.made.at as Partial<Expr> | undefined;
    const call = term?.op === "call" && node?.kind === "call" ? (node as Expr & { kind: "call" }) : undefined;
    const param = term?.fn?.params.find((it) => it === term.made.at || (term.key && nameOf(it) === term.key));
    const root = call
      ? valueSource(call)
      : term?.fn && param
        ? ({ kind: "parameter", fn: term.fn, param, steps: [] } as const)
        : term?.cls?.def;
    const site = call && (term?.made.frame.site as Partial<Expr> | undefined);
    return { root, steps, call, outerCall: site?.kind === "call" ? (site as typeof call) : undefined };
  }

  private add(base: Term): void {
    if (this.byTerm.has(base)) return;
    const outer = isOp(base, "member") ? base.args[0] : undefined;
    const beside = [...((outer && this.m.known.derived.get(outer)?.values()) ?? [])].flatMap((it) =>
      it.op === "member" ? it.key : [],
    );
    this.byTerm.set(base, { ...this.subjectOf(base), reads: [], beside, doubted: new Set(), isDumped: false });
    let term: Term | undefined = base;
    while (term && !term.cls) {
      this.carriers.add(term);
      const inner: Value | undefined = isOp(term, "member") || isOp(term, "index") ? term.args[0] : undefined;
      term = inner && this.original(inner);
    }
  }

  /** `usage.details.cached` is the path `details.cached` of `usage`. */
  private split(member: Term): [Term | undefined, string] {
    let path = member.key;
    let base = member.args[0] && this.original(member.args[0]);
    while (isOp(base, "member") && (this.hints.isGroup(base.key) || this.hints.roleOf(base.key))) {
      path = `${base.key}.${path}`;
      base = base.args[0] && this.original(base.args[0]);
    }
    return [base, path];
  }

  /** The same object before it was copied or dumped. */
  private original(value: Value): Term | undefined {
    const term = this.m.peek(value);
    if (term.kind !== "term") return undefined;
    const isCopy = term.op === "copy" || (term.op === "unknown" && term.key === "instance");
    const from =
      isCopy || (term.op === "call" && COPIES.test(term.key) && !term.receiver)
        ? term.args[0]
        : term.op === "call" && KEEPS_RECEIVER.has(term.key)
          ? term.receiver
          : undefined;
    if (from) return this.original(leaves(this.m, from, 4).find(({ kind }) => kind === "term") ?? from);
    const base = term.op === "member" && term.args[0] ? this.original(term.args[0]) : undefined;
    if (!base) return term;
    return memo(
      memo(this.members, base, () => new Map<string, Term>()),
      term.key,
      () => term,
    );
  }
}
