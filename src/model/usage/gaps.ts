// The cache counters, and the objects around them, that a provider may leave out or set to null.
import type { Fact } from "../../capabilities/types.js";
import type { Doubt } from "../../findings/finding.js";
import type { Knowledge, Reading } from "./readings.js";
import type { Read } from "./summary.js";

export interface Gap {
  readonly path: string;
  /** What a read then gives: undefined where the key is absent. */
  readonly value: null | undefined;
  readonly reads: readonly Read[];
  readonly fact: Fact<unknown>;
  readonly doubts: readonly Doubt[];
}

/** Outer objects come before what is in them. */
export function gapsIn({ facts }: Knowledge, reading: Reading): Gap[] {
  const { shape, holder, event, at, exchange } = reading;
  const isPython = at.file.language === "python";
  // The project's own type for the response has the last word on what is optional.
  const source = holder.root && "kind" in holder.root ? { ...holder.root, steps: holder.steps } : undefined;
  if (source && facts.origins(source).some(({ kind }) => kind === "record" || kind === "instance")) return [];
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
      const omission =
        path === shape.omitted?.field && exchange.requests.length > 0 && exchange.hasOwnAddress
          ? shape.omission
          : undefined;
      if (!(optional || nullable || omission) || reads.length === 0 || gaps.has(path)) return;
      const isDict =
        shape.isPlainData === true || (reads.some(({ style }) => style !== "attribute") && !holder.isDumped);
      const isNull = isPython ? nullable || !isDict : nullable && !optional;
      const text = "the documented type allows it to be missing, but a response may always have it";
      // A provider's own field is optional because other servers of its format lack it.
      const isDialect =
        shape.surface !== undefined && shape.surface.id !== shape.surface.format && !path.includes("details");
      const isRare = (isPython && isNull && isDict) || (isDialect && !shape.isClosed);
      const doubts: Doubt[] = isRare ? [{ link: "source", strength: "assumed", at, text }] : [];
      gaps.set(path, { path, value: isNull ? null : undefined, reads, fact: omission ?? fact, doubts });
    });
  }
  return [...gaps.values()];
}
