import { conventions } from "../../capabilities/directives.js";
import type { Span } from "../../files/source.js";
import type { Step } from "../../findings/finding.js";
import type { FunctionDef } from "../../ir/nodes.js";
import { leaves } from "../../machine/cases.js";
import type { Condition, Frame, Item, Loop, Value } from "../../machine/values.js";
import { isOp, loopsBetween, stringOf } from "../../machine/values.js";
import { isBudgeted } from "./budgets.js";
import type { Node } from "./containment.js";
import { originOf, withinPrompt } from "./containment.js";
import type { Count } from "./counts.js";
import { REMOVED, sending } from "./counts.js";
import { accessOf, findTerm, isComparison, isShapeTest, readsMarker } from "./conditions.js";
import { picksNewest, removesMarkers } from "./idioms.js";
import { isInside, lengthOf } from "./lengths.js";
import type { Marker } from "./placements.js";
import { isFragment, labelOf } from "./placements.js";
import { isSystem } from "./roles.js";
import type { Scene } from "./scene.js";
import { encloses } from "./sites.js";

/** How many of the things that an argument may be are looked at. */
const ARGUMENTS = 32;

/** A marker that is put into a history which outlives the request, at a place that moves on. */
export function pile(scene: Scene, marker: Marker): Count | undefined {
  const { m } = scene;
  if (marker.section === "tools" || isSystem(scene.m, marker) || readsMarker(m, marker.value)) return undefined;
  const kept =
    keptAcrossPasses(scene, marker) ??
    keptAcrossCalls(scene, marker) ??
    keptInField(scene, marker) ??
    keptInClosure(scene, marker);
  // A comparison on a count of the markers that are already there keeps a budget.
  const isBudget = ({ test }: Condition): boolean => isComparison(test) && readsMarker(m, test);
  const isRationed = ({ source }: Loop): boolean =>
    isOp(source, "slice") && source.args.slice(1).some((bound) => readsMarker(m, bound));
  if (!kept || scene.removes || marker.when.some(isBudget)) return undefined;
  if (loopsBetween(marker.moment.loop, undefined).some(isRationed)) return undefined;
  const removal = [marker.at, kept.at].flatMap(scene.neighbours).some(removesMarkers);
  return {
    kind: "pile",
    count: Infinity,
    at: marker.moment.at,
    steps: [kept, ...sending(marker)],
    parameter: kept.parameter,
    doubt: removal
      ? REMOVED
      : isBudgeted(scene, marker)
        ? "the count of those already there holds new ones back"
        : kept.doubt,
  };
}

type Kept = Step & { readonly parameter?: Span | undefined; readonly doubt?: string | undefined };

/** The marked object is new in the history, or is found by counting from the history's end. */
function movesOn({ run }: Scene, { moment }: Marker): boolean {
  for (let frame: Frame | undefined = moment.frame; frame; frame = frame.parent) {
    if (picksNewest(frame.fn?.body ?? run.module.body)) return true;
  }
  return false;
}

/** A test on the pass, such as `step == 0`, may place the marker just once. */
function isOnPass(value: Value, loop: Loop): boolean {
  if (value.kind === "choice")
    return isOp(value.test, "again") && value.test.loop === loop && value.otherwise.kind === "constant";
  if (value.kind !== "term" || value === loop.test) return false;
  if (value.op === "element") return value.loop === loop && isOp(value.args[0], "call");
  if (value.op === "position") return isInside(value.made, loop);
  return ["==", "<", "<=", "%", "+", "-"].includes(value.op) && value.args.some((arg) => isOnPass(arg, loop));
}

