import type { Gate, Refusal } from "../../../src/model/gates/gate.js";
import { groupsOf, nameSpan } from "../../../src/model/gates/places.js";
import type { ProviderGate } from "../../../src/model/gates/providers.js";
import type { ModelRow } from "../../../src/model/gates/rows.js";
import type { Switch } from "../../../src/model/gates/switches.js";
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
function oneOfEach(leftOut: readonly Refusal[], inUse: Refusal | undefined): Refusal[] {
  const weight = (each: Refusal): number => (each.spelledAt ? -1 : each.route.length);
  const groups = groupsOf(
    leftOut.toSorted((a, b) => weight(a) - weight(b)),
    ({ model, spelling }) => model?.id ?? spelling,
  );
  const day = ({ model, isMisspelled }: Refusal): string =>
    inUse && model?.id === inUse.model?.id ? "~" : isMisspelled ? "" : (startOf(model)?.value ?? "9");
  return groups.map(([first]) => first).sort((a, b) => Number(day(a) < day(b)) - Number(day(a) > day(b)));
}

export function listed(ids: readonly string[]): string {
  const shown = ids.length > NAMED ? [...ids.slice(0, NAMED - 1), `${ids.length - NAMED + 1} more`] : ids;
  return shown.length > 1 ? `${shown.slice(0, -1).join(", ")} and ${shown.at(-1)}` : shown.join();
}

export function guessed(guess: Switch["guess"]): Doubt[] {
  const text = `only its name says that this is the ${guess?.name} which the marker depends on`;
  return guess ? [{ link: "flow", strength: "named", at: guess.at, text }] : [];
}

export function gateVerdict(
  gate: Gate,
  leftOut: readonly Refusal[],
  inUse: Refusal | undefined,
  doubts: readonly Doubt[],
): Verdict {
  const { at, list, test, by, isTtl } = gate;
  const refusals = oneOfEach(leftOut, inUse);
  const models = refusals.map(({ spelling }) => spelling);
  const caching: Fact<unknown> | undefined = isTtl ? refusals[0]?.model?.ttls : refusals[0]?.model?.caching;
  const isSpelling = refusals.every(({ isMisspelled }) => isMisspelled);
  const offered = refusals.find(({ spelledAt, isMisspelled }) => spelledAt && isMisspelled === isSpelling);
  const primary = { at, label: `leaves out ${models.length === 1 ? models.join() : `${models.length} models`}` };
  const effect = by.marker.removes ? "removed" : "skipped";
  const steps: (Step | false | undefined)[] = [
    primary,
    offered?.spelledAt && { at: offered.spelledAt, label: `the project names ${offered.spelling}` },
    list !== undefined && { at: nameSpan(test), label: "the model is tested here" },
    { at: nameSpan(by.marker.at), label: `${isTtl ? "the TTL" : by.marker.name} is ${effect} for a model that fails` },
  ];
  return {
    impact: "warning",
    kind: isTtl ? "ttl" : isSpelling ? "spelling" : inUse || offered ? "offered model" : "new model",
    doubts: [...doubts, ...gate.doubts, ...guessed(by.guess)],
    message: `${list ?? "this test"} leaves out ${listed(models)}, which can cache but ${models.length === 1 ? "gets" : "get"} no ${isTtl ? "one-hour TTL" : "marker"}`,
    primary,
    path: steps.flatMap((step) => step || []),
    facts: [...(caching ? [cite(caching)] : []), ...refusals.flatMap(({ model }) => releaseOf(model))],
    help: isSpelling
      ? "accept the id with any region or routing prefix, and as each platform spells it"
      : `test for the vendor and list only the old models that cannot cache, or add ${models.join(", ")}`,
    models,
  };
}

export function providerVerdict({ at, marker, leftOut }: ProviderGate): Verdict {
  const names = listed(leftOut.map(({ name }) => name));
  const primary = { at, label: `leaves out ${names}` };
  const text = `only its spelling says that this provider is ${names}, and that it gets to the test`;
  return {
    impact: "warning",
    kind: "provider",
    doubts: [{ link: "provider", strength: "named", at: leftOut[0]?.at ?? at, text }],
    message: `this test on the provider leaves out Claude on ${names}, which can cache but gets no marker`,
    primary,
    path: [
      primary,
      ...leftOut.map((each) => ({ at: each.at, label: `the project offers ${each.name}` })),
      { at: nameSpan(marker.at), label: `${marker.name} is skipped for a provider that fails` },
    ],
    facts: leftOut.flatMap(({ model }) => (model.caching ? cite(model.caching) : [])),
    help: "send markers to Claude on every platform, each in that platform's form",
  };
}

export function rowVerdict(row: ModelRow, others: readonly ModelRow[], isAttested: boolean): Verdict {
  const { model, flag, word, sibling, marker, guess } = row;
  const models = [...new Set([row, ...others].map(({ spelling }) => spelling))];
  const state = word === undefined ? `${flag} is off` : `"${word}" is not listed`;
  const primary = { at: nameSpan(row.at), label: state };
  const rows = models.length > 1 ? "these rows" : "this row";
  const unattested: Doubt = {
    link: "provider",
    strength: "assumed",
    at: primary.at,
    text: `no source confirms that ${model.id} takes markers`,
  };
  return {
    impact: "warning",
    kind: "row",
    doubts: [...(isAttested ? [] : [unattested]), ...guessed(guess)],
    message: `${state} for ${listed(models)}, which can cache but ${models.length > 1 ? "miss" : "misses"} a marker`,
    primary,
    path: [
      primary,
      ...others.map((other) => ({ at: nameSpan(other.at), label: `likewise for ${other.spelling}` })),
      { at: nameSpan(sibling.at), label: `it is on for ${sibling.isSameModel ? "the same model" : "this model"}` },
      { at: nameSpan(marker.at), label: `${marker.name} depends on it` },
    ],
    facts: [
      ...(model.caching ? [cite(model.caching)] : []),
      ...[row, ...others].flatMap((each) => releaseOf(each.model)),
    ],
    help: word === undefined ? `turn ${flag} on in ${rows}` : `add "${word}" to ${rows}`,
    models,
  };
}
