import type { Gate, ModelRow, Outcome, ProviderGate } from "../../../src/model/gates/index.js";
import type { Fact, Model } from "../../../src/capabilities/table.js";
import { cite } from "../../../src/capabilities/table.js";
import type { CitedFact, Doubt, Step, Verdict } from "../../../src/findings/finding.js";

const NAMED = 3;

export function startOf(model: Model | undefined): Fact<string> | undefined {
  return model?.released ?? model?.attested;
}

/** `since` lets a baseline tell a model that came out later from one that was left out all along. */
function releaseOf(model: Model | undefined): CitedFact[] {
  const start = startOf(model);
  return start ? [{ ...cite(start), since: start.value }] : [];
}

/** One spelling for each model, newest first: the one that the project uses, or else the plainest. */
function oneOfEach(leftOut: readonly Outcome[], inUse: Outcome | undefined): Outcome[] {
  const weight = (outcome: Outcome): number =>
    outcome === inUse ? -2 : outcome.mention && outcome.mention.role !== "names" ? -1 : outcome.route.length;
  const chosen = new Map<string, Outcome>();
  for (const outcome of leftOut.toSorted((a, b) => weight(a) - weight(b))) {
    const key = outcome.model?.id ?? outcome.spelling;
    if (!chosen.has(key)) chosen.set(key, outcome);
  }
  const day = (outcome: Outcome): string => (outcome === inUse ? "~" : (startOf(outcome.model)?.value ?? "9"));
  return [...chosen.values()].sort((a, b) => Number(day(a) < day(b)) - Number(day(a) > day(b)));
}

export function listed(ids: readonly string[]): string {
  const shown = ids.length > NAMED ? [...ids.slice(0, NAMED - 1), `${ids.length - NAMED + 1} more`] : ids;
  return shown.length > 1 ? `${shown.slice(0, -1).join(", ")} and ${shown.at(-1)}` : shown.join();
}

export function gateVerdict(
  { at, list, test, effect }: Gate,
  leftOut: readonly Outcome[],
  inUse: Outcome | undefined,
  doubts: readonly Doubt[],
): Verdict {
  const outcomes = oneOfEach(leftOut, inUse);
  const models = outcomes.map(({ spelling }) => spelling);
  const caching: Fact<unknown> | undefined = effect.isTtl ? outcomes[0]?.model?.ttls : outcomes[0]?.model?.caching;
  const isPrefixed = outcomes.every((outcome) => outcome.isPrefixed);
  const primary = { at, label: `leaves out ${models.length === 1 ? models.join() : `${models.length} models`}` };
  const steps: (Step | false | undefined)[] = [
    primary,
    inUse?.mention?.at && { at: inUse.mention.at, label: `the project offers ${inUse.spelling}` },
    list !== undefined && effect.kind !== "list" && { at: test, label: "the model is tested here" },
    effect.kind !== "list" && {
      at: effect.at,
      label: `${effect.name} is ${effect.kind === "marker" ? "skipped" : "false"} for a model that fails`,
    },
  ];
  return {
    impact: "warning",
    kind: effect.isTtl ? "ttl" : isPrefixed ? "spelling" : inUse ? "offered model" : "new model",
    doubts,
    message: `${list ?? "this test"} leaves out ${listed(models)}, which can cache but ${models.length === 1 ? "gets" : "get"} no ${effect.isTtl ? "one-hour TTL" : "marker"}`,
    primary,
    path: steps.flatMap((step) => step || []),
    facts: [...(caching ? [cite(caching)] : []), ...outcomes.flatMap(({ model }) => releaseOf(model))],
    help: isPrefixed
      ? "accept the id with any region or routing prefix, and as each platform spells it"
      : `test for the vendor and list only the old models that cannot cache, or add ${models.join(", ")}`,
    models,
  };
}

export function providerVerdict({ at, effect, leftOut }: ProviderGate): Verdict {
  const names = listed(leftOut.map(({ name }) => name));
  const primary = { at, label: `leaves out ${names}` };
  return {
    impact: "warning",
    kind: "provider",
    message: `this test on the provider leaves out Claude on ${names}, which can cache but gets no marker`,
    primary,
    path: [
      primary,
      ...leftOut.map((each) => ({ at: each.at, label: `the project offers ${each.name}` })),
      { at: effect.at, label: `${effect.name} is skipped for a provider that fails` },
    ],
    facts: leftOut.flatMap(({ model }) => (model.caching ? cite(model.caching) : [])),
    help: "send markers to Claude on every platform, each in that platform's form",
  };
}

export function rowVerdict(row: ModelRow, others: readonly ModelRow[], isConclusive: boolean): Verdict {
  const { at, model, flag, state, sibling } = row;
  const lacksMessages = state === "partly";
  const models = [row, ...others].map(({ spelling }) => spelling);
  const primary = { at, label: lacksMessages ? "messages are not listed" : `${flag} is off` };
  const fact = lacksMessages ? model.sections : model.caching;
  const rows = others.length > 0 ? "these rows" : "this row";
  return {
    impact: "warning",
    kind: "row",
    doubts: isConclusive
      ? []
      : [{ link: "provider", strength: "assumed", at, text: `no source confirms that ${model.id} takes markers` }],
    message: lacksMessages
      ? `${flag} allows no marker on messages for ${listed(models)}, so conversations are never cached`
      : `${flag} is off for ${listed(models)}, which can cache but ${others.length > 0 ? "get" : "gets"} no marker`,
    primary,
    path: [
      primary,
      ...others.map((other) => ({ at: other.at, label: `likewise for ${other.spelling}` })),
      { at: sibling.at, label: `it is on for ${sibling.isSameModel ? "the same model" : "this model"}` },
    ],
    facts: [...(fact ? [cite(fact)] : []), ...[row, ...others].flatMap((each) => releaseOf(each.model))],
    help: lacksMessages ? `add messages to ${rows}` : `turn ${flag} on in ${rows}`,
    models,
  };
}
