import { readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { makeFreshFolder, writeOutput } from "../files/write.js";
import type { Severity } from "../findings/finding.js";
import type { ScanResult } from "../findings/result.js";
import type { Judgement } from "../findings/judgement.js";
import { fails } from "../findings/severity.js";
import { manuals } from "../manuals.js";
import { NO_COLORS } from "../report/colors.js";
import { renderGithub } from "../report/github.js";
import { renderInventoryMarkdown } from "../report/inventory/markdown.js";
import { renderMarkdown } from "../report/markdown.js";
import { counted } from "../report/quantity.js";
import { renderSarif } from "../report/sarif.js";
import { REPORT } from "../report/signature.js";
import { renderText } from "../report/text.js";
import { concluder, examine } from "../scan.js";
import { baseCommit } from "./base.js";
import { failOn, readInputs } from "./inputs.js";
import { fromRepository, repositoryOf } from "./repository.js";
import { addToSummary, announce, log, setOutputs, variable } from "./runner.js";

/** Writes the log, the SARIF file, the summary and the outputs. Findings do not fail it, so that the upload follows. */
export async function scanStep(): Promise<number> {
  const { options: given, changedOnly, upload, category } = readInputs();
  const workspace = realpathSync.native(variable("GITHUB_WORKSPACE"));
  const repository = repositoryOf(given.paths?.[0] ?? ".", workspace);
  const folder = makeFreshFolder(join(variable("RUNNER_TEMP"), "cachelint-results-")).path;
  const [resultFile, sarifFile] = [join(folder, "result.json"), join(folder, "cachelint.sarif")];

  const base = changedOnly ? baseCommit(repository) : undefined;
  if (changedOnly && !base)
    announce("notice", "changed-only holds for pull requests and merge queues; this run counts every finding");
  const options = { ...given, cwd: workspace, changedSince: base };
  const conclude = await concluder(options);
  const examination = await examine(options);
  const resultOf = async (judgement: Judgement): Promise<ScanResult> =>
    fromRepository(await conclude({ ...examination, judgement }), workspace, repository);
  const result = await resultOf(examination.judgement);
  // Code scanning takes whatever an upload lacks for fixed.
  const whole = upload && examination.whole ? await resultOf(examination.whole) : result;
  writeOutput({ path: sarifFile, kind: REPORT }, renderSarif(whole, manuals));
  writeOutput({ path: resultFile, kind: REPORT }, JSON.stringify(result));

  log(renderText(result, { colors: NO_COLORS, cwd: repository }));
  const links = { blobUrl: blobUrl() };
  addToSummary(`${renderMarkdown(result, links)}\n${renderInventoryMarkdown(result, links)}`);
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

function readResult(file: string): ScanResult {
  return JSON.parse(readFileSync(file, "utf8")) as ScanResult;
}

function blobUrl(): string | undefined {
  const { GITHUB_SERVER_URL: server, GITHUB_REPOSITORY: name, GITHUB_SHA: commit } = process.env;
  return server && name && commit ? `${server}/${name}/blob/${commit}` : undefined;
}
