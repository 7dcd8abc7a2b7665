// The expressions whose value or order differs from one evaluation to the next.
import type { Libraries, Source } from "../../capabilities/libraries.js";
import { lastName } from "../../capabilities/libraries.js";
import type { SourceFile, Span } from "../../files/source.js";
import { calleeName, writtenName } from "../../ir/access.js";
import type { Entry, Expr, Module, Spread } from "../../ir/nodes.js";
import { type Call, type SymbolTable, symbolTableOf } from "../../program/symbol-table.js";

export interface Varying {
  readonly node: Expr;
  /** `tasks` is `items.map(async (item) => ...)`, whose callbacks finish in any order. */
  readonly kind: Source["kind"] | "set" | "tasks" | "counter";
  /** For a counter: the loop or class that advances it. */
  readonly scope?: Span;
  /** For a call of a helper that gives the value: the helper has printed it for people to read. */
  readonly isPrinted?: boolean;
}

const SETS = String.raw`\b(frozen)?set\(|\.keys\(\s*\)\s*[&|-]|\{[^{}:]*\sfor\s|= \{\s*["'][^{}:]*\}`;
const TASKS = String.raw`\.(map|forEach)\(\s*async\b`;

export class VaryingValues {
  private readonly spelled: Readonly<Record<string, RegExp>>;

  constructor(private readonly libraries: Libraries) {
    const sources = libraries.all.flatMap((library) => library.sources ?? []).filter(({ kind }) => kind !== "date");
    const names = sources.flatMap(({ apis }) => apis.map((api) => lastName(api).replace(/\(\)$/, "")));
    const called = String.raw`\b(${[...new Set(names)].join("|")})(\(| as |["'];?$)`;
    this.spelled = { python: new RegExp(`${called}|${SETS}`), typescript: new RegExp(`${called}|${TASKS}`, "m") };
  }

  /** Spares parsing a file that spells none. */
  mayBeIn({ language, text }: SourceFile): boolean {
    return this.spelled[language]?.test(text) ?? false;
  }

  in(module: Module): Varying[] {
    const table = symbolTableOf(module);
    const found: Varying[] = [];
    for (const node of table.parents.keys()) {
      if ((node.kind === "list" || node.kind === "comprehension") && node.flavor === "set")
        found.push({ node, kind: "set" });
      if (isOnKeys(node)) found.push({ node: node as Expr, kind: "set" });
      const kind = node.kind === "call" ? this.kindOf(node, table) : undefined;
      if (kind && kind !== "date") found.push({ node: node as Call, kind });
    }
    return found;
  }

  private kindOf(call: Call, table: SymbolTable): Varying["kind"] | undefined {
    const name = calleeName(call);
    const [first] = call.args;
    if ((name === "map" || name === "forEach") && first?.kind === "function" && first.fn.isAsync) return "tasks";
    const api = apiOf(call.callee, table);
    if (call.file.language === "python" && (api === "set" || api === "frozenset")) return "set";
    const source = this.libraries.source(api ?? (this.libraries.isOwn(name) ? name : ""), name);
    return source?.bare && first ? undefined : source?.kind;
  }
}

/** Python's `tools.keys() - disabled` and `tools.keys() & enabled` are sets. */
function isOnKeys(node: Expr | Entry | Spread): boolean {
  if (node.kind !== "binary" || node.file.language !== "python" || !["-", "|", "other"].includes(node.op)) return false;
  return node.left.kind === "call" && calleeName(node.left) === "keys";
}

/** The dotted name of a callee that starts at a global or an import. No other file is read for it. */
function apiOf(callee: Expr, table: SymbolTable): string | undefined {
  let root = callee;
  while (root.kind === "member") root = root.object;
  if (root.kind !== "name" && root.kind !== "import") return undefined;
  const rest = writtenName(callee).replace(/^[^.]*/, "");
  if (root.kind === "import") return root.specifier.replace(/^node:/, "") + rest;
  const variable = table.variables.get(root);
  if (!variable) return root.id + rest;
  const definition = variable.definitions.find(({ kind }) => kind === "import");
  if (definition?.kind !== "import") return undefined;
  const { specifier, imported } = definition.binding;
  return specifier.replace(/^node:/, "") + (imported === "*" || imported === "default" ? "" : `.${imported}`) + rest;
}
