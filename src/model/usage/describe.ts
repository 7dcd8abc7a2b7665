// The parts of a finding that all accounting rules share: its path, its facts, and the place to change.
import { cite } from "../../capabilities/table.js";
import type { Span } from "../../files/source.js";
import type { CitedFact, Doubt, Step, Verdict } from "../../findings/finding.js";
import { contains } from "../../flow/control.js";
import { stringIn } from "../../ir/access.js";
import type { Facts } from "../../program/facts.js";
import { memo } from "../../program/memo.js";
import type { Amount } from "./amount.js";
import type { Supply, WorkedFigure } from "./index.js";
import { fieldFor, type Knowledge, type Reading } from "./readings.js";
import type { Holder, Write, WrittenField } from "./summary.js";
import type { Hop, Tally } from "./tallies.js";

/** The provider's name for the input count, as this code reads it. */
export function inputName({ reading }: Tally): string {
  const inputs = reading.shape.fields.filter(({ role }) => role === "input").map(({ path }) => path);
  return (
    reading.holder.reads.find(({ path }) => inputs.includes(path))?.path ??
    fieldFor(reading, "input")?.path ??
    "the input count"
  );
}

/** From the provider's count, through the records that hold it, to the read of the last one. */
export function stepsTo(tally: Tally, read?: Span): Step[] {
  const { hops, reading } = tally;
  const meaning = reading.shape.isInclusive ? "includes" : "leaves out";
  const first = { at: hops[0]?.from ?? read ?? reading.at, label: `${inputName(tally)} ${meaning} the cached tokens` };
  return [first, ...hops.map(({ at, path }) => ({ at, label: `it is stored in ${path}` }))];
}

export function factsOf({ reading }: Tally): CitedFact[] {
  return (["input", "read"] as const).flatMap((role) => {
    const field = fieldFor(reading, role);
    return field ? [cite(field.fact)] : [];
  });
}

/** Where a count is handed to shared code, the mistake is the caller's. */
export function placeOf(facts: Facts, { at, from }: Pick<Hop, "at" | "from">): Span {
  return at.file === from.file && outermost(facts, at) === outermost(facts, from) ? at : from;
}

/** Code that takes the count by its format's own name converts that format, so the mistake is not its caller's. */
export function conversionIn(known: Knowledge, { at }: Hop): Span | undefined {
  return known.shapes.all
    .filter(({ isInclusive }) => isInclusive)
    .flatMap(({ fields, telling = [] }) =>
      fields.filter(({ role, path }) => role === "input" && telling.includes(path)),
    )
    .flatMap(({ path }) => known.facts.symbols.tableAt(at)?.reads.get(path) ?? [])
    .find((read) => contains(at, read.at))?.at;
}

/** Where a field's value is worked out: `fresh = usage.prompt_tokens` for `{ uncached_tokens: fresh }`. */
export function definitionOf({ symbols }: Facts, { made }: Write, { path, at }: WrittenField): Span {
  const entries = made?.kind === "object" ? made.entries : made?.kind === "call" ? made.keywords : [];
  const given = entries.find((it) => it.kind === "entry" && stringIn(it.key) === path)?.value;
  const last = given && symbols.variableOf(given)?.definitions.at(-1);
  return last?.kind === "value" ? last.value : at;
}

/** Where the counts go into a record, in the innermost function that both reads them and fills it, by itself or by calls. */
export function handoverOf(facts: Facts, { write, at, from }: Hop, { reads }: Holder): Span {
  const toRead = [from, ...(reads.find((it) => it.at === from)?.stack ?? [])];
  const functions = toRead.map((it) => outermost(facts, it));
  const place = [at, ...write.stack].find((it) => functions.includes(outermost(facts, it))) ?? from;
  return place !== at && contains(place, from) ? from : place;
}

export function outermost({ symbols }: Facts, at: Span): object {
  let fn = symbols.functionAt(at);
  for (let outer = fn && symbols.describe(fn)?.outer; outer; outer = symbols.describe(outer)?.outer) fn = outer;
  return fn ?? at.file;
}

export function keyOf({ file, start, end }: Span): string {
  return `${file.path}:${start}:${end}`;
}

/** The code that handles one format from one vendor's SDK: the class that a place is in, or else its module. */
export function adapterOf({ symbols }: Facts, { shape, vendor }: Reading, at: Span): string {
  const classes = [...(symbols.tableAt(at)?.classes.keys() ?? [])];
  return `${shape.id} ${vendor} ${at.file.path}:${classes.find((it) => contains(it, at))?.start ?? ""}`;
}

/**
 * What one adapter gets wrong of one provider's cached tokens, in one way, is one mistake, in however many of its
 * methods and whatever comes of it. A cost formula that stands apart from the reading of the counts has its own repair.
 */
export function causeOf(
  facts: Facts,
  way: "left out" | "unpriced" | "overlap" | "null",
  { reading }: Pick<Tally, "reading">,
  at: Span,
): string {
  // A module's classes fill one record by one convention.
  if (way === "overlap") return `${way} ${reading.shape.surface?.platform ?? reading.shape.id} ${at.file.path}`;
  const fn = outermost(facts, at);
  if (way === "unpriced" && !reading.holder.reads.some((read) => outermost(facts, read.at) === fn))
    return `${way} ${reading.shape.id} ${at.file.path}:${(fn as Partial<Span>).start}`;
  return `${way === "null" ? way : "left out"} ${adapterOf(facts, reading, at)}`;
}

