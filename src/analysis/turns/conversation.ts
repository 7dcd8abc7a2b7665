import type { Span } from "../../files/source.js";
import type { Doubt, Step } from "../../findings/finding.js";
import type { Target } from "../../model/prompts/request.js";

/** The place from which a conversation's requests leave. */
export interface Outlet {
  readonly at: Span;
  /** A known library `call`, a framework's `hook`, or a project's own `wrapper`, known by its name alone. */
  readonly kind: "call" | "hook" | "wrapper";
  /** For a hook: the call that it is handed to, where that is visible. */
  readonly request: Span | undefined;
  readonly target: Target | undefined;
  readonly hasTools: boolean;
  /** It runs for each step of an agent loop. */
  readonly inLoop: boolean;
  /** A library builds a whole tool loop on what it is given here. */
  readonly runsSteps: boolean;
}

/** A change to messages that an earlier request has sent. */
export interface Rewrite {
  /**
   * A `window` keeps the last n; a `fit` drops or blanks just enough for a budget; a `stub` replaces the content of
   * all but the last n; an `addition` puts text into a message for one request; an `opening` overwrites the first.
   */
  readonly kind: "window" | "fit" | "stub" | "addition" | "opening";
  /** What decides which messages change. */
  readonly at: Span;
  /** What changes them, where that is another place. */
  readonly edit: Span | undefined;
  /** How many of the newest messages are left alone. A `turn` is the newest, or all since the last of a role. */
  readonly kept: number | "turn" | undefined;
  /** `rare`: it waits for a threshold, a command or an error, and its result is kept. */
  readonly cadence: "every-turn" | "rare" | "unknown";
  /** Undefined where a function reworks a history and no request is seen to follow. */
  readonly outlet: Outlet | undefined;
  /** For a method that cuts a history whenever it adds to it: the field that keeps that history. */
  readonly fields: readonly string[];
  readonly doubts: readonly Doubt[];
  readonly distance: number;
}

/** A part of the prefix that one place builds differently from step to step. */
export interface Switch {
  /** `tools`, `system`, or the name of a request parameter. */
  readonly what: string;
  readonly at: Span;
  /**
   * What it follows. A `mode` is set by the steps; a `phase` begins a few steps in; a `count`
   * sets the first or the last step apart; a `growth` adds what has been asked
   * for; an `input` is the user's newest message; a `state` could change, but no step is seen to change it.
   */
  readonly driver: "mode" | "phase" | "count" | "growth" | "input" | "state";
  readonly source: Step;
  readonly outlet: Outlet;
  readonly doubts: readonly Doubt[];
}

/** A second request that sends a conversation's history behind another prefix. */
export interface Fork {
  readonly what: "tools" | "system";
  readonly main: Outlet;
  readonly side: Outlet;
  /** Both requests are seen to go to one model. */
  readonly isSameModel: boolean;
  /** The side request is sent only after an error, or once a loop has run out of steps. */
  readonly isFallback: boolean;
  /** A loop or an object is seen to keep the history, so it may be long. */
  readonly isKept: boolean;
}

/** A routing key that differs between the requests of one conversation. */
export interface UnstableKey {
  /** As written, and on the wire. */
  readonly name: string;
  readonly directive: string;
  readonly at: Span;
  readonly cause: "clock" | "random" | "counter" | "history" | "newest" | "request";
  readonly source: Span;
  /** `unknown`: the source runs on each call of some function, or only where no key is given. */
  readonly made: "per-request" | "once" | "unknown";
  /** The source only stands in for a key that is not given. */
  readonly isFallback: boolean;
  /** A loop is seen to send it with a growing history. */
  readonly inLoop: boolean;
  readonly target: Target | undefined;
  readonly doubts: readonly Doubt[];
}

/** A request that sends a history, with the conversation's id as its routing key or with no key. */
export interface Keying {
  /** Undefined for a body that is not seen to be sent. */
  readonly outlet: Outlet | undefined;
  readonly format: string;
  /** The object that holds its options. */
  readonly at: Span;
  /** The class whose method sends it. */
  readonly owner: Span | undefined;
  /** The fields that it reads from its parameters, as `options.temperature`. */
  readonly reads: readonly string[];
  /** Where the key is set, and the field of a parameter that it is read from. */
  readonly key: { readonly name: string; readonly at: Span; readonly source: string } | undefined;
}

/** A request with no routing key, whose sibling sets one from an id that both are given. */
export interface MissingKey {
  readonly request: Keying;
  readonly sibling: NonNullable<Keying["key"]>;
}

/** A marker that follows some messages of a history. */
export interface Anchor {
  /** The last messages of a role, or of `any`; the last `text`; the `first` user messages; or an `unkept` one that one request has. */
  readonly role: "user" | "assistant" | "user-or-assistant" | "any" | "text" | "first" | "unkept";
  /** What chooses the message. For an unkept one, the marker. */
  readonly at: Span;
  /** Where the marker is written. For an unkept message, where that is added. */
  readonly marker: Span;
  /** The role is read by a converter in another file, which has finished by the time of the marker. */
  readonly isConverted?: boolean;
  /** The function that writes the marker. */
  readonly writer: Span;
  /** The messages are seen to be in a format that gives tool results a role of their own. */
  readonly isToolRoleSeen: boolean;
}

/** What the layout of a known request does not tell about it. */
export interface Sending {
  readonly outlet: Outlet;
  /** A marker is written inside its loop, or by a hook that runs for each step. */
  readonly marksEachStep: boolean;
  /** The fields of classes that its history is read from. */
  readonly fields: readonly string[];
  /** The options that are visibly set, among those that the table knows as directives. */
  readonly directives: readonly string[];
}
