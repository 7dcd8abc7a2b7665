import { rootOf } from "../../machine/frames.js";
import type { Machine } from "../../machine/machine.js";
import type { Phase, Value } from "../../machine/values.js";

const READS_FILE = /^(read_text|read_bytes|readFileSync|readFile|readTextFile|open)$/;
const MOST_STEPS = 60;

/**
 * For how long an unknown value stays the same, by what it is made from. Constants, files, the environment and globals
 * last for the process, and fields for their object. Anything else may be the question or the data of one call.
 */
export function lifetimeOf(m: Machine, given: Value): Phase {
  let steps = 0;
  const shortest = (values: readonly (Value | undefined)[]): Phase => {
    const phases = values.flatMap((it) => (it ? of(m.peek(it)) : []));
    return phases.includes("call") ? "call" : phases.includes("object") ? "object" : "process";
  };
  const of = (value: Value): Phase => {
    if (++steps > MOST_STEPS) return "call";
    if (value.kind === "choice") return shortest([value.then, value.otherwise]);
    if (value.kind === "text") return shortest(value.parts);
    if (value.kind === "list") return shortest(value.items.map((it) => it.value));
    if (value.kind === "object") return value.cls ? "object" : shortest([...value.fields.values()]);
    if (value.kind !== "term" || (value.op === "call" && READS_FILE.test(value.key))) return "process";
    if (value.op === "state") return value.receiver ? "object" : "process";
    // A run reads a field through the methods that write it.
    const { frame } = value.made;
    if (value.op === "param") return rootOf(frame).isWriter || frame.phase === "object" ? "object" : "call";
    if (value.op === "carried" || (value.op === "unknown" && value.args.length === 0)) return "call";
    return shortest([value.receiver, value.keywords, ...value.args]);
  };
  return shortest([given]);
}
