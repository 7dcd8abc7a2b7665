// Summarises a finished run: the records that it fills, and the figures that leave it.
import type { Hints } from "../../capabilities/hints.js";
import { isShorter, spells } from "../../files/search.js";
import type { Span } from "../../files/source.js";
import { calleeName, writtenName } from "../../ir/access.js";
import type { Expr, FunctionDef, Stmt } from "../../ir/nodes.js";
import { walk } from "../../ir/walk.js";
import { enter } from "../../machine/calls.js";
import type { CallEvent } from "../../machine/events.js";
import { callsAbove } from "../../machine/frames.js";
import type { Machine } from "../../machine/machine.js";
import { constant, isOp, type Moment, numberOf, stringOf, type Value } from "../../machine/values.js";
import { memo } from "../../program/memo.js";
import { symbolTableOf } from "../../program/symbol-table.js";
import { Formulas } from "./formulas.js";
import { Holders } from "./holders.js";
import {
  type Figure,
  type Formula,
  isGiven,
  operandsOf,
  type Read,
  type StrictUse,
  type Summary,
  type Update,
} from "./summary.js";
import { objectsIn, writesIn } from "./writes.js";

/** A helper that only unwraps its argument is no longer than this, in characters. */
export const ACCESSOR_SIZE = 600;
/** Nor is a function that only converts counts longer than this. A longer one is no part of its callers' sums. */
const CONVERTER_SIZE = 4000;
const ROUNDS = 12;
const ARITHMETIC = new Set(["format", "+", "-", "*", "/", "//", "min", "max", "<", "<="]);
const LOGGERS = /(?:^|[._])(?:print|console|log|logger|logging|debug|info|warn|warning|echo)(?:[._]|$)/i;

/** `wanted` gets the functions that turn out to be worth entering. */
export function observe(m: Machine, fn: FunctionDef | undefined, hints: Hints, wanted: Set<FunctionDef>): Summary {
  const holders = new Holders(m, hints);
  followCounts(m, holders, hints, wanted);
  const places = new Map<Value, Span>();
  for (const { result, moment } of m.events.reads) {
    for (const arm of holders.armsOf(result)) if (isOp(arm, "member") && !places.has(arm)) places.set(arm, moment.at);
  }
  const formulas = new Formulas(m, holders, places);
  for (const { base, result, moment, key, style } of m.events.reads) {
    // A dict that the code has filled itself has the key, whatever the value under it came from.
    const isOwn = holders.armsOf(base).every(({ kind }) => kind === "object");
    for (const arm of holders.armsOf(result)) {
      const { holder, path = "" } = holders.locate(arm) ?? {};
      if (!holder || !path.endsWith(key)) continue;
      holder.reads.push({
        path,
        at: moment.at,
        style: isOwn && styleOf(moment.at) === "subscript" ? "get" : styleOf(moment.at),
        stack: callsAbove(moment.frame),
        conditions: formulas.conditionsAt(moment),
      });
      const outer = path.slice(0, -key.length - 1);
      if (outer && (style === "optional" || formulas.isTested(holder, outer, moment))) holder.doubted.add(outer);
      holder.isDumped ||= holders.isDumped(arm);
    }
  }
  const run = new Observation(m, holders, formulas);
  const result = m.events.results.findLast((it) => it.fn === fn)?.value;
  const parts = result ? run.partsOf(result) : [];
  const writes = writesIn(m, holders, formulas, hints);
  const isConverter = fn !== undefined && isShorter(fn, CONVERTER_SIZE);
  return {
    fn,
    holders: holders.all.filter(({ reads }) => reads.length > 0),
    writes,
    figures: run.figures(fn),
    updates: run.updates(),
    strictUses: run.strictUses(),
    isComplete: !formulas.isCutShort,
    entered: m.ran,
    dependsOnCallers:
      isConverter &&
      (holders.all.some(isGiven) || (writes.length > 0 && result !== undefined && result.kind !== "constant")),
    returnsBareCounts: isConverter && parts.some((part) => operandsOf(formulas.of(part)).length > 0),
  };
}

