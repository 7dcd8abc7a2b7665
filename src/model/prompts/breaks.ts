// The changing parts of requests, each with what stands behind it.
import type { Model, Table } from "../../capabilities/table.js";
import { cite } from "../../capabilities/table.js";
import type { Span } from "../../files/source.js";
import type { CitedFact, Doubt, Step, Verdict } from "../../findings/finding.js";
import { stringIn } from "../../ir/access.js";
import type { Entry, Expr, Spread } from "../../ir/nodes.js";
import { memo } from "../../program/memo.js";
import { type Change, isSamePlace, needsMarkers, type Part, type Request } from "./request.js";

/** The shortest prefix that most models cache, which stands in where the model is not known. */
export const USUAL_MINIMUM = 1024;

export interface Break {
  readonly request: Request;
  readonly part: Part;
  readonly change: Change;
  /** What loses the cache: the parts behind the change, and those under the same marker before it. */
  readonly lost: readonly Part[];
  /** The fixed text among those, and whether it reaches the model's minimum. */
  readonly fixedTokens: number;
  readonly isLarge: boolean;
  readonly minimum: number;
  /** The first history and the first marker behind it. */
  readonly history: Part | undefined;
  readonly marker: Span | undefined;
  /** The links between the change and a cache that the code does not prove. */
  readonly doubts: readonly Doubt[];
}

/** The fixed tokens of the parts, in a request that has the change. Optional ones may belong to a branch that lacks it. */
export function tokensWith({ tokensInArm }: Change, parts: readonly Part[]): number {
  const counted = tokensInArm > 0 ? parts.filter(({ isOptional }) => !isOptional) : parts;
  return Math.round(counted.reduce((sum, { tokens }) => sum + tokens, tokensInArm));
}

/** Undefined where nothing behind the change would be cached anyway. */
function breakAt(request: Request, index: number, part: Part, change: Change): Break | undefined {
  const { parts, target, at } = request;
  const behind = parts.slice(index + 1);
  const lastMarker = parts.slice(0, index).findLastIndex(({ kind }) => kind === "marker");
  const marker = behind.find(({ kind }) => kind === "marker")?.at ?? request.automaticMarker;
  const isOptIn = needsMarkers(target) && !target.hasOtherPlatforms && !request.farMarker;
  const isUncached = target.isModelFixed && target.models.every(({ caching }) => caching?.value === "none");
  const mayBeMarked = request.isOpen || (lastMarker >= 0 && behind.some((it) => it.kind === "history" && it.isInput));
  if (isUncached || (!marker && isOptIn && !mayBeMarked)) return undefined;

  // What comes after the caller's own input differs on each call whatever this part does.
  const input = behind.findIndex((each) => each.section === "messages" && each.kind === "value" && !each.change);
  // Where only markers cache, what follows the last one is paid for in any case.
  const isBounded = needsMarkers(target) && !request.isOpen && !request.automaticMarker && marker !== undefined;
  const end = Math.min(
    input < 0 ? Infinity : input,
    isBounded ? behind.findLastIndex(({ kind }) => kind === "marker") : Infinity,
  );
  const lost = [...(marker ? parts.slice(lastMarker + 1, index) : []), ...behind.slice(0, end)];
  const fixedTokens = tokensWith(change, lost);
  const minimum = Math.min(
    ...target.models.map((model) => model.minimum?.value ?? USUAL_MINIMUM),
    target.isModelFixed ? Infinity : USUAL_MINIMUM,
  );
  const doubts = [...change.doubts];
  if (request.kind === "builder")
    doubts.push({ link: "sink", strength: "named", at, text: "only a name says that this is sent to a model" });
  // A marker just before the change shows that its author put it outside the cache on purpose.
  const isSplit =
    lastMarker >= 0 && !parts.slice(0, lastMarker).some((it) => isSamePlace(it.change?.source, change.source));
  if (!marker && (isOptIn || isSplit))
    doubts.push({ link: "provider", strength: "assumed", at, text: "no marker is seen after the change" });
  const history = behind.find(({ kind }) => kind === "history");
  return {
    request,
    part,
    change,
    lost,
    fixedTokens,
    isLarge: fixedTokens >= minimum,
    minimum,
    history,
    marker,
    doubts,
  };
}

