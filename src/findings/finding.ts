import type { Span } from "../files/source.js";

export type Severity = "note" | "warning" | "error";
export type Confidence = "low" | "medium" | "high";

/** One place on the way from source to sink, and what happens there. */
export interface Step {
  readonly at: Span;
  readonly label: string;
}

/** A fact of the capability table that a finding rests on. */
export interface CitedFact {
  readonly text: string;
  readonly source: string;
  /** YYYY-MM-DD */
  readonly checked: string;
  /** The day from which the fact holds, where it has one. */
  readonly since?: string;
}

/** A call with no model that lies on a finding's path and might establish the precondition after all. */
export interface Doubt {
  readonly at: Span;
  readonly text: string;
  /** The helper's definition, where the project has it. */
  readonly definition?: Span;
}

/** A repair that cannot change what a prompt says: the expression at `at` is put between two texts. */
export interface Wrap {
  readonly at: Span;
  readonly before: string;
  readonly after: string;
}

/** What a rule returns. */
export interface Verdict {
  readonly severity: Severity;
  readonly confidence: Confidence;
  /** One sentence that names the thing and its effect. */
  readonly message: string;
  /** The short range that a developer would change. */
  readonly primary: Step;
  /** From source to sink. It may hold the primary place too. */
  readonly path: readonly Step[];
  readonly facts: readonly CitedFact[];
  readonly help: string;
  readonly doubts?: readonly Doubt[];
  /** A rule proposes it, and src/fixes drops it where it is not shown to be safe. */
  readonly fix?: Wrap;
  /** The ids that a model gate leaves out. */
  readonly models?: readonly string[];
  /** Roughly how many tokens lose the cache on each request, where sizes are known. */
  readonly tokensLost?: number;
  /** The request is sent from an agent loop, so the loss recurs on every step. */
  readonly inLoop?: boolean;
}

export interface Finding extends Verdict {
  /** Such as `prefix/volatile-value`. */
  readonly rule: string;
}
