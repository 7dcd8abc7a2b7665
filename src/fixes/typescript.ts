// Where a wrap is safe in TypeScript and JavaScript.
import { scriptOf } from "../frontends/typescript/index.js";
import { type Parser, parseWithEstree, requireOxc } from "../frontends/typescript/parsers.js";
import { descendants, type Grammar, type Place, type SyntaxNode } from "./grammar.js";

/** An ESTree node, with the fields that are read here. */
interface Node extends SyntaxNode {
  readonly operator?: string;
  readonly name?: string;
  readonly computed?: boolean;
  readonly optional?: boolean;
  readonly left?: Node;
  readonly right?: Node;
  readonly object?: Node;
  readonly property?: Node;
  readonly callee?: Node;
  readonly test?: Node;
  readonly id?: Node;
  readonly block?: Node;
  readonly handler?: Node | null;
}

export function loadGrammar(): Grammar<Node> {
  const parse: Parser = requireOxc() ?? parseWithEstree;
  return {
    parse(file) {
      const { code, dialect } = scriptOf(file);
      const { program, problem } = parse(code, dialect);
      return problem ? undefined : (program as Node | undefined);
    },
    childrenOf,
    allows: ({ before, after }, place) => before === "(" && after === " ?? 0)" && mayDefault(place),
  };
}

function childrenOf(node: Node): Node[] {
  return Object.values(node)
    .flat()
    .filter((value): value is Node => typeof value?.type === "string");
}

/** `x ?? 0` differs from `x` only where the result was NaN or an error, so nothing may rely on either. */
function mayDefault({ node, ancestors }: Place<Node>): boolean {
  const [parent] = ancestors;
  if (!parent || !["Identifier", "MemberExpression", "ChainExpression"].includes(node.type)) return false;
  const isReceiver = parent.object === node && !parent.computed && !parent.optional && ancestors[1]?.callee === parent;
  const isOperand =
    /^[-+*/]=?$/.test(parent.operator ?? "") && (parent.type === "BinaryExpression" || parent.right === node);
  if (!isReceiver && !isOperand) return false;
  return ancestors.every((outer, index) => {
    const inner = ancestors[index - 1] ?? node;
    if (isReceiver && outer.block === inner && outer.handler) return false;
    // Beyond its own statement, only a handler can see what becomes of the value.
    const isSameStatement = !ancestors.slice(0, index).some(({ type }) => /(?:Statement|Declaration)$/.test(type));
    return !isSameStatement || !(isDivisor(inner, outer) || isTested(inner, outer) || isTestedLater(outer, ancestors));
  });
}

/** A zero there would turn NaN into Infinity. So it would in `0 ** -1`. */
function isDivisor(inner: Node, { operator = "", right }: Node): boolean {
  return operator.startsWith("**") || (/^[/%]=?$/.test(operator) && right === inner);
}

/** `a + b || fallback`, `isNaN(a + b)` and `a + b >= 0` are ways in which code copes with a missing counter. */
function isTested(inner: Node, outer: Node): boolean {
  const { type, operator = "", left, test, callee } = outer;
  if (type === "LogicalExpression") return operator !== "??" && left === inner;
  const called = callee?.property?.name ?? callee?.name ?? "";
  return (
    test === inner || /^(?:!|[<>]=?|[=!]==?)$/.test(operator) || /^is(?:NaN|Finite|(?:Safe)?Integer)$/.test(called)
  );
}

/** `const total = a + b;` and later `total || fallback`. */
function isTestedLater(store: Node, ancestors: readonly Node[]): boolean {
  const target = store.type === "VariableDeclarator" ? store.id : store.type === "AssignmentExpression" && store.left;
  if (!target || target.name === undefined) return false;
  const scope = ancestors.find(({ type }) => type.includes("Function")) ?? ancestors.at(-1)!;
  for (const [use, parent] of descendants(scope, childrenOf))
    if (use.type === "Identifier" && use.name === target.name && isTested(use, parent)) return true;
  return false;
}
