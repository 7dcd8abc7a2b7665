import { conventions } from "../../capabilities/directives.js";
import type { Position } from "../../capabilities/table.js";
import type { Span } from "../../files/source.js";
import { cases, leaves } from "../../machine/cases.js";
import type { Machine } from "../../machine/machine.js";
import type { Obj, Value } from "../../machine/values.js";
import { isOp, numberOf } from "../../machine/values.js";
import type { Node, Route } from "./containment.js";
import { withinPrompt } from "./containment.js";
import { emptiness } from "./emptiness.js";
import { asksForMarker, isFeasible, markedBy, opened, readsMarker } from "./conditions.js";
import { testsBlockType } from "./idioms.js";
import { answer, shapeOf, traitsIn } from "./inputs.js";
import type { Marker } from "./placements.js";
import { isFragment, isGuessed, isLeftOut, labelOf } from "./placements.js";
import { framesOf, reachesReplies } from "./roles.js";
import type { Scene } from "./scene.js";
import { isSpelledAnywhere } from "./scene.js";
import type { Frequency } from "./sites.js";
import { encloses } from "./sites.js";

export interface Standing {
  readonly position: Position | undefined;
  readonly placed?: Span | undefined;
  readonly frequency?: Frequency;
}

const THINKING = ["thinking", "redacted_thinking"];
// Whether a document may be followed by a cache point depends on its format.
const NON_TEXT = ["toolUse", "toolResult", "image", "video"];
const ELEMENT = /(^|\.)(content|system|tools)\[\]$/;

/** What a marker stands on. */
export function standingOf(scene: Scene, marker: Marker): Standing {
  const { m } = scene;
  const edges = withinPrompt(marker.route).filter(({ kind }) => kind !== "same");
  const inResult = inToolResult(scene, marker, edges);
  if (inResult) return inResult;
  if (marker.key === "cachePoint" && sharesElement(m, marker)) return { position: "shared-element" };
  if (marker.key === "cachePoint" && followsNonText(m, edges)) return { position: "after-non-text" };
  const thinking = onThinking(scene, marker, edges);
  if (thinking) return { position: "thinking", frequency: thinking };
  const empty = emptiness(scene, marker);
  return empty ? { position: "empty-text", frequency: empty } : { position: positionOf(m, marker, edges) };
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

function inToolResult({ m, removes }: Scene, marker: Marker, edges: Route): Standing | undefined {
  const { key, when, holder, moment } = marker;
  const [inList, content, above] = edges;
  if (inList?.kind !== "item" || content?.key !== "content") return undefined;
  if (above?.key !== "toolResult" && !isOfType(m, content.parent, marker, ["tool_result"])) return undefined;
  const isSorted = edges.some((edge) =>
    opened(m, edge.when).some((each) => !each.holds && !isOp(each.test, "==") && readsMarker(m, each.test)),
  );
  // A marker that is translated from another dialect stood in a tool result, and so was wrong, before.
  const isTranslated = when.some((each) => (markedBy(each)?.key ?? key) !== key);
  return {
    position: "tool-result-content",
    placed: holder.kind === "term" && content.parent.kind === "term" ? moment.at : content.moment.at,
    frequency: removes || isSorted || isTranslated ? "perhaps" : "always",
  };
}

function sharesElement(m: Machine, marker: Marker): boolean {
  const { holder, isStore, section, when } = marker;
  if (holder.kind === "object" && hasContent(m, holder, marker)) return true;
  // A block that was found to be a cache point is only given another value.
  if (isFragment(holder) || when.some(({ test }) => asksForMarker(m, test))) return false;
  const sources = holder.kind === "term" ? [holder] : holder.rest;
  return (isStore && section !== undefined) || sources.some((source) => ELEMENT.test(shapeOf(m, source).path));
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

/** Content that a cache point gets afterwards is under a test that rules cache points out, so it does not count. */
function hasContent(m: Machine, { fields, writes, made }: Obj, { key, at, when }: Marker): boolean {
  const keys = [...fields.keys()];
  return [...fields].some(([name, value], place) => {
    if (!conventions.converseMembers.includes(name)) return false;
    const isWrittenTogether = encloses(made.at, at) && encloses(made.at, writes.get(name)?.at ?? at);
    const isThere = cases(m, value, 8).some((each) => !isLeftOut(each.value) && isFeasible(m, [...when, ...each.when]));
    return isThere && (isWrittenTogether || place < keys.indexOf(key));
  });
}

function onThinking(scene: Scene, marker: Marker, [inList, content]: Route): Frequency | undefined {
  const { m } = scene;
  const { holder, value, moment } = marker;
  // Passing on a marker that the caller put there is the caller's mistake.
  const isPassedOn = readsMarker(m, value) || marker.when.some((each) => markedBy(each));
  const isBlind = (): boolean => reachesReplies(m, marker) && !framesOf(marker).slice(0, 2).some(testsBlockType);
  if (isOfType(m, holder, marker, THINKING)) {
    const isPicked = marker.isStore && holder.made.loop !== moment.loop;
    if (isGuessed(marker) || isPicked) return !isPassedOn && isBlind() ? "perhaps" : undefined;
    return isPassedOn ? "perhaps" : "always";
  }
  const isUnknown = holder.kind === "term" || (holder.rest.length > 0 && !holder.fields.has("type"));
  if (!isUnknown || isPassedOn || content?.key !== "content" || marker.key !== "cache_control") return undefined;
  if (!isBlind() || !isSpelledAnywhere(scene, "thinking")) return undefined;
  // A reply opens with its thinking, and ends with it only if it was cut short.
  const index = inList?.index;
  return typeof index === "object" && numberOf(index) === 0 ? "sometimes" : "perhaps";
}

function positionOf(m: Machine, marker: Marker, edges: Route): Position | undefined {
  const { holder, section } = marker;
  const [inList, content] = edges;
  if (isGuessed(marker)) return undefined;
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
