// The phrases that the text, SARIF and HTML reports of a trace share.
import { posix } from "node:path";
import type { Cause, Miss, Totals, TraceRequest, TraceResult, Trajectory } from "../../trace/result.js";
import { counted, grouped, roughly } from "../quantity.js";

export const HELP: Readonly<Record<Cause, string>> = {
  "prefix/volatile-value": "move the value to the newest user message, or fix it for the whole conversation",
  "prefix/unstable-order": "sort the items before they enter the request",
  "prefix/misplaced-marker": "put a marker at the end of the content that requests share",
  "prefix/unstable-cache-key": "use one key for all requests that share a prefix",
  "prefix/history-rewrite": "only append to the history; compact it seldom, and keep the result",
  "prefix/reassembly": "send the same tools, system text and settings on every request of a conversation",
  "capability/missing-marker": "mark the end of the repeated content; in a conversation, the last message",
  "capability/below-minimum": "move the marker further on, past the model's minimum",
  expired: "ask for a longer TTL where the model has one, if the higher write price pays off",
  "too-short": "none is needed, unless the prompt is close to the minimum",
  "parallel-start": "send one request first, and the others once its response has begun",
  compaction: "none is needed while compaction is rare",
  unexplained: "the provider may have evicted the entry or routed the request elsewhere; its own diagnostics may say",
};

/** Rounded down, so that a rate below a limit never reads as the limit. */
export function percent(share: number, decimals = 0): string {
  const scale = 10 ** decimals;
  return `${Math.floor(share * 100 * scale + 1e-9) / scale}%`;
}

export function money(usd: number): string {
  if (usd >= 100) return `$${grouped(usd)}`;
  return usd > 0 && usd < 0.0001 ? "$0.0001" : `$${usd.toFixed(usd >= 0.1 || usd === 0 ? 2 : 4)}`;
}

/** `about 5,200 tokens and $0.0140` */
export function loss({
  lostTokens,
  lostUsd,
  unpricedTokens,
}: Pick<Totals, "lostTokens" | "lostUsd" | "unpricedTokens">): string {
  if (lostTokens === 0) return "nothing";
  const tokens = `about ${roughly(lostTokens)} tokens`;
  if (unpricedTokens === lostTokens) return `${tokens} (no price known)`;
  return `${tokens} and ${money(lostUsd)}${unpricedTokens > 0 ? ` (no price known for ${roughly(unpricedTokens)} of them)` : ""}`;
}

export function lossOf({ lostTokens, lostUsd }: Miss): string {
  return loss({ lostTokens, lostUsd: lostUsd ?? 0, unpricedTokens: lostUsd === undefined ? lostTokens : 0 });
}

/** `hit rate 2%, reachable about 71%, lost about …` */
export function rates(totals: Totals): string {
  const hit = `hit rate ${totals.estimated > 0 ? "about " : ""}${percent(totals.hitRate)}`;
  return totals.lostTokens === 0
    ? `${hit}, nothing lost`
    : `${hit}, reachable about ${percent(totals.reachableHitRate)}, lost ${loss(totals)}`;
}

/** `2 trajectories and 1 group of single calls` */
export function trajectories(list: readonly Trajectory[]): string {
  const groups = list.filter(({ kind }) => kind === "single-calls").length;
  const count = list.length - groups;
  return [
    count > 0 && `${grouped(count)} ${count === 1 ? "trajectory" : "trajectories"}`,
    groups > 0 && `${counted(groups, "group")} of single calls`,
  ]
    .filter(Boolean)
    .join(" and ");
}

export function titleOf({ kind, number }: Trajectory): string {
  return `${kind === "single-calls" ? "Group" : "Trajectory"} ${number}`;
}

export function sizeOf({ kind, requests }: Trajectory): string {
  return kind === "single-calls"
    ? `${counted(requests.length, "single call")} with one prompt`
    : counted(requests.length, "request");
}

/** How many causes a report shows in full, ahead of all else. */
export const LEADING_CAUSES = 3;

export function placeOf({ path, line }: { readonly path: string; readonly line?: number }): string {
  return line === undefined ? path : `${path}:${line}`;
}

/** A place in the source, as a path from the working directory. */
export function sourcePlace(
  { source }: TraceResult,
  { path, cell, line, column }: { path: string; cell?: number; line: number; column: number },
): string {
  return `${posix.join(source?.root ?? ".", path)}${cell === undefined ? "" : `:cell ${cell}`}:${line}:${column}`;
}

export const BASIS = {
  finding: "confirms the finding that scan reports here",
  prompt: "this builds the text that changed; scan reports nothing here",
  text: "found by searching for the text at the break; scan reports nothing here",
} as const;

export function modelsOf(requests: readonly TraceRequest[]): string {
  return [...new Set(requests.map(({ model, surface }) => `${model ?? "an unnamed model"} (${surface})`))].join(", ");
}

/** What the figures leave out or rest on. */
export function caveats({ totals, coverage: { failed, other } }: TraceResult): string[] {
  return [
    totals.estimated > 0 &&
      `No cache counts were reported for ${counted(totals.estimated, "request")}; predictions stand in for them (~).`,
    failed > 0 && `Left out: ${counted(failed, "failed request")}.`,
    other > 0 &&
      `Left out: ${other === 1 ? "1 entry that is" : `${grouped(other)} entries that are`} no request to generate.`,
  ].filter((line) => line !== false);
}
