// What the project's own types say about a usage object.
import type { Span } from "../../files/source.js";
import type { TypeRef } from "../../ir/nodes.js";
import { foreignBases, lineage } from "../../machine/classes.js";
import type { Machine } from "../../machine/machine.js";
import { lookupDotted } from "../../machine/names.js";
import { alternatives, apiOf, typeOf } from "../../machine/types.js";
import type { Class, Typed, Value } from "../../machine/values.js";
import { isOp } from "../../machine/values.js";

export interface Declaration {
  /** The name of its type, where the project defines that. */
  readonly type: string | undefined;
  /** The declared fields, dotted where they nest. */
  readonly paths: readonly string[];
  /** The library type that the project's extends. */
  readonly foreign: string | undefined;
}

/** `expected` is the type of the place that the value is put in. */
export function declarationOf(
  m: Machine,
  value: Value,
  nests: (key: string) => boolean,
  expected?: Typed,
): Declaration {
  if (value.kind !== "term" && value.kind !== "object") return { type: undefined, paths: [], foreign: undefined };
  const { at } = value.made;
  const typed = typeOf(m, value) ?? expected;
  const fields = value.cls ? classFields(m, value.cls) : typed ? fieldsOfType(m, typed, at) : [];
  const paths = fields.flatMap(([key, inner]) => [
    key,
    ...(inner && nests(key) ? fieldsOfType(m, inner, at).map(([name]) => `${key}.${name}`) : []),
  ]);
  const type = fields.length > 0 ? (value.cls?.def.name ?? (typed && nameOf(typed.ref)) ?? "") : undefined;
  return { type, paths, foreign: typed && foreignBase(m, typed, at) };
}

export function nameOf(ref: TypeRef): string | undefined {
  if (ref.kind === "union") return ref.options.map(nameOf).find(Boolean);
  return ref.kind === "named" ? ref.name.split(".").at(-1) : undefined;
}

type DeclaredField = [key: string, type: Typed | undefined];

function classFields(m: Machine, cls: Class): DeclaredField[] {
  return [...lineage(m, cls)].flatMap(({ def, scope }) =>
    def.fields.map(({ name, type }): DeclaredField => [name, type && { ref: type, scope }]),
  );
}

/** The fields of every member of a type that the project defines. */
export function fieldsOfType(m: Machine, typed: Typed, at: Span, depth = 0): DeclaredField[] {
  if (depth > 3) return [];
  return alternatives(m, typed).flatMap(({ ref, scope }) => {
    if (ref.kind === "record") {
      const own = [...ref.fields].map(([key, type]): DeclaredField => [key, { ref: type, scope }]);
      return [...own, ...ref.bases.flatMap((base) => fieldsOfType(m, { ref: base, scope }, at, depth + 1))];
    }
    if (ref.kind !== "named") return [];
    const [query] = INFERRED.test(ref.name) ? ref.args : [];
    const [subject] = query?.kind === "named" && query.name === "typeof" ? query.args : [];
    const named = lookupDotted(m, scope, subject?.kind === "named" ? subject.name : ref.name, at);
    if (named && subject) return schemaKeys(m, named, 0).map((key): DeclaredField => [key, undefined]);
    return named?.kind === "class" ? classFields(m, named) : [];
  });
}

/** The types with which schema libraries turn a schema into a type. */
const INFERRED = /(^|\.)(infer|input|output|Static|InferOutput)$/;

/** The keys of a schema such as `z.object({ ... }).optional()`, dotted where they nest. */
function schemaKeys(m: Machine, given: Value, depth: number): string[] {
  const schema = m.force(given);
  if (!isOp(schema, "call") || depth > 6) return [];
  const [shape] = /^(\w*object|extend)$/i.test(schema.key) ? schema.args : [];
  const own = [...(shape?.kind === "object" ? shape.fields : [])].flatMap(([key, inner]) => [
    key,
    ...schemaKeys(m, inner, depth + 3).map((name) => `${key}.${name}`),
  ]);
  return [...own, ...(schema.receiver ? schemaKeys(m, schema.receiver, depth + 1) : [])];
}

function foreignBase(m: Machine, typed: Typed, at: Span): string | undefined {
  for (const { ref, scope } of alternatives(m, typed)) {
    for (const base of ref.kind === "record" ? ref.bases : []) {
      const named = base.kind === "named" ? lookupDotted(m, scope, base.name, at) : undefined;
      const api = named?.kind === "term" ? apiOf(m, named) : undefined;
      if (api?.includes(".")) return `${api}()`;
    }
  }
  return undefined;
}

/** Whether a class checks its fields' types when it is built. */
export function validates(m: Machine, cls: Class): boolean {
  return foreignBases(m, cls).some((base) => /^(pydantic|sqlmodel)\b/.test(apiOf(m, base) ?? ""));
}

/** Whether a declared type is a number that cannot be null. */
export function isPlainNumber(ref: TypeRef | undefined): boolean {
  return ref?.kind === "named" && ["int", "float", "number"].includes(ref.name);
}
