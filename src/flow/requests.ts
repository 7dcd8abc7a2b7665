// Ties a value that a provider sent, such as a usage object, to the request that it answers.
import { isFrom, type Layout, type Libraries, type LibraryDocument } from "../capabilities/libraries.js";
import type { RequestSpelling } from "../capabilities/libraries.js";
import { calleeName, stringIn, writtenName } from "../ir/access.js";
import type { Expr } from "../ir/nodes.js";
import type { Facts } from "../program/facts.js";
import { isLibraryValue, type Origin } from "../program/origin.js";
import { type Call, ELEMENT, type Source, type Step, valueSource } from "../program/symbol-table.js";

/** A call that library data describes as a request. */
export interface RequestCall {
  readonly call: Call;
  readonly library: LibraryDocument;
  readonly spelling: RequestSpelling;
  /** The library names of what it calls, such as `openai.OpenAI().chat.completions.create`. */
  readonly apis: readonly string[];
}

export class RequestCalls {
  constructor(
    private readonly facts: Facts,
    private readonly libraries: Libraries,
  ) {}

  /** The request that a call sends, or that it is handed as in `client.send(new ConverseCommand(input))`. */
  at(call: Call): RequestCall | undefined {
    const [first] = call.args;
    if (calleeName(call) === "send" && first && first.kind !== "spread") {
      const commands = this.facts.origins(first).flatMap((it) => (it.kind === "path" ? it.calls.slice(-1) : []));
      const sent = commands.map((command) => this.spelled(command)).find(Boolean);
      if (sent) return sent;
    }
    return this.spelled(call);
  }

  /** What a request is given for one of its options. `name` is a dotted key, or `#1` for a position. */
  option({ call }: RequestCall, name: string): Origin[] {
    return this.optionSources(call, name).flatMap((source) => this.facts.origins(source));
  }

  /** The same, with a parameter of the sending function left as it is. */
  localOption({ call }: RequestCall, name: string): Origin[] {
    return this.optionSources(call, name).flatMap((source) => this.facts.localOrigins(source));
  }

  /** Whether all of a request's options are in sight, and none of these is among them. */
  omits({ call }: RequestCall, names: readonly string[]): boolean {
    const lacks = (entries: Call["keywords"], depth: number): boolean =>
      entries.every((it) =>
        it.kind === "entry" ? !names.includes(stringIn(it.key) ?? names[0] ?? "") : isWithout(it.value, depth),
      );
    const isWithout = (bag: Expr, depth: number): boolean => {
      const origins = depth > 0 ? this.facts.localOrigins(bag) : [];
      const isPassedOn = (expr: Expr): boolean =>
        this.facts.contents
          .aliasesOf(expr)
          .some((it) => this.facts.symbols.parentOf(it)?.kind === "call" && it !== bag);
      const isPlain = (it: Origin): boolean =>
        it.kind === "literal" &&
        it.expr.kind === "object" &&
        lacks(it.expr.entries, depth - 1) &&
        !isPassedOn(it.expr) &&
        names.every((name) => this.facts.contents.of(it, { kind: "field", name }).length === 0);
      return origins.length > 0 && origins.every(isPlain);
    };
    return lacks(call.keywords, 3) && call.args.slice(0, 1).every((arg) => arg.kind !== "spread" && isWithout(arg, 3));
  }

  /** Whether the list of messages is written out in full, so that no history goes with the request. */
  isSingleTurn(request: RequestCall): boolean {
    const { agent, messages = [], resumes = [] }: Layout & RequestSpelling = request.spelling;
    const lists = messages.flatMap((name) => this.option(request, name));
    const isWrittenOut = (origin: Origin): boolean => {
      if (origin.kind !== "literal") return false;
      const { expr } = origin;
      if (expr.kind !== "list") return expr.kind === "literal" || expr.kind === "template";
      const added = this.facts.contents.of(origin, ELEMENT as Exclude<Step, { kind: "call" }>);
      return added.length === expr.items.length && expr.items.every(({ kind }) => kind !== "spread");
    };
    const isResumed = resumes.some((name) => this.localOption(request, name).length > 0);
    return !agent && !isResumed && lists.length > 0 && lists.every(isWrittenOut);
  }

  /** The expressions behind one option. */
  optionSources(call: Call, name: string): Source[] {
    const [first = "", ...inner] = name.split(".");
    const field = (key: string): Step => ({ kind: "field", name: key });
    const plain = (arg: Call["args"][number] | undefined): Expr[] => (arg && arg.kind !== "spread" ? [arg] : []);
    if (first.startsWith("#")) return plain(call.args[Number(first.slice(1))]).map((arg) => valueSource(arg));
    const bags = [...plain(call.args[0]), ...call.keywords.flatMap((it) => (it.kind === "spread" ? [it.value] : []))];
    return [
      ...call.keywords.flatMap((it) =>
        it.kind === "entry" && stringIn(it.key) === first ? [valueSource(it.value, inner.map(field))] : [],
      ),
      ...bags.map((bag) => valueSource(bag, [first, ...inner].map(field))),
    ];
  }

  private spelled(call: Call): RequestCall | undefined {
    const candidates = this.libraries.requestsNamed(calleeName(call));
    if (candidates.length === 0) return undefined;
    const apis = this.facts.origins(call.callee).flatMap((it) => (isLibraryValue(it) ? [it.api] : []));
    const ends = (name: string, { calls }: RequestSpelling): boolean =>
      calls.some((spelled) => name === spelled || name.endsWith(`.${spelled}`));
    const owned = candidates.find(([library, it]) => apis.some((api) => isFrom(library, api) && ends(api, it)));
    // On a client of unknown origin, a chain such as `.messages.create` is enough, unless it is the project's own.
    const [library, spelling] =
      owned ?? candidates.find(([, it]) => !it.imported && !it.common && ends(writtenName(call.callee), it)) ?? [];
    const isOwn = !owned && this.facts.targetsOf(call).length > 0;
    return library && spelling && !isOwn ? { call, library, spelling, apis } : undefined;
  }
}

export function argumentsOf({ args, keywords }: Call): Expr[] {
  return [...args, ...keywords].map((it) => (it.kind === "spread" || it.kind === "entry" ? it.value : it));
}
