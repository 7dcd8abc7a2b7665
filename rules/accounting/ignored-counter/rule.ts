import { cite } from "../../../src/capabilities/table.js";
import type { Span } from "../../../src/files/source.js";
import type { Doubt, Verdict } from "../../../src/findings/finding.js";
import { hasCounts, isInput, isOnly, weightsOf } from "../../../src/model/usage/amount.js";
import { causeOf, handoverOf, keyOf, outermost, stepsTo, withCopies } from "../../../src/model/usage/describe.js";
import { isZero } from "../../../src/model/usage/evaluate.js";
import { hitDoubts, mayNeedMarker } from "../../../src/model/usage/hits.js";
import type { FilledRecord, Usage } from "../../../src/model/usage/index.js";
import { lopsidedRecords } from "../../../src/model/usage/lopsided.js";
import { fieldFor, has } from "../../../src/model/usage/readings.js";
import { type Figure, type Holder, operandsOf } from "../../../src/model/usage/summary.js";
import { sinkDoubts } from "../../../src/model/usage/readers.js";
import type { Hop, Tally } from "../../../src/model/usage/tallies.js";
import type { Rule } from "../../rule.js";

/** The field of a record that is for a cache count, and what shows it. */
interface Room {
  readonly kind: "sibling" | "format" | "declared" | "blank";
  readonly path: string;
  readonly at?: Span | undefined;
}

type Bucket = "read" | "written";

function roomIn(usage: Usage, { write, result }: FilledRecord, bucket: Bucket): Room | undefined {
  const { hints, facts } = usage.known;
  const isForIt = (path: string): boolean => hints.looseRoleOf(path) === bucket;
  const format = usage.formatOf(write);
  const wire =
    format?.isProved && (bucket === "read" || !format.shape.isInclusive)
      ? fieldFor({ shape: format.shape, at: write.at }, bucket)?.path
      : undefined;
  for (const { fields, hops } of usage.besides(write)) {
    const [path] =
      [...fields].find(
        ([path, value]) =>
          !hasCounts(result.fields.get(path)) &&
          (hints.looseRoleOf(path) ?? bucket) === bucket &&
          isOnly(bucket, value) &&
          weightsOf(value)?.[bucket === "read" ? "written" : "read"] === 0,
      ) ?? [];
    const at = hops.at(-1)?.write.fields.find((it) => it.path === path)?.at;
    if (path !== undefined) return { kind: path === wire && format?.isSent ? "format" : "sibling", path, at };
  }
  if (wire !== undefined) return { kind: "format", path: wire };
  const blank = [...result.fields].find(([path, value]) => isForIt(path) && isZero(value))?.[0];
  if (blank !== undefined) return { kind: "blank", path: blank };
  const declared = usage.records
    .typesOf(write)
    .flatMap((type) => [...facts.types.fields(type).keys()])
    .find(isForIt);
  return declared === undefined ? undefined : { kind: "declared", path: declared };
}

/** A count that is left out is missed only by code that would use that field, or by whoever gets the whole record. */
function readerDoubts(usage: Usage, filled: FilledRecord, { path, at }: Room): Doubt[] {
  const { write } = filled;
  const fate = usage.readers.ofField(write, path);
  // A field that one writer fills on purpose, and that is used under that name, is one field.
  if (fate === "used" || (fate === "named" && at)) return [];
  // What an adapter hands on with one kind of response, it is meant to hand on with the others.
  const isHandedOn = fate === "perhaps" || usage.formatOf(write)?.isSent === true;
  if (isHandedOn && usage.twinOf(filled, path)) return [];
  if (fate === "unused") return sinkDoubts(fate, write.at, path);
  return fate === "named"
    ? [{ link: "sink", strength: "named", at: write.at, text: `only its name ties ${path} to code that uses it` }]
    : [{ link: "sink", strength: "assumed", at: write.at, text: `no code is seen to use or send ${path}` }];
}

