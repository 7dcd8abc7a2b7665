import type { Span } from "../../files/source.js";
import type { Expr, FunctionDef, Pattern, Stmt, StmtOf } from "../../ir/nodes.js";
import { walk } from "../../ir/walk.js";
import { encloses } from "./sites.js";

/** Questions about a function that its values cannot answer, because one pass of a loop stands for all. */

type Syntax = Stmt | Expr;

export function some(nodes: readonly Syntax[], wanted: (node: Syntax) => boolean): boolean {
  let found = false;
  walk(nodes, (node) => !(found ||= wanted(node)));
  return found;
}

export function nameOf(node: Syntax | Pattern | undefined): string {
  switch (node?.kind) {
    case "name":
      return node.id;
    case "member":
      return node.name;
    case "index":
      return node.index.kind === "literal" ? String(node.index.value) : "";
    case "literal":
      return String(node.value);
    case "cast":
      return nameOf(node.value);
    case "call":
      return nameOf(
        nameOf(node.callee) === "get" ? (node.args[0]?.kind === "spread" ? undefined : node.args[0]) : node.callee,
      );
    default:
      return "";
  }
}

const MARKER_NAME = /cache_?(control|point)/i;

export function namesMarker(node: Syntax | Pattern | undefined): boolean {
  return MARKER_NAME.test(nameOf(node));
}

function omitsMarker(pattern: Pattern): boolean {
  return pattern.kind === "pick" && pattern.rest !== undefined && pattern.entries.some(({ key }) => namesMarker(key));
}

const removers = new WeakMap<FunctionDef, boolean>();

/** Whether a function deletes, clears, filters out or copies around a marker. */
export function removesMarkers(fn: FunctionDef): boolean {
  let removes = removers.get(fn);
  if (removes === undefined) {
    const mentions = MARKER_NAME.test(fn.file.text.slice(fn.start, fn.end));
    removes = mentions && (fn.params.some(({ target }) => omitsMarker(target)) || some(fn.body, isRemoval));
    removers.set(fn, removes);
  }
  return removes;
}

/** Whether a function that removes markers may keep some of them, by their number or their place. */
export function trimsMarkers(fn: FunctionDef): boolean {
  const limits = (node: Syntax): boolean =>
    node.kind === "slice" || nameOf(node) === "slice" || (node.kind === "binary" && /^[<>]/.test(node.op));
  return removesMarkers(fn) && some(fn.body, limits);
}

function isRemoval(node: Syntax): boolean {
  const keepsOthers = (tests: readonly Syntax[]): boolean =>
    some(tests, (test) => {
      const isNegative = (test.kind === "unary" && test.op === "not") || (test.kind === "binary" && test.op === "!=");
      return isNegative && some([test], namesMarker);
    });
  switch (node.kind) {
    case "delete":
      return namesMarker(node.target);
    case "declare":
      return omitsMarker(node.target);
    case "assign":
      return node.target.kind !== "name" && namesMarker(node.target) && isNothing(node.value);
    case "function":
      return node.fn.params.some(({ target }) => omitsMarker(target));
    case "comprehension":
      return keepsOthers(node.clauses.flatMap(({ tests }) => tests));
    case "if":
      return some([node.test], namesMarker) && node.then.some(isDiscard);
    case "call": {
      const args = node.args.filter((arg) => arg.kind !== "spread");
      const name = nameOf(node.callee);
      return name === "filter"
        ? keepsOthers(args)
        : /^(pop|omit|deleteProperty|delattr)$/.test(name) && some(args, namesMarker);
    }
    default:
      return false;
  }
}

function isNothing(node: Expr): boolean {
  return node.kind === "literal" ? node.value === null || node.value === undefined : nameOf(node) === "undefined";
}

function isDiscard(statement: Stmt): boolean {
  const isCall = statement.kind === "expr" && statement.value.kind === "call";
  return statement.kind === "delete" || (isCall && /^(splice|pop|remove)$/.test(nameOf(statement.value)));
}

/** Whether a function picks messages from the end of their list, so that it picks others as the list grows. */
export function picksNewest(body: readonly Stmt[]): boolean {
  const isFromEnd = (index: Expr | undefined): boolean =>
    (index?.kind === "literal" && typeof index.value === "number" && index.value < 0) ||
    ((index?.kind === "unary" || index?.kind === "binary") && index.op === "-");
  const holdsMessages = (list: Expr): boolean =>
    !/content|block|part|tool|system/i.test(nameOf(list).replace(/non_?system/i, ""));
  return some(body, (node) => {
    if (node.kind === "index") return isFromEnd(node.index) && holdsMessages(node.object);
    if (node.kind === "slice") return (isFromEnd(node.from) || isFromEnd(node.step)) && holdsMessages(node.object);
    if (node.kind === "binary") return node.op === "-" && some([node.left], (inner) => isLength(inner, holdsMessages));
    if (node.kind !== "call") return false;
    const [first] = node.args.filter((arg) => arg.kind !== "spread");
    const name = nameOf(node.callee);
    const list = node.callee.kind === "member" ? node.callee.object : first;
    const turns =
      /^(reversed?|toReversed|findLast(Index)?)$/.test(name) || (/^(at|slice)$/.test(name) && isFromEnd(first));
    return turns && list !== undefined && holdsMessages(list);
  });
}

