import type { Cause, Part, Rate, Request } from "../model/prompts/request.js";
import type { Sites } from "../model/sites.js";
import { positionOf } from "../files/positions.js";
import type { Span } from "../files/source.js";
import { isSecretName, maskSecrets, secretsWrittenAt } from "../findings/secrets.js";
import type { Colors } from "./colors.js";
import { printable } from "./printable.js";
import { counted, grouped, roughly } from "./quantity.js";

const RATES: Readonly<Record<Rate, string>> = {
  constant: "constant",
  process: "per process",
  day: "per day",
  conversation: "per conversation",
  turn: "per turn",
  unknown: "unknown",
};

const CAUSES: Readonly<Record<Cause, string>> = {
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

const KINDS: Readonly<Record<Request["kind"], string>> = {
  call: "request",
  body: "request body",
  slot: "part of a prompt",
  builder: "prompt builder",
};

/** Each request in a file, or on one line of it, as the analysis understood it. */
export function renderExplanation(sites: Sites, path: string, line: number | undefined, colors: Colors): string {
  const covers = ({ file, start, end }: Span): boolean =>
    file.path === path &&
    (line === undefined || (positionOf(file, start).line <= line && line <= positionOf(file, end).line));
  const own = sites.requests.filter(({ at }) => covers(at));
  const fed = sites.requests.filter(({ parts }) => parts.some(({ at, change }) => covers(change?.source ?? at)));
  const shown = fullest([...own, ...fed]);
  if (shown.length > 0) return shown.map((request) => explain(request, colors)).join("\n");
  return (
    `No request or prompt was recognised ${line === undefined ? "in" : "at"} ${printable(path)}${line === undefined ? "" : `:${line}`}.\n` +
    "If a wrapper of your own sends it, describe that under `libraries` in the configuration.\n"
  );
}

/** For each place, the view with the most parts; and no slot whose parts a request shows anyway. */
function fullest(requests: readonly Request[]): Request[] {
  const byPlace = new Map<string, Request>();
  for (const request of requests) {
    const other = byPlace.get(where(request.at));
    if (!other || request.parts.length > other.parts.length) byPlace.set(where(request.at), request);
  }
  const all = [...byPlace.values()].sort((a, b) => rank(a) - rank(b) || b.parts.length - a.parts.length);
  const isWithin = (inner: Request, outer: Request): boolean =>
    inner.parts.every((part) => outer.parts.some(({ at }) => at.file === part.at.file && at.start === part.at.start));
  return all
    .filter(
      (request, index) => request.kind === "call" || !all.slice(0, index).some((other) => isWithin(request, other)),
    )
    .sort((a, b) => a.at.file.path.localeCompare(b.at.file.path) || a.at.start - b.at.start);
}

function rank({ kind }: Request): number {
  return Object.keys(KINDS).indexOf(kind);
}

function where({ file, start }: Span): string {
  return `${printable(file.path)}:${positionOf(file, start).line}`;
}

function explain(request: Request, colors: Colors): string {
  const { target, kind, at, automaticMarker, continuation, inLoop } = request;
  const models = target.ids.map((id) => printable(maskSecrets(id))).join(", ");
  const rows = joinFixed(withoutSecrets(request.parts)).map((part) => [
    part.section === "messages" ? part.role || "messages" : part.section,
    part.kind === "marker" ? "" : RATES[part.rate],
    part.kind === "text" ? `~${roughly(Math.max(1, Math.round(part.tokens)))}` : part.kind === "marker" ? "" : "?",
    where(part.change?.source ?? part.at),
    summary(part),
  ]);
  const table =
    rows.length > 0
      ? align([["part", "changes", "tokens", "origin", ""], ...rows])
      : ["no part of the prompt is visible here"];
  const lines = [
    `provider  ${target.surface?.name ?? "unknown"}${target.library ? `, through ${target.library}` : ""}`,
    `model     ${models ? `${models}${target.isModelFixed ? "" : ", or another"}` : "unknown"}`,
    `sent      ${inLoop ? "on each step of a loop" : { none: "on its own, with no history", conversation: "with a history", unknown: "by code that was not seen" }[continuation]}`,
    ...(automaticMarker ? [`marker    on the request, at ${where(automaticMarker)}`] : []),
    "",
    ...table.map((row, index) => (index === 0 ? colors.dim(row) : row)),
    "",
    `cache     ${reach(request)}`,
  ];
  return `${colors.bold(`${KINDS[kind]} at ${where(at)}`)}\n${lines.map((row) => `  ${row}`.trimEnd()).join("\n")}\n`;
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

function summary({ kind, text, change, isOptional, isRepeated }: Part): string {
  // A name and its secret may have come from two parts.
  const words = maskSecrets(text).replace(/\s+/g, " ").trim();
  const quoted = `"${printable(words.slice(0, 40))}${words.length > 40 ? "…" : ""}"`;
  const cause = change && `${CAUSES[change.cause]}${change.unit ? `, to the ${change.unit}` : ""}`;
  const what = {
    text: quoted,
    marker: `marker (${printable(text)})`,
    history: "history",
    value: cause ?? printable(text),
    order: cause ?? "",
  }[kind];
  return [what, isOptional ? "(sometimes)" : "", isRepeated && kind !== "history" ? "(repeated)" : ""]
    .filter(Boolean)
    .join(" ");
}

function align(rows: readonly (readonly string[])[]): string[] {
  const width = (column: number): number => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  const widths = [0, 1, 2, 3].map(width);
  return rows.map((row) => row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join("  "));
}

/** How far a later request can read: up to the first change, and for an opt-in provider to the last marker before it. */
function reach({ parts, target, automaticMarker, isOpen }: Request): string {
  const [model] = target.models;
  const caching = model?.caching?.value ?? (target.surface?.mode?.value === "opt-in" ? "markers" : undefined);
  if (caching === "none" && target.isModelFixed) return "nothing: this model does not cache";
  const changing = parts.findIndex(({ change, rate }) => change && (rate === "turn" || rate === "conversation"));
  const stable = changing < 0 ? parts : parts.slice(0, changing);
  const breaker = parts[changing]?.change;
  const stop = breaker ? `; ${CAUSES[breaker.cause]} at ${where(breaker.source)} ends it` : "";
  const marker = stable.findLastIndex(({ kind }) => kind === "marker");
  const needsMarker = caching === "markers" && !(automaticMarker && !breaker);
  if (needsMarker && marker < 0) {
    if (breaker && (automaticMarker || parts.some(({ kind }) => kind === "marker")))
      return `nothing: ${CAUSES[breaker.cause]} at ${where(breaker.source)} stands before every marker`;
    return `nothing${isOpen ? " that is visible here" : ""}: this provider caches only up to a marker, and there is none`;
  }
  const cached = needsMarker ? stable.slice(0, marker) : stable;
  const tokens = Math.round(cached.reduce((sum, part) => sum + part.tokens, 0));
  const unknown = cached.filter(({ kind }) => kind === "value").length;
  const hasHistory = cached.some(({ kind }) => kind === "history");
  const extent = [
    `about ${roughly(tokens)} fixed tokens`,
    hasHistory ? "the history" : "",
    unknown > 0 ? `${counted(unknown, "value")} of unknown size (if unchanged)` : "",
  ];
  const minimum = model?.minimum?.value;
  const short = minimum !== undefined && tokens < minimum ? `; the model caches from ${grouped(minimum)} tokens` : "";
  const end = needsMarker && stable[marker] ? `, up to the marker at ${where(stable[marker].at)}` : "";
  return `can reach ${extent.filter(Boolean).join(", ")}${end}${stop}${short}`;
}
