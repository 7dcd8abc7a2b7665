// `eslint --cache` keeps a file's messages for as long as that file and the configuration stay the same, while a finding
// can come or go by an edit to another file. The plugin's version is part of the configuration's hash, so it carries a
// digest of the findings: the cache is dropped when they change, and holds through every other edit.
import { createHash, randomUUID } from "node:crypto";
import { InputError } from "../files/errors.js";
import { workingProject } from "../files/root.js";
import { describeFinding } from "../findings/describe.js";
import { messageOf } from "./message.js";
import type { ScriptLinter } from "./linter.js";

export function cacheKey(linter: ScriptLinter, cwd: string): string {
  // A folder such as `/` is no project to analyse, so nothing kept from there can be trusted.
  if (workingProject(cwd) === undefined) return randomUUID();
  return createHash("sha256")
    .update(JSON.stringify(state(linter, cwd)))
    .digest("hex")
    .slice(0, 16);
}

/** Without each finding's own position: only an edit to its file moves that, which ESLint sees for itself. */
function state(linter: ScriptLinter, cwd: string): unknown {
  try {
    return linter
      .findingsUnder(cwd)
      .map((finding) => [finding.fingerprint, finding.severity, messageOf(describeFinding(finding)), !finding.fix]);
  } catch (error) {
    if (error instanceof InputError) return error.message;
    throw error;
  }
}
