import { createHash } from "node:crypto";
import type { SourceFile, Span } from "../files/source.js";
import type { Finding } from "../findings/finding.js";
import { maskedCode } from "../findings/secrets.js";
import type { Lex } from "../frontends/index.js";
import type { Program } from "../program/program.js";
import type { Entry } from "./file.js";

const CODE_LENGTH = 80;
const CONTEXT_LENGTH = 24;
/** What formatters add, drop and swap: space, quotes, escapes, parentheses, trailing commas and semicolons. */
const LAYOUT = /[\s"'`\\(),;]+/g;

const uncommented = new WeakMap<SourceFile, string>();

/** What tells a range of code from the others, wherever its lines move and however they are laid out. */
export type Place = Omit<Entry, "rule" | "models">;

export function entryOf({ rule, primary: { at }, models }: Finding, program: Program, lex: Lex): Entry {
  const { path, ...place } = placeOf(at, program, lex);
  return { path, rule, ...place, ...(models ? { models: models.toSorted() } : {}) };
}

export function placeOf(at: Span, program: Program, lex: Lex): Place {
  const text = withoutComments(at.file, lex);
  // A finding may be a comment itself.
  const code = (text.slice(at.start, at.end).trim() ? text : at.file.text).slice(at.start, at.end);
  return {
    path: at.file.path,
    scope: scopeOf(at, program),
    code: [...maskedCode(at, code).trim().replace(/\s+/g, " ")].slice(0, CODE_LENGTH).join(""),
    hash: digest(essence(code)),
    context: digest(essence(text.slice(0, at.start)).slice(-CONTEXT_LENGTH)),
  };
}

/** Comments become spaces, so offsets hold. */
function withoutComments(file: SourceFile, lex: Lex): string {
  let text = uncommented.get(file);
  if (text === undefined) {
    text = "";
    for (const { start, end } of lex(file).comments) {
      text += file.text.slice(text.length, start) + " ".repeat(end - start);
    }
    uncommented.set(file, (text += file.text.slice(text.length)));
  }
  return text;
}

function scopeOf({ file, start }: Span, program: Program): string {
  const module = file.language === "text" ? undefined : program.module(file.path);
  const routine = module && program.routineAt(module, start);
  return [routine?.owner?.name, routine?.fn.name].filter(Boolean).join(".");
}

function essence(code: string): string {
  return code.replace(LAYOUT, "").toLowerCase();
}

function digest(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 12);
}
