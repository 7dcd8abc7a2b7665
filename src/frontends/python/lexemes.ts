import type { Range } from "../builder.js";
import type { Lex, StringLiteral } from "../frontend.js";
import type { Syntax, Tree } from "./syntax.js";

/** What a string holds as written. In `f"at {now:%H}"` that is `at ` and `%H`. */
function textsOf(string: Syntax, text: string): Range[] {
  return string.children.flatMap((part) => {
    if (part.type === "string_content") return [part];
    return part.children.flatMap(function specification(node): Range[] {
      if (node.type !== "format_specifier") return [];
      const starts = [text.indexOf(":", node.start) + 1, ...node.children.map(({ end }) => end)];
      return starts.flatMap((start, index) => [
        { start, end: node.children[index]?.start ?? node.end },
        ...(node.children[index]?.children.flatMap(specification) ?? []),
      ]);
    });
  });
}

/** The tree has no comments, but every `#` outside the text of a string starts one. */
function commentsOf(text: string, strings: readonly StringLiteral[]): Range[] {
  const texts = strings.flatMap((string) => string.texts).sort((a, b) => a.start - b.start);
  const comments: Range[] = [];
  let next = 0;
  for (let start = text.indexOf("#"); start >= 0;) {
    while (texts[next] && texts[next]!.end <= start) next++;
    const around = texts[next];
    const isQuoted = around !== undefined && around.start <= start;
    const end = isQuoted ? around.end : text.indexOf("\n", start) + 1 || text.length + 1;
    if (!isQuoted) comments.push({ start, end: end - 1 });
    start = text.indexOf("#", end);
  }
  return comments;
}

export function pythonLexer(parse: (text: string) => Tree): Lex {
  return ({ text }) => {
    const { root, errorAt } = parse(text);
    const strings: StringLiteral[] = [];
    // No recursion, since the tree may be of any depth.
    for (const pending = [root]; pending.length > 0;) {
      const { type, children } = pending.pop()!;
      const isStatement = type === "expression_statement" && children.length === 1;
      for (const node of children) {
        pending.push(node);
        if (node.type === "string")
          strings.push({ start: node.start, end: node.end, texts: textsOf(node, text), isStatement });
      }
    }
    return { comments: commentsOf(text, strings), strings, hasError: errorAt !== undefined };
  };
}
