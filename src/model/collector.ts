import type { Libraries } from "../capabilities/libraries.js";
import type { Table } from "../capabilities/table.js";
import type { Entry } from "../machine/entries.js";
import type { Expr, FunctionDef, Module } from "../ir/nodes.js";
import type { Program } from "../program/program.js";
import type { Machine } from "../machine/machine.js";
import type { Invocation } from "./prompts/invocations.js";

export interface Context {
  readonly program: Program;
  readonly table: Table;
  readonly libraries: Libraries;
}

/** One entry point, interpreted with unknown arguments. */
export interface Run {
  readonly m: Machine;
  readonly entry: Entry;
  readonly module: Module;
  /** Undefined for statements at a module's top level. */
  readonly fn: FunctionDef | undefined;
  /** How many callers away from the code that holds the site this entry point is. */
  readonly distance: number;
  /** The requests that the run has sent or built so far. */
  invocations(): readonly Invocation[];
  /** Asks for runs from the callers of a function, because a site depends on one of its parameters or its result. */
  widen(fn: FunctionDef): void;
}

export interface Start {
  readonly offset: number;
  /** The names of the calls that a run from there follows at once. */
  readonly toward: readonly string[];
  /** The expressions whose values runs from this file record in `events.probes`. */
  readonly probes?: readonly Expr[];
}

/**
 * Finds one kind of site. What it takes from a run must be plain data (spans, strings, numbers, table facts) and must
 * depend on that run alone: values die with the run, and the same code is seen by several runs.
 */
export interface Collector<Seen, Found> {
  /** Source text that may hold a site. Each function that has a match becomes an entry point. */
  readonly seeds: RegExp;
  /** The places in a file that flow has shown to hold a site. Their functions become entry points too. */
  starts?(path: string): readonly Start[];
  /** Callees that are followed at once, by name. Other calls wait until their value is forced. */
  readonly follows?: RegExp;
  /** Fields whose reads are recorded. A call that is handed a field or variable of such a name is followed at once. */
  readonly watches?: RegExp;
  observe(run: Run): Seen;
  /** Joins what all runs saw, in a fixed order. `earlier` holds what the collectors before this one found. */
  combine(seen: readonly Seen[], earlier: object): Found;
}

/** A pattern that matches any of these names. */
export function anyName(names: Iterable<string>): string {
  return [...new Set(names)].map((name) => name.replace(/[^\w]/g, "\\$&")).join("|");
}
