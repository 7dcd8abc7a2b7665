// Runs each program before and after the wrap that is marked in it «like this».
import { execFileSync } from "node:child_process";
import { runInNewContext } from "node:vm";
import { describe, expect, test } from "vitest";
import { withSafeFixes } from "../../src/fixes/offer.js";
import { finding } from "../report/sample.js";
import { temporaryProject } from "../temporary-project.js";

async function propose(path, marked, before, after) {
  const [head, wrapped, tail] = marked.split(/[«»]/);
  const file = { path, language: path.endsWith(".py") ? "python" : "typescript", text: head + wrapped + tail };
  const at = { file, start: head.length, end: head.length + wrapped.length };
  const [{ fix }] = await withSafeFixes([finding({ fix: { at, before, after } })], { isTarget: () => true });
  return { isOffered: fix !== undefined, programs: [file.text, head + before + wrapped + after + tail] };
}

const RUN_EACH = `
import sys, os, glob, contextlib, types
for program in sys.argv[1:]:
    names = dict(os=os, glob=glob, contextlib=contextlib, u=types.SimpleNamespace(cached=None, input=8, zero=0))
    try:
        exec(program, names)
        print(names["out"])
    except Exception as error:
        print(type(error).__name__)
`;

/** What each program leaves in `out`, or the error that it ends with. */
function runPython(programs) {
  const cwd = temporaryProject({ "d/b.md": "", "d/a.md": "", "own.py": "def sorted(x): return []\n" });
  const env = { ...process.env, PYTHONHASHSEED: "1" };
  return execFileSync("python3", ["-c", RUN_EACH, ...programs], { cwd, env, encoding: "utf8" })
    .trim()
    .split(/\r?\n/);
}

function runScripts(programs) {
  return programs.map((program) => {
    const names = { u: { input: 8, zero: 0, known: 2 }, none: undefined, out: undefined };
    try {
      runInNewContext(program, names);
      return String(names.out);
    } catch (error) {
      return error.name;
    }
  });
}

/** A safe wrap gives the expected value. An unsafe one is shown to do harm: `harmed` is what it would give. */
function cases(path, before, after, run, { safe, unsafe }) {
  test.each(safe)("is offered in %j", async (marked, expected) => {
    const { isOffered, programs } = await propose(path, marked, before, after);
    expect([isOffered, run(programs)[1]]).toEqual([true, expected]);
  });
  test.each(unsafe)("is not offered in %j", async (marked, original, harmed) => {
    const { isOffered, programs } = await propose(path, marked, before, after);
    expect([isOffered, ...run(programs)]).toEqual([false, original, harmed]);
  });
}

describe("sorted(…)", () =>
  cases("a.py", "sorted(", ")", runPython, {
    safe: [
      ['s = {"b", "a"}\nout = [x for x in «s»] * len(s)', "['a', 'b', 'a', 'b']"],
      ['out = ""\nfor x in «{"b", "a"}»:\n    out += x', "ab"],
      ['out = "-".join(«\n    {"b", "a"}\n»)', "a-b"],
      ['out = «os.listdir("d")» + sorted(["z"])', "['a.md', 'b.md', 'z']"],
      ['out = [p[2:] for p in «glob.iglob("d/*")»]', "['a.md', 'b.md']"],
    ],
    unsafe: [
      ['out = next(«glob.iglob("d/a*")»)[2:]', "a.md", "TypeError"],
      ['found = «glob.iglob("d/a*")»\nout = next(found)[2:]', "a.md", "TypeError"],
      ['from glob import iglob as glob\nout = next(«glob("d/a*")»)[2:]', "a.md", "TypeError"],
      ['out = «{"a"}» | {"a"}', "{'a'}", "TypeError"],
      ['def f(sorted=False):\n    return "".join(«{"a"}»)\nout = f()', "a", "TypeError"],
      ['def sorted(x): return []\nout = list(«{"a"}»)', "['a']", "[]"],
      ['def f():\n    x = list(«{"a"}»)\n    sorted = 1\n    return x\nout = f()', "['a']", "UnboundLocalError"],
      ['from own import sorted\nout = list(«{"a"}»)', "['a']", "[]"],
      ['from own import *\nout = list(«{"a"}»)', "['a']", "[]"],
      ['s = set("abcdefgh")\nout = all(a == b for a, b in zip([x for x in «s»], list(s)))', "True", "False"],
    ],
  }));

describe("or 0", () =>
  cases("a.py", "(", " or 0)", runPython, {
    safe: [
      ["out = u.input - «u.cached»", "8"],
      ["out = «u.cached» / u.input", "0.0"],
      ["out = 1\nout += «u.cached»", "1"],
      ["try:\n    out = u.input + «u.cached»\nfinally:\n    pass", "8"],
    ],
    unsafe: [
      ["out = u.input / «u.cached»", "TypeError", "ZeroDivisionError"],
      ["out = u.input // (u.zero + «u.cached»)", "TypeError", "ZeroDivisionError"],
      ["out = 8\nout %= «u.cached»", "TypeError", "ZeroDivisionError"],
      ["out = «u.cached» ** -1", "TypeError", "ZeroDivisionError"],
      ["try:\n    out = u.input + «u.cached»\nexcept TypeError:\n    out = 'unknown'", "unknown", "8"],
      ["out = 'unknown'\nwith contextlib.suppress(TypeError):\n    out = u.input + «u.cached»", "unknown", "8"],
      ["«u.input» += 1\nout = u.input", "9", "SyntaxError"],
      ["out = '%s' % «u.cached»", "None", "0"],
      ['out = f"{1 + «u.input»=}"', "1 + u.input=9", "1 + (u.input or 0)=9"],
    ],
  }));

describe("?? 0", () =>
  cases("a.js", "(", " ?? 0)", runScripts, {
    safe: [
      ["out = u.input - «u.cached»", "8"],
      ["const a = 1\nout = «u?.cached» * a", "0"],
      ["out = 1;\n«u.cached».toFixed(0);", "1"],
      ["if (u.input > 0) { const n = u.input + «u.cached»; out = n; }", "8"],
    ],
    unsafe: [
      ["out = 1\n«u.known».toFixed(0)", "1", "TypeError"],
      ["out = u.input\n«u.known» > 1 && 0", "8", "TypeError"],
      ["out = «none?.cached».toFixed(0)", "undefined", "0"],
      ["out = «u.cached»?.toFixed(0) ?? 'unknown'", "unknown", "0"],
      ["out = u.input / «u.cached»", "NaN", "Infinity"],
      ["out = u.input / (u.zero + «u.cached»)", "NaN", "Infinity"],
      ["out = u.input + «u.cached» || 'unknown'", "unknown", "8"],
      ["const n = u.input + «u.cached»; out = Number.isNaN(n) ? 'unknown' : n", "unknown", "8"],
      ["try { out = «u.cached».toFixed(0) } catch { out = 'unknown' }", "unknown", "0"],
      ["«u.input» += 1; out = u.input", "9", "SyntaxError"],
    ],
  }));

test("a wrap that has no check, or lies in a file with a syntax error, is not offered", async () => {
  expect((await propose("a.js", "out = «names»", "[...", "].sort()")).isOffered).toBe(false);
  expect((await propose("a.py", "out = 1 + «u.cached»\ndef (", "(", " or 0)")).isOffered).toBe(false);
});

test("a wrap is offered in the script of a component", async () => {
  const component =
    '<template><p>{{ n }}</p></template>\n<script lang="ts">\nconst n: number = 1 + «u.cached»\n</script>';
  expect((await propose("A.vue", component, "(", " ?? 0)")).isOffered).toBe(true);
});
