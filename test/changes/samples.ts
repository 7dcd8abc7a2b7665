import { expandLong } from "../../corpus/tools/case-file.js";

export const MARKER = ', "cache_control": {"type": "ephemeral"}';

/** A cached request. Its prompt is too short for `capability/missing-marker`, and for some models' minimum. */
export const AGENT = `import anthropic

POLICY = "${"Answer from the policy alone. ".repeat(190)}"


def answer(question):
    system = [{"type": "text", "text": POLICY${MARKER}}]
    messages = [{"role": "user", "content": question}]
    return anthropic.Anthropic().messages.create(model="claude-sonnet-5-5", system=system, messages=messages)
`;

export const UNMARKED = AGENT.replace(MARKER, "");

/** The same with a prompt that is plainly large. */
export const LARGE_AGENT = expandLong(AGENT.replace(/POLICY = .*/, 'POLICY = "@LONG@"'));