/** Makes the calls that were put off, if they are handed counts or may read some. */
function followCounts(m: Machine, holders: Holders, hints: Hints, wanted: Set<FunctionDef>): void {
  const retried = new Set<Value>();
  for (let round = 0, isChanged = true; isChanged; round++) {
    // A field of a result that was not known yet may be known now.
    for (const { result, base } of m.events.reads) if (m.peek(base) !== base) m.force(result);
    holders.gather();
    isChanged = false;
    if (round === ROUNDS) return;
    const formulas = new Formulas(m, holders, new Map());
    const isCount = (value: Value, depth = 2): boolean =>
      holders.armsOf(value).some((arm) => {
        if (arm.kind === "object") return depth > 0 && [...arm.fields.values()].some((it) => isCount(it, depth - 1));
        const name = stringOf(arm);
        return name === undefined ? operandsOf(formulas.of(arm)).length > 0 : hints.roleOf(name) !== undefined;
      });
    const isCarrier = (value: Value): boolean => holders.armsOf(value).some((arm) => holders.isCarrier(arm));
    const isWorthMaking = ({ args, keywords, receiver, result, node }: CallEvent): boolean => {
      const given = [...args, ...(keywords?.fields.values() ?? [])];
      if (given.some((it) => isCount(it)) || (receiver?.kind === "object" && isCount(receiver))) return true;
      const isHandedUsage = given.some(isCarrier);
      // `toCount(0)`, where the same helper has been given counts.
      const isHelper =
        node !== undefined && given.length > 0 && [...wanted].some(({ name }) => name === calleeName(node));
      if (isHelper && m.program.targetsOf(node).some((it) => wanted.has(it))) return true;
      if (!node || !(isHandedUsage || (given.length > 0 && isCarrier(result)))) return false;
      const targets = m.program.targetsOf(node);
      const readsCounts = (fn: FunctionDef): boolean =>
        isShorter(fn, CONVERTER_SIZE) && spells(fn, /tokens|usage|cache/i);
      return targets.some((it) => isShorter(it, ACCESSOR_SIZE) || (isHandedUsage && readsCounts(it)));
    };
    for (const call of [...m.events.calls]) {
      const result = m.peek(call.result);
      if (result.kind !== "term") continue;
      const { callee, args, keywords, made } = result;
      // A call that was made before its arguments were known to be counts has been passed over.
      const isPassedOver = callee?.kind === "closure" && m.unentered.has(result) && !retried.has(call.result);
      if (!(isPassedOver || (result === call.result && result.pending)) || !isWorthMaking(call)) continue;
      for (const target of call.node ? m.program.targetsOf(call.node) : []) wanted.add(target);
      if (isPassedOver) {
        retried.add(call.result);
        wanted.add(callee.fn);
        result.pending = () => enter(m, callee, args, keywords, made.at, call);
      }
      m.renewBudget();
      m.force(result);
      isChanged = true;
    }
  }
}

class Observation {
  private readonly names = new Map<Formula, string[]>();

  constructor(
    private readonly m: Machine,
    private readonly holders: Holders,
    private readonly formulas: Formulas,
  ) {
    const name = (value: Value, as: string | undefined): void => {
      if (as && this.hasCounts(value)) memo(this.names, formulas.of(value), () => []).push(as);
    };
    for (const { value, name: variable } of m.events.bindings) name(value, variable);
    for (const { value, fn } of m.events.results) name(value, fn.name);
  }

  /** A value, or the items of a tuple. */
  partsOf(value: Value): Value[] {
    const lists = this.holders.armsOf(value).filter((arm) => arm.kind === "list");
    return [value, ...lists.flatMap(({ items }) => items.map((it) => it.value))];
  }

