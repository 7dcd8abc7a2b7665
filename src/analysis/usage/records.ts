// Finds the objects and calls that counters are put into.
import type { UsageShape } from "../../capabilities/usage-shapes.js";
import { fileMatches } from "../../files/search.js";
import type { Span } from "../../files/source.js";
import { leaves } from "../../machine/cases.js";
import type { CallEvent } from "../../machine/events.js";
import type { Machine } from "../../machine/machine.js";
import { calleeApi } from "../../machine/types.js";
import type { Frame, Moment, Obj, Value } from "../../machine/values.js";
import { isOp, stringOf } from "../../machine/values.js";
import { declarationOf, nameOf } from "./declarations.js";
import { Destinations } from "./destinations.js";
import { armsOf } from "./guards.js";
import { lookalikeOf } from "./lookalikes.js";
import type { Origins } from "./origins.js";
import { fitting, isCacheField, shapesFor } from "./shapes.js";
import type { CacheRole, RecordField, UsageRecord } from "./sites.js";
import type { Sums } from "./sums.js";
import { isHandedDown } from "./sums.js";

interface Slot {
  readonly path: string;
  readonly value: Value;
  readonly written: Moment;
}

/** A record before its values are worked out. */
interface Draft {
  readonly at: Span;
  readonly kind: UsageRecord["kind"];
  readonly slots: readonly Slot[];
  /** The object itself, whose own earlier counts are no source. */
  readonly self?: Value;
  readonly type?: string;
  /** The library's name for its class. */
  readonly api?: string;
  readonly declares?: readonly string[];
  /** The field that it is put in. */
  readonly key?: string;
  readonly isOpen?: boolean;
}

const LOGGING = /(^|\.)(_?log(ger|ging)?|console|debug|print)(\.|$)/i;

export class Records {
  private readonly m: Machine;
  /** The call that each object is the named arguments of. */
  private readonly carriers = new Map<Value, CallEvent>();
  private readonly destinations: Destinations;

  constructor(
    private readonly origins: Origins,
    private readonly sums: Sums,
  ) {
    this.m = origins.m;
    this.destinations = new Destinations(origins.m);
  }

  all(): UsageRecord[] {
    const { events, known } = this.m;
    for (const call of events.calls) {
      for (const given of [call.keywords, ...call.args]) if (given?.kind === "object") this.carriers.set(given, call);
    }
    const objects = new Set([...events.objects, ...events.stores.map(({ target }) => target)]);
    const drafts = [...objects].flatMap((value) => {
      const holder = value.kind === "term" ? known.overlays.get(value) : value.kind === "object" ? value : undefined;
      return holder && this.hasCount(this.fieldsOf(holder).map(({ path }) => path))
        ? (this.fromObject(value, holder) ?? [])
        : [];
    });
    return [...drafts, ...this.fromParameters(), ...this.fromAttributes()].flatMap((draft) => this.finish(draft) ?? []);
  }

  private hasCount(keys: Iterable<string>): boolean {
    for (const key of keys) if (this.origins.context.shapes.looseRoleOf(key)) return true;
    return false;
  }

  private nests = (key: string): boolean =>
    this.origins.context.shapes.roleOf(key) === "details" || /^(input|output)Tokens$/.test(key);

