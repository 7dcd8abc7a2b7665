// Where a wrap is safe in Python.
import { loadParser, type ParseSyntax, type Syntax } from "../frontends/python/syntax.js";
import { descendants, type Grammar, type Place } from "./grammar.js";

type TextOf = (node: Syntax | undefined) => string;

const childrenOf = (node: Syntax): readonly Syntax[] => node.children;
let parser: Promise<ParseSyntax> | undefined;

export async function loadGrammar(): Promise<Grammar<Syntax>> {
  const parse = await (parser ??= loadParser());
  return {
    parse({ text }) {
      const { root, errorAt } = parse(text);
      return errorAt === undefined ? root : undefined;
    },
    childrenOf,
    allows({ at, before, after }, place) {
      const textOf: TextOf = (node) => (node ? at.file.text.slice(node.start, node.end) : "");
      // f"{total=}" prints its own code.
      if (place.ancestors.some(({ type, tokens }) => type === "interpolation" && tokens.includes("="))) return false;
      if (before === "(" && after === " or 0)") return mayDefault(place, textOf);
      return before === "sorted(" && after === ")" && maySort(place, textOf);
    },
  };
}

/** `x or 0` differs from `x` only where None raised a TypeError, so nothing may rely on that error. */
function mayDefault({ node, ancestors }: Place<Syntax>, textOf: TextOf): boolean {
  const [parent] = ancestors;
  if (!parent || !["identifier", "attribute", "subscript", "call"].includes(node.type)) return false;
  const isOperand =
    parent.type === "binary_operator"
      ? parent.tokens.some((token) => ["+", "-", "*", "/", "//"].includes(token))
      : parent.type === "augmented_assignment" && parent.children[0] !== node;
  return (
    isOperand &&
    ancestors.every((outer, index) => {
      const inner = ancestors[index - 1] ?? node;
      return !isDivisor(inner, outer) && !mayCatch(inner, outer, textOf);
    })
  );
}

/** A zero there would only trade one error for another. So it would in `0 ** -1`. */
function isDivisor(inner: Syntax, { type, tokens, children }: Syntax): boolean {
  if (type !== "binary_operator" && type !== "augmented_assignment") return false;
  return tokens.some((token) => token.startsWith("**") || (/^[/%]/.test(token) && children[0] !== inner));
}

/** In the body of `try` with a handler, or of `with suppress(…)`. */
function mayCatch(inner: Syntax, { type, children }: Syntax, textOf: TextOf): boolean {
  if (type === "try_statement") return children[0] === inner && children.some((it) => it.type.startsWith("except"));
  return type === "with_statement" && /\bsuppress\b/.test(textOf(children[0]));
}

function maySort(place: Place<Syntax>, textOf: TextOf): boolean {
  const { node, ancestors } = place;
  const root = ancestors.at(-1)!;
  if (mayBind(root, "sorted", textOf)) return false;
  const scope = ancestors.find(({ type }) => type === "function_definition") ?? root;
  return (isOnlyIterated(place, textOf) || givesList(node, root, textOf)) && !isOrderSeenAgain(node, scope, textOf);
}

/** Whether the name occurs other than as `name(…)`, `x.name` or `f(name=…)`, or may come with `import *`. */
function mayBind(root: Syntax, name: string, textOf: TextOf): boolean {
  for (const [node, parent] of descendants(root, childrenOf)) {
    if (node.type === "wildcard_import") return true;
    if (node.type !== "identifier" || textOf(node) !== name) continue;
    const isFirst = parent.children[0] === node;
    if (isFirst ? parent.type !== "call" && parent.type !== "keyword_argument" : parent.type !== "attribute")
      return true;
  }
  return false;
}

/** `for x in HERE`, `"".join(HERE)`, `list(HERE)`: a list serves as well as a set or an iterator. */
function isOnlyIterated({ node, ancestors: [parent, call] }: Place<Syntax>, textOf: TextOf): boolean {
  if (parent?.type === "for_statement" || parent?.type === "for_in_clause")
    return parent.children[1] === node && !parent.tokens.some((token) => token === "async" || token === ",");
  if (parent?.type !== "argument_list" || parent.children.length > 1 || node.type.endsWith("splat")) return false;
  const callee = call?.children[0];
  if (callee?.type === "attribute")
    return callee.children[0]?.type === "string" && textOf(callee.children[1]) === "join";
  return ["list", "tuple"].includes(textOf(callee));
}

/** These return a list already, so it does not matter what is done with it. `iglob` does not. */
function givesList(node: Syntax, root: Syntax, textOf: TextOf): boolean {
  const callee = node.type === "call" ? textOf(node.children[0]) : "";
  if (!/^(?:os\.)?listdir$|^(?:glob\.)?glob$/.test(callee)) return false;
  return ![...descendants(root, childrenOf)].some(
    ([{ type, children }]) => type === "aliased_import" && textOf(children[1]) === callee,
  );
}

const ORDER_BLIND = new Set(["len", "sorted", "set", "frozenset", "bool", "isinstance", "min", "max", "any", "all"]);

/** Two passes over one set give the same order, and `zip` may rely on it. Sorting one of them would break the pairs. */
function isOrderSeenAgain(node: Syntax, scope: Syntax, textOf: TextOf): boolean {
  const text = textOf(node);
  const blind = new Set<Syntax>();
  for (const [other, parent] of descendants(scope, childrenOf)) {
    if (other.type === "argument_list" && ORDER_BLIND.has(textOf(parent.children[0]))) blind.add(other);
    if (other === node || other.type !== node.type || textOf(other) !== text || blind.has(parent)) continue;
    if (["for_statement", "for_in_clause", "argument_list", "list_splat"].includes(parent.type)) return true;
  }
  return false;
}
