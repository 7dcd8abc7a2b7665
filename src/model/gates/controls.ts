// Runs the function around some switches, and gives the conditions under which they let a marker through.
import type { Context } from "../collector.js";
import { type Invocation, invocationFinder } from "../prompts/invocations.js";
import type { Span } from "../../files/source.js";
import { contains } from "../../flow/control.js";
import { calleeName } from "../../ir/access.js";
import type { Expr } from "../../ir/nodes.js";
import { type Entry, runEntry } from "../../machine/entries.js";
import { callsAbove } from "../../machine/frames.js";
import { Machine, World } from "../../machine/machine.js";
import { compare, not } from "../../machine/operators.js";
import type { Condition, Frame, Moment, Path, Value } from "../../machine/values.js";
import { choice, constant, FALSE, stringOf, TRUE } from "../../machine/values.js";
import type { Circuit, Switch } from "./switches.js";

/** One way in which a switch is thrown: these conditions hold and the value is truthy. */
export interface Way {
  readonly by: Switch;
  readonly conditions: readonly Condition[];
  readonly value: Value;
  /** The calls through which the run got to the switch. */
  readonly calls: readonly Span[];
  /** Conditions that choose whether this code serves a model at all, such as a validation. */
  readonly reach: readonly Condition[];
}

/** Caching is off where no way sets it, or where one removes it. The ways of one control all do the one or the other. */
export type Control = readonly Way[];

export interface SwitchRun {
  readonly m: Machine;
  readonly ways: readonly Way[];
  /** The ways in which a marker asks for more than the default TTL. */
  readonly longTtl: readonly Way[];
  readonly requests: () => readonly Invocation[];
}

export function runSwitches(context: Context, entry: Entry, circuit: Circuit): SwitchRun {
  const callees = new Set(
    circuit.flatMap(({ node, callee }) => (callee && node.kind === "call" ? calleeName(node) : [])),
  );
  const probes = new Map<Expr, { moment: Moment; value: Value }[]>(circuit.map(({ node }) => [node, []]));
  const m: Machine = new Machine(new World(context.program), {
    follows: (name) => callees.has(name),
    wants: () => false,
    watches: () => false,
    describes: (api) => context.libraries.describes(api),
    holdsSite: (span) => circuit.some(({ node }) => contains(span, node)),
    probe: (node, value) => probes.get(node)?.push({ moment: m.now(node), value }),
  });
  runEntry(m, entry);
  const inner = [...probes].flatMap(([, seen]) => seen.map(({ moment }) => moment.frame));
  const ways = circuit.flatMap((by): Way[] => {
    const calls =
      by.node.kind === "call" && by.needs === undefined
        ? m.events.calls.filter(({ node }) => node === by.node)
        : undefined;
    // A call stands for the switches inside it where the run did not get to them.
    const seen = calls
      ?.filter(({ moment }) => !inner.some((frame) => isCalledAt(frame, moment)))
      .map(({ moment }) => ({ moment, value: TRUE }));
    return (seen ?? probes.get(by.node) ?? []).map(({ moment, value }) => {
      const steps = stepsOf(moment.path);
      const conditions = by.isRelayed ? [] : steps.filter(({ asserted }) => !asserted);
      const truth = by.needs === undefined ? TRUE : by.needs ? value : not(m, value, moment.at);
      return {
        by,
        conditions,
        value: truth,
        calls: callsAbove(moment.frame),
        reach: steps.filter((step) => !conditions.includes(step)),
      };
    });
  });
  return { m, ways, longTtl: longTtlWays(m, ways), requests: invocationFinder(m, context) };
}

function isCalledAt(frame: Frame | undefined, call: Moment): boolean {
  return (
    frame !== undefined && ((frame.site === call.at && frame.parent === call.frame) || isCalledAt(frame.parent, call))
  );
}

/** `{ type: "ephemeral", ttl }`. What every such marker must pass is not about the TTL. */
function longTtlWays(m: Machine, ways: readonly Way[]): Way[] {
  const [by] = ways.map((way) => way.by).filter(({ reader, removes }) => !reader && !removes);
  const markers = m.events.objects.filter(({ fields }) =>
    ["ephemeral", "default"].includes(stringOf(fields.get("type")) ?? ""),
  );
  const isShared = (step: Condition): boolean =>
    markers.every(({ made }) =>
      stepsOf(made.path).some(({ test, holds }) => test === step.test && holds === step.holds),
    );
  return markers.flatMap(({ fields, made }): Way[] => {
    const ttl = fields.get("ttl");
    if (!ttl || !by) return [];
    const isLong = choice(ttl, not(m, compare(m, "==", ttl, constant("5m"), made.at), made.at), FALSE);
    const steps = stepsOf(made.path);
    const conditions = steps.filter((step) => !step.asserted && !isShared(step));
    return [{ by, conditions, value: isLong, calls: [], reach: steps.filter((step) => !conditions.includes(step)) }];
  });
}

function stepsOf(path: Path | undefined): Path[] {
  const steps: Path[] = [];
  for (let step = path; step; step = step.parent) steps.unshift(step);
  return steps;
}
