import { conventions } from "../../../capabilities/directives.js";
import { findField } from "../../../machine/classes.js";
import type { Machine } from "../../../machine/machine.js";
import { classesOf, fieldType, typeOf } from "../../../machine/types.js";
import type { Obj, Term, Value } from "../../../machine/values.js";
import { isOp } from "../../../machine/values.js";
import { destinationOf } from "../destinations.js";
import { fieldsRead } from "../inputs.js";
import type { Scene } from "../scene.js";
import type { MarkerLoss } from "../sites.js";

/** This many fields of the same name make an object a copy of another. */
const COPIED = 3;

/** Settings are copied field by field into a type that has the same caching option, and that one is left out. */
export function optionLosses({ m, context }: Scene): MarkerLoss[] {
  return m.events.objects.flatMap((copy) => {
    const source = copy.fields.has("temperature") && copy.rest.length === 0 ? originalOf(m, copy) : undefined;
    if (!source) return [];
    const { at } = copy.made;
    const read = fieldsRead(m, source);
    const option = conventions.cacheOptions.find(
      (key) => !copy.fields.has(key) && !read.includes(key) && declares(m, copy, key) && declares(m, source, key),
    );
    const destination = option && destinationOf(context, "cache_control", at, undefined);
    const steps = [{ at: source.made.at, label: `the caller can set ${option} here` }];
    return destination
      ? [{ kind: "option", key: "cache_control", spelling: option, at, steps, destination, isSure: true }]
      : [];
  });
}

function originalOf(m: Machine, copy: Obj): Term | undefined {
  const bases = [...copy.fields].flatMap(([key, field]) => {
    const known = m.peek(field);
    const value = known.kind === "choice" ? m.peek(known.then) : known;
    return isOp(value, "member") && value.key === key ? value.args : [];
  });
  const original = bases.find((base) => bases.filter((each) => each === base).length >= COPIED);
  return isOp(original, "param") && original.key !== "self" ? original : undefined;
}

function declares(m: Machine, value: Obj | Term, key: string): boolean {
  const typed = typeOf(m, value);
  const made = m.events.calls.find(({ keywords }) => keywords === value)?.callee;
  const callee: Value | undefined = made && m.force(made);
  const classes = value.kind === "term" ? classesOf(m, value) : callee?.kind === "class" ? [callee] : [];
  return (
    (typed !== undefined && fieldType(m, typed, key, value.made.at) !== undefined) ||
    classes.some((cls) => findField(m, cls, key) !== undefined)
  );
}
