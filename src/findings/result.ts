// The public shape of a scan: what `scan()` returns and `--format json` prints. Fields may be added; renaming or
// removing one, or changing its meaning, takes a new `version`.
import type { LeftOutKind } from "../files/source.js";
import type { Confidence, Doubt, Link, Severity } from "./finding.js";
import type { GuardCheck, GuardSummary } from "./guard.js";

export const RESULT_VERSION = 1;

export interface ScanResult {
  /** The version of this format. */
  readonly version: typeof RESULT_VERSION;
  readonly tool: { readonly name: "cachelint"; readonly version: string };
  /** The day by whose models and facts the code was judged, as YYYY-MM-DD. */
  readonly asOf: string;
  /** The folder that every `path` is relative to, itself relative to the working directory. */
  readonly root: string;
  /** The ids of the rules that ran. */
  readonly rules: readonly string[];
  /** The costliest first. */
  readonly findings: readonly ScanFinding[];
  /** How many findings were left out of `findings`, by cause. */
  readonly omitted: ScanOmissions;
  /** With a baseline: how many of its entries, within what was scanned, match no finding any more. */
  readonly baseline?: { readonly stale: number };
  readonly coverage: ScanCoverage;
  /** The inventory, the broken ones first. No baseline or other filter of findings changes it. */
  readonly requests: readonly ScanRequest[];
  readonly skipped: readonly ScanSkip[];
  /** What was left out on purpose under the given paths. A kind of which there is none is not listed. */
  readonly leftOut: readonly ScanLeftOut[];
  /** Sentences on where the capability table may be behind the code. */
  readonly notices: readonly string[];
  /** Only with the guard on. */
  readonly guard?: GuardSummary;
}

export interface ScanOmissions {
  readonly belowMinSeverity: number;
  /** By a `cachelint-ignore` comment. */
  readonly suppressed?: number;
  /** With a baseline: those that it lists. */
  readonly baselined?: number;
  /** With `changedSince`: those that the base has too. */
  readonly unchanged?: number;
}

export interface ScanCoverage {
  /** Source files under the given paths, skipped ones included. */
  readonly files: number;
  /** Places that send a request or build a prompt. */
  readonly requests: number;
  /** Places that read a provider's token counters. */
  readonly usageReads: number;
}

/**
 * `cached`: the analysis sees a stable prefix that the provider will cache. `broken`: caching is asked for or automatic,
 * and something defeats it. `uncached`: it is not asked for, or there is too little to cache.
 */
export type RequestStatus = "broken" | "uncached" | "unknown" | "cached";

/** In the order of the inventory. */
export const STATUSES: readonly RequestStatus[] = ["broken", "uncached", "unknown", "cached"];

/** One place that sends a request. */
export interface ScanRequest {
  readonly location: ScanLocation;
  /** A platform's id in the capability table, such as `anthropic` or `bedrock`, or the host of one that it lacks. */
  readonly provider: string | null;
  /** The others that the code can choose. The row speaks of `provider` alone. */
  readonly otherProviders?: readonly string[];
  /** As the code spells it. Of several, the first. */
  readonly model: string | null;
  readonly status: RequestStatus;
  /** The estimated size of the fixed text that the cache holds, or of all fixed text if the request is not cached. */
  readonly fixedTokens: number;
  readonly reason: string;
  /** The place that the reason speaks of, where that is not the request. */
  readonly cause?: ScanLocation;
  /** For `unknown`: a line of cachelint.json that says what the code does not show. Its values are examples. */
  readonly setting?: string;
  /** False in an example, a script that the product does not import, or a function that nothing refers to. */
  readonly isProduction: boolean;
}

/** What a finding's lost tokens cost beyond the price of reading them from the cache. */
export interface ScanCost {
  readonly usdPer1000Requests: number;
  readonly model: string;
  /** YYYY-MM-DD: the day of the price list. */
  readonly pricedOn: string;
}

/** A file, or with `line` one site in it, that the scan gave up. */
export interface ScanSkip {
  readonly path: string;
  readonly line?: number;
  readonly reason: string;
}

export interface ScanLeftOut {
  readonly kind: LeftOutKind;
  /** Source files, not counting those in `folders`. */
  readonly files: number;
  /** Folders that were not entered. */
  readonly folders: number;
  /** Only with `listLeftOut`. The path of a folder ends in a slash. */
  readonly paths?: readonly string[];
}

/** Lines and columns count from 1, columns in UTF-16 code units. `endColumn` is the first column after the range. */
export interface ScanLocation {
  /** Relative to the root, with forward slashes. */
  readonly path: string;
  /** In a notebook: the cell, counted from 1. Lines then count within that cell. */
  readonly cell?: number;
  readonly line: number;
  readonly column: number;
  readonly endLine: number;
  readonly endColumn: number;
  /** In a notebook: the JSON strings that hold these lines, by the lines and columns of the saved file. */
  readonly inFile?: Pick<ScanLocation, "line" | "column" | "endLine" | "endColumn">;
}

/** A place, and what happens there. */
export interface ScanStep {
  readonly location: ScanLocation;
  readonly label: string;
}

export interface ScanDoubt extends ScanStep {
  readonly link: Link;
  readonly strength: Doubt["strength"];
  /** A helper that might settle it. */
  readonly definition?: ScanLocation;
}

export interface ScanFact {
  readonly text: string;
  readonly source: string;
  /** YYYY-MM-DD */
  readonly checked: string;
  /** The day from which the fact holds, where it has one. */
  readonly since?: string;
}

export interface ScanFinding extends ScanStep {
  /** Such as `prefix/volatile-value`. */
  readonly rule: string;
  readonly severity: Severity;
  /** The severity that it would have if every link were proved. */
  readonly impact: Severity;
  /** How often findings with this evidence are right. */
  readonly confidence: Confidence;
  readonly message: string;
  /** The first line of `location`. Of a very long line it is only a part, which starts at `column`. Secrets are `*`s. */
  readonly excerpt: { readonly text: string; readonly column: number };
  /** From source to sink. */
  readonly flow: readonly ScanStep[];
  /** The links of the finding that are not proved. */
  readonly doubts: readonly ScanDoubt[];
  /** Its rule, kind and weak links: the key of its entry in rules/record.json. */
  readonly evidence: string;
  readonly facts: readonly ScanFact[];
  readonly help: string;
  /** The ids that a model gate leaves out. */
  readonly models?: readonly string[];
  /** Roughly how many tokens lose the cache on each request, where sizes are known. */
  readonly tokensLost?: number;
  /** Set where a history or text of unknown size is lost too, so that `tokensLost` is the least. */
  readonly isLowerBound?: true;
  /** Where `tokensLost`, the model and its price are known. */
  readonly cost?: ScanCost;
  /** The request is sent from an agent loop, so the loss recurs on every step. */
  readonly inLoop: boolean;
  /** A repair that cannot change what a prompt says: the code at `location` is put between two texts. */
  readonly fix?: { readonly location: ScanLocation; readonly before: string; readonly after: string };
  /** A model gate that went stale only because the table gained models after the baseline. It fails no run. */
  readonly newerThanBaseline?: true;
  /** The least severity that fails a run, where the configuration of its file sets one. */
  readonly failOn?: Severity | "never";
  /** Unique in a scan, and the same after lines have moved or been indented anew. */
  readonly fingerprint: string;
  /** Only where the guard took the finding up. */
  readonly guard?: GuardCheck;
}
