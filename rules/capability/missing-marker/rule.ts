import { isMarked, type Part, type Request } from "../../../src/model/prompts/request.js";
import type { Model } from "../../../src/capabilities/table.js";
import type { Doubt, Verdict } from "../../../src/findings/finding.js";
import { groupsOf, keyOf } from "../../../src/model/gates/places.js";
import {
  asksForCaching,
  fixedPrefix,
  hasHistory,
  largestOf,
  leavesHistoryOut,
  servedModels,
  sizeOf,
  takesMarkers,
  tokensOf,
} from "../../../src/model/gates/prefixes.js";
import type { Sender } from "../../../src/model/gates/senders.js";
import { assumed } from "../../../src/model/markers/sites.js";
import type { Repairs } from "../../../src/model/repairs.js";
import type { Rule } from "../../rule.js";
import { type Unmarked, unmarkedHistory, unmarkedPrefix, unmarkedProvider, unmarkedTwin } from "./verdicts.js";

/** The largest minimum in common use, which stands in where the model's own is not known. */
const HIGHEST_MINIMUM = 4096;
/** Sizes are estimates, so "plainly large" is this far above the minimum, and never below the floor. */
const MARGIN = 1.25;
const FLOOR = 1500;

export default {
  id: "capability/missing-marker",
  summary: "A large prefix is sent again and again, with no marker, to a model that caches only on request",
  check({ senders, requests, unmarkedTwins, repairs }) {
    const repeated = senders.filter((it) => it.mayRepeat && !it.marksItself);
    const unmarked = repeated.flatMap((sender) => unmarkedIn(sender, requests) ?? []);
    const rank = ({ doubts, isToolLoop }: Unmarked): number => 2 * doubts.length + Number(!isToolLoop);
    const verdicts = groupsOf(unmarked, mistakeOf).map((group) =>
      unmarkedPrefix(
        group.toSorted((a, b) => rank(a) - rank(b)),
        repairs,
      ),
    );
    const isProved = (at: Part["at"]): boolean =>
      unmarked.some(({ sender, doubts }) => keyOf(sender.at) === keyOf(at) && doubts.length === 0);
    const twins = unmarkedTwins.flatMap((twin) => {
      const sender = senders.find(({ at }) => keyOf(at) === keyOf(twin.at));
      const mayBeMarked =
        requests.some((it) => keyOf(it.at) === keyOf(twin.at) && isMarked(it)) || sender?.markers.length;
      const [request] = sender?.requests ?? [];
      const doubts = sender && request && doubtsOnRoute(sender, request);
      return isProved(twin.at) || mayBeMarked ? [] : unmarkedTwin(twin, doubts);
    });
    const others = verdicts.filter(
      ({ primary }) => !twins.some((twin) => keyOf(twin.primary.at) === keyOf(primary.at)),
    );
    const partly = groupsOf(repeated, ({ owner }) => keyOf(owner)).flatMap((group) => {
      const all = group.flatMap((sender) => partlyMarked(sender, repairs));
      const doubtsOf = ({ doubts = [] }: Verdict): number => doubts.length;
      return groupsOf(all, ({ kind }) => kind).flatMap((alike) =>
        alike.toSorted((a, b) => doubtsOf(a) - doubtsOf(b)).slice(0, 1),
      );
    });
    return [...others, ...twins, ...partly];
  },
} satisfies Rule;

/**
 * Requests are one mistake if one model object could be told to mark them all, or if they share their fixed text or
 * their class, as a blocking and a streaming call do.
 */
function mistakeOf({ sender, request, prefix, choice }: Unmarked): string {
  if (choice?.isDefault) return request.target.library;
  const maker = choice && !choice.adapter && choice.at !== sender.at ? choice.at : undefined;
  return keyOf(maker ?? largestOf(prefix)?.at ?? sender.owner);
}

function unmarkedIn(sender: Sender, all: readonly Request[]): Unmarked | undefined {
  const { at, requests, explicitMode } = sender;
  const { choices } = sender;
  const [request] = requests
    .filter((each) => explicitMode !== undefined || choices.length > 0 || isOptIn(each))
    .sort((a, b) => tokensOf(fixedPrefix(b)) - tokensOf(fixedPrefix(a)));
  if (!request || requests.some(isMarked) || sender.markers.length > 0) return undefined;

  const prefix = fixedPrefix(request);
  const models = choices.length > 0 ? choices.flatMap(({ model }) => model ?? []) : servedModels(request);
  const minimum = Math.min(HIGHEST_MINIMUM, ...models.flatMap((model) => model.minimum?.value ?? []));
  const isLarge = tokensOf(prefix) >= Math.max(FLOOR, minimum * MARGIN);
  const isLoop = requests.some(({ inLoop }) => inLoop);
  const isToolLoop =
    sender.hasTools &&
    !sender.hasServerToolsOnly &&
    (isLoop || requests.some(hasHistory) || sender.toolResult !== undefined);
  const isSeenToLoop = isToolLoop && (isLoop || sender.toolResult !== undefined);
  if (!isLarge && !isLoop && !isToolLoop && !explicitMode) return undefined;

  // Of the calling contexts that show the tools, one may fill the prompt with a short default and another with data.
  const openings = requests
    .map(({ parts }) => parts.filter(({ section }) => section !== "messages"))
    .filter((parts) => parts.some(({ section, kind }) => section === "tools" && kind === "text"));
  const isSmall =
    openings.length > 0 &&
    openings.every((parts) => parts.every(({ kind }) => kind === "text") && sizeOf(parts) < Math.min(minimum, FLOOR));
  const doubts: Doubt[] = [];
  const doubt = (link: Doubt["link"], text: string): number => doubts.push({ link, strength: "assumed", at, text });
  if (!isLarge && (!isSeenToLoop || isSmall)) doubt("loss", "the conversation may stay too short to be cached");
  else if (!isLarge) doubts.push(...doubtsOnLoop(sender));
  doubts.push(...doubtsOnRoute(sender, request));
  if (!sender.strayMarker && sender.isUncalled && (sender.hasOpenOptions || (!isLarge && !isLoop)))
    doubt("source", "a caller outside the project may pass a marker in");
  const sibling = isLarge ? markerOn(largestOf(prefix), all) : undefined;
  return { sender, request, prefix: isLarge ? prefix : [], isToolLoop, models, choice: choices[0], sibling, doubts };
}

