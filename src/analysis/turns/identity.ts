import type { Span } from "../../files/source.js";
import type { Machine } from "../../machine/machine.js";
import { classesOf } from "../../machine/types.js";
import type { Value } from "../../machine/values.js";
import { isHistoryName } from "./lineage.js";

/** The names by which other runs know a history: the field of a class that keeps it. */
export function fieldsOf(m: Machine, history: Iterable<Value>): string[] {
  return [...history].flatMap((value) => {
    if (value.kind === "list") return value.made.frame.phase === "object" ? [placeOf(value.made.at)] : [];
    if (value.kind !== "term") return [];
    const owner = value.op === "state" ? value.receiver : value.op === "member" ? value.args[0] : undefined;
    const cls =
      owner?.kind === "term" && isHistoryName(value.key) ? (owner.cls ?? classesOf(m, owner)[0])?.def : undefined;
    const initial = value.usual?.kind === "list" ? [placeOf(value.usual.made.at)] : [];
    return cls ? [`${placeOf(cls)}.${value.key}`, ...initial] : [];
  });
}

function placeOf({ file, start }: Span): string {
  return `${file.path}:${start}`;
}

/** A field of a class is one history wherever it is read. Any other list is one only within a run. */
export function historyName(value: Value, entry: string): string | undefined {
  if (value.kind === "list") return `${entry} ${placeOf(value.made.at)}`;
  if (value.kind !== "term" || !isHistoryName(value.key)) return undefined;
  const owner = value.op === "state" ? value.receiver : value.op === "member" ? value.args[0] : undefined;
  const cls = owner?.kind === "term" ? owner.cls?.def : undefined;
  if (cls) return `${placeOf(cls)}.${value.key}`;
  return owner || value.op === "param" || value.op === "state" ? `${entry} ${value.key}` : undefined;
}
