import { contains } from "../../../flow/control.js";
import type { Established, Shape } from "../inputs.js";
import type { MarkerLoss } from "../sites.js";
import { placeOf } from "../sites.js";

/** A converter's loss, and the input that it befalls. */
export interface Gap {
  readonly loss: MarkerLoss;
  readonly shape: Shape;
  /** What leads to its branch. */
  readonly known: readonly Established[];
  readonly isText: boolean;
}

/**
 * The branches for one kind of input are one defect. So are all those beside one that loses the markers of text, and
 * all that are proved to rebuild the elements of one list or their parts, whatever their roles.
 */
export function grouped(gaps: readonly Gap[]): MarkerLoss[] {
  const causes = new Map<string, MarkerLoss>();
  const aliases = new Map<string, string>();
  const rank = ({ loss, isText }: Gap): number => 2 * loss.doubts.length + (isText ? 0 : 1);
  const withText = new Set(gaps.filter(({ isText }) => isText).map((gap) => tagsOf(gap).list));
  for (const gap of gaps.toSorted((a, b) => rank(a) - rank(b) || a.loss.at.start - b.loss.at.start)) {
    const { list, kind } = tagsOf(gap);
    const [twice] = [...causes].find(([, { at }]) => placeOf(at) === placeOf(gap.loss.at)) ?? [];
    const [proved] =
      [...causes].find(([, { at }]) => gaps.some((it) => it.loss.at === at && isOfOneList(it, gap))) ?? [];
    const own = `${gap.loss.kind} ${withText.has(list) ? list : `${list} ${kind}`}`;
    const cause = twice ?? proved ?? aliases.get(own) ?? own;
    if (proved) aliases.set(own, proved);
    causes.set(cause, merged(causes.get(cause), gap.loss));
  }
  return [...causes.values()];
}

function isOfOneList(one: Gap, other: Gap): boolean {
  const isProved = ({ loss }: Gap): boolean => loss.kind === "rebuilt" && loss.doubts.length === 0;
  const listOf = ({ shape }: Gap): string | undefined => shape.path.split("[]")[0];
  return isProved(one) && isProved(other) && one.shape.root === other.shape.root && listOf(one) === listOf(other);
}

/** The list that an input is in, with the role of its message, and its own type. */
function tagsOf({ shape, known }: Gap): { list: string; kind: string } {
  const named = known.filter(({ holds }) => holds);
  const isKind = ({ path, asks }: Established): boolean =>
    path === `${shape.path}.type` || (path === shape.path && /^[A-Z]/.test(asks));
  const spelled = (traits: readonly Established[]): string => traits.map(({ answers }) => answers.join()).join(" ");
  return {
    list: `${shape.path} ${spelled(named.filter(({ path }) => path.endsWith(".role")))}`,
    kind: spelled(named.filter(isKind)),
  };
}

function merged(old: MarkerLoss | undefined, loss: MarkerLoss): MarkerLoss {
  if (!old) return loss;
  const isKnown = [old, ...old.steps.slice(2)].some(({ at }) => contains(at, loss.at) || contains(loss.at, at));
  return isKnown ? old : { ...old, steps: [...old.steps, { at: loss.at, label: "the same here" }] };
}
