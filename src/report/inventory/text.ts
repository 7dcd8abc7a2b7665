import type { RequestStatus, ScanLocation, ScanRequest } from "../../findings/result.js";
import type { Inventory } from "../../inventory/describe.js";
import type { Colors } from "../colors.js";
import { printable } from "../printable.js";
import { byStatus } from "../wording.js";
import { NO_REQUEST, placeOf, reasonOf, SETTLE, sizeOf } from "./wording.js";

const COLORS = { broken: "red", uncached: "yellow", unknown: "cyan", cached: "green" } as const satisfies Record<
  RequestStatus,
  string
>;
const HEADINGS = ["status", "request", "provider", "model", "fixed tokens"];
/** One long path or id pushes only its own row out of line. */
const WIDEST = 56;

export function renderInventoryText(inventory: Inventory, colors: Colors): string {
  const { requests } = inventory;
  if (requests.length === 0) return `${NO_REQUEST}\n`;
  const cellsOf = (request: ScanRequest): string[] =>
    [request.status, placeOf(request.location), request.provider ?? "?", request.model ?? "?", sizeOf(request)].map(
      printable,
    );
  const widths = [HEADINGS, ...requests.map(cellsOf)].reduce<number[]>(
    (most, cells) => cells.map(({ length }, column) => Math.max(most[column] ?? 0, Math.min(length, WIDEST))),
    [],
  );
  const aligned = (cells: readonly string[]): string[] => cells.map((cell, column) => cell.padEnd(widths[column] ?? 0));
  const indent = " ".repeat((widths[0] ?? 0) + 2);
  const at = (cause: ScanLocation | undefined): string => (cause ? ` (${placeOf(cause)})` : "");
  const rows = requests.flatMap((request) => {
    const [status = "", ...rest] = aligned(cellsOf(request));
    return [
      [colors.bold(colors[COLORS[request.status]](status)), ...rest].join("  ").trimEnd(),
      indent + colors.dim(printable(reasonOf(request) + at(request.cause))),
      ...(request.setting ? [`${indent}${colors.dim(SETTLE)} ${printable(request.setting)}`] : []),
    ];
  });
  return `${[colors.dim(aligned(HEADINGS).join("  ")), ...rows, "", colors.bold(`${byStatus(inventory)}.`)].join("\n")}\n`;
}
