import type { Span } from "../files/source.js";
import type { BinaryOperator, LogicalOperator } from "../ir/nodes.js";
import { mapCases, under } from "./cases.js";
import { lineage } from "./classes.js";
import { guarded, truth } from "./conditions.js";
import { placeIn } from "./exact-lists.js";
import { foldBinary, UNKNOWN } from "./fold.js";
import { LIMITS } from "./limits.js";
import { itemsOf } from "./lists.js";
import type { Machine } from "./machine.js";
import { has, merge } from "./members.js";
import { asList, outcome, settleNow } from "./oracle.js";
import { percentFormat } from "./strings.js";
import type { Item, Op, Term, Value } from "./values.js";
import {
  choice,
  constant,
  FALSE,
  isMany,
  isNullish,
  isOp,
  list,
  NULL,
  object,
  stringOf,
  text,
  TRUE,
} from "./values.js";

const SHORT_STRING = 120;

export function not(m: Machine, value: Value, at: Span): Value {
  const known = m.oracle && value.kind !== "term" ? outcome(m, value) : truth(value, m.path);
  return known === undefined ? m.derive(value, "not", () => m.term("not", "", [value], at)) : known ? FALSE : TRUE;
}

export function logical(m: Machine, op: LogicalOperator, left: Value, right: () => Value, at: Span): Value {
  const test = op === "??" ? not(m, compare(m, "~=", left, NULL, at), at) : left;
  const goesOn = op === "and";
  const known = outcome(m, test, goesOn ? undefined : true);
  if (known !== undefined) return known === goesOn ? right() : left;
  const other = under(m, test, goesOn, at, right);
  return goesOn ? choice(test, other, left) : choice(test, left, other);
}

function operation(m: Machine, op: Op, left: Value, right: Value, at: Span): Term {
  const name = right.kind === "constant" ? `${op} ${typeof right.value} ${String(right.value)}` : undefined;
  const make = (): Term => m.term(op, "", [left, right], at);
  return name && (op === "==" || op === "~=" || op === "<" || op === "<=") ? m.derive(left, name, make) : make();
}

export function record(m: Machine, result: Term, at: Span): Term {
  if (m.records) m.events.operations.push({ moment: m.now(at), result });
  return result;
}

export function compare(m: Machine, op: "==" | "~=", one: Value, other: Value, at: Span): Value {
  const [left, right] = one.kind === "constant" ? [other, one] : [one, other];
  if (left === right) return TRUE;
  if (m.oracle && left.kind === "object" && right.kind === "object") return FALSE;
  if (right.kind !== "constant") return operation(m, op, left, right, at);
  if (isOp(left, "typeof") && left.args[0]) {
    const kind = String(right.value);
    return kind === "undefined"
      ? compare(m, "==", left.args[0], constant(undefined), at)
      : isKind(m, left.args[0], kind, at);
  }
  // Python has one null, which stands for an absent field too.
  const loose = isNullish(right) && at.file.language !== "typescript" ? "~=" : op;
  const against = loose === "~=" && isNullish(right) ? NULL : right;
  const ofLeaf = (leaf: Value): Value => {
    if (leaf.kind === "constant") return foldBinary(loose, leaf.value, against.value) ? TRUE : FALSE;
    if (leaf.kind === "term" || leaf.kind === "choice") return operation(m, loose, leaf, against, at);
    return leaf.kind === "text" && typeof against.value === "string" ? operation(m, loose, leaf, against, at) : FALSE;
  };
  return left.kind === "choice" && left.size > LIMITS.cases ? ofLeaf(left) : (mapCases(left, ofLeaf) ?? FALSE);
}

/** `typeof`, `isinstance` and their kin. `kind` is one of the `is` term's keys. */
export function isKind(m: Machine, value: Value, kind: string, at: Span): Value {
  const ofLeaf = (leaf: Value): Value => {
    const known = kindOf(m, m.peek(leaf), kind);
    return known === undefined
      ? m.derive(leaf, `is ${kind}`, () => m.term("is", kind, [leaf], at))
      : known
        ? TRUE
        : FALSE;
  };
  return value.kind === "choice" && value.size > LIMITS.cases ? ofLeaf(value) : (mapCases(value, ofLeaf) ?? FALSE);
}

function kindOf(m: Machine, value: Value, kind: string): boolean | undefined {
  switch (value.kind) {
    case "constant":
      return typeof value.value === kind;
    case "text":
      return kind === "string";
    case "list":
      if (/^[A-Z]/.test(kind)) return undefined;
      return kind === "list" || (kind === "object" && value.made.at.file.language === "typescript");
    case "object":
      if (!/^[A-Z]/.test(kind))
        return kind === "object" && (!value.cls || value.made.at.file.language === "typescript");
      if (!value.cls) return kind === "Mapping" ? true : undefined;
      return (
        [...lineage(m, value.cls)].some(({ def }) => def.name === kind) ||
        (m.program.classesNamed(kind).length > 0 ? false : undefined)
      );
    case "closure":
      return kind === "function";
    case "term":
      if (value.op === "call" && /^[A-Z]\w+Message$/.test(value.key) && /^(Human|AI|System|Tool)Message$/.test(kind))
        return value.key === kind;
      return undefined;
    default:
      return undefined;
  }
}

