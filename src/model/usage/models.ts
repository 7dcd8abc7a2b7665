// The models that the requests behind a usage object name.
import type { Model } from "../../capabilities/types.js";
import { argumentsOf, type RequestCall } from "../../flow/requests.js";
import { stringIn, writtenName } from "../../ir/access.js";
import { isLibraryValue, type Origin } from "../../program/origin.js";
import { type Call, valueSource } from "../../program/symbol-table.js";
import type { Knowledge, Reading } from "./readings.js";

/** `gemini-2.0-flash-001` caches as `gemini-2.0-flash` does. */
const REVISION = /-00\d$/;
const SERIALISER = /^(?:json\.dumps|JSON\.stringify)$/;

/** The table's row for each model that a request may name; undefined for one that is not written out or not listed. */
export function modelsOf(known: Knowledge, reading: Reading): (Model | undefined)[] {
  const rowOf = (it: Origin): Model | undefined =>
    it.kind === "literal" ? known.table.identify(stringIn(it.expr)?.replace(REVISION, "") ?? "") : undefined;
  return sendersOf(known, reading).flatMap(({ models }) => (models.length > 0 ? models.map(rowOf) : [undefined]));
}

/** Whether each of them is listed without a known cache, such as `gpt-5-pro`. */
export function areWithoutCache(models: readonly (Model | undefined)[]): boolean {
  return models.length > 0 && models.every((it) => it !== undefined && (it.caching?.value ?? "none") === "none");
}

/** Whose models the requests may name; undefined for a request that does not tell. */
export function platformsOf(known: Knowledge, reading: Reading): (string | undefined)[] {
  const { hints, table } = known;
  return sendersOf(known, reading).flatMap(({ models, apis }) => {
    const names = models.flatMap((it) =>
      it.kind === "literal" ? (stringIn(it.expr) ?? []) : isLibraryValue(it) ? it.api : [],
    );
    const vendors = names.flatMap((name) => table.identify(name)?.vendor ?? hints.platformIn(name) ?? []);
    return vendors.length > 0 ? vendors : apis.map((api) => hints.platformIn(api));
  });
}

interface Sender extends Pick<RequestCall, "apis"> {
  readonly models: readonly Origin[];
}

function sendersOf(known: Knowledge, reading: Reading): Sender[] {
  const { requests, calls } = reading.exchange;
  if (requests.length === 0) return reading.posts.map((it) => ({ apis: [""], models: postedBy(known, reading, it) }));
  return requests.map((request) => ({
    apis: request.apis,
    models: (request.spelling.model ?? []).flatMap((name) => calls.option(request, name)),
  }));
}

/** The model in `post(url, json=body)`, `post(url, body)` and `fetch(url, { body: JSON.stringify(body) })`. */
function postedBy({ facts }: Knowledge, { exchange: { calls } }: Reading, post: Call): Origin[] {
  const serialised = ["#1.body", "data"]
    .flatMap((name) => calls.optionSources(post, name))
    .flatMap((text) => facts.localOrigins(text).filter(isLibraryValue))
    .flatMap(({ calls: [call] }) => (call && SERIALISER.test(writtenName(call.callee)) ? argumentsOf(call) : []));
  return [
    ...["json.model", "#1.model"].flatMap((name) => calls.optionSources(post, name)),
    ...serialised.map((body) => valueSource(body, [{ kind: "field", name: "model" }])),
  ].flatMap((source) => facts.origins(source));
}
