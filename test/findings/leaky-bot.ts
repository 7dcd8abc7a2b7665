import { expandLong } from "../../corpus/tools/case-file.js";

// Put together here, so that no scanner takes this file for a leak.
export const KEY = ["sk", "ant", "api03", "Zx81QwErTy42UiOpAs77DfGh"].join("-");

/** Two defects, each on a line with a key, and a prompt that holds two secrets. */
export const BOT = expandLong(`import anthropic
from datetime import datetime

PASSWORD = "swordfish"
RULES = "@LONG@"

def ask(messages):
    # It's marked.
    text = PASSWORD + " ${KEY}" + f"{datetime.now()}" + RULES
    system = [{"type": "text", "text": text, "cache_control": {"type": "ephemeral"}}]
    return anthropic.Anthropic().messages.create(model="claude-sonnet-5-5", system=system, messages=messages)

def plain(messages):
    return anthropic.Anthropic(api_key="${KEY}").messages.create(  # no marker
        model="claude-sonnet-5-5", system=RULES, messages=messages)
`);
