// Helpers such as `utcNow()` and `newId()`, which give a varying value and nothing else. A project calls them for many
// purposes, so each call is a source of its own.
import type { Span } from "../../files/source.js";
import { calleeName, says } from "../../ir/access.js";
import type { Expr, FunctionDef, Spread } from "../../ir/nodes.js";
import { contains } from "../control.js";

/** How many of them may be wrapped in one another. */
export const MOST_HELPERS = 3;

const CONVERTS = /^(str|int|round|String|Number|floor)$/;

/** A call through a table or a callback is not where the value is asked for. */
export function isCallOf({ name }: FunctionDef, site: Span): boolean {
  const call = site as Expr;
  return call.kind === "call" && name !== "" && calleeName(call) === name;
}

/** The expressions from a function's result down to the value at a place, if the result is only that value in some form. */
export function wayOut({ body }: FunctionDef, at: Span): Expr[] | undefined {
  const last = body.at(-1);
  const assigned = body.flatMap((it) => (it.kind === "expr" ? it.value : it));
  const inner = (expr: Expr): readonly (Expr | undefined)[] => {
    switch (expr.kind) {
      case "member":
      case "slice":
        return [expr.object];
      case "await":
      case "cast":
      case "format":
        return [expr.value];
      case "binary":
        return hasWords(expr) ? [] : [expr.left, expr.right];
      case "template":
        return hasWords(expr) ? [] : expr.parts;
      case "call": {
        const [first] = expr.args;
        return [expr.callee, CONVERTS.test(calleeName(expr)) && first?.kind !== "spread" ? first : undefined];
      }
      case "name":
        return assigned.flatMap((it) =>
          (it.kind === "declare" || it.kind === "assign") &&
          it.target.kind === "name" &&
          it.target.id === expr.id &&
          it.end <= expr.start &&
          it.value &&
          contains(it.value, at)
            ? it.value
            : [],
        );
      default:
        return [];
    }
  };
  const down = (expr: Expr | undefined): Expr[] | undefined => {
    if (!expr || (expr.start === at.start && expr.end === at.end)) return expr && [expr];
    const rest = inner(expr).map(down).find(Boolean);
    return rest && [expr, ...rest];
  };
  return last?.kind === "return" && last.file === at.file ? down(last.value) : undefined;
}

/** `id_${value}` is still an id, where `It is ${value}` is text. */
export function hasWords(part: Expr | Spread): boolean {
  if (part.kind === "binary") return hasWords(part.right) || hasWords(part.left);
  return part.kind === "template" ? part.parts.some(hasWords) : part.kind === "literal" && says(part, /[\s<[]/);
}
