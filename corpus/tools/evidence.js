// Derives rules/record.json from the labels of the fresh batches, and prints their first scores. See corpus/README.md.
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { Command } from "commander";
import { findingsOf, firstScores, keyOf, signatureFor, toLabel, trackRecord } from "./fresh.js";
import { inParallel, runScan } from "./run-scan.js";
import { Trees } from "./trees.js";

/** The day of the batches' labels. */
const AS_OF = "2026-12-31";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const fromCaller = (path) => resolve(process.env.INIT_CWD ?? ".", path);
const readLines = (path) =>
  readFileSync(path, "utf8")
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
const writeLines = (path, rows) => writeFileSync(path, rows.map((row) => `${JSON.stringify(row)}\n`).join(""));

const options = new Command("npm run evidence --")
  .option(
    "--reports <dir>",
    "take the labels' signatures anew from these JSON reports, named owner+name.json",
    fromCaller,
  )
  .option("--clones <dir>", "scan the projects that have no report there, from these git clones", fromCaller)
  .option("--unlabelled <file>", "write the findings that need a label here", fromCaller)
  .parse()
  .opts();

const projects = readLines(here("../fresh.jsonl"));
const labels = readLines(here("../fresh-labels.jsonl"));

async function reportOf({ repo, commit }) {
  const file = join(options.reports, `${repo.replace("/", "+")}.json`);
  if (!existsSync(file) && options.clones) {
    const trees = new Trees(options.clones, mkdtempSync(join(tmpdir(), "cachelint-evidence-")));
    const { report } = await runScan(here("../../dist/cli.js"), trees.at(repo, commit), AS_OF);
    writeFileSync(file, JSON.stringify(report));
    rmSync(trees.folder, { recursive: true });
  }
  return existsSync(file) ? [repo, findingsOf(repo, JSON.parse(readFileSync(file, "utf8")))] : undefined;
}

if (options.reports) {
  mkdirSync(options.reports, { recursive: true });
  const reports = new Map((await inParallel(projects, 2, reportOf)).filter(Boolean));
  const findings = [...reports.values()].flat();
  const signatures = new Map(findings.map((finding) => [keyOf(finding), finding.evidence]));
  for (const label of labels)
    if (reports.has(label.repo)) label.evidence = signatureFor(label, signatures.get(keyOf(label)));
  writeLines(here("../fresh-labels.jsonl"), labels);
  const labelled = new Set(labels.filter(({ evidence }) => evidence).map(keyOf));
  const wanted = toLabel(findings).filter((finding) => !labelled.has(keyOf(finding)));
  if (options.unlabelled) writeLines(options.unlabelled, wanted);
  console.log(
    `${reports.size} of ${projects.length} projects have a report; ${wanted.length} findings need a label.\n`,
  );
}
writeFileSync(here("../../rules/record.json"), `${JSON.stringify(trackRecord(labels), undefined, 2)}\n`);
console.log(firstScores(projects, labels));
