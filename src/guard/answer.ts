// What the model may answer, and when its quotation counts.
import type { SentLine } from "./listing.js";

/**
 * The first four drop a finding: its mistake is not made, or loses nothing, too little to cache, or only seldom.
 * `minor` neither drops nor raises one, since its cases hold as many true findings as false ones.
 */
const VERDICTS = ["guarded", "harmless", "small", "rare", "minor", "not_guarded", "unsure"] as const;

export interface Quotation {
  /** The number of a line, as it was sent. */
  readonly line: number | null;
  /** The text of that line, which shows that the number was no guess. */
  readonly code: string | null;
}

/** The code that settles one link of a finding. */
export interface Proof extends Quotation {
  readonly link: string;
}

/** It quotes the line that guards, or the line that a repair would change. */
export interface Answer extends Quotation {
  readonly reason: string;
  /** What is lost, how much and how often. */
  readonly loss?: string;
  readonly verdict: (typeof VERDICTS)[number];
  readonly proofs?: readonly Proof[];
}

/** Strict mode wants every field required and no other allowed. */
function strictObject(properties: object): Record<string, unknown> {
  return { type: "object", properties, required: Object.keys(properties), additionalProperties: false };
}

const QUOTATION = { line: { type: ["integer", "null"] }, code: { type: ["string", "null"] } };

/** The reason and the loss come first, so that they inform the verdict. */
export const ANSWER_SCHEMA = strictObject({
  reason: { type: "string" },
  loss: { type: ["string", "null"] },
  verdict: { type: "string", enum: VERDICTS },
  ...QUOTATION,
  proofs: { type: "array", items: strictObject({ link: { type: "string" }, ...QUOTATION }) },
});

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
  const { reason, loss, verdict: written, proofs } = Object(value) as Record<string, unknown>;
  const spelling = typeof written === "string" && written.toLowerCase().replace(/[ -]/, "_");
  const verdict = VERDICTS.find((known) => known === spelling);
  if (!verdict) return undefined;
  return {
    reason: typeof reason === "string" ? reason : "",
    ...(typeof loss === "string" && loss.trim() !== "" && { loss }),
    verdict,
    ...asQuotation(value),
    ...(Array.isArray(proofs) && { proofs: proofs.map(asProof) }),
  };
}

function asProof(value: unknown): Proof {
  const { link } = Object(value) as Record<string, unknown>;
  return { link: typeof link === "string" ? link.toLowerCase() : "", ...asQuotation(value) };
}

function asQuotation(value: unknown): Quotation {
  const { line, code } = Object(value) as Record<string, unknown>;
  const number = typeof line === "string" && /^\d+$/.test(line) ? Number(line) : line;
  return {
    line: Number.isSafeInteger(number) ? (number as number) : null,
    code: typeof code === "string" ? code : null,
  };
}

/** A name, a number, or an entry of a dictionary, as in `"cache_control": {"type": "ephemeral"}`. */
const CODE = /[\p{L}\p{N}]|["']: *["'{[]/u;

/** The line that is cited, if it was sent and the quoted part of it holds code. Otherwise what is wrong. */
export function citedLine({ line, code }: Quotation, lines: readonly SentLine[]): SentLine | string {
  const cited = line === null ? undefined : lines[line - 1];
  if (!cited) return "cited no line that was sent";
  const quote = (code ?? "").replace(/^\s*\d+\|/, "").trim();
  const start = quote ? cited.text.indexOf(quote) : -1;
  if (start < 0) return "misquoted the line that it cited";
  // The `f` of an f-string is no code.
  const words = cited.code.replace(/(?<!\w)[rbuft]{1,2}(?=["'])/gi, (prefix) => " ".repeat(prefix.length));
  return CODE.test(words.slice(start, start + quote.length)) ? cited : "cited a string, not code";
}
