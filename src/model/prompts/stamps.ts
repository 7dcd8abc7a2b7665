import { isNamed } from "../../capabilities/prompt-words.js";
import { stringOf } from "../../machine/values.js";
import type { Content } from "./content.js";
import type { Change, Part, Request } from "./request.js";

/** A field that names itself the present time, where it is given a value. */
export interface Stamp {
  readonly field: string;
  /** Undefined where that value changes less often than each minute, or not visibly at all. */
  readonly change: Change | undefined;
}

export function stampsIn({ m, origins }: Content): Stamp[] {
  const written = [
    ...m.events.objects.flatMap(({ fields }) => [...fields]),
    ...m.events.stores.map(({ key, value }) => [stringOf(key) ?? "", value] as const),
  ];
  return written.flatMap(([field, value]): Stamp[] => {
    const clock = isNamed(field, "present") ? origins.of(value).find(({ cause }) => cause === "clock") : undefined;
    if (!clock) return [];
    const { unit, moment, isRemote } = clock;
    if ((unit !== "second" && unit !== "minute") || isRemote || origins.phaseOf(moment) !== "call")
      return [{ field, change: undefined }];
    const doubts: Change["doubts"] = [
      ...clock.doubts,
      { link: "flow", strength: "named", at: moment.at, text: `only the name \`${field}\` ties this to the prompt` },
    ];
    const way = { steps: [], callers: [], made: undefined, modelTest: undefined };
    return [{ field, change: { cause: "clock", unit, source: moment.at, doubts, isRemote, ...way } }];
  });
}

/**
 * A context object often reaches a prompt through a framework or a store, which no run can follow. Where a system
 * prompt prints its `currentTime`, and each clock that is stored under that name is a fine one, the two are joined.
 */
export function withStamps(requests: readonly Request[], stamps: readonly Stamp[]): readonly Request[] {
  const followed = new Set(requests.flatMap(({ parts }) => parts.flatMap(({ change }) => change?.source ?? [])));
  const stamped = (part: Part): Part => {
    const found = part.isField && part.section === "system" ? stamps.filter(({ field }) => field === part.text) : [];
    const change = found.find((each) => each.change?.source.file.language === part.at.file.language)?.change;
    if (!change || found.some((each) => !each.change || followed.has(each.change.source))) return part;
    return { ...part, rate: "turn", change: { ...change, steps: [{ at: part.at, label: "is printed here" }] } };
  };
  return stamps.length === 0
    ? requests
    : requests.map((request) => ({ ...request, parts: request.parts.map(stamped) }));
}
