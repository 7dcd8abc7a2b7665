import { Libraries } from "../capabilities/libraries.js";
import type { Table } from "../capabilities/table.js";
import { spells } from "../files/search.js";
import type { SourceFile, Span } from "../files/source.js";
import { calleeName } from "../ir/access.js";
import type { Value } from "../machine/values.js";
import type { Expr, FunctionDef, Module } from "../ir/nodes.js";
import { type Usage, usageOf } from "./usage/index.js";
import { sameItems } from "../program/answers.js";
import { memo } from "../program/memo.js";
import type { Program } from "../program/program.js";
import type { Collector, Context, Run, Start } from "./collector.js";
import type { Entry, Route } from "../machine/entries.js";
import { attemptAt, entriesAt, runEntry, seedOffsets } from "../machine/entries.js";
import { LIMITS } from "../machine/limits.js";
import type { Focus } from "../machine/machine.js";
import { Machine, World } from "../machine/machine.js";
import { invocationFinder } from "./prompts/invocations.js";
import type { Sites } from "./sites.js";
import { Repairs } from "./repairs.js";
import { collectorsFor } from "./sites.js";

/**
 * The budget for going up from one site. A function's callers share what is left of it, so a chain of wrappers costs
 * nothing however long it is, and a search that has fanned out to this many routes goes no further.
 */
const ROUTES = 32;
const EXAMPLES = /^(examples?|samples?|cookbook|docs)\//;

export interface AnalysisOptions {
  readonly libraries?: Libraries;
  /** Start only from the sites in this file. */
  readonly only?: string;
  readonly onProgress?: (done: number, total: number) => void;
}

interface Observation {
  /** By collector. */
  readonly seen: readonly unknown[];
  readonly widened: readonly FunctionDef[];
  /** The functions that the run went into. */
  readonly entered: ReadonlySet<FunctionDef>;
  /** It came from a caller and used up its steps, so another route through that caller would get no further. */
  readonly isSpent: boolean;
  /** The names of the calls that it made without putting any off. A route toward one of them would change nothing. */
  readonly called: ReadonlySet<string>;
}

export function analyze(program: Program, table: Table, options: AnalysisOptions = {}): Sites {
  return new Analysis(program, table, options).sites();
}

/**
 * Screens every file for sites, interprets the functions that hold them, and widens to callers where asked. Runs share
 * no values, so each depends only on what it asks of the program: after `program.refresh()`, the others are kept.
 */
export class Analysis {
  /** The same object for as long as no edit has touched a run. */
  readonly sites: (key: void) => Sites;
  private readonly context: Context;
  private readonly usage: () => Usage;
  private readonly collectors: readonly Collector<unknown, object>[];
  private readonly seeds: readonly RegExp[];
  private readonly follows: Matcher;
  private readonly watches: Matcher;
  /** Where each collector's seeds match in a file. */
  private readonly offsets = new WeakMap<SourceFile, readonly (readonly number[])[]>();
  /** Equal entries are one object, under which their observation is kept. */
  private readonly entries = new WeakMap<Module, Map<string, Entry>>();
  private readonly entriesIn: (path: string) => readonly Entry[];
  private readonly callers = new WeakMap<FunctionDef, (route: string) => readonly Entry[]>();
  private readonly observationOf: (entry: Entry) => Observation | undefined;

  constructor(
    program: Program,
    table: Table,
    private readonly options: AnalysisOptions = {},
  ) {
    this.context = { program, table, libraries: options.libraries ?? new Libraries() };
    this.usage = usageOf(program, table, this.context.libraries, options.only);
    this.collectors = collectorsFor(this.context);
    this.seeds = this.collectors.map(({ seeds }) => new RegExp(seeds.source, `${seeds.flags.replace("g", "")}g`));
    this.follows = matcher(this.collectors.map(({ follows }) => follows));
    this.watches = matcher(this.collectors.map(({ watches }) => watches));
    this.entriesIn = program.answers.derived((path: string) => this.findEntries(path), sameItems);
    this.observationOf = program.answers.about((entry: Entry) => this.run(entry));
    this.sites = program.answers.derived<void, Sites>(() => this.combine(...this.observeAll()));
  }

