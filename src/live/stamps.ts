import { statSync } from "node:fs";
import { resolve } from "node:path";

/** File times come from a coarse clock, so a second write this soon after the first may leave them as they are. */
const TICK_MS = 20;

/** Differs whenever a file's content, or the set of names in a folder, does. Undefined if it is too new to tell. */
function stampOf(absolute: string): string | undefined {
  try {
    const stats = statSync(absolute, { throwIfNoEntry: false });
    if (!stats) return "";
    const { ino, size, mtimeMs, ctimeMs } = stats;
    return Math.abs(Date.now() - ctimeMs) < TICK_MS ? undefined : `${ino} ${size} ${mtimeMs} ${ctimeMs}`;
  } catch {
    return "";
  }
}

/** Tells which files and folders have changed on disk since they were read. */
export class Stamps {
  private readonly stamps = new Map<string, string | undefined>();

  constructor(private readonly root: string) {}

  has(path: string): boolean {
    return this.stamps.has(path);
  }

  /** To be called before the path is read. */
  take(path: string): void {
    if (!this.has(path)) this.stamps.set(path, stampOf(resolve(this.root, path)));
  }

  drop(path: string): void {
    this.stamps.delete(path);
  }

  changed(among: Iterable<string> = this.stamps.keys()): string[] {
    return [...among].filter((path) => {
      if (!this.has(path)) return false;
      const stamp = this.stamps.get(path);
      return stamp === undefined || stamp !== stampOf(resolve(this.root, path));
    });
  }
}
