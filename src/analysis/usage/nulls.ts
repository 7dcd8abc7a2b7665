// Finds the uses of counters and details objects that cannot take a null.
import { fieldsOf } from "../../capabilities/usage-shapes.js";
import type { Span } from "../../files/source.js";
import { findField } from "../../machine/classes.js";
import type { CallEvent, ReadEvent } from "../../machine/events.js";
import type { Machine } from "../../machine/machine.js";
import { typeOf } from "../../machine/types.js";
import type { Moment, Value } from "../../machine/values.js";
import { ABSENT, isNullish, isOp, stringOf } from "../../machine/values.js";
import { isPlainNumber, validates } from "./declarations.js";
import { armsOf, hasKey, isTested } from "./guards.js";
import type { Origins } from "./origins.js";
import { isCacheField } from "./shapes.js";
import type { Counter, NullUse } from "./sites.js";
import type { Sums } from "./sums.js";

const textOf = ({ file, start, end }: Span): string => file.text.slice(start, end);
const isWithin = (inner: Span, outer: Span): boolean =>
  inner.file === outer.file && inner.start >= outer.start && inner.end <= outer.end;

export class Nulls {
  private readonly m: Machine;

  constructor(
    private readonly origins: Origins,
    private readonly sums: Sums,
  ) {
    this.m = origins.m;
  }

  all(): NullUse[] {
    const { reads, operations, calls } = this.m.events;
    const conversions = calls.filter(({ written, moment }) => /^(int|float)$/.test(written) && isPython(moment.at));
    const uses = [
      ...reads.flatMap((read) => [...this.dereferences(read), ...this.subscripts(read)]),
      ...operations.flatMap(({ result, moment }) =>
        isPython(moment.at) || !result.op.startsWith("<")
          ? result.args.flatMap((operand) => this.numbers(operand, moment, "arithmetic", result))
          : [],
      ),
      ...conversions.flatMap(({ args: [value], moment }) => (value ? this.numbers(value, moment, "arithmetic") : [])),
      ...calls.flatMap((call) => this.methodCalls(call)),
      ...this.integerFields(),
      ...this.storedFields(),
    ];
    return uses.filter(({ usedAt, counter }) => !isCaught(usedAt) && !counter.origin.isBreakdown);
  }

  trustedFields(): Counter[] {
    return this.m.events.operations.flatMap(({ result, moment }) =>
      (isPython(moment.at) && !isCaught(moment.at) ? result.args : [])
        .flatMap((operand) => (this.origins.mayBeCounter(operand) ? armsOf(this.m, operand, moment.path) : []))
        .flatMap(({ value, path }) => {
          const counter = this.origins.counter(value);
          return counter && isCacheField(counter) && !counter.shape && !isTested(this.m, value, path) ? [counter] : [];
        }),
    );
  }

  /** `details.cached_tokens`, where the details may be missing. */
  private dereferences({ base, key, style, moment }: ReadEvent): NullUse[] {
    const isSafe = style === "optional" || (style === "get" && /^getattr\b/.test(textOf(moment.at)));
    if (isSafe || !this.origins.context.shapes.roleOf(key) || !this.origins.mayBeCounter(base)) return [];
    return armsOf(this.m, base, moment.path).flatMap(({ value, path }): NullUse[] => {
      const counter = this.origins.counter(value);
      const step = counter?.field?.steps[0];
      const isNest = counter?.field?.path.startsWith(`${counter.path}.`);
      if (!counter?.field || !step || !isNest || isTested(this.m, value, path) || this.isDeclaredPresent(value))
        return [];
      const read = this.readOf(value, moment);
      const isOmitted = counter.shape?.omitted?.field === counter.path && servesImitations(moment.at);
      if (!step.optional && !step.nullable && !isOmitted) return [];
      const at = read?.moment.at ?? counter.at;
      // A default for the key does not cover a null under it.
      if (!hasDefault(at) && this.isKeyTested(value, counter, path)) return [];
      if (hasDefault(at) && counter.shape?.isPlainData) return [];
      const fact = isOmitted ? counter.shape?.omission : counter.field.fact;
      const isRare = hasDefault(at) && !isDumped(counter) && !this.isNullOnSomeServer(counter);
      return [
        {
          counter,
          at,
          path: counter.path,
          use: "member",
          usedAt: moment.at,
          effect: "throws",
          fact,
          isRare,
          defaultable: undefined,
        },
      ];
    });
  }

