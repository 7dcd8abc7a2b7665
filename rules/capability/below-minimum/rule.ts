import type { Sender } from "../../../src/model/gates/senders.js";
import { keyOf } from "../../../src/model/gates/places.js";
import { about, hasHistory, largestOf, sizeOf, tokensOf } from "../../../src/model/gates/prefixes.js";
import type { Part, Request } from "../../../src/model/prompts/request.js";
import { cite } from "../../../src/capabilities/table.js";
import type { Doubt, Verdict } from "../../../src/findings/finding.js";
import type { Rule } from "../../rule.js";

/** Tokenizers differ, so "clearly shorter" leaves this much room. */
const MARGIN = 1.5;

export default {
  id: "capability/below-minimum",
  summary: "The marked prefix is shorter than the model's minimum, so nothing is cached",
  check: ({ senders, requests }) => senders.flatMap((sender) => check(sender, requests) ?? []),
} satisfies Rule;

/** Everything up to the last marker, if all of it is known text. */
function markedPrefix({ parts, automaticMarker }: Request, send: Sender): readonly Part[] | undefined {
  const last = parts.findLastIndex(({ kind }) => kind === "marker");
  const prefix = automaticMarker ? parts : parts.slice(0, last + 1);
  const showsTools = !send.hasTools || prefix.some(({ section }) => section === "tools");
  return isKnown(prefix) && showsTools && tokensOf(prefix) > 0 ? prefix : undefined;
}

/** Another request has the same marker, behind a prefix that is not known to be as short. */
function servesElsewhere(marker: Part["at"], send: Sender, all: readonly Request[], minimum: number): boolean {
  return all.some(({ at, kind, parts }) => {
    const last = parts.findLastIndex((part) => part.kind === "marker" && keyOf(part.at) === keyOf(marker));
    if (last < 0 || (kind !== "call" && kind !== "body") || keyOf(at) === keyOf(send.at)) return false;
    const prefix = parts.slice(0, last + 1);
    return !isKnown(prefix) || sizeOf(prefix) >= minimum;
  });
}

function isKnown(prefix: readonly Part[]): boolean {
  return prefix.every(({ kind, isRepeated }) => (kind === "text" || kind === "marker") && !isRepeated);
}

function check(send: Sender, all: readonly Request[]): Verdict | undefined {
  const { requests } = send;
  if (send.hasOpenOptions || send.hasUnseenContent) return undefined;
  // The marker must be useless for every caller and every model.
  const prefixes = requests.map((each) => markedPrefix(each, send) ?? []);
  const models = requests.flatMap(({ target }) => target.models);
  const [model] = models.toSorted((a, b) => (a.minimum?.value ?? 0) - (b.minimum?.value ?? 0));
  const [prefix = []] = prefixes.toSorted((a, b) => sizeOf(b) - sizeOf(a));
  const request = requests[prefixes.indexOf(prefix)];
  const minimum = model?.minimum;
  if (!request || !minimum || prefixes.some((each) => each.length === 0)) return undefined;
  if (sizeOf(prefix) * MARGIN >= minimum.value) return undefined;

  const markers = prefix.filter(({ kind }) => kind === "marker");
  // A history from elsewhere may bring markers of its own, and this one then only waits for a longer prompt.
  const mayBeMarkedLater = hasHistory(request) && (send.markers.length > 0 || send.strayMarker !== undefined);
  const { at } = request;
  const isModelFixed = requests.some(({ target }) => target.isModelFixed);
  const doubts: (Doubt | false)[] = [
    !minimum.firm && {
      link: "provider",
      strength: "assumed",
      at,
      text: `no source confirms the minimum of ${model.id}`,
    },
    !isModelFixed && { link: "provider", strength: "assumed", at, text: `${model.id} is only the default model` },
    mayBeMarkedLater && { link: "flow", strength: "assumed", at, text: "the history may bring markers of its own" },
    !send.mayRepeat && { link: "loss", strength: "assumed", at, text: "the request may be sent only once" },
    markers.some((marker) => servesElsewhere(marker.at, send, all, minimum.value)) && {
      link: "loss",
      strength: "assumed",
      at,
      text: "the same marker may be of use in another request",
    },
  ];
  const size = about(sizeOf(prefix));
  const primary = { at: request.automaticMarker ?? markers.at(-1)?.at ?? request.at, label: `marks ${size}` };
  const silence = request.target.surface?.belowMinimum;
  return {
    impact: "warning",
    kind: hasHistory(request) ? "before history" : "single turn",
    doubts: doubts.flatMap((doubt) => doubt || []),
    message: `the marked prefix has ${size} and ${model.id} caches nothing below ${minimum.value.toLocaleString("en-US")}, so this marker has no effect`,
    primary,
    path: [
      { at: largestOf(prefix)?.at ?? primary.at, label: "the longest text before the marker" },
      primary,
      { at: request.at, label: `sent to ${model.id}` },
    ],
    facts: [cite(minimum), ...(silence ? [cite(silence)] : [])],
    help: "move the marker behind more of what repeats, such as examples or the history, or remove it",
  };
}
