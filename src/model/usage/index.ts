// Token accounting as the rules read it: each figure, record and update, worked out for each count that may reach it.
import { Hints } from "../../capabilities/hints.js";
import type { Libraries } from "../../capabilities/libraries.js";
import type { Table } from "../../capabilities/types.js";
import { UsageShapes } from "../../capabilities/usage-shapes.js";
import type { Span } from "../../files/source.js";
import type { Doubt } from "../../findings/finding.js";
import { Exchanges } from "../../flow/exchange.js";
import { attempt } from "../../program/effort.js";
import { memo } from "../../program/memo.js";
import type { Program } from "../../program/program.js";
import { type Amount, hasCounts, isOnly } from "./amount.js";
import { cachingDoubts } from "./caching.js";
import { adapterOf } from "./describe.js";
import { outcomes, type Result } from "./evaluate.js";
import { type Format, formatOf } from "./formats.js";
import { Readers } from "./readers.js";
import { has, type Knowledge, type Reading } from "./readings.js";
import { Records } from "./records.js";
import {
  type Figure,
  type Formula,
  type Holder,
  holdersIn,
  isDenial,
  namesTestedIn,
  operandsOf,
  type Summary,
  type Write,
} from "./summary.js";
import { Survey } from "./survey.js";
import { type Hop, Tallies, type Tally, type Variation } from "./tallies.js";

/** One content of one holder that a site reads. */
export interface Supply {
  readonly summary: Summary;
  readonly holder: Holder;
  readonly tally: Tally;
}

export interface WorkedFigure extends Supply {
  readonly figure: Figure;
  /** One for each way that the settings may be. */
  readonly amounts: readonly Amount[];
  /** It is worked out only where some name is one of a few, and nothing tells whether it is. */
  readonly isChosen: boolean;
}

export interface FilledRecord extends Supply {
  readonly write: Write;
  /** What the record then holds. */
  readonly result: Tally;
}

export class Usage {
  readonly records: Records;
  readonly tallies: Tallies;
  readonly readers: Readers;
  readonly figures: readonly WorkedFigure[];
  readonly filled: readonly FilledRecord[];
  private readonly caching = new Map<Reading, Doubt[] | undefined>();
  private readonly siblings = new Map<Write, Tally[]>();
  private readonly countingAdapters: ReadonlySet<string>;
  private readonly byAdapter = new Map<string, FilledRecord[]>();
  private readonly formats = new Map<Write, Format | undefined>();

  constructor(
    readonly known: Knowledge,
    readonly summaries: readonly Summary[],
  ) {
    this.records = new Records(
      known.facts,
      summaries.flatMap(({ writes }) => writes),
      summaries.flatMap(({ holders }) => holders),
    );
    this.tallies = new Tallies(known, summaries, this.records);
    // With no request behind it, an object in a provider's format may be one that an adapter of the project made.
    const isProviders = (it: Reading): boolean =>
      !this.mayBeOwnRecord(it) && (it.basis === "library" || it.exchange.isSent || !it.shape.isInclusive);
    const ofProviders = this.readings.filter(isProviders).flatMap(({ holder }) => holder.reads);
    const readsHits = ({ holder, shape }: Reading): boolean =>
      holder.reads.some(({ path }) => known.hints.roleOf(path) === "read" && has(shape, path));
    this.countingAdapters = new Set(this.readings.filter(readsHits).map((it) => this.adapterOf(it)));
    this.readers = new Readers(known, this.records, new Set(ofProviders.map(({ at }) => at)));
    // A mere copy of a count matters as a field of a record, which `filled` has.
    const isTelling = ({ formula, against, names }: Figure): boolean =>
      operandsOf(formula).length > 1 ||
      formula.kind === "operation" ||
      against !== undefined ||
      names.some((it) => known.hints.contextSize.test(it));
    this.figures = summaries.flatMap((summary) =>
      summary.figures.filter(isTelling).flatMap((figure) =>
        this.supplies(summary, figure.formula).flatMap((supply) => {
          const worked = this.tallies.once(figure, supply.holder, supply.tally, () => this.work(supply, figure));
          return worked.amounts.length > 0 ? [{ ...supply, figure, ...worked }] : [];
        }),
      ),
    );
    this.filled = summaries.flatMap((summary) =>
      summary.writes.flatMap((write) =>
        this.supplies(summary, ...write.fields.map(({ formula }) => formula)).flatMap((supply) =>
          this.tallies.fill(write, supply.holder, supply.tally).map((result) => ({ ...supply, write, result })),
        ),
      ),
    );
    for (const it of this.filled)
      if (it.tally.hops.length === 0) memo(this.byAdapter, this.adapterOf(it.tally.reading), () => []).push(it);
  }

