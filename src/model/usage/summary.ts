// What one run of the interpreter does with token counts, as plain data. What the counts mean is settled later.
import type { Span } from "../../files/source.js";
import type { ClassDef, Expr, FunctionDef, Primitive } from "../../ir/nodes.js";
import type { Call, Source, Step } from "../../program/symbol-table.js";

/** An object that the run did not make: a parameter, a call's result or a field of `self`, and some steps from there. */
export interface Subject {
  readonly root: Source | ClassDef | undefined;
  readonly steps: readonly Step[];
  /** The call at the root, if it is one. */
  readonly call: Call | undefined;
  /** The call by which the run came to the function that makes that one. */
  readonly outerCall?: Call | undefined;
}

export interface Read {
  /** Dotted, from the holder. */
  readonly path: string;
  readonly at: Span;
  /** `usage["x"]`, `usage.get("x")`, or else `usage.x` and `getattr(usage, "x")`. */
  readonly style: "subscript" | "get" | "attribute";
  /** The calls through which the run came here, innermost first. */
  readonly stack: readonly Span[];
  readonly conditions: readonly Formula[];
}

/** An object from which the run reads counts: a provider's usage object, or a record of the project's own. */
export interface Holder extends Subject {
  readonly reads: Read[];
  /** The other fields that are read from the object that it is in. */
  readonly beside: readonly string[];
  /** The objects in it that the code takes to be optional: it tests them, or reads through them with `?.`. */
  readonly doubted: Set<string>;
  /** It is a dict that was made from a model, so an optional key holds `None`. */
  isDumped: boolean;
}

/** How a number, or a test, is worked out from the fields of holders. */
export type Formula =
  | { readonly kind: "constant"; readonly value: Primitive }
  /** An empty path is the holder itself. */
  | { readonly kind: "field"; readonly holder: Holder; readonly path: string; readonly at: Span }
  /** `op` is that of the interpreter's term. `has` and `is` have one argument. */
  | Operation
  | { readonly kind: "choice"; readonly test: Formula; readonly then: Formula; readonly otherwise: Formula }
  /** An object that is there. */
  | { readonly kind: "object" }
  | Unknown;

export interface Operation {
  readonly kind: "operation";
  readonly op: string;
  readonly key: string;
  readonly args: readonly Formula[];
  readonly at: Span;
}

/** A value that holds no count, such as a price or a setting. Equal ones have one `id`. */
export interface Unknown {
  readonly kind: "unknown";
  readonly id: string;
  readonly name: string;
  /** As a test, it compares something with these strings or classes. */
  readonly words?: readonly string[];
  /** As a test, it asks which event or pass this is, so that over a whole stream both of its arms run. */
  readonly isPassing?: boolean;
}

interface Site {
  readonly at: Span;
  /** Tests that hold wherever it runs. */
  readonly conditions: readonly Formula[];
}

export interface WrittenField {
  readonly path: string;
  readonly at: Span;
  readonly formula: Formula;
}

/** Counts that are put into one object together. */
export interface Write extends Site {
  readonly fields: readonly WrittenField[];
  /** The calls through which the run came here, innermost first. */
  readonly stack: readonly Span[];
  /** Where the object is made; or else the object that is stored into, whose other fields are not known. */
  readonly made: Expr | undefined;
  readonly cls: ClassDef | undefined;
  readonly target: Subject | undefined;
  /** It may have other fields. */
  readonly isPartial: boolean;
  /** It is made in the handler of an error. */
  readonly isRecovery: boolean;
  /** Holders that go into it whole. */
  readonly wholes: readonly Holder[];
  /** The keys and constant `=values` of the object that holds this one, and the call that it is given to. */
  readonly envelope: readonly string[];
}

/** A figure that leaves the run. */
export interface Figure extends Site {
  readonly formula: Formula;
  /** `shown` is text, such as a log line. `divisor` and `compared` have the other operand in `against`. */
  readonly use: "kept" | "shown" | "divisor" | "compared";
  readonly against?: Formula;
  /** The variables, fields and functions that hold it. */
  readonly names: readonly string[];
  /** The field of a record that it is stored in. */
  readonly field?: string | undefined;
}

/** An assignment to a variable or field that may run for each event of a stream. */
export interface Update extends Site {
  readonly target: string;
  /** For `+=`, what is added. */
  readonly formula: Formula;
  readonly isAdded: boolean;
  readonly loop: Span | undefined;
  /** The target outlasts the event: it is a field, or a variable that is used outside the loop. */
  readonly isKept: boolean;
}

/** A place where a value must not be null. */
export interface StrictUse extends Site {
  readonly formula: Formula;
  readonly use: "member" | "arithmetic" | "validated";
}

export interface Summary {
  readonly fn: FunctionDef | undefined;
  readonly holders: readonly Holder[];
  readonly writes: readonly Write[];
  readonly figures: readonly Figure[];
  readonly updates: readonly Update[];
  readonly strictUses: readonly StrictUse[];
  /** No value was too large to be turned into a formula. */
  readonly isComplete: boolean;
  /** The functions that the run went into. */
  readonly entered: ReadonlySet<FunctionDef>;
  /** The counts come in through a parameter or go out as the result, so its callers show more. */
  readonly dependsOnCallers: boolean;
  /** It is one of several converters behind one call, so what its callers hand it says nothing of which it is for. */
  readonly isDispatched?: boolean;
  /** Its result holds counts outside any record. */
  readonly returnsBareCounts: boolean;
}

const fieldsIn = new WeakMap<Formula, readonly Extract<Formula, { kind: "field" }>[]>();

/** The reads whose values a formula may be made of. Those that it only tests are not among them. */
export function operandsOf(formula: Formula): readonly Extract<Formula, { kind: "field" }>[] {
  if (formula.kind === "field") return formula.path === "" ? [] : [formula];
  if (formula.kind !== "operation" && formula.kind !== "choice") return [];
  let found = fieldsIn.get(formula);
  if (!found) {
    const parts = formula.kind === "choice" ? [formula.then, formula.otherwise] : formula.args;
    fieldsIn.set(formula, (found = [...new Set(parts.flatMap(operandsOf))]));
  }
  return found;
}

/** Whether the run got an object through a parameter. */
export function isGiven({ root }: Subject): boolean {
  return root !== undefined && "kind" in root && root.kind === "parameter";
}

export function holdersIn(...formulas: readonly Formula[]): Holder[] {
  return [...new Set(formulas.flatMap(operandsOf).map(({ holder }) => holder))];
}

/** The strings that a test compares some name with, unless it only asks which event this is. */
export function namesTestedIn(test: Formula): (readonly string[])[] {
  const found = new Set([test]);
  for (const each of found) {
    const parts = each.kind === "choice" ? [each.test, each.then, each.otherwise] : [];
    for (const part of each.kind === "operation" && each.op === "not" ? each.args : parts) found.add(part);
  }
  return [...found].flatMap((it) => (it.kind === "unknown" && it.words && !it.isPassing ? [it.words] : []));
}

/** Whether a test is the opposite of one that names what it wants. */
export function isDenial(test: Formula): boolean {
  return test.kind === "operation" && test.op === "not" && !test.args.some(isDenial);
}
