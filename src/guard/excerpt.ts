// Chooses the lines that the model sees.
import type { SourceFile, Span } from "../files/source.js";
import type { Finding } from "../findings/finding.js";
import { loadFrontends, type Frontends, type Lex } from "../frontends/index.js";
import type { Module } from "../ir/nodes.js";
import { outlineOf, routineAt, type Outline } from "../program/outline.js";
import { Redaction, type RedactedLine } from "./redaction.js";

/** Characters of code in one question: about 3,500 tokens. */
export const MAX_EXCERPT = 12_000;
const MAX_LINE = 300;
const MAX_QUOTE = 120;
/** What a line's number and its end add to it. */
const LINE_OVERHEAD = 6;
/** Lines shown on each side of a place that no function encloses. */
const NEARBY = 3;

export interface SentLine extends RedactedLine {
  /** The whole line in its file. */
  readonly at: Span;
  /** Code was left out between the line before and this one. */
  readonly followsGap: boolean;
}

/** A range of the finding, by the number of its line in the excerpt. */
export interface Place {
  readonly line: number;
  readonly quote: string;
}

/** Lines are numbered from 1 through all files, so that an edit elsewhere in a file changes nothing here. */
export interface Excerpt {
  readonly lines: readonly SentLine[];
  readonly primary: Place;
  readonly path: readonly Place[];
  readonly doubts: readonly Place[];
}

interface View {
  readonly file: SourceFile;
  readonly redaction: Redaction;
  readonly lineStarts: readonly number[];
  readonly module: Module | undefined;
  readonly outline: Outline | undefined;
}

/** A line, by its index in its file. The lower its rank, the sooner it gets room. Rank 0 cannot be left out. */
interface Candidate {
  readonly view: View;
  readonly index: number;
  readonly rank: number;
}

function placesOf({ primary, path, doubts = [] }: Finding): Span[] {
  return [...path, primary, ...doubts].map(({ at }) => at);
}

function definitionsOf({ doubts = [] }: Finding): Span[] {
  return doubts.flatMap(({ definition }) => definition ?? []);
}

function filesOf(finding: Finding): SourceFile[] {
  return [...new Set([...placesOf(finding), ...definitionsOf(finding)].map(({ file }) => file))];
}

export class Excerpts {
  private constructor(private readonly views: ReadonlyMap<SourceFile, View | undefined>) {}

  /** Reads the files that these findings pass through. */
  static async over(findings: readonly Finding[]): Promise<Excerpts> {
    const files = [...new Set(findings.flatMap(filesOf))];
    const frontends = await loadFrontends(new Set(files.map(({ language }) => language)));
    return new Excerpts(new Map(files.map((file) => [file, viewOf(file, frontends)])));
  }

  of(finding: Finding): Excerpt | { readonly failure: string } {
    const files = filesOf(finding);
    if (files.some((file) => !this.views.get(file))) return { failure: "a file on the path has a syntax error" };
    const view = ({ file }: Span): View => this.views.get(file)!;

    const chosen = fit([
      ...placesOf(finding).flatMap((span) => surroundings(view(span), span)),
      ...definitionsOf(finding).flatMap((span) => body(view(span), span)),
      ...(finding.doubts ?? []).flatMap(({ at }) => importsUsedBy(view(at), at)),
    ]);
    if (!chosen) return { failure: "the path is too long to send" };
    chosen.sort((a, b) => files.indexOf(a.view.file) - files.indexOf(b.view.file) || a.index - b.index);

    const place = ({ at }: { readonly at: Span }): Place => {
      const index = lineAt(view(at), at.start);
      return {
        line: chosen.findIndex((line) => line.view === view(at) && line.index === index) + 1,
        quote: clipped(view(at).redaction.quote(at), MAX_QUOTE),
      };
    };
    return {
      lines: chosen.map((line, position) => sentLine(line, chosen[position - 1])),
      primary: place(finding.primary),
      path: finding.path.map(place),
      doubts: (finding.doubts ?? []).map(place),
    };
  }
}

