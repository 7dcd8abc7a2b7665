import { conventions } from "../../../src/capabilities/directives.js";
import { cite } from "../../../src/capabilities/table.js";
import type { Table } from "../../../src/capabilities/table.js";
import type { Step, Verdict } from "../../../src/findings/finding.js";
import { isProvedToFail, stepsTo } from "../../../src/model/markers/destinations.js";
import type { MarkedPrompt } from "../../../src/model/markers/sites.js";
import { assumed, groupBy, placeOf } from "../../../src/model/markers/sites.js";
import type { Rule } from "../../rule.js";

const HELP = {
  sum: "drop the markers that matter least: one on the system prompt also covers the tools before it",
  "per element": "mark only the last element: a marker covers everything before it",
  accumulated: "take the old markers off before placing new ones, or mark a copy of the message for each request",
};

export default {
  id: "capability/too-many-markers",
  summary: "A request can hold more cache markers than the provider accepts",
  *check({ markedPrompts, table }) {
    const rank = ({ doubts = [], impact }: Verdict): number => 2 * doubts.length + Number(impact !== "error");
    const found = markedPrompts.flatMap((prompt) => excessIn(prompt, table) ?? []);
    // Runs from several callers, and with either form of content, show the same markers again.
    const reported = new Set<string>();
    for (const { verdict, places } of found.toSorted((a, b) => rank(a.verdict) - rank(b.verdict))) {
      if (!places.some((place) => reported.has(place))) yield verdict;
      for (const place of places) reported.add(place);
    }
  },
} satisfies Rule;

function excessIn(prompt: MarkedPrompt, table: Table): { verdict: Verdict; places: string[] } | undefined {
  const { key, destination, history } = prompt;
  const { surface, models, translator } = destination;
  // A gateway with no limit of its own hands the markers to the model's vendor, or else to the one that they are for.
  const vendor = models[0] ? table.surfaces(models[0].vendor)[0] : table.surface(conventions.homes[key] ?? "");
  const limit = surface.markerLimit ?? (surface.directive(key) && vendor?.markerLimit);
  const counted = prompt.markers.filter(({ isCounted }) => isCounted);
  if (!limit || limit.value.beyond === "oldest-ignored" || counted.length <= limit.value.max) return undefined;
  if (translator?.reads.length && !translator.reads.includes(key)) return undefined;
  const { max, beyond } = limit.value;

  const certain = counted.filter(({ isExtraBlock }) => !isExtraBlock);
  const markers = (certain.length > max ? certain : counted).toSorted((a, b) => a.order - b.order);
  const groups = [...groupBy(markers, ({ origin }) => origin).values()];
  const kept = [...groupBy(markers, ({ at }) => placeOf(at)).values()].find(
    (group) => new Set(group.map(({ round }) => round)).size > 2,
  );
  const each = groups.find((group) => group.length > max && group[0]?.loop);
  const kind = kept ? "accumulated" : each ? "per element" : "sum";
  const culprit = (kept ?? each)?.at(-1) ?? markers.find(({ section }) => section === "request") ?? markers.at(-1);
  if (!culprit) return undefined;

  const at = kept ? culprit.at : culprit.site;
  const cause = {
    sum: `one request can hold ${markers.length} ${key} markers`,
    "per element": `each pass of a loop adds a ${key} marker, so one request can hold ${markers.length} or more`,
    accumulated: `${key} markers stay in the history, so each request holds more than the last`,
  }[kind];
  const steps: Step[] = [
    ...(kept && history ? [{ at: history, label: "this history is kept between requests" }] : []),
    ...(!kept && each && culprit.loop ? [{ at: culprit.loop, label: "each pass marks another element" }] : []),
    ...groups.flatMap(([first, ...more]) =>
      first ? { at: first.site, label: more.length > 0 ? `${more.length + 1} markers` : "a marker" } : [],
    ),
  ];
  const verdict: Verdict = {
    kind,
    impact:
      beyond !== "rejected"
        ? "note"
        : isProvedToFail(destination, limit) && (surface.markerLimit || models[0])
          ? "error"
          : "warning",
    message: `${cause}, and the provider ${beyond === "rejected" ? "refuses more than" : "takes at most"} ${max}`,
    primary: { at, label: kept ? "never taken off again" : "places a marker" },
    path: [...steps, ...stepsTo(destination)],
    facts: [cite(limit)],
    help: HELP[kind],
    doubts: [
      ...prompt.doubts,
      ...(certain.length > max ? [] : assumed("source", at, "no caller is seen to give that many blocks")),
    ],
  };
  return { verdict, places: markers.flatMap(({ site, loop }) => (loop ? [site, loop] : [site])).map(placeOf) };
}
