// Whether a value has arrived in a prompt: in a request, or in a message as the providers' formats spell one.
import { isHinted } from "../../capabilities/prompt-words.js";
import type { Layout, Libraries, RequestSpelling } from "../../capabilities/libraries.js";
import { isFrom } from "../../capabilities/libraries.js";
import { spells } from "../../files/search.js";
import { calleeName, fieldAccess, stringIn } from "../../ir/access.js";
import type { ClassDef, Entry, Expr, Spread } from "../../ir/nodes.js";
import { argumentsFor } from "../../program/arguments.js";
import type { Facts } from "../../program/facts.js";
import { isLibraryValue } from "../../program/origin.js";
import type { Call } from "../../program/symbol-table.js";
import { RequestCalls } from "../requests.js";
import { isElement, type Place, RESULT } from "./place.js";

export interface Sink {
  readonly node: Expr;
  /** `messages` is a message that is not known to be a system message. Only a run can tell where that stands. */
  readonly section: "tools" | "system" | "messages";
  /** Only a name in the project says that this is part of a prompt. */
  readonly isNamed?: boolean;
  /** The messages that go with it into a library that there is no data on. */
  readonly messages?: Expr;
  /** The library fills the value into this placeholder of its agents' instructions. */
  readonly fills?: { readonly library: string; readonly placeholder: string };
}

const SYSTEM_ROLE = /^(system|developer)$/i;
export const FILLS_TEMPLATE = /^(a?invoke|a?stream|partial|a?format_messages|formatMessages)$/;
const SYSTEM_OPTION = /^system(_?(prompt|instruction|message))?$/i;
const ASKS_MODEL = /^a?(stream|chat|complet|generat|invoke|converse)/;
const CONTENT = /^(content|parts|text|append)$/;

export class Sinks {
  private readonly requests: RequestCalls;

  constructor(
    private readonly facts: Facts,
    private readonly libraries: Libraries,
  ) {
    this.requests = new RequestCalls(facts, libraries);
  }

  /** The prompt that the expression at a place goes straight into. */
  at(place: Place): Sink | undefined {
    const { symbols } = this.facts;
    const parent = symbols.parentOf(place.node);
    const isPart = parent?.kind === "entry" || parent?.kind === "spread";
    const holder = isPart ? symbols.parentOf(parent) : parent;
    const keys = parent?.kind === "entry" ? [stringIn(parent.key) ?? "", ...place.keys] : place.keys;
    switch (holder?.kind) {
      case "object":
        return this.inMessage(place, holder, holder.entries, keys) ?? this.inBody(holder, keys);
      case "call":
        return holder.callee === place.node ? undefined : this.inCall(place, holder, keys);
      case "list": {
        // `("system", text)`
        const isPair = holder.items.length === 2 && holder.items[1] === place.node;
        return isPair && stringIn(holder.items[0]) === "system" ? { node: holder, section: "system" } : undefined;
      }
      case "assign":
        return holder.value === place.node ? this.inStore(holder.target as Expr, keys) : undefined;
      default:
        return undefined;
    }
  }

  /** `{ systemPrompt: text, messages, tools }` has a request's shape, although no call is seen to send it. */
  shapedAt({ node, keys, form }: Place): Sink | undefined {
    const { symbols } = this.facts;
    const parent = form === "text" && keys.length === 0 ? symbols.parentOf(node) : undefined;
    if (parent?.kind !== "entry" || !SYSTEM_OPTION.test(stringIn(parent.key) ?? "")) return undefined;
    const holder = symbols.parentOf(parent);
    if (holder?.kind !== "call" && holder?.kind !== "object") return undefined;
    const options = holder.kind === "call" ? holder.keywords : holder.entries;
    const messages = entryIn(options, "messages");
    // A saved or shown conversation has those two as well.
    const taker = holder.kind === "call" ? holder : symbols.parentOf(holder);
    const isSent =
      taker?.kind === "call"
        ? ASKS_MODEL.test(calleeName(taker))
        : options.some((it) => (it.kind === "entry" ? stringIn(it.key) === "tools" : spells(it, /\btools\b/)));
    return messages && isSent ? { node: holder, section: "system", messages } : undefined;
  }