/** A project that models a format with a type of its own, and leaves the field out of that, has no reader for it. */
function narrowerType({ records, known: { facts } }: Usage, { write }: FilledRecord, { path }: Room): Doubt[] {
  const [field = ""] = path.split(".");
  const types = records.typesOf(write).map((type) => facts.types.fields(type));
  const text = `the project's own type for this record has no ${field}`;
  const isNarrower = types.length > 0 && types.every((fields) => fields.size > 0 && !fields.has(field));
  return isNarrower ? [{ link: "sink", strength: "assumed", at: write.at, text }] : [];
}

/** The cache count that the source has, if the record gets the input count and that one is kept nowhere. */
function unread(
  usage: Usage,
  { write, result, tally, holder, summary }: FilledRecord,
  bucket: Bucket,
): string | undefined {
  const { hints, facts } = usage.known;
  const available = [...tally.fields].filter(([, value]) => isOnly(bucket, value)).map(([path]) => path);
  const values = [...result.fields.values()];
  const isWhole =
    values.some(isInput) && values.some((it) => hasCounts(it) && it.output.size > 0 && it.uncached.size === 0);
  if (!isWhole || write.isPartial || write.wholes.includes(holder) || tally.reading.event === "delta") return undefined;
  if (values.some((it) => isOnly(bucket, it)) || [...result.unknown].some((path) => /cache/i.test(path)))
    return undefined;
  // A caller's run may take in two requests, such as one that streams and one that does not.
  const readers = new Set(holder.reads.map(({ at }) => outermost(facts, at)));
  const isOtherResponse = ({ call, reads }: Holder): boolean =>
    call !== undefined &&
    holder.call !== undefined &&
    call !== holder.call &&
    !reads.some(({ at }) => readers.has(outermost(facts, at)));
  // A record that another path fills, such as a running total, is not this response.
  const isSameSource = ({ reading, hops }: Tally): boolean =>
    reading.shape.id === tally.reading.shape.id && (hops.length === 0 || tally.hops.length > 0);
  const alike = summary.holders.filter((it) => !isOtherResponse(it) && usage.tallies.heldBy(it).some(isSameSource));
  const isForIt = (path: string): boolean =>
    available.some((it) => `${it}.`.startsWith(`${path}.`)) || hints.roleOf(path) === bucket;
  // A count that is only logged, or added to the input count or taken from it, is lost all the same.
  const keepsIt = ({ formula }: Pick<Figure, "formula">): boolean => {
    const paths = operandsOf(formula).flatMap((it) => (alike.includes(it.holder) ? it.path : []));
    return paths.some(isForIt) && !paths.some((path) => hints.looseRoleOf(path) === "input");
  };
  const isKept = summary.isComplete
    ? summary.figures.some((it) => it.use === "kept" && keepsIt(it))
    : alike.some(({ reads }) => reads.some(({ path }) => isForIt(path)));
  if (isKept) return undefined;
  return tally.hops.length > 0 ? available[0] : fieldFor(tally.reading, bucket)?.path;
}

function isListed({ known }: Usage, path: string): boolean {
  return known.shapes.all.some((shape) => has(shape, path));
}

