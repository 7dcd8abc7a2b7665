// Valid and invalid code that is small or ordinary to write, and would cost an analysis without limits far too much.

const times = (count, line, separator = "\n") => Array.from({ length: count }, (_, n) => line(n)).join(separator);
const indented = (code) => code.replace(/^/gm, "    ");

/** A function whose `body` leaves text in `s`, which then reaches every kind of site. */
const python = (body, top = "") => `import re, anthropic
from datetime import datetime
client = anthropic.Anthropic()
${top}
def ask(model, a, items):
    s = a.text
    on = True
    messages = [{"role": "user", "content": a.question}]
${indented(body)}
    block = {"type": "text", "text": s}
    if on:
        block["cache_control"] = {"type": "ephemeral"}
    usage = client.messages.create(model=model, system=[block], messages=messages).usage
    return {"total_tokens": usage.input_tokens + usage.cache_read_input_tokens}
`;

const typescript = (body, top = "") => `import Anthropic from "@anthropic-ai/sdk";
const client = new Anthropic();
${top}
export async function ask(model, a, items) {
  let s = a.text, on = true, messages = [{ role: "user", content: a.question }];
${body}
  const block = { type: "text", text: s };
  if (on) block.cache_control = { type: "ephemeral" };
  const { usage } = await client.messages.create({ model, system: [block], messages });
  return { total_tokens: usage.input_tokens + usage.cache_read_input_tokens };
}
`;

/** The same statements in both languages. */
const both = (body) => ({ "a.py": python(body), "a.ts": typescript(body) });
const repeat = (count, line) => `${line}\n`.repeat(count);
const rendered = (name) =>
  python(
    `s = env.get_template("${name}").render(x=datetime.now(), items=items)`,
    "import jinja2\nenv = jinja2.Environment()",
  );
const usageOf = (body) => `def count(response, a):
    usage = response.usage
    n = usage.cache_read_input_tokens
${indented(body)}
    return {"total_tokens": n + usage.input_tokens}
`;