  private combine(observations: readonly Observation[], unwidened: readonly Span[]): Sites {
    const { usage, context } = this;
    const found = {
      table: context.table,
      repairs: new Repairs(context.program),
      unwidened,
      // Accounting is worked out when a rule first asks for it.
      get usage() {
        return usage();
      },
    };
    for (const [index, collector] of this.collectors.entries()) {
      const seen = observations.map((observation) => observation.seen[index]);
      Object.assign(found, collector.combine(seen, found));
    }
    return found as Sites;
  }

  /** Goes up one caller at a time. The callers of a function run once in each round, for all runs that asked. */
  private observeAll(): [observations: Observation[], unwidened: Span[]] {
    const { only, onProgress } = this.options;
    const paths = only === undefined ? this.context.program.project.sources : [only];
    const observations: Observation[] = [];
    const served = new Map<FunctionDef, Set<string>>();
    const runsOf = new Map<FunctionDef, Observation[]>();
    let entries = paths.flatMap((path) => this.entriesIn(path));
    let done = 0;
    const routes = new Map<object, number>();
    const unwidened = new Set<FunctionDef>();
    for (let distance = 1; entries.length > 0; distance++) {
      const total = done + entries.length;
      const asked = new Map<FunctionDef, { toward: Set<string>; routes: number }>();
      for (const entry of entries) {
        const observation = this.observationOf(entry);
        if (observation) observations.push(observation);
        if (observation && entry.routine) memo(runsOf, entry.routine.fn, () => []).push(observation);
        for (const fn of observation?.widened ?? []) {
          const ask = memo(asked, fn, () => ({ toward: new Set<string>(), routes: Infinity }));
          for (const name of entry.route.toward) ask.toward.add(name);
          ask.routes = Math.min(ask.routes, distance === 1 ? 1 : (routes.get(entry.routine ?? entry) ?? 1));
        }
        onProgress?.(++done, total);
      }

      const callers = [...asked].flatMap(([fn, { toward, routes: sofar }]) => {
        const earlier = served.get(fn);
        if (earlier && [...toward].every((name) => earlier.has(name))) return [];
        if (sofar > ROUTES || distance > LIMITS.callDepth) {
          if (!earlier && this.context.program.callersOf(fn).length > 0) unwidened.add(fn);
          return [];
        }
        served.set(fn, new Set([...(earlier ?? []), ...toward]));
        const all = this.callersOf(fn, distance, [...toward].sort());
        for (const it of all) routes.set(it.routine ?? it, sofar * all.length);
        // A caller that has been through the function already would only show the same again.
        return all.filter(
          ({ routine }) =>
            !routine ||
            !runsOf
              .get(routine.fn)
              ?.some(({ entered, isSpent, called }) => isSpent || entered.has(fn) || called.has(fn.name)),
        );
      });
      entries = this.oneForEach(callers);
    }
    return [observations, [...unwidened].filter((fn) => !served.has(fn))];
  }

  /** A function that calls several of the sites runs once, toward all of them. */
  private oneForEach(callers: readonly Entry[]): Entry[] {
    const merged = new Map<object, Entry>();
    const union = (some: readonly string[], more: readonly string[]): string[] =>
      [...new Set([...some, ...more])].sort();
    for (const entry of callers) {
      const { distance, callees, toward } = entry.route;
      const place = entry.routine ?? entry;
      const other = merged.get(place)?.route;
      const route = other && { distance, callees: union(callees, other.callees), toward: union(toward, other.toward) };
      merged.set(place, route ? this.interned({ ...entry, route }) : entry);
    }
    return [...merged.values()];
  }

  private interned(entry: Entry): Entry {
    const place = entry.routine ? [entry.routine.fn] : entry.statements;
    const key = JSON.stringify([!entry.routine, place.map(({ start, end }) => [start, end]), entry.route]);
    return memo(
      memo(this.entries, entry.module, () => new Map<string, Entry>()),
      key,
      () => entry,
    );
  }

  private findEntries(path: string): Entry[] {
    const file = this.context.program.project.read(path);
    const seeded = file ? this.offsetsIn(file).flat() : [];
    return this.oneForEach([
      ...this.entriesAt(
        path,
        seeded.sort((a, b) => a - b),
      ),
      ...this.startsIn(path).flatMap(({ offset, toward }) =>
        this.entriesAt(path, [offset], { distance: 0, callees: [], toward }),
      ),
    ]);
  }

  private startsIn(path: string): Start[] {
    return this.collectors.flatMap((collector) => collector.starts?.(path) ?? []);
  }

