// What each holder may contain: a provider's counts, or what some writer of a record made of them.
import type { StreamEvent } from "../../capabilities/usage-shapes.js";
import type { Span } from "../../files/source.js";
import type { Doubt } from "../../findings/finding.js";
import { memo } from "../../program/memo.js";
import { hasCounts, isAmount, isInput, isOpen, ofBuckets, sizeOf, weightsOf } from "./amount.js";
import { OBJECT, outcomes, type Result, Results, type Situation } from "./evaluate.js";
import { eventIn, eventUnder, type Knowledge, type Reading, readingsOf } from "./readings.js";
import type { Records } from "./records.js";
import { type Holder, holdersIn, operandsOf, type Summary, type Write } from "./summary.js";
import { sharedUnions } from "./unions.js";
import { thin } from "./thinning.js";

/** One record on the way from the provider. */
export interface Hop {
  readonly write: Write;
  /** The field that gets the input count, and the read that it comes from. */
  readonly path: string;
  readonly at: Span;
  readonly from: Span;
  /** Whether that count has the cache reads in it. Undefined where the record gets no input count. */
  readonly isInclusive: boolean | undefined;
}

/** One content of a holder. */
export interface Tally {
  readonly reading: Reading;
  readonly hops: readonly Hop[];
  /** A field that is not listed is absent, unless it is among the unknown ones or the tally is partial. */
  readonly fields: ReadonlyMap<string, Result>;
  readonly unknown: ReadonlySet<string>;
  readonly isPartial: boolean;
  readonly event: StreamEvent | undefined;
  readonly doubts: readonly Doubt[];
}

/** What may be supposed besides: which event this is, or that one field has no value. */
export interface Variation {
  readonly event?: StreamEvent | undefined;
  readonly missing?: { readonly path: string; readonly value: Result };
}

/** Records that are copied more often than this on the way to a reader are not followed. */
const MAX_HOPS = 4;
/** Helpers that convert and add up one record, each from the other's result, multiply what it may hold of one response. */
const MAX_CONTENTS = 4;
/** Field names that more records than this share do not tell which is meant. */
const MAX_NAMESAKES = 3;

export class Tallies {
  readonly readings: Reading[] = [];
  /** The reads of responses of which some record may hold more than is kept. */
  readonly cutShort = new Set<Span>();
  private readonly direct = new Map<Holder, Tally[]>();
  private readonly held = new Map<Holder, readonly Tally[]>();
  private readonly worked = new Map<object, Map<Holder, Map<string, unknown>>>();
  private readonly contents = new WeakMap<readonly Tally[], ReturnType<typeof contentsIn>>();
  private readonly summaries = new Map<Holder, Summary>();
  /** For the holders of one summary at a time, by what is supposed of each. */
  private settled:
    { readonly of: Summary | undefined; readonly results: Map<Holder, Map<string, Results>> } | undefined;
  private produced = new Map<Write, readonly Tally[]>();

  constructor(
    private readonly known: Knowledge,
    summaries: readonly Summary[],
    private readonly records: Records,
  ) {
    const writers = new Map<Holder, [Write, Doubt[]][]>();
    const numbers = new Map(records.all.map((write, index) => [write, index]));
    for (const summary of summaries) {
      for (const holder of summary.holders) {
        const own = summary.isDispatched ? [] : this.writersOf(holder, summary);
        const readings = readingsOf(
          known,
          holder,
          summary,
          summary.isDispatched ? [] : records.originsOf(holder),
          new Set(own.flatMap(([{ fields }]) => fields.map(({ path }) => path))),
        );
        this.readings.push(...readings);
        this.summaries.set(holder, summary);
        this.direct.set(holder, readings.map(tallyOf));
        this.held.set(holder, this.direct.get(holder) ?? []);
        writers.set(holder, own.length + readings.length > 0 || summary.isDispatched ? own : this.namesakesOf(holder));
      }
    }
    for (let hops = 0; hops < MAX_HOPS && this.readings.length > 0; hops++) {
      this.produced = new Map(records.all.map((write) => [write, this.produce(write)]));
      const unions = new Map<object | undefined, (writes: readonly Write[]) => readonly Tally[]>();
      for (const [holder, sources] of writers) {
        const at = holder.reads[0]?.at;
        const isOpen = ({ hops: [first] }: Tally): boolean => !at || !first || !records.areRivals(first.at, at);
        const unionOf = memo(unions, at && records.subclassAt(at), () =>
          sharedUnions(numbers, (write) => this.producedBy(write).filter(isOpen), cheapest),
        );
        // All the writers of one holder have the same doubts.
        const doubts = sources[0]?.[1] ?? [];
        const stored = unionOf(sources.map(([write]) => write)).map((it) =>
          doubts.length > 0 ? { ...it, doubts: [...it.doubts, ...doubts] } : it,
        );
        this.held.set(holder, distinct([...(this.direct.get(holder) ?? []), ...stored], this.cutShort));
      }
      this.settled = undefined;
      for (const at of thin(this.held, summaries)) this.cutShort.add(at);
    }
  }

