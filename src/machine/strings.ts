import type { Span } from "../files/source.js";
import { leaves } from "./cases.js";
import { guarded } from "./conditions.js";
import { foldMethod, isArray, UNKNOWN } from "./fold.js";
import { itemsOf } from "./lists.js";
import type { Machine } from "./machine.js";
import { member } from "./members.js";
import type { Item, Loop, Term, Value } from "./values.js";
import { ABSENT, choice, constant, EMPTY, isMany, isOp, listOf, stringOf, text } from "./values.js";

const REWRITE_NODES = 400;

/** Text that the given loops print once per pass. */
export function repeated(m: Machine, value: Value, loops: readonly Loop[], at: Span): Value {
  return loops.reduceRight((inner, loop) => Object.assign(m.term("repeated", "", [inner], at), { loop }), value);
}

export function join(m: Machine, source: Value, separator: Value, at: Span): Value {
  const forced = m.force(source);
  const printed = (entry: Item): Value => {
    const value = entry.spread ? m.term("unknown", "joined", [entry.value], at) : entry.value;
    if (entry.sorted)
      return isMany(entry) ? m.term("copy", "sorted", [repeated(m, value, entry.loops, at)], at) : value;
    return repeated(m, value, entry.loops, at);
  };
  if (forced.kind === "list" && forced.flavor === "set") return m.term("unknown", "joined", [forced], at);
  const parts = itemsOf(m, forced, at).map((entry, position) =>
    guarded(entry.when, position === 0 ? printed(entry) : text([separator, printed(entry)], at), EMPTY),
  );
  return text(parts, at);
}

/** Rebuilds a text with each match of `pattern` in its fixed parts replaced. */
function rewrite(m: Machine, value: Value, pattern: RegExp, fill: (match: RegExpExecArray) => Value, at: Span): Value {
  const done = new Map<Value, Value>();
  const visit = (given: Value): Value => {
    const next = m.force(given);
    const known = done.get(next);
    if (known || done.size > REWRITE_NODES) return known ?? next;
    done.set(next, next);
    done.set(next, rebuild(next));
    return done.get(next) ?? next;
  };
  const rebuild = (next: Value): Value => {
    if (next.kind === "text") return text(next.parts.map(visit), next.at);
    if (next.kind === "choice") return choice(next.test, visit(next.then), visit(next.otherwise));
    const inner = next.kind === "term" ? textBehind(next) : undefined;
    if (inner) return visit(inner);
    const source = stringOf(next);
    if (source === undefined || next.kind !== "constant") return next;
    const parts: Value[] = [];
    let from = 0;
    for (const match of source.matchAll(pattern)) {
      m.make(2);
      parts.push(constant(source.slice(from, match.index), next.at), fill(match));
      from = match.index + match[0].length;
    }
    return parts.length === 0 ? next : text([...parts, constant(source.slice(from), next.at)], next.at ?? at);
  };
  return visit(value);
}

/** The text of a setting that has a default, or of a library's template object. */
function textBehind({ usual, op, key, args, keywords }: Term): Value | undefined {
  if (op === "call" && /Template$|^from_template$/.test(key)) return keywords?.fields.get("template") ?? args[0];
  return stringOf(usual) ? usual : undefined;
}

function hasUnknownTemplate(m: Machine, template: Value): boolean {
  // An unknown template stays one after some of its placeholders are filled.
  const isFilled = (part: Value | undefined): boolean => isOp(part, "unknown") && part.key === "filled";
  return leaves(m, template, 8).some((leaf) =>
    leaf.kind === "text" ? isFilled(leaf.parts.at(-1)) : leaf.kind === "term" && !textBehind(leaf),
  );
}

