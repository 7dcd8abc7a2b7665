// Reads capabilities/usage.json: the shapes in which providers and libraries report token counts.
import { readFileSync } from "node:fs";
import { packageFile } from "../files/package.js";
import type { Source } from "./document.js";
import { FactReader } from "./facts.js";
import type { Role } from "./hints.js";
import type { Fact, Surface, Table, UsageField, UsageStep } from "./types.js";
import { readUsage } from "./usage.js";

type Versions = Readonly<Record<string, string>>;

/** The stream event with the first counts, one that repeats them, and one that alone has them. */
export type StreamEvent = "start" | "delta" | "end";

interface ShapeDocument {
  readonly id: string;
  /** A surface of the provider table, which has the fields; or else `name`, `fields` and their `source`. */
  readonly surface?: string;
  readonly name?: string;
  readonly fields?: Readonly<Record<string, string>>;
  readonly source?: string;
  /** A pattern for the library names of values that have this shape. */
  readonly api?: string;
  /** Fields that no other format has, alone or as `a and b`. */
  readonly telling?: readonly string[];
  /** The fields under which the library keeps it, and the types that it is built as. */
  readonly holders?: readonly string[];
  readonly types?: readonly string[];
  /** Its other fields tell it too, in a project that depends on this package. */
  readonly package?: string;
  readonly events?: Readonly<Partial<Record<StreamEvent, string>>>;
  /** Other fields of the response that holds it, which tell the format where its own fields do not. */
  readonly beside?: readonly string[];
  /** What a response in this format is built with: a `key`, a constant `=value`, or `a and b`. */
  readonly envelope?: readonly string[];
  /** How the address of its HTTP endpoint ends. */
  readonly endpoint?: string;
  /** A pattern for the library names of clients that ask for caching by themselves. */
  readonly marksItself?: string;
  /** The library adds no fields to the listed ones. */
  readonly isClosed?: boolean;
  /** In Python it is a dict, which lacks an optional key where a model has `None`. */
  readonly isPlainData?: boolean;
  /** A pattern for the library names under which it is such a dict, where it is a model otherwise. */
  readonly plainDataIn?: string;
  readonly versions?: { readonly package: string; readonly from: string; readonly below?: string };
  /** Before these versions, the input count is not known to hold the writes, or any cached tokens. */
  readonly countsWritesFrom?: Versions;
  readonly countsCacheFrom?: Versions;
  /** The input count follows the provider package that is installed. */
  readonly exclusiveWith?: readonly string[];
  readonly inclusiveWith?: readonly string[];
  /** By the fields that lead to them: counts that earlier versions kept outside the usage object. */
  readonly gone?: Readonly<Record<string, readonly string[]>>;
  /** The library's function that prices counts, and its keywords for the input count and for the cached tokens. */
  readonly pricer?: { readonly call: string; readonly input: string; readonly cached: readonly string[] };
  /** The class of stream chunks whose counts the library adds up. */
  readonly summedIn?: string;
  /** A required field that compatible servers leave out. */
  readonly omitted?: { readonly field: string; readonly source: string };
  /** A pattern for the fields that real responses have lacked: any, a stream's events, or another vendor's. */
  readonly seenMissing?: {
    readonly fields: string;
    readonly on: "any" | "stream" | "other server";
    readonly source: string;
  };
  /** A field that some Python packages set to 0 when they fill others. */
  readonly zeroed?: { readonly field: string; readonly by: readonly string[]; readonly instead: readonly string[] };
}

/** The calls by which a record leaves the program or is copied: a pattern for library names, and methods of any object. */
export type Outlets = Readonly<
  Record<"serialisers" | "copies" | "routes", { readonly apis: string; readonly methods: readonly string[] }>
>;

interface UsageDocument {
  readonly sources: Readonly<Record<string, Source>>;
  readonly followsProvider: { readonly api: string };
  readonly hitsNeed: { readonly surfaces: Readonly<Record<string, string>> };
  readonly outlets: Outlets;
  readonly shapes: readonly ShapeDocument[];
}

export interface ShapeField {
  /** Dotted, from the usage object. */
  readonly path: string;
  readonly role: Role;
  readonly steps: readonly UsageStep[];
  readonly fact: Fact<UsageField>;
}

