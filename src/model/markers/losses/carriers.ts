import { conventions } from "../../../capabilities/directives.js";
import type { Machine } from "../../../machine/machine.js";
import { alternatives, fieldType, typeOf } from "../../../machine/types.js";
import type { Term, Typed, Value } from "../../../machine/values.js";
import { isOp } from "../../../machine/values.js";
import type { Established } from "../inputs.js";
import { answer, isSameShape, shapeOf } from "../inputs.js";
import type { Forward } from "./forwards.js";

/** Why an input is taken to come with a marker. */
export interface Evidence {
  /**
   * The code passes on the marker of others in the `same` list; its type has a `declared` field for one; it is a `part`
   * of a framework's message; or it is a `neighbour`, in another list of the same request.
   */
  readonly kind: "same" | "declared" | "part" | "neighbour";
  /** Undefined where the code passes on no marker at all. */
  readonly forward: Forward | undefined;
  /** Its type has a field for a marker. */
  readonly isDeclared: boolean;
}

const MARKER_FIELDS = Object.entries(conventions.spellings).flatMap(([name, key]) =>
  key === "cache_control" ? [name] : [],
);
const NEIGHBOURS = /\.(tools|tool_calls|system|messages\[\]\.content)\[\]$/;

export function evidenceFor(
  m: Machine,
  input: Term,
  known: readonly Established[],
  forwards: readonly Forward[],
): Evidence | undefined {
  const shape = shapeOf(m, input);
  const isFellow = (root: Value): boolean =>
    isOp(root, "param") && isOp(shape.root, "param") && root.fn === shape.root.fn;
  const related = forwards.filter(({ root }) => root === shape.root || isFellow(root));
  const same = related.find((forward) => isSameShape(forward, shape));
  const typed = typeOf(m, input);
  const options = typed ? alternatives(m, typed) : [];
  const keys = same?.isBagged ? conventions.optionBags : MARKER_FIELDS;
  const declaring = options.filter((option) => keys.some((key) => fieldType(m, option, key, input.made.at)));
  if (declaring.length > 0 && !declaring.some((option) => fits(m, option, input, known))) return undefined;
  const isDeclared = declaring.length > 0;
  if (same) return { kind: "same", forward: same, isDeclared };
  const [forward] = related;
  if (!forward) return isDeclared && forwards.length === 0 ? { kind: "declared", forward, isDeclared } : undefined;
  const message = related.find(({ isBagged, path }) => isBagged && shape.path === `${path}.content[]`);
  if (message) return { kind: "part", forward: message, isDeclared };
  if (isDeclared) return { kind: "declared", forward, isDeclared };
  const isWire = NEIGHBOURS.test(isOp(shape.root, "param") ? `.${shape.root.key}${shape.path}` : shape.path);
  return isWire && !forward.isBagged ? { kind: "neighbour", forward, isDeclared } : undefined;
}

/** Whether one member of a union is the kind of input that a branch is for. */
function fits(m: Machine, option: Typed, input: Term, known: readonly Established[]): boolean {
  const { root, path } = shapeOf(m, input);
  const name = option.ref.kind === "named" ? option.ref.name.split(".").at(-1) : undefined;
  const classes = known.filter((each) => isSameShape(each, { root, path }) && /^[A-Z]/.test(each.asks));
  if (name && classes.some(({ asks, holds }) => holds !== (asks === name))) return false;
  return ["type", "role"].every((key) => {
    const tag = fieldType(m, option, key, input.made.at);
    const tags = tag ? alternatives(m, tag) : [];
    const answers = tags.flatMap(({ ref }) => (ref.kind === "literal" ? [String(ref.value)] : []));
    const isOpen = answers.length === 0 || answers.length < tags.length;
    return isOpen || answer({ root, path: `${path}.${key}`, asks: "==", answers }, known) !== false;
  });
}
