import type { BinaryOperator, Entry, Expr, LogicalOperator, Pattern, Spread } from "../../ir/nodes.js";
import { NONE, type Range } from "../builder.js";
import { at, type Context, type ES, keyName } from "./context.js";
import { classExpression, functionDef } from "./definitions.js";
import { type } from "./types.js";

const OPERATORS = new Map<string, BinaryOperator | LogicalOperator>([
  ...(["+", "-", "*", "/", "%", "|", "<", "<=", ">", ">=", "in", "instanceof", "??"] as const).map(
    (op) => [op, op] as const,
  ),
  ["===", "=="],
  ["!==", "!="],
  ["==", "~="],
  ["&&", "and"],
  ["||", "or"],
]);

/** Tags that only tidy the white space of their text. */
const LAYOUT_TAGS = /^((de|out|en|unin)dent|strip_?indents?|trim_?indent|one_?line)$/i;

/** `name` is what an anonymous function or class is called if that is what the node is. */
export function expression(cx: Context, node: ES.Node, name = ""): Expr {
  if (!cx.enter(at(node))) return cx.opaque(at(node));
  const result = lowerExpression(cx, node, name);
  cx.leave();
  return result;
}

export function optionalExpression(cx: Context, node: ES.Node | null | undefined, name = ""): Expr | undefined {
  return node ? expression(cx, node, name) : undefined;
}

function lowerExpression(cx: Context, node: ES.Node, name: string): Expr {
  const here = at(node);
  switch (node.type) {
    case "Identifier":
      return node.name === "undefined" ? cx.literal(here, undefined) : cx.name(here, node.name);
    case "Literal":
      return literal(cx, node);
    case "MemberExpression": {
      const exported = cx.commonExports.size > 0 ? commonExportName(node) : undefined;
      if (exported !== undefined && cx.commonExports.has(exported)) return cx.name(here, `exports.${exported}`);
      const object = expression(cx, node.object);
      return node.computed
        ? cx.index(here, object, expression(cx, node.property), node.optional)
        : cx.member(here, object, keyName(node.property, false)!, node.optional);
    }
    case "CallExpression":
      if (node.callee.type === "Identifier" && node.callee.name === "require" && node.arguments.length === 1) {
        const loaded = moduleValue(cx, here, node.arguments[0]!);
        if (loaded) return loaded;
      }
      return cx.call(here, expression(cx, node.callee), items(cx, node.arguments));
    case "NewExpression":
      return cx.call(here, expression(cx, node.callee), items(cx, node.arguments), NONE, true);
    case "ObjectExpression":
      return cx.object(here, entries(cx, node));
    case "ArrayExpression":
      return cx.list(
        here,
        "list",
        node.elements.map((element) => (element ? item(cx, element) : cx.literal(here, undefined))),
      );
    case "ThisExpression":
      return cx.name(here, "this");
    case "Super":
      return cx.bare(here, "super");
    case "ArrowFunctionExpression":
    case "FunctionExpression":
    case "FunctionDeclaration":
      return cx.function(functionDef(cx, node, node.id?.name ?? name));
    case "ClassExpression":
    case "ClassDeclaration":
      return classExpression(cx, node, node.id?.name ?? name);
    case "TemplateLiteral":
      return template(cx, node);
    case "TaggedTemplateExpression":
      if (node.tag.type === "Identifier" && LAYOUT_TAGS.test(node.tag.name)) return template(cx, node.quasi);
      return cx.call(here, expression(cx, node.tag), [template(cx, node.quasi)]);
    case "BinaryExpression":
    case "LogicalExpression":
      return operation(cx, node);
    case "UnaryExpression":
      return unary(cx, node);
    case "ConditionalExpression":
      return cx.conditional(
        here,
        expression(cx, node.test),
        expression(cx, node.consequent),
        expression(cx, node.alternate),
      );
    case "AssignmentExpression": {
      const target = pattern(cx, node.left);
      const op = node.operator === "=" ? undefined : (OPERATORS.get(node.operator.slice(0, -1)) ?? "other");
      return cx.assign(here, target, expression(cx, node.right, storedName(target)), op);
    }
    case "UpdateExpression":
      return cx.assign(here, pattern(cx, node.argument), cx.literal(here, 1), node.operator === "++" ? "+" : "-");
    case "AwaitExpression":
      return cx.await(here, expression(cx, node.argument));
    case "YieldExpression":
      return cx.yield(here, optionalExpression(cx, node.argument), node.delegate);
    case "ChainExpression":
    case "TSNonNullExpression":
    case "TSInstantiationExpression":
      return expression(cx, node.expression, name);
    case "TSAsExpression":
    case "TSSatisfiesExpression":
    case "TSTypeAssertion": {
      const value = expression(cx, node.expression, name);
      const written = type(cx, node.typeAnnotation);
      if (written.kind === "named" && written.name === "const") return value;
      return { kind: "cast", file: cx.file, start: here.start, end: here.end, value, type: written };
    }
    case "ImportExpression":
      return moduleValue(cx, here, node.source) ?? cx.opaque(here, [expression(cx, node.source)]);
    case "MetaProperty":
      return cx.member(here, cx.name(at(node.meta), node.meta.name), node.property.name);
    case "TSQualifiedName":
      return cx.member(here, expression(cx, node.left), node.right.name);
    case "SequenceExpression": {
      const parts = node.expressions.map((part) => expression(cx, part)).filter(hasEffectOrIsLast);
      return parts.length === 1 ? parts[0]! : cx.opaque(here, parts);
    }
    case "JSXElement":
    case "JSXFragment":
      return cx.opaque(here, embedded(cx, node));
    default:
      return cx.opaque(here);
  }
}

