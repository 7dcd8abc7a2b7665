import { keyOf } from "../../../src/model/gates/places.js";
import type { Audience, Refusal } from "../../../src/model/gates/audience.js";
import type { Gate, ModelRow } from "../../../src/model/gates/index.js";
import type { DirectiveUse } from "../../../src/model/markers/sites.js";
import type { Table } from "../../../src/capabilities/table.js";
import { cite } from "../../../src/capabilities/table.js";
import { PLACES } from "../../../src/capabilities/wording.js";
import type { Step, Verdict } from "../../../src/findings/finding.js";
import { listed } from "../stale-model-gate/verdicts.js";

const REASONS: Readonly<Record<Audience["by"], string>> = {
  admits: "this test lets it through",
  excludes: "this test keeps out only some of the models that cannot cache",
  price: "a cache price does not show that a model takes markers",
  switch: "this turns it on for every model",
  choice: "this does not keep it out",
  nothing: "this test does not keep it out",
};

/** Directives that reach a model which refuses them, because the tests before them let too much through. */
export function tooWide(uses: readonly DirectiveUse[], gates: readonly Gate[]): Verdict[] {
  const found = new Map<string, Verdict>();
  for (const use of uses) {
    const { audience } = use;
    if (!audience || audience.refusals.length === 0 || isOverruled(use, uses)) continue;
    const sure = audience.refusals.filter((refusal) => isConclusive(use, audience, refusal, gates));
    if (sure.length === 0 && audience.by !== "admits") continue;
    // One test lets a model through to all the markers behind it.
    const cause = `${audience.test ? keyOf(audience.test) : use.at.file.path} ${use.key}`;
    if (found.get(cause)?.doubts?.length === 0) continue;
    found.set(cause, verdictOf(use, audience, sure.length > 0 ? sure : audience.refusals, sure.length > 0));
  }
  return [...found.values()];
}

/** Rows of a table that turn cache points on where their model refuses them. */
export function overstated(rows: readonly ModelRow[], table: Table): Verdict[] {
  return rows.flatMap(({ at, spelling, model, flag = "this row", isOn, word, marker }): Verdict[] => {
    const surface = table.surfaceOf(model);
    const outcome = isOn && !word ? surface?.outcome(marker.name, "content", model) : undefined;
    if (!model.alive || !surface?.directive("cachePoint") || outcome?.value !== "rejected") return [];
    const where = model.caching?.value === "markers" ? " among the tools" : "";
    return [
      {
        impact: "warning",
        kind: "model",
        doubts: outcome.firm
          ? []
          : [{ link: "provider", strength: "assumed", at: at, text: "no report confirms the refusal" }],
        message: `${flag} allows a cache point${where} for ${spelling}, which refuses the request`,
        primary: { at, label: "not supported" },
        path: [],
        facts: [cite(outcome)],
        help: where ? "allow it only in the system prompt and messages" : `turn ${flag} off for this model`,
      },
    ];
  });
}

/** A run from a caller saw the same directive, and with it the caller's own tests. */
function isOverruled({ at, audience }: DirectiveUse, uses: readonly DirectiveUse[]): boolean {
  const origin = audience?.origin && keyOf(audience.origin);
  return uses.some(
    (other) => keyOf(other.at) === keyOf(at) && other.audience?.through.some((fn) => keyOf(fn) === origin),
  );
}

function isConclusive(use: DirectiveUse, { by, test }: Audience, refusal: Refusal, gates: readonly Gate[]): boolean {
  const { model, outcome, offered } = refusal;
  if (by === "choice") return true;
  if (by === "admits") return outcome.firm || offered !== undefined;
  if (by === "excludes" || by === "price") return outcome.firm;
  if (by === "nothing" && test) return offered !== undefined && use.destination.request !== undefined;
  // A gate elsewhere may be what sets the switch, or what chooses this code.
  const isGated = gates.some(({ admitted }) => admitted.some(({ platform }) => platform === model.platform));
  if (isGated) return false;
  // Whoever turns caching on for a model that has none is to blame, but one that has some cannot use it at all.
  if (by === "switch") return model.caching?.value === "markers" && outcome.firm;
  return offered !== undefined && use.destination.request !== undefined;
}

function verdictOf(use: DirectiveUse, { by, test }: Audience, all: readonly Refusal[], isSure: boolean): Verdict {
  const refusals = all.filter((each, index) => all.findIndex(({ model }) => model === each.model) === index);
  const [{ ttl, outcome, offered, spelling, model }] = refusals as [Refusal];
  const alike = refusals.filter((each) => each.ttl === ttl && each.model.caching?.value === model.caching?.value);
  const isSection = ttl === undefined && (model.caching?.value === "markers" || model.caching?.value === "both");
  const what = ttl
    ? `${use.spelling} with the TTL "${ttl}"`
    : isSection
      ? `${use.spelling} ${use.position === "after-non-text" ? PLACES[use.position] : "among the tools"}`
      : use.spelling;
  const primary = { at: use.placed, label: `refused by ${spelling}` };
  const steps: (Step | undefined)[] = [
    test && { at: test, label: REASONS[by] },
    offered && { at: offered, label: `the project offers ${spelling}` },
    primary,
  ];
  return {
    impact: "warning",
    kind: "model",
    doubts: isSure
      ? []
      : [
          {
            link: "provider",
            strength: "assumed",
            at: use.placed,
            text: "no report confirms the refusal, and the project does not list the model",
          },
        ],
    message: `${what} is also sent to ${listed(alike.map((each) => each.spelling))}, which ${alike.length > 1 ? "refuse" : "refuses"} the request`,
    primary,
    path: steps.flatMap((step) => step ?? []),
    facts: [cite(outcome)],
    help: `send ${ttl ? "that TTL" : "it"} only to the models that are known to take it`,
  };
}
