// A prompt that is built far from its request is seen by several runs, each of which shows one stretch of it. Flow says
// which stretches belong together, and they are joined here.
import type { Span } from "../../files/source.js";
import type { Doubt } from "../../findings/finding.js";
import { contains } from "../../flow/control.js";
import { isElement, RESULT } from "../../flow/forward/place.js";
import type { Stop, Trail } from "../../flow/forward/trails.js";
import type { Expr, FunctionDef } from "../../ir/nodes.js";
import { leaves } from "../../machine/cases.js";
import { itemsOf } from "../../machine/lists.js";
import type { Machine } from "../../machine/machine.js";
import { member } from "../../machine/members.js";
import { listOf, type Moment, type Value } from "../../machine/values.js";
import type { Content } from "./content.js";
import { layOut } from "./layout.js";
import {
  type Change,
  isSamePlace,
  NO_TARGET,
  type Part,
  type Request,
  requestsChangedIn,
  requestsInFile,
} from "./request.js";
import { finderBy, finderByFile } from "../by-place.js";

/** What one run saw at one stop of a trail. */
export interface Fragment {
  readonly node: Expr;
  readonly keys: string;
  readonly parts: readonly Part[];
  /** The earlier turns that are handed on with it. */
  readonly history: Part | undefined;
  /** How many calls below the run's entry point the stop lies. */
  readonly depth: number;
  readonly entered: ReadonlySet<FunctionDef>;
}

/** An interface may have many adapters, and one mistake gives one finding. */
const MOST_VIEWS = 4;

const requestsFilledIn = finderByFile(({ parts }: Request) =>
  parts.flatMap(({ kind, section, at }) => (kind === "value" && section !== "messages" ? at : [])),
);
const fragmentsAt = finderBy(({ node }: Fragment) => node);

export function fragmentsIn(content: Content, trails: readonly Trail[]): Fragment[] {
  const { m } = content;
  const fragments: Fragment[] = [];
  const done = new Set<object>();
  for (const { stops, sink } of trails) {
    // Laying one out may make calls that were put off, and so add to the list.
    for (const probe of m.events.probes) {
      const stop = stops.findLast(({ node, isRaw }) => node === probe.node && !isRaw);
      if (!stop || sink.section === "messages" || done.has(probe)) continue;
      done.add(probe);
      const { moment } = probe;
      const value = valueAt(m, probe.value, stop.keys, moment);
      const messages = m.events.probes.findLast(({ node }) => node === stop.messages)?.value;
      const all = layOut(content, { moment, [sink.section]: value, messages }).parts;
      fragments.push({
        node: stop.node,
        keys: stop.keys.join("."),
        parts: all.filter(({ section }) => section !== "messages"),
        history: all.find(({ kind }) => kind === "history"),
        depth: moment.frame.depth,
        entered: m.ran,
      });
    }
  }
  return fragments;
}

/** A list of texts, blocks or tools is taken whole, since the rest of it stands around the value. */
function valueAt(m: Machine, value: Value, [key, ...rest]: Stop["keys"], moment: Moment): Value {
  if (key === undefined || key === RESULT) return value;
  if (!isElement(key)) return valueAt(m, member(m, m.force(value), key, moment.at, "get"), rest, moment);
  const [list] = leaves(m, value, 1);
  const picked = list?.kind === "list" && list.flavor === "tuple" && key !== "#" && list.items[Number(key.slice(1))];
  if (picked) return valueAt(m, picked.value, rest, moment);
  if (!list || rest.every((each) => isElement(each) || /^(text|content|description|function)$/.test(each)))
    return value;
  const items = itemsOf(m, list, moment.at).map((each) => valueAt(m, each.value, rest, moment));
  return listOf(moment, items);
}

/** The requests that a trail's value reaches, where no single run has seen all the way. */
export function joined(trail: Trail, fragments: readonly Fragment[], requests: readonly Request[]): Request[] {
  const { sink } = trail;
  if (sink.section === "messages") return [];
  if (sink.fills) return filled(trail, fragments, requests);
  const ends = viewsOf(trail, requests);
  const changed = requestsChangedIn(requests, (trail.source.scope ?? trail.source.node).file);
  const isSeen = (end: Request | undefined): boolean =>
    changed.some((it) => holdsValue(trail, it) && (sink.isNamed || (end !== undefined && isSamePlace(end.at, it.at))));
  if ([undefined, ...ends].some(isSeen)) return [];
  const further = ends.length > 0 || sink.isNamed ? [] : viewsBeyond(trail, requests);
  if (further.some(isSeen)) return [];
  return (further.length > 0 ? further : [ends[0]]).flatMap((end) => joinedTo(end, trail, fragments));
}

