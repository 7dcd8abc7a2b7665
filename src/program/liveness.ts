// Which functions may run. Where in doubt, a function is live.
import type { Span } from "../files/source.js";
import type { ClassDef, Expr, FunctionDef, Module } from "../ir/nodes.js";
import { memo } from "./memo.js";
import { symbolTableOf, type Variable } from "./symbol-table.js";
import { exportedNames, type Sources, stemOf, type Symbols } from "./symbols.js";

/** Names that a framework or a runtime looks up in a module. */
const FRAMEWORK_EXPORT =
  /^(?:default|GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS|ALL|handler|loader|actions?|load|middleware|activate|register|main|on[A-Z]\w*)$/;

export interface Dependencies {
  readonly sources: Sources;
  readonly symbols: Symbols;
  /** Whether the package around a file names its entry points, and this file is not among them. */
  readonly isInternal: (path: string) => boolean;
}

export class Liveness {
  private readonly live = new Map<FunctionDef, boolean>();

  constructor(private readonly uses: Dependencies) {}

  isLive(at: Span): boolean {
    const fn = this.uses.symbols.functionAt(at);
    return !fn || memo(this.live, fn, () => this.isReached(fn, new Set()));
  }

  /** Searches back through those who refer to a definition, for an entry point or code that runs on import. */
  private isReached(definition: FunctionDef | ClassDef, seen: Set<object>): boolean {
    if (seen.has(definition)) return false;
    seen.add(definition);
    const { symbols } = this.uses;
    const isUsed = (place: Span): boolean => {
      const fn = symbols.functionAt(place);
      return !fn || this.isReached(fn, seen);
    };
    if (definition.decorators.length > 0 && !("params" in definition && symbols.describe(definition)?.owner))
      return true;
    const symbol = "params" in definition ? symbols.describe(definition) : undefined;
    if (symbol?.owner) {
      const { name, decorators } = symbol.fn;
      const isPrivate = /^(?:#|_[^_])/.test(name) && decorators.length === 0 && symbol.owner.bases.length === 0;
      const isNamed = (): boolean =>
        symbols.readsOf(name, definition.file).some(({ at }) => isUsed(at)) ||
        symbols.tableAt(symbol.fn)?.strings.has(name) === true;
      return isPrivate ? isNamed() : this.isReached(symbol.owner, seen);
    }
    const expr: Expr | undefined =
      "params" in definition ? symbol?.expr : symbols.tableAt(definition)?.classes.get(definition);
    const parent = expr && symbols.parentOf(expr);
    const variable = parent?.kind === "declare" ? symbols.variableOf(parent.target as Expr) : undefined;
    if (!variable) return symbol?.outer === undefined || this.isReached(symbol.outer, seen);
    return this.isPublic(variable) || symbols.referencesTo(variable).some(isUsed);
  }

  /** Code outside the project may use it: a library's API, or what a framework or runtime calls. */
  private isPublic({ module, name, fn }: Variable): boolean {
    if (fn) return false;
    if (module.file.language === "python") return !name.startsWith("_");
    const names = exportedNames(module, name);
    if (names.length === 0) return module.exports.length === 0 && symbolTableOf(module).imports.length === 0;
    if (names.some((it) => FRAMEWORK_EXPORT.test(it)) || !this.uses.isInternal(module.file.path)) return true;
    return this.isPassedOn(module, names);
  }

  /** Another module exports it again, or takes the whole module as one value. */
  private isPassedOn(module: Module, names: readonly string[]): boolean {
    const { symbols, sources } = this.uses;
    return symbols.tablesMentioning(stemOf(module.file.path), module.file).some(({ module: other, imports }) => {
      const isHome = (specifier: string): boolean =>
        sources.resolveImport(other.file.path, specifier) === module.file.path;
      const exportsIt = other.exports.some((entry) =>
        entry.kind === "local"
          ? other !== module && names.includes(entry.local)
          : (entry.kind === "all" || [...names, "*"].includes(entry.imported)) && isHome(entry.specifier),
      );
      const takesAll = imports.some(({ definitions }) =>
        definitions.some((it) => it.kind === "import" && it.binding.imported === "*" && isHome(it.binding.specifier)),
      );
      return exportsIt || takesAll;
    });
  }
}
