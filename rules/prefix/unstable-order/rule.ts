import { type Break, breaksBySource, pathOf, placeOf, priceFacts } from "../../../src/analysis/requests/breaks.js";
import type { Cause } from "../../../src/analysis/requests/request.js";
import type { Severity } from "../../../src/findings/finding.js";
import type { Rule } from "../../rule.js";

const WORDING: Partial<Record<Cause, readonly [order: string, label: string]>> = {
  set: ["a set, which differs from one process to the next", "takes the items in hash order"],
  listing: ["a directory listing, which differs from one disk to the next", "lists in the file system's order"],
  race: ["whichever task finishes first", "takes the items as they finish"],
  shuffle: ["a shuffle", "shuffles the items"],
};

/** Undefined where a change of order loses nothing. */
function severityOf({
  request,
  part,
  change,
  history,
  marker,
  isLarge,
  caches,
  isMarking,
}: Break): Severity | undefined {
  if (caches === "no" || (!request.recurs && request.continuation === "none")) return undefined;
  const isPrefix = part.section !== "messages";
  if (!isPrefix && !isLarge) return undefined;
  const isReused = isLarge || history !== undefined || marker !== undefined || request.continuation !== "none";
  // One machine lists a folder the same way each time, so a listing only matters where the cache is plainly meant.
  const isFaint = change.cause === "listing" && !isLarge && !isMarking && history === undefined;
  // Of a registry that tasks fill, only the store is in sight, and not the order in which it is read.
  const isRegistry = change.cause === "race" && request.kind === "builder" && request.at === change.source;
  return isReused && caches === "yes" && !isFaint && !isRegistry ? "warning" : "note";
}

const rule: Rule = {
  id: "prefix/unstable-order",
  summary: "Tools or prompt text are put in an order that varies",
  question: "Are these items sorted, or otherwise put in a fixed order, before they reach the request?",
  *check({ requests, table }) {
    for (const group of breaksBySource(requests, "order")) {
      const found = group.find((each) => severityOf(each) === "warning") ?? group.find(severityOf);
      if (!found) continue;
      const { request, change, fixedTokens } = found;
      // Other machines have other files in such a folder, so no order would let them share a prefix.
      const isLocal = group.some((each) => each.change.isRemote);
      const [order, label] = WORDING[change.cause] ?? ["something that varies", "takes the items in that order"];
      const primary = { at: change.source, label };
      const made =
        change.cause === "set" && change.made && change.made !== change.source
          ? [{ at: change.made, label: "the set" }]
          : [];
      yield {
        impact: isLocal ? "note" : (severityOf(found) ?? "note"),
        kind: "any",
        message: `the order in ${placeOf(found)} is that of ${order}, so equal requests miss the cache`,
        primary,
        path: [...made, ...pathOf(found, primary)],
        facts: priceFacts(found, table),
        help: "sort the items by name before they go into the request",
        doubts: change.doubts,
        fix: change.fix,
        tokensLost: fixedTokens > 0 ? fixedTokens : undefined,
        inLoop: request.inLoop,
      };
    }
  },
};

export default rule;
