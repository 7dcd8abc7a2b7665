import { isMarkerKey } from "../../../src/model/markers/detection.js";
import { isProvedToFail, stepsTo } from "../../../src/model/markers/destinations.js";
import { assumed } from "../../../src/model/markers/sites.js";
import type { Destination, DirectiveUse, MarkedPrompt, StrayOption } from "../../../src/model/markers/sites.js";
import { conventions } from "../../../src/capabilities/directives.js";
import type { Fact, Model, Outcome, Surface, Table } from "../../../src/capabilities/table.js";
import { cite, ttlSeconds, works } from "../../../src/capabilities/table.js";
import type { Doubt, Severity, Verdict } from "../../../src/findings/finding.js";

/** The other positions are wrong on every surface, which is capability/invalid-marker's to report. */
const POSITIONS = new Set(["request", "tool", "system", "content", "after-non-text"]);

function impactOf(destination: Destination, fact: Fact<unknown>): Severity {
  return isProvedToFail(destination, fact) ? "error" : "warning";
}

/** The outcome, where it is a failure for every model that the request can name. */
function failure(
  models: readonly Model[],
  outcome: (model?: Model) => Fact<Outcome> | undefined,
): Fact<Outcome> | undefined {
  const outcomes = models.length > 0 ? models.map(outcome) : [outcome()];
  return outcomes.every((each) => each && !works(each.value)) ? outcomes[0] : undefined;
}

/** A marker under a key that the library in use does not read. */
export function unknownKey({ key, spelling, at, position, destination }: DirectiveUse): Verdict | undefined {
  const { translator, surface, isDirect } = destination;
  const isMarker = key === "cache_control" || key === "cachePoint";
  if (!isMarker || !position || position === "request") return undefined;
  if (translator ? translator.reads.includes(spelling) : !isDirect || spelling === key) return undefined;
  const fact = translator ?? surface.directive(key)?.shape;
  const wanted = translator ? translator.reads[0] : key;
  return (
    fact && {
      impact: "warning",
      kind: "unread",
      message: `${translator?.name ?? surface.name} does not read ${spelling} here, so it marks nothing`,
      primary: { at, label: "not a marker for this library" },
      path: stepsTo(destination),
      facts: [cite(fact)],
      help: wanted
        ? `write ${wanted}: {"type": "ephemeral"} on a content block`
        : "set the marker under providerOptions",
      doubts: assumed("sink", at, !destination.request && "it is not seen to reach the library in this form"),
    }
  );
}

/** A marker in a framework's options, where no provider looks for it. */
export function stray({ at, written, wanted }: StrayOption): Verdict {
  const { text, source, checked } = conventions.bagKeys;
  return {
    impact: "warning",
    kind: "unread",
    message: `the AI SDK does not read ${written}, so it marks nothing`,
    primary: { at, label: "not read" },
    path: [],
    facts: [{ text, source, checked }],
    help: `set ${wanted}`,
  };
}

/** A directive that this surface or model refuses, or ignores although it caches only when asked. */
export function unsupported(use: DirectiveUse): Verdict | undefined {
  const { destination, otherHosts, guard } = use;
  // A test that was not understood may be the one that keeps it from the other hosts.
  const surfaces = destination.isDirect ? [destination.surface, ...(guard === "unknown" ? [] : otherHosts)] : [];
  const verdicts = surfaces.flatMap((surface) => unsupportedOn(surface, use) ?? []);
  return verdicts.find(({ doubts }) => !doubts?.length) ?? verdicts[0];
}

