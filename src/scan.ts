// The pipeline: open the project, understand its code, judge it by the rules, and summarise the findings as plain data.
import { realpathSync } from "node:fs";
import { relative, resolve, sep } from "node:path";
import type { Rule } from "../rules/rule.js";
import { analyze } from "./model/analyze.js";
import type { Sites } from "./model/sites.js";
import { tableNotices } from "./model/table-notices.js";
import { applyBaseline, type Survey } from "./baseline/baseline.js";
import { type BaselineInForce, baselinesInForce } from "./baseline/in-force.js";
import { librariesWith } from "./capabilities/libraries.js";
import { loadTable, type Table } from "./capabilities/table.js";
import { type Config, loadConfig } from "./config/config.js";
import { ConfigTree } from "./config/tree.js";
import { judgingDay } from "./day.js";
import { type Keeper, type OpenProject, openProject, rootOf } from "./files/project.js";
import type { Project, Span } from "./files/source.js";
import { describeFinding } from "./findings/describe.js";
import type { GuardEstimate } from "./findings/guard.js";
import type { JudgedFinding, Judgement } from "./findings/judgement.js";
import { countLeftOut } from "./findings/left-out.js";
import { RESULT_VERSION, type ScanFinding, type ScanResult } from "./findings/result.js";
import { maskSecrets } from "./findings/secrets.js";
import { selectRules } from "./findings/selection.js";
import { isReported } from "./findings/severity.js";
import { withSafeFixes } from "./fixes/offer.js";
import { type Lex, loadFrontends } from "./frontends/index.js";
import { withCosts } from "./inventory/cost.js";
import { describeRow } from "./inventory/describe.js";
import { inventoryOf } from "./inventory/index.js";
import { judge, type View } from "./judge.js";
import { checkOptions, type ScanOptions } from "./options.js";
import { budgetNotices } from "./model/prompts/notices.js";
import { Program } from "./program/program.js";
import { allRules } from "./rules.js";
import { VERSION } from "./version.js";

export { judge };

/** What to scan and how: the options, together with the project's configuration. */
export interface Setup {
  readonly options: ScanOptions;
  /** That of the root. */
  readonly config: Config;
  readonly configs: ConfigTree;
  readonly rules: readonly Rule[];
  readonly project: Project;
  readonly asOf: string;
}

/** A project, and what the analysis made of it. */
export interface Understanding extends Setup {
  readonly program: Program;
  /** Those of the first view. Most projects have no other. */
  readonly sites: Sites;
  readonly views: readonly View[];
  readonly lex: Lex;
  readonly only?: string | undefined;
}

export interface Examination {
  readonly understanding: Understanding;
  readonly judgement: Judgement;
  /** With `changedSince`: the same, with the findings that the base has too. */
  readonly whole?: Judgement;
}

/** Scans files and folders. Rejects with an `InputError` where the scan cannot be done as asked. */
export async function scan(options: ScanOptions = {}): Promise<ScanResult> {
  checkOptions(options);
  const conclude = await concluder(options);
  return conclude(await examine(options));
}

/** The stages up to the findings that stand. What the user named is read first, so that a mistake costs no wait. */
export async function examine(options: ScanOptions): Promise<Examination> {
  const { changedSince } = options;
  const setup = open(options);
  const baselines = baselinesInForce(setup).map((it) => [it, it.store.require()] as const);
  const changes =
    changedSince === undefined
      ? undefined
      : (await import("./changes/changes.js")).changesSince(changedSince, setup.project, {
          open: (keeper) => open(options, keeper).project,
          understand: (project) => understand({ ...setup, project }),
        });

  const understanding = await understand(setup);
  let judgement = await judgeWithFixes(understanding);
  for (const [inForce, baseline] of baselines)
    judgement = await applyBaseline(judgement, baseline, surveyOf(understanding, inForce));
  return { understanding, judgement, ...(await changes?.(understanding, judgement)) };
}