  figures(fn: FunctionDef | undefined): Figure[] {
    const { m, formulas } = this;
    const found: Figure[] = [];
    // Texts share their parts, so each is opened once.
    const opened = new Set<Value>();
    const add = (value: Value, moment: Moment, use: Figure["use"], name?: string, other?: Value): void => {
      for (const part of this.partsOf(value)) {
        const known = m.peek(part);
        if (known.kind === "text" && known.parts.length > 1 && !opened.has(known)) {
          opened.add(known);
          for (const it of known.parts) add(it, moment, "shown");
        }
        if (!this.hasCounts(known)) continue;
        const formula = formulas.of(known);
        const names = [...(name === undefined ? [] : [name]), ...(this.names.get(formula) ?? [])];
        const against = other && formulas.of(use === "compared" ? limitIn(m, other) : other);
        found.push({
          formula,
          use,
          names,
          field: use === "kept" ? name : undefined,
          at: moment.at,
          conditions: formulas.conditionsAt(moment),
          ...(against && { against }),
        });
      }
    };
    for (const { value, moment } of m.events.outputs)
      if (moment.frame.fn === fn || !moment.frame.site) add(value, moment, "kept");
    for (const { result, moment } of m.events.operations) {
      const [left, right] = result.args;
      if (!left || !right) continue;
      if (result.op === "/" && this.hasCounts(right)) add(right, moment, "divisor", undefined, left);
      const isWeighed = result.op === "<" || result.op === "<=" || (result.op === "/" && !this.hasCounts(right));
      if (!isWeighed) continue;
      const node = moment.at as Partial<Expr>;
      const written =
        node.kind === "binary" ? [node.left, node.right].map((it) => (it ? writtenName(it) : "")).join(" ") : undefined;
      if (right.kind !== "constant" || right.value) add(left, moment, "compared", written, right);
      if (result.op !== "/" && (left.kind !== "constant" || left.value)) add(right, moment, "compared", written, left);
    }
    const printed = new Set<Value>();
    for (const { args, keywords, entered, result, moment, written } of m.events.calls) {
      if (entered.length > 0 || !isOp(m.peek(result), "call") || this.hasCounts(result)) continue;
      const use = LOGGERS.test(written) ? "shown" : "kept";
      for (const arg of args) add(arg, moment, use);
      if (use === "shown") for (const arg of [...args, ...(keywords ? [keywords] : [])]) printed.add(m.peek(arg));
    }
    for (const object of objectsIn(m)) {
      for (const [key, value] of object.fields) {
        add(value, object.writes.get(key) ?? object.made, printed.has(object) ? "shown" : "kept", key);
      }
    }
    for (const { target, key, value, compound, moment } of m.events.stores) {
      if (target.kind === "class" || (target.kind === "term" && !compound)) add(value, moment, "kept", stringOf(key));
    }
    // A module's variable outlasts the function that assigns it.
    for (const { value, moment } of m.events.bindings) {
      const module = moment.frame.fn && this.hasCounts(value) ? m.program.module(moment.at.file.path) : undefined;
      const variable = module && symbolTableOf(module).variables.get(moment.at as Expr);
      if (variable && !variable.fn) add(value, moment, "kept");
    }
    for (const [, overlay] of m.known.overlays) {
      for (const [key, value] of overlay.fields) add(value, overlay.writes.get(key) ?? overlay.made, "kept", key);
    }
    for (const { items, moment } of m.events.appends) for (const { value } of items) add(value, moment, "kept");
    const seen = new Map<Formula, Set<string>>();
    return found.filter(({ formula, use, names, against, at }) => {
      const key = [use, against ? at.start : "", ...names].join();
      const uses = memo(seen, formula, () => new Set<string>());
      return !uses.has(key) && uses.add(key);
    });
  }

  updates(): Update[] {
    const { m, formulas } = this;
    const stores = m.events.stores.map((it) => ({ ...it, target: `.${stringOf(it.key) ?? ""}`, isKept: true }));
    const bindings = m.events.bindings.flatMap((it) => {
      const { at, loop } = it.moment;
      const module = it.isParameter ? undefined : m.program.module(at.file.path);
      const { uses = [] } = (module && symbolTableOf(module).variables.get(at as Expr)) ?? {};
      const isKept = loop !== undefined && uses.some(({ start }) => start > loop.at.end);
      return module ? [{ ...it, target: `${it.name} ${uses[0]?.start}`, isKept }] : [];
    });
    return [...stores, ...bindings].flatMap(({ target, isKept, value, compound, moment }): Update[] => {
      const isAdded = compound?.op === "+";
      const given = m.peek(isAdded ? compound.operand : value);
      const site = {
        at: moment.at,
        conditions: formulas.conditionsAt(moment),
        isAdded,
        isKept,
        loop: moment.loop?.at,
      };
      const parts = this.holders.armsOf(given).flatMap((arm) => (arm.kind === "object" ? [...arm.fields] : []));
      return [["", given] as const, ...parts]
        .filter(([, part]) => this.hasCounts(part))
        .map(([key, part]) => ({ ...site, target: key ? `${target}.${key}` : target, formula: formulas.of(part) }));
    });
  }

