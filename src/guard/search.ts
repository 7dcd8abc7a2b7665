// Finds the places of one name for a look-up, from the facts about the whole program. A place counts only if its line
// shows the name once it is redacted, so that no guess at a comment or a withheld string is ever confirmed.
import type { Span } from "../files/source.js";
import type { FunctionDef } from "../ir/nodes.js";
import type { Program } from "../program/program.js";
import { symbolTableOf, type SymbolTable } from "../program/symbol-table.js";
import type { Candidate } from "./listing.js";
import type { Line, View, Views } from "./views.js";

/** Files that one look-up reads. */
const MAX_FILES = 200;
/** Lines after a place that show the rest of its statement. */
const MAX_FOLLOWING = 8;

/** A place, and the lines that show it. */
export interface Hit extends Line {
  readonly lines: readonly Candidate[];
}

export class Search {
  /** Why finding nothing, or no more, may not mean that there is none. */
  readonly remarks = new Set<string>();
  private readonly program: Program;
  /** The scanned files that show the name: the product's first, then the nearest to the finding. */
  private readonly files: View[] = [];

  constructor(
    private readonly views: Views,
    private readonly home: string,
    private readonly name: string,
    private readonly pathPart: string,
  ) {
    const { project } = (this.program = views.program);
    const paths = this.program
      .filesMentioning(name)
      .filter((path) => path.includes(pathPart))
      .sort((a, b) => nearness(b, home) - nearness(a, home));
    if (paths.length > MAX_FILES) this.remarks.add('Not every file was searched; "path" narrows the search.');
    for (const path of paths.slice(0, MAX_FILES)) {
      const view = views.of(path);
      if (view?.linesWith(name).length === 0) continue;
      if (view && project.isTarget(path)) this.files.push(view);
      else this.remarks.add("The name may also be used in files that cannot be shown.");
    }
    this.files.sort((a, b) => Number(a.isAuxiliary) - Number(b.isAuxiliary));
  }

  definition(owner?: string): Hit[] {
    const functions = this.functions(owner);
    const classes = this.program.classesNamed(this.name).map(({ cls }) => cls);
    const hits = this.files.flatMap((view) => [
      ...within(view, functions).map((fn) => whole(view, [...view.headingsAt(fn.end - 1), ...view.linesOf(fn)])),
      ...within(view, classes).map((cls) => outlined(view, cls)),
      ...this.declarations(view),
    ]);
    if (hits.length > 0) return hits;
    // It is a library's, a field or a local variable, and its mentions say which.
    const mentions = this.mentions();
    if (mentions.length > 0) this.remarks.add("No definition was found, so these are the name's mentions.");
    return mentions;
  }

  /** A callback or a method of an unknown object has no call that resolves, so the other mentions follow. */
  callers(owner?: string): Hit[] {
    const functions = this.functions(owner);
    const calls = functions
      .flatMap((fn) => this.program.callersOf(fn))
      .flatMap((call) => {
        const { path } = call.file;
        const view = path.includes(this.pathPart) && this.program.project.isTarget(path) && this.views.of(path);
        return view ? [inContext(view, view.lineAt(call.start))] : [];
      });
    const own = this.files.flatMap((view) =>
      within(view, functions).map((fn) => ({ view, index: view.signatureOf(fn) })),
    );
    const others = this.mentions().filter(
      (it) => ![...own, ...calls].some(({ view, index }) => view === it.view && index === it.index),
    );
    if (others.length > 0) this.remarks.add(`Calls that resolve to it: ${calls.length}. The rest only spell its name.`);
    return [
      ...calls,
      ...others.map((hit) => ({ ...hit, lines: hit.lines.map((it) => ({ ...it, rank: it.rank + 3 })) })),
    ];
  }

  /** `usage.cached = n`, `{ cached: n }`, `Usage(cached=n)`, and a class's `cached = 0`. */
  writers(): Hit[] {
    return this.places(({ stores, strings, parents, classes }) => [
      ...(stores.get(this.name) ?? []).map(({ at }) => at),
      ...(strings.get(this.name) ?? []).filter((key) => {
        const parent = parents.get(key);
        return parent?.kind === "entry" && parent.key === key;
      }),
      ...[...classes.keys()].flatMap(({ fields }) => fields.filter(({ name }) => name === this.name)),
    ]);
  }

