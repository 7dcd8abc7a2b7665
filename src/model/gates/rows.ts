import type { Context, Run } from "../../analysis/collector.js";
import type { Value } from "../../machine/values.js";
import { isOp, numberOf, stringOf } from "../../machine/values.js";
import type { Catalogue } from "./catalogue.js";
import type { Control } from "./controls.js";
import type { ModelTests } from "./model-tests.js";
import { nameSpan } from "./controls.js";
import type { Names } from "./names.js";
import type { ModelRow } from "./site.js";
import type { ModelTable, Row } from "./tables.js";
import { flagsOf } from "./tables.js";
import { STRANGER, supposing } from "./trials.js";

/** The fields of a row that gather its abilities. */
const GROUP = /^(capabilit|feature|abilit|supports$|info$|flags$)/i;
const SECTIONS = new Set(["tools", "system", "messages"]);

/** The rows of per-model tables in which some row turns markers on. */
export function rowsOf(
  tables: readonly ModelTable[],
  { table }: Context,
  catalogue: Catalogue,
  names: Names,
): ModelRow[] {
  return tables.flatMap(({ holder, rows }) => {
    const platform = catalogue.platformIn(`${holder.name} ${holder.at.file.path}`);
    const modelOf = ({ spelling }: Row): ModelRow["model"] | undefined => table.identify(spelling, platform);
    const fields = rows.flatMap(({ settings }) => [...flagsOf(settings).keys()]);
    return [...new Set([holder.name, ...fields])]
      .filter((flag) => names.speaksOfCaching(flag))
      .flatMap((flag) => {
        const valueOf = (row: Row): Value | null | undefined =>
          flag === holder.name ? row.settings : fieldOf(row, flag);
        const enabled = rows.filter((row) => stateOf(valueOf(row)) === "on");
        return rows.flatMap((row): ModelRow[] => {
          const [state, model] = [stateOf(valueOf(row)), modelOf(row)];
          const same = model && enabled.find((each) => modelOf(each)?.id === model.id);
          const sibling = same ?? enabled[0];
          if (!state || !model || !sibling) return [];
          return [
            {
              at: nameSpan(flagsOf(row.settings).get(flag)?.at ?? row.at, ""),
              spelling: row.spelling,
              model,
              flag,
              table: holder.at,
              state: state === "partly" && allowsOneMarker(row) ? "on" : state,
              hasTools: flagsOf(valueOf(row) ?? undefined).has("tools") || (state === "on" && /tool/i.test(flag)),
              sibling: { at: nameSpan(sibling.at, ""), isSameModel: same !== undefined },
            },
          ];
        });
      });
  });
}

/** The system prompt takes the only marker, so leaving messages out loses nothing more. */
function allowsOneMarker({ settings }: Row): boolean {
  const fields = settings?.kind === "object" ? [...settings.fields] : [];
  return fields.some(([key, value]) => /max\w*(point|marker)/i.test(key) && numberOf(value) === 1);
}

/** `null` is a field that the row surely lacks. */
function fieldOf({ settings }: Row, flag: string): Value | null | undefined {
  if (!settings) return null;
  return flagsOf(settings).get(flag)?.value ?? (isClosed(settings) ? null : undefined);
}

/** Nothing unknown in the row could hold a flag. */
function isClosed(settings: Value): boolean {
  if (settings.kind === "list") return settings.items.every(({ value }) => value.kind === "constant");
  if (settings.kind !== "object" || settings.rest.length > 0) return false;
  return [...settings.fields].every(
    ([key, value]) =>
      !GROUP.test(key) || value.kind === "constant" || isClosed((isOp(value, "call") && value.keywords) || value),
  );
}

function stateOf(value: Value | null | undefined): "on" | "off" | "partly" | undefined {
  if (value === null) return "off";
  if (value?.kind === "constant" && typeof value.value === "boolean") return value.value ? "on" : "off";
  const sections = value?.kind === "list" ? value.items.map((item) => stringOf(item.value) ?? "") : [];
  if (sections.length === 0 || !sections.every((section) => SECTIONS.has(section))) return undefined;
  return sections.includes("messages") ? "on" : "partly";
}

/** A flag or predicate for markers among the tools, as a row for each model that it names and that takes none there. */
export function toolRowsOf({ m }: Run, control: Control, tests: ModelTests, catalogue: Catalogue): ModelRow[] {
  const effect = control[0]?.effect;
  if (!effect || effect.kind === "marker" || !/tool/i.test(effect.name) || tests.unknowns.size === 0) return [];
  const isOn = (id: string): boolean => {
    const evaluator = supposing(m, tests, id);
    return control.some(
      ({ reach, conditions, value }) =>
        evaluator.holds(reach) !== false && evaluator.holds(conditions) && evaluator.truth(value),
    );
  };
  const found = isOn(STRANGER)
    ? undefined
    : catalogue.withoutTools().find(({ alive, ids: [id = ""] }) => alive && isOn(id));
  if (!found) return [];
  const { at, name: flag } = effect;
  const row = { at, flag, table: at, state: "on", hasTools: true, sibling: { at, isSameModel: true } } as const;
  return [{ ...row, spelling: found.ids[0] ?? found.id, model: found }];
}
