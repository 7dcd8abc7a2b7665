// However a file was saved, the finding is the same and points at the same characters.
import { describe, expect, test } from "vitest";
import { scan } from "../../src/index.js";
import { writeTree } from "../files/tree.js";
import { AS_OF, clockIn, PYTHON, SCRIPT } from "./sample.js";

async function scanned(files) {
  const { findings, skipped } = await scan({ cwd: writeTree({ ".git/HEAD": "", ...files }), asOf: AS_OF });
  return { found: findings.map(({ rule, location }) => ({ rule, ...location })), skipped };
}

const defect = (path, text, more = {}) => ({ rule: "prefix/volatile-value", path, ...clockIn(text), ...more });

async function expectDefect(path, text, bytes = text, others = {}) {
  expect(await scanned({ [path]: bytes, ...others })).toEqual({ found: [defect(path, text)], skipped: [] });
}

const same = (text) => text;
const crlf = (text) => text.replaceAll("\n", "\r\n");
const emoji = (text) => text.replace("Now:", "👩‍👩‍👧 今 e\u0301:");
const utf16 = (text) => Buffer.from(text, "utf16le");

describe.each([
  ["app.py", PYTHON],
  ["app.ts", SCRIPT],
  ["app.js", SCRIPT],
])("%s", (path, source) => {
  test.each([
    ["as it is", same, same],
    ["with CRLF", crlf, same],
    ["with CR", (text) => text.replaceAll("\n", "\r"), same],
    ["with mixed line ends", (text) => text.replaceAll("\n\n", "\r\n\n"), same],
    ["with no last line end", (text) => text.trimEnd(), same],
    ["with spaces at line ends", (text) => text.replaceAll("\n", " \t\n"), same],
    ["with a form feed", (text) => text.replace("\n\n", "\n\f\n"), same],
    ["with a shebang", (text) => `#!/usr/bin/env run\n${text}`, same],
    ["with tabs", (text) => text.replaceAll("    ", "\t"), same],
    ["with emoji before the finding", emoji, same],
    ["with a line separator in a string", (text) => text.replace("Now:", "Now:\u2028\u0085"), same],
    ["with non-ASCII names", (text) => text.replaceAll("header", "见出し").replaceAll("RULES", "RÈGLES_𠮷"), same],
    ["with a byte-order mark", emoji, (text) => `\ufeff${text}`],
    ["in UTF-16", (text) => crlf(emoji(text)), (text) => utf16(`\ufeff${text}`)],
    ["in big-endian UTF-16", emoji, (text) => utf16(`\ufeff${text}`).swap16()],
    ["in Latin-1", (text) => text.replace("Now:", "Déjà:"), (text) => Buffer.from(text, "latin1")],
  ])("%s", (_, edit, save) => expectDefect(path, edit(source), save(edit(source))));

  test.each(["my project/a b", "données/日本語 🙂", "a#b/[id] 100%"])("under %s", (folder) =>
    expectDefect(`${folder}/${path}`, source),
  );
});