  /** `usage["cacheReadInputTokens"]` on a dict that has the key only when something was cached. */
  private subscripts({ result, style, moment }: ReadEvent): NullUse[] {
    if (style !== "plain" || !isPython(moment.at) || !textOf(moment.at).endsWith("]")) return [];
    const value = this.m.peek(result);
    const counter = this.origins.counter(value);
    if (!counter?.field?.steps.at(-1)?.optional || !isCacheField(counter) || !counter.shape?.isPlainData) return [];
    if (counter.origin.type !== undefined) return [];
    if (isTested(this.m, value, moment.path) || this.isKeyTested(value, counter, moment.path)) return [];
    const { at } = moment;
    const isRare = counter.origin.evidence !== "library" && counter.origin.platform !== counter.shape.surface?.platform;
    return [
      {
        counter,
        at,
        path: counter.path,
        use: "key",
        usedAt: at,
        effect: "throws",
        fact: counter.field.fact,
        isRare,
        defaultable: undefined,
      },
    ];
  }

  private numbers(operand: Value, moment: Moment, use: NullUse["use"], whole?: Value): NullUse[] {
    const arms = this.origins.mayBeCounter(operand) ? armsOf(this.m, operand, moment.path) : [];
    return arms.flatMap(({ value, path }): NullUse[] => {
      const counter = this.origins.counter(value);
      const step = counter?.field?.steps.at(-1);
      // A dict that is rebuilt from the usage object may have been rid of its nulls.
      if (
        !counter?.field ||
        !step ||
        counter.role === "details" ||
        isOp(value, "index") ||
        isTested(this.m, value, path)
      )
        return [];
      const read = this.readOf(value, moment);
      const at = read?.moment.at ?? counter.at;
      const isLater = counter.role === "input" && counter.origin.events.has("delta");
      const found = { counter, at, path: counter.path, use, usedAt: moment.at };
      const isBare = read !== undefined && isWithin(at, moment.at) && !/[(\s]/.test(textOf(at));
      const defaultable = isBare && use === "arithmetic" && !isLater ? at : undefined;
      if (!isPython(moment.at)) {
        // The code's own fallback for the usage object leaves its counts undefined.
        const isLeftOut =
          arms.some((arm) => arm.value === ABSENT) &&
          read !== undefined &&
          this.mayBeEmpty(read) &&
          whole !== undefined &&
          this.sums.counters(whole).some(isCacheField);
        const isOptional =
          isCacheField(counter) &&
          (counter.origin.evidence === "library" ||
            /^usage/.test(counter.origin.name) ||
            counter.origin.declares.includes(counter.path)) &&
          step.optional &&
          !this.isDeclaredPresent(value) &&
          !this.isKeyTested(value, counter, path);
        if (!isLeftOut && !isOptional) return [];
        return [
          { ...found, effect: "nan", fact: isOptional ? counter.field.fact : undefined, isRare: false, defaultable },
        ];
      }
      if ((!isCacheField(counter) && !isLater) || (!step.optional && !step.nullable) || this.isDeclaredPresent(value))
        return [];
      const isItem = /\]$|\.get\(/.test(textOf(at)) && !/^getattr\b/.test(textOf(at));
      // A dict lacks an optional key: a subscript throws by itself, and a default covers it.
      if (isItem && counter.shape?.isPlainData && (hasDefault(at) || read?.style === "plain")) return [];
      if (isItem && !step.nullable && !isDumped(counter) && this.isKeyTested(value, counter, path)) return [];
      const isRare = isItem && !isDumped(counter) && (hasDefault(at) || read?.style === "plain");
      return [
        {
          ...found,
          effect: use === "declared" || use === "stored" ? "passes" : "throws",
          fact: counter.field.fact,
          isRare,
          defaultable,
        },
      ];
    });
  }

  /** `count.toFixed(0)`, which throws on a null too. */
  private methodCalls({ receiver, key, moment }: CallEvent): NullUse[] {
    if (!receiver || !/^to(Fixed|LocaleString|String|Precision)$/.test(key) || textOf(moment.at).includes(`?.${key}`))
      return [];
    return armsOf(this.m, receiver, moment.path).flatMap(({ value, path }): NullUse[] => {
      const counter = this.origins.counter(value);
      const step = counter?.field?.steps.at(-1);
      if (!counter?.field || !isCacheField(counter) || !(step?.optional || step?.nullable)) return [];
      if (isTested(this.m, value, path) || this.isDeclaredPresent(value)) return [];
      const at = this.readOf(value, moment)?.moment.at ?? counter.at;
      const about = { counter, at, path: counter.path, fact: counter.field.fact, usedAt: moment.at };
      return [
        {
          ...about,
          use: "method",
          effect: "throws",
          isRare: false,
          defaultable: isWithin(at, moment.at) ? at : undefined,
        },
      ];
    });
  }

  private integerFields(): NullUse[] {
    return this.m.events.calls.flatMap(({ keywords, result, moment, key }) => {
      if (!keywords || !/^[A-Z]/.test(key)) return [];
      const counts = [...keywords.fields].filter(([, value]) => this.sums.counters(value).length > 0);
      const built = counts.length > 0 ? this.m.force(result) : undefined;
      const cls = built?.kind === "object" ? built.cls : undefined;
      if (!cls) return [];
      return counts.flatMap(([name, value]) => {
        if (!isPlainNumber(findField(this.m, cls, name)?.[0].type)) return [];
        const use = validates(this.m, cls) ? "validated" : "declared";
        const uses = this.numbers(value, { ...moment, at: keywords.writes.get(name)?.at ?? moment.at }, use);
        return uses.map((each) => ({ ...each, field: name }));
      });
    });
  }

  private storedFields(): NullUse[] {
    const { objects, stores } = this.m.events;
    const fields = [
      ...objects.flatMap(({ fields, writes, made }) =>
        [...fields].map(([field, value]) => ({ field, value, moment: writes.get(field) ?? made })),
      ),
      ...stores.map(({ key, value, moment }) => ({ field: stringOf(key) ?? "", value, moment })),
    ];
    return fields
      .filter(({ field, moment }) => isPython(moment.at) && /cache/.test(field))
      .flatMap(({ field, value, moment }) => this.numbers(value, moment, "stored").map((use) => ({ ...use, field })));
  }

  /** Whether a server that the code may talk to sends a null for this details object. */
  private isNullOnSomeServer({ origin, shape, path }: Counter): boolean {
    if (origin.isOtherVendor) return false;
    return this.origins.context.table
      .surfaces(origin.platform)
      .filter(({ format }) => format === shape?.surface?.format)
      .flatMap(fieldsOf)
      .some(({ steps: [first] }) => first?.name === path && first.nullable);
  }

  private mayBeEmpty({ base, moment }: ReadEvent): boolean {
    return armsOf(this.m, base, moment.path).some(
      ({ value }) => value.kind === "object" && value.fields.size === 0 && value.made.frame === moment.frame,
    );
  }

  /** The last read of a value before it is used. */
  private readOf(value: Value, use: Moment): ReadEvent | undefined {
    const reads = this.origins
      .reads(value)
      .filter(({ key }) => value.kind !== "term" || value.op === "index" || key === value.key);
    return reads.findLast(({ moment }) => moment.time < use.time) ?? reads[0];
  }

  /** Outside a Python SDK's models, a key that is there has a value. */
  private isKeyTested(value: Value, counter: Counter, path: Moment["path"]): boolean {
    const [base] = isOp(value, "member") ? value.args : [];
    if (!base || value.kind !== "term") return false;
    const isModel = isPython(counter.at) && !/\]$|\.get\(/.test(textOf(counter.at));
    return !isModel && hasKey(this.m, base, value.key, path);
  }

  /** The project's own type for the usage object says that the field is always there. */
  private isDeclaredPresent(value: Value): boolean {
    const [base] = value.kind === "term" ? value.args : [];
    const counter = this.origins.counter(value);
    if (!base || !counter?.origin.declares.includes(counter.path)) return false;
    const ref = typeOf(this.m, value)?.ref;
    return (
      ref?.kind !== "union" ||
      !ref.options.some((option) => option.kind === "literal" && isNullish({ kind: "constant", value: option.value }))
    );
  }
}

function isPython({ file }: Span): boolean {
  return file.language === "python";
}

/** Code that can point at any server, and allows for missing details elsewhere, expects servers that stray. */
function servesImitations({ file }: Span): boolean {
  return /base_?url/i.test(file.text) && /tokens_details(\?\.| is (not )?None| and | else )/.test(file.text);
}

/** A model that is turned into a dict keeps its keys for the counts that are None. */
function isDumped({ reader }: Counter): boolean {
  return reader !== undefined && /usage\.(model_dump|dict)\(\)/.test(textOf(reader));
}

function hasDefault(read: Span): boolean {
  return /\.get\([^(),]+,\s*(?!None)[^\s)]([^()]|\(\))*\)$/.test(textOf(read));
}

/** Whether Python code stands directly in a `try` whose handler names the errors that a missing count raises. */
function isCaught({ file, start }: Span): boolean {
  if (file.language !== "python") return false;
  const lineStart = file.text.lastIndexOf("\n", start) + 1;
  const indent = /^[ \t]*/.exec(file.text.slice(lineStart, start))?.[0].length ?? 0;
  const next = new RegExp(`\\n[ \\t]{0,${Math.max(0, indent - 1)}}([^\\s#)\\]}].*)`).exec(
    file.text.slice(start, start + 1500),
  );
  return /^except\b.*(AttributeError|TypeError|KeyError)/.test(next?.[1] ?? "");
}
