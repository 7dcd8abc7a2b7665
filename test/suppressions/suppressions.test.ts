import { expect, test } from "vitest";
import { ConfigTree } from "../../src/config/tree.js";
import { loadFrontends } from "../../src/frontends/index.js";
import { judge } from "../../src/judge.js";
import { Program } from "../../src/program/program.js";
import { open, scan } from "../../src/scan.js";
import { finding, span } from "../report/sample.js";
import { temporaryProject } from "../temporary-project.js";

const frontends = await loadFrontends(new Set(["python", "typescript"]));
const RULE = "prefix/volatile-value";
const IGNORE = `cachelint-ignore ${RULE}`;

/** Judges by a rule that finds a flow from `now()` in the first file to each `send(` in any. */
function judged(files, config = {}) {
  const { project } = open({ cwd: temporaryProject({ ...files, "empty.py": "" }) });
  const sources = Object.keys(files).map((path) => project.read(path));
  const primary = { at: span(sources[0], "now()"), label: "" };
  const sinks = sources
    .filter(({ text }) => text.includes("send("))
    .map((file) => ({ at: span(file, "send("), label: "" }));
  const verdicts =
    sinks.length > 0
      ? sinks.map((sink) => finding({ primary, path: [primary, sink] }))
      : [finding({ primary, path: [] })];
  const { findings, omitted } = judge({
    project,
    program: new Program(project, frontends),
    configs: new ConfigTree(config),
    views: [{ sites: {}, covers: () => true }],
    lex: frontends.lex,
    rules: [{ id: RULE, check: () => verdicts }],
  });
  return { findings, omitted };
}

test.each([
  ["a.py", `t = now()  # ${IGNORE} -- needed`],
  ["a.py", `t = now()  # noqa: E501  # ${IGNORE}`],
  ["a.py", `# ${IGNORE} -- a reason\n# that goes on\n\nt = now()`],
  ["a.py", "#cachelint-ignore: accounting, prefix\nt = now()"],
  ["a.py", `# ${IGNORE} \u2014 needed\r\nt = now()\r\n`],
  ["a.py", `# ${IGNORE}\nt = f"""\nIt's\n{now()}\n"""`],
  ["a.py", `t = f"""\n{now()}\n"""  # ${IGNORE}`],
  ["a.py", `t = join(\n    now(),\n)  # ${IGNORE}`],
  ["a.py", `t = now()\nx = 1\n# cachelint-ignore-file ${RULE}`],
  ["a.ts", `const t = now(); // ${IGNORE}`],
  ["a.ts", `/* ${IGNORE} */\nconst t = now();`],
  ["a.ts", `/**\n * ${IGNORE}\n */\nconst t = now();`],
  ["a.ts", `s.replace(/\`/g, "");\n// ${IGNORE}\nconst t = \`a \${f({ b: \`c\` })}\n\${now()}\`;`],
  ["a.tsx", `<p>it's\n{/* ${IGNORE} */}\n{now()}</p>`],
  ["a.tsx", `<p>see http://x.org/*</p>;\n// ${IGNORE}\nnow();`],
  ["a.ts", `if (a) /\`/.test(b);\nnow(); // ${IGNORE}`],
  ["a.ts", `const t = now(); // ${IGNORE}\nfunction halfWritten( {`],
  ["a.py", `t = now()  # ${IGNORE}\ndef half_written(`],
  ["a.py", `t = f"{d['"']}" + now()  # ${IGNORE} -- it's "needed"`],
  ["a.j2", `{# ${IGNORE} #}\nIt is {{ now() }}`],
])("%s: %j is suppressed", (path, text) => {
  expect(judged({ [path]: text })).toEqual({ findings: [], omitted: { suppressed: 1 } });
});

test.each([
  ["a.py", "t = now()  # cachelint-ignore accounting/double-count"],
  ["a.py", "t = now()  # cachelint-ignore"],
  ["a.py", "t = now()  # cachelint-ignore -- prefix"],
  ["a.py", `x = 1  # ${IGNORE}\nt = now()`],
  ["a.py", `# ${IGNORE}\nx = f(1)\nt = now()`],
  ["a.py", `t = now()\n# ${IGNORE}`],
  ["a.py", `t = now() + "# ${IGNORE}"`],
  ["a.py", `t = f"""\n# cachelint-ignore-file ${RULE}\n{now()}"""`],
  ["a.tsx", `<p>{now()} // ${IGNORE}\n</p>`],
  ["a.py", `t = now() + f"{d["# ${IGNORE}"]}"`],
  ["a.ts", `const t = \`\${a}\n// ${IGNORE}\n\${now()}\`;`],
])("%s: %j is not", (path, text) => {
  expect(judged({ [path]: text }).findings).toHaveLength(1);
});

test("a comment at a sink silences the flow to that sink alone", () => {
  const files = { "a.py": "t = now()", "b.py": `send(t)  # ${IGNORE}` };
  expect(judged(files).findings).toEqual([]);
  const { findings, omitted } = judged({ ...files, "c.py": "send(t)" });
  expect(findings.map(({ path }) => path[1].at.file.path)).toEqual(["c.py"]);
  expect(omitted.suppressed).toBe(0);
});

test("the configuration sets a finding's severity", () => {
  expect(judged({ "a.py": "now()" }, { rules: { prefix: "error" } }).findings[0].severity).toBe("error");
});

test("comments that name no rule or an unknown one are reported, unless the rule is off", async () => {
  const files = { "a.py": "x = 1  # cachelint-ignore\n# cachelint-ignore supression/unused\ny = 2\n" };
  const { findings } = await scan({ cwd: temporaryProject(files) });
  expect(findings).toMatchObject([
    {
      rule: "suppression/unused",
      location: { line: 1, column: 10 },
      message: expect.stringContaining("names no rule"),
    },
    { location: { line: 2, column: 20 }, help: expect.stringContaining("did you mean suppression/unused?") },
  ]);
  const off = temporaryProject({ ...files, "cachelint.json": '{"rules": {"suppression/unused": "off"}}' });
  expect((await scan({ cwd: off })).findings).toEqual([]);
});

test.each(["a.py", "a.ts"])("%s with a string of megabytes keeps its suppression", (path) => {
  const text = `s = "${"word ".repeat(700_000)}"\nt = now() ${path === "a.py" ? "#" : "//"} ${IGNORE}`;
  expect(judged({ [path]: text }).omitted.suppressed).toBe(1);
});
