// A conversation is cached where each request is a prefix of the next. These are the ways in which a program breaks that.
import type { Span } from "../../files/source.js";
import type { Doubt, Step } from "../../findings/finding.js";
import type { Target } from "../prompts/request.js";

/** The place from which a conversation's requests leave. */
export interface Outlet {
  readonly at: Span;
  /** A library's `call`, or a framework's `hook`. A `named hook` has a hook's name, in a module with no such library. */
  readonly kind: "call" | "hook" | "named hook";
  /** For a hook: the call that it is handed to, where that is visible. */
  readonly request: Span | undefined;
  readonly target: Target | undefined;
  /** It is an object with a model and messages, and nothing else shows that it is sent: it may be a record or a reply. */
  readonly mayBeRecord?: boolean;
  readonly hasTools: boolean;
  /** It runs for each step of an agent loop. */
  readonly inLoop: boolean;
  /** A library builds a whole tool loop on what it is given here. */
  readonly runsSteps: boolean;
  /** A marker is written inside its loop, or by a hook that runs for each step. */
  readonly marksEachStep?: boolean;
  /** The run writes a marker on one of the messages that it sends, other than a system message. */
  readonly marksHistory?: boolean;
  /** The run writes a marker before it enters that loop. */
  readonly marksBefore?: boolean;
  /** The options that are visibly set, among those that the table knows as directives. */
  readonly directives?: readonly string[];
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
  /** The function that holds the change. Its cuts are stages of one trimming. */
  readonly within: Span;
  /** How many of the newest messages are left alone, or the budget of a `fit`. A `turn` is the newest, or all since the last of a role. */
  readonly kept: number | "turn" | undefined;
  /** `rare`: it waits for a threshold, a command or an error, and its result is kept. */
  readonly cadence: "every-turn" | "rare" | "unknown";
  /** The requests that the changed messages reach. */
  readonly requests: readonly Span[];
  /** The run that shows it also sends the messages, or hands them on to be sent. */
  readonly isSent: boolean;
  /** It does so from a loop that grows them. */
  readonly inLoop: boolean;
  /** It stands before that loop, so the steps of the loop only add to what it leaves. */
  readonly isBeforeLoop: boolean;
  /** How many calls below the run's entry point it stands. More callers show more of when it happens. */
  readonly depth: number;
  readonly doubts: readonly Doubt[];
}

/** What makes a value differ between the steps of a conversation. */
export interface Driver {
  /** It can change on any `step`, or only `once`, as a flag that is never lowered or a count that passes a mark does. */
  readonly pace: "step" | "once";
  readonly source: Step;
  readonly doubts: readonly Doubt[];
}

/** A part of the prefix that one place builds differently from step to step. */
export interface Switch extends Driver {
  /** `tools`, `system`, or the name of a request parameter. */
  readonly what: string;
  readonly at: Span;
  readonly outlet: Outlet;
}

/** A second request that sends a conversation's history behind another prefix. */
export interface Fork {
  /** What differs first. `flattened`: the history is printed into one message. */
  readonly what: "tools" | "system" | "flattened";
  readonly main: Outlet;
  readonly side: Span;
  /** Both requests are seen to go to one model. */
  readonly isSameModel: boolean;
  /** The side request is sent only after an error, or once a loop has run out of steps. */
  readonly isFallback: boolean;
}

/** A routing key that differs between the requests of one conversation. */
export interface UnstableKey {
  /** As written, and on the wire. */
  readonly name: string;
  readonly directive: string;
  readonly at: Span;
  readonly cause: "clock" | "random" | "counter" | "history" | "newest";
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

/** A marker that follows some messages of a history. */
export interface Anchor {
  /** The last messages of a role, or of `any`; the `first` user messages; or an `unkept` one that one request has. */
  readonly role: "user" | "assistant" | "user-or-assistant" | "any" | "first" | "unkept";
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
  /** The requests that the marked messages reach. */
  readonly requests: readonly Span[];
}
