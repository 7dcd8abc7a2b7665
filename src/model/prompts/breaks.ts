import type { Model, Table } from "../../capabilities/table.js";
import { cite } from "../../capabilities/table.js";
import type { Span } from "../../files/source.js";
import type { CitedFact, Doubt, Step } from "../../findings/finding.js";
import type { Change, Part, Request } from "./request.js";

/** The shortest prefix that most models cache, which stands in where the model is not known. */
export const USUAL_MINIMUM = 1024;

/** A changing part of one request, with what stands behind it. */
export interface Break {
  readonly request: Request;
  readonly part: Part;
  readonly change: Change;
  /** Fixed tokens that lose the cache: those behind the change, and those under the same marker before it. */
  readonly fixedTokens: number;
  /** The fixed text reaches the model's minimum. */
  readonly isLarge: boolean;
  /** The first history and the first marker behind it. */
  readonly history: Part | undefined;
  readonly marker: Span | undefined;
  /** Text of unknown size stands behind it in the tools or the system prompt. */
  readonly hasUnknownBehind: boolean;
  /** `no`: nothing behind the change would be cached anyway. `unlikely`: the visible markers all stand before it. */
  readonly caches: "yes" | "unlikely" | "no";
  /** The project sends markers somewhere, so it means to cache. */
  readonly isMarking: boolean;
}

function describe(request: Request, index: number, part: Part, change: Change, isMarking: boolean): Break {
  const { parts, target } = request;
  const behind = parts.slice(index + 1);
  const lastMarker = parts.slice(0, index).findLastIndex(({ kind }) => kind === "marker");
  const marked = behind.find(({ kind }) => kind === "marker");
  const marker = marked?.at ?? request.automaticMarker;
  const isOptIn =
    target.models.length > 0
      ? target.models.every(({ caching }) => caching?.value === "markers")
      : target.surface?.mode?.value === "opt-in";
  // What comes after the caller's own input differs on each call whatever this part does.
  const input = behind.findIndex((each) => each.section === "messages" && each.kind === "value" && !each.change);
  const lost = [
    ...(marker ? parts.slice(lastMarker + 1, index) : []),
    ...(input < 0 ? behind : behind.slice(0, input)),
  ];
  const fixedTokens = Math.round(lost.reduce((sum, each) => sum + each.tokens, 0));
  const minimum = Math.min(
    ...target.models.map((model) => model.minimum?.value ?? USUAL_MINIMUM),
    target.isModelFixed ? Infinity : USUAL_MINIMUM,
  );
  const isUncached = target.isModelFixed && target.models.every(({ caching }) => caching?.value === "none");
  const isClosed =
    !request.isOpen && !behind.some((each) => each.kind === "history" && each.isInput && lastMarker >= 0);
  // A marker just before the change shows that its author put it outside the cache on purpose.
  const isSplit =
    lastMarker >= 0 &&
    !parts.slice(0, lastMarker).some((each) => each.change && isSame(each.change.source, change.source));
  // The models that get the change may be just those that get no marker.
  const isMarkedElsewhere = marker ? marked?.isOptional !== false && marker.file !== change.modelTest?.file : isOptIn;
  const isApart = change.modelTest !== undefined && isMarkedElsewhere;
  // Markers elsewhere in the project may reach this request unseen.
  const isUnmarked = !marker && ((isOptIn && !isMarking) || isSplit);
  const caches = isUncached || (!marker && isOptIn && isClosed) ? "no" : isApart || isUnmarked ? "unlikely" : "yes";
  return {
    request,
    part,
    change,
    fixedTokens,
    isLarge: fixedTokens >= minimum,
    history: behind.find(({ kind }) => kind === "history"),
    marker,
    hasUnknownBehind: behind.some((each) => each.section !== "messages" && each.kind === "value" && !each.change),
    caches,
    isMarking,
  };
}

/** How much a sink tells about what follows the change. */
function certainty({ request }: Break): number {
  return request.kind === "builder" ? 0 : request.continuation === "unknown" ? 1 : 2;
}

function isSame(one: Span | undefined, other: Span | undefined): boolean {
  return one?.file === other?.file && one?.start === other?.start;
}

