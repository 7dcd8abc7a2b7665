import type { Span } from "../files/source.js";
import type { Finding } from "../findings/finding.js";
import type { Part } from "../model/prompts/request.js";
import type { Standing } from "../program/facts.js";

/**
 * `cached`: the analysis sees a stable prefix that the provider will cache. `broken`: caching is asked for or automatic,
 * and something defeats it. `uncached`: it is not asked for, or there is too little to cache.
 */
export type Status = "broken" | "uncached" | "unknown" | "cached";

/** In the order of the inventory. */
export const STATUSES: readonly Status[] = ["broken", "uncached", "unknown", "cached"];

/** One place that sends a request. Its texts hold scanned code as it is, secrets included. */
export interface Row {
  readonly at: Span;
  /** A platform's id in the capability table, such as `anthropic` or `bedrock`. */
  readonly provider: string | undefined;
  /** As the code spells it. Of several, the first. */
  readonly model: string | undefined;
  readonly library: string;
  readonly status: Status;
  /** The estimated size of the fixed text that the cache holds, or would hold if the request were cached. */
  readonly fixedTokens: number;
  /** One line, with no full stop. */
  readonly reason: string;
  /** In wire order, as the calling context that decides the status shows them. */
  readonly parts: readonly Part[];
  readonly markers: readonly Span[];
  /** How many of `parts`, from the first, a later request reads from the cache. */
  readonly reach: number;
  /** The errors and warnings that bear on it. A `broken` row has at least one, and a `cached` row has none. */
  readonly findings: readonly Finding[];
  /** Only a `live` request runs in production. */
  readonly standing: Standing;
}
