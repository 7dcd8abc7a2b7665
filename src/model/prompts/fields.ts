import { leaves } from "../../machine/cases.js";
import { Evaluator } from "../../machine/concrete.js";
import type { Machine } from "../../machine/machine.js";
import { member } from "../../machine/members.js";
import { alternatives, apiOf, typeOf } from "../../machine/types.js";
import type { Obj, Term, Value } from "../../machine/values.js";
import { isNullish, isOp } from "../../machine/values.js";

/** The objects behind a value whose fields are visible: literals, instances, stores on an unknown, a library class's arguments. */
export function holdersOf(m: Machine, value: Value): Obj[] {
  return leaves(m, value, 8).flatMap((leaf): Obj[] => {
    if (leaf.kind === "object") return [leaf];
    if (leaf.kind !== "term") return [];
    const [first] = leaf.args;
    if (first && ((leaf.op === "copy" && leaf.key === "json") || (leaf.op === "call" && leaf.key === "encode")))
      return holdersOf(m, first);
    return [
      m.known.overlays.get(leaf),
      ...(leaf.op === "call" && /^[A-Z]/.test(leaf.key) ? argumentsOf(m, leaf) : []),
    ].filter((each) => each !== undefined);
  });
}

/** A call's named arguments: Python's keywords, or JavaScript's object of options. */
export function argumentsOf(m: Machine, call: Pick<Term, "args" | "keywords">): Obj[] {
  const options = call.args.slice(0, 2).flatMap((arg) => leaves(m, arg, 4).filter((leaf) => leaf.kind === "object"));
  return call.keywords ? [call.keywords, ...options] : options;
}

/** The value at a dotted path, where the code visibly sets it. */
export function fieldAt(m: Machine, value: Value, path: string): Value | undefined {
  const [key = "", ...rest] = path.split(".");
  const holders = holdersOf(m, value).filter((holder) => holder.fields.has(key));
  const [first] = holders;
  if (!first) return undefined;
  const forced = m.force(value);
  const found =
    holders.length > 1 && forced.kind === "choice" ? member(m, forced, key, first.made.at) : first.fields.get(key);
  if (!found || isNullish(found)) return undefined;
  return rest.length > 0 ? fieldAt(m, found, rest.join(".")) : found;
}

/** The fixed strings that a value may be. `open` tells that it may be others too. */
export function stringsOf(m: Machine, value: Value): { strings: string[]; open: boolean } {
  const strings: string[] = [];
  let open = false;
  for (const leaf of leaves(m, value, 40)) {
    if (isNullish(leaf)) continue;
    const known = leaf.kind === "constant" || leaf.kind === "text" ? new Evaluator(m).value(leaf) : undefined;
    const usual = leaf.kind === "term" ? leaf.usual : undefined;
    open ||= typeof known !== "string";
    if (typeof known === "string") strings.push(known);
    else if (usual?.kind === "constant" && typeof usual.value === "string") strings.push(usual.value);
  }
  return { strings, open };
}

/** The library calls that made a client or model object, last first: `ChatX(...).bind_tools(...)` gives both. */
export function makersOf(m: Machine, value: Value | undefined, depth = 0): Term[] {
  if (!value || depth > 8) return [];
  m.make(1);
  return leaves(m, value, 3).flatMap((leaf) => {
    if (isOp(leaf, "call")) return [leaf, ...makersOf(m, leaf.receiver ?? leaf.callee, depth + 1)];
    const passesOn = isOp(leaf, "member") || isOp(leaf, "state") || isOp(leaf, "|");
    return passesOn ? leaf.args.slice(0, 2).flatMap((arg) => makersOf(m, arg, depth + 1)) : [];
  });
}

/** `None`, an optional field or parameter, `os.getenv(...)`, `process.env.NAME` */
export function mayBeUnset(m: Machine, value: Value | undefined): boolean {
  return (value ? leaves(m, value, 8) : []).some((leaf) => {
    if (leaf.kind !== "term") return isNullish(leaf);
    if (leaf.usual) return isNullish(leaf.usual);
    const typed = typeOf(m, leaf);
    const isOptional = typed && alternatives(m, typed).some(({ ref }) => ref.kind === "literal" && !ref.value);
    return isOptional === true || /^(os\.getenv|os\.environ\.get|process\.env\.)/.test(apiOf(m, leaf) ?? "");
  });
}
