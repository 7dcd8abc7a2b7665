// Ties each miss to the line that builds the changed text, and to the static finding that foretold it.
import { realpathSync } from "node:fs";
import { relative, resolve, sep } from "node:path";
import type { Request } from "../../model/prompts/request.js";
import type { Project, Span } from "../../files/source.js";
import { describeFinding } from "../../findings/describe.js";
import type { IdentifiedFinding } from "../../findings/fingerprint.js";
import type { Thread } from "../judge/timeline.js";
import type { Cause, Miss, SourceTie, TraceSource } from "../result.js";
import { isSentBy, partsAt, squeezed } from "./parts.js";
import { TextSearch } from "./search.js";

export interface StaticView {
  readonly project: Project;
  readonly requests: readonly Request[];
  readonly findings: readonly IdentifiedFinding[];
  /** The traced files. They hold the prompts' text too, and may lie in the project. */
  readonly inputs: readonly string[];
}

/** From the traffic alone, these can pass for one another. */
const CHANGED_TEXT: readonly string[] = [
  "prefix/volatile-value",
  "prefix/unstable-order",
  "prefix/reassembly",
  "prefix/history-rewrite",
] satisfies Cause[];
/** Each distinct break costs a pass over the project's text. */
const MAX_SEARCHES = 200;

/** `promptOf` gives the opening text of a request, by its number. */
export function tieToSource(
  threads: readonly Thread[],
  promptOf: (request: number) => string,
  view: StaticView,
): TraceSource {
  const locator = new Locator(view);
  const confirmed = new Set<string>();
  for (const { requests } of threads) {
    for (const [index, request] of requests.entries()) {
      if (!request.miss?.cause.includes("/")) continue;
      const source = locator.locate(request.miss, () => promptOf(request.number));
      if (source.basis === "finding" && source.finding) confirmed.add(source.finding);
      requests[index] = { ...request, miss: { ...request.miss, source } };
    }
  }
  return {
    root: relative(realpathSync.native("."), view.project.root).replaceAll(sep, "/") || ".",
    findings: view.findings
      .filter(
        ({ rule, severity, fingerprint }) =>
          confirmed.has(fingerprint) || (severity !== "note" && !rule.startsWith("accounting/")),
      )
      .map((finding) => ({ ...describeFinding(finding), confirmed: confirmed.has(finding.fingerprint) })),
  };
}

class Locator {
  private readonly search: TextSearch;
  private readonly known = new Map<string, readonly Place[]>();

  constructor(private readonly view: StaticView) {
    const inputs = new Set(view.inputs.map((path) => resolve(path)));
    this.search = new TextSearch(view.project, (path) => inputs.has(resolve(view.project.root, path)));
  }

  locate(miss: Miss, prompt: () => string): SourceTie {
    const places = this.placesOf(miss);
    const rules = CHANGED_TEXT.includes(miss.cause) ? CHANGED_TEXT : [miss.cause];
    const onText = this.view.findings.filter(
      (finding) =>
        rules.includes(finding.rule) && places.some(({ spans }) => spans.some((span) => touches(finding, span))),
    );
    const lines = [...new Map(places.map((place) => [lineOf(place.at), place])).values()];
    const exact = onText.filter(({ rule }) => rule === miss.cause);
    // Where the text stands in several places, a finding on one of them decides only if it is the only one.
    const [first, second] = exact.length > 0 ? exact : onText;
    if (first && (!second || lines.length === 1)) return byFinding(first);

    const [place, rival] = lines;
    // The line of a tool's or a message's text is not the line that filters, orders or marks it.
    const isTextAtFault = miss.cause === "prefix/volatile-value" && place !== undefined;
    const [only, other] = isTextAtFault ? [] : this.onSender(miss.cause, prompt);
    if (only && !other) return byFinding(only);
    if (place && !rival) return { basis: place.basis, ...describeSpan(place.at) };

    const list = (spans: readonly Span[]): string =>
      `${spans.slice(0, 3).map(lineOf).join(", ")}${spans.length > 3 ? " and more" : ""}`;
    const reason = rival
      ? `the text around the break stands in several places (${list(lines.map(({ at }) => at))})`
      : only && other
        ? `several findings fit (${list([only.primary.at, other.primary.at])})`
        : miss.difference
          ? "neither a finding nor fixed text in the source matches the break"
          : "no text changed, and no finding of this rule lies on the code that sends this prompt";
    return { basis: "unknown", reason };
  }

