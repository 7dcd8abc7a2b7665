import { readFileSync } from "node:fs";
import { packageFile } from "../files/package.js";
import type { TrackRecord } from "./policy.js";

let shipped: TrackRecord | undefined;

/** rules/record.json, which `npm run evidence` derives from the labels of the fresh batches. */
export function trackRecord(): TrackRecord {
  return (shipped ??= JSON.parse(readFileSync(packageFile("rules", "record.json"), "utf8")) as TrackRecord);
}
