import { readFileSync } from "node:fs";
import { packageFile } from "../files/package.js";
import type { CitedFact } from "../findings/finding.js";
import { shippedLibraries } from "./libraries.js";
import type { Section } from "./types.js";

/** How code spells directives, and the structures that hold them. */
export interface MarkerConventions {
  /** From a key as code spells it to the table's key. */
  readonly spellings: Readonly<Record<string, string>>;
  /** The surface that a directive is meant for where no request is in sight. */
  readonly homes: Readonly<Record<string, string>>;
  /** The fields of a request that hold the prompt. */
  readonly sections: Readonly<Record<string, Section>>;
  /** Fields whose own fields count as the request's. */
  readonly envelopes: readonly string[];
  /** Fields that hold options by provider, for a framework that checks and trims markers itself. */
  readonly optionBags: readonly string[];
  /** In those fields: the markers that each provider reads, and the field that a major version stopped reading. */
  readonly bagKeys: CitedFact & {
    readonly providers: Readonly<Record<string, readonly string[]>>;
    /** The one package that reads a provider's options. */
    readonly packages: Readonly<Record<string, string>>;
    /** The providers whose package sends every marker, however many there are. */
    readonly untrimmed: readonly string[];
    /** The version from which another provider's package leaves out the markers beyond the limit. */
    readonly trimsFrom: CitedFact & { readonly provider: string; readonly package: string; readonly version: string };
    readonly renamed: { readonly package: string; readonly key: string; readonly major: number };
  };
  /** A Converse block is a union: it holds one of these, or a cache point. */
  readonly converseMembers: readonly string[];
  /** The values of `type` of the everyday blocks that can carry a marker. */
  readonly markableTypes: readonly string[];
  /** Fields that show an object to be a tool's definition. */
  readonly toolFields: readonly string[];
  /** By library name: the marker keys that it takes on a block or message of its own format. */
  readonly libraries: Readonly<Record<string, CitedFact & { readonly reads: readonly string[] }>>;
}

const stored = JSON.parse(readFileSync(packageFile("capabilities", "directives.json"), "utf8")) as MarkerConventions;

/** The shipped libraries add their own spellings. */
export const conventions: MarkerConventions = {
  ...stored,
  spellings: Object.fromEntries(
    [stored, ...shippedLibraries()].flatMap(({ spellings = {} }) => Object.entries(spellings)),
  ),
};
