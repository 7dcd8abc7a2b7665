// The lists that reach the messages of a request, wherever they are built, kept or cut.
import type { Libraries } from "../capabilities/libraries.js";
import { ask } from "../files/search.js";
import type { SourceFile, Span } from "../files/source.js";
import { calleeName, stringIn } from "../ir/access.js";
import type { Expr, Module } from "../ir/nodes.js";
import { sameData } from "../program/answers.js";
import { memo } from "../program/memo.js";
import type { Program } from "../program/program.js";
import { type Call, type Source, type Step, symbolTableOf, valueSource } from "../program/symbol-table.js";
import { type Keeping, ListFlow, type ListNode } from "./lists.js";
import { RequestCalls } from "./requests.js";

/** The searches from all requests share this many looks at a value. Each takes the nearest first. */
const MAX_NODES = 500_000;

/** An expression or parameter whose list reaches requests. */
export interface HistoryPlace extends Span {
  readonly requests: Span[];
  /** It gets to one without being stored on the way, so it is worked out anew for that request. */
  isDirect: boolean;
  /** It gets to one through a field or variable that outlasts the call. */
  isKept: boolean;
}

/** A call of the project's own function that hands a list on toward a request. */
export interface Handover extends Span {
  readonly requests: Span[];
  /** The position of the argument, or -1 for the keywords, and the fields that lead from there to the list. */
  readonly position: number;
  readonly fields: readonly string[];
  /** The names of the calls from here to the request. */
  readonly route: readonly string[];
}

export interface FileHistories {
  readonly places: HistoryPlace[];
  readonly handovers: Handover[];
  /** The calls that are given such a list for their effect on it. */
  readonly changers: (Span & { readonly name: string })[];
}

export type Histories = (path: string) => FileHistories;

type Body = NonNullable<Libraries["all"][number]["bodies"]>[number];

/** Whether a file's text may hold a request. */
type Screen = (path: string) => boolean;

const byProgram = new WeakMap<Program, Map<Libraries, Histories>>();
const NONE: FileHistories = { places: [], handovers: [], changers: [] };

/** Gives each file's share of the histories. A run that asks is outdated only where its file's share changes. */
export function historiesByFile(program: Program, libraries: Libraries): Histories {
  // Several collectors ask, and the search runs once.
  const known = memo(byProgram, program, () => new Map<Libraries, Histories>());
  return memo(known, libraries, () => keptHistories(program, libraries));
}

function keptHistories(program: Program, libraries: Libraries): Histories {
  const maySend = screenForRequests(program, libraries);
  const all = program.answers.derived<void, Map<string, FileHistories>>(() =>
    findHistories(program, libraries, maySend),
  );
  return program.answers.derived((path: string) => all().get(path) ?? NONE, sameData);
}

function findHistories(program: Program, libraries: Libraries, maySend: Screen): Map<string, FileHistories> {
  const flow = new ListFlow(program.facts);
  const files = new Map<string, FileHistories>();
  const known = { places: new Map<Span, HistoryPlace>(), handovers: new Map<Span, Handover>(), changers: new Set() };
  const fileOf = ({ file }: Span): FileHistories =>
    memo(files, file.path, () => ({ places: [], handovers: [], changers: [] }));
  const added = <T>(list: T[], item: T): T => (list.push(item), item);
  const placeAt = (at: Span): HistoryPlace =>
    memo(known.places, at, () =>
      added(fileOf(at).places, { ...spanOf(at), requests: [], isDirect: false, isKept: false }),
    );
  const sinks = requestsOf(program, libraries, maySend);
  const share = MAX_NODES / Math.max(sinks.length, 50);
  for (const [sink, sources] of sinks) {
    const request = spanOf(sink);
    const reaches = ({ requests }: { requests: Span[] }): unknown =>
      requests.at(-1) === request || requests.push(request);
    const queue = sources.map((source) => ({
      node: flow.nodeOf(source),
      keptFor: undefined as Keeping,
      route: [] as string[],
    }));
    const seen = new Map<Keeping, Set<ListNode>>();
    for (const { node, keptFor, route } of queue) {
      // A query's rows may come wrapped, as in `const { data } = await query`.
      if (
        (node.path.length === 0 && node.kind !== "uses") ||
        (node.path.length === 1 && node.kind === "value" && node.at.kind === "call")
      ) {
        const place = placeAt(node.at);
        reaches(place);
        place[keptFor ? "isKept" : "isDirect"] = true;
      }
      for (const { to, call, keptFor: keptHere } of queue.length < share ? flow.sourcesOf(node) : []) {
        if (queue.length >= share) break;
        // What a function keeps in its own variables, it does not keep for its caller.
        const kept = keptFor === "call" ? keptFor : (keptHere ?? (call ? undefined : keptFor));
        const next = { node: to, keptFor: kept, route: call ? [calleeName(call), ...route] : route };
        const argument = call && !kept ? argumentOf(call, to) : undefined;
        if (call && argument) {
          const make = (): Handover => ({ ...spanOf(call), ...argument, requests: [], route: next.route });
          reaches(memo(known.handovers, call, () => added(fileOf(call).handovers, make())));
        }
        const changer = to.kind === "use" && node.kind === "use" && to.stack !== node.stack && to.stack?.call;
        if (changer && !known.changers.has(changer) && known.changers.add(changer))
          fileOf(changer).changers.push({ ...spanOf(changer), name: calleeName(changer) });
        const visited = memo(seen, kept, () => new Set<ListNode>());
        if (!visited.has(to) && visited.add(to)) queue.push(next);
      }
    }
  }
  return files;
}

