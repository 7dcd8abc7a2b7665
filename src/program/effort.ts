// Work that can be given up. Budgets bound it first. Memory is the last resort, for growth that none of them counts: V8
// ends the process when its heap is full, so the work is stopped before that.
import { getHeapStatistics, setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

/** The shares of the heap at which garbage is collected to see what is left, and at which that is too much. */
const [SUSPECT, FULL] = [0.75, 0.65];
const CALLS_PER_CHECK = 20_000;

export class EffortExceeded extends Error {}

class MemoryExhausted extends Error {}

let attempts = 0;
let calls = 0;

/** Does some work. Where the code is too large or too deeply nested for it, `giveUp` is told why, as a skip words it. */
export function attempt<Result>(work: () => Result, giveUp: (reason: string) => void): Result | undefined {
  attempts++;
  try {
    return work();
  } catch (error) {
    const isTooDeep = error instanceof RangeError && /call stack|Invalid (string|array) length/.test(error.message);
    if (error instanceof MemoryExhausted) giveUp("too large for the memory that Node has");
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
  if (attempts === 0 || shareInUse() < SUSPECT) return;
  setFlagsFromString("--expose-gc");
  (runInNewContext("gc") as () => void)();
  if (shareInUse() > FULL) throw new MemoryExhausted();
}

function shareInUse(): number {
  const { used_heap_size: used, heap_size_limit: limit } = getHeapStatistics();
  return used / limit;
}
