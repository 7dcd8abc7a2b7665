import { existsSync, realpathSync, statSync } from "node:fs";
import { dirname, join, posix, resolve } from "node:path";
import { pathWithin } from "../files/disk.js";
import { InputError } from "../files/errors.js";
import type { ScanLocation, ScanResult } from "../findings/result.js";

/** The checkout that holds a path. It is the workspace, unless actions/checkout was given a `path`. */
export function repositoryOf(path: string, workspace: string): string {
  const absolute = resolve(workspace, path);
  if (existsSync(join(workspace, ".git")) || !existsSync(absolute)) return workspace;
  const real = realpathSync.native(absolute);
  let outermost = workspace;
  let folder = statSync(real).isDirectory() ? real : dirname(real);
  for (; pathWithin(workspace, folder); folder = dirname(folder))
    if (existsSync(join(folder, ".git"))) outermost = folder;
  return outermost;
}

/** GitHub reads every path from the repository's root, while a subfolder with a configuration is a root of its own. */
export function fromRepository(result: ScanResult, workspace: string, repository: string): ScanResult {
  const prefix = pathWithin(repository, resolve(workspace, result.root));
  if (prefix === undefined) throw new InputError("the input path must lie within one repository in the workspace");
  const moved = <Place extends { readonly path: string }>(place: Place): Place => ({
    ...place,
    path: posix.join(prefix, place.path),
  });
  const located = <Step extends { readonly location: ScanLocation }>(step: Step): Step => ({
    ...step,
    location: moved(step.location),
  });
  return {
    ...result,
    root: ".",
    findings: result.findings.map((finding) => ({
      ...located(finding),
      flow: finding.flow.map(located),
      doubts: finding.doubts.map(located),
      ...(finding.fix ? { fix: located(finding.fix) } : {}),
    })),
    requests: result.requests.map((it) => ({ ...located(it), ...(it.cause && { cause: moved(it.cause) }) })),
    skipped: result.skipped.map(moved),
  };
}
