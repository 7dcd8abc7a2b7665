// The pipeline: open the project, understand its code, judge it by the rules, and summarise the findings as plain data.
import { realpathSync } from "node:fs";
import { relative, resolve, sep } from "node:path";
import type { Rule } from "../rules/rule.js";
import { analyze } from "./analysis/analyze.js";
import type { Sites } from "./analysis/sites.js";
import { tableNotices } from "./analysis/table-notices.js";
import { applyBaseline, type Survey } from "./baseline/baseline.js";
import { BaselineStore } from "./baseline/store.js";
import { Libraries } from "./capabilities/libraries.js";
import { loadTable } from "./capabilities/table.js";
import { type Config, levelOf, loadConfig } from "./config/config.js";
import { judgingDay } from "./day.js";
import { openProject, rootOf } from "./files/project.js";
import type { Project, Span } from "./files/source.js";
import { describeFinding } from "./findings/describe.js";
import type { Judgement } from "./findings/judgement.js";
import { countLeftOut } from "./findings/left-out.js";
import { RESULT_VERSION, type ScanResult } from "./findings/result.js";
import { maskSecrets } from "./findings/secrets.js";
import { selectRules } from "./findings/selection.js";
import { isAtLeast } from "./findings/severity.js";
import { withSafeFixes } from "./fixes/offer.js";
import { type Lex, loadFrontends } from "./frontends/index.js";
import { judge } from "./judge.js";
import { checkOptions, type ScanOptions } from "./options.js";
import { Program } from "./program/program.js";
import { allRules } from "./rules.js";
import { VERSION } from "./version.js";

export { judge };

/** What to scan and how: the options, together with the project's configuration. */
export interface Setup {
  readonly options: ScanOptions;
  readonly config: Config;
  readonly rules: readonly Rule[];
  readonly project: Project;
  readonly asOf: string;
}

/** A project, and what the analysis made of it. */
export interface Understanding extends Setup {
  readonly program: Program;
  readonly sites: Sites;
  readonly lex: Lex;
  readonly only?: string | undefined;
}

export interface Examination {
  readonly understanding: Understanding;
  readonly judgement: Judgement;
}

/** Scans files and folders. Rejects with an `InputError` where the scan cannot be done as asked. */
export async function scan(options: ScanOptions = {}): Promise<ScanResult> {
  checkOptions(options);
  const conclude = await concluder(options);
  return conclude(await examine(options));
}

/** The stages up to the findings that stand. What the user named is read first, so that a mistake costs no wait. */
export async function examine(options: ScanOptions): Promise<Examination> {
  const { baseline: name, changedSince } = options;
  const setup = open(options);
  const baseline = name === undefined ? undefined : new BaselineStore(name, setup.project.root, options).require();
  const changes =
    changedSince === undefined
      ? undefined
      : (await import("./changes/changes.js")).changesSince(changedSince, setup.project.root);

  const understanding = await understand(setup);
  let judgement = await judgeWithFixes(understanding);
  if (baseline) judgement = await applyBaseline(judgement, baseline, surveyOf(understanding));
  if (changes) judgement = changes(judgement);
  return { understanding, judgement };
}

/** The rules' findings, with those of their proposed fixes that are safe. */
export async function judgeWithFixes(understanding: Understanding): Promise<Judgement> {
  const judgement = judge(understanding);
  return { ...judgement, findings: await withSafeFixes(judgement.findings, understanding.project) };
}

/** The last stages: the summary, then the guard if the caller asked for it. The configuration has no say in that. */
export async function concluder(options: ScanOptions): Promise<(examination: Examination) => Promise<ScanResult>> {
  const guard = options.guard && (await import("./guard/index.js")).prepareGuard(options.guard, allRules, options.cwd);
  return async ({ judgement, understanding }) => {
    const result = summarise(judgement, understanding);
    return guard ? guard(result, judgement.findings, understanding.project.root) : result;
  };
}

