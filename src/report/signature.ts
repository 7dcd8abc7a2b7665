// Recognises an earlier report, which is all that --output may replace.
import { stripVTControlCharacters } from "node:util";

/** A report in one format may be replaced by a report in another. */
const SIGNATURES = [
  // JSON, of a scan or a trace.
  /^\{\s*"version": ?\d+,\s*"tool": ?\{\s*"name": ?"cachelint"/,
  // SARIF.
  /^\{\s*"\$schema": ?"[^"]*sarif[^]{0,200}"driver": ?\{\s*"name": ?"cachelint"/,
  // Text and annotations start with a finding, a skip or the tally, and hold the summary.
  /^(?:(?:error|warning|note)[[:]|::|skipped |Found \d|No findings\.)(?=[^]*\nScanned [\d,]+ files?\b)/,
  /^## cachelint\s+(?:Found \d|No findings\.)/,
  // An inventory as text, as Markdown and as a page.
  /^(?:status +request +provider +model +fixed tokens\n|No request was recognised)/,
  /^## Requests\s+(?:[\d,]+ requests?: |No request was recognised)/,
  /^<!doctype html>[^]{0,1000}<title>cachelint explain<\/title>/,
  // A trace as text, and as a page.
  /^(?:(?:warning|note)\[|skipped |trajectory |\d)(?=[^]*\brequests? in [\d,]+ trajector(?:y|ies): )/i,
  /^<!doctype html>[^]{0,1000}<title>cachelint trace<\/title>/,
  // The requests of the guard's dry run.
  /^\{"model":.{0,300}"content":"You check one finding of a static analyzer/,
];

export const REPORT = {
  name: "a cachelint report",
  isEarlier(sample: string): boolean {
    const text = stripVTControlCharacters(sample).trimStart();
    return SIGNATURES.some((signature) => signature.test(text));
  },
};
