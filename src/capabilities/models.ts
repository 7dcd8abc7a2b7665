import type { ModelDocument, ServedDocument } from "./document.js";
import type { FactReader } from "./facts.js";
import { lineage, merge, servedOn } from "./merge.js";
import type { Model, Platform, Position } from "./types.js";
import { CACHING, PLACES, VERBS, describeChange, describeWrite, list } from "./wording.js";

export function readModel(
  id: string,
  model: ModelDocument,
  platform: Platform,
  families: Readonly<Record<string, ModelDocument>>,
  reader: FactReader,
  surfaceName: (id: string) => string,
): Model {
  const chain = [...lineage(families, model.family, (family) => family.family, "family"), model];
  // What is said of a platform, even for a whole family, beats what is said of the model in general.
  const layers: ServedDocument[] = [
    ...chain.map((entry) => ({ ...entry, on: undefined })),
    ...chain.map((entry) => servedOn(entry, platform.id)),
  ];
  const facts = layers.reduce(merge);
  const ids = facts.ids ?? [id];
  const name = `${id} on ${platform.name}`;

  const released = reader.one(facts.released, (day) => `${id} was released on ${day}`);
  const attested = reader.one(facts.attested, (day) => `${id} existed by ${day}`);
  const retired = reader.one(facts.retired, (day) => `${id} is retired from ${day}`);
  const caching = reader.one(facts.caching, (mode) => `${name} ${CACHING[mode]}`);
  // Limits and prices inherited from a family do not apply where the model does not cache.
  const terms = caching?.value === "none" ? {} : facts;
  const start = (released ?? attested)?.value ?? "";

  return {
    id,
    vendor: chain.findLast((entry) => entry.vendor !== undefined)?.vendor ?? platform.id,
    platform: platform.id,
    ids,
    spellings: ["", ...platform.regions].flatMap((region) => ids.map((spelling) => region + spelling)),
    listed: reader.one(
      facts.idsFrom === undefined ? undefined : { value: ids, source: facts.idsFrom },
      (spellings) => `${name} is spelled ${list(spellings, "or")}`,
    ),
    restricted: reader.one(facts.restricted, (closed) => `${name} is open to ${closed ? "invited" : "all"} customers`),
    alive: start <= reader.asOf && (retired === undefined || reader.asOf < retired.value),
    released,
    attested,
    retired,
    caching,
    sections: reader.one(terms.sections, (sections) => `${name} takes markers in ${list(sections)}`),
    otherSection: reader.one(terms.otherSection, (outcome) => `${name} ${VERBS[outcome]} a marker anywhere else`),
    ttls: reader.one(terms.ttls, (ttls) =>
      ttls.length > 0 ? `${name} takes a TTL of ${list(ttls, "or")}` : `${name} takes only markers with no TTL`,
    ),
    otherTtl: reader.one(terms.otherTtl, (outcome) => `${name} ${VERBS[outcome]} any other TTL`),
    defaultTtl: reader.one(terms.defaultTtl, (ttl) => `${name} has a default TTL of ${ttl}`),
    minimum: reader.one(terms.minimum, (tokens) => `${name} caches prefixes of ${tokens} tokens or more`),
    granularity: reader.one(
      terms.granularity,
      (tokens) => `${name} counts reads ${tokens === 1 ? "exactly" : `in multiples of ${tokens} tokens`}`,
    ),
    read: reader.one(terms.read, (price) => `${name} charges ${price}x the input price for a read`),
    write: reader.one(terms.write, (prices) => `${name} ${describeWrite(prices)}`),
    directives: reader.keyed(facts.directives, (key, outcome) => `${name} ${VERBS[outcome]} ${key}`),
    markersAt: new Map(
      Object.entries(terms.markersAt ?? {}).map(([surface, outcomes]) => [
        surface,
        reader.keyed(
          outcomes,
          (position, outcome) =>
            `${surfaceName(surface)} ${VERBS[outcome]} a marker ${PLACES[position as Position]} for ${id}`,
        ),
      ]),
    ),
    isUnlisted: false,
    changes: reader.keyed(facts.changes, (parameter, lost) => `${name} ${describeChange(parameter, lost)}`),
  };
}
