import { createRequire } from "node:module";
import type { RE2JS } from "re2js";

export interface Expression {
  readonly pattern: string;
  readonly flags: string;
}

export type Anchor = "find" | "lookingAt" | "matches";

export interface Match {
  readonly start: number;
  /** The whole match, then each group. */
  readonly groups: readonly (string | null)[];
}

/** The most ways that a backtracking engine may have to try. */
const MOST_TRIES = 100_000;
const TOKENS = /\\.|\[(?:\\.|[^\]\\])*\]|\((?:\?(?:<?[=!]|P?<\w+>|:))?|(?:[*+?]|\{\d*,?\d*\})\??|[^]/g;

const compiled = new Map<string, RE2JS | undefined>();

/** Scanned patterns run on an engine that takes linear time, where it can express them. */
export function compile({ pattern, flags }: Expression): RE2JS | undefined {
  const key = `${flags}/${pattern}`;
  if (!compiled.has(key)) {
    const engine = (createRequire(import.meta.url)("re2js") as { RE2JS: typeof RE2JS }).RE2JS;
    try {
      compiled.set(
        key,
        engine.compile(engine.translateRegExp(pattern), flags.includes("i") ? engine.CASE_INSENSITIVE : 0),
      );
    } catch {
      compiled.set(key, undefined);
    }
  }
  return compiled.get(key);
}

/** The first match, or null for none. Undefined where the pattern cannot be run safely. */
export function firstMatch(expression: Expression, subject: string, anchor: Anchor): Match | null | undefined {
  const matcher = compile(expression)?.matcher(subject);
  if (!matcher) return backtrack(expression, subject, anchor);
  if (!matcher[anchor]()) return null;
  const groups = Array.from({ length: matcher.groupCount() + 1 }, (_, group) => matcher.group(group));
  return { start: matcher.start(), groups };
}

/** The name of each capturing group in order, empty where it has none. */
export function groupNames({ pattern }: Expression): string[] {
  const openers = (pattern.match(TOKENS) ?? []).filter((token) => /^\((\?P?<\w+>)?$/.test(token));
  return openers.map((token) => /<(\w+)>/.exec(token)?.[1] ?? "");
}

/** Look-around needs backtracking, which is safe only where the pattern's shape bounds it. */
function backtrack({ pattern, flags }: Expression, subject: string, anchor: Anchor): Match | null | undefined {
  if (!/\(\?<?[=!]/.test(pattern) || triesFor(pattern, subject.length + 1) > MOST_TRIES) return undefined;
  const source = `${anchor === "find" ? "" : "^"}(?:${pattern.replaceAll("(?P<", "(?<")})${anchor === "matches" ? "$" : ""}`;
  try {
    const found = new RegExp(source, flags.includes("i") ? "i" : "").exec(subject);
    return found && { start: found.index, groups: Array.from(found, (group: string | undefined) => group ?? null) };
  } catch {
    return undefined;
  }
}

/** An upper bound for one starting point: choices in a row multiply, and alternatives add up. */
function triesFor(pattern: string, length: number): number {
  const open = [{ earlier: 0, current: 1 }];
  let last = "";
  for (const token of pattern.match(TOKENS) ?? []) {
    const group = open.at(-1);
    // Back-references, and the escapes that Python and JavaScript read differently.
    if (!group || /^\\[1-9kAZzp]/.test(token)) return Infinity;
    if (token.startsWith("(")) open.push({ earlier: 0, current: 1 });
    else if (token === "|") Object.assign(group, { earlier: group.earlier + group.current, current: 1 });
    else if (token === ")") {
      open.pop();
      const outer = open.at(-1);
      if (outer) outer.current *= group.earlier + group.current;
    } else if (token.startsWith("?")) group.current *= 2;
    else if (/^([*+]|\{.)/.test(token)) group.current *= last === ")" ? Infinity : /^\{\d+\}/.test(token) ? 1 : length;
    last = token;
  }
  const [whole] = open;
  return whole && open.length === 1
    ? (whole.earlier + whole.current) * pattern.length * Math.ceil(length / 100)
    : Infinity;
}
