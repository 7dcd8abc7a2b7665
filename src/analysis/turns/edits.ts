import type { Span } from "../../files/source.js";
import type { Loop, Moment, Value } from "../../machine/values.js";
import type { Rewrite } from "./conversation.js";
import type { Distance } from "./measures.js";

/** A rewrite inside a run, before it is known how often it happens. */
export interface Edit {
  readonly kind: Rewrite["kind"];
  readonly at: Span;
  readonly edit?: Span;
  readonly moment: Moment;
  /** The count or budget that it cuts to. */
  readonly limit?: Value | Distance | undefined;
  /** Its own loop over the messages. Tests inside it pick messages, and do not decide whether it happens. */
  readonly loop?: Loop | undefined;
  /** It spares only the current turn: the newest message, or all since the last user message. */
  readonly isOfTurn?: boolean | undefined;
  /** The list that it makes, or changes in place. */
  readonly list: Value;
  readonly isInPlace: boolean;
}
