import type { Model } from "../../capabilities/table.js";
import type { Span } from "../../files/source.js";
import type { Send } from "./sends.js";

/** An id that a gate is run on. */
export interface Candidate {
  readonly spelling: string;
  /** Undefined where only the project's own list knows it. */
  readonly model: Model | undefined;
  /** The platform that spells ids this way, or for a project's own spelling its shape, such as `claude-v#-*`. */
  readonly style: string;
  /** What stands before the platform's id, with every region as one: `bedrock/<region>`. */
  readonly route: string;
  /** Where the project spells it, if it does. */
  readonly mention: Mention | undefined;
}

export interface Mention {
  /** Filled in when the runs are combined. */
  readonly at?: Span;
  /** `selects`: it is given as the model to use. `claims`: its row in a table says that it caches. */
  readonly role: "names" | "selects" | "claims";
}

export interface Outcome extends Candidate {
  /** `refused`: the model's name alone forces the marker off. `denied`: a test singles it out to that end. */
  readonly result: "passes" | "refused" | "denied";
  /** The code is seen to hand this very id to the gate. */
  readonly arrives: boolean;
  /** It fails only for a region or routing prefix, with which ids do get to the gate. */
  readonly isPrefixed: boolean;
}

export interface Effect {
  readonly kind: "marker" | "predicate" | "flag" | "list";
  readonly name: string;
  readonly at: Span;
  /** Only the longer TTL is at stake. */
  readonly isTtl?: boolean;
  /** It is a field of a table's rows, and so matters only if a marker's condition reads it. */
  readonly isField?: boolean;
}

/** A test on a model's name that decides whether markers are sent. */
export interface Gate {
  /** The list or test that a developer would change. */
  readonly at: Span;
  /** The name of that list, where it has one. */
  readonly list: string | undefined;
  readonly test: Span;
  /** What it controls: a marker, or a predicate, flag or list that names itself cache support. */
  readonly effect: Effect;
  /** What its names say that it is for. A list that is named for `models` alone may be all that is on offer. */
  readonly purpose: "caching" | "models" | "other";
  /** For each id that can reach it. Those that pass show which models and spellings it was written for. */
  readonly outcomes: readonly Outcome[];
}

/** A row of a per-model table with a flag for markers, which some row of that table has on. */
export interface ModelRow {
  readonly at: Span;
  readonly spelling: string;
  readonly model: Model;
  /** The field, or the table itself where its rows are lists of sections. */
  readonly flag: string;
  /** The name of the table. */
  readonly table: Span;
  /** `partly`: the row allows markers, but not on messages. */
  readonly state: "on" | "off" | "partly";
  /** It allows a marker among the tools in so many words. */
  readonly hasTools: boolean;
  /** A row that turns markers on: one for the same model, if there is any. */
  readonly sibling: { readonly at: Span; readonly isSameModel: boolean };
}

/** A test on the provider's name that keeps markers from the same models on other platforms. */
export interface ProviderGate {
  readonly at: Span;
  readonly effect: Effect;
  /** Each platform, where the project offers it, and one of the models there. */
  readonly leftOut: readonly { readonly name: string; readonly at: Span; readonly model: Model }[];
}

export interface UnknownModel {
  readonly id: string;
  readonly at: Span;
}

export interface GateSites {
  readonly gates: readonly Gate[];
  readonly providerGates: readonly ProviderGate[];
  readonly modelRows: readonly ModelRow[];
  /** Ids in gates and requests that look like a known vendor's, but which the table lacks. */
  readonly unknownModels: readonly UnknownModel[];
  readonly sends: readonly Send[];
  /** Each name for a marker that the project's code has, outside comments, and how often. */
  readonly markerNames: ReadonlyMap<string, number>;
}
