// Finds a run's arithmetic on counts, and what it charges for them.
import type { UsageShapes } from "../../capabilities/usage-shapes.js";
import { fileMatches } from "../../files/search.js";
import type { Span } from "../../files/source.js";
import type { OperationEvent } from "../../machine/events.js";
import type { Machine } from "../../machine/machine.js";
import type { Value } from "../../machine/values.js";
import { isOp, numberOf } from "../../machine/values.js";
import { isCacheField } from "./shapes.js";
import type { Addend, Bill, Role, Sum, Calculation } from "./sites.js";
import type { Sums } from "./sums.js";
import { isHandedDown, operationOf, PRICE } from "./sums.js";

const ARITHMETIC = new Set(["+", "-", "*", "/", "min", "max"]);

type Words = UsageShapes["words"];

/** A named place that a value is put in. */
interface Naming {
  readonly name: string;
  readonly value: Value;
  readonly at: Span;
}

export function calculationsOf(
  m: Machine,
  sums: Sums,
  shapes: UsageShapes,
): { calculations: Calculation[]; bills: Bill[] } {
  const { words } = shapes;
  const counted: [OperationEvent, Sum[]][] = [];
  const methods = m.events.calls.flatMap(({ result: given, moment }) => {
    const result = m.peek(given);
    return isOp(result, "call") ? [{ result, moment }] : [];
  });
  for (const event of [...m.events.operations, ...methods]) {
    const found = ARITHMETIC.has(operationOf(event.result).op) ? sums.of(event.result, event.moment.path) : [];
    if (found.length > 0) counted.push([event, found]);
  }
  const namings = namingsOf(m, words);
  const parts = new Map(counted.map(([{ result }]) => [result, partsOf(m, result)]));
  const used = new Set([...parts.values()].flatMap((each) => [...each]));
  const calculations: Calculation[] = [];
  const costs: Calculation[] = [];
  for (const [{ result, moment }, found] of counted) {
    const own = parts.get(result) ?? new Set();
    const met = counted.find(([other, its]) => (other.result === result || own.has(other.result)) && its.some(meets));
    // A count that is priced or put to another use later is still a count in its own right, unless it is corrected.
    const isFinal = !used.has(result);
    const isCorrected = counted.some(([other]) => other.result.op === "-" && parts.get(other.result)?.has(result));
    if (!isFinal && (met?.[0].result !== result || isCorrected)) continue;
    const input = found.flatMap(({ addends }) => addends).find(({ counter }) => counter.role === "input")?.counter;
    const names = namings.filter(({ value }) => isOrHolds(m, value, result)).map(({ name }) => name);
    const calculation: Calculation = {
      at: moment.at,
      sums: found,
      meeting: met?.[0].moment.at,
      isHandedDown: input !== undefined && isHandedDown((met?.[0] ?? { moment }).moment, input),
      purpose: undefined,
    };
    const steps = counted.flatMap(([other]) => (other.result === result || own.has(other.result) ? [other] : []));
    const isMoney = [...names, ...steps.map((step) => step.moment.frame.fn?.name ?? "")].some((name) =>
      PRICE.test(name),
    );
    const priced = found.map((sum) => ({ ...sum, addends: sum.addends.filter((addend) => isPriced(addend, isMoney)) }));
    if (priced.some(({ addends }) => addends.length > 0)) {
      // A figure that calls itself an estimate, from the project's own record, is rough on purpose.
      const isRough =
        /estimat|approx/i.test(moment.frame.fn?.name ?? "") && input?.shape === undefined && !found.some(meets);
      // What the calls would have cost with no cache is meant to leave it out.
      const isBaseline = [...names, moment.frame.fn?.name ?? ""].some((name) => words.baseline.test(name));
      if (isFinal && !isRough && !isBaseline) costs.push({ ...calculation, sums: priced });
    } else calculations.push(calculation);
  }
  // A part that the cached tokens are added to later is not yet the whole.
  const completed = new Set(
    counted.flatMap(([{ result }, found]) =>
      result.op === "+" && found.some(meets) ? [...(parts.get(result) ?? [])] : [],
    ),
  );
  return {
    calculations: [...calculations, ...wholes(m, sums, words, namings, completed)],
    bills: billsOf([...costs, ...itemised(costs), ...pricedByLibrary(m, sums, shapes)]),
  };
}

function meets({ addends }: Sum): boolean {
  const roles = addends.map(({ counter }) => counter);
  return roles.some(isCacheField) && roles.some(({ role }) => role === "input" || role === "total");
}

/** The operations that a value is worked out from. */
function partsOf(m: Machine, value: Value): Set<Value> {
  const parts = new Set<Value>(value.kind === "term" ? operationOf(value).operands.map((arg) => m.peek(arg)) : []);
  for (const part of parts) {
    const inner =
      part.kind === "choice"
        ? [part.then, part.otherwise]
        : part.kind === "term" && ARITHMETIC.has(operationOf(part).op)
          ? operationOf(part).operands
          : [];
    for (const each of parts.size < 400 ? inner : []) parts.add(m.peek(each));
  }
  return parts;
}

function isOrHolds(m: Machine, given: Value, result: Value, depth = 0): boolean {
  const value = m.peek(given);
  if (value.kind !== "choice" || depth > 3) return value === result;
  return isOrHolds(m, value.then, result, depth + 1) || isOrHolds(m, value.otherwise, result, depth + 1);
}

