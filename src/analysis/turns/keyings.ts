import { turnConventions } from "../../capabilities/turns.js";
import type { Span } from "../../files/source.js";
import type { FunctionDef } from "../../ir/nodes.js";
import type { Run } from "../collector.js";
import { leaves } from "../../machine/cases.js";
import type { Machine } from "../../machine/machine.js";
import type { Term, Value } from "../../machine/values.js";
import { isOp } from "../../machine/values.js";
import type { Keying, MissingKey, Outlet } from "./conversation.js";
import { isHistory } from "./lineage.js";
import type { Send } from "./send.js";
import { isSamePlace } from "./stakes.js";
import type { Written } from "./written-keys.js";

const CONVERSATION_ID = /(session|conversation|thread|chat|task)_?id$|cache_?key$/i;
/** Functions that read this many like-named fields of like-named parameters are given the same options. */
const SHARED_READS = 2;

/** The requests of a run that have the conversation's id as their key, or visibly have no key. */
export function keyingsIn({ m, fn }: Run, sends: readonly Send[], written: readonly Written[]): Keying[] {
  if (!fn) return [];
  const takesKey = ({ target }: Outlet): boolean =>
    target?.surface?.directives.some(({ kind }) => kind === "key") ?? true;
  const requests = sends.filter(
    ({ invocation, outlet, history }) => invocation && takesKey(outlet) && isHistory(history),
  );
  const keying = (at: Span, format: string | undefined, outlet: Outlet | undefined, key: Keying["key"]): Keying[] =>
    format === undefined ? [] : [{ at, format, outlet, owner: ownerOf(m, fn), reads: readsOf(m, fn), key }];
  if (written.length === 0) {
    return requests.flatMap(({ invocation, outlet }) => {
      const [holder] = invocation?.options ?? [];
      const isOpen = invocation?.options.some(
        ({ rest, entries, fields }) => rest.length + entries.length > 0 || fields.has("extra_body"),
      );
      return holder && !isOpen ? keying(holder.made.at, outlet.target?.format, outlet, undefined) : [];
    });
  }
  return written.flatMap(({ name, directive, value, moment, holder, beside }) => {
    const source = directive.includes("-") ? undefined : idIn(m, fn, value);
    if (source === undefined || holder.kind !== "object") return [];
    const outlet = requests[0]?.outlet;
    const format =
      outlet?.target?.format ?? (beside && (holder.fields.has("input") ? "openai-responses" : "openai-chat"));
    return keying(holder.made.at, format, outlet, { name, at: moment.at, source });
  });
}

/** Where a key is read from, if that is named as the id of a conversation. */
function idIn(m: Machine, fn: FunctionDef, key: Value): string | undefined {
  const id = leaves(m, key, 4).find(
    (leaf): leaf is Term =>
      (isOp(leaf, "member") || isOp(leaf, "state") || isOp(leaf, "param")) && CONVERSATION_ID.test(leaf.key),
  );
  if (id?.op !== "param") return id && pathOf(id);
  // A parameter of another function has come through a field that the constructor sets.
  return id.fn === fn ? undefined : `self.${id.key}`;
}

function readsOf(m: Machine, fn: FunctionDef): string[] {
  return [...m.known.derived].flatMap(([base, terms]) =>
    isOp(base, "param") && base.fn === fn ? [...terms.values()].filter(({ op }) => op === "member").map(pathOf) : [],
  );
}

function ownerOf({ program }: Machine, fn: FunctionDef): Span | undefined {
  const module = program.module(fn.file.path);
  return module && program.routineAt(module, fn.start)?.owner;
}

function pathOf({ op, key, args: [base], receiver }: Term): string {
  const owner = op === "state" ? receiver : base;
  return `${owner?.kind === "term" ? owner.key : ""}.${key}`;
}

/** Siblings are methods of one class, or functions of one folder that are given the same options. */
export function missingKeysAmong(keyings: readonly Keying[]): MissingKey[] {
  const keyed = keyings.filter(({ key }) => key);
  return keyings.flatMap((request) => {
    if (keyed.some(({ at }) => isSamePlace(at, request.at))) return [];
    const sibling = keyed.find((other) => areSiblings(other, request))?.key;
    return sibling ? [{ request, sibling }] : [];
  });
}

function areSiblings({ outlet, format, at, owner, reads, key }: Keying, other: Keying): boolean {
  if (!key || format !== other.format) return false;
  const isOneClass = isSamePlace(owner, other.owner);
  if (key.source.startsWith("self.")) return isOneClass && outlet?.hasTools === other.outlet?.hasTools;
  const holder = key.source.slice(0, key.source.indexOf(".") + 1);
  const shared = reads.filter((each) => each.startsWith(holder) && other.reads.includes(each));
  const folderOf = ({ file }: Span): string => file.path.replace(/[^/]*$/, "");
  // Many vendors take the other formats, and not all of them take a key.
  const isAlike =
    isOneClass || (turnConventions().keyedFormats.includes(format) && folderOf(at) === folderOf(other.at));
  return isAlike && shared.length >= SHARED_READS;
}
