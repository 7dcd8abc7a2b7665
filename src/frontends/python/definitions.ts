import type { Expr, Field, FunctionDef, Method, Param, Stmt } from "../../ir/nodes.js";
import { NONE, type Range } from "../builder.js";
import { child, childOfType, type Context } from "./context.js";
import { expression, pattern } from "./expressions.js";
import { block } from "./statements.js";
import type { Syntax } from "./syntax.js";
import { type } from "./types.js";

/** A `def` or lambda. */
export function functionDef(cx: Context, node: Syntax, name: string, decorators: readonly Expr[] = NONE): FunctionDef {
  const bindsThis = node.type !== "lambda";
  const parameters = params(cx, childOfType(node, bindsThis ? "parameters" : "lambda_parameters"));
  const annotation = childOfType(node, "type");
  const returns = annotation && type(cx, annotation);
  const written = child(node, -1);
  const outerYields = cx.yields;
  cx.yields = false;
  const body = bindsThis ? block(cx, written) : [cx.exit(written, "return", expression(cx, written))];
  const isGenerator = cx.yields;
  cx.yields = outerYields;
  const { start, end } = node;
  const isAsync = node.tokens[0] === "async";
  return {
    file: cx.file,
    start,
    end,
    name,
    params: parameters,
    returns,
    decorators,
    isAsync,
    isGenerator,
    bindsThis,
    body,
  };
}

function params(cx: Context, list: Syntax | undefined): readonly Param[] {
  const out: Param[] = [];
  let plain: Param["mode"] = "plain";
  for (const node of list?.children ?? NONE) {
    if (node.type === "keyword_separator") plain = "keyword-only";
    if (node.type.endsWith("_separator") || node.type === "ERROR") continue;
    const bound = node.type.endsWith("_parameter") ? child(node, 0) : node;
    let mode: Param["mode"] = plain;
    if (bound.type === "dictionary_splat_pattern") mode = "keywords";
    else if (bound.type === "list_splat_pattern") [mode, plain] = ["rest", "keyword-only"];
    const annotation = childOfType(node, "type");
    const fallback = node.type.endsWith("default_parameter") ? expression(cx, child(node, -1)) : undefined;
    out.push(cx.param(node, pattern(cx, bound), mode, fallback, annotation && type(cx, annotation)));
  }
  return out.slice();
}

/** Declares a function or class, decorated or not. An `@overload` signature declares nothing. */
export function definition(cx: Context, written: Syntax): Stmt | undefined {
  const node = written.type === "decorated_definition" ? child(written, -1) : written;
  const decorators = written.children.filter((it) => it.type === "decorator").map((it) => expression(cx, child(it, 0)));
  if (decorators.some((it) => decoratorName(it) === "overload")) return undefined;
  const id = child(node, 0);
  const name = cx.text(id);
  const value =
    node.type === "class_definition"
      ? classExpression(cx, node, name, decorators)
      : cx.function(functionDef(cx, node, name, decorators));
  return cx.declare(value, cx.name(id, name), value);
}

function decoratorName(decorator: Expr): string {
  return decorator.kind === "name" ? decorator.id : decorator.kind === "member" ? decorator.name : "";
}

const ROLES = new Map<string, Method["role"]>([
  ["staticmethod", "static"],
  ["classmethod", "class"],
  ["property", "getter"],
  ["cached_property", "getter"],
  ["abstractproperty", "getter"],
  ["getter", "getter"],
  ["setter", "setter"],
  ["deleter", "setter"],
]);

function role(fn: FunctionDef): Method["role"] {
  for (const decorator of fn.decorators) {
    const found = ROLES.get(decoratorName(decorator));
    if (found) return found;
  }
  return fn.name === "__init__" ? "constructor" : "instance";
}

function classExpression(cx: Context, node: Syntax, name: string, decorators: readonly Expr[]): Expr {
  const fields: Field[] = [];
  const methods: Method[] = [];
  // An annotated attribute describes instances (dataclasses, Pydantic) unless it is a ClassVar.
  const isClassVar = (field: Range): boolean => /^[^:]*:\s*["']?[\w.]*ClassVar\b/.test(cx.text(field));
  const collect = (body: readonly Stmt[]): void => {
    for (const member of body) {
      if (member.kind === "if") [member.then, member.otherwise].forEach(collect);
      else if (member.kind === "try" || member.kind === "block") collect(member.body);
      const store = member.kind === "expr" ? member.value : member;
      if ((store.kind !== "declare" && store.kind !== "assign") || store.target.kind !== "name") continue;
      if (store.kind === "declare" && store.value?.kind === "function") {
        methods.push({ role: role(store.value.fn), fn: store.value.fn });
      } else if (store.kind === "declare" || store.op === undefined) {
        const isStatic = store.type === undefined || isClassVar(store);
        fields.push(cx.field(store, store.target.id, store.type, store.value, isStatic));
      }
    }
  };
  collect(block(cx, child(node, -1)));
  const bases = (childOfType(node, "argument_list")?.children ?? NONE)
    .filter((it) => it.type !== "keyword_argument" && it.type !== "dictionary_splat")
    // `Base[T]` inherits from Base.
    .map((it) => expression(cx, it.type === "subscript" ? child(it, 0) : it));
  return cx.class(node, { name, bases, interfaces: NONE, decorators, fields, methods });
}
