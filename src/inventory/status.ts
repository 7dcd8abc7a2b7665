// The status of a request where no finding decides it.
import type { Span } from "../files/source.js";
import { about, hasHistory, sizeOf, tokensOf } from "../model/gates/prefixes.js";
import { USUAL_MINIMUM } from "../model/prompts/breaks.js";
import { markersOf, type Part, type Request } from "../model/prompts/request.js";
import type { Destination } from "./destination.js";
import type { Feed } from "./feed.js";
import { CAUSES } from "./parts.js";
import { hiddenPart, prefixOf } from "./prefix.js";
import { isLoopback } from "./providers.js";
import type { Row } from "./row.js";

export interface Outcome extends Pick<Row, "status" | "reason" | "cause" | "reach" | "fixedTokens"> {
  /** The calling context that decides. */
  readonly request: Request;
  /** It is cached only because its history grows. */
  readonly restsOnHistory?: boolean;
  /** Its fixed text is cached, and its history too. */
  readonly holdsHistory?: boolean;
}

export interface Evidence {
  readonly contexts: readonly [Request, ...Request[]];
  readonly destination: Destination;
  /** Asked only where the parts leave something open. */
  readonly feed: () => Feed;
  /** Where code that the parts do not show puts a marker on the history. */
  readonly historyMark: Span | undefined;
}

const READS_FILE = /^(read(_text|File(Sync)?)?|load\w*|render)$/;

export function minimumOf({ served }: Destination): number {
  return served?.minimum?.value ?? USUAL_MINIMUM;
}

/** The provider caches unasked, or the request asks. */
export function isAsked({ contexts, destination: { caching }, feed, historyMark }: Evidence): boolean {
  if (caching !== "markers") return caching !== "none";
  return !!historyMark || contexts.some((it) => markersOf(it).length > 0) || feed().markers.length > 0;
}

export function outcomeOf(evidence: Evidence): Outcome {
  const { contexts, destination } = evidence;
  const { caching, provider, model } = destination;
  const fullest = contexts.reduce((best, each) => (tokensOf(each.parts) > tokensOf(best.parts) ? each : best));
  if (caching === "none") return without(fullest, "uncached", `${model ?? "this API"} does not cache on ${provider}`);
  if (!isAsked(evidence))
    return without(
      fullest,
      "uncached",
      `${provider} caches ${model ?? "a prompt"} only up to a marker, and there is none`,
    );

  const outcome = ofPrompt(evidence, fullest);
  if (caching !== undefined || (outcome.status === "uncached" && provider !== undefined)) return outcome;
  const reason =
    provider === undefined
      ? "the provider is a setting with no default in sight"
      : isLoopback(provider)
        ? `the server at ${provider} may run a model or be a proxy, and nothing is known of how it caches`
        : model === undefined && destination.isGateway
          ? `the model is a setting, and caching on ${provider} depends on it`
          : `nothing is known of how ${provider} caches${destination.isGateway ? ` ${model}` : ""}`;
  return without(outcome.request, "unknown", reason);
}

/** A wrapper is cached if it is for any of its callers. Those that a run saw speak for the runs that saw none. */
function ofPrompt(evidence: Evidence, fullest: Request): Outcome {
  const { contexts } = evidence;
  const laidOut = contexts.filter((it) => it.parts.length > 0 && !hiddenPart(it));
  // The parameters of a narrower run are what a wider one has filled in.
  const isFilled = (one: Request): boolean =>
    prefixOf(one, false).end?.section === "system" && laidOut.some((other) => other.distance > one.distance);
  const own = laidOut.filter((it) => !isFilled(it)).map((it) => inContext(it, evidence));
  const best = (status: Outcome["status"]): Outcome | undefined =>
    own
      .filter((it) => it.status === status)
      .sort(
        (a, b) => Number(a.restsOnHistory ?? 0) - Number(b.restsOnHistory ?? 0) || b.fixedTokens - a.fixedTokens,
      )[0];
  const cached = best("cached");
  if (cached) return cached;
  const hidden = contexts.filter((it) => !laidOut.includes(it)).map((it) => byFlow(it, laidOut, evidence));
  const open =
    hidden.find(({ status }) => status === "cached") ??
    ofUnseenLoop(laidOut, evidence) ??
    best("unknown") ??
    hidden.find(({ status }) => status === "unknown");
  return open ?? best("uncached") ?? hidden[0] ?? without(fullest, "unknown", "the prompt could not be followed");
}

/** The runs may have laid out only the side requests of an adapter, such as a title or a summary. */
function ofUnseenLoop(
  laidOut: readonly Request[],
  { contexts, destination, historyMark, feed }: Evidence,
): Outcome | undefined {
  const isSeen = laidOut.some(
    ({ distance, parts }) => distance > 0 && parts.some(({ section }) => section === "tools"),
  );
  if (isSeen || (destination.caching === "markers" && !historyMark) || !feed().hasToolLoop) return undefined;
  const request = contexts.find(hasHistory) ?? contexts[0];
  return { ...without(request, "cached", growing(destination)), restsOnHistory: true };
}