/** The rules' findings, with those of their proposed fixes that are safe. */
export async function judgeWithFixes(understanding: Understanding): Promise<Judgement> {
  const judgement = judge(understanding);
  return { ...judgement, findings: await withSafeFixes(judgement.findings, understanding.project) };
}

/** The last stages: the summary, then the guard if the caller asked for it. The configuration has no say in that. */
export async function concluder(
  options: ScanOptions,
  announce?: (estimate: GuardEstimate) => void,
): Promise<(examination: Examination) => Promise<ScanResult>> {
  const guard = options.guard && (await import("./guard/index.js")).prepareGuard(options.guard, allRules, options.cwd);
  return async ({ judgement, understanding }) => {
    const result = summarise(judgement, understanding);
    const priced = (it: ScanResult): Promise<ScanResult> => withCosts(it, inventoryOf(understanding, judgement));
    if (!guard) return priced(result);
    const { program, lex, configs } = understanding;
    const notes = judgement.findings.filter((finding) => {
      const { path } = finding.primary.at.file;
      const isHeldDown = configs.at(path).levelOf(finding.rule, path) === "note";
      return finding.severity === "note" && !isHeldDown && options.minSeverity !== "error";
    });
    return priced(await guard({ result, notes: notes.map(described), program, lex }, announce));
  };
}

export function open(options: ScanOptions, keeper?: Keeper): Setup & { readonly project: OpenProject } {
  const asOf = judgingDay(options.asOf);
  const where = { paths: options.paths ?? [], cwd: resolve(options.cwd ?? "."), keeper };
  const search = { root: rootOf(where), cwd: where.cwd, given: options.config, rules: allRules, asOf };
  const config = loadConfig(search);
  const configs = new ConfigTree(config, options.config === undefined ? search : undefined);
  const selected = selectRules(allRules, options).filter(({ compare }) => !compare || options.changedSince);
  const project = openProject({
    ...where,
    exclude: options.exclude ?? [],
    includeTests: options.includeTests,
    forceExclude: options.forceExclude,
    scope: configs,
  });
  const rules = selected.filter(
    ({ id }) => configs.subtrees.some((it) => it.mayRun(id)) || options.select?.includes(id),
  );
  return { options, config, configs, rules, project, asOf };
}

/**
 * Analyses the project once for each set of libraries and capabilities that its scanned files are configured with.
 * `only` keeps the analysis to the entry points of one file. `adjust` changes each of those configurations.
 */
export async function understand(
  setup: Setup,
  only?: string,
  adjust = (config: Config) => config,
): Promise<Understanding> {
  const { project } = setup;
  const frontends = await loadFrontends(new Set(project.sources.flatMap((path) => project.read(path)?.language ?? [])));
  // Each needs a program of its own, which remembers answers that rest on the table.
  const analyseWith = (config: Config): Analysed =>
    analyse({ ...setup, config: adjust(config) }, Program.forTargets(project, frontends), only);
  return { ...setup, ...viewsOf(setup, analyseWith, only), only, lex: frontends.lex };
}

export type Analysed = Pick<Understanding, "program" | "sites">;

/** Configurations with one key are served by one analysis. */
export function analysisKey({ libraries = [], capabilities = [] }: Config): string {
  return JSON.stringify([libraries, capabilities]);
}

export function viewsOf(
  { project, config, configs }: Setup,
  analyseWith: (config: Config) => Analysed,
  only?: string,
): Analysed & Pick<Understanding, "views"> {
  const [main, ...others] = configs
    .groupedBy(analysisKey)
    .filter(({ covers }) =>
      only === undefined ? project.sources.some((it) => covers(it) && project.isTarget(it)) : covers(only),
    );
  const { program, sites } = analyseWith(main?.members[0].config ?? config);
  const views = [
    { sites, covers: (path: string) => !others.some(({ covers }) => covers(path)) },
    ...others.map(({ members, covers }) => ({ sites: analyseWith(members[0].config).sites, covers })),
  ];
  return { program, sites, views };
}

