import type { Primitive } from "../ir/nodes.js";
import type { Anchor, Expression } from "./regexes.js";
import { compile, firstMatch, groupNames } from "./regexes.js";

/** A fully known value. */
export type Concrete = Primitive | Expression | readonly Concrete[];

/** The outcome of an operation whose result cannot be told. */
export const UNKNOWN = Symbol("unknown");
export type Folded = Concrete | typeof UNKNOWN;

const LONGEST_RESULT = 100_000;
/** A prompt may be longer than any id, but text can double with each statement. */
const LONGEST_TEXT = 1_000_000;
/** Groups are filled in only for strings as short as an id. */
const LONGEST_SUBJECT = 200;

export function isArray(value: Folded): value is readonly Concrete[] {
  return Array.isArray(value);
}

function isExpression(value: Concrete): value is Expression {
  return typeof value === "object" && value !== null && !isArray(value);
}

/** The pattern behind each list of groups, which knows their names. */
const matched = new WeakMap<readonly Concrete[], Expression>();

/** The groups of the first match, or null. */
function search(expression: Expression, subject: Concrete, anchor: Anchor): Folded {
  const match = typeof subject === "string" ? firstMatch(expression, subject, anchor) : undefined;
  if (!match) return match === null ? null : UNKNOWN;
  matched.set(match.groups, expression);
  return match.groups;
}

/** A named group of a match. The match stands for its own `groups`. */
export function foldMember(subject: Concrete, name: string): Folded {
  if (subject === null || subject === undefined) return undefined;
  const expression = isArray(subject) ? matched.get(subject) : undefined;
  if (!expression || !isArray(subject)) return UNKNOWN;
  const place = groupNames(expression).indexOf(name);
  return place >= 0 ? subject[place + 1] : name === "groups" ? subject : UNKNOWN;
}

function replace(subject: string, from: Concrete, to: Concrete, all: boolean): Folded {
  if (typeof to !== "string" || subject.length * to.length > LONGEST_RESULT) return UNKNOWN;
  if (typeof from === "string") return all ? subject.replaceAll(from, () => to) : subject.replace(from, () => to);
  if (!isExpression(from)) return UNKNOWN;
  const isGlobal = all || from.flags.includes("g");
  const matcher = /[$\\]/.test(to) ? undefined : compile(from)?.matcher(subject);
  if (matcher) return isGlobal ? matcher.replaceAll(to) : matcher.replaceFirst(to);
  const match = firstMatch(from, subject, "find");
  if (!match) return match === null ? subject : UNKNOWN;
  const rest = subject.slice(match.start + (match.groups[0]?.length ?? 0));
  const isLast = !isGlobal || firstMatch(from, rest, "find") === null;
  if (!isLast || /[$\\](?![1-9])/.test(to) || subject.length > LONGEST_SUBJECT) return UNKNOWN;
  const filled = to.replace(/[$\\](\d)/g, (_, group: string) => match.groups[Number(group)] ?? "");
  return subject.slice(0, match.start) + filled + rest;
}

function split(subject: string, separator: Concrete, most: Concrete, fromEnd: boolean, python: boolean): Folded {
  if (separator === undefined && python) return subject.split(/\s+/).filter(Boolean);
  if (isExpression(separator)) return compile(separator)?.split(subject) ?? UNKNOWN;
  if (typeof separator !== "string") return UNKNOWN;
  const parts = subject.split(separator);
  if (typeof most !== "number" || most < 0 || most >= parts.length) return parts;
  if (!python) return parts.slice(0, most);
  const cut = fromEnd ? parts.length - most : most;
  return fromEnd
    ? [parts.slice(0, cut).join(separator), ...parts.slice(cut)]
    : [...parts.slice(0, cut), parts.slice(cut).join(separator)];
}

function partition(subject: string, separator: Concrete, fromEnd: boolean): Folded {
  if (typeof separator !== "string") return UNKNOWN;
  const at = fromEnd ? subject.lastIndexOf(separator) : subject.indexOf(separator);
  if (at < 0) return fromEnd ? ["", "", subject] : [subject, "", ""];
  return [subject.slice(0, at), separator, subject.slice(at + separator.length)];
}

function anyAffix(affixes: Concrete, test: (affix: string) => boolean): Folded {
  const all = isArray(affixes) ? affixes : [affixes];
  return all.every((affix) => typeof affix === "string") ? all.some(test) : UNKNOWN;
}

type StringMethod = (subject: string, args: readonly Concrete[], python: boolean) => Folded;

function aliases(table: Record<string, StringMethod>): Map<string, StringMethod> {
  return new Map(Object.entries(table).flatMap(([names, method]) => names.split(" ").map((name) => [name, method])));
}

