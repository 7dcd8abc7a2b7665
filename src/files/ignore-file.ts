import ignore, { type Ignore } from "ignore";

/** Each `**` multiplies the time to match a path, and no real pattern needs more than these. */
export const MAX_GLOBSTARS = 3;

export function hasTooManyGlobstars(pattern: string): boolean {
  return !pattern.startsWith("#") && pattern.split(/\*{2,}/).length > MAX_GLOBSTARS + 1;
}

/** The patterns of one ignore file, for a walk that goes from the top down. */
export class IgnoreFile {
  private readonly patterns: Ignore;

  constructor(
    /** The folder's path with a closing slash, or empty for the root. */
    private readonly prefix: string,
    text: string,
    /** Git's own patterns do not apply to the files that it tracks. Those of `.ignore` do. */
    readonly sparesTracked: boolean,
  ) {
    const lines = text.split("\n").filter((line) => !hasTooManyGlobstars(line));
    this.patterns = ignore({ ignorecase: false, allowRelativePaths: true }).add(lines);
  }

  /** True if ignored, false if a `!` pattern takes it back, undefined if no pattern speaks of it. */
  verdict(path: string, isFolder: boolean): boolean | undefined {
    const { ignored, unignored } = this.patterns.test(path.slice(this.prefix.length) + (isFolder ? "/" : ""));
    return ignored || (unignored ? false : undefined);
  }
}

/** The first file that speaks of the path decides. */
export function isIgnoredBy(files: readonly IgnoreFile[], path: string, isFolder: boolean): boolean {
  let verdict: boolean | undefined;
  for (const file of files) verdict ??= file.verdict(path, isFolder);
  return verdict === true;
}
