import type { MarkerLoss } from "../../../src/model/markers/sites.js";
import { cite, works } from "../../../src/capabilities/table.js";
import type { Rule } from "../../rule.js";

type Wording = (key: string, subject: string) => { message: string; label: string; help: string };

const WORDING: Record<MarkerLoss["kind"], Wording> = {
  joined: (key) => ({
    message: `blocks are joined into a string, which loses their ${key} markers`,
    label: "only the text is kept",
    help: "pass the blocks on as a list",
  }),
  rebuilt: (key, subject) => ({
    message: `a ${subject} is rebuilt without its ${key}${key.startsWith("provider") ? ", where its cache marker is" : " marker"}`,
    label: "the marker is not copied",
    help: `copy ${key} to the new ${subject}`,
  }),
  ttl: (key) => ({
    message: `an incoming marker is replaced by a constant ${key}, so a longer TTL silently becomes the default`,
    label: "has no ttl",
    help: "copy the incoming marker's ttl",
  }),
  string: (key) => ({
    message: `a message whose content is a string gets no ${key} marker, so that request does not cache the history`,
    label: "a string fails this test",
    help: "turn string content into one text block, and mark that",
  }),
  list: (key) => ({
    message: `a message whose content is a list gets no ${key} marker, so that request does not cache the history`,
    label: "a list of blocks fails this test",
    help: "mark the last block of list content too",
  }),
  unused: (key) => ({
    message: `the copy that holds the ${key} marker is thrown away, and the request is sent without it`,
    label: "this result is not used",
    help: "send what this call returns",
  }),
};

const KINDS = {
  joined: "joined",
  rebuilt: "rebuilt",
  ttl: "ttl",
  string: "content form",
  list: "content form",
  unused: "unused copy",
};

export default {
  id: "capability/dropped-marker",
  summary: "Code that handles cache markers loses one, or its TTL, on the way to the request",
  *check({ markerLosses }) {
    for (const loss of markerLosses) {
      if (!matters(loss)) continue;
      const { message, label, help } = WORDING[loss.kind](loss.spelling ?? loss.key, loss.subject ?? "block");
      const { surface } = loss.destination;
      const fact = loss.kind === "ttl" ? surface.directive(loss.key)?.shape : surface.mode;
      yield {
        impact: "warning",
        kind: KINDS[loss.kind],
        doubts: loss.doubts,
        message,
        primary: { at: loss.at, label },
        path: loss.steps,
        facts: fact ? [cite(fact)] : [],
        help,
      };
    }
  },
} satisfies Rule;

/** The destination would have used what was lost. */
function matters({ kind, key, destination: { surface, models } }: MarkerLoss): boolean {
  if (kind === "ttl") return (surface.directive(key)?.shape?.value.fields?.["ttl"]?.length ?? 0) > 1;
  const outcome = surface.outcome(key, "content");
  const needsMarkers =
    models.length === 0 || models.some(({ caching }) => caching?.value !== "implicit" && caching?.value !== "none");
  return outcome !== undefined && works(outcome.value) && needsMarkers;
}
