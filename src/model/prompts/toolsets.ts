import { isNamed, patternOf } from "../../capabilities/prompt-words.js";
import type { Program } from "../../program/program.js";
import type { Machine } from "../../machine/machine.js";
import type { Moment } from "../../machine/values.js";
import { item, list, loopsBetween } from "../../machine/values.js";
import type { Content } from "./content.js";
import { nameOf } from "./origins.js";
import type { Slot } from "./slots.js";

const FOLLOWED = 200;

/** Tools that are put in an order far from any known request. */
export function toolSlots(content: Content): Slot[] {
  const { m } = content;
  const far = [...definitions(m), ...registries(m)].filter(
    ({ tools, moment }) => tools && content.disorders.of(tools, moment),
  );
  // Whoever reads them may sort them, and that reader is not in sight.
  return [...options(m), ...(far.length > 0 && sortsTools(m.program) ? [] : far)];
}

/** Beside messages or a model, in the options of a project's own wrapper. */
function options(m: Machine): Slot[] {
  return m.events.objects.flatMap(({ fields, made }): Slot[] => {
    const isRequest = [...fields.keys()].some(
      (key) => /^(model|llm)$/.test(key) || isNamed(key, "history") || isNamed(key, "system"),
    );
    const tools = isRequest ? fields.get("tools") : undefined;
    return tools ? [{ kind: "builder", moment: made, tools, continuation: "unknown" }] : [];
  });
}

/** From a function that names itself a list of tool definitions. */
function definitions(m: Machine): Slot[] {
  return m.events.results.flatMap(({ fn, value, moment }): Slot[] => {
    const name = /tool/i.test(fn.file.path) ? `tool ${fn.name}` : fn.name;
    return isNamed(name, "toolList") ? [{ kind: "builder", moment, tools: value, continuation: "unknown" }] : [];
  });
}

function isConcurrent({ loop }: Moment): boolean {
  return loopsBetween(loop, undefined).some(({ concurrent }) => concurrent);
}

/** In a field that tasks fill side by side, and that some other method reads. */
function registries(m: Machine): Slot[] {
  const { calls, appends, stores } = m.events;
  let followed = 0;
  // Nothing else needs the results of these calls, and forcing one adds its own calls to the list.
  for (const { moment, result, key } of calls)
    if (isConcurrent(moment) && isNamed(key, "connecting") && followed++ < FOLLOWED) m.force(result);
  const added = [
    ...appends.flatMap(({ items, ...event }) => items.slice(0, 1).map(({ value }) => ({ ...event, value }))),
    ...stores.filter(({ key }) => key.kind !== "constant"),
  ];
  return added
    .filter(
      ({ target, moment }) => target.kind === "term" && isConcurrent(moment) && isNamed(nameOf(target), "toolStore"),
    )
    .map(({ value, moment }) => {
      const tools = list(moment, [{ ...item(value, moment), loops: loopsBetween(moment.loop, undefined) }]);
      return { kind: "builder", moment, tools, continuation: "unknown" };
    });
}

function sortsTools(program: Program): boolean {
  const { project } = program;
  const sorts = (path: string): boolean =>
    project.isTarget(path) && patternOf("toolSort").test(project.read(path)?.text ?? "");
  return program.remember("sorts tools", () => project.sources.some(sorts));
}
