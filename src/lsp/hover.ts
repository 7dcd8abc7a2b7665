import { type Hover, MarkupKind, type Position } from "vscode-languageserver";
import { positionOf } from "../files/positions.js";
import type { SourceFile } from "../files/source.js";
import { maskSecrets, secretsWrittenAt } from "../findings/secrets.js";
import { inventoryOf, type Row } from "../inventory/index.js";
import { NO_COLORS } from "../report/colors.js";
import { renderExplanation } from "../report/explain.js";
import { codeBlock } from "../report/markdown.js";
import { printable } from "../report/printable.js";
import type { Examination } from "../scan.js";
import type { OpenFiles } from "./documents.js";

const inventories = new WeakMap<Examination, readonly Row[]>();

/** The inventory's row for the innermost request at a position, with its parts. */
export function hoverAt(
  file: SourceFile,
  position: Position,
  examination: Examination,
  files: OpenFiles,
  takesMarkdown: boolean,
): Hover | undefined {
  const offset = files.offsetOf(file, position);
  const covers = ({ at }: Pick<Row, "at">): boolean =>
    offset !== undefined && at.file === file && at.start <= offset && offset < at.end;
  const { understanding, judgement } = examination;
  // Most hovers are over something else, and are not worth an inventory.
  if (!understanding.views.some(({ sites }) => sites.requests.some(covers))) return undefined;
  if (!inventories.has(examination)) inventories.set(examination, inventoryOf(understanding, judgement));
  const [row] = inventories
    .get(examination)!
    .filter(covers)
    .sort((a, b) => b.at.start - a.at.start || a.at.end - b.at.end);
  if (!row) return undefined;

  const { sites } = understanding.views.find((view) => view.covers(file.path))!;
  const requests = sites.requests.filter(({ parts }) => parts === row.parts);
  const reason = maskSecrets(row.reason, secretsWrittenAt([row.at, ...row.findings.map(({ primary }) => primary.at)]));
  const parts = renderExplanation({ ...sites, requests }, file.path, undefined, NO_COLORS);
  const text = `${parts}  status    ${row.status}: ${printable(reason)}`;
  const at = (place: number): Position => files.positionOf(file.path, positionOf(file, place));
  return {
    // All of it may quote scanned code, which in a code block is no link, image or command.
    contents: takesMarkdown
      ? { kind: MarkupKind.Markdown, value: codeBlock(text) }
      : { kind: MarkupKind.PlainText, value: text },
    range: { start: at(row.at.start), end: at(row.at.end) },
  };
}
