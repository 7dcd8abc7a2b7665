// Where a `cachelint-ignore` comment can be written without changing what the code does or a prompt says.
import type { Span } from "../files/source.js";
import type { Lex } from "../frontends/index.js";
import { directivesIn, lineAround } from "./directives.js";

export interface Insertion {
  readonly offset: number;
  readonly text: string;
}

/** Another tool's comment that must stay right above its line. */
const BINDS_NEXT_LINE = /^\s*\/[/*].*(?:-next-line|@ts-(?:expect-error|ignore)|(?:prettier|biome|deno-lint)-ignore)/;

/** A comment that silences the rule at this place. Undefined where there is no room for one. */
export function suppressionFor(rule: string, at: Span, lex: Lex): Insertion | undefined {
  const { file, start } = at;
  if (file.cells) return undefined;
  const directive = `cachelint-ignore ${rule}`;
  const candidates = file.language === "text" ? inTemplate(directive, at) : inCode(directive, at, lex);
  return candidates.find(({ offset, text }) => {
    const edited = { ...file, text: file.text.slice(0, offset) + text + file.text.slice(offset) };
    const moved = offset <= start ? start + text.length : start;
    return directivesIn(edited, lex).some(
      ({ at: name, reach }) =>
        offset <= name.start && name.end <= offset + text.length && reach.start <= moved && moved <= reach.end,
    );
  });
}

/** Above the line, else at its end, else above the string that it lies in. */
function inCode(directive: string, { file, start }: Span, lex: Lex): Insertion[] {
  const { text, language } = file;
  const comment = `${language === "python" ? "#" : "//"} ${directive}`;
  const { strings, comments } = lex(file);
  const above = (offset: number): Insertion => {
    const line = lineAround(text, offset);
    let top = line;
    while (top.start > 0 && BINDS_NEXT_LINE.test(text.slice(lineAround(text, top.start - 1).start, top.start - 1)))
      top = lineAround(text, top.start - 1);
    return { offset: top.start, text: `${/^[ \t]*/.exec(text.slice(line.start, line.end))![0]}${comment}\n` };
  };
  const around = strings.filter((it) => it.start <= start && start < it.end).sort((a, b) => b.start - a.start);
  const atEnd = { offset: lineAround(text, start).end, text: `${language === "python" ? "  " : " "}${comment}` };
  // Before Python 3.12, no comment may stand even in the field of an f-string. Nor may one follow a backslash.
  const isFree = ({ offset }: Insertion): boolean =>
    ![...strings, ...comments].some((it) => it.start < offset && offset < it.end) &&
    !/\\\n?$/.test(text.slice(Math.max(0, offset - 2), offset));
  return [above(start), atEnd, ...around.map((it) => above(it.start))].filter(isFree);
}

/**
 * Beside the `{{ … }}` that holds the place. A comment takes the white space with it where it opens or ends a line, and
 * shields it from a neighbouring `{{-`, so it goes only where it touches none of these.
 */
function inTemplate(directive: string, { file: { path, text }, start }: Span): Insertion[] {
  const isJinja = /\.(?:j2|jinja2?|njk)$/i.test(path);
  if (!isJinja && !/\.(?:hbs|handlebars|mustache)$/i.test(path)) return [];
  const comment = isJinja ? `{# ${directive} #}` : `{{! ${directive} }}`;
  const line = lineAround(text, start);
  return [...text.slice(line.start, line.end).matchAll(/\{\{\{?[^]*?\}?\}\}/g)].flatMap(({ 0: tag, index }) => {
    const [open, close] = [line.start + index, line.start + index + tag.length];
    if (start < open || start >= close) return [];
    const before = /^\{+[-~#/^>]/.test(tag) || /^\s+$/.test(text.slice(line.start, open)) ? [] : [open];
    const after = /[-~]\}+$/.test(tag) || close === line.end ? [] : [close];
    return [...before, ...after].map((offset) => ({ offset, text: comment }));
  });
}
