import { type Answers, sameItems } from "./answers.js";
import { type Code, Facts } from "./facts.js";
import { memo } from "./memo.js";
import type { Routine } from "./outline.js";
import type { Search } from "./symbols.js";

export interface Questions extends Omit<Code, "methodsNamed" | "filesToSearch"> {
  routinesNamed(name: string): readonly Routine[];
  /** Whether a file's text matches a regular expression that holds this word. */
  matches(path: string, word: string, pattern: RegExp, reach: number): boolean;
}

/** Enough for a class's list of bases. */
const REACH = 600;

/** Whether an answer still holds, now that these sources have been edited. */
type Test = (edited: readonly string[]) => boolean;

/** The facts, which last until an edit changes an answer that they were given. */
export class KeptFacts {
  readonly current: (key: void) => Facts;
  private known: { readonly facts: Facts; readonly basis: Test[] } | undefined;

  constructor(
    answers: Answers,
    private readonly code: Questions,
  ) {
    this.current = answers.input<void, Facts>(() => (this.known ??= this.start()).facts);
  }

  forget(): void {
    this.known = undefined;
  }

  /** To be called first in each revision. */
  refresh(edited: readonly string[]): void {
    if (this.known?.basis.some((holds) => !holds(edited))) this.forget();
  }

  private start(): NonNullable<KeptFacts["known"]> {
    const { code } = this;
    const basis: Test[] = [];
    const kept = <Value>(ask: (key: string) => Value, same: (old: Value, fresh: Value) => boolean = Object.is) => {
      const given = new Map<string, Value>();
      return (key: string): Value =>
        memo(given, key, () => {
          const answer = ask(key);
          basis.push(() => same(answer, ask(key)));
          return answer;
        });
    };
    const [module, routinesNamed] = [kept(code.module), kept(code.routinesNamed)];
    const filesToSearch = ({ word, pattern, reach = REACH, among, mayFindIn }: Search): readonly string[] => {
      const compiled = pattern === undefined ? undefined : new RegExp(pattern);
      const fits = (path: string): boolean => among(path) && (!compiled || code.matches(path, word, compiled, reach));
      const picked = code.filesMentioning(word).filter(fits);
      const isSettled = (path: string): boolean => {
        if (picked.includes(path) === (code.filesMentioning(word).includes(path) && fits(path))) return true;
        const parsed = mayFindIn && module(path);
        return parsed !== undefined && !mayFindIn!(parsed);
      };
      basis.push((edited) => edited.every(isSettled));
      return picked;
    };
    const facts = new Facts({
      ...code,
      read: kept(code.read),
      module,
      filesMentioning: kept(code.filesMentioning, sameItems),
      filesToSearch,
      methodsNamed: (name) => routinesNamed(name).flatMap(({ fn, method }) => (method ? [fn] : [])),
    });
    return { facts, basis };
  }
}
