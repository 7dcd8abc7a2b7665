// Which baselines a scan uses: the one that it was given, or else those that its configurations name.
import { realpathSync } from "node:fs";
import { relative, resolve } from "node:path";
import type { Config } from "../config/config.js";
import type { ConfigTree } from "../config/tree.js";
import { commonFolder } from "../files/root.js";
import type { Project } from "../files/source.js";
import { BaselineStore, type Invocation } from "./store.js";

export interface BaselineInForce {
  readonly store: BaselineStore;
  /** Its capabilities give the baseline's known models. */
  readonly config: Config;
  covers(path: string): boolean;
}

interface Scan {
  readonly options: Invocation & { readonly baseline?: string | false | undefined };
  readonly configs: ConfigTree;
  readonly project: Project;
}

export function baselinesInForce({ options, configs, project }: Scan): BaselineInForce[] {
  const { baseline: given, cwd = "." } = options;
  const { root } = project;
  if (given !== undefined)
    return given ? [{ store: new BaselineStore(given, root, options), config: configs.root, covers: () => true }] : [];
  return configs
    .groupedBy(({ baseline }) => baseline)
    .flatMap(({ members, covers }) => {
      const { config } = members[0];
      if (config.baseline === undefined) return [];
      const home = commonFolder(members.map(({ prefix }) => resolve(root, prefix)));
      const store = new BaselineStore(relative(realpathSync.native(cwd), config.baseline), root, options, home);
      return [{ store, config, covers }];
    });
}