function keptAcrossPasses(scene: Scene, marker: Marker): Kept | undefined {
  const { m } = scene;
  const { request, route, moment, holder, isStore, when } = marker;
  const loop =
    request &&
    loopsBetween(moment.loop, undefined).findLast((each) => !each.unrolled && isInside(request.moment, each));
  if (!loop || (lengthOf(m, loop) ?? Infinity) <= 4) return undefined;
  const edges = withinPrompt(route);
  const nodes = new Set<Value>([holder, ...edges.map(({ parent }) => parent)]);
  const isOnRoute = ({ value }: Item): boolean =>
    leaves(m, value, 8).some((leaf) => {
      // A shallow copy of a message shares its content.
      const content = leaf.kind === "object" ? leaf.fields.get("content") : undefined;
      return nodes.has(leaf) || (content !== undefined && leaves(m, content, 4).some((each) => nodes.has(each)));
    });
  const grown = m.events.appends.filter(({ items }) => items.some(({ loops }) => loops.includes(loop)));
  const added =
    holder.kind === "object" && (isInside(holder.made, loop) || isFragment(holder))
      ? grown.find(({ items }) => items.some(isOnRoute))
      : undefined;
  const changed = isStore
    ? holder
    : edges.find((edge) => edge.kind === "field" && isInside(edge.moment, loop) && isOutside(edge.parent, loop))
        ?.parent;
  const moved =
    changed && isOutside(changed, loop) && movesOn(scene, marker)
      ? grown.find(({ target }) => nodes.has(target) || (target.kind === "list" && target.items.some(isOnRoute)))
      : undefined;
  const history = (added ?? moved)?.target;
  if (!history || m.events.deletes.some((cut) => cut.target === history && isInside(cut.moment, loop)))
    return undefined;
  const isSometimes = when.some(({ test }) => isOnPass(test, loop) || (added && findLength(test) === history));
  return {
    at: loop.at,
    label: "the history lives through every pass of this loop",
    doubt: isSometimes ? "only some passes place a marker" : undefined,
  };
}

/** What `x` or `len(x) == 0` asks about. */
function findLength(test: Value): Value {
  const [first] = test.kind === "term" && ["==", "<", "<=", "len"].includes(test.op) ? test.args : [];
  return first ? findLength(first) : test;
}

function isOutside(node: Node, loop: Loop): boolean {
  return !isInside(rootsOf(node).at(-1)?.made ?? node.made, loop);
}

/** A node, and what it was taken from in turn. A shallow copy shares only what it holds. */
function rootsOf(node: Node): Node[] {
  const chain = [node];
  if (isOp(node, "copy") || isOp(node, "slice")) return chain;
  for (let last = node; last.kind === "term";) {
    const parent = originOf(last)?.parent;
    if (!parent) break;
    chain.push((last = parent));
  }
  return chain;
}

function keptAcrossCalls(scene: Scene, marker: Marker): Kept | undefined {
  const { holder, route, moment } = marker;
  if (moment.frame.phase !== "call") return undefined;
  const edges = withinPrompt(route);
  const entry = edges.find(({ parent, kind }) => kind !== "same" && parent.kind === "term");
  const changed = holder.kind === "term" ? holder : entry?.parent;
  const chain = changed ? rootsOf(changed) : [];
  const history = chain.find((node) => isHistory(node) || isContinued(scene, marker, node));
  if (!history) return keptByCaller(scene, marker, chain);
  const isAdded = changed === history && typeof entry?.index === "number";
  const isMessage = edges.some(({ key }) => key === "content") || holder.kind === "term";
  if (!isMessage || !(isAdded || (changed !== history && movesOn(scene, marker)))) return undefined;
  const isGuarded =
    isAdded &&
    marker.when.some(
      ({ test, holds }) =>
        !(isOp(test, "~=") ? !holds && test.args[0] === history : holds && test === history) &&
        (!isShapeTest(scene.m, test) || findTerm(scene.m, test, (term) => term === history)),
    );
  const isCut = scene.m.events.deletes.some(({ target }) => target === history);
  return {
    at: history.made.at,
    label: "this history is kept between requests, and its objects are not copied",
    doubt: isGuarded ? "only some calls place a marker" : isCut ? "messages are taken out again" : undefined,
  };
}

/** The newest messages of an argument are marked in place. */
function keptByCaller(scene: Scene, marker: Marker, chain: readonly Node[]): Kept | undefined {
  const root = chain.at(-1);
  const isMessage = chain.length > 1 && withinPrompt(marker.route).some(({ key }) => key === "content");
  const isList = chain.at(-2)?.kind === "term" && !isOp(chain.at(-2), "member");
  if (!isOp(root, "param") || root.fn !== scene.run.fn || !isMessage || !isList || !movesOn(scene, marker))
    return undefined;
  return { at: root.made.at, label: "these messages are marked in place", parameter: root.made.at };
}

/** A history that is kept goes into a function that knows of markers. */
export interface Handover {
  readonly parameter: Span;
  readonly steps: readonly Step[];
}

