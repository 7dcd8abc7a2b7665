import { cite } from "../../../src/capabilities/table.js";
import type { Span } from "../../../src/files/source.js";
import type { Doubt, Verdict } from "../../../src/findings/finding.js";
import { lacksUsage } from "../../../src/model/usage/caching.js";
import { keyOf } from "../../../src/model/usage/describe.js";
import type { Repairs } from "../../../src/model/repairs.js";
import type { Usage } from "../../../src/model/usage/index.js";
import type { Reading } from "../../../src/model/usage/readings.js";
import { type Arrival, arrivalsIn } from "../../../src/model/usage/streams.js";
import type { Rule } from "../../rule.js";

const WORDING = {
  added: {
    effect: "is a running total, so adding it to the earlier count multiplies it",
    label: "added to the earlier count",
    help: "replace the count when an event has one, and never add",
  },
  erased: {
    effect: "may be null in a later event, which then erases the count from the first",
    label: "overwrites the earlier count",
    help: "assign only when the event has the count",
  },
  stale: {
    effect: "is updated from the last event while the cache counts keep their first values",
    label: "only this count is updated",
    help: "update the cache counts too, when the event has them",
  },
} as const;

function verdict(kind: keyof typeof WORDING, later: Arrival, earlier: Span | undefined, doubts: Doubt[] = []): Verdict {
  const { effect, label, help } = WORDING[kind];
  const { at, path, tally } = later;
  const streaming = tally.reading.shape.surface?.streaming;
  return {
    kind,
    impact: "warning",
    message: `the stream's ${path} ${effect}`,
    primary: { at, label },
    path: [
      ...(earlier ? [{ at: earlier, label: "the first event's count is taken" }] : []),
      { at: later.updatedAt, label },
    ],
    facts: streaming ? [cite(streaming)] : [],
    help,
    // The counters of one event are mishandled together, and repaired together.
    cause: `stream ${keyOf(tally.reading.at)}`,
    doubts: [...tally.doubts, ...doubts],
  };
}

function* mishandled(usage: Usage): Iterable<Verdict> {
  for (const summary of usage.summaries) {
    const arrivals = arrivalsIn(usage, summary);
    for (const later of arrivals) {
      const { event, target, bucket, tally, at } = later;
      const isSameStream = (it: Arrival): boolean =>
        it.event === "start" && it.tally.reading.summary === tally.reading.summary;
      const first = arrivals.find((it) => isSameStream(it) && it.target === target && it.bucket === bucket);
      const unsure: Doubt = {
        link: "source",
        strength: "assumed",
        at,
        text: "Anthropic's own last event repeats the first one's counts; other servers differ",
      };
      if (event === "chunk" && later.isAdded) yield verdict("added", later, undefined);
      if (event !== "delta" || !first) continue;
      if (later.isAdded) yield verdict("added", later, first.at);
      else if (later.erases && bucket !== "uncached") yield verdict("erased", later, first.at, [unsure]);
      else if (bucket === "uncached" && arrivals.some((it) => isSameStream(it) && it.bucket === "read")) {
        const readsCache = tally.reading.holder.reads.some(({ path }) => usage.known.hints.roleOf(path) === "read");
        if (!readsCache) yield verdict("stale", later, first.at, [unsure]);
      }
    }
  }
}

function* unasked({ known }: Usage, reading: Reading, repairs: Repairs): Iterable<Verdict> {
  const { shape, exchange, at: readAt, isSurfaceKnown } = reading;
  const streaming = shape.surface?.streaming;
  const option = streaming?.value.requires;
  const [request] = exchange.requests;
  if (!streaming || !request || !lacksUsage(known, reading)) return;
  const { call: at } = request;
  const text = "some servers send usage without being asked";
  yield {
    kind: "unasked",
    impact: "warning",
    message: `usage is read from a stream that never has any, since the request lacks ${option}`,
    primary: { at, label: "streams without asking for usage" },
    path: [
      { at, label: "the stream is requested" },
      { at: readAt, label: "usage is read from its chunks" },
    ],
    facts: [cite(streaming)],
    help: repairs.help("usage", { at, library: "OpenAI SDK" }) ?? `set ${option} to true`,
    doubts: isSurfaceKnown ? [] : [{ link: "provider", strength: "assumed", at, text }],
  };
}

export default {
  id: "accounting/stream-usage",
  summary: "A stream's counts are summed, erased or never asked for",
  question: "Does the code ask for this stream's usage, and keep each count once, from the last event that has it?",
  *check({ usage, repairs }) {
    yield* mishandled(usage);
    for (const reading of usage.readings) yield* unasked(usage, reading, repairs);
  },
} satisfies Rule;
