// Names across modules: what an import means, and who refers to a definition.
import { languageOf } from "../files/kinds.js";
import { ask } from "../files/search.js";
import type { Language, SourceFile, Span } from "../files/source.js";
import type { Binding, Entry, Expr, FunctionDef, Module, Spread, TypeRef } from "../ir/nodes.js";
import { memo } from "./memo.js";
import { importsIn, isInCode } from "./outline.js";
import { folderOf, nameOf } from "./paths.js";
import {
  type Definition,
  type FieldRead,
  type FunctionSymbol,
  type Parent,
  type SymbolTable,
  symbolTableOf,
  type Variable,
} from "./symbol-table.js";

/** The project's code. A name cannot be used in a file that does not spell it, so only the others are parsed. */
export interface Sources {
  read(path: string): SourceFile | undefined;
  module(path: string): Module | undefined;
  filesMentioning(word: string): readonly string[];
  filesToSearch(search: Search): readonly string[];
  resolveImport(fromPath: string, specifier: string): string | undefined;
}

/** Picks the files that spell a word and match a regular expression. */
export interface Search {
  readonly word: string;
  readonly pattern?: string | undefined;
  /** In characters: how far from the word the pattern may reach. */
  readonly reach?: number | undefined;
  readonly among: (path: string) => boolean;
  /** If it says no, it does not matter whether the file is picked, as when the word is typed into a comment there. */
  readonly mayFindIn?: ((module: Module) => boolean) | undefined;
}

/** What a name stands for, before any value is followed. */
export type Target =
  | { readonly kind: "variable"; readonly variable: Variable }
  | { readonly kind: "module"; readonly module: Module }
  | { readonly kind: "type"; readonly ref: TypeRef; readonly module: Module; readonly name: string }
  /** A dotted name from outside the project, such as `anthropic.Anthropic`. */
  | { readonly kind: "external"; readonly api: string; readonly isGlobal?: boolean | undefined };

/** TypeScript keeps types and values apart, so one name may be both. */
export type Namespace = "value" | "type";

export class Symbols {
  private readonly exported = new Map<Module, Map<string, Target | undefined>>();
  private readonly referenced = new Map<Variable, readonly Expr[]>();
  private readonly fieldReads = new Map<string, readonly FieldRead[]>();
  private readonly targets = new Map<Variable, Target | undefined>();
  private readonly tables = new Map<SourceFile, SymbolTable | undefined>();
  private readonly languages = new Map<string, Language>();
  private readonly spellers = new Map<string, ReadonlySet<string>>();
  private readonly parsed = new Map<readonly string[], readonly SymbolTable[]>();
  private readonly users = new Map<readonly SymbolTable[], Map<string, Map<Variable, Expr[]>>>();
  private readonly mentions = new Map<string, readonly string[]>();

  constructor(
    private readonly sources: Sources,
    private readonly isAuxiliary: (path: string) => boolean,
  ) {}

  tableAt({ file }: Pick<Span, "file">): SymbolTable | undefined {
    return this.tables.get(file) ?? this.load(file);
  }

  private load(file: SourceFile): SymbolTable | undefined {
    const module = this.sources.module(file.path);
    return memo(this.tables, file, () => module && symbolTableOf(module));
  }

  /** Searches for a word that have the same key look at the same files. */
  searchKey(word: string, subject: SourceFile): string {
    return `${subject.language} ${this.isAuxiliary(subject.path)} ${word}`;
  }

  /** The files that spell a word and can bear on code in `subject`: in its language, and no example unless it is one. */
  pathsMentioning(word: string, subject: SourceFile): readonly string[] {
    return this.pathsFor(word, subject, { word });
  }

