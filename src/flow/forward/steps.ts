// Where a value goes next. Fields are kept apart, and a value that went into a call comes out of that same call.
import type { Libraries } from "../../capabilities/libraries.js";
import { ask } from "../../files/search.js";
import { calleeName, stringIn } from "../../ir/access.js";
import type { Entry, Expr, FunctionDef, Module, Param, Spread } from "../../ir/nodes.js";
import { nameOf, parameterFor, parametersOf } from "../../program/arguments.js";
import { ADDS_ALL, ADDS_ELEMENT, GIVES_ELEMENT, KEEPS_ARGUMENTS } from "../../program/containers.js";
import { KEEPS_RECEIVER, RUNS_ARGUMENT, VISITS_ELEMENTS } from "../../program/containers.js";
import type { Facts } from "../../program/facts.js";
import { type Call, symbolTableOf } from "../../program/symbol-table.js";
import { hasWords } from "./accessors.js";
import { Holders, isRelay, keyIn, mayCross } from "./holders.js";
import { after, ANY, isCollection, isElement, moved, type Place, RESULT, shifted } from "./place.js";
import { readsOfState } from "./shared-state.js";

/** Methods and functions of libraries whose result prints their receiver and their arguments. */
const PRINTS =
  /^(join|format|format_map|(safe_)?substitute|replace(All)?|sub|render(_async|String|_template|_to_string)?|dedent|cleandoc|indent|[lr]?strip|trim(Start|End)?|remove(pre|suf)fix|normalize)$/;
/** A time that is printed for people to read, where an ISO string or a number is most often stored. */
export const FOR_READERS = /^(strftime|ctime|asctime|toLocale(Time)?String|toUTCString|toTimeString|toFormat|format)$/;
const SERIALIZES = /^(stringify|dumps)$/;
const SORTS = /^(sorted|sort|toSorted)$/;
const SET_OPERATION = /^(union|difference|intersection|keys|items)$/;

export class Steps {
  readonly holders: Holders;

  constructor(
    private readonly facts: Facts,
    private readonly libraries: Libraries,
  ) {
    this.holders = new Holders(facts);
  }

  from(place: Place): Place[] {
    const { node, keys, form } = place;
    const { holders } = this;
    const parent = this.facts.symbols.parentOf(node);
    switch (parent?.kind) {
      case "await":
      case "cast":
      case "format":
        return [moved(place, parent)];
      case "conditional":
        return parent.test === node ? [] : [moved(place, parent)];
      case "logical":
        return parent.op === "and" && parent.left === node ? [] : [moved(place, parent)];
      case "slice":
        return parent.object === node ? [moved(place, parent, shifted(keys))] : [];
      case "template":
        return printed(place, parent, parent.parts);
      case "binary": {
        const isPrinted = parent.op === "%" || (parent.op === "+" && keys.length === 0 && !isCollection(place));
        if (isPrinted) return printed(place, parent, [parent.left, parent.right]);
        const isScaled = form === "raw" && ["*", "/", "//"].includes(parent.op);
        const isKept =
          parent.op === "+" || parent.op === "|" || (["-", "other"].includes(parent.op) && form === "unordered");
        return isScaled || isKept ? [moved(place, parent, shifted(keys))] : [];
      }
      case "list":
        return [moved(place, parent, [`#${parent.items.indexOf(node)}`, ...keys])];
      case "comprehension":
        return [moved(place, parent, [ANY, ...keys])];
      case "entry":
      case "spread":
        return parent.value === node ? this.inside(place, parent) : [];
      case "member":
      case "index":
        return parent.object === node ? this.read(place, parent) : [];
      case "call":
        if (parent.callee !== node) return this.passed(place, parent, node);
        return keys[0] === RESULT ? [moved(place, parent, keys.slice(1))] : [];
      case "declare":
      case "assign":
        return parent.value === node ? holders.assigned(place, parent.target, keys, parent.end) : [];
      case "each":
        return isCollection(place) ? holders.filledBy(place, parent.body) : holders.visited(place, parent.target);
      case "clause": {
        if (!isCollection(place)) return holders.visited(place, parent.clause.target, 0);
        const made = this.comprehensionOf(node);
        return made ? [moved(place, made, [], { form: "ordered" })] : [];
      }
      case "detail":
        return holders.defaulted(place);
      case "return":
        return [...holders.returned(place, keys), ...readsOfState(this.facts, this.libraries, place)];
      case "yield":
        return holders.returned(place, parent.delegates ? keys : [ANY, ...keys]);
      default:
        return [];
    }
  }

  private comprehensionOf(source: Expr): Expr | undefined {
    const table = this.facts.symbols.tableAt(source);
    return table && ask(table.module, comprehensionOver, source);
  }