const STRING_METHODS = aliases({
  "lower casefold toLowerCase toLocaleLowerCase": (s) => s.toLowerCase(),
  "upper toUpperCase": (s) => s.toUpperCase(),
  "strip trim": (s, [characters]) => (characters === undefined ? s.trim() : UNKNOWN),
  "lstrip trimStart": (s, [characters]) => (characters === undefined ? s.trimStart() : UNKNOWN),
  "rstrip trimEnd": (s, [characters]) => (characters === undefined ? s.trimEnd() : UNKNOWN),
  "startswith startsWith": (s, [affix]) => anyAffix(affix, (one) => s.startsWith(one)),
  "endswith endsWith": (s, [affix]) => anyAffix(affix, (one) => s.endsWith(one)),
  removeprefix: (s, [affix]) => (typeof affix === "string" && s.startsWith(affix) ? s.slice(affix.length) : s),
  removesuffix: (s, [affix]) =>
    typeof affix === "string" && affix && s.endsWith(affix) ? s.slice(0, -affix.length) : s,
  "find indexOf": (s, [part]) => (typeof part === "string" ? s.indexOf(part) : UNKNOWN),
  "rfind lastIndexOf": (s, [part]) => (typeof part === "string" ? s.lastIndexOf(part) : UNKNOWN),
  replace: (s, [from, to], python) => replace(s, from, to, python),
  replaceAll: (s, [from, to]) => replace(s, from, to, true),
  split: (s, [separator, most], python) => split(s, separator, most, false, python),
  rsplit: (s, [separator, most]) => split(s, separator, most, true, true),
  partition: (s, [separator]) => partition(s, separator, false),
  rpartition: (s, [separator]) => partition(s, separator, true),
  match: (s, [expression]) => (isExpression(expression) ? search(expression, s, "find") : UNKNOWN),
  isdigit: (s) => /^\d+$/.test(s),
});

const OTHER_METHODS = new Set(["test", "exec", "search", "fullmatch", "sub", "group", "groups", "number", "fnmatch"]);

/** Whether `foldMethod` knows this name. Such a method has no effects, so it may stay symbolic. */
export function isPureMethod(name: string): boolean {
  return STRING_METHODS.has(name) || OTHER_METHODS.has(name);
}

export function foldMethod(name: string, receiver: Concrete, args: readonly Concrete[], python: boolean): Folded {
  const [first, second] = args;
  if (name === "number")
    return typeof receiver === "object" && receiver ? UNKNOWN : Number.parseFloat(String(receiver));
  if (typeof receiver === "string") {
    if (name !== "fnmatch")
      return STRING_METHODS.has(name) ? STRING_METHODS.get(name)?.(receiver, args, python) : UNKNOWN;
    if (typeof first !== "string") return UNKNOWN;
    const pattern = first
      .replace(/[.+^${}()|\\]/g, "\\$&")
      .replaceAll("*", ".*")
      .replaceAll("?", ".");
    return toBoolean(search({ pattern, flags: "" }, receiver, "matches"));
  }
  if (isArray(receiver)) {
    if (name === "indexOf") return receiver.indexOf(first);
    if (name === "groups") return receiver.slice(1);
    if (name !== "group") return UNKNOWN;
    return typeof first === "string" ? foldMember(receiver, first) : receiver[Number(first ?? 0)];
  }
  if (!isExpression(receiver)) return UNKNOWN;
  if (name === "test") return toBoolean(search(receiver, first, "find"));
  if (name === "exec" || name === "search") return search(receiver, first, "find");
  if (name === "match" || name === "fullmatch")
    return search(receiver, first, name === "match" ? "lookingAt" : "matches");
  return name === "sub" && typeof second === "string" ? replace(second, receiver, first, true) : UNKNOWN;
}

function toBoolean(match: Folded): Folded {
  return match === UNKNOWN ? match : match !== null;
}

export function foldBinary(op: string, left: Concrete, right: Concrete): Folded {
  if (op === "in") {
    if (isArray(right)) return right.includes(left);
    return typeof left === "string" && typeof right === "string" ? right.includes(left) : UNKNOWN;
  }
  if (op === "==" || op === "~=") {
    if (op === "~=" && (left ?? null) === null) return (right ?? null) === null;
    return isArray(left) && isArray(right) ? JSON.stringify(left) === JSON.stringify(right) : left === right;
  }
  if (op === "<" || op === "<=") {
    const order = compare(left, right);
    return order === undefined ? UNKNOWN : order < 0 || (order === 0 && op === "<=");
  }
  if (typeof left === "string" && typeof right === "string") {
    return op === "+" && left.length + right.length < LONGEST_RESULT ? left + right : UNKNOWN;
  }
  if (typeof left !== "number" || typeof right !== "number") return UNKNOWN;
  if (op === "+") return left + right;
  if (op === "-") return left - right;
  if (op === "*") return left * right;
  if (op === "/") return left / right;
  if (op === "//") return Math.floor(left / right);
  return op === "%" ? left % right : UNKNOWN;
}

/** Python compares tuples, such as versions, item by item. */
function compare(left: Concrete, right: Concrete): number | undefined {
  if (typeof left === "number" && typeof right === "number") return left - right;
  if (typeof left === "string" && typeof right === "string") return left < right ? -1 : Number(left > right);
  if (!isArray(left) || !isArray(right)) return undefined;
  for (let index = 0; index < Math.min(left.length, right.length); index++) {
    const order = compare(left[index], right[index]);
    if (order !== 0) return order;
  }
  return left.length - right.length;
}

export function foldText(parts: readonly Concrete[]): Folded {
  let length = 0;
  for (const part of parts) {
    if (typeof part === "object") return UNKNOWN;
    if (typeof part === "string") length += part.length;
  }
  return parts.length > 1 && length > LONGEST_TEXT ? UNKNOWN : parts.join("");
}

export function foldSlice(subject: Concrete, from: Concrete, to: Concrete): Folded {
  if (typeof subject !== "string" && !isArray(subject)) return UNKNOWN;
  const [start, end] = [from ?? 0, to ?? subject.length];
  return typeof start === "number" && typeof end === "number" ? subject.slice(start, end) : UNKNOWN;
}
