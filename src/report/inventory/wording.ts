// The words that the inventory's formats share.
import type { ScanLocation, ScanRequest } from "../../findings/result.js";
import { roughly } from "../quantity.js";

const SHOWN_PROVIDERS = 3;

export const NO_REQUEST =
  "No request was recognised. If a wrapper of your own sends them, describe it under `libraries` in the configuration.";
export const SETTLE = "if you know, say so in cachelint.json, with your own values:";

export function placeOf({ path, cell, line }: ScanLocation): string {
  return `${path}${cell === undefined ? "" : `:cell ${cell}`}:${line}`;
}

export function sizeOf({ fixedTokens }: ScanRequest): string {
  return fixedTokens > 0 ? `~${roughly(fixedTokens)}` : "-";
}

export function reasonOf({ reason, otherProviders = [], isProduction }: ScanRequest): string {
  const more = otherProviders.length - SHOWN_PROVIDERS;
  const others = `${otherProviders.slice(0, SHOWN_PROVIDERS).join(", ")}${more > 0 ? ` and ${more} more` : ""}`;
  return [
    reason,
    ...(others ? [`it can also go to ${others}`] : []),
    ...(isProduction ? [] : ["not seen to run in production"]),
  ].join("; ");
}
