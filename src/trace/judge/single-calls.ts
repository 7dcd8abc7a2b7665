// A batch job makes thousands of calls that nothing continues. Those that share a prompt are shown as one group.
import { outlineOf, SETTING, type Blocks } from "../blocks.js";
import type { Call } from "../call.js";
import { headOutline } from "./lineage.js";
import type { Thread } from "./timeline.js";

/** Where a call has no tools or system text, this many words of its first message stand for its prompt. */
const OPENING = /^\s*(?:\S+\s+){0,30}/;

/** A group takes the place of its first call. `calls` are those of the threads. */
export function groupSingleCalls(threads: readonly Thread[], calls: readonly Call[], blocks: Blocks): Thread[] {
  const singles = new Set<number>();
  const groups = new Map<string, Thread[]>();
  const places: [Thread, ...Thread[]][] = [];
  const byNumber = new Map(calls.map((call) => [call.number, call]));
  for (const thread of threads) {
    const call = thread.requests.length === 1 ? byNumber.get(thread.requests[0]?.number ?? 0) : undefined;
    // Calls with the same worked examples look like forks of each other. A fork of a conversation stays one.
    if (!call || (thread.forkedFrom !== undefined && !singles.has(thread.forkedFrom))) {
      places.push([thread]);
      continue;
    }
    singles.add(call.number);
    const key = promptKey(call, blocks);
    const group = groups.get(key);
    if (group) group.push(thread);
    else {
      const place: [Thread] = [thread];
      groups.set(key, place);
      places.push(place);
    }
  }
  return places.map((members) =>
    members.length === 1
      ? members[0]
      : { kind: "single-calls", forkedFrom: undefined, requests: members.flatMap(({ requests }) => requests) },
  );
}

/** The same for prompts that differ only in numbers, ids and order, so that a clock does not split its group. */
function promptKey(call: Call, blocks: Blocks): string {
  const first = call.blocks.find(({ role }) => role !== SETTING);
  const opening = first?.section === "messages" ? blocks.textOf(first) : "";
  const words = outlineOf(OPENING.exec(opening)?.[0] || opening);
  return JSON.stringify([call.destination.modelName, call.destination.host, headOutline(call), words]);
}