/** Only one finding of a cause is reported, so each one's path ends with the other functions that need its repair. */
export function withCopies(facts: Facts, found: Iterable<Verdict>): Verdict[] {
  const verdicts = [...found];
  const copies = new Map<string, Map<object, Span>>();
  const groupOf = ({ cause, kind, doubts = [], primary }: Verdict): Map<object, Span> =>
    memo(copies, `${cause ?? keyOf(primary.at)} ${kind} ${doubts.length}`, () => new Map<object, Span>());
  for (const verdict of verdicts) {
    const { at } = verdict.primary;
    if (facts.standingOf(at) === "live") memo(groupOf(verdict), outermost(facts, at), () => at);
  }
  return verdicts.map((verdict) => {
    const shown = [verdict.primary, ...verdict.path].map(({ at }) => outermost(facts, at));
    const others = [...groupOf(verdict)]
      .flatMap(([fn, at]) => (shown.includes(fn) ? [] : at))
      .sort((a, b) => a.start - b.start);
    return { ...verdict, path: [...verdict.path, ...others.map((at) => ({ at, label: "the same mistake again" }))] };
  });
}

/** A test of whether a supply is one of these. There may be tens of thousands. */
export function among(supplies: readonly Supply[]): (supply: Pick<Supply, "holder" | "tally">) => boolean {
  const holders = new Map<Tally, Set<Supply["holder"]>>();
  for (const { holder, tally } of supplies) memo(holders, tally, () => new Set<Supply["holder"]>()).add(holder);
  return ({ holder, tally }) => holders.get(tally)?.has(holder) === true;
}

/** A figure that some supply makes wrong. */
export interface Fault<Kind> extends WorkedFigure {
  readonly kind: Kind;
  readonly amount: Amount;
  /** The operation that is wrong. */
  readonly at: Span;
  /** The same, unless it is right for other supplies: then it is where this one was converted. */
  readonly primary: Span;
  readonly isSuppliers: boolean;
  readonly doubts: readonly Doubt[];
}

/**
 * Judges each figure by a rule's test, which gives the kind of fault, `false` for a right amount, and undefined for one
 * that is not its concern. With `suits`, another supply's fault of some other kind shows the figure to be right in this.
 */
export function faultsIn<Kind extends string>(
  facts: Facts,
  figures: readonly WorkedFigure[],
  placeIn: (amount: Amount) => Span | undefined,
  test: (amount: Amount, worked: WorkedFigure) => Kind | false | undefined,
  suits: (kind: Kind, other: Kind) => boolean = () => false,
): Fault<Kind>[] {
  const judged = figures.map((worked) => ({
    worked,
    verdicts: worked.amounts.flatMap((amount) => {
      const kind = test(amount, worked);
      return kind === undefined ? [] : [{ amount, kind, at: placeIn(amount) ?? worked.figure.at }];
    }),
  }));
  const kinds = new Map<string, Set<Kind | false>>();
  const kindsAt = (at: Span, { tally }: WorkedFigure): Set<Kind | false> =>
    memo(kinds, `${keyOf(at)} ${tally.reading.shape.id}`, () => new Set<Kind | false>());
  for (const { worked, verdicts } of judged)
    for (const { amount, at, kind } of verdicts) if (amount.meeting) kindsAt(at, worked).add(kind);
  const right = new Map<Kind, Set<string>>();
  const placesRightIn = (kind: Kind): Set<string> =>
    new Set(
      judged
        .filter(({ verdicts }) => verdicts.every((it) => !it.kind || suits(kind, it.kind)))
        .flatMap(({ verdicts }) => verdicts.map(({ at }) => keyOf(at))),
    );
  return judged.flatMap(({ worked, verdicts }) => {
    // Where a term is optional, as with a model that has no cached rate, the outcomes that have it say most, if they agree.
    const agreed = verdicts.filter(({ amount, at }) => amount.meeting && kindsAt(at, worked).size === 1);
    const wrong = [...agreed, ...verdicts].find(({ kind }) => kind);
    if (!wrong?.kind) return [];
    const { amount, kind, at } = wrong;
    const [hop] = worked.tally.hops;
    const isSuppliers = memo(right, kind, () => placesRightIn(kind)).has(keyOf(at));
    const primary = !isSuppliers ? at : placeOf(facts, hop ?? { at, from: amount.inputSource?.at ?? at });
    const isHedged = (verdicts.some((it) => !it.kind) && !isOneConvention(worked)) || isDispatched(worked);
    const hedge: Doubt = { link: "flow", strength: "assumed", at, text: "a setting decides this, and may rule it out" };
    return [
      {
        ...worked,
        kind,
        amount,
        at,
        primary,
        isSuppliers,
        doubts: [...worked.tally.doubts, ...(isHedged ? [hedge] : [])],
      },
    ];
  });
}

/** A record from any of several providers, under a test that may well ask which it is from. */
function isDispatched({ tally, isChosen }: WorkedFigure): boolean {
  return tally.hops.length > 0 && isChosen;
}

/** A framework's count means the same for every provider, so no setting can make two ways of adding it both right. */
function isOneConvention({ tally: { reading, hops } }: Supply): boolean {
  return reading.basis === "library" && !reading.shape.surface && hops.length === 0;
}
