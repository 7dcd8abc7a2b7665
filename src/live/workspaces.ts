import { InputError } from "../files/errors.js";
import type { LiveOptions } from "./live-project.js";
import { type Parsers, Workspace } from "./workspace.js";

/** The projects that a process has seen. An editor's process lives for days, and sees many. */
export class Workspaces {
  /** The most recently used comes last. */
  private readonly open = new Map<string, Workspace>();

  constructor(private readonly parsers: Parsers) {}

  in<Result>(root: string, options: LiveOptions, ask: (workspace: Workspace) => Result): Result {
    const key = [root, options.config, options.asOf].join("\0");
    const workspace = this.open.get(key) ?? new Workspace(root, this.parsers, options);
    this.open.delete(key);
    this.open.set(key, workspace);
    try {
      return ask(workspace);
    } catch (error) {
      // Any other error may have left it half updated.
      if (!(error instanceof InputError)) this.open.delete(key);
      throw error;
    }
  }

  /** Frees all but this many of the most recently used. */
  trim(count: number): void {
    for (const key of [...this.open.keys()].slice(0, -count)) this.open.delete(key);
  }
}
