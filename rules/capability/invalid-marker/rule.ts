import type { DirectiveUse } from "../../../src/model/markers/sites.js";
import type { Position } from "../../../src/capabilities/table.js";
import { cite, supportsError } from "../../../src/capabilities/table.js";
import type { Verdict } from "../../../src/findings/finding.js";
import type { Rule } from "../../rule.js";

/** Where a marker stands, and the repair. */
const TARGETS: Partial<Record<Position, readonly [string, string]>> = {
  "shared-element": ["in one object with content", "make the cache point a list element of its own, after the content"],
  "tool-result-content": ["inside a tool result's content", "move the marker out, to the tool result itself"],
  "empty-text": ["on a text block that is empty", "skip empty text, and mark the last block that has content"],
  thinking: ["on a thinking block", "mark the last block that is not a thinking block"],
  "deferred-tool": ["on a deferred tool", "mark the last tool that has no defer_loading"],
  message: ["on a message, beside its role", "make the content a list of blocks, and mark the last block"],
};

const VERBS = { always: "stands", sometimes: "can stand", perhaps: "may stand" } as const;
const KINDS: Partial<Record<Position, string>> = {
  "shared-element": "shared block",
  "tool-result-content": "tool result",
  "empty-text": "empty text",
  thinking: "thinking",
};

export default {
  id: "capability/invalid-marker",
  summary: "A cache marker has the wrong shape, or stands on something that cannot carry one",
  *check({ directives }) {
    for (const use of directives) {
      if (use.spelling !== use.key || use.destination.surface.directive(use.key)?.kind !== "marker") continue;
      yield* wrongTarget(use);
      yield* wrongShape(use);
    }
  },
} satisfies Rule;

function* wrongTarget({ key, position, destination, frequency, ...use }: DirectiveUse): Iterable<Verdict> {
  const target = position && TARGETS[position];
  const outcome = position && destination.surface.outcome(key, position);
  // Frameworks and gateways take a marker on a message, and move it to a block.
  const isTranslated = position === "message" ? !destination.isDirect : destination.translator && key === "cachePoint";
  if (!target || outcome?.value !== "rejected" || isTranslated) return;
  yield {
    impact: frequency === "always" && supportsError(outcome) ? "error" : "warning",
    kind: (position && KINDS[position]) ?? "holder",
    doubts:
      frequency === "perhaps"
        ? [{ link: "flow", strength: "assumed", at: use.placed, text: "no run is seen in which the marker gets there" }]
        : [],
    message: `${key} ${VERBS[frequency]} ${target[0]}, which ${destination.surface.name} refuses`,
    primary: { at: use.placed, label: target[0] },
    path: [
      ...(use.placed === use.at ? [] : [{ at: use.at, label: "the marker" }]),
      ...(destination.request ? [{ at: destination.request, label: "sent here" }] : []),
    ],
    facts: [cite(outcome)],
    help: target[1],
  };
}

function* wrongShape({ key, at, settings, fields, destination }: DirectiveUse): Iterable<Verdict> {
  const { shape, otherValue } = destination.surface.directive(key) ?? {};
  const allowed = shape?.value.fields;
  if (!shape || !allowed) return;
  const required = shape.value.required ?? [];
  const wrong = settings.find(
    ({ field, value }) => field === "" || (required.includes(field) && !allowed[field]?.includes(String(value))),
  );
  const missing = destination.isDirect ? required.find((field) => fields?.includes(field) === false) : undefined;
  if (!wrong && !missing) return;
  const fault = wrong ? `has ${wrong.field || "the value"} ${JSON.stringify(wrong.value)}` : `has no ${missing}`;
  const example = required.map((field) => `"${field}": "${allowed[field]?.[0]}"`).join(", ");
  yield {
    impact: supportsError(shape, otherValue) && !destination.translator ? "error" : "warning",
    kind: "shape",
    message: `${key} ${fault}, so it is not a marker that ${destination.surface.name} takes`,
    primary: { at: wrong?.at ?? at, label: "not a valid marker" },
    path: destination.request ? [{ at: destination.request, label: "sent here" }] : [],
    facts: [cite(shape)],
    help: `write {${example}}`,
  };
}