const PYTHON_KINDS: Readonly<Record<string, string>> = {
  str: "string",
  list: "list",
  tuple: "list",
  dict: "object",
  int: "number",
  float: "number",
  bool: "boolean",
  Array: "list",
};

export function isInstance(m: Machine, value: Value, type: Value, at: Span): Value {
  const options =
    type.kind === "list" ? type.items.map((entry) => entry.value) : isOp(type, "|") ? type.args : undefined;
  if (options)
    return options.reduce<Value>(
      (any, option) => logical(m, "or", any, () => isInstance(m, value, option, at), at),
      FALSE,
    );
  const name = type.kind === "class" ? type.def.name : type.kind === "term" ? type.key.split(".").at(-1) : undefined;
  return name
    ? isKind(m, value, Object.hasOwn(PYTHON_KINDS, name) ? (PYTHON_KINDS[name] ?? name) : name, at)
    : m.unknown(at);
}

function looksLike(m: Machine, value: Value, test: (leaf: Value) => boolean, depth = 4): boolean {
  const known = m.peek(value);
  if (known.kind !== "choice") return test(known);
  return depth > 0 && (looksLike(m, known.otherwise, test, depth - 1) || looksLike(m, known.then, test, depth - 1));
}

export function isTextual(m: Machine, value: Value): boolean {
  return looksLike(m, value, (leaf) => leaf.kind === "text" || stringOf(leaf) !== undefined);
}

export function isListLike(m: Machine, value: Value): boolean {
  return looksLike(m, value, (leaf) => leaf.kind === "list");
}

export function binary(m: Machine, op: BinaryOperator, one: Value, other: Value, at: Span): Value {
  const [left, right] = [settleNow(m, one), settleNow(m, other)];
  switch (op) {
    case "==":
    case "~=":
      return compare(m, op, left, right, at);
    case "!=":
      return not(m, compare(m, "==", left, right, at), at);
    case "instanceof":
      return isInstance(m, left, right, at);
    case "in":
      return contains(m, right, left, at);
    case "other":
      return m.unknown(at, [left, right]);
    case ">":
      return not(m, arithmetic(m, "<=", left, right, at), at);
    case ">=":
      return not(m, arithmetic(m, "<", left, right, at), at);
    case "|":
      return union(m, left, right, at);
    default:
      return arithmetic(m, op, left, right, at);
  }
}

/** Undefined where the items stand for an unknown number of values that the sum would not show. */
export function totalOf(m: Machine, items: readonly Item[], at: Span): Value | undefined {
  if (items.some((entry) => entry.spread)) return undefined;
  const terms = items.map((entry) => (isMany(entry) ? entry.value : guarded(entry.when, entry.value, constant(0))));
  const total = terms.reduce((sum, term) => binary(m, "+", sum, term, at), constant(0));
  return items.some(isMany) && total.kind === "constant" ? undefined : total;
}

export function contains(m: Machine, container: Value, part: Value, at: Span): Value {
  const key = stringOf(part);
  if (key !== undefined && container.kind === "constant") return String(container.value).includes(key) ? TRUE : FALSE;
  if (key !== undefined && container.kind === "object") return has(m, container, key, at);
  const exact = container.kind === "list" && asList(m, container, at);
  if (exact && part.kind !== "term") return constant(placeIn(m, exact, part) >= 0);
  if (part.kind === "constant" && container.kind === "list" && container.items.length > 0) {
    const isPlain = container.items.every(
      (entry) => entry.value.kind === "constant" && entry.when.length + entry.loops.length === 0,
    );
    if (isPlain)
      return container.items.some((entry) => entry.value.kind === "constant" && entry.value.value === part.value)
        ? TRUE
        : FALSE;
  }
  const make = (): Term => m.term("in", "", [part, container], at);
  return key === undefined ? make() : m.derive(container, `in ${key}`, make);
}

function union(m: Machine, left: Value, right: Value, at: Span): Value {
  if (left.kind === "object" || right.kind === "object") {
    const merged = object(m.now(at));
    for (const side of [left, right]) merge(m, merged, side, at);
    return merged;
  }
  if (left.kind !== "list" && right.kind !== "list") return m.term("|", "", [left, right], at);
  return list(m.now(at), [...itemsOf(m, left, at), ...itemsOf(m, right, at)], "set");
}

function arithmetic(m: Machine, op: Op, left: Value, right: Value, at: Span): Value {
  if (left.kind === "constant" && right.kind === "constant") {
    const folded = foldBinary(op, left.value, right.value);
    const isLong = typeof folded === "string" && folded.length > SHORT_STRING;
    if (folded !== UNKNOWN && typeof folded !== "object" && !isLong) return constant(folded, at);
  }
  if (op === "+" && (isListLike(m, left) || isListLike(m, right))) {
    return list(m.now(at), [...itemsOf(m, left, at), ...itemsOf(m, right, at)].slice(0, LIMITS.items));
  }
  if (op === "+" && (isTextual(m, left) || isTextual(m, right))) return text([left, right], at);
  if (op === "%" && isTextual(m, left)) return percentFormat(m, left, right, at);
  if (op === "-" && left.kind === "list" && left.flavor === "set") return m.term("copy", "set", [left], at);
  return record(m, operation(m, op, left, right, at), at);
}
