import { statSync } from "node:fs";
import { isDay } from "./day.js";
import { InputError } from "./files/errors.js";
import type { Severity } from "./findings/finding.js";
import { SEVERITIES } from "./findings/severity.js";
import type { GuardOptions } from "./guard/options.js";

export interface ScanOptions {
  /** Files and folders, relative to `cwd`. Default: `cwd` itself. */
  readonly paths?: readonly string[];
  /** Default: the working directory of the process. */
  readonly cwd?: string;
  /** Rule ids or families to run. Default: all. */
  readonly select?: readonly string[];
  /** Rule ids or families to leave out. It wins over `select`. */
  readonly ignore?: readonly string[];
  /** Globs of files to report nothing in. */
  readonly exclude?: readonly string[];
  /** Leave out even named files if they are tests, ignored or generated, and accept that none may be left. */
  readonly forceExclude?: boolean;
  /** A configuration file, relative to `cwd`. Default: the project's own. */
  readonly config?: string;
  /** Default: false, unless the configuration says otherwise. */
  readonly includeTests?: boolean;
  /** Give the paths of what was left out, besides the counts. */
  readonly listLeftOut?: boolean;
  /** A baseline file, relative to `cwd`. The findings that it lists are left out. Default: the configured one; `false` is none. */
  readonly baseline?: string | false;
  /** A git ref. The project is compared with it, and only what the change brought is reported. */
  readonly changedSince?: string;
  /** Default: `warning`, or `note` where the configuration fails on notes. */
  readonly minSeverity?: Severity;
  /** Judge by the models and facts of this day, YYYY-MM-DD. Default: today. */
  readonly asOf?: string;
  /** Ask a model about the findings. Default: off. No config file can set it. */
  readonly guard?: GuardOptions;
  /** Called as the analysis advances. The units are unspecified, and `total` may grow. */
  readonly onProgress?: (done: number, total: number) => void;
}

type Check = readonly [expected: string, holds: (value: unknown) => boolean];

const STRINGS: Check = [
  "a list of strings",
  (value) => Array.isArray(value) && value.every((item) => typeof item === "string"),
];

const FLAG: Check = ["true or false", (value) => typeof value === "boolean"];
const NAME: Check = ["a string that is not empty", (value) => typeof value === "string" && value !== ""];

const CHECKS: Readonly<Record<keyof ScanOptions, Check>> = {
  paths: STRINGS,
  cwd: [
    "a folder",
    (value) => typeof value === "string" && statSync(value, { throwIfNoEntry: false })?.isDirectory() === true,
  ],
  select: STRINGS,
  ignore: STRINGS,
  exclude: STRINGS,
  forceExclude: FLAG,
  config: NAME,
  baseline: [`${NAME[0]}, or false`, (value) => value === false || NAME[1](value)],
  changedSince: NAME,
  includeTests: FLAG,
  listLeftOut: FLAG,
  minSeverity: [`one of ${SEVERITIES.join(", ")}`, (value) => SEVERITIES.includes(value as Severity)],
  asOf: ["a day in the form YYYY-MM-DD", (value) => typeof value === "string" && isDay(value)],
  guard: ['an object, such as { model: "…" }', (value) => typeof value === "object" && value !== null],
  onProgress: ["a function", (value) => typeof value === "function"],
};

/** JavaScript callers have no compiler to tell them, and a misspelt option would silently scan something else. */
export function checkOptions(options: ScanOptions): void {
  if (typeof options !== "object" || options === null || Array.isArray(options)) {
    throw new InputError('scan() takes an object of options, such as { paths: ["src"] }');
  }
  for (const [name, value] of Object.entries(options)) {
    if (!Object.hasOwn(CHECKS, name)) throw new InputError(`scan() has no option "${name}"`);
    const [expected, holds] = CHECKS[name as keyof ScanOptions];
    if (value !== undefined && !holds(value)) throw new InputError(`the option ${name} must be ${expected}`);
  }
}
