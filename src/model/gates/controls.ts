import type { Span } from "../../files/source.js";
import type { FunctionDef } from "../../ir/nodes.js";
import { memo } from "../../program/memo.js";
import { conditionsSince } from "../../machine/conditions.js";
import type { Machine } from "../../machine/machine.js";
import type { Condition, Frame, Moment, Obj, Path, Value } from "../../machine/values.js";
import { compare, not } from "../../machine/operators.js";
import { choice, constant, FALSE, isOp, stringOf, TRUE } from "../../machine/values.js";
import { removesMarkers } from "../markers/detection.js";
import type { Names } from "./names.js";
import type { Gate } from "./site.js";

/** A function no longer than this that holds a marker is taken to exist for the marker's sake. */
export const MARKING_HELPER = 1200;
const MARKER_TYPES = ["ephemeral", "default"];

/** One way in which caching comes to be on: these conditions hold and the value is truthy. */
export interface Way {
  readonly effect: Gate["effect"];
  readonly conditions: readonly Condition[];
  readonly value: Value;
  /** Conditions that choose whether this code serves a model at all, such as a validation or a router. */
  readonly reach: readonly Condition[];
  /** Only a callee's name says that it marks. It may well hold a gate of its own. */
  readonly isPresumed?: boolean;
}

/** Caching is off only where every way is. */
export type Control = readonly Way[];

export function contains(outer: Span, inner: Span): boolean {
  return outer.file === inner.file && outer.start <= inner.start && inner.end <= outer.end;
}

function stepsOf(path: Path | undefined): Path[] {
  const steps: Path[] = [];
  for (let step = path; step; step = step.parent) steps.unshift(step);
  return steps;
}

/** All markers of a run. They form one control, since one branch may mark the models that another does not. */
export function markerControl(m: Machine, names: Names): Control {
  const { objects, stores, appends, calls, bindings } = m.events;
  const ways: Way[] = [];
  const add = (name: string, { path, frame }: Moment, at: Span, value: Value, isPresumed = false): void => {
    // A marker that is copied from the input is somebody else's decision.
    const isCopied = isOp(value, "member") && names.markers.has(value.key) && !isOwnField(value.args[0]);
    const isOn = value.kind !== "constant" || typeof value.value === "string" || (value.value === true && frame.fn);
    if (isCopied || !isOn) return;
    const steps = stepsOf(path);
    const conditions = steps.filter((step) => !step.asserted && controlsMarker(step, frame, names));
    const reach = steps.filter((step) => !conditions.includes(step));
    ways.push({ effect: { kind: "marker", name, at }, conditions, value, reach, isPresumed });
  };
  const addFields = (holder: Obj, moment: Moment): void => {
    for (const [key, value] of holder.fields) {
      if (names.markers.has(key)) add(key, moment, holder.writes.get(key)?.at ?? moment.at, value);
    }
  };
  const isBare = ({ fields }: Obj): boolean => fields.size === 1 && names.markers.has([...fields.keys()].join());
  for (const holder of objects) {
    // A marker that is only kept in a variable counts where it is used.
    if (!isBare(holder) || !bindings.some(({ value }) => value === holder)) addFields(holder, holder.made);
  }
  for (const { moment, items } of appends) {
    for (const { value } of items) {
      const element = m.peek(value);
      if (element.kind === "object" && isBare(element)) addFields(element, moment);
    }
  }
  for (const { moment, key, value } of stores) {
    const name = stringOf(key) ?? "";
    if (names.markers.has(name)) add(name, moment, moment.at, value);
  }
  for (const { moment, key, entered } of calls) {
    if (names.markers.has(key)) add(key, moment, moment.at, TRUE);
    else if (entered.length === 0 && names.addsMarkers(key)) add(key, moment, moment.at, TRUE, true);
  }
  return ways;
}

/** The markers of a run that ask for more than the default TTL. What all markers must pass is not about the TTL. */
export function ttlControl(m: Machine): Control {
  const markers = m.events.objects.filter(
    ({ fields, made }) => made.frame.fn && MARKER_TYPES.includes(stringOf(fields.get("type")) ?? ""),
  );
  const isShared = (step: Condition): boolean =>
    markers.every(({ made }) =>
      stepsOf(made.path).some(({ test, holds }) => test === step.test && holds === step.holds),
    );
  return markers.flatMap(({ fields, writes, made }): Way[] => {
    const [ttl, at] = [fields.get("ttl"), writes.get("ttl")?.at];
    if (!ttl || !at) return [];
    const isLong = choice(ttl, not(m, compare(m, "==", ttl, constant("5m"), at), at), FALSE);
    const steps = stepsOf(made.path);
    const isOwn = ({ at: test }: Condition): boolean => test !== undefined && contains(made.frame.fn ?? at, test);
    const conditions = steps.filter((step) => !step.asserted && isOwn(step) && !isShared(step));
    const reach = steps.filter((step) => !conditions.includes(step));
    return [{ effect: { kind: "marker", name: "ttl", at, isTtl: true }, conditions, value: isLong, reach }];
  });
}

