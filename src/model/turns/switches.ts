// Tools, system text and parameters that a loop or a hook chooses anew for each step.
import type { Span } from "../../files/source.js";
import { leaves } from "../../machine/cases.js";
import { conditionsSince } from "../../machine/conditions.js";
import type { Machine } from "../../machine/machine.js";
import { isNullish, isOp, stringOf, type Value } from "../../machine/values.js";
import { fieldAt } from "../prompts/fields.js";
import type { Switch } from "./conversation.js";
import { driverOf, strongest } from "./drivers.js";
import { explore, isInside, operandsOf } from "./lineage.js";
import { type Given, type Send, systemOf } from "./send.js";
import { assumed } from "./stakes.js";

/** The request parameters that stand for a section, or that have a rule of their own. */
const NOT_PARAMETERS = new Set(["tools", "system", "model", "modelId", "prompt_cache_key"]);

export function switchesIn(m: Machine, send: Send): Switch[] {
  const { invocation, hook, loops, outlet } = send;
  if (!outlet || (!hook && loops.length === 0)) return [];
  const parameters = [...(outlet.target?.surface?.changes.keys() ?? [])].filter((key) => !NOT_PARAMETERS.has(key));
  const sections: [string, readonly Given[]][] = [
    ["tools", send.tools],
    ["system", systemOf(m, send)],
    ...parameters.map((key): [string, Given[]] => [
      key,
      (invocation?.options ?? []).flatMap((holder) => {
        const value = fieldAt(m, holder, key);
        return value ? [{ value, moment: holder.writes.get(key.split(".")[0] ?? key) ?? holder.made }] : [];
      }),
    ]),
  ];
  const found = sections.flatMap(([what, all]) => all.flatMap((each) => switchOf(m, send, what, each) ?? []));
  // A request has one break, the earliest.
  return [strongest(found.filter(({ what }) => NOT_PARAMETERS.has(what))) ?? strongest(found) ?? []]
    .flat()
    .map((each) => ({ ...each, outlet }));
}

function switchOf(m: Machine, send: Send, what: string, { value, moment }: Given): Omit<Switch, "outlet"> | undefined {
  const { hook, loops } = send;
  const tests: Value[] = hook ? conditionsSince(moment.path, send.moment.path).map(({ test }) => test) : [];
  // Only what picks among alternatives counts. A changing value that is printed into the text is a volatile value.
  const shape = explore(m, [value], (each) => {
    switch (each.kind) {
      case "choice":
        // Two unknown texts may be the same, as the first message is of a history before and after it is compacted.
        if (what !== "system" || [each.then, each.otherwise].some((arm) => hasWords(m, arm))) tests.push(each.test);
        return [each.then, each.otherwise];
      case "text":
        return each.parts;
      case "list":
        // What a step adds to a list from before the loop stays in it, so those tests switch nothing back and forth.
        if (hook || loops.some((loop) => isInside(each.made.loop, loop)))
          tests.push(...each.items.flatMap((entry) => entry.when.map(({ test }) => test)));
        return each.items.flatMap((entry) => [
          ...(entry.spread || what === "system" ? [entry.value] : []),
          ...entry.loops.flatMap(({ source }) => (what === "tools" && source) || []),
        ]);
      case "object":
        tests.push(...each.entries.flatMap((entry) => entry.when.map(({ test }) => test)));
        return [...each.fields.values()].filter(({ kind }) => what !== "tools" || kind === "choice");
      case "term":
        if (each.op === "index") tests.push(...each.args.slice(1));
        return [];
      default:
        return [];
    }
  });
  // What holds whenever the request is sent chooses nothing.
  const settled = new Set(conditionsSince(send.moment.path, undefined).map(({ test }) => test));
  const driver = driverOf(
    m,
    send,
    [...new Set(tests)].filter((test) => !isOp(test, "is") && !settled.has(test)),
    true,
  );
  // Taking all the tools away is how a run is told to finish.
  const isEmpty = (each: Value): boolean => isNullish(each) || (each.kind === "list" && each.items.length === 0);
  const isWrapUp = what === "tools" && leaves(m, value, 8).some(isEmpty);
  if (driver) {
    const at = placeOf(m, send, value) ?? moment.at;
    // A value that is handed from step to step changes only when something happens.
    const isKept = [...shape].some((each) => isOp(each, "carried") && loops.some((loop) => loop === each.loop));
    const kept = isKept ? [assumed("source", at, "most steps may keep what the step before them sent")] : [];
    return { what, at, ...driver, doubts: [...driver.doubts, ...kept], ...(isWrapUp && { pace: "once" }) };
  }
  const added = m.events.appends.find(
    ({ target, moment: at }) =>
      shape.has(target) &&
      target.kind === "list" &&
      loops.some((loop) => isInside(at.loop, loop) && !isInside(target.made.loop, loop)),
  );
  const at = what === "tools" ? added?.moment.at : undefined;
  return at && { what, at, pace: "once", source: { at, label: "adds a tool between steps" }, doubts: [] };
}

/** Whether the code spells out some of a text. */
function hasWords(m: Machine, value: Value): boolean {
  const partsOf = (each: Value): readonly Value[] =>
    each.kind === "choice" ? [each.then, each.otherwise] : each.kind === "term" ? [] : operandsOf(each);
  const parts = [value, ...[...explore(m, [value], partsOf)].flatMap(partsOf)];
  return parts.some((each) => Boolean(stringOf(m.force(each))));
}

/** Where the step builds the value: its first assignment inside the loop or hook, or else the helper that returns it. */
function placeOf(m: Machine, { loops, hook, moment }: Send, value: Value): Span | undefined {
  const forced = m.force(value);
  const bound = m.events.bindings.find(
    (each) =>
      !each.isParameter &&
      m.peek(each.value) === forced &&
      (hook !== undefined || loops.some((loop) => isInside(each.moment.loop, loop))),
  );
  return (
    bound ?? m.events.outputs.find((each) => m.peek(each.value) === forced && each.moment.at.file === moment.at.file)
  )?.moment.at;
}
