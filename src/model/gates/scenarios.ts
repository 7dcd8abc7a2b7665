import { excludes } from "../../machine/conditions.js";
import type { Machine } from "../../machine/machine.js";
import type { Term, Value } from "../../machine/values.js";
import { isOp, stringOf } from "../../machine/values.js";
import type { Control } from "./controls.js";
import type { ModelTests } from "./model-tests.js";
import type { Names } from "./names.js";

const NODES = 400;
const MOST_SETTINGS = 7;
const MOST_SUPPOSED = 3;

/** Outcomes supposed for some tests of the user's settings, such as "no override" or "the provider is not Anthropic". */
export type Scenario = ReadonlyMap<Value, boolean>;

export const NO_SCENARIO: Scenario = new Map();

/** The tests of options and of the provider that can turn caching on beside the model's name. */
export function settingsIn(m: Machine, control: Control, tests: ModelTests, names: Names): Term[] {
  const seen = new Set(control.flatMap(({ conditions, value }) => [...conditions.map(({ test }) => test), value]));
  const found = new Set<Term>();
  for (const given of seen) {
    const value = m.peek(given);
    const parts =
      value.kind === "choice" ? [value.test, value.then, value.otherwise] : isOp(value, "not") && value.args;
    if (parts) for (const part of seen.size < NODES ? parts : []) seen.add(part);
    else if (value.kind === "term" && !tests.bearsOn(value) && names.saysSetting(wordingOf(m, value))) found.add(value);
  }
  return [...found].slice(0, MOST_SETTINGS);
}

/** The names and strings in a test. */
function wordingOf(m: Machine, value: Value, depth = 3): string {
  if (value.kind !== "term") return stringOf(value) ?? "";
  const inner = depth > 0 ? value.args.map((arg) => wordingOf(m, arg, depth - 1)) : [];
  return [value.key, ...inner].join(" ");
}

/** The ways to suppose a few of the settings, the smallest first. */
export function* scenariosOf(settings: readonly Term[]): Generator<Scenario> {
  let round = [{ scenario: NO_SCENARIO, from: 0 }];
  for (let size = 1; size <= MOST_SUPPOSED; size++) {
    round = round.flatMap(({ scenario, from }) =>
      settings.slice(from).flatMap((setting, offset) => {
        const isRuledOut = [...scenario].some(([test, holds]) => holds && excludes(test, setting));
        return (isRuledOut ? [false] : [false, true]).map((holds) => ({
          scenario: new Map([...scenario, [setting, holds]]),
          from: from + offset + 1,
        }));
      }),
    );
    yield* round.map(({ scenario }) => scenario);
  }
}
