// A table that has fallen behind makes a scan quiet, not wrong, so the scan has to say so itself.
import { positionOf } from "../files/positions.js";
import type { Span } from "../files/source.js";
import type { CitedFact, Verdict } from "../findings/finding.js";
import type { Sites } from "./sites.js";

const MAX_AGE_DAYS = 120;
const DAY_MS = 24 * 60 * 60 * 1000;
const NAMED_MODELS = 5;

/** Sentences on where the capability table may be behind the code. They fail nothing. */
export function tableNotices(
  sites: Sites,
  findings: readonly Pick<Verdict, "facts">[],
  isTarget: (path: string) => boolean,
): string[] {
  // A request that gave no finding was judged by its API's and its models' facts all the same.
  const judged = sites.requests
    .filter(({ at }) => isTarget(at.file.path))
    .flatMap(({ target }) => [target.surface?.mode, ...target.models.map(({ caching }) => caching)]);
  const used = [...findings.flatMap(({ facts }) => facts), ...judged.filter((fact) => fact !== undefined)];
  const unknown = sites.unknownModels.filter(({ at }) => isTarget(at.file.path));
  return [...staleFacts(used, sites.table.asOf), ...missingModels(unknown)];
}

function staleFacts(used: readonly CitedFact[], asOf: string): string[] {
  const [oldest] = used.map(({ checked }) => checked).sort();
  const age = oldest === undefined ? 0 : (Date.parse(asOf) - Date.parse(oldest)) / DAY_MS;
  if (age <= MAX_AGE_DAYS) return [];
  return [`this scan used provider facts last checked ${age} days ago (${oldest}); a newer cachelint may know better`];
}

function missingModels(unknown: Sites["unknownModels"]): string[] {
  const firsts = new Map<string, Span>();
  for (const { id, at } of unknown) if (!firsts.has(id)) firsts.set(id, at);
  if (firsts.size === 0) return [];
  const named = [...firsts]
    .slice(0, NAMED_MODELS)
    .map(([id, { file, start }]) => `${id} (${file.path}:${positionOf(file, start).line})`);
  const rest = firsts.size > NAMED_MODELS ? ` and ${firsts.size - NAMED_MODELS} more` : "";
  const [is, it] = firsts.size === 1 ? ["it is", "it"] : ["they are", "them"];
  return [
    `the capability table lacks ${named.join(", ")}${rest}, so ${is} not checked; update cachelint or add ${it} in the config`,
  ];
}
