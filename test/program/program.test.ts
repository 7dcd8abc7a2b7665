import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { loadFrontends } from "../../src/frontends/index.js";
import { Program, type Routine } from "../../src/program/program.js";
import { empty, type Files, open, writeTree } from "../files/tree.js";
import { render } from "./render.js";

const frontends = await loadFrontends(new Set(["python", "typescript"]));
const programOf = (files: Files) => new Program(open(writeTree(files)), frontends);
const labels = (routines: readonly Routine[]) =>
  routines.map(({ module, owner, fn }) => `${module.file.path}:${owner ? `${owner.name}.` : ""}${fn.name}`);

describe("Python imports", () => {
  const files = {
    "libs/core/pyproject.toml": '[project]\nname = "acme-core"',
    "pyproject.toml": '[project]\nname = "app"\ndependencies = ["acme-core", "Fancy_LLM"]',
    "scripts/wrapped.py": "import wrapped",
    ...empty("src/app/__init__.py", "src/app/main.py", "src/app/llm/__init__.py", "src/app/llm/anthropic.py"),
    ...empty("src/app/llm/json.py", "src/app/llm/base.py", "src/app/plain/x.py", "libs/core/acme_core/__init__.py"),
    ...empty("scripts/run.py", "scripts/helper.py", "scripts/openai.py", "scripts/fancy_llm.py"),
    ...empty("examples/one/agents/__init__.py"),
  };
  test.each([
    ["src/app/main.py", "app.llm", "src/app/llm/__init__.py"],
    ["src/app/main.py", "app.plain.x", "src/app/plain/x.py"],
    ["src/app/main.py", "acme_core", "libs/core/acme_core/__init__.py"],
    ["src/app/llm/base.py", ".anthropic", "src/app/llm/anthropic.py"],
    ["src/app/llm/base.py", "..", "src/app/__init__.py"],
    ["src/app/llm/base.py", "......main", undefined],
    ["src/app/llm/base.py", "anthropic", undefined],
    ["src/app/llm/base.py", "json", undefined],
    ["scripts/run.py", "helper", "scripts/helper.py"],
    ["scripts/run.py", "app.main", "src/app/main.py"],
    ["scripts/run.py", "openai", undefined],
    ["scripts/run.py", "fancy_llm", undefined],
    ["scripts/run.py", "wrapped", undefined],
    ["scripts/run.py", "agents", undefined],
  ])("%s: %s", (from, specifier, expected) => expect(programOf(files).resolveImport(from, specifier)).toBe(expected));
});

describe("TypeScript imports", () => {
  const files = {
    "base.json":
      '{ /* shared */ "extends": "./app/tsconfig.json", "compilerOptions": { "paths": { "@lib/*": ["./lib/*"], } } }',
    "app/tsconfig.json": '{ "extends": "../base", "references": [{ "path": "./tsconfig.app.json" }] }',
    "app/tsconfig.app.json": '{ "compilerOptions": { "baseUrl": "src" } }',
    "app/package.json": JSON.stringify({ imports: { "#x/*": "./dist/x/*.js" }, dependencies: { openai: "^6" } }),
    "core/package.json": JSON.stringify({
      name: "@acme/core",
      exports: { ".": { types: "./dist/esm/index.d.ts" }, "./llm/*": "./dist/llm/*.mjs" },
    }),
    "demo/package.json": JSON.stringify({ name: "ai", dependencies: { ai: "^6" } }),
    ...empty("app/src/a.ts", "app/src/b.tsx", "app/src/x/index.ts", "app/src/x/y.ts", "app/src/openai.ts"),
    ...empty("lib/z.js", "core/src/index.ts", "core/src/llm/chat.ts", "demo/index.ts"),
  };
  test.each([
    ["./b.js", "app/src/b.tsx"],
    ["./x", "app/src/x/index.ts"],
    ["@lib/z", "lib/z.js"],
    ["x/y", "app/src/x/y.ts"],
    ["#x/y", "app/src/x/y.ts"],
    ["@/b", "app/src/b.tsx"],
    ["@acme/core", "core/src/index.ts"],
    ["@acme/core/llm/chat", "core/src/llm/chat.ts"],
    ["openai", undefined],
    ["ai", undefined],
    ["../../../lib/z", undefined],
  ])("%s", (specifier, expected) => expect(programOf(files).resolveImport("app/src/a.ts", specifier)).toBe(expected));
});

test("filesMentioning agrees with a plain search, before and after its index is built", () => {
  const word = fc.string({ unit: fc.constantFrom("a", "b", "_", "$", "é"), minLength: 1, maxLength: 3 });
  const texts = fc.sample(fc.array(word, { maxLength: 30 }), { seed: 1, numRuns: 20 });
  const program = programOf(Object.fromEntries(texts.map((words, at) => [`${at + 10}.ts`, words.join("🙂")])));
  for (const sought of fc.sample(word, { seed: 2, numRuns: 200 })) {
    const expected = texts.flatMap((words, at) => (words.includes(sought) ? [`${at + 10}.ts`] : []));
    expect(program.filesMentioning(sought)).toEqual(expected);
  }
});

