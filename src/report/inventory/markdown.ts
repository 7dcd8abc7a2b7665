import type { ScanRequest, ScanResult } from "../../findings/result.js";
import { code, type MarkdownOptions, place, prose } from "../markdown.js";
import { counted } from "../quantity.js";
import { byStatus } from "../wording.js";
import { NO_REQUEST, reasonOf, SETTLE, sizeOf } from "./wording.js";

/** A comment on GitHub holds 65,536 characters. */
const MAX_LENGTH = 60_000;

export function renderInventoryMarkdown(
  inventory: Pick<ScanResult, "requests">,
  options: MarkdownOptions = {},
): string {
  const { requests } = inventory;
  if (requests.length === 0) return `## Requests\n\n${NO_REQUEST}\n`;
  let length = 0;
  const rows = requests.map((request) => rowOf(request, options)).filter((row) => (length += row.length) <= MAX_LENGTH);
  const rest = requests.length - rows.length;
  return `${[
    "## Requests",
    `${byStatus(inventory)}.`,
    [
      "| Status | Request | Provider | Model | Fixed tokens | Reason |",
      "| --- | --- | --- | --- | ---: | --- |",
      ...rows,
    ].join("\n"),
    ...(rest > 0 ? [`${counted(rest, "more request")} not listed; the other formats have them all.`] : []),
  ].join("\n\n")}\n`;
}

function rowOf(request: ScanRequest, options: MarkdownOptions): string {
  const { status, location, provider, model, cause, setting } = request;
  const cells = [
    status === "broken" ? `**${status}**` : status,
    place(location, options),
    provider ? code(provider) : "?",
    model ? code(model) : "?",
    sizeOf(request).replace("~", "about "),
    `${prose(reasonOf(request))}${cause ? ` (${place(cause, options)})` : ""}${setting ? `; ${SETTLE} ${code(setting)}` : ""}`,
  ];
  // A table is split at its bars before code spans are read, and a backslash before one could undo its escape.
  return `| ${cells.map((cell) => cell.replace(/\\*\|/g, "\\|")).join(" | ")} |`;
}