/** One way to report token counts. */
export interface UsageShape extends Omit<ShapeDocument, "fields" | "surface"> {
  readonly name: string;
  readonly surface: Surface | undefined;
  readonly fields: readonly ShapeField[];
  /** Its input count holds the cached tokens too. */
  readonly isInclusive: boolean;
  readonly omission: Fact<true> | undefined;
  readonly zeroing: Fact<true> | undefined;
}

/** The steps that lead to a usage object, as opposed to those inside it. */
const CARRIERS = /^(usage|usageMetadata)$/;

let shipped: UsageDocument | undefined;

export class UsageShapes {
  readonly all: readonly UsageShape[];
  /** Matches the library names of frameworks whose input count means what their provider's does. */
  readonly followsProvider: RegExp;
  /** By surface: what a request must name before hits can be expected there. */
  readonly hitsNeed: ReadonlyMap<string, RegExp>;
  readonly outlets: Outlets;
  private readonly served = new Map<Surface, UsageShape>();

  constructor(private readonly table: Table) {
    const path = packageFile("capabilities", "usage.json");
    const document = (shipped ??= JSON.parse(readFileSync(path, "utf8")) as UsageDocument);
    const reader = new FactReader(table.asOf, document.sources);
    this.all = document.shapes.map((shape) => readShape(shape, table, reader));
    this.followsProvider = new RegExp(document.followsProvider.api);
    this.outlets = document.outlets;
    this.hitsNeed = new Map(Object.entries(document.hitsNeed.surfaces).map(([id, it]) => [id, new RegExp(it)]));
  }

  /** The shape of a surface's format, with that surface's own fields. Undefined where it reports no counts. */
  on(surface: Surface): UsageShape | undefined {
    const base = this.all.find((shape) => shape.surface?.format === surface.format);
    if (!base || base.surface === surface) return base;
    const fields = fieldsOf(surface);
    if (fields.length > 0 && !this.served.has(surface)) {
      this.served.set(surface, { ...base, name: surface.name, surface, fields });
    }
    return this.served.get(surface);
  }

  /** The same format as other providers speak it, with fields of their own. */
  dialectsOf({ surface }: UsageShape): UsageShape[] {
    return this.table.surfaces().flatMap((other) => (other.format === surface?.format && this.on(other)) || []);
  }
}

function readShape(document: ShapeDocument, table: Table, reader: FactReader): UsageShape {
  const surface = document.surface === undefined ? undefined : table.surface(document.surface);
  const { name = surface?.name ?? document.id, source = "", fields: value = {}, omitted, zeroed } = document;
  const fields = surface
    ? fieldsOf(surface)
    : readUsage(name, { usage: { response: { value, source } } }, reader).map((fact) =>
        fieldOf(fact, fact.value.path, 0),
      );
  const fact = (from: string, text: string): Fact<true> | undefined =>
    reader.one({ value: true as const, source: from }, () => text);
  const zeroing =
    zeroed && `${zeroed.by.join(" and ")} set ${zeroed.field} to 0 when they fill ${zeroed.instead.join(" and ")}`;
  return {
    ...document,
    name,
    surface,
    fields,
    isInclusive: fields.some(({ role, fact }) => role === "input" && fact.value.buckets.includes("read")),
    omission: omitted && fact(omitted.source, `servers that imitate the ${name} may leave out ${omitted.field}`),
    zeroing: zeroing === undefined ? undefined : fact(source, zeroing),
  };
}

/** A surface's counters, in the spellings of both languages. */
function fieldsOf(surface: Surface): ShapeField[] {
  return surface.usage.flatMap((fact) => {
    const { path, pythonPath } = fact.value;
    const start = path.findIndex((step) => CARRIERS.test(step)) + 1;
    const spellings = path.join() === pythonPath.join() ? [path] : [path, pythonPath];
    return start > 0 ? spellings.map((spelling) => fieldOf(fact, spelling, start)) : [];
  });
}

function fieldOf(fact: Fact<UsageField>, path: readonly string[], start: number): ShapeField {
  const { buckets, steps } = fact.value;
  const dotted = path.slice(start).join(".");
  const isRemainder = /miss|nocache/i.test(dotted);
  const [first = "uncached"] = buckets;
  const role = first !== "uncached" || isRemainder ? first : buckets.includes("output") ? "total" : "input";
  return { path: dotted, role, steps: steps.slice(start), fact };
}