/** `overlay` holds unsaved text by absolute path. */
export function open(options: ScanOptions, overlay?: ReadonlyMap<string, string>): Setup {
  const asOf = judgingDay(options.asOf);
  const where = { paths: options.paths ?? [], cwd: resolve(options.cwd ?? "."), overlay };
  const config = loadConfig({ root: rootOf(where), cwd: where.cwd, given: options.config, rules: allRules, asOf });
  // A rule that is asked for by its own id runs even where the configuration turns it off.
  const rules = selectRules(allRules, options).filter(
    ({ id }) => levelOf(config, id) !== "off" || options.select?.includes(id),
  );
  const project = openProject({
    ...where,
    exclude: options.exclude ?? [],
    includeTests: options.includeTests ?? config.includeTests ?? false,
    forceExclude: options.forceExclude,
    scope: config,
  });
  return { options, config, rules, project, asOf };
}

/** `only` keeps the analysis to the entry points of one file. */
export async function understand(setup: Setup, only?: string): Promise<Understanding> {
  const { project } = setup;
  const frontends = await loadFrontends(new Set(project.sources.flatMap((path) => project.read(path)?.language ?? [])));
  return { ...analyse(setup, new Program(setup.project, frontends), only), lex: frontends.lex };
}

export function analyse(setup: Setup, program: Program, only?: string): Omit<Understanding, "lex"> {
  const { config, asOf, options } = setup;
  const table = loadTable({ asOf, overrides: config.capabilities });
  const libraries = new Libraries(config.libraries);
  return {
    ...setup,
    program,
    only,
    sites: analyze(program, table, { libraries, only, onProgress: options.onProgress }),
  };
}

/** What a baseline has to know of a scan. */
export function surveyOf(understanding: Understanding): Survey {
  const { program, project, sites, rules, config, options } = understanding;
  const { select = [], ignore = [], exclude = [] } = options;
  return {
    program,
    lex: understanding.lex,
    table: sites.table,
    rules: rules.map(({ id }) => id),
    isWhole: project.isRootAskedFor === true && select.length + ignore.length + exclude.length === 0,
    // With a new program: this one remembers answers that rest on its table.
    async judgeWith(override) {
      const capabilities = [...(config.capabilities ?? []), override];
      return judge(await understand({ ...understanding, config: { ...config, capabilities } })).findings;
    },
  };
}

export function summarise({ findings, omitted, baseline }: Judgement, understanding: Understanding): ScanResult {
  const { project, sites, asOf, rules, options } = understanding;
  const shown = findings.filter(({ severity }) => isAtLeast(severity, options.minSeverity ?? "warning"));
  const files = project.sources.filter((path) => project.isTarget(path)).length;
  const isCovered = ({ at }: { readonly at: Span }): boolean => project.isTarget(at.file.path);
  // A request is listed once for each calling context, and a builder is only a part of one.
  const places = sites.requests
    .filter((it) => it.kind !== "builder" && isCovered(it))
    .map(({ at }) => `${at.file.path}:${at.start}`);
  return {
    version: RESULT_VERSION,
    tool: { name: "cachelint", version: VERSION },
    asOf,
    root: relative(realpathSync.native(options.cwd ?? "."), project.root).replaceAll(sep, "/") || ".",
    rules: rules.map(({ id }) => id),
    findings: shown.map(describeFinding),
    omitted: { ...omitted, belowMinSeverity: findings.length - shown.length },
    ...(baseline ? { baseline } : {}),
    coverage: { files, requests: new Set(places).size, usageReads: sites.usageReads.filter(isCovered).length },
    skipped: project.skips.map(({ path, line, reason }) => ({
      path,
      ...(line === undefined ? {} : { line }),
      reason: maskSecrets(reason),
    })),
    leftOut: countLeftOut(project.leftOut ?? [], options.listLeftOut ?? false),
    notices: tableNotices(sites, findings, (path) => project.isTarget(path)).map((text) => maskSecrets(text)),
  };
}