  /** `{ key: value }`, `[...value]`, `f(key=value)` and `f(**value)`. */
  private inside(place: Place, part: Entry | Spread): Place[] {
    const holder = this.facts.symbols.parentOf(part);
    if (holder?.kind === "call") return this.passed(place, holder, part);
    if (holder?.kind !== "object" && holder?.kind !== "list") return [];
    if (part.kind === "entry") return [moved(place, holder, [stringIn(part.key) ?? ANY, ...place.keys])];
    const isReplaced =
      holder.kind === "object" &&
      holder.entries.some((it) => it.start > part.start && it.kind === "entry" && stringIn(it.key) === place.keys[0]);
    return isReplaced ? [] : [moved(place, holder, shifted(place.keys))];
  }

  private read(place: Place, access: Expr): Place[] {
    const { keys, form } = place;
    const outer = this.facts.symbols.parentOf(access);
    if (outer?.kind === "assign" && outer.target === access && !outer.op) return [];
    const rest = after(keys, keyIn(access));
    if (rest) return [moved(place, access, rest)];
    if (access.kind === "member" && outer?.kind === "call" && outer.callee === access) return this.called(place, outer);
    return form === "raw" && keys.length === 0 ? [moved(place, access)] : [];
  }

  /** A method of the value, or of what holds it. */
  private called(place: Place, call: Call): Place[] {
    const { keys, form } = place;
    const name = calleeName(call);
    const [first] = call.args;
    const callback = first?.kind === "function" ? first.fn : undefined;
    if (form === "raw" && keys.length === 0)
      return [moved(place, call, [], { form: FOR_READERS.test(name) ? "text" : form })];
    if (name === "then") return this.holders.assigned(place, callback?.params[0]?.target, keys);
    if (PRINTS.test(name) && keys.every(isElement)) return printed(place, call, call.args);
    if (isCollection(place)) {
      if (name === "forEach") return this.holders.filledBy(place, callback?.body ?? []);
      if (name === "map" || name === "flatMap") return [moved(place, call, [], { form: "ordered" })];
      return (KEEPS_RECEIVER.has(name) || SET_OPERATION.test(name)) && !SORTS.test(name) ? [moved(place, call)] : [];
    }
    const element = after(keys, (GIVES_ELEMENT.has(name) ? stringIn(first) : undefined) ?? ANY);
    if (name === "items" || name === "entries") return element ? [moved(place, call, [ANY, "#1", ...element])] : [];
    if (name === "values") return element ? [moved(place, call, [ANY, ...element])] : [];
    const visited = VISITS_ELEMENTS.has(name) ? callback?.params[name === "reduce" ? 1 : 0] : undefined;
    const inCallback = this.holders.visited(place, visited?.target);
    const isTested = inCallback.some((it) => it.isTested);
    if (GIVES_ELEMENT.has(name))
      return [...inCallback, ...(element ? [moved(place, call, element, { isTested })] : [])];
    if (KEEPS_RECEIVER.has(name)) return [...inCallback, moved(place, call, shifted(keys), { isTested })];
    if (visited || keys.length === 0 || isElement(keys[0]) || (form === "raw" && !isJustMade(place))) return inCallback;
    return this.facts.targetsOf(call).flatMap((fn) => {
      const inside = entered(place, call, fn);
      return this.holders.selvesIn(fn).map((self) => moved(inside, self));
    });
  }

  private passed(place: Place, call: Call, given: Expr | Entry | Spread): Place[] {
    const { symbols } = this.facts;
    const { form } = place;
    const { callee } = call;
    const name = calleeName(call);
    const keyword = given.kind === "entry" ? stringIn(given.key) : undefined;
    const keys = keyword === undefined ? place.keys : [keyword, ...place.keys];
    const target = symbols.targetOf(callee);
    const api = target?.kind === "external" ? target.api : undefined;
    const isFree = place.stack !== undefined && isRelay(symbols, call);
    const targets =
      api === undefined && (mayCross(place) || isJustMade(place) || isFree) ? this.facts.targetsOf(call) : [];
    const cost = Number(!isFree);
    if (targets.length > 0) return targets.flatMap((fn) => this.into(entered(place, call, fn, cost), call, given, fn));

    if (callee.kind === "member" && !target && (ADDS_ELEMENT.has(name) || ADDS_ALL.has(name))) {
      const isAll = ADDS_ALL.has(name) || given.kind === "spread";
      const key = (call.args.length > 1 && name !== "push" ? stringIn(call.args[0]) : undefined) ?? ANY;
      return this.holders.stored(place, callee.object, isAll ? shifted(keys) : [key, ...keys]);
    }
    // `options.get("prompt", built)` gives its default.
    const isDefault = name === "get" ? given === call.args[1] : api === "getattr" && given === call.args[2];
    if (isDefault && form === "text") return [moved(place, call)];
    if (keys[0] === RESULT && RUNS_ARGUMENT.has(api ?? "")) return [moved(place, call, keys.slice(1))];
    if (keys[0] === RESULT && api !== "react.useCallback" && api !== "functools.partial") {
      if (name === "map" || name === "flatMap")
        return [moved(place, call, name === "map" || keys.length === 1 ? [ANY, ...keys.slice(1)] : keys.slice(1))];
      if (PRINTS.test(name)) return [moved(place, call, [], { form: "text" })];
      return name === "then" || name === "reduce" ? [moved(place, call, keys.slice(1))] : [];
    }
    if (SORTS.test(name) && isCollection(place)) return [];
    const element = after(keys, ANY);
    if (api === "Object.entries") return element ? [moved(place, call, [ANY, "#1", ...element])] : [];
    if (api === "Object.values" && element) return [moved(place, call, [ANY, ...element])];
    if (api === "asyncio.gather") return [moved(place, call, given.kind === "spread" ? keys : [ANY, ...keys])];
    if (KEEPS_ARGUMENTS.has(api ?? "") || name === "concat") return [moved(place, call, shifted(keys))];
    const isPattern = given === call.args[0] && /^(replace|sub$)/.test(name);
    const isPath = /(^|\.)(posix)?path\b/.test(api ?? "");
    if (PRINTS.test(name)) return isPattern || isPath ? [] : [moved(place, call, [], { form: "text" })];
    if (SERIALIZES.test(name)) return form === "raw" || isCollection(place) ? printed(place, call, []) : [];
    if (form === "raw" && place.keys.length === 0 && keyword === undefined) return [moved(place, call)];
    return this.constructed(place, call, given, keys);
  }

