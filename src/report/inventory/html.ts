// Each request as a bar of its parts, coloured by how often they change.
import type { ExplainedPart, ExplainedRequest, Inventory } from "../../inventory/describe.js";
import { STATUSES } from "../../findings/result.js";
import { RATES } from "../../inventory/parts.js";
import { Markup, markup, POLICY } from "../markup.js";
import { grouped, roughly } from "../quantity.js";
import { STYLE } from "./html-style.js";
import { NO_REQUEST, placeOf, reasonOf, SETTLE } from "./wording.js";

/** The width of a part of unknown size, in the units of `widthOf`: that of 150 tokens. */
const UNSIZED = 12;

export function renderInventoryHtml({ requests, asOf, tool, skipped }: Inventory): string {
  const counts = STATUSES.map(
    (status) =>
      markup`<div class="${status}"><dt>${status}</dt><dd>${grouped(requests.filter((it) => it.status === status).length)}</dd></div>`,
  );
  const legend = markup`<p class="legend">${Object.entries(RATES).map(([rate, words]) => markup`<span><i class="rate-${rate}"></i>${words}</span> `)}
<span><i class="rate-unknown unsized"></i>size not known</span> <span><i class="marker"></i>marker</span> <span><i class="reach"></i>read from the cache</span></p>`;
  return markup`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="${POLICY}">
<title>cachelint explain</title>
<style>${new Markup(STYLE)}</style>
</head>
<body>
<main>
<h1>Requests</h1>
<p class="quiet">cachelint ${tool.version}, by the provider facts of ${asOf}. Sizes are estimates. Open a bar for its parts.</p>
<dl class="figures">${counts}</dl>
${requests.length > 0 ? [legend, requests.map(section)] : markup`<p>${NO_REQUEST}</p>`}
${skipped.map(({ path, reason }) => markup`<p class="quiet">Skipped <code>${path}</code>: ${reason}</p>`)}
</main>
</body>
</html>
`.text;
}

function section(request: ExplainedRequest): Markup {
  const { status, location, provider, model, fixedTokens, cause, setting, parts, markers } = request;
  const facts = [
    provider ?? "provider not known",
    model ?? "model not known",
    ...(fixedTokens > 0 ? [`~${roughly(fixedTokens)} fixed tokens`] : []),
  ];
  const isMarkedWhole = markers.length > parts.filter(({ kind }) => kind === "marker").length;
  return markup`<section class="${status}">
<h2><b>${status}</b> <code>${placeOf(location)}</code> <span class="quiet">${facts.join(" · ")}</span></h2>
<p>${reasonOf(request)}${cause && markup` (<code>${placeOf(cause)}</code>)`}</p>
${setting && markup`<p class="quiet">${SETTLE} <code>${setting}</code></p>`}
${
  parts.length > 0 &&
  markup`<details>
<summary aria-label="The parts of the prompt"><span class="bar">${parts.map(segment)}${isMarkedWhole && markup`<i class="marker" title="a marker on the request"></i>`}</span></summary>
<div class="parts"><table>
<tr><th>part</th><th>changes</th><th>tokens</th><th>cached</th><th>origin</th><th>content</th></tr>
${parts.map(partRow)}</table></div>
</details>`
}
</section>
`;
}

/** By the square root, so that a clock is still seen beside a long text. */
function widthOf({ kind, tokens }: ExplainedPart): number {
  return kind === "text" ? Math.max(1, Math.round(Math.sqrt(tokens))) : UNSIZED * (kind === "history" ? 2 : 1);
}

function segment(part: ExplainedPart): Markup {
  const { kind, rate, section: name, summary, isCached } = part;
  if (kind === "marker") return markup`<i class="marker" title="${summary}"></i>`;
  const classes = [`rate-${rate}`, ...(kind === "text" ? [] : ["unsized"]), ...(isCached ? ["read"] : [])];
  return markup`<i class="${classes.join(" ")}" style="flex-grow:${widthOf(part)}" title="${name}, ${RATES[rate]}: ${summary}"><span>${kind === "history" ? kind : name}</span></i>`;
}

function partRow({ section: name, kind, rate, tokens, location, summary, isCached }: ExplainedPart): Markup {
  const size = kind === "text" ? `~${roughly(Math.max(1, tokens))}` : "?";
  const cells = kind === "marker" ? ["", "", ""] : [RATES[rate], size, isCached ? "yes" : "no"];
  return markup`<tr><td>${name}</td>${cells.map((cell) => markup`<td>${cell}</td>`)}<td><code>${placeOf(location)}</code></td><td>${summary}</td></tr>\n`;
}
