import type { Model, Position, Surface } from "../../capabilities/table.js";
import type { Span } from "../../files/source.js";
import type { CitedFact, Step } from "../../findings/finding.js";
import type { Audience } from "../gates/audience.js";

export interface MarkerSites {
  readonly directives: readonly DirectiveUse[];
  readonly markerTallies: readonly Tally[];
  readonly ttlRises: readonly TtlRise[];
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
}

/**
 * A directive has a position `always`, on its path; `sometimes`, for input that the code itself provides for; or
 * `perhaps`, where an unknown test or a later removal may keep it from there.
 */
export type Frequency = "always" | "sometimes" | "perhaps";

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
  readonly frequency: Frequency;
  /** No test that was not understood decides whether it is sent. */
  readonly isAlwaysSent: boolean;
  /** The same, but for switches that turn caching on as a whole. */
  readonly isSentWhenOn: boolean;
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
  readonly audience: Audience | undefined;
}

export interface Companion {
  readonly key: string;
  readonly at: Span;
  /** `always` with the directive; `computed` by this code when it has one; or only `passed` on from a caller. */
  readonly presence: "always" | "computed" | "passed";
}

/** How many markers one request can hold. */
export interface Tally {
  /** `sum`: a known number. `each`: one per element of a list of any length. `pile`: more with every request. */
  readonly kind: "sum" | "each" | "pile";
  readonly count: number;
  readonly key: string;
  readonly destination: Destination;
  readonly at: Span;
  readonly steps: readonly Step[];
  /** It holds only if a history that is kept is given for this parameter. */
  readonly parameter?: Span | undefined;
  /** What may keep the number down after all. */
  readonly doubt: string | undefined;
}

/** A marker with a longer TTL than one before it. */
export interface TtlRise {
  readonly destination: Destination;
  readonly earlier: { readonly at: Span; readonly ttl: string };
  readonly later: { readonly at: Span; readonly ttl: string };
  /** It is so in every request that has the earlier marker, and not only for some choice of options. */
  readonly isSure: boolean;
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
   * or a `list` gets none; a marked copy is `unused`; an `option` that asks for caching is not copied.
   */
  readonly kind: "joined" | "rebuilt" | "ttl" | "string" | "list" | "unused" | "option";
  readonly subject?: "block" | "message" | "tool";
  readonly key: string;
  /** The field that is not copied, where that is not the key itself. */
  readonly spelling?: string;
  readonly at: Span;
  readonly steps: readonly Step[];
  readonly destination: Destination;
  /** The code shows that what is lost can be there. */
  readonly isSure: boolean;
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

export function encloses(outer: Span, inner: Span): boolean {
  return outer.file === inner.file && outer.start <= inner.start && inner.end <= outer.end;
}