  heldBy(holder: Holder): readonly Tally[] {
    return this.held.get(holder) ?? [];
  }

  producedBy(write: Write): readonly Tally[] {
    return this.produced.get(write) ?? [];
  }

  situation(holder: Holder, tally: Tally, { event, missing }: Variation = {}): Situation {
    const { shape } = tally.reading;
    const of = this.summaries.get(holder);
    if (!this.settled || this.settled.of !== of) this.settled = { of, results: new Map() };
    const gap =
      missing && `${missing.path} ${isAmount(missing.value) ? sizeOf(missing.value) : JSON.stringify(missing.value)}`;
    const results = memo(this.settled.results, holder, () => new Map<string, Results>());
    return {
      holder,
      settled: memo(
        results,
        (event ?? gap) ? `${event} ${gap} ${contentOf(tally)}` : contentOf(tally),
        () => new Results(),
      ),
      fieldOf: (other, path) => {
        if (other === holder && missing && `${path}.`.startsWith(`${missing.path}.`)) {
          return { value: path === missing.path ? missing.value : undefined };
        }
        if (other === holder) return fieldIn(tally, path);
        // Another event of the same stream, or another form of the same response, may supply the other counts.
        const alike = memo(this.contents, this.heldBy(other), () => contentsIn(this.heldBy(other)));
        const isSame = alike.keys.has(contentOf(tally));
        if (isSame && !holder.reads.some((read) => read.path === path)) return fieldIn(tally, path);
        return isSame || alike.isDirect ? { value: undefined } : undefined;
      },
      holds: (words) => {
        const events = eventIn(shape, words);
        if (events.length > 0) return event && events.includes(event);
        return this.serves(tally.reading, words);
      },
    };
  }

  /** Works a site out once for all the tallies that are alike. */
  once<Outcome>(site: object, holder: Holder, tally: Tally, compute: () => Outcome): Outcome {
    const byHolder = memo(this.worked, site, () => new Map<Holder, Map<string, unknown>>());
    return memo(
      memo(byHolder, holder, () => new Map<string, unknown>()),
      contentOf(tally),
      compute,
    ) as Outcome;
  }

  /** Whether a test of the provider's or model's name holds for a reading. */
  private serves({ shape }: Reading, words: readonly string[]): boolean | undefined {
    const { hints, table, shapes } = this.known;
    const platforms = words.flatMap((word) => hints.platformIn(word) ?? []);
    if (!shape.surface || platforms.length === 0) return undefined;
    if (platforms.includes(shape.surface.platform)) return true;
    const isAlike = (platform: string): boolean =>
      table.surfaces(platform).some((it) => it.usage.length > 0 && shapes.on(it)?.isInclusive === shape.isInclusive);
    return platforms.some(isAlike) ? undefined : false;
  }

  private writersOf(holder: Holder, summary: Summary): [Write, Doubt[]][] {
    const { facts, hints } = this.known;
    const at = holder.reads[0]?.at;
    const paths = new Set(holder.reads.map(({ path }) => path).filter((path) => hints.looseRoleOf(path)));
    const all = this.records
      .writersOf(holder)
      .filter(
        (write) =>
          !summary.writes.includes(write) ||
          holdersIn(...write.fields.map((it) => it.formula)).some((it) => it !== holder),
      )
      .filter((write) => at && facts.bearsOn(write.at, at) && write.fields.some(({ path }) => paths.has(path)));
    const adjustment = all.find(isAdjustment);
    const text = "this changes the record's counts in place, and may run first";
    const doubts: Doubt[] = adjustment ? [{ link: "flow", strength: "assumed", at: adjustment.at, text }] : [];
    return all.filter((write) => !isAdjustment(write)).map((write) => [write, doubts]);
  }

