import type { Evaluator } from "../../machine/concrete.js";
import type { Machine } from "../../machine/machine.js";
import type { Invocation } from "../prompts/invocations.js";
import type { ModelTests } from "./model-tests.js";

/** Tells the ids that the code does not know and replaces with its default, so that no request goes to their model. */
export function fallbackFilter(
  m: Machine,
  { tests }: ModelTests,
  request: Invocation | undefined,
  stranger: Evaluator,
): (id: string, evaluator: Evaluator) => boolean {
  if (tests.length === 0) return () => false;
  const model = request?.model;
  const sent = model && stranger.value(model);
  if (model && typeof sent === "string")
    return (id, evaluator) => !sent.includes(id) && evaluator.value(model) === sent;
  // With no request in sight, an id that has no row in the project's table may have been replaced.
  const hasTable = tests.some(({ term: { op, args } }) => op === "in" && args[1] && m.peek(args[1]).kind === "object");
  if (!hasTable) return () => false;
  return (_, evaluator) => tests.every(({ term }) => evaluator.truth(term) === stranger.truth(term));
}
