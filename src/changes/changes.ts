import { diffArrays } from "diff";
import { decode, normalizeLineEnds } from "../files/encoding.js";
import { readNotebook } from "../files/notebook.js";
import type { SourceFile, Span } from "../files/source.js";
import type { Judgement } from "../findings/judgement.js";
import { Revision } from "./git.js";

type Range = Pick<Span, "start" | "end">;

/** A file with more changed lines than this counts as new, since comparing takes the square of their number. */
const MAX_CHANGED_LINES = 4000;

/** A stage that keeps the findings with a changed line anywhere on their way from source to sink. */
export function changesSince(ref: string, root: string): (judgement: Judgement) => Judgement {
  const revision = new Revision(root, ref);
  return (judgement) => keepChanged(judgement, revision);
}

function keepChanged(judgement: Judgement, revision: Revision): Judgement {
  const changes = new Map<SourceFile, readonly Range[]>();
  const isChanged = ({ file, start, end }: Span): boolean => {
    if (!changes.has(file)) changes.set(file, changedRanges(earlierText(file, revision.read(file.path)), file.text));
    return (changes.get(file) ?? []).some((range) => range.start < Math.max(end, start + 1) && start < range.end);
  };
  const findings = judgement.findings.filter(({ primary, path }) => [primary, ...path].some(({ at }) => isChanged(at)));
  return {
    ...judgement,
    findings,
    omitted: { ...judgement.omitted, unchanged: judgement.findings.length - findings.length },
  };
}

/** Texts are compared as decoded, so line ends, encodings and a notebook's outputs are no change. */
function earlierText({ path, cells }: SourceFile, bytes: Buffer | undefined): string | undefined {
  const text = bytes && normalizeLineEnds(decode(bytes));
  return text !== undefined && cells ? readNotebook(path, text)?.text : text;
}

/** Whole lines of `now`. Where code was only removed, the lines on both sides of the gap count. */
function changedRanges(earlier: string | undefined, now: string): Range[] {
  const lines = now.split("\n");
  const parts =
    earlier === undefined ? undefined : diffArrays(earlier.split("\n"), lines, { maxEditLength: MAX_CHANGED_LINES });
  if (!parts) return [{ start: 0, end: Infinity }];
  const starts = [0];
  for (const line of lines) starts.push((starts.at(-1) ?? 0) + line.length + 1);

  const ranges: Range[] = [];
  const mark = (from: number, to: number): void =>
    void ranges.push({ start: starts[from] ?? 0, end: starts[to] ?? Infinity });
  let line = 0;
  parts.forEach(({ added, removed, value }, index) => {
    if (added) mark(line, line + value.length);
    const isReplaced = parts[index + 1]?.added === true || parts[index - 1]?.added === true;
    if (removed && !isReplaced && value.join("").trim() !== "") mark(line - 1, line + 1);
    if (!removed) line += value.length;
  });
  return ranges;
}
