import fc from "fast-check";
import { expect, test } from "vitest";
import { loadFrontends, MAX_DEPTH } from "../../src/frontends/index.js";
import type { Expr, Stmt } from "../../src/ir/nodes.js";
import { walk } from "../../src/ir/walk.js";
import { printBlock } from "./print.js";

const frontends = await loadFrontends(new Set(["python", "typescript"]));
const parse = (extension: string, text: string) =>
  frontends.parse({ path: `a.${extension}`, language: extension === "py" ? "python" : "typescript", text });
const many = (text: string) => text.repeat(10_000);

function depth(nodes: readonly (Stmt | Expr)[]): number {
  let deepest = 0;
  for (const node of nodes) {
    const children: (Stmt | Expr)[] = [];
    walk([node], (it) => it === node || (children.push(it), false));
    deepest = Math.max(deepest, 1 + depth(children));
  }
  return deepest;
}

test.each(["py", "ts"])("a long concatenation in .%s keeps every operand, in order", (extension) => {
  const names = Array.from({ length: 10_000 }, (_, index) => `a${index}`);
  const { module, problem } = parse(extension, names.join(" + "));
  const seen: string[] = [];
  walk(module!.body, (node) => void (node.kind === "name" && seen.push(node.id)));
  expect(problem).toBeUndefined();
  expect(seen).toEqual(names);
  expect(depth(module!.body)).toBeLessThan(20);
});

test.for([
  ["py", "lists", `x = ${many("[")}${many("]")}`],
  ["py", "calls", `x = a${many(".b()")}`],
  ["py", "lambdas", `x = ${many("lambda: ")}1`],
  ["py", "elif", `if a: b\n${many("elif a: b\n")}`],
  ["py", "cases", `match a:\n${many("  case 1: b\n")}`],
  ["py", "types", `x: ${many("A[")}B${many("]")}`],
  ["ts", "members", `x = a${many(".b")}`],
  ["ts", "lists", `x = ${"[".repeat(300)}${"]".repeat(300)}`],
] as const)(".%s: deep %s are given up, and the rest stands", ([extension, , source]) => {
  const { module, problem } = parse(extension, `${source}\n${extension === "py" ? "" : "const "}last = 1\n`);
  expect(problem?.reason).toMatch(/nested/);
  expect(depth(module!.body)).toBeLessThan(2 * MAX_DEPTH);
  expect(printBlock(module!.body.slice(-1))).toContain("last = 1");
});

test.for([
  ["ts", "objects", `x = ${many("{a:")}1${many("}")}`],
  ["ts", "parentheses", `x = ${many("(")}1${many(")")}`],
  ["ts", "callbacks", `${many("f(function(){")}${many("})")}`],
  ["ts", "arrows", `x = ${many("a => ")}1`],
  ["ts", "conditionals", `x = ${many("a ? b : ")}1`],
  ["ts", "else if", `${many("if (a) b;\nelse ")}c`],
  ["ts", "templates", `x = ${many("`${")}1${many("}`")}`],
  ["ts", "types", `let x: ${many("A<B, ")}B${many(">")}`],
  ["tsx", "elements", `x = ${many("<a>")}${many("</a>")}`],
] as const)(".%s: %s too deep for the parser's stack are named", ([extension, , source]) => {
  expect(parse(extension, source).problem?.reason).toBe("code nested too deeply to parse");
});

test.each(["function <", "x = import(;"])("the broken script %j is named", (source) => {
  expect(parse("ts", source).problem?.reason).toMatch(/^syntax error/);
});

test.each([
  ["py", "def class match case if else for in with as try except lambda import from type f'{ ' \" @ * ** -> \n \n\t"],
  ["ts", "function class const export default import from if else for switch case enum namespace ` ${ => ... ? < > \n"],
])("no soup of .%s tokens throws", (extension, words) => {
  const token = fc.constantFrom(...`${words} a b 1 ( ) [ ] { } : , . = | ;`.split(" "));
  const readable = fc.property(fc.array(token, { maxLength: 30, size: "max" }), (tokens) => {
    const { module, problem } = parse(extension, tokens.join(" "));
    walk(module?.body ?? [], () => true);
    return module !== undefined || problem !== undefined;
  });
  fc.assert(readable, { seed: 1, numRuns: 500 });
});

test("code after a long run of comments is read", () => {
  expect(printBlock(parse("py", `a = 1\n${many("# some code = here\n")}b = 2\n`).module!.body)).toBe("a = 1; b = 2");
});