  private placesOf({ cause, difference }: Miss): readonly Place[] {
    if (!difference || !CHANGED_TEXT.includes(cause)) return [];
    const isValue = cause === "prefix/volatile-value";
    // What surrounds a rewrite is the conversation's own text. Only a piece cut out of a message can be the program's.
    if (cause === "prefix/history-rewrite" && (difference.added !== "" || difference.before + difference.after === ""))
      return [];
    const sought = cause === "prefix/history-rewrite" ? { ...difference, before: "", after: "" } : difference;
    const key = JSON.stringify([sought.before, isValue || sought.added + sought.removed, sought.after]).replace(
      /\d/g,
      "0",
    );
    let places = this.known.get(key);
    if (!places) {
      places = partsAt(sought, this.view.requests).map(({ at, change }): Place => ({
        basis: "prompt",
        at,
        spans: change ? [at, change.source] : [at],
      }));
      // Values are followed through the whole repository, but the given folder is the program that ran.
      const given = places.filter(({ at }) => this.view.project.isTarget(at.file.path));
      if (given.length > 0) places = given;
      if (places.length === 0 && this.known.size < MAX_SEARCHES) {
        places = this.search.find(sought, !isValue).map((at) => ({ basis: "text", at, spans: [wholeLine(at)] }));
      }
      this.known.set(key, places);
    }
    return places;
  }

  /** The rule's findings in the files that build a prompt with the same fixed text as the recorded one. */
  private onSender(cause: Cause, prompt: () => string): IdentifiedFinding[] {
    const ofRule = this.view.findings.filter(({ rule }) => rule === cause);
    if (ofRule.length === 0) return [];
    const sent = squeezed(prompt());
    const senders = this.view.requests.filter((request) => isSentBy(request, sent));
    const files = new Set(senders.flatMap(({ at, parts }) => [at.file, ...parts.map((part) => part.at.file)]));
    const near = ofRule.filter((finding) => spansOf(finding).some(({ file }) => files.has(file)));
    const direct = near.filter((finding) => senders.some(({ at }) => touches(finding, at)));
    return direct.length > 0 ? direct : near;
  }
}

interface Place {
  readonly basis: "prompt" | "text";
  readonly at: Span;
  /** A finding that passes through one of these is about this place. */
  readonly spans: readonly Span[];
}

function spansOf({ primary, path }: IdentifiedFinding): Span[] {
  return [primary, ...path].map(({ at }) => at);
}

function touches(finding: IdentifiedFinding, span: Span): boolean {
  // A step that merely holds the span, such as the whole call, says nothing about it.
  return spansOf(finding).some(({ file, start, end }) => file === span.file && start >= span.start && end <= span.end);
}

function byFinding(finding: IdentifiedFinding): SourceTie {
  const { location, excerpt } = describeFinding(finding);
  return { basis: "finding", location, excerpt, finding: finding.fingerprint };
}

function describeSpan(at: Span): Pick<ReturnType<typeof describeFinding>, "location" | "excerpt"> {
  const blank = { rule: "", message: "", help: "", fingerprint: "", path: [], facts: [] };
  const { location, excerpt } = describeFinding({
    ...blank,
    severity: "note",
    confidence: "low",
    kind: "traced",
    impact: "note",
    evidence: "recorded",
    primary: { at, label: "" },
  });
  return { location, excerpt };
}

function lineOf(at: Span): string {
  const { path, line } = describeSpan(at).location;
  return `${path}:${line}`;
}

function wholeLine({ file, start, end }: Span): Span {
  const stop = file.text.indexOf("\n", end);
  return { file, start: file.text.lastIndexOf("\n", start) + 1, end: stop < 0 ? file.text.length : stop };
}
