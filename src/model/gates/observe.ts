import type { Context, Run } from "../../analysis/collector.js";
import { leaves } from "../../machine/cases.js";
import type { Value } from "../../machine/values.js";
import { stringOf, TRUE } from "../../machine/values.js";
import { removesMarkers } from "../markers/detection.js";
import { keyOf } from "./arrivals.js";
import type { Catalogue } from "./catalogue.js";
import type { Control } from "./controls.js";
import { MARKING_HELPER, markerControl, namedControls, removalControls, ttlControl } from "./controls.js";
import type { SeenGate } from "./gate.js";
import { gateOf } from "./gate.js";
import { listControls, patternControls } from "./lists.js";
import { modelTestsIn } from "./model-tests.js";
import type { Names } from "./names.js";
import type { VendorTest } from "./providers.js";
import { vendorTestOf } from "./providers.js";
import { rowsOf, toolRowsOf } from "./rows.js";
import type { ModelRow, UnknownModel } from "./site.js";
import { tablesIn } from "./tables.js";

/** What one run shows of gates. */
export interface SeenGates {
  readonly gates: SeenGate[];
  readonly rows: ModelRow[];
  readonly vendorTest: VendorTest | undefined;
  /** Identifiers in the conditions of markers. A table's flag matters only if it is one of them. */
  readonly guards: Set<string>;
  /** The places of the literals that some real test was seen to use. */
  readonly tested: Set<string>;
  readonly unknownModels: UnknownModel[];
}

export function observe(run: Run, context: Context, catalogue: Catalogue, names: Names): SeenGates {
  const { m } = run;
  const markers = markerControl(m, names);
  const controls = [markers];
  if (run.distance <= 1) controls.push(ttlControl(m), ...namedControls(m, names), ...removalControls(m, names));
  const tables = run.distance === 0 ? tablesIn(run, (text) => catalogue.namesModel(text)) : [];
  if (!run.fn)
    controls.push(...listControls(m, names, catalogue.family), ...patternControls(m, tables, names, catalogue));
  const seen: SeenGates = {
    gates: [],
    rows: rowsOf(tables, context, catalogue, names),
    vendorTest: vendorTestOf(run, markers, catalogue),
    guards: new Set(),
    tested: new Set(),
    unknownModels: requestedModels(run).filter(({ id }) => catalogue.isUnknown(id)),
  };
  for (const control of controls.filter((ways) => ways.length > 0)) {
    const values = control.flatMap(({ conditions, value }) => [...conditions.map(({ test }) => test), value]);
    const tests = modelTestsIn(m, values, catalogue.family);
    if (control === markers) for (const name of [...tests.fields, ...identifiersIn(control)]) seen.guards.add(name);
    const effect = control[0]?.effect;
    // A flag that is handed on under another name is as good as a guard.
    if (effect?.kind === "flag") for (const name of tests.fields) if (name !== effect.name) seen.guards.add(name);
    for (const { text, at } of tests.tests.flatMap(({ literals }) => literals)) {
      if (effect?.kind !== "list") seen.tested.add(keyOf(at));
      if (catalogue.family.test(text) && catalogue.isUnknown(text)) seen.unknownModels.push({ id: text, at });
    }
    const gate = tests.tests.length > 0 ? gateOf(run, control, tests, catalogue, names) : undefined;
    seen.rows.push(...toolRowsOf(run, control, tests, catalogue));
    if (gate) seen.gates.push(gate);
  }
  const strips = run.distance === 0 && run.fn !== undefined && names.removes(run.fn.name) && removesMarkers(run.fn);
  const needsCallers =
    (strips && isCalledNearModels(run, catalogue)) ||
    seen.gates.some(({ owner }) => owner) ||
    (markers.length > 0 && mayBeGatedByCaller(run, markers, catalogue, names));
  if (run.fn && needsCallers) run.widen(run.fn);
  return seen;
}

/** A helper that only marks has its gate where it is called, in a file that names models. */
function mayBeGatedByCaller(run: Run, markers: Control, catalogue: Catalogue, names: Names): boolean {
  const { m, fn, distance } = run;
  if (!fn?.name || run.invocations().some(({ call }) => call)) return false;
  const isHelper = fn.end - fn.start <= MARKING_HELPER && markers.some(({ effect }) => effect.at.file === fn.file);
  if (distance > 0 && !isHelper && !names.speaksOfCaching(fn.name)) return false;
  // A module of such helpers is called through another of them.
  const isInner =
    isHelper && m.program.filesMentioning(fn.name).length === 1 && fn.file.text.length <= 4 * MARKING_HELPER;
  return isInner || isCalledNearModels(run, catalogue);
}

function isCalledNearModels({ m: { program }, fn }: Run, { words }: Catalogue): boolean {
  const namesModels = new RegExp(`${words}|_MODELS\\b|== ?[\\w."']*anthropic`, "i");
  return program
    .filesMentioning(fn?.name ?? "")
    .some((path) => namesModels.test(program.project.read(path)?.text ?? ""));
}

function identifiersIn(control: Control): string[] {
  const spans = new Set(
    control.flatMap(({ conditions }) => conditions.flatMap(({ test, at }) => (at && !isJoin(test) ? at : []))),
  );
  return [...spans].flatMap(({ file, start, end }) => file.text.slice(start, end).match(/(?<=["'])[\w-]+|\w+/g) ?? []);
}

/** Having got past a branch that may return is a condition too, but guards nothing. */
function isJoin(test: Value): boolean {
  return test.kind === "choice" && test.otherwise === TRUE;
}

function requestedModels({ m, invocations }: Run): UnknownModel[] {
  return invocations().flatMap(({ target, model, moment }) =>
    target.ids.map((id) => {
      const literal = model && leaves(m, model, 40).find((leaf) => stringOf(leaf) === id);
      return { id, at: (literal?.kind === "constant" && literal.at) || moment.at };
    }),
  );
}
