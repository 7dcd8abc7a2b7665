// The public shape of a trace: what `--format json` prints. Fields may be added; renaming or removing one, or changing
// its meaning, takes a new `version`.
import type { ScanFinding, ScanLocation, ScanSkip } from "../findings/result.js";

export const TRACE_VERSION = 1;

/** A mistake in the program goes by the id of the rule that looks for it. */
export type RuleCause =
  | "prefix/volatile-value"
  | "prefix/unstable-order"
  | "prefix/misplaced-marker"
  | "prefix/unstable-cache-key"
  | "prefix/history-rewrite"
  | "prefix/reassembly"
  | "capability/missing-marker"
  | "capability/below-minimum";

export type Cause = RuleCause | "expired" | "too-short" | "parallel-start" | "compaction" | "unexplained";

export interface TraceResult {
  readonly version: typeof TRACE_VERSION;
  readonly tool: { readonly name: "cachelint"; readonly version: string };
  readonly totals: Totals;
  /** The costliest first. */
  readonly causes: readonly TraceCause[];
  /** In the order of their first requests. */
  readonly trajectories: readonly Trajectory[];
  readonly coverage: TraceCoverage;
  /** The lines and files that could not be read. */
  readonly skipped: readonly ScanSkip[];
  /** With `--source`. */
  readonly source?: TraceSource;
}

export interface TraceCoverage {
  readonly files: number;
  /** Requests that were refused or never answered. They touch no cache, and are left out. */
  readonly failed: number;
  /** Entries that are no request to generate: embeddings, token counts, downloads. */
  readonly other: number;
}

/** Input tokens. The three do not overlap. */
export interface Tokens {
  readonly read: number;
  readonly written: number;
  readonly uncached: number;
}

export interface Totals {
  readonly requests: number;
  /** How many of them have no reported counts, and are counted as predicted. */
  readonly estimated: number;
  readonly tokens: Tokens;
  /** Tokens read, of all input tokens: 0 to 1. */
  readonly hitRate: number;
  /** The hit rate if the lost tokens had been read. An estimate. */
  readonly reachableHitRate: number;
  /** An estimate. */
  readonly lostTokens: number;
  /** An estimate at list prices, in US dollars. It leaves out `unpricedTokens`. */
  readonly lostUsd: number;
  /** The lost tokens of models for which the catalogue has no price. */
  readonly unpricedTokens: number;
}

export interface Trajectory {
  /** From 1. */
  readonly number: number;
  /** `single-calls`: two or more requests that share a prompt, none of which continues another. */
  readonly kind: "conversation" | "single-calls";
  /** The number of the request, in another trajectory, whose history this one takes up. */
  readonly forkedFrom?: number;
  readonly totals: Totals;
  readonly requests: readonly TraceRequest[];
}

export interface TraceRequest {
  /** From 1, in the order of sending, over all inputs. */
  readonly number: number;
  /** The input, as it was named, and the line on which the request starts. */
  readonly path: string;
  readonly line: number;
  /** ISO 8601. */
  readonly time?: string;
  /** The id of the capability table's surface by whose rules it was judged. */
  readonly surface: string;
  readonly model?: string;
  readonly tokens: Tokens;
  /** The provider reported no cache counts, so `tokens` is the prediction. */
  readonly estimated: boolean;
  /** How many markers the request has, a top-level one included. */
  readonly markers: number;
  /** What the table's rules give. Absent where the request names a stored cache, or a model that may not cache. */
  readonly predicted?: Tokens;
  readonly miss?: Miss;
}

/** Why a request read less than it had sent before. */
export interface Miss {
  readonly cause: Cause;
  /** A warning fails the run. A note is no fault of the program, or may be meant. */
  readonly severity: "warning" | "note";
  readonly message: string;
  /** The number of the earlier request that sent the same content. */
  readonly comparedWith: number;
  /** An estimate. It is 0 where no cache could have served them, as for a prefix below the minimum. */
  readonly lostTokens: number;
  /** An estimate; absent where the model has no price. */
  readonly lostUsd?: number;
  readonly difference?: Difference;
  /** With `--source`, for a cause that is a rule. */
  readonly source?: SourceTie;
}

/** The first place where two requests differ. Each text is cut to a line or two. */
export interface Difference {
  /** Such as `messages[0].content`. */
  readonly path: string;
  /** In the block's text, in UTF-16 code units. */
  readonly offset: number;
  readonly before: string;
  readonly removed: string;
  readonly added: string;
  readonly after: string;
}

export type SourceTie =
  | {
      /** `finding`: a static finding lies on the text. `prompt`: the analysis followed it. `text`: a search found it. */
      readonly basis: "finding" | "prompt" | "text";
      readonly location: ScanLocation;
      readonly excerpt: ScanFinding["excerpt"];
      /** The fingerprint of the finding that this confirms. */
      readonly finding?: string;
    }
  | { readonly basis: "unknown"; readonly reason: string };

/** The misses with one cause in one place. The totals are those of the requests that missed. */
export interface TraceCause {
  readonly cause: Cause;
  readonly severity: Miss["severity"];
  readonly totals: Totals;
  /** The numbers of the requests. */
  readonly requests: readonly number[];
  /** The request with the dearest miss. */
  readonly example: TraceRequest & { readonly miss: Miss };
}

export interface TraceSource {
  /** The folder that source paths are relative to, itself relative to the working directory. */
  readonly root: string;
  /** The scan's warnings and errors about prefixes and markers, and any note that the trace confirms. */
  readonly findings: readonly (ScanFinding & { readonly confirmed: boolean })[];
}
