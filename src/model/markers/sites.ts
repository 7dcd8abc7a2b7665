import type { Model, Position, Section, Surface } from "../../capabilities/table.js";
import type { Span } from "../../files/source.js";
import type { CitedFact, Doubt, Link, Step } from "../../findings/finding.js";
import { memo } from "../../program/memo.js";
import type { Recipients } from "../gates/recipients.js";

export interface MarkerSites {
  readonly directives: readonly DirectiveUse[];
  readonly markedPrompts: readonly MarkedPrompt[];
  readonly strayOptions: readonly StrayOption[];
  readonly markerLosses: readonly MarkerLoss[];
  readonly unmarkedTwins: readonly UnmarkedTwin[];
}

/** Where a directive goes. */
export interface Destination {
  readonly surface: Surface;
  /** The request that it was followed to. Without one, the surface is the one that its key belongs to. */
  readonly request: Span | undefined;
  /** The request names the surface, and the code itself writes that surface's wire format. */
  readonly isDirect: boolean;
  /** All the models that the request can name; empty where they are not known. */
  readonly models: readonly Model[];
  /** For a library with a message format of its own: the marker keys that it takes. */
  readonly translator: (CitedFact & { readonly name: string; readonly reads: readonly string[] }) | undefined;
}

/** A fixed value that a directive, or one of its fields, can have. */
export interface Setting {
  /** Empty for the directive's whole value. */
  readonly field: string;
  readonly value: string | number | boolean;
  readonly at: Span;
  /** Only a declared type offers it. */
  readonly isOffered?: boolean;
}

/** One directive at one position of a request. */
export interface DirectiveUse {
  readonly at: Span;
  /** The table's key, and the key as the code spells it. */
  readonly key: string;
  readonly spelling: string;
  readonly destination: Destination;
  /** Undefined where the code does not show what holds it. */
  readonly position: Position | undefined;
  /** The code that gives it that position. */
  readonly placed: Span;
  /** Why no run is known to have it there. */
  readonly unproved: string | undefined;
  /** It stands among a framework's options by provider. */
  readonly isInOptions: boolean;
  /** What decides whether it is sent: nothing, a setting that is named for caching, or a test that was not understood. */
  readonly guard: "none" | "switch" | "unknown";
  /** The other surfaces that the same request can go to. */
  readonly otherHosts: readonly Surface[];
  readonly settings: readonly Setting[];
  /** The fields of its value, where all are known. */
  readonly fields: readonly string[] | undefined;
  /** For a string: the least number of characters that it has. */
  readonly length: number;
  /** The parameters that the table lists as conflicting and that can be sent with it. */
  readonly companions: readonly Companion[];
  /** Set where the model is open, and some models would refuse it. */
  readonly recipients: Recipients | undefined;
}

export interface Companion {
  readonly key: string;
  readonly at: Span;
  /** `always` with the directive; `computed` by this code when it has one; or only `passed` on from a caller. */
  readonly presence: "always" | "computed" | "passed";
}

/** The markers of one kind that leave together in a witness run, in the order of the prefix. */
export interface MarkedPrompt {
  readonly key: string;
  readonly destination: Destination;
  readonly markers: readonly SentMarker[];
  /** A conversation that outlives the request. */
  readonly history: Span | undefined;
  /** The run took some setting to be on. */
  readonly isByOption: boolean;
  readonly doubts: readonly Doubt[];
}

export interface SentMarker {
  /** The code that puts it there, and the line that leads to that code and to none of the other markers. */
  readonly at: Span;
  readonly site: Span;
  /** The same for the markers that one piece of code places through the same calls. */
  readonly origin: string;
  /** Grows with the time at which it was placed. */
  readonly order: number;
  /** The loop in whose other passes more of them are placed. */
  readonly loop: Span | undefined;
  /** How many requests had been sent when it was placed. */
  readonly round: number;
  readonly section: Section | "request" | undefined;
  readonly blockType: string | undefined;
  /** As the code spells it; `default` for none, `option` where a setting gives it, or `unknown`. */
  readonly ttl: string;
  /** It takes one of the provider's slots: no library drops it where there are too many. */
  readonly isCounted: boolean;
  /** It is there only because the run took a list of blocks to be long. */
  readonly isExtraBlock: boolean;
}

/** A marker in a framework's options that no provider reads. */
export interface StrayOption {
  readonly at: Span;
  /** Its path as it is, and as it should be. */
  readonly written: string;
  readonly wanted: string;
}

export interface MarkerLoss {
  /**
   * Marked blocks are `joined` into a string or `rebuilt` without it; a `ttl` is not copied; content that is a `string`
   * or a `list` gets none; a marked copy is `unused`.
   */
  readonly kind: "joined" | "rebuilt" | "ttl" | "string" | "list" | "unused";
  readonly subject?: "block" | "message" | "tool";
  readonly key: string;
  /** The field that is not copied, where that is not the key itself. */
  readonly spelling?: string;
  readonly at: Span;
  readonly steps: readonly Step[];
  readonly destination: Destination;
  readonly doubts: readonly Doubt[];
}

/** A request with no marker, beside a function that takes the same prompt and marks it. */
export interface UnmarkedTwin {
  readonly at: Span;
  /** The other function, and its marker. */
  readonly name: string;
  readonly marker: Span;
  readonly surface: Surface;
}

/** Identifies a place across runs. */
export function placeOf({ file, start, end }: Span): string {
  return `${start}:${end}:${file.path}`;
}

/** Identifies a loss across runs. One object can lose both its own marker and that of its only block. */
export function identityOf({ at, subject }: Pick<MarkerLoss, "at" | "subject">): string {
  return `${subject}:${placeOf(at)}`;
}

export function groupBy<Item, Key>(items: Iterable<Item>, keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) memo(groups, keyOf(item), () => []).push(item);
  return groups;
}

/** A link that nothing proves, where there are words for what is not known. */
export function assumed(link: Link, at: Span, text: string | false | undefined): Doubt[] {
  return text ? [{ link, strength: "assumed", at, text }] : [];
}