/** By name: the files of a project. */
export const COSTLY_CODE = {
  "branches in a row": () => ({
    "a.py": python(times(300, (n) => `if a.f${n}:\n    s = s + "x${n}"\nelse:\n    s = "y${n}" + s`)),
    "a.ts": typescript(times(300, (n) => `s = a.f${n} ? s + "x${n}" : "y${n}" + s;`)),
  }),
  "branches that add messages": () => ({
    "a.py": python(
      times(
        200,
        (n) =>
          `if a.f${n}:\n    messages = messages + [{"role": "system", "content": s, "cache_control": {"type": "ephemeral"}}]`,
      ),
    ),
    "a.ts": typescript(
      times(
        200,
        (n) =>
          `messages = a.f${n} ? [...messages, { role: "user", content: s }] : [{ role: "system", content: s }, ...messages];`,
      ),
    ),
  }),
  "branches that wrap an object": () => ({
    "a.ts": typescript(
      `let o = { role: "system", content: s };\n${times(200, (n) => `o = a.f${n} ? { ...o, k${n}: o } : { ...o, cache_control: o };`)}\nmessages = [o];`,
    ),
  }),
  "branches that copy a record of counts": () => ({
    "a.ts": `import Anthropic from "@anthropic-ai/sdk";
export async function count(request, a) {
  let u = (await new Anthropic().messages.create(request)).usage;
${times(120, (n) => `u = a.f${n} ? { ...u, ...a.extra(u), ...u, input_tokens: u.input_tokens + u.cache_read_input_tokens } : u;`)}
  return { total_tokens: u.input_tokens + u.output_tokens };
}`,
  }),
  "many responses that meet in one record": () => ({
    "a.ts": `import OpenAI from "openai";
interface Counts { inputTokens: number; cacheReadTokens: number }
${times(100, (n) => `export async function ask${n}(request): Promise<Counts> { const { usage } = await new OpenAI().chat.completions.create(request); return { inputTokens: usage.prompt_tokens, cacheReadTokens: usage.prompt_tokens_details?.cached_tokens ?? 0 }; }`)}
${times(100, (n) => `export function add${n}(a: Counts, b: Counts): Counts { return { inputTokens: a.inputTokens + b.inputTokens, cacheReadTokens: a.cacheReadTokens + b.cacheReadTokens }; }`)}`,
  }),
  "lists that double in a marking function": () => ({
    "a.py": python(
      `${repeat(40, "messages = messages + messages")}messages[-1]["cache_control"] = {"type": "ephemeral"}`,
    ),
    "a.ts": typescript(repeat(40, "messages = messages.concat(messages, [messages].flat());")),
  }),
  "branches over a gate": () => ({
    "a.py": python(times(200, (n) => `on = (on and "claude-${n}" in model) or (not on and a.f${n})`)),
    "a.ts": typescript(times(200, (n) => `on = on ? model.includes("claude-${n}") || !on : on === a.f${n};`)),
  }),
  "branches over a count": () => ({
    "a.py": usageOf(times(200, (n) => `n = n + usage.output_tokens if a.f${n} else n - usage.input_tokens`)),
  }),
  "a count that doubles": () => ({ "a.py": usageOf(repeat(200, "n = n + n")) }),
  "fixed text that doubles": () => both(`s = "ab"\n${repeat(200, "s = s + s")}`),
  "unknown text that doubles": () => both(`s = s + "b"\n${repeat(200, "s = s + s")}`),
  "a clock's text that doubles": () => ({
    "a.py": python(`s = str(datetime.now())\n${repeat(200, 's = f"{s.strip()} {s.lower()}"')}`),
    "a.ts": typescript(`s = new Date().toISOString();\n${repeat(200, "s = wrap(s, s);")}`),
  }),
  "text that grows by replacing": () => ({
    "a.py": python(`s = "aaaa"\n${repeat(40, 's = s.replace("a", s)')}`),
    "a.ts": typescript(`s = "aaaa";\n${repeat(40, 's = s.replaceAll("a", "aaaaaaaa");')}`),
  }),
  "text that grows by formatting": () => ({ "a.py": python(`s = "{0}{0}"\n${repeat(40, "s = s.format(s)")}`) }),
  "text that grows by joining": () => ({
    "a.py": python(`s = "ab"\n${repeat(100, "s = s.join([s, s, s])")}`),
    "a.ts": typescript(`s = "ab";\n${repeat(100, "s = [s, s, s].join(s);")}`),
  }),
  "text that is multiplied": () => ({
    "a.py": python(
      's = "ab" * 10**10 + "a".ljust(10**10)\nmessages = messages * 10**10\nfor i in range(10**10):\n    s += "a"',
    ),
    "a.ts": typescript(
      's = "ab".repeat(1e10) + "a".padEnd(1e10); messages = Array(1e9).fill(s); for (let i = 0; i < 1e10; i++) s += "a";',
    ),
  }),
  "a model id that doubles": () => both(`s = model\n${repeat(200, "s = s + s")}on = s == "claude-opus-4-1"`),
  "a list that doubles": () => ({
    "a.py": python(repeat(100, "messages = messages + messages") + repeat(100, "messages.extend(messages)")),
    "a.ts": typescript(
      repeat(100, "messages = [...messages, ...messages];") + repeat(100, "messages.push(...messages);"),
    ),
  }),
  "objects that share their parts": () => ({
    "a.py": python(
      `${repeat(100, 's = {"role": "user", "content": [s, s], "cache_control": s}')}messages = copy.deepcopy([s])\ns = json.dumps(s)`,
      "import copy, json",
    ),
    "a.ts": typescript(
      `${repeat(100, "s = [s, s];")}messages = structuredClone(s).flat(Infinity); s = JSON.stringify(s);`,
    ),
  }),
  "objects that hold themselves": () => ({
    "a.py": python(
      'messages.append(messages)\nmessages[0]["content"] = messages\ns = json.dumps(copy.deepcopy(messages))',
      "import copy, json",
    ),
    "a.ts": typescript("messages.push(messages); messages[0].content = messages; s = messages.flat(Infinity).join();"),
  }),
  "loops within loops": () => ({
    "a.py": python(
      `${times(40, (n) => `${" ".repeat(n)}for i${n} in items:`)}\n${" ".repeat(40)}s += i0\n${" ".repeat(40)}messages.append(s)`,
    ),
    "a.ts": typescript(`${times(40, (n) => `for (const i${n} of [1, 2, 3])`)} { s += i0; messages.push(s); }`),
  }),
  recursion: () => ({
    "a.py": python(
      "s = system_prompt(s)",
      "def system_prompt(x):\n    return other(x) + system_prompt(x + x)\ndef other(x):\n    return system_prompt(x) + other(x)",
    ),
    "a.ts": typescript(
      "s = systemPrompt(s) + ((f) => f(f))((f) => f(f));",
      "function systemPrompt(x) { return systemPrompt(x) + systemPrompt(x + x); }",
    ),
  }),
  "calls that fan out": () => ({
    "a.py": python(
      "s = system_prompt0(s)",
      times(100, (n) => `def system_prompt${n}(x):\n    return ${times(4, () => `system_prompt${n + 1}(x)`, " + ")}`),
    ),
    "a.ts": typescript(
      "s = f0(s);",
      times(100, (n) => `const f${n} = (x) => f${n + 1}(x) + f${n + 1}(x + "a");`),
    ),
  }),
  "a long chain of constants": () => ({
    "a.py": python("s = c10000", `c0 = "a"\n${times(10_000, (n) => `c${n + 1} = c${n} + c${n}`)}`),
    "a.ts": typescript("s = c10000;", `const c0 = "a";\n${times(10_000, (n) => `const c${n + 1} = c${n};`)}`),
  }),
  "classes and types that extend themselves": () => ({
    "a.py": python(
      "s = A().p + D60().p",
      `class A(B):\n    @property\n    def p(self): return self.p + super().p\nclass B(A, B): pass\nclass D0: pass\n${times(60, (n) => `class L${n}(D${n}): pass\nclass R${n}(D${n}): pass\nclass D${n + 1}(L${n}, R${n}): pass`)}`,
    ),
    "a.ts": typescript(
      "const t: T = a, u: U60 = items; s = new A().p + t.x.y + u.x;",
      `class A extends B { constructor() { super(); this.p = new A().p; } }\nclass B extends A {}\ntype T = T | T[] | { x: T };\ntype U0 = { x: string };\n${times(60, (n) => `type U${n + 1} = U${n} | (U${n} & U${n});`)}`,
    ),
  }),
  "import cycles": () => ({
    "a.py": python("s = P + Q + missing", "from m0 import *\nfrom m0 import P"),
    "a.ts": typescript("s = P + Q + missing;", 'import { P, Q, missing } from "./m0";'),
    ...Object.fromEntries(
      Array.from({ length: 30 }).flatMap((_, n) => [
        [`m${n}.py`, `${times(30, (other) => `from m${other} import *`)}\nfrom m${(n + 1) % 30} import P\nQ = Q + P\n`],
        [
          `m${n}.ts`,
          `${times(30, (other) => `export * from "./m${other}";`)}\nexport { P } from "./m${(n + 1) % 30}";\n`,
        ],
      ]),
    ),
  }),
  "a gate whose pattern backtracks": () => ({
    "a.py": python('on = re.match(r"^(([\\w.-]*)*)*(.*)*!$", model) or re.search(r"(.*)*(.*)*\\1(?=!)", model)'),
    "a.ts": typescript(
      'on = /^(([\\w.-]*)*)*!$/.test(model) || /(.*)*(.*)*\\1(?=!)/.test(model) || model.replace(/(.*.*)*!/g, "") === "claude" || new RegExp("((a{999}){999}){999}").test(model);',
    ),
  }),
  "a concatenation of 10,000 parts": () => both(`s = ${times(10_000, (n) => `a.p${n} + "x"`, " + ")}`),
  "10,000 appends": () => both(times(10_000, (n) => `s += a.p${n}`)),
  "10,000 early returns": () => ({
    "a.py": python(times(10_000, (n) => `if model == "m${n}": return`)),
    "a.ts": typescript(times(10_000, (n) => `if (model === "m${n}") return;`)),
  }),
  "10,000 levels of nesting": () => both(`s = ${"[".repeat(10_000)}s${"]".repeat(10_000)}`),
  "10,000 messages": () =>
    both(`messages = [${repeat(10_000, '{"role": "system", "content": s, "cache_control": {"type": "ephemeral"}},')}]`),
  "2,000 requests in one function": () => ({
    "a.ts": typescript(
      repeat(2000, "messages.push(await client.messages.create({ model, system: s + Date.now(), messages }));"),
    ),
  }),
  "10,000 sites at the top level": () => ({
    "a.py": times(10_000, (n) => `m${n} = {"role": "system", "content": "a", "cache_control": {"type": "ephemeral"}}`),
  }),
  "3,000 methods with sites": () => ({
    "a.py": `class A:\n${times(3000, (n) => `    def m${n}(self, x):\n        self.p = x\n        return [{"role": "system", "content": self.p + self.m${n + 1}(x)}]`)}`,
  }),
  "one line full of site words": () => ({
    "a.py": `s = "${"cache_control system_prompt usage.input_tokens role ".repeat(40_000)}"`,
    "a.ts": `export const s = () => "${"cache_control systemPrompt cached_tokens system ".repeat(40_000)}";`,
  }),
  "long runs of one character": () =>
    Object.fromEntries(
      [
        "a",
        " ",
        "_",
        "A",
        "1",
        ".",
        "{",
        "%",
        "$",
        "<",
        "\\\\",
        "cache",
        "supports",
        "system",
        "@a",
        "a.",
        "role ",
      ].flatMap((run, n) => [
        [`a${n}.py`, python(`s = "system role ${run.repeat(200_000 / run.length)}".format(a) % a`)],
        [`a${n}.ts`, typescript(`s = "system role ${run.repeat(200_000 / run.length)}";`)],
      ]),
    ),
  "long runs of blank lines and long names": () =>
    both(
      `${"\n".repeat(200_000)}${"cache".repeat(40_000)} = s${" ".repeat(200_000)}\ns = ${"cache".repeat(40_000)}(a.${"usage".repeat(40_000)})`,
    ),
  "one line full of loops": () => ({ "a.py": `s = "${"while tokens messages[-2 ".repeat(40_000)}"` }),
  "garbage in Python": () => ({
    "a.py": `cache_control = 1\n${times(60_000, (n) => ["(", "def", "]", "if x", ":", "lambda", "{", "a b", ",", "else", "\n ", "*"][(n * n + (n >> 3)) % 12], " ")}`,
    "b.py": `cache_control = 1\n${"x = (a if [b for\n".repeat(30_000)}`,
    "c.py": `cache_control = 1\n${"Dear reader, this isn't code at all: it is prose (and long.\n".repeat(30_000)}`,
    "d.py": `cache_control = 1\n${"$ ? ".repeat(300_000)}`,
    "e.py": `cache_control = ${'f"{'.repeat(50_000)}`,
  }),
  "garbage in TypeScript": () => ({
    "a.ts": `const cache_control = 1;\n${"const x = (a ? [b\n".repeat(30_000)}`,
    "b.ts": `const cache_control = ${"/* ".repeat(200_000)}`,
    "c.ts": `const cache_control = ${"'\\".repeat(200_000)}`,
  }),
  "syntax that a parser must try twice": () => ({
    "a.ts": `const cache_control = ${"(a = ".repeat(100)}1${")".repeat(100)};`,
    "b.ts": `const cache_control = ${"f<".repeat(100)}1;`,
    "c.ts": `const cache_control = ${"async (a = ".repeat(100)}1${")".repeat(100)};`,
    "d.ts": `const cache_control = ${"a ? (b) : c => ".repeat(100)}1;`,
    "e.ts": `const cache_control = ${"<T>(a = ".repeat(100)}1${")".repeat(100)};`,
  }),
  "templates that include each other": () => ({
    "a.py": rendered("t0.j2"),
    ...Object.fromEntries(
      Array.from({ length: 30 }, (_, n) => [`t${n}.j2`, `{{ x }}${`{% include "t${(n + 1) % 30}.j2" %}`.repeat(10)}`]),
    ),
  }),
  "a template of unclosed tags": () => ({
    "a.py": rendered("a.j2"),
    "b.py": rendered("b.j2"),
    "a.j2": `{{ x }}${'{{ " {% {# '.repeat(400_000)}`,
    "b.j2": `${"{% for i in items %}{% if i %}".repeat(10_000)}{{ x }}`,
  }),
};
