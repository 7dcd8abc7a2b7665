import type { Binding, Stmt } from "../../ir/nodes.js";
import { between, NONE } from "../builder.js";
import { child, childOfType, type Context } from "./context.js";
import { definition } from "./definitions.js";
import { expression, items, pattern } from "./expressions.js";
import { matchStatement } from "./match.js";
import type { Syntax } from "./syntax.js";
import { aliasName, type } from "./types.js";

export function block(cx: Context, node: Syntax | undefined): readonly Stmt[] {
  if (!node) return NONE;
  if (!cx.enter(node)) return [cx.expr(cx.opaque(node))];
  const out: Stmt[] = [];
  for (const it of node.children) statement(cx, it, out);
  cx.leave();
  // A copy has no spare capacity, which a grown array keeps for good.
  return out.slice();
}

/** The block of a compound statement or of one of its clauses. */
function suite(cx: Context, node: Syntax | undefined): readonly Stmt[] {
  return block(cx, node && childOfType(node, "block"));
}

function append(out: Stmt[], statements: readonly Stmt[]): void {
  for (const it of statements) out.push(it);
}

function statement(cx: Context, node: Syntax, out: Stmt[]): void {
  const lowered = lowerStatement(cx, node, out);
  if (lowered) out.push(lowered);
  if (node.type === "for_statement" || node.type === "while_statement") {
    append(out, suite(cx, childOfType(node, "else_clause")));
  }
}

/** Gives the one statement that the node becomes, or adds several to `out`. */
function lowerStatement(cx: Context, node: Syntax, out: Stmt[]): Stmt | undefined {
  const first = child(node, 0);
  switch (node.type) {
    case "expression_statement":
      if (node.children.length > 1) return cx.expr(cx.list(node, "tuple", items(cx, node.children)));
      if (first.type === "ellipsis" || (first.type === "string" && !childOfType(first, "interpolation"))) return;
      if (first.type === "assignment" && child(first, -1).type === "type") {
        return cx.declare(node, pattern(cx, child(first, 0)), undefined, type(cx, child(first, -1)));
      }
      return cx.expr(expression(cx, first));
    case "if_statement":
      return ifChain(cx, node, [node, ...node.children.filter((it) => it.type.endsWith("_clause"))], 0)[0];
    case "return_statement":
      return cx.exit(node, "return", node.children[0] && expression(cx, first));
    case "raise_statement":
      return cx.exit(node, "throw", node.children[0] && expression(cx, first));
    case "function_definition":
    case "class_definition":
    case "decorated_definition":
      return definition(cx, node);
    case "import_statement":
    case "import_from_statement":
      return importStatement(cx, node);
    case "for_statement":
      return cx.each(node, pattern(cx, first), expression(cx, child(node, 1)), false, suite(cx, node));
    case "while_statement":
      return cx.while(node, expression(cx, first), undefined, suite(cx, node));
    case "try_statement":
      return cx.try(
        node,
        suite(cx, node).concat(suite(cx, childOfType(node, "else_clause"))),
        node.children.filter((it) => it.type === "except_clause").map((it) => handler(cx, it)),
        suite(cx, childOfType(node, "finally_clause")),
      );
    case "with_statement": {
      const body = [...first.children.map((it) => withItem(cx, child(it, 0))), ...suite(cx, node)];
      return /^(contextlib\.)?suppress\(/.test(cx.text(first))
        ? cx.try(node, body, [NONE], NONE)
        : cx.block(node, body);
    }
    case "match_statement":
      append(out, matchStatement(cx, node));
      return;
    case "assert_statement": {
      const failure = cx.exit(node, "throw", node.children[1] && expression(cx, node.children[1]));
      return cx.if(node, expression(cx, first), NONE, [failure]);
    }
    case "break_statement":
      return cx.bare(node, "break");
    case "continue_statement":
      return cx.bare(node, "continue");
    case "delete_statement":
      for (const it of first.type === "expression_list" || first.type === "tuple" ? first.children : [first]) {
        out.push(cx.delete(node, expression(cx, it)));
      }
      return;
    case "global_statement":
    case "nonlocal_statement": {
      const names = node.children.map((it) => cx.text(it));
      return { kind: "outer", file: cx.file, start: node.start, end: node.end, names };
    }
    case "type_alias_statement":
      return cx.declare(node, cx.name(first, aliasName(cx, node)), cx.opaque(child(node, -1)));
    case "pass_statement":
    case "future_import_statement":
      return;
    case "ERROR":
    case "block":
      append(out, block(cx, node));
      return;
    default:
      // Python 2's `print` and `exec`, or an expression that a syntax error left on its own.
      return cx.expr(expression(cx, node));
  }
}

function ifChain(cx: Context, whole: Syntax, branches: readonly Syntax[], index: number): readonly Stmt[] {
  const branch = branches[index];
  if (!branch || branch.type === "else_clause") return suite(cx, branch);
  if (!cx.enter(branch)) return [cx.expr(cx.opaque(between(branch, whole)))];
  const test = expression(cx, child(branch, 0));
  const result = cx.if(between(branch, whole), test, suite(cx, branch), ifChain(cx, whole, branches, index + 1));
  cx.leave();
  return [result];
}

function handler(cx: Context, clause: Syntax): readonly Stmt[] {
  const caught = child(clause, 0);
  if (caught.type !== "as_pattern" && !clause.tokens.includes("as")) return suite(cx, clause);
  const alias = child(caught.type === "as_pattern" ? caught : clause, 1);
  return [cx.declare(alias, pattern(cx, alias), cx.opaque(alias)), ...suite(cx, clause)];
}

function withItem(cx: Context, written: Syntax): Stmt {
  const node =
    written.type === "parenthesized_expression" || written.children.length === 1 ? child(written, 0) : written;
  const alias = takeAlias(node);
  if (!alias) return cx.expr(expression(cx, written));
  return cx.expr(cx.assign(node, pattern(cx, alias.target), expression(cx, alias.value)));
}

/** Splits `value as target`. The grammar binds `as` to the last operand of `a if b else c as d`. */
function takeAlias(node: Syntax): { value: Syntax; target: Syntax } | undefined {
  if (node.type === "as_pattern") return { value: child(node, 0), target: child(node, -1) };
  const last = child(node, -1);
  if (node.type !== "conditional_expression" || last.type !== "as_pattern") return undefined;
  return { value: { ...node, children: node.children.with(-1, child(last, 0)) }, target: child(last, -1) };
}

function importStatement(cx: Context, node: Syntax): Stmt {
  const from = node.type === "import_from_statement" ? cx.dotted(child(node, 0)) : undefined;
  if (childOfType(node, "wildcard_import")) return cx.import(node, NONE, from);
  const names = node.children.slice(from === undefined ? 0 : 1).filter((it) => it.type !== "ERROR");
  const bindings = names.map((it): Binding => {
    const alias = it.type === "aliased_import" ? cx.text(child(it, -1)) : undefined;
    const name = cx.dotted(alias === undefined ? it : child(it, 0));
    if (from !== undefined) return { local: alias ?? name, imported: name, specifier: from };
    const specifier = alias === undefined ? name.split(".")[0]! : name;
    return { local: alias ?? specifier, imported: "*", specifier };
  });
  return cx.import(node, bindings);
}