/** Python's `str.format`, and with `dollar`, `string.Template`. */
export function format(
  m: Machine,
  template: Value,
  args: readonly Value[],
  keywords: Value | undefined,
  at: Span,
  dollar = false,
): Value {
  let next = 0;
  const used = new Set<string>();
  const pattern = dollar ? /\$\{?(\w+)\}?/g : /\{\{|\}\}|\{(\w*)((?:\.\w+)*)[^{}:]*(?::([^{}]*))?\}/g;
  const filled = rewrite(
    m,
    template,
    pattern,
    ([whole, name, path = "", spec]) => {
      if (name === undefined) return constant(whole.slice(1));
      used.add(name);
      const root = /^\d*$/.test(name)
        ? args[name === "" ? next++ : Number(name)]
        : keywords && member(m, keywords, name, at);
      if (!root || root === ABSENT) return constant(whole);
      const value = path
        .split(".")
        .slice(1)
        .reduce((base, key) => member(m, base, key, at), root);
      return spec ? m.term("format", spec, [value], at) : value;
    },
    at,
  );
  if (!hasUnknownTemplate(m, template)) return text([filled], at);
  const named = keywords?.kind === "object" ? keywords.fields : new Map<string, Value>();
  const unplaced = [...args.slice(next), ...[...named].filter(([name]) => !used.has(name)).map(([, value]) => value)];
  return text([filled, m.term("unknown", "filled", unplaced, at)], at);
}

export function percentFormat(m: Machine, template: Value, given: Value, at: Span): Value {
  const args = given.kind === "list" && given.flavor === "tuple" ? given.items.map((entry) => entry.value) : [given];
  let next = 0;
  const fill = ([whole, name]: RegExpExecArray): Value =>
    whole === "%%" ? constant("%") : name ? member(m, given, name, at) : (args[next++] ?? EMPTY);
  return text([rewrite(m, template, /%%|%(?:\((\w+)\))?[-#0 +]*\d*(?:\.\d+)?[sdrif]/g, fill, at)], at);
}

/** `replace` with a value that is not fixed text, which is how many projects fill their templates. */
export function fillPlaceholder(m: Machine, template: Value, placeholder: Value, value: Value, at: Span): Value {
  const isSpelt = placeholder.kind === "regex" && !/[\].)][*+]/.test(placeholder.pattern);
  const spelt = isSpelt ? placeholder.pattern.replace(/\\s[*?]|\\/g, "") : undefined;
  const literal = stringOf(placeholder) ?? spelt;
  const stretches = (literal ?? "").split(/(?<=\{)(?=\w)|(?<=\w)(?=\})/);
  const pattern = stretches.map((each) => each.replace(/[.*+?^${}()|[\]\\]/g, "\\$&")).join(spelt ? " ?" : "");
  const filled = literal ? rewrite(m, template, new RegExp(pattern, "g"), () => value, at) : template;
  const isPlaced = literal && !hasUnknownTemplate(m, template);
  return text(isPlaced ? [filled] : [filled, m.term("unknown", "filled", [value], at)], at);
}

/** `replace` with a pattern for placeholders and a callback. The scanned pattern is not run: the usual forms stand in. */
export function fillEach(m: Machine, template: Value, fill: (groups: readonly Value[]) => Value, at: Span): Value {
  if (hasUnknownTemplate(m, template))
    return text([template, m.term("unknown", "filled", [fill([m.unknown(at), m.unknown(at)])], at)], at);
  const filled = rewrite(
    m,
    template,
    /\$?\{\{? ?([\w.]+) ?\}?\}/g,
    ([whole, name]) => fill([constant(whole), constant(name)]),
    at,
  );
  return text([filled], at);
}

/** A pure method: worked out now where everything is known, and else kept for a later evaluation. */
export function pureMethod(m: Machine, name: string, receiver: Value, args: readonly Value[], at: Span): Value {
  const known = args.flatMap((arg) => (arg.kind === "constant" ? [arg.value] : []));
  const make = (): Term => m.term("method", name, [receiver, ...args], at);
  if (known.length < args.length) return make();
  const folded =
    receiver.kind === "constant" ? foldMethod(name, receiver.value, known, at.file.language === "python") : UNKNOWN;
  const origin = (receiver.kind === "constant" && receiver.at) || at;
  if (folded !== UNKNOWN && typeof folded !== "object") return constant(folded, origin);
  if (isArray(folded) && folded.length <= 16)
    return listOf(
      m.now(at),
      folded.map((part) => constant(String(part), origin)),
    );
  return m.derive(receiver, `${name} ${JSON.stringify(known)}`, make);
}
