import type { Expr, ExprOf, FunctionDef } from "../ir/nodes.js";
import type { Closure, Item, Moment, Obj, Term, Value } from "./values.js";

/** What the interpreter saw in one run, in order. Forcing a value may add to these lists. */
export class Events {
  /** Object literals and keyword arguments. */
  readonly objects: Obj[] = [];
  readonly calls: CallEvent[] = [];
  /** Reads of the fields that the focus watches. */
  readonly reads: ReadEvent[] = [];
  readonly stores: StoreEvent[] = [];
  readonly deletes: DeleteEvent[] = [];
  readonly appends: AppendEvent[] = [];
  /** Reads by index from a list whose items are known. The item that is found does not tell where it stood. */
  readonly picks: PickEvent[] = [];
  /** Assignments to variables, and arguments given to parameters. */
  readonly bindings: BindEvent[] = [];
  /** Arithmetic, `min`, `max`, ordering comparisons and number formats on unknown operands. */
  readonly operations: OperationEvent[] = [];
  /** `return` and `yield`. */
  readonly outputs: OutputEvent[] = [];
  /** Each finished call of a project's function, the entry point's too, with all its returns joined. */
  readonly results: ResultEvent[] = [];
  /** The values of the expressions that the focus probes. */
  readonly probes: { readonly node: Expr; readonly value: Value; readonly moment: Moment }[] = [];
}

export interface Call {
  readonly moment: Moment;
  /** The callee's last name as written, such as `create`. */
  readonly key: string;
  /** All its names as written, such as `self.client.messages.create`. */
  readonly written: string;
  /** Set for `receiver.key(...)`; otherwise `callee` is. */
  readonly receiver: Value | undefined;
  readonly callee: Value | undefined;
  readonly args: readonly Value[];
  readonly keywords: Obj | undefined;
  readonly isNew: boolean;
}

export interface CallEvent extends Call {
  /** Undefined for a call that the code does not spell out, such as that of a callback by `map`. */
  readonly node?: ExprOf<"call"> | undefined;
  result: Value;
  /** The project's functions that it entered. */
  readonly entered: Closure[];
}

/** `optional` is `?.`; `get` is `.get(key)` or `getattr`, which give a default where the field is absent. */
export type ReadStyle = "plain" | "optional" | "get";

export interface ReadEvent {
  readonly moment: Moment;
  readonly base: Value;
  readonly key: string;
  readonly style: ReadStyle;
  readonly result: Value;
}

export interface StoreEvent {
  readonly moment: Moment;
  /** One event is recorded for each object that the target may be. */
  readonly target: Value;
  /** A constant for `target.name` and `target["name"]`. */
  readonly key: Value;
  readonly value: Value;
  /** For a compound assignment: its operator and right side. `value` is the result. */
  readonly compound: { readonly op: string; readonly operand: Value } | undefined;
}

export interface DeleteEvent {
  readonly moment: Moment;
  readonly target: Value;
  readonly key: Value;
}

export interface AppendEvent {
  readonly moment: Moment;
  readonly target: Value;
  readonly items: readonly Item[];
}

export interface PickEvent {
  readonly moment: Moment;
  readonly items: readonly Item[];
  readonly key: Value;
  readonly result: Value;
}

export interface BindEvent {
  readonly moment: Moment;
  readonly name: string;
  readonly value: Value;
  readonly compound: StoreEvent["compound"];
  readonly isParameter: boolean;
}

export interface OperationEvent {
  readonly moment: Moment;
  readonly result: Term;
}

export interface OutputEvent {
  readonly moment: Moment;
  readonly value: Value;
  readonly isYield: boolean;
}

export interface ResultEvent {
  readonly moment: Moment;
  readonly fn: FunctionDef;
  readonly value: Value;
}
