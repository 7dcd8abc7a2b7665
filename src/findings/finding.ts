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

/**
 * What a finding has to show: where the value comes from, that it gets there, what it arrives at, which provider serves
 * it, that something is lost, and that the code runs.
 */
export type Link = "source" | "flow" | "sink" | "provider" | "loss" | "liveness";

/** A link that no library API, declared type or resolved flow proves. A link with no doubt is proved. */
export interface Doubt {
  readonly link: Link;
  /** `named`: only a name in the project says so. `assumed`: nothing does. */
  readonly strength: "named" | "assumed";
  readonly at: Span;
  /** In plain words, what is not known. */
  readonly text: string;
  /** The definition of a helper that might settle it, where the project has one. */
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
  /** Which of the rule's ways to fail this is, in a word or two. Each kind has its own record. */
  readonly kind: string;
  /** The severity if every link holds: the request fails, money or a figure is lost, or the loss is small. */
  readonly impact: Severity;
  /** One sentence that names the thing and its effect. */
  readonly message: string;
  /** The short range that a developer would change. */
  readonly primary: Step;
  /** From source to sink. It may hold the primary place too. */
  readonly path: readonly Step[];
  readonly facts: readonly CitedFact[];
  readonly help: string;
  readonly doubts?: readonly Doubt[];
  /** Findings with one cause are one mistake, whichever rules see it. */
  readonly cause?: string;
  /** A rule proposes it, and src/fixes drops it where it is not shown to be safe. */
  readonly fix?: Wrap;
  /** The ids that a model gate leaves out. */
  readonly models?: readonly string[];
  /** Roughly how many tokens lose the cache on each request, where sizes are known. */
  readonly tokensLost?: number;
  /** A history or text of unknown size is lost too. */
  readonly isLowerBound?: boolean;
  /** The request is sent from an agent loop, so the loss recurs on every step. */
  readonly inLoop?: boolean;
}

export interface Finding extends Verdict {
  /** Such as `prefix/volatile-value`. */
  readonly rule: string;
  readonly severity: Severity;
  readonly confidence: Confidence;
  /** Its rule, kind and weak links, under which the record of such findings is kept. */
  readonly evidence: string;
}
