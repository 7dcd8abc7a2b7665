// What the whole program's flow adds to a request as runs saw it.
import { Exchange } from "../../flow/exchange.js";
import type { Trail } from "../../flow/forward/trails.js";
import { unsetOptionAround } from "../../flow/unset-options.js";
import { writtenName } from "../../ir/access.js";
import type { Expr } from "../../ir/nodes.js";
import type { Call } from "../../program/symbol-table.js";
import type { Context } from "../collector.js";
import { isFrom } from "./fragments.js";
import { type Change, isMarked, needsMarkers, type Request } from "./request.js";

export function withFlowFacts(request: Request, trails: readonly Trail[], context: Context): Request {
  if (!request.parts.some(({ change }) => change)) return request;
  const parts = request.parts.map((part) =>
    part.change && part.rate !== "day" ? { ...part, change: reviewed(part.change, trails, context) } : part,
  );
  return withFarMarker(withAdapters({ ...request, parts }, context), context);
}

/** A call that a run could not follow is no doubt where flow went through it. A branch that no caller selects is one. */
function reviewed(change: Change, trails: readonly Trail[], { program }: Context): Change {
  const own = change.doubts.length > 0 ? trails.filter((trail) => isFrom(trail, change)) : [];
  const passed = new Set<object>(own.flatMap(({ passedAsText }) => passedAsText));
  const doubts = change.doubts.filter(({ at, definition }) => !definition || !passed.has(at));
  const option = doubts.length === 0 ? unsetOptionAround(program.facts, change.source) : undefined;
  if (option) {
    const text = `this runs only where \`${writtenName(option)}\` is given, and no caller gives it`;
    doubts.push({ link: "liveness", strength: "assumed", at: option, text });
  }
  return { ...change, doubts };
}

/** Options in one provider's format that go to an interface with several adapters may reach any provider. */
function withAdapters(request: Request, { program: { facts } }: Context): Request {
  const taker = request.kind === "body" ? facts.symbols.parentOf(request.at as Expr) : undefined;
  const isAdapted = taker?.kind === "call" && needsMarkers(request.target) && facts.targetsOf(taker).length > 1;
  return isAdapted ? { ...request, target: { ...request.target, hasOtherPlatforms: true } } : request;
}

/** A run does not see a marker that code beyond its reach adds. Flow is asked only where a change makes that matter. */
function withFarMarker(request: Request, { program, libraries }: Context): Request {
  const { kind, at, parts, target } = request;
  const changes = parts.some(({ change, section, rate }) => change && section !== "messages" && rate !== "day");
  if (kind !== "call" || isMarked(request) || !changes || !needsMarkers(target)) return request;
  return { ...request, farMarker: new Exchange(program.facts, libraries, undefined, [at as Call]).marker };
}
