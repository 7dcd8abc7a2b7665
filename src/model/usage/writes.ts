// Finds the objects that a run puts counts into.
import type { Hints } from "../../capabilities/hints.js";
import type { Expr } from "../../ir/nodes.js";
import { callsAbove } from "../../machine/frames.js";
import type { Machine } from "../../machine/machine.js";
import {
  isOp,
  type Moment,
  type Obj,
  object as emptyObject,
  stringOf,
  type Term,
  type Value,
} from "../../machine/values.js";
import { memo } from "../../program/memo.js";
import type { Formulas } from "./formulas.js";
import type { Holders } from "./holders.js";
import { operandsOf, type Write, type WrittenField } from "./summary.js";

/** The objects that a run made: literals, the keywords of calls that it did not enter, and instances. */
export function objectsIn(m: Machine): Obj[] {
  const consumed = new Set<Value | undefined>();
  const instances: Obj[] = [];
  for (const { keywords, result, entered } of m.events.calls) {
    const made = m.peek(result);
    if (made.kind === "object" && (made.cls || entered.length === 0)) instances.push(made);
    if (entered.length > 0 || made.kind === "object") consumed.add(keywords);
  }
  return [...new Set([...m.events.objects.filter((it) => !consumed.has(it)), ...instances])];
}

export function writesIn(m: Machine, holders: Holders, formulas: Formulas, hints: Hints): Write[] {
  const objects = objectsIn(m);
  const nested = new Set<Obj>();
  const outer = new Map<Value, Obj>();
  for (const object of objects) {
    for (const value of object.fields.values()) for (const arm of holders.armsOf(value)) outer.set(arm, object);
  }
  // `usage=CompletionUsage(...)`: the keywords stand where the call does.
  const callees = new Map<Value | undefined, string>();
  for (const { keywords, result, args, key } of m.events.calls) {
    const holder = keywords && outer.get(m.peek(result));
    if (holder) outer.set(keywords, holder);
    callees.set(keywords ?? args[0], key);
  }

  const innerOf = (value: Value): Obj[] =>
    holders
      .armsOf(value)
      .flatMap((arm) => (arm.kind === "object" ? [arm] : (arm.kind === "term" && !arm.pending && arm.keywords) || []));
  const fieldsOf = (object: Obj, prefix = ""): WrittenField[] => {
    const computed = object.entries.map(({ key, value, added }) => [attributeName(m.peek(key)), value, added] as const);
    const named = [...object.fields].map(
      ([key, value]) => [key, value, object.writes.get(key) ?? object.made] as const,
    );
    return [...named, ...computed].flatMap(([key, value, { at }]) => {
      if (key === undefined) return [];
      const isGroup = prefix.split(".").length < 3 && (hints.isGroup(key) || hints.roleOf(key) !== undefined);
      const inner = isGroup ? innerOf(value) : [];
      for (const each of inner) nested.add(each);
      const own = { path: prefix + key, at, formula: formulas.of(value) };
      return [own, ...inner.flatMap((each) => fieldsOf(each, `${own.path}.`))];
    });
  };
  const write = (object: Obj, first: Moment, fields: readonly WrittenField[], target?: Term): Write[] => {
    if (!fields.some(({ formula }) => operandsOf(formula).length > 0)) return [];
    const node = object.made.at as Partial<Expr>;
    const parent = outer.get(object);
    const values = [...object.fields.values(), ...object.rest]
      .flatMap((value) => holders.armsOf(value))
      // `Object.entries(usage)`
      .flatMap((arm) =>
        arm.kind === "list" ? arm.items.flatMap(({ value }) => (isOp(value, "view") ? value.args : [])) : [arm],
      );
    return [
      {
        at: first.at,
        stack: callsAbove(first.frame),
        conditions: formulas.conditionsAt(first),
        fields,
        made: !target && (node.kind === "object" || node.kind === "call") ? (node as Expr) : undefined,
        cls: object.cls?.def,
        target: target && holders.subjectOf(target),
        isPartial: target !== undefined || object.rest.some((it) => !isTest(it)),
        isRecovery: isRecovery(first),
        wholes: values.flatMap((value) => (holders.locate(value)?.path === "" && holders.locate(value)?.holder) || []),
        envelope: [...(parent?.fields ?? [])]
          .flatMap(([key, value]) => [key, `=${stringOf(value)}`])
          .concat((parent && callees.get(parent)) ?? []),
      },
    ];
  };

  // `span.set_attribute("gen_ai.usage.input_tokens", count)` is a store like any other.
  const attributes = new Map<Term, WrittenField[]>();
  const firsts = new Map<Term, Moment>();
  for (const { receiver, key, args, moment } of m.events.calls) {
    const [name, value] = [args[0] && attributeName(m.peek(args[0])), args[1]];
    const [target] = receiver && /^set_?attribute$/i.test(key) ? holders.armsOf(receiver) : [];
    if (target?.kind !== "term" || !name || !value) continue;
    memo(attributes, target, () => []).push({ path: name, at: moment.at, formula: formulas.of(value) });
    memo(firsts, target, () => moment);
  }
  const made = objects.map((object) => [object, fieldsOf(object)] as const);
  const stored = [...m.known.overlays].filter(([target]) => !holders.locate(target)?.path);
  return [
    ...stored.flatMap(([target, overlay]) => {
      const [first = overlay.made] = overlay.writes.values();
      return write(overlay, { ...first, path: sharedPath([...overlay.writes.values()]) }, fieldsOf(overlay), target);
    }),
    ...made.flatMap(([object, fields]) => (nested.has(object) ? [] : write(object, object.made, fields))),
    ...[...attributes].flatMap(([target, fields]) => {
      const first = firsts.get(target) ?? target.made;
      return write(emptyObject(first), first, fields, target);
    }),
  ];
}

/** What `...(count != null && { count })` spreads where the test fails. It has no fields. */
function isTest(value: Value): boolean {
  return (["not", "==", "~=", "<", "<=", "is", "has"] as const).some((op) => isOp(value, op));
}

function isRecovery({ path }: Moment): boolean {
  for (let step = path; step; step = step.parent) if (step.holds && isOp(step.test, "raised")) return true;
  return false;
}

/** A key as written, or the attribute that one of OpenTelemetry's constants stands for. */
function attributeName(key: Value): string | undefined {
  const constant = key.kind === "term" ? /(?:^|\.)(?:ATTR_)?GEN_AI_USAGE_(\w+)$/.exec(key.key)?.[1] : undefined;
  if (constant === undefined) return stringOf(key);
  return `gen_ai.usage.${constant.toLowerCase().replace(/^(cache_\w+?)_/, "$1.")}`;
}

/** The conditions that hold at all of these moments. */
function sharedPath([first, ...others]: readonly Moment[]): Moment["path"] {
  const holdsAt = (moment: Moment, step: NonNullable<Moment["path"]>): boolean => {
    let own = moment.path;
    while (own && own.depth > step.depth) own = own.parent;
    return own === step;
  };
  let path = first?.path;
  for (const other of others) while (path && !holdsAt(other, path)) path = path.parent;
  return path;
}
