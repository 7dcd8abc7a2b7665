// The cache counters, and the objects around them, that a provider may leave out or set to null.
import type { Fact } from "../../capabilities/types.js";
import type { Knowledge, Reading } from "./readings.js";
import type { Read } from "./summary.js";

export interface Gap {
  readonly path: string;
  /** What a read then gives: undefined where the key is absent. */
  readonly value: null | undefined;
  readonly reads: readonly Read[];
  readonly fact: Fact<unknown>;
}

/** Whether the server is known: by the request, or where that is not in sight, by an address in the module that reads. */
export function isServerKnown({ facts, table }: Knowledge, { shape, isSurfaceKnown, exchange, at }: Reading): boolean {
  if (!shape.surface || isSurfaceKnown || exchange.isSent) return shape.surface !== undefined && isSurfaceKnown;
  const texts = [...(facts.symbols.tableAt(at)?.strings.keys() ?? [])];
  return texts.some((it) => it.startsWith("https://") && table.surfaceAt(it, shape.surface?.format) === shape.surface);
}

/** Outer objects come before what is in them. */
export function gapsIn({ facts }: Knowledge, reading: Reading): Gap[] {
  const { shape, holder, event, at, exchange, apis } = reading;
  const isPython = at.file.language === "python";
  // The project's own type for the response has the last word on what is optional.
  const source = holder.root && "kind" in holder.root ? { ...holder.root, steps: holder.steps } : undefined;
  if (source && facts.origins(source).some(({ kind }) => kind === "record" || kind === "instance")) return [];
  const { plainDataIn } = shape;
  const isPlainData =
    shape.isPlainData === true || (plainDataIn !== undefined && apis.some((api) => new RegExp(plainDataIn).test(api)));
  const gaps = new Map<string, Gap>();
  const fields = shape.fields.filter(({ fact, role }) => {
    const isOfDelta = fact.value.carrier === shape.events?.delta;
    return (
      isOfDelta === (event === "delta") && (role === "read" || role === "written" || (isOfDelta && role === "input"))
    );
  });
  for (const { path: whole, steps, fact } of fields) {
    steps.forEach(({ optional, nullable }, index) => {
      const path = whole
        .split(".")
        .slice(0, index + 1)
        .join(".");
      const reads = holder.reads.filter((read) => read.path === path);
      // Code that asks with `.get(key)` expects the key to be missing at times.
      const mayLackIt =
        reads.some(({ style }) => style === "get") || (exchange.requests.length > 0 && exchange.hasOwnAddress);
      const omission = path === shape.omitted?.field && mayLackIt ? shape.omission : undefined;
      if (!(optional || nullable || omission) || reads.length === 0 || gaps.has(path)) return;
      const isDict = isPlainData || (reads.some(({ style }) => style !== "attribute") && !holder.isDumped);
      const isNull = isPython ? !isDict : nullable && !optional;
      // Raw JSON has a number where the type allows null, and a provider's own field is optional for other servers' sake.
      const isRawCount = isPython && isDict && nullable && index === steps.length - 1;
      const isDialect =
        shape.surface !== undefined && shape.surface.id !== shape.surface.format && !path.includes("details");
      if (isRawCount || (isDialect && !shape.isClosed)) return;
      gaps.set(path, { path, value: isNull ? null : undefined, reads, fact: omission ?? fact });
    });
  }
  return [...gaps.values()];
}
