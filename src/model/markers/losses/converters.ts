import { conventions } from "../../../capabilities/directives.js";
import type { Span } from "../../../files/source.js";
import type { Doubt } from "../../../findings/finding.js";
import type { Expr } from "../../../ir/nodes.js";
import { valueSource } from "../../../program/symbol-table.js";
import { compatible } from "../../../machine/conditions.js";
import type { Machine } from "../../../machine/machine.js";
import type { Condition, Term, Value } from "../../../machine/values.js";
import { isOp } from "../../../machine/values.js";
import type { Invocation } from "../../prompts/invocations.js";
import { destinationOf } from "../destinations.js";
import { conditionsOf, findTerm, isDirectiveKey, opened, readsMarker } from "../conditions.js";
import type { Established, Shape } from "../inputs.js";
import { admits, answer, isSameShape, ownerOf, shapeOf, traitsIn } from "../inputs.js";
import type { Marker } from "../placements.js";
import { labelOf } from "../placements.js";
import type { RunMarkers } from "../run-markers.js";
import type { MarkerLoss } from "../sites.js";
import { assumed, identityOf } from "../sites.js";
import type { Evidence } from "./carriers.js";
import { evidenceFor } from "./carriers.js";
import type { Forward, Lookup } from "./forwards.js";
import { lookupOf, lookupsIn } from "./forwards.js";
import type { Gap } from "./gaps.js";
import { grouped } from "./gaps.js";
import { joinOf } from "./joins.js";
import type { Output } from "./outputs.js";
import { productsOf } from "./outputs.js";
import { holderIn, isFromOutside } from "./outside.js";

/** One branch of a converter: what it makes of one kind of input. */
interface Conversion {
  readonly input: Term;
  /** The input becomes a `block`, `message` or `tool`, or only its text goes on, `joined` with others or `bare`. */
  readonly into: "block" | "message" | "tool" | "joined" | "bare";
  readonly type: string | undefined;
  readonly at: Span;
  readonly when: readonly Condition[];
}

export interface ConverterLosses {
  readonly losses: readonly MarkerLoss[];
  /** The places whose markers this run sees to be passed on. */
  readonly kept: readonly string[];
}

const VISITS = 60;

/** A converter passes on the markers of some of its input, and has a branch that no marker comes through. */
export function converterLosses(inRun: RunMarkers, all: readonly Forward[]): ConverterLosses {
  const { m } = inRun;
  const gaps: Gap[] = [];
  const kept: string[] = [];
  const isOwn = ({ holder, value, when }: Marker): boolean =>
    !all.some((forward) => forward.holder === holder) &&
    ![value, ...when.map(({ test }) => test)].some((each) => readsMarker(m, each));
  const marksItself = inRun.markers.some(isOwn);
  let lookups: Lookup[] | undefined;
  for (const { values, outputs, request } of productsOf(inRun, all.length > 0)) {
    const forwards = all.filter(({ holder }) => values.has(holder));
    const isOpen = forwards.length > 0 || (request !== undefined && isUnmarked(inRun, request));
    for (const conversion of isOpen ? outputs.flatMap((output) => conversionsOf(m, output)) : []) {
      const { input, when, at } = conversion;
      const [shape, known] = [shapeOf(m, input), traitsIn(m, when)];
      const evidence = evidenceFor(m, input, known, forwards);
      const isSwitchedOff =
        forwards.length > 0 && !forwards.some((forward) => compatible(settingsIn(m, forward), when));
      if (!evidence || isSwitchedOff) continue;
      lookups ??= [...all, ...otherLookups(m, all)];
      if (serves(m, lookups, shape, when, known)) kept.push(identityOf({ at, subject: subjectOf(conversion) }));
      else if (isExpected(m, conversion, evidence, known)) {
        const isText = conversion.type === "text";
        const isCovered =
          marksItself || (conversion.into === "joined" && serves(m, lookups, messageOf(shape), when, known));
        // String content has no marker of its own, and a type that all roles share says little about this one's.
        const isString = isText && evidence.kind === "declared" && hasStringContent(shape, known);
        const loss = lossOf(
          inRun,
          conversion,
          evidence,
          request,
          doubtsOn(
            inRun,
            conversion,
            isString ? { ...evidence, isDeclared: false } : evidence,
            shape.path.endsWith(".system[]"),
            isCovered,
          ),
        );
        const isBranch = evidence.kind === "same" || evidence.kind === "declared";
        if (loss) gaps.push({ loss, shape, known: isBranch ? known : [], isText });
      }
    }
  }
  // An input that may be one of several objects is served wherever the tests before a lookup were lost for one of them.
  const lost = new Set(gaps.map(({ loss }) => identityOf(loss)));
  return { losses: grouped(gaps), kept: kept.filter((each) => !lost.has(each)) };
}