test("routines are the outermost functions", () => {
  const text = `function a() { function inner() {} }
    export const b = wrap(() => 1);
    if (x) { class C { d = () => 2; get e() { return 3; } } }
    const o = { f() {} };`;
  const program = programOf({ "m.ts": text });
  const module = program.module("m.ts")!;
  expect(program.routines(module).map(({ fn }) => text.slice(fn.start, fn.end).match(/inner|\d|\{\}/)?.[0])).toEqual([
    "inner",
    "1",
    "2",
    "3",
    "{}",
  ]);
  expect(program.routineAt(module, text.indexOf("inner"))?.fn.name).toBe("a");
  expect(program.routineAt(module, text.indexOf("if"))).toBeUndefined();
  expect(labels(["d", "e", "f", "inner"].flatMap((name) => program.routinesNamed(name)))).toEqual([
    "m.ts:C.d",
    "m.ts:C.e",
    "m.ts:f",
  ]);
});

test("subclasses, also under another name, and not those of a namesake", () => {
  const program = programOf({
    "a.py": "class Base: pass",
    "b.py": "from a import Base as Parent\nclass Kid(Parent): pass",
    "c.py": "class Base: pass\nclass Stranger(Base): pass",
    "d.ts": "export default class Root<T> {}",
    "e.ts": 'import Top from "./d.js";\nclass Heir extends Top<string> {}\nclass Like implements Other, Top<number> {}',
  });
  const below = (name: string) => program.descendantsOf(program.classesNamed(name)[0]!.cls).map((cls) => cls.name);
  expect([below("Base"), below("Root")]).toEqual([["Kid"], ["Heir", "Like"]]);
});

test("a syntax error is recorded with its line", () => {
  const program = programOf({ "a.py": "x = 1\ndef (:\n" });
  program.module("a.py");
  expect(program.project.skips).toMatchObject([{ path: "a.py", line: 2 }]);
});

test("assets are found from the file, its ancestors, or by the nearest suffix", () => {
  const program = programOf({
    ...empty("a/x.py", "a/prompts/system.j2", "b/prompts/system.j2", "c/x.py"),
    "shared/deep/main.j2": "{% include 'part.j2' %}{% include '../../../part.j2' %}",
    "shared/deep/part.j2": "{{ now }}",
  });
  expect(program.resolveAsset("a/x.py", "prompts/system.j2")?.path).toBe("a/prompts/system.j2");
  expect(program.resolveAsset("a/x.py", "system.j2")?.path).toBe("a/prompts/system.j2");
  expect(program.resolveAsset("c/x.py", "system.j2")).toBeUndefined();
  const file = program.resolveAsset("c/x.py", "/deep/main.j2")!;
  expect(render(program.template({ file, start: 0, end: file.text.length }), { now: "noon" })).toBe("noon<?>");
});

test.each<[Files, string, string, string | undefined]>([
  [{ "package.json": '{"dependencies":{"ai":"^5.1 || ^4.2.1"}}' }, "ts", "ai", "4.2.1"],
  [{ "package.json": '{"dependencies":{"ai":"<6"}}' }, "ts", "ai", undefined],
  [
    { "package.json": '{"dependencies":{"ai":"catalog:"}}', "pnpm-workspace.yaml": "catalog:\n  ai: ^6.0.3" },
    "ts",
    "ai",
    "6.0.3",
  ],
  [
    {
      "app/package.json": '{"dependencies":{"ai":"^5"}}',
      "pnpm-lock.yaml": "  ai@4.0.0:\n  ai@5.0.9:\n  openai@5.0.1:",
    },
    "ts",
    "ai",
    "5.0.9",
  ],
  [{ "package-lock.json": '{"node_modules/@a/b": {\n "version": "1.2.3"}}' }, "ts", "@a/b", "1.2.3"],
  [{ "yarn.lock": '"@a/b@^1":\n  version "1.4.0"' }, "ts", "@a/b", "1.4.0"],
  [{ "pyproject.toml": '[project]\ndependencies = ["Lang_Chain[x]<2,>=0.3; os_name"]' }, "py", "lang-chain", "0.3.0"],
  [{ "pyproject.toml": '[tool.poetry.dependencies]\nopenai = { version = "^1.5" }' }, "py", "openai", "1.5.0"],
  [{ "requirements.txt": "openai>=1 # sdk", "uv.lock": 'name = "openai"\nversion = "2.1.0"' }, "py", "openai", "2.1.0"],
  [{ "package.json": '{"dependencies":{"ai":"npm:@a/ai@^5.0.0-beta.1"}}' }, "ts", "ai", "5.0.0"],
  [{ "package.json": '{"dependencies":{"ai":"github:a/ai#v5"}}' }, "ts", "ai", undefined],
  [{ "package.json": '{"dependencies":{"ai":"~5.1"}}', "yarn.lock": 'ai@^5:\n  version "5.4.0"' }, "ts", "ai", "5.1.0"],
  [{ "requirements.txt": "openai~=0.3", "uv.lock": 'name = "openai"\nversion = "0.9"' }, "py", "openai", "0.9.0"],
  [{ "requirements.txt": "openai>=1,<2", "uv.lock": 'name = "openai"\nversion = "2.1.0"' }, "py", "openai", "1.0.0"],
  [{ "requirements.txt": "openai (>= 1.2.0rc1, != 1.3.*)" }, "py", "openai", "1.2.0"],
  [{ "requirements.txt": "openai==1.2.*" }, "py", "openai", "1.2.0"],
  [{ "requirements.txt": "openai>1.2" }, "py", "openai", "1.2.1"],
  [{ "requirements.txt": "openai @ https://example.com/openai-1.2.3.zip" }, "py", "openai", undefined],
  [{ "pyproject.toml": "[[[", "package.json": "[1" }, "py", "openai", undefined],
])("libraryVersion with %j", (files, extension, name, expected) => {
  const path = `app/x.${extension}`;
  expect(programOf({ ...files, [path]: "" }).libraryVersion(path, name)).toBe(expected);
});
