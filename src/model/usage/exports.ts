// Whether a record leaves the program whole, so that each of its fields has a reader: it is followed forward, also inside
// other objects, until it is serialised, answers an HTTP request or is reported to a library.
import type { Outlets } from "../../capabilities/usage-shapes.js";
import { calleeName, fieldAccess, stringIn } from "../../ir/access.js";
import type { Entry, Expr, FunctionDef, Pattern } from "../../ir/nodes.js";
import { parameterFor } from "../../program/arguments.js";
import type { Facts } from "../../program/facts.js";
import { isLibraryValue } from "../../program/origin.js";
import type { Call } from "../../program/symbol-table.js";
import type { Knowledge } from "./readings.js";

/** A value that is the record, or has it under these keys, outermost first. */
interface Carrier {
  readonly value: Expr;
  readonly keys: readonly string[];
}

const MAX_STEPS = 300;

export function isExported(known: Knowledge, record: Expr): boolean {
  const carriers = new Map<Expr, readonly string[]>([[record, []]]);
  for (const [value, keys] of carriers) {
    if (carriers.size > MAX_STEPS) break;
    const next = known.facts.standingOf(value) === "live" ? after(known, { value, keys }) : [];
    if (next === "exported") return true;
    for (const it of next) if (!carriers.has(it.value)) carriers.set(it.value, it.keys);
  }
  return false;
}

function after(known: Knowledge, { value, keys }: Carrier): Carrier[] | "exported" {
  const { facts } = known;
  const { symbols } = facts;
  const parent = symbols.parentOf(value);
  switch (parent?.kind) {
    case "conditional":
      return parent.test === value ? [] : [{ value: parent, keys }];
    case "logical":
    case "cast":
    case "await":
      return [{ value: parent, keys }];
    case "declare":
    case "assign":
      return parent.target === value ? [] : stored(facts, parent.target, keys);
    case "each":
      return stored(facts, parent.target, keys);
    case "member":
    case "index": {
      if (keys.length > 0 && fieldAccess(parent)?.name === keys[0]) return [{ value: parent, keys: keys.slice(1) }];
      const call = symbols.parentOf(parent);
      return call?.kind === "call" && call.callee === parent ? converted(known, call, keys) : [];
    }
    case "spread":
    case "entry": {
      const holder = symbols.parentOf(parent);
      if (holder?.kind === "call" && parent.kind === "entry") return passed(known, holder, parent, keys);
      return holder?.kind === "object"
        ? [{ value: holder, keys: within(parent.kind === "entry" && parent, keys) }]
        : [];
    }
    case "call":
      return parent.callee === value ? [] : passed(known, parent, value, keys);
    case "return":
    case "yield": {
      const fn = symbols.functionAt(parent);
      return fn && isRoute(known, fn)
        ? "exported"
        : (fn ? facts.callersOf(fn) : []).map((call) => ({ value: call, keys }));
    }
    default:
      return [];
  }
}

function within(entry: Entry | false, keys: readonly string[]): readonly string[] {
  return entry ? [stringIn(entry.key) ?? "", ...keys] : keys;
}

function stored(facts: Facts, target: Pattern, keys: readonly string[]): Carrier[] {
  const access = target.kind === "member" || target.kind === "index" ? fieldAccess(target) : undefined;
  if (access) return access.object.kind === "name" ? stored(facts, access.object, [access.name, ...keys]) : [];
  const variable = target.kind === "name" ? facts.symbols.variableOf(target) : undefined;
  return variable ? facts.symbols.referencesTo(variable).map((value) => ({ value, keys })) : [];
}

function passed(known: Knowledge, call: Call, given: Expr | Entry, keys: readonly string[]): Carrier[] | "exported" {
  const { facts } = known;
  const received = facts.targetsOf(call).flatMap((fn) => {
    const param = parameterFor(call, given, fn, facts.symbols);
    return param ? stored(facts, param.target, keys) : [];
  });
  if (received.length > 0) return received;
  if ((given.kind === "entry" || given.kind === "object") && isReport(facts, call)) return "exported";
  const result = converted(known, call, keys);
  // A constructor that has no code in the project keeps a keyword's value under that name.
  const isKept = result.length === 0 && given.kind === "entry";
  return isKept ? [{ value: call, keys: within(given, keys) }] : result;
}

function converted(known: Knowledge, call: Call, keys: readonly string[]): Carrier[] | "exported" {
  const { symbols } = known.facts;
  if (!isOutlet(known, call, "serialisers")) return isOutlet(known, call, "copies") ? [{ value: call, keys }] : [];
  const parent = symbols.parentOf(call);
  const user = parent?.kind === "template" ? symbols.parentOf(parent) : parent;
  return user?.kind === "call" && isDebugLog(user) ? [] : "exported";
}

/** `tracer.update(usage=record)`: a library is called for its effect alone. */
function isReport(facts: Facts, call: Call): boolean {
  const parent = facts.symbols.parentOf(call);
  const statement = parent?.kind === "await" ? facts.symbols.parentOf(parent) : parent;
  if (statement?.kind !== "expr" || isDebugLog(call)) return false;
  const callees = facts.origins(call.callee);
  return callees.length > 0 && callees.every(isLibraryValue);
}

function isRoute(known: Knowledge, { decorators }: FunctionDef): boolean {
  return decorators.some((it) => it.kind === "call" && isOutlet(known, it, "routes"));
}

/** Whether a call is one of these functions of a library, or such a method of an object that is not the project's code. */
function isOutlet({ facts, shapes }: Knowledge, call: Call, kind: keyof Outlets): boolean {
  const { apis, methods } = shapes.outlets[kind];
  if (facts.targetsOf(call).length > 0) return false;
  if (call.callee.kind === "member" && methods.includes(call.callee.name)) return true;
  return facts.origins(call.callee).some((it) => isLibraryValue(it) && new RegExp(apis).test(it.api));
}

/** The two levels of logging that are off in production. */
export function isDebugLog(call: Call): boolean {
  return ["debug", "trace"].includes(calleeName(call));
}