  /** With nothing known of an object, a record that has all the same counts may be the one. */
  private namesakesOf(holder: Holder): [Write, Doubt[]][] {
    const { facts, hints } = this.known;
    const at = holder.reads[0]?.at;
    const paths = [...new Set(holder.reads.map(({ path }) => path))].filter((path) => hints.looseRoleOf(path));
    const roles = paths.map((path) => hints.looseRoleOf(path));
    if (!at || !roles.includes("input") || !roles.includes("read")) return [];
    const doubt: Doubt = {
      link: "flow",
      strength: "named",
      at,
      text: "only the field names tie this record to its writer",
    };
    const namesakes = this.records.all
      .filter((write) => write.at.file.language === at.file.language && facts.bearsOn(write.at, at))
      .filter(({ fields }) => paths.every((path) => fields.some((it) => it.path === path)))
      .filter(({ fields }) => !holdersIn(...fields.map((it) => it.formula)).includes(holder));
    const places = new Set(namesakes.map((write) => `${write.at.file.path}:${write.at.start}`));
    return places.size <= MAX_NAMESAKES ? namesakes.map((write) => [write, [doubt]]) : [];
  }

  /** What a write makes of each content of the holders that it reads. */
  private produce(write: Write): Tally[] {
    const holders = holdersIn(...write.fields.map(({ formula }) => formula));
    const filled = holders.flatMap((holder) => this.heldBy(holder).flatMap((it) => this.fill(write, holder, it)));
    return distinct(filled, this.cutShort);
  }

  fill(write: Write, holder: Holder, tally: Tally): Tally[] {
    if (tally.hops.some((hop) => hop.write === write)) return [];
    const event =
      eventUnder(tally.reading.shape, write.conditions) ?? (tally.hops.length > 0 ? tally.event : undefined);
    const contents = this.once(write, holder, tally, () => contentsOf(write, this.situation(holder, tally)));
    const conventions = new Set(
      contents.flatMap(({ fields, hop }) => (isInput(fields.get(hop.path)) ? keyOf(fields.get(hop.path)) : [])),
    );
    const hedge: Doubt = {
      link: "flow",
      strength: "assumed",
      at: write.at,
      text: "what the record gets depends on a setting",
    };
    const doubts = conventions.size > 1 ? [...tally.doubts, hedge] : tally.doubts;
    return contents.map(({ hop, ...content }) => ({ ...tally, ...content, hops: [...tally.hops, hop], event, doubts }));
  }
}

type Content = Pick<Tally, "fields" | "unknown" | "isPartial">;

/** What a record may hold after a write. Costs, and sums with something unknown in them, count as unknown fields. */
function contentsOf(write: Write, situation: Situation): (Content & { hop: Hop })[] {
  const known = write.fields.filter(({ formula }) => formula.kind !== "unknown");
  const isPlain = (value: Result): boolean =>
    !isAmount(value) || (hasCounts(value) ? weightsOf(value) !== undefined : !isOpen(value));
  const found = outcomes(situation, write.conditions, (valueOf) => {
    const kept = known.map((field) => [field, valueOf(field.formula)] as const).filter(([, value]) => isPlain(value));
    const [field, value] =
      kept.find(([, it]) => isInput(it)) ?? kept.find(([, it]) => hasCounts(it) && it.cachedSource) ?? [];
    const from = hasCounts(value) ? (value.inputSource ?? value.cachedSource) : undefined;
    if (!field || !from) return [];
    const fields = new Map(kept.map(([{ path }, it]) => [path, it]));
    const unknown = new Set(write.fields.map(({ path }) => path).filter((path) => !fields.has(path)));
    return [
      {
        fields,
        unknown,
        isPartial: write.isPartial,
        hop: {
          write,
          path: field.path,
          at: field.at,
          from: from.at,
          isInclusive: isInput(value) ? value.read.size > 0 : undefined,
        },
      },
    ];
  });
  return [
    ...new Map(
      found
        .flat()
        .reverse()
        .map((it) => [countsIn(it.fields), it]),
    ).values(),
  ];
}

