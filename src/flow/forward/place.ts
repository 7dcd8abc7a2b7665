// One point on the way of a value through a program.
import type { Expr, FunctionDef } from "../../ir/nodes.js";
import type { Call } from "../../program/symbol-table.js";

/**
 * A `raw` value, such as a date, becomes `text` where it is printed among words. An `unordered` collection gives an
 * `ordered` one where it is iterated, and text where it is joined.
 */
export type Form = "raw" | "text" | "unordered" | "ordered";

/** The calls that the value went into and has not come out of, innermost first. */
export interface Stack {
  readonly call: Call;
  readonly fn: FunctionDef;
  readonly outer: Stack | undefined;
}

export interface Place {
  readonly node: Expr;
  /** Where in the node's value it lies: a field's name, `#0` for an element, `#` for any element, `()` for a result. */
  readonly keys: readonly string[];
  readonly form: Form;
  readonly stack: Stack | undefined;
  readonly from: Place | undefined;
  /** How many functions it has gone into or out of in this form. */
  readonly crossings: number;
  /** It has been kept in an object's field or a global, where it may stay for many requests. */
  readonly isKept: boolean;
  /** It is in one record of a list whose records are tested, so the code may pass over it: `if m.role == "system"`. */
  readonly isTested?: boolean;
}

export const ANY = "#";
export const RESULT = "()";

export function isElement(key: string | undefined): boolean {
  return key === ANY || /^#-?\d+$/.test(key ?? "");
}

export function moved(from: Place, node: Expr, keys = from.keys, more: Partial<Place> = {}): Place {
  const crossings = more.form && more.form !== from.form ? 0 : from.crossings;
  return { ...from, isTested: false, from, node, keys, crossings, ...more };
}

/** What is left of the keys after reading one; undefined where that read gives another part. */
export function after(keys: readonly string[], read: string): readonly string[] | undefined {
  const [first] = keys;
  const fits =
    first === read || (read === ANY && first !== undefined && first !== RESULT) || (first === ANY && isElement(read));
  return fits ? keys.slice(1) : undefined;
}

/** The keys in a list whose elements have changed places. */
export function shifted(keys: readonly string[]): readonly string[] {
  return isElement(keys[0]) ? [ANY, ...keys.slice(1)] : keys;
}

/** It is the collection whose order is followed, and not something that holds that collection. */
export function isCollection({ form, keys }: Place): boolean {
  return keys.length === 0 && (form === "unordered" || form === "ordered");
}

export function wayTo(place: Place): Place[] {
  const way: Place[] = [];
  for (let each: Place | undefined = place; each; each = each.from) way.push(each);
  return way.reverse();
}

/** The call by which the value left the function that it is made for. */
export function outermostCall({ stack }: Place): Call | undefined {
  while (stack?.outer) stack = stack.outer;
  return stack?.call;
}

/**
 * Gives first the places where the value lies least deep. An agent or a context that holds the value is passed all over
 * a program, and would use up a search before the few reads of the value itself had their turn.
 */
export class Queue {
  private readonly levels: { readonly places: Place[]; next: number }[] = [];

  constructor(places: readonly Place[]) {
    this.add(places);
  }

  add(places: readonly Place[]): void {
    for (const place of places) {
      const depth = place.keys.filter((key) => !isElement(key)).length;
      (this.levels[depth] ??= { places: [], next: 0 }).places.push(place);
    }
  }

  *[Symbol.iterator](): Generator<Place> {
    for (;;) {
      const level = this.levels.find((it) => it && it.next < it.places.length);
      const place = level?.places[level.next++];
      if (!place) return;
      yield place;
    }
  }
}
