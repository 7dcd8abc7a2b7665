import type { Span } from "../files/source.js";
import { EffortExceeded, LIMITS } from "./limits.js";
import type { Condition, Path, Value } from "./values.js";
import { choice, FALSE, isMany, isOp, TRUE } from "./values.js";

const TRUTH_DEPTH = 6;

/** Whether a value is truthy wherever `path` holds; undefined where that cannot be told. */
export function truth(value: Value, path: Path | undefined, depth = TRUTH_DEPTH): boolean | undefined {
  switch (value.kind) {
    case "constant":
      return Boolean(value.value);
    case "regex":
    case "closure":
    case "class":
    case "namespace":
      return true;
    case "text":
      return value.parts.some((part) => part.kind === "constant" && part.value !== "") || assumed(value, path);
    case "object":
      // An empty Python container is falsy, but a later pass of a loop may find it filled.
      if (value.cls || value.made.at.file.language !== "python") return true;
      for (const field of value.fields.values()) if (field.kind !== "choice") return true;
      return assumed(value, path);
    case "list":
      if (value.made.at.file.language === "typescript") return true;
      return value.items.some((entry) => !isMany(entry) && entry.when.length === 0) || assumed(value, path);
    case "term":
      if (value.op === "not" && value.args[0]) return negate(truth(value.args[0], path, depth));
      return assumed(value, path);
    case "choice": {
      const known = assumed(value, path);
      if (known !== undefined || depth === 0) return known;
      const test = truth(value.test, path, depth - 1);
      if (test !== undefined) return truth(test ? value.then : value.otherwise, path, depth - 1);
      const then = value.then === value.test || truth(value.then, path, depth - 1);
      if (then === undefined) return undefined;
      const otherwise = value.otherwise !== value.test && truth(value.otherwise, path, depth - 1);
      return then === otherwise ? then : undefined;
    }
  }
}

function negate(known: boolean | undefined): boolean | undefined {
  return known === undefined ? undefined : !known;
}

function assumed(value: Value, path: Path | undefined): boolean | undefined {
  const mayBeExcluded = value.kind === "term" && (value.op === "==" || value.op === "is");
  for (let step = path; step; step = step.parent) {
    if (step.test === value) return step.holds;
    if (mayBeExcluded && step.holds && excludes(step.test, value)) return false;
  }
  return undefined;
}

const KINDS = new Set(["string", "list", "object", "number", "boolean", "function"]);

/** Whether two tests cannot both hold, as `x == "a"` and `x == "b"`. */
export function excludes(one: Value, other: Value): boolean {
  if (one.kind !== "term" || other.kind !== "term" || one.op !== other.op || one.args[0] !== other.args[0])
    return false;
  if (one.op === "is") {
    const isArrayAndObject = one.made.at.file.language !== "python" && [one.key, other.key].includes("object");
    return one.key !== other.key && KINDS.has(one.key) && KINDS.has(other.key) && !isArrayAndObject;
  }
  const [left, right] = [one.args[1], other.args[1]];
  return one.op === "==" && left?.kind === "constant" && right?.kind === "constant" && left.value !== right.value;
}

/** Adds a test's outcome to a path, taking `not`, `and` and `or` apart where that loses nothing. */
export function assume(path: Path | undefined, test: Value, holds: boolean, at?: Span, depth = 64): Path | undefined {
  if (test.kind === "constant") return path;
  if (isOp(test, "not") && test.args[0]) return assume(path, test.args[0], !holds, at, depth);
  if (test.kind === "choice" && depth > 0) {
    const then = test.then === test.test || truth(test.then, path, 2);
    const otherwise = test.otherwise !== test.test && truth(test.otherwise, path, 2);
    if (then === !holds || otherwise === !holds) {
      const taken = otherwise === !holds;
      const arm = taken ? test.then : test.otherwise;
      const first = assume(path, test.test, taken, at, depth - 1);
      return arm === test.test ? first : assume(first, arm, holds, at, depth - 1);
    }
  }
  if (truth(test, path, 0) === holds) return path;
  if (path && path.depth >= LIMITS.hardConditions) throw new EffortExceeded();
  return { test, holds, at, parent: path, depth: (path?.depth ?? 0) + 1, asserted: false };
}

/** The conditions of `path` that `earlier` does not share, outermost first. */
export function conditionsSince(path: Path | undefined, earlier: Path | undefined): Path[] {
  const conditions: Path[] = [];
  while (path && path !== earlier) {
    if (earlier && earlier.depth > path.depth) {
      earlier = earlier.parent;
      continue;
    }
    if (earlier?.depth === path.depth) earlier = earlier.parent;
    if (!path.asserted) conditions.push(path);
    path = path.parent;
  }
  return conditions.reverse();
}

/** `value` where all the conditions hold, and `old` elsewhere. */
export function guarded(conditions: readonly Condition[], value: Value, old: Value): Value {
  const outside: Value[] = [];
  for (const { test, holds } of conditions) {
    const isSplit = old.kind === "choice" && old.test === test;
    outside.push(old.kind === "choice" && isSplit ? (holds ? old.otherwise : old.then) : old);
    if (old.kind === "choice" && isSplit) old = holds ? old.then : old.otherwise;
  }
  return conditions.reduceRight((inner, { test, holds }, index) => {
    const other = outside[index] ?? old;
    return holds ? choice(test, inner, other) : choice(test, other, inner);
  }, value);
}

/** The path on which any of `ends`, which all start from `start`, goes on. */
export function joinPaths(start: Path | undefined, ends: readonly (Path | undefined)[], at: Span): Path | undefined {
  if (ends.length === 1) return ends[0];
  let reached: Value = FALSE;
  for (const end of ends) reached = guarded(conditionsSince(end, start), TRUE, reached);
  return assume(start, reached, true, at);
}

/** Drops the arms of a choice that the path rules out. */
export function narrow(value: Value, path: Path | undefined): Value {
  while (value.kind === "choice" && path) {
    const known = truth(value.test, path, 2);
    if (known === undefined) break;
    value = known ? value.then : value.otherwise;
  }
  return value;
}

/** Whether two sets of conditions can hold together, as far as their shared tests show. */
export function compatible(some: readonly Condition[], others: readonly Condition[]): boolean {
  return some.every((one) =>
    others.every((other) =>
      one.test === other.test
        ? one.holds === other.holds
        : !(one.holds && other.holds && excludes(one.test, other.test)),
    ),
  );
}
