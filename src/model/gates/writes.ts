// The places in production code that set a marker, and those that take one off.
import type { Libraries } from "../../capabilities/libraries.js";
import type { Span } from "../../files/source.js";
import { loadFrameworks } from "../../capabilities/frameworks.js";
import { guardsOf } from "../../flow/control.js";
import { calleeName, fieldAccess } from "../../ir/access.js";
import type { Expr } from "../../ir/nodes.js";
import type { Facts } from "../../program/facts.js";
import type { Program } from "../../program/program.js";
import { type SymbolTable, symbolTableOf } from "../../program/symbol-table.js";
import { removesMarkers, spellsMarker } from "../markers/detection.js";

export interface MarkerWrite {
  readonly name: string;
  /** The key with its value, or the call. */
  readonly at: Span;
  /** What is evaluated where the marker is set or removed. */
  readonly value: Expr;
  readonly removes: boolean;
}

/** The keys, options and helpers by which a request asks for caching. */
export function markerNames({ markers }: Libraries): Set<string> {
  return new Set([...markers, ...loadFrameworks().otherMarkers]);
}

/** The production modules that spell a word. */
export function tablesWith(program: Program, word: string): SymbolTable[] {
  return program.filesMentioning(word).flatMap((path) => {
    const module = program.facts.auxiliary.has(path) ? undefined : program.module(path);
    return module ? [symbolTableOf(module)] : [];
  });
}

export function markerWrites(program: Program, names: ReadonlySet<string>): MarkerWrite[] {
  const { facts } = program;
  return [...names].flatMap((name) =>
    tablesWith(program, name).flatMap((table) => {
      const mentions = [
        ...(table.strings.get(name) ?? []).flatMap((key) => [key, ...facts.contents.aliasesOf(key)]),
        ...(table.reads.get(name) ?? []).map(({ at }) => at).filter(({ kind }) => kind === "member"),
        ...(table.stores.get(name) ?? []).map(({ at }) => at as Expr).filter(({ kind }) => kind === "member"),
        ...(table.topLevel.get(name)?.uses ?? []),
      ];
      return mentions.flatMap((mention): MarkerWrite[] => {
        const write = writeBy(facts, mention);
        const isOff = write?.value.kind === "literal" && !write.value.value;
        if (write && !isOff)
          return isCopy(facts, write.value, names) || isRenewal(facts, write.value)
            ? []
            : [{ ...write, name, removes: false }];
        const fn = facts.symbols.functionAt(mention);
        const value = mention.kind === "member" ? mention.object : mention;
        return fn && removesMarkers(fn) ? [{ name, at: mention, value, removes: true }] : [];
      });
    }),
  );
}

/** `{ cache_control: value }`, `block["cache_control"] = value`, `block.setdefault("cache_control", value)`, `CachePoint()` */
function writeBy({ symbols }: Facts, mention: Expr): Pick<MarkerWrite, "at" | "value"> | undefined {
  const parent = symbols.parentOf(mention);
  if (parent?.kind === "entry") return parent.key === mention ? { at: parent, value: parent.value } : undefined;
  if (parent?.kind === "call") {
    if (parent.callee === mention) return { at: parent, value: parent };
    const value = /^set/.test(calleeName(parent)) ? parent.args[parent.args.indexOf(mention) + 1] : undefined;
    return value && value.kind !== "spread" ? { at: parent, value } : undefined;
  }
  const target = parent?.kind === "index" && parent.index === mention ? parent : mention;
  const store = symbols.parentOf(target);
  return store?.kind === "assign" && store.target === target ? { at: store, value: store.value } : undefined;
}

/** `cache_control: part.cache_control` passes on somebody else's decision. */
function isCopy(facts: Facts, value: Expr, names: ReadonlySet<string>): boolean {
  if (value.kind === "cast") return isCopy(facts, value.value, names);
  const access = fieldAccess(value);
  return access !== undefined && names.has(access.name) && !facts.contents.selfOf(access.object);
}

/** `if "cache_control" in message: block["cache_control"] = ...` only moves a marker. */
function isRenewal({ symbols }: Facts, value: Expr): boolean {
  return guardsOf(symbols, value).some(
    ({ test, holds }) => holds && test.kind === "binary" && test.op === "in" && spellsMarker(test.left),
  );
}