function unsupportedOn(surface: Surface, { key, at, position, destination, guard }: DirectiveUse): Verdict | undefined {
  if (!position || !POSITIONS.has(position)) return undefined;
  const isOnly = surface === destination.surface;
  const models = isOnly ? destination.models : [];
  const outcome = failure(models, (model) => surface.outcome(key, position, model));
  const doubts: Doubt[] =
    guard === "switch"
      ? [
          {
            link: "flow",
            strength: "named",
            at,
            text: "only its name says that the setting before it turns caching on",
          },
        ]
      : assumed("flow", at, guard === "unknown" && "a test that was not understood decides whether it is sent");
  const base = { primary: { at, label: "not supported" }, path: stepsTo(destination), doubts };
  // Whether another provider's marker is refused or dropped, a surface that caches only at its own caches nothing.
  const own = surface.directives.find(({ kind }) => kind === "marker");
  const isMistaken = isMarkerKey(key) && !surface.directive(key) && surface.mode?.value === "opt-in" && !outcome?.firm;
  if (own?.shape && isMistaken && isOnly) {
    const message = `${surface.name} has no ${key}, so it marks nothing`;
    return { ...base, kind: "unread", impact: "warning", message, facts: [cite(own.shape)], help: `use ${own.key}` };
  }
  const isRefused = outcome?.value === "rejected";
  const cachesAnyway = surface.mode?.value === "implicit" || surface.mode?.value === "both";
  const isUnknown = !surface.directive(key) && !surface.outcome(key, position) && guard === "none" && isOnly;
  if (outcome ? !isRefused && cachesAnyway : !isUnknown) return undefined;
  const subject =
    models.length > 0 ? `${surface.name}, with ${models.map(({ id }) => id).join(" or ")},` : surface.name;
  const isMisplaced =
    position === "after-non-text" && !failure(models, (model) => surface.outcome(key, "content", model));
  return {
    ...base,
    kind: "position",
    impact: isRefused && isOnly ? impactOf(destination, outcome) : "warning",
    message: !outcome
      ? `${key} is not a directive of ${surface.name}, and what it does there is not known`
      : isRefused
        ? `${subject} refuses a request with ${key} here`
        : `${subject} ignores ${key} here, so nothing is cached`,
    facts: outcome ? [cite(outcome)] : [],
    help: isMisplaced
      ? `put ${key} straight after a text block`
      : `send ${key} only to the providers and models that take it there`,
    doubts: [
      ...doubts,
      ...assumed("provider", at, !outcome?.firm && "no report confirms what the provider does with it"),
    ],
  };
}

/** TTLs, and the other fields of an option. With no request in sight, a value is wrong only if it is so everywhere. */
export function wrongValues({ key, spelling, settings, destination }: DirectiveUse, table: Table): Verdict[] {
  const { surface, models } = destination;
  const { shape, otherValue, kind } = surface.directive(key) ?? {};
  if (!shape || (spelling !== key && destination.isDirect)) return [];
  const takes = (other: Surface, field: string, value: string): boolean => {
    const { fields, values } = other.directive(key)?.shape?.value ?? {};
    return (field ? fields?.[field] : values)?.includes(value) === true;
  };
  return settings.flatMap(({ field, value, at }): Verdict[] => {
    const allowed = field ? shape.value.fields?.[field] : shape.value.values;
    const isTtl = field === "ttl" || field === "";
    if (!allowed?.length || (!isTtl && kind === "marker")) return [];
    const text = String(value);
    if (!destination.isDirect && table.surfaces().some((other) => takes(other, field, text))) return [];
    const outcome = isTtl
      ? failure(models, (model) => surface.ttlOutcome(key, text, model))
      : allowed.includes(text)
        ? undefined
        : otherValue;
    if (!outcome) return [];
    const usable = allowed.filter(
      (each) => !isTtl || !failure(models, (model) => surface.ttlOutcome(key, each, model)),
    );
    const name = field ? `${key}.${field}` : key;
    const subject = allowed.includes(text) && models[0] ? models[0].id : surface.name;
    return [
      {
        impact: impactOf(destination, outcome),
        kind: "value",
        message: `${subject} does not take ${JSON.stringify(value)} as ${name}`,
        primary: { at, label: "not supported" },
        path: stepsTo(destination),
        facts: [cite(outcome)],
        help: usable.length > 0 ? `use ${usable.map((each) => `"${each}"`).join(" or ")}` : `leave ${name} out`,
      },
    ];
  });
}