  private fromObject(value: Value, holder: Obj): Draft | undefined {
    const call = this.carriers.get(value);
    const isConstructor = call !== undefined && /^[A-Z]/.test(call.key);
    if (call?.keywords === value && call.entered.length > 0 && !isConstructor) return undefined;
    const built = isConstructor ? this.m.force(call.result) : undefined;
    const instance = built?.kind === "object" && this.hasCount(built.fields.keys()) ? built : undefined;
    const later = built?.kind === "term" ? this.m.known.overlays.get(built) : undefined;
    const fields = instance ?? holder;
    const slots = [...this.slotsOf(fields, ""), ...(later ? this.slotsOf(later, "") : [])];
    const placed = call?.keywords === value ? call.result : value;
    const expected = this.destinations.expectedType(placed, holder.made.at);
    const { type, paths } = declarationOf(this.m, instance ?? value, this.nests, expected);
    const typed = holder.type ?? expected;
    const written = typed && nameOf(typed.ref);
    return {
      at: value === holder ? holder.made.at : ([...holder.writes.values()][0]?.at ?? holder.made.at),
      kind: call && LOGGING.test(call.written) ? "log" : "object",
      slots: slots.filter((slot, index) => !slots.slice(index + 1).some(({ path }) => later && path === slot.path)),
      self: value,
      type: isConstructor ? call.key : (type ?? written),
      api: isConstructor && /Usage/.test(call.key) ? calleeApi(this.m, call) : undefined,
      declares: paths,
      key: this.destinations.keyOf(placed),
      isOpen: fields.entries.length > 0 || fields.rest.some((rest) => !this.isEarlierRecord(rest)),
    };
  }

  /** A parameter or field that is spread in, and that no count is read from, cannot hold this response's counts. */
  private isEarlierRecord(given: Value): boolean {
    const value = this.m.peek(given);
    const isKept = isOp(value, "param") || isOp(value, "state");
    return isKept && /^(prev|current|old|existing|usage|total)/i.test(value.key) && !this.origins.isHolder(value);
  }

  private fieldsOf({ fields, writes, entries, made }: Obj): Slot[] {
    const computed = entries.flatMap(({ key, value, added }) => {
      const path = key.kind === "term" && /TOKENS$/.test(key.key) ? this.attributeNamed(key) : undefined;
      return path === undefined ? [] : [{ path, value, written: added }];
    });
    return [...[...fields].map(([path, value]) => ({ path, value, written: writes.get(path) ?? made })), ...computed];
  }

  private slotsOf(holder: Obj, prefix: string): Slot[] {
    return this.fieldsOf(holder).flatMap(({ path: key, value, written }): Slot[] => {
      const slot = { path: prefix + key, value, written };
      if (prefix || !this.nests(key)) return [slot];
      const options = leaves(this.m, value, 6).map((leaf) => (isOp(leaf, "call") && leaf.keywords) || leaf);
      const inner = options.flatMap((leaf) => (leaf.kind === "object" ? this.slotsOf(leaf, `${key}.`) : []));
      const isOpaque = options.some((leaf) => leaf.kind === "term" || (leaf.kind === "object" && leaf.rest.length > 0));
      return inner.length > 0 && !isOpaque ? inner : [slot, ...inner];
    });
  }

  private fromParameters(): Draft[] {
    const frames = new Map<Frame, Slot[]>();
    for (const { name, value, moment, isParameter } of this.m.events.bindings) {
      const { frame } = moment;
      if (!isParameter || !frame.site || !frame.parent || !this.origins.context.shapes.roleOf(name)) continue;
      const written = { ...moment, at: frame.site, frame: frame.parent };
      frames.set(frame, [...(frames.get(frame) ?? []), { path: name, value, written }]);
    }
    return [...frames.values()].flatMap((slots) =>
      slots[0] ? [{ at: slots[0].written.at, kind: "arguments", slots }] : [],
    );
  }

  /** A tracing span takes its attributes one call at a time. */
  private fromAttributes(): Draft[] {
    const slots = this.m.events.calls.flatMap(({ key, args: [name, value], moment }) => {
      const path = /^set_?attribute$/i.test(key) && name ? this.attributeNamed(name) : undefined;
      return path !== undefined && value ? [{ path, value, written: moment }] : [];
    });
    return slots[0] ? [{ at: slots[0].written.at, kind: "object", slots }] : [];
  }

  /** An attribute's name, spelled out or as a library's constant such as `ATTR_GEN_AI_USAGE_INPUT_TOKENS`. */
  private attributeNamed(given: Value): string | undefined {
    const name = this.m.force(given);
    if (name.kind !== "term") return stringOf(name);
    const paths = this.origins.context.shapes.all.flatMap(({ fields }) => fields.map(({ path }) => path));
    return paths.find((path) => /\..*\./.test(path) && name.key.endsWith(path.replaceAll(".", "_").toUpperCase()));
  }

