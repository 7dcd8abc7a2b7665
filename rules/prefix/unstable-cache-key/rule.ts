import { conversationFacts } from "../../../src/capabilities/conversations.js";
import { cite } from "../../../src/capabilities/table.js";
import type { UnstableKey } from "../../../src/model/turns/conversation.js";
import { assumed } from "../../../src/model/turns/stakes.js";
import type { Rule } from "../../rule.js";

const SOURCES: Readonly<Record<UnstableKey["cause"], string>> = {
  clock: "the time",
  random: "a random value",
  counter: "a count of steps or messages",
  history: "all the messages",
  newest: "the newest message",
};

const rule: Rule = {
  id: "prefix/unstable-cache-key",
  summary: "A cache key or affinity header differs between requests that share a prefix",
  question: "Is this key the same for all the requests of one conversation?",
  *check({ turns, table, repairs }) {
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
        ],
      };
    }
    for (const outlet of turns.outlets) {
      const { mode, platform = "", directives: known = [] } = outlet.target?.surface ?? {};
      const key = known.find(({ kind }) => kind === "key")?.key;
      const isAskedByKey = conversationFacts().askedByKey.includes(platform);
      if (!mode || !key || !isAskedByKey || outlet.directives?.includes(key) || !outlet.inLoop) continue;
      const primary = { at: outlet.at, label: `has no ${key}` };
      yield {
        impact: "note",
        kind: "missing",
        message: `this provider caches requests that carry ${key}, and this conversation sends none`,
        primary,
        path: [primary],
        facts: [cite(mode)],
        help:
          repairs.help("key", { at: outlet.at, library: outlet.target?.library ?? "" }) ??
          `set ${key} to the conversation's id`,
      };
    }
  },
};

export default rule;