/** A converter that can pass on tools and their results does not show that anything runs them. */
function doubtsOnLoop({ at, stepLoop, onlyAcceptsTools }: Sender): Doubt[] {
  if (onlyAcceptsTools) return assumed("loss", at, "no caller is seen to give this request any tools");
  return assumed("loss", at, !stepLoop && "no loop is seen to send this request step after step");
}

/** Whether it is sent, as it was seen, to a model that needs markers. */
function doubtsOnRoute(sender: Sender, request: Request): Doubt[] {
  const { at, strayMarker, redirection, fixedQuestion } = sender;
  const isNamed = servedModels(request).length > 0 || sender.choices.length > 0 || sender.explicitMode !== undefined;
  const isClaude = isNamed || asksForCaching(request) || request.target.surface !== undefined || sender.mayLackAddress;
  return [
    ...assumed("liveness", fixedQuestion ?? at, fixedQuestion && "this script asks one fixed question and exits"),
    ...assumed("provider", at, !isClaude && "the address and the model are settings, so this may not be Claude"),
    ...assumed("provider", redirection ?? at, redirection && "this address leads to a provider that needs no marker"),
    ...assumed("sink", at, !sender.isSent && "this object is shaped like a request, but is not seen to be sent"),
    ...assumed(
      "flow",
      strayMarker ?? at,
      !!strayMarker && "this marker may get to the request in a way that was not followed",
    ),
  ];
}

/** Tool results make a history long, and each step follows the last within seconds. */
function historyVerdict(sender: Sender, request: Request, repairs: Repairs): Verdict {
  const { at, sharedMarker, toolResult } = sender;
  const isToolLoop = toolResult !== undefined;
  const inMessages = request.parts.find(({ kind, section }) => kind === "marker" && section === "messages")?.at;
  const loose = sharedMarker ?? inMessages;
  const isOpen = sender.isUncalled && (sender.hasOpenOptions || !request.inLoop);
  const doubts = [
    ...(isToolLoop ? doubtsOnLoop(sender) : assumed("loss", at, "the conversation may stay short")),
    ...doubtsOnRoute(sender, request),
    ...assumed("flow", loose ?? at, isToolLoop && !!loose && "the code that sets this marker may mark the history too"),
    ...assumed("source", at, isToolLoop && isOpen && "a caller outside the project may pass a marker in"),
  ];
  return unmarkedHistory(sender, request, doubts, repairs);
}

/** The request has a marker, but not for every provider that can be chosen, or not behind its history. */
function partlyMarked(sender: Sender, repairs: Repairs): Verdict[] {
  const { requests, markers } = sender;
  const marked = requests.find(isMarked);
  const names = [
    ...markers.map(({ name }) => name),
    ...requests.flatMap(({ parts }) => parts.flatMap(({ kind, text }) => (kind === "marker" ? text : []))),
  ];
  const isAutomatic = requests.some(({ automaticMarker }) => automaticMarker);
  const unserved = sender.choices.find(
    ({ adapter, outdated }) =>
      adapter && (outdated ?? (!isAutomatic && !adapter.markers.some((name) => names.includes(name)))),
  );
  if (marked && unserved) return [unmarkedProvider(sender, marked, unserved, repairs)];

  // Other callers may send a single question through the same code.
  const resent = requests.find((each) => hasHistory(each) && isMarked(each));
  const marksTurns = (each: Request): boolean =>
    hasHistory(each)
      ? !leavesHistoryOut(each)
      : each.parts.some((it) => it.kind === "marker" && it.section === "messages");
  if (!resent || markers.length > 0 || sender.strayMarker || requests.some(marksTurns)) return [];
  const isToolLoop = sender.toolResult !== undefined;
  const isServed = isOptIn(resent) || sender.choices.length > 0 || (isToolLoop && asksForCaching(resent));
  return isServed && (resent.inLoop || isToolLoop) ? [historyVerdict(sender, resent, repairs)] : [];
}

function needsMarkers({ caching }: Model): boolean {
  return caching?.value === "markers";
}

function isOptIn(request: Request): boolean {
  const { models } = request.target;
  return takesMarkers(request) && (models.length === 0 || servedModels(request).some(needsMarkers));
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
