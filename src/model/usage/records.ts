// Which of the project's records an object is: by the place that makes it, or by its declared type.
import type { Expr, ExprOf } from "../../ir/nodes.js";
import { expectedTypes } from "../../program/expected.js";
import type { Facts } from "../../program/facts.js";
import { memo } from "../../program/memo.js";
import type { Origin } from "../../program/origin.js";
import type { Source } from "../../program/symbol-table.js";
import type { Type } from "../../program/types.js";
import { operandsOf, type Subject, type Write } from "./summary.js";

/** A literal or call that makes a record, or its type. */
export type Identity = Expr | Type;

const MAX_ORIGINS = 8;

export class Records {
  private readonly identities = new Map<Write, readonly Identity[]>();
  private readonly byIdentity = new Map<Identity, Write[]>();
  /** The same, with each write also under the types that its own extends. */
  private readonly byAncestor = new Map<Identity, Write[]>();
  /** Literals that reach one reader, or that one function returns. */
  private readonly companions = new Map<Identity, Set<Identity>>();
  private readonly ancestors = new Map<Write["at"], Type[]>();
  private readonly origins = new Map<Subject, readonly Origin[]>();
  /** By depth: a literal, and the records that are spread into it. */
  private readonly spread = new Map<number, Map<Expr, readonly Identity[]>>();
  private readonly kinds = new Map<Source, readonly Identity[]>();
  private readonly lineages = new WeakMap<readonly Identity[], ReadonlySet<Identity>>();

  constructor(
    private readonly facts: Facts,
    readonly all: readonly Write[],
    readers: readonly Subject[],
  ) {
    // A literal that flows into a place of one declared type has that type.
    const arrivals = new Map<Identity, Identity[]>();
    for (const reader of readers) {
      const found = this.identitiesOf(this.originsOf(reader), 0);
      const literals = found.filter(({ kind }) => kind === "object");
      for (const it of literals) this.accompany(it, literals);
      const types = found.filter(({ kind }) => kind === "record");
      for (const it of types.length === 1 ? found : [])
        if (it.kind === "object") memo(arrivals, it, () => []).push(...types);
    }
    for (const write of all) {
      const own = [...new Set([...this.identify(write), ...((write.made && arrivals.get(write.made)) ?? [])])];
      this.identities.set(write, own);
      const { made } = write;
      const fn = made && facts.symbols.parentOf(made)?.kind === "return" ? facts.symbols.functionAt(made) : undefined;
      if (made && fn) this.accompany(made, facts.symbols.describe(fn)?.returns ?? []);
      for (const identity of own) memo(this.byIdentity, identity, () => []).push(write);
      for (const identity of this.withAncestors(own)) memo(this.byAncestor, identity, () => []).push(write);
    }
  }

  originsOf(subject: Subject): readonly Origin[] {
    const { facts } = this;
    return memo(this.origins, subject, () => {
      const { root, steps } = subject;
      if (!root) return [];
      if ("kind" in root) return facts.origins({ ...root, steps: [...root.steps, ...steps] });
      const self = facts.types.instanceOf(root);
      return steps.length === 0 ? [self] : facts.partsOf([self], steps);
    });
  }

  /** The writes that may have filled an object. */
  writersOf(subject: Subject): Write[] {
    const own = this.identitiesOf(this.originsOf(subject));
    const inherited = this.withAncestors(own).flatMap((it) => this.byIdentity.get(it) ?? []);
    return [...new Set([...own.flatMap((it) => this.byAncestor.get(it) ?? []), ...inherited])];
  }

  /** The other writes of the same record. */
  siblingsOf(write: Write): Write[] {
    const alike = [...(this.identities.get(write) ?? []), ...((write.made && this.companions.get(write.made)) ?? [])];
    const found = alike.flatMap((it) => this.byIdentity.get(it) ?? []);
    return [...new Set(found)].filter(({ at }) => at.file !== write.at.file || at.start !== write.at.start);
  }

  /** Undefined where nothing is known of the object that is written to. */
  identityOf(write: Write): readonly Identity[] | undefined {
    const own = this.identities.get(write) ?? [];
    return own.length > 0 ? own : undefined;
  }

  /** The same for any value. */
  identityAt(source: Source): readonly Identity[] | undefined {
    const { facts } = this;
    const expected = source.kind === "value" && source.steps.length === 0 ? expectedTypes(facts, source.value) : [];
    const own = [...this.identitiesOf(facts.origins(source)), ...expected];
    return own.length > 0 ? own : undefined;
  }

