// What an object is for, by the place that it is put in.
import type { Span } from "../../files/source.js";
import type { Machine } from "../../machine/machine.js";
import { findField } from "../../machine/classes.js";
import { alternatives, classesOf, fieldType, typeOf } from "../../machine/types.js";
import type { Typed, Value } from "../../machine/values.js";
import { stringOf } from "../../machine/values.js";
import { armsOf } from "./guards.js";

interface Place {
  readonly holder: Value;
  readonly key: string;
}

export class Destinations {
  private readonly places = new Map<Value, Place>();

  constructor(private readonly m: Machine) {
    const put = (holder: Value, key: string | undefined, given: Value): void => {
      if (key === undefined || !/usage|token/i.test(key)) return;
      for (const { value } of armsOf(m, given, undefined)) this.places.set(value, { holder, key });
    };
    for (const holder of m.events.objects) for (const [key, value] of holder.fields) put(holder, key, value);
    for (const { target, key, value } of m.events.stores) put(target, stringOf(key), value);
  }

  /** The field that holds a value. */
  keyOf(value: Value): string | undefined {
    return this.places.get(value)?.key;
  }

  /** Whether a value is another, or stands in one of its fields. */
  isIn(value: Value, outer: Value): boolean {
    const holder = this.places.get(value)?.holder;
    return armsOf(this.m, outer, undefined).some((arm) => arm.value === value || arm.value === holder);
  }

  /** The declared type of that field, or of the elements of the generator that yields the value. */
  expectedType(value: Value, at: Span, depth = 0): Typed | undefined {
    const { m } = this;
    const place = this.places.get(value);
    if (!place || depth > 2) return this.yieldedType(value);
    const { holder, key } = place;
    const [cls] = holder.kind === "term" ? classesOf(m, holder) : holder.kind === "object" ? [holder.cls] : [];
    const [field, owner] = (cls && findField(m, cls, key)) ?? [];
    if (field?.type && owner) return { ref: field.type, scope: owner.scope };
    const outer = typeOf(m, holder) ?? this.expectedType(holder, at, depth + 1);
    return outer && fieldType(m, outer, key, at);
  }

  private yieldedType(object: Value): Typed | undefined {
    const output = this.m.events.outputs.find(({ value, isYield }) => isYield && value === object);
    const { fn, scope } = output?.moment.frame ?? {};
    if (!fn?.returns || !scope) return undefined;
    return alternatives(this.m, { ref: fn.returns, scope }).flatMap(({ ref, scope: home }) =>
      ref.kind === "named" && ref.args[0] ? [{ ref: ref.args[0], scope: home }] : [],
    )[0];
  }
}
