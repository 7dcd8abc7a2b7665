// Classes that fit an interface without naming it: Python's protocols, and TypeScript's structural types.
import { writtenName } from "../ir/access.js";
import type { ClassDef, FunctionDef } from "../ir/nodes.js";
import { nameOf } from "./arguments.js";
import type { Symbols } from "./symbols.js";

/** Names that too many unrelated classes have for one of them alone to show anything. */
const COMMON = /^(?:run|call|send|get|set|add|start|stop|open|close|read|write|load|save|execute|handle|dispose)$/;

/** What a class must have. `like` is the interface's own method, where its parameters are known. */
export type Demands = ReadonlyMap<string, { readonly like?: FunctionDef }>;

export interface Hierarchy {
  readonly symbols: Symbols;
  method(cls: ClassDef, name: string): { readonly fn: FunctionDef } | undefined;
}

export function isProtocol({ bases }: ClassDef): boolean {
  return bases.some((base) => /(?:^|\.)Protocol$/.test(writtenName(base.kind === "index" ? base.object : base)));
}

export function demandsOf({ methods }: ClassDef): Demands {
  const own = methods.filter(({ fn, role }) => role === "instance" && !fn.name.startsWith("__"));
  return new Map(own.map(({ fn }) => [fn.name, { like: fn }]));
}

/** The classes that have every method, each starting with the same parameters. */
export function conformersOf(types: Hierarchy, demands: Demands, home: Pick<ClassDef, "file">): ClassDef[] {
  const names = [...demands.keys()];
  const [rarest] = names.filter((name) => !COMMON.test(name)).toSorted((a, b) => b.length - a.length);
  const hasParameters = [...demands.values()].some(({ like }) => (like?.params.length ?? 0) > 1);
  const telling = rarest ?? (hasParameters ? names[0] : undefined);
  if (telling === undefined || !/^\w+$/.test(telling)) return [];
  const fits = (cls: ClassDef): boolean =>
    !isProtocol(cls) &&
    [...demands].every(([name, { like }]) => {
      const own = types.method(cls, name)?.fn;
      return own !== undefined && (!like || startsAlike(own, like));
    });
  const definition =
    home.file.language === "python"
      ? String.raw`\bdef ${telling}\(`
      : String.raw`\n[ \t]+(?:(?:public|override|async) )*\*?${telling}[(<]`;
  return types.symbols
    .tablesMentioning(telling, home.file, definition)
    .flatMap(({ classes }) => [...classes.keys()])
    .filter(fits);
}

function startsAlike(fn: FunctionDef, like: FunctionDef): boolean {
  const [own, wanted] = [fn.params[1], like.params[1]];
  return own && wanted ? own.mode !== "plain" || nameOf(own) === nameOf(wanted) : !wanted;
}
