// The configurations of one root. A file is governed by the nearest one above it, and they are not merged.
import { join, posix } from "node:path";
import picomatch from "picomatch";
import { excludeMatcher, pathsMatcher } from "../files/exclude.js";
import type { Scope } from "../files/project.js";
import type { Severity } from "../findings/finding.js";
import { CONFIG_NAMES, type Config, type ConfigSearch, type Declaration, levelOf, loadConfig } from "./config.js";

type Level = Severity | "off" | undefined;

/** A configuration, and the folder that its paths start from. */
export class Subtree {
  readonly excludes: (path: string) => boolean;
  private readonly overrides: readonly { matches(path: string): boolean; readonly rules: Config["rules"] }[];

  /** `prefix` is empty for the root, and otherwise a path from it that ends in a slash. */
  constructor(
    readonly prefix: string,
    readonly config: Config,
  ) {
    const within = (matches: (path: string) => boolean) => (path: string) => matches(path.slice(prefix.length));
    const [isExcluded, isInScope] = [
      excludeMatcher(config.exclude ?? [], undefined),
      pathsMatcher(config.paths ?? ["."]),
    ];
    this.excludes = within((path) => isExcluded(path) || (path !== "." && !isInScope(path)));
    this.overrides = (config.overrides ?? []).map(({ paths, rules }) => ({
      matches: within(excludeMatcher(paths, undefined)),
      rules,
    }));
  }

  /** The last override that matches the file and names the rule wins. */
  levelOf(id: string, path: string): Level {
    return this.overrides.reduce(
      (level, override) => (override.matches(path) && levelOf(override, id)) || level,
      levelOf(this.config, id),
    );
  }

  /** Of the entries under `requests` that match the file, a later one wins for each of its keys. */
  declaredFor(path: string): Declaration {
    const own = path.slice(this.prefix.length);
    return Object.entries(this.config.requests ?? {})
      .filter(([glob]) => glob === own || excludeMatcher([glob], undefined)(own))
      .reduce((all, [, declared]) => ({ ...all, ...declared }), {});
  }

  mayRun(id: string): boolean {
    return levelOf(this.config, id) !== "off" || this.overrides.some((it) => (levelOf(it, id) ?? "off") !== "off");
  }
}

/** Subtrees that agree on a setting. */
export interface Group {
  readonly members: readonly [Subtree, ...Subtree[]];
  covers(path: string): boolean;
}

export class ConfigTree implements Scope {
  /** The root's own comes first, and each one after those above it. */
  readonly subtrees: [Subtree, ...Subtree[]];

  /** Without `search`, no subfolder is looked at. */
  constructor(
    readonly root: Config,
    private readonly search?: ConfigSearch,
  ) {
    this.subtrees = [new Subtree("", root)];
  }

  get paths(): Config["paths"] {
    return this.root.paths;
  }

  /** A configuration in a folder that one above leaves out is not read, so a fixture may hold a broken one. */
  enter(folder: string, names: ReadonlySet<string>): void {
    if (!this.search || folder === "" || !CONFIG_NAMES.some((name) => names.has(name))) return;
    if (this.above(`${folder}/`).some((it) => rulesOut(it, folder))) return;
    const config = loadConfig({ ...this.search, folder: join(this.search.root, folder) });
    if (config.file !== undefined) this.subtrees.push(new Subtree(`${folder}/`, config));
  }

  at(path: string): Subtree {
    return this.above(path).at(-1)!;
  }

  /** `paths` and `exclude` hold for all that lies below them. */
  excludes(path: string): boolean {
    return this.above(path).some((it) => it.excludes(path));
  }

  includesTests(folder: string): boolean {
    return this.at(`${folder}/`).config.includeTests ?? false;
  }

  groupedBy(setting: (config: Config) => string | undefined): Group[] {
    const groups = new Map<string | undefined, [Subtree, ...Subtree[]]>();
    for (const subtree of this.subtrees) {
      const key = setting(subtree.config);
      groups.set(key, [...(groups.get(key) ?? []), subtree] as [Subtree, ...Subtree[]]);
    }
    return [...groups.values()].map((members) => ({ members, covers: (path) => members.includes(this.at(path)) }));
  }

  private above(path: string): Subtree[] {
    return this.subtrees.filter(({ prefix }) => path.startsWith(prefix));
  }
}

/** Whether nothing in the folder can be reported. `paths` may name a part of it, outright or by a glob. */
function rulesOut({ prefix, config: { exclude = [], paths = ["."] } }: Subtree, folder: string): boolean {
  const path = folder.slice(prefix.length);
  const mayLeadInto = (glob: string): boolean => {
    const base = `${posix.normalize(picomatch.scan(glob).base)}/`.replace(/^\.?\/+/, "").replace(/\/+$/, "/");
    return base.startsWith(`${path}/`) || `${path}/`.startsWith(base);
  };
  return excludeMatcher(exclude, undefined)(path) || !paths.some(mayLeadInto);
}
