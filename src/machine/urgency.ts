// Which calls are followed at once.
import type { ExprOf } from "../ir/nodes.js";
import type { Call } from "./events.js";
import { isDeferred, type Machine } from "./machine.js";
import { isContainerMethod } from "./methods.js";
import { CHANGES } from "./scope.js";
import { isOp, type Term, UNDEFINED, type Value } from "./values.js";

/** Whether a call is followed now. Others wait until their value is needed, which saves loading most files. */
export function isUrgent(m: Machine, call: Call, node: ExprOf<"call">, isStatement: boolean): boolean {
  const { key, receiver, callee } = call;
  const subject = receiver ?? callee;
  if (m.records && m.focus.follows(key)) return true;
  if ((subject && isForeign(subject)) || isListMethod(callee)) return true;
  if (callee?.kind === "closure" && (callee.scope.parent || m.focus.holdsSite(callee.fn))) return true;
  const given = [...call.args, ...(call.keywords ? [call.keywords] : [])];
  if (receiver && isContainerMethod(key)) {
    const isCheap = !isDeferred(receiver) || key === "get";
    if (isCheap || CHANGES.has(key) || given.some((arg) => arg.kind === "closure")) return true;
  }
  if (!m.records && !m.frame.shared) return false;
  // What a call changes must have changed by the time that the next statement looks.
  const mayChange = (value: Value | undefined): boolean => value?.kind === "list" || value?.kind === "object";
  if (m.oracle && (mayChange(receiver) || given.some(mayChange) || (isStatement && !isDeferred(subject ?? UNDEFINED))))
    return true;
  if (given.some((arg) => isWatched(m, arg, isStatement, 2))) return true;
  if (
    node.args.some((arg) =>
      arg.kind === "name" ? m.focus.wants(arg.id) : arg.kind === "member" && m.focus.wants(arg.name),
    )
  )
    return true;
  return isStatement && (receiver?.kind === "object" || mayFillArgument(m, call, node));
}

/** A helper of the same file or class, called for its effect on an object that the caller goes on to use. */
function mayFillArgument(m: Machine, { callee, receiver, args }: Call, node: ExprOf<"call">): boolean {
  const isNear = callee?.kind === "closure" || (isOp(receiver, "param") && receiver.cls !== undefined);
  return isNear && args.some((arg, position) => node.args[position]?.kind === "name" && m.peek(arg).kind === "object");
}

/** A method that was taken off its list, to be called later. */
export function isListMethod(value: Value | undefined): value is Term & { readonly op: "member" } {
  return isOp(value, "member") && value.args[0]?.kind === "list";
}

export function isForeign(value: Value): boolean {
  while (value.kind === "term" && !isDeferred(value)) {
    if (value.op === "external") return true;
    const next =
      value.op === "member" ? value.args[0] : value.op === "call" ? (value.receiver ?? value.callee) : undefined;
    if (!next) break;
    value = next;
  }
  return false;
}

function isWatched(m: Machine, given: Value, mayBeFilled: boolean, depth: number): boolean {
  const value = m.peek(given);
  switch (value.kind) {
    case "closure":
      return m.focus.holdsSite(value.fn);
    case "choice":
      return depth > 0 && [value.then, value.otherwise].some((arm) => isWatched(m, arm, mayBeFilled, depth - 1));
    case "list":
      return (
        mayBeFilled ||
        (depth > 0 && value.items.slice(0, 3).some((entry) => isWatched(m, entry.value, false, depth - 1)))
      );
    case "object":
      for (const key of value.fields.keys()) if (m.focus.wants(key)) return true;
      return false;
    default:
      return false;
  }
}
