// What a marker stands on.
import { conventions } from "../../capabilities/directives.js";
import type { Position } from "../../capabilities/table.js";
import type { Span } from "../../files/source.js";
import { contains } from "../../flow/control.js";
import { cases, leaves } from "../../machine/cases.js";
import type { Machine } from "../../machine/machine.js";
import type { Obj, Value } from "../../machine/values.js";
import { stringOf } from "../../machine/values.js";
import { findTerm, isFeasible, isShapeTest, markedBy, readsMarker, search } from "./conditions.js";
import type { Node, Route } from "./containment.js";
import { withinPrompt } from "./containment.js";
import { answer, shapeOf, traitsIn } from "./inputs.js";
import type { Marker } from "./placements.js";
import { isFragment, isGuessed, isLeftOut, labelOf } from "./placements.js";
import type { RunMarkers } from "./run-markers.js";

export interface Placed {
  readonly position: Position | undefined;
  /** The code that gives it that position, where that is not the marker itself. */
  readonly placed?: Span | undefined;
  /** Why no run is known to have it there. */
  readonly unproved?: string | undefined;
}

const THINKING = ["thinking", "redacted_thinking"];
const ELEMENT = /(^|\.)(content|system|tools)\[\]$/;
// Whether a document may be followed by a cache point depends on its format.
const NON_TEXT = ["toolUse", "toolResult", "image", "video"];

export function positionOf(inRun: RunMarkers, marker: Marker): Placed {
  const { m } = inRun;
  const { key, holder, moment, at } = marker;
  const edges = withinPrompt(marker.route).filter(({ kind }) => kind !== "same");
  const [inList, content, above] = edges;
  const unproved = whyUnproved(inRun, marker);
  const isInContent = inList?.kind === "item" && content?.key === "content";
  if (isInContent && (above?.key === "toolResult" || isOfType(m, content.parent, marker, ["tool_result"]))) {
    const placed = holder.kind === "term" && content.parent.kind === "term" ? moment.at : content.moment.at;
    return { position: "tool-result-content", placed, unproved };
  }
  if (key === "cachePoint" && sharesElement(m, marker)) return { position: "shared-element" };
  if (key === "cachePoint" && followsNonText(m, edges)) return { position: "after-non-text" };
  if (isGuessed(marker)) return { position: undefined };
  const isWrittenOn = holder.kind === "object" && contains(holder.made.at, at);
  if (isOfType(m, holder, marker, THINKING))
    return {
      position: "thinking",
      unproved: unproved ?? (isWrittenOn ? undefined : "the marked block may never be this one"),
    };
  const text = holder.kind === "object" ? holder.fields.get("text") : undefined;
  const texts = (text ? cases(m, text, 8) : []).filter(({ when }) => isFeasible(m, [...marker.when, ...when]));
  const empty = texts.filter(({ value }) => stringOf(value) === "");
  if (text && empty.length > 0 && !isTested(m, marker, text)) {
    const isLiteral = text.kind === "constant" && text.at !== undefined && contains(holder.made.at, text.at);
    const isShown = empty.length === texts.length && (isLiteral || marker.request !== undefined);
    return { position: "empty-text", unproved: isShown ? unproved : "no caller is seen to leave the text empty" };
  }
  return { position: ordinaryPosition(m, marker, edges), unproved };
}

const dependsOnElement = search(({ op }) => op === "element" || op === "index" || op === "unknown");

function whyUnproved({ m, removes }: RunMarkers, marker: Marker): string | undefined {
  const { value, when, holder, isStore, moment } = marker;
  if (removes) return "other code on the way takes markers off";
  if (readsMarker(m, value) || when.some((each) => markedBy(each))) return "no caller is seen to put a marker there";
  const isPicked = isStore && holder.kind === "object" && holder.made.loop && holder.made.loop !== moment.loop;
  const isParticular = when.some(({ test }) => dependsOnElement(m, test) && !isShapeTest(m, test));
  return isPicked || isParticular ? "no input is seen that takes the marker there" : undefined;
}

/** A test before the marker looks at the text, other than for its type. */
function isTested(m: Machine, { when }: Marker, text: Value): boolean {
  const values = new Set([text, ...leaves(m, text, 8)]);
  return when.some(
    ({ test }) =>
      values.has(test) || findTerm(m, test, ({ op, args }) => op !== "is" && args.some((arg) => values.has(arg))),
  );
}

/** Whether a block has one of these types, by its own field or by a test on the block that it is a copy of. */
function isOfType(m: Machine, node: Node, { when }: Marker, types: readonly string[]): boolean {
  const label = labelOf(m, node, "type");
  if (label !== undefined || node.kind === "list") return types.includes(label ?? "");
  const known = traitsIn(m, when);
  return (node.kind === "term" ? [node] : node.rest).some((source) => {
    const { root, path } = shapeOf(m, source);
    return answer({ root, path: `${path}.type`, asks: "==", answers: types }, known) === true;
  });
}

/** `[{"toolResult": result}, {"cachePoint": point}]`, where the first element is always there. */
function followsNonText(m: Machine, [inList]: Route): boolean {
  if (inList?.parent.kind !== "list" || typeof inList.index !== "number") return false;
  const before = inList.parent.items[inList.index - 1];
  if (!before || before.spread || !before.when.every((each) => inList.when.includes(each))) return false;
  return leaves(m, before.value).every(
    (leaf) => leaf.kind === "object" && NON_TEXT.some((key) => leaf.fields.has(key)),
  );
}

/** `{"text": guide, "cachePoint": point}`, or a cache point stored on an element of a prompt. */
function sharesElement(m: Machine, marker: Marker): boolean {
  const { holder, isStore, section, when } = marker;
  if (holder.kind === "object" && hasContent(m, holder, marker)) return true;
  // A block that was found to be a cache point is only given another value.
  if (
    isFragment(holder) ||
    when.some(({ test }) => readsMarker(m, test) || (!isShapeTest(m, test) && dependsOnElement(m, test)))
  )
    return false;
  const sources = holder.kind === "term" ? [holder] : holder.rest;
  return (isStore && section !== undefined) || sources.some((source) => ELEMENT.test(shapeOf(m, source).path));
}

/** Content that a cache point gets afterwards is under a test that rules cache points out, so it does not count. */
function hasContent(m: Machine, { fields, writes, made }: Obj, { key, at, when }: Marker): boolean {
  const keys = [...fields.keys()];
  return [...fields].some(([name, value], place) => {
    if (!conventions.converseMembers.includes(name)) return false;
    const isWrittenTogether = contains(made.at, at) && contains(made.at, writes.get(name)?.at ?? at);
    const isThere = cases(m, value, 8).some((each) => !isLeftOut(each.value) && isFeasible(m, [...when, ...each.when]));
    return isThere && (isWrittenTogether || place < keys.indexOf(key));
  });
}

function ordinaryPosition(m: Machine, { holder, section }: Marker, edges: Route): Position | undefined {
  const [inList, content] = edges;
  const fields = holder.kind === "object" ? holder.fields : new Map<string, Value>();
  const isCopy = holder.kind === "object" && holder.rest.length > 0;
  const deferred = fields.get("defer_loading");
  if (deferred && leaves(m, deferred).every((leaf) => leaf.kind === "constant" && leaf.value === true))
    return "deferred-tool";
  if (fields.has("role") || (section === "messages" && edges.length === 1 && (holder.kind === "term" || isCopy)))
    return "message";
  if (section) return section === "tools" ? "tool" : section === "system" ? "system" : "content";
  return fields.has("type") || content?.key === "content" || (isCopy && inList) ? "content" : undefined;
}
