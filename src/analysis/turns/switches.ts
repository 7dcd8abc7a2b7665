import type { Span } from "../../files/source.js";
import { leaves } from "../../machine/cases.js";
import { conditionsSince } from "../../machine/conditions.js";
import type { Machine } from "../../machine/machine.js";
import type { Value } from "../../machine/values.js";
import { isNullish, isOp } from "../../machine/values.js";
import { fieldAt } from "../../model/prompts/fields.js";
import type { Switch } from "./conversation.js";
import { driverOf, strongest } from "./drivers.js";
import { explore, isInside } from "./lineage.js";
import { chosenForInput } from "./relevance.js";
import type { Given, Send } from "./send.js";

/** The request parameters that stand for a section, or that have a rule of their own. */
const NOT_PARAMETERS = new Set(["tools", "system", "model", "modelId", "prompt_cache_key"]);

export function switchesIn(m: Machine, send: Send): Switch[] {
  const { invocation, hook, loops } = send;
  const chosen = chosenForInput(m, send);
  if (chosen) return [chosen];
  if (!hook && loops.length === 0) return [];
  const parameters = [...(invocation?.target.surface?.changes.keys() ?? [])].filter((key) => !NOT_PARAMETERS.has(key));
  const sections: [string, readonly Given[]][] = [
    ["tools", send.tools],
    ["system", [...send.system, ...leadingSystem(m, send)]],
    ...parameters.map((key): [string, Given[]] => [
      key,
      (invocation?.options ?? []).flatMap((holder) => {
        const value = fieldAt(m, holder, key);
        return value ? [{ value, moment: holder.writes.get(key.split(".")[0] ?? key) ?? holder.made }] : [];
      }),
    ]),
  ];
  return sections.flatMap(
    ([what, all]) => strongest(all.flatMap((given) => switchOf(m, send, what, given) ?? [])) ?? [],
  );
}

/** The text of the system message that a list of messages starts with. */
export function leadingSystem(m: Machine, { messages }: Send): Given[] {
  return messages
    .flatMap((list) => leaves(m, list, 2))
    .flatMap((list) => {
      const first = list.kind === "list" ? list.items[0] : undefined;
      const message = first && !first.spread ? m.force(first.value) : undefined;
      if (!first || !message) return [];
      if (isOp(message, "call") && message.key === "SystemMessage") {
        const value = message.keywords?.fields.get("content") ?? message.args[0];
        return value ? [{ value, moment: message.made }] : [];
      }
      const role = message.kind === "object" ? message.fields.get("role") : undefined;
      const value = message.kind === "object" ? message.fields.get("content") : undefined;
      const isSystem = role?.kind === "constant" && (role.value === "system" || role.value === "developer");
      return isSystem && value && message.kind === "object"
        ? [{ value, moment: message.writes.get("content") ?? first.added }]
        : [];
    });
}

function switchOf(m: Machine, send: Send, what: string, { value, moment }: Given): Switch | undefined {
  const { outlet, hook, loops } = send;
  const tests: Value[] = hook ? conditionsSince(moment.path, send.moment.path).map(({ test }) => test) : [];
  // Only what picks among alternatives counts. A changing value that is printed into the text is a volatile value.
  const shape = explore(m, [value], (each) => {
    switch (each.kind) {
      case "choice":
        tests.push(each.test);
        return [each.then, each.otherwise];
      case "text":
        return each.parts;
      case "list":
        tests.push(...each.items.flatMap((entry) => entry.when.map(({ test }) => test)));
        return each.items.flatMap((entry) => [
          ...(entry.spread || what === "system" ? [entry.value] : []),
          ...entry.loops.flatMap(({ source }) => source ?? []),
        ]);
      case "object":
        tests.push(...each.entries.flatMap((entry) => entry.when.map(({ test }) => test)));
        return what === "tools"
          ? [...each.fields.values()].filter(({ kind }) => kind === "choice")
          : [...each.fields.values()];
      case "term":
        if (each.op === "index") tests.push(...each.args.slice(1));
        if (each.op === "carried" && what === "tools") tests.push(each);
        return each.op === "call" && /^[A-Z]/.test(each.key)
          ? [...each.args, ...(each.keywords ? [each.keywords] : [])]
          : [];
      default:
        return [];
    }
  });
  const driver = driverOf(
    m,
    send,
    [...new Set(tests)].filter((test) => !isOp(test, "is")),
  );
  // Taking all tools away, or changing the instructions, at a fixed step is how a run is told to finish.
  const isWrapUp =
    driver?.driver === "phase" &&
    (what !== "tools" ||
      [...shape].some((each) => each.kind === "list" && each.items.length === 0) ||
      leaves(m, value, 4).some(isNullish));
  // Hooks and wrappers that add memory or skills to the system text read them from state that is loaded once.
  if (driver?.driver === "state" && what === "system" && outlet.kind !== "call") return undefined;
  if (driver)
    return { what, at: placeOf(m, send, value) ?? moment.at, outlet, ...driver, ...(isWrapUp && { driver: "count" }) };
  const added = m.events.appends.find(
    ({ target, moment: at }) =>
      what === "tools" &&
      shape.has(target) &&
      target.kind === "list" &&
      loops.some((loop) => isInside(at.loop, loop) && !isInside(target.made.loop, loop)),
  );
  return (
    added && {
      what,
      at: added.moment.at,
      driver: "growth",
      source: { at: added.moment.at, label: "adds a tool between steps" },
      outlet,
      doubts: [],
    }
  );
}

/** Where the step builds the value: its first assignment inside the loop or hook, or else the helper that returns it. */
function placeOf(m: Machine, { loops, hook, outlet }: Send, value: Value): Span | undefined {
  const forced = m.force(value);
  const bound = m.events.bindings.find(
    (each) =>
      !each.isParameter &&
      m.peek(each.value) === forced &&
      (hook !== undefined || loops.some((loop) => isInside(each.moment.loop, loop))),
  );
  return (
    bound ?? m.events.outputs.find((each) => m.peek(each.value) === forced && each.moment.at.file === outlet.at.file)
  )?.moment.at;
}
