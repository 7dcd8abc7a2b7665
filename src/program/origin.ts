import type { ClassDef, Expr, FunctionDef, Module, Param } from "../ir/nodes.js";
import { memo } from "./memo.js";
import type { Call, Step } from "./symbol-table.js";
import type { Type } from "./types.js";

/** Where a value comes from. Equal origins are one object. */
export type Origin =
  | { readonly kind: "function"; readonly fn: FunctionDef }
  | { readonly kind: "class"; readonly cls: ClassDef }
  | { readonly kind: "module"; readonly module: Module }
  /** An object, list, comprehension, `map` call, string or template, at the place where it is written. */
  | { readonly kind: "literal"; readonly expr: Expr }
  /** The keyword arguments of a call, as `**kwargs` receives them. */
  | { readonly kind: "keywords"; readonly call: Call }
  | { readonly kind: "generator"; readonly fn: FunctionDef }
  /** Any value of a class, interface or collection type of the project. */
  | Exclude<Type, { kind: "library" }>
  | AccessPath;

export type Root =
  /** A name from outside the project. `isType` where a value is only declared to be an instance of it. */
  | { readonly kind: "library"; readonly api: string; readonly isType: boolean }
  /** `isNominal` where its declared class or library type tells what its methods are. */
  | { readonly kind: "parameter"; readonly fn: FunctionDef; readonly param: Param; readonly isNominal: boolean };

const MAX_STEPS = 10;

/** A value that is only known by how it was reached, such as `anthropic.Anthropic().messages.create().usage`. */
export class AccessPath {
  readonly kind = "path";
  private next: Map<string | Call, AccessPath | undefined> | undefined;

  constructor(
    readonly root: Root,
    readonly steps: readonly Step[] = [],
  ) {}

  /** Undefined where the step is on the path already, as in `node = node.parent`, or the path is too long. */
  extend(step: Step): AccessPath | undefined {
    const key = keyOf(step);
    return memo((this.next ??= new Map<string | Call, AccessPath | undefined>()), key, () => {
      const isRepeat = step.kind !== "element" && this.steps.some((earlier) => keyOf(earlier) === key);
      return isRepeat || this.steps.length >= MAX_STEPS ? undefined : new AccessPath(this.root, [...this.steps, step]);
    });
  }

  /** `()` is a call or an instance of a type, `[]` an element, and `?` a parameter. */
  get api(): string {
    const { root } = this;
    const start = root.kind === "parameter" ? "?" : root.isType ? `${root.api}()` : root.api;
    return this.steps.reduce(
      (api, step) => api + SPELLING[step.kind] + (step.kind === "field" ? step.name : ""),
      start,
    );
  }

  /** The calls on the way, outermost last. */
  get calls(): Call[] {
    return this.steps.flatMap((step) => (step.kind === "call" ? [step.call] : []));
  }
}

const SPELLING = { field: ".", element: "[]", call: "()" } as const;

export function keyOf(step: Step): string | Call {
  return step.kind === "call" ? step.call : step.kind === "field" ? `.${step.name}` : `[${step.index ?? ""}]`;
}

export function isLibraryValue(origin: Origin): origin is AccessPath & { root: { kind: "library" } } {
  return origin.kind === "path" && origin.root.kind === "library";
}
