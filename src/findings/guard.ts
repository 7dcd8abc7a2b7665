// The guard's part of the public result. result.ts says how these shapes may change.
import type { ScanFinding, ScanLocation } from "./result.js";

/** What the guard made of a finding that it took up. */
export interface GuardCheck {
  /** Only `guarded` drops a finding. `unchecked` means that no usable answer came. */
  readonly outcome: "guarded" | "not-guarded" | "unsure" | "unchecked";
  /** The model's own words, or why there are none. */
  readonly reason: string;
  /** What the model answered: the first look if it settled the finding, or else the second. */
  readonly verdict?: "guarded" | "harmless" | "small" | "rare" | "minor" | "not_guarded" | "unsure";
  /** The line that guards, or the line to repair for a raised note. */
  readonly location?: ScanLocation;
  /** The finding was a note, and is a warning on the model's word. */
  readonly raised?: true;
}

/** What is known of the cost before the first call. */
export interface GuardEstimate {
  /** Findings that no kept verdict settles. */
  readonly questions: number;
  /** Roughly, of their first requests. Look-ups add to it. */
  readonly inputTokens: number;
  /** Roughly what second looks add, if every one of those findings takes one. */
  readonly secondLookTokens: number;
  /** The bounds on the whole run. */
  readonly maxCalls: number;
  readonly maxTokens: number;
}

/** As the server counted them. */
export interface GuardTokens {
  readonly input: number;
  /** The part of `input` that was read from the server's prompt cache. */
  readonly cached: number;
  readonly output: number;
}

export interface GuardSummary {
  readonly model: string;
  /** Findings that were taken up. */
  readonly doubtful: number;
  readonly dropped: number;
  /** Notes that became warnings. */
  readonly raised: number;
  /** Why findings got no usable answer, notes that are not reported included. */
  readonly unchecked: readonly { readonly reason: string; readonly count: number }[];
  /** Findings settled by a verdict that an earlier run kept. */
  readonly reused: number;
  readonly estimate: GuardEstimate;
  /** HTTP requests, retries included. */
  readonly calls: number;
  readonly tokens: GuardTokens;
  /** Trouble that changed no finding, such as a verdict file that cannot be written. */
  readonly warnings: readonly string[];
  /** With `showDropped`. */
  readonly droppedFindings?: readonly ScanFinding[];
  /** With `dryRun`: the body of the first request for each finding. */
  readonly requests?: readonly object[];
}