export function conflicts({ key, spelling, at, companions, destination }: DirectiveUse): Verdict[] {
  const refused = companions.flatMap((companion) => {
    const outcome = destination.surface.directive(key)?.conflicts.get(companion.key);
    return outcome?.value === "rejected" ? [{ ...companion, outcome }] : [];
  });
  const [first] = refused;
  if (!first) return [];
  const has = (presence: string): boolean => refused.some((each) => each.presence === presence);
  const names = refused.map((each) => each.key).join(", ");
  return [
    {
      impact: has("always") ? impactOf(destination, first.outcome) : "warning",
      kind: "conflict",
      doubts: assumed("source", at, !has("always") && !has("computed") && "no caller is seen to give both"),
      message: `${spelling} ${has("always") ? "is" : "can be"} sent together with ${names}, which ${destination.surface.name} refuses`,
      primary: { at, label: "names a stored cache" },
      path: refused.map((each) => ({ at: each.at, label: "is in the same request" })),
      facts: [cite(first.outcome)],
      help: `store ${names} in the cache, and leave them out of a request that has ${spelling}`,
    },
  ];
}

export function tooLong({ key, at, length, destination }: DirectiveUse): Verdict[] {
  const limit = destination.surface.directive(key)?.maxLength;
  if (!limit || length <= limit.value) return [];
  return [
    {
      impact: impactOf(destination, limit),
      kind: "value",
      doubts: assumed("provider", at, !destination.isDirect && "the request is not seen to go to that provider"),
      message: `${key} has at least ${length} characters, and ${destination.surface.name} refuses more than ${limit.value}`,
      primary: { at, label: "too long" },
      path: stepsTo(destination),
      facts: [cite(limit)],
      help: `cut the key to ${limit.value} characters, or hash all of it`,
    },
  ];
}

/** The first marker of a prompt that outlives one before it. */
export function risingTtl({ key, destination, markers, doubts, isByOption }: MarkedPrompt): Verdict[] {
  const { surface } = destination;
  const outcome = surface.risingTtl;
  const ttls = surface.directive(key)?.shape?.value.fields?.["ttl"] ?? [];
  const named: Record<string, string | undefined> = { default: surface.defaultTtl?.value, option: ttls.at(-1) };
  const order = [...(surface.prefixOrder?.value ?? []), "request"];
  const timed = markers
    .flatMap((marker) => (marker.section ? { ...marker, rank: order.indexOf(marker.section) } : []))
    .map((marker) => ({ ...marker, spelled: ttls.find((ttl) => ttl === (named[marker.ttl] ?? marker.ttl)) ?? "" }))
    .toSorted((a, b) => a.rank - b.rank);
  const seconds = ({ spelled }: { spelled: string }): number => ttlSeconds(spelled) ?? NaN;
  for (const [place, later] of outcome?.value === "rejected" ? timed.entries() : []) {
    const earlier = timed.slice(0, place).find((each) => seconds(each) < seconds(later));
    if (!earlier || !outcome) continue;
    const isAlways = !isByOption && later.ttl !== "option";
    return [
      {
        kind: "ttl order",
        impact: isAlways ? impactOf(destination, outcome) : "warning",
        message: `a ${later.spelled} marker ${isAlways ? "follows" : "can follow"} a ${earlier.spelled} marker, which ${surface.name} refuses`,
        primary: { at: later.site, label: `${later.spelled}, later in the prefix` },
        path: [{ at: earlier.site, label: `${earlier.spelled}, earlier in the prefix` }, ...stepsTo(destination)],
        facts: [cite(outcome)],
        help: `give the earlier markers ${later.spelled} too: the prefix runs tools, system, messages`,
        doubts: doubts.filter(({ link }) => link === "flow"),
      },
    ];
  }
  return [];
}
