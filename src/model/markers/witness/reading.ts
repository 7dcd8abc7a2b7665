// Reads the markers off the values of a witness run, in which every list and field is what it is.
import { holdersOf } from "../../prompts/fields.js";
import type { Invocation } from "../../prompts/invocations.js";
import { conventions } from "../../../capabilities/directives.js";
import type { Section } from "../../../capabilities/table.js";
import type { Machine } from "../../../machine/machine.js";
import { exactList, settleNow } from "../../../machine/oracle.js";
import type { List, Moment, Obj, Value } from "../../../machine/values.js";
import { isOp } from "../../../machine/values.js";
import type { CarriedMarker } from "../detection.js";
import { markersOn } from "../detection.js";
import { isFragment } from "../placements.js";

export interface Found extends CarriedMarker {
  readonly holder: Obj;
  /** The list that holds what it marks; none for the request's own marker. */
  readonly list: List | undefined;
  readonly section: Section | "request" | undefined;
  /** It stands in the content of a message, and not on an element of the section's own list. */
  readonly isNested: boolean;
  /** When it got to this place. */
  readonly moment: Moment;
}

const DEPTH = 4;

export function sentWith(m: Machine, request: Invocation): Found[] {
  const [body] = request.call ? [] : request.options;
  const sections = (["tools", "system", "messages"] as const).flatMap((section) => {
    // A body may have been changed since it was made.
    const value = body?.fields.get(section) ?? request[section];
    return value ? markersIn(m, value, section, 0) : [];
  });
  const own = request.options.flatMap((holder) =>
    markersOn(m, holder)
      .filter(({ within }) => within.length === 0)
      .map((marker): Found => {
        return { ...marker, holder, list: undefined, section: "request", isNested: false, moment: marker.written };
      }),
  );
  return [...sections, ...own.slice(0, 1)];
}

/** The lists that stand side by side in some values make one prompt, and an object among them holds one of its own. */
export function promptsIn(m: Machine, values: readonly Value[], keys: readonly string[] = [], depth = 0): Found[][] {
  const lists = new Map<List, Section | undefined>();
  const inner: Found[][] = [];
  const add = (given: Value, key: string): void => {
    const value = m.peek(given);
    if (value.kind === "list" && value.flavor === "tuple")
      for (const entry of value.items) add(m.force(entry.value), "");
    else if (value.kind === "list")
      lists.set(value, Object.hasOwn(conventions.sections, key) ? conventions.sections[key] : undefined);
    else if (key === "toolConfig") fieldsSeen(m, value).forEach(add);
    else if (depth < DEPTH) {
      const fields = fieldsSeen(m, value);
      inner.push(...promptsIn(m, [...fields.values()], [...fields.keys()], depth + 1));
    }
  };
  values.forEach((value, place) => add(value, keys[place] ?? ""));
  const own = [...lists].flatMap(([list, section]) => markersIn(m, list, section, 0));
  const once = own.filter(({ holder }, at) => isFragment(holder) || own.findIndex((it) => it.holder === holder) === at);
  return once.length > 0 ? [once, ...inner] : inner;
}

/** The fields that an object has, or that the run has read from an unknown one or stored on it. */
function fieldsSeen(m: Machine, value: Value): ReadonlyMap<string, Value> {
  if (value.kind !== "term") return value.kind === "object" ? value.fields : new Map();
  const read = [...(m.known.derived.get(value)?.values() ?? [])].filter(({ op }) => op === "member");
  return new Map([...read.map((term) => [term.key, term] as const), ...(m.known.overlays.get(value)?.fields ?? [])]);
}

function markersIn(m: Machine, given: Value, section: Section | undefined, depth: number): Found[] {
  const value = settleNow(m, given);
  const isListed = value.kind === "list" || isOp(value, "+") || (isOp(value, "copy") && value.key === "reversed");
  if (!isListed || depth > DEPTH) return [];
  const list = exactList(m, value, value.made.at);
  return list.items.flatMap(({ value: element, added }) =>
    holdersOf(m, settleNow(m, element)).flatMap((holder) => {
      const content = holder.fields.get("content");
      const role = holder.fields.get("role");
      const isSystem = role?.kind === "constant" && role.value === "system";
      const nested = content ? markersIn(m, content, isSystem ? "system" : (section ?? "messages"), depth + 1) : [];
      const own = markersOn(m, holder).map((marker): Found => {
        const written = holder.writes.get(marker.within[0] ?? "") ?? marker.written;
        const moment = isFragment(holder) ? added : isCopied(m, holder, marker) ? holder.made : written;
        return { ...marker, holder, list, section, isNested: depth > 0, moment };
      });
      return [...nested, ...own];
    }),
  );
}

/** `{...block, ...MARK}`: the marker was spelled on an object that holds nothing else. */
function isCopied(m: Machine, holder: Obj, { spelling, written }: CarriedMarker): boolean {
  const isSource = (each: Obj): boolean => isFragment(each) && each.writes.get(spelling) === written;
  return written.time < holder.made.time && (written.frame.shared || m.events.objects.some(isSource));
}
