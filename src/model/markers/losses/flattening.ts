import { conventions } from "../../../capabilities/directives.js";
import type { Step } from "../../../findings/finding.js";
import { contains } from "../../../flow/control.js";
import { leaves } from "../../../machine/cases.js";
import { framesOf } from "../../../machine/frames.js";
import type { Machine } from "../../../machine/machine.js";
import { member } from "../../../machine/members.js";
import type { Condition, Moment, Obj, Term, Text, Value } from "../../../machine/values.js";
import { isOp, loopsBetween, stringOf } from "../../../machine/values.js";
import type { Route } from "../containment.js";
import { destinationOf } from "../destinations.js";
import { conditionsOf, findTerm, isDirectiveKey } from "../conditions.js";
import type { Placement } from "../placements.js";
import type { RunMarkers } from "../run-markers.js";
import type { MarkerLoss } from "../sites.js";
import { joinOf } from "./joins.js";

/** A block, message or tool that the run has marked. */
interface Marked {
  readonly holder: Obj;
  readonly subject: "block" | "message" | "tool";
  readonly routes: readonly Route[];
  /** The field that holds the marker. */
  readonly spelling: string;
}

/** The field by which a copy of each is known. */
const PAYLOADS = { block: "text", message: "content", tool: "name" } as const;

function markedBy({ holder, routes, spelling }: Placement): Marked | undefined {
  const [first = []] = routes;
  const bag = first.slice(0, 2).findIndex(({ key }) => conventions.optionBags.includes(key));
  const owner = first[bag]?.parent ?? holder;
  if (owner.kind !== "object") return undefined;
  const { fields, rest } = owner;
  const isTool = conventions.toolFields.some((key) => fields.has(key));
  const isMessage = fields.has("role") || (rest.length > 0 && !fields.has("type") && !fields.has("text"));
  const subject = isTool ? "tool" : isMessage ? "message" : fields.has("text") ? "block" : undefined;
  const outer = routes.map((route) => route.slice(bag + 1));
  return subject && { holder: owner, subject, routes: outer, spelling: first[bag]?.key ?? spelling };
}

/** What the run has marked is taken apart in a loop, and goes into a prompt without its marker. */
export function flatteningLosses(inRun: RunMarkers, placement: Placement): MarkerLoss[] {
  const { m, graph } = inRun;
  const marked = placement.routes.some((route) => graph.requestOf(route)) ? undefined : markedBy(placement);
  if (!marked) return [];
  const { holder, subject } = marked;
  const lists = new Set<Value | undefined>(
    marked.routes.flatMap((route) =>
      route.filter((edge, at) => at === 0 || edge.kind === "same").map((edge) => edge.parent),
    ),
  );
  const visits = [...inRun.loops].filter(
    ([{ source }, { time }]) =>
      source && time > holder.made.time && leaves(m, source, 32).some((leaf) => lists.has(leaf)),
  );
  if (visits.length === 0) return [];
  const payload = member(m, holder, PAYLOADS[subject], holder.made.at);
  const isPiece = (value: Value): boolean =>
    value === payload || (isOp(value, "repeated") && visits.some(([loop]) => loop === value.loop));
  return graph.objects.flatMap((target): MarkerLoss[] => {
    if (target === holder || target.rest.includes(holder) || hasMarker(target)) return [];
    const key = ["system", "content", "text"].find((each) => target.fields.has(each));
    const field = key && target.fields.get(key);
    const text = field && subject !== "tool" ? joinOf(m, field, isPiece) : undefined;
    // Text that is put together elsewhere than beside such a loop is the block's own, before it was marked.
    const isBeside = ({ at }: Text, moment: Moment): boolean =>
      framesOf(moment.frame).some(({ fn }) => !fn || contains(fn, at));
    const join = text && visits.some(([, moment]) => isBeside(text, moment)) ? text : undefined;
    const copied = target.fields.get(PAYLOADS[subject]);
    const isCopy =
      copied &&
      m.peek(copied) === m.peek(payload) &&
      visits.some(([loop]) => loopsBetween(target.made.loop, undefined).includes(loop));
    if (!join && !isCopy) return [];
    const request =
      inRun.run.invocations().find(({ options }) => options.includes(target)) ??
      graph
        .routes(target)
        .map((route) => graph.requestOf(route))
        .find(Boolean);
    const isForMarkers = request
      ? request.target.surface !== undefined
      : key === "system" &&
        visits.some(([loop, moment]) => join && contains(join.at, loop.at) && namesAnthropic(m, conditionsOf(moment)));
    const isMarkedAgain =
      request &&
      inRun.markers.some((each) => each.request === request && (each.section === "system") === (key === "system"));
    const destination = destinationOf(inRun.context, placement.key, placement.at, request);
    if (!isForMarkers || isMarkedAgain || !destination) return [];
    const steps: Step[] = [
      { at: placement.at, label: `the ${subject} is marked here` },
      { at: request?.moment.at ?? target.writes.get("system")?.at ?? target.made.at, label: "goes on without it" },
    ];
    const at = join?.at ?? target.made.at;
    const kind = join ? "joined" : "rebuilt";
    return [{ kind, subject, key: placement.key, spelling: marked.spelling, at, steps, destination, doubts: [] }];
  });
}

function hasMarker({ fields }: Obj): boolean {
  return [...fields.keys()].some((key) => isDirectiveKey(key) || conventions.optionBags.includes(key));
}

function namesAnthropic(m: Machine, conditions: readonly Condition[]): boolean {
  const isNamed = (term: Term): boolean => term.args.some((arg) => /anthropic|claude/i.test(stringOf(arg) ?? ""));
  return conditions.some(({ test, holds }) => holds && findTerm(m, test, isNamed));
}
