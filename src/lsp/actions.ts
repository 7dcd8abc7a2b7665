import { type CodeAction, CodeActionKind, type Position, type Range, type TextEdit } from "vscode-languageserver";
import { positionOf } from "../files/positions.js";
import type { SourceFile } from "../files/source.js";
import { describeFinding } from "../findings/describe.js";
import type { JudgedFinding } from "../findings/judgement.js";
import type { Lex } from "../frontends/index.js";
import { printable } from "../report/printable.js";
import { suppressionFor } from "../suppressions/insertion.js";
import { UNUSED_SUPPRESSION } from "../suppressions/suppressions.js";
import { diagnosticOf } from "./diagnostics.js";
import type { OpenFiles } from "./documents.js";

/** The safe fix and a suppression for each of a file's findings on the lines of the range. */
export function actionsAt(range: Range, findings: readonly JudgedFinding[], files: OpenFiles, lex: Lex): CodeAction[] {
  const insert = (file: SourceFile, offset: number, text: string): TextEdit => {
    const position: Position = files.positionOf(file.path, positionOf(file, offset));
    const lineEnd = /\r\n?|\n/.exec(files.documents.get(file.path)?.getText() ?? "")?.[0] ?? "\n";
    return { range: { start: position, end: position }, newText: text.replaceAll("\n", lineEnd) };
  };
  return findings.flatMap((finding) => {
    const diagnostic = diagnosticOf(describeFinding(finding), files);
    if (diagnostic.range.end.line < range.start.line || range.end.line < diagnostic.range.start.line) return [];
    const action = (title: string, file: SourceFile, ...edits: TextEdit[]): CodeAction => ({
      title: printable(title),
      kind: CodeActionKind.QuickFix,
      diagnostics: [diagnostic],
      edit: { changes: { [files.uriOf(file.path)]: edits } },
    });
    const { rule, fix, primary } = finding;
    const actions: CodeAction[] = [];
    if (fix) {
      const { at, before, after } = fix;
      const edits = [insert(at.file, at.start, before), insert(at.file, at.end, after)];
      actions.push({ ...action(`Fix ${rule}: write ${before}…${after}`, at.file, ...edits), isPreferred: true });
    }
    const { file } = primary.at;
    const comment = rule === UNUSED_SUPPRESSION.id ? undefined : suppressionFor(rule, primary.at, lex);
    if (comment) actions.push(action(`Suppress ${rule} here`, file, insert(file, comment.offset, comment.text)));
    return actions;
  });
}
