// Whether a figure reaches anybody. It is followed forward through variables, fields, arguments and results, until it
// is shown, stored outside the program or held against a limit.
import type { Span } from "../../files/source.js";
import type { Doubt } from "../../findings/finding.js";
import { calleeName, fieldAccess, stringIn, writtenName } from "../../ir/access.js";
import type { Entry, Expr, FunctionDef, Pattern } from "../../ir/nodes.js";
import { walk } from "../../ir/walk.js";
import { parameterFor } from "../../program/arguments.js";
import { memo } from "../../program/memo.js";
import { type Call, type FieldRead, valueSource } from "../../program/symbol-table.js";
import { isDebugLog, isExported } from "./exports.js";
import type { Knowledge } from "./readings.js";
import type { Identity, Records } from "./records.js";
import type { Write } from "./summary.js";

/** `perhaps`: its record is handed on whole. `named`: only a field's name ties it to code that uses it. */
const FATES = ["unused", "perhaps", "named", "used"] as const;
export type Fate = (typeof FATES)[number];

const MAX_STEPS = 400;
/** `count >= 1000` chooses how the count is printed. */
const UNITS = new Set<unknown>([1e3, 1e6, 1e9]);
/** Calls that give the same number, or a text of it. */
const CONVERSIONS = /^(?:int|float|str|round|floor|ceil|trunc|abs|min|max|sum|Number|String|Decimal|toFixed)$/;

/** The doubt that anybody sees a wrong figure. */
export function sinkDoubts(fate: Fate, at: Span, figure: string): Doubt[] {
  const text = `nothing in the project uses ${figure}`;
  return fate === "unused" ? [{ link: "sink", strength: "assumed", at, text }] : [];
}

export class Readers {
  /** With and without the cached tokens. One figure is asked about for each count that reaches it. */
  private readonly fates = [new Map<Span, Fate>(), new Map<Span, Fate>()] as const;

  constructor(
    private readonly known: Knowledge,
    private readonly records: Records,
    /** Reads of a provider's own usage object, whose fields may have the same names as the project's. */
    private readonly ofProviders: ReadonlySet<Span>,
  ) {}

  /** What becomes of the value of an expression. With `lacksCached`, adding a cache count to it ends the search there. */
  ofValue(at: Span, lacksCached = false): Fate {
    return memo(this.fates[lacksCached ? 1 : 0], at, () => this.search(lacksCached).value(at as Expr));
  }

  /** Whether the value of an expression is held against a limit, with no cache count added to it on the way. */
  isLimited(at: Span): boolean {
    const fate = this.search(true, "unused").value(at as Expr);
    return fate === "used" || fate === "named";
  }

  /** What becomes of one field of a record, whether or not this write fills it. */
  ofField(write: Write, path: string, lacksCached = false): Fate {
    const keys = write.fields.map((it) => it.path);
    // A dotted path is that of a nested object, or else one key.
    const names = new Set([path, path.slice(path.lastIndexOf(".") + 1)]);
    const record = names.size === 1 ? this.records.identityOf(write) : undefined;
    return best(names, (name) => this.search(lacksCached).field(name, record, write.at, write.made, keys));
  }

  private search(lacksCached: boolean, whenShown: Fate = "used"): Search {
    return new Search(this.known, this.records, this.ofProviders, lacksCached, whenShown);
  }
}

function best<Item>(items: Iterable<Item>, fateOf: (item: Item) => Fate): Fate {
  let found: Fate = "unused";
  for (const item of items) {
    const fate = fateOf(item);
    if (fate === "used") return fate;
    if (FATES.indexOf(fate) > FATES.indexOf(found)) found = fate;
  }
  return found;
}

class Search {
  private readonly fates = new Map<Expr, Fate>();

  constructor(
    private readonly known: Knowledge,
    private readonly records: Records,
    private readonly ofProviders: ReadonlySet<Span>,
    private readonly lacksCached: boolean,
    /** The fate of a value that is shown or leaves the program. */
    private readonly whenShown: Fate,
  ) {}

  readonly value = (expr: Expr): Fate => {
    const known = this.fates.get(expr);
    if (known) return known;
    if (this.fates.size > MAX_STEPS) return "perhaps";
    // A value that comes back to itself, as a running total does, has gained no reader on the way.
    this.fates.set(expr, "unused");
    const fate = expr.kind === "assign" ? this.stored(expr.target) : this.useOf(expr);
    this.fates.set(expr, fate);
    return fate;
  };

  /** `record` is undefined where it is not known which object has the field. `keys` are its other fields. */
  field(name: string, record: readonly Identity[] | undefined, at: Span, made: Expr | undefined, keys: string[]): Fate {
    const fate = best(this.readsOf(name, record, at), ({ read, isSure }) => {
      const found = read.target ? this.stored(read.target) : this.value(read.at);
      return found === "used" && !isSure ? "named" : found;
    });
    if (fate === "used" || (made && this.whenShown === "used" && isExported(this.known, made))) return "used";
    if (fate === "named") return fate;
    // Code that picks a record's other counts by name would pick this one too.
    const isOutside = ({ read: { object }, isSure }: { read: FieldRead; isSure: boolean }): boolean =>
      (isSure || !record) && (object.kind !== "value" || !this.known.facts.contents.selfOf(object.value));
    const isPicked = (key: string): boolean =>
      key !== name && this.known.hints.looseRoleOf(key) !== undefined && this.readsOf(key, record, at).some(isOutside);
    return fate === "unused" && keys.some(isPicked) ? fate : "perhaps";
  }