/** Whether the next request is the next turn of the same conversation. */
function grows(request: Request, { contexts, feed }: Evidence): boolean {
  if (request.continuation !== "conversation") return false;
  if (!hasHistory(request)) {
    const hasTools = request.parts.some(({ section }) => section === "tools");
    const isPlainAgent =
      !hasTools && request.parts.some(({ section }) => section === "system") && markersOf(request).length === 0;
    return !isPlainAgent || request.parts.some(({ section }) => section === "messages") || feed().isContinued;
  }
  // A caller's loop may grow a history that this request only quotes.
  const isWrittenOut = (it: Request): boolean =>
    it.distance === 0 && it.continuation === "none" && !it.isOpen && it.parts.some(({ role }) => role === "user");
  if (request.distance > 0 && contexts.some(isWrittenOut)) return false;
  // A loop that adds none of the model's messages only asks again, as after an answer that did not parse.
  const takesTurns = (): boolean => feed().turns.length > 0 || request.parts.some(({ section }) => section === "tools");
  return !feed().isSingleTurn || (request.inLoop && takesTurns());
}

function inContext(request: Request, evidence: Evidence): Outcome {
  const { destination, historyMark, feed } = evidence;
  const isGrowing = grows(request, evidence);
  const { stable, end } = prefixOf(request, isGrowing);
  const isUpToMarker =
    destination.caching === "markers" && !request.automaticMarker && !historyMark && markersOf(request).length > 0;
  const held = isUpToMarker ? stable.slice(0, stable.findLastIndex(({ kind }) => kind === "marker") + 1) : stable;
  const minimum = minimumOf(destination);
  const isBare = destination.caching === "markers" && markersOf(request).length === 0 && !historyMark;
  if (isBare && evidence.contexts.some((it) => markersOf(it).length > 0))
    return without(request, "uncached", "this caller sets no marker");
  const cached = { request, status: "cached", reach: held.length, fixedTokens: tokensOf(held) } as const;
  const holdsHistory =
    isGrowing &&
    end?.section !== "system" &&
    end?.section !== "tools" &&
    (!isUpToMarker || held.some(({ section }) => section === "messages"));
  // A request-level marker stands behind the newest input, so only a next turn reads what it wrote.
  const isReusable =
    isGrowing ||
    destination.caching !== "markers" ||
    !request.automaticMarker ||
    request.parts.some(({ kind }) => kind === "marker") ||
    !end;
  if (sizeOf(held) >= minimum && isReusable)
    return {
      ...cached,
      holdsHistory,
      reason: `each request repeats ${tokensOf(held) < minimum ? `up to ${about(sizeOf(held))} of tools and` : `${about(tokensOf(held))} of`} fixed text${holdsHistory ? ", and the conversation so far" : ""}`,
    };
  if (holdsHistory) return { ...cached, restsOnHistory: true, reason: growing(destination) };

  const behind = request.parts.slice(stable.length);
  if (end?.change && (isGrowing || tokensOf(request.parts) >= minimum) && end.section !== "messages")
    return without(
      request,
      "unknown",
      `${CAUSES[end.change.cause]} ends the stable prefix, and it is not clear how often that changes`,
      end.change.source,
    );
  if (end && !end.change && end.section === "system" && tokensOf(request.parts) >= minimum && tokensOf(behind) > 0)
    return without(
      request,
      "unknown",
      `it is not known whether ${nameOf(end)}, ahead of most fixed text, repeats`,
      end.at,
    );
  // A value that has a marker of its own, ahead of the question, is meant to repeat.
  const mark = behind.findIndex(({ kind }) => kind === "marker");
  if (end && !end.change && mark === 1 && end.section === "messages" && behind.length > 2)
    return without(request, "unknown", `it is not known whether ${nameOf(end)}, which is marked, repeats`, end.at);
  if (end && destination.caching !== "markers" && tokensOf(behind) >= minimum)
    return without(
      request,
      "unknown",
      `${about(tokensOf(behind))} of fixed text stand behind ${nameOf(end)}, and are cached only if that repeats`,
      end.at,
    );
  const isMarked = markersOf(request).length > 0;
  const unsized = held.find(
    ({ kind, change, section, text }) =>
      kind === "value" &&
      !change &&
      (READS_FILE.test(text) || (text === "template" && feed().file) || (section === "tools" && isGrowing && isMarked)),
  );
  if (unsized) return without(request, "unknown", `the size of ${nameOf(unsized)} could not be followed`, unsized.at);
  const hasLargeValue =
    isMarked &&
    held.some(({ kind, section }) => kind === "value" && section === "system") &&
    (feed().file ?? feed().longest >= minimum);
  if (hasLargeValue) return without(request, "unknown", "the size of the marked text could not be followed");
  const size = tokensOf(held) > 1 ? `only ${about(tokensOf(held))} repeat` : "no fixed text opens the prompt";
  return without(
    request,
    "uncached",
    `${size}${isUpToMarker ? " up to a marker" : ""}, and caching ${destination.served?.minimum ? "" : "usually "}starts at ${grouped(minimum)}`,
  );
}