export function analyse(setup: Setup, program: Program, only?: string): Omit<Understanding, "lex"> {
  const { config, asOf, options } = setup;
  const table = loadTable({ asOf, overrides: config.capabilities });
  const libraries = librariesWith(config.libraries);
  const sites = analyze(program, table, { libraries, only, onProgress: options.onProgress });
  return { ...setup, program, only, sites, views: [{ sites, covers: () => true }] };
}

/** What a baseline has to know of a scan. */
export function surveyOf(understanding: Understanding, { covers, config }: BaselineInForce): Survey {
  const { program, project, rules, options, asOf } = understanding;
  const tableOf = ({ capabilities }: Config): Table => loadTable({ asOf, overrides: capabilities });
  const { select = [], ignore = [], exclude = [] } = options;
  return {
    program,
    lex: understanding.lex,
    covers,
    table: tableOf(config),
    rules: rules.map(({ id }) => id),
    isWhole: project.isRootAskedFor === true && select.length + ignore.length + exclude.length === 0,
    async judgeWith(overrideFor) {
      const adjust = (it: Config): Config => ({
        ...it,
        capabilities: [...(it.capabilities ?? []), overrideFor(tableOf(it))],
      });
      return judge(await understand(understanding, undefined, adjust)).findings;
    },
  };
}

function described(finding: JudgedFinding): ScanFinding {
  return { ...describeFinding(finding), ...(finding.failOn && { failOn: finding.failOn }) };
}

export function summarise(judgement: Judgement, understanding: Understanding): ScanResult {
  const { findings, omitted, baseline } = judgement;
  const { project, views, asOf, rules, options } = understanding;
  const shown = findings.filter((finding) => isReported(finding, options.minSeverity));
  const files = project.sources.filter((path) => project.isTarget(path)).length;
  const covered = <Site extends { readonly at: Span }>(pick: (sites: Sites) => readonly Site[]): Site[] =>
    views.flatMap(({ sites, covers }) =>
      pick(sites).filter(({ at: { file } }) => covers(file.path) && project.isTarget(file.path)),
    );
  // A request is listed once for each calling context, and a builder is only a part of one.
  const places = covered((sites) => sites.requests)
    .filter((it) => it.kind !== "builder")
    .map(({ at }) => `${at.file.path}:${at.start}`);
  const reads = covered(({ usage }) => usage.readings.flatMap(({ holder }) => holder.reads));
  const notices = views.flatMap(({ sites, covers }) =>
    tableNotices(sites, findings, (path) => covers(path) && project.isTarget(path)),
  );
  const cutShort = covered((sites) =>
    [...sites.cutShort, ...sites.unwidened, ...sites.usage.tallies.cutShort].map((at) => ({ at })),
  );
  notices.push(...budgetNotices(cutShort.map(({ at }) => at)));
  return {
    version: RESULT_VERSION,
    tool: { name: "cachelint", version: VERSION },
    asOf,
    root: relative(realpathSync.native(options.cwd ?? "."), project.root).replaceAll(sep, "/") || ".",
    rules: rules.map(({ id }) => id),
    findings: shown.map(described),
    omitted: { ...omitted, belowMinSeverity: findings.length - shown.length },
    ...(baseline ? { baseline } : {}),
    coverage: { files, requests: new Set(places).size, usageReads: new Set(reads.map(({ at }) => at)).size },
    requests: inventoryOf(understanding, judgement).map(describeRow),
    skipped: project.skips.map(({ path, line, reason }) => ({
      path,
      ...(line === undefined ? {} : { line }),
      reason: maskSecrets(reason),
    })),
    leftOut: countLeftOut(project.leftOut ?? [], options.listLeftOut ?? false),
    notices: [...new Set(notices)].map((text) => maskSecrets(text)),
  };
}