  /** The name that a place goes by, where that says "system prompt" or "tools". */
  namedAt({ node, keys, form }: Place): Sink | undefined {
    const { symbols } = this.facts;
    const parent = symbols.parentOf(node);
    const target = parent?.kind === "assign" || parent?.kind === "declare" ? (parent.target as Expr) : undefined;
    const call = parent?.kind === "call" && parent.callee !== node ? parent : undefined;
    const names = [
      parent?.kind === "entry" ? stringIn(parent.key) : undefined,
      parent?.kind === "return" ? symbols.functionAt(parent)?.name : undefined,
      ...[target, node, call?.callee, call?.callee.kind === "member" ? call.callee.object : undefined].map(lastNameIn),
    ];
    const isWhole = keys.every((key) => isElement(key) || CONTENT.test(key));
    if (
      isWhole &&
      form === "text" &&
      (names.some((name) => isHinted(name, "system")) || (names.includes("content") && this.looksForSystem(node)))
    )
      return { node, section: "system", isNamed: true };
    const holder = parent?.kind === "entry" && names[0] === "tools" ? symbols.parentOf(parent) : undefined;
    const siblings = holder?.kind === "call" ? holder.keywords : holder?.kind === "object" ? holder.entries : [];
    const isBesideMessages = siblings.some(
      (it) => it.kind === "entry" && /^(messages|model)$/.test(stringIn(it.key) ?? ""),
    );
    const isOffered =
      (isBesideMessages && !keys.includes(RESULT)) || (form === "ordered" && isWhole && isHinted(names[1], "tools"));
    return isOffered ? { node, section: "tools", isNamed: true } : undefined;
  }

  /** The function around a place compares something with `"system"`, as a hook does that rewrites that message. */
  private looksForSystem(node: Expr): boolean {
    const { symbols } = this.facts;
    const fn = symbols.functionAt(node);
    const isTest = (it: Expr): boolean =>
      fn !== undefined && fn.start <= it.start && it.end <= fn.end && symbols.parentOf(it)?.kind === "binary";
    return symbols.tableAt(node)?.strings.get("system")?.some(isTest) ?? false;
  }

  private inCall(place: Place, call: Call, keys: Place["keys"]): Sink | undefined {
    const name = calleeName(call);
    const role = this.libraries.roles.get(name);
    if (role && isText(keys[0] ?? RESULT) && this.takesContent(call))
      return { node: call, section: role === "system" ? "system" : "messages" };
    const position = call.args.indexOf(place.node);
    // `Message("system", text)`
    if (position === 1 && stringIn(call.args[0]) === "system" && this.isMessageClass(call))
      return { node: call, section: "system" };
    if (/^bind_?tools$/i.test(name) && !keys.includes(RESULT)) return { node: call, section: "tools" };
    const message = position < 0 ? this.inMessage(place, call, call.keywords, keys) : undefined;
    const filler = this.libraries.all.find(({ fills }) => fills?.calls?.includes(name) && fills.option === keys[0]);
    if (filler && keys[1])
      return { node: call, section: "system", fills: { library: filler.name, placeholder: keys[1] } };
    const spelling = message ? undefined : this.requests.at(call)?.spelling;
    const section = spelling && (sectionOf(spelling, keys) ?? sectionOf(spelling, [`#${position}`, ...keys], true));
    if (message ?? section) return message ?? (section && { node: call, section });
    const other = spelling ? undefined : this.inOtherLibrary(place, call, keys);
    if (other) return other;
    // A chat template, or a chain that starts with one, is given the values for its placeholders.
    const isFilled = FILLS_TEMPLATE.test(name) && keys.length === 1 && !isHinted(keys[0], "system");
    return isFilled && this.facts.targetsOf(call).length === 0 ? { node: call, section: "messages" } : undefined;
  }

  /** `stream(model, { systemPrompt, messages })`, imported from any library: the options are its API, not the project's. */
  private inOtherLibrary({ node, form }: Place, call: Call, keys: Place["keys"]): Sink | undefined {
    if (form !== "text" || keys.length !== 1 || !SYSTEM_OPTION.test(keys[0] ?? "")) return undefined;
    const target = this.facts.symbols.targetOf(call.callee);
    if (target?.kind !== "external" || target.isGlobal || isHinted(target.api, "notSent")) return undefined;
    // An import that does not resolve may well be the project's own.
    if (!/^@?\w/.test(target.api) || this.libraries.ownerOf(target.api)) return undefined;
    const objects = this.facts
      .localOrigins(node)
      .flatMap((it) => (it.kind === "literal" && it.expr.kind === "object" ? it.expr.entries : []));
    const options = [...call.keywords, ...objects];
    const messages = entryIn(options, "messages");
    return messages && { node: call, section: "system", messages };
  }

  /** A class of the project's may have the name of a library's message, and be a widget. */
  private takesContent({ callee }: Call): boolean {
    const { types } = this.facts;
    const classes = this.facts.localOrigins(callee).flatMap((it) => (it.kind === "class" ? it.cls : []));
    const names = (cls: ClassDef): string[] => [
      ...cls.fields.map(({ name }) => name),
      ...cls.methods
        .flatMap(({ role, fn }) => (role === "constructor" ? fn.params : []))
        .map(({ target }) => (target.kind === "name" ? target.id : "content")),
    ];
    return classes.every((cls) =>
      types
        .ancestors(cls)
        .flatMap(names)
        .some((name) => CONTENT.test(name)),
    );
  }

