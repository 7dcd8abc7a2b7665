import { contains } from "../../../flow/control.js";
import type { Expr } from "../../../ir/nodes.js";
import { leaves } from "../../../machine/cases.js";
import type { Value } from "../../../machine/values.js";
import type { Program } from "../../../program/program.js";
import { destinationOf } from "../destinations.js";
import type { RunMarkers } from "../run-markers.js";
import type { MarkerLoss } from "../sites.js";

/** A helper returns a marked copy, and its caller sends the original. */
export function discardLosses({ m, run, markers, context }: RunMarkers): MarkerLoss[] {
  const unsent = markers.filter(({ request, route }) => !request && route.length > 0);
  return (unsent.length > 0 ? m.events.calls : []).flatMap(
    ({ entered: [callee], moment, result, args, node }): MarkerLoss[] => {
      const { fn } = moment.frame;
      if (!callee || !fn) return [];
      const results = new Set<Value>(leaves(m, m.peek(result), 8));
      const own = unsent.filter(({ route }) => route.some(({ parent }) => results.has(parent)));
      const [first] = own;
      // A helper that also changes its argument needs no one to take its result.
      const isCopy = own.every(({ holder, route }) =>
        [holder, ...route.map(({ parent }) => parent)].every(
          (node) => node.kind !== "term" && node.made.time > moment.time && !args.includes(node),
        ),
      );
      if (!first || !isCopy || !node || !isUnused(context.program, node)) return [];
      const request = run.invocations().find((each) => each.moment.time > moment.time && contains(fn, each.moment.at));
      const destination = request && destinationOf(context, first.key, first.at, request);
      if (!destination || markers.some((each) => each.request === request && each.at.start === first.at.start))
        return [];
      const steps = [
        { at: first.at, label: "only a copy is marked" },
        { at: request.moment.at, label: "sent without it" },
      ];
      return [{ kind: "unused", key: first.key, at: moment.at, steps, destination, doubts: [] }];
    },
  );
}

/** Whether a call stands as a statement, or its result goes into a variable that nothing reads. */
function isUnused(program: Program, call: Expr): boolean {
  return program.rememberAt(call, "unused", () => {
    const { symbols } = program.facts;
    const outer = symbols.parentOf(call);
    const parent = outer?.kind === "await" ? symbols.parentOf(outer) : outer;
    if (parent?.kind !== "declare" && parent?.kind !== "assign") return parent?.kind === "expr";
    const { target } = parent;
    return target.kind === "name" && symbols.variableOf(target)?.uses.every((use) => use === target) === true;
  });
}
