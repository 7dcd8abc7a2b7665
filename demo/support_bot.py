"""Answers a shop's customers. It marks its system prompt for caching, and never gets a hit."""

from datetime import datetime
from pathlib import Path

import anthropic

POLICY = (Path(__file__).parent / "policy.md").read_text()
client = anthropic.Anthropic()


def system_prompt() -> str:
    header = f"Time now: {datetime.now():%H:%M:%S}"
    return f"{header}\n\n{POLICY}"


def answer(history: list, question: str) -> str:
    response = client.messages.create(
        model="claude-sonnet-5-5",
        max_tokens=1024,
        system=[{"type": "text", "text": system_prompt(), "cache_control": {"type": "ephemeral"}}],
        messages=[*history, {"role": "user", "content": question}],
    )
    return response.content[0].text
