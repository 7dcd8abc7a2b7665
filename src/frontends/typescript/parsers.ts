import { createRequire } from "node:module";
import type { SourceFile } from "typescript";
import type { Range } from "../builder.js";
import type { Problem } from "../frontend.js";
import type { ES } from "./context.js";
import { mayOverflow } from "./nesting.js";

const load = createRequire(import.meta.url);

export type Dialect = "ts" | "tsx" | "dts" | "jsx";

/** A tree, a problem, or both where the parser read on past the problem. */
export interface Tree {
  readonly program: ES.Program | undefined;
  readonly problem: Problem | undefined;
  /** On demand, since few files need them. */
  readonly comments?: (() => readonly Range[]) | undefined;
}

type Oxc = typeof import("oxc-parser");

export type Parser = (text: string, dialect: Dialect) => Tree;

/** Undefined where the optional native package is not installed or does not load on this platform. */
export async function loadOxc(): Promise<Parser | undefined> {
  return import("oxc-parser").then(oxcParser, () => undefined);
}

/** Like `loadOxc`, for callers that cannot wait. It also gives up on a Node that cannot `require` an ES module. */
export function requireOxc(): Parser | undefined {
  try {
    return oxcParser(load("oxc-parser") as Oxc);
  } catch {
    return undefined;
  }
}

/** In characters. Raw transfer is faster than JSON, but setting it up costs about as much as parsing this much. */
const RAW_TRANSFER_AFTER = 20_000;

function oxcParser(oxc: Oxc): Parser {
  let mayTransferRaw = oxc.rawTransferSupported();
  let parsed = 0;
  const parse: Parser = (text, lang) => {
    if (mayOverflow(text)) return parseWithEstree(text, lang);
    const rawTransfer = mayTransferRaw && (parsed += text.length) > RAW_TRANSFER_AFTER;
    const options = { lang, sourceType: "unambiguous", astType: "ts", preserveParens: false, rawTransfer } as const;
    try {
      const result = oxc.parseSync(`file.${lang}`, text, options);
      const { program, errors } = result;
      const error = errors.find((it) => it.severity === "Error" && !OUT_OF_PLACE.test(it.message));
      const problem = error && syntaxError(error.message, error.labels.at(0)?.start ?? 0);
      return {
        program: error && program.body.length === 0 ? undefined : (program as unknown as ES.Program),
        problem,
        comments: () => result.comments,
      };
    } catch (error) {
      if (!rawTransfer) throw error;
      // Raw transfer recurses in JavaScript and reserves gigabytes of address space. JSON does neither.
      mayTransferRaw = false;
      const tree = parse(text, lang);
      mayTransferRaw = isStackOverflow(error);
      return tree;
    }
  };
  return parse;
}

/** Scripts that a host wraps in a function, CommonJS among them, may do this. */
const OUT_OF_PLACE = /'return' statement can only be used within a function/;

type Estree = typeof import("@typescript-eslint/typescript-estree");
type Compiler = typeof import("typescript");

const fileName = (dialect: Dialect): string => (dialect === "dts" ? "file.d.ts" : `file.${dialect}`);

/** The reference parser. It loads the TypeScript compiler on first use, which takes a third of a second. */
export const parseWithEstree: Parser = (text, dialect) => convert(() => text, dialect, false);

/**
 * Reads on past syntax errors, as an editor does. The compiler's parser always does, but typescript-estree refuses a
 * tree that has diagnostics, so they are dropped.
 */
export const parseTolerantly: Parser = (text, dialect) => {
  const { createSourceFile, ScriptTarget, JSDocParsingMode } = load("typescript") as Compiler;
  const options = { languageVersion: ScriptTarget.Latest, jsDocParsingMode: JSDocParsingMode.ParseNone };
  const source = (): SourceFile =>
    Object.assign(createSourceFile(fileName(dialect), text, options, true), { parseDiagnostics: [] });
  return convert(source, dialect, true);
};

/** `source` is a function so that a stack overflow in it is caught here. */
function convert(source: () => string | SourceFile, dialect: Dialect, allowInvalidAST: boolean): Tree {
  const estree = load("@typescript-eslint/typescript-estree") as Estree;
  try {
    // The declared type lacks the compiler's tree, which the function takes as well.
    const program = estree.parse(source() as string, {
      filePath: fileName(dialect),
      jsx: dialect.endsWith("x"),
      range: true,
      allowInvalidAST,
      comment: true,
      jsDocParsingMode: "none",
      loggerFn: false,
    });
    estree.simpleTraverse(program, {
      enter: (node) => Object.assign(node, { start: node.range[0], end: node.range[1] }),
    });
    return {
      program,
      problem: undefined,
      comments: () => program.comments.map(({ range: [start, end] }) => ({ start, end })),
    };
  } catch (error) {
    if (error instanceof estree.TSError) {
      return { program: undefined, problem: syntaxError(error.message, error.location.start.offset) };
    }
    if (isStackOverflow(error)) return { program: undefined, problem: { reason: TOO_DEEP, offset: 0 } };
    // The converter is not written for every tree that a syntax error leaves.
    if (allowInvalidAST) return { program: undefined, problem: undefined };
    throw error;
  }
}

const TOO_DEEP = "code nested too deeply to parse";

function isStackOverflow(error: unknown): boolean {
  return error instanceof RangeError && error.message.includes("call stack");
}

function syntaxError(message: string, offset: number): Problem {
  return { reason: `syntax error: ${message}`, offset };
}
