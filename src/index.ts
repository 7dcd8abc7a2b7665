// The library's public surface.
export { InputError } from "./files/errors.js";
export type { Confidence, Severity } from "./findings/finding.js";
export type {
  RequestStatus,
  ScanCost,
  ScanCoverage,
  ScanFact,
  ScanFinding,
  ScanLeftOut,
  ScanLocation,
  ScanOmissions,
  ScanRequest,
  ScanResult,
  ScanSkip,
  ScanStep,
} from "./findings/result.js";
export type { GuardCheck, GuardEstimate, GuardSummary, GuardTokens } from "./findings/guard.js";
export type { GuardOptions } from "./guard/options.js";
export type { ScanOptions } from "./options.js";
export { scan } from "./scan.js";
