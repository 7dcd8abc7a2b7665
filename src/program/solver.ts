import { Bag } from "./bag.js";
import { isMemoryShort } from "./effort.js";

type Listener<Item> = (item: Item) => void;

/** Calls that are still to be made: a listener, then its item, and so on. */
interface Work {
  calls: unknown[];
}

/** A set that grows until nothing more can be derived for it. */
export class Cell<Item> {
  private readonly listeners = new Bag<Listener<Item>>();

  constructor(
    private readonly work: Work,
    readonly bag: Bag<Item>,
  ) {}

  readonly add = (item: Item): void => {
    if (this.bag.add(item)) for (const listener of this.listeners.items) this.work.calls.push(listener, item);
  };

  /** Calls the listener for every item, now or later. */
  each(listener: Listener<Item>): void {
    if (this.listeners.add(listener)) for (const item of this.bag.items) this.work.calls.push(listener, item);
  }
}

/**
 * For all questions together, and for each one once those are used up. Only the largest projects need all. A step keeps
 * about 200 bytes, so past `HARD_STEPS` a question gets only enough to look at its own function.
 */
const [STEPS, HARD_STEPS] = [5_000_000, 7_000_000];
const [STEPS_EACH, LEAST_STEPS] = [20_000, 500];

/**
 * Solves set constraints on demand. A cell is wired to the cells that it depends on when it is first asked for, and
 * reading one runs all the work that is left. So cycles need no care, and the order of questions does not matter.
 */
export class Solver {
  private readonly work: Work = { calls: [] };
  /** Those that were asked for, and those of them that were not dropped. */
  private steps = 0;
  private done = 0;
  private checkedAt = 0;

  /** `onSpent` is called if the work is given up, after which answers may be incomplete. */
  constructor(private readonly onSpent: () => void) {}

  cell<Item>(wire: (cell: Cell<Item>) => void, room?: () => (item: Item) => boolean): Cell<Item> {
    const cell = new Cell<Item>(this.work, new Bag(room));
    this.work.calls.push(wire, cell);
    return cell;
  }

  /** Not to be called while a cell is being wired. */
  read<Item>(cell: Cell<Item>): Item[] {
    const { work } = this;
    const own = this.done < HARD_STEPS ? STEPS_EACH : LEAST_STEPS;
    for (let left = own + Math.max(0, STEPS - this.steps); work.calls.length > 0;) {
      const { calls } = work;
      work.calls = [];
      this.steps += calls.length / 2;
      if (this.isOutOfMemory()) left = Math.min(left, LEAST_STEPS);
      if ((left -= calls.length / 2) < 0) this.onSpent();
      else this.run(calls, left);
    }
    return cell.bag.items.slice();
  }

  /** A heap that is nearly full uses up all budgets. */
  private isOutOfMemory(): boolean {
    if (this.steps < this.checkedAt + STEPS_EACH || this.done >= HARD_STEPS) return false;
    this.checkedAt = this.steps;
    if (!isMemoryShort("tracing")) return false;
    this.steps = this.done = HARD_STEPS;
    return true;
  }

  /** Each call may ask for hundreds of others. If they are more than `most` in all, they are dropped as they come. */
  private run(calls: readonly unknown[], most: number): void {
    const next = this.work.calls;
    let dropped = 0;
    for (let at = 0; at < calls.length; at += 2) {
      (calls[at] as Listener<unknown>)(calls[at + 1]);
      if (dropped + next.length / 2 > most) [dropped, next.length] = [dropped + next.length / 2, 0];
    }
    this.done += calls.length / 2;
    this.steps += dropped;
    if (dropped > 0) this.onSpent();
  }
}
