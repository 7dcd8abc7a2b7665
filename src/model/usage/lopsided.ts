// Records that are given a count of cache writes and no count of cache reads. Whoever copies the writes expects the
// source to cache, so this takes no known provider and no marker.
//   Usage(input_tokens=raw.input, output_tokens=raw.output, cache_write_tokens=raw.cache_write_tokens)
import type { Span } from "../../files/source.js";
import { stringIn } from "../../ir/access.js";
import { memo } from "../../program/memo.js";
import type { Type } from "../../program/types.js";
import type { FieldRef } from "./amount.js";
import type { Usage } from "./index.js";
import {
  type Figure,
  type Formula,
  type Holder,
  holdersIn,
  operandsOf,
  type Summary,
  type Write,
  type WrittenField,
} from "./summary.js";

export interface LopsidedRecord {
  readonly write: Write;
  /** The field that gets the cache writes. */
  readonly written: WrittenField;
  /** The field that is for the cache reads. */
  readonly path: string;
  /** Where other code fills or reads it. Undefined where only the record's type, or a constant in it, shows it. */
  readonly shownAt: Span | undefined;
}

export function lopsidedRecords(usage: Usage): LopsidedRecord[] {
  // Several runs may see one record, and a caller may complete it.
  const byPlace = new Map<object, { write: Write; summary: Summary }[]>();
  for (const summary of usage.summaries)
    for (const write of summary.writes) if (!write.target) memo(byPlace, write.at, () => []).push({ write, summary });
  return [...byPlace.values()].flatMap((runs) => {
    if (runs.some(({ write, summary }) => !summary.isComplete || mayHaveReads(usage, write))) return [];
    for (const { write } of runs) {
      const written = writtenField(usage, write);
      const room = written && roomFor(usage, write, written);
      if (room && !isFilledLater(usage, write, room.path)) return [{ write, written, ...room }];
    }
    return [];
  });
}

/** A short name such as `cached` is a count here, since it stands beside others. */
function isFor({ known: { hints } }: Usage, role: "input" | "read" | "written", path: string): boolean {
  return (hints.looseRoleOf(path) ?? hints.looseRoleOf(path.slice(path.lastIndexOf(".") + 1))) === role;
}

function takes(usage: Usage, role: "input" | "read" | "written", { formula }: WrittenField): boolean {
  return operandsOf(formula).some(({ path }) => isFor(usage, role, path));
}

function writtenField(usage: Usage, { fields }: Write): WrittenField | undefined {
  const isCopy = (it: WrittenField): boolean =>
    takes(usage, "written", it) && (isFor(usage, "written", it.path) || it.formula.kind === "field");
  return fields.some((it) => isFor(usage, "input", it.path) && takes(usage, "input", it))
    ? fields.find(isCopy)
    : undefined;
}

/** The reads may be there under any name, or in an object that goes in whole. A price or a gross count does not keep them. */
function mayHaveReads(usage: Usage, { fields, isPartial, wholes, made }: Write): boolean {
  const entries = made?.kind === "object" ? made.entries : made?.kind === "call" ? made.keywords : [];
  // A count that an earlier record lacks comes to a constant too, and is that record's mistake.
  const isComputed = (path: string): boolean =>
    entries.some((it) => it.kind === "entry" && stringIn(it.key) === path && it.value.kind !== "literal");
  const isBlank = ({ formula, path }: WrittenField): boolean =>
    formula.kind === "constant" && !formula.value && !isComputed(path);
  const keeps = (it: WrittenField): boolean =>
    isFor(usage, "read", it.path) ? !isBlank(it) : takes(usage, "read", it) && !takes(usage, "input", it);
  return isPartial || wholes.length > 0 || fields.some(keeps);
}

