import type { Range } from "../builder.js";
import type { Lexemes, StringLiteral } from "../frontend.js";
import type { Script } from "./component.js";
import { at, type ES } from "./context.js";
import type { Tree } from "./parsers.js";

/** What a literal holds as written, without its delimiters. Undefined for any other node. */
function textsOf(node: ES.Node): Range[] | undefined {
  const { start, end } = at(node);
  if (node.type === "JSXText") return [{ start, end }];
  if (node.type === "TemplateLiteral" || node.type === "TSTemplateLiteralType") {
    return node.quasis.map((quasi) => ({ start: at(quasi).start + 1, end: at(quasi).end - (quasi.tail ? 1 : 2) }));
  }
  if (node.type !== "Literal") return undefined;
  if ("regex" in node && node.regex) return [{ start: start + 1, end: end - 1 - node.regex.flags.length }];
  return typeof node.value === "string" ? [{ start: start + 1, end: end - 1 }] : undefined;
}

function isNode(value: unknown): value is ES.Node {
  return typeof value === "object" && value !== null && "type" in value;
}

export function lexemesOfTree({ program, problem, comments }: Tree, { code, markup }: Script): Lexemes {
  const strings: StringLiteral[] = markup.map((range) => ({ ...range, texts: [range], isStatement: true }));
  // No recursion, since the tree may be of any depth.
  for (const pending: ES.Node[] = program ? [program] : []; pending.length > 0;) {
    const parent = pending.pop()!;
    for (const node of Object.values(parent).flat().filter(isNode)) {
      pending.push(node);
      const texts = textsOf(node);
      const { start, end } = at(node);
      if (texts) strings.push({ start, end, texts, isStatement: parent.type === "ExpressionStatement" });
    }
  }
  // The parsers disagree on whether a first line of `#!` is a comment.
  const hashbang = /^#!.*/.exec(code)?.[0].length;
  const others = (comments?.() ?? []).filter(({ start }) => !hashbang || start > 0);
  return {
    comments: hashbang ? [{ start: 0, end: hashbang }, ...others] : others,
    strings,
    hasError: problem !== undefined,
  };
}
