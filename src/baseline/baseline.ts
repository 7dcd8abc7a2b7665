// Compares a scan's findings with those that a project has accepted.
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { ProviderDocument, Table } from "../capabilities/table.js";
import type { Project } from "../files/source.js";
import type { Severity } from "../findings/finding.js";
import type { JudgedFinding, Judgement } from "../findings/judgement.js";
import { defectKey } from "../findings/merge.js";
import { isAtLeast, isReported } from "../findings/severity.js";
import type { Lex } from "../frontends/index.js";
import type { Program } from "../program/program.js";
import { entryOf } from "./entry.js";
import type { Baseline, Entry } from "./file.js";
import { gainedSince, isAmong, knownModels, unreleased } from "./known-models.js";

/** The scan that gave the findings. */
export interface Survey {
  readonly program: Program;
  readonly lex: Lex;
  readonly table: Table;
  /** Whether the baseline is the one for this file. */
  covers(path: string): boolean;
  /** The ids of the rules that ran. */
  readonly rules: readonly string[];
  /** No path, rule or file was left out, beyond what the configuration leaves out of every scan. */
  readonly isWhole: boolean;
  /** The findings of the same scan with one more override of the table. */
  judgeWith(overrideFor: (table: Table) => ProviderDocument): Promise<readonly JudgedFinding[]>;
}

interface Pair {
  readonly finding: JudgedFinding;
  readonly now: Entry;
  then?: Entry;
}

/** Takes out the findings that the baseline lists, and marks gates that only newer models have made stale. */
export async function applyBaseline(judgement: Judgement, baseline: Baseline, survey: Survey): Promise<Judgement> {
  const { pairs, unmatched } = match(judgement.findings, baseline, survey);
  const fresh = pairs.filter(isNew);
  const gained = gainedSince(baseline, survey.table);
  const suspects = new Set(fresh.filter((pair) => addedModels(pair).some((id) => isAmong(id, gained, survey.table))));
  // Whether the newer models are the only cause shows by judging the code once more without them.
  const again = suspects.size > 0 ? await survey.judgeWith((table) => unreleased(gainedSince(baseline, table))) : [];
  const otherwise = match(again, baseline, survey).pairs.filter(isNew);
  const isExcused = ({ finding }: Pair): boolean =>
    !otherwise.some(
      (it) => defectKey(it.finding) === defectKey(finding) && isAtLeast(it.finding.severity, finding.severity),
    );
  const accepted = new Set(pairs.filter((pair) => !isNew(pair)).map(({ finding }) => finding));
  const excused = new Set([...suspects].filter(isExcused).map(({ finding }) => finding));
  const stale = unmatched.filter((entry) => isGone(entry, survey)).length;
  return {
    ...judgement,
    findings: judgement.findings
      .filter((finding) => !accepted.has(finding))
      .map((finding) => (excused.has(finding) ? { ...finding, newerThanBaseline: true } : finding)),
    omitted: { ...judgement.omitted, baselined: (judgement.omitted.baselined ?? 0) + accepted.size },
    baseline: { stale: (judgement.baseline?.stale ?? 0) + stale },
  };
}

/** The findings that the baseline does not list, with no word on why each is new. */
export function notAccepted(
  findings: readonly JudgedFinding[],
  baseline: Baseline,
  survey: Pick<Survey, "program" | "lex" | "covers">,
): JudgedFinding[] {
  const { pairs } = match(findings, baseline, survey);
  const accepted = new Set(pairs.filter((pair) => !isNew(pair)).map(({ finding }) => finding));
  return findings.filter((finding) => !accepted.has(finding));
}

function addedModels({ now, then }: Pair): string[] {
  return (now.models ?? []).filter((id) => !then?.models?.includes(id));
}

function isNew(pair: Pair): boolean {
  return !pair.then || addedModels(pair).length > 0;
}

/** Accepts every reported finding, drops stale entries, and keeps those that this scan could not check. */
export function updateBaseline(
  { findings }: Judgement,
  old: Baseline | undefined,
  survey: Survey,
  minSeverity: Severity | undefined,
): Baseline {
  const { pairs, unmatched } = match(findings, old, survey);
  return {
    findings: [
      ...pairs.filter(({ finding, then }) => then || isReported(finding, minSeverity)).map(({ now }) => now),
      ...unmatched.filter((entry) => !isGone(entry, survey)),
    ],
    // Gates outside a partial scan have not been accepted with the newer models, and must not start to fail.
    knownModels:
      old && (!survey.isWhole || unmatched.some((entry) => isForOthers(entry, survey)))
        ? old.knownModels
        : knownModels(survey.table),
  };
}

/** How many entries an update would prune. */
export function countStale({ findings }: Judgement, baseline: Baseline, survey: Survey): number {
  return match(findings, baseline, survey).unmatched.filter((entry) => isGone(entry, survey)).length;
}

/** Pairs each entry with at most one finding, the surest likenesses first. */
function match(
  findings: readonly JudgedFinding[],
  baseline: Baseline | undefined,
  { program, lex, covers }: Pick<Survey, "program" | "lex" | "covers">,
): { pairs: Pair[]; unmatched: Entry[] } {
  const { project } = program;
  const pairs: Pair[] = findings
    .filter(({ primary }) => covers(primary.at.file.path))
    .map((finding) => ({ finding, now: entryOf(finding, program, lex) }));
  const unmatched = new Set(baseline?.findings);
  const pass = (
    fields: readonly Exclude<keyof Entry, "models">[],
    admits: (entry: Entry) => boolean = () => true,
  ): void => {
    const key = (entry: Entry): string => [entry.rule, ...fields.map((field) => entry[field])].join("\0");
    const waiting = new Map<string, Entry[]>();
    for (const entry of unmatched)
      if (admits(entry)) waiting.set(key(entry), [...(waiting.get(key(entry)) ?? []), entry]);
    for (const pair of pairs) {
      pair.then ??= waiting.get(key(pair.now))?.shift();
      if (pair.then) unmatched.delete(pair.then);
    }
  };
  pass(["path", "scope", "hash", "context"]);
  pass(["path", "scope", "hash"]);
  // A gate that was edited but still leaves models out; a renamed function; a moved file.
  pass(["path", "scope"], ({ models }) => models !== undefined);
  pass(["path", "hash"], (entry) => isScopeGone(entry, project));
  pass(["scope", "hash"], (entry) => !exists(entry, project));
  return { pairs, unmatched: [...unmatched] };
}

function exists({ path }: Entry, project: Project): boolean {
  return existsSync(join(project.root, path));
}

/** A baseline may be shared with scans of other roots. */
function isForOthers({ path }: Entry, { covers }: Survey): boolean {
  return path.startsWith("../") || !covers(path);
}

function isScopeGone({ path, scope }: Entry, project: Project): boolean {
  const words = new Set(project.read(path)?.text.match(/[\p{ID_Continue}$#]+/gu));
  return scope !== "" && scope.split(".").some((name) => !words.has(name));
}

function isGone(entry: Entry, survey: Survey): boolean {
  const { rules, isWhole } = survey;
  const { project } = survey.program;
  if (isForOthers(entry, survey)) return false;
  if (!exists(entry, project)) return isWhole || project.isTarget(entry.path);
  // Where a file could not be read or parsed, a finding may only have been missed.
  if (project.skips.some(({ path }) => path === entry.path)) return false;
  return (
    isWhole || (rules.includes(entry.rule) && project.isTarget(entry.path) && project.read(entry.path) !== undefined)
  );
}
