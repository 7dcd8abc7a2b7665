import { isComponent } from "../../files/kinds.js";
import type { SourceFile } from "../../files/source.js";
import type { Module } from "../../ir/nodes.js";
import type { Frontend, Lex, Parse } from "../frontend.js";
import { type Script, scriptOfComponent } from "./component.js";
import { Context } from "./context.js";
import { lexemesOfTree } from "./lexemes.js";
import { lowerModule } from "./module.js";
import { type Dialect, loadOxc, type Parser, parseTolerantly, parseWithEstree, type Tree } from "./parsers.js";

export async function loadTypeScript(): Promise<Frontend> {
  return typeScriptFrontend((await loadOxc()) ?? parseWithEstree);
}

export function typeScriptFrontend(parser: Parser): Frontend {
  const lower: Parse = (file) => {
    const { code, dialect } = scriptOf(file);
    const tree = read(parser, code, dialect);
    const cx = new Context(file);
    const module = lowerTree(cx, tree);
    const problem = tree.problem ?? cx.problem;
    return problem ? { module, problem } : { module };
  };
  const lex: Lex = (file) => {
    const script = scriptOf(file);
    return lexemesOfTree(read(parser, script.code, script.dialect), script);
  };
  return Object.assign(lower, { lex });
}

function lowerTree(cx: Context, { program, problem }: Tree): Module | undefined {
  try {
    return program && lowerModule(cx, program);
  } catch (error) {
    // After a syntax error, a node may lack a child that its type promises, as in `import()`.
    if (problem && error instanceof TypeError) return undefined;
    throw error;
  }
}

function read(parser: Parser, text: string, dialect: Dialect): Tree {
  const tree = parser(text, dialect);
  if (tree.program) return tree;
  // Flow's annotations in a .js file are mostly TypeScript's.
  const typed = dialect === "jsx" ? parser(text, "tsx") : undefined;
  if (typed && !typed.problem) return typed;
  return { ...parseTolerantly(text, dialect), problem: tree.problem };
}

export function scriptOf({ path, text }: SourceFile): Script {
  return isComponent(path) ? scriptOfComponent(path, text) : { code: text, dialect: dialectOf(path), markup: [] };
}

function dialectOf(path: string): Dialect {
  if (/\.d\.[cm]?ts$/i.test(path)) return "dts";
  if (/\.[cm]?ts$/i.test(path)) return "ts";
  return /\.tsx$/i.test(path) ? "tsx" : "jsx";
}
