import { conventions } from "../../../capabilities/directives.js";
import type { Span } from "../../../files/source.js";
import { cases, leaves } from "../../../machine/cases.js";
import type { Machine } from "../../../machine/machine.js";
import { alternatives, typeOf } from "../../../machine/types.js";
import type { Obj, Value } from "../../../machine/values.js";
import { isOp, stringOf } from "../../../machine/values.js";
import { destinationOf } from "../destinations.js";
import { asksForMarker, conditionsOf, isFeasible, opened } from "../conditions.js";
import { listOnlyGuard } from "../idioms.js";
import type { Established } from "../inputs.js";
import { admits, shapeOf, traitOf } from "../inputs.js";
import { isInside } from "../lengths.js";
import { markingPasses } from "../passes.js";
import type { Marker } from "../placements.js";
import { labelOf } from "../placements.js";
import { isSystem } from "../roles.js";
import type { Scene } from "../scene.js";
import type { MarkerLoss } from "../sites.js";
import { sourceOf } from "./ttl.js";

/** A test that keeps one form of a message's content from the marker. */
interface Guard {
  readonly skips: "string" | "list";
  readonly at: Span;
  readonly content: Value;
}

/** A message is marked only where its content is a list of blocks, or only where it is a string. */
export function formLosses(scene: Scene, marker: Marker): MarkerLoss[] {
  const { m } = scene;
  if (sourceOf(marker) || (marker.value.kind === "term" && !marker.isStore)) return [];
  const guard = writtenGuard(marker) ?? testedGuard(scene, marker);
  if (!guard || (guard.skips === "string" && wrapsStrings(m, marker))) return [];
  // A converter that passes markers on leaves it to its caller to place them.
  if (marker.when.some(({ test, holds }) => (holds || marker.key === "cachePoint") && asksForMarker(m, test)))
    return [];
  const { skips, at, content } = guard;
  const example = neighboursOf(m, marker).find(
    (each) => labelOf(m, each, "role") === "user" && hasContentAs(m, each, skips),
  );
  const steps = [
    ...(example
      ? [{ at: example.writes.get("content")?.at ?? example.made.at, label: `this content is a ${skips}` }]
      : []),
    { at: marker.at, label: `only ${skips === "string" ? "a block" : "a string"} is marked` },
  ];
  // A list may be as rare as a message with an image, so its type alone proves nothing.
  const isSure = example !== undefined || (skips === "string" && isDeclaredAs(m, content));
  // Converse itself has no string content.
  if (!isSure && marker.key === "cachePoint") return [];
  const destination = destinationOf(scene.context, marker.key, marker.at, marker.request);
  return destination ? [{ kind: skips, key: marker.key, at, steps, destination, isSure }] : [];
}

/** Where the messages are known, the test has been answered for each, and shows only in the code. */
function writtenGuard({ route, moment, isStore }: Marker): Guard | undefined {
  const [inContent, content] = route.filter(({ kind }) => kind !== "same");
  const { fn } = moment.frame;
  if (!fn || !isStore || inContent?.kind !== "item" || content?.key !== "content") return undefined;
  const at = listOnlyGuard(fn, moment.at);
  return at && { skips: "string", at, content: inContent.parent };
}

function testedGuard({ m, markers }: Scene, marker: Marker): Guard | undefined {
  if (!marker.route.some(({ key }) => key === "content")) return undefined;
  for (const [place, { test, holds, at }] of marker.when.entries()) {
    const trait = traitOf(m, test);
    const [content] = test.kind === "term" ? test.args : [];
    if (!at || !content || test.kind !== "term" || trait?.asks !== "is" || !/(^|\[\])\.content$/.test(trait.path))
      continue;
    if (isSystem(m, marker)) return undefined;
    const skips = (trait.answers[0] === "list") === holds ? "string" : "list";
    const other: Established = { ...trait, answers: [skips], holds: true };
    const isOnMessages = (each: Marker): boolean => each.section !== "tools" && !isSystem(m, each);
    const isTested = (each: Marker): boolean => each.when.some((one) => traitOf(m, one.test)?.root === trait.root);
    const rivals = markers.filter(
      (each) => isOnMessages(each) && (each.moment.frame === marker.moment.frame || isTested(each)),
    );
    // A loop that goes through all the blocks converts them, and marks those that ask for it.
    const isConverted = marker.when
      .slice(place)
      .some(
        ({ test: next }) =>
          isOp(next, "iterates") &&
          next.loop &&
          !isInside(test.made, next.loop) &&
          markingPasses(m, marker, next.loop) !== 1,
      );
    if (isConverted) return undefined;
    // A block's own content, as in a tool result, is no message's.
    if (/\.content\[\]/.test(trait.path) || rivals.some(({ when }) => admits(m, when, [other]))) return undefined;
    return { skips, at, content };
  }
  return undefined;
}

/** The known messages of the list that holds the marked one. */
function neighboursOf(m: Machine, { route, when }: Marker): Obj[] {
  const held = route.filter(({ kind }) => kind !== "same")[2]?.parent;
  const tested = when.flatMap(({ test }) => (isOp(test, "is") && test.args[0] ? [shapeOf(m, test.args[0]).root] : []));
  return [held, ...tested]
    .flatMap((list) => (list?.kind === "term" ? (m.known.tails.get(list) ?? []) : (list ?? [])))
    .flatMap((list) => (list.kind === "list" ? list.items : []))
    .flatMap((entry) => leaves(m, entry.value, 4))
    .filter((each) => each.kind === "object");
}

function isDeclaredAs(m: Machine, content: Value, form: Guard["skips"] = "string"): boolean {
  const namesOf = (value: Value | undefined): string[] => {
    const typed = value && typeOf(m, value);
    return (typed ? alternatives(m, typed) : []).flatMap(({ ref }) =>
      ref.kind === "named" ? ref.name.split(".").slice(-1) : [],
    );
  };
  const message = isOp(content, "member") ? content.args[0] : undefined;
  return (
    namesOf(content).some((name) => (form === "string" ? /^str(ing)?$/ : /^(Array|[lL]ist)$/).test(name)) ||
    namesOf(message).some((name) => conventions.messageTypes.includes(name))
  );
}

/** Code before the marker gives a list in place of string content. */
function wrapsStrings(m: Machine, { moment: marked }: Marker): boolean {
  return m.events.stores.some(
    ({ key, value, moment }) =>
      stringOf(key) === "content" &&
      value.kind === "list" &&
      moment.time < marked.time &&
      conditionsOf(moment).some(({ test, holds }) => isOp(test, "is") && test.key === (holds ? "string" : "list")),
  );
}

/** A message that is made again and again with content of that form. An opening message alone loses little. */
function hasContentAs(m: Machine, message: Obj, form: Guard["skips"]): boolean {
  const content = message.fields.get("content");
  if (!content || !message.made.loop) return false;
  const isTested = opened(m, conditionsOf(message.made)).some(
    ({ test, holds }) => holds && isOp(test, "is") && test.key === form,
  );
  const isOfForm = (value: Value): boolean =>
    form === "list" ? value.kind === "list" : value.kind === "text" || stringOf(value) !== undefined;
  return cases(m, content, 8).some(
    ({ value, when }) =>
      isFeasible(m, when) && (isOfForm(value) || (value.kind === "term" && (isTested || isDeclaredAs(m, value, form)))),
  );
}
