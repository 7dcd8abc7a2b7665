import type { Sites } from "../../../src/model/sites.js";
import { cite } from "../../../src/capabilities/table.js";
import type { Verdict } from "../../../src/findings/finding.js";
import type { Anchor, Outlet } from "../../../src/model/turns/conversation.js";
import { isSamePlace } from "../../../src/model/turns/lineage.js";
import { type Placement, placementsIn } from "../../../src/model/turns/placements.js";
import { assumed, hasToolRole, named, outletsAt, requestsOf } from "../../../src/model/turns/stakes.js";
import type { Rule } from "../../rule.js";

const WORDING: Readonly<Record<Placement["kind"], readonly [message: string, label: string, help: string]>> = {
  "after-input": [
    "every marker stands after the request's own input, so each call pays to write an entry and none reads one",
    "covers text that differs for each request",
    "put the marker at the end of the fixed text",
  ],
  fused: [
    "fixed text shares its only marker with a value that differs by user, so it is written again for each of them",
    "covers both",
    "send the fixed text as a block of its own with a marker, and the rest after it",
  ],
  automatic: [
    "this model writes its cache entry after the user's message, so the fixed text before it is never reused",
    "has no breakpoint after the fixed text",
    'end the fixed text with prompt_cache_breakpoint: {"mode": "explicit"}',
  ],
  still: [
    "the last marker stays where it is while the tool loop goes on, so each step pays in full for all the earlier steps",
    "set once, before the loop",
    "mark the newest message before each step, or use the request-level cache_control",
  ],
};

function ofPlacement({ kind, request, marker, input, fixedTokens, isLarge }: Placement): Verdict | undefined {
  if (!isLarge && kind !== "after-input") return undefined;
  const [message, label, help] = WORDING[kind];
  const primary = { at: marker ?? request.at, label };
  const write = request.target.models[0]?.write;
  return {
    impact: "warning",
    kind,
    doubts: [
      ...(isLarge ? [] : [assumed("loss", primary.at, "the fixed text may be too short to be cached")]),
      ...(input?.section === "system"
        ? [named("source", input.at, "only its name says that this differs by user")]
        : []),
      ...(input && !input.isInput ? [assumed("source", input.at, "this may be the same for many requests")] : []),
    ],
    message,
    primary,
    path: [
      ...(input ? [{ at: input.at, label: "differs between requests" }] : []),
      primary,
      ...(marker ? [{ at: request.at, label: "sent here" }] : []),
    ],
    facts: write && kind !== "still" ? [cite(write)] : [],
    help,
    tokensLost: fixedTokens > 0 ? fixedTokens : undefined,
    inLoop: kind === "still",
  };
}

const FOLLOWING: Readonly<Record<Exclude<Anchor["role"], "any">, readonly [message: string, label: string]>> = {
  user: [
    "the marker follows user messages only, so it cannot advance while a tool loop adds results",
    "only user messages are marked",
  ],
  assistant: [
    "the marker follows assistant messages only, so the newest input or tool result is always paid for twice",
    "only assistant messages are marked",
  ],
  "user-or-assistant": [
    "the marker never stands on a tool result, so the newest results of a tool loop are always paid for twice",
    "tool messages are passed over",
  ],
  first: [
    "the markers stay on the first messages, so all that a conversation adds is paid for in full on each step",
    "counts from the oldest message",
  ],
  unkept: [
    "the only marker in the messages covers one that the next request does not repeat, so no step reads the history",
    "ends the entry in text that is sent once",
  ],
};

function ofAnchor({ role, at, marker, writer, isToolRoleSeen, requests }: Anchor, sites: Sites): Verdict | undefined {
  const outlets = outletsAt(sites, requests);
  const targets = outlets.flatMap(({ target }) => ((target?.format ?? hasToolRole(target)) ? [target] : []));
  // In the Anthropic and Converse formats a tool result is a user message, which such a marker follows.
  const skipsResults = isToolRoleSeen || (targets.length > 0 && targets.every(hasToolRole));
  if (role === "any" || (role.startsWith("user") && !skipsResults)) return undefined;
  // A caller's run may leave unsettled the test of the role that the writer's own run has settled.
  const moves = (other: Anchor): boolean =>
    role === "first" ? other.role !== role : other.role === "any" && !isSamePlace(other.writer, writer);
  const isCovered = (outlet: Outlet): boolean =>
    requestsOf(sites, outlet).some(({ automaticMarker }) => automaticMarker) ||
    sites.turns.anchors.some((other) => moves(other) && other.requests.some((it) => isSamePlace(it, outlet.at)));
  const looping = outlets.filter(({ hasTools }) => hasTools);
  const doubts = [
    ...(looping.length > 0 ? [] : [assumed("sink", at, "no request with tools is seen to send these messages")]),
    ...(role !== "unkept" && looping.length > 0 && looping.every(isCovered)
      ? [assumed("loss", at, "another marker of the request may follow the conversation")]
      : []),
    ...(role === "unkept" ? [assumed("flow", marker, "code that was not followed may keep this message")] : []),
  ];
  const [message, label] = FOLLOWING[role];
  const primary = { at, label };
  return {
    impact: "warning",
    kind: role === "unkept" ? role : role === "first" ? "still" : "skips results",
    doubts,
    message,
    primary,
    path:
      role === "unkept"
        ? [{ at: marker, label: "added for one request" }, primary]
        : [primary, { at: marker, label: "the marker is written here" }],
    facts: [],
    help:
      role === "unkept"
        ? "mark the last message that is kept, and add this one after it"
        : "mark the last message that can carry a marker, tool results included",
    inLoop: true,
  };
}

const rule: Rule = {
  id: "prefix/misplaced-marker",
  summary: "The markers stand where later requests cannot use what they write",
  question: "Does a later request repeat everything up to this marker, and does a marker cover what a tool loop adds?",
  check(sites) {
    const placements = placementsIn(sites);
    const anchors = sites.turns.anchors.filter(
      ({ role, marker }) => role !== "first" || !placements.some((each) => isSamePlace(each.marker, marker)),
    );
    return [...placements.map(ofPlacement), ...anchors.map((each) => ofAnchor(each, sites))].filter(
      (verdict) => verdict !== undefined,
    );
  },
};

export default rule;
