import { factsOf, onePer, surestFirst } from "../../../src/analysis/usage/buckets.js";
import type { StreamFault } from "../../../src/analysis/usage/stream-faults.js";
import { streamFaults } from "../../../src/analysis/usage/stream-faults.js";
import { cite } from "../../../src/capabilities/table.js";
import type { Rule } from "../../rule.js";

const WORDING: Readonly<Record<StreamFault["kind"], { effect: string; label: string; help: string }>> = {
  added: {
    effect: "is a running total, so adding it to the earlier count multiplies it",
    label: "added to the earlier count",
    help: "replace the count when an event has one, and never add",
  },
  emitted: {
    effect: "is a running total, yet it goes into a second chunk, and chunks are added up",
    label: "emitted a second time",
    help: "emit each count from one event only",
  },
  reset: {
    effect: "may be null in a later event, which then erases the count from the first",
    label: "overwrites the earlier count",
    help: "assign only when the event has the count",
  },
  unreached: {
    effect: "comes in a last chunk with no choices, which this code skips",
    label: "reached only by chunks with a choice",
    help: "read the usage before the test of the choices",
  },
  skipped: {
    effect: "is updated from the last event while the cache counts keep their first values",
    label: "only this count is updated",
    help: "update the cache counts too, when the event has them",
  },
};

export default {
  id: "accounting/stream-usage",
  summary: "A stream's counts are summed, erased or never asked for",
  question: "Does the code ask for this stream's usage, and keep each count once, from the last event that has it?",
  *check(sites) {
    const faults = surestFirst(streamFaults(sites));
    // The counters of one event are mishandled together, and repaired together.
    for (const { kind, at, counter, earlier, isSure } of onePer(
      faults,
      ({ counter }) => counter.reader ?? counter.at,
    )) {
      const { effect, label, help } = WORDING[kind];
      const streaming = counter.shape?.surface?.streaming;
      yield {
        impact: isSure ? "warning" : "note",
        kind: "any",
        message: `the stream's ${counter.path} ${effect}`,
        primary: { at, label },
        path: [...(earlier ? [{ at: earlier, label: "the first event's count is taken" }] : []), { at, label }],
        facts: [...(streaming ? [cite(streaming)] : []), ...(kind === "reset" ? factsOf(counter) : [])],
        help,
      };
    }
    for (const { at, readAt, option, fact, isSurfaceKnown } of sites.unaskedStreams) {
      yield {
        impact: isSurfaceKnown ? "warning" : "note",
        kind: "any",
        message: `usage is read from a stream that never has any, since the request lacks ${option}`,
        primary: { at, label: "streams without asking for usage" },
        path: [
          { at, label: "the stream is requested" },
          { at: readAt, label: "usage is read from its chunks" },
        ],
        facts: [cite(fact)],
        help: `set ${option} to true`,
      };
    }
  },
} satisfies Rule;
