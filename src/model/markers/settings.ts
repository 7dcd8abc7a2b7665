import type { Span } from "../../files/source.js";
import { cases, leaves } from "../../machine/cases.js";
import { Evaluator } from "../../machine/concrete.js";
import type { Machine } from "../../machine/machine.js";
import { alternatives, typeOf } from "../../machine/types.js";
import type { Condition, Term, Value } from "../../machine/values.js";
import { isOp, stringOf } from "../../machine/values.js";
import { isFeasible } from "./conditions.js";
import type { Placement } from "./placements.js";
import { isLeftOut } from "./placements.js";
import type { RunMarkers } from "./run-markers.js";
import type { Companion, Destination, Setting } from "./sites.js";

/** The length of a digest in hexadecimal. */
const DIGESTS: Readonly<Record<string, number>> = { md5: 32, sha1: 40, sha256: 64, sha384: 96, sha512: 128 };
const UUID = 36;

/** The constants that a value can be, and the literals that its declared type offers. */
export function settingsOf(m: Machine, field: string, given: Value, outer: readonly Condition[], at: Span): Setting[] {
  return cases(m, given, 12).flatMap(({ value, when }): Setting[] => {
    if (when.length > 0 && !isFeasible(m, [...outer, ...when])) return [];
    const conditions = [...outer, ...when].filter(({ test }) => test.kind === "term" && test.args.includes(value));
    if (value.kind === "constant")
      return value.value === null || value.value === undefined
        ? []
        : [{ field, value: value.value, at: value.at ?? at }];
    const last = value.kind === "text" ? stringOf(value.parts.at(-1)) : undefined;
    // Whatever number stands before it, no provider counts a marker's TTL in seconds.
    if (field === "ttl" && last === "s" && value.kind === "text") return [{ field, value: "<n>s", at: value.at }];
    const usual = value.kind === "term" && conditions.length === 0 ? value.usual : undefined;
    const preset = usual?.kind === "constant" && usual.value && { field, value: usual.value, at: usual.at ?? at };
    const typed = value.kind === "term" ? typeOf(m, value) : undefined;
    const offered = (typed ? alternatives(m, typed) : []).flatMap(({ ref }): Setting[] => {
      if (ref.kind !== "literal" || typeof ref.value !== "string") return [];
      const supposed = new Evaluator(m, (term) => (term === value ? { value: ref.value } : undefined));
      return supposed.holds(conditions) === false ? [] : [{ field, value: ref.value, at: ref, isOffered: true }];
    });
    return offered.length === 0 && preset ? [preset] : offered;
  });
}

export function leastLength(m: Machine, given: Value): number {
  const value = m.force(given);
  if (value.kind === "text") return value.parts.reduce((sum, part) => sum + leastLength(m, part), 0);
  if (!isOp(value, "call")) return stringOf(value)?.length ?? 0;
  if (/^(randomUUID|uuid4|uuidv4)$/.test(value.key)) return UUID;
  if (value.key !== "hexdigest" && !(value.key === "digest" && stringOf(value.args[0]) === "hex")) return 0;
  for (
    let hash = value.receiver && m.force(value.receiver);
    isOp(hash, "call");
    hash = hash.receiver && m.force(hash.receiver)
  ) {
    const name = hash.key === "createHash" ? (stringOf(hash.args[0]) ?? "") : hash.key;
    if (Object.hasOwn(DIGESTS, name)) return DIGESTS[name] ?? 0;
  }
  return 0;
}

export function companionsOf(
  { m }: RunMarkers,
  { holder, key, spelling, when, value }: Placement,
  { surface }: Destination,
): Companion[] {
  if (holder.kind !== "object") return [];
  return [...(surface.directive(key)?.conflicts.keys() ?? [])].flatMap((other): Companion[] => {
    const spelled = [other, other.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`)].find((each) =>
      holder.fields.has(each),
    );
    const [field, written] = spelled ? [holder.fields.get(spelled), holder.writes.get(spelled)] : [];
    if (!field || !written) return [];
    const isSet = [value, holder.fields.get(spelling) ?? value].map((test) => ({ test, holds: true, at: undefined }));
    const possible = cases(m, field).filter((each) => isFeasible(m, [...when, ...isSet, ...each.when]));
    const present = possible.filter(
      (each) => !isLeftOut(each.value) && !(each.value.kind === "list" && each.value.items.length === 0),
    );
    if (present.length === 0) return [];
    const isInput = (each: Value): boolean =>
      isOp(each, "param") || isOp(each, "state") || (isOp(each, "member") && !isMade(m, each));
    const isOwnCache = value.kind === "term" && isMade(m, value);
    const isAlways = present.length === possible.length && present.every((each) => each.value.kind !== "term");
    const presence = isAlways
      ? "always"
      : isInput(value) || isInput(m.force(value)) || (!isOwnCache && present.every((each) => isInput(each.value)))
        ? "passed"
        : "computed";
    return [{ key: other, at: written.at, presence }];
  });
}

/** The name of a cache that this very code creates. */
function isMade(m: Machine, { args: [base] }: Term): boolean {
  return base !== undefined && leaves(m, base, 4).some((leaf) => isOp(leaf, "call") && leaf.key === "create");
}
