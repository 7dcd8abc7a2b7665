import type { SourceFile, Span } from "../files/source.js";
import type { Lex, Lexemes } from "../frontends/index.js";

/** One rule or family that a `cachelint-ignore` comment names. */
export interface Directive {
  /** Empty where the comment names none. */
  readonly selector: string;
  /** The name in the comment, or else its keyword. */
  readonly at: Span;
  /** The code that it speaks for. */
  readonly reach: Reach;
}

interface Reach {
  readonly start: number;
  readonly end: number;
}

const KEYWORD = "cachelint-ignore";
/** It may follow another tool's directive in the same comment. */
const DIRECTIVE =
  /(?<=(?:#|\/\/|\/\*|^\s*\*|\{\{~?!)[-*\s]{0,20})(cachelint-ignore(?:(-file)|-(?:next-)?line)?)(?![\w-])(.*)/gm;
/** Editors and word processors turn `--` into a dash. */
const END_OF_NAMES = /--|\s-\s|[–—#]|\/\/|\*\/|[-~]?\}\}/;

export function directivesIn(file: SourceFile, lex: Lex): Directive[] {
  if (!file.text.includes(KEYWORD)) return [];
  const lexemes = lex(file);
  const { comments } = lexemes;
  const groups =
    file.language === "text" ? [] : [...lexemes.strings.filter(isQuoted), ...bracketsOf(file.text, lexemes)];
  return comments.flatMap((comment) => {
    const text = file.text.slice(comment.start, comment.end);
    if (!text.includes(KEYWORD)) return [];
    return [...text.matchAll(DIRECTIVE)].flatMap(({ index, 1: keyword = "", 2: isFileWide, 3: rest = "" }) => {
      const reach = isFileWide ? { start: 0, end: file.text.length } : reachOf(comment, comments, groups, file.text);
      const start = comment.start + index;
      const after = start + keyword.length;
      const words = [...(rest.split(END_OF_NAMES)[0] ?? "").matchAll(/\w[\w/-]*/g)];
      // Further names follow a comma or hold a slash. Any other word starts a reason that lacks its dashes.
      const prose = words.findIndex(
        (word, at) => at > 0 && !word[0].includes("/") && !/,\s*$/.test(rest.slice(0, word.index)),
      );
      const names = prose < 0 ? words : words.slice(0, prose);
      if (names.length === 0) return [{ selector: "", at: { file, start, end: after }, reach }];
      return names.map(({ 0: selector, index: offset }) => ({
        selector,
        at: { file, start: after + offset, end: after + offset + selector.length },
        reach,
      }));
    });
  });
}

/** JSX text and markup have no quotes: each starts where its text does. */
function isQuoted({ start, texts }: Lexemes["strings"][number]): boolean {
  return start !== texts[0]?.start;
}

/** Each pair of brackets in the code, which is what the parser's comments and strings leave. */
function bracketsOf(text: string, { comments, strings }: Lexemes): Reach[] {
  const others = [...comments, ...strings.flatMap(({ texts }) => texts)].sort((a, b) => a.start - b.start);
  const pairs: Reach[] = [];
  const opened: number[] = [];
  let next = 0;
  for (const { 0: bracket, index } of text.matchAll(/[()[\]{}]/g)) {
    while ((others[next]?.end ?? Infinity) <= index) next++;
    if ((others[next]?.start ?? Infinity) <= index) continue;
    if ("([{".includes(bracket)) opened.push(index);
    else pairs.push({ start: opened.pop() ?? index, end: index + 1 });
  }
  return pairs;
}

export function lineAround(text: string, offset: number): Reach {
  const end = text.indexOf("\n", offset);
  return { start: offset === 0 ? 0 : text.lastIndexOf("\n", offset - 1) + 1, end: end < 0 ? text.length : end };
}

/**
 * The line of code that the comment shares, or else the next one, with every string and bracket that opens or closes
 * there. No comment can stand inside a long string, and a formatter moves one to the end of a call that it wraps.
 */
function reachOf(comment: Reach, comments: readonly Reach[], groups: readonly Reach[], text: string): Reach {
  const before = text.slice(lineAround(text, comment.start).start, comment.start);
  const after = text.slice(comment.end, lineAround(text, comment.end).end);
  const isAlone = /^\s*(?:\{\s*\})?\s*$/.test(before + after);
  const line = lineAround(text, isAlone ? nextCode(lineAround(text, comment.end).end, comments, text) : comment.start);

  let { start, end } = line;
  for (const group of groups) {
    const opensHere = line.start <= group.start && group.start <= line.end;
    const closesHere = line.start < group.end && group.end <= line.end;
    if (opensHere) end = Math.max(end, group.end);
    if (closesHere && !isAlone) start = Math.min(start, group.start);
  }
  return { start: lineAround(text, start).start, end: lineAround(text, end).end };
}

function nextCode(from: number, comments: readonly Reach[], text: string): number {
  const visible = /\S|$/g;
  for (let at = from; ;) {
    visible.lastIndex = at;
    const found = visible.exec(text)?.index ?? text.length;
    const comment = comments.find(({ start }) => start === found);
    if (!comment) return found;
    at = comment.end;
  }
}
