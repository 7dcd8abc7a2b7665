import type { Sender } from "../../../src/model/gates/prefixes.js";
import { fixedPrefix, isMarked, largestOf, sendersOf, tokensOf } from "../../../src/model/gates/prefixes.js";
import { placeOf } from "../../../src/model/markers/sites.js";
import type { Part, Request } from "../../../src/model/prompts/request.js";
import type { Sites } from "../../../src/analysis/sites.js";
import type { Model } from "../../../src/capabilities/table.js";
import type { Doubt, Verdict } from "../../../src/findings/finding.js";
import type { Rule } from "../../rule.js";
import { unmarkedHistory, unmarkedPrefix, unmarkedProvider, unmarkedTwin } from "./verdicts.js";

/** The largest minimum in common use, which stands in where the model's own is not known. */
const HIGHEST_MINIMUM = 4096;
/** Sizes are estimates, so "plainly large" is this far above the minimum, and never below the floor. */
const MARGIN = 1.25;
const FLOOR = 1500;

export default {
  id: "capability/missing-marker",
  summary: "A large prefix is sent again and again, with no marker, to a model that caches only on request",
  check: (sites) =>
    sendersOf(sites.requests, sites.sends).flatMap((sender) => {
      const verdict = check(sender, sites);
      const twin = sites.unmarkedTwins.find(({ at }) => placeOf(at) === placeOf(sender.send.at));
      const isOpen =
        twin && (verdict?.impact !== "warning" || Boolean(verdict.doubts?.length)) && !sender.requests.some(isMarked);
      return isOpen ? unmarkedTwin(twin) : (verdict ?? []);
    }),
} satisfies Rule;

function check({ send, requests }: Sender, sites: Sites): Verdict | undefined {
  if (send.runsOnce || send.marksItself) return undefined;
  const choices = send.choices.filter(({ adapter, model }) =>
    model ? needsMarkers(model) : adapter.platform === "anthropic",
  );
  const marked = requests.find(isMarked);
  const unserved = choices.find(
    ({ adapter, outdated }) => outdated !== undefined || !adapter.markers.some((name) => sites.markerNames.has(name)),
  );
  if (marked && unserved) return unmarkedProvider(marked, unserved);

  const [request] = requests
    .filter((each) => send.explicitMode !== undefined || choices.length > 0 || isOptIn(each))
    .sort((a, b) => tokensOf(fixedPrefix(b)) - tokensOf(fixedPrefix(a)));
  if (!request) return undefined;
  if (marked) return requests.every(leavesHistoryOut) && request.inLoop ? unmarkedHistory(request) : undefined;

  const prefix = fixedPrefix(request);
  const models = choices.length > 0 ? choices.flatMap(({ model }) => model ?? []) : request.target.models;
  const minimums = models.map(({ minimum }) => minimum?.value ?? HIGHEST_MINIMUM);
  const minimum = minimums.length > 0 ? Math.min(...minimums) : HIGHEST_MINIMUM;
  const isLarge = tokensOf(prefix) >= Math.max(FLOOR, minimum * MARGIN);
  const sibling = isLarge ? markerOn(largestOf(prefix), sites.requests) : undefined;
  // Where the project has markers at all, one may come in through whatever was not seen.
  const mayBeMarked =
    sites.markerNames.size > 0 && (send.hasOpenOptions || (!sibling && request.parts.some(mayHideMarker)));
  if (!isLarge && (mayBeMarked || !(request.inLoop || send.explicitMode))) return undefined;
  const isDoubtful = mayBeMarked || (send.speaksOfCaching && !sibling && !send.explicitMode);
  const { at } = send;
  const doubts: (Doubt | false)[] = [
    isDoubtful && {
      link: "flow",
      strength: "assumed",
      at,
      text: "a marker may come in through code that was not followed",
    },
    !isLarge && { link: "loss", strength: "assumed", at, text: "the prompt may be too short to be cached" },
  ];
  return unmarkedPrefix({
    request,
    send,
    prefix: isLarge ? prefix : [],
    models,
    choice: choices[0],
    sibling,
    doubts: doubts.flatMap((doubt) => doubt || []),
  });
}

function needsMarkers({ caching }: Model): boolean {
  return caching?.value === "markers";
}

function isOptIn({ kind, target: { surface, models, ids, format } }: Request): boolean {
  if (!surface?.directives.some((directive) => directive.kind === "marker")) return false;
  // An object in the format that most APIs share may be the argument of any wrapper.
  if (kind === "body" && format === "openai-chat" && surface.format !== format) return false;
  if (models.length > 0) return models.some(needsMarkers);
  return surface.mode?.value === "opt-in" && surface.format === "anthropic" && ids.every((id) => id.includes("claude"));
}

function mayHideMarker({ kind, section, change }: Part): boolean {
  return kind === "history" || (kind === "value" && section !== "messages" && !change);
}

function leavesHistoryOut({ parts, automaticMarker }: Request): boolean {
  const history = parts.findIndex(({ kind }) => kind === "history");
  return !automaticMarker && history >= 0 && parts.findLastIndex(({ kind }) => kind === "marker") < history;
}

/** The marker that covers the same text in another request. */
function markerOn(text: Part | undefined, requests: readonly Request[]): Part["at"] | undefined {
  for (const { parts, automaticMarker, kind } of requests) {
    const index = parts.findIndex(({ at }) => at.file === text?.at.file && at.start === text.at.start);
    const marker = parts.slice(index).find((part) => part.kind === "marker")?.at ?? automaticMarker;
    if (index >= 0 && marker && (kind === "call" || kind === "body")) return marker;
  }
  return undefined;
}
