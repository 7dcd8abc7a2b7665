import type { TypeRef } from "../../ir/nodes.js";
import { namedType, unionType, UNKNOWN } from "../builder.js";
import { child, childOfType, type Context } from "./context.js";
import { expression } from "./expressions.js";
import type { Syntax } from "./syntax.js";

const DOTTED = /^[\p{ID_Continue}.]+$/u;
/** These say something about the declaration; the type is their first argument. */
const QUALIFIERS = new Set(["Annotated", "Required", "ReadOnly", "Final", "ClassVar", "InitVar"]);

export function type(cx: Context, node: Syntax): TypeRef {
  if (!cx.enter(node)) return UNKNOWN;
  const result = lowerType(cx, node);
  cx.leave();
  return result;
}

function lowerType(cx: Context, node: Syntax): TypeRef {
  switch (node.type) {
    case "type":
    case "parenthesized_expression":
      return type(cx, child(node, 0));
    case "identifier":
    case "attribute":
    case "member_type": {
      const name = node.type === "identifier" ? cx.text(node) : cx.dotted(node);
      return lastName(name) === "Any" ? UNKNOWN : namedType(name);
    }
    case "none":
      return cx.literalType(node, null);
    case "generic_type":
      return generic(cx, node, child(node, -1).children);
    case "subscript":
      return generic(cx, node, node.children.slice(1));
    case "union_type":
    case "binary_operator":
      return node.tokens[0] === "|" ? unionType(alternatives(node).map((it) => type(cx, it))) : UNKNOWN;
    case "string":
      return quoted(cx, node);
    default:
      return UNKNOWN;
  }
}

function alternatives(union: Syntax): Syntax[] {
  const found: Syntax[] = [];
  const pending = [union];
  for (let node = pending.pop(); node; node = pending.pop()) {
    if (node.type === "type" || node.tokens[0] === "|") pending.push(...node.children.toReversed());
    else found.push(node);
  }
  return found;
}

function lastName(dotted: string): string {
  return dotted.slice(dotted.lastIndexOf(".") + 1);
}

function generic(cx: Context, node: Syntax, args: readonly Syntax[]): TypeRef {
  const name = cx.dotted(child(node, 0));
  const form = lastName(name);
  if (form === "Literal") return unionType(args.map((arg) => literalType(cx, arg)));
  if (args[0] && QUALIFIERS.has(form)) return type(cx, args[0]);
  const types = args.map((arg) => type(cx, arg));
  if (form === "Union") return unionType(types);
  if (form === "Optional") return unionType([...types, cx.literalType(node, null)]);
  if (form === "NotRequired") return unionType([...types, cx.literalType(node, undefined)]);
  return namedType(name, types);
}

function literalType(cx: Context, arg: Syntax): TypeRef {
  const value = expression(cx, arg.type === "type" ? child(arg, 0) : arg);
  return value.kind === "literal" ? value : type(cx, arg);
}

/** A forward reference: its text is parsed where it stands. */
function quoted(cx: Context, node: Syntax): TypeRef {
  const content = childOfType(node, "string_content");
  if (!content) return UNKNOWN;
  const text = cx.text(content);
  if (DOTTED.test(text) && text !== "None" && text !== "Any") return namedType(text);
  const { root, errorAt } = cx.parse(`(${text})`, content.start - 1);
  return errorAt === undefined ? type(cx, child(child(root, 0), 0)) : UNKNOWN;
}

const BUILTIN_TYPES = new Set("list dict set frozenset tuple type str bytes int float bool".split(" "));
const CAP_WORDS = /^_*[A-Z][^a-z]*[a-z]/;

/** The type aliases among a module's statements, those under a top-level `if` or `try` too. */
export function collectAliases(cx: Context, nodes: readonly Syntax[], aliases: Map<string, TypeRef>): void {
  for (const node of nodes) {
    if (node.type === "type_alias_statement") {
      aliases.set(aliasName(cx, node), type(cx, child(node, -1)));
    } else if (node.type === "expression_statement") {
      const assignment = child(node, 0);
      const target = child(assignment, 0);
      if (assignment.type === "assignment" && target.type === "identifier" && isAlias(cx, assignment)) {
        aliases.set(cx.text(target), type(cx, child(assignment, -1)));
      }
    } else if (CONDITIONAL.has(node.type) && cx.enter(node)) {
      collectAliases(cx, node.children, aliases);
      cx.leave();
    }
  }
}

const CONDITIONAL = new Set(["if_statement", "elif_clause", "else_clause", "try_statement", "block"]);

export function aliasName(cx: Context, statement: Syntax): string {
  return cx.text(child(statement, 0)).split("[")[0]!.trim();
}

function isAlias(cx: Context, assignment: Syntax): boolean {
  const annotation = childOfType(assignment, "type");
  if (annotation) return assignment.children.length > 2 && lastName(cx.text(annotation)) === "TypeAlias";
  let value = child(assignment, -1);
  while (value.type === "parenthesized_expression") value = child(value, 0);
  const isUnion = value.type === "binary_operator" && value.tokens[0] === "|";
  if (!isUnion) return value.type === "subscript" && isTypeName(cx, child(value, 0));
  return alternatives(value).every((it) => isTypeName(cx, it.type === "subscript" ? child(it, 0) : it));
}

function isTypeName(cx: Context, node: Syntax): boolean {
  if (node.type !== "identifier" && node.type !== "attribute") return node.type === "none";
  const name = lastName(cx.text(node));
  return CAP_WORDS.test(name) || BUILTIN_TYPES.has(name);
}
