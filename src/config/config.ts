import { existsSync, realpathSync } from "node:fs";
import { isAbsolute, join, relative, resolve } from "node:path";
import picomatch from "picomatch";
import type { LibraryDocument } from "../capabilities/libraries.js";
import { loadTable, type ProviderDocument, type Table } from "../capabilities/table.js";
import { describeFailure, pathWithin, readNamedFile } from "../files/disk.js";
import { InputError } from "../files/errors.js";
import { suggestion } from "../files/nearest.js";
import { realLocation } from "../files/overwrite.js";
import { hasPyprojectConfig, outermostAround } from "../files/root.js";
import type { Severity } from "../findings/finding.js";
import { covers, unknownRule } from "../findings/selection.js";
import { type Document, jsonDocument, type Route, tomlDocument } from "./document.js";
import { namesModel } from "./in-use.js";
import { checkSchema } from "./schema.js";

type Levels = Readonly<Record<string, Severity | "off">>;

/** The type of cachelint.schema.json. It comes from the scanned repository, so it only ever describes the code. */
export interface Config {
  /** Absolute. Undefined where the project has no configuration. */
  readonly file?: string;
  readonly paths?: readonly string[];
  readonly exclude?: readonly string[];
  readonly includeTests?: boolean;
  readonly rules?: Levels;
  readonly overrides?: readonly { readonly paths: readonly string[]; readonly rules: Levels }[];
  /** Absolute, with links followed. */
  readonly baseline?: string;
  readonly failOn?: Severity | "never";
  readonly providers?: readonly string[];
  readonly models?: readonly string[];
  /** By path or glob. */
  readonly requests?: Readonly<Record<string, Declaration>>;
  readonly libraries?: readonly LibraryDocument[];
  readonly capabilities?: readonly ProviderDocument[];
}

/** What a project knows of the requests in some files, and the code does not show. Only the inventory reads it. */
export interface Declaration {
  readonly provider?: string;
  readonly model?: string;
  readonly fixedTokens?: number;
}

export interface ConfigSearch {
  readonly root: string;
  /** The folder whose configuration is wanted. Default: the root. */
  readonly folder?: string;
  readonly cwd: string;
  /** Relative to `cwd`. It replaces the root's own configuration. */
  readonly given: string | undefined;
  readonly rules: readonly { readonly id: string }[];
  readonly asOf: string;
}

/** Reads and checks the configuration. Throws an `InputError` that names the place of the first mistake. */
export function loadConfig({ root, folder = root, cwd, given, rules, asOf }: ConfigSearch): Config {
  const file = given === undefined ? findConfig(folder, root) : resolve(cwd, given);
  if (file === undefined) return {};
  const document = readDocument(file, given ?? relative(realpathSync.native(cwd), file));

  const { version, guard } = Object(document.value) as Record<string, unknown>;
  if (typeof version === "number" && version > 1) {
    throw document.fault(["version"], `version ${version} needs a newer cachelint; this one reads version 1`);
  }
  if (guard !== undefined) {
    throw document.fault(["guard"], 'unknown key "guard"; only the command line can turn the guard on or set it up');
  }
  checkSchema(document);
  const written = document.value as Config;
  const config: Config = {
    ...written,
    file,
    paths: written.paths?.map(asPath),
    exclude: written.exclude?.map(asPath),
    overrides: written.overrides?.map((override) => ({ ...override, paths: override.paths.map(asPath) })),
    baseline:
      written.baseline && locateBaseline(asPath(written.baseline), folder, outermostAround(root, cwd), document),
  };

  const checkRules = (levels: Levels = {}, ...route: Route): void => {
    const name = Object.keys(levels).find((it) => !rules.some(({ id }) => covers(it, id)));
    if (name !== undefined) throw document.fault([...route, "rules", name], unknownRule(name, rules).message);
  };
  checkRules(config.rules);
  config.overrides?.forEach((override, index) => checkRules(override.rules, "overrides", index));
  checkPaths(config, folder, document);
  if (config.capabilities || config.providers || config.models || config.libraries || config.requests)
    checkNames(config, asOf, document);
  return config;
}

const NEAR_NAMES = [".cachelint.json", "cachelint.jsonc", ".cachelintrc", ".cachelintrc.json", "cachelint.config.json"];

/** A folder with none of these names has no configuration. */
export const CONFIG_NAMES = ["cachelint.json", "pyproject.toml", ...NEAR_NAMES];

function findConfig(folder: string, root: string): string | undefined {
  const json = join(folder, "cachelint.json");
  const found = [
    ...(existsSync(json) ? [json] : []),
    ...(hasPyprojectConfig(folder) ? [join(folder, "pyproject.toml")] : []),
  ];
  if (found.length > 1)
    throw new InputError(`${folder} has both cachelint.json and [tool.cachelint] in pyproject.toml; keep one`);
  const [file] = found;
  const misnamed = file === undefined && NEAR_NAMES.find((name) => existsSync(join(folder, name)));
  if (misnamed)
    throw new InputError(
      `${join(folder, misnamed)} would be ignored; rename it to cachelint.json, or name it with --config`,
    );
  if (file !== undefined && pathWithin(root, realpathSync.native(file)) === undefined) {
    throw new InputError(`${file} is a link that leads out of the root; name it with --config to use it`);
  }
  return file;
}