  private finish({
    at,
    kind,
    slots,
    self,
    type,
    api,
    key,
    declares = [],
    isOpen = false,
  }: Draft): UsageRecord | undefined {
    const { context } = this.origins;
    const fields = slots.flatMap((slot) => this.fieldOf(slot, self) ?? []);
    if (!fields.some(({ sums }) => sums.length > 0)) return undefined;
    const offered = shapesFor(context, at.file);
    const paths = fields.map(({ path }) => path);
    const typed = context.shapes.all.find(
      (shape) =>
        isDeclaredAs(shape, { type, api, key }) &&
        shape.fields.some(({ path, role }) => role === "input" && paths.includes(path)),
    );
    const named = fitting(
      context,
      offered.filter(({ wire }) => wire && fileMatches(at.file, wire)),
      paths,
      at.file,
    );
    // Where the convention follows the provider, the type promises none.
    const shape =
      (typed?.exclusiveWith ? undefined : typed) ?? (kind === "object" && named.length === 1 ? named[0] : undefined);
    const isTold = shape?.fields.some((field) => isCacheField(field) && paths.includes(field.path)) ?? false;
    const roomFor = (role: CacheRole): string | undefined =>
      declares.find((path) => context.shapes.looseRoleOf(path) === role) ??
      (declares.length > 0 && role === "written"
        ? undefined
        : typed?.fields.find((field) => field.role === role)?.path);
    const room = { read: roomFor("read"), written: roomFor("written") };
    const isBare = declares.length === 0 && !room.read && !fields.some(({ role }) => role === "read");
    const lookalike = isBare ? lookalikeOf(context, at, fields, key) : undefined;
    const isShapeFirm = shape !== undefined && (shape === typed || isTold);
    const keepsSource = slots.some(({ value }) =>
      armsOf(this.m, value, undefined).some((arm) => this.origins.isHolder(arm.value)),
    );
    const isYielded = this.m.events.outputs.some(
      ({ value, isYield }) => isYield && self && this.destinations.isIn(self, value),
    );
    return {
      at,
      kind,
      fields,
      type,
      room,
      lookalike,
      shape,
      isShapeFirm,
      isUpdate: self?.kind === "term",
      isYielded,
      keepsSource,
      statesConvention: [...slots.map(({ path }) => path), ...declares].some((path) =>
        context.shapes.words.statedConvention.test(path),
      ),
      isOpen,
    };
  }

  private fieldOf({ path, value, written }: Slot, self: Value | undefined): RecordField | undefined {
    const role = this.origins.context.shapes.looseRoleOf(path);
    if (!role) return undefined;
    const sums = this.sums
      .of(value)
      .map((sum) => ({
        ...sum,
        addends: sum.addends.filter(({ counter }) => !self || this.origins.holderOf(counter.origin) !== self),
      }))
      .filter(({ addends }) => addends.length > 0 && addends.every(({ scaledAt }) => !scaledAt));
    const first = sums[0]?.addends[0]?.counter;
    const known = this.m.peek(value);
    const isConstructing = /^(__init__|constructor)$/.test(written.frame.fn?.name ?? "");
    return {
      at: (isConstructing && written.frame.site) || written.at,
      path,
      role,
      sums,
      isBlank: known.kind === "constant" && !known.value,
      isHandedDown: first !== undefined && !isConstructing && isHandedDown(written, first),
    };
  }
}

/** Whether a record's class, its type or the field that it stands in is a shape's. */
function isDeclaredAs(shape: UsageShape, { type, api, key }: Pick<Draft, "type" | "api" | "key">): boolean {
  if (api !== undefined && shape.api && new RegExp(shape.api).test(api)) return true;
  if (type !== undefined) return shape.types?.includes(type) ?? false;
  return key !== undefined && key !== "usage" && (shape.holder ?? shape.fields[0]?.fact.value.path[0]) === key;
}
