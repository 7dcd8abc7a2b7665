// Code on which the real rules give a warning.

/** A scripted model tells two of them apart by `unit`. */
export const clockApp = (unit) => `import anthropic
from datetime import datetime


client = anthropic.Anthropic()

def answer(question):
    stamp = datetime.now().isoformat() + str("${unit}")
    system = f"Now: {stamp}. ${"Answer briefly, and name the source of each claim. ".repeat(600)}"
    return client.messages.create(
        model="claude-sonnet-4-5",
        max_tokens=500,
        system=[{"type": "text", "text": system, "cache_control": {"type": "ephemeral"}}],
        messages=[{"role": "user", "content": question}],
    )
`;