/** A changing part as one run saw it in one request. */
interface Sighting {
  readonly request: Request;
  readonly part: Part;
  readonly change: Change;
}

/** How much a sink tells about what follows the change. */
function certainty({ request }: Sighting): number {
  return request.kind === "builder" ? 0 : request.continuation === "unknown" ? 1 : 2;
}

/** Whether `one` reached the source by the calls that `other` did, and perhaps from further out. */
function extendsRoute(one: Sighting, other: Sighting): boolean {
  return other.change.callers.every((site, index) => isSamePlace(site, one.change.callers[index]));
}

/** Whether `wider` saw the source from a caller of everything that `narrower` saw. */
function isWider(wider: Sighting, narrower: Sighting): boolean {
  return wider.change.callers.length > narrower.change.callers.length && extendsRoute(wider, narrower);
}

/**
 * The wider run agrees on how the value changes, and says nothing about the narrower one's request: it went to another
 * provider's call, saw the message only as one of many in a list, or had no steps left for a function on the way.
 */
function isSilentOn(wider: Sighting, { request, part, change }: Sighting): boolean {
  const { doubts } = wider.change;
  if (wider.part.rate !== part.rate || doubts.some(({ definition }) => !definition)) return false;
  const isOtherCall = request.kind === "call" && !isSamePlace(wider.request.at, request.at);
  const isBlurred = wider.part.isRepeated && !part.isRepeated && request.continuation === "conversation";
  return isOtherCall || isBlurred || doubts.length > change.doubts.length;
}

/** `tools: []` takes the tools away, as an agent does once to force a last answer. */
function withdrawsTools({ at }: Request): boolean {
  const isEmptyTools = (it: Entry | Spread): boolean =>
    it.kind === "entry" && stringIn(it.key) === "tools" && it.value.kind === "list" && it.value.items.length === 0;
  const holds = (node: Expr | Spread): boolean =>
    node.kind === "object"
      ? node.entries.some(isEmptyTools)
      : node.kind === "call" && (node.keywords.some(isEmptyTools) || node.args.some(holds));
  return holds(at as Expr);
}

/** The code that hands the value to a request without tools hands it to no other. */
function isOnlyForLastAnswer(group: readonly Sighting[]): boolean {
  const requests = group.map(({ request }) => request);
  const last = requests.find(withdrawsTools);
  const isOther = (it: Request): boolean => it.at.file === last?.at.file && !withdrawsTools(it);
  const hasTools = ({ parts }: Request): boolean => parts.some((it) => it.section === "tools" && it.kind === "text");
  return last !== undefined && !requests.some((it) => it.inLoop || isOther(it) || hasTools(it));
}

/** The change, with a doubt where another view of the same value speaks against this one. */
function disputed(one: Sighting, group: readonly Sighting[], isForLastAnswer: boolean): Change {
  const { request, part, change } = one;
  const doubted = (link: Doubt["link"], text: string): Change => ({
    ...change,
    doubts: [...change.doubts, { link, strength: "assumed", at: change.source, text }],
  });
  const sameRoute = group.filter((other) => extendsRoute(one, other) && extendsRoute(other, one));
  // Code that copies `messages[i]` for an unknown `i` leaves a run with each message's text in every other.
  // A user's message that quotes the system prompt puts the value into one more text.
  const isFromUser = (other: Sighting): boolean =>
    other.part.role === "user" &&
    other.request.kind !== "slot" &&
    other.change.steps.every(({ at }) => change.steps.some((step) => isSamePlace(step.at, at)));
  const slots = group.filter((it) => it.request.kind === "slot");
  const isWrittenAsSystem =
    request.kind === "slot" || (slots.length > 0 && slots.every((it) => it.part.section === "system"));
  if (part.section === "system" && part.isOptional && !isWrittenAsSystem && sameRoute.some(isFromUser))
    return doubted("flow", "other requests have the value in a user's message");
  if (part.kind !== "value" || part.rate !== "turn") return change;
  // A slot does not show which loop sends it.
  const isOnce = (other: Sighting): boolean =>
    other.part.rate === "conversation" &&
    (other.request.inLoop || (request.kind === "slot" && other.request.kind !== "slot"));
  // The history that it is put before is older than any such loop, and is lost each time that the loop starts.
  const isResumed =
    request.kind === "slot" &&
    change.callers.length > 0 &&
    !sameRoute.some((other) => other.part.opens) &&
    request.parts.find(({ kind }) => kind === "history")?.isInput === true;
  if ((!request.inLoop || request.kind === "slot") && !isResumed && sameRoute.some(isOnce))
    return doubted("loss", "the value stays the same through the steps of the conversation that it is read for");
  return request.continuation === "conversation" && isForLastAnswer
    ? doubted("loss", "the request takes the tools away, so it may be a conversation's last")
    : change;
}

