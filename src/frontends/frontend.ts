import type { SourceFile } from "../files/source.js";
import type { Module } from "../ir/nodes.js";
import type { Range } from "./builder.js";

/** Why part or all of a file could not be read, and where in its text. */
export interface Problem {
  readonly reason: string;
  readonly offset: number;
}

export interface Parsed {
  readonly module: Module | undefined;
  readonly problem?: Problem;
}

/** Every function body is lowered before this returns, so `onLateProblem` is never called. */
export type Parse = (file: SourceFile, onLateProblem?: (problem: Problem) => void) => Parsed;

/** With its quotes and fields. A regular expression, JSX text and the prose of a template count too. */
export interface StringLiteral extends Range {
  /** What it holds as written: not its quotes, nor the code in its fields. */
  readonly texts: readonly Range[];
  /** It is no value of any code, as a docstring, the prose of a template or the markup of a component. */
  readonly isStatement: boolean;
}

/** What is not code in a file. The IR has neither comments nor every string. */
export interface Lexemes {
  /** In order. */
  readonly comments: readonly Range[];
  readonly strings: readonly StringLiteral[];
  /** The file has a syntax error, so some of each may be missing. */
  readonly hasError: boolean;
}

export type Lex = (file: SourceFile) => Lexemes;

export interface Frontend extends Parse {
  readonly lex: Lex;
}
