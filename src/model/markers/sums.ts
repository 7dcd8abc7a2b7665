import type { Span } from "../../files/source.js";
import { compatible } from "../../machine/conditions.js";
import type { Loop, Term, Value } from "../../machine/values.js";
import { isOp, loopsBetween } from "../../machine/values.js";
import { withinPrompt } from "./containment.js";
import type { Count } from "./counts.js";
import { mayBeTrimmed, REMOVED, sending, sends } from "./counts.js";
import { evaluatorOf, findTerm, isAlias, isComparison, isShapeTest, readsMarker } from "./conditions.js";
import { limitsOf, markingPasses, spreadingLoops } from "./passes.js";
import type { Marker } from "./placements.js";
import { isFragment } from "./placements.js";
import { isSystem } from "./roles.js";
import type { Scene } from "./scene.js";

/** How many markers are each tried as the first of a set that can stand together. */
const STARTS = 12;
const SECTIONS = /^(tools|system\w*|messages)$/;

/** The markers of each prompt: a request, one list, or the sections that a function takes or returns side by side. */
export function promptsOf(markers: readonly Marker[]): Marker[][] {
  const prompts = new Map<object, Marker[]>();
  for (const marker of markers) {
    const inner = withinPrompt(marker.route);
    const [list, outer] = [inner.at(-1)?.parent, marker.route[inner.length]?.parent];
    const isSection = isOp(list, "param") && SECTIONS.test(list.key);
    const tuple = outer?.kind === "list" && outer.flavor === "tuple" ? outer : undefined;
    const prompt = marker.owner ?? tuple ?? (isSection ? list.fn : list);
    if (prompt) prompts.set(prompt, [...(prompts.get(prompt) ?? []), marker]);
  }
  return [...prompts.values()];
}

/** A marker that nothing unknown holds back, and how many times it is placed. */
interface Weighed {
  readonly marker: Marker;
  readonly weight: number;
  readonly loops: readonly Loop[];
}

function weigh(scene: Scene, marker: Marker): Weighed[] {
  const { m } = scene;
  if (readsMarker(m, marker.value)) return [];
  const loops = spreadingLoops(m, marker).filter((loop) => !sends(scene, loop));
  const passes = loops.map((loop) => markingPasses(m, marker, loop));
  const counted = loops.flatMap((loop, at) => (passes[at] === undefined ? [] : limitsOf(m, marker.when, loop)));
  const headers = loopsBetween(marker.moment.loop, undefined).flatMap(({ test }) => test ?? []);
  const isOpen = marker.when.some(
    (each) => !counted.includes(each) && !isFree(scene, each.test) && !isInHeader(headers, each.test),
  );
  const isBounded = (count: number | undefined): count is number => count !== undefined && count !== Infinity;
  const weight = isSystem(m, marker) ? 1 : passes.filter(isBounded).reduce((product, each) => product * each, 1);
  return isOpen ? [] : [{ marker, weight, loops }];
}

function isInHeader(headers: readonly Value[], test: Value): boolean {
  return headers.some((each) => each === test || (isOp(each, "not") && each.args[0] === test));
}

/** Markers that one loop places may draw on one counter, or be one marker seen through two aliases. */
function isSame(one: Weighed, other: Weighed): boolean {
  const [{ holder, moment }, second] = [one.marker, other.marker];
  if (holder === second.holder && (!isFragment(holder) || moment === second.moment)) return true;
  return one.loops.length > 0 && one.loops.at(-1) === other.loops.at(-1);
}

export function sum(scene: Scene, markers: readonly Marker[]): Count | undefined {
  const [first] = markers;
  if (!first) return undefined;
  const plain = markers.flatMap((marker) => weigh(scene, marker));
  const together = (start: Weighed): Weighed[] =>
    plain.reduce(
      (chosen, next) =>
        chosen.every((each) => !isSame(each, next) && compatible(each.marker.when, next.marker.when))
          ? [...chosen, next]
          : chosen,
      [start],
    );
  const total = (set: readonly Weighed[]): number => set.reduce((count, { weight }) => count + weight, 0);
  const chosen = plain
    .slice(0, STARTS)
    .map(together)
    .reduce((best, set) => (total(set) > total(best) ? set : best), [])
    .toSorted((a, b) => a.marker.moment.time - b.marker.moment.time);
  const options = first.request?.options ?? [];
  const automatic = scene.placements.find(
    ({ holder, key, when }) =>
      key === first.key && options.some((each) => each === holder) && when.every(({ test }) => isFree(scene, test)),
  );
  // A helper that makes several of the markers is not where one of them would be left out.
  const siteOf = ({ moment }: Marker): Span =>
    (chosen.filter(({ marker }) => marker.moment.at === moment.at).length > 1 && moment.frame.site) || moment.at;
  const last = automatic ?? chosen.at(-1)?.marker ?? first;
  return {
    kind: "sum",
    count: total(chosen) + (automatic ? 1 : 0),
    at: automatic?.moment.at ?? siteOf(chosen.at(-1)?.marker ?? first),
    steps: [
      ...chosen.map(({ marker, weight }) => ({
        at: siteOf(marker),
        label: weight > 1 ? `${weight} markers` : "a marker",
      })),
      ...(automatic ? [{ at: automatic.at, label: "the top-level field takes a slot too" }] : []),
      ...sending(first),
    ],
    doubt: mayBeTrimmed(scene, last.at) ? REMOVED : undefined,
  };
}

/** A test of shape, a constant, or a setting: none keeps count of the other markers, or picks among elements. */
function isFree({ m }: Scene, test: Value): boolean {
  const isParticular = (term: Term): boolean =>
    isComparison(term) ||
    ["element", "index", "position", "carried", "unknown"].includes(term.op) ||
    (term.op === "call" && m.peek(term) === term && !/cach|claude|anthropic/i.test(term.key));
  const isSwitch = isOp(test, "param") || isOp(test, "member") || isOp(test, "state");
  const isSetting = (isSwitch || !findTerm(m, test, isParticular)) && !readsMarker(m, test);
  return isSetting || isAlias(test) || isShapeTest(m, test) || evaluatorOf(m).truth(test) !== undefined;
}
