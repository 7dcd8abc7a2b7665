import type { Span } from "../../files/source.js";
import type { Run } from "../../analysis/collector.js";
import { stringsOf } from "../prompts/fields.js";
import type { SeenGate } from "./gate.js";
import { namesModel } from "./names.js";

/** The ids that one call hands to a function's model parameter. */
export interface Arrival {
  readonly callee: Span;
  readonly site: Span;
  readonly ids: readonly string[];
  /** It may hand others too. */
  readonly isOpen: boolean;
  readonly distance: number;
}

export function keyOf({ file, start }: Span): string {
  return `${file.path}:${start}`;
}

export function arrivalsIn({ m, distance }: Run): Arrival[] {
  return m.events.bindings.flatMap(({ name, value, isParameter, moment: { frame } }) => {
    const { fn, site } = frame;
    if (!isParameter || !fn || !site || !namesModel(name) || !m.focus.holdsSite(fn)) return [];
    // Working out an argument is costly, and only a function that speaks of caching can hold a gate.
    if (!/cach/i.test(fn.file.text.slice(fn.start, fn.end))) return [];
    const { strings, open } = stringsOf(m, value);
    const callee = { file: fn.file, start: fn.start, end: fn.end };
    return [{ callee, site, ids: strings, isOpen: open || strings.length === 0, distance }];
  });
}

/** Marks the ids that callers hand to a gate. Where every caller's are known, no other id can be left out. */
export function withArrivals(gate: SeenGate, arrivals: readonly Arrival[]): SeenGate {
  const owner = gate.owner && keyOf(gate.owner);
  const calls = arrivals.filter(({ callee }) => keyOf(callee) === owner);
  // A run that started further up knows more about the same call.
  const best = calls.filter(
    (call) => !calls.some((other) => keyOf(other.site) === keyOf(call.site) && other.distance > call.distance),
  );
  const ids = new Set(best.flatMap((call) => call.ids));
  const isOpen = best.length === 0 || best.some((call) => call.isOpen);
  const outcomes = gate.outcomes
    .map((outcome) => (ids.has(outcome.spelling) ? { ...outcome, arrives: true } : outcome))
    .filter(({ result, arrives }) => isOpen || arrives || result === "passes");
  return { ...gate, outcomes };
}