/** Where markers are passed on, they are taken to come on text and tool results, and wherever a type declares them. */
function doubtsOn(
  { context: { program } }: RunMarkers,
  { at, into, type }: Conversion,
  { kind, forward, isDeclared }: Evidence,
  isSystem: boolean,
  isCovered: boolean,
): Doubt[] {
  const isUsual = into === "joined" || into === "bare" || type === "text" || type === "tool_result";
  if (!forward || !(isDeclared || (isUsual && (kind === "same" || isSystem))))
    return [{ link: "source", strength: "assumed", at, text: "nothing is seen to put a marker on such input" }];
  if (isCovered)
    return [
      {
        link: "loss",
        strength: "assumed",
        at,
        text: "another marker may cover it: its message's, or one that this code places",
      },
    ];
  const read = forward.term.made.at;
  if (forward.term.op === "call")
    return [
      { link: "source", strength: "named", at: read, text: "only its name says that this call looks for a marker" },
    ];
  // A project that makes the input itself marks only the kinds that it chooses to.
  // Unknown callers may send what a type or a framework provides for, and markers on text that is joined.
  const orCallers = isDeclared || forward.isBagged || into === "joined" || into === "bare";
  const isOutside = program.rememberAt(read, orCallers ? "source" : "received", () => {
    const holder = holderIn(read as Partial<Expr>);
    return holder !== undefined && isFromOutside(program.facts, valueSource(holder), orCallers);
  });
  return assumed("source", at, !isOutside && "no marker is seen to arrive on this kind of input");
}

/** A request in Anthropic's own format that has no marker of any kind. */
function isUnmarked({ markers, placements }: RunMarkers, request: Invocation): boolean {
  return (
    (request.target.format ?? (request.call ? undefined : request.target.surface?.format)) === "anthropic" &&
    markers.every((marker) => marker.request !== request) &&
    placements.every(({ holder }) => !request.options.some((options) => options === holder))
  );
}

function subjectOf({ into }: Pick<Conversion, "into">): MarkerLoss["subject"] {
  return into === "message" || into === "tool" ? into : "block";
}

function messageOf({ root, path }: Shape): Shape {
  return { root, path: path.replace(/\.\w+\[\]$/, "") };
}

/** The conditions of a forward that are about something other than its input, such as the provider. */
function settingsIn(m: Machine, { when, root }: Forward): Condition[] {
  return when.filter(
    (condition) =>
      traitsIn(m, [condition]).every((trait) => trait.root !== root) &&
      condition.test.kind === "term" &&
      shapeOf(m, condition.test).root !== root,
  );
}

/** A marker that is looked at and goes into no output that was seen may be passed on in some other way. */
function otherLookups(m: Machine, forwards: readonly Forward[]): Lookup[] {
  const terms = [...m.known.derived.values()].flatMap((each) => [...each.values()]);
  const calls = m.events.calls.flatMap(({ result }) => (result.kind === "term" ? [result] : []));
  return [...terms, ...calls]
    .flatMap((term) => lookupOf(m, term) ?? [])
    .filter(({ input }) => forwards.every((forward) => forward.input !== input));
}

/** Whether the marker of such an input is looked at for the kind of input that a branch takes. */
function serves(
  m: Machine,
  lookups: readonly Lookup[],
  shape: Shape,
  when: readonly Condition[],
  known: readonly Established[],
): boolean {
  const kinds = opened(m, when).filter(({ test }) => test.kind === "choice" && isOnKind(m, test));
  const tested = lookupsIn(
    m,
    opened(m, when).map(({ test }) => test),
    true,
  );
  return (
    tested.some((lookup) => isSameShape(lookup, shape)) ||
    lookups.some(
      (lookup) =>
        isSameShape(lookup, shape) &&
        compatible(kinds, opened(m, lookup.when)) &&
        admits(m, lookup.when, known) &&
        admits(m, when, traitsIn(m, lookup.when)),
    )
  );
}

/** A test on the role or type of a message that may be one of several objects. */
function isOnKind(m: Machine, test: Value): boolean {
  const isTag = ({ op, args: [subject] }: Term): boolean =>
    op === "==" && isOp(subject, "member") && /^(role|type)$/.test(subject.key);
  return findTerm(m, test, isTag) !== undefined && !findTerm(m, test, ({ key }) => /cach|provider|model/i.test(key));
}

