// Handlebars's own parser (@handlebars/parser 2.2.4) does not serve for untrusted files. It copies its stack at each
// step, so its time grows with the square of the nesting: 2,000 nested blocks take 1 s, and 12 KB of open subexpressions
// 5 s. It also refuses a whole template for one tag that only Mustache allows, such as `{{=<% %>=}}`.
import type { GiveUp, TemplateSource } from "./source.js";
import { type Node, type Tag, TreeBuilder } from "./tree.js";

/** A tag's name is its sigil: `#`, `^`, `>`, `#>`, `#*` or `else`. */
export function scanHandlebars(source: TemplateSource, giveUp: GiveUp): Node[] {
  const { text } = source;
  const tree = new TreeBuilder(source, giveUp);
  const opener = /(\\?)\{\{(~?)(!--|\{|)/g;
  for (let match = opener.exec(text); match && tree.admits(match.index); match = opener.exec(text)) {
    const [opening, escape, tilde, form] = match;
    const start = match.index;
    if (escape) {
      tree.advance({ start, end: start + 1 });
      continue;
    }
    const closer = form === "!--" ? /--(~?)\}\}/g : form === "{" ? /\}(~?)\}\}/g : /(~?)\}\}/g;
    closer.lastIndex = start + opening.length;
    const closing = closer.exec(text);
    if (!closing) break;
    const end = closer.lastIndex;
    opener.lastIndex = end;
    tree.advance({ start, end }, tilde === "~", closing[1] === "~");

    const inner = source.trim({ start: start + opening.length, end: closing.index });
    const name = /^(?:#[>*]?|[\^/>&!]|else(?=\s|$))?/.exec(source.slice(inner))?.[0] ?? "";
    if (form === "!--" || name === "!") continue;
    const rest = source.trim({ start: inner.start + name.length, end: inner.end });
    const tag: Tag = { start, end, name, rest };
    const word = /^\S*/.exec(source.slice(rest))?.[0] ?? "";
    if (name === "else" || (name === "^" && word === "")) tree.divide(tag);
    else if (name.startsWith("#") || name === "^") tree.begin(tag, word);
    else if (name === "/") tree.end(tag, word);
    else tree.add({ ...tag, kind: name === ">" ? "tag" : "output" });
  }
  return tree.finish();
}
