// A finding's sentences are cachelint's own words around quotations of the project. A quotation can hold a comment or a
// string that the code's redaction withholds, so the sentences are redacted too.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { packageFile } from "../files/package.js";
import type { Program } from "../program/program.js";
import { isNeeded } from "./literals.js";
import type { View } from "./views.js";

const WORD = /[\p{L}\p{N}_$]+/gu;
/** As in `now()  # a comment`. `this.#field` and `https://` start none. */
const COMMENT = /(?:(?<!\.)#|(?<!:)\/\/|\/\*|<!--|\{\{!)[^]*/;
/** The apostrophe of `the model's` or `the users' turns` opens nothing, and that of `f'…'` does. */
const OPENING_QUOTE = /["`]|(?<![\p{L}\p{N})\]])'|(?<=(?<![\p{L}\p{N}])[rbuf]{1,2})'/giu;
/** A word of prose, or a number such as `5,200` or `1.25x`. */
const PLAIN_WORD = /^(?:[A-Z]?[a-z]+|\d[\d,.]{0,8}[x%]?)$/;

let ownWords: ReadonlySet<string> | undefined;

function wordsOf(text: string): string[] {
  return text.toLowerCase().match(WORD) ?? [];
}

/** The words of the table and of the rules' pages, as shipped. */
function readOwnWords(): Set<string> {
  const texts = ["capabilities", "rules"].flatMap((name) => {
    const folder = packageFile(name);
    const paths = readdirSync(folder, { recursive: true, encoding: "utf8" }).filter((it) => /\.(?:json|md)$/.test(it));
    return paths.map((path) => readFileSync(join(folder, path), "utf8"));
  });
  return new Set(texts.flatMap(wordsOf));
}

/** Gives the function that redacts the sentences about code in these files. */
export function sentenceRedactor(views: readonly View[], program: Program): (sentence: string) => string {
  const own = (ownWords ??= readOwnWords());
  const shown = views.flatMap(({ file, redaction }) => [file.path, ...redaction.lines.map(({ text }) => text)]);
  const code = shown.join(" ").replace(/\s+/g, " ");
  const codeWords = new Set(wordsOf(code));
  const phrases = views
    .flatMap(({ redaction }) => redaction.withheld)
    .map((text) => text.replace(/\s+/g, " ").trim())
    .filter((text) => text.split(" ", 3).length === 3);

  const isKnown = (word: string): boolean => own.has(word) || codeWords.has(word);
  const isString = (word: string): boolean =>
    views.some(({ redaction }) => redaction.withheld.includes(word)) ||
    [...`"'\``].some((quote) => program.filesMentioning(quote + word + quote).length > 0);
  // A value can stand in a sentence without its quotes, as a model's id or a header's name does. So a word that
  // neither cachelint's own files nor the redacted code have must look like prose, and be no string of the project.
  const mayPass = (token: string): boolean => {
    const bare = token.replace(/^[("'`]+|(?:'s)?[)"'`,.:;?]*$/g, "");
    if (bare.length <= 1 || isKnown(bare.toLowerCase()) || isNeeded(bare) || code.includes(bare)) return true;
    const words = wordsOf(bare);
    return (PLAIN_WORD.test(bare) || (words.length > 0 && words.every(isKnown))) && !isString(bare);
  };
  return (sentence) => {
    const line = sentence.replace(/[\s\p{Cc}\p{Cf}]+/gu, " ");
    const unquoted = withoutStrings(line.replace(COMMENT, "…"), code);
    const rest = phrases.reduce((text, phrase) => text.replaceAll(phrase, "…"), unquoted);
    return rest.replace(/\S+/g, (token) => (mayPass(token) ? token : "…"));
  };
}

/** Quotes can nest or be cut off, so the first one that may not be sent takes the rest of the sentence with it. */
function withoutStrings(sentence: string, code: string): string {
  let from = 0;
  for (const { 0: quote, index } of sentence.matchAll(OPENING_QUOTE)) {
    if (index < from) continue;
    const end = sentence.indexOf(quote, index + 1);
    const text = sentence.slice(index + 1, end);
    // A rule may put code in backticks.
    const isShown = end > index + 1 && (isNeeded(text) || code.includes(quote === "`" ? text : quote + text + quote));
    if (!isShown) {
      // Where the rest is one whole string and then words, the words are the rule's.
      const [, , tail = ""] = /^(["'`])[^"'`\\]+\1([^"`…]*)$/.exec(sentence.slice(index)) ?? [];
      return `${sentence.slice(0, index)}…${tail.search(OPENING_QUOTE) < 0 ? tail : ""}`;
    }
    from = end + 1;
  }
  return sentence;
}