function hasEffectOrIsLast(part: Expr, index: number, parts: readonly Expr[]): boolean {
  return part.kind !== "literal" || index === parts.length - 1;
}

export function storedName(target: Pattern): string {
  if (target.kind === "name") return target.id.slice(target.id.indexOf(".") + 1);
  return target.kind === "member" ? target.name : "";
}

export function isModuleExports(node: ES.Node): boolean {
  return (
    node.type === "MemberExpression" &&
    node.object.type === "Identifier" &&
    node.object.name === "module" &&
    keyName(node.property, node.computed) === "exports"
  );
}

/** The `x` of `exports.x` and `module.exports.x`. */
export function commonExportName(node: ES.Node): string | undefined {
  if (node.type !== "MemberExpression") return undefined;
  const { object } = node;
  const isExports = object.type === "Identifier" ? object.name === "exports" : isModuleExports(object);
  return isExports ? keyName(node.property, node.computed) : undefined;
}

export function moduleValue(cx: Context, here: Range, source: ES.Node): Expr | undefined {
  const specifier =
    source.type === "Literal"
      ? source.value
      : source.type === "TemplateLiteral" && source.quasis.length === 1 && source.quasis[0]!.value.cooked;
  if (typeof specifier !== "string") return undefined;
  return { kind: "import", file: cx.file, start: here.start, end: here.end, specifier };
}

function literal(cx: Context, node: ES.Literal): Expr {
  const here = at(node);
  if (typeof node.value !== "object") {
    return cx.literal(here, typeof node.value === "bigint" ? Number(node.value) : node.value);
  }
  if (!("regex" in node)) return cx.literal(here, null);
  // The parsers disagree on the order of flags.
  const flags = [...node.regex.flags].sort().join("");
  return { kind: "regex", file: cx.file, start: here.start, end: here.end, pattern: node.regex.pattern, flags };
}

function template(cx: Context, node: ES.TemplateLiteral): Expr {
  const parts: Expr[] = [];
  node.quasis.forEach((quasi, index) => {
    const text = quasi.value.cooked ?? quasi.value.raw;
    // In TS-ESTree a quasi's range includes the backtick, `${` or `}` on each side.
    const { start, end } = at(quasi);
    if (text !== "") parts.push(cx.literal({ start: start + 1, end: end - (quasi.tail ? 1 : 2) }, text));
    const field = node.expressions[index];
    if (field) parts.push(expression(cx, field));
  });
  return cx.template(at(node), parts);
}

function item(cx: Context, node: ES.Node): Expr | Spread {
  return node.type === "SpreadElement" ? cx.spread(at(node), expression(cx, node.argument)) : expression(cx, node);
}

function items(cx: Context, nodes: readonly ES.Node[]): readonly (Expr | Spread)[] {
  return nodes.length === 0 ? NONE : nodes.map((node) => item(cx, node));
}

function key(cx: Context, node: ES.Property): Expr {
  return node.key.type === "Identifier" && !node.computed
    ? cx.literal(at(node.key), node.key.name)
    : expression(cx, node.key);
}

function entries(cx: Context, node: ES.ObjectExpression): (Entry | Spread)[] {
  const written = node.properties.filter((property) => property.type !== "Property" || property.kind !== "set");
  return written.map((property) => {
    const here = at(property);
    if (property.type === "SpreadElement") return cx.spread(here, expression(cx, property.argument));
    const name = keyName(property.key, property.computed) ?? "";
    const isMethod = property.method || property.kind === "get";
    const value =
      isMethod && property.value.type === "FunctionExpression"
        ? cx.function(functionDef(cx, property.value, name, here))
        : expression(cx, property.value, name);
    return cx.entry(here, key(cx, property), property.kind === "get" ? cx.call(here, value, NONE) : value);
  });
}

