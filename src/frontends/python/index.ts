import type { TypeRef } from "../../ir/nodes.js";
import { NONE } from "../builder.js";
import type { Frontend, Parse } from "../frontend.js";
import { Context } from "./context.js";
import { pythonLexer } from "./lexemes.js";
import { block } from "./statements.js";
import { loadParser } from "./syntax.js";
import { collectAliases } from "./types.js";

export async function loadPython(): Promise<Frontend> {
  const parse = await loadParser();
  const lower: Parse = (file) => {
    const cx = new Context(file, parse);
    const tree = parse(file.text);
    if (tree.errorAt !== undefined) cx.report("syntax error", tree.errorAt);
    const types = new Map<string, TypeRef>();
    collectAliases(cx, tree.root.children, types);
    const module = { file, body: block(cx, tree.root), exports: NONE, types };
    return cx.problem ? { module, problem: cx.problem } : { module };
  };
  return Object.assign(lower, { lex: pythonLexer(parse) });
}
