// Chooses the lines of a finding's first request.
import type { Span } from "../files/source.js";
import type { ScanFinding, ScanLocation } from "../findings/result.js";
import { findWord } from "../program/word-index.js";
import { Listing, type Candidate } from "./listing.js";
import type { Line, View, Views } from "./views.js";

/** Characters of code in the first request. Every look-up sends them again, so they are few. */
export const MAX_EXCERPT = 8000;
/** Lines shown on each side of a place that no function encloses. */
const NEARBY = 3;

export function excerptOf(finding: ScanFinding, views: Views): Line[] | { readonly failure: string } {
  const { flow, doubts, location } = finding;
  const places = [...flow, finding, ...doubts].map((step) => step.location);
  const definitions = doubts.flatMap(({ definition }) => definition ?? []);
  const paths = [...new Set([...places, ...definitions].map(({ path }) => path))];
  if (paths.some((path) => !views.of(path))) return { failure: "a file on the path has a syntax error" };

  const around = (locations: readonly ScanLocation[], choose: (view: View, span: Span) => Candidate[]): Candidate[] =>
    locations.flatMap((it) => choose(views.of(it.path)!, views.spanAt(it)));
  const { chosen, firstLeftOut } = new Listing().fit(
    [
      ...around(places, surroundings),
      ...around(definitions, body),
      ...around([location, ...doubts.map((doubt) => doubt.location)], importsUsedBy),
    ],
    MAX_EXCERPT,
  );
  if (firstLeftOut?.rank === 0) return { failure: "the path is too long to send" };
  return chosen.sort((a, b) => paths.indexOf(a.view.file.path) - paths.indexOf(b.view.file.path));
}

/** A place's own line, which has rank 0 and cannot be left out, then the function around it, nearest lines first. */
function surroundings(view: View, span: Span): Candidate[] {
  const [own, last] = [view.lineAt(span.start), view.lineAt(span.end)];
  const enclosing = view.functionAt(span.start);
  const lines = view.linesOf(enclosing);
  const centre = lines.filter((index) => index < own).length;
  const end = lines.filter((index) => index <= last).length;
  const near = lines
    .map((index, position) => ({ view, index, rank: 1 + Math.abs(position - centre) }))
    .slice(...(enclosing ? [] : [Math.max(0, centre - NEARBY), end + NEARBY]));
  // A signature names the values, however far above it stands.
  const headings = view.headingsAt(span.start).map((index) => ({ view, index, rank: 1 }));
  return [{ view, index: own, rank: 0 }, ...headings, ...near];
}

/** The answer most likely lies in a doubtful helper, so it gets ten lines for each one around a place. */
function body(view: View, definition: Span): Candidate[] {
  return view.linesOf(definition).map((index, position) => ({ view, index, rank: 1 + position / 10 }));
}

/** A library's helper or type has no body here, and only its import says what it is. */
function importsUsedBy(view: View, place: Span): Candidate[] {
  const spans = [place, ...(view.functionAt(place.start)?.params ?? [])];
  const words = new Set(spans.flatMap((span) => view.redaction.quote(span).match(/[\p{ID_Continue}$]+/gu) ?? []));
  return (view.module?.body ?? []).flatMap((statement) => {
    const used = statement.kind === "import" ? statement.bindings.filter(({ local }) => words.has(local)) : [];
    if (used.length === 0) return [];
    const lines = view.linesOf(statement);
    const isUsed = (index: number): boolean => used.some(({ local }) => findWord(view.text(index), local) >= 0);
    return [lines[0]!, ...lines.filter(isUsed), lines.at(-1)!].map((index) => ({ view, index, rank: 2 }));
  });
}
