import type {
  Difference,
  Miss,
  Totals,
  TraceCause,
  TraceRequest,
  TraceResult,
  Trajectory,
} from "../../trace/result.js";
import { byLoss } from "../../trace/totals.js";
import { Markup, markup, type Piece, POLICY } from "../markup.js";
import { counted, grouped, roughly } from "../quantity.js";
import { STYLE } from "./html-style.js";
import {
  BASIS,
  caveats,
  HELP,
  LEADING_CAUSES,
  loss,
  lossOf,
  modelsOf,
  money,
  percent,
  placeOf,
  rates,
  sizeOf,
  sourcePlace,
  titleOf,
  trajectories,
} from "./wording.js";

/** Browsers slow down beyond this many rows. The JSON report has them all. */
const MAX_REQUESTS = 5000;
/** Context of this length was cut from a longer text. */
const CUT_CONTEXT = 79;

export function renderTraceHtml(result: TraceResult): string {
  const { totals, causes, skipped } = result;
  const dearest = result.trajectories.toSorted(
    (a, b) => byLoss(a.totals, b.totals) || b.requests.length - a.requests.length,
  );
  let room = MAX_REQUESTS;
  const pictures = dearest.flatMap((trajectory) => {
    const picture = room > 0 ? [trajectorySection(trajectory, room, result)] : [];
    room -= trajectory.requests.length;
    return picture;
  });
  return markup`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>cachelint trace</title>
<style>${new Markup(STYLE)}</style>
<main>
<h1>cachelint trace</h1>
<p class="quiet">${counted(totals.requests, "request")} in ${trajectories(dearest)}. ${caveats(result).join(" ")}</p>
${figures(totals)}
<h2>Causes, by cost</h2>
${causes.length > 0 ? causes.map((cause, index) => causeRow(cause, index < LEADING_CAUSES, result)) : markup`<p>No request read less than it could have.</p>`}
${findingsSection(result)}
<h2>Trajectories</h2>
<p class="legend quiet"><span><i class="read"></i>read</span> <span><i class="written"></i>written</span> <span><i class="uncached"></i>uncached</span> <span><i class="lost"></i>could have been read</span> <span>Click a request for its details.</span></p>
${pictures}
${room < 0 && markup`<p class="quiet">${counted(-room, "more request")} are not drawn. The JSON report has them all.</p>`}
${skipped.length > 0 && markup`<h2>Skipped</h2><ul>${skipped.map((skip) => markup`<li><code>${placeOf(skip)}</code>: ${skip.reason}</li>`)}</ul>`}
</main>
</html>
`.text;
}

function figures({ estimated, hitRate, reachableHitRate, lostTokens, lostUsd, unpricedTokens }: Totals): Markup {
  const figure = (label: string, value: string): Markup => markup`<div><dt>${label}</dt><dd>${value}</dd></div>`;
  const isUnpriced = lostTokens > 0 && unpricedTokens === lostTokens;
  return markup`<dl class="figures">${[
    figure(estimated > 0 ? "Hit rate (estimate)" : "Hit rate", percent(hitRate)),
    figure("Reachable (estimate)", percent(reachableHitRate)),
    figure("Tokens lost (estimate)", roughly(lostTokens)),
    figure(
      "Money lost (estimate)",
      isUnpriced ? "no price" : `${money(lostUsd)}${unpricedTokens > 0 ? " or more" : ""}`,
    ),
  ]}</dl>`;
}

function causeRow({ cause, severity, totals, example }: TraceCause, isOpen: boolean, result: TraceResult): Markup {
  return markup`<details class="cause"${isOpen && markup` open`}>
<summary><code class="${severity}">${cause}</code> <span>${example.miss.message}</span> <span class="quiet">${totals.lostTokens > 0 ? loss(totals) : "nothing lost"}</span></summary>
<div class="more"><p>${counted(totals.requests, "request")}: ${rates(totals)}. The costliest is request ${example.number}.</p>${missDetails(example.miss, result)}</div>
</details>
`;
}