const keys = new WeakMap<Content["fields"], string>();

function countsIn(fields: Content["fields"]): string {
  return memo(keys, fields, () =>
    [...fields].flatMap(([path, value]) => (hasCounts(value) ? [path, keyOf(value)] : [])).join(" "),
  );
}

const contents = new WeakMap<Content["fields"], string>();

/** Equal for tallies for which every formula comes to the same. */
function contentOf({ reading, fields, unknown, isPartial }: Tally): string {
  return memo(contents, fields, () => {
    const others = [...fields].flatMap(([path, it]) =>
      hasCounts(it) ? [] : [path, isAmount(it) ? sizeOf(it) : JSON.stringify(it)],
    );
    return [reading.shape.name, countsIn(fields), ...others, ...unknown, isPartial].join(" ");
  });
}

/** What a holder is known to contain, and whether it is all straight from a provider. */
function contentsIn(tallies: readonly Tally[]): { keys: ReadonlySet<string>; isDirect: boolean } {
  const known = tallies.filter(({ doubts }) => !doubts.some((it) => it.link === "flow" && it.strength === "named"));
  return {
    keys: new Set(known.map(contentOf)),
    isDirect: known.length > 0 && known.every(({ hops }) => hops.length === 0),
  };
}

function tallyOf(reading: Reading): Tally {
  const fields = new Map<string, Result>();
  for (const { path, fact } of reading.shape.fields)
    fields.set(path, ofBuckets(fact.value.buckets, fact.value.partial ? 0.5 : 1));
  return {
    reading,
    hops: [],
    fields,
    unknown: new Set(),
    isPartial: false,
    event: reading.event,
    doubts: reading.doubts,
  };
}

function fieldIn({ fields, unknown, isPartial }: Tally, path: string): { value: Result } | undefined {
  if (fields.has(path)) return { value: fields.get(path) };
  if ([...fields.keys()].some((key) => key.startsWith(`${path}.`))) return { value: OBJECT };
  return isPartial || unknown.has(path) || unknown.has(path.split(".")[0] ?? "") ? undefined : { value: undefined };
}

/** `usage.input -= usage.cached` */
function isAdjustment({ target, fields }: Write): boolean {
  return (
    target !== undefined &&
    fields.some(({ path, formula }) => {
      const operands = operandsOf(formula);
      const own = operands.find((it) => it.path === path);
      return operands.some((it) => it.holder === own?.holder && it.path !== path);
    })
  );
}

function keyOf(value: Result): string {
  return hasCounts(value) ? Object.values(weightsOf(value) ?? {}).join() : "";
}

/** Of tallies from one read of one response with the same counts, the one with the fewest doubts and hops. */
function cheapestByResponse(tallies: readonly Tally[]): Tally[][] {
  const byReading = new Map<Span, Map<string, Map<string, Tally>>>();
  for (const tally of tallies) {
    const { at, shape, holder } = tally.reading;
    const responses = memo(byReading, at, () => new Map<string, Map<string, Tally>>());
    const seen = memo(responses, `${shape.id} ${holder.call?.start} ${tally.event}`, () => new Map<string, Tally>());
    const key = countsIn(tally.fields);
    const rival = seen.get(key);
    if (!rival || costOf(tally) < costOf(rival)) seen.set(key, tally);
  }
  return [...byReading.values()].flatMap((responses) => Array.from(responses.values(), (seen) => [...seen.values()]));
}

const costOf = ({ doubts, hops }: Tally): number => doubts.length * MAX_HOPS + hops.length;
const cheapest = (tallies: readonly Tally[]): Tally[] => cheapestByResponse(tallies).flat();

/** The same, with only a few for each response. */
function distinct(tallies: readonly Tally[], cutShort: Set<Span>): Tally[] {
  return cheapestByResponse(tallies).flatMap((own) => {
    if (own.length <= MAX_CONTENTS) return own;
    for (const { reading } of own) cutShort.add(reading.at);
    return own.sort((a, b) => costOf(a) - costOf(b)).slice(0, MAX_CONTENTS);
  });
}