function namingsOf({ events }: Machine, words: Words): Naming[] {
  return [
    ...events.bindings.map(({ name, value, moment }) => ({ name, value, at: moment.at })),
    ...events.stores.flatMap(({ key, value, moment }) =>
      key.kind === "constant" ? [{ name: String(key.value), value, at: moment.at }] : [],
    ),
    ...events.objects.flatMap(({ fields, writes, made }) =>
      [...fields].map(([name, value]) => ({ name, value, at: (writes.get(name) ?? made).at })),
    ),
    ...events.outputs.map(({ value, moment }) => ({ name: moment.frame.fn?.name ?? "", value, at: moment.at })),
  ].filter(
    ({ name, at }) => purposeNamed(words, name, at) !== undefined || PRICE.test(name) || words.baseline.test(name),
  );
}

function purposeNamed(words: Words, name: string, { file }: Span): Calculation["purpose"] {
  if (words.total.test(name)) return "total";
  const isGauge = words.lastPrompt.test(name) && fileMatches(file, words.contextSize.source, "i");
  return isGauge || words.contextSize.test(name) ? "context" : undefined;
}

/** Counts that stand for a whole: by their name, by the limit they are compared with, or as the base of a hit rate. */
function wholes(
  m: Machine,
  sums: Sums,
  words: Words,
  namings: readonly Naming[],
  completed: ReadonlySet<Value>,
): Calculation[] {
  type Whole = Omit<Naming, "name"> & Pick<Calculation, "purpose">;
  const compared = m.events.operations.flatMap(({ result: { op, args }, moment: { at, frame } }): Whole[] => {
    const [part, base] = op === "/" ? args : [];
    const counters = part ? sums.counters(part) : [];
    if (base && counters.length > 0 && counters.every(({ role }) => role === "read"))
      return [{ value: base, at, purpose: "base" }];
    if (op !== "<" && op !== "<=" && op !== "/") return [];
    const isCheck = words.contextCheck.test(frame.fn?.name ?? "") && !args.some((arg) => numberOf(arg) === 0);
    const isLimit = isCheck || words.contextSize.test(at.file.text.slice(at.start, at.end));
    return isLimit ? args.map((value) => ({ value, at, purpose: "limit" })) : [];
  });
  const named = namings
    .map(({ name, value, at }): Whole => ({ value, at, purpose: purposeNamed(words, name, at) }))
    .filter(({ purpose }) => purpose);
  return [...named, ...compared]
    .filter(({ value }) => !completed.has(m.peek(value)))
    .map(({ value, at, purpose }) => ({ at, sums: sums.of(value), meeting: undefined, isHandedDown: false, purpose }))
    .filter((calculation) => calculation.sums.length > 0);
}

/** Dividing by a thousand for display is no price, whatever the function is called. */
function isPriced({ factors, weight, scaledAt }: Addend, isMoney: boolean): boolean {
  if (!scaledAt) return false;
  if (factors.some((name) => PRICE.test(name))) return true;
  return isMoney && (factors.some((name) => !name.startsWith("/")) || ![1, 1e-3, 100].includes(Math.abs(weight)));
}

/** Costs for the input and for the cache reads of one object that are kept apart are still the items of one bill. */
function itemised(costs: readonly Calculation[]): Calculation[] {
  const itemOf = (role: Role): [Calculation, Sum, Addend][] =>
    costs.flatMap((cost): [Calculation, Sum, Addend][] => {
      const [sum] = cost.sums;
      const [addend, ...others] = sum?.addends.filter(({ counter }) => counter.role !== "output") ?? [];
      const isItem = cost.sums.length === 1 && !sum?.isOpen && others.length === 0 && addend?.counter.role === role;
      return sum && isItem ? [[cost, sum, addend]] : [];
    });
  return itemOf("input").flatMap(([cost, sum, input]) =>
    itemOf("read")
      .filter(
        ([, , { counter, factors }]) =>
          counter.origin === input.counter.origin && /^(?!.*- ).*(cache|read|hit)/i.test(factors.join()),
      )
      .map(([, , read]) => ({ ...cost, sums: [{ ...sum, addends: [input, read] }] })),
  );
}

/** Calls of a library's cost function that tell it of no cached tokens. */
function pricedByLibrary(m: Machine, sums: Sums, shapes: UsageShapes): Calculation[] {
  return m.events.calls.flatMap(({ key, keywords, entered, moment: { at } }): Calculation[] => {
    const pricer = shapes.all.find((shape) => shape.pricer?.call === key)?.pricer;
    const input = pricer && entered.length === 0 ? keywords?.fields.get(pricer.input) : undefined;
    if (!input || !keywords || keywords.rest.length > 0 || pricer?.cached.some((name) => keywords.fields.has(name)))
      return [];
    const priced = sums
      .of(input)
      .map((sum) => ({ ...sum, addends: sum.addends.map((addend) => ({ ...addend, scaledAt: at })) }));
    const isPlain = priced.every(({ addends, isOpen }) => !isOpen && addends.length === 1);
    return isPlain ? [{ at, sums: priced, meeting: undefined, isHandedDown: false, purpose: undefined }] : [];
  });
}

function billsOf(costs: readonly Calculation[]): Bill[] {
  const addendsOf = ({ sums }: Calculation): Addend[] => sums.flatMap((sum) => sum.addends);
  const addends = costs.flatMap(addendsOf).filter(({ counter }) => counter.role !== "output");
  const inputs = addends.filter(({ counter, weight }) => ["input", "total"].includes(counter.role) && weight > 0);
  return inputs
    .filter((input, index) => inputs.findIndex(({ counter }) => counter === input.counter) === index)
    .map((input) => ({
      input,
      addends,
      costs: costs.filter((cost) => addendsOf(cost).some(({ counter }) => counter === input.counter)),
    }));
}