  private isMessageClass({ callee }: Call): boolean {
    return this.facts
      .localOrigins(callee)
      .some((it) => it.kind === "class" && it.cls.fields.some(({ name }) => name === "role"));
  }

  private inMessage(
    place: Place,
    node: Expr,
    parts: readonly (Entry | Spread)[],
    keys: Place["keys"],
  ): Sink | undefined {
    const role = entryIn(parts, "role");
    if (!role || !CONTENT.test(keys[0] ?? "")) return undefined;
    // In `add(role, content)` the role is the one that came with this content.
    const { symbols } = this.facts;
    const { stack } = place;
    const [definition] = symbols.variableOf(role)?.definitions ?? [];
    const given =
      stack && definition?.kind === "parameter" && definition.fn === stack.fn
        ? argumentsFor(stack.call, stack.fn, definition.param, symbols)
        : [];
    const isSystem = this.isSystem(role) || given.some((it) => it.kind === "value" && this.isSystem(it.value));
    return { node, section: isSystem ? "system" : "messages" };
  }

  /** `"system"`, a constant that holds it, or `Role.SYSTEM`. */
  private isSystem(role: Expr): boolean {
    if (role.kind === "member" && role.name === "value") return this.isSystem(role.object);
    if (role.kind === "member" && SYSTEM_ROLE.test(role.name)) return true;
    const options = this.facts.localOrigins(role).flatMap((it) => (it.kind === "literal" ? [stringIn(it.expr)] : []));
    return options.length > 0 && options.every((it) => SYSTEM_ROLE.test(it ?? ""));
  }

  /** An object with the keys of a provider's request. */
  private inBody(body: Expr, keys: Place["keys"]): Sink | undefined {
    if (body.kind !== "object") return undefined;
    // The options of a project's own wrapper are followed into it.
    const taker = this.facts.symbols.parentOf(body);
    const written = [keys[0], ...body.entries.map((it) => it.kind === "entry" && stringIn(it.key))];
    const layout = this.libraries.all
      .flatMap(({ bodies = [] }) => bodies)
      .find((it) => it.keys.every((key) => written.includes(key)));
    const section = layout && sectionOf(layout, keys);
    return section && !(taker?.kind === "call" && this.facts.targetsOf(taker).length > 0)
      ? { node: body, section }
      : undefined;
  }

  /** `body["system"] = text`, and `context.state["time"] = text` for a library that fills placeholders from there. */
  private inStore(target: Expr, keys: Place["keys"]): Sink | undefined {
    const access = fieldAccess(target);
    if (!access) return undefined;
    const { object, name } = access;
    const filler = this.libraries.all.find(({ fills }) => fills?.store && fills.store === lastNameIn(object));
    if (filler && this.facts.localOrigins(object).some((it) => isLibraryValue(it) && isFrom(filler, it.api)))
      return { node: target, section: "system", fills: { library: filler.name, placeholder: name } };
    const definitions = this.facts.symbols.variableOf(object)?.definitions ?? [];
    return definitions
      .map((it) => (it.kind === "value" ? this.inBody(it.value, [name, ...keys]) : undefined))
      .find(Boolean);
  }
}

function entryIn(entries: readonly (Entry | Spread)[], name: string): Expr | undefined {
  return entries.find((it) => it.kind === "entry" && stringIn(it.key) === name)?.value;
}

function isText(key: string): boolean {
  return isElement(key) || key === RESULT || CONTENT.test(key);
}

function lastNameIn(expr: Expr | undefined): string | undefined {
  return expr && (expr.kind === "name" ? expr.id : fieldAccess(expr)?.name);
}

function sectionOf(
  layout: Layout & Partial<RequestSpelling>,
  keys: Place["keys"],
  isPosition = false,
): Sink["section"] | undefined {
  const { tools = [], system = [], systemParts = [], messages = [], body } = layout;
  const path = `${(keys[0] === body ? keys.slice(1) : keys).join(".")}.`;
  const holds = (option: unknown, isSent: (key: string) => boolean): boolean =>
    typeof option === "string" &&
    option.startsWith("#") === isPosition &&
    path.startsWith(`${option}.`) &&
    path
      .slice(option.length + 1)
      .split(".")
      .slice(0, -1)
      .every(isSent);
  // A function in the place of instructions is called for them, where a tool's result is no part of its definition.
  if (tools.some((option) => holds(option, (key) => key !== RESULT))) return "tools";
  if ([...system, ...systemParts].some((option) => holds(option, isText))) return "system";
  return messages.some((option) => holds(option, isText)) ? "messages" : undefined;
}