function spanOf({ file, start, end }: Span): Span {
  return { file, start, end };
}

function argumentOf(
  { args, keywords }: Call,
  { at, path }: ListNode,
): Pick<Handover, "position" | "fields"> | undefined {
  const fields = path.flatMap((step) => (step.kind === "field" ? step.name : []));
  const keyword = keywords.find(({ value }) => value === at);
  const name = keyword?.kind === "entry" ? stringIn(keyword.key) : undefined;
  const position = args.findIndex((arg) => arg === at);
  if (fields.length < path.length || (!keyword && position < 0)) return undefined;
  return { position, fields: name === undefined ? fields : [name, ...fields] };
}

/** Each call of a library and each request body, with what it is given as its messages. */
function requestsOf(program: Program, libraries: Libraries, maySend: Screen): [Span, Source[]][] {
  const { facts } = program;
  const calls = new RequestCalls(facts, libraries);
  const sourcesOf = (node: Expr): Source[] => {
    const request = node.kind === "call" ? calls.at(node) : undefined;
    if (request) {
      const { messages = [], body } = request.spelling;
      const given = messages.flatMap((name) => calls.optionSources(request.call, body ? `${body}.${name}` : name));
      // A graph or an agent takes its messages as a field of its input.
      return request.spelling.common
        ? [...given, ...given.map((it) => ({ ...it, steps: [...it.steps, MESSAGES] }))]
        : given;
    }
    const entries = node.kind === "object" ? node.entries.filter((it) => it.kind === "entry") : [];
    const layout = layoutOf(node, libraries);
    return entries.flatMap(({ key, value }) =>
      layout?.messages?.includes(stringIn(key) ?? "") ? valueSource(value) : [],
    );
  };
  return program.project.sources.flatMap((path) => {
    // The requests of examples and scripts say nothing about the product's lists.
    const module = maySend(path) && !facts.auxiliary.has(path) ? program.module(path) : undefined;
    const nodes = module ? ask(module, candidatesIn, libraries) : [];
    return nodes.map((node): [Span, Source[]] => [node, sourcesOf(node)]).filter(([, sources]) => sources.length > 0);
  });
}

function candidatesIn(module: Module, libraries: Libraries): Expr[] {
  return [...symbolTableOf(module).parents.keys()].filter(
    (node): node is Expr =>
      (node.kind === "call" && RequestCalls.mayBe(node, libraries)) ||
      (node.kind === "object" && layoutOf(node, libraries) !== undefined),
  );
}

const bodies = new WeakMap<Libraries, readonly Body[]>();

/** The wire format whose keys an object has. */
function layoutOf(node: Expr, libraries: Libraries): Body | undefined {
  if (node.kind !== "object") return undefined;
  const written = node.entries.map((it) => it.kind === "entry" && stringIn(it.key));
  return memo(bodies, libraries, () => libraries.all.flatMap((library) => library.bodies ?? [])).find(({ keys }) =>
    keys.every((key) => written.includes(key)),
  );
}

function screenForRequests(program: Program, libraries: Libraries): Screen {
  const sent = libraries.all.flatMap((library) => (library.requests ?? []).map((it) => ({ library, ...it })));
  const patterns = sent.flatMap(({ library: { packages = [] }, calls: names, messages, imported, common }) => {
    const needs = imported || common ? packages.map((name) => name.replace("*", "")) : [""];
    return messages ? { call: new RegExp(String.raw`\b(${names.join("|")})[(<]`), needs } : [];
  });
  const maySend = ({ text }: SourceFile): boolean =>
    BODY.test(text) || patterns.some(({ call, needs }) => needs.some((it) => text.includes(it)) && call.test(text));
  return program.answers.derived((path: string) => {
    const file = program.project.read(path);
    return file !== undefined && ask(file, maySend);
  });
}

const MESSAGES: Step = { kind: "field", name: "messages" };
/** Text that may write a request's body by hand. It spares parsing the other files. */
const BODY = /\/(v1\/messages|chat\/completions|responses)\b|["']messages["']:|stringify\(\{\s*model|systemInstruction/;
