import type { Export, Expr, Module, Pattern, Stmt } from "../../ir/nodes.js";
import type { Range } from "../builder.js";
import { at, type Context, type ES, keyName } from "./context.js";
import { immediateCall } from "./definitions.js";
import { commonExportName, expression, isModuleExports, moduleValue } from "./expressions.js";
import { statement } from "./statements.js";
import { declareType, dottedName } from "./types.js";

/** The local that holds an anonymous default export. Being a reserved word, it cannot clash. */
const DEFAULT = "default";

export function lowerModule(cx: Context, program: ES.Program): Module {
  for (const node of program.body) {
    const name = commonExportName(assignmentIn(node)?.left ?? node);
    if (name !== undefined) cx.commonExports.add(name);
  }
  const top = new TopLevel(cx, "");
  const body = top.lower(program.body);
  for (const name of cx.commonExports) top.exports.push({ kind: "local", name, local: `exports.${name}` });
  return { file: cx.file, body, exports: top.exports, types: cx.types };
}

function assignmentIn(node: ES.Node): ES.AssignmentExpression | undefined {
  if (node.type !== "ExpressionStatement" || node.expression.type !== "AssignmentExpression") return undefined;
  return node.expression.operator === "=" ? node.expression : undefined;
}

function boundNames(target: Pattern | undefined): string[] {
  switch (target?.kind) {
    case "name":
      return [target.id];
    case "default":
      return boundNames(target.target);
    case "unpack":
      return target.items.flatMap(boundNames);
    case "pick":
      return [...target.entries.map((entry) => entry.target), target.rest].flatMap(boundNames);
    default:
      return [];
  }
}

/** The statements of a file or a namespace: the places where imports, exports and named types may stand. */
class TopLevel {
  readonly exports: Export[] = [];
  private readonly imports: Stmt[] = [];
  private readonly functions: Stmt[] = [];
  private readonly rest: Stmt[] = [];
  private readonly declared = new Set<string>();

  constructor(
    private readonly cx: Context,
    private readonly prefix: string,
  ) {}

  lower(nodes: readonly ES.Node[]): Stmt[] {
    for (const node of nodes) this.add(node);
    return this.imports.concat(this.functions, this.rest);
  }

  private add(node: ES.Node): void {
    switch (node.type) {
      case "ImportDeclaration": {
        const specifier = specifierOf(node.source);
        const bindings = node.specifiers.map((it) => {
          let imported = it.type === "ImportNamespaceSpecifier" ? "*" : DEFAULT;
          if (it.type === "ImportSpecifier") imported = keyName(it.imported, false)!;
          return { local: it.local.name, imported, specifier };
        });
        if (bindings.length > 0) this.imports.push(this.cx.import(at(node), bindings));
        return;
      }
      case "ExportNamedDeclaration":
        if (node.declaration) for (const name of this.declaration(node.declaration)) this.export(name, name);
        for (const it of node.specifiers) {
          const name = keyName(it.exported, false)!;
          const local = keyName(it.local, false)!;
          if (node.source)
            this.exports.push({ kind: "from", name, specifier: specifierOf(node.source), imported: local });
          else this.export(name, local);
        }
        return;
      case "ExportAllDeclaration": {
        const specifier = specifierOf(node.source);
        const name = node.exported ? keyName(node.exported, false) : undefined;
        this.exports.push(
          name === undefined ? { kind: "all", specifier } : { kind: "from", name, specifier, imported: "*" },
        );
        return;
      }
      case "ExportDefaultDeclaration": {
        const value = node.declaration;
        if (value.type === "Identifier") this.export(DEFAULT, value.name);
        else if (value.type.endsWith("Declaration") || value.type === "TSDeclareFunction") {
          for (const name of this.declaration(value)) this.export(DEFAULT, name);
        } else this.export(DEFAULT, this.bind(at(node), DEFAULT, expression(this.cx, value)));
        return;
      }
      case "TSExportAssignment":
        return this.exportWhole(at(node), node.expression);
    }
    const assignment = assignmentIn(node);
    const exported = assignment && commonExportName(assignment.left);
    if (assignment && isModuleExports(assignment.left)) this.exportWhole(at(node), assignment.right);
    else if (assignment && exported !== undefined) {
      this.bind(at(node), `exports.${exported}`, expression(this.cx, assignment.right, exported));
    } else this.declaration(node);
  }