  get readings(): readonly Reading[] {
    return this.tallies.readings;
  }

  supplies(summary: Summary, ...formulas: readonly Formula[]): Supply[] {
    // A record that breaks its own format is the mistake, and what becomes of its counts is only the effect.
    const isBroken = ({ write, isInclusive }: Hop): boolean => {
      const format = this.formatOf(write);
      return format?.isProved === true && format.shape.isInclusive === !isInclusive;
    };
    return holdersIn(...formulas).flatMap((holder) =>
      this.tallies.heldBy(holder).flatMap((tally) => (tally.hops.some(isBroken) ? [] : [{ summary, holder, tally }])),
    );
  }

  /** What a site's formula may come to. Empty where the site does not run for this supply. */
  values({ holder, tally }: Supply, site: Pick<Figure, "formula" | "conditions">, variation?: Variation): Result[] {
    return outcomes(this.tallies.situation(holder, tally, variation), site.conditions, (valueOf) =>
      valueOf(site.formula),
    );
  }

  /** The doubts that the request behind a supply can have cached tokens; undefined where it cannot. */
  cachingOf({
    holder,
    tally: { reading },
  }: Pick<Supply, "holder"> & { tally: Pick<Tally, "reading"> }): Doubt[] | undefined {
    const doubts = memo(this.caching, reading, () => cachingDoubts(this.known, reading, this.isReported(reading)));
    // A shared wrapper may cache for one of its callers and not for this one.
    const { exchange, shape } = reading;
    const isOwn = (it: Holder["call"]): boolean => it !== undefined && this.known.facts.targetsOf(it).length > 0;
    const call = holder === reading.holder ? [holder.call, holder.outerCall].find(isOwn) : holder.call;
    const isWrapped = holder !== reading.holder || (shape.isInclusive && call !== undefined);
    if (doubts?.length !== 0 || !isWrapped) return doubts;
    // Where only a marked text is cached, a caller's long text may well be another.
    const isSmall = shape.isInclusive
      ? call && exchange.isShortAndSingleAt(call)
      : exchange.isSingleTurn || (call && exchange.calls.passesSingleTurn(call));
    const text = "this call sends no history, and may have nothing that is long enough to cache";
    return isSmall ? [{ link: "loss", strength: "assumed", at: call ?? reading.at, text }] : doubts;
  }

  /** Whether the adapter reads this format's cached count on some path, as with a stream, and so expects its server to send one. */
  isReported(reading: Reading): boolean {
    const { shape, exchange, posts } = reading;
    const adapter = this.adapterOf(reading);
    // Many servers speak Chat Completions, so there the adapter must send the request itself to have only one.
    const isOwn = (call: Span): boolean => adapterOf(this.known.facts, reading, call) === adapter;
    const isOneServer =
      shape.surface?.format !== "openai-chat" || [...exchange.requests.map(({ call }) => call), ...posts].some(isOwn);
    return isOneServer && this.countingAdapters.has(adapter);
  }

  /** Where the adapter fills a field with the cache reads on another path, as for a stream. */
  twinOf({ tally }: FilledRecord, path: string): Span | undefined {
    const twins = tally.hops.length === 0 ? this.byAdapter.get(this.adapterOf(tally.reading)) : undefined;
    const twin = twins?.find(({ result }) => isOnly("read", result.fields.get(path)));
    return twin?.write.fields.find((it) => it.path === path)?.at;
  }

