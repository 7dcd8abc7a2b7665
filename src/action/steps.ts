import { spawnSync } from "node:child_process";
import { readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { InputError } from "../files/errors.js";
import { packageFile } from "../files/package.js";
import { makeFreshFolder, writeOutput } from "../files/write.js";
import type { Severity } from "../findings/finding.js";
import type { ScanResult } from "../findings/result.js";
import { fails } from "../findings/severity.js";
import { manuals } from "../manuals.js";
import { NO_COLORS } from "../report/colors.js";
import { renderGithub } from "../report/github.js";
import { renderMarkdown } from "../report/markdown.js";
import { counted } from "../report/quantity.js";
import { renderSarif } from "../report/sarif.js";
import { REPORT } from "../report/signature.js";
import { renderText } from "../report/text.js";
import { baseCommit } from "./base.js";
import { failOn, readInputs } from "./inputs.js";
import { fromRepository, repositoryOf } from "./repository.js";
import { addToSummary, announce, log, setOutputs, variable } from "./runner.js";

/** Writes the log, the SARIF file, the summary and the outputs. Findings do not fail it, so that the upload follows. */
export function scanStep(): number {
  const { flags, paths, changedOnly, upload, category } = readInputs();
  const workspace = realpathSync.native(variable("GITHUB_WORKSPACE"));
  const repository = repositoryOf(paths[0] ?? ".", workspace);
  const folder = makeFreshFolder(join(variable("RUNNER_TEMP"), "cachelint-results-")).path;
  const [resultFile, sarifFile] = [join(folder, "result.json"), join(folder, "cachelint.sarif")];
  const scan = (...more: string[]): ScanResult => {
    // A scan that crashes must not leave the result of the one before.
    writeOutput({ path: resultFile, kind: REPORT }, "");
    runCommand(["scan", "--format=json", `--output=${resultFile}`, ...flags, ...more, "--", ...paths], workspace);
    return fromRepository(readResult(resultFile), workspace, repository);
  };

  const base = changedOnly ? baseCommit(repository) : undefined;
  if (changedOnly && !base)
    announce("notice", "changed-only holds for pull requests and merge queues; this run counts every finding");
  const result = base ? scan(`--changed-since=${base}`) : scan();
  // Code scanning takes whatever an upload lacks for fixed.
  writeOutput({ path: sarifFile, kind: REPORT }, renderSarif(base && upload ? scan() : result, manuals));
  writeOutput({ path: resultFile, kind: REPORT }, JSON.stringify(result));

  log(renderText(result, { colors: NO_COLORS, cwd: repository }));
  addToSummary(renderMarkdown(result, { blobUrl: blobUrl() }));
  const count = (severity: Severity): number => result.findings.filter((it) => it.severity === severity).length;
  setOutputs({
    findings: result.findings.length,
    errors: count("error"),
    warnings: count("warning"),
    "sarif-file": sarifFile,
    "result-file": resultFile,
    repository,
    upload,
    category,
  });
  return 0;
}

/** Annotates what code scanning will not show, and only then fails. */
export function concludeStep(): number {
  const result = readResult(variable("CACHELINT_RESULT"));
  const upload = process.env.CACHELINT_UPLOAD;
  if (upload === "failure") {
    const needs = '"security-events: write", and in a private repository a Code Security licence';
    announce("notice", `the upload failed, so findings are annotations. It needs ${needs}; "upload: false" skips it`);
  }
  if (upload !== "success") process.stdout.write(renderGithub(result));
  const level = failOn();
  if (!fails(result, level)) return 0;
  const reason = level ? `, and fail-on is ${level}` : "";
  log(`cachelint has ${counted(result.findings.length, "finding")}${reason}. See the job summary.`);
  return 1;
}

/** The command itself runs, so that each input means exactly what its flag does. */
function runCommand(args: readonly string[], cwd: string): void {
  const { status, signal, stderr, error } = spawnSync(process.execPath, [packageFile("dist", "cli.js"), ...args], {
    cwd,
    encoding: "utf8",
    maxBuffer: Infinity,
    env: { ...process.env, NO_COLOR: "1" },
  });
  if (error) throw error;
  const reason = /^error: (.*)/m.exec(stderr)?.[1];
  // Node also exits 1 where it crashes; the report is then empty, which its reader finds.
  if (status === 0 || status === 1) return;
  if (reason === undefined) log(stderr);
  throw new InputError(reason ?? `the scan ended with ${signal ?? `exit code ${status}`}`);
}

function readResult(file: string): ScanResult {
  return JSON.parse(readFileSync(file, "utf8")) as ScanResult;
}

function blobUrl(): string | undefined {
  const { GITHUB_SERVER_URL: server, GITHUB_REPOSITORY: name, GITHUB_SHA: commit } = process.env;
  return server && name && commit ? `${server}/${name}/blob/${commit}` : undefined;
}
