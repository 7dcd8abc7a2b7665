import { loadFrameworks } from "../../capabilities/frameworks.js";
import type { Span } from "../../files/source.js";
import type { Collector, Context, Run, Start } from "../collector.js";
import { anyName } from "../collector.js";
import { leaves } from "../../machine/cases.js";
import type { Moment, Value } from "../../machine/values.js";
import { Content } from "./content.js";
import { argumentsOf, makersOf } from "./fields.js";
import type { Invocation } from "./invocations.js";
import type { Layout } from "./layout.js";
import { layOut } from "./layout.js";
import { type Fragment, fragmentsIn, joined } from "./fragments.js";
import { historiesByFile } from "../../flow/histories.js";
import { withFlowFacts } from "./flow-facts.js";
import { NO_TARGET, type Part, type Request } from "./request.js";
import { convertedHistory, findSlots, openingSlots } from "./slots.js";
import { type Trail, Trails } from "../../flow/forward/trails.js";
import { sameItems } from "../../program/answers.js";
import { requestSeeds } from "./seeds.js";

export interface RequestSites {
  /** One for each place and calling context. */
  readonly requests: readonly Request[];
  /** Requests and varying values that were followed only in part, because a budget ran out. */
  readonly cutShort: readonly Span[];
}

interface Seen {
  readonly requests: readonly Request[];
  readonly fragments: readonly Fragment[];
}

/** Runs start where a request or a system message is written, and along the way of each varying value to one. */
export function collectRequests(context: Context): Collector<Seen, RequestSites> {
  const { libraries, program } = context;
  const { answers } = program;
  const classes = [...libraries.roles].flatMap(([name, role]) => (role === "system" ? [name] : []));
  const follower = new Trails(program, libraries, historiesByFile(program, libraries));
  const nodesOf = (trails: readonly Trail[]): unknown[] =>
    trails.flatMap(({ source, stops, sink, calls, passedAsText }) => [
      ...passedAsText,
      source.node,
      ...stops.flatMap(({ node, messages }) => [node, messages]),
      sink.node,
      sink.isNamed,
      ...calls,
    ]);
  const sameTrails = (old: readonly Trail[], fresh: readonly Trail[]): boolean =>
    sameItems(nodesOf(old), nodesOf(fresh));
  const followed = answers.derived(
    () => follower.all(),
    (old, fresh) => sameTrails(old.trails, fresh.trails) && sameItems(old.cutShort, fresh.cutShort),
  );
  const trailsIn = answers.derived(
    (path: string) =>
      followed(undefined).trails.filter(({ stops }) => stops.some(({ node }) => node.file.path === path)),
    sameTrails,
  );
  return {
    seeds: requestSeeds(libraries, classes),
    starts: answers.derived((path: string) => trailsIn(path).flatMap((trail) => startsOn(trail, path))),
    follows: new RegExp(`^(${anyName(classes)})$`),
    watches: /^(role|messages|system|system_?[pP]rompt|system_?[iI]nstruction)$/,
    observe: (run) => observe(run, context, trailsIn(run.module.file.path)),
    combine(seen) {
      const { trails, cutShort } = followed(undefined);
      const whole = distinct(seen.flatMap(({ requests }) => requests));
      const fragments = seen.flatMap((each) => each.fragments);
      const complete = new Set(whole.flatMap(({ at, isCutShort }) => (isCutShort ? [] : at)));
      return {
        requests: [...whole, ...trails.flatMap((trail) => joined(trail, fragments, whole))].map((request) =>
          withFlowFacts(request, trails, context),
        ),
        cutShort: [...cutShort, ...whole.flatMap(({ at }) => (complete.has(at) ? [] : at))],
      };
    },
  };
}

function startsOn({ stops, calls }: Trail, path: string): Start[] {
  const probes = stops.flatMap(({ node, messages }) => (messages ? [node, messages] : node));
  return probes.flatMap(({ file, start }) => (file.path === path ? { offset: start, toward: calls, probes } : []));
}

