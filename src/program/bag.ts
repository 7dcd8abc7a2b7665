/** Up to this many items are searched one by one, and always have room. */
const FEW = 8;
const NONE: never[] = [];

/** A set in the order of adding. The solver makes millions and most hold one item, so a `Set` is made only for many. */
export class Bag<Item> {
  private list: Item[] = NONE;
  private index: Set<Item> | undefined = undefined;
  private hasRoom: ((item: Item) => boolean) | undefined = undefined;

  /** `room` makes a test that is asked once for each new item. */
  constructor(private readonly room?: () => (item: Item) => boolean) {}

  get items(): readonly Item[] {
    return this.list;
  }

  /** False if it holds the item already, or has no room for it. */
  add(item: Item): boolean {
    const { list, index, hasRoom } = this;
    if (index ? index.has(item) || hasRoom?.(item) === false : list.includes(item)) return false;
    if (list === NONE) this.list = [item];
    else if (list.length < 3) this.list = list.toSpliced(list.length, 0, item);
    else list.push(item);
    if (index) index.add(item);
    else if (list.length === FEW) {
      this.index = new Set(list);
      this.hasRoom = this.room?.();
      for (const each of list) this.hasRoom?.(each);
    }
    return true;
  }
}
