import type { Rule } from "../rules/rule.js";
import type { Sites } from "./model/sites.js";
import { narrowToUse } from "./config/in-use.js";
import type { ConfigTree } from "./config/tree.js";
import { withLiveness } from "./evidence/liveness.js";
import { weigh } from "./evidence/policy.js";
import { trackRecord } from "./evidence/record.js";
import type { Project, Span } from "./files/source.js";
import type { Finding, Verdict } from "./findings/finding.js";
import { identify } from "./findings/fingerprint.js";
import type { Candidate, Judgement } from "./findings/judgement.js";
import { defectKey, mergeDuplicates } from "./findings/merge.js";
import { dearestFirst } from "./findings/order.js";
import type { Lex } from "./frontends/index.js";
import { attempt } from "./program/effort.js";
import type { Standing } from "./program/facts.js";
import type { Program } from "./program/program.js";
import { allRules } from "./rules.js";
import { Suppressions, UNUSED_SUPPRESSION } from "./suppressions/suppressions.js";

/** The sites as one set of libraries and capabilities shows them, and the files for which that set holds. */
export interface View {
  readonly sites: Sites;
  covers(path: string): boolean;
}

export interface Case {
  readonly project: Project;
  readonly program: Program;
  readonly configs: ConfigTree;
  readonly rules: readonly Rule[];
  /** A rule that is asked for by its own id runs even where a configuration turns it off. */
  readonly options?: { readonly select?: readonly string[] | undefined };
  /** Each file is covered by one. */
  readonly views: readonly View[];
  readonly lex: Lex;
  /** Set where the analysis started from one file alone. */
  readonly only?: string | undefined;
  /** In an editor: puts a finding's spans where they are in `project`, if the program holds an older text. */
  readonly moved?: (finding: Finding) => Finding;
}

/** One finding for each defect in the files that were asked for, of every severity, the dearest first. */
export function judge({ project, program, configs, rules, options, views, lex, only, moved }: Case): Judgement {
  const selected = new Set(rules.map(({ id }) => id));
  const suppressions = new Suppressions(project, lex, only);
  const checksUnused = selected.has(UNUSED_SUPPRESSION.id);
  const named = allRules.filter(({ id }) => checksUnused && !selected.has(id) && suppressions.names(id));
  const unmoved = findingsOf([...rules, ...named], { program, views });
  const found = moved ? unmoved.map((it) => moved(it)) : unmoved;

  // Before merging: a comment at one sink must not hide that the same value reaches another.
  const silenced = new Set(found.filter((finding) => suppressions.silences(finding)));
  const unused = checksUnused ? suppressions.unused(allRules) : [];
  for (const finding of unused) if (suppressions.silences(finding)) silenced.add(finding);

  const isOn = ({ rule, primary: { at } }: Finding): boolean =>
    selected.has(rule) &&
    (configs.at(at.file.path).levelOf(rule, at.file.path) !== "off" || options?.select?.includes(rule) === true);
  const inUse = (finding: Finding): Finding[] => {
    const { path } = finding.primary.at.file;
    const view = views.find(({ covers }) => covers(path));
    return [(view && narrowToUse(finding, configs.at(path).config, view.sites.table)) ?? []].flat();
  };
  const reportable = (findings: Iterable<Finding>): Finding[] =>
    mergeDuplicates([...findings].filter((it) => isOn(it) && project.isTarget(it.primary.at.file.path)).flatMap(inUse));
  const standing = reportable([...found, ...unused].filter((finding) => !silenced.has(finding)));
  const keys = new Set(standing.map(defectKey));
  const suppressed = reportable(silenced).filter((finding) => !keys.has(defectKey(finding)));

  const findings = identify([...standing.map((finding) => withLevel(finding, configs)), ...suppressed])
    .filter((finding) => keys.has(defectKey(finding)))
    .map((finding) => ({ ...finding, failOn: configs.at(finding.primary.at.file.path).config.failOn }))
    .sort(dearestFirst);
  // The candidates are compared with the sites, so they keep the program's own places.
  const places = new Map(found.map(({ primary }, index) => [primary, unmoved[index]!.primary]));
  const byKey = new Map(
    findings.flatMap((it) => {
      const reported = moved ? { ...it, primary: places.get(it.primary) ?? it.primary } : it;
      return [defectKey(it), it.cause ?? ""].map((key) => [key, reported] as const);
    }),
  );
  const candidates = found.flatMap((finding, index) =>
    inUse(unmoved[index]!).map((it): Candidate => {
      const silencedBy = silenced.has(finding) ? "comment" : isOn(it) ? undefined : "configuration";
      const key = defectKey(finding);
      const reported = silencedBy ? undefined : (byKey.get(key) ?? byKey.get(it.cause ?? key));
      return { finding: withLevel(it, configs), reported, silencedBy };
    }),
  );
  return { findings, candidates, omitted: { suppressed: suppressed.length } };
}

/** What these rules find, each weighed by its evidence. */
function findingsOf(rules: readonly Rule[], { program, views }: Pick<Case, "program" | "views">): Finding[] {
  const standingOf = (at: Span): Standing => program.facts.standingOf(at);
  const verdictsOf = (rule: Rule, sites: Sites): Verdict[] =>
    attempt(
      () => [...rule.check(sites)],
      (reason) => program.project.skip({ path: ".", reason: `${rule.id}: ${reason}` }),
    ) ?? [];
  return views.flatMap(({ sites, covers }) =>
    rules
      .flatMap((rule) =>
        verdictsOf(rule, sites).map((verdict) => weigh(rule.id, withLiveness(verdict, standingOf), trackRecord())),
      )
      .filter(({ primary }) => covers(primary.at.file.path)),
  );
}

/** A note stays a note: its evidence is not conclusive, however much the rule matters to the project. */
function withLevel(finding: Finding, configs: ConfigTree): Finding {
  const { path } = finding.primary.at.file;
  const level = configs.at(path).levelOf(finding.rule, path);
  return level === undefined || level === "off" || finding.severity === "note"
    ? finding
    : { ...finding, severity: level };
}