/** A long caller gives a helper one of many lists, too many to follow each into it, or has no effort left to go there. */
export function handoversIn({ m }: Scene, isAware: (fn: FunctionDef) => boolean): Handover[] {
  const grown = new Set(m.events.appends.map(({ target }) => target));
  const handovers = m.events.calls.flatMap(({ entered, result, args, moment }) => {
    const skipped = m.peek(result);
    const callee = entered[0] ?? (isOp(skipped, "call") ? skipped.callee : undefined);
    if (callee?.kind !== "closure" || !isAware(callee.fn)) return [];
    const { params, file } = callee.fn;
    return args.flatMap((arg, position) => {
      const parameter = params[position + (file.language === "python" && callee.self ? 1 : 0)];
      const history = leaves(m, arg, ARGUMENTS).find(
        (leaf) => leaf.kind === "term" && (isHistory(leaf) || (leaf.op === "state" && grown.has(leaf))),
      );
      if (!parameter || history?.kind !== "term") return [];
      const steps = [
        { at: history.made.at, label: "this history is kept between requests, and its objects are not copied" },
        { at: moment.at, label: "handed over here" },
      ];
      return { parameter, steps };
    });
  });
  return handovers.length > 0 && [...m.ran].some(removesMarkers) ? [] : handovers;
}

/** The model's reply is added to the list, or the function calls itself with more of it: either is for a later request. */
function isContinued({ m, run }: Scene, { moment, route }: Marker, node: Node): boolean {
  if (node.kind !== "term" || !withinPrompt(route).some(({ parent }) => parent === node)) return false;
  const isReply = ({ value }: Item): boolean =>
    labelOf(
      m,
      leaves(m, value, 1).find((leaf) => leaf.kind === "object"),
      "role",
    ) === "assistant";
  const holds = (arg: Value): boolean =>
    arg === node || (arg.kind === "list" && arg.items.some(({ value, spread }) => spread && value === node));
  return (
    m.events.appends.some(
      (each) => each.target === node && each.moment.time > moment.time && each.items.some(isReply),
    ) ||
    m.events.calls.some(
      (call) =>
        call.key === run.fn?.name &&
        (!call.receiver || (isOp(call.receiver, "param") && call.receiver.key === "self")) &&
        call.args.some((arg) => holds(arg) && (arg !== node || m.events.appends.some(({ target }) => target === node))),
    )
  );
}

/** A field of `self` that other methods add to, or a history that a framework keeps. */
function isHistory(node: Node): boolean {
  if (node.kind !== "term") return false;
  if (node.op === "state") return node.usual?.kind === "list" || node.args.some((stored) => stored.kind === "list");
  const { base, key } = accessOf(node) ?? {};
  return base?.kind === "term" && conventions.histories.includes(`${base.key}.${key}`);
}

/** A field is given a longer copy of itself, with a marked message at its end. */
function keptInField({ m }: Scene, { route, when }: Marker): Kept | undefined {
  const lists = withinPrompt(route).map(({ parent }) => parent);
  const store = m.events.stores.find(({ target, key, value, moment }) => {
    const isOld = (entry: Item): boolean =>
      entry.spread && entry.value.kind === "term" && entry.value.op === "state" && entry.value.key === stringOf(key);
    const isOwn = isOp(target, "param") && target.key === "self" && moment.frame.phase === "call";
    return isOwn && value.kind === "list" && lists.includes(value) && value.items.some(isOld);
  });
  if (!store || !route.some(({ key }) => key === "content")) return undefined;
  return {
    at: store.moment.at,
    label: "this history is kept between requests",
    doubt: when.every(({ test }) => isShapeTest(m, test)) ? undefined : "only some calls place a marker",
  };
}

/** A function that is handed out adds a marked message to a list of the function that made it. */
function keptInClosure({ m }: Scene, { route, moment, when }: Marker): Kept | undefined {
  let { frame } = moment;
  while (frame.parent) frame = frame.parent;
  const { fn } = frame;
  const entry = withinPrompt(route).find(({ kind, parent, moment: added }) => {
    const maker = parent.made.frame.fn;
    const isOuter = fn !== undefined && maker !== undefined && maker !== fn && encloses(maker, fn);
    return kind === "item" && parent.kind === "list" && isOuter && encloses(fn, added.at);
  });
  if (!entry || !route.some(({ key }) => key === "content")) return undefined;
  if (m.events.deletes.some(({ target }) => target === entry.parent)) return undefined;
  return {
    at: entry.parent.made.at,
    label: "this history is kept between requests",
    doubt: when.every(({ test }) => isShapeTest(m, test)) ? undefined : "only some calls place a marker",
  };
}
