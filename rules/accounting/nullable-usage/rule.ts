import { cite, supportsError } from "../../../src/capabilities/table.js";
import type { Fact } from "../../../src/capabilities/types.js";
import type { Doubt, Verdict } from "../../../src/findings/finding.js";
import { ofNumber } from "../../../src/model/usage/amount.js";
import { causeOf } from "../../../src/model/usage/describe.js";
import { type Gap, gapsIn, isServerKnown } from "../../../src/model/usage/gaps.js";
import type { Usage } from "../../../src/model/usage/index.js";
import type { Reading } from "../../../src/model/usage/readings.js";
import { type Formula, operandsOf, type StrictUse } from "../../../src/model/usage/summary.js";
import type { Rule } from "../../rule.js";

type Use = StrictUse["use"] | "key";

/** The message that an SDK's `stream()` hands over is put together from the events, and is like one without a stream. */
const STREAM_EVENT = /(?:\[\]|(?<!\.stream\(\))\[\]\.message)\.usage$/;
const USES: Readonly<Record<Use, string>> = {
  member: "a field is read from it",
  key: "it is read by subscript",
  arithmetic: "it is used as a number",
  validated: "it fills a validated integer field",
};

function helpFor(use: Use, isPython: boolean): string {
  if (use === "key") return "read it with `.get(key, 0)`";
  if (use === "member")
    return isPython ? "test the object first, and fall back to 0" : "read through it with `?.`, and add `?? 0`";
  return isPython ? "add `or 0`; `hasattr` and a default for `getattr` do not cover None" : "add `?? 0`";
}

/** A usage field's fact ends with when it is missing, which is all that matters here. */
function gapIn(fact: Fact<unknown>): Verdict["facts"][number] {
  return { ...cite(fact), text: fact.text.replace(/^(.*?) counts .* \((.*)\)$/, "$1: $2") };
}

/** The first use that fails where the field has no value. */
function failureOf(
  usage: Usage,
  reading: Reading,
  gap: Gap,
): { use: Use; read: Gap["reads"][number]; at: StrictUse["at"] } | undefined {
  const { holder, summary } = reading;
  const tally = usage.tallies.heldBy(holder).find((it) => it.reading === reading && it.hops.length === 0);
  if (!tally) return undefined;
  const isPython = reading.at.file.language === "python";
  const valuesOf = (site: Pick<StrictUse, "formula" | "conditions">): unknown[] =>
    usage.values({ summary, holder, tally }, site, { missing: gap, event: reading.event });
  const subscript = gap.reads.find(
    ({ style, conditions }) =>
      style === "subscript" && valuesOf({ formula: { kind: "object" }, conditions }).length > 0,
  );
  if (isPython && gap.value === undefined && subscript) return { use: "key", read: subscript, at: subscript.at };
  const holdsIt = (formula: Formula): boolean =>
    operandsOf(formula).some((it) => it.holder === holder && it.path === gap.path);
  // A test of a value that may be this field or another guards it, whichever it is. `hasattr` does not.
  const guards = (test: Formula): boolean =>
    test.kind === "choice"
      ? [test.then, test.otherwise].some(guards)
      : holdsIt(test) && (test.kind !== "operation" || test.op !== "has");
  const testsChoice = (test: Formula): boolean =>
    test.kind === "operation" ? test.args.some(testsChoice) : test.kind === "choice" && guards(test);
  for (const site of summary.strictUses) {
    if (!holdsIt(site.formula) || site.conditions.some(testsChoice)) continue;
    const values = valuesOf(site);
    // JavaScript adds null as 0.
    const fails = (value: unknown): boolean =>
      value === undefined || (value === null && (isPython || site.use === "member"));
    const read = gap.reads.findLast(({ at }) => at.file !== site.at.file || at.start < site.at.end) ?? gap.reads[0];
    // `count or None` is null for a count of 0 too, and its readers expect that.
    const isOwnNull =
      site.use !== "member" &&
      usage.values({ summary, holder, tally }, site, { missing: { ...gap, value: ofNumber(0) } }).some(fails);
    if (read && values.length > 0 && values.every(fails) && !isOwnNull) return { use: site.use, read, at: site.at };
  }
  return undefined;
}

