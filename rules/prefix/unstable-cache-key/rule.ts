import type { UnstableKey } from "../../../src/analysis/turns/conversation.js";
import { assumed, named } from "../../../src/analysis/turns/stakes.js";
import { cite } from "../../../src/capabilities/table.js";
import { turnConventions } from "../../../src/capabilities/turns.js";
import type { Rule } from "../../rule.js";

const SOURCES: Readonly<Record<UnstableKey["cause"], string>> = {
  clock: "the time",
  random: "a random value",
  counter: "a count of steps or messages",
  history: "all the messages",
  newest: "the newest message",
  request: "the id of the incoming request",
};

const rule: Rule = {
  id: "prefix/unstable-cache-key",
  summary: "A cache key or affinity header differs between requests that share a prefix",
  question: "Is this key the same for all the requests of one conversation?",
  *check({ turns, table }) {
    for (const { name, directive, at, cause, source, made, target, doubts } of turns.keys) {
      const surface = target?.surface ?? table.surface("openai-chat");
      const fact =
        surface?.changes.get(directive) ??
        target?.surface?.outcome(directive, directive.includes("-") ? "header" : "request");
      const primary = { at, label: "differs for each request" };
      yield {
        impact: "warning",
        kind: cause === "history" || cause === "newest" ? "from messages" : "volatile",
        message: `${name} is made from ${SOURCES[cause]}, so requests that share a prefix are not routed to one cache`,
        primary,
        path: [{ at: source, label: `${SOURCES[cause]}, from here` }, primary],
        facts: fact ? [cite(fact)] : [],
        help: "use the conversation's id, or a hash of its opening messages",
        doubts: [
          ...doubts,
          ...(made === "per-request" ? [] : [assumed("source", source, "this may run only once in a conversation")]),
          ...(cause === "request" ? [named("source", source, "only its name says that each request has its own")] : []),
        ],
      };
    }
    for (const { request, sibling } of turns.missingKeys) {
      const target = request.outlet?.target;
      const fact = target?.surface?.outcome("prompt_cache_key", "request");
      const primary = { at: request.at, label: `has no ${sibling.name}` };
      yield {
        impact: "note",
        kind: "missing",
        message: `this request sends no ${sibling.name} though its sibling does, so a conversation's requests may reach different caches`,
        primary,
        path: [{ at: sibling.at, label: "the sibling's key" }, primary],
        facts: fact ? [cite(fact)] : [],
        help: `set ${sibling.name} from ${sibling.source.replace(/^(self)?\./, "")} here too`,
      };
    }
    for (const { outlet, directives } of turns.sendings) {
      const { mode, platform = "", directives: known = [] } = outlet.target?.surface ?? {};
      const key = known.find(({ kind }) => kind === "key")?.key;
      const isAskedByKey = turnConventions().askedByKey.includes(platform);
      if (!mode || !key || !isAskedByKey || directives.includes(key) || !outlet.inLoop) continue;
      const primary = { at: outlet.at, label: `has no ${key}` };
      yield {
        impact: "note",
        kind: "missing",
        message: `this provider caches requests that carry ${key}, and this conversation sends none`,
        primary,
        path: [primary],
        facts: [cite(mode)],
        help: `set ${key} to the conversation's id`,
      };
    }
  },
};

export default rule;
