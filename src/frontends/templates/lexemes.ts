// A text file may be a template of any dialect, a format string or YAML, so no one parser's tree describes it.
import type { SourceFile } from "../../files/source.js";
import type { Lexemes, StringLiteral } from "../frontend.js";

const COMMENT = /\{#[^]*?(?:#\}|$)|\{\{~?!--[^]*?(?:--~?\}\}|$)|\{\{~?![^]*?(?:\}\}|$)/g;
const DATA_COMMENT = /\{#[^]*?(?:#\}|$)|(?<!\S)#.*/g;
/** The last form is a field of `str.format`. */
const TAG = /\{\{[^]{0,500}?\}\}|\{%[^]{0,500}?%\}|\{[\w.]{1,80}(?::[^{}\n]{0,40})?\}/;
/** Comments come first, so that a tag within one is passed over. */
const PART = new RegExp(`${COMMENT.source}|<!--[^]*?(?:-->|$)|(${TAG.source})`, "g");
const QUOTED = /"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'/g;

export function lexTemplate({ path, text }: SourceFile): Lexemes {
  const comments = [...text.matchAll(/\.(?:ya?ml|toml)$/.test(path) ? DATA_COMMENT : COMMENT)].map(
    ({ index, 0: comment }) => ({ start: index, end: index + comment.length }),
  );
  const strings: StringLiteral[] = [];
  let proseStart = 0;
  const addProse = (end: number): unknown => strings.push({ start: proseStart, end, texts: [], isStatement: true });
  for (const { 1: tag, index } of text.matchAll(PART)) {
    if (!tag) continue;
    addProse(index);
    for (const quoted of tag.matchAll(QUOTED)) {
      const [start, end] = [index + quoted.index, index + quoted.index + quoted[0].length];
      strings.push({ start, end, texts: [{ start: start + 1, end: end - 1 }], isStatement: false });
    }
    proseStart = index + tag.length;
  }
  addProse(text.length);
  return { comments, strings, hasError: false };
}
