// What a framework adds to a request because of its options: system text, a clock, markers.
import type { ClockOption, LibraryDocument, Marking, RequestSpelling } from "../../capabilities/libraries.js";
import { LIBRARY_MARKER } from "../../capabilities/libraries.js";
import type { Section } from "../../capabilities/table.js";
import type { Span } from "../../files/source.js";
import { seedOffsets } from "../../machine/entries.js";
import { leaves } from "../../machine/cases.js";
import { documentValue } from "../../machine/documents.js";
import type { Machine } from "../../machine/machine.js";
import { rootFrame } from "../../machine/machine.js";
import type { Moment, Obj, Value } from "../../machine/values.js";
import { constant, isOp, listOf, object, stringOf, term, TRUE } from "../../machine/values.js";
import { fieldAt, stringsOf } from "./fields.js";
import type { Target } from "./request.js";

export interface Marked {
  /** The sections before the messages that end in a marker. */
  readonly sections: readonly Section[];
  /** The option that asks for them, or the call itself. */
  readonly at: Span;
  readonly name: string;
  /** Where the newest message is marked too: an option that says so, as top-level `cache_control` would. */
  readonly automatic: Obj | undefined;
}

function isOn(m: Machine, value: Value | undefined): value is Value {
  return value !== undefined && leaves(m, value, 8).some((leaf) => leaf.kind !== "constant" || Boolean(leaf.value));
}

export function isSet(m: Machine, options: Value | undefined, path: string): boolean {
  return options !== undefined && isOn(m, fieldAt(m, options, path));
}

/** Whether the library keeps a conversation's first system prompt, which `snapshot: false` can turn off. */
export function isFrozen(m: Machine, { frozen, thawedBy }: RequestSpelling, options: Value | undefined): boolean {
  const given = options && thawedBy ? fieldAt(m, options, thawedBy) : undefined;
  return Boolean(frozen) && (given === undefined || isOn(m, given));
}

/** `capabilities=[ProcessHistory(f)]` as the option `ProcessHistory=f`, which ties the hook to its request. */
export function listedHooks(m: Machine, { historyHooks }: LibraryDocument, options: readonly Obj[]): Obj[] {
  const listed = (historyHooks ? options : [])
    .flatMap(({ fields }) => [...fields.values()])
    .flatMap((value) => itemsIn(m, value));
  return listed.flatMap((call) => {
    if (!isOp(call, "call") || !call.args[0] || !historyHooks?.includes(call.key)) return [];
    const holder = object(call.made);
    holder.fields.set(call.key, call.args[0]);
    m.events.objects.push(holder);
    return holder;
  });
}

function itemsIn(m: Machine, value: Value): Value[] {
  return leaves(m, value, 4).flatMap((leaf) =>
    leaf.kind === "list" ? leaf.items.flatMap((entry) => leaves(m, entry.value, 4)) : [],
  );
}

/** Stands for the options that an agent may be given when it is run. */
export function later(m: Machine, moment: Moment): Obj {
  return { ...object(moment), rest: [m.unknown(moment.at)] };
}

/** The system prompt that a library joins from several options: `Agent(role=..., backstory=..., goal=...)`. */
export function assembledSystem(
  m: Machine,
  { systemParts = [] }: RequestSpelling,
  moment: Moment,
  find: (path: string) => Value | undefined,
): Value | undefined {
  const parts = systemParts.flatMap(
    (part) => (typeof part === "string" ? find(part) : clockOf(m, part, moment, find)) ?? [],
  );
  return parts.length > 1 ? listOf(moment, parts) : parts[0];
}

/** `add_datetime_to_context=True`, as the `datetime.now().strftime(format)` that the library runs for each request. */
function clockOf(
  m: Machine,
  { clock, format, otherwise }: ClockOption,
  moment: Moment,
  find: (path: string) => Value | undefined,
): Value | undefined {
  const asked = find(clock);
  const on = asked && m.force(asked);
  // A switch whose value is unknown may be off.
  if (on?.kind !== "constant" || !on.value) return undefined;
  const read = { ...moment, at: on.at ?? moment.at, path: undefined, loop: undefined, frame: rootFrame("call", true) };
  const now = term("call", "now", [], read);
  now.callee = term("external", "datetime.datetime.now", [], read);
  const pattern = find(format) ?? (otherwise === undefined ? undefined : constant(otherwise));
  if (!pattern) return now;
  const printed = term("call", "strftime", [pattern], read);
  printed.receiver = now;
  return printed;
}

