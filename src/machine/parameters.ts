import type { Param } from "../ir/nodes.js";
import { evaluate } from "./expressions.js";
import type { Machine } from "./machine.js";
import { member, merge, orElse, withUsual } from "./members.js";
import { bindPattern } from "./patterns.js";
import type { Scope } from "./scope.js";
import { annotate } from "./types.js";
import type { Closure, Obj, Value } from "./values.js";
import { ABSENT, isOp, item, list, object, UNDEFINED } from "./values.js";

function nameOf({ target }: Param): string {
  return target.kind === "name" ? target.id : "";
}

/** Binds the receiver, and gives the parameters that are left. */
function bindSelf(m: Machine, { fn, self, owner }: Closure, scope: Scope): readonly Param[] {
  if (owner || (fn.bindsThis && fn.file.language !== "python")) [scope.self, scope.owner] = [self, owner];
  const [first, ...rest] = fn.params;
  if (fn.file.language !== "python" || !self || first?.mode !== "plain") return fn.params;
  bindPattern(m, first.target, self, scope, "declare");
  return rest;
}

function bind(m: Machine, param: Param, value: Value, closure: Closure, scope: Scope): void {
  if (param.type && param.mode !== "rest" && param.mode !== "keywords")
    annotate(m, value, { ref: param.type, scope: closure.scope });
  bindPattern(m, param.target, value, scope, "parameter");
}

/** Python works a default out once, where the function is defined. JavaScript does so on each call. */
function defaultOf(m: Machine, { fallback, file }: Param, scope: Scope): Value | undefined {
  const isOnce = file.language === "python" && fallback?.kind === "call" && !scope.parent?.parent;
  if (!isOnce) return fallback && evaluate(m, fallback, scope);
  const frame = { ...m.frame, phase: "process", shared: true } as const;
  return m.within({ path: undefined, loop: undefined, frame }, () => evaluate(m, fallback, scope));
}

/** For a function whose caller is not known. */
export function bindUnknown(m: Machine, closure: Closure, scope: Scope): void {
  for (const param of bindSelf(m, closure, scope)) {
    const unknown = Object.assign(m.term("param", nameOf(param), [], param), { fn: closure.fn });
    if (param.type) annotate(m, unknown, { ref: param.type, scope: closure.scope });
    const usual = defaultOf(m, param, scope);
    const isWorthKeeping =
      usual && (usual.kind !== "object" || usual.fields.size > 0) && (usual.kind !== "list" || usual.items.length > 0);
    bind(m, param, withUsual(m, unknown, isWorthKeeping ? usual : undefined, param), closure, scope);
  }
}

/** An argument that is an unknown term with the key `spread` stands for all positions from there on. */
export function bindArguments(
  m: Machine,
  closure: Closure,
  args: readonly Value[],
  keywords: Obj | undefined,
  scope: Scope,
): void {
  const params = bindSelf(m, closure, scope);
  const open = args.findIndex((arg) => isOp(arg, "unknown") && arg.key === "spread");
  let position = 0;
  for (const param of params) {
    if (param.mode === "rest") {
      const made = m.now(param);
      const rest = args.slice(position).map((arg) => item(arg, made, arg === args[open]));
      position = args.length;
      bind(m, param, list(made, rest), closure, scope);
    } else if (param.mode === "keywords") {
      const rest = object(m.now(param));
      if (keywords) merge(m, rest, keywords, param);
      for (const other of params) if (other !== param) rest.fields.delete(nameOf(other));
      bind(m, param, rest, closure, scope);
    } else {
      const named = keywords?.fields.get(nameOf(param));
      const isOpen = open >= 0 && position >= open && param.mode === "plain";
      const placed = param.mode === "plain" && !named ? (isOpen ? m.unknown(param) : args[position++]) : undefined;
      const given = placed ?? named ?? (keywords ? member(m, keywords, nameOf(param), param) : ABSENT);
      const isOmitted = given.kind === "constant" && given.value === undefined;
      const needsFallback = isOmitted || (!placed && (!named || named.kind === "choice"));
      const fallback = needsFallback ? defaultOf(m, param, scope) : undefined;
      const missing = param.file.language === "python" ? m.unknown(param) : UNDEFINED;
      const value = isOmitted
        ? (fallback ?? missing)
        : !fallback
          ? given
          : named
            ? orElse(m, given, fallback, param)
            : withUsual(m, given, fallback, param);
      bind(m, param, value, closure, scope);
    }
  }
}