  /** A class with no constructor in sight keeps its arguments as fields: a dataclass, a model, a library's tool. */
  private constructed(place: Place, call: Call, given: Expr | Entry | Spread, keys: Place["keys"]): Place[] {
    const [origin] = this.facts.symbols.targetOf(call.callee) ? this.facts.localOrigins(call.callee) : [];
    if (origin?.kind === "class" && given.kind !== "entry" && given.kind !== "spread") {
      const field = origin.cls.fields.filter(({ type }) => type)[call.args.indexOf(given)];
      return field ? [moved(place, call, [field.name, ...keys])] : [];
    }
    const isClass = origin?.kind === "class" || (origin?.kind === "path" && /\.([A-Z]\w*|tool)$/.test(origin.api));
    return isClass && keys.length > 0 && place.form !== "raw" ? [moved(place, call, keys)] : [];
  }

  private into(place: Place, call: Call, given: Expr | Entry | Spread, fn: FunctionDef): Place[] {
    const { symbols } = this.facts;
    const params = parametersOf(fn, symbols);
    const [first = "", ...rest] = place.keys;
    const isKeywords = given.kind === "spread" && call.keywords.includes(given);
    if (given.kind !== "entry" && !isKeywords) return this.intoPosition(place, call, given, params);
    const param =
      given.kind === "entry" ? parameterFor(call, given, fn, symbols) : params.find((it) => nameOf(it) === first);
    if (param) return this.holders.assigned(place, param.target, isKeywords ? rest : place.keys);
    const key = given.kind === "entry" ? [stringIn(given.key) ?? ANY] : [];
    const others = params.find(({ mode }) => mode === "keywords");
    return this.holders.assigned(place, others?.target, [...key, ...place.keys]);
  }

  /** A value keeps its position through `def retry(send, *args): send(*args)`. */
  private intoPosition(place: Place, call: Call, given: Expr | Spread, params: readonly Param[]): Place[] {
    const [first = ANY, ...inner] = place.keys;
    const isSpread = given.kind === "spread";
    const position = call.args.indexOf(given) + (!isSpread ? 0 : /^#\d/.test(first) ? Number(first.slice(1)) : NaN);
    const keys = isSpread ? inner : place.keys;
    const param = params[position];
    if (param?.mode === "plain") return this.holders.assigned(place, param.target, keys);
    const start = params.findIndex(({ mode }) => mode === "rest");
    const element = position >= start ? `#${position - start}` : ANY;
    return this.holders.assigned(place, params[start]?.target, [element, ...keys]);
  }
}

/** `print(snapshot())`, `Prompt(now=time).render()`: a record that one helper has made is followed into the next. */
function isJustMade({ form, keys, crossings, stack, isKept }: Place): boolean {
  return form === "raw" && keys.length === 1 && crossings === 1 && !stack && !isKept;
}

function entered(place: Place, call: Call, fn: FunctionDef, cost = 1): Place {
  return { ...place, stack: { call, fn, outer: place.stack }, crossings: place.crossings + cost };
}

function printed(place: Place, whole: Expr, parts: readonly (Expr | Spread)[]): Place[] {
  if (place.form !== "raw" && !place.keys.every(isElement)) return [];
  return [moved(place, whole, [], { form: place.form !== "raw" || parts.some(hasWords) ? "text" : "raw" })];
}

function comprehensionOver(module: Module, source: Expr): Expr | undefined {
  for (const node of symbolTableOf(module).parents.keys())
    if (node.kind === "comprehension" && node.clauses.some((it) => it.source === source)) return node;
  return undefined;
}
