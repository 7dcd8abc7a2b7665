// The status of a request in one calling context, where no finding decides it.
import type { Caching } from "../capabilities/table.js";
import type { Span } from "../files/source.js";
import { about, sizeOf, tokensOf } from "../model/gates/prefixes.js";
import { USUAL_MINIMUM } from "../model/prompts/breaks.js";
import type { Request, Target } from "../model/prompts/request.js";
import { markersOf } from "./bearing.js";
import { prefixOf } from "./prefix.js";
import type { Row } from "./row.js";

export interface Outcome extends Pick<Row, "status" | "reason" | "reach" | "fixedTokens"> {
  /** The provider caches unasked, or the request asks. */
  readonly isAsked: boolean;
}

const MODES = { "opt-in": "markers", implicit: "implicit", both: "both", none: "none" } as const;

function cachingOf({ models, surface }: Target): Caching | undefined {
  if (surface?.mode?.value === "none") return "none";
  return models[0]?.caching?.value ?? (surface?.mode && MODES[surface.mode.value]);
}

/** `farMarker` finds a marker that goes with the request, where its parts show none. */
export function outcomeOf(request: Request, farMarker: () => Span | undefined): Outcome {
  const { parts, target, automaticMarker } = request;
  const { stable, end, grows } = prefixOf(request);
  const fixedTokens = tokensOf(parts);
  const caching = cachingOf(target);
  const not = (status: Row["status"], reason: string, isAsked = true): Outcome => ({
    status,
    reason,
    reach: 0,
    fixedTokens,
    isAsked,
  });
  if (!caching) return not("unknown", "the provider could not be followed");
  if (caching === "none") return not("uncached", "this model does not cache here", false);
  const isMarked = markersOf(request).length > 0;
  if (caching === "markers" && !isMarked && !farMarker())
    return not("uncached", "the provider caches only up to a marker, and there is none", false);

  const isUpToMarker = caching === "markers" && isMarked && !automaticMarker;
  const held = isUpToMarker ? stable.slice(0, stable.findLastIndex(({ kind }) => kind === "marker") + 1) : stable;
  const minimum = target.models[0]?.minimum?.value ?? USUAL_MINIMUM;
  const cached = (reason: string): Outcome => ({
    status: "cached",
    reason,
    reach: held.length,
    fixedTokens: tokensOf(held),
    isAsked: true,
  });
  if (sizeOf(held) >= minimum) return cached(`${about(tokensOf(held))} of fixed text open each request`);
  if (grows && !end?.change && (!isUpToMarker || held.some(({ section }) => section === "messages")))
    return cached("each request repeats the conversation so far");
  const open = parts.find(({ kind, section }) => kind === "history" || (kind === "value" && section !== "messages"));
  if (open || sizeOf(parts) >= minimum || parts.length === 0)
    return not("unknown", "part of the prompt could not be followed");
  return not("uncached", "there is too little fixed text to cache");
}
