// A prompt's parts in words.
import { isSecretName, maskSecrets, secretsWrittenAt } from "../findings/secrets.js";
import type { Cause, Part, Rate } from "../model/prompts/request.js";

export const RATES: Readonly<Record<Rate, string>> = {
  constant: "constant",
  process: "per process",
  day: "per day",
  conversation: "per conversation",
  turn: "per turn",
  unknown: "unknown",
};

export const CAUSES: Readonly<Record<Cause, string>> = {
  clock: "a clock",
  random: "a random value",
  signature: "a signed URL",
  counter: "a counter",
  retrieval: "retrieved text",
  recent: "recent messages",
  memory: "a memory file",
  progress: "the state of the work",
  set: "the order of a set",
  listing: "the order of a directory listing",
  race: "the order in which tasks finish",
  shuffle: "a shuffle",
};

/** The parts with their secrets masked, and each run of fixed text as one. */
export function readable(parts: readonly Part[]): Part[] {
  return joinFixed(withoutSecrets(parts));
}

/** A part is placed where a constant is used, and that constant may be defined anywhere in the file, or imported. */
function withoutSecrets(parts: readonly Part[]): Part[] {
  const files = [...new Set(parts.map(({ at }) => at.file))];
  const known = secretsWrittenAt(files.map((file) => ({ file, start: 0, end: file.text.length })));
  return parts.map((part) => {
    const isNamed = part.kind === "text" && isSecretName(part.at);
    return { ...part, text: maskSecrets(part.text, isNamed ? [part.text] : known) };
  });
}

/** Runs of fixed text read better as one row. */
function joinFixed(parts: readonly Part[]): Part[] {
  const joined: Part[] = [];
  for (const part of parts) {
    const last = joined.at(-1);
    const continues =
      last?.kind === "text" && part.kind === "text" && last.section === part.section && last.message === part.message;
    if (last && continues)
      joined[joined.length - 1] = {
        ...last,
        text: last.text.length < 60 ? last.text + part.text : last.text,
        tokens: last.tokens + part.tokens,
      };
    else if (!(last?.kind === "history" && part.kind === "history")) joined.push(part);
  }
  return joined;
}

export function summaryOf({ kind, text, change, isOptional, isRepeated }: Part): string {
  // A name and its secret may have come from two parts.
  const words = maskSecrets(text).replace(/\s+/g, " ").trim();
  const quoted = `"${words.slice(0, 40)}${words.length > 40 ? "…" : ""}"`;
  const cause = change && `${CAUSES[change.cause]}${change.unit ? `, to the ${change.unit}` : ""}`;
  const what = {
    text: quoted,
    marker: `marker (${words})`,
    history: "history",
    value: cause ?? words,
    order: cause ?? "",
  }[kind];
  return [what, isOptional ? "(sometimes)" : "", isRepeated && kind !== "history" ? "(repeated)" : ""]
    .filter(Boolean)
    .join(" ");
}