/** The prompt comes from callers, or from code that the run did not follow. */
function byFlow(request: Request, laidOut: readonly Request[], evidence: Evidence): Outcome {
  const feed = evidence.feed();
  const minimum = minimumOf(evidence.destination);
  const hidden = hiddenPart(request);
  const mayGrow = request.parts.length === 0 ? !feed.isSingleTurn : grows(request, evidence);
  // An adapter's own converter speaks of the model's messages whether or not any caller has them.
  const hasTurns = feed.turns.some(({ file }) => laidOut.length === 0 || file !== request.at.file);
  // A proxy sends on the body that it got, and writes no prompt of its own.
  const isForwarded = request.parts.length === 0 && feed.isOpen && !feed.writesQuestion && feed.prose < USUAL_MINIMUM;
  const isFromOutside =
    laidOut.length === 0 && (hasHistory(request) || isForwarded) && (feed.isOpen || feed.prose < USUAL_MINIMUM / 10);
  const hasTools = request.parts.some(({ section }) => section === "tools");
  const isAgent = request.continuation === "conversation" && !hasHistory(request);
  const markers = request.parts.filter(({ kind }) => kind === "marker");
  const coversHistory =
    evidence.destination.caching !== "markers" ||
    !!evidence.historyMark ||
    !!request.automaticMarker ||
    markers.length === 0 ||
    markers.some(({ section }) => section === "messages");
  const cached = { request, status: "cached", reach: 0 } as const;
  if (feed.makesMedia)
    return without(request, "uncached", "it sends only what to speak or draw, which does not repeat");
  if (
    mayGrow &&
    coversHistory &&
    (request.inLoop || isAgent || feed.isContinued || hasTurns || isFromOutside || (hasTools && laidOut.length === 0))
  )
    return {
      ...cached,
      reach: prefixOf(request, true).stable.length,
      fixedTokens: tokensOf(request.parts),
      restsOnHistory: true,
      reason: growing(evidence.destination),
    };

  const seen = Math.max(0, ...laidOut.map(({ parts }) => tokensOf(parts)));
  const isLonger = feed.longest >= minimum && feed.longest > seen;
  const fixedTokens = Math.round(feed.longest);
  if (isLonger && hidden?.section === "system")
    return {
      ...cached,
      reach: request.parts.indexOf(hidden) + 1,
      fixedTokens,
      reason: `the system prompt is given a fixed text of ${about(fixedTokens)}`,
    };
  // The texts of a lone question seldom stand together ahead of what it asks about, so only one long text counts there.
  const isQuestion = feed.isSingleTurn && (hidden ? hidden.section === "messages" : feed.longest < minimum / 2);
  const mayBeLong =
    isLonger ||
    // Someone marked it for a caller that sends much, and that need not be one of those that were laid out.
    (feed.markers.length > 0 && hidden?.section === "system" && (feed.prose >= minimum || feed.file !== undefined)) ||
    (laidOut.length === 0 &&
      ((feed.prose >= minimum && !isQuestion) ||
        feed.file !== undefined ||
        markers.length > 0 ||
        (feed.isOpen && hidden?.section === "system")));
  if (mayBeLong)
    return without(
      request,
      "unknown",
      `${hidden ? nameOf(hidden) : "the prompt"} could not be followed to its text`,
      hidden?.at,
    );
  return without(
    request,
    "uncached",
    `nothing long repeats: no history, and less fixed text than the ${grouped(minimum)} tokens where caching ${evidence.destination.served?.minimum ? "" : "usually "}starts`,
  );
}

function growing({ served }: Destination): string {
  const from = served?.minimum ? `, which is cached from ${grouped(served.minimum.value)} tokens on` : "";
  return `each request repeats the conversation so far${from}`;
}

export function without(request: Request, status: Outcome["status"], reason: string, cause?: Span): Outcome {
  return { request, status, reason, cause, reach: 0, fixedTokens: tokensOf(request.parts) };
}

function nameOf({ text, section }: Part): string {
  return /^[\w.]{1,40}$/.test(text)
    ? `\`${text}\``
    : `a value in the ${section === "system" ? "system prompt" : section}`;
}

function grouped(count: number): string {
  return count.toLocaleString("en-US");
}
