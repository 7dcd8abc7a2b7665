import { describe, expect, test } from "vitest";
import { applyEdits } from "../../src/files/encoding.js";
import { readNotebook } from "../../src/files/notebook.js";
import { lineText, positionOf } from "../../src/files/positions.js";
import { open, writeTree } from "./tree.js";

const read = (name: string, content: string | Uint8Array) => open(writeTree({ [name]: content })).read(name)!;
const bytes = (text: string) => Buffer.from(text, "latin1");

describe.each<[string, (text: string) => Buffer]>([
  ["UTF-8", (text) => Buffer.from(text)],
  ["CRLF", (text) => Buffer.from(text.replaceAll("\n", "\r\n"))],
  ["CR", (text) => Buffer.from(text.replaceAll("\n", "\r"))],
  ["a byte-order mark", (text) => Buffer.from(`\ufeff${text}`)],
  ["UTF-16LE", (text) => Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`, "utf16le")],
  ["UTF-16BE", (text) => Buffer.from(`\ufeff${text}`, "utf16le").swap16()],
])("saved with %s", (_, save) => {
  const text = 'import os\nx = "é🙂" + now\ny = 2\n';
  const start = text.indexOf("now");

  test("reads the same", () => {
    const file = read("a b.py", save(text));
    expect(file.text).toBe(text);
    expect(positionOf(file, start)).toEqual({ line: 2, column: 13 });
    expect(lineText(file, 3)).toBe("y = 2");
  });

  test("is written back the same way", () => {
    const edited = applyEdits(save(text), [{ start, end: start + 3, text: "(\nday)" }]);
    expect(edited).toEqual(save(text.replace("now", "(\nday)")));
  });
});

test("a byte that is not UTF-8 is read as one character, and its file is not edited", () => {
  const content = bytes('x = "d\xe9j\xe0"');
  expect(read("a.py", content).text).toBe('x = "d\ufffdj\ufffd"');
  expect(applyEdits(content, [{ start: 0, end: 1, text: "y" }])).toBeUndefined();
});

test("UTF-16 with no byte-order mark is named, not misread", () => {
  const project = open(writeTree({ "a.py": Buffer.from("import os\n", "utf16le") }));
  expect(project.read("a.py")).toBeUndefined();
  expect(project.skips).toEqual([{ path: "a.py", reason: expect.stringContaining("UTF-16 with no byte-order mark") }]);
});

test("an edit keeps mixed line ends", () => {
  expect(applyEdits(bytes("a\r\nb\nc\r\n"), [{ start: 4, end: 5, text: "d" }])).toEqual(bytes("a\r\nb\nd\r\n"));
});

test("a NUL in a string does not make a file binary", () => {
  expect(read("a.ts", 'const separator = "\0";').text).toBe('const separator = "\0";');
});

test("a notebook is its code cells without IPython's syntax, placed by cell and line", () => {
  const code = (...source: string[]) => ({ cell_type: "code", source });
  const cells = [
    { cell_type: "markdown", source: "# Title" },
    code("%pip install a \\\n", "  b\n", "files = !ls\n", "if x:\n", "    !echo it's\n", "len?"),
    code("%%bash\n", "echo hi"),
    code("%%time\n", 'y = ("%s"\n', "% now)\n", 'z = """\n', "!kept\n", '"""'),
  ];
  const file = read("a.ipynb", JSON.stringify({ cells }));
  expect(file.text).toBe(
    '\n\nfiles = get_ipython()\nif x:\n    pass\n\n\n\n\ny = ("%s"\n% now)\nz = """\n!kept\n"""\n',
  );
  expect(positionOf(file, file.text.indexOf("now"))).toEqual({ cell: 4, line: 3, column: 3 });
  expect(lineText(file, 3, 4)).toBe("% now)");
  expect(read("r.ipynb", JSON.stringify({ cells, metadata: { kernelspec: { language: "R" } } })).text).toBe("");
});

test.each(["Code", null, undefined])("a notebook with a cell of the type %s is refused, not read as empty", (type) => {
  expect(readNotebook("a.ipynb", JSON.stringify({ cells: [{ cell_type: type, source: "x = 1" }] }))).toBeUndefined();
});
