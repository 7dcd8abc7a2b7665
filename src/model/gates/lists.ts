import type { Span } from "../../files/source.js";
import type { Machine } from "../../machine/machine.js";
import type { Value } from "../../machine/values.js";
import { choice, constant, FALSE, stringOf } from "../../machine/values.js";
import { pureMethod } from "../../machine/strings.js";
import type { Program } from "../../program/program.js";
import { anyName } from "../../analysis/collector.js";
import { seedOffsets } from "../../machine/entries.js";
import type { Control } from "./controls.js";
import { nameSpan } from "./controls.js";
import type { Catalogue } from "./catalogue.js";
import type { Names } from "./names.js";
import type { Effect } from "./site.js";
import type { ModelTable } from "./tables.js";
import { flagsOf } from "./tables.js";

const MOST_FILES = 12;

/**
 * Constants that name themselves the models with cache support, each as the most lenient test that it could serve:
 * an id passes if any entry matches any part of it. They stand in where the real test was not understood.
 */
export function listControls(m: Machine, names: Names, family: RegExp): Control[] {
  const { bindings, objects } = m.events;
  const fields = objects.flatMap(({ fields, writes }) =>
    [...writes].map(([name, moment]) => ({ name, moment, value: fields.get(name) })),
  );
  return [...bindings, ...fields].flatMap(({ name, moment, value }): Control[] => {
    if (moment.frame.fn || !value || !names.saysSupport(name)) return [];
    const list = m.force(value);
    const entries = list.kind === "list" ? list.items.map((entry) => m.force(entry.value)) : [];
    const isFixed = entries.every((entry) => entry.kind === "regex" || stringOf(entry) !== undefined);
    const isOfModels = entries.some((entry) =>
      family.test(entry.kind === "regex" ? entry.pattern : (stringOf(entry) ?? "")),
    );
    if (!isFixed || !isOfModels || usesOf(m.program, name).length < 2) return [];
    return [lenient(m, entries, { kind: "list", name, at: nameSpan(moment.at, name) })];
  });
}

/** The same for the rows that turn a caching flag on, in a table whose rows are for families of models. */
export function patternControls(
  m: Machine,
  tables: readonly ModelTable[],
  names: Names,
  catalogue: Catalogue,
): Control[] {
  return tables.flatMap(({ holder, rows }) => {
    if (!rows.some(({ key, spelling }) => key.kind === "regex" || catalogue.isPattern(spelling))) return [];
    const flags = new Set(rows.flatMap(({ settings }) => [...flagsOf(settings).keys()]));
    return [...flags]
      .filter((flag) => names.saysSupport(flag))
      .map((flag) => {
        const isOn = (value: Value | undefined): boolean => value?.kind === "constant" && value.value === true;
        const entries = rows.filter(({ settings }) => isOn(flagsOf(settings).get(flag)?.value)).map(({ key }) => key);
        return lenient(m, entries, { kind: "list", name: flag, at: holder.at, isField: true });
      });
  });
}

function lenient(m: Machine, entries: readonly Value[], effect: Effect): Control {
  const model = m.term("param", "model", [], effect.at);
  const value = entries.reduceRight((rest, entry) => {
    const test = matchOf(m, entry, model, effect.at);
    return choice(test, test, rest);
  }, FALSE);
  return [{ effect, conditions: [], value, reach: [] }];
}

function matchOf(m: Machine, entry: Value, model: Value, at: Span): Value {
  if (entry.kind !== "constant") return pureMethod(m, "test", entry, [model], at);
  const text = String(entry.value);
  if (/[\\^$(|]|\.[*+]/.test(text))
    return pureMethod(m, "test", { kind: "regex", pattern: text, flags: "i", at: entry.at ?? at }, [model], at);
  return pureMethod(m, "fnmatch", model, [constant(`*${text}*`, entry.at)], at);
}

/** Where a name is written, its definition included, outside comments and imports. */
export function usesOf(program: Program, name: string): Span[] {
  const pattern = new RegExp(`\\b${anyName([name])}\\b`, "g");
  return program
    .filesMentioning(name)
    .slice(0, MOST_FILES)
    .flatMap((path) => {
      const file = program.project.read(path);
      return file ? seedOffsets(file, [pattern]).map((start) => ({ file, start, end: start + name.length })) : [];
    });
}
