import { describe, expect, test } from "vitest";
import { runEntry } from "../../src/machine/entries.js";
import { Evaluator } from "../../src/machine/concrete.js";
import { UNKNOWN } from "../../src/machine/fold.js";
import { Machine, World } from "../../src/machine/machine.js";
import { openProject } from "../../src/files/project.js";
import { loadFrontends } from "../../src/frontends/index.js";
import { Program } from "../../src/program/program.js";
import { temporaryProject } from "../temporary-project.js";

const frontends = await loadFrontends(new Set(["python", "typescript"]));
const never = () => false;
const focus = { follows: never, wants: never, watches: never, describes: never, holdsSite: never };

/** Interprets `main(x)` once with an unknown x, and gives a function that works its result out for any x. */
function interpret(files: Record<string, string>) {
  const project = openProject({ paths: [], cwd: temporaryProject(files), exclude: [], includeTests: false });
  const program = new Program(project, frontends);
  const module = program.module(Object.keys(files)[0]);
  const routine = program.routines(module).find(({ fn }) => fn.name === "main");
  const m = new Machine(new World(program), focus);
  runEntry(m, { module, routine, statements: [], route: { distance: 0, callees: [], toward: [] } });
  const { value } = m.events.results.at(-1);
  return (x) => new Evaluator(m, (term) => (term.op === "param" ? { value: x } : undefined)).value(value);
}

const python = (body, before = "") => ({ "a.py": `${before}\ndef main(x):\n${body.replace(/^/gm, "    ")}\n` });
const script = (body, before = "") => ({ "a.ts": `${before}\nexport function main(x) {\n${body}\n}\n` });

