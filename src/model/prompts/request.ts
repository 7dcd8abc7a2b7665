import type { Model, Section, Surface } from "../../capabilities/table.js";
import type { Span } from "../../files/source.js";
import type { Doubt, Step, Wrap } from "../../findings/finding.js";
import type { Phase } from "../../machine/values.js";
import { finderBy, finderByFile } from "../by-place.js";

/** Where a request goes, as far as the code shows. */
export interface Target {
  /** Its name in capabilities/libraries; empty where no request is in sight. */
  readonly library: string;
  /** The wire format that the code itself writes; undefined where a framework translates. */
  readonly format: string | undefined;
  readonly surface: Surface | undefined;
  /** The model ids that the code spells, defaults included, and those of them that the table knows. */
  readonly ids: readonly string[];
  readonly models: readonly Model[];
  /** It can be no model but those. */
  readonly isModelFixed: boolean;
  /** The platform of the client, where it is given no address. */
  readonly client?: string | undefined;
  /** The client is given an address; the texts that it may be; and whether it may also be unset. */
  readonly hasAddress?: boolean;
  readonly addresses?: readonly string[];
  readonly mayLackAddress?: boolean;
  /** The code chooses among the clients or adapters of several platforms, and the rest describes one of them. */
  readonly hasOtherPlatforms?: boolean;
}

export const NO_TARGET: Target = {
  library: "",
  format: undefined,
  surface: undefined,
  ids: [],
  models: [],
  isModelFixed: false,
};

/** It caches only up to a marker. */
export function needsMarkers({ models, surface }: Target): boolean {
  return models.length > 0
    ? models.every(({ caching }) => caching?.value === "markers")
    : surface?.mode?.value === "opt-in";
}

/** How often a part changes. `unknown` is never taken for volatile. */
export type Rate = "constant" | "process" | "day" | "conversation" | "turn" | "unknown";

export type Cause =
  | "clock"
  | "random"
  | "signature"
  | "counter"
  | "retrieval"
  | "recent"
  | "memory"
  | "progress"
  | "set"
  | "listing"
  | "race"
  | "shuffle";

/** Why a part differs between requests. */
export interface Change {
  readonly cause: Cause;
  /** For a clock: the finest unit that is printed, such as `second`. */
  readonly unit: string | undefined;
  readonly source: Span;
  /** Where a helper reads the clock or draws the value, if the source is a call of that helper. */
  readonly read?: Span | undefined;
  /** From the source to the prompt. */
  readonly steps: readonly Step[];
  /** For an order: where the collection is made. */
  readonly made: Span | undefined;
  /** The calls through which the run reached the source, innermost first. */
  readonly callers: readonly Span[];
  /** Fixed text that follows it in its own branch, where the parts give the size of a larger branch. */
  readonly tokensInArm: number;
  readonly doubts: readonly Doubt[];
  readonly fix?: Wrap;
}

export interface Part {
  readonly section: Section;
  /** `system`, `user`, `assistant`, `tool`, or empty where unknown. */
  readonly role: string;
  /** Parts with the same number lie in one content block, and likewise for messages. */
  readonly block: number;
  readonly message: number;
  /**
   * `text` is fixed; `value` is computed; `history` is any number of earlier messages; a `marker` follows what it
   * marks; `order` stands before parts whose order varies.
   */
  readonly kind: "text" | "value" | "history" | "marker" | "order";
  readonly at: Span;
  /** The text itself, a marker's key, or the name of a value. */
  readonly text: string;
  /** Estimated; 0 where the size is unknown. */
  readonly tokens: number;
  readonly rate: Rate;
  readonly change: Change | undefined;
  /** It comes from a parameter of the entry point, so it may differ with each call. */
  readonly isInput: boolean;
  /** For an unknown value in the system prompt: how long the things that it is made from last. */
  readonly lifetime?: Phase | undefined;
  /** It is in a new list of messages, which stands in place of an earlier history and not before one. */
  readonly opens?: boolean | undefined;
  /** It is there only under some condition. */
  readonly isOptional: boolean;
  /** It stands for many parts, made by a loop. */
  readonly isRepeated: boolean;
}

/** A prompt in wire order, from a known call or from a slot that holds part of one. */
export interface Request {
  readonly at: Span;
  /**
   * A `call` sends it; a `body` is an object shaped like a request; a `slot` is a system message or a tool list that
   * no request in sight holds; a `builder` is a text or list that only a name says is part of a prompt.
   */
  readonly kind: "call" | "body" | "slot" | "builder";
  readonly target: Target;
  readonly parts: readonly Part[];
  /** What follows the parts: nothing, the turns of a conversation, or what the code does not show. */
  readonly continuation: "none" | "conversation" | "unknown";
  /** It is sent from a loop whose history grows, or by a library that runs one. */
  readonly inLoop: boolean;
  /** A request-level option asks for a marker: top-level `cache_control`, a middleware, a model setting. */
  readonly automaticMarker: Span | undefined;
  /** A marker that flow says may go with it, where the run saw none. Looked for only if a part changes. */
  readonly farMarker?: Span | undefined;
  /** Unknown options are spread into it, or part of its prompt comes from code that was not seen. */
  readonly isOpen: boolean;
  /** The code runs again: it stands in a function or loop, not just once at the top of a script. */
  readonly recurs: boolean;
  /** How many calls below the run's entry point it stands. More callers show more. */
  readonly distance: number;
  /** The run used up its steps before it had followed all of the tools and the system prompt. */
  readonly isCutShort?: boolean;
}

/** One for each calling context. */
export const requestsAt = finderBy(({ at }: Request) => at);

export function isMarked({ parts, automaticMarker }: Request): boolean {
  return automaticMarker !== undefined || parts.some(({ kind }) => kind === "marker");
}

export function markersOf({ parts, automaticMarker }: Request): Span[] {
  return [
    ...parts.flatMap(({ kind, at }) => (kind === "marker" ? at : [])),
    ...(automaticMarker ? [automaticMarker] : []),
  ];
}

export const requestsInFile = finderByFile(({ at }: Request) => [at]);

/** The requests with a part whose change is read or made in a file. */
export const requestsChangedIn = finderByFile(({ parts }: Request) =>
  parts.flatMap(({ change }) => (change ? [change.source, change.made] : [])),
);

export function isSamePlace(one: Span | undefined, other: Span | undefined): boolean {
  return one?.file === other?.file && one?.start === other?.start;
}
