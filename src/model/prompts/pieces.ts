import type { Span } from "../../files/source.js";
import type { Loop, Term, Value } from "../../machine/values.js";
import type { Disorder } from "./disorder.js";
import type { Origin } from "./origins.js";
import type { Part } from "./request.js";

/** A part of a prompt while it is being laid out, before its place and rate are known. */
export interface Piece extends Pick<Part, "kind" | "text" | "tokens" | "isOptional" | "isRepeated" | "opens"> {
  /** Pieces with the same node are the same piece, reached by different branches. */
  readonly node: object;
  readonly at: Span | undefined;
  readonly role?: string;
  readonly block?: Value;
  readonly message?: Value;
  readonly origin?: Origin;
  readonly disorder?: Disorder;
  /** The entry point's parameter that it comes from. */
  readonly param?: Term;
  /** It is unknown only because a budget ran out. */
  readonly isCutShort?: boolean;
  /** For history: the loop that appends it. Without one, it was there before the run. */
  readonly grownBy?: Loop;
  /** For a change in the smaller arm of a choice: the fixed tokens that follow it there, which no piece counts. */
  readonly tokensInArm?: number;
  /** The texts that it was joined into, innermost first. */
  readonly through: readonly Span[];
}

export const MOST_PIECES = 250;

/** Past the limit, each stretch of text between two changes or markers becomes one piece with the size of them all. */
export function condensed(all: readonly Piece[]): readonly Piece[] {
  const pieces = all.length > MOST_PIECES ? withoutEchoes(all) : all;
  if (pieces.length <= MOST_PIECES) return pieces;
  const kept = pieces.slice(0, MOST_PIECES / 2);
  for (const each of pieces.slice(kept.length)) {
    const last = kept.at(-1);
    if (each.kind === "text" && last?.kind === "text" && last.block === each.block)
      kept[kept.length - 1] = { ...last, tokens: last.tokens + each.tokens };
    else if (each.kind !== "value" || each.origin) kept.push(each);
  }
  return kept.slice(0, MOST_PIECES);
}

export function piece(
  kind: Piece["kind"],
  node: object,
  at: Span | undefined,
  text: string,
  more: Partial<Piece> = {},
): Piece {
  return { kind, node, at, text, tokens: 0, isOptional: false, isRepeated: false, through: [], ...more };
}

/** About four characters of English make a token, and about one of most other scripts. */
export function tokensIn(text: string): number {
  return text.length / 4 + ((Buffer.byteLength(text) - text.length) * 3) / 8;
}

export function optional(pieces: readonly Piece[]): Piece[] {
  return pieces.map((each) => (each.isOptional ? each : { ...each, isOptional: true }));
}

/** Lays the arms of a choice over each other. Only the larger arm's own text counts toward the size. */
export function either(one: readonly Piece[], other: readonly Piece[]): readonly Piece[] {
  if (one.length === 0 || other.length === 0) return optional([...one, ...other]);
  const [inOne, inOther] = [new Set(one.map(({ node }) => node)), new Set(other.map(({ node }) => node))];
  const own = (pieces: readonly Piece[], shared: ReadonlySet<object>): number =>
    pieces.reduce((sum, { node, tokens }) => (shared.has(node) ? sum : sum + tokens), 0);
  const [large, small, inLarge, inSmall] =
    own(one, inOther) >= own(other, inOne) ? [one, other, inOne, inOther] : [other, one, inOther, inOne];
  const merged: Piece[] = [];
  let next = 0;
  const takeSmall = (until: number): void => {
    for (const each of small.slice(next, until)) {
      next++;
      if (inLarge.has(each.node)) continue;
      const behind = each.origin || each.disorder ? own(small.slice(next), inLarge) : 0;
      merged.push({ ...each, isOptional: true, tokens: 0, tokensInArm: behind + (each.tokensInArm ?? 0) });
    }
  };
  for (const each of large) {
    if (inSmall.has(each.node)) takeSmall(small.findIndex(({ node }) => node === each.node));
    merged.push(inSmall.has(each.node) || each.isOptional ? each : { ...each, isOptional: true });
  }
  takeSmall(small.length);
  return condensed(merged);
}

/** Branches that put the same thing in a list leave it there twice; it is sent once. */
export function withoutEchoes(pieces: readonly Piece[]): Piece[] {
  const seen = new Set<object>();
  return pieces.filter(({ node, isOptional }) => !(isOptional && seen.has(node)) && seen.add(node));
}