/** The entry of a YAML file that stands for more options: `Agent(config=self.agents_config["writer"])`. */
export function storedOptions(
  m: Machine,
  given: Value,
  { option, field, path }: NonNullable<RequestSpelling["configFile"]>,
  { at }: Moment,
): Value | undefined {
  const config = fieldAt(m, given, option);
  const entry = config && m.force(config);
  if (!isOp(entry, "member") && !isOp(entry, "index")) return config;
  const name = entry.op === "member" ? entry.key : stringOf(entry.args[1]);
  const [table] = entry.args[0] ? leaves(m, entry.args[0], 2) : [];
  // The class may give the field another path, which the library replaces with the file's content.
  const named =
    (table && stringsOf(m, table).strings[0]) ?? (table?.kind === "term" && table.key === field ? path : undefined);
  const file = named === undefined ? undefined : m.program.resolveAsset(at.file.path, named);
  const entries = file && documentValue(m, file.text, "yaml", { file, start: 0, end: file.text.length });
  return name !== undefined && entries?.kind === "object" ? entries.fields.get(name) : undefined;
}

/** The markers that a library adds. `settings` are the options of the call, its client and its model. */
export function libraryMarks(
  m: Machine,
  { marks = [] }: RequestSpelling,
  settings: readonly Obj[],
  { library, surface, models }: Target,
  moment: Moment,
): Marked | undefined {
  const applied = marks.flatMap((marking) => {
    const isForOthers =
      (marking.surface !== undefined && marking.surface !== surface?.id) ||
      (marking.vendor !== undefined &&
        models.length > 0 &&
        models.every((each) => !each.isUnlisted && each.vendor !== marking.vendor));
    const at = isForOthers ? undefined : causeOf(m, marking, settings, moment);
    return at
      ? [{ at, sections: marking.sections, name: marking.item ?? marking.option ?? marking.setting ?? library }]
      : [];
  });
  const [first] = applied;
  if (!first) return undefined;
  const sections = applied.flatMap((each) => each.sections);
  const made = { ...moment, at: first.at };
  const automatic = sections.includes("messages") ? object(made) : undefined;
  automatic?.fields.set(LIBRARY_MARKER, TRUE);
  return { ...first, sections: sections.filter((each) => each !== "messages"), automatic };
}

function causeOf(
  m: Machine,
  { option, item, setting }: Marking,
  settings: readonly Obj[],
  moment: Moment,
): Span | undefined {
  if (setting !== undefined) return settingIn(m, setting);
  if (option === undefined) return moment.at;
  for (const holder of settings) {
    const value = fieldAt(m, holder, option);
    if (!isOn(m, value)) continue;
    if (item === undefined) return (holder.writes.get(option.replace(/\..*/, "")) ?? holder.made).at;
    const found = itemsIn(m, value).find(
      (each) => isOp(each, "call") && each.key === item && isOn(m, each.args[0] ?? TRUE),
    );
    if (found?.kind === "term") return found.made.at;
  }
  return undefined;
}

/** A switch for a whole program is set far from its requests, so all source text is searched: `litellm.name = True`. */
function settingIn({ program }: Machine, name: string): Span | undefined {
  const pattern = new RegExp(String.raw`${name}["'\]]* ?= ?(?!=|["']?(false|none)\b)\S`, "gi");
  for (const path of program.project.sources) {
    const at = program.remember(`${name} in ${path}`, () => {
      const file = program.project.read(path);
      const [start] = file ? seedOffsets(file, [pattern]) : [];
      return file && start !== undefined ? { file, start, end: start + name.length } : undefined;
    });
    if (at) return at;
  }
  return undefined;
}
