// Judges the requests that share a cache, in the order of sending.
import type { Blocks } from "../blocks.js";
import { totalTokens, type Call } from "../call.js";
import { minimumOf } from "../policy.js";
import type { Prices } from "../prices.js";
import type { Miss, Tokens, TraceRequest, Trajectory } from "../result.js";
import { Cache } from "./cache.js";
import { changeBetween, type Change } from "./change.js";
import { headOutline, Lineage } from "./lineage.js";
import { missOf, type Evidence } from "./miss.js";

/** A trajectory, before it is summed up. */
export interface Thread {
  readonly kind: Trajectory["kind"];
  readonly forkedFrom: number | undefined;
  readonly requests: TraceRequest[];
}

const STATE = {
  cause: "prefix/volatile-value",
  message: "text in the system prompt changes from turn to turn",
} as const;

export function judgeTimeline(calls: readonly Call[], blocks: Blocks, prices: Prices): Thread[] {
  const lineage = new Lineage(blocks);
  const cache = new Cache(blocks);
  const threads: Thread[] = [];
  /** By the last request of each thread. */
  const open = new Map<Call, Thread>();
  const byOutline = new Map<number, Call>();
  /** The requests that edited their parent's system prompt. */
  const editors = new Set<Call>();

  /** By model: the fewest tokens that it has so far been seen to cache. */
  const shortest = new Map<string | undefined, number>();

  for (const call of calls) {
    const { destination, usage } = call;
    const seen = shortest.get(destination.modelName) ?? Infinity;
    // A write shows that the prompt is long enough, and says nothing of whether it will be read.
    call.minimum = minimumOf(destination, Math.min(seen, (usage && !usage.read && usage.written) || Infinity));
    shortest.set(destination.modelName, Math.min(call.minimum, seen, usage?.read || Infinity));

    const link = lineage.add(call);
    const parent = link?.kind === "continues" ? link.parent : undefined;
    let thread = parent && open.get(parent);
    if (parent) open.delete(parent);
    if (!thread) threads.push((thread = { kind: "conversation", forkedFrom: link?.parent.number, requests: [] }));
    open.set(call, thread);

    const differ = (earlier: Call): Change | undefined => changeBetween(earlier, call, blocks);
    const outline = headOutline(call);
    const earlier = parent ?? byOutline.get(outline);
    byOutline.set(outline, call);
    let change = earlier && (parent || !haveSameHead(earlier, call)) ? differ(earlier) : undefined;
    // Separate conversations may differ as they like, except by accident.
    if (!parent && !change?.isAccidental) change = undefined;
    if (parent && change?.isSystemEdit) {
      editors.add(call);
      if (editors.has(parent)) {
        change = { ...change, ...STATE };
        renameLastEdit(thread.requests);
      }
    }

    const forecast = cache.send(call, parent);
    const reported = reportedTokens(call);
    const tokens = reported ?? forecast.tokens;
    const broken: Evidence["broken"] = earlier && change && { earlier, change };
    const miss = missOf({ call, read: tokens.read, forecast, parent, broken, differ });
    thread.requests.push({
      number: call.number,
      path: call.file,
      line: call.line,
      time: call.time === undefined ? undefined : new Date(call.time).toISOString(),
      surface: call.destination.surface.id,
      model: call.destination.modelName,
      tokens,
      estimated: !reported,
      markers: call.marked,
      predicted: call.scheme === "unknown" ? undefined : forecast.tokens,
      miss: miss && priced(miss, prices.loss(call, tokens, miss.lostTokens)),
    });
  }
  return threads;
}

function haveSameHead(a: Call, b: Call): boolean {
  return a.head === b.head && a.blocks.every((block, index) => index >= a.head || block === b.blocks[index]);
}

/** The first of a series of edits looked like a single switch. */
function renameLastEdit(requests: TraceRequest[]): void {
  const last = requests.at(-1);
  if (last?.miss?.cause === "prefix/reassembly")
    requests[requests.length - 1] = { ...last, miss: { ...last.miss, ...STATE } };
}

/** Hosted APIs leave out a count of 0. Servers such as vLLM leave it out unless asked, so there it shows no miss. */
function reportedTokens(call: Call): Tokens | undefined {
  const { usage, destination } = call;
  if (!usage || (usage.read === undefined && !destination.isKnown && destination.surface.format.startsWith("openai")))
    return undefined;
  const read = usage.read ?? 0;
  return { read, written: usage.written, uncached: totalTokens(call) - read - usage.written };
}

function priced(miss: Miss, lostUsd: number | undefined): Miss {
  return lostUsd === undefined ? miss : { ...miss, lostUsd };
}
