import { type Break, breaksBySource, costOf, pathOf, placeOf, unknownLoss } from "../../../src/model/prompts/breaks.js";
import type { Cause } from "../../../src/model/prompts/request.js";
import { isCallersInput } from "../../../src/model/prompts/surroundings.js";
import type { Doubt } from "../../../src/findings/finding.js";
import type { Rule } from "../../rule.js";

const WORDING: Partial<Record<Cause, readonly [order: string, label: string]>> = {
  set: ["a set, which differs from one process to the next", "takes the items in hash order"],
  listing: ["a directory listing, which differs from one disk to the next", "lists in the file system's order"],
  race: ["whichever task finishes first", "takes the items as they finish"],
  shuffle: ["a shuffle", "shuffles the items"],
};

const ONE_DISK = "one disk lists a folder the same way each time, so this costs only where machines share a prompt";

/** The request is sent more than once, and the items stand before something that could be cached. */
function losesSomething({ request, part, isLarge }: Break): boolean {
  return (request.recurs || request.continuation !== "none") && (part.section !== "messages" || isLarge);
}

function weakLinks(found: Break): Doubt[] {
  const { request, part, change, marker, isLarge } = found;
  // A tool call is answered by a further request.
  const hasTools = part.section === "tools" && request.continuation !== "none";
  // A set keeps its order for the life of a process, so a history loses by it only when it moves to another process.
  const isResumed =
    found.history?.isInput === true || (part.rate === "turn" && request.continuation === "conversation");
  const doubts = [...found.doubts];
  if (!isLarge && !hasTools && !isResumed && !marker) doubts.push(unknownLoss(found));
  const before = request.parts.slice(0, request.parts.indexOf(part));
  if (request.continuation === "none" && !marker && before.some(isCallersInput))
    doubts.push(unknownLoss(found, "the caller's own input stands before the items too"));
  if (change.cause === "race" && part.section !== "tools" && !marker)
    doubts.push(unknownLoss(found, "the tasks may fetch other results for each request, whatever their order"));
  if (change.cause === "listing")
    doubts.push({ link: "source", strength: "assumed", at: change.source, text: ONE_DISK });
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
      const { request, change } = found;
      const [order, label] = WORDING[change.cause] ?? ["something that varies", "takes the items in that order"];
      const primary = { at: change.source, label };
      const made =
        change.cause === "set" && change.made && change.made !== change.source
          ? [{ at: change.made, label: "the set" }]
          : [];
      yield {
        impact: "warning",
        kind: change.cause,
        message: `the order in ${placeOf(found)} is that of ${order}, so equal requests miss the cache`,
        primary,
        path: [...made, ...pathOf(found, primary)],
        ...costOf(found, table),
        help: "sort the items by name before they go into the request",
        doubts: weakLinks(found),
        fix: change.fix,
        inLoop: request.inLoop,
      };
    }
  },
};

export default rule;