function holdsValue(trail: Trail, { parts }: Pick<Request, "parts">): boolean {
  return parts.some(({ change }) => isFrom(trail, change));
}

function joinedTo(end: Request | undefined, trail: Trail, fragments: readonly Fragment[]): Request[] {
  const { sink, stops, isHandedDown } = trail;
  const holds = (fragment: Fragment): boolean => holdsValue(trail, fragment);
  const seen = stops.map((stop) =>
    fragmentsAt(fragments, stop.node).filter(({ node, keys }) => node === stop.node && keys === stop.keys.join(".")),
  );
  const start = seen.findLastIndex((each) => each.some(holds));
  const callers = ({ parts }: Fragment): number =>
    parts.find(({ change }) => isFrom(trail, change))?.change?.callers.length ?? 0;
  const [first] = (seen[start] ?? []).filter(holds).sort((a, b) => callers(b) - callers(a));
  const last = stops.at(-1);
  if (!first || !last) return [];

  let { parts } = first;
  const doubts: Doubt[] = [];
  const tested = stops.slice(start + 1).find(({ isTested }) => isTested);
  if (tested) doubts.push(leftOut(tested));
  for (const [index, stop] of stops.entries()) {
    const [outer] = index > start ? (seen[index] ?? []).toSorted((a, b) => a.depth - b.depth) : [];
    if (!outer) continue;
    const isMissed = stops.slice(0, index).every(({ fn }) => fn && outer.entered.has(fn)) && !stop.isKept;
    // A run that knows nothing of the text says nothing against the value being in it.
    const isKnown =
      stop.keys.every(isElement) && (outer.parts.length === 0 || outer.parts.some(({ kind }) => kind === "text"));
    if (isMissed && isKnown && !outer.parts.some((part) => isOn(stop, part)))
      doubts.push({
        link: "flow",
        strength: "assumed",
        at: stop.node,
        text: "a run of this code does not bring the value here",
      });
    if (stop !== last || !end) parts = spliced(outer.parts, parts, stop);
  }
  // The history of a wrapper that serves many callers need not be this caller's.
  // One that a loop grows counts where the run has seen whether the value is read inside that loop.
  const history = seen.flat().find((each) => each.history?.isInput || (each.history && holds(each)))?.history;
  const isForeign = isHandedDown && !history;
  const around = (end?.parts ?? []).filter(({ kind }) => !isForeign || kind !== "history");
  const isWhole = start === stops.length - 1;
  parts = spliced(around, parts, last, isWhole).map((part) => continued(trail, part, start, doubts));
  const seenAtEnd = end && !(isForeign && end.continuation === "conversation") ? end.continuation : "unknown";
  const continuation = history && seenAtEnd === "unknown" ? "conversation" : seenAtEnd;
  const lone = {
    at: sink.node,
    target: NO_TARGET,
    inLoop: false,
    automaticMarker: undefined,
    isOpen: true,
    distance: 0,
  };
  return [{ ...(end ?? { ...lone, kind: sink.isNamed ? "builder" : "slot" }), parts, continuation, recurs: true }];
}

function leftOut({ node }: Stop): Doubt {
  const text = "tests on the items of a list may leave out the one that holds the value";
  return { link: "flow", strength: "assumed", at: node, text };
}

/** The requests that runs from the sink's own function saw there, the most telling first. */
function viewsOf(trail: Trail, requests: readonly Request[]): Request[] {
  const { sink, stops } = trail;
  const last = stops.at(-1);
  const isThere = ({ at, parts }: Request): boolean =>
    isSamePlace(at, sink.node) ||
    parts.some((part) => part.section === sink.section && last && (isOn(last, part) || isFrom(trail, part.change)));
  const isInside = ({ at }: Request): boolean =>
    at.file === sink.node.file && (!last?.fn || (last.fn.start <= at.start && at.end <= last.fn.end));
  return (
    sink.isNamed ? [] : requestsInFile(requests, sink.node.file).filter((it) => isInside(it) && isThere(it))
  ).sort((a, b) => a.distance - b.distance || Number(b.kind === "call") - Number(a.kind === "call"));
}

