// The guard: asks a model about the doubts that the analysis stated, and drops the findings that prove false alarms.
import type { Rule } from "../../rules/rule.js";
import { positionOf } from "../files/positions.js";
import type { Confidence } from "../findings/finding.js";
import type { IdentifiedFinding } from "../findings/fingerprint.js";
import type { GuardCheck } from "../findings/guard.js";
import type { ScanResult } from "../findings/result.js";
import { maskSecrets } from "../findings/secrets.js";
import { guardingLine, type Answer } from "./answer.js";
import { Budget, worstCase } from "./budget.js";
import { clipped, Excerpts, type SentLine } from "./excerpt.js";
import type { Outcome } from "./interview.js";
import { OPENAI_URL, settle, type GuardOptions, type Settings } from "./options.js";
import { questionText, requestBody, type RequestBody, type Topic } from "./prompt.js";
import { keyOf, Verdicts } from "./verdicts.js";

/** What a provider can do is for the table to say, whatever a rule may ask. */
const FAMILIES = /^(?:prefix|accounting)\//;
const DOUBT: Readonly<Record<Confidence, number>> = { low: 2, medium: 1, high: 0 };
const MAX_REASON = 300;

type Rules = readonly Pick<Rule, "id" | "summary" | "question">[];

/**
 * Takes up the findings that `result` reports, and no others, so that nothing is paid for one that is hidden anyway.
 * `findings` holds the same ones with their source ranges. `root` is the scanned tree.
 */
export type Guard = (result: ScanResult, findings: readonly IdentifiedFinding[], root: string) => Promise<ScanResult>;

/** Throws an `InputError` for a bad option, so that it can be called before the analysis starts. */
export function prepareGuard(options: GuardOptions, rules: Rules, cwd = "."): Guard {
  const settings = settle(options, cwd);
  return async (result, findings, root) => {
    const doubtful = doubtfulOf(result, findings, rules);
    const excerpts = await Excerpts.over([...doubtful.keys()]);
    const checks = new Map<string, GuardCheck>();
    const cases = [...doubtful].flatMap(([finding, topic]) => {
      const { fingerprint } = finding;
      const excerpt = excerpts.of(finding);
      if ("lines" in excerpt) return [{ fingerprint, lines: excerpt.lines, question: questionText(topic, excerpt) }];
      checks.set(fingerprint, { outcome: "unchecked", reason: excerpt.failure });
      return [];
    });

    const verdicts = new Verdicts(settings.verdicts, root);
    const budget = new Budget(settings.bounds);
    const key = (question: string): string => keyOf(requestBody(settings, question));
    const open = new Set(cases.map(({ question }) => question).filter((question) => !verdicts.get(key(question))));
    const outcomes = new Map<string, Outcome>();
    await consult([...open], settings, budget, (question, outcome) => {
      outcomes.set(question, outcome);
      if ("answer" in outcome) verdicts.keep(key(question), outcome.answer);
    });
    for (const { fingerprint, question, lines } of cases) {
      const outcome = outcomes.get(question) ?? { answer: verdicts.get(key(question))! };
      const check: GuardCheck =
        "answer" in outcome ? checkOf(outcome.answer, lines) : { outcome: "unchecked", reason: outcome.failure };
      checks.set(fingerprint, { ...check, reason: tidy(check.reason, settings) });
    }

    const marked = result.findings.map((finding) => {
      const guard = checks.get(finding.fingerprint);
      return guard ? { ...finding, guard } : finding;
    });
    const dropped = marked.filter(({ guard }) => guard?.outcome === "guarded");
    return {
      ...result,
      findings: marked.filter(({ guard }) => guard?.outcome !== "guarded"),
      guard: {
        model: settings.model,
        doubtful: doubtful.size,
        dropped: dropped.length,
        reused: cases.filter(({ question }) => !open.has(question)).length,
        calls: budget.calls,
        tokens: budget.tokens,
        warnings: verdicts.warnings,
        ...(settings.showDropped ? { droppedFindings: dropped } : {}),
        ...(settings.dryRun ? { requests: rehearse([...open], settings) } : {}),
      },
    };
  };
}

/** The most doubtful first: by confidence, then by the number of doubts, then in the report's order. */
function doubtfulOf(
  result: ScanResult,
  findings: readonly IdentifiedFinding[],
  rules: Rules,
): Map<IdentifiedFinding, Topic> {
  const byFingerprint = new Map(findings.map((finding) => [finding.fingerprint, finding]));
  const ranked = result.findings
    .filter(({ rule, doubts }) => FAMILIES.test(rule) && doubts.length > 0)
    .sort((a, b) => DOUBT[b.confidence] - DOUBT[a.confidence] || b.doubts.length - a.doubts.length);
  const doubtful = new Map<IdentifiedFinding, Topic>();
  for (const { rule, fingerprint } of ranked) {
    const { summary = "", question } = rules.find(({ id }) => id === rule) ?? {};
    const finding = byFingerprint.get(fingerprint);
    if (finding && question) doubtful.set(finding, { summary, question });
  }
  return doubtful;
}

/** Reports an outcome for every question. The `openai` package loads only if one is really sent. */
async function consult(
  questions: readonly string[],
  settings: Settings,
  budget: Budget,
  report: (question: string, outcome: Outcome) => void,
): Promise<void> {
  const lacksKey = !settings.apiKey && settings.baseUrl === OPENAI_URL;
  const failure = settings.dryRun ? "this is a dry run" : lacksKey ? "OPENAI_API_KEY is not set" : undefined;
  if (failure) for (const question of questions) report(question, { failure });
  else if (questions.length > 0) await (await import("./interview.js")).askAll(questions, settings, budget, report);
}

/** How much of the token budget each call leaves is known only from its answer, so a real run may send fewer. */
function rehearse(questions: readonly string[], settings: Settings): RequestBody[] {
  const { bounds } = settings;
  const bodies = questions.map((question) => requestBody(settings, question));
  return bodies.filter((body) => worstCase(body, bounds) <= bounds.maxTokens).slice(0, bounds.maxCalls);
}

function checkOf(answer: Answer, lines: readonly SentLine[]): GuardCheck {
  const { verdict, reason } = answer;
  if (verdict !== "guarded") return { outcome: verdict === "unsure" ? "unsure" : "not-guarded", reason };
  const cited = guardingLine(answer, lines);
  if (typeof cited === "string") return { outcome: "unsure", reason: `the model said guarded, but ${cited}` };
  const { file, start, end } = cited.at;
  const position = positionOf(file, start);
  const location = { path: file.path, ...position, endLine: position.line, endColumn: end - start + 1 };
  return { outcome: "guarded", reason, location };
}

/** A server's error can quote the key, or be a whole web page. */
function tidy(reason: string, { apiKey }: Settings): string {
  return clipped(
    maskSecrets(reason.slice(0, 20 * MAX_REASON), apiKey ? [apiKey] : [])
      .replace(/\s+/g, " ")
      .trim(),
    MAX_REASON,
  );
}
