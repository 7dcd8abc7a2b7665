import fc from "fast-check";
import { describe, expect, test } from "vitest";
import type { SourceFile } from "../../src/files/source.js";
import { lowerTemplate } from "../../src/frontends/templates/index.js";
import { render } from "./render.js";

const fileOf = (path: string, text: string): SourceFile => ({ path, language: "text", text });

function lower(path: string, text: string, others: Record<string, string> = {}) {
  const files = new Map(Object.entries({ ...others, [path]: text }).map(([name, it]) => [name, fileOf(name, it)]));
  return lowerTemplate({ file: files.get(path)!, start: 0, end: text.length }, undefined, (_, name) => files.get(name));
}

const values = {
  now: "12:00",
  yes: true,
  xs: ["a", "b"],
  user: { name: "Ada" },
  users: [{ name: "A" }, { name: "B" }],
};

describe("Jinja", () => {
  test.each([
    ["Time: {{ now }}.", "Time: 12:00."],
    ["a  {#- gone -#}  b {{- now -}}  c", "ab12:00c"],
    ["{{ user.name | upper }} {{ xs[1] }} {{ xs.0 }} {{ now[:2] }}", "ADA b a 12"],
    ["{{ 1 + 2 * 3 ~ '' }} {{ 'x' ~ now if yes else 'y' }}", "16 x12:00"],
    ["{% if no %}1{% elif 'c' not in xs and yes %}2{% else %}3{% endif %}", "2"],
    [
      "{% if no is defined %}1{% endif %}{% if now is not none %}2{% endif %}{% if no is not defined %}3{% endif %}",
      "23",
    ],
    ["{% for x in xs if x != 'a' %}[{{ x }}]{% endfor %}", "[b]"],
    ["{% for x in no %}{{ x }}{% else %}none{% endfor %}", "none"],
    ["{% for k, v in [(1, 2)] %}{{ k }}={{ v }}{% endfor %}", "1=2"],
    ["{% set now = now | default('?') %}{{ now }}", "12:00"],
    ["{% if yes %}{% set t = now %}{% else %}{% set t = 0 %}{% endif %}{{ t }}", "12:00"],
    ["{% set t %} at {{ now }} {% endset %}<{{ t | trim }}>", "<at 12:00>"],
    ["{% filter upper %}{{ user.name }}!{% endfilter %}", "ADA!"],
    ["{% with t = now %}{{ t }}{% endwith %}", "12:00"],
    ["{% macro m(a, b='-') %}{{ a }}{{ b }}{% endmacro %}{{ m(now) }}{{ m(1, b=2) }}", "12:00-12"],
    ["{% raw %}{{ now }}{% endraw %}{% comment %}x{% endcomment %}!", "{{ now }}!"],
    ["{{ '}}' }}{{ {'a': {'b': now}}.a.b }}", "}}12:00"],
    ["{% assign t = xs | join: '+' %}{% unless no %}{{ t }}{% endunless %}", "a+b"],
    ["{% case now %}{% when 1 %}a{% when '12:00' %}b{% endcase %}", "b"],
    ["{{ not valid ! }} {% endif %} {{ now }} {{ open", "{{ not valid ! }} {% endif %} 12:00 {{ open"],
  ])("%s", (text, expected) => expect(render(lower("a.j2", text), values)).toBe(expected));

  test("names are the free variables alone", () => {
    const text = "{% set a = b %}{% for c in d %}{{ a }}{{ c | f(e) }}{{ loop.index }}{% endfor %}";
    expect(lower("a.j2", text).names).toEqual(["b", "d", "e"]);
  });

  test("includes, imports and inheritance", () => {
    const others = {
      "base.j2": "<{% block a %}A{% endblock %}|{% block b %}B{% endblock %}>",
      "middle.j2": "{% extends 'base.j2' %}{% block a %}{{ super() }}m{% endblock %}",
      "lib.j2": "{% macro tag(x) %}[{{ x }}]{% endmacro %}",
      "part.j2": "{{ now }}",
    };
    const text = `{% extends "middle.j2" %}{% import "lib.j2" as lib %}{% from "lib.j2" import tag as t %}dropped
      {% block a %}{{ super() }}{% include "part.j2" %}{{ lib.tag(1) }}{{ t(2) }}{% endblock %}`;
    expect(render(lower("a.j2", text, others), values)).toBe("<Am12:00[1][2]|B>");
  });

  test("a cycle or a missing file is unknown text", () => {
    const text = "a{% include 'b.j2' %}{% include 'gone.j2' ignore missing %}{% include 'gone.j2' %}";
    expect(render(lower("a.j2", text, { "b.j2": "b{% include 'a.j2' %}" }))).toBe("ab<?><?>");
  });

  test("includes that multiply are cut off", () => {
    const levels = Array.from({ length: 12 }, (_, n) => [`${n}.j2`, `x${`{% include '${n + 1}.j2' %}`.repeat(10)}`]);
    const output = render(lower("a.j2", "{% include '0.j2' %}", Object.fromEntries(levels)));
    expect(output.replaceAll("<?>", "").length).toBeLessThan(1000);
  });
});