  /** Those files, parsed, for the word's uses in code. `pattern` spares parsing the ones that do not match it. */
  tablesMentioning(word: string, subject: SourceFile, pattern?: string): readonly SymbolTable[] {
    const mayFindIn =
      pattern === undefined ? (module: Module) => ask(module, isInCode, word.replace(/^#/, "")) : undefined;
    return this.tablesOf(this.pathsFor(`${word}\0${pattern}`, subject, { word, pattern, mayFindIn }));
  }

  private pathsFor(key: string, subject: SourceFile, search: Omit<Search, "among">): readonly string[] {
    return memo(this.mentions, this.searchKey(key, subject), () => {
      const takesAuxiliary = this.isAuxiliary(subject.path);
      const among = (path: string): boolean =>
        (this.languages.get(path) ?? memo(this.languages, path, () => languageOf(path))) === subject.language &&
        (takesAuxiliary || !this.isAuxiliary(path));
      return this.sources.filesToSearch({ ...search, word: search.word.replace(/^#/, ""), among });
    });
  }

  private tablesOf(paths: readonly string[]): readonly SymbolTable[] {
    return memo(this.parsed, paths, () =>
      paths.flatMap((path) => this.sources.module(path) ?? []).map((module) => symbolTableOf(module)),
    );
  }

  isMentioned(word: string): boolean {
    return this.sources.filesMentioning(word).length > 0;
  }

  parentOf(node: Expr | Entry | Spread): Parent | undefined {
    return this.tableAt(node)?.parents.get(node);
  }

  variableOf(name: Expr): Variable | undefined {
    return this.tableAt(name)?.variables.get(name);
  }

  describe(fn: FunctionDef): FunctionSymbol | undefined {
    return this.tableAt(fn)?.functions.get(fn);
  }

  functionAt(at: Span): FunctionDef | undefined {
    return this.tableAt(at)?.functionAt(at);
  }

  /** Every read of a field of this name, on any object, that can bear on code in `subject`. */
  readsOf(name: string, subject: SourceFile): readonly FieldRead[] {
    return memo(this.fieldReads, this.searchKey(name, subject), () => {
      const word = name.replace(/\W/g, "\\$&");
      const pattern = `[."'{,]\\s*${word}\\b${subject.language === "python" ? "(?!\\s*=[^=])" : ""}`;
      const mayFindIn = (module: Module): boolean => symbolTableOf(module).reads.has(name);
      const paths = this.pathsFor(`${name}\0read`, subject, { word: name, pattern, reach: 80, mayFindIn });
      return this.tablesOf(paths).flatMap(({ reads }) => reads.get(name) ?? []);
    });
  }

  /** What a name, or a chain of names through modules, stands for. Undefined for any other expression. */
  targetOf(expr: Expr): Target | undefined {
    const table = this.tableAt(expr);
    if (!table) return undefined;
    if (expr.kind === "import")
      return this.imported(table.module, { specifier: expr.specifier, imported: "*" }, "value");
    if (expr.kind === "member") return this.inside(this.targetOf(expr.object), expr.name, table.module, "value");
    if (expr.kind !== "name") return undefined;
    const variable = table.variables.get(expr);
    if (variable)
      return this.targets.get(variable) ?? memo(this.targets, variable, () => this.behind(variable, "value"));
    return this.exportOf(table.module, expr.id, "value") ?? { kind: "external", api: expr.id, isGlobal: true };
  }

  /** What a dotted name in a type annotation stands for. */
  targetOfType(module: Module, dotted: string): Target | undefined {
    const ref = module.types.get(dotted);
    if (ref) return { kind: "type", ref, module, name: dotted };
    const [first = "", ...rest] = dotted.split(".");
    const table = symbolTableOf(module);
    const variable = table.topLevel.get(first) ?? table.imports.find(({ name }) => name === first);
    const start = variable ? this.behind(variable, "type") : this.exportOf(module, first, "type");
    return rest.reduce((target, name) => this.inside(target, name, module, "type"), start);
  }

  exportOf(module: Module, name: string, space: Namespace): Target | undefined {
    const known = memo(this.exported, module, () => new Map<string, Target | undefined>());
    return this.search(module, name, space, known, new Set());
  }

  /** Every expression that names a variable, in any module. */
  referencesTo(variable: Variable): readonly Expr[] {
    return memo(this.referenced, variable, () => {
      if (symbolTableOf(variable.module).topLevel.get(variable.name) !== variable) return variable.uses;
      const others = this.mentionersOf(variable.module, variable.name).flatMap(
        ([tables, name]) => this.usesUnder(name, tables).get(variable) ?? [],
      );
      return [...new Set([...variable.uses, ...others])];
    });
  }

  /** What these modules mean by an exported name, and where. A thousand scripts may each have an `agent` of their own. */
  private usesUnder(name: string, tables: readonly SymbolTable[]): ReadonlyMap<Variable, readonly Expr[]> {
    return memo(
      memo(this.users, tables, () => new Map<string, Map<Variable, Expr[]>>()),
      name,
      () => {
        const found = new Map<Variable, Expr[]>();
        const add = (target: Target | undefined, use: Expr): void => {
          if (target?.kind === "variable") memo(found, target.variable, () => []).push(use);
        };
        const isCandidate = (it: Definition): boolean =>
          it.kind === "import" && (it.binding.imported === name || it.binding.imported === "*");
        for (const table of tables) {
          for (const local of table.imports) {
            const target = local.definitions.some(isCandidate) ? this.behind(local, "value") : undefined;
            if (target?.kind === "variable") for (const use of local.uses) add(target, use);
          }
          for (const use of table.free.get(name) ?? []) add(this.targetOf(use), use);
          for (const { at } of table.reads.get(name) ?? []) add(this.targetOf(at), at);
        }
        return found;
      },
    );
  }

  /** The modules that may see a top-level name of `home`, each with a name that it is exported under. */
  importersOf(home: Module, local: string, pattern?: string): [SymbolTable, string][] {
    return this.mentionersOf(home, local, pattern).flatMap(([tables, name]) =>
      tables.map((table): [SymbolTable, string] => [table, name]),
    );
  }

  private mentionersOf(home: Module, local: string, pattern?: string): [readonly SymbolTable[], string][] {
    if (home.file.language === "python") return [[this.tablesMentioning(local, home.file, pattern), local]];
    const names = new Set(exportedNames(home, local));
    const found: [readonly SymbolTable[], string][] = [];
    for (const name of names) {
      // A default export goes by any name, so its importers are found by the name of its file.
      const tables = this.tablesMentioning(name === "default" ? stemOf(home.file.path) : name, home.file, pattern);
      found.push([tables, name]);
      for (const { module } of tables) {
        for (const entry of module.exports) {
          if (entry.kind === "from" && entry.imported === name && entry.name !== "default") names.add(entry.name);
        }
      }
    }
    return found;
  }

  /** The definition that an imported variable leads to, or else the variable itself. */
  behind(variable: Variable, space: Namespace, seen?: Set<Module>): Target | undefined {
    const definition = variable.definitions.find(({ kind }) => kind === "import");
    if (definition?.kind !== "import") return { kind: "variable", variable };
    return this.imported(variable.module, definition.binding, space, seen);
  }

  private imported(
    from: Module,
    { specifier, imported }: Omit<Binding, "local">,
    space: Namespace,
    seen = new Set<Module>(),
  ): Target | undefined {
    const module = this.moduleAt(from, specifier);
    if (imported === "*" || (imported === "default" && !module)) {
      const main = module?.exports.length === 1 && this.search(module, "default", space, undefined, seen);
      return main || (module ? { kind: "module", module } : { kind: "external", api: specifier.replace(/^node:/, "") });
    }
    const own = module && module !== from ? this.search(module, imported, space, undefined, seen) : undefined;
    if (own) return own;
    const dotted = specifier.endsWith(".") ? specifier + imported : `${specifier}.${imported}`;
    const inner = from.file.language === "python" ? this.moduleAt(from, dotted) : undefined;
    if (inner ?? (module && imported === "default")) return { kind: "module", module: (inner ?? module) as Module };
    return module || specifier.startsWith(".") ? undefined : { kind: "external", api: dotted.replace(/^node:/, "") };
  }

  private inside(outer: Target | undefined, name: string, from: Module, space: Namespace): Target | undefined {
    const isPython = from.file.language === "python";
    if (outer?.kind === "module") {
      const own = this.exportOf(outer.module, name, space);
      const inner = !own && isPython ? this.moduleAt(outer.module, `.${name}`) : undefined;
      return inner ? { kind: "module", module: inner } : own;
    }
    if (outer?.kind !== "external") return undefined;
    // A Python namespace package has no file, so only its modules show that it is the project's own.
    const api = `${outer.api}.${name}`;
    const module = isPython ? this.moduleAt(from, api) : undefined;
    return module ? { kind: "module", module } : { ...outer, api };
  }

  private search(
    module: Module,
    name: string,
    space: Namespace,
    known: Map<string, Target | undefined> | undefined,
    seen: Set<Module>,
  ): Target | undefined {
    if (known) return memo(known, `${space} ${name}`, () => this.search(module, name, space, undefined, seen));
    if (seen.has(module)) return undefined;
    seen.add(module);
    const local = (id: string): Target | undefined => {
      const ref = space === "type" ? module.types.get(id) : undefined;
      if (ref) return { kind: "type", ref, module, name: id };
      const variable = symbolTableOf(module).topLevel.get(id);
      return variable && this.behind(variable, space, seen);
    };
    const isPython = module.file.language === "python";
    const own = isPython ? local(name) : undefined;
    if (own) return own;
    for (const entry of module.exports) {
      if (entry.kind === "all" || entry.name !== name) continue;
      return entry.kind === "local" ? local(entry.local) : this.imported(module, entry, space, seen);
    }
    const wildcards = isPython
      ? importsIn(module).flatMap(({ wildcard }) => wildcard || [])
      : module.exports.flatMap((it) => (it.kind === "all" ? [it.specifier] : []));
    for (const specifier of wildcards) {
      const path = this.sources.resolveImport(module.file.path, specifier);
      const mayHold = [name, isPython ? "import *" : "export *"].some(
        (word) => path !== undefined && this.pathsWith(word).has(path),
      );
      const inner = mayHold ? this.moduleAt(module, specifier) : undefined;
      const found = inner && this.search(inner, name, space, undefined, seen);
      if (found) return found;
    }
    return undefined;
  }

  private pathsWith(word: string): ReadonlySet<string> {
    return memo(this.spellers, word, () => new Set(this.sources.filesMentioning(word)));
  }

  private moduleAt(from: Module, specifier: string): Module | undefined {
    const path = this.sources.resolveImport(from.file.path, specifier);
    return path === undefined ? undefined : this.sources.module(path);
  }
}

export function exportedNames({ exports }: Module, local: string): string[] {
  return exports.flatMap((entry) => (entry.kind === "local" && entry.local === local ? [entry.name] : []));
}

/** The word by which a module is imported: `prompt` for `app/prompt.ts` and for `app/prompt/index.ts`. */
export function stemOf(path: string): string {
  const stem = nameOf(path).replace(/\.\w+$/, "");
  return stem === "index" || stem === "__init__" ? nameOf(folderOf(path)) : stem;
}