  private export(name: string, local: string): void {
    this.exports.push({ kind: "local", name, local });
  }

  private bind(here: Range, name: string, value: Expr): string {
    this.rest.push(this.cx.declare(here, this.cx.name(here, name), value));
    this.declared.add(name);
    return name;
  }

  /** `module.exports = value` and `export = value`. */
  private exportWhole(here: Range, node: ES.Node): void {
    const { cx } = this;
    const value = expression(cx, node);
    this.export(DEFAULT, value.kind === "name" ? value.id : this.bind(here, DEFAULT, value));
    if (value.kind === "import") this.exports.push({ kind: "all", specifier: value.specifier });
    if (value.kind !== "object") return;
    for (const entry of value.entries) {
      if (entry.kind === "spread") {
        if (entry.value.kind === "import") this.exports.push({ kind: "all", specifier: entry.value.specifier });
      } else if (entry.key.kind === "literal" && entry.key.value !== DEFAULT) {
        const name = String(entry.key.value);
        const read = cx.member(entry, cx.name(entry, DEFAULT), name);
        this.export(name, entry.value.kind === "name" ? entry.value.id : this.bind(entry, `exports.${name}`, read));
      }
    }
  }

  /** Lowers a statement and gives the names of the values and types that it declares. */
  private declaration(node: ES.Node): string[] {
    const { cx } = this;
    switch (node.type) {
      case "TSInterfaceDeclaration":
      case "TSTypeAliasDeclaration":
        declareType(cx, node, this.prefix + node.id.name);
        return [node.id.name];
      case "TSModuleDeclaration":
        return this.namespace(node);
      case "TSImportEqualsDeclaration": {
        const source = node.moduleReference;
        const loaded = source.type === "TSExternalModuleReference" && moduleValue(cx, at(source), source.expression);
        return [this.bind(at(node), node.id.name, loaded || expression(cx, source))];
      }
    }
    const out = node.type === "FunctionDeclaration" ? this.functions : this.rest;
    const before = out.length;
    statement(cx, node, out);
    const names = out.slice(before).flatMap((it) => (it.kind === "declare" ? boundNames(it.target) : []));
    for (const name of names) this.declared.add(name);
    return names;
  }

  /** A namespace is the object of its exports. Its types are recorded under their dotted names. */
  private namespace(node: ES.TSModuleDeclaration): string[] {
    const { cx } = this;
    const here = at(node);
    const path = node.kind === "global" ? undefined : dottedName(node.id)?.split(".");
    if (!path || !node.body || !cx.enter(here, path.length + 3)) return [];
    const inner = new TopLevel(cx, `${this.prefix}${path.join(".")}.`);
    const body = inner.lower(node.body.body);
    cx.leave(path.length + 3);
    const name = path[0]!;
    if (body.length === 0) return this.declared.has(name) ? [] : [name];
    const entries = inner.exports.flatMap((it) =>
      it.kind === "local" && inner.declared.has(it.local)
        ? [cx.entry(here, cx.literal(here, it.name), cx.name(here, it.local))]
        : [],
    );
    let value = immediateCall(cx, here, name, [...body, cx.exit(here, "return", cx.object(here, entries))]);
    for (const key of path.slice(1).reverse()) value = cx.object(here, [cx.entry(here, cx.literal(here, key), value)]);
    if (!this.declared.has(name)) return [this.bind(here, name, value)];
    // It merges with the class, function or namespace of the same name.
    const assign = cx.member(here, cx.name(here, "Object"), "assign");
    this.rest.push(cx.expr(cx.call(here, assign, [cx.name(here, name), value])));
    return [];
  }
}

/** A parser that recovers from errors lets any expression stand there, as in `import a from b`. */
function specifierOf(source: ES.Node): string {
  return source.type === "Literal" && typeof source.value === "string" ? source.value : "";
}
