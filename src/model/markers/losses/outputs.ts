import { conventions } from "../../../capabilities/directives.js";
import type { Machine } from "../../../machine/machine.js";
import type { Obj, Text, Value } from "../../../machine/values.js";
import { isOp } from "../../../machine/values.js";
import type { Invocation } from "../../prompts/invocations.js";
import { labelOf } from "../placements.js";
import type { RunMarkers } from "../run-markers.js";

/** A part of a prompt that the code has built. */
export type Output =
  | { readonly kind: "block" | "message" | "tool"; readonly value: Obj }
  /** A string that stands where blocks could. */
  | { readonly kind: "text"; readonly value: Text };

/** What one function returns, sends or adds to a list that it was given. */
export interface Product {
  readonly values: ReadonlySet<Value>;
  readonly outputs: readonly Output[];
  readonly request?: Invocation;
}

const VISITS = 1500;

export function productsOf({ m, run }: RunMarkers, withUnsent: boolean): Product[] {
  const sent = run.invocations().map((request) => {
    const { tools, system, messages } = request;
    return {
      ...productOf(
        m,
        [tools, system, messages].filter((each) => each !== undefined),
      ),
      request,
    };
  });
  if (!withUnsent) return sent;
  const returned = m.events.results.filter(({ moment }) => moment.frame.depth === 0).map(({ value }) => value);
  return [...sent, ...[...returned, ...m.known.tails.keys()].map((root) => productOf(m, [root]))];
}

function productOf(m: Machine, roots: readonly Value[]): Product {
  const values = new Set<Value>(roots);
  const outputs: Output[] = [];
  for (const value of values) {
    const kind = value.kind === "object" ? kindOf(m, value) : undefined;
    if (value.kind === "object" && kind && kind !== "other") outputs.push({ kind, value });
    if (value.kind === "text") outputs.push({ kind: "text", value });
    if (values.size < VISITS) for (const inner of innerOf(m, value, kind)) values.add(inner);
  }
  return { values, outputs };
}

/** `other` is a block that takes no marker. */
function kindOf(m: Machine, value: Obj): "block" | "message" | "tool" | "other" | undefined {
  const { fields } = value;
  if (value.cls) return undefined;
  if (fields.has("role")) return "message";
  if (conventions.toolFields.some((key) => fields.has(key))) return "tool";
  const type = labelOf(m, value, "type");
  if (type === "function") return fields.has("id") ? "other" : "tool";
  if (type !== undefined) return conventions.markableTypes.includes(type) ? "block" : "other";
  if (fields.has("reasoningContent")) return "other";
  const isAlone = fields.size === 1 || fields.has("type");
  return isAlone && conventions.converseMembers.some((key) => fields.has(key)) ? "block" : undefined;
}

function innerOf(m: Machine, value: Value, kind: string | undefined): readonly Value[] {
  switch (value.kind) {
    case "choice":
      return [value.then, value.otherwise];
    case "list":
      return value.items.map((entry) => entry.value);
    case "object": {
      const keys = kind === "message" ? ["content", "parts"] : kind ? [] : [...value.fields.keys()];
      const held = keys.flatMap((key) => value.fields.get(key) ?? []);
      // Of the strings in an object that is no message, only the system prompt could have been blocks.
      const strings = kind ? [] : keys.filter((key) => !/system/i.test(key)).map((key) => value.fields.get(key));
      return [...held.filter((each) => !strings.includes(each) || !isText(m, each)), ...(kind ? [] : value.rest)];
    }
    case "term": {
      const isWrapper = (isOp(value, "call") && /^[A-Z]/.test(value.key)) || value.op === "copy";
      const wrapped = isWrapper ? [value.keywords, value.args[0]] : [];
      const changes = [m.known.tails.get(value), m.known.overlays.get(value)];
      return [value.resolved, ...wrapped, ...changes].filter((each) => each !== undefined);
    }
    default:
      return [];
  }
}

function isText(m: Machine, given: Value, depth = 4): boolean {
  const value = m.peek(given);
  if (value.kind !== "choice") return value.kind === "text";
  return depth > 0 && [value.then, value.otherwise].some((arm) => isText(m, arm, depth - 1));
}