  private useOf(expr: Expr): Fate {
    const { symbols } = this.known.facts;
    const parent = symbols.parentOf(expr);
    switch (parent?.kind) {
      case "binary": {
        const other = parent.left === expr ? parent.right : parent.left;
        const constant = other.kind === "literal" ? other.value : NaN;
        if (/^[<>=!~]/.test(parent.op) && other.kind === "literal" && !constant) return "unused";
        if (/^[<>=!~]/.test(parent.op))
          return /^[<>]/.test(parent.op) && !UNITS.has(constant) ? "used" : this.whenShown;
        return parent.op === "+" && this.lacksCached && this.hasCacheCount(other) ? "unused" : this.value(parent);
      }
      case "conditional":
        return parent.test === expr ? "unused" : this.value(parent);
      case "unary":
        return parent.op === "not" || parent.op === "typeof" ? "unused" : this.value(parent);
      case "logical":
      case "cast":
      case "await":
      case "format":
      case "comprehension":
      case "member":
        return this.value(parent);
      case "if":
      case "while":
      case "expr":
        return "unused";
      case "declare":
      case "assign":
        return parent.target === expr ? "unused" : this.stored(parent.target);
      case "entry":
        return this.entered(parent);
      case "call":
        return parent.callee === expr ? this.value(parent) : this.passed(parent, expr);
      case "return":
        return this.returned(symbols.functionAt(parent));
      case "template": {
        const outer = symbols.parentOf(parent);
        return outer?.kind === "call" ? this.passed(outer, parent) : this.whenShown;
      }
      // JSX
      case "opaque":
        return this.whenShown;
      default:
        return "perhaps";
    }
  }

  private stored(target: Pattern): Fate {
    const { symbols } = this.known.facts;
    if (target.kind === "default") return this.stored(target.target);
    if (target.kind === "name") {
      const variable = symbols.variableOf(target);
      return variable ? best(symbols.referencesTo(variable), this.value) : "perhaps";
    }
    const access = target.kind === "member" || target.kind === "index" ? fieldAccess(target) : undefined;
    if (!access) return "perhaps";
    const stores = [...(symbols.tableAt(target)?.stores ?? [])];
    const isSame = ({ object }: { object: Expr }): boolean => writtenName(object) === writtenName(access.object);
    const keys = stores.flatMap(([key, all]) => (all.some(isSame) ? key : []));
    return this.field(access.name, this.records.identityAt(valueSource(access.object)), target, undefined, keys);
  }

  private entered(entry: Entry): Fate {
    const holder = this.known.facts.symbols.parentOf(entry);
    if (holder?.kind === "call") return this.passed(holder, entry);
    const name = stringIn(entry.key);
    if (holder?.kind !== "object" || name === undefined) return "perhaps";
    return this.field(name, this.records.identityAt(valueSource(holder)), holder, holder, keysOf(holder.entries));
  }

  private passed(call: Call, given: Expr | Entry): Fate {
    const { facts } = this.known;
    const targets = facts.targetsOf(call);
    if (targets.length > 0) {
      return best(targets, (fn) => {
        const param = parameterFor(call, given, fn, facts.symbols);
        return param ? this.stored(param.target) : "perhaps";
      });
    }
    // A dataclass has no constructor to follow.
    if (facts.localOrigins(call.callee).some(({ kind }) => kind === "class")) {
      const name = given.kind === "entry" ? stringIn(given.key) : undefined;
      if (name === undefined) return "perhaps";
      return this.field(name, this.records.identityAt(valueSource(call)), call, call, keysOf(call.keywords));
    }
    if (CONVERSIONS.test(calleeName(call))) return this.value(call);
    return /^is(?:instance|[A-Z])/.test(calleeName(call)) || isDebugLog(call) ? "unused" : this.whenShown;
  }

  private returned(fn: FunctionDef | undefined): Fate {
    const { facts } = this.known;
    const { role, owner } = (fn && facts.symbols.describe(fn)) ?? {};
    if (!fn) return "perhaps";
    if (role === "getter" && owner) {
      const self = facts.types.instanceOf(owner);
      return this.field(fn.name, [self], fn, undefined, [...facts.types.fields(self).keys()]);
    }
    const calls = facts.callersOf(fn);
    return calls.length > 0 ? best(calls, this.value) : "perhaps";
  }

  /** The reads of a field's name, in code that runs, from what may be this record. */
  private readsOf(
    name: string,
    record: readonly Identity[] | undefined,
    { file }: Span,
  ): { read: FieldRead; isSure: boolean }[] {
    const { facts } = this.known;
    return facts.symbols.readsOf(name, file).flatMap((read) => {
      const isSure = record && this.records.isAmong(read.object, record);
      if (isSure === false || (!isSure && this.ofProviders.has(read.at))) return [];
      return facts.standingOf(read.at) === "dead" ? [] : [{ read, isSure: isSure === true }];
    });
  }

  private hasCacheCount(expr: Expr): boolean {
    let isFound = false;
    walk([expr], (node) => {
      const role = this.known.hints.looseRoleOf(fieldAccess(node as Expr)?.name ?? "");
      isFound ||= role === "read" || role === "written";
      return !isFound;
    });
    return isFound;
  }
}

function keysOf(entries: Call["keywords"]): string[] {
  return entries.flatMap((it) => (it.kind === "entry" ? (stringIn(it.key) ?? []) : []));
}