function observe(run: Run, context: Context, trails: readonly Trail[]): Seen {
  const content = new Content(run.m, context);
  const requests: Request[] = [];
  const describe = (
    moment: Moment,
    layout: Layout,
    own: Pick<Request, "kind" | "target" | "automaticMarker" | "isOpen">,
    given?: Request["continuation"],
  ): void => {
    const { parts, isGrown, isCutShort } = layout;
    const continuation = given ?? (parts.some(({ kind }) => kind === "history") ? "conversation" : "none");
    const recurs = moment.frame.phase !== "process" || moment.loop !== undefined;
    const inLoop = isGrown || (given === "conversation" && own.kind === "call");
    requests.push({
      ...own,
      at: moment.at,
      parts,
      continuation,
      inLoop,
      recurs,
      distance: moment.frame.depth,
      isCutShort,
    });
    widen(run, moment, layout, own.kind);
  };
  for (const invocation of run.invocations()) {
    const { moment, call, target, options, continues } = invocation;
    const isOpen = options.length === 0 || options.some(({ rest }) => rest.length > 0) || !call;
    const own = {
      kind: call ? "call" : "body",
      target,
      automaticMarker: automaticMarker(content, invocation),
      isOpen,
    } as const;
    describe(moment, layOut(content, invocation), own, continues ? "conversation" : undefined);
  }
  const sent = [...requests];
  const reachesMessage = trails.some(
    ({ sink, stops }) => sink.section === "messages" && stops.some(({ fn }) => fn === run.fn),
  );
  for (const slot of [
    ...findSlots(content),
    ...(reachesMessage ? [...convertedHistory(content), ...openingSlots(content)] : []),
  ]) {
    const layout = layOut(content, slot);
    if (layout.parts.length === 0 || sent.some((request) => shows(request, layout, slot.continuation))) continue;
    const own = { kind: "slot", target: NO_TARGET, automaticMarker: undefined, isOpen: true } as const;
    describe(slot.moment, layout, own, slot.continuation);
  }
  return { requests, fragments: fragmentsIn(content, trails) };
}

/** Whether a request holds all that a slot does, so that the slot adds nothing. */
function shows(request: Request, { parts }: Layout, continuation: Request["continuation"] | undefined): boolean {
  const hasHistory = continuation === "conversation" || parts.some(({ kind }) => kind === "history");
  const places = new Set(request.parts.map(({ at, change }) => change?.source ?? at));
  const isHeld = ({ kind, at, change }: Part): boolean => kind === "history" || places.has(change?.source ?? at);
  return (!hasHistory || request.continuation === "conversation") && parts.every(isHeld);
}

/** Callers fill the parameters of a request's system prompt, and show how often a changing value is read. */
function widen(run: Run, moment: Moment, { parts, params }: Layout, kind: Request["kind"]): void {
  if (!run.fn || moment.frame.depth > run.distance + 1) return;
  const changes = parts.some(({ change, rate }) => change && change.callers.length === 0 && rate === "turn");
  const wanted = kind === "slot" || run.distance > 0 ? [] : params.flatMap(({ fn }) => fn ?? []);
  for (const fn of [...wanted, ...(changes || wanted.length > 0 ? [run.fn] : [])]) run.widen(fn);
}

/** A marker that the library adds unasked, or one asked for in the request's own options, the model's settings or an agent's middleware. */
function automaticMarker(content: Content, { options, call, model }: Invocation): Span | undefined {
  const { m, context } = content;
  if (call && loadFrameworks().selfMarking.calls.includes(call.key)) return call.moment.at;
  const makers = [...makersOf(m, call?.receiver), ...makersOf(m, model)];
  const search = (value: Value, depth: number): Span | undefined => {
    for (const leaf of depth < 0 ? [] : leaves(m, value, 4)) {
      if (leaf.kind === "term" && leaf.op === "call" && context.libraries.markers.has(leaf.key)) return leaf.made.at;
      const own = leaf.kind === "object" ? content.markersOn(leaf)[0]?.at : undefined;
      const fields =
        leaf.kind === "object"
          ? [...leaf.fields].filter(([key]) => /settings|middleware|kwargs|extra_body|config/i.test(key))
          : [];
      const inner =
        leaf.kind === "list"
          ? leaf.items.map((entry) => entry.value)
          : leaf.kind === "term" && leaf.op === "call"
            ? argumentsOf(m, leaf)
            : fields.map(([, each]) => each);
      const found = own ?? inner.map((each) => search(each, depth - 1)).find(Boolean);
      if (found) return found;
    }
    return undefined;
  };
  return [...options, ...makers.flatMap((maker) => argumentsOf(m, maker))]
    .map((holder) => search(holder, 2))
    .find(Boolean);
}

/** Several runs often see the same request in the same way. */
function distinct(requests: readonly Request[]): Request[] {
  const seen = new Set<string>();
  const place = ({ file, start }: Span): string => `${file.path}:${start}`;
  return requests.filter(({ at, kind, parts, target, continuation }) => {
    const changes = parts.flatMap(({ change }) => (change ? [change.source, ...change.callers].map(place) : []));
    const key = [
      place(at),
      kind,
      continuation,
      ...target.ids,
      ...parts.map((part) => `${place(part.at)}${part.rate}`),
      ...changes,
    ].join(" ");
    return !seen.has(key) && seen.add(key);
  });
}