test.each([
  ["shift_jis", [0x8d, 0xa1, 0x93, 0xfa]],
  ["gbk", [0xbd, 0xf1, 0xcc, 0xec]],
  ["cp1251", [0xc4, 0xe0]],
])("a Python file in %s", (coding, bytes) => {
  const text = `# -*- coding: ${coding} -*-\n${PYTHON}`;
  const [before, after] = text.split(/(?<=RULES = ")/).map((part) => Buffer.from(part));
  return expectDefect("app.py", text, Buffer.concat([before, Buffer.from(bytes), after]));
});

const NEW_PYTHON = `
lazy import json
type Pair[T = int] = tuple[T, T]

@registry["tools"].add(name="x")
class Box[T: (int, str) = int, *Ts, **P]:
    async def get[U](self, /, *rest: *Ts) -> U:
        with (open("a") as a, open("b") as b):
            match a:
                case {"k": [1, *_]} | Box(x=0) if (n := 1): return t"{n!r:>{n}} {b["k"]}"
        try: pass
        except* OSError: pass
        try: pass
        except KeyError, ValueError: pass
        return f"{f"{'\\n'.join([*x for x in rest])}"}"
`;

test("the newest Python", () =>
  expectDefect(
    "app.py",
    PYTHON.replace("def answer(", `${NEW_PYTHON}\n@app.post("/ask")\n@traced\ndef answer[Q = str](`),
  ));

const NEW_TYPESCRIPT = `
import data from "./data.json" with { type: "json" };
import defer * as later from "./later.js";
export type * from "./types.js";
@sealed export class Box<const T, in out U> {
  @observed accessor #size = 1n;
  static { Box.all ??= /[\\p{L}--[a-z]]/v; }
  constructor(@Inject(KEY) private readonly key: \`k\${string}\`) {}
  async *[Symbol.asyncIterator]() { await using file = open(); using lock = take(); yield #size in this; }
}
const settings = { a: 1_000 } as const satisfies Record<string, number>;
`;

test.each([
  ["the newest TypeScript", "app.ts", NEW_TYPESCRIPT],
  ["a cast in angle brackets", "app.mts", "const n = <number>size, id = <T>(x: T) => x;\n"],
  ["JSX in .js", "app.js", "const View = () => <><p a='1'>It's 🙂 {1 < 2}</p></>;\n"],
  ["JSX in .tsx", "app.tsx", "const View = <T,>(p: T) => <List<T> {...p} />;\n"],
  ["decorators in .js", "app.js", "@tag('a') class A { @bound run() {} }\n"],
  ["Flow annotations", "app.js", "// @flow\nfunction size(a: string): number { return 1; }\n"],
])("%s", (_, path, code) => expectDefect(path, code + SCRIPT));

test("a tsconfig with comments and `extends` leads to the defect", () => {
  const clock = "export const stamp = () => `Now: ${Date.now()}`;\n";
  return expectDefect("lib/clock.ts", clock, clock, {
    "app/main.ts": `import { stamp } from "~lib/clock";\n${SCRIPT.replace(/`Now.*`/, "stamp()")}`,
    "app/tsconfig.json": '\ufeff// The app\r\n{ "extends": ["../config/base"], /* no more */ }',
    "config/base.json": '{ "compilerOptions": { "paths": { "~lib/*": ["../lib/*",], }, }, // shared\n}',
  });
});

test("a template saved with a byte-order mark and CRLF is followed", () => {
  const text = `import jinja2\n${PYTHON}`.replace(
    /f"Now.*"/,
    'jinja2.Environment().get_template("a.j2").render(now=datetime.now())',
  );
  return expectDefect("app.py", text, text, { "a.j2": "\ufeff{% if now %}\r\nNow: {{ now }}\r\n{% endif %}\r\n" });
});

test.each([
  ["lines", (text) => text.split(/(?<=\n)/)],
  ["one string", crlf],
])("a notebook whose cells are %s is reported by cell and line", async (_, save) => {
  const [setup, rest] = emoji(PYTHON).split(/(?=def answer)/);
  const code = `%%time\n!ls\n${rest}`;
  const cells = [
    { cell_type: "markdown", source: save("# Title\ndef not_code(:") },
    { cell_type: "code", source: save(`%pip install anthropic\n${setup}`), outputs: [{ text: "datetime.now()" }] },
    { cell_type: "code", source: save("%%bash\nif [ -f x ]; then echo; fi") },
    { cell_type: "code", source: save(code) },
  ];
  expect(await scanned({ "a b.ipynb": JSON.stringify({ cells, nbformat: 4 }, null, 1) })).toEqual({
    found: [defect("a b.ipynb", code, { cell: 4, inFile: expect.anything() })],
    skipped: [],
  });
});

test.each([
  ["app.py", "an open call at the end", `${PYTHON}\ndef later(a):\n    return send(a,\n`],
  ["app.py", "an open string at the end", `${PYTHON}\ndef later(a):\n    return "Dear\n`],
  ["app.py", "a broken function above", PYTHON.replace("def answer", "def early(a):\n    b = \n    if\n\ndef answer")],
  ["app.py", "a broken line beside the defect", PYTHON.replace("    return", "    x = = 1\n    return")],
  ["app.py", "pages of garbage below", `${PYTHON}\n${"$ ? ) def (\n".repeat(20_000)}`],
  ["app.ts", "an open function at the end", `${SCRIPT}\nfunction later(a) {\n  return send(a,\n`],
  ["app.ts", "a missing last brace", SCRIPT.slice(0, -2)],
  ["app.ts", "a broken function above", `function early( {\n  const = ;\n}\n${SCRIPT}`],
  ["app.ts", "a broken line beside the defect", SCRIPT.replace("    return", "    const x = ;\n    return")],
])("%s with %s yields the defect and is named", async (path, _, text) => {
  expect(await scanned({ [path]: text })).toEqual({
    found: [defect(path, text)],
    skipped: [{ path, line: expect.any(Number), reason: expect.stringContaining("syntax error") }],
  });
});