describe("one run with an unknown argument agrees with the language for each argument", () => {
  test.each([
    [
      "branches",
      python('y = "a"\nif x == 1:\n    y += "b"\nelif x == 2:\n    return "c"\nreturn y + "d"'),
      [1, "abd"],
      [2, "c"],
      [3, "ad"],
    ],
    [
      "a search loop",
      python('for n in ("ab", "cd"):\n    if n in x:\n        return n\nreturn None'),
      ["xcd", "cd"],
      ["abcd", "ab"],
      ["z", null],
    ],
    [
      "break and continue",
      python(
        'y = ""\nfor n in "a b c".split():\n    if n == x:\n        continue\n    y = n\n    if x == "z":\n        break\nreturn y',
      ),
      ["c", "b"],
      ["z", "a"],
      ["a", "c"],
    ],
    [
      "aliases",
      python('a = {"k": 1}\nb = a\nc = dict(a)\nif x:\n    b["k"] = 2\nreturn a["k"] * 10 + c["k"]'),
      [true, 21],
      [false, 11],
    ],
    [
      "keyword arguments",
      python("return f(**{'b': x}, c=3)", "def f(a=1, b=0, **rest):\n    return a + b + rest['c']"),
      [10, 14],
    ],
    [
      "classes",
      python(
        "return B(x).twice",
        "class A:\n    def __init__(self, n):\n        self.n = n\n    @property\n    def twice(self):\n        return self.n * 2\nclass B(A):\n    def __init__(self, n):\n        super().__init__(n + 1)",
      ),
      [2, 6],
    ],
    [
      "tables",
      python('return T.get(x, {"on": False})["on"]', 'T = {"a": {"on": True}, "b": {"on": False}}'),
      ["a", true],
      ["b", false],
    ],
    [
      "regular expressions",
      python('return bool(re.match(r"v\\d", x.lower().split("/")[-1]))', "import re"),
      ["a/V1", true],
      ["v1/a", false],
    ],
    ["look-ahead", script("return /v4(?!\\d)/.test(x);"), ["v4-1", true], ["v41", false]],
    ["named groups", script("return Number(x.match(/v(?<major>\\d+)/).groups.major) + 1;"), ["v41", 42]],
    ["named groups in Python", python('return re.search(r"(a)(?P<n>\\d)", x).group("n")', "import re"), ["a7", "7"]],
    ["groups in a replacement", script('return x.replace(/(\\d)\\.(\\d)/g, "$1-$2");'), ["v4.6", "v4-6"], ["v", "v"]],
    [
      "switch with fall-through",
      script(
        'let y = "";\nswitch (x) { case 1: y += "a"; case 2: case 3: y += "b"; break; default: y = "z"; }\nreturn y;',
      ),
      [1, "ab"],
      [3, "b"],
      [4, "z"],
    ],
    [
      "spreads and defaults",
      script("const { a = 5, b } = { b: 1, ...(x ? { a: 2, b: 3 } : {}) };\nreturn a * 10 + b;"),
      [true, 23],
      [false, 51],
    ],
    [
      "callbacks",
      script('return ["a", "b"].filter((n) => n !== "b").some((n) => x.startsWith(n));'),
      ["ax", true],
      ["bx", false],
    ],
    ["closures", script("let n = 1;\nconst add = (k) => { n += k; };\nadd(x);\nadd(2);\nreturn n ?? 0;"), [4, 7]],
    [
      "re-exports",
      {
        ...script("return inc(x);", 'import { inc } from "./b";'),
        "b.ts": 'export * from "./c";',
        "c.ts": "export const inc = (n) => n + 1;",
      },
      [1, 2],
    ],
    ["a new promise", script("return new Promise((resolve) => { resolve(x + 1); });"), [1, 2]],
    [
      "an instance in a field",
      {
        "a.ts":
          "class Sum { add(n) { return n + 1; } }\nclass A { sum = new Sum(); other() { this.sum.add(0); } main(x) { return this.sum.add(x); } }",
      },
      [1, 2],
    ],
    ["apply", script("return add.apply(null, [x, 2]);", "const add = (a, b) => a + b;"), [1, 3]],
    [
      "a helper that fills its argument",
      script("const o = { n: 0 };\nfill(o, x);\nreturn o.n;", "function fill(o, n) { o.n = n; }"),
      [4, 4],
    ],
    [
      "a method of a module's object",
      { "a.ts": "export const it = { inc(n) { return n + 1; }, main(x) { return this.inc(x); } };" },
      [1, 2],
    ],
    [
      "the one class behind an interface",
      script(
        "const all: Record<string, Step> = load();\nreturn all[key()].run(x);",
        "interface Step { run(n): number }\nclass Inc implements Step { run(n) { return n + 1; } }",
      ),
      [1, 2],
    ],
    [
      "a class that keeps its one instance",
      python(
        "return A.get().inc(x)",
        "class A:\n    it = None\n    @classmethod\n    def get(cls):\n        if cls.it is None:\n            cls.it = cls()\n        return cls.it\n    def inc(self, n):\n        return n + 1",
      ),
      [1, 2],
    ],
    [
      "a mixin",
      {
        "a.py":
          "class StepMixin:\n    def main(self, x):\n        return self.inc(x)\nclass A(StepMixin):\n    def inc(self, n):\n        return n + 1\n",
      },
      [1, 2],
    ],
    [
      "a printed instance",
      python(
        'return f"<{A(x)}>"',
        "class A:\n    def __init__(self, n):\n        self.n = n\n    def __str__(self):\n        return self.n",
      ),
      ["a", "<a>"],
    ],
    [
      "a named tuple and zip",
      python(
        'a, b = P(1, x)\nreturn dict(zip(["k", "l"], [a, b]))["l"]',
        "class P(NamedTuple):\n    a: int\n    b: int",
      ),
      [5, 5],
    ],
    [
      "a text buffer",
      python('out = io.StringIO()\nout.write("a")\nout.write(x)\nreturn out.getvalue()', "import io"),
      ["b", "ab"],
    ],
    ["a replacement from a function", script('return "a {n} c".replace("{n}", () => x);'), ["b", "a b c"]],
    [
      "lodash",
      script(
        'const o = _.omit(_.defaults({ a: { b: x } }, { a: 0, c: 2, d: 3 }), "d");\nreturn _.get(o, "a.b") * o.c + _.get(o, "d", 100);',
        'import _ from "lodash";',
      ),
      [4, 108],
    ],
    [
      "wrappers",
      script(
        "const inc = useCallback((n) => n + 1, []);\nreturn pRetry(() => z.object({}).parse({ n: inc(x) }).n);",
        'import { useCallback } from "react";\nimport pRetry from "p-retry";\nimport { z } from "zod";',
      ),
      [1, 2],
    ],
  ])("%s", (_, files, ...pairs) => {
    const result = interpret(files);
    expect(pairs.map(([x]) => [x, result(x)])).toEqual(pairs);
  });
});

test.each([
  ["recursion", python("return main(x)")],
  ["a loop of unknown length", python("n = 0\nwhile other(n):\n    n += 1\nreturn n")],
  [
    "a search in a list of unknown length",
    python("for n in load():\n    if n == x:\n        return True\nreturn False"),
  ],
  ["a return from a counted loop", script("for (let i = size(); i > 0; i--) if (fits(i)) return 1;\nreturn 2;")],
  ["a global that a function assigns", python("return MODE", "MODE = 1\ndef switch():\n    global MODE\n    MODE = 2")],
  ["a pattern with look-ahead and a repeated group", script("return /(a+)+(?!b)/.test(x);")],
  [
    "a placeholder that a subclass overrides",
    {
      "a.py":
        "class A:\n    def on(self):\n        return False\n    def main(self, x):\n        return self.on()\nclass B(A):\n    def on(self):\n        return True\n",
    },
  ],
])("%s is unknown rather than guessed", (_, files) => {
  expect(interpret(files)("a")).toBe(UNKNOWN);
});