/** Only its field names tell what the object is, and the project builds a class of its own that has its counts. */
function isLikeOwnClass({ records, known }: Usage, { basis, holder }: Reading): boolean {
  const reads = holder.reads.filter(({ path }) => known.hints.roleOf(path) !== "total");
  const isFieldOf = (fields: readonly { path: string }[], path: string): boolean =>
    fields.some((it) => it.path === path);
  return (
    basis === "format" &&
    reads.every(({ style }) => style === "attribute") &&
    records.all.some(({ cls, fields }) => cls && reads.every(({ path }) => isFieldOf(fields, path)))
  );
}

/** Whether such a response has been seen without the field, beyond what its type allows. */
function isWitnessed({ shape, event, apis, exchange, isSurfaceKnown }: Reading, path: string): boolean {
  const { fields, on } = shape.seenMissing ?? {};
  if (fields === undefined || !new RegExp(fields).test(path)) return false;
  if (on === "stream") return event !== undefined || apis.some((api) => STREAM_EVENT.test(api));
  return on === "any" || (exchange.requests.length > 0 && exchange.hasOwnAddress && !isSurfaceKnown);
}

/** The server may be any, and the code itself takes the object to be optional: `usage.get("details").get("cached")`. */
function isExpectedMissing(
  { known }: Usage,
  reading: Reading,
  use: Use,
  { path, style }: Gap["reads"][number],
): boolean {
  return use === "member" && (style === "get" || reading.holder.doubted.has(path)) && !isServerKnown(known, reading);
}

/** The doubts that the value is ever missing. */
function gapDoubts(usage: Usage, reading: Reading, use: Use, read: Gap["reads"][number]): Doubt[] {
  const { path, at } = read;
  const { basis, holder, exchange } = reading;
  if (!isWitnessed(reading, path) && !isExpectedMissing(usage, reading, use, read)) {
    const text = "its type allows that, but this server is not known to leave it out";
    return [{ link: "provider", strength: "assumed", at, text }];
  }
  const last = holder.steps.at(-1);
  const isOfResponse = exchange.requests.length > 0 || (last?.kind === "field" && /^usage/.test(last.name));
  // The project's own records often have a provider's names for their counts, but seldom its nested objects.
  const text = "only its field names say that this is a provider's usage object";
  return basis === "library" || isOfResponse || use === "member" || path.includes(".")
    ? []
    : [{ link: "source", strength: "named", at, text }];
}

export default {
  id: "accounting/nullable-usage",
  summary: "A cache counter that may be null is used as if it were always there",
  question: "Is this counter or details object always given a value, or tested, before it reaches this use?",
  *check({ usage }) {
    for (const reading of usage.readings) {
      if (usage.mayBeOwnRecord(reading) || reading.doubts.some(({ link }) => link === "source")) continue;
      if (isLikeOwnClass(usage, reading)) continue;
      for (const gap of gapsIn(usage.known, reading)) {
        const failure = failureOf(usage, reading, gap);
        if (!failure) continue;
        const { use, read, at } = failure;
        const isPython = at.file.language === "python";
        const missing = use === "key" ? "absent" : isPython ? "None" : String(gap.value);
        const throws = isPython || use === "member";
        const isCertain =
          reading.basis === "library" &&
          isWitnessed(reading, read.path) &&
          gap.fact.firmness !== "field-report" &&
          supportsError(gap.fact);
        yield {
          kind: use === "member" ? "details" : reading.event === "delta" ? "later event" : "count",
          impact: throws && isCertain ? "error" : "warning",
          message: `${gap.path} may be ${missing}, and ${USES[use]}, which ${throws ? "throws" : "gives NaN"}`,
          primary: { at: read.at, label: `may be ${missing}` },
          path: [
            { at: read.at, label: `${gap.path} is read` },
            { at, label: USES[use] },
          ],
          facts: [gapIn(gap.fact)],
          help: helpFor(use, isPython),
          cause: causeOf(usage.known.facts, "null", { reading }, read.at),
          doubts: [...reading.doubts, ...gapDoubts(usage, reading, use, read)],
          ...(use === "arithmetic" && { fix: { at: read.at, before: "(", after: isPython ? " or 0)" : " ?? 0)" } }),
        };
      }
    }
  },
} satisfies Rule;
