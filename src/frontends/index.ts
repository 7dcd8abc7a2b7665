import type { Language, SourceFile } from "../files/source.js";
import type { Frontend, Lex, Lexemes, Parse } from "./frontend.js";
import { lexTemplate } from "./templates/lexemes.js";

export { MAX_DEPTH } from "./builder.js";
export type { Lex, Lexemes, Parsed, Problem } from "./frontend.js";

export interface Frontends {
  /** A file with a syntax error yields what can be read of it, and a problem. */
  readonly parse: Parse;
}

/** Loads the parsers for these languages and no others. */
export async function loadFrontends(languages: ReadonlySet<Language>): Promise<Frontends & { readonly lex: Lex }> {
  const [python, typescript] = await Promise.all([
    languages.has("python") ? import("./python/index.js").then((it) => it.loadPython()) : undefined,
    languages.has("typescript") ? import("./typescript/index.js").then((it) => it.loadTypeScript()) : undefined,
  ]);
  return frontendsOf({ python, typescript });
}

export function frontendsOf(
  loaded: Partial<Record<Language, Frontend | undefined>>,
): Frontends & { readonly lex: Lex } {
  const frontend = ({ language, path }: SourceFile): Frontend => {
    if (!loaded[language]) throw new Error(`no parser is loaded for ${language} (${path})`);
    return loaded[language];
  };
  // Weak, so that an editor's text goes when the next one comes.
  const lexed = new WeakMap<SourceFile, Lexemes>();
  return {
    parse: (file) => frontend(file)(file),
    lex(file) {
      if (!lexed.has(file)) lexed.set(file, file.language === "text" ? lexTemplate(file) : frontend(file).lex(file));
      return lexed.get(file)!;
    },
  };
}
