import type { SavedLine, SourceFile, Span } from "./source.js";

/** From 1, with columns in UTF-16 code units. In a notebook, `line` counts within the cell. */
export interface Position {
  readonly line: number;
  readonly column: number;
  readonly cell?: number;
}

const lineStartsByFile = new WeakMap<SourceFile, number[]>();

function lineStarts(file: SourceFile): number[] {
  let starts = lineStartsByFile.get(file);
  if (!starts) {
    starts = [0];
    for (let at = file.text.indexOf("\n"); at >= 0; at = file.text.indexOf("\n", at + 1)) starts.push(at + 1);
    lineStartsByFile.set(file, starts);
  }
  return starts;
}

function lineIndex(starts: readonly number[], offset: number): number {
  let low = 0;
  let high = starts.length - 1;
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if ((starts[middle] ?? 0) <= offset) low = middle;
    else high = middle - 1;
  }
  return low;
}

export function positionOf(file: SourceFile, offset: number): Position {
  const starts = lineStarts(file);
  const at = Math.max(0, Math.min(offset, file.text.length));
  const index = lineIndex(starts, at);
  const column = at - (starts[index] ?? 0) + 1;
  const cell = file.cells?.findLast(({ start }) => start <= at);
  if (!cell) return { line: index + 1, column };
  return { line: index - lineIndex(starts, cell.start) + 1, column, cell: cell.number };
}

/** Where a line starts, or undefined if there is no such line. Without `cell`, lines count through the whole text. */
export function offsetOfLine(file: SourceFile, line: number, cell?: number): number | undefined {
  const starts = lineStarts(file);
  if (cell === undefined || !file.cells) return starts[line - 1];
  const first = file.cells.find(({ number }) => number === cell);
  const offset = first && starts[lineIndex(starts, first.start) + line - 1];
  return offset !== undefined && positionOf(file, offset).cell === cell ? offset : undefined;
}

/** Where a line of a notebook's cell stands in the saved file. */
export function savedLineOf(file: SourceFile, line: number, cell: number | undefined): SavedLine | undefined {
  const saved = file.cells?.find(({ number }) => number === cell)?.saved;
  return saved?.[line - 1] ?? saved?.at(-1);
}

/** The text of a line as `positionOf` numbers it, without its line end; empty if there is no such line. */
export function lineText(file: SourceFile, line: number, cell?: number): string {
  const start = offsetOfLine(file, line, cell);
  if (start === undefined) return "";
  const end = file.text.indexOf("\n", start);
  return file.text.slice(start, end < 0 ? undefined : end);
}

export function overlap(one: Span, other: Span): boolean {
  return one.file === other.file && one.start < other.end && other.start < one.end;
}
