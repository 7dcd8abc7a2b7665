import { keyOf } from "../../../src/model/gates/arrivals.js";
import { lineOf } from "../../../src/model/gates/catalogue.js";
import type { Gate, ModelRow, Outcome } from "../../../src/model/gates/index.js";
import type { Model } from "../../../src/capabilities/table.js";
import type { Doubt, Verdict } from "../../../src/findings/finding.js";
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
  const admitted = gate.outcomes.flatMap(({ result, model }) => (result === "passes" && model) || []);
  const isInUse = ({ arrives, isPrefixed, mention }: Outcome): boolean =>
    arrives || isPrefixed || (mention?.role ?? "names") !== "names";
  const leftOut = gate.outcomes.filter((outcome) => {
    const { result, model, mention } = outcome;
    if (result === "passes") return false;
    if (gate.effect.isTtl && !model?.ttls?.value.includes("1h")) return false;
    if (!model) return mention?.role === "claims";
    const peers = admitted.filter(({ vendor }) => vendor === model.vendor);
    if (!needsMarkers(model) || peers.length === 0) return false;
    // One spelling that passes is enough, unless the project itself uses another.
    if (isInUse(outcome)) return true;
    const isAttested = model.caching?.firm === true && (model.listed?.firm === true || mention !== undefined);
    return isAttested && peers.every(({ id }) => id !== model.id) && peers.some((peer) => isNewer(model, peer));
  });
  const isNewestOfLine = ({ model }: Outcome): boolean =>
    model !== undefined && admitted.every((peer) => lineOf(peer) !== lineOf(model) || isNewer(model, peer));
  const stale = leftOut.filter((outcome) => isInUse(outcome) || isNewestOfLine(outcome));
  if (stale.length === 0) return [];
  // A model that is singled out may be excluded on purpose, and a plain list of models may be all that is on offer.
  const refused = stale.filter(({ result }) => result === "refused");
  const { at, effect, purpose } = gate;
  const doubts: (Doubt | false)[] = [
    refused.length === 0 && {
      link: "loss",
      strength: "assumed",
      at,
      text: "the test names these models, so it may exclude them on purpose",
    },
    purpose === "other" && { link: "flow", strength: "assumed", at, text: "the test may be there for another feature" },
    purpose === "models" &&
      !stale.some(isInUse) && {
        link: "source",
        strength: "assumed",
        at,
        text: "the list may hold all the models that are on offer",
      },
    effect.kind !== "marker" && {
      link: "sink",
      strength: "named",
      at: effect.at,
      text: `only its name says that ${effect.name} controls a marker`,
    },
  ];
  return [
    gateVerdict(
      gate,
      leftOut,
      leftOut.find(isInUse),
      doubts.flatMap((doubt) => doubt || []),
    ),
  ];
}

/** The rows of one table that are wrong in the same way are one finding. */
function checkRows(rows: readonly ModelRow[]): Verdict[] {
  const wrong = rows.filter(
    ({ model, state }) =>
      needsMarkers(model) && (state === "off" || (state === "partly" && model.sections?.value.includes("messages"))),
  );
  const isConclusive = ({ model, sibling }: ModelRow): boolean => model.caching?.firm === true || sibling.isSameModel;
  const kindOf = (row: ModelRow): string => `${keyOf(row.table)} ${row.flag} ${row.state} ${isConclusive(row)}`;
  return wrong.flatMap((row) => {
    const [first, ...others] = wrong.filter((each) => kindOf(each) === kindOf(row));
    return first === row ? rowVerdict(row, others, isConclusive(row)) : [];
  });
}

/** Within one line the version decides, since a model that a user adds to the table may have no date. */
function isNewer(model: Model, other: Model): boolean {
  const [own, rival] = [model, other].map(({ id }) =>
    Number(/(?<!\d)\d{1,2}([.-]\d(?!\d))?/.exec(id)?.[0].replace("-", ".")),
  );
  if (own && rival && own !== rival && lineOf(model) === lineOf(other)) return own > rival;
  return (startOf(model)?.value ?? "") >= (startOf(other)?.value ?? "");
}
