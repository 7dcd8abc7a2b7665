/**
 * Rewrites that steer tree-sitter-python 0.25 around what it gets wrong. Each keeps every offset, and names and strings
 * are read from the original text, so none of them shows in the IR.
 */
import type { Tree } from "web-tree-sitter";

const TYPE_CALL = /\btype(?=[([])/g;
/** Lines that start with `#`, with any blank lines between them. */
const COMMENT_RUN = /#(?<=(?:^|\n)[ \t]*#)[^\n]*(?:\n\s*#[^\n]*){1,1000}/g;
const LAZY_IMPORT = /(?<![\w.])(lazy[ \t]+)(import|from)\b/g;
const TYPE_PARAMETERS = /\b(?:def|class|type)[ \t]+[\p{ID_Continue}]+[ \t]*\[/gu;

/**
 * The grammar takes `type(x).y = z` for a type alias, and needs quadratic time for a run of comment lines. Joining such
 * lines is harmless in a string too, so it takes no lexer.
 */
export function maskAlways(source: string): string {
  return source.replace(TYPE_CALL, "typ_").replace(COMMENT_RUN, (run) => run.replaceAll("\n", " "));
}

/** For valid Python that the grammar rejects, which is too rare to look for in every file. */
export function maskAfterError(source: string, failed: Tree | undefined): string {
  return maskNewerSyntax(failed ? joinBracketedLines(source, failed) : source);
}

/**
 * The grammar may end a block at a line inside brackets that is indented less than the block. The failed tree still has
 * the right tokens, so whatever lies between two of them inside brackets is blanked.
 */
function joinBracketedLines(source: string, failed: Tree): string {
  const cursor = failed.walk();
  let joined = "";
  let depth = 0;
  for (let hasNext = true; hasNext;) {
    while (cursor.nodeType !== "string" && cursor.gotoFirstChild());
    const { nodeType, startIndex, endIndex } = cursor;
    if (endIndex > startIndex && nodeType !== "comment" && nodeType !== "line_continuation") {
      joined = depth > 0 ? joined.padEnd(startIndex) : joined + source.slice(joined.length, startIndex);
      joined += source.slice(joined.length, endIndex);
      if ("([{".includes(nodeType)) depth++;
      else if (")]}".includes(nodeType)) depth--;
    }
    while (hasNext && !cursor.gotoNextSibling()) hasNext = cursor.gotoParent();
  }
  cursor.delete();
  return depth === 0 ? joined + source.slice(joined.length) : source;
}

/** `lazy` imports (PEP 810) and defaults of type parameters (PEP 696). */
function maskNewerSyntax(source: string): string {
  const text = source.replace(LAZY_IMPORT, (_, lazy: string, keyword: string) => keyword + " ".repeat(lazy.length));
  let masked = "";
  for (const match of text.matchAll(TYPE_PARAMETERS)) {
    const from = match.index + match[0].length;
    if (from < masked.length) continue;
    let to = from;
    for (let depth = 1; to < text.length; to++) {
      if (text[to] === "[") depth++;
      else if (text[to] === "]" && --depth === 0) break;
    }
    if (to === text.length) break;
    masked += text.slice(masked.length, from) + (to > from ? "T".padEnd(to - from) : "");
  }
  return masked + text.slice(masked.length);
}
