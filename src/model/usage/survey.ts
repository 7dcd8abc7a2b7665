// Runs the interpreter on the code that reads token counts, and on its callers where they show more.
import type { Hints } from "../../capabilities/hints.js";
import type { Libraries } from "../../capabilities/libraries.js";
import { ask, askOffsets, isShorter, spells } from "../../files/search.js";
import type { SourceFile } from "../../files/source.js";
import { calleeName } from "../../ir/access.js";
import type { Expr, FunctionDef, Module } from "../../ir/nodes.js";
import { attemptAt, entriesAt, type Entry, runEntry } from "../../machine/entries.js";
import { type Focus, Machine, World } from "../../machine/machine.js";
import { sameItems } from "../../program/answers.js";
import { memo } from "../../program/memo.js";
import type { Program } from "../../program/program.js";
import { symbolTableOf } from "../../program/symbol-table.js";
import { ACCESSOR_SIZE, observe } from "./observe.js";
import { isGiven, type Summary } from "./summary.js";

const COUNT_WORD = /[."'`{,]\s*(\w{0,40}(?:[tT]ok|[cC]ache)\w{0,40})/g;
const SHORT_INPUT = /\.(?:input|prompt)\b|\[["'](?:input|prompt)["']\]|get\(["'](?:input|prompt)["']/;
const SHORT_OTHER = /\.(?:output|completion|cached)\b|["'](?:output|completion|cached)["']/;

/** One function, with the names of the calls that it is run for. */
interface Job {
  readonly entry: Entry;
  readonly names: Set<string>;
}

export class Survey {
  private readonly seeds: (path: string) => readonly number[];
  private readonly runs = new WeakMap<object, Map<string, (key: void) => Summary | undefined>>();

  constructor(
    private readonly program: Program,
    private readonly libraries: Libraries,
    private readonly hints: Hints,
  ) {
    this.seeds = program.answers.derived((path: string) => this.findSeeds(path), sameItems);
  }

  /** Whether a file reads a count, as far as names tell. */
  hasCounts(path: string): boolean {
    return this.seeds(path).length > 0;
  }

  /** A function's own run is left out where the runs of all its callers went through it. */
  summaries(): Summary[] {
    const { program } = this;
    const jobs = new Map<object, Job>();
    const jobsAt = (path: string, offsets: readonly number[]): Job[] => {
      const module = offsets.length > 0 ? program.module(path) : undefined;
      return (module ? entriesAt(program, module, offsets) : []).map((entry) =>
        memo(jobs, entry.routine ?? entry.statements[0] ?? entry, () => ({ entry, names: new Set() })),
      );
    };
    const callersOf = new Map<Job, Job[]>();
    const readers = new Set(program.project.sources.flatMap((path) => jobsAt(path, this.seeds(path))));
    // A set's iteration takes in what is added to it.
    const widened = new Set(readers);
    for (const job of widened) {
      const summary = this.summaryOf(job);
      const fn = job.entry.routine?.fn;
      if (!fn || !(summary?.returnsBareCounts || (summary?.dependsOnCallers && readers.has(job)))) continue;
      const callers = program.callersOf(fn).flatMap((call) => {
        const found = jobsAt(call.file.path, [call.start]).filter((caller) => caller !== job);
        for (const caller of found) {
          for (const name of [calleeName(call), fn.name, ...job.names]) caller.names.add(name);
          widened.add(caller);
        }
        return found;
      });
      callersOf.set(job, callers);
    }
    return [...widened].flatMap((job) => {
      const summary = this.summaryOf(job);
      const callers = callersOf.get(job) ?? [];
      const wentThrough = (caller: Job): boolean =>
        summary?.fn !== undefined &&
        this.summaryOf(caller)?.entered.has(summary.fn) === true &&
        !callersOf.get(caller)?.includes(job);
      if (!summary || callers.length === 0 || !callers.every(wentThrough)) return summary ?? [];
      return this.isDispatched(summary, callers) ? { ...summary, isDispatched: true } : [];
    });
  }

  /** `converters[kind].convert(usage)`: a caller's run has all their reads on one object, which then fits no format. */
  private isDispatched({ fn, holders }: Summary, callers: readonly Job[]): boolean {
    if (!fn || !holders.every(isGiven)) return false;
    const rivals = this.program.callersOf(fn).flatMap((call) => this.program.targetsOf(call).filter((it) => it !== fn));
    return callers.some((caller) => rivals.some((it) => this.summaryOf(caller)?.entered.has(it)));
  }

  private summaryOf({ entry, names }: Job): Summary | undefined {
    const follows = [...names].sort();
    const known = memo(
      this.runs,
      entry.routine?.fn ?? entry.module,
      () => new Map<string, (key: void) => Summary | undefined>(),
    );
    const key = [...entry.statements.map(({ start }) => start), ...follows].join();
    return memo(known, key, () => this.program.answers.derived(() => this.run(entry, follows)))();
  }

  private run(entry: Entry, follows: readonly string[]): Summary | undefined {
    const { program, hints, libraries } = this;
    const isCount = (name: string): boolean => hints.looseRoleOf(name) !== undefined || hints.isGroup(name);
    const wanted = new Set<FunctionDef>();
    const isConstructor = ({ name }: FunctionDef): boolean => /^(constructor|__(post_)?init__)$/.test(name);
    const focus: Focus = {
      follows: (name) => follows.includes(name),
      wants: () => false,
      watches: (name) => isCount(name) || /tok|cach|cost|^(read|write)$/i.test(name),
      describes: (api) => libraries.describes(api),
      holdsSite: (at) =>
        this.seeds(at.file.path).some((offset) => at.start <= offset && offset < at.end) ||
        (at.file === entry.module.file && follows.some((name) => spells(at, `${name}(`))),
      leavesFields: true,
      skips: (fn) => {
        const isNested =
          fn.file === entry.module.file && program.routineAt(entry.module, fn.start + 1) === entry.routine;
        return (
          !isShorter(fn, ACCESSOR_SIZE + 1) &&
          !isNested &&
          !wanted.has(fn) &&
          !follows.includes(fn.name) &&
          !isConstructor(fn)
        );
      },
    };
    const m = new Machine(new World(program), focus);
    return attemptAt(program, entry, () => {
      runEntry(m, entry);
      return observe(m, entry.routine?.fn, hints, wanted);
    });
  }

  /** Where a file reads a field that may be a count, or hands such a field's name to a helper. */
  private findSeeds(path: string): readonly number[] {
    const { program } = this;
    const file = program.project.read(path);
    const module = file && ask(file, this.mayHoldCounts) ? program.module(path) : undefined;
    return module ? askOffsets(module, this.seedsIn, undefined) : [];
  }

  private readonly seedsIn = (module: Module): number[] => {
    const { program, hints } = this;
    const table = symbolTableOf(module);
    const offsets: number[] = [];
    const short = new Map<object | undefined, { roles: Set<string>; at: number }>();
    // A count is a number, so `step.input.path` and `names.cached.includes(name)` read none.
    const hasMembers = (read: Expr): boolean => {
      const outer = table.parents.get(read);
      return outer?.kind === "member" && !hints.looseRoleOf(outer.name) && !(outer.name in Number.prototype);
    };
    for (const [name, reads] of table.reads) {
      const role = hints.looseRoleOf(name);
      for (const { at } of role ? reads : []) {
        if (hints.roleOf(name)) offsets.push(at.start);
        else if (!hasMembers(at as Expr))
          memo(short, program.routineAt(module, at.start), () => ({
            roles: new Set<string>(),
            at: at.start,
          })).roles.add(role ?? "");
      }
    }
    for (const { roles, at } of short.values()) if (roles.has("input") && roles.size > 1) offsets.push(at);
    for (const [text, nodes] of table.strings) {
      const isHanded = (node: (typeof nodes)[number]): boolean =>
        ["call", "list"].includes(table.parents.get(node)?.kind ?? "");
      if (hints.roleOf(text)) offsets.push(...nodes.filter(isHanded).map(({ start }) => start));
    }
    return offsets.sort((a, b) => a - b);
  };

  private readonly mayHoldCounts = ({ text }: SourceFile): boolean => {
    for (const [, word = ""] of text.matchAll(COUNT_WORD)) if (this.hints.roleOf(word)) return true;
    return (
      SHORT_INPUT.test(text) && SHORT_OTHER.test(text) && /token|usage/i.test(text) && /cost|price|total/i.test(text)
    );
  };
}
