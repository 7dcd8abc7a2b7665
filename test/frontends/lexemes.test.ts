import { expect, test } from "vitest";
import { typeScriptFrontend } from "../../src/frontends/typescript/index.js";
import { loadOxc, parseWithEstree } from "../../src/frontends/typescript/parsers.js";

test.each([
  ["oxc", await loadOxc()],
  ["typescript-estree", parseWithEstree],
])("%s gives a script's comments and the text of its strings", (_, parser) => {
  const text = "#!/bin/node\nf('é😀', /a\\//g, `b${x /* c */}d`, <p e='f'>// g</p>); // h";
  const { comments, strings } = typeScriptFrontend(parser).lex({ path: "a.tsx", language: "typescript", text });
  const written = (ranges) =>
    ranges.toSorted((a, b) => a.start - b.start).map(({ start, end }) => text.slice(start, end));
  expect(written(comments)).toEqual(["#!/bin/node", "/* c */", "// h"]);
  expect(written(strings.flatMap(({ texts }) => texts))).toEqual(["é😀", "a\\/", "b", "d", "f", "// g"]);
});
