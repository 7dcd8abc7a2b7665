import type { Span } from "../../files/source.js";
import type { Collector, Context, Run } from "../../analysis/collector.js";
import { anyName } from "../../analysis/collector.js";
import { leaves } from "../../machine/cases.js";
import type { Moment, Value } from "../../machine/values.js";
import { Content } from "./content.js";
import { argumentsOf, makersOf } from "./fields.js";
import type { Invocation } from "./invocations.js";
import type { Layout } from "./layout.js";
import { layOut } from "./layout.js";
import type { Part, Request, Target } from "./request.js";
import { hintedSlots } from "./hints.js";
import { requestSeeds } from "./seeds.js";
import type { Slot } from "./slots.js";
import { findSlots, openingSlots } from "./slots.js";
import { Sources } from "./sources.js";
import type { Stamp } from "./stamps.js";
import { stampsIn, withStamps } from "./stamps.js";
import { toolSlots } from "./toolsets.js";

export interface RequestSites {
  /** One for each place and calling context. */
  readonly requests: readonly Request[];
}

interface Seen {
  readonly requests: readonly Request[];
  readonly stamps: readonly Stamp[];
}

const NO_TARGET: Target = {
  library: "",
  format: undefined,
  surface: undefined,
  ids: [],
  models: [],
  isModelFixed: false,
};

export function collectRequests(context: Context): Collector<Seen, RequestSites> {
  const { libraries } = context;
  const classes = [...libraries.roles].flatMap(([name, role]) => (role === "system" ? [name] : []));
  const sources = new Sources();
  return {
    seeds: requestSeeds(libraries, classes),
    follows: new RegExp(`^(${anyName(classes)})$|system_?(prompt|message)`, "i"),
    watches: /^(role|messages|system|system_?[pP]rompt|system_?[iI]nstruction)$/,
    observe: (run) => observe(run, context, sources),
    combine: (seen) => ({
      requests: withStamps(
        distinct(seen.flatMap(({ requests }) => requests)),
        seen.flatMap(({ stamps }) => stamps),
      ),
    }),
  };
}

function observe(run: Run, context: Context, sources: Sources): Seen {
  const content = new Content(run.m, context);
  const requests: Request[] = [];
  const describe = (
    moment: Moment,
    layout: Layout,
    own: Pick<Request, "kind" | "isNamed" | "target" | "automaticMarker" | "isOpen">,
    given?: Request["continuation"],
  ): void => {
    const { parts, isGrown } = layout;
    const continuation = given ?? (parts.some(({ kind }) => kind === "history") ? "conversation" : "none");
    const recurs = moment.frame.phase !== "process" || moment.loop !== undefined;
    const inLoop = isGrown || (given === "conversation" && own.kind === "call");
    requests.push({ ...own, at: moment.at, parts, continuation, inLoop, recurs, distance: moment.frame.depth });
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
  for (const slot of findSlots(content)) {
    const layout = layOut(content, slot);
    if (layout.parts.length === 0 || sent.some((request) => shows(request, layout, slot.continuation))) continue;
    describe(
      slot.moment,
      layout,
      {
        kind: slot.kind,
        isNamed: slot.isNamed ?? slot.kind === "builder",
        target: NO_TARGET,
        automaticMarker: undefined,
        isOpen: true,
      },
      continuationOf(slot, layout),
    );
  }
  const isAboutChange = sources.areIn(run);
  for (const slot of [
    ...hintedSlots(content, isAboutChange),
    ...(isAboutChange ? [...openingSlots(content), ...toolSlots(content)] : []),
  ]) {
    const layout = layOut(content, slot);
    const shown = requests.filter(({ continuation }) => continuation !== "unknown" || slot.kind === "builder");
    if (changesOf(layout).every((source) => shown.some((request) => changesOf(request).includes(source)))) continue;
    const own = {
      kind: slot.kind,
      isNamed: slot.isNamed ?? true,
      target: NO_TARGET,
      automaticMarker: undefined,
      isOpen: true,
    };
    describe(slot.moment, layout, own, continuationOf(slot, layout));
  }
  if (isAboutChange && run.fn && sources.areReturned(run, content)) run.widen(run.fn);
  return { requests, stamps: isAboutChange ? stampsIn(content) : [] };
}

function continuationOf({ continuation, mayGrow }: Slot, { parts }: Layout): Slot["continuation"] {
  return mayGrow && !parts.some(({ kind }) => kind === "history") ? "unknown" : continuation;
}

function changesOf({ parts }: Pick<Layout, "parts">): Span[] {
  return parts.flatMap(({ change }) => change?.source ?? []);
}

/** Whether a request holds all that a slot does, so that the slot adds nothing. */
function shows(request: Request, { parts }: Layout, continuation: Request["continuation"] | undefined): boolean {
  const hasHistory = continuation === "conversation" || parts.some(({ kind }) => kind === "history");
  const places = new Set(request.parts.map(({ at, change }) => change?.source ?? at));
  const isHeld = ({ kind, at, change }: Part): boolean => kind === "history" || places.has(change?.source ?? at);
  return (!hasHistory || request.continuation === "conversation") && parts.every(isHeld);
}

/** Parameters that may well bring a prompt, or something that changes. */
const TELLING = /prompt|system|instruction|time|date|now|memor|recent|context|header|text|(^|_)id$|[a-z]Id$/i;

/** Callers fill the parameters, and show how often a value is read. Each costs a run, so few are asked for. */
function widen(run: Run, moment: Moment, { parts, params }: Layout, kind: Request["kind"]): void {
  if (!run.fn || run.distance >= 2 || moment.frame.depth > run.distance + 1) return;
  const changes = parts.some(({ change, rate }) => change && change.callers.length < 2 && rate === "turn");
  const isSent = (kind === "call" || kind === "body") && run.distance === 0;
  const wanted = params.filter(
    ({ key, fn }) => fn && (isSent || TELLING.test(key)) && (run.distance === 0 || fn === run.fn),
  );
  if (wanted.length > 0 || (changes && (kind === "builder" || run.distance === 0))) run.widen(run.fn);
  for (const { fn } of wanted) if (fn && fn !== run.fn && run.distance === 0) run.widen(fn);
}

/** A marker asked for in the request's own options, the model's settings or an agent's middleware. */
function automaticMarker(content: Content, { options, call, model }: Invocation): Span | undefined {
  const { m, context } = content;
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