/** Outside a framework, a message has a marker of its own only where it has no blocks to hold one. */
function isExpected(
  m: Machine,
  { input, into, type }: Conversion,
  { kind, forward }: Evidence,
  known: readonly Established[],
): boolean {
  if (into !== "message") return kind !== "neighbour" || into !== "block" || type !== undefined;
  if (kind !== "same") return false;
  return forward?.isBagged === true || hasStringContent(shapeOf(m, input), known);
}

function hasStringContent({ root, path }: Shape, known: readonly Established[]): boolean {
  return answer({ root, path: `${path}.content`, asks: "is", answers: ["string"] }, known) === true;
}

function conversionsOf(m: Machine, output: Output): Conversion[] {
  if (output.kind === "text") return joinsIn(m, output.value);
  const { kind, value } = output;
  const keys = [...value.fields.keys()];
  if (keys.some((key) => isDirectiveKey(key) || conventions.optionBags.includes(key))) return [];
  const { at } = value.made;
  const when = conditionsOf(value.made);
  const type =
    labelOf(m, value, "type") ?? (value.fields.has("toolResult") ? "tool_result" : keys.find((key) => key === "text"));
  const isCopied = (input: Term): boolean => value.rest.some((rest) => ownerOf(m, rest) === input);
  if (kind !== "message") {
    // A block is made of its deepest input: the others lend it an id or a name.
    const depthOf = (input: Term): number => shapeOf(m, input).path.length;
    const inputs = fieldsIn(m, value).flatMap((field) => ownerOf(m, field) ?? []);
    const [input] = inputs.toSorted((a, b) => depthOf(b) - depthOf(a));
    return input && !isCopied(input) ? [{ input, into: kind, type, at, when }] : [];
  }
  const content = value.fields.get("content");
  const role = value.fields.get("role");
  const tested = opened(m, when).flatMap(({ test }) => (test.kind === "term" ? test.args.slice(0, 1) : []));
  const named = [role, ...tested.reverse()].find((each) => isOp(each, "member") && each.key === "role");
  const message = named && ownerOf(m, named);
  const id = value.fields.get("tool_call_id");
  const result = id && ownerOf(m, id);
  const whole = content && m.peek(content);
  const part = isOp(whole, "member") && whole.key === "text" ? ownerOf(m, whole) : undefined;
  return [
    ...(message && !isCopied(message) ? [{ input: message, into: "message", type, at, when } as const] : []),
    ...(result && result !== message ? [{ input: result, into: "block", type: "tool_result", at, when } as const] : []),
    ...(part && part !== message ? [{ input: part, into: "bare", type, at, when } as const] : []),
  ];
}

/** The fields of inputs that a value is computed from. The items of a list are outputs of their own. */
function fieldsIn(m: Machine, whole: Value): Term[] {
  const seen = new Set<Value>([whole]);
  const found: Term[] = [];
  for (const next of seen) {
    const value = m.peek(next);
    if (isOp(value, "member") && ownerOf(m, value)) found.push(value);
    else if (seen.size < VISITS) for (const part of partsOf(value)) seen.add(part);
  }
  return found;
}

function partsOf(value: Value): readonly Value[] {
  if (value.kind === "choice") return [value.then, value.otherwise];
  if (value.kind === "text") return value.parts;
  if (value.kind === "object") return [...value.fields.values()];
  return value.kind === "term" ? [...value.args, ...(value.receiver ? [value.receiver] : [])] : [];
}

function joinsIn(m: Machine, text: Value): Conversion[] {
  return fieldsIn(m, text).flatMap((field) => {
    const input = field.key === "text" ? ownerOf(m, field) : undefined;
    const join = isOp(input, "element") ? joinOf(m, text, (piece) => piece === field) : undefined;
    const when = conditionsOf(field.made);
    return input && join ? [{ input, into: "joined", type: undefined, at: join.at, when } as const] : [];
  });
}

function lossOf(
  { context }: RunMarkers,
  { input, into, at }: Conversion,
  { kind, forward }: Evidence,
  request: Invocation | undefined,
  doubts: readonly Doubt[],
): MarkerLoss | undefined {
  const { key = "cache_control" } = forward ?? {};
  const destination = destinationOf(context, key, at, forward ? undefined : request);
  const steps = [
    { at: input.made.at, label: kind === "declared" ? "its type has a field for a marker" : "can come with a marker" },
    forward
      ? { at: forward.at, label: "other input keeps its marker here" }
      : { at: request?.moment.at ?? at, label: "sent without it" },
  ];
  const lost = into === "joined" || into === "bare" ? "joined" : "rebuilt";
  const subject = subjectOf({ into });
  return destination && { kind: lost, subject, key, at, steps, destination, doubts };
}
