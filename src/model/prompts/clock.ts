import type { Machine } from "../../machine/machine.js";
import type { Term, Value } from "../../machine/values.js";
import { isOp, numberOf, stringOf } from "../../machine/values.js";
import { argumentsOf, makersOf, stringsOf } from "./fields.js";

/** From the finest. `day` stands for anything that changes no more often. */
export const UNITS = ["second", "minute", "hour", "day"] as const;
export type Unit = (typeof UNITS)[number];

export function coarser(one: Unit, other: Unit): Unit {
  return UNITS.indexOf(one) > UNITS.indexOf(other) ? one : other;
}

/** The finest unit in a strftime format, or in one of the letter patterns of date-fns, Day.js, Luxon and Arrow. */
export function unitOfFormat(format: string): Unit {
  if (format.includes("%")) {
    if (/%-?[SfsTXcr+]/.test(format)) return "second";
    return /%-?[MR]/.test(format) ? "minute" : /%-?[HIkl]/.test(format) ? "hour" : "day";
  }
  const letters = format.replace(/'[^']*'|\[[^\]]*\]/g, "");
  if (/ss|:s|pp|LTS|^[xXTt]$/.test(letters)) return "second";
  return /mm|:[mi]|p|LT|LLL$|lll/.test(letters) ? "minute" : /[Hh]/.test(letters) ? "hour" : "day";
}

/** For `toLocaleString` and `Intl.DateTimeFormat`; `otherwise` is what they print when no field is asked for. */
function unitOfOptions(m: Machine, call: Term, otherwise: Unit): Unit {
  // Luxon has presets, such as `DateTime.DATE_FULL`.
  const [preset] = call.args;
  if (isOp(preset, "member") && /^(DATE|TIME|DATETIME)_/.test(preset.key))
    return preset.key.startsWith("DATE_") ? "day" : preset.key.includes("SECONDS") ? "second" : "minute";
  const fields = new Map(argumentsOf(m, call).flatMap((options) => [...options.fields]));
  if (fields.has("timeStyle")) return stringOf(fields.get("timeStyle")) === "short" ? "minute" : "second";
  const named = UNITS.find((unit) => fields.has(unit));
  return named ?? (["dateStyle", "weekday", "month", "year"].some((key) => fields.has(key)) ? "day" : otherwise);
}

/** A prefix of an ISO timestamp: `YYYY-MM-DD` is 10 characters long, and `THH` adds 3. */
function unitOfPrefix(length: number): Unit {
  return length <= 11 ? "day" : length <= 14 ? "hour" : length <= 17 ? "minute" : "second";
}

/** A clock that is rounded to this many seconds costs about as little as one that shows the hour. */
const LONG_ENOUGH = 900;

function unitOfDivisor(divisor: Value | undefined, isPython: boolean): Unit | undefined {
  const amount = numberOf(divisor);
  const seconds = amount === undefined ? 0 : isPython ? amount : amount / 1000;
  return seconds >= 86_400 ? "day" : seconds >= LONG_ENOUGH ? "hour" : undefined;
}

/** One field of a printed time: `now.toISOString().split("T")[0]`. */
function unitOfField({ args: [printed, given] }: Term, position: number | undefined): Unit {
  const separator = stringOf(given) ?? " ";
  if (position === 0 && separator === ":") return "hour";
  if (position === 0 && isOp(printed, "call") && printed.key.endsWith("TimeString")) return "second";
  // The date comes first, and the name of the zone last.
  const isDate = position === 0 && /^[T ,]+$/.test(separator);
  return isDate || separator === "(" || (position === -1 && separator === " ") ? "day" : "second";
}

/** A formatter that is given no date prints the present, and so does a template's `now()`. */
export function printsNow(m: Machine, call: Term): boolean {
  if (call.made.at.file.language === "text" && /^(now|utcnow)$/.test(call.key)) return true;
  const isBare = call.key === "format" && call.args.length === 0;
  return isBare && makersOf(m, call.receiver).some(({ key }) => key === "DateTimeFormat");
}

