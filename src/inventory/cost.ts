// What a finding costs in money: its lost tokens, at the price of the model that its request goes to.
import { isDeepStrictEqual } from "node:util";
import { locationOf } from "../findings/describe.js";
import type { ScanCost, ScanFinding, ScanResult } from "../findings/result.js";
import { maskSecrets } from "../findings/secrets.js";
import type { Row } from "./row.js";

/** A thousand requests, at a price for a million tokens. */
const PER_THOUSAND = 1e3 / 1e6;

/** The price list takes longer to load than a small scan, so it is loaded only if some finding can be priced. */
export async function withCosts(result: ScanResult, rows: readonly Row[]): Promise<ScanResult> {
  const rowsOf = ({ tokensLost, fingerprint, location }: ScanFinding): Row[] =>
    tokensLost
      ? rows.filter(
          ({ served, fingerprints, at }) =>
            served && (fingerprints.includes(fingerprint) || isDeepStrictEqual(locationOf(at), location)),
        )
      : [];
  if (!result.findings.some((finding) => rowsOf(finding).length > 0)) return result;
  const { listPrice, PRICE_LIST, ratesOf } = await import("../prices.js");
  const costOf = (tokens: number, { served, model, markers }: Row): ScanCost[] => {
    const listed = served && listPrice(model ?? served.id, served, new Date(`${result.asOf}T12:00Z`));
    const rates = ratesOf(listed, served, tokens);
    if (!rates || !served) return [];
    // What stands under a marker is written anew on each miss.
    const paid = markers.length > 0 ? rates.writing : rates.input;
    const usdPer1000Requests = Number((tokens * (paid - rates.reading) * PER_THOUSAND).toPrecision(4));
    return usdPer1000Requests > 0
      ? [{ usdPer1000Requests, model: maskSecrets(served.id), pricedOn: PRICE_LIST.published }]
      : [];
  };
  const findings = result.findings.map((finding) => {
    // Of several requests, the cheapest is one that the figure holds for.
    const [cost] = rowsOf(finding)
      .flatMap((row) => costOf(finding.tokensLost ?? 0, row))
      .sort((a, b) => a.usdPer1000Requests - b.usdPer1000Requests);
    return cost ? { ...finding, cost } : finding;
  });
  return { ...result, findings };
}
