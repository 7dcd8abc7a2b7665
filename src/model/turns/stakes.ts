// What the requests of a conversation would get from the cache if nothing changed between them.
import type { Sites } from "../sites.js";
import { conversationFacts } from "../../capabilities/conversations.js";
import type { Surface } from "../../capabilities/table.js";
import type { Span } from "../../files/source.js";
import type { Doubt, Link, Step } from "../../findings/finding.js";
import { memo } from "../../program/memo.js";
import { finderBy } from "../by-place.js";
import { USUAL_MINIMUM } from "../prompts/breaks.js";
import { type Request, requestsAt, type Target } from "../prompts/request.js";
import type { Outlet } from "./conversation.js";
import { isSamePlace } from "./lineage.js";

export interface Stake {
  /** The model caches nothing, or only where it is asked and it is not asked. */
  readonly isNothing: boolean;
  /** A marker covers the history, so each miss also pays for a write. */
  readonly isMarked: boolean;
  readonly fixedTokens: number;
  /** The fixed text alone is long enough to be cached, so whatever follows it could be too. */
  readonly isLong: boolean;
  /** A script's one short task: no input and no history comes from outside. */
  readonly isToy: boolean;
  readonly doubts: readonly Doubt[];
}

const NO_MARKER = "this provider needs a marker on the history, and none is seen";

export function assumed(link: Link, at: Span, text: string): Doubt {
  return { link, strength: "assumed", at, text };
}

export function named(link: Link, at: Span, text: string): Doubt {
  return { link, strength: "named", at, text };
}

export function isOptIn(target: Target | undefined): boolean {
  return target?.models.length
    ? target.models.every(({ caching }) => caching?.value === "markers")
    : target?.surface?.mode?.value === "opt-in" ||
        target?.format === "anthropic" ||
        target?.format === "bedrock-converse";
}

export function hasToolRole(target: Target | undefined): boolean {
  return target !== undefined && conversationFacts().withToolRole.includes(target.format ?? target.library);
}

export function minimumOf(target: Target | undefined): number {
  const minimums = target?.models.map(({ minimum }) => minimum?.value ?? USUAL_MINIMUM) ?? [];
  return minimums.length > 0 ? Math.min(...minimums) : USUAL_MINIMUM;
}

const outletsByPlace = finderBy(({ at }: Outlet) => at);
const outletsByRequest = finderBy(({ request, at }: Outlet) => request ?? at);

/** The outlets at these places, once for each run that saw them. */
export function outletsAt({ turns }: Sites, places: readonly Span[]): Outlet[] {
  return [...new Set(places.flatMap((place) => outletsByPlace(turns.outlets, place)))];
}

export function requestsOf({ requests }: Sites, { request }: Outlet): Request[] {
  return requestsAt(requests, request).filter(({ kind }) => kind === "call" || kind === "body");
}

const stakes = new WeakMap<Sites, Map<Outlet, Stake>>();

export function stakeOf(sites: Sites, outlet: Outlet): Stake {
  return memo(
    memo(stakes, sites, () => new Map<Outlet, Stake>()),
    outlet,
    () => weigh(sites, outlet),
  );
}

function weigh(sites: Sites, outlet: Outlet): Stake {
  const { at, target } = outlet;
  const own = requestsOf(sites, outlet);
  const markers = own.flatMap(({ parts }) => parts.filter(({ kind }) => kind === "marker"));
  const isMarked =
    own.some(({ automaticMarker }) => automaticMarker) ||
    markers.some(({ section }) => section === "messages") ||
    outletsByRequest(sites.turns.outlets, outlet.request ?? at).some(({ marksEachStep }) => marksEachStep);
  const sizes = own.map(({ parts }) => parts.reduce((sum, { tokens }) => sum + tokens, 0));
  const fixedTokens = Math.round(Math.max(0, ...sizes));
  const isLong = fixedTokens >= minimumOf(target);
  const modes = target?.models.map(({ caching }) => caching?.value) ?? [];
  const lacksMarker = isOptIn(target) && !isMarked;
  const id = target?.ids.find(Boolean);
  // Where the model is left to configuration, an ordinary choice caches. One that the code spells has to be known to.
  const isUnknown = Boolean(id) && !isMarked && modes.every((mode) => mode === undefined || mode === "none");
  const isShortScript = ({ recurs, parts }: Request): boolean =>
    parts.some(({ section }) => section === "messages") &&
    parts.every(({ kind }) => kind === "text" || kind === "marker" || (!recurs && kind !== "history"));
  return {
    isNothing:
      Boolean(target?.isModelFixed && modes.length > 0 && modes.every((mode) => mode === "none")) ||
      (lacksMarker && markers.length === 0 && !own.some(({ isOpen }) => isOpen)),
    isMarked,
    fixedTokens,
    isLong,
    isToy: !isLong && own.length > 0 && own.every(isShortScript),
    doubts: [
      ...(outlet.kind === "named hook"
        ? [named("sink", at, "only its name says that this is a framework's hook")]
        : []),
      ...(outlet.mayBeRecord ? [assumed("sink", at, "this object is not seen to be sent to a model")] : []),
      ...(lacksMarker ? [assumed("loss", at, NO_MARKER)] : []),
      ...(isUnknown && !lacksMarker ? [assumed("provider", at, `${id} is not known to cache`)] : []),
    ],
  };
}

/** What is not shown of the claim that a request's history would be read from the cache if it stayed as it was sent. */
export function doubtsOnHistory(sites: Sites, outlet: Outlet): Doubt[] {
  const { at, target } = outlet;
  const own = requestsOf(sites, outlet);
  const parts = own.flatMap((request) => request.parts);
  const markers = parts.filter(({ kind }) => kind === "marker");
  const alike = outletsByRequest(sites.turns.outlets, outlet.request ?? at);
  const isOfSystem = (marker: Span): boolean => sites.turns.systemMarkers.some((it) => isSamePlace(it, marker));
  const isCovered =
    own.some(({ automaticMarker }) => automaticMarker) ||
    markers.some((marker) => marker.section === "messages" && !isOfSystem(marker.at)) ||
    alike.some(({ marksHistory }) => marksHistory) ||
    sites.turns.anchors.some(({ role, requests }) => role !== "first" && requests.some((it) => isSamePlace(it, at)));
  // A request that has markers is written for a model that needs them.
  const needsMarker = isOptIn(target) || markers.length > 0 || stakeOf(sites, outlet).isMarked;
  const isSaid = stakeOf(sites, outlet).doubts.some(({ text }) => text === NO_MARKER);
  return needsMarker && !isCovered && !isSaid ? [assumed("loss", at, NO_MARKER)] : [];
}

/** A part that always stands before the history and changes on each turn. The adapters of one conversation share it. */
export function earlierBreak(sites: Sites, outlets: readonly Outlet[]): Doubt[] {
  const parts = outlets.flatMap((outlet) => requestsOf(sites, outlet)).flatMap((request) => request.parts);
  const part = parts.find((it) => it.change && it.rate === "turn" && it.section !== "messages" && !it.isOptional);
  return part ? [assumed("loss", part.at, "this stands before the history and changes on each turn too")] : [];
}

export function stepTo({ at, kind }: Outlet): Step {
  return { at, label: kind === "call" ? "sent here on each turn" : "this hook runs before the model is called" };
}

/** What the table says a change to a parameter loses. */
export function lossOn(target: Target | undefined, parameter: string): ReturnType<Surface["changes"]["get"]> {
  return target?.models[0]?.changes.get(parameter) ?? target?.surface?.changes.get(parameter);
}
