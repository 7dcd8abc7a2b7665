import type { Range } from "../builder.js";
import type { Dialect } from "./parsers.js";

export interface Script {
  readonly code: string;
  readonly dialect: Dialect;
  /** The parts of the file that are not in `code`. */
  readonly markup: readonly Range[];
}

const FRONT_MATTER = /^(\s*---)(\n[^]*?\n)[ \t]*---/;
/** A comment, or the opening tag of a script. An attribute may hold `>`, as in `generic="T extends Map<K, V>"`. */
const OPENING = /<!--[^]*?(?:-->|$)|(?<![^\s>])<script(?=[\s>])((?:[^<>"']|"[^"]*"|'[^']*'){0,2000})>/g;

function attribute(attributes: string, name: string): string | undefined {
  return new RegExp(String.raw`\s${name}\s*=\s*["']?([^\s"']+)`).exec(attributes)?.[1];
}

/** The script blocks of a Vue, Svelte or Astro file as one module. The markup is blanked, so that offsets hold. */
export function scriptOfComponent(path: string, text: string): Script {
  const isAstro = /\.astro$/i.test(path);
  let dialect: Dialect = isAstro ? "ts" : "jsx";
  let code = "";
  const markup: Range[] = [];
  const keep = (start: number, end: number): void => {
    markup.push({ start: code.length, end: start });
    // A line end closes a comment at the end of the block before, and the semicolon its last statement.
    code += (code ? "\n;" : "").padEnd(start - code.length) + text.slice(start, end);
  };

  const [, fence, frontMatter] = (isAstro && FRONT_MATTER.exec(text)) || [];
  if (fence && frontMatter) keep(fence.length, fence.length + frontMatter.length);
  const opening = new RegExp(OPENING);
  opening.lastIndex = code.length;
  for (let tag = opening.exec(text); tag; tag = opening.exec(text)) {
    const [, attributes] = tag;
    if (attributes === undefined || attributes.endsWith("/")) continue;
    const start = opening.lastIndex;
    const closing = text.indexOf("</script", start);
    const end = (opening.lastIndex = closing < 0 ? text.length : closing);
    const lang = attribute(attributes, "lang") ?? attribute(attributes, "type") ?? "js";
    // Other blocks hold data, such as JSON-LD or an import map.
    if (!/^[jt]sx?$|^module$|(?:java|type)script$/.test(lang)) continue;
    if (lang === "tsx") dialect = "tsx";
    else if (/^ts$|typescript$/.test(lang) && dialect !== "tsx") dialect = "ts";
    keep(start, end);
  }
  return { code, dialect, markup: [...markup, { start: code.length, end: text.length }] };
}