  readers(): Hit[] {
    return this.places(({ reads }) => (reads.get(this.name) ?? []).map(({ at }) => at));
  }

  mentions(): Hit[] {
    return this.files.flatMap((view) => view.linesWith(this.name).map((index) => inContext(view, index)));
  }

  private functions(owner: string | undefined): FunctionDef[] {
    const named = this.program.routinesNamed(this.name);
    const owned = named.filter((routine) => owner !== undefined && routine.owner?.name === owner);
    return (owned.length > 0 ? owned : named)
      .map(({ fn }) => fn)
      .filter(({ file }) => this.views.of(file.path)?.linesWith(this.name).length)
      .sort((a, b) => nearness(b.file.path, this.home) - nearness(a.file.path, this.home));
  }

  /** `LIMIT = 20`, `export const PRICES = {` or `interface Usage {`, with the indented lines that follow. */
  private declarations(view: View): Hit[] {
    const name = this.name.replaceAll("$", "\\$");
    const declares = new RegExp(
      `^(?:(?:export|declare|const|let|var|type|interface|enum) )*${name}\\s*(?:[:=<{]|extends)`,
    );
    const starts = view.linesWith(this.name).filter((index) => declares.test(view.text(index)));
    return starts.map((start) => {
      const rest = view.linesOf().filter((index) => index > start);
      const end = rest.findIndex((index) => !/^[\s)\]}"'`…]/.test(view.text(index)));
      return whole(view, [start, ...(end < 0 ? rest : rest.slice(0, end))]);
    });
  }

  private places(pick: (table: SymbolTable) => readonly Span[]): Hit[] {
    return this.files.flatMap((view) => {
      const lines = new Set((view.module ? pick(symbolTableOf(view.module)) : []).flatMap((at) => view.linesOf(at)));
      return view.linesWith(this.name).flatMap((index) => (lines.has(index) ? [inContext(view, index)] : []));
    });
  }
}

/** How many leading parts two paths share. */
function nearness(path: string, home: string): number {
  const parts = home.split("/");
  const first = path.split("/").findIndex((part, index) => part !== parts[index]);
  return first < 0 ? parts.length : first;
}

function within<Node extends Span>({ file }: View, nodes: readonly Node[]): Node[] {
  return nodes.filter((node) => node.file.path === file.path);
}

function whole(view: View, indexes: readonly number[]): Hit {
  return { view, index: indexes[0]!, lines: indexes.map((index, rank) => ({ view, index, rank })) };
}

/** A class's fields and signatures get room before the bodies of its methods. */
function outlined(view: View, cls: Span): Hit {
  const lines = view.linesOf(cls);
  const isInBody = (index: number): boolean => {
    const fn = view.functionAt(view.spanOf(index).end - 1);
    return fn !== undefined && fn.start > cls.start && view.signatureOf(fn) !== index;
  };
  return whole(view, [...lines.filter((index) => !isInBody(index)), ...lines.filter(isInBody)]);
}

/** A line, the headings above it, a line on each side, and whatever is indented under it, such as arguments. */
function inContext(view: View, index: number): Hit {
  const enclosing = view.functionAt(view.spanOf(index).end - 1);
  const lines = enclosing ? view.linesOf(enclosing) : view.linesOf().filter((other) => other >= index);
  const before = lines.filter((other) => other < index).slice(-1);
  const after = lines.filter((other) => other > index).slice(0, MAX_FOLLOWING);
  const indent = (line: number): number => view.text(line).search(/\S/);
  const end = after.findIndex((other) => indent(other) <= indent(index));
  const following = end < 0 ? after : after.slice(0, enclosing ? end + 1 : end);
  return {
    view,
    index,
    lines: [
      { view, index, rank: 0 },
      ...view.headingsAt(view.spanOf(index).end - 1).map((heading) => ({ view, index: heading, rank: 1 })),
      ...following.map((other, position) => ({ view, index: other, rank: 2 + position / 2 })),
      ...before.map((other) => ({ view, index: other, rank: 3 })),
    ],
  };
}
