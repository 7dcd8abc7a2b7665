// A script that tries an agent on one question of its own and exits, beside a product that is elsewhere.
import { argumentsOf } from "../../flow/requests.js";
import { mayRepeat } from "../../flow/repetition.js";
import type { Expr } from "../../ir/nodes.js";
import type { Facts } from "../../program/facts.js";
import { isLibraryValue } from "../../program/origin.js";

/** A longer text is a job's instructions, and no trial. */
const QUESTION_LENGTH = 200;

/** `agent.invoke({"messages": [HumanMessage("What is 4 + 6?")]})`, once in a process. */
export function asksFixedQuestion(facts: Facts, run: Expr): boolean {
  const given = run.kind === "call" ? argumentsOf(run) : [];
  return given.length > 0 && given.every((it) => isFixed(facts, it)) && !mayRepeat(facts, run);
}

function isFixed(facts: Facts, node: Expr): boolean {
  const areFixed = (parts: readonly Expr[]): boolean => parts.every((it) => isFixed(facts, it));
  switch (node.kind) {
    case "literal":
      return node.end - node.start <= QUESTION_LENGTH;
    case "list":
      return node.items.length > 0 && node.items.every((it) => it.kind !== "spread" && isFixed(facts, it));
    case "object":
      return node.entries.length > 0 && areFixed(node.entries.map(({ value }) => value));
    case "call": {
      const isMessage = facts.origins(node.callee).some((it) => isLibraryValue(it) && it.api.endsWith("Message"));
      return isMessage && areFixed(argumentsOf(node));
    }
    case "name": {
      const [only, ...others] = facts.symbols.variableOf(node)?.definitions ?? [];
      const value = only?.kind === "value" && only.steps.length === 0 && others.length === 0 ? only.value : undefined;
      return value?.kind === "literal" && isFixed(facts, value);
    }
    default:
      return false;
  }
}