  private adapterOf(reading: Reading): string {
    return adapterOf(this.known.facts, reading, reading.at);
  }

  /** `cachingOf` for a record. An adapter that answers in a standard format passes on its callers' markers too. */
  cachingIn(filled: FilledRecord): Doubt[] | undefined {
    const { write, result, tally } = filled;
    const doubts = this.cachingOf(filled);
    if (doubts?.length === 0 || !this.formatOf(write)?.isProved) return doubts;
    const { shape, exchange } = tally.reading;
    const hasReads = [...result.fields.values()].some((it) => isOnly("read", it));
    const isMarked = doubts !== undefined && !shape.isInclusive && !exchange.isSent && exchange.marker !== undefined;
    const isExpected =
      exchange.requests.length === 0 ? hasReads || isMarked : !doubts && !shape.isInclusive && exchange.isRelayed;
    return isExpected ? [] : doubts;
  }

  private work(supply: Supply, figure: Figure): Pick<WorkedFigure, "amounts" | "isChosen"> {
    const situation = this.tallies.situation(supply.holder, supply.tally);
    // A platform's name that is left undecided is that of one which counts as this supply's does.
    const isOpen = (words: readonly string[]): boolean =>
      situation.holds(words) === undefined &&
      !(supply.tally.reading.shape.surface && words.some((word) => this.known.hints.platformIn(word)));
    const amounts = this.values(supply, figure).filter(hasCounts);
    // `if (status === "error") return` lets all other names through. Only the else of a convention may add or subtract.
    const tests = figure.conditions.filter((it) => !isDenial(it) || amounts.some(({ cachedSource: cached }) => cached));
    return { amounts, isChosen: tests.flatMap(namesTestedIn).some(isOpen) };
  }

  /** Code that works with the cached tokens expects some, unless its request is in sight and would need a marker. */
  expectationOf(supply: Pick<Supply, "holder" | "tally">): Doubt[] | undefined {
    const { shape, exchange } = supply.tally.reading;
    return !shape.isInclusive && exchange.requests.length > 0 ? this.cachingOf(supply) : [];
  }

  /** Where the same place may also hold a record of the project's own, it may well have other fields than the provider's. */
  mayBeOwnRecord({ holder }: Reading): boolean {
    return this.tallies.heldBy(holder).some(({ hops }) => hops.length > 0);
  }

  /** What the other writers of a record make it hold. */
  besides(write: Write): Tally[] {
    const { facts } = this.known;
    return memo(this.siblings, write, () =>
      this.records
        .siblingsOf(write)
        .filter(({ at }) => facts.bearsOn(at, write.at))
        .flatMap((it) => {
          // Many responses arrive at a later record with the same content, and one of them shows that.
          const seen = new Set<Tally["fields"]>();
          const isNew = ({ fields }: Tally): boolean => !seen.has(fields) && Boolean(seen.add(fields));
          return this.tallies.producedBy(it).filter((tally) => tally.hops.length === 1 || isNew(tally));
        }),
    );
  }

  formatOf(write: Write): Format | undefined {
    return memo(this.formats, write, () => formatOf(this.known, this.records, write));
  }
}

const shapesByTable = new WeakMap<Table, UsageShapes>();

/** `only` is the one file whose findings are wanted. The counts in it may come from anywhere. */
export function usageOf(program: Program, table: Table, libraries: Libraries, only: string | undefined): () => Usage {
  const hints = new Hints();
  const shapes = memo(shapesByTable, table, () => new UsageShapes(table));
  const survey = new Survey(program, libraries, hints);
  return program.answers.derived<void, Usage>(() => {
    const isWanted = only === undefined || /token|usage|cache|cost|price/i.test(program.project.read(only)?.text ?? "");
    const summaries = isWanted ? survey.summaries() : [];
    const { facts } = program;
    const known = { program, facts, exchanges: new Exchanges(facts, libraries), table, libraries, shapes, hints };
    const giveUp = (reason: string): void => program.project.skip({ path: ".", reason: `token counts: ${reason}` });
    return attempt(() => new Usage(known, summaries), giveUp) ?? new Usage(known, []);
  });
}