/** The unit of a clock as it is read, or as `setMinutes(0, 0, 0)` and the like leave it. */
export function unitOfClock(m: Machine, clock: Term): Unit {
  const isRounded = m.events.calls.some(
    ({ key, receiver, args }) =>
      /^set(UTC)?(Hours|Minutes)$/.test(key) && args.length > 1 && receiver && m.peek(receiver) === clock,
  );
  return isRounded ? "hour" : (unitAfter(m, clock) ?? "second");
}

/** `Date.now().toString(36)`, or a clock in `newFactId()`: nobody reads that as a time. */
export function makesId({ key, args, made }: Term): boolean {
  const isEncoded = key === "toString" && (numberOf(args[0]) ?? 10) > 10;
  return isEncoded || /(^|_)id$|[a-z](Id|ID)$/.test(made.frame.fn?.name ?? "");
}

/** It prints a time in a format that a setting or a caller chooses. */
export function hasUnknownFormat(m: Machine, { key, receiver, args }: Term): boolean {
  const given = key === "toLocaleString" ? args[1] : /^(strftime|format|toFormat)$/.test(key) ? args[0] : undefined;
  const format = receiver && given && m.force(given);
  if (format?.kind !== "term" || !/format|fmt|pattern|options/i.test(format.key)) return false;
  return stringsOf(m, format).strings.length === 0;
}

/** The finest unit that survives one step which is applied to a clock; undefined where the step is not known. */
export function unitAfter(m: Machine, step: Term): Unit | undefined {
  const [first, second, third] = step.args;
  switch (step.op) {
    case "format":
      return step.key.includes("%") ? unitOfFormat(step.key) : "second";
    case "slice": {
      const length = numberOf(third);
      return length !== undefined && length > 0 && !numberOf(second) ? unitOfPrefix(length) : "second";
    }
    case "index":
      return first?.kind === "term" && /^(split|partition)$/.test(first.key)
        ? unitOfField(first, numberOf(second))
        : "second";
    case "member":
      if (/^(minute|tm_min)$/.test(step.key)) return "minute";
      return /^(year|month|day|hour|weekday|zone|offset|tz|tm_[^ms])/.test(step.key) ? "day" : "second";
    case "method":
      return step.key === "replace" && second?.kind === "regex" && /^[T ]\.[*+]/.test(second.pattern)
        ? "day"
        : "second";
    case "/":
    case "//":
      return unitOfDivisor(second, step.made.at.file.language === "python") ?? "second";
    // `now - (now % DAY)`
    case "-":
      return (isOp(second, "%") && unitOfDivisor(second.args[1], step.made.at.file.language === "python")) || "second";
    case "call":
      return unitOfCall(m, step);
    default:
      return "second";
  }
}

function unitOfCall(m: Machine, call: Term): Unit | undefined {
  const { key, keywords } = call;
  if (/^get(UTC)?Hours$/.test(key)) return "hour";
  if (/^get(UTC)?(Day|Date|Month|FullYear)$/.test(key)) return "day";
  if (/^get(UTC)?Minutes$/.test(key)) return "minute";
  if (key === "toLocaleString" || key === "toLocaleTimeString") return unitOfOptions(m, call, "second");
  if (key === "toLocaleDateString") return unitOfOptions(m, call, "day");
  if (key === "startOf") return stringOf(call.args[0]) === "minute" ? "minute" : undefined;
  if (key === "partition") return "second";
  if (key === "substr") return unitOfPrefix(numberOf(call.args[1]) ?? Infinity);
  if (key === "replace" && keywords) return UNITS.find((unit) => !keywords.fields.has(unit));
  if (key === "isoformat")
    return UNITS.find((unit) => stringOf(keywords?.fields.get("timespec")) === `${unit}s`) ?? "second";
  const formatter = makersOf(m, call.receiver).find((maker) => maker.key === "DateTimeFormat");
  if (formatter) return unitOfOptions(m, formatter, "day");
  if (!/strftime|[fF]ormat|^filter:date/.test(key)) return undefined;
  const formats = call.args
    .flatMap((arg) => stringsOf(m, arg).strings)
    .filter((each) => /%-?\w|yy|YY|HH|MM|:mm|dddd|EEE|cccc|^([PpLl]+T?S?|Z+|z+)$/.test(each));
  return UNITS.find((unit) => formats.some((format) => unitOfFormat(format) === unit));
}
