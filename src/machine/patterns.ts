import type { Pattern } from "../ir/nodes.js";
import type { StoreEvent } from "./events.js";
import { splice } from "./exact-lists.js";
import { evaluate } from "./expressions.js";
import { append, itemsOf, slice } from "./lists.js";
import type { Machine } from "./machine.js";
import { index, merge, store } from "./members.js";
import { assign, declare } from "./names.js";
import { compare, not } from "./operators.js";
import { asList } from "./oracle.js";
import type { Scope } from "./scope.js";
import type { Value } from "./values.js";
import { ABSENT, choice, constant, FALSE, numberOf, object, stringOf, TRUE, UNDEFINED } from "./values.js";

export type BindMode = "declare" | "parameter" | "assign";

export function bindPattern(
  m: Machine,
  pattern: Pattern,
  value: Value,
  scope: Scope,
  mode: BindMode,
  compound?: StoreEvent["compound"],
): void {
  switch (pattern.kind) {
    case "name":
      if (mode === "assign") assign(m, scope, pattern.id, value);
      else declare(m, scope, pattern.id, value);
      if (m.records)
        m.events.bindings.push({
          moment: m.now(pattern),
          name: pattern.id,
          value,
          compound,
          isParameter: mode === "parameter",
        });
      return;
    case "member":
      return store(m, evaluate(m, pattern.object, scope), constant(pattern.name), value, pattern, compound);
    case "index":
      return store(m, evaluate(m, pattern.object, scope), evaluate(m, pattern.index, scope), value, pattern, compound);
    case "slice": {
      const target = evaluate(m, pattern.object, scope);
      const [from, to] = [pattern.from, pattern.to].map((bound) => (bound ? evaluate(m, bound, scope) : UNDEFINED));
      const exact = asList(m, target, pattern);
      const replaced = exact && slice(m, exact, from ?? UNDEFINED, to ?? UNDEFINED, pattern);
      if (exact && replaced?.kind === "list") {
        const values = itemsOf(m, value, pattern).map((entry) => entry.value);
        return void splice(m, exact, numberOf(from) ?? 0, replaced.items.length, values, pattern);
      }
      store(m, target, m.term("slice", "", [target, from ?? UNDEFINED, to ?? UNDEFINED], pattern), value, pattern);
      return pattern.from && !pattern.to ? append(m, target, itemsOf(m, value, pattern), pattern) : undefined;
    }
    case "unpack":
      return pattern.items.forEach((target, position) => {
        if (!target) return;
        const { restAt = Infinity, items } = pattern;
        const after = position === items.length - 1 ? UNDEFINED : constant(position - items.length + 1);
        const take = (): Value =>
          position === restAt
            ? slice(m, value, constant(position), after, target)
            : index(m, value, constant(position > restAt ? position - items.length : position), target, "plain");
        const isPending = value.kind === "term" && value.pending !== undefined;
        const part = isPending
          ? Object.assign(m.term("index", "", [value, constant(position)], target), { pending: take })
          : take();
        bindPattern(m, target, part, scope, mode);
      });
    case "pick": {
      const keys = pattern.entries.map((entry) => {
        const key = evaluate(m, entry.key, scope);
        bindPattern(m, entry.target, index(m, value, key, entry.key, "plain"), scope, mode);
        return stringOf(key);
      });
      if (!pattern.rest) return;
      const rest = object(m.now(pattern.rest));
      merge(m, rest, value, pattern.rest);
      for (const key of keys) if (key !== undefined) rest.fields.set(key, ABSENT);
      return bindPattern(m, pattern.rest, rest, scope, mode);
    }
    case "default": {
      const isGiven = not(m, compare(m, "==", value, UNDEFINED, pattern), pattern);
      const fallback = isGiven === TRUE ? value : evaluate(m, pattern.fallback, scope);
      return bindPattern(
        m,
        pattern.target,
        isGiven === FALSE ? fallback : choice(isGiven, value, fallback),
        scope,
        mode,
      );
    }
    case "opaque":
      return;
  }
}