function operation(cx: Context, node: ES.BinaryExpression | ES.LogicalExpression): Expr {
  const here = at(node);
  const op = OPERATORS.get(node.operator) ?? "other";
  const continues = (left: ES.Node): left is typeof node =>
    (left.type === "BinaryExpression" || left.type === "LogicalExpression") && left.operator === node.operator;
  if ((op === "+" || node.type === "LogicalExpression") && continues(node.left)) {
    const operands: ES.Node[] = [];
    let rest: ES.Node = node;
    for (; continues(rest); rest = rest.left) operands.push(rest.right);
    operands.push(rest);
    return cx.chain(here, op, operands.reverse(), (operand) => expression(cx, operand));
  }
  const left = expression(cx, node.left);
  const right = expression(cx, node.right);
  if (node.operator === "!=") return cx.unary(here, "not", cx.operation(here, "~=", left, right));
  return cx.operation(here, op, left, right);
}

function unary(cx: Context, node: ES.UnaryExpression): Expr {
  const here = at(node);
  const value = expression(cx, node.argument);
  switch (node.operator) {
    case "!":
      return cx.unary(here, "not", value);
    case "-":
    case "+":
    case "typeof":
      return cx.unary(here, node.operator, value);
    default:
      return node.operator === "void" && value.kind === "literal"
        ? cx.literal(here, undefined)
        : cx.opaque(here, [value]);
  }
}

/** The component that a JSX element names, and the expressions in its attributes and children. */
function embedded(cx: Context, node: ES.JSXElement | ES.JSXFragment): Expr[] {
  let tag = node.type === "JSXElement" ? node.openingElement.name : undefined;
  const isMember = tag?.type === "JSXMemberExpression";
  while (tag?.type === "JSXMemberExpression") tag = tag.object;
  const found: Expr[] =
    tag?.type === "JSXIdentifier" && (isMember || !/^[a-z]/.test(tag.name)) ? [cx.name(at(tag), tag.name)] : [];
  const attributes = node.type === "JSXElement" ? node.openingElement.attributes : NONE;
  for (const part of [...attributes, ...node.children]) {
    let inner: ES.Node | null = part;
    if (part.type === "JSXAttribute") inner = part.value;
    else if (part.type === "JSXSpreadAttribute") inner = part.argument;
    if (inner?.type === "JSXExpressionContainer" || inner?.type === "JSXSpreadChild") inner = inner.expression;
    if (!inner || inner.type === "JSXText" || inner.type === "JSXEmptyExpression" || inner.type === "Literal") continue;
    found.push(expression(cx, inner));
  }
  return found;
}

export function pattern(cx: Context, node: ES.Node): Pattern {
  if (node.type === "Identifier") return identifier(cx, node);
  if (!cx.enter(at(node))) return cx.opaque(at(node));
  const result = lowerPattern(cx, node);
  cx.leave();
  return result;
}

/** A declared identifier's node spans its annotation too; the name alone is wanted. */
function identifier(cx: Context, node: ES.Identifier): Pattern {
  const { start } = at(node);
  return cx.name(node.typeAnnotation || node.optional ? { start, end: start + node.name.length } : at(node), node.name);
}

function lowerPattern(cx: Context, node: ES.Node): Pattern {
  const { file } = cx;
  const { start, end } = at(node);
  switch (node.type) {
    case "ArrayPattern":
      return cx.unpack(
        at(node),
        node.elements.map((element) => (element ? pattern(cx, element) : undefined)),
        node.elements.findIndex((element) => element?.type === "RestElement"),
      );
    case "ObjectPattern": {
      const picked: { key: Expr; target: Pattern }[] = [];
      let rest: Pattern | undefined;
      for (const property of node.properties) {
        if (property.type === "RestElement") rest = pattern(cx, property.argument);
        else picked.push({ key: key(cx, property), target: pattern(cx, property.value) });
      }
      return { kind: "pick", file, start, end, entries: picked, rest };
    }
    case "AssignmentPattern": {
      const target = pattern(cx, node.left);
      return { kind: "default", file, start, end, target, fallback: expression(cx, node.right, storedName(target)) };
    }
    case "RestElement":
      return pattern(cx, node.argument);
    default:
      return cx.target(lowerExpression(cx, node, ""));
  }
}
