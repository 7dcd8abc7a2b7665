// The code that one conversation has shown. Lines are numbered from 1 in the order in which they are sent, through all
// files, so that an edit elsewhere in a file changes nothing here.
import type { Span } from "../files/source.js";
import type { RedactedLine } from "./redaction.js";
import type { Line } from "./views.js";

const MAX_LINE = 300;
/** What a line's number and its end add to it. */
const LINE_OVERHEAD = 6;
/** A longer run of lines that were sent before is named, and not sent again. */
const MAX_REPEATED = 4;

export interface SentLine extends RedactedLine, Line {
  /** The whole line in its file. */
  readonly at: Span;
}

/** The lower its rank, the sooner a line gets room. */
export interface Candidate extends Line {
  readonly rank: number;
}

const contentOf = ({ view, index }: Line): RedactedLine => view.redaction.lines[index]!;

export class Listing {
  readonly lines: SentLine[] = [];
  private readonly numbers = new Map<RedactedLine, number>();

  numberOf(line: Line): number | undefined {
    return this.numbers.get(contentOf(line));
  }

  /** As many lines as fit in this many characters, by rank. Those that were sent before take no room. */
  fit(candidates: readonly Candidate[], room: number): { chosen: Candidate[]; firstLeftOut?: Candidate } {
    const chosen = new Map<RedactedLine, Candidate>();
    for (const candidate of candidates.toSorted((a, b) => a.rank - b.rank)) {
      const content = contentOf(candidate);
      if (chosen.has(content)) continue;
      if (!this.numbers.has(content)) room -= Math.min(content.text.length, MAX_LINE) + LINE_OVERHEAD;
      if (room < 0) return { chosen: [...chosen.values()], firstLeftOut: candidate };
      chosen.set(content, candidate);
    }
    return { chosen: [...chosen.values()] };
  }

  /** Numbers the lines and writes them out, file by file in the order of their first lines. */
  show(lines: readonly Line[]): string {
    const files = [...new Set(lines.map(({ view }) => view))].map((view) => {
      const own = lines.filter((line) => line.view === view).sort((a, b) => a.index - b.index);
      const remark = view.isAuxiliary ? " (by its path an example or script, which the product does not import)" : "";
      return [`File ${JSON.stringify(view.file.path)}${remark}`, ...this.rows(own)].join("\n");
    });
    return files.join("\n\n");
  }

  private rows(lines: readonly Line[]): string[] {
    const known = this.lines.length;
    const runs: { readonly followsGap: boolean; readonly numbers: number[] }[] = [];
    lines.forEach((line, position) => {
      const number = this.numberOf(line) ?? this.add(line);
      const previous = lines[position - 1]?.index ?? line.index;
      const followsGap = line.view.redaction.lines.slice(previous + 1, line.index).some(({ text }) => text);
      const run = runs.at(-1)?.numbers;
      if (number <= known && !followsGap && run?.at(-1) === number - 1) run.push(number);
      else runs.push({ followsGap, numbers: [number] });
    });
    return runs.flatMap(({ followsGap, numbers }) => [
      ...(followsGap ? ["⋮"] : []),
      ...(numbers.length > MAX_REPEATED
        ? [`(lines ${numbers[0]} to ${numbers.at(-1)}, as sent before)`]
        : numbers.map((number) => `${number}|${this.lines[number - 1]!.text}`)),
    ]);
  }

  private add({ view, index }: Line): number {
    const content = contentOf({ view, index });
    const [text, code] = [clipped(content.text, MAX_LINE), content.code.slice(0, MAX_LINE)];
    const number = this.lines.push({ view, index, text, code, at: view.spanOf(index) });
    this.numbers.set(content, number);
    return number;
  }
}

export function clipped(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length - 1).replace(/[\ud800-\udbff]$/, "")}…` : text;
}
