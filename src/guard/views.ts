// The project's files as the model may see them, line by line.
import { offsetOfLine } from "../files/positions.js";
import type { SourceFile, Span } from "../files/source.js";
import type { ScanLocation } from "../findings/result.js";
import type { Lex } from "../frontends/index.js";
import type { ClassDef, FunctionDef, Module } from "../ir/nodes.js";
import { memo } from "../program/memo.js";
import type { Program } from "../program/program.js";
import { findWord } from "../program/word-index.js";
import { Redaction } from "./redaction.js";

/** Characters in which a decorated definition's name is looked for. */
const MAX_DECORATORS = 2000;

/** A line, by its index in its file. */
export interface Line {
  readonly view: View;
  readonly index: number;
}

export class View {
  readonly module: Module | undefined;
  private readonly lineStarts: readonly number[];

  constructor(
    readonly file: SourceFile,
    readonly redaction: Redaction,
    private readonly program: Program,
  ) {
    this.module = program.module(file.path);
    this.lineStarts = [0, ...Array.from(file.text.matchAll(/\n/g), ({ index }) => index + 1)];
  }

  /** It is an example, a benchmark or a script that the product does not import. */
  get isAuxiliary(): boolean {
    return this.program.facts.auxiliary.has(this.file.path);
  }

  text(index: number): string {
    return this.redaction.lines[index]?.text ?? "";
  }

  lineAt(offset: number): number {
    return this.lineStarts.findLastIndex((start) => start <= offset);
  }

  spanOf(index: number): Span {
    const { file, lineStarts } = this;
    return { file, start: lineStarts[index]!, end: (lineStarts[index + 1] ?? file.text.length + 1) - 1 };
  }

  /** The lines of a range, or of the whole file, that have something left to show. */
  linesOf({ start, end } = { start: 0, end: this.file.text.length }): number[] {
    const [first, last] = [this.lineAt(start), this.lineAt(Math.max(start, end - 1))];
    return Array.from({ length: last - first + 1 }, (_, offset) => first + offset).filter((index) => this.text(index));
  }

  /** The lines that show this whole word. One in a comment or a withheld string does not count. */
  linesWith(word: string): number[] {
    return this.redaction.lines.flatMap(({ text }, index) => (findWord(text, word) < 0 ? [] : [index]));
  }

  /** The outermost function that holds a place. */
  functionAt(offset: number): FunctionDef | undefined {
    return this.module && this.program.routineAt(this.module, offset)?.fn;
  }

  /** The lines that say where a place is: the signature of its function, and the name of that function's class. */
  headingsAt(offset: number): number[] {
    const { fn, owner } = (this.module && this.program.routineAt(this.module, offset)) ?? {};
    return [fn, owner].flatMap((definition) => (definition ? [this.signatureOf(definition)] : []));
  }

  /** The line that names a function or class, which may come after its decorators. */
  signatureOf({ start, end, name }: FunctionDef | ClassDef): number {
    const heading = this.file.text.slice(start, Math.min(end, start + MAX_DECORATORS));
    return this.lineAt(start + (heading.startsWith("@") ? Math.max(0, findWord(heading, name)) : 0));
  }
}

export class Views {
  private readonly views = new Map<string, View | undefined>();

  constructor(
    readonly program: Program,
    private readonly lex: Lex,
  ) {}

  /** Undefined where comments cannot be told from code. */
  of(path: string): View | undefined {
    return memo(this.views, path, () => {
      const file = this.program.project.read(path);
      const redaction = file && Redaction.of(file, this.lex);
      return redaction && new View(file, redaction, this.program);
    });
  }

  /** The range that a report's location stands for, in a file that has a view. */
  spanAt({ path, cell, line, column, endLine, endColumn }: ScanLocation): Span {
    const { file } = this.of(path)!;
    const offset = (line: number, column: number): number =>
      (offsetOfLine(file, line, cell) ?? file.text.length) + column - 1;
    return { file, start: offset(line, column), end: offset(endLine, endColumn) };
  }
}
