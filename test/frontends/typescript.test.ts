import { readdirSync, readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { typeScriptFrontend } from "../../src/frontends/typescript/index.js";
import { loadOxc, parseWithEstree } from "../../src/frontends/typescript/parsers.js";
import { plain } from "./plain.js";
import { printBlock, printType } from "./print.js";

const fast = typeScriptFrontend((await loadOxc())!);
// oxc hands over its first trees as JSON, and later ones through shared memory.
const warm = typeScriptFrontend((await loadOxc())!);
warm({ path: "a.ts", language: "typescript", text: "a;\n".repeat(10_000) });
const reference = typeScriptFrontend(parseWithEstree);
const file = (text: string, path = "a.ts") => ({ path, language: "typescript" as const, text });

const CASES: [source: string, expected: string, path?: string][] = [
  [
    "x = ['😀\\n', -1, 2n, null, undefined, void 0, /a/ig, , ...b]",
    'x = ["😀\\n", -1, 2, null, undefined, undefined, /a/gi, undefined, ...b]',
  ],
  ["tag`a\\t${b}😀${c}`", 'tag(template("a\\t", b, "😀", c))'],
  ["a != b; a !== b; a ?? (b && c); a++; a ||= b", "(not (a ~= b)); (a != b); (a ?? (b and c)); a += 1; a or= b"],
  ["a?.b!.c?.[0]; (0, f)(); new A(...b); delete a.b", "a?.b.c?.[0]; f(); new A(...b); delete a.b"],
  ["x = { a, [b]: 1, ...c, m() {} } as const satisfies T", 'x = ({"a": a, b: 1, ...c, "m": fn m() {}} as T)'],
  ["const { a = 1, b: [, ...c], ...d }: T = e", 'let {"a": a = 1, "b": [_, *c], *d}: T = e'],
  [
    "f(); function f(a: 1): void; function f(this: T, a?: string[], ...b) {} import d, * as n from 'm'",
    "import d=m:default n=m:*; let f = fn f(a: Array<string> | undefined, *b) {}; f()",
  ],
  ["const f = async (a = 1) => await import('m')", "let f = async fn f(a = 1) {return await module(m)}"],
  [
    "for (let i = 0; i < 1; i++) a; for (const k in o) continue",
    "{let i = 0; while (i < 1), i += 1 {a}}; each k in o {continue}",
  ],
  ["switch (a) { case 1: case 2: b; break; default: c }", "switch a case(1, 2) {b; break} default() {c}"],
  ["try { a } catch (e) { throw e } finally { b }", "try {a} catch {let e = opaque(); throw e} finally {b}"],
  ["enum E { A, B = 5, C, D = 'd' }", 'let E = {"A": 0, "B": 5, "C": 6, "D": "d"}'],
  [
    "@d export abstract class A extends B { #f = () => 1; constructor(private p: P) { super() } abstract m(): void; @e get g() {} }",
    "let A = @d class A(B) {#f = fn #f() {return 1}; p: P; constructor fn constructor(p: P) {this.p = p; super()}; instance fn m(): undefined {}; getter @e fn g() {}}",
  ],
  [
    "namespace N { export const a = 1; const b = 2 } declare module 'm' { const c: 1 }",
    'let N = fn N() {let a = 1; let b = 2; return {"a": a}}()',
  ],
  ["await using a = b(); import c = require('c')", "let a = b(); let c = module(c)"],
  ["x = <A b={c} {...d} e='f'>it's {g}<h>{i}</h></A>", "x = opaque(A, c, d, g, opaque(i))", "a.js"],
  ["exports.a = 1; f(module.exports.a); return", "let exports.a = 1; f(exports.a); return _", "a.cjs"],
  ["function f(a: string) {}", "let f = fn f(a: string) {}", "a.js"],
];

test.each(CASES)("%s", (source, expected, path) => {
  const parsed = fast(file(source, path));
  expect(parsed.problem).toBeUndefined();
  expect(printBlock(parsed.module!.body)).toBe(expected);
  for (const other of [warm, reference]) expect(plain(parsed)).toEqual(plain(other(file(source, path))));
});

test("both parsers give the same IR for the front ends' own source", { timeout: 60_000 }, () => {
  const folder = new URL("../../src/frontends/", import.meta.url);
  const paths = readdirSync(folder, { recursive: true, encoding: "utf8" }).filter((path) => path.endsWith(".ts"));
  expect(paths.length).toBeGreaterThan(10);
  for (const path of paths) {
    const source = file(readFileSync(new URL(path, folder), "utf8"), path);
    expect(JSON.stringify(plain(fast(source)))).toBe(JSON.stringify(plain(reference(source))));
  }
});

test.each([
  ["export const { a, b: [c] } = d; export { e as f }; export type T = 1", "a=a c=c f=e T=T"],
  ["export * from 'a'; export * as b from 'b'; export { default as c } from 'c'", "*a b=b:* c=c:default"],
  ["export default function f() {}", "default=f"],
  ["export default class {}", "default=default"],
  ["module.exports = { a, b() {}, ...require('c') }", "default=default a=a b=exports.b *c"],
  ["exports.a = 1; module.exports.b = 2", "a=exports.a b=exports.b"],
])("exports of %s", (source, expected) => {
  const printed = fast(file(source)).module!.exports.map((it) =>
    it.kind === "all"
      ? `*${it.specifier}`
      : `${it.name}=${it.kind === "local" ? it.local : `${it.specifier}:${it.imported}`}`,
  );
  expect(printed.join(" ")).toBe(expected);
});

test("interfaces merge, and a namespace's types have dotted names", () => {
  const source =
    "interface A extends B { a?: 'x' | null } interface A { b: C['d'] } declare namespace N { type T = A & B }";
  expect([...fast(file(source)).module!.types].map(([name, type]) => `${name}=${printType(type)}`)).toEqual([
    'A={a: "x" | null | undefined, b: []<C, "d">} & B',
    "N.T={} & A & B",
  ]);
});

describe.each([
  ["oxc", fast],
  ["typescript-estree", reference],
])("a syntax error under %s", (_, parse) => {
  test.each([
    ["function f() {\n  a();\n  b(1 2);\n  c();\n}\nconst z = 1;", "let f = fn f() {a(); b(1, 2); c()}; let z = 1"],
    ["function f() {\n  a();\n\nconst z = 1;", "let f = fn f() {a(); let z = 1}"],
    [
      "const p = `\nconst q\n`;\nfunction f() {\n  a();\n  b(",
      'let f = fn f() {a(); b()}; let p = template("\\nconst q\\n")',
    ],
  ])("keeps the rest of %j", (source, expected) => {
    const { module, problem } = parse(file(source));
    expect(problem?.reason).toMatch(/^syntax error: /);
    expect(printBlock(module!.body)).toBe(expected);
    expect(module!.body.at(-1)!.end).toBeLessThanOrEqual(source.length + 1);
  });
});
