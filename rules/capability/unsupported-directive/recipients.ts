import type { Table } from "../../../src/capabilities/table.js";
import { cite } from "../../../src/capabilities/table.js";
import { PLACES } from "../../../src/capabilities/wording.js";
import type { Doubt, Verdict } from "../../../src/findings/finding.js";
import type { Recipients, Refusal } from "../../../src/model/gates/recipients.js";
import type { ModelRow } from "../../../src/model/gates/index.js";
import type { DirectiveUse } from "../../../src/model/markers/sites.js";
import { assumed, groupBy, placeOf } from "../../../src/model/markers/sites.js";
import { guessed, listed } from "../stale-model-gate/verdicts.js";

const REASONS: Readonly<Record<Recipients["by"], string>> = {
  admits: "this test lets it through",
  excludes: "this test keeps out only some of the models that cannot cache",
  price: "a cache price does not show that a model takes markers",
  switch: "this turns it on for every model",
  choice: "this does not keep it out",
  nothing: "this test does not keep it out",
};

/** Directives that reach a model which refuses them, because the tests before them let too much through. */
export function tooWide(uses: readonly DirectiveUse[]): Verdict[] {
  const found = uses.flatMap((use) => {
    const { recipients, at, key } = use;
    const verdict = recipients && !isOverruled(use, uses) && verdictOf(use, recipients);
    // One test lets a model through to all the markers behind it.
    return verdict ? { verdict, cause: `${recipients.test ? placeOf(recipients.test) : at.file.path} ${key}` } : [];
  });
  return [...groupBy(found, ({ cause }) => cause).values()].flatMap(
    (alike) => (alike.find(({ verdict }) => !verdict.doubts?.length) ?? alike[0])?.verdict ?? [],
  );
}

/** Rows of a table that turn cache points on where their model refuses them. */
export function overstated(rows: readonly ModelRow[], table: Table): Verdict[] {
  return rows.flatMap(({ at, spelling, model, flag = "this row", isOn, word, marker, guess }): Verdict[] => {
    const surface = table.surfaceOf(model);
    const outcome = isOn && !word ? surface?.outcome(marker.name, "content", model) : undefined;
    if (!model.alive || !surface?.directive("cachePoint") || outcome?.value !== "rejected") return [];
    const where = model.caching?.value === "markers" ? " among the tools" : "";
    return [
      {
        kind: "model",
        impact: "warning",
        message: `${flag} allows a cache point${where} for ${spelling}, which refuses the request`,
        primary: { at, label: "not supported" },
        path: [],
        facts: [cite(outcome)],
        help: where ? "allow it only in the system prompt and messages" : `turn ${flag} off for this model`,
        doubts: [...guessed(guess), ...assumed("provider", at, !outcome.firm && "no report confirms the refusal")],
      },
    ];
  });
}

/** A run from a caller saw the same directive, and with it the caller's own tests. */
function isOverruled({ at, recipients }: DirectiveUse, uses: readonly DirectiveUse[]): boolean {
  const origin = recipients?.origin && placeOf(recipients.origin);
  return uses.some(
    (other) => placeOf(other.at) === placeOf(at) && other.recipients?.through.some((fn) => placeOf(fn) === origin),
  );
}

/** The witness is a model that the request names, or that a test before the directive asks for by name. */
function doubtsOn({ placed: at }: DirectiveUse, { by }: Recipients, { outcome, offered, spelling }: Refusal): Doubt[] {
  if (by === "choice" || (by === "admits" && (outcome.firm || offered))) return [];
  if (!offered) return assumed("provider", at, `nothing is seen to choose ${spelling}`);
  const text = `the project lists ${spelling}, but is not seen to send this request to it`;
  return [{ link: "provider", strength: "named", at, text }];
}

function verdictOf(use: DirectiveUse, recipients: Recipients): Verdict | undefined {
  const { by, test } = recipients;
  // A directive with no test at all is right wherever the project is only used with models that take it.
  const isShown = ({ outcome, offered }: Refusal): boolean =>
    by === "choice" || by === "admits" || (by === "nothing" ? !!offered && !!use.destination.request : outcome.firm);
  const refusals = recipients.refusals
    .filter(isShown)
    .toSorted((a, b) => doubtsOn(use, recipients, a).length - doubtsOn(use, recipients, b).length)
    .filter((each, index, all) => all.findIndex(({ model }) => model === each.model) === index);
  const [first] = refusals;
  if (!first) return undefined;
  const { ttl, outcome, offered, spelling, model } = first;
  const alike = refusals.filter((each) => each.ttl === ttl && each.model.caching?.value === model.caching?.value);
  const where = use.position === "after-non-text" ? PLACES[use.position] : "among the tools";
  const caches = model.caching?.value === "markers" || model.caching?.value === "both";
  const what = use.spelling + (ttl ? ` with the TTL "${ttl}"` : caches ? ` ${where}` : "");
  const primary = { at: use.placed, label: `refused by ${spelling}` };
  return {
    kind: "model",
    impact: "warning",
    message: `${what} is also sent to ${listed(alike.map((each) => each.spelling))}, which ${alike.length > 1 ? "refuse" : "refuses"} the request`,
    primary,
    path: [
      ...(test ? [{ at: test, label: REASONS[by] }] : []),
      ...(offered ? [{ at: offered, label: `the project offers ${spelling}` }] : []),
      primary,
    ],
    facts: [cite(outcome)],
    help: `send ${ttl ? "that TTL" : "it"} only to the models that are known to take it`,
    doubts: doubtsOn(use, recipients, first),
  };
}