function isLength(node: Syntax, of: (list: Expr) => boolean): boolean {
  if (node.kind === "member") return node.name === "length" && of(node.object);
  const [first] = node.kind === "call" && nameOf(node.callee) === "len" ? node.args : [];
  return first !== undefined && first.kind !== "spread" && of(first);
}

function testsContentFor(kind: "list" | "string", test: Expr): boolean {
  return some([test], (node) => {
    if (node.kind === "binary")
      return kind === "string" && [node.left, node.right].some((side) => /^str(ing)?$/.test(nameOf(side)));
    if (node.kind !== "call") return false;
    const [subject, type] = node.args.filter((arg) => arg.kind !== "spread");
    const name = nameOf(node.callee);
    if (kind === "string") return name === "isinstance" && nameOf(type) === "str";
    return (
      /content/i.test(nameOf(subject)) && (name === "isArray" || (name === "isinstance" && nameOf(type) === "list"))
    );
  });
}

/** The test that lets only list content reach a store, where no branch of the function marks or wraps a string. */
export function listOnlyGuard(fn: FunctionDef, store: Span): Span | undefined {
  const branches: StmtOf<"if">[] = [];
  walk(fn.body, (node) => void (node.kind === "if" && branches.push(node)));
  const isExit = ({ test, then, end }: StmtOf<"if">): boolean =>
    end <= store.start &&
    then.length === 1 &&
    (then[0]?.kind === "return" || then[0]?.kind === "continue") &&
    test.kind === "unary" &&
    testsContentFor("list", test);
  const guard = branches.findLast(
    (branch) =>
      isExit(branch) || (branch.then.some((each) => encloses(each, store)) && testsContentFor("list", branch.test)),
  );
  if (!guard || guard.otherwise.length > 0) return undefined;
  const isElseOfString = branches.some(
    ({ test, otherwise }) => otherwise.some((each) => encloses(each, guard)) && testsContentFor("string", test),
  );
  const treats = (node: Syntax): boolean =>
    namesMarker(node) || (node.kind === "assign" && /content/i.test(nameOf(node.target)));
  const isTreated = branches.some(({ test, then }) => testsContentFor("string", test) && some(then, treats));
  const marksLater = some(fn.body, (node) => node.start > Math.max(guard.end, store.end) && namesMarker(node));
  return isElseOfString || isTreated || marksLater ? undefined : guard.test;
}

/** Whether a call stands as a statement, or its result goes into a variable that nothing reads. */
export function isResultUnused(fn: FunctionDef, call: Span): boolean {
  const isCall = (node: Expr | undefined): boolean =>
    node?.kind === "await" ? isCall(node.value) : node?.start === call.start && node.end === call.end;
  const isUnread = (target: Pattern): boolean =>
    target.kind === "name" &&
    !some(fn.body, (node) => node !== target && node.kind === "name" && node.id === target.id);
  return some(fn.body, (node) =>
    node.kind === "declare" || node.kind === "assign"
      ? isCall(node.value) && isUnread(node.target)
      : node.kind === "expr" && isCall(node.value),
  );
}

export function testsRole(fn: FunctionDef): boolean {
  return some(
    fn.body,
    (node) => node.kind === "binary" && [node.left, node.right].some((side) => nameOf(side) === "role"),
  );
}

/** Whether a function picks blocks by their type: in a search, or in a test that guards a marker or skips a block. */
export function testsBlockType(fn: FunctionDef): boolean {
  const isSkip = (node: Stmt): boolean =>
    node.kind === "continue" || node.kind === "break" || (node.kind === "return" && node.value?.kind !== "object");
  const testsIn = (node: Syntax): readonly Syntax[] => {
    if (node.kind === "comprehension") return node.clauses.flatMap(({ tests }) => tests);
    if (node.kind === "call") return /^(filter|find\w*)$/.test(nameOf(node.callee)) ? [node] : [];
    if (node.kind === "while") return node.test ? [node.test] : [];
    if (node.kind !== "if" && node.kind !== "conditional") return [];
    return some([node], namesMarker) || (node.kind === "if" && node.then.some(isSkip)) ? [node.test] : [];
  };
  return some(fn.body, (node) =>
    some(testsIn(node), (part) => /^type$|cacheable|thinking|reasoning/i.test(nameOf(part))),
  );
}
