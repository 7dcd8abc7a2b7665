import type { Model } from "../../../src/capabilities/table.js";
import type { Doubt, Verdict } from "../../../src/findings/finding.js";
import { lineOf } from "../../../src/model/gates/catalogue.js";
import type { Gate, Refusal } from "../../../src/model/gates/gate.js";
import { groupsOf, keyOf } from "../../../src/model/gates/places.js";
import type { ModelRow } from "../../../src/model/gates/rows.js";
import type { Rule } from "../../rule.js";
import { gateVerdict, providerVerdict, rowVerdict, startOf } from "./verdicts.js";

export default {
  id: "capability/stale-model-gate",
  summary: "A test on the model's name turns caching off for a model that can cache",
  check: ({ gates, providerGates, modelRows }) => [
    ...gates.flatMap(checkGate),
    ...providerGates.map(providerVerdict),
    ...checkRows(modelRows),
  ],
} satisfies Rule;

function needsMarkers({ alive, caching, restricted }: Model): boolean {
  return alive && caching?.value === "markers" && !restricted?.value;
}

function checkGate(gate: Gate): Verdict[] {
  const { at, admitted, otherUse } = gate;
  const isUsed = ({ arrives, isMisspelled, isListed, model }: Refusal): boolean =>
    arrives || isMisspelled || (isListed && model?.caching?.firm !== false);
  const peersOf = (model: Model): Model[] => admitted.filter(({ vendor }) => vendor === model.vendor);
  const isNew = ({ model, spelledAt }: Refusal): boolean =>
    model?.caching?.firm === true &&
    (model.listed?.firm === true || spelledAt !== undefined) &&
    peersOf(model).some((peer) => isNewer(model, peer));
  const leftOut = gate.refused.filter((each) => {
    const { model } = each;
    if (!model) return !gate.isTtl;
    return needsMarkers(model) && (!gate.isTtl || model.ttls?.value.includes("1h")) && (isUsed(each) || isNew(each));
  });
  // Whoever may choose any model will choose the newest of its line.
  const isNewest = ({ model }: Refusal): boolean =>
    model !== undefined && admitted.every((peer) => lineOf(peer) !== lineOf(model) || isNewer(model, peer));
  const stale = leftOut.filter((each) => isUsed(each) || isNewest(each));
  const isOffered = leftOut.some((each) => isUsed(each) || each.spelledAt);
  if (stale.length === 0 && !isOffered) return [];

  const assumed = (link: Doubt["link"], text: string, where = at): Doubt[] => [
    { link, strength: "assumed", at: where, text },
  ];
  const doubts =
    stale.length === 0
      ? assumed("source", "the project names these models, but none is seen to get to this test")
      : stale.every(({ isDenied, model }) => isDenied && (gate.isTtl || !model?.caching?.firm))
        ? assumed("loss", "the test singles these models out, which may be on purpose")
        : otherUse && !isOffered
          ? assumed("source", "other code reads this list too, so it may hold all the models on offer", otherUse)
          : [];
  return [
    gateVerdict(
      gate,
      leftOut,
      leftOut.find(({ arrives }) => arrives),
      doubts,
    ),
  ];
}

/** The rows of one table that are wrong in the same way are one finding. */
function checkRows(rows: readonly ModelRow[]): Verdict[] {
  // A flag that is off for a model which takes markers in some sections only may be about the others.
  const wrong = rows.filter(({ model, isOn, word }) => {
    const sections: readonly string[] | undefined = model.sections?.value;
    return !isOn && needsMarkers(model) && (!sections || sections.includes("tools") || sections.includes(word ?? ""));
  });
  const isAttested = ({ model, sibling }: ModelRow): boolean => model.caching?.firm === true || sibling.isSameModel;
  const groups = groupsOf(wrong, (row) => `${keyOf(row.table)} ${row.flag} ${isAttested(row)}`);
  return groups.map(([row, ...others]) => rowVerdict(row, others, isAttested(row)));
}

/** Within one line the version decides, since a model that a user adds to the table may have no date. */
function isNewer(model: Model, other: Model): boolean {
  const [own, rival] = [model, other].map(({ id }) =>
    Number(/(?<!\d)\d{1,2}([.-]\d(?!\d))?/.exec(id)?.[0].replace("-", ".")),
  );
  if (own && rival && own !== rival && lineOf(model) === lineOf(other)) return own > rival;
  return (startOf(model)?.value ?? "") >= (startOf(other)?.value ?? "");
}