/** Whether `one` reached the source by the calls that `other` did, and perhaps from further out. */
function extendsRoute(one: Break, other: Break): boolean {
  return other.change.callers.every((site, index) => isSame(site, one.change.callers[index]));
}

/** Whether `wider` saw the source from a caller of everything that `narrower` saw. */
function isWider(wider: Break, narrower: Break): boolean {
  return wider.change.callers.length > narrower.change.callers.length && extendsRoute(wider, narrower);
}

/**
 * The changing parts of all requests, grouped by their source. Many runs and sinks see one source, and those that see
 * more overrule the others: callers tell how often it is read, and a request tells more than a slot about what follows.
 */
export function breaksBySource(requests: readonly Request[], kind: "value" | "order"): Break[][] {
  const groups = new Map<string, Break[]>();
  const isMarking = requests.some(
    ({ parts, automaticMarker }) => automaticMarker ?? parts.some((part) => part.kind === "marker"),
  );
  for (const request of requests) {
    request.parts.forEach((part, index) => {
      if (!part.change || part.kind !== kind) return;
      const { file, start } = part.change.made ?? part.change.source;
      const key = `${file.path}:${start}`;
      const group = groups.get(key) ?? [];
      groups.set(key, group);
      group.push(describe(request, index, part, part.change, isMarking));
    });
  }
  return [...groups.values()].map((all) => {
    // A script that tries a function once does not show that nothing else calls it.
    const group = all.filter(
      ({ request }) =>
        request.recurs || request.distance === 0 || request.kind === "builder" || request.kind === "slot",
    );
    const widest = group.filter((each) => !group.some((other) => isWider(other, each)));
    const isFrozen = kind === "value" && widest.every(({ part }) => part.rate === "process");
    const live = isFrozen
      ? []
      : group.filter((each) => !widest.some((other) => isWider(other, each) && certainty(other) >= certainty(each)));
    // A helper may serve several prompts, and what is known about one of them says nothing about the others.
    const overruled = group.filter((each) =>
      live.some(
        (other) => certainty(other) > certainty(each) && (extendsRoute(other, each) || extendsRoute(each, other)),
      ),
    );
    return live.filter(
      (each) =>
        !overruled.some((other) => isSame(other.request.at, each.request.at) && certainty(other) >= certainty(each)),
    );
  });
}

const SECTIONS = { tools: "the tools", system: "the system prompt", messages: "the messages" } as const;

export function placeOf({ part }: Break): string {
  return SECTIONS[part.section];
}

/** The links between a change and a cache that the code does not prove. */
export function doubtsOf({ request, change, caches }: Break): Doubt[] {
  const doubts = [...change.doubts];
  const add = (link: Doubt["link"], strength: Doubt["strength"], at: Span, text: string): void =>
    void doubts.push({ link, strength, at, text });
  if (change.isGuessed) add("source", "named", change.source, "only its name says that this value changes");
  if (change.isRemote && change.doubts.length === 0)
    add("flow", "assumed", change.source, "this may not reach the prompt, or may be the same each time");
  if (request.isNamed) add("sink", "named", request.at, "only a name says that this is sent to a model");
  if (caches === "unlikely") add("provider", "assumed", request.at, "no marker is seen after the change");
  return doubts;
}

/** From the source to the request. */
export function pathOf(found: Break, source: Step): Step[] {
  const { request, change, fixedTokens, history, marker } = found;
  const lost = [fixedTokens >= 100 ? "the fixed text" : "", history ? "the history" : ""].filter(Boolean);
  const loss = lost.length > 0 ? `, so ${lost.join(" and ")} after it cannot be read from the cache` : "";
  const sink = { at: request.at, label: `reaches ${placeOf(found)}${loss}` };
  const key = request.parts.find(({ kind, at }) => kind === "marker" && at === marker)?.text;
  const label = `${key ? `\`${key}\`` : "this option"} caches a prefix that includes it`;
  return [source, ...change.steps, ...(marker ? [{ at: marker, label }] : []), sink];
}

/** What a miss costs, for the request's model where it is known. */
export function priceFacts({ request }: Break, table: Table): CitedFact[] {
  const model: Model | undefined = request.target.models[0];
  const fact = model?.read ?? (request.target.surface ?? table.surface("openai-chat"))?.mode;
  return fact && (model ?? request.target.surface) ? [cite(fact)] : [];
}