/**
 * The changing parts of all requests, grouped by their source. Many runs and sinks see one source, and those that see
 * more overrule the others: callers tell how often it is read, and a request tells more than a slot about what follows.
 */
export function breaksBySource(requests: readonly Request[], kind: "value" | "order"): Break[][] {
  const groups = new Map<string, Sighting[]>();
  for (const request of requests) {
    // A script that tries a function once does not show that nothing else calls it.
    if (!request.recurs && request.distance > 0 && request.kind !== "slot") continue;
    for (const part of request.parts) {
      if (!part.change || part.kind !== kind) continue;
      const { file, start } = part.change.made ?? part.change.source;
      memo(groups, `${file.path}:${start}`, () => []).push({ request, part, change: part.change });
    }
  }
  return [...groups.values()].map((group) => {
    const widest = group.filter((each) => !group.some((other) => isWider(other, each)));
    if (kind === "value" && widest.every(({ part }) => part.rate === "process")) return [];
    const replaces = (wider: Sighting, each: Sighting): boolean =>
      isWider(wider, each) && certainty(wider) >= certainty(each) && !isSilentOn(wider, each);
    const live = group.filter((each) => !widest.some((it) => replaces(it, each)));
    // A helper may serve several prompts, and what is known about one of them says nothing about the others.
    const overruled = group.filter((each) =>
      live.some((it) => certainty(it) > certainty(each) && (extendsRoute(it, each) || extendsRoute(each, it))),
    );
    const isForLastAnswer = isOnlyForLastAnswer(group);
    return live
      .filter(
        (each) =>
          !overruled.some((it) => isSamePlace(it.request.at, each.request.at) && certainty(it) >= certainty(each)),
      )
      .flatMap((each) => {
        const { request, part } = each;
        return breakAt(request, request.parts.indexOf(part), part, disputed(each, group, isForLastAnswer)) ?? [];
      });
  });
}

const SECTIONS = { tools: "the tools", system: "the system prompt", messages: "the messages" } as const;

export function placeOf({ part }: Break): string {
  return SECTIONS[part.section];
}

export function unknownLoss(
  { request }: Break,
  text = "neither a history nor enough fixed text is seen after the change",
): Doubt {
  return { link: "loss", strength: "assumed", at: request.at, text };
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

/** A few words that stand before a history say nothing about the size of the loss. */
const TELLING_TOKENS = 100;

/** What a miss costs: the tokens behind the break, and their price for the request's model where it is known. */
export function costOf(
  { request, lost, fixedTokens }: Break,
  table: Table,
): Pick<Verdict, "facts" | "tokensLost" | "isLowerBound"> {
  const model: Model | undefined = request.target.models[0];
  const fact = model?.read ?? (request.target.surface ?? table.surface("openai-chat"))?.mode;
  const facts: CitedFact[] = fact && (model ?? request.target.surface) ? [cite(fact)] : [];
  const isLowerBound = request.continuation !== "none" || lost.some(({ kind, change }) => kind === "value" && !change);
  return fixedTokens < TELLING_TOKENS ? { facts } : { facts, tokensLost: fixedTokens, isLowerBound };
}
