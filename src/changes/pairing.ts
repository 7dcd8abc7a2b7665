// Tells which finding or request of today is which of the base, although code has been edited, renamed or moved.
import { type Place, placeOf } from "../baseline/entry.js";
import type { Span } from "../files/source.js";
import type { Lex } from "../frontends/index.js";
import type { Program } from "../program/program.js";

/** The share of their words that two things in different functions must have in common to be one. */
const LEAST_LIKENESS = 0.6;
/** How much of a long line or call is compared. */
const MAX_CODE = 2000;

export interface Traits {
  /** Only things of one sort are paired. */
  readonly sort: string;
  readonly at: Span;
  /** Other code that belongs to it. */
  readonly related: readonly Span[];
  /** What else is known of it. */
  readonly text: string;
}

export interface Side<Item> {
  readonly items: readonly Item[];
  readonly program: Program;
  readonly lex: Lex;
}

interface Described<Item> extends Place {
  readonly item: Item;
  readonly sort: string;
  readonly words: ReadonlySet<string>;
}

/** Gives today's items their earlier selves, each at most once, the surest likenesses first. */
export function pair<Item>(base: Side<Item>, today: Side<Item>, traitsOf: (item: Item) => Traits): Map<Item, Item> {
  const describe = ({ items, program, lex }: Side<Item>): Set<Described<Item>> =>
    new Set(
      items.map((item) => {
        const traits = traitsOf(item);
        return { ...placeOf(traits.at, program, lex), item, sort: traits.sort, words: wordsOf(traits) };
      }),
    );
  const [earlier, later] = [describe(base), describe(today)];
  const pairs = new Map<Item, Item>();
  const pass = (fields: readonly (keyof Place)[], least: number): void => {
    const keyOf = (it: Described<Item>): string => [it.sort, ...fields.map((field) => it[field])].join("\0");
    const waiting = new Map<string, Described<Item>[]>();
    for (const then of earlier) waiting.set(keyOf(then), [...(waiting.get(keyOf(then)) ?? []), then]);
    const options = [...later]
      .flatMap((now) => (waiting.get(keyOf(now)) ?? []).map((then) => ({ now, then, score: likeness(now, then) })))
      .filter(({ score }) => score >= least)
      .sort((a, b) => b.score - a.score);
    for (const { now, then } of options) {
      if (!later.has(now) || !earlier.delete(then)) continue;
      later.delete(now);
      pairs.set(now.item, then.item);
    }
  };
  pass(["path", "scope", "hash", "context"], 0);
  pass(["path", "scope", "hash"], 0);
  // Moved as it was; edited in its place; moved or renamed, and edited too.
  pass(["hash"], LEAST_LIKENESS);
  pass(["path", "scope"], 0);
  pass(["scope"], LEAST_LIKENESS / 2);
  pass([], LEAST_LIKENESS);
  return pairs;
}

function wordsOf({ at, related, text }: Traits): Set<string> {
  const code = [at, ...related].map(({ file, start, end }) => {
    const lineStart = Math.max(file.text.lastIndexOf("\n", start) + 1, start - MAX_CODE / 10);
    return file.text.slice(lineStart, Math.min(end, lineStart + MAX_CODE));
  });
  return new Set(
    [text, ...code]
      .join(" ")
      .toLowerCase()
      .match(/[\p{L}\d]+/gu),
  );
}

function likeness({ words: one }: Described<unknown>, { words: other }: Described<unknown>): number {
  const shared = [...one].filter((word) => other.has(word)).length;
  return (2 * shared) / (one.size + other.size || 1);
}