function isOwnField(base: Value | undefined): boolean {
  return (isOp(base, "param") && base.key === "self") || (base?.kind === "object" && base.cls !== undefined);
}

/** A test in a caller that leads into a provider's whole code is a router. One that leads into a marking helper is not. */
function controlsMarker({ at }: Condition, frame: Frame, names: Names): boolean {
  let callee: FunctionDef | undefined;
  for (let inner: Frame | undefined = frame; at && inner?.fn && !contains(inner.fn, at); inner = inner.parent) {
    if (!inner.parent) return true;
    // A callback belongs to the function in which it is written.
    if (!inner.parent.fn || !contains(inner.parent.fn, inner.fn)) callee = inner.fn;
  }
  if (!callee || names.speaksOfCaching(callee.name) || /mark|breakpoint/i.test(callee.name)) return true;
  return callee.file === (frame.fn ?? callee).file && callee.end - callee.start <= MARKING_HELPER;
}

/** Predicates and flags that name themselves cache support, and booleans that stand for a marker. */
export function namedControls(m: Machine, names: Names): Control[] {
  const { results, bindings, stores, objects } = m.events;
  const controls: Control[] = [];
  const switched = new Map<string, Way[]>();
  const add = (kind: "predicate" | "flag", name: string, at: Span, { path, frame }: Moment, value: Value): void => {
    if (!/cach/i.test(name)) return;
    // A function that holds a site has a run of its own.
    if (frame.site && frame.fn && m.focus.holdsSite(frame.fn)) return;
    const isTtl = names.saysLongTtl(name);
    const isNamed = kind === "predicate" ? names.speaksOfCaching(name, ["is", "has"]) : names.addsMarkers(name);
    if (!isTtl && !isNamed && !names.saysSupport(name)) return;
    const [effect, steps] = [{ kind, name, at, isTtl }, stepsOf(path)];
    if (value.kind === "term" || value.kind === "choice")
      controls.push([{ effect, conditions: [], value, reach: steps }]);
    // A function that ends by throwing serves no model but those that it names.
    if (kind === "predicate" || !frame.fn || frame.fn.body.at(-1)?.kind === "throw" || value.kind === "list") return;
    const [reach, conditions] = [steps.filter(({ asserted }) => asserted), steps.filter(({ asserted }) => !asserted)];
    if (value.kind !== "constant" || value.value)
      memo(switched, name, () => []).push({ effect, conditions, value, reach });
  };
  for (const { fn, moment, value } of results) add("predicate", fn.name, nameSpan(fn, fn.name), moment, value);
  for (const { name, moment, value } of bindings) add("flag", name, moment.at, moment, value);
  for (const { key, moment, value } of stores) add("flag", stringOf(key) ?? "", moment.at, moment, value);
  for (const { fields, writes } of objects) {
    for (const [key, written] of writes) add("flag", key, written.at, written, fields.get(key) ?? TRUE);
  }
  // A flag that is simply turned on has its gate in the branches that lead there.
  return [...controls, ...[...switched.values()].filter((ways) => ways.some(({ value }) => value.kind === "constant"))];
}

/** Code that takes markers out again under a condition is a gate turned around. */
export function removalControls(m: Machine, names: Names): Control[] {
  const deleted = m.events.deletes.map(({ moment, key }) => ({ moment, name: stringOf(key) ?? "" }));
  const stripped = m.events.calls.filter(
    ({ key, entered }) => names.removesMarkers(key) || entered.some(({ fn }) => isStripper(fn, names)),
  );
  const removals = [
    ...deleted.filter(({ name }) => names.markers.has(name)),
    ...stripped.map(({ moment, key }) => ({ moment, name: key })),
  ];
  // One removal is seen for each thing that its target may be.
  const seen = new Set<Value>();
  return removals.flatMap(({ moment, name }) => {
    const effect = { kind: "marker", name, at: moment.at } as const;
    const steps = conditionsSince(moment.path, undefined).filter(({ test }) => !seen.has(test) && seen.add(test));
    return steps.map((step): Control => [
      { effect, conditions: [{ ...step, holds: !step.holds }], value: TRUE, reach: stepsOf(step.parent) },
    ]);
  });
}

/** A short function that is there to take markers off. */
function isStripper(fn: FunctionDef, names: Names): boolean {
  return fn.end - fn.start <= MARKING_HELPER && names.removes(fn.name) && removesMarkers(fn);
}

/** Where a definition spells its name, or else its first line. */
export function nameSpan({ file, start, end }: Span, name: string): Span {
  const text = file.text.slice(start, end);
  const [line = ""] = text.split("\n", 1);
  const offset = name ? text.slice(0, 300).indexOf(name) : -1;
  return offset < 0
    ? { file, start, end: start + line.length }
    : { file, start: start + offset, end: start + offset + name.length };
}
