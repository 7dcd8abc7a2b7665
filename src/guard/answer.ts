// What the model may answer, and when its quotation counts.
import type { SentLine } from "./listing.js";

const VERDICTS = ["guarded", "not_guarded", "unsure"] as const;

export interface Answer {
  readonly reason: string;
  readonly verdict: (typeof VERDICTS)[number];
  /** The number of the line that shows the verdict, as it was sent. */
  readonly line: number | null;
  /** The text of that line, which shows that the number was no guess. */
  readonly code: string | null;
}

/** Strict mode wants every field required and no other allowed. The reason comes first, so that it informs the verdict. */
export const ANSWER_SCHEMA = {
  type: "object",
  properties: {
    reason: { type: "string" },
    verdict: { type: "string", enum: VERDICTS },
    line: { type: ["integer", "null"] },
    code: { type: ["string", "null"] },
  },
  required: ["reason", "verdict", "line", "code"],
  additionalProperties: false,
};

/** A server without a schema may put reasoning, prose or a code fence around the object. Two objects are no answer. */
export function parseAnswer(content: string): Answer | undefined {
  const text = content.trimStart().startsWith("{") ? content : content.replace(/^[^]*<\/think>/, "");
  try {
    return asAnswer(JSON.parse(text.slice(text.indexOf("{"), text.lastIndexOf("}") + 1)));
  } catch {
    return undefined;
  }
}

export function asAnswer(value: unknown): Answer | undefined {
  const { reason, verdict: written, line, code } = Object(value) as Record<string, unknown>;
  const spelling = typeof written === "string" && written.toLowerCase().replace(/[ -]/, "_");
  const verdict = VERDICTS.find((known) => known === spelling);
  if (!verdict) return undefined;
  const number = typeof line === "string" && /^\d+$/.test(line) ? Number(line) : line;
  return {
    reason: typeof reason === "string" ? reason : "",
    verdict,
    line: Number.isSafeInteger(number) ? (number as number) : null,
    code: typeof code === "string" ? code : null,
  };
}

/** The line that an answer cites, if it was sent and the quoted part of it holds code. Otherwise what is wrong. */
export function citedLine({ line, code }: Answer, lines: readonly SentLine[]): SentLine | string {
  const cited = line === null ? undefined : lines[line - 1];
  if (!cited) return "cited no line that was sent";
  const quote = (code ?? "").replace(/^\s*\d+\|/, "").trim();
  const start = quote ? cited.text.indexOf(quote) : -1;
  if (start < 0) return "misquoted the line that it cited";
  // The `f` of an f-string is no code.
  const words = cited.code.replace(/(?<!\w)[rbuft]{1,2}(?=["'])/gi, (prefix) => " ".repeat(prefix.length));
  return /[\p{L}\p{N}]/u.test(words.slice(start, start + quote.length)) ? cited : "cited a string, not code";
}