/** A run from the sink's function that goes on to the requests of other files keeps those in place of the message. */
function viewsBeyond({ sink, stops }: Trail, requests: readonly Request[]): Request[] {
  const last = stops.at(-1);
  const views = requestsFilledIn(requests, sink.node.file)
    .filter(({ parts }) => parts.some((part) => part.section === sink.section && last && isOn(last, part)))
    .sort((a, b) => a.distance - b.distance);
  return views.filter((it, index) => views.findIndex(({ at }) => at === it.at) === index).slice(0, MOST_VIEWS);
}

export function isFrom({ source: { node, scope } }: Trail, change: Change | undefined): boolean {
  if (scope) return change?.cause === "counter" && contains(scope, change.source);
  const isInside = (at: Span | undefined): boolean =>
    at?.file === node.file && node.start <= at.start && at.end <= node.end;
  // `set(a) | set(b)` is one set.
  const isAround = change?.made?.file === node.file && change.made.start <= node.start && node.end <= change.made.end;
  return change !== undefined && (isInside(change.source) || isInside(change.made) || isAround);
}

/** The part is what a run that does not know the trail's value has in its place. */
function isOn({ node, offsets }: Stop, { kind, at, change }: Part): boolean {
  return kind === "value" && !change && at.file === node.file && offsets.includes(at.start);
}

/** Puts `inner` in the place of the unknown value that stands for it, or else as late in its section as it can be. */
function spliced(outer: readonly Part[], inner: readonly Part[], stop: Stop, isWhole = false): Part[] {
  const section = inner[0]?.section;
  const known = new Set(inner.map(({ at, text }) => `${at.file.path}:${at.start} ${text}`));
  const rest = outer.filter(
    (part) =>
      part.section !== section ||
      part.kind === "marker" ||
      isOn(stop, part) ||
      (!isWhole && !known.has(`${part.at.file.path}:${part.at.start} ${part.text}`)),
  );
  const isOpen = (part: Part): boolean => part.section === section && part.kind === "value" && !part.change;
  const exact = rest.findIndex((part) => isOpen(part) && isOn(stop, part));
  const hole = exact >= 0 ? exact : rest.findLastIndex(isOpen);
  const isBefore = (part: Part): boolean =>
    part.section === section ? part.kind !== "marker" : part.section === "tools";
  const cut = hole >= 0 ? hole : rest.findLastIndex(isBefore) + 1;
  const { block = 0, message = 0 } = rest[cut] ?? {};
  const placed = inner.map((part) => (rest.length > 0 ? { ...part, block, message } : part));
  return [...rest.slice(0, cut), ...placed, ...rest.slice(hole >= 0 ? cut + 1 : cut)];
}

/** The change with the rest of its way. What is kept in a field on the way may be made once for many requests. */
function continued(trail: Trail, part: Part, start: number, doubts: readonly Doubt[]): Part {
  if (!part.change || !isFrom(trail, part.change))
    return part.change ? { ...part, change: undefined, rate: "unknown" } : part;
  const later = trail.stops.slice(start + 1);
  const steps = later
    .slice(0, -1)
    .slice(0, 3)
    .map(({ node }) => ({ at: node, label: "is passed on here" }));
  const isKept = later.some((stop) => stop.isKept) && !trail.stops[start]?.isKept;
  const change = {
    ...part.change,
    steps: [...part.change.steps, ...steps],
    doubts: [...part.change.doubts, ...doubts.slice(0, 1)],
  };
  return { ...part, change, rate: isKept && part.rate === "turn" ? "conversation" : part.rate };
}

/** The agents of a library whose instructions have the placeholder that the value is filled into. */
function filled(trail: Trail, fragments: readonly Fragment[], requests: readonly Request[]): Request[] {
  const { library, placeholder } = trail.sink.fills ?? {};
  const own = fragments.filter(({ node }) => node === trail.stops.at(-1)?.node).flatMap(({ parts }) => parts);
  const value = own.find(({ change }) => isFrom(trail, change));
  const fill = (part: Part): Part[] => {
    const at = part.kind === "text" && part.section === "system" ? part.text.indexOf(`{${placeholder}}`) : -1;
    if (at < 0 || !value) return [part];
    const share = (text: string): Part => ({ ...part, text, tokens: (part.tokens * text.length) / part.text.length });
    return [
      share(part.text.slice(0, at)),
      { ...value, block: part.block, message: part.message },
      share(part.text.slice(at)),
    ];
  };
  return requests.flatMap((request) => {
    const parts = request.target.library === library ? request.parts.flatMap(fill) : [];
    return parts.length > request.parts.length ? [{ ...request, parts, recurs: true }] : [];
  });
}