describe("Handlebars", () => {
  test.each([
    ["{{now}} {{{user.name}}} {{& now}} {{xs.[1]}}", "12:00 Ada 12:00 b"],
    ["a {{~! gone ~}} b{{!-- }} --}}\\{{now}}", "ab{{now}}"],
    ["{{#if no}}1{{else if (eq now '12:00')}}2{{else}}3{{/if}}{{#unless no}}4{{/unless}}", "24"],
    ["{{#each users}}{{name}}{{this.name}}{{../now}}{{@root.yes}};{{/each}}", "AA12:00true;BB12:00true;"],
    ["{{#each xs as |x i|}}{{x}}{{.}}{{/each}}{{#each no}}{{else}}none{{/each}}", "aabbnone"],
    ["{{#with user}}{{upper name}}{{/with}}", "ADA"],
    ["{{#users}}{{name}}{{now}}{{/users}}{{#yes}}{{now}}{{/yes}}{{^no}}!{{/no}}", "A12:00B12:0012:00!"],
    ["{{#eq 1 2}}a{{else}}b{{/eq}}", "b"],
    ["{{> part user mark='!'}}{{> gone}}", "Ada!<?>"],
    ["{{#*inline 'p'}}{{now}}{{/inline}}{{> p}}{{#> gone}}fallback{{/gone}}", "12:00fallback"],
    ["{{now}} {{=<% %>=}}", "12:00 {{=<% %>=}}"],
    ["{{/if}} {{a (}} {{now}} {{open", "{{/if}} {{a (}} 12:00 {{open"],
  ])("%s", (text, expected) => {
    expect(render(lower("a.hbs", text, { "part.hbs": "{{name}}{{mark}}" }), values)).toBe(expected);
  });
});

test("the dialect is sniffed where the extension says nothing", () => {
  expect(render(lower("a.md", "{{#if yes}}{{now}}{{/if}}"), values)).toBe("12:00");
  expect(render(lower("a.md", "{% if yes %}{{ now }}{% endif %}"), values)).toBe("12:00");
});

test("nodes point into the file, or at the whole literal where its text differs", () => {
  const file = fileOf("a.py", 'x = "Time:\\n{{ now }}"; y = "At {{ now }}"');
  const printed = (start: number, end: number, text: string) => {
    const last = lowerTemplate({ file, start, end, text }, "jinja", () => undefined).body.at(-1)!;
    return file.text.slice(last.start, last.end);
  };
  expect(printed(4, 22, "Time:\n{{ now }}")).toBe('"Time:\\n{{ now }}"');
  expect(printed(28, 42, "At {{ now }}")).toBe("now");
});

test.each(["a.j2", "a.hbs"])("no text makes %s throw or leave its file", (path) => {
  const words =
    "{{ }} {% %} {# #} - ~ if for in x endif endfor else set = ( ) [ ] ' | block endblock macro # / > each ../ \\ raw include";
  const piece = fc.constantFrom(" ", `'${path}'`, ...words.split(" "));
  const check = (text: string) => lower(path, text).body.every((it) => it.start <= it.end && it.end <= text.length);
  fc.assert(
    fc.property(fc.array(piece, { maxLength: 40, size: "max" }), (pieces) => check(pieces.join(""))),
    { seed: 1, numRuns: 2000 },
  );
  for (const unit of ["{% if x %}", "{{#if x}}", "{{", "{#", "{{ ((((", "{% raw %}"]) {
    expect(check(`${unit.repeat(10_000)}}}`)).toBe(true);
  }
});