function findingsSection(result: TraceResult): Piece {
  const rows = (result.source?.findings ?? []).map(
    ({ confirmed, rule, location, message }) =>
      markup`<li><b class="${confirmed ? "warning" : "quiet"}">${confirmed ? "confirmed" : "not seen"}</b> <code>${rule}</code> <code>${sourcePlace(result, location)}</code> ${message}</li>`,
  );
  return rows.length > 0 && markup`<h2>Findings of scan</h2><ul>${rows}</ul>`;
}

function trajectorySection(trajectory: Trajectory, room: number, result: TraceResult): Markup {
  const { forkedFrom, totals, requests } = trajectory;
  const widest = requests.reduce((most, request) => Math.max(most, inputOf(request)), 1);
  return markup`<section>
<h3>${titleOf(trajectory)} <span class="quiet">${modelsOf(requests)}${forkedFrom !== undefined && `, forked from request ${forkedFrom}`}</span></h3>
<p class="quiet">${sizeOf(trajectory)}: ${rates(totals)}</p>
${requests.slice(0, room).map((request) => requestRow(request, widest, result))}</section>
`;
}

function requestRow(request: TraceRequest, widest: number, result: TraceResult): Markup {
  const { number, tokens, estimated, predicted, miss, time } = request;
  const width = (count: number): string => `${((100 * count) / widest).toFixed(2)}%`;
  const counts = (of: typeof tokens): string =>
    `${grouped(of.read)} read, ${grouped(of.written)} written, ${grouped(of.uncached)} uncached`;
  const segments = (["read", "written", "uncached"] as const).map(
    (kind) => tokens[kind] > 0 && markup`<i class="${kind}" style="width:${width(tokens[kind])}"></i>`,
  );
  const lost =
    miss &&
    miss.lostTokens > 0 &&
    markup`<i class="lost" style="left:${width(tokens.read)};width:${width(miss.lostTokens)}"></i>`;
  return markup`<details class="request" id="request-${number}">
<summary><span class="count">${number}</span><span class="bar" role="img" aria-label="${counts(tokens)}" title="${counts(tokens)}">${segments}${lost}</span><span class="count">${estimated && "~"}${grouped(inputOf(request))}</span><code class="${miss?.severity}">${miss?.cause}</code></summary>
<div class="more"><p class="quiet"><code>${placeOf(request)}</code> ${time}</p>
<p>${estimated ? "No counts were reported." : `Reported: ${counts(tokens)}.`} ${predicted && `Predicted: about ${counts(predicted)}.`}</p>
${miss && markup`<p>Lost ${lossOf(miss)}: ${miss.message}.</p>${missDetails(miss, result)}`}</div>
</details>
`;
}

function missDetails({ cause, difference, comparedWith, source }: Miss, result: TraceResult): Markup {
  const where =
    source?.basis === "unknown"
      ? markup`<p>The source line is unknown: ${source.reason}.</p>`
      : source &&
        markup`<p><code>${sourcePlace(result, source.location)}</code>: ${BASIS[source.basis]}.</p><pre>${source.excerpt.text.trim()}</pre>`;
  const what = difference
    ? markup`<p>It first differs from request ${comparedWith} at <code>${difference.path}</code>:</p>${diff(difference)}`
    : markup`<p>It repeats content of request ${comparedWith}.</p>`;
  return markup`${what}${where}<p class="quiet">Help: ${HELP[cause]}.</p>`;
}

function diff({ before, removed, added, after, offset }: Difference): Markup {
  return markup`<pre>${offset > before.length && "…"}${before}${removed !== "" && markup`<del>${removed}</del>`}${added !== "" && markup`<ins>${added}</ins>`}${after}${after.length >= CUT_CONTEXT && "…"}</pre>`;
}

function inputOf({ tokens }: TraceRequest): number {
  return tokens.read + tokens.written + tokens.uncached;
}
