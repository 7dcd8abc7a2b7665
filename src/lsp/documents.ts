// Where the editor's documents stand in the projects on disk.
import { dirname, join, sep } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import type { Position, Range } from "vscode-languageserver";
import type { TextDocument } from "vscode-languageserver-textdocument";
import { pathWithin } from "../files/disk.js";
import { realLocation } from "../files/overwrite.js";
import { offsetOfLine } from "../files/positions.js";
import { findRoot, holds, marksRoot, workingProject } from "../files/root.js";
import type { SourceFile } from "../files/source.js";
import type { ScanLocation } from "../findings/result.js";

/** Absolute, with links followed. Undefined for what is no local file, such as `untitled:1` or a revision in a diff. */
export function fileAt(uri: string): string | undefined {
  try {
    return realLocation(fileURLToPath(uri));
  } catch {
    return undefined;
  }
}

/**
 * The root of `cachelint scan`, run in the nearest workspace folder around a file. A file beyond the roots of them all,
 * such as a library's source, has none. Where the editor names no folder, the file's own stands in.
 */
export function rootOf(file: string, folders: readonly string[]): string | undefined {
  const nearestFirst = (folders.length > 0 ? folders : [dirname(file)]).toSorted((a, b) => b.length - a.length);
  return [...nearestFirst.filter((folder) => holds(folder, file)), ...nearestFirst]
    .map((folder) => findRoot([workingProject(folder) === undefined && holds(folder, file) ? file : folder], folder))
    .find((root) => holds(root, file) && (marksRoot(root) || workingProject(root) !== undefined));
}

/** The open documents under one root. */
export class OpenFiles {
  /** By path from the root. */
  readonly documents = new Map<string, TextDocument>();
  /** The root as the editor spells it, which may lead through a link. */
  private spelled: string;

  constructor(
    readonly root: string,
    all: ReadonlyMap<TextDocument, string>,
  ) {
    this.spelled = root;
    for (const [document, file] of all) {
      const path = pathWithin(root, file);
      if (!path) continue;
      this.documents.set(path, document);
      const [given, tail] = [fileURLToPath(document.uri), join(sep, path)];
      if (given.endsWith(tail)) this.spelled = given.slice(0, 1 - tail.length);
    }
  }

  get texts(): Map<string, string> {
    return new Map([...this.documents].map(([path, document]) => [path, document.getText()]));
  }

  uriOf(path: string): string {
    return this.documents.get(path)?.uri ?? pathToFileURL(join(this.spelled, path)).href;
  }

  /** Both sides count UTF-16 code units, and end a line at LF, CRLF or CR. A notebook is shown as its JSON. */
  rangeOf(location: ScanLocation): Range {
    const { line, column, endLine, endColumn } = location.inFile ?? location;
    return {
      start: this.positionOf(location.path, { line, column }),
      end: this.positionOf(location.path, { line: endLine, column: endColumn }),
    };
  }

  positionOf(path: string, { line, column }: { line: number; column: number }): Position {
    return { line: line - 1, character: column - 1 + this.markOn(path, line - 1) };
  }

  offsetOf(file: SourceFile, { line, character }: Position): number | undefined {
    const start = file.cells ? undefined : offsetOfLine(file, line + 1);
    return start === undefined ? undefined : start + character - this.markOn(file.path, line);
  }

  /** Some editors leave a byte-order mark in the text, where it takes a column. */
  private markOn(path: string, line: number): number {
    return Number(line === 0 && this.documents.get(path)?.getText().startsWith("\ufeff") === true);
  }
}