  /** Whether a value may be one of these records. Undefined where its origins leave that open. */
  isAmong(source: Source, records: readonly Identity[]): boolean | undefined {
    const origins = this.facts.origins(source);
    const wanted = memo(this.lineages, records, () => new Set(this.withAncestors(records)));
    // `func.sum(Row.total)` reads a column through its class.
    const own = (): Origin[] => origins.map((it) => (it.kind === "class" ? this.facts.types.instanceOf(it.cls) : it));
    const kinds = memo(this.kinds, source, () => this.withAncestors(this.identitiesOf(own())));
    if (kinds.some((it) => wanted.has(it))) return true;
    // An interface may be given any object that has its fields, and a value of many origins may well have more.
    const isOther =
      origins.length < MAX_ORIGINS && origins.every(({ kind }) => kind === "literal" || kind === "instance");
    return isOther && origins.length > 0 ? false : undefined;
  }

  /** The project's types that a record is declared to have. */
  typesOf(write: Write): Type[] {
    return (this.identities.get(write) ?? []).filter((it) => it.kind === "instance" || it.kind === "record");
  }

  /** The library names of what a record is built as, such as `openai.types.CompletionUsage`. */
  librariesOf({ made }: Write): string[] {
    const { facts } = this;
    const callee = made?.kind === "call" ? facts.symbols.targetOf(made.callee) : undefined;
    const expected = made ? expectedTypes(facts, made).flatMap((it) => (it.kind === "library" ? it.api : [])) : [];
    return callee?.kind === "external" ? [callee.api, ...expected] : expected;
  }

  /** Whether two places are in methods of classes of which no object is both, though they share a base or an interface. */
  areRivals(one: Write["at"], other: Write["at"]): boolean {
    const [mine, theirs] = [one, other].map((at) => this.ancestorsAt(at)) as [Type[], Type[]];
    const isWithin = (some: Type[], all: Type[]): boolean => some[0] !== undefined && all.includes(some[0]);
    return mine.some((it) => theirs.includes(it)) && !isWithin(mine, theirs) && !isWithin(theirs, mine);
  }

  /** The class around a place, if it has a base or an interface. Places for which this is the same have the same rivals. */
  subclassAt(at: Write["at"]): Type | undefined {
    const [own, base] = this.ancestorsAt(at);
    return base && own;
  }

  private accompany(literal: Identity, others: readonly Identity[]): void {
    const known = memo(this.companions, literal, () => new Set<Identity>());
    for (const it of others) known.add(it);
  }

  private ancestorsAt(at: Write["at"]): Type[] {
    const { symbols, types } = this.facts;
    return memo(this.ancestors, at, () => {
      const classes = [...(symbols.tableAt(at)?.classes.keys() ?? [])];
      const owner = classes.findLast(({ start, end }) => start <= at.start && at.end <= end);
      return owner ? types.lineage(types.instanceOf(owner)).filter(({ kind }) => kind !== "library") : [];
    });
  }

  private identify({ made, cls, target, fields }: Write): Identity[] {
    const { facts } = this;
    const counts = fields.filter(({ formula }) => operandsOf(formula).length > 0).map(({ path }) => path.split(".")[0]);
    // Of a union, only the member that has such fields is meant.
    const declares = (type: Identity): boolean =>
      (type.kind !== "record" && type.kind !== "instance") ||
      counts.some((it) => facts.types.fields(type).has(it ?? ""));
    if (cls) return [facts.types.instanceOf(cls)];
    if (target) {
      return this.identitiesOf(this.originsOf(target)).filter((it) => it.kind === "instance" || declares(it));
    }
    const expected = made
      ? expectedTypes(facts, made).filter(({ kind }) => kind === "record" || kind === "instance")
      : [];
    return made ? [made, ...expected.filter(declares)] : [];
  }

  private identitiesOf(origins: readonly Origin[], depth = 2): Identity[] {
    const all = origins.flatMap((origin): readonly Identity[] => {
      if (origin.kind === "keywords") return [origin.call];
      if (origin.kind === "instance" || origin.kind === "record") return [origin];
      if (origin.kind === "path") return origin.steps.at(-1)?.kind === "call" ? origin.calls.slice(-1) : [];
      return origin.kind === "literal" && origin.expr.kind === "object" ? this.withSpread(origin.expr, depth) : [];
    });
    return [...new Set(all)];
  }

  private withSpread(literal: ExprOf<"object">, depth: number): readonly Identity[] {
    const known = memo(this.spread, depth, () => new Map<Expr, readonly Identity[]>());
    return memo(known, literal, () => {
      const spread = literal.entries.flatMap((it) =>
        it.kind === "spread" && depth > 0 ? this.facts.origins(it.value) : [],
      );
      return [literal, ...this.identitiesOf(spread, depth - 1)];
    });
  }

  private withAncestors(identities: readonly Identity[]): Identity[] {
    const { types } = this.facts;
    const all = identities.flatMap((it): readonly Identity[] =>
      it.kind === "instance" || it.kind === "record" ? types.lineage(it) : [it],
    );
    return [...new Set(all)].filter(({ kind }) => kind !== "library");
  }
}
