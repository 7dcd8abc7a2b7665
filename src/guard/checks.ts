// What the answers do to the findings. A finding changes only on quotations of code that was sent.
import { positionOf } from "../files/positions.js";
import type { GuardCheck } from "../findings/guard.js";
import type { ScanFinding, ScanLocation } from "../findings/result.js";
import { citedLine, type Answer } from "./answer.js";
import type { Outcome } from "./interview.js";
import type { SentLine } from "./listing.js";
import type { Claim } from "./prompt.js";
import { linksToProve } from "./question.js";

export interface Checked {
  readonly finding: ScanFinding;
  readonly check: GuardCheck;
  /** The line that a repair would change, by each look that confirmed the mistake. */
  readonly repairs?: readonly ScanLocation[];
}

export function checkOf(finding: ScanFinding, outcome: Outcome, mayRise: boolean): Checked {
  if ("failure" in outcome) return { finding, check: { outcome: "unchecked", reason: outcome.failure } };
  const checked = effectOf(outcome.answer, outcome.conversation.listing.lines, finding, mayRise);
  return { ...checked, check: { ...checked.check, verdict: outcome.answer.verdict } };
}

function effectOf(answer: Answer, lines: readonly SentLine[], finding: ScanFinding, mayRise: boolean): Checked {
  const stays = (as: GuardCheck["outcome"], reason: string): Checked => ({ finding, check: { outcome: as, reason } });
  const { verdict, reason } = answer;
  if (verdict === "unsure") return stays("unsure", reason);

  const cited = citedLine(answer, lines);
  if (verdict === "minor" || (verdict === "not_guarded" && !mayRise)) {
    const words = verdict === "minor" ? `the loss is small or not shown. ${reason}` : reason;
    return { ...stays("not-guarded", words), ...(typeof cited !== "string" && { repairs: [locationOf(cited)] }) };
  }
  const unproved = (fault: string): Checked =>
    stays("unsure", `the model said ${verdict.replace("_", " ")}, but ${fault}`);
  if (typeof cited === "string") return unproved(cited);
  const location = locationOf(cited);
  if (verdict !== "not_guarded") return { finding, check: { outcome: "guarded", reason, location } };
  const open = linksToProve(finding).filter((link) => !isProved(link, answer, lines));
  if (open.length > 0) return unproved(`quoted no code that proves the ${open.join(" and the ")}`);
  if (!answer.loss) return unproved("did not say what is lost");
  const check = { outcome: "not-guarded", reason: `${answer.loss} ${reason}`, location, raised: true } as const;
  return { finding, check, repairs: [location] };
}

/**
 * What a second look has to confirm before the finding changes. One look can drop only a note, and only by showing that
 * its mistake is not made or is repaired: that little or nothing is lost rests on all the code that was not seen.
 */
export function claimOf({ finding, check }: Checked, { verdict }: Answer): Claim | undefined {
  if (check.raised) return "right";
  return check.outcome === "guarded" && (finding.severity !== "note" || verdict !== "guarded") ? "wrong" : undefined;
}

/** The first look's change holds only if the second, on its own quotations, makes the same one. */
export function afterBothLooks(first: Checked, second: Checked): Checked {
  const { outcome, raised, reason, verdict } = second.check;
  if (outcome === "unchecked") return second;
  if (outcome === first.check.outcome && raised === first.check.raised) {
    return { ...first, repairs: [...(first.repairs ?? []), ...(second.repairs ?? [])] };
  }
  const change = first.check.raised ? "raise" : "drop";
  const words = `a second look did not agree to ${change} it: ${reason}`;
  return { ...second, check: { outcome: "unsure", reason: words, ...(verdict && { verdict }) } };
}

function isProved(link: string, { proofs = [] }: Answer, lines: readonly SentLine[]): boolean {
  return proofs.some((proof) => proof.link === link && typeof citedLine(proof, lines) !== "string");
}

function locationOf({ at: { file, start, end } }: SentLine): ScanLocation {
  const position = positionOf(file, start);
  return { path: file.path, ...position, endLine: position.line, endColumn: end - start + 1 };
}

/**
 * One mistake is worth one warning. A note is not raised beside an error or warning with the same line to repair, unless
 * one is about a figure and the other about a request. Nor is it beside one of its rule if they share their source, or
 * their kind and sink, or the repair of one lies on the other's path. Of several such notes the first by place is raised,
 * in whatever order the answers came.
 */
export function withoutRepeats(all: readonly Checked[]): Checked[] {
  const sorted = all.toSorted(
    ({ finding: a }, { finding: b }) => byPlace(a.location, b.location) || (a.fingerprint < b.fingerprint ? -1 : 1),
  );
  const standing = sorted.filter(({ finding, check }) => finding.severity !== "note" && check.outcome !== "guarded");
  const repeats = new Map<Checked, Checked>();
  for (const note of sorted.filter(({ check }) => check.raised)) {
    const first = standing.find((other) => isSameMistake(note, other));
    if (first) {
      const { path, cell, line } = first.finding.location;
      const place = `${path}${cell === undefined ? "" : `:cell ${cell}`}:${line}`;
      const reason = `it repeats the finding at ${place}. ${note.check.reason}`;
      repeats.set(note, { ...note, check: { outcome: "not-guarded", reason, verdict: "not_guarded" } });
    } else standing.push(note);
  }
  return all.map((checked) => repeats.get(checked) ?? checked);
}

function isSameMistake(a: Checked, b: Checked): boolean {
  const meet = (some: readonly ScanLocation[] = [], others: readonly ScanLocation[] = []): boolean =>
    some.some((one) => others.some((other) => byPlace(one, other) === 0));
  const isOfFigure = ({ finding }: Checked): boolean => finding.rule.startsWith("accounting/");
  if (isOfFigure(a) === isOfFigure(b) && meet(a.repairs, b.repairs)) return true;
  if (a.finding.rule !== b.finding.rule) return false;
  const [pathA, pathB] = [pathOf(a.finding), pathOf(b.finding)];
  const kindOf = ({ finding }: Checked): string | undefined => finding.evidence.split(":")[0];
  const sinkOf = ({ finding }: Checked): ScanLocation[] => finding.flow.slice(-1).map(({ location }) => location);
  if (kindOf(a) === kindOf(b) && meet(sinkOf(a), sinkOf(b))) return true;
  return meet(pathA.slice(0, 1), pathB.slice(0, 1)) || meet(a.repairs, pathB) || meet(b.repairs, pathA);
}

/** The source comes first. */
function pathOf(finding: ScanFinding): ScanLocation[] {
  return [...finding.flow, finding].map(({ location }) => location);
}

function byPlace(a: ScanLocation, b: ScanLocation): number {
  if (a.path !== b.path) return a.path < b.path ? -1 : 1;
  return (a.cell ?? 0) - (b.cell ?? 0) || a.line - b.line;
}
