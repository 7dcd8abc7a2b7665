import {
  type Break,
  breaksBySource,
  doubtsOf,
  pathOf,
  placeOf,
  priceFacts,
} from "../../../src/model/prompts/breaks.js";
import type { Cause } from "../../../src/model/prompts/request.js";
import type { Doubt } from "../../../src/findings/finding.js";
import type { Rule } from "../../rule.js";

const WORDING: Partial<Record<Cause, readonly [order: string, label: string]>> = {
  set: ["a set, which differs from one process to the next", "takes the items in hash order"],
  listing: ["a directory listing, which differs from one disk to the next", "lists in the file system's order"],
  race: ["whichever task finishes first", "takes the items as they finish"],
  shuffle: ["a shuffle", "shuffles the items"],
};

function losesSomething({ request, part, isLarge, caches }: Break): boolean {
  return (
    caches !== "no" && (request.recurs || request.continuation !== "none") && (part.section !== "messages" || isLarge)
  );
}

function weakLinks(found: Break): Doubt[] {
  const { request, part, change, history, marker, isLarge } = found;
  // A tool call is answered by a further request.
  const isContinued =
    request.continuation === "conversation" || (part.section === "tools" && request.continuation === "unknown");
  const isReused = isLarge || history !== undefined || marker !== undefined || isContinued;
  const doubts = doubtsOf(found);
  if (!isReused) {
    const text = "neither a history nor enough fixed text is seen after these items";
    doubts.push({ link: "loss", strength: "assumed", at: request.at, text });
  }
  if (change.cause === "listing" && !change.isRemote) {
    const text =
      "one disk lists a folder the same way each time, so this costs only where several machines share a prompt";
    doubts.push({ link: "source", strength: "assumed", at: change.source, text });
  }
  return doubts;
}

const rule: Rule = {
  id: "prefix/unstable-order",
  summary: "Tools or prompt text are put in an order that varies",
  question: "Are these items sorted, or otherwise put in a fixed order, before they reach the request?",
  *check({ requests, table }) {
    for (const group of breaksBySource(requests, "order")) {
      const [found] = group.filter(losesSomething).sort((a, b) => weakLinks(a).length - weakLinks(b).length);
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
        impact: isLocal ? "note" : "warning",
        kind: change.cause,
        message: `the order in ${placeOf(found)} is that of ${order}, so equal requests miss the cache`,
        primary,
        path: [...made, ...pathOf(found, primary)],
        facts: priceFacts(found, table),
        help: "sort the items by name before they go into the request",
        doubts: weakLinks(found),
        fix: change.fix,
        tokensLost: fixedTokens > 0 ? fixedTokens : undefined,
        inLoop: request.inLoop,
      };
    }
  },
};

export default rule;
