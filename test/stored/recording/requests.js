// The requests that version 0.1.0 (aaa9327) recorded in recording.jsonl, in their order. Neither file may change.
const POLICY = Array.from({ length: 120 }, (_, rule) => `Rule ${rule}: answer with care, and name the order.\n`).join(
  "",
);
const HISTORY = ["Où est ma commande ?", "Hello", "And the refund?", "Hello", "Thanks"].map((content, index) => ({
  role: index % 2 === 0 ? "user" : "assistant",
  content,
}));

const claude = (turn) => ({
  model: "claude-sonnet-5",
  max_tokens: 10,
  stream: turn === 1,
  tools: [{ name: "find", input_schema: { $ref: "#/$defs/order" } }],
  system: [{ type: "text", text: `Now: 10:0${turn}\n${POLICY}`, cache_control: { type: "ephemeral" } }],
  messages: HISTORY.slice(0, 2 * turn + 1),
});

export const REQUESTS = [
  ["/v1/messages", claude(0)],
  ["/v1/messages", claude(1)],
  ["/v1/messages", claude(2)],
  ["/v1/chat/completions", { model: "gpt-5", messages: HISTORY }],
  ["/v1/responses", { model: "gpt-5", input: "Hi" }],
  ["/v1beta/models/gemini-2.5-flash:generateContent", { contents: [{ parts: [{ text: "Hi" }] }] }],
];
