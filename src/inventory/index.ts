// One row for each request, from the same sites and findings as a scan.
import type { Span } from "../files/source.js";
import type { Candidate, Judgement } from "../findings/judgement.js";
import { compareSpans } from "../findings/order.js";
import { Exchange } from "../flow/exchange.js";
import { Libraries } from "../capabilities/libraries.js";
import { type Case, findingsOf, type View } from "../judge.js";
import { groupsOf, keyOf } from "../model/gates/places.js";
import type { Request } from "../model/prompts/request.js";
import { memo } from "../program/memo.js";
import type { Call } from "../program/symbol-table.js";
import { allRules } from "../rules.js";
import { bearingOn, isAboutRequests, markersOf } from "./bearing.js";
import { type Row, type Status, STATUSES } from "./row.js";
import { outcomeOf } from "./status.js";

export type { Row, Status } from "./row.js";

/** Of the calling contexts of one request, the first status in this order is the row's. */
const DECIDING: readonly Status[] = ["cached", "unknown", "uncached"];

/** The requests in the files that were asked for, the broken ones first. No baseline or other filter changes them. */
export function inventoryOf(understanding: Case, judgement: Judgement): Row[] {
  const unselected = allRules.filter(
    ({ id }) => isAboutRequests({ rule: id }) && !understanding.rules.some((it) => it.id === id),
  );
  const candidates = [
    ...judgement.candidates.filter(({ finding }) => isAboutRequests(finding)),
    ...findingsOf(unselected, understanding).map((finding): Candidate => ({ finding, silencedBy: "configuration" })),
  ];
  return understanding.views
    .flatMap((view) => rowsIn(view, understanding, candidates))
    .sort((a, b) => STATUSES.indexOf(a.status) - STATUSES.indexOf(b.status) || compareSpans(a.at, b.at));
}

function rowsIn({ sites, covers }: View, understanding: Case, candidates: readonly Candidate[]): Row[] {
  const { project } = understanding;
  const sent = sites.requests.filter(
    ({ kind, at }) => (kind === "call" || kind === "body") && covers(at.file.path) && project.isTarget(at.file.path),
  );
  const requestsOf = bearingOn(sites, sent, understanding.program.facts);
  const bearing = new Map<string, Set<Candidate>>();
  for (const candidate of candidates) {
    for (const { at } of requestsOf(candidate.finding)) memo(bearing, keyOf(at), () => new Set()).add(candidate);
  }
  return groupsOf(sent, ({ at }) => keyOf(at)).map((contexts) =>
    rowOf(contexts, [...(bearing.get(keyOf(contexts[0].at)) ?? [])], understanding),
  );
}

function rowOf(
  contexts: readonly [Request, ...Request[]],
  candidates: readonly Candidate[],
  { program, configs }: Case,
): Row {
  const [{ at }] = contexts;
  const farMarker = (): Span | undefined =>
    new Exchange(program.facts, new Libraries(configs.at(at.file.path).config.libraries), undefined, [at as Call])
      .marker;
  const { request, outcome } = contexts
    .map((each) => ({
      request: each,
      outcome: outcomeOf(each, () => (each.kind === "call" ? farMarker() : undefined)),
    }))
    .reduce((best, each) =>
      DECIDING.indexOf(each.outcome.status) < DECIDING.indexOf(best.outcome.status) ? each : best,
    );
  const firm = candidates.filter(({ finding, silencedBy }) => !silencedBy && finding.severity !== "note");
  const findings = [...new Set(firm.map(({ finding, reported }) => reported ?? finding))];
  const { isAsked, ...own } = outcome;
  const row: Row = {
    ...own,
    at,
    provider: request.target.surface?.platform,
    model: request.target.ids[0],
    library: request.target.library,
    parts: request.parts,
    markers: markersOf(request),
    findings,
    standing: program.facts.standingOf(at),
  };
  const [first] = findings;
  if (first) {
    const isTooShort = first.rule === "capability/below-minimum";
    const isUnasked = !isAsked && (first.rule === "capability/missing-marker" || first.rule.startsWith("prefix/"));
    return { ...row, status: isTooShort || isUnasked ? "uncached" : "broken", reason: first.message, reach: 0 };
  }
  const doubted = candidates.find(({ finding }) => finding.impact !== "note");
  return doubted && row.status === "cached"
    ? { ...row, status: "unknown", reason: `it may be that ${doubted.finding.message}`, reach: 0 }
    : row;
}
