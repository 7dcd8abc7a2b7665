import type { Rule } from "../rules/rule.js";
import type { Sites } from "./analysis/sites.js";
import { type Config, levelOf } from "./config/config.js";
import { narrowToUse } from "./config/in-use.js";
import type { Project } from "./files/source.js";
import type { Finding } from "./findings/finding.js";
import { identify } from "./findings/fingerprint.js";
import type { Judgement } from "./findings/judgement.js";
import { defectKey, mergeDuplicates } from "./findings/merge.js";
import { dearestFirst } from "./findings/order.js";
import type { Lex } from "./frontends/index.js";
import { allRules } from "./rules.js";
import { Suppressions, UNUSED_SUPPRESSION } from "./suppressions/suppressions.js";

export interface Case {
  readonly project: Project;
  readonly config: Config;
  readonly rules: readonly Rule[];
  readonly sites: Sites;
  readonly lex: Lex;
  /** Set where the analysis started from one file alone. */
  readonly only?: string | undefined;
}

/** One finding for each defect in the files that were asked for, of every severity, the dearest first. */
export function judge({ project, config, rules, sites, lex, only }: Case): Judgement {
  const selected = new Set(rules.map(({ id }) => id));
  const suppressions = new Suppressions(project, lex, only);
  const checksUnused = selected.has(UNUSED_SUPPRESSION.id);
  const named = allRules.filter(({ id }) => checksUnused && !selected.has(id) && suppressions.names(id));
  const found = [...rules, ...named].flatMap((rule) =>
    [...rule.check(sites)].map((verdict): Finding => ({ ...verdict, rule: rule.id })),
  );

  // Before merging: a comment at one sink must not hide that the same value reaches another.
  const silenced = new Set(found.filter((finding) => suppressions.silences(finding)));
  const unused = checksUnused ? suppressions.unused(allRules) : [];
  for (const finding of unused) if (suppressions.silences(finding)) silenced.add(finding);

  const reportable = (findings: Iterable<Finding>): Finding[] =>
    mergeDuplicates(
      [...findings]
        .filter(({ rule, primary }) => selected.has(rule) && project.isTarget(primary.at.file.path))
        .flatMap((finding) => narrowToUse(finding, config, sites.table) ?? []),
    );
  const standing = reportable([...found, ...unused].filter((finding) => !silenced.has(finding)));
  const keys = new Set(standing.map(defectKey));
  const suppressed = reportable(silenced).filter((finding) => !keys.has(defectKey(finding)));

  const findings = identify([...standing.map((finding) => withLevel(finding, config)), ...suppressed])
    .filter((finding) => keys.has(defectKey(finding)))
    .sort(dearestFirst);
  return { findings, omitted: { suppressed: suppressed.length } };
}

/** A note stays a note: its evidence is not conclusive, however much the rule matters to the project. */
function withLevel(finding: Finding, config: Config): Finding {
  const level = levelOf(config, finding.rule);
  return level === undefined || level === "off" || finding.severity === "note"
    ? finding
    : { ...finding, severity: level };
}