function viewOf(file: SourceFile, frontends: Frontends & { readonly lex: Lex }): View | undefined {
  const redaction = Redaction.of(file, frontends.lex);
  if (!redaction) return undefined;
  const module = file.language === "text" ? undefined : frontends.parse(file).module;
  const lineStarts = [0, ...Array.from(file.text.matchAll(/\n/g), ({ index }) => index + 1)];
  return { file, redaction, lineStarts, module, outline: module && outlineOf(module) };
}

function lineAt({ lineStarts }: View, offset: number): number {
  return lineStarts.findLastIndex((start) => start <= offset);
}

/** The lines of a range that have something left to show. */
function linesOf(view: View, { start, end }: Span): number[] {
  const [first, last] = [lineAt(view, start), lineAt(view, Math.max(start, end - 1))];
  const all = Array.from({ length: last - first + 1 }, (_, offset) => first + offset);
  return all.filter((index) => view.redaction.lines[index]?.text);
}

/** A place's own line, then the function around it, nearest lines first. */
function surroundings(view: View, span: Span): Candidate[] {
  const own = lineAt(view, span.start);
  const enclosing = view.outline && routineAt(view.outline, span.start)?.fn;
  const lines = linesOf(view, enclosing ?? { ...span, start: 0, end: view.file.text.length });
  const last = lineAt(view, span.end);
  const centre = lines.filter((index) => index < own).length;
  const end = lines.filter((index) => index <= last).length;
  const near = lines
    .map((index, position) => ({ view, index, rank: 1 + Math.abs(position - centre) }))
    .slice(...(enclosing ? [] : [Math.max(0, centre - NEARBY), end + NEARBY]));
  // A signature names the values, however far above it stands.
  const signature = enclosing ? [{ view, index: lineAt(view, enclosing.start), rank: 1 }] : [];
  return [{ view, index: own, rank: 0 }, ...signature, ...near];
}

/** The answer most likely lies in a doubtful helper, so it gets ten lines for each one around a place. */
function body(view: View, definition: Span): Candidate[] {
  return linesOf(view, definition).map((index, position) => ({ view, index, rank: 1 + position / 10 }));
}

/** A library's helper has no body here, and only its import says what it is. */
function importsUsedBy(view: View, call: Span): Candidate[] {
  const words = new Set(view.redaction.quote(call).match(/[\p{ID_Continue}$]+/gu));
  return (view.module?.body ?? [])
    .filter((statement) => statement.kind === "import" && statement.bindings.some(({ local }) => words.has(local)))
    .flatMap((statement) => body(view, statement));
}

/** Undefined if the lines of rank 0 alone are too much. */
function fit(candidates: Candidate[]): Candidate[] | undefined {
  const chosen = new Map<RedactedLine, Candidate>();
  let size = 0;
  for (const candidate of candidates.sort((a, b) => a.rank - b.rank)) {
    const line = candidate.view.redaction.lines[candidate.index]!;
    if (chosen.has(line)) continue;
    size += Math.min(line.text.length, MAX_LINE) + LINE_OVERHEAD;
    if (size > MAX_EXCERPT) return candidate.rank === 0 ? undefined : [...chosen.values()];
    chosen.set(line, candidate);
  }
  return [...chosen.values()];
}

function sentLine({ view, index }: Candidate, previous: Candidate | undefined): SentLine {
  const { file, redaction, lineStarts } = view;
  const { text, code } = redaction.lines[index]!;
  const between = previous?.view === view ? redaction.lines.slice(previous.index + 1, index) : [];
  return {
    text: clipped(text, MAX_LINE),
    code: code.slice(0, MAX_LINE),
    at: { file, start: lineStarts[index]!, end: (lineStarts[index + 1] ?? file.text.length + 1) - 1 },
    followsGap: between.some((line) => line.text),
  };
}

export function clipped(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length - 1).replace(/[\ud800-\udbff]$/, "")}…` : text;
}