function roomFor(
  usage: Usage,
  write: Write,
  written: WrittenField,
): Pick<LopsidedRecord, "path" | "shownAt"> | undefined {
  const { records, summaries, known } = usage;
  const outer = (path: string): string => path.slice(0, path.lastIndexOf(".") + 1);
  const isRoom = (path: string): boolean => isFor(usage, "read", path) && outer(path) === outer(written.path);
  const filled = records
    .siblingsOf(write)
    .filter(({ at }) => known.facts.bearsOn(at, write.at))
    .flatMap(({ fields }) => fields)
    .find((it) => isRoom(it.path) && operandsOf(it.formula).length > 0);
  if (filled) return { path: filled.path, shownAt: filled.at };
  const own = [...write.fields.map(({ path }) => path), ...declaredBeside(usage, write, written.path)].find(isRoom);
  if (own !== undefined) return { path: own, shownAt: undefined };
  // A reader that may be handed only this record.
  const isItsReader = (holder: Holder): boolean => {
    const writers = holder.reads.some(({ path }) => isRoom(path)) ? records.writersOf(holder) : [];
    return writers.length > 0 && writers.every(({ at }) => at === write.at);
  };
  const read = summaries
    .flatMap(({ holders }) => holders.filter(isItsReader))
    .flatMap(({ reads }) => reads)
    .find(({ path }) => isRoom(path));
  return read && { path: read.path, shownAt: read.at };
}

/** The paths that the record's types declare in the object that has this one. */
function declaredBeside({ records, known }: Usage, write: Write, path: string): string[] {
  const { types } = known.facts;
  const steps = path.split(".").slice(0, -1);
  const into = (outer: readonly Type[], step: string): Type[] =>
    outer.flatMap((type) => {
      const annotation = types.fields(type).get(step);
      return annotation ? types.resolve(annotation) : [];
    });
  return steps
    .reduce(into, records.typesOf(write))
    .flatMap((type) => [...types.fields(type).keys()].map((name) => [...steps, name].join(".")));
}

/** Some code stores the reads alone into a record of this kind, as for a later event of a stream. */
function isFilledLater(usage: Usage, write: Write, path: string): boolean {
  return usage.records
    .siblingsOf(write)
    .some(
      ({ target, fields }) =>
        target !== undefined &&
        fields.some((it) => it.path === path && holdersIn(it.formula).length > 0) &&
        !fields.some((it) => isFor(usage, "written", it.path)),
    );
}

export interface LopsidedShare extends Readonly<Record<"input" | "read" | "written", FieldRef>> {
  readonly figure: Figure;
  /** Where the writes are added. */
  readonly sum: Span;
}

/** `usage.cache_read / (usage.input + usage.cache_write)`, with all three counts from one object. */
export function lopsidedShares(usage: Usage): LopsidedShare[] {
  const subtracts = (it: Formula): boolean =>
    operandsOf(it).length > 0 &&
    (it.kind === "choice"
      ? [it.then, it.otherwise].some(subtracts)
      : it.kind === "operation" && (!["+", "max"].includes(it.op) || it.args.some(subtracts)));
  return usage.summaries.flatMap(({ figures }) =>
    figures.flatMap((figure) => {
      const { use, against, formula } = figure;
      const [read, ...others] = use === "divisor" && against ? operandsOf(against) : [];
      if (!read || ![read, ...others].every(({ path }) => isFor(usage, "read", path))) return [];
      const terms = operandsOf(formula);
      const [input, written] = (["input", "written"] as const).map((role) =>
        terms.find(({ holder, path }) => holder === read.holder && isFor(usage, role, path)),
      );
      const isWhole = terms.every(({ path }) => isFor(usage, "input", path) || isFor(usage, "written", path));
      const sum = input && written && isWhole && !subtracts(formula) && sumWith(formula, written);
      return sum ? [{ figure, sum, input, read, written }] : [];
    }),
  );
}

function sumWith(formula: Formula, term: FieldRef): Span | undefined {
  const parts =
    formula.kind === "choice" ? [formula.then, formula.otherwise] : formula.kind === "operation" ? formula.args : [];
  const part = parts.find((it) => operandsOf(it).some((operand) => operand === term));
  return part && (sumWith(part, term) ?? (formula.kind === "operation" && formula.op === "+" ? formula.at : undefined));
}