  strictUses(): StrictUse[] {
    const { m, formulas } = this;
    const found: StrictUse[] = [];
    const add = (value: Value, moment: Moment, use: StrictUse["use"]): void => {
      const formula = formulas.of(value);
      if (
        formula.kind === "operation" ||
        operandsOf(formula).length === 0 ||
        isHandled(moment) ||
        formulas.mayBeTested(formula, moment)
      )
        return;
      found.push({ formula, use, at: moment.at, conditions: formulas.conditionsAt(moment) });
    };
    for (const { result, moment } of m.events.operations) {
      // JavaScript compares undefined without complaint.
      if (ARITHMETIC.has(result.op) && (moment.at.file.language === "python" || !result.op.startsWith("<")))
        for (const arg of result.args) add(arg, moment, "arithmetic");
    }
    for (const { base, style, moment } of m.events.reads) {
      if (style === "plain") add(base, moment, "member");
    }
    for (const { receiver, node, moment } of m.events.calls) {
      // `count.toFixed(0)`, or `details.get("cached_tokens", 0)`
      if (receiver && node?.callee.kind === "member" && !node.callee.optional) add(receiver, moment, "member");
    }
    for (const { cls, fields, writes, made } of objectsIn(m)) {
      if (!cls?.def.bases.some((base) => writtenName(base).endsWith("BaseModel"))) continue;
      // A validator may put a number in the place of None.
      if (cls.def.methods.some(({ fn }) => fn.decorators.some((it) => /validator\b/.test(writtenName(it))))) continue;
      for (const { name, type } of cls.def.fields) {
        const value = type?.kind === "named" && type.name === "int" ? fields.get(name) : undefined;
        const moment = writes.get(name) ?? made;
        if (value && moment.time <= made.time) add(value, moment, "validated");
      }
    }
    return found;
  }

  private hasCounts(value: Value): boolean {
    return operandsOf(this.formulas.of(value)).length > 0;
  }
}

/** Whether an error at this moment is caught in its own function, and loses nothing but the counts or a log line. */
function isHandled({ at, frame }: Moment): boolean {
  let isCaught = false;
  walk(frame.fn?.body ?? [], (node) => {
    if (node.start > at.start || node.end < at.end) return false;
    const isInBody = node.kind === "try" && node.handlers.length > 0 && at.end <= (node.body.at(-1)?.end ?? 0);
    // A handler around a whole request is for the provider's errors, and would lose the reply too.
    isCaught ||= isInBody && (isShorter(node, ACCESSOR_SIZE) || onlyLogsAfter(node.body, at));
    return true;
  });
  return isCaught;
}

function onlyLogsAfter(body: readonly Stmt[], at: Span): boolean {
  return body.every((it) => {
    if (it.end <= at.start) return true;
    if (it.kind === "if") return onlyLogsAfter([...it.then, ...it.otherwise], at);
    return it.kind === "expr" && it.value.kind === "call" && LOGGERS.test(writtenName(it.value.callee));
  });
}

function styleOf(at: Span): Read["style"] {
  const node = at as Partial<Expr>;
  return node.kind === "index"
    ? "subscript"
    : node.kind === "call" && node.callee?.kind === "member"
      ? "get"
      : "attribute";
}

/** `WINDOW` and `WINDOW * 0.8` are numbers, also where another module defines the constant. */
function limitIn(m: Machine, value: Value): Value {
  const factors = isOp(value, "*") ? value.args : [value];
  const numbers = factors.map((it) => numberOf(isOp(it, "import") ? m.force(it) : it) ?? NaN);
  const product = numbers.reduce((sofar, it) => sofar * it, 1);
  return Number.isNaN(product) ? value : constant(product);
}
