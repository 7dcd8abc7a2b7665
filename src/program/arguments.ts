// Which argument of a call fills which parameter.
import { calleeName, stringIn } from "../ir/access.js";
import type { Entry, Expr, FunctionDef, Param } from "../ir/nodes.js";
import { KEEPS_RESULT } from "./containers.js";
import { type Call, type Source, valueSource } from "./symbol-table.js";
import type { Symbols } from "./symbols.js";

/** The parameters that a call fills: all but the `self` or `cls` of a Python method. */
export function parametersOf(fn: FunctionDef, symbols: Symbols): readonly Param[] {
  const role = fn.file.language === "python" ? symbols.describe(fn)?.role : undefined;
  return role && role !== "static" ? fn.params.slice(1) : fn.params;
}

/** `ask = traceable(send)`, `sync_to_async(send)(text)`: a library's call whose result may be called in place of its argument. */
export function isWrapping(call: Call, symbols: Symbols): boolean {
  const parent = symbols.parentOf(call);
  const isKept = parent?.kind === "call" ? parent.callee === call : /^(declare|assign|field)$/.test(parent?.kind ?? "");
  return (
    isKept && !call.isNew && !KEEPS_RESULT.test(calleeName(call)) && symbols.targetOf(call.callee)?.kind === "external"
  );
}

export function nameOf({ target }: Param): string | undefined {
  return target.kind === "name" ? target.id : undefined;
}

/** What a call may pass for one parameter. */
export function argumentsFor(call: Call, fn: FunctionDef, param: Param, symbols: Symbols): Source[] {
  const name = nameOf(param);
  const keyword = call.keywords.find((it) => it.kind === "entry" && stringIn(it.key) === name);
  if (keyword) return [valueSource(keyword.value)];
  if (param.mode === "rest") return call.args.flatMap((arg) => (arg.kind === "spread" ? [valueSource(arg.value)] : []));
  if (param.mode === "keywords") return call.keywords.map(({ value }) => valueSource(value));
  const position = param.mode === "plain" ? parametersOf(fn, symbols).indexOf(param) : -1;
  const found: Source[] = [];
  for (const [index, arg] of call.args.slice(0, position + 1).entries()) {
    if (arg.kind === "spread") found.push(valueSource(arg.value, [{ kind: "element", index: position - index }]));
    else if (index === position && found.length === 0) return [valueSource(arg)];
  }
  for (const { kind, value } of call.keywords) {
    if (kind === "spread" && name !== undefined) found.push(valueSource(value, [{ kind: "field", name }]));
  }
  return found;
}

/** The parameter that an argument or keyword of a call fills. */
export function parameterFor(call: Call, given: Expr | Entry, fn: FunctionDef, symbols: Symbols): Param | undefined {
  const params = parametersOf(fn, symbols);
  if (given.kind === "entry") return params.find((param) => nameOf(param) === stringIn(given.key));
  const param = params[call.args.indexOf(given)];
  return param?.mode === "plain" ? param : undefined;
}