function* dropped(usage: Usage): Iterable<Verdict> {
  for (const filled of usage.filled) {
    const { write, result, holder, tally } = filled;
    const hop = result.hops.at(-1);
    // Only the providers that count writes apart are sure to report any.
    const hasReads = !tally.reading.shape.isInclusive && [...result.fields.values()].some((it) => isOnly("read", it));
    const bucket = hasReads ? "written" : "read";
    const noun = hasReads ? "cache writes" : "cache reads";
    const available = unread(usage, filled, bucket);
    const room = available === undefined ? undefined : roomIn(usage, filled, bucket);
    const caching = room && usage.cachingIn(filled);
    if (!hop || !room || !caching || result.unknown.has(room.path) || result.unknown.has(room.path.split(".")[0] ?? ""))
      continue;
    const blank = write.fields.find(({ path }) => path === room.path);
    // It is filled from a field that the table does not know.
    if (blank && tally.hops.length === 0 && operandsOf(blank.formula).some(({ path }) => !isListed(usage, path)))
      continue;
    const fact = tally.hops.length === 0 ? fieldFor(tally.reading, bucket)?.fact : undefined;
    const text = `only its name says that ${room.path} is for ${noun}`;
    const named: Doubt[] =
      (room.kind === "blank" || room.kind === "declared") && !usage.known.hints.roleOf(room.path)
        ? [{ link: "sink", strength: "named", at: hop.at, text }]
        : [];
    const narrower = room.kind === "format" ? narrowerType(usage, filled, room) : [];
    const unused = narrower.length > 0 ? narrower : readerDoubts(usage, filled, room);
    const hits = caching.length > 0 ? caching : hitDoubts(usage.known, tally.reading, usage.isReported(tally.reading));
    // The marker was found behind the record's writer, which serves unmarked side jobs too.
    const isShared =
      tally.hops.length > 0 &&
      (tally.reading.shape.isInclusive
        ? hits.length === 0 && mayNeedMarker(usage.known, tally.reading)
        : !usage.formatOf(write)?.isProved);
    const shared: Doubt[] = isShared
      ? [
          {
            link: "loss",
            strength: "assumed",
            at: hop.at,
            text: "the marker may go only with other callers' requests",
          },
        ]
      : [];
    const at = handoverOf(usage.known.facts, hop, holder);
    yield {
      kind: tally.hops.length > 0 ? "copy" : hasReads ? "writes" : room.kind === "blank" ? "declared" : room.kind,
      impact: "warning",
      message: `${room.path} is ${blank ? "hard-coded" : "left out"} though the source has ${available}, so ${noun} do not show`,
      primary: { at, label: `no ${noun} are recorded` },
      path: [
        ...stepsTo(result).slice(0, -1),
        ...(room.at ? [{ at: room.at, label: `other code fills ${room.path} of this record` }] : []),
        { at: at === hop.at && blank ? blank.at : hop.at, label: "the record is filled" },
      ],
      facts: fact ? [cite(fact)] : [],
      help: `fill ${room.path} from ${available}`,
      cause: causeFor(usage, filled, hop),
      doubts: [...result.doubts, ...hits, ...named, ...unused, ...shared],
    };
  }
}

/** The record takes the cache writes, so its own code says that the source caches. */
function* lopsided(usage: Usage): Iterable<Verdict> {
  for (const { write, written, path, shownAt } of lopsidedRecords(usage)) {
    const filled = usage.filled.find((it) => it.write.at === write.at);
    const hop = filled?.result.hops.at(-1);
    const blank = write.fields.find((it) => it.path === path);
    yield {
      kind: "writes only",
      impact: "warning",
      message: `${path} is ${blank ? "hard-coded" : "left out"} though ${written.path} is filled, so cache reads do not show`,
      primary: { at: (blank ?? written).at, label: "no cache reads are recorded" },
      path: [
        ...(shownAt ? [{ at: shownAt, label: `other code has ${path} in this record` }] : []),
        { at: (blank ?? written).at, label: "the record is filled" },
      ],
      facts: [],
      help: `fill ${path} from the same source as ${written.path}`,
      cause: filled && hop ? causeFor(usage, filled, hop) : `left out ${write.at.file.path} ${path}`,
      doubts: sinkDoubts(usage.readers.ofField(write, path), write.at, path),
    };
  }
}

/** Callers of one wrapper that all drop its count have one habit. */
function causeFor({ known }: Usage, { tally }: FilledRecord, hop: Hop): string {
  return tally.hops.length > 0
    ? `copied ${keyOf(tally.reading.at)}`
    : causeOf(known.facts, "left out", tally, hop.from);
}

export default {
  id: "accounting/ignored-counter",
  summary: "A usage record has room for cached tokens and never gets them",
  question: "Does the count of cached tokens reach this record, or its readers, in some other way?",
  check: ({ usage }) => withCopies(usage.known.facts, [...dropped(usage), ...lopsided(usage)]),
} satisfies Rule;
