import type { Answers } from "./answers.js";
import { type Code, Facts } from "./facts.js";
import { memo } from "./memo.js";
import type { Routine } from "./outline.js";

export type Questions = Omit<Code, "methodsNamed"> & { routinesNamed(name: string): readonly Routine[] };

/** The facts, which last until an edit changes an answer that they were given. */
export class KeptFacts {
  readonly current: (key: void) => Facts;
  /** With a test for each of those answers. */
  private known: { readonly facts: Facts; readonly basis: Map<string, () => boolean> } | undefined;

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
  refresh(): void {
    if (this.known && ![...this.known.basis.values()].every((holds) => holds())) this.forget();
  }

  private start(): NonNullable<KeptFacts["known"]> {
    const { code } = this;
    const basis = new Map<string, () => boolean>();
    const kept = <Value>(kind: string, ask: (key: string) => Value): ((key: string) => Value) => {
      const given = new Map<string, Value>();
      return (key) =>
        memo(given, key, () => {
          const answer = ask(key);
          basis.set(`${kind} ${key}`, () => ask(key) === answer);
          return answer;
        });
    };
    const routinesNamed = kept("routines", code.routinesNamed);
    const matches = kept("match", (key) => code.matches(...(key.split("\0", 2) as [string, string])));
    const facts = new Facts({
      ...code,
      read: kept("file", code.read),
      matches: (path, pattern) => matches(`${path}\0${pattern}`),
      module: kept("module", code.module),
      filesMentioning: kept("word", code.filesMentioning),
      methodsNamed: (name) => routinesNamed(name).flatMap(({ fn, method }) => (method ? [fn] : [])),
    });
    return { facts, basis };
  }
}
