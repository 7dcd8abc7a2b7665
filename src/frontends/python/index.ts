import type { TypeRef } from "../../ir/nodes.js";
import { NONE } from "../builder.js";
import type { Frontend, Parse } from "../frontend.js";
import { Context } from "./context.js";
import { pythonLexer } from "./lexemes.js";
import { outline } from "./outline.js";
import { block } from "./statements.js";
import { loadParser } from "./syntax.js";
import { collectAliases } from "./types.js";

/** A shorter file is parsed whole: that costs a millisecond or two, and every syntax error in it is named at once. */
const MIN_OUTLINED = 2000;
/** How much is read of a file with a syntax error. The parser is several times slower on text that is not Python. */
const MAX_BROKEN = 300_000;

export async function loadPython(minOutlined = MIN_OUTLINED): Promise<Frontend> {
  const parse = await loadParser();
  const lower: Parse = (file, onLateProblem) => {
    const { text } = file;
    const cx = new Context(file, parse, onLateProblem);
    const parts = text.length < minOutlined ? undefined : outline(text);
    let tree = parts && parse(text, parts.kept);
    if (parts && tree && tree.errorAt === undefined) cx.deferred = parts.deferred;
    else {
      const isCut = text.length > Math.max(minOutlined, MAX_BROKEN);
      const end = isCut ? text.lastIndexOf("\n", MAX_BROKEN) + 1 : text.length;
      tree = parse(text, [{ start: 0, end }]);
      if (isCut) cx.report("syntax error", tree.errorAt ?? end);
    }
    if (tree.errorAt !== undefined) cx.report("syntax error", tree.errorAt);
    const types = new Map<string, TypeRef>();
    collectAliases(cx, tree.root.children, types);
    const module = { file, body: block(cx, tree.root), exports: NONE, types };
    return cx.problem ? { module, problem: cx.problem } : { module };
  };
  return Object.assign(lower, { lex: pythonLexer((text) => parse(text, [{ start: 0, end: text.length }])) });
}