  private entriesAt(path: string, offsets: readonly number[], route?: Route): Entry[] {
    const { program } = this.context;
    const module = offsets.length > 0 ? program.module(path) : undefined;
    return module ? entriesAt(program, module, offsets, route).map((entry) => this.interned(entry)) : [];
  }

  private callersOf(fn: FunctionDef, distance: number, toward: readonly string[]): readonly Entry[] {
    const find = (key: string): Entry[] => this.findCallers(fn, ...(JSON.parse(key) as [number, string[]]));
    const ask = memo(this.callers, fn, () => this.context.program.answers.derived(find, sameItems));
    return ask(JSON.stringify([distance, toward]));
  }

  private findCallers(fn: FunctionDef, distance: number, toward: readonly string[]): Entry[] {
    const { program } = this.context;
    return program.callersOf(fn).flatMap((call) => {
      const name = calleeName(call);
      const route = { distance, callees: [name], toward: [...new Set([...toward, name, fn.name])].sort() };
      return this.entriesAt(call.file.path, [call.start], route).filter((entry) => entry.routine?.fn !== fn);
    });
  }

  private run(entry: Entry): Observation | undefined {
    const probed = new Set(this.startsIn(entry.module.file.path).flatMap(({ probes = [] }) => probes));
    const probe = (node: Expr, value: Value): void => {
      if (probed.has(node)) m.events.probes.push({ node, value, moment: m.now(node) });
    };
    const focus = this.focusOn(entry);
    const m: Machine = new Machine(new World(this.context.program), probed.size > 0 ? { ...focus, probe } : focus);
    const widened: FunctionDef[] = [];
    const run: Run = {
      m,
      entry,
      module: entry.module,
      fn: entry.routine?.fn,
      distance: entry.route.distance,
      invocations: invocationFinder(m, this.context),
      widen: (fn) => void widened.push(fn),
    };
    return attemptAt(this.context.program, entry, () => {
      runEntry(m, entry);
      const isSpent = run.distance > 0 && m.steps > LIMITS.entrySteps;
      const seen = this.collectors.map((collector) => {
        m.renewBudget();
        return collector.observe(run);
      });
      // The other files' own runs are left out, so the callers that they would have shown are asked for.
      const isPartial = this.options.only !== undefined && run.distance < 2 && run.invocations().length > 0;
      if (isPartial && run.fn) run.widen(run.fn);
      return { seen, widened, entered: m.ran, isSpent, called: calledIn(m) };
    });
  }

  private offsetsIn(file: SourceFile): readonly (readonly number[])[] {
    return memo(this.offsets, file, () => this.seeds.map((seeds) => seedOffsets(file, [seeds])));
  }

  /** Calls are followed at once only for the collectors that have a seed in the entry point's file. */
  private focusOn({ module, route: { callees, toward } }: Entry): Focus {
    const { libraries } = this.context;
    const own = this.offsetsIn(module.file);
    const active = bitsOf(own.map((offsets) => callees.length > 0 || offsets.length > 0));
    return {
      follows: (name) => (this.follows(name) & active) !== 0 || toward.includes(name),
      wants: (name) => (this.watches(name) & active) !== 0,
      watches: (name) => this.watches(name) !== 0,
      // A library's examples use it as anyone else would.
      describes: (api, from) =>
        libraries.describes(api) || (EXAMPLES.test(from.path) && libraries.ownerOf(api) !== undefined),
      holdsSite: (at) =>
        this.offsetsIn(at.file).some((offsets) => offsets.some((offset) => at.start <= offset && offset < at.end)) ||
        this.startsIn(at.file.path).some(({ offset }) => at.start <= offset && offset < at.end) ||
        callees.some((callee) => ["(", "<"].some((opener) => spells(at, callee + opener))),
    };
  }
}

function calledIn({ events }: Machine): Set<string> {
  const own = events.calls.filter(({ moment }) => moment.frame.depth === 0);
  const names = new Set(own.map(({ key }) => key));
  for (const { key, result } of own) if (result.kind === "term" && result.pending) names.delete(key);
  return names;
}

/** Gives a bit for each collector whose pattern matches a name. */
type Matcher = (name: string) => number;

function matcher(patterns: readonly (RegExp | undefined)[]): Matcher {
  const known = new Map<string, number>();
  return (name) => known.get(name) ?? memo(known, name, () => bitsOf(patterns.map((it) => it?.test(name) === true)));
}

function bitsOf(flags: readonly boolean[]): number {
  return flags.reduce((bits, flag, index) => bits | (Number(flag) << index), 0);
}
