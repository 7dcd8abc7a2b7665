// Rows as plain data, which holds positions and no longer the files. Every format shows this, so secrets end here.
import type { Section } from "../capabilities/table.js";
import { locationOf } from "../findings/describe.js";
import type { ScanLocation, ScanRequest, ScanResult } from "../findings/result.js";
import { maskSecrets, secretsWrittenAt } from "../findings/secrets.js";
import type { Part, Rate } from "../model/prompts/request.js";
import { readable, summaryOf } from "./parts.js";
import type { Row } from "./row.js";

/** What `explain --format json` prints. */
export interface Inventory extends Pick<ScanResult, "version" | "tool" | "asOf" | "root" | "skipped"> {
  readonly requests: readonly ExplainedRequest[];
}

export interface ExplainedRequest extends ScanRequest {
  readonly library: string;
  /** In wire order. */
  readonly parts: readonly ExplainedPart[];
  /** With those that an option of the request asks for. */
  readonly markers: readonly ScanLocation[];
  /** The errors and warnings that bear on it. */
  readonly findings: readonly { readonly rule: string; readonly location: ScanLocation }[];
}

export interface ExplainedPart {
  readonly location: ScanLocation;
  readonly section: Section;
  readonly kind: Part["kind"];
  readonly rate: Rate;
  /** Estimated; 0 where the size is unknown. */
  readonly tokens: number;
  /** The start of a text, or what a value is. */
  readonly summary: string;
  /** A later request reads it from the cache. */
  readonly isCached: boolean;
}

export function describeRow({
  at,
  provider,
  otherProviders,
  model,
  status,
  fixedTokens,
  reason,
  cause,
  setting,
  standing,
  findings,
}: Row): ScanRequest {
  const places = findings.flatMap(({ primary, path }) => [primary, ...path].map((step) => step.at));
  const known = secretsWrittenAt([at, ...(cause ? [cause] : []), ...places]);
  return {
    location: locationOf(at),
    provider: provider === undefined ? null : maskSecrets(provider, known),
    ...(otherProviders.length > 0 && { otherProviders: otherProviders.map((it) => maskSecrets(it, known)) }),
    model: model === undefined ? null : maskSecrets(model, known),
    status,
    fixedTokens,
    reason: maskSecrets(reason, known),
    ...(cause && { cause: locationOf(cause) }),
    ...(setting !== undefined && { setting }),
    isProduction: standing === "live",
  };
}

export function explainRow(row: Row): ExplainedRequest {
  const stretch = (parts: readonly Part[], isCached: boolean): ExplainedPart[] =>
    readable(parts).map((part) => ({
      location: locationOf(part.change?.source ?? part.at),
      section: part.section,
      kind: part.kind,
      rate: part.rate,
      tokens: Math.round(part.tokens),
      summary: summaryOf(part),
      isCached,
    }));
  return {
    ...describeRow(row),
    library: row.library,
    parts: [...stretch(row.parts.slice(0, row.reach), true), ...stretch(row.parts.slice(row.reach), false)],
    markers: row.markers.map(locationOf),
    findings: row.findings.map(({ rule, primary }) => ({ rule, location: locationOf(primary.at) })),
  };
}