function readDocument(file: string, name: string): Document {
  if (/\.(?:[cm]?[jt]s|py|ya?ml)$/.test(file)) throw new InputError(`${name}: a configuration is a JSON or TOML file`);
  const text = readNamedFile(file, name);
  if (!/\.toml$/i.test(file)) return jsonDocument(name, text);
  const document = tomlDocument(name, text, ["tool", "cachelint"]);
  if (document.value === undefined) throw new InputError(`${name} has no [tool.cachelint] table`);
  return document;
}

/** In `"src\tools"` the parser has read a tab, which no one puts in a path. */
function asPath(written: string): string {
  // eslint-disable-next-line no-control-regex -- the escapes that JSON and TOML share
  return written.replace(/[\x08\t\n\f\r]/g, (control) => JSON.stringify(control).slice(1, -1)).replaceAll("\\", "/");
}

/** --update-baseline writes this file, so a scanned project must not be able to name one outside itself. */
function locateBaseline(path: string, folder: string, limit: string, document: Document): string {
  let file: string;
  try {
    file = realLocation(resolve(folder, path));
  } catch (error) {
    throw document.fault(["baseline"], `"${path}": ${describeFailure(error)}`);
  }
  const inner = pathWithin(limit, file);
  if (inner === undefined || inner.toLowerCase().split("/").includes(".git"))
    throw document.fault(["baseline"], `"${path}" is no file of the project; name it with --baseline to use it`);
  return file;
}

/** A path that is not there would silently turn the scan off. */
function checkPaths({ paths = [], exclude = [], overrides = [] }: Config, root: string, document: Document): void {
  const lists: (readonly [Route, readonly string[]])[] = [
    [["paths"], paths],
    [["exclude"], exclude],
    ...overrides.map((override, index) => [["overrides", index, "paths"], override.paths] as const),
  ];
  for (const [route, globs] of lists) {
    globs.forEach((glob, index) => {
      if (/^[a-z]:\/|(?:^|\/)\.\.(?:\/|$)/i.test(glob) || (isAbsolute(glob) && glob.startsWith(`${root}/`))) {
        throw document.fault(
          [...route, index],
          `"${glob}" must be a path from the configuration's folder, and within it`,
        );
      }
      if (glob.startsWith("!")) throw document.fault([...route, index], `"${glob}": a glob cannot be negated`);
    });
  }
  paths.forEach((path, index) => {
    if (!existsSync(join(root, path)) && !existsSync(join(root, picomatch.scan(path).base))) {
      throw document.fault(["paths", index], `${root} has no "${path}"`);
    }
  });
}

function checkNames(
  { capabilities, providers = [], models = [], libraries = [], requests: declared = {} }: Config,
  asOf: string,
  document: Document,
): void {
  let table: Table;
  try {
    table = loadTable({ asOf, overrides: capabilities });
  } catch (error) {
    throw error instanceof InputError ? document.fault(["capabilities"], error.message) : error;
  }
  const platforms = table.platforms().map(({ id }) => id);
  const check = (
    route: (string | number)[],
    kind: string,
    name: string | undefined,
    known: readonly string[],
  ): void => {
    if (name === undefined || known.includes(name)) return;
    throw document.fault(
      route,
      `no ${kind} is named "${name}"; ${suggestion(name, known, `there are ${known.join(", ")}`)}`,
    );
  };
  providers.forEach((name, index) => check(["providers", index], "provider", name, platforms));
  for (const [path, { provider }] of Object.entries(declared))
    check(["requests", path, "provider"], "provider", provider, platforms);
  libraries.forEach(({ requests = [] }, at) =>
    requests.forEach(({ platform, format }, index) => {
      const route = ["libraries", at, "requests", index];
      check([...route, "platform"], "provider", platform, platforms);
      check([...route, "format"], "format", format, [...new Set(table.surfaces().map((surface) => surface.format))]);
    }),
  );
  models.forEach((name, index) => {
    if (table.allModels().some((model) => namesModel(name, model, table))) return;
    const hint = suggestion(name, new Set(table.allModels().map(({ id }) => id)), "");
    const advice = `${hint && ` ${hint} If it is new,`} add it under "capabilities"`;
    throw document.fault(["models", index], `the capability table has no model "${name}";${advice}`);
  });
}

/** What the configuration says of a rule: its own entry wins over its family's. */
export function levelOf({ rules = {} }: Pick<Config, "rules">, id: string): Severity | "off" | undefined {
  return rules[id] ?? rules[id.slice(0, id.indexOf("/"))];
}
