import { visit } from "jsonc-parser";
import { normalizeLineEnds } from "./encoding.js";
import type { SavedLine } from "./source.js";

/** For each cell of a notebook, by its index: the JSON string in which each of its lines starts. */
export function savedLines(json: string): SavedLine[][] {
  const cells: SavedLine[][] = [];
  let startsLine = true;
  visit(json, {
    onLiteralValue(value: unknown, _offset, length, line, column, pathOf) {
      const [top, index, field] = pathOf();
      if (top !== "cells" || typeof index !== "number" || field !== "source" || typeof value !== "string") return;
      startsLine ||= !cells[index];
      const lines = (cells[index] ??= []);
      const saved = { line: line + 1, column: column + 2, endColumn: column + length };
      for (const part of normalizeLineEnds(value).match(/[^\n]*\n|[^\n]+/g) ?? []) {
        if (startsLine) lines.push(saved);
        startsLine = part.endsWith("\n");
      }
    },
  });
  return cells;
}
