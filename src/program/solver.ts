/** A set that grows until nothing more can be derived for it. */
export class Cell<Item> {
  readonly items = new Set<Item>();
  private readonly listeners = new Set<(item: Item) => void>();

  constructor(
    private readonly work: (() => void)[],
    /** Asked once for each new item. */
    private readonly hasRoom: (item: Item) => boolean,
  ) {}

  readonly add = (item: Item): void => {
    if (this.items.has(item) || !this.hasRoom(item)) return;
    this.items.add(item);
    for (const listener of this.listeners) this.work.push(() => listener(item));
  };

  /** Calls the listener for every item, now or later. */
  each(listener: (item: Item) => void): void {
    if (this.listeners.has(listener)) return;
    this.listeners.add(listener);
    for (const item of this.items) this.work.push(() => listener(item));
  }
}

/** For all questions together, and for each one once those are used up. The largest projects need about half. */
const STEPS = 5_000_000;
const STEPS_EACH = 20_000;

/**
 * Solves set constraints on demand. A cell is wired to the cells that it depends on when it is first asked for, and
 * reading one runs all the work that is left. So cycles need no care, and the order of questions does not matter.
 */
export class Solver {
  private readonly work: (() => void)[] = [];
  private steps = 0;

  /** `onSpent` is called if the work is given up, after which answers may be incomplete. */
  constructor(private readonly onSpent: () => void) {}

  cell<Item>(wire: (cell: Cell<Item>) => void, hasRoom: (item: Item) => boolean = () => true): Cell<Item> {
    const cell = new Cell<Item>(this.work, hasRoom);
    this.work.push(() => wire(cell));
    return cell;
  }

  /** Not to be called while a cell is being wired. */
  read<Item>(cell: Cell<Item>): Item[] {
    for (let left = STEPS_EACH + Math.max(0, STEPS - this.steps); this.work.length > 0;) {
      const tasks = this.work.splice(0);
      this.steps += tasks.length;
      if ((left -= tasks.length) < 0) this.onSpent();
      else for (const task of tasks) task();
    }
    return [...cell.items];
  }
}
