// Work that can be given up. Budgets bound it first. Memory is the last resort, for growth that none of them counts: V8
// ends the process when its heap is full, so the work is stopped before that.
import { getHeapStatistics, setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

/** The share of the heap past which each work stops. What tracing and parsing make is kept, so they stop first. */
const MOST = { tracing: 0.55, parsing: 0.62, attempt: 0.72 } as const;
/** Garbage is collected to see what is left, but only after the heap has grown by this share. */
const GROWTH = 0.05;
/** In bytes: the part of the limit that V8 keeps for new objects. */
const YOUNG = 48 * 2 ** 20;
const CALLS_PER_CHECK = 20_000;

export const OUT_OF_MEMORY = "too large for the memory that Node has";

export class EffortExceeded extends Error {}

class MemoryExhausted extends Error {}

let attempts = 0;
let calls = 0;
/** The share of the heap that the last collection left. */
let live = 0;

/** Does some work. Where the code is too large or too deeply nested for it, `giveUp` is told why, as a skip words it. */
export function attempt<Result>(work: () => Result, giveUp: (reason: string) => void): Result | undefined {
  attempts++;
  try {
    return work();
  } catch (error) {
    const isTooDeep = error instanceof RangeError && /call stack|Invalid (string|array) length/.test(error.message);
    if (error instanceof MemoryExhausted) giveUp(OUT_OF_MEMORY);
    else if (error instanceof EffortExceeded || isTooDeep) giveUp("too complex to analyse");
    else throw error;
    return undefined;
  } finally {
    attempts--;
  }
}

/** To be called wherever something is made. It seldom looks. */
export function checkMemory(): void {
  if (++calls < CALLS_PER_CHECK) return;
  calls = 0;
  if (attempts === 0 || !isMemoryShort("attempt")) return;
  live = 0;
  throw new MemoryExhausted();
}

export function isMemoryShort(work: keyof typeof MOST): boolean {
  const used = shareInUse();
  if (used <= MOST[work]) return false;
  if (used > live + GROWTH) {
    // V8 would otherwise end the process after a few collections that free little.
    setFlagsFromString("--expose-gc --no-detect-ineffective-gcs-near-heap-limit");
    (runInNewContext("gc") as () => void)();
    live = shareInUse();
  }
  return live > MOST[work];
}

function shareInUse(): number {
  const { used_heap_size: used, heap_size_limit: limit } = getHeapStatistics();
  return used / Math.max(limit - YOUNG, limit / 2);
}
